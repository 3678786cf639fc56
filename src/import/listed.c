#include "import/listed.h"

#include <stdlib.h>

#include "base/alloc.h"

/* So many are remembered for each GPU. Beyond that, the one that left first is forgotten. */
#define MOST_ENTRIES MAX_LISTED

static bool is_same(const struct log_listed *a, const struct log_listed *b)
{
    return a->id == b->id && a->is_instance == b->is_instance &&
           a->gpu_instance == b->gpu_instance && a->compute_instance == b->compute_instance &&
           a->total == b->total;
}

/* A list keeps its order, so the search begins after the last find. */
static struct list_entry *find(struct gpu_list *list, const struct log_listed *facts, size_t *next)
{
    for (size_t left = list->count; left > 0; left--) {
        struct list_entry *entry = &list->entries[*next < list->count ? *next : 0];
        *next = (size_t)(entry - list->entries) + 1;
        if (is_same(&entry->facts, facts))
            return entry;
    }
    return NULL;
}

static struct list_entry *free_entry(struct gpu_list *list)
{
    if (list->count < MOST_ENTRIES)
        return ARRAY_APPEND(list->entries, list->count);
    struct list_entry *oldest = list->entries;
    for (struct list_entry *at = oldest; at < list->entries + list->count; at++)
        oldest = at->last_reading < oldest->last_reading ? at : oldest;
    return oldest;
}

static void add(struct log_lists *lists, int64_t gpu, const struct log_listed *facts,
                const struct record_sink *sink)
{
    struct gpu_list *list = &lists->gpus[gpu];
    int64_t number = facts->is_instance ? lists->instance_count++ : lists->process_count++;
    *free_entry(list) = (struct list_entry){*facts, number, list->readings};
    struct record record = {.type = facts->is_instance ? RECORD_MIG : RECORD_PROCESS};
    if (facts->is_instance)
        record.mig = (struct mig_record){.number = number,
                                         .gpu = gpu,
                                         .index = facts->id,
                                         .gpu_instance = facts->gpu_instance,
                                         .compute_instance = facts->compute_instance,
                                         .memory_total = facts->total,
                                         .has_left = UNKNOWN};
    else
        record.process = (struct process_record){.number = number,
                                                 .gpu = gpu,
                                                 .pid = facts->id,
                                                 .name = text_or_null(facts->name),
                                                 .has_left = UNKNOWN,
                                                 .started = UNKNOWN,
                                                 .started_at = UNKNOWN};
    record_send(sink, &record);
}

void log_lists_take(struct log_lists *lists, int64_t gpu, const struct log_reading *reading,
                    const struct record_sink *sink)
{
    struct gpu_list *list = &lists->gpus[gpu];
    bool has_return = false;
    list->readings++;
    for (size_t i = 0, next = 0; i < reading->listed_count; i++) {
        const struct log_listed *facts = &reading->listed[i];
        struct list_entry *entry = find(list, facts, &next);
        if (!entry) {
            add(lists, gpu, facts, sink);
            continue;
        }
        /* A process is listed once for each instance or context, or for each GPU if none is named.
         */
        double earlier = entry->last_reading == list->readings ? entry->facts.bytes : 0;
        entry->facts.bytes = facts->bytes + (facts->is_instance ? 0 : earlier);
        has_return |= !facts->is_instance && entry->last_reading < list->readings - 1;
        entry->last_reading = list->readings;
    }
    if (has_return)
        log_oddity_add(&lists->returns, reading->line);
}

void log_lists_send(const struct log_lists *lists, int64_t gpu, int64_t start, int64_t end,
                    const struct record_sink *sink)
{
    const struct gpu_list *list = &lists->gpus[gpu];
    struct record record; /* not zeroed, which would take longer than filling it */
    record.type = RECORD_ROW;
    record.row.gpu = gpu;
    record.row.start = start;
    record.row.end = end;
    record.row.count = 1;
    for (size_t i = 0; i < list->count; i++) {
        const struct list_entry *entry = &list->entries[i];
        double bytes = entry->facts.bytes;
        if (entry->last_reading != list->readings || isnan(bytes))
            continue;
        record.row.process = entry->number;
        record.row.points[0] =
            (struct point){entry->facts.is_instance ? METRIC_MIG_MEMORY : METRIC_PROCESS_MEMORY,
                           bytes, bytes, bytes};
        record_send(sink, &record);
    }
}

void log_lists_free(struct log_lists *lists)
{
    for (size_t i = 0; i < MAX_GPUS; i++)
        free(lists->gpus[i].entries);
}
