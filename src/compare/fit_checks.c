/* The reasons to refuse a run before any line is computed. */
#include <inttypes.h>
#include <signal.h>

#include "compare/fit.h"
#include "compare/run_names.h"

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

bool fit_ended_early(const struct summary *run)
{
    return was_stopped(&run->tally->end) || run->tally->end.detached == DETACHED_FROM_JOB;
}

bool fit_accepts(struct fit *fit, const struct fit_run *candidate)
{
    const struct summary *run = candidate->summary;
    const struct quantity letter = run_name(candidate->place);
    const char *name = letter.text;
    const struct tally *tally = run->tally;
    const struct end_record *end = &tally->end;
    if (tally->probes.oom_count > 0)
        return fit_refuse(fit, "out-of-memory",
                          "run %s ran out of GPU memory, so its peak is only what it had reached "
                          "by then; use two values of %.100s that both fit",
                          name, fit->tag);
    if (recording_flaw(tally))
        return fit_refuse(fit, "incomplete", "recording %s %s, so its peak may be missing; %s",
                          name, recording_flaw(tally),
                          tally->is_running ? "wait for the job, or stop it" : "record it again");
    if (run->job_went_on && !was_stopped(end))
        return fit_refuse(fit, "incomplete",
                          "the job of run %s went on after its command had ended, so its peak may "
                          "be missing; end the script with `wait`",
                          name);
    if (fit_ended_early(run))
        return true;
    if (end_is_failure(end))
        return fit_refuse(fit, "run-failed",
                          "run %s failed (%s %" PRId64 "), perhaps for memory, so its peak may be "
                          "only what it had reached by then; use two runs that succeed",
                          name, end->signal != UNKNOWN ? "signal" : "exit",
                          end->signal != UNKNOWN ? end->signal : end->exit_code);
    if (tally_has_event(tally, EVENT_HOOKS, NOTICE_UNCAUGHT_EXCEPTION))
        return fit_refuse(fit, "run-failed",
                          "run %s had an uncaught exception, so its peak may be only what it had "
                          "reached by then; use two runs that succeed",
                          name);
    return true;
}
