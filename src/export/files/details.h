/* What a flat record has beyond the columns, as keys for JSON Lines and for Perfetto's arguments.
 */
#ifndef GPUTIME_EXPORT_FILES_DETAILS_H
#define GPUTIME_EXPORT_FILES_DETAILS_H

#include "base/json.h"
#include "export/files/flatten.h"

/* Adds to an open object. The keys are those of the summary wherever it has the same. */
void export_details(struct json *json, const struct flat_record *flat);

#endif
