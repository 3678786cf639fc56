#include "collect/probe/lane.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "os/os.h"

/* Beyond any true total, and small enough for sums of them. */
#define IMPOSSIBLE_TOTAL (INT64_C(1) << 60)
#define IMPOSSIBLE_BYTES (INT64_C(1) << 50)

struct known_name {
    int64_t number;
    int64_t kind, count, time, peak_at_most;
};

/* One read of one lane. */
struct pass {
    struct lane_reader *reader;
    const struct lane *lane;
    struct probe_phases *phases;
    int64_t earliest; /* a time before it, or after the present, is damage */
    bool is_damaged;
};

/* What a total has gained. A count cannot exceed the nanoseconds that have passed. */
static int64_t gain_of(struct pass *pass, int64_t total, int64_t *seen, int64_t most)
{
    pass->is_damaged |= total < *seen || total > most;
    if (pass->is_damaged)
        return 0;
    int64_t gain = total - *seen;
    *seen = total;
    return gain;
}

static int64_t age(const struct pass *pass)
{
    return os_now() - pass->earliest;
}

static bool is_within_run(const struct pass *pass, int64_t start, int64_t end, int64_t now)
{
    return start >= pass->earliest && start <= end && end <= now;
}

static void read_names(struct pass *pass)
{
    struct lane_reader *reader = pass->reader;
    int64_t count = pass->lane->name_count, rank = pass->lane->rank;
    pass->is_damaged |=
        count < (int64_t)reader->name_count || count > LANE_NAMES || rank < -1 || rank > INT32_MAX;
    /* A process may learn its rank late. What follows then counts for that rank. */
    size_t first = MAX(rank, 0) == reader->rank ? reader->name_count : 0;
    reader->rank = MAX(rank, 0);
    for (size_t i = first; !pass->is_damaged && i < (size_t)count; i++) {
        char name[NAME_SIZE] = "";
        int64_t kind = pass->lane->totals[i].kind;
        memcpy(name, pass->lane->totals[i].name, NAME_SIZE - 1);
        pass->is_damaged |= !phase_kind_name(kind);
        if (pass->is_damaged)
            return;
        if (i == reader->name_count)
            ARRAY_APPEND(reader->names, reader->name_count)->kind = kind;
        reader->names[i].number =
            probe_phases_take_name(pass->phases, reader->rank, (enum phase_kind)kind, name);
    }
}

static void read_steps(struct pass *pass, int64_t kind, bool is_first, struct phase_gain *gain)
{
    const struct lane_steps *steps = &pass->lane->steps[kind];
    int64_t *seen = pass->reader->amounts[kind];
    for (size_t i = 0; i < STEP_AMOUNTS; i++) {
        gain->amounts[i] = gain_of(pass, steps->amounts[i], &seen[i], IMPOSSIBLE_TOTAL);
        gain->first_amounts[i] = is_first ? steps->first_amounts[i] : 0;
        pass->is_damaged |= gain->first_amounts[i] < 0 || gain->first_amounts[i] > seen[i];
    }
    gain->left_out = gain_of(pass, steps->left_out, &pass->reader->left_out[kind], age(pass));
    gain->unknown = steps->unknown & (UNKNOWN_SAMPLES | UNKNOWN_TOKENS);
    gain->batch_size = steps->batch_size;
    gain->last_end = steps->last_end;
    if (is_first) {
        gain->startup_end = steps->startup_end;
        gain->first_end = steps->first_end;
    }
    pass->is_damaged |=
        gain->batch_size > IMPOSSIBLE_TOTAL || gain->startup_end < 0 ||
        gain->startup_end > gain->first_end ||
        !is_within_run(pass, is_first ? gain->first_end : gain->last_end, gain->last_end, os_now());
}

static void read_total(struct pass *pass, const struct lane_total *total, struct known_name *seen)
{
    /* The writer sets the count last. A phase's bound may rise without it, in any thread. */
    int64_t count = total->count, peak_at_most = total->peak_at_most;
    if (count == seen->count && peak_at_most <= seen->peak_at_most)
        return;
    seen->peak_at_most = peak_at_most;
    bool is_first = seen->count == 0;
    struct phase_gain gain = {
        .count = gain_of(pass, count, &seen->count, age(pass)),
        .time = gain_of(pass, total->time, &seen->time, IMPOSSIBLE_TOTAL),
        .peak = total->peak,
        .peak_at_most = peak_at_most,
    };
    if (phase_counts_steps(seen->kind))
        read_steps(pass, seen->kind, is_first, &gain);
    pass->is_damaged |= seen->time / MAX(seen->count, 1) > age(pass) ||
                        gain.peak > IMPOSSIBLE_BYTES || gain.peak_at_most > IMPOSSIBLE_BYTES;
    if (!pass->is_damaged)
        probe_phases_take_gain(pass->phases, seen->number, &gain);
}

static void read_spans(struct pass *pass, int64_t count)
{
    static struct lane_span copies[LANE_SPANS];
    struct lane_reader *reader = pass->reader;
    int64_t first = MAX(reader->span_count, count - LANE_SPANS);
    for (int64_t place = first; place < count; place++)
        copies[place - first] = pass->lane->spans[place % LANE_SPANS];

    /* The writer has gone on meanwhile, and may be in the middle of one more. */
    atomic_thread_fence(memory_order_acquire);
    int64_t newest = pass->lane->span_count, now = os_now();
    pass->is_damaged |= newest < count || newest > now - pass->earliest;
    if (pass->is_damaged)
        return;
    int64_t intact = CLAMP(newest + 1 - LANE_SPANS, first, count);
    pass->phases->aggregated += intact - reader->span_count;
    reader->is_filling_fast = count - reader->span_count > LANE_SPANS / 8;
    reader->span_count = count;

    for (const struct lane_span *span = &copies[intact - first]; span < &copies[count - first];
         span++) {
        pass->is_damaged |= span->name < 0 || (size_t)span->name >= reader->name_count ||
                            !is_within_run(pass, span->start, span->end, now);
        if (pass->is_damaged)
            return;
        probe_phases_take_span(pass->phases, reader->names[span->name].number, span);
    }
}

bool lane_read(struct lane_reader *reader, const struct lane *lane, struct probe_phases *phases)
{
    struct pass pass = {reader, lane, phases, phases->timeline->start, false};
    uint64_t magic = lane->magic;
    if (magic != CHANNEL_MAGIC)
        return magic == 0 && reader->name_count == 0;

    /* Totals before spans, so that every step that is counted has had its chance to be timed. */
    read_names(&pass);
    for (size_t i = 0; i < reader->name_count && !pass.is_damaged; i++)
        read_total(&pass, &lane->totals[i], &reader->names[i]);
    int64_t span_count = lane->span_count, seen = reader->span_count;
    gain_of(&pass, span_count, &seen, age(&pass));
    read_names(&pass);
    if (!pass.is_damaged)
        read_spans(&pass, span_count);

    int64_t unnamed = lane->unnamed, unbalanced = lane->unbalanced;
    phases->unnamed += gain_of(&pass, unnamed, &reader->unnamed, age(&pass));
    phases->unbalanced += gain_of(&pass, unbalanced, &reader->unbalanced, age(&pass));
    return !pass.is_damaged;
}

static bool is_open_phase(const struct lane_reader *reader, const struct probe_phases *phases,
                          int64_t name, int64_t start)
{
    return name >= 0 && (uint64_t)name < reader->name_count && start >= phases->timeline->start;
}

void lane_offer_open(const struct lane_reader *reader, const struct lane *lane,
                     struct probe_phases *phases, int64_t now)
{
    for (int64_t i = 0, depth = lane->depth; i < MIN(depth, LANE_DEPTH); i++) {
        int64_t start = lane->open[i].start, name = lane->open[i].name;
        if (is_open_phase(reader, phases, name, start) && start == lane->open[i].start &&
            reader->names[name].number != NOBODY)
            open_phases_offer(&phases->open, reader->rank, reader->names[name].number & ~AS_OTHER,
                              start, now);
    }
}

void lane_finish(struct lane_reader *reader, const struct lane *lane, struct probe_phases *phases)
{
    int64_t depth = lane->depth, end = MIN(os_now(), phases->timeline->end);
    for (int64_t i = MIN(depth, LANE_DEPTH); i > 0; i--) {
        int64_t name = lane->open[i - 1].name, start = lane->open[i - 1].start;
        if (!is_open_phase(reader, phases, name, start) || start > end)
            continue;
        int64_t number = reader->names[name].number;
        probe_phases_take_gain(phases, number, &(struct phase_gain){1, end - start, -1, -1});
        probe_phases_take_span(phases, number,
                               &(struct lane_span){(int32_t)name, -1, start, end, -1, -1, -1, -1});
        phases->unbalanced++;
    }
    free(reader->names);
    *reader = (struct lane_reader){0};
}
