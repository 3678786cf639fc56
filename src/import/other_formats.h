/* Formats that import knows and does not read, so that it can say what to log in their place. */
#ifndef GPUTIME_IMPORT_OTHER_FORMATS_H
#define GPUTIME_IMPORT_OTHER_FORMATS_H

#include "base/error.h"
#include "base/slice.h"

#define ADVISE_GOOD_LOG \
    "log with `nvidia-smi --query-gpu=timestamp,index,name,utilization.gpu,memory.used," \
    "memory.total,power.draw,temperature.gpu --format=csv -l 1 > gpu.csv`"

/*
 * If the text starts as one of them, its name and the remedy replace the error. What a script
 * prints once does not count if the text also has rows of nvidia-smi's.
 */
void other_formats_name(struct slice start, bool has_rows, struct error *err);

/* Whether it starts as one of them that is printed again and again, like a table of readings. */
bool other_formats_is_log(struct slice start);

/* Whether it starts as one of those that are JSON, which would pass for a trace. */
bool other_formats_is_json(struct slice start);

/* False, with the remedy, unless the file starts as text. */
bool other_formats_check_binary(struct slice start, struct error *err);

#endif
