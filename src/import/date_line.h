/*
 * A line that tells the time, as `date`, ctime(), Get-Date and cmd's `date /T` and `time /T` print
 * it. It may have a few words and signs around it, but no other number.
 */
#ifndef GPUTIME_IMPORT_DATE_LINE_H
#define GPUTIME_IMPORT_DATE_LINE_H

#include "base/slice.h"

/* In forms that log_clock_read() takes. Either may be empty. */
struct date_line {
    char date[16], time[32];
};

bool date_line_read(struct slice line, struct date_line *out);

#endif
