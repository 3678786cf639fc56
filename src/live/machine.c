#include "live/machine.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ENDED_JOBS_STAY (600 * SECOND)
#define RESTART_DELAY (2 * SECOND)
#define STOP_PATIENCE (100 * MILLISECOND)

static void take_from_monitor(void *context, const struct ipc_message *message)
{
    struct live_machine *live = context;
    /* Until a new monitor sends something, the previous one's state is shown with its age. */
    if (live->monitor_is_new)
        state_free(&live->machine->state);
    live->monitor_is_new = false;
    live->has_whole_report = message->kind == STREAM_REPORT;
    feed_add(live->machine, message->body, message->size);
}

static void forget_job(struct live_machine *live, struct live_job *job)
{
    feed_free(job->feed);
    live->job_count--;
    memmove(job, job + 1, (size_t)(live->jobs + live->job_count - job) * sizeof *job);
}

static struct live_job *job_of(struct live_machine *live, int64_t stream)
{
    struct live_job *first_to_go = live->jobs;
    for (struct live_job *job = live->jobs; job < live->jobs + live->job_count; job++) {
        if (job->stream == stream)
            return job;
        first_to_go = job->forget_due < first_to_go->forget_due ? job : first_to_go;
    }
    if (live->job_count == MAX_LIVE_JOBS)
        forget_job(live, first_to_go);
    struct feed *feed = feed_new(true, CURVES_OF_JOB, live->limits ? 1 : TIERS_OF_A_DAY);
    feed->history.limits = live->limits;
    live->jobs[live->job_count] = (struct live_job){feed, stream, NEVER};
    return &live->jobs[live->job_count++];
}

/* A job in another container that fell silent is found anew when it writes again. */
static void forget_duplicate(struct live_machine *live, const struct feed *feed)
{
    const char *id = feed->tally->run.id;
    for (size_t i = live->job_count; id && i-- > 0;) {
        const struct feed *other = live->jobs[i].feed;
        if (other != feed && text_is_same(other->tally->run.id, id))
            forget_job(live, &live->jobs[i]);
    }
}

static void forget_all_jobs(struct live_machine *live)
{
    while (live->job_count > 0)
        forget_job(live, &live->jobs[live->job_count - 1]);
}

static void take_from_finder(void *context, const struct ipc_message *message)
{
    struct live_machine *live = context;
    struct live_job *job = job_of(live, message->subject);
    if (message->kind == STREAM_FRAMES) {
        feed_add(job->feed, message->body, message->size);
    } else if (message->kind == STREAM_OVER) {
        feed_restart(job->feed); /* frees its decoder */
        job->feed->is_over = true;
        job->forget_due = os_now() + ENDED_JOBS_STAY;
    } else {
        job->feed->has_caught_up = true;
        if (message->size == sizeof job->feed->written_at)
            memcpy(&job->feed->written_at, message->body, sizeof job->feed->written_at);
        forget_duplicate(live, job->feed);
    }
}

static void *carry_plan(struct helper_args *args, void *context)
{
    struct monitor_plan *plan = helper_args_block(args, context, sizeof *plan);
    plan->gpus = helper_args_text(args, plan->gpus);
    return plan;
}

/* Returns false if one that is due cannot be started. */
static bool start_if_due(struct live_machine *live, struct helper *helper, const char *name,
                         void (*run)(void *plan, int pipe))
{
    if (!helper_is_due(helper))
        return true;
    helper->restart_due = os_now() + RESTART_DELAY;
    return helper_start(helper,
                        &(struct os_helper_plan){name, run, &live->plan, -1, true, carry_plan});
}

static bool start_helpers(struct live_machine *live)
{
    return start_if_due(live, &live->monitor, "gputime-monitor", monitor_process) &&
           start_if_due(live, &live->job_finder, "gputime-jobs", jobs_process);
}

bool live_machine_start(struct live_machine *live, const char *gpus, struct error *err)
{
    live->machine = feed_new(false, CURVES_OF_ALL, live->limits ? TIERS_OF_A_WEEK : TIERS_OF_A_DAY);
    live->machine->has_caught_up = true;
    live->machine->listener = live->listener;
    live->machine->history.limits = live->limits;
    int64_t look_back = live->pace ? MONITOR_LOOK_BACK : 0;
    live->machine->start -= look_back;
    live->plan = (struct monitor_plan){gpus,
                                       0,
                                       live->machine->start,
                                       os_unix_time() - look_back,
                                       live->pace,
                                       .counts_workers = live->counts_workers};
    live->monitor = live->job_finder = NO_HELPER;
    return start_helpers(live) ||
           error_set(err,
                     "cannot start the processes that watch the machine (%s); check "
                     "ulimit -u and -n",
                     strerror(errno));
}

void live_machine_handles(const struct live_machine *live, int handles[LIVE_MACHINE_HANDLES])
{
    handles[0] = live->monitor.pipe;
    handles[1] = live->job_finder.pipe;
}

void live_machine_receive(struct live_machine *live, unsigned readable)
{
    live->has_whole_report = false;
    if (readable & 1 && !helper_receive(&live->monitor, take_from_monitor, live)) {
        helper_stop(&live->monitor, STOP_PATIENCE);
        feed_restart(live->machine);
        live->monitor_is_new = true;
    }
    if (readable & 2 && !helper_receive(&live->job_finder, take_from_finder, live)) {
        helper_stop(&live->job_finder, STOP_PATIENCE);
        forget_all_jobs(live);
    }
}

void live_machine_end_period(struct live_machine *live)
{
    struct feed *machine = live->machine;
    start_helpers(live);
    state_end_period(&machine->state);
    for (size_t i = live->job_count; i-- > 0;) {
        state_end_period(&live->jobs[i].feed->state);
        if (os_now() >= live->jobs[i].forget_due)
            forget_job(live, &live->jobs[i]);
    }
    /* Follow the time of day when it is set, or when the machine has slept. */
    int64_t started_at = os_unix_time() - feed_now(machine);
    if (llabs(started_at - machine->state.started_at) > SECOND)
        machine->state.started_at = started_at;
}

void live_machine_stop(struct live_machine *live)
{
    helper_stop(&live->monitor, STOP_PATIENCE);
    helper_stop(&live->job_finder, STOP_PATIENCE);
    forget_all_jobs(live);
    feed_free(live->machine);
}

bool live_machine_snapshot(struct state *state, const char *gpus, bool counts_workers, int64_t *now,
                           struct error *err)
{
    struct device *found[MAX_GPUS];
    struct monitor_plan plan = {gpus,
                                0,
                                os_now() - MONITOR_LOOK_BACK,
                                os_unix_time() - MONITOR_LOOK_BACK,
                                SECOND,
                                .counts_workers = counts_workers};
    monitor_glance(&plan, (struct record_sink){state_take, state});
    state_end_period(state);
    *now = os_now() - plan.start;
    return gpu_catalog_by_index(&state->catalog, found) > 0 ||
           error_set(err, "%s",
                     state->problem_count ? state->problems[0].text
                                          : "the driver does not answer; run `gputime doctor`");
}
