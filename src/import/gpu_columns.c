#include "import/gpu_columns.h"

#include "base/buffer.h"

/* Takes "gpu1:" off the name, and returns the 1. Empty if there is none. */
static struct slice take_index(struct slice *name)
{
    struct slice rest = *name, prefix = slice_take_until(&rest, ':');
    if (rest.size == 0 || prefix.size < strlen("gpu1") || prefix.size > strlen("gpu15") ||
        memcmp(prefix.at, "gpu", 3) != 0 || !is_digit(prefix.at[3]) ||
        !is_digit(prefix.at[prefix.size - 1]))
        return slice_of("");
    *name = rest;
    return (struct slice){prefix.at + 3, prefix.size - 3};
}

static bool find_gpus(struct gpu_columns *gpus, const struct slice *names, size_t count,
                      struct error *err)
{
    gpus->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct slice name = names[i], index = take_index(&name);
        size_t gpu = 0;
        while (gpu < gpus->count && !slice_equals(index, gpus->each[gpu].index))
            gpu++;
        if (index.size == 0 || gpu < gpus->count)
            continue;
        if (gpus->count == MOST_GPUS_IN_A_ROW)
            return error_set(err,
                             "a row can hold %d GPUs at most; skip the others with - in --columns",
                             MOST_GPUS_IN_A_ROW);
        cell_copy(gpus->each[gpus->count++].index, sizeof gpus->each->index, index);
    }
    return true;
}

static bool describe_gpu(struct columns_of_gpu *gpu, const struct slice *names, size_t count,
                         const struct column_dialect *dialect, struct error *err)
{
    struct buffer own = {0};
    for (size_t i = 0; i < count; i++) {
        struct slice name = names[i], index = take_index(&name);
        name = index.size == 0 || slice_equals(index, gpu->index) ? name : slice_of("-");
        buffer_printf(&own, "%s%.*s", i ? "," : "", (int)name.size, name.at);
    }
    bool ok = log_columns_from_names(&gpu->columns, buffer_text(&own), dialect, err);
    buffer_free(&own);
    for (size_t i = 0; ok && i < gpu->columns.measured_count; i++) {
        struct slice name = names[MIN(gpu->columns.measured[i].place, count - 1)];
        if (take_index(&name).size == 0 || log_columns_list_processes(&gpu->columns))
            return error_set(err,
                             "in --columns, \"%.*s\" is of no one GPU; put its GPU before it, as "
                             "in gpu0:memory.used, or skip it with -",
                             CELL_ARGUMENTS(name));
    }
    return ok;
}

bool gpu_columns_from_names(struct gpu_columns *gpus, struct log_columns *columns,
                            const char *names, const struct column_dialect *dialect,
                            struct error *err)
{
    struct slice cells[MAX_CELLS];
    size_t count = cells_split(slice_of(names), ',', cells);
    if (!find_gpus(gpus, cells, count, err))
        return false;
    if (gpus->count == 0)
        return log_columns_from_names(columns, names, dialect, err);
    for (size_t i = 0; i < gpus->count; i++)
        if (!describe_gpu(&gpus->each[i], cells, count, dialect, err))
            return false;
    *columns = gpus->each[0].columns;
    return true;
}
