/* What a shell or a job may have printed before nvidia-smi's comma-separated row, on its line. */
#ifndef GPUTIME_IMPORT_ROW_PREFIX_H
#define GPUTIME_IMPORT_ROW_PREFIX_H

#include "base/slice.h"

#define SMI_TIMESTAMP_FORM "9999/99/99 99:99:99.999"

/* Takes the date of `echo "$(date): $(nvidia-smi ...)"` off the line. Empty if it has none. */
struct slice row_take_date(struct slice *line);

/* From the last of nvidia-smi's timestamps on, as after a progress bar. Empty if it has none. */
struct slice row_from_timestamp(struct slice line);

#endif
