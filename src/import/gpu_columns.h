/* For a table whose rows hold several GPUs side by side, with names such as gpu1:memory.used. */
#ifndef GPUTIME_IMPORT_GPU_COLUMNS_H
#define GPUTIME_IMPORT_GPU_COLUMNS_H

#include "import/columns.h"

#define MOST_GPUS_IN_A_ROW 16

struct gpu_columns {
    size_t count; /* 0 if no name has a GPU's number */
    struct columns_of_gpu {
        char index[3];
        struct log_columns columns; /* its own, and those that name no GPU, such as the time */
    } each[MOST_GPUS_IN_A_ROW];
};

/* As log_columns_from_names(). If the names have GPUs' numbers, the columns are the first GPU's. */
bool gpu_columns_from_names(struct gpu_columns *gpus, struct log_columns *columns,
                            const char *names, const struct column_dialect *dialect,
                            struct error *err);

#endif
