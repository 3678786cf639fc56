/* The reasons to refuse a fit before any line is computed. */
#include <inttypes.h>
#include <signal.h>

#include "compare/fit.h"
#include "summary/training.h"

#define EXIT_OF_TIMEOUT 124
#define EXIT_OF_SIGNAL 128
#define EXIT_OF_WINDOWS_CTRL_C 0xC000013A

/* Ctrl+C and `timeout` are the usual ways to end a trial run, so they are not failures. */
static bool was_stopped(const struct end_record *end)
{
    int64_t code = end->exit_code;
    return end->signal == SIGINT || end->signal == SIGTERM || code == EXIT_OF_TIMEOUT ||
           code == EXIT_OF_SIGNAL + SIGINT || code == EXIT_OF_SIGNAL + SIGTERM ||
           code == EXIT_OF_WINDOWS_CTRL_C;
}

static bool has_true_peak(struct fit *fit, const struct summary *run, char name)
{
    const struct tally *tally = run->tally;
    const struct end_record *end = &tally->end;
    if (tally->probes.oom_count > 0)
        return fit_refuse(fit, "out-of-memory",
                          "run %c ran out of GPU memory, so its peak is only what it had reached "
                          "by then; use two values of %.100s that both fit",
                          name, fit->tag);
    if (recording_flaw(tally))
        return fit_refuse(fit, "incomplete", "recording %c %s, so its peak may be missing; %s",
                          name, recording_flaw(tally),
                          tally->is_running ? "wait for the job, or stop it" : "record it again");
    if (run->job_went_on && !was_stopped(end))
        return fit_refuse(fit, "incomplete",
                          "the job of run %c went on after its command had ended, so its peak may "
                          "be missing; end the script with `wait`",
                          name);
    if (was_stopped(end) || end->detached == 1)
        text_list_printf(&fit->notes,
                         "Run %c was stopped early, and a later peak would be missing.", name);
    else if (end_is_failure(end))
        return fit_refuse(fit, "run-failed",
                          "run %c failed (%s %" PRId64 "), perhaps for memory, so its peak may be "
                          "only what it had reached by then; use two runs that succeed",
                          name, end->signal != UNKNOWN ? "signal" : "exit",
                          end->signal != UNKNOWN ? end->signal : end->exit_code);
    else if (tally_has_event(tally, EVENT_HOOKS, NOTICE_UNCAUGHT_EXCEPTION))
        return fit_refuse(fit, "run-failed",
                          "run %c had an uncaught exception, so its peak may be only what it had "
                          "reached by then; use two runs that succeed",
                          name);
    if (training_steps(tally, ALL_RANKS).count.value < 2)
        text_list_printf(
            &fit->notes,
            "Run %c has one step, and an optimizer's state is only whole in the second.", name);
    return true;
}

bool fit_accepts(struct fit *fit, const struct summary *const runs[2])
{
    if (!fit_take_values(fit, runs))
        return false;
    if (fit->values[0] == fit->values[1])
        return fit_refuse(fit, "tags-equal",
                          "both runs have %.100s=%.15g; record one with another value, such as "
                          "twice that",
                          fit->tag, fit->values[0]);
    if (!has_true_peak(fit, runs[0], 'A') || !has_true_peak(fit, runs[1], 'B'))
        return false;
    size_t a = runs[0]->used_gpu_count, b = runs[1]->used_gpu_count;
    return a == b || a == 0 || b == 0 ||
           fit_refuse(fit, "gpu-counts-differ",
                      "the runs used %zu and %zu GPUs, so more than %.100s changed what each held; "
                      "record both on the same number",
                      a, b, fit->tag);
}
