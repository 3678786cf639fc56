#include "collect/probe/phases.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "collect/probe/rows.h"

/* The rest is kept for steps, the automatic phases, and each rank's PHASE_OTHER. */
#define MOST_NAMED_PHASES (MAX_PHASES * 3 / 4)

struct rank_phase {
    struct phase_record facts;
    enum automatic automatic;
    uint64_t hash;
    int64_t peak, peak_at_most;
    struct step_totals *steps; /* NULL for a phase */
    struct histogram *calls;   /* the durations of forward, while its rank does not train */
    struct {
        int64_t count;
        double time;
        bool has_new_bound;
    } unsent;
};

static void send_span(void *context, const void *span)
{
    const struct probe_phases *phases = context;
    struct record record;
    record.type = RECORD_SPAN;
    record.span = *(const struct span_record *)span;
    record_send(&phases->timeline->sink, &record);
}

/* A span takes about 20 bytes: 4 MB at first, and then 17 MB a day. */
static const struct rate_limit_rule span_rule = {
    200000, 600, 60 * SECOND, sizeof(struct span_record), 2048, send_span,
};

void probe_phases_start(struct probe_phases *phases, const struct timeline *timeline)
{
    *phases = (struct probe_phases){
        .timeline = timeline,
        .spans = rate_limit_start(&span_rule, phases, timeline->start),
        .nvtx_spans = rate_limit_start(&span_rule, phases, timeline->start),
        .rows_sent_at = timeline->start,
    };
}

static void forget_calls(struct rank_phase *phase)
{
    if (phase->calls)
        histogram_free(phase->calls);
    free(phase->calls);
    phase->calls = NULL;
}

static void follow_calls(struct probe_phases *phases, int64_t rank)
{
    struct rank_phase *forward = NULL;
    bool trains = false;
    for (struct rank_phase *at = phases->all; at < phases->all + phases->count; at++) {
        forward = at->facts.rank == rank && at->automatic == FORWARD ? at : forward;
        trains |= at->facts.rank == rank && automatic_trains(at->automatic);
    }
    if (forward && trains)
        forget_calls(forward);
    else if (forward && !forward->calls)
        forward->calls = alloc_zeroed(sizeof *forward->calls);
}

static int64_t find_or_add(struct probe_phases *phases, int64_t rank, enum phase_kind kind,
                           const char *name, size_t limit)
{
    uint64_t hash = hash_bytes((uint64_t)rank << 8 | kind, name, strlen(name));
    for (size_t i = 0; i < phases->count; i++)
        if (phases->all[i].hash == hash)
            return (int64_t)i;
    if (phases->count >= limit)
        return NOBODY;

    struct rank_phase *phase = ARRAY_APPEND(phases->all, phases->count);
    phase->facts = (struct phase_record){(int64_t)phases->count - 1, rank, kind, NULL};
    phase->hash = hash;
    phase->automatic = automatic_phase_of(kind, name);
    if (phase->automatic != NO_PHASE)
        follow_calls(phases, rank);
    phase->peak = phase->peak_at_most = -1;
    struct record record = {.type = RECORD_PHASE, .phase = phase->facts};
    if (phase_counts_steps(kind))
        phase->steps = alloc_zeroed(sizeof *phase->steps);
    else
        record.phase.name = kind == PHASE_OTHER ? "(other)" : name;
    record_send(&phases->timeline->sink, &record);
    return phase->facts.number;
}

int64_t probe_phases_take_name(struct probe_phases *phases, int64_t rank, enum phase_kind kind,
                               const char *name)
{
    bool is_named = kind == PHASE_MANUAL || kind == PHASE_NVTX;
    int64_t number =
        find_or_add(phases, rank, kind, name, is_named ? MOST_NAMED_PHASES : MAX_PHASES);
    if (number != NOBODY || !is_named)
        return number;
    number = find_or_add(phases, rank, PHASE_OTHER, "", MAX_PHASES);
    return number == NOBODY ? NOBODY : number | AS_OTHER;
}

void probe_phases_take_gain(struct probe_phases *phases, int64_t number,
                            const struct phase_gain *gain)
{
    if (number == NOBODY) {
        phases->dropped += gain->count;
        return;
    }
    struct rank_phase *phase = &phases->all[number & ~AS_OTHER];
    phases->unnamed += number & AS_OTHER ? gain->count : 0;
    if (phase->steps) {
        steps_take_gain(phase->steps, gain);
        return;
    }
    phase->unsent.count += gain->count;
    phase->unsent.time += (double)gain->time;
    phase->unsent.has_new_bound |= gain->peak_at_most > phase->peak_at_most;
    phase->peak = MAX(phase->peak, gain->peak);
    phase->peak_at_most = MAX(phase->peak_at_most, gain->peak_at_most);
}

void probe_phases_take_span(struct probe_phases *phases, int64_t number,
                            const struct lane_span *span)
{
    if (number == NOBODY)
        return;
    struct rank_phase *phase = &phases->all[number & ~AS_OTHER];
    if (phase->steps)
        steps_take_duration(phase->steps, span->end - span->start);
    if (phase->calls)
        histogram_add(phase->calls, span->end - span->start);
    struct span_record record = {
        .phase = phase->facts.number,
        .thread = known_or_not(span->thread),
        .start = timeline_time(phases->timeline, span->start),
        .end = timeline_time(phases->timeline, span->end),
        .allocated_before = known_or_not(span->allocated_before),
        .reserved_before = known_or_not(span->reserved_before),
        .allocated_after = known_or_not(span->allocated_after),
        .reserved_after = known_or_not(span->reserved_after),
    };
    bool is_unasked = phase->facts.kind == PHASE_NVTX || phase->facts.kind == PHASE_OTHER;
    rate_limit_add(is_unasked ? &phases->nvtx_spans : &phases->spans, &record, span->end);
}

/* Returns the time that rounding left out. */
static double send_phase(const struct probe_phases *phases, const struct rank_phase *phase,
                         int64_t now)
{
    int64_t since = phases->rows_sent_at;
    double time = MIN(phase->unsent.time, (double)(INT64_MAX / 2));
    double whole = (double)(nearest_integer(MAX(time, 0) / MICROSECOND) * MICROSECOND);
    struct record row = row_until(phases->timeline, phase->facts.number, &since, now);
    row_add(&row, METRIC_PHASE_COUNT, (double)phase->unsent.count);
    row_add(&row, METRIC_PHASE_TIME, whole / SECOND);
    row_add(&row, METRIC_PHASE_PEAK, (double)phase->peak);
    row_add(&row, METRIC_PHASE_PEAK_AT_MOST, (double)phase->peak_at_most);
    if (phase->calls) {
        row_add(&row, METRIC_PHASE_MEDIAN, histogram_median(phase->calls) / SECOND);
        row_add(&row, METRIC_PHASE_P99, histogram_quantile(phase->calls, 0.99) / SECOND);
    }
    record_send(&phases->timeline->sink, &row);
    return time - whole;
}

size_t probe_phases_send_rows(struct probe_phases *phases, int64_t now)
{
    size_t sent = 0;
    for (struct rank_phase *phase = phases->all; phase < phases->all + phases->count; phase++) {
        if (phase->steps)
            sent += steps_send(phase->steps, phases->timeline, phase->facts.number);
        if (phase->unsent.count == 0 && !phase->unsent.has_new_bound)
            continue;
        double left_out = send_phase(phases, phase, now);
        memset(&phase->unsent, 0, sizeof phase->unsent);
        phase->unsent.time = left_out;
        sent++;
    }
    phases->rows_sent_at = now;
    return sent;
}

void probe_phases_free(struct probe_phases *phases)
{
    for (size_t i = 0; i < phases->count; i++) {
        if (phases->all[i].steps)
            histogram_free(&phases->all[i].steps->durations);
        free(phases->all[i].steps);
        forget_calls(&phases->all[i]);
    }
    free(phases->all);
    free(phases->open.ranks);
}
