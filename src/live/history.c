#include "live/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/unlisted.h"

#define EXCERPT_CAPACITY 1536
#define SPARE_CELLS 4
#define MOST_INSTANCE_CURVES 128

const struct tier history_tiers[MAX_TIERS] = {
    {200 * MILLISECOND, 120 * SECOND}, {SECOND, 900 * SECOND},
    {5 * SECOND, 3600 * SECOND},       {30 * SECOND, 21600 * SECOND},
    {120 * SECOND, 86400 * SECOND},    {900 * SECOND, 691200 * SECOND},
    {7200 * SECOND, 5356800 * SECOND},
};

enum owner_kind { NOT_DRAWN, OWNED_BY_GPU, OWNED_BY_NOBODY, OWNED_BY_NUMBER };

/* The spare last entry is for METRIC_COUNT, a metric that an instance does not have. */
static const struct drawn {
    enum owner_kind owner;
    enum curve_scope scope;
    size_t most_curves;
} drawn[METRIC_COUNT + 1] = {
    [METRIC_GPU_MEMORY] = {OWNED_BY_GPU, CURVES_OF_ALL, MAX_GPUS},
    [METRIC_GPU_UTILIZATION] = {OWNED_BY_GPU, CURVES_OF_ALL, MAX_GPUS},
    [METRIC_GPU_POWER] = {OWNED_BY_GPU, CURVES_OF_ALL, MAX_GPUS},
    [METRIC_GPU_TEMPERATURE] = {OWNED_BY_GPU, CURVES_OF_ALL, MAX_GPUS},
    [METRIC_MIG_MEMORY] = {OWNED_BY_GPU, CURVES_OF_ALL, MOST_INSTANCE_CURVES},
    [METRIC_MIG_UTILIZATION] = {OWNED_BY_GPU, CURVES_OF_ALL, MOST_INSTANCE_CURVES},
    [METRIC_MACHINE_MEMORY] = {OWNED_BY_NOBODY, CURVES_OF_ALL, 1},
    [METRIC_MACHINE_CPU] = {OWNED_BY_NOBODY, CURVES_OF_ALL, 1},
    [METRIC_TREE_MEMORY] = {OWNED_BY_NOBODY, CURVES_OF_ALL, 1},
    [METRIC_TREE_CPU] = {OWNED_BY_NOBODY, CURVES_OF_ALL, 1},
    [METRIC_JOB_MEMORY] = {OWNED_BY_GPU, CURVES_OF_JOB, MAX_GPUS},
    [METRIC_MIG_JOB_MEMORY] = {OWNED_BY_GPU, CURVES_OF_JOB, MOST_INSTANCE_CURVES},
    [METRIC_ALLOCATED] = {OWNED_BY_NUMBER, CURVES_OF_JOB, MAX_DRAWN_ALLOCATORS},
    [METRIC_RESERVED] = {OWNED_BY_NUMBER, CURVES_OF_JOB, MAX_DRAWN_ALLOCATORS},
    [METRIC_STEP_COUNT] = {OWNED_BY_NUMBER, CURVES_OF_JOB, MAX_DRAWN_STEPS},
    [METRIC_STEP_TIME] = {OWNED_BY_NUMBER, CURVES_OF_JOB, MAX_DRAWN_STEPS},
};

/* An instance's curves have metrics of their own, so their owners may overlap with the GPUs'. */
static enum metric_id metric_of(struct device_id device, enum metric_id of_gpu)
{
    return device.instance == UNKNOWN ? of_gpu : mig_metric_for(of_gpu);
}

static int64_t owner_of(struct device_id device)
{
    if (device.instance == UNKNOWN)
        return device.gpu;
    bool fits = (uint64_t)device.gpu < MAX_GPUS && (uint64_t)device.instance < MAX_MIG_INSTANCES;
    return fits ? device.gpu * MAX_MIG_INSTANCES + device.instance : UNKNOWN;
}

static struct curve *find_curve(struct history *history, enum metric_id metric, int64_t owner,
                                bool may_add)
{
    uint16_t *place = &history->places[metric][(uint64_t)owner % MAX_GPUS];
    size_t alike = 0;
    for (size_t n = 0; n < history->curve_count; n++) {
        size_t at = n == 0 ? *place : (*place + n) % history->curve_count;
        struct curve *curve = &history->curves[at];
        alike += curve->metric == metric;
        if (curve->metric == metric && curve->owner == owner) {
            *place = (uint16_t)at;
            return curve;
        }
    }
    if (!may_add || alike == drawn[metric].most_curves)
        return NULL;
    struct curve *curve = ARRAY_APPEND(history->curves, history->curve_count);
    *curve = (struct curve){metric, owner, .changed_from = NEVER};
    int64_t most_cells = history->limits ? history->limits->most_cells : NEVER;
    for (size_t i = 0; i < MAX_TIERS; i++) {
        int64_t width = history_tiers[i].width,
                cells = history_reach(history, i) / width + SPARE_CELLS;
        curve->rings[i] = (struct ring){width, MIN(cells, most_cells)};
    }
    return curve;
}

static void add_bin(const struct history *history, struct curve *curve, struct bin bin)
{
    if (history->tier_count == 0) {
        curve->weight += bin_part(&bin, curve->counted_from, history->from).weight;
        bin = bin_part(&bin, history->from, history->to);
        if (!bin_is_empty(&bin))
            series_add(&curve->excerpt, &bin, &(struct series_limits){EXCERPT_CAPACITY});
        return;
    }
    /* Only a damaged file goes back in time. */
    if (bin.start < curve->covered_until)
        return;
    curve->covered_until = bin.end;
    curve->weight += bin.weight;
    curve->changed_from = MIN(curve->changed_from, bin.start);
    for (size_t i = 0; i < history->tier_count; i++)
        ring_add(&curve->rings[i], &bin);
}

static bool is_in_excerpt(const struct history *history, const struct row_record *row)
{
    if (row->start == row->end)
        return row->start >= history->from && row->end <= history->to;
    return row->end > history->from && row->start < history->to;
}

static void zero_job_memory(struct history *history)
{
    for (size_t i = 0; i < history->curve_count; i++) {
        struct curve *curve = &history->curves[i];
        if (curve->metric != METRIC_JOB_MEMORY && curve->metric != METRIC_MIG_JOB_MEMORY)
            continue;
        curve->changed_from = 0;
        for (size_t tier = 0; tier < history->tier_count; tier++) {
            struct bin *cells = curve->rings[tier].cells;
            for (int64_t n = 0; cells && n < curve->rings[tier].count; n++)
                cells[n].min = cells[n].max = cells[n].sum = 0;
        }
    }
}

static void drop_void_guesses(struct history *history, const struct row_record *row,
                              struct bin *bin)
{
    enum job_memory_kind kind = job_memory_kind(row, &history->job_was_listed);
    if (kind == JOB_MEMORY_FIRST_LISTED)
        zero_job_memory(history);
    if (kind == JOB_MEMORY_VOID)
        bin->min = bin->max = bin->sum = 0;
}

/* Returns whether these are its first. */
static bool note_steps(struct history *history, int64_t phase)
{
    if ((uint64_t)phase >= MAX_PHASES)
        return false;
    uint8_t *bits = &history->has_steps[phase / 8], before = *bits;
    *bits |= (uint8_t)(1 << phase % 8);
    return *bits != before;
}

static struct bin bin_of(const struct point *point, const struct row_record *row,
                         bool has_first_step)
{
    if (point->metric == METRIC_STEP_TIME)
        return bin_of_steps(point, row, has_first_step);
    /* This curve numbers the steps. That of their times lacks the first, and those in a profile. */
    if (point->metric == METRIC_STEP_COUNT)
        return (struct bin){row->start, row->end, .weight = larger_known(point->value, 0)};
    return bin_of_point(point, row->start, row->end);
}

bool history_take_row(struct history *history, const struct row_record *row,
                      struct device_id device, enum curve_scope scope)
{
    bool has_steps = row->points[0].metric == METRIC_STEP_COUNT;
    bool is_of_use = false, is_first = has_steps && note_steps(history, row->process);
    if (history->tier_count == 0 && !has_steps && !is_in_excerpt(history, row))
        return false;
    /* A log that lists only processes has one GPU without an index, which stands for all. */
    bool has_owner = owner_of(device) >= 0 || (device.gpu == UNKNOWN && row->process == NOBODY);
    for (const struct point *point = row->points; point < row->points + row->count; point++) {
        enum metric_id metric = metric_of(device, point->metric);
        const struct drawn *how = &drawn[metric];
        if (how->owner == NOT_DRAWN || how->scope > scope ||
            (history->limits && !history->limits->metrics[point->metric]) ||
            (how->owner == OWNED_BY_GPU && !has_owner))
            continue;
        if (metrics[point->metric].group == GROUP_ALLOCATOR && row->process >= MAX_DRAWN_ALLOCATORS)
            continue;
        const int64_t owners[] = {[OWNED_BY_GPU] = owner_of(device),
                                  [OWNED_BY_NOBODY] = NOBODY,
                                  [OWNED_BY_NUMBER] = row->process};
        struct bin bin = bin_of(point, row, is_first);
        if (point->metric == METRIC_JOB_MEMORY)
            drop_void_guesses(history, row, &bin);
        /* A GPU that the job never touches gets no curve, which saves its memory. */
        bool may_add = point->metric != METRIC_JOB_MEMORY || bin.max > 0;
        struct curve *curve = find_curve(history, metric, owners[how->owner], may_add);
        if (curve)
            add_bin(history, curve, bin);
        is_of_use |= curve != NULL;
    }
    return is_of_use;
}

void history_take_moment(const struct history *history, struct moments *moments, int64_t time,
                         const char *text)
{
    if (time < 0 || (history->tier_count == 0 && (time < history->from || time > history->to)))
        return;
    struct moment *moment = &moments->items[moments->count++ % MAX_MOMENTS];
    moment->time = time;
    text_copy(moment->text, sizeof moment->text, text ? text : "");
}

void history_mark_told(struct history *history)
{
    for (size_t i = 0; i < history->curve_count; i++)
        history->curves[i].changed_from = NEVER;
    history->marks.told = history->marks.count;
    history->faults.told = history->faults.count;
}

static void *duplicate(const void *bytes, size_t size)
{
    return bytes ? memcpy(alloc_resize(NULL, size), bytes, size) : NULL;
}

void history_copy(struct history *copy, const struct history *history)
{
    *copy = *history;
    copy->curves = duplicate(history->curves, history->curve_count * sizeof *history->curves);
    for (size_t i = 0; copy->curves && i < copy->curve_count; i++)
        for (struct ring *ring = copy->curves[i].rings; ring < copy->curves[i].rings + MAX_TIERS;
             ring++)
            ring->cells = duplicate(ring->cells, (size_t)ring->count * sizeof *ring->cells);
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < history->curve_count; i++) {
        for (size_t tier = 0; tier < MAX_TIERS; tier++)
            free(history->curves[i].rings[tier].cells);
        series_free(&history->curves[i].excerpt);
    }
    free(history->curves);
}

int64_t history_turn_into_excerpt(struct history *history, int64_t from, int64_t to)
{
    struct history whole = *history;
    *history = (struct history){.from = from, .to = to, .job_was_listed = whole.job_was_listed};
    int64_t first_needed = from;
    /* The rings have counted the steps up to the start of a cell, and the rows give the rest. */
    for (size_t i = 0; whole.tier_count > 0 && i < whole.curve_count; i++) {
        const struct curve *steps = &whole.curves[i];
        if (steps->metric != METRIC_STEP_COUNT)
            continue;
        size_t tier = history_tier_for(&whole, steps->covered_until - from);
        struct curve *curve = find_curve(history, steps->metric, steps->owner, true);
        curve->weight = history_weight_before(&whole, steps, tier, from);
        curve->counted_from = from - from % history_tiers[tier].width;
        first_needed = MIN(first_needed, curve->counted_from);
        if (curve->weight >= 1)
            note_steps(history, curve->owner);
    }
    history_free(&whole);
    return first_needed;
}

int64_t history_reach(const struct history *history, size_t tier)
{
    /* Until the next tier has enough cells, a chart of all of it would need days of rows read. */
    if (history->tier_count == MAX_TIERS && tier + 1 >= TIERS_OF_A_DAY && tier + 1 < MAX_TIERS)
        return ENOUGH_CELLS * history_tiers[tier + 1].width;
    return history_tiers[tier].reach;
}

size_t history_tier_for(const struct history *history, int64_t reach)
{
    size_t tier = 0;
    while (tier + 1 < history->tier_count && reach > history_reach(history, tier))
        tier++;
    return tier;
}

const struct curve *history_curve(const struct history *history, enum metric_id metric,
                                  int64_t owner)
{
    for (size_t i = 0; i < history->curve_count; i++)
        if (history->curves[i].metric == metric && history->curves[i].owner == owner)
            return &history->curves[i];
    return NULL;
}

const struct curve *history_device_curve(const struct history *history, enum metric_id metric,
                                         struct device_id device)
{
    return history_curve(history, metric_of(device, metric), owner_of(device));
}

double history_weight_before(const struct history *history, const struct curve *curve, size_t tier,
                             int64_t from)
{
    bool is_excerpt = history->tier_count == 0;
    return curve->weight - (is_excerpt ? 0 : ring_total(&curve->rings[tier], from, NEVER).weight);
}

struct series history_cells(const struct curve *curve, size_t tier, int64_t from, int64_t to)
{
    struct ring_walk walk = ring_walk(&curve->rings[tier], from, to);
    struct series series = {0};
    for (const struct bin *cell; (cell = ring_next(&walk));)
        *ARRAY_APPEND(series.bins, series.count) = *cell;
    return series;
}
