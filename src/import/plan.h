/* What to import, and how. */
#ifndef GPUTIME_IMPORT_PLAN_H
#define GPUTIME_IMPORT_PLAN_H

#include "base/byte_source.h"
#include "base/error.h"
#include "model/record.h"

enum date_order { DATE_ORDER_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST };

/* The options are NULL or 0 where they were not given. */
struct import_plan {
    struct byte_source source;
    const char *id;
    struct text_list command, tags;
    const char *columns;
    int64_t row_interval;
    size_t gpu_count;
    enum date_order date_order;
};

#endif
