/*
 * Takes a user's texts out of a recording as it is read, for a report that goes to strangers.
 *
 * Nothing after this sees them, so no summary, finding or page can repeat one. Every text field in
 * format/fields.c is replaced unless a rule in redactor.c says otherwise, so a field that is added
 * later is safe without being thought of. Names that tell things apart get numbered stand-ins, and
 * of a text that the analysis reads, only the fixed phrases that it looks for remain. The figures
 * and the findings are thus those of the run.
 */
#ifndef GPUTIME_VIEW_REPORT_REDACTOR_H
#define GPUTIME_VIEW_REPORT_REDACTOR_H

#include "base/error.h"
#include "model/record.h"

#define REDACTED "redacted"

/* One serves all of a job's recordings, so that a name has one stand-in; and only one thread. */
struct redactor *redactor_new(void);
void redactor_free(struct redactor *redactor);

/* Like reader_read(). Without a redactor the records pass as they are. */
bool redactor_read(struct redactor *redactor, const char *path, const struct record_sink *sink,
                   bool *met_damage, struct error *err);

#endif
