#include "export/push/digest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* A row that is longer, as after a sleep, would make a cell for each of its slots. */
#define LONGEST_ROW (3600 * SECOND)

struct open_cell {
    bool has_reading;
    int64_t start, end, covered, slot_end;
    double integral, max, last, sum, total;
    struct bin *bins; /* by value */
    size_t bin_count;
};

struct digest_gpu {
    struct pushed_gpu facts;
    struct open_cell *cells[METRIC_COUNT];
};

static void close_cell(struct digest *digest, size_t gpu, enum metric_id metric)
{
    struct open_cell *open = digest->gpus[gpu]->cells[metric];
    if (!open || !open->has_reading)
        return;
    struct cell cell = {
        .gpu = (uint32_t)gpu,
        .metric = metric,
        .start = open->start,
        .end = open->end,
        .mean = open->covered > 0 ? open->integral / seconds_of(open->covered) : open->last,
        .max = open->max,
        .last = open->last,
        .sum = open->sum,
        .total = open->total + open->sum,
        .bin_count = open->bin_count,
    };
    buffer_add(&digest->cells, &cell, sizeof cell);
    if (open->bin_count > 0)
        buffer_add(&digest->cells, open->bins, open->bin_count * sizeof *open->bins);
    free(open->bins);
    *open = (struct open_cell){.total = cell.total};
}

static void add_to_bin(struct open_cell *cell, double value, int64_t ticks)
{
    size_t low = 0;
    for (size_t high = cell->bin_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (cell->bins[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == cell->bin_count || cell->bins[low].value != value) {
        cell->bins = alloc_one_more(cell->bins, cell->bin_count, sizeof *cell->bins);
        memmove(cell->bins + low + 1, cell->bins + low,
                (cell->bin_count++ - low) * sizeof *cell->bins);
        cell->bins[low] = (struct bin){value, 0};
    }
    cell->bins[low].ticks += ticks;
}

static void add_stretch(struct open_cell *cell, const struct point *point, int64_t start,
                        int64_t end, double share)
{
    double integral = point->value * seconds_of(end - start);
    cell->start = cell->has_reading ? cell->start : start;
    cell->max = cell->has_reading ? MAX(cell->max, point->max) : point->max;
    cell->has_reading = true;
    cell->end = end;
    cell->last = point->value;
    cell->covered += end - start;
    cell->integral += integral;
    cell->sum += metrics[point->metric].reduction == REDUCE_SUM ? point->value * share : integral;
}

static void take_point(struct digest *digest, size_t gpu, const struct point *point, int64_t start,
                       int64_t end)
{
    struct open_cell **cell = &digest->gpus[gpu]->cells[point->metric];
    const struct metric *metric = &metrics[point->metric];
    int64_t slot = digest->plan.slot, from = start;
    *cell = *cell ? *cell : alloc_zeroed(sizeof **cell);
    do {
        if (slot && (from >= (*cell)->slot_end || from < (*cell)->slot_end - slot)) {
            close_cell(digest, gpu, point->metric);
            (*cell)->slot_end = (from / slot + 1) * slot;
        }
        int64_t to = slot ? MIN(end, (*cell)->slot_end) : end;
        add_stretch(*cell, point, from, to,
                    end > start ? (double)(to - from) / (double)(end - start) : 1);
        if (slot && metric->reduction != REDUCE_SUM)
            add_to_bin(*cell, (double)nearest_integer(point->value / metric->step) * metric->step,
                       to / BIN_TICK - from / BIN_TICK);
        from = to;
    } while (from < end);
}

static struct digest_gpu *gpu_numbered(const struct digest *digest, int64_t number)
{
    return number >= 0 && number < MAX_GPUS ? digest->gpus[number] : NULL;
}

static void forget_cells(struct digest_gpu *gpu)
{
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (gpu->cells[id])
            free(gpu->cells[id]->bins);
        free(gpu->cells[id]);
    }
    *gpu = (struct digest_gpu){0};
}

static void take_gpu(struct digest *digest, const struct gpu_record *record)
{
    if (record->number < 0 || record->number >= MAX_GPUS)
        return;
    for (; digest->gpu_count <= (size_t)record->number; digest->gpu_count++)
        digest->gpus[digest->gpu_count] = alloc_zeroed(sizeof(struct digest_gpu));
    struct digest_gpu *gpu = digest->gpus[record->number];
    struct pushed_gpu *facts = &gpu->facts;
    const char *uuid = record->uuid ? record->uuid : "";
    /* A new monitor numbers the GPUs anew, and one may have left. */
    if (facts->uuid[0] && strcmp(facts->uuid, uuid) != 0)
        forget_cells(gpu);
    facts->index = record->index;
    facts->memory_total = record->memory_total;
    snprintf(facts->uuid, sizeof facts->uuid, "%s", uuid);
    snprintf(facts->name, sizeof facts->name, "%s", record->name ? record->name : "");
    snprintf(facts->driver_version, sizeof facts->driver_version, "%s",
             record->driver_version ? record->driver_version : "");
}

void digest_take(struct digest *digest, const struct record *record, int64_t time_zero)
{
    const struct row_record *row = &record->row;
    if (record->type == RECORD_GPU) {
        take_gpu(digest, &record->gpu);
    } else if (record->type == RECORD_EVENT && record->event.kind == EVENT_XID) {
        struct digest_gpu *gpu = gpu_numbered(digest, record->event.gpu);
        if (gpu)
            gpu->facts.xids++;
    } else if (record->type == RECORD_ROW && row->process == NOBODY &&
               gpu_numbered(digest, row->gpu)) {
        int64_t start = MAX(row->start, row->end - LONGEST_ROW);
        for (const struct point *point = row->points; point < row->points + row->count; point++)
            if (digest->plan.wants[point->metric])
                take_point(digest, (size_t)row->gpu, point, time_zero + start,
                           time_zero + row->end);
    }
}

bool digest_finish(struct digest *digest, const struct batch *head, struct buffer *out)
{
    for (size_t gpu = 0; gpu < digest->gpu_count; gpu++)
        for (enum metric_id id = 0; id < METRIC_COUNT; id++)
            close_cell(digest, gpu, id);
    if (digest->cells.size == 0)
        return false;
    struct batch batch = *head;
    batch.gpu_count = digest->gpu_count;
    batch.size = sizeof batch + batch.gpu_count * sizeof batch.gpus[0] + digest->cells.size;
    buffer_add(out, &batch, sizeof batch);
    for (size_t gpu = 0; gpu < digest->gpu_count; gpu++)
        buffer_add(out, &digest->gpus[gpu]->facts, sizeof batch.gpus[0]);
    buffer_add(out, digest->cells.data, digest->cells.size);
    buffer_free(&digest->cells);
    return true;
}

void digest_free(struct digest *digest)
{
    for (size_t gpu = 0; gpu < digest->gpu_count; gpu++) {
        forget_cells(digest->gpus[gpu]);
        free(digest->gpus[gpu]);
    }
    buffer_free(&digest->cells);
}
