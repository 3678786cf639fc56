#include "view/report/charts.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "findings/health.h"
#include "model/mig.h"
#include "model/throttle.h"
#include "model/unlisted.h"

/* The series share this many bins. Each takes about 10 bytes in the page and 48 in memory. */
#define BINS_FOR_ALL 300000
#define FEWEST_BINS 1536
#define MOST_BINS 20000
/* For phases, allocators and MIG instances. The GPUs' series are bounded by MAX_GPUS. */
#define MOST_SUBJECT_SERIES 768
#define MOST_CHARTED_INSTANCES 128

#define ROWS_AROUND_MOMENT 50
#define USUAL_INTERVAL (200 * MILLISECOND)
#define LONGEST_INTERVAL (3600 * SECOND)
#define LATEST_TIME (INT64_C(1) << 60)

/* Counters tick coarsely, so that a rate over less than this would be noise. */
#define SHORTEST_RATE (40 * MILLISECOND)

_Static_assert(MOMENT_COUNT <= MOST_ANNOTATION_MOMENTS, "annotations would miss a moment");

/* Stands in for a metric: the job's memory including the rises that no process list explains. */
#define UNLISTED_MEMORY METRIC_COUNT

/* How many allocators, phases or MIG instances may have a series of the metric. */
static uint32_t most_subjects(enum metric_id id)
{
    enum group group = metrics[id].group;
    if (group == GROUP_STEPS)
        return MAX_PHASES;
    if (group == GROUP_ALLOCATOR)
        return MAX_ALLOCATORS;
    return group_is_of_mig(group) ? MOST_CHARTED_INSTANCES : 0;
}

struct charts *charts_new(void)
{
    struct charts *charts = alloc_zeroed(sizeof *charts);
    for (enum metric_id id = 0; id <= UNLISTED_MEMORY; id++) {
        if (id < METRIC_COUNT && !(metrics[id].views & (IN_REPORT | IN_OWN_CHART)))
            continue;
        struct chart_slots *slots = &charts->slots[id];
        slots->subject_count = id < METRIC_COUNT ? most_subjects(id) : 0;
        slots->of = alloc_zeroed(MAX(slots->subject_count, MAX_GPUS + 1) * sizeof *slots->of);
    }
    charts->most_bins = MOST_BINS;
    charts->limits = (struct series_limits){MOST_BINS, charts->moments, MOMENTS_OF_READINGS,
                                            ROWS_AROUND_MOMENT * USUAL_INTERVAL};
    return charts;
}

static bool is_below(int64_t number, int64_t limit)
{
    return number >= 0 && number < limit;
}

static void set_moment(struct charts *charts, size_t moment, int64_t time)
{
    if (is_below(time, LATEST_TIME))
        charts->moments[moment] = time;
}

static void set_moment_once(struct charts *charts, size_t moment, int64_t time)
{
    if (charts->moments[moment] == 0)
        set_moment(charts, moment, time);
}

OUT_OF_LINE static struct charted *add_charted(struct charts *charts, const struct row_record *row,
                                               enum metric_id metric, uint16_t *slot)
{
    if (row->process != NOBODY && charts->subject_count == MOST_SUBJECT_SERIES) {
        charts->rows_left_out++;
        return NULL;
    }
    charts->subject_count += row->process != NOBODY;
    struct charted *added = ARRAY_APPEND(charts->all, charts->count);
    *added = (struct charted){
        .series = {.holds_bits = metric == METRIC_GPU_THROTTLE_REASONS},
        .metric = metric == UNLISTED_MEMORY ? METRIC_JOB_MEMORY : metric,
        .gpu = row->gpu,
        .subject = row->process,
        .node = NOBODY,
        .has_unlisted = metric == UNLISTED_MEMORY,
    };
    *slot = (uint16_t)charts->count;
    charts->limits.capacity =
        MIN(MAX(BINS_FOR_ALL / charts->count, FEWEST_BINS), charts->most_bins);
    return added;
}

/* The row's series of the metric, or NULL if it has no room. It lasts until the next call. */
static inline struct charted *charted_for(struct charts *charts, const struct row_record *row,
                                          enum metric_id metric)
{
    const struct chart_slots *slots = &charts->slots[metric];
    uint64_t place = slots->subject_count ? (uint64_t)row->process : (uint64_t)row->gpu + 1;
    if (slots->subject_count ? place >= slots->subject_count
                             : row->process != NOBODY || place > MAX_GPUS)
        return NULL;
    uint16_t *slot = &slots->of[place];
    return *slot ? &charts->all[*slot - 1] : add_charted(charts, row, metric, slot);
}

IN_LINE void add_bin(struct charts *charts, struct charted *charted, struct bin bin)
{
    if (charted)
        series_add(&charted->series, &bin, &charts->limits);
}

static void flush_sum(struct charts *charts, struct charted *charted)
{
    const struct pending_sum *sum = &charted->pending;
    if (sum->end > sum->start)
        add_bin(charts, charted,
                bin_of_point(&(struct point){charted->metric, sum->value}, sum->start, sum->end));
}

/* A sum becomes a rate, so a row that is too brief for one joins its neighbour. */
static void add_sum(struct charts *charts, struct charted *charted, struct pending_sum sum)
{
    struct pending_sum *pending = &charted->pending;
    bool is_brief = MIN(sum.end - sum.start, pending->end - pending->start) < SHORTEST_RATE;
    if (charted->has_rows && is_brief && sum.start == pending->end) {
        pending->end = sum.end;
        pending->value += sum.value;
        return;
    }
    flush_sum(charts, charted);
    *pending = sum;
    charted->has_rows = true;
}

const struct chart_peak *charts_peak(const struct charts *charts)
{
    for (size_t kind = 0; kind < PEAK_KINDS; kind++)
        if (charts->peaks[kind].value > 0 && !(kind == PEAK_OF_UNLISTED && charts->job_was_listed))
            return &charts->peaks[kind];
    return NULL;
}

static void update_peak(struct charts *charts, enum peak_kind kind, double value,
                        const struct row_record *row)
{
    if (value <= charts->peaks[kind].value)
        return;
    charts->peaks[kind] = (struct chart_peak){value, (row->start + row->end) / 2, row->gpu};
    const struct chart_peak *peak = charts_peak(charts);
    charts->moments[MOMENT_PEAK] = peak ? peak->time : 0;
}

/*
 * Returns the point, or one of no memory if no process list explains it. Until a list shows the
 * job, a second series has the points as they are, since it may be the true one (model/unlisted.h).
 */
static const struct point *listed_job_memory(struct charts *charts, const struct point *point,
                                             const struct row_record *row)
{
    static const struct point none;
    enum job_memory_kind kind = job_memory_kind(row, &charts->job_was_listed);
    bool is_unlisted = kind == JOB_MEMORY_GUESS || kind == JOB_MEMORY_VOID;
    if (!charts->job_was_listed)
        add_bin(charts, charted_for(charts, row, UNLISTED_MEMORY),
                bin_of_level(point, row->start, row->end));
    update_peak(charts, is_unlisted ? PEAK_OF_UNLISTED : PEAK_OF_JOB, point->max, row);
    return is_unlisted ? &none : point;
}

static void take_point(struct charts *charts, const struct point *point,
                       const struct row_record *row)
{
    enum metric_id id = point->metric;
    if (id == METRIC_GPU_MEMORY || id == METRIC_TREE_MEMORY)
        update_peak(charts, id == METRIC_GPU_MEMORY ? PEAK_OF_DEVICE : PEAK_OF_HOST, point->max,
                    row);
    else if (id == METRIC_JOB_MEMORY)
        point = listed_job_memory(charts, point, row);

    struct charted *charted = charted_for(charts, row, id);
    if (!charted)
        return;
    if (id == METRIC_STEP_TIME) {
        add_bin(charts, charted, bin_of_steps(point, row, !charted->has_rows));
    } else if (id == METRIC_GPU_THROTTLE_REASONS) {
        struct point reasons = {id, throttle_bits(point->value) & ~(uint32_t)THROTTLE_GPU_IDLE};
        add_bin(charts, charted, bin_of_point(&reasons, row->start, row->end));
        if (reasons.value > 0)
            set_moment_once(charts, MOMENT_THROTTLING, row->start);
    } else if (metrics[id].reduction == REDUCE_SUM) {
        add_sum(charts, charted, (struct pending_sum){row->start, row->end, point->value});
    } else {
        add_bin(charts, charted, bin_of_level(point, row->start, row->end));
    }
}

static void take_row(struct charts *charts, const struct row_record *row)
{
    for (const struct point *point = row->points; point < row->points + row->count; point++)
        if (charts->slots[point->metric].of)
            take_point(charts, point, row);
    struct charted *steps = row->points[0].metric == METRIC_STEP_COUNT
                                ? charted_for(charts, row, METRIC_STEP_TIME)
                                : NULL;
    if (steps)
        steps->has_rows = true;
}

static void add_event(struct charts *charts, struct charted_event event)
{
    if (charts->event_count < MAX_CHARTED_EVENTS && is_below(event.time, LATEST_TIME))
        *ARRAY_APPEND(charts->events, charts->event_count) = event;
}

static void take_oom(struct charts *charts, const struct oom_record *oom)
{
    add_event(charts, (struct charted_event){"oom", oom->time, NOBODY, oom->rank});
    set_moment_once(charts, MOMENT_FIRST_OOM, oom->time);
    set_moment(charts, MOMENT_LAST_OOM, oom->time);
}

static void take_event(struct charts *charts, const struct event_record *event)
{
    if (event->kind == EVENT_HANG)
        set_moment(charts, MOMENT_HANG, event->number);
    if (!event_is_xid_fault(event))
        return;
    add_event(charts, (struct charted_event){"xid", event->time, event->gpu, event->number});
    set_moment_once(charts, MOMENT_XID, event->time);
}

static void take_peak(struct charts *charts, const struct peak_record *peak)
{
    if (peak->allocated > charts->tensor_peak && is_below(peak->time, LATEST_TIME)) {
        charts->tensor_peak = peak->allocated;
        charts->moments[MOMENT_TENSOR_PEAK] = peak->time;
    }
}

static void take_span(struct charts *charts, const struct span_record *span)
{
    const struct phase_tally *phase = probe_tally_phase(&charts->probes, span->phase);
    bool is_step = phase && phase_counts_steps(phase->facts.kind);
    if (is_below(span->phase, MAX_PHASES) && is_below(span->start, span->end + 1))
        annotations_add(is_step ? &charts->steps : &charts->turns,
                        &(struct annotation){span->start, span->end, span->phase, UNKNOWN,
                                             span->allocated_after, span->reserved_after, NULL},
                        charts->moments, MOMENT_COUNT);
}

static void take_mark(struct charts *charts, const struct mark_record *mark)
{
    if (is_below(mark->time, LATEST_TIME))
        annotations_add(&charts->marks,
                        &(struct annotation){mark->time, mark->time, mark->rank, mark->resident,
                                             mark->allocated, mark->reserved,
                                             alloc_text(mark->name ? mark->name : "")},
                        charts->moments, MOMENT_COUNT);
}

void charts_take(void *context, const struct record *record)
{
    struct charts *charts = context;
    switch (record->type) {
    case RECORD_ROW:
        take_row(charts, &record->row);
        break;
    case RECORD_SPAN:
        take_span(charts, &record->span);
        break;
    case RECORD_MARK:
        take_mark(charts, &record->mark);
        break;
    case RECORD_RUN:
        if (record->run.interval > 0)
            charts->limits.reach = ROWS_AROUND_MOMENT * MIN(record->run.interval, LONGEST_INTERVAL);
        break;
    case RECORD_EVENT:
        take_event(charts, &record->event);
        break;
    case RECORD_OOM:
        take_oom(charts, &record->oom);
        break;
    case RECORD_RECOMPILE:
        set_moment_once(charts, MOMENT_RECOMPILE, record->recompile.time);
        break;
    case RECORD_EXCEPTION:
        set_moment(charts, MOMENT_EXCEPTION, record->exception.time);
        break;
    case RECORD_PEAK:
        take_peak(charts, &record->peak);
        break;
    case RECORD_PHASE:
    case RECORD_ALLOCATOR:
        probe_tally_take(&charts->probes, record);
        break;
    default:
        break;
    }
}

void charts_finish(struct charts *charts)
{
    for (struct charted *charted = charts->all; charted < charts->all + charts->count; charted++) {
        flush_sum(charts, charted);
        series_fit(&charted->series, &charts->limits);
    }
    annotations_finish(&charts->steps, charts->moments, MOMENT_COUNT);
    annotations_finish(&charts->turns, charts->moments, MOMENT_COUNT);
    annotations_finish(&charts->marks, charts->moments, MOMENT_COUNT);
}

void charts_free(struct charts *charts)
{
    for (size_t i = 0; i < charts->count; i++)
        series_free(&charts->all[i].series);
    for (size_t i = 0; i < COUNT_OF(charts->slots); i++)
        free(charts->slots[i].of);
    probe_tally_free(&charts->probes);
    annotations_free(&charts->steps);
    annotations_free(&charts->turns);
    annotations_free(&charts->marks);
    free(charts->all);
    free(charts->events);
    free(charts);
}
