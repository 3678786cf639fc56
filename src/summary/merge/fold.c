#include "summary/merge/fold.h"

#include <string.h>

#include "base/alloc.h"
#include "summary/merge/parts.h"

/* Launchers that know nothing of each other all start with rank 0. */
#define OTHER_NODES_RANK (INT64_C(1) << 32)

static int64_t rank_shift(const struct probe_tally *into, const struct probe_tally *from)
{
    int64_t highest = 0;
    bool is_taken = false;
    FOR_EACH_PHASE (phase, into) {
        is_taken |= from->phase_count > 0 && phase->facts.rank == from->phases[0].facts.rank;
        highest = MAX(highest, phase->facts.rank);
    }
    return is_taken ? merge_later(highest - highest % OTHER_NODES_RANK, OTHER_NODES_RANK) : 0;
}

static void fold_phases(struct probe_tally *into, const struct probe_tally *from,
                        int64_t ranks_later, int64_t start)
{
    FOR_EACH_PHASE (own, from) {
        struct phase_tally *phase = ARRAY_APPEND(into->phases, into->phase_count);
        *phase = *own;
        phase->facts.number = phase - into->phases;
        phase->facts.rank = merge_later(phase->facts.rank, ranks_later);
        phase->startup += seconds_of(start);
    }
}

static void fold_allocators(struct probe_tally *into, const struct probe_tally *from, int64_t start)
{
    FOR_EACH_ALLOCATOR (own, from) {
        struct allocator_tally *allocator = ARRAY_APPEND(into->allocators, into->allocator_count);
        *allocator = *own;
        allocator->facts.number = allocator - into->allocators;
        allocator->peak.time = merge_later(allocator->peak.time, start);
    }
}

static void fold_ooms(struct probe_tally *into, const struct probe_tally *from, int64_t start)
{
    into->oom_count += from->oom_count;
    for (size_t i = 0; i < from->kept_oom_count; i++) {
        struct oom_tally *oom = ARRAY_APPEND(into->ooms, into->kept_oom_count);
        *oom = from->ooms[i];
        oom->facts.time = merge_later(oom->facts.time, start);
    }
}

static void fold_exceptions(struct exceptions *into, const struct tally *from, int64_t start)
{
    for (size_t i = 0; i < from->exceptions.count; i++) {
        struct kept_exception *kept = ARRAY_APPEND(into->items, into->count);
        kept->facts = from->exceptions.items[i].facts;
        kept->facts.time = merge_later(kept->facts.time, start);
        kept->hostname = from->run.hostname;
    }
}

static void fold_stacks(struct evidence *into, const struct evidence *from, int64_t start)
{
    for (size_t i = 0; i < from->stack_count; i++) {
        struct kept_stack *stack = ARRAY_APPEND(into->stacks, into->stack_count);
        *stack = from->stacks[i];
        stack->time = merge_later(stack->time, start);
    }
}

static void fold_loop(struct loop *into, const struct loop *from, int64_t start)
{
    for (size_t i = 0; i < from->rank_count; i++) {
        struct loop_rank *rank = ARRAY_APPEND(into->ranks, into->rank_count);
        *rank = from->ranks[i];
        rank->regular_start = merge_later(rank->regular_start, start);
        rank->last_step_end = merge_later(rank->last_step_end, start);
    }
    into->most_steps = MAX(into->most_steps, from->most_steps);
    if (from->start == 0)
        return;
    int64_t loop_start = merge_later(from->start, start);
    into->start = into->start ? MIN(into->start, loop_start) : loop_start;
    into->end = MAX(into->end, merge_later(from->end, start));
}

/* One unknown term makes a sum unknown. */
static void add_statistic(struct statistic *into, const struct statistic *from)
{
    into->bin.max += from->bin.max;
    into->sum += from->sum;
    into->rows = from->rows ? into->rows : 0;
}

static int64_t sum_if_known(int64_t a, int64_t b)
{
    return b == UNKNOWN ? UNKNOWN : merge_later(a, b);
}

static void fold_host_rows(struct tally *into, const struct tally *from, bool is_same_machine)
{
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        struct statistic *ours = &into->host[metric];
        const struct statistic *theirs = &from->host[metric];
        if (metrics[metric].group == GROUP_PROBES) {
            ours->sum += theirs->sum;
        } else if (metrics[metric].group == GROUP_MACHINE && is_same_machine) {
            double highest = larger_known(statistic_max(ours), statistic_max(theirs));
            *ours = theirs->bin.weight > ours->bin.weight ? *theirs : *ours;
            ours->bin.max = highest;
        } else {
            add_statistic(ours, theirs);
        }
    }
    /* Ranks may be bound to cores of their own, or all to the same. */
    into->run.cpu_count =
        is_same_machine ? UNKNOWN : sum_if_known(into->run.cpu_count, from->run.cpu_count);
    if (!is_same_machine)
        into->run.host_memory = sum_if_known(into->run.host_memory, from->run.host_memory);
}

static bool has_notice(const struct tally *tally, const struct event_record *notice)
{
    for (size_t i = 0; i < tally->event_count; i++) {
        const struct event_record *event = &tally->events[i].first;
        if (event->kind == EVENT_HOOKS && text_is_same(event->text, notice->text))
            return true;
    }
    return false;
}

void fold_tally(struct tally *into, const struct tally *from, int64_t start, bool is_same_machine)
{
    if (!into->has_run) {
        into->has_run = true;
        into->run = from->run;
        memcpy(into->host, from->host, sizeof into->host);
    } else {
        fold_host_rows(into, from, is_same_machine);
    }
    /* The host's figures are exact only if gputime was the parent of every run. */
    into->run.mode = from->run.mode == RUN_WRAPPED ? into->run.mode : from->run.mode;
    into->is_damaged |= from->is_damaged;
    into->is_running |= from->is_running;
    into->newest_time =
        MAX(into->newest_time, merge_later(MAX(from->newest_time, from->end.duration), start));

    fold_phases(&into->probes, &from->probes,
                is_same_machine ? 0 : rank_shift(&into->probes, &from->probes), start);
    fold_allocators(&into->probes, &from->probes, start);
    into->probes.mark_count += from->probes.mark_count;
    for (size_t i = 0; i < from->probes.mark_name_count; i++)
        probe_tally_add_marks(&into->probes, &from->probes.mark_names[i]);
    fold_ooms(&into->probes, &from->probes, start);
    fold_exceptions(&into->exceptions, from, start);
    profiles_borrow(&into->profiles, &from->profiles, start);
    fold_loop(&into->loop, &from->loop, start);
    fold_stacks(&into->evidence, &from->evidence, start);
    for (size_t i = 0; i < from->event_count; i++) {
        const struct event_record *event = &from->events[i].first;
        if (event->kind == EVENT_HOOKS && !has_notice(into, event))
            *ARRAY_APPEND(into->events, into->event_count) = from->events[i];
    }
}

void fold_free(struct tally *tally)
{
    /* What these point to is borrowed. */
    tally->loop.rank_count = tally->evidence.stack_count = 0;
    tally->probes.allocator_count = tally->probes.kept_oom_count = 0;
    tally->run.command = tally->run.tags = (struct text_list){0};
    tally_free(tally);
}

void ending_add(struct ending *ending, const struct end_record *end, int64_t start)
{
    if (ending->count++ == 0)
        ending->end = (struct end_record){0, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    ending->lacks_end |= !end;
    ending->lacks_exit |= !end || (end->exit_code == UNKNOWN && end->signal == UNKNOWN);
    if (!end)
        return;
    int64_t time = merge_later(MAX(end->duration, 0), start);
    ending->end.duration = MAX(ending->end.duration, time);
    if (end_is_failure(end) && (ending->failure_count++ == 0 || time < ending->failed_at)) {
        ending->first_failure = ending->count - 1;
        ending->failed_at = time;
        ending->end.exit_code = end->exit_code;
        ending->end.signal = end->signal;
    }
}

struct end_record ending_result(const struct ending *ending, bool lacks_runs)
{
    struct end_record end = ending->end;
    if (ending->failure_count == 0 && (ending->lacks_exit || lacks_runs))
        end.exit_code = UNKNOWN;
    if (ending->lacks_end)
        end.duration = UNKNOWN;
    return end;
}
