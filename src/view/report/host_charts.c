#include "view/report/host_charts.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "summary/merge/part_records.h"

/* Each is for one metric. */
#define BINS_FOR_RUNS 40000
#define BINS_FOR_NODES 10000
#define FEWEST_BINS_OF_NODE 64
#define BINS_OF_JOB 5000

struct charts *host_charts_new(size_t run_count)
{
    struct charts *charts = charts_new();
    charts->most_bins = CLAMP(BINS_FOR_RUNS / run_count, SERIES_LEAST_CAPACITY, BINS_OF_JOB);
    return charts;
}

void host_charts_take(struct charts *of_run, const struct record *record)
{
    if (record->type == RECORD_ROW && record->row.gpu == NOBODY && record->row.process == NOBODY)
        charts_take(of_run, record);
}

/* What a sum gains at a time. It is unknown while one of its terms has a gap. */
struct change {
    int64_t time;
    double min, mean, max;
    int64_t terms, gaps;
};

struct changes {
    struct change *items;
    size_t count;
};

static void add_term(struct changes *changes, const struct series *series, int64_t start)
{
    struct change level = {0};
    for (size_t i = 0; i < series->count; i++) {
        const struct bin *bin = &series->bins[i];
        int64_t from = merge_later(bin->start, start), to = merge_later(bin->end, start);
        bool is_last = i + 1 == series->count, ends = is_last || bin[1].start > bin->end;
        double mean = bin_mean(bin);
        *ARRAY_APPEND(changes->items, changes->count) =
            (struct change){from,   bin->min - level.min, mean - level.mean, bin->max - level.max,
                            i == 0, -level.gaps};
        level = (struct change){.min = bin->min, .mean = mean, .max = bin->max};
        if (!ends)
            continue;
        *ARRAY_APPEND(changes->items, changes->count) =
            (struct change){to, -level.min, -level.mean, -level.max, -(int64_t)is_last, !is_last};
        level = (struct change){.gaps = 1};
    }
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return ORDER_OF(a->time, b->time);
}

/* Neighbours merge up to a length. A longer bin stays apart, or a brief peak would look as long. */
static void append(struct series *series, const struct bin *bin, int64_t length)
{
    struct bin *last = series->count > 0 ? &series->bins[series->count - 1] : NULL;
    if (last && last->end == bin->start && bin->end - last->start <= length) {
        bin_merge(last, bin);
        return;
    }
    if (series->count == series->room)
        series_grow(series);
    series->bins[series->count++] = *bin;
}

/* Frees the changes. */
static struct series sum_of(struct changes changes, size_t bins)
{
    struct series series = {0};
    struct change sum = {0};
    ARRAY_SORT(changes.items, changes.count, by_time);
    for (size_t i = 0; i + 1 < changes.count; i++) {
        const struct change *at = &changes.items[i];
        sum = (struct change){at->time,          sum.min + at->min,     sum.mean + at->mean,
                              sum.max + at->max, sum.terms + at->terms, sum.gaps + at->gaps};
        if (at[1].time == at->time || at->time < 0 || sum.terms <= 0 || sum.gaps > 0)
            continue;
        struct point point = {.value = sum.mean, .min = sum.min, .max = sum.max};
        struct bin bin = bin_of_level(&point, at->time, at[1].time);
        append(&series, &bin, changes.items[changes.count - 1].time / (int64_t)bins);
    }
    free(changes.items);
    return series;
}

/* RAM comes from the series that the summary adds up, so that both have the same peak. */
static const struct series *term_of(const struct part *part, const struct charts *of_run,
                                    enum metric_id metric)
{
    if (metric == METRIC_TREE_MEMORY)
        return &part->levels.host;
    if (metric_scope(metric) == SCOPE_HOST && !part_role_of(part).has_machine)
        return NULL;
    for (size_t i = 0; i < of_run->count; i++)
        if (of_run->all[i].metric == metric)
            return &of_run->all[i].series;
    return NULL;
}

/* node is a position, or NOBODY for all. */
static void add_sum(struct charts *charts, const struct merge *merge, struct charts *const *of_runs,
                    enum metric_id metric, int64_t node)
{
    struct changes changes = {0};
    for (size_t i = 0; i < merge->part_count; i++) {
        const struct part *part = &merge->parts[i];
        bool is_wanted = node == NOBODY || part->node == &merge->nodes[node];
        const struct series *term = is_wanted ? term_of(part, of_runs[i], metric) : NULL;
        if (term)
            add_term(&changes, term, part->start);
    }
    size_t bins =
        node == NOBODY ? BINS_OF_JOB : MAX(BINS_FOR_NODES / merge->node_count, FEWEST_BINS_OF_NODE);
    if (changes.count > 0)
        *ARRAY_APPEND(charts->all, charts->count) = (struct charted){
            sum_of(changes, bins), metric, .gpu = NOBODY, .subject = NOBODY, .node = node};
}

void host_charts_sum(struct charts *charts, const struct merge *merge,
                     struct charts *const *of_runs)
{
    for (size_t i = 0; i < merge->part_count; i++)
        charts_finish(of_runs[i]);
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        enum metric_scope scope = metric_scope(metric);
        if (!charts->slots[metric].of || (scope != SCOPE_JOB && scope != SCOPE_HOST))
            continue;
        add_sum(charts, merge, of_runs, metric, NOBODY);
        for (size_t node = 0; node < merge->node_count && merge->node_count > 1; node++)
            add_sum(charts, merge, of_runs, metric, (int64_t)node);
    }
}
