#include "summary/training.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* The memory history has the sizes that were asked for, and a block may be a little larger. */
#define AT_THE_PEAK 0.01
#define NOTABLE_WAIT 0.02
#define EARLY_S 0.01
#define NEAR_THE_PEAK 0.95

static bool is_in(int64_t rank, int64_t wanted)
{
    return wanted == ALL_RANKS || rank == wanted;
}

double training_losses(const struct tally *tally, enum metric_id metric)
{
    return tally->host[metric].sum;
}

bool training_is_notice(const struct tally *tally, const struct event_record *event)
{
    /* An uncaught exception is news only where the exit status hides it. */
    return event->kind == EVENT_HOOKS && event->text &&
           !(tally->end.exit_code > 0 && text_is_same(event->name, NOTICE_UNCAUGHT_EXCEPTION));
}

bool training_lacks_hooks(const struct tally *tally)
{
    return tally_has_event(tally, EVENT_HOOKS, NOTICE_NOT_ATTACHED) ||
           tally_has_event(tally, EVENT_HOOKS, NOTICE_HOOK_FAILED);
}

/* The script's own calls and NVTX reach the recorder without the hooks. */
bool training_may_lack_turns(const struct tally *tally, int64_t kind)
{
    bool is_automatic = kind == PHASE_AUTOMATIC || kind > STEPS_MANUAL;
    return tally->is_damaged || training_losses(tally, METRIC_SPANS_DROPPED) > 0 ||
           tally_has_event(tally, EVENT_HOOKS, NOTICE_CHANNEL_DAMAGED) ||
           (is_automatic && training_lacks_hooks(tally));
}

static double known_sum(double a, double b)
{
    return isnan(a) ? b : a + (isnan(b) ? 0 : b);
}

static int64_t nearer_above(int64_t after, int64_t nearest, int64_t rank)
{
    return rank > after && (nearest == ALL_RANKS || rank < nearest) ? rank : nearest;
}

int64_t training_next_rank(const struct tally *tally, int64_t after)
{
    int64_t next = ALL_RANKS;
    FOR_EACH_PHASE (phase, &tally->probes)
        next = nearer_above(after, next, phase->facts.rank);
    FOR_EACH_ALLOCATOR (allocator, &tally->probes)
        next = nearer_above(after, next, allocator->facts.rank);
    return next;
}

bool training_has_phase(const struct tally *tally, enum phase_kind kind, const char *name)
{
    FOR_EACH_PHASE (phase, &tally->probes)
        if (phase->facts.kind == kind && (!name || text_is_same(phase->facts.name, name)))
            return true;
    return false;
}

const struct phase_tally *training_automatic_phase(const struct tally *tally, int64_t rank,
                                                   enum automatic which)
{
    FOR_EACH_PHASE (phase, &tally->probes)
        if (phase->automatic == which && phase->facts.rank == rank)
            return phase;
    return NULL;
}

bool training_trains(const struct tally *tally, int64_t rank)
{
    FOR_EACH_PHASE (phase, &tally->probes)
        if (automatic_trains(phase->automatic) && is_in(phase->facts.rank, rank))
            return true;
    return false;
}

struct calls_summary training_calls(const struct tally *tally, int64_t rank)
{
    struct calls_summary calls = {MEASURE_UNKNOWN, MEASURE_UNKNOWN, MEASURE_UNKNOWN};
    bool is_partial = training_may_lack_turns(tally, PHASE_AUTOMATIC);
    double most = 0;
    FOR_EACH_PHASE (phase, &tally->probes) {
        if (phase->automatic != FORWARD || !is_in(phase->facts.rank, rank) ||
            training_trains(tally, phase->facts.rank))
            continue;
        double count = group_statistic(phase->rows, METRIC_PHASE_COUNT)->sum;
        calls.count = (struct measure){known_sum(calls.count.value, count), is_partial, is_partial};
        if (count <= most)
            continue;
        most = count;
        calls.median = (struct measure){
            statistic_last(group_statistic(phase->rows, METRIC_PHASE_MEDIAN)), is_partial};
        calls.p99 = (struct measure){statistic_last(group_statistic(phase->rows, METRIC_PHASE_P99)),
                                     is_partial};
    }
    return calls;
}

/* Without steps it has no rows, and its kind is 0. */
static const struct phase_tally *best_steps(const struct tally *tally, int64_t rank)
{
    static const struct phase_tally none = {.startup = (double)NAN};
    const struct phase_tally *best = &none;
    FOR_EACH_PHASE (phase, &tally->probes)
        if (phase->facts.rank == rank && phase_counts_steps(phase->facts.kind) &&
            group_statistic(phase->rows, METRIC_STEP_COUNT)->rows > 0 &&
            (best == &none || phase->facts.kind < best->facts.kind))
            best = phase;
    return best;
}

/* The bits of what some batch of the rank did not show. */
static unsigned unknown_amounts(const struct tally *tally, int64_t rank)
{
    double bits = group_statistic(best_steps(tally, rank)->rows, METRIC_STEP_UNKNOWN)->last;
    return (unsigned)CLAMP(bits, 0, UNKNOWN_SAMPLES | UNKNOWN_TOKENS);
}

static void forget_amounts(struct steps_summary *steps, unsigned unknown)
{
    if (unknown & UNKNOWN_SAMPLES)
        steps->samples.value = steps->throughput.value = steps->batch_size = (double)NAN;
    if (unknown & UNKNOWN_TOKENS)
        steps->tokens.value = steps->token_throughput.value = (double)NAN;
}

static struct steps_summary steps_of_rank(const struct tally *tally, int64_t rank)
{
    const struct phase_tally *best = best_steps(tally, rank);
    const struct statistic *rows = best->rows;
    bool is_partial = training_may_lack_turns(tally, best->facts.kind);
    struct steps_summary steps = {
        .rank = rank,
        .kind = (enum phase_kind)best->facts.kind,
        .count = {statistic_sum(group_statistic(rows, METRIC_STEP_COUNT)), is_partial, is_partial},
        .median = {statistic_last(group_statistic(rows, METRIC_STEP_MEDIAN)),
                   is_partial || group_statistic(rows, METRIC_STEP_UNTIMED)->sum > 0},
        .samples = {statistic_sum(group_statistic(rows, METRIC_STEP_SAMPLES)), is_partial,
                    is_partial},
        .throughput = {statistic_last(group_statistic(rows, METRIC_STEP_THROUGHPUT)), is_partial},
        .tokens = {statistic_sum(group_statistic(rows, METRIC_STEP_TOKENS)), is_partial,
                   is_partial},
        .token_throughput = {statistic_last(group_statistic(rows, METRIC_STEP_TOKEN_THROUGHPUT)),
                             is_partial},
        .batch_size = statistic_max(group_statistic(rows, METRIC_STEP_BATCH_SIZE)),
        .startup = best->startup,
        .training_time = {isnan(best->startup) ? (double)NAN : best->training[NO_PHASE], is_partial,
                          is_partial},
    };
    forget_amounts(&steps, unknown_amounts(tally, rank));
    return steps;
}

static void add_amounts(struct steps_summary *sum, const struct steps_summary *steps)
{
    sum->samples.value = known_sum(sum->samples.value, steps->samples.value);
    sum->throughput.value = known_sum(sum->throughput.value, steps->throughput.value);
    sum->tokens.value = known_sum(sum->tokens.value, steps->tokens.value);
    sum->token_throughput.value =
        known_sum(sum->token_throughput.value, steps->token_throughput.value);
    sum->batch_size = larger_known(sum->batch_size, steps->batch_size);
}

static double paused_seconds(const struct tally *tally, int64_t rank)
{
    double seconds = 0;
    FOR_EACH_PHASE (phase, &tally->probes)
        if (phase->facts.rank == rank && phase->automatic > OPTIMIZER)
            seconds += group_statistic(phase->rows, METRIC_PHASE_TIME)->sum;
    return seconds;
}

/*
 * While one rank evaluates or saves, those in step with it wait within a step of their own. Returns
 * how much of a rank's training time was such a wait for the other.
 */
static double wait_for(const struct tally *tally, const struct steps_summary *waiter,
                       const struct steps_summary *other)
{
    if (waiter->kind != other->kind || !(fabs(waiter->count.value - other->count.value) <= 1))
        return 0;
    double wait = MIN(waiter->training_time.value - other->training_time.value,
                      paused_seconds(tally, other->rank) - paused_seconds(tally, waiter->rank));
    return wait > NOTABLE_WAIT * waiter->training_time.value ? wait : 0;
}

static bool leads(const struct tally *tally, const struct steps_summary *steps,
                  const struct steps_summary *lead)
{
    if (!steps->kind || steps->kind != lead->kind)
        return steps->kind && (!lead->kind || steps->kind < lead->kind);
    return steps->count.value > lead->count.value ||
           (steps->count.value == lead->count.value && wait_for(tally, lead, steps) > 0);
}

struct steps_summary training_steps(const struct tally *tally, int64_t rank)
{
    struct steps_summary lead = steps_of_rank(tally, rank);
    if (rank != ALL_RANKS)
        return lead;
    while ((rank = training_next_rank(tally, rank)) != ALL_RANKS) {
        struct steps_summary steps = steps_of_rank(tally, rank);
        if (leads(tally, &steps, &lead))
            lead = steps;
    }
    unsigned unknown = 0;
    while ((rank = training_next_rank(tally, rank)) != ALL_RANKS) {
        struct steps_summary steps = steps_of_rank(tally, rank);
        /* A rank that only reads batches, beside ranks that train, adds nothing to their work. */
        if (rank == lead.rank || (steps.kind == STEPS_BATCH && lead.kind != STEPS_BATCH))
            continue;
        double wait = wait_for(tally, &steps, &lead), time = steps.training_time.value;
        steps.throughput.value *= wait > 0 ? time / (time - wait) : 1;
        steps.token_throughput.value *= wait > 0 ? time / (time - wait) : 1;
        add_amounts(&lead, &steps);
        unknown |= unknown_amounts(tally, rank);
    }
    forget_amounts(&lead, unknown | unknown_amounts(tally, lead.rank));
    return lead;
}

/* From the first automatic phase to the last, or their sum if they ran side by side. */
static double automatic_seconds(const struct tally *tally, int64_t rank)
{
    int64_t start = NEVER, end = 0;
    double sum = 0;
    FOR_EACH_PHASE (phase, &tally->probes) {
        if (phase->facts.rank == rank && automatic_is_of_step(phase->automatic)) {
            start = MIN(start, phase->first_start);
            end = MAX(end, phase->last_end);
            sum += group_statistic(phase->rows, METRIC_PHASE_TIME)->sum;
        }
    }
    return start == NEVER ? (double)NAN : MAX(seconds_of(end - start), sum);
}

static double share_of(const struct tally *tally, const struct phase_tally *phase)
{
    if (!automatic_is_of_step(phase->automatic))
        return (double)NAN;
    const double *training = best_steps(tally, phase->facts.rank)->training;
    if (training[DATA] + training[FORWARD] + training[BACKWARD] + training[OPTIMIZER] > 0)
        return 100 * training[phase->automatic] / training[NO_PHASE];
    /* Its phases belong to no steps, or the recording is of a release that did not tell. */
    return 100 * group_statistic(phase->rows, METRIC_PHASE_TIME)->sum /
           automatic_seconds(tally, phase->facts.rank);
}

/* Without a final reading, the process may have been killed, or its peak counter reset unseen. */
static bool has_whole_counter(const struct tally *tally, const struct statistic *rows)
{
    return tally->run.has_hooks != 0 &&
           (tally->is_running ||
            statistic_last(group_statistic(rows, METRIC_ALLOCATOR_FINAL)) == 1);
}

static double bound_of(const struct tally *tally, const struct phase_tally *phase)
{
    double bound = statistic_max(group_statistic(phase->rows, METRIC_PHASE_PEAK_AT_MOST));
    FOR_EACH_ALLOCATOR (allocator, &tally->probes)
        if (!isnan(bound) && allocator->facts.rank == phase->facts.rank &&
            (!has_whole_counter(tally, allocator->rows) || training_lacks_hooks(tally)))
            return (double)INFINITY;
    return bound;
}

static struct phase_summary compute_phase(const struct tally *tally,
                                          const struct phase_tally *phase)
{
    const struct statistic *rows = phase->rows;
    bool is_partial = training_may_lack_turns(tally, phase->facts.kind);
    double time = group_statistic(rows, METRIC_PHASE_TIME)->sum;
    double count = group_statistic(rows, METRIC_PHASE_COUNT)->sum;
    return (struct phase_summary){
        .facts = &phase->facts,
        .count = {count, is_partial, is_partial},
        .time = {time, is_partial, is_partial},
        .peak = {statistic_max(group_statistic(rows, METRIC_PHASE_PEAK)), is_partial, is_partial},
        .device_time = measure_from(phase->on_device.total / phase->on_device.count * count,
                                    phase->on_device.count != count),
        .behind = phase->on_device.behind / phase->on_device.count,
        .peak_at_most = bound_of(tally, phase),
        .share = share_of(tally, phase),
    };
}

static void merge_phase(struct phase_summary *into, const struct phase_summary *other)
{
    double peak = larger_known(into->peak.value, other->peak.value);
    double at_most = larger_known(into->peak_at_most, other->peak_at_most);
    if (other->facts->rank < into->facts->rank)
        *into = *other;
    into->peak.value = peak;
    into->peak_at_most = at_most;
}

static int64_t place_of(const struct phase_record *facts)
{
    enum automatic automatic = automatic_phase_of(facts->kind, facts->name);
    return automatic != NO_PHASE ? (int64_t)automatic : (int64_t)COMPILE + 1 + facts->number;
}

static int by_place(const void *left, const void *right)
{
    int64_t a = place_of(((const struct phase_summary *)left)->facts);
    int64_t b = place_of(((const struct phase_summary *)right)->facts);
    return ORDER_OF(a, b);
}

struct phase_summary *training_phases(const struct tally *tally, int64_t rank, size_t *count)
{
    struct phase_summary *all = alloc_zeroed((tally->probes.phase_count + 1) * sizeof *all);
    *count = 0;
    FOR_EACH_PHASE (phase, &tally->probes) {
        if (phase_counts_steps(phase->facts.kind) || !is_in(phase->facts.rank, rank))
            continue;
        struct phase_summary own = compute_phase(tally, phase), *same = all;
        while (same < all + *count && (same->facts->kind != phase->facts.kind ||
                                       strcmp(same->facts->name, phase->facts.name) != 0))
            same++;
        if (same == all + *count)
            all[(*count)++] = own;
        else
            merge_phase(same, &own);
    }
    for (size_t i = 0; i < *count; i++)
        measure_bound_if(&all[i].peak, all[i].peak_at_most > all[i].peak.value);
    qsort(all, *count, sizeof *all, by_place);
    return all;
}

/* Exact if the allocator's own peak counter agrees, and was read up to the process's end. */
static struct measure exact_peak(const struct tally *tally, const struct statistic *rows,
                                 enum metric_id level, enum metric_id counter)
{
    struct measure peak = {statistic_max(group_statistic(rows, level))};
    measure_bound_if(&peak, !has_whole_counter(tally, rows) ||
                                !(peak.value >= statistic_max(group_statistic(rows, counter))));
    return peak;
}

/* A model that runs before the training, as for a baseline, is not the forward pass of a step. */
static const char *name_phase_of_peak(const struct tally *tally, const struct peak_record *peak,
                                      int64_t rank)
{
    bool is_early = text_is_same(peak->phase, automatic_phase_name(FORWARD)) &&
                    training_trains(tally, rank) && peak->time >= 0 &&
                    seconds_of(peak->time) < steps_of_rank(tally, rank).startup - EARLY_S;
    return is_early ? "start-up" : peak->phase;
}

struct allocator_summary training_allocator(const struct tally *tally,
                                            const struct allocator_tally *allocator)
{
    static const struct statistic no_rows[GROUP_MAX_METRICS];
    const struct statistic *rows = allocator ? allocator->rows : no_rows;
    struct allocator_summary summary = {
        .tally = allocator,
        .allocated = exact_peak(tally, rows, METRIC_ALLOCATED, METRIC_ALLOCATED_AT_MOST),
        .reserved = exact_peak(tally, rows, METRIC_RESERVED, METRIC_RESERVED_AT_MOST),
        .retries = statistic_sum(group_statistic(rows, METRIC_ALLOCATOR_RETRIES)),
    };
    double at_start = allocator ? number_or_nan(allocator->facts.reserved_at_start) : (double)NAN;
    double leftover = at_start - summary.allocated.value;
    summary.leftover = (struct measure){leftover < 0 ? 0 : leftover, summary.allocated.is_estimate};
    summary.parameters = summary.gradients = summary.optimizer_state = summary.rest =
        MEASURE_UNKNOWN;
    double share = allocator && allocator->at_peak.count > 0
                       ? (double)allocator->at_peak.items->allocated / summary.allocated.value
                       : 0;
    summary.holders =
        share >= NEAR_THE_PEAK && share <= 2 - NEAR_THE_PEAK ? &allocator->at_peak : NULL;
    summary.are_holders_estimates = fabs(share - 1) > AT_THE_PEAK || summary.allocated.is_estimate;
    if (!allocator || number_or_nan(allocator->peak.allocated) != summary.allocated.value)
        return summary;

    const struct peak_record *peak = summary.peak = &allocator->peak;
    summary.phase = name_phase_of_peak(tally, peak, allocator->facts.rank);
    bool is_estimate = peak->split_is_estimate == 1;
    summary.parameters = (struct measure){number_or_nan(peak->parameters), is_estimate};
    summary.gradients = (struct measure){number_or_nan(peak->gradients), is_estimate};
    summary.optimizer_state = (struct measure){number_or_nan(peak->optimizer_state), is_estimate};
    double rest = summary.allocated.value - summary.parameters.value - summary.gradients.value -
                  summary.optimizer_state.value;
    if (rest >= 0)
        summary.rest = (struct measure){rest, is_estimate || summary.allocated.is_estimate};
    return summary;
}

static struct measure higher(struct measure a, struct measure b)
{
    if (isnan(a.value) || isnan(b.value))
        return isnan(a.value) ? b : a;
    a.value = MAX(a.value, b.value);
    measure_take_doubt(&a, b);
    return a;
}

struct allocator_summary training_memory(const struct tally *tally, int64_t rank)
{
    struct allocator_summary highest = training_allocator(tally, NULL);
    FOR_EACH_ALLOCATOR (allocator, &tally->probes) {
        if (!is_in(allocator->facts.rank, rank))
            continue;
        struct allocator_summary one = training_allocator(tally, allocator), before = highest;
        if (!isnan(one.allocated.value) && !(one.allocated.value <= before.allocated.value))
            highest = one;
        highest.allocated = higher(before.allocated, one.allocated);
        highest.reserved = higher(before.reserved, one.reserved);
        highest.leftover = higher(before.leftover, one.leftover);
        highest.retries = known_sum(before.retries, one.retries);
    }
    /* The process without hooks may have been of this rank, and have needed more. */
    measure_bound_if(&highest.allocated, training_lacks_hooks(tally));
    measure_bound_if(&highest.reserved, training_lacks_hooks(tally));
    return highest;
}

enum hooks_status training_hooks_status(const struct tally *tally)
{
    if (tally->run.has_hooks != 1)
        return HOOKS_OFF;
    if (tally_has_event(tally, EVENT_HOOKS, NOTICE_NOT_ATTACHED))
        return HOOKS_NOT_ATTACHED;
    if (tally_has_event(tally, EVENT_HOOKS, HOOKS_EVENT_ATTACHED))
        return HOOKS_ATTACHED;
    FOR_EACH_PHASE (phase, &tally->probes)
        if (phase->facts.kind == PHASE_AUTOMATIC || phase->facts.kind > STEPS_MANUAL)
            return HOOKS_ATTACHED;
    return tally->probes.allocator_count > 0 ? HOOKS_ATTACHED : HOOKS_UNUSED;
}
