/* What a heading of a person's own, such as gpu_util_pct or "Power (W)", stands for. */
#ifndef GPUTIME_IMPORT_OWN_NAMES_H
#define GPUTIME_IMPORT_OWN_NAMES_H

#include "base/slice.h"

struct own_name {
    const char *field; /* as --columns calls it; NULL if the heading is nothing that import takes */
    bool is_certain;
    /* The rest is for the later rows to settle. */
    enum { NO_TEST, IF_IT_REPEATS, IF_IT_TAKES_TURNS, UNLESS_FRACTIONS } test;
    int64_t gpu; /* the 1 of "gpu1_util", "GPU 1 power" or "gpu_util_1", or UNKNOWN */
};

/*
 * Names all columns, with the help of their cells in the first row. Each field is given to one
 * column at most, or to one of each GPU.
 */
void own_names_read(const struct slice *headings, const struct slice *row, size_t count,
                    struct own_name *names);

#endif
