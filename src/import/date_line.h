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
    char host[48]; /* a name with a number in it; mostly empty */
};

bool date_line_read(struct slice line, struct date_line *out);

/* Also takes a date with its time that stands beside a host's name or tqdm's progress bar. */
bool date_line_find(struct slice line, struct date_line *out);

/* Takes the label that was before the line, such as "node1:", for its host. A rank's is none. */
void date_line_name_host(struct date_line *date, struct slice origin);

/* "Tue Mar  4 10:00:00 2025" at the line's end, or the last one anywhere in it. Else empty. */
struct slice date_line_ending_ctime(struct slice line);
struct slice date_line_last_ctime(struct slice line);

#endif
