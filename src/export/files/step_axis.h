/* Makes an export's readings last from the end of one step to that of a later one. */
#ifndef GPUTIME_EXPORT_FILES_STEP_AXIS_H
#define GPUTIME_EXPORT_FILES_STEP_AXIS_H

#include "export/files/format.h"

/*
 * Sets the step ends of the file's selection, from the steps of the lowest rank that has any. A run
 * without steps gets whole seconds in their place.
 */
bool step_axis_choose(struct export_file *file, struct export_source *source, struct error *err);

#endif
