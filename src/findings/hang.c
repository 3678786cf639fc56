#include "findings/hang.h"

#include <string.h>

#include "findings/rules.h"

#define USUAL_WAIT (120 * SECOND)
#define SLOW_STEPS_IN_A_WAIT 10
#define MOST_PLACES_NAMED 4

int64_t hang_wait(const struct tally *tally, int64_t chosen_wait)
{
    const struct loop *loop = &tally->loop;
    double wait = chosen_wait ? (double)chosen_wait : (double)USUAL_WAIT;
    for (size_t i = 0; i < loop->rank_count && !chosen_wait; i++)
        wait = larger_known(wait, SLOW_STEPS_IN_A_WAIT *
                                      histogram_quantile(&loop->ranks[i].any_step, 0.99));
    /* News of progress can be an interval late. */
    return MAX(nearest_integer(MIN(wait, 1e18)), 2 * tally->run.interval);
}

int64_t hang_suspected_since(const struct tally *tally, int64_t now, int64_t chosen_wait)
{
    const struct quiet *quiet = &tally->evidence.quiet;
    double seconds = seconds_of(now - quiet->since);
    if (now - quiet->since < hang_wait(tally, chosen_wait))
        return UNKNOWN;
    bool is_computing = quiet->cpu_time > seconds / 4 && quiet->busy_gpu_time < seconds / 2;
    bool is_warm = tally->loop.most_steps >= WARM_UP_STEPS;
    /* A kernel that waits for a peer keeps the GPU busy, but hardly touches its memory. */
    bool is_hang = chosen_wait
                       ? is_warm || !is_computing
                       : is_warm && !is_computing && quiet->active_memory_time < seconds / 10;
    return is_hang ? quiet->since : UNKNOWN;
}

bool hang_may_be_idle_server(const struct tally *tally)
{
    FOR_EACH_PHASE (phase, &tally->probes) {
        /* A phase that is older than the last progress may be one around the whole server. */
        bool is_in_call =
            phase->open_since != UNKNOWN &&
            (phase->automatic != NO_PHASE || (phase->facts.kind == PHASE_MANUAL &&
                                              phase->open_since >= tally->evidence.quiet.since));
        if (is_in_call || automatic_trains(phase->automatic) || phase->automatic == DATA)
            return false;
    }
    return true;
}

/* "Ranks 0, 2 are at train.py:3 (in step); rank 1 is at ...". */
static void describe_places(struct buffer *out, const struct tally *tally, bool is_past)
{
    const struct evidence *evidence = &tally->evidence;
    const char *is = is_past ? "was" : "is", *are = is_past ? "were" : "are";
    struct buffer places[MAX_KEPT_STACKS] = {0};
    size_t named = 0;
    for (size_t i = 0; i < evidence->stack_count; i++)
        stack_add_own_line(&places[i], evidence->stacks[i].text, true);
    for (size_t i = 0; i < evidence->stack_count; i++) {
        struct buffer who = {0};
        size_t count = 0;
        for (size_t other = i; places[i].size > 0 && other < evidence->stack_count; other++) {
            const struct kept_stack *stack = &evidence->stacks[other];
            if (strcmp(buffer_text(&places[other]), places[i].data) != 0)
                continue;
            buffer_printf(&who, "%s%" PRId64, count++ ? ", " : "",
                          stack->rank >= 0 ? stack->rank : stack->pid);
            if (other > i)
                buffer_free(&places[other]);
        }
        if (count > 0 && evidence->stack_count == 1 && tally->loop.rank_count <= 1)
            buffer_printf(out, " It %s at %s.", is, places[i].data);
        else if (count > 0 && named++ < MOST_PLACES_NAMED)
            buffer_printf(out, " %s%s %s %s at %s.", evidence->stacks[i].rank >= 0 ? "Rank" : "PID",
                          count > 1 ? "s" : "", who.data, count > 1 ? are : is, places[i].data);
        buffer_free(&who);
        buffer_free(&places[i]);
    }
}

/* If others gave a stack, the one that gave none is the likely cause. */
static void name_silent_ranks(struct buffer *out, const struct evidence *evidence,
                              const struct loop *loop)
{
    size_t count = 0;
    for (size_t i = 0; i < loop->rank_count && evidence->stack_count > 0; i++) {
        bool is_silent = true;
        for (size_t at = 0; at < evidence->stack_count; at++)
            is_silent &= evidence->stacks[at].rank != loop->ranks[i].rank;
        if (is_silent && count++ < MOST_PLACES_NAMED)
            buffer_printf(out, "%s%" PRId64, count > 1 ? ", rank " : " No stack came from rank ",
                          loop->ranks[i].rank);
    }
    if (count > 0)
        buffer_printf(out, "%s, which may have ended, been stopped, or be stuck in the kernel.",
                      count > MOST_PLACES_NAMED ? " and others" : "");
}

void hang_add_finding(struct findings *findings, const struct tally *tally)
{
    const struct loop *loop = &tally->loop;
    const struct evidence *evidence = &tally->evidence;
    if (evidence->hang_count == 0)
        return;
    /* Other progress proves little: an error that ends a hang closes phases, and may save files. */
    bool has_stepped = false;
    for (size_t i = 0; i < loop->rank_count; i++)
        has_stepped |= loop->ranks[i].last_step_end > evidence->hang_seen;
    bool has_lived_on =
        evidence->hang_end > 0 && evidence->quiet.since - evidence->hang_end > LONGEST_DYING;
    bool went_on = has_stepped || has_lived_on;
    bool has_succeeded =
        evidence->stack_count == 1 && process_has_succeeded(tally, evidence->stacks[0].pid);
    enum severity if_stuck = tally->end.exit_code == 0 ? SEVERITY_WARNING : SEVERITY_ERROR;
    struct finding *finding =
        findings_add(findings, FINDING_HANG, went_on || has_succeeded ? SEVERITY_NOTE : if_stuck,
                     evidence->hang_start);

    struct buffer *out = &finding->message;
    int64_t until =
        evidence->hang_end ? evidence->hang_end : MAX(evidence->hang_seen, tally->newest_time);
    double seconds = seconds_of(evidence->hang_seen - evidence->hang_start);
    buffer_printf(out, "No progress for %s",
                  units_duration(seconds_of(until - evidence->hang_start)).text);
    buffer_printf(out, evidence->hang_start ? ", from %s into the run" : ", from the start",
                  units_duration(seconds_of(evidence->hang_start)).text);
    if (went_on)
        buffer_add_text(out, "; then it went on");
    else if (loop->most_steps > 0)
        buffer_printf(out, " (after step %s)", COUNT(loop->most_steps));
    buffer_add_text(out, evidence->hang_quiet.busy_gpu_time > seconds / 2
                             ? ". The GPU looked busy, as it does while it waits for a peer."
                             : ".");
    describe_places(out, tally, went_on || has_succeeded);
    buffer_add_text(out,
                    !went_on && tally->end.exit_code == 0 ? " The command then exited 0." : "");
    if (went_on && evidence->hang_count > 1)
        buffer_printf(out, " It was the last of %s such pauses.", COUNT(evidence->hang_count));
    if (!went_on)
        name_silent_ranks(out, evidence, loop);
    if (went_on || has_succeeded)
        buffer_add_text(&finding->advice, "If such pauses are normal, raise --hang-after.");
    else if (loop->rank_count > 1 || evidence->stack_count > 1)
        buffer_add_text(&finding->advice, "Every rank must make the same collective calls in the "
                                          "same order: look for the one that went another way.");
    else
        buffer_printf(&finding->advice,
                      "Look at what %s waits for: a lock, a loader "
                      "worker, the network or another node.",
                      evidence->stack_count ? "that line" : "it");
}

void find_hang(struct findings *findings, const struct summary *summary)
{
    hang_add_finding(findings, summary->tally);
}
