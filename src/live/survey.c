#include "live/survey.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ENDED_JOBS_STAY (600 * SECOND)

static void take_for_both(void *context, const struct record *record)
{
    struct survey *survey = context;
    feed_take(survey->machine, record);
    record_send(&survey->listener, record);
}

static void take_from_monitor(void *context, const struct courier_head *head, const char *bytes)
{
    struct survey *survey = context;
    if (head->kind == COURIER_RESET) {
        feed_restart(survey->machine);
        survey->monitor_is_new = true;
        return;
    }
    /* Until a new monitor speaks, the last one's state is shown with its age. */
    if (survey->monitor_is_new)
        state_free(&survey->machine->state);
    survey->monitor_is_new = false;
    survey->has_whole_report = head->kind == COURIER_REPORT;
    if (survey->listener.take)
        survey->machine->decoder.sink = (struct record_sink){take_for_both, survey};
    feed_add(survey->machine, bytes, head->size);
}

static void forget_job(struct survey *survey, struct surveyed_job *job)
{
    feed_free(job->feed);
    survey->job_count--;
    memmove(job, job + 1, (size_t)(survey->jobs + survey->job_count - job) * sizeof *job);
}

static struct surveyed_job *job_of(struct survey *survey, uint64_t stream)
{
    struct surveyed_job *first_to_go = survey->jobs;
    for (struct surveyed_job *job = survey->jobs; job < survey->jobs + survey->job_count; job++) {
        if (job->stream == stream)
            return job;
        first_to_go = job->forget_due < first_to_go->forget_due ? job : first_to_go;
    }
    if (survey->job_count == MAX_SURVEYED_JOBS)
        forget_job(survey, first_to_go);
    struct feed *feed = feed_new(true, CURVES_OF_JOB, survey->diet ? 1 : TIERS_OF_A_DAY);
    feed->history.diet = survey->diet;
    survey->jobs[survey->job_count] = (struct surveyed_job){feed, stream, NEVER};
    return &survey->jobs[survey->job_count++];
}

/* A job in another container that fell silent is found anew when it writes again. */
static void forget_earlier_self(struct survey *survey, const struct feed *feed)
{
    const char *id = feed->tally->run.id;
    for (size_t i = survey->job_count; id && i-- > 0;) {
        const struct feed *other = survey->jobs[i].feed;
        if (other != feed && other->tally->run.id && strcmp(other->tally->run.id, id) == 0)
            forget_job(survey, &survey->jobs[i]);
    }
}

static void forget_all_jobs(struct survey *survey)
{
    while (survey->job_count > 0)
        forget_job(survey, &survey->jobs[survey->job_count - 1]);
}

static void take_from_finder(void *context, const struct courier_head *head, const char *bytes)
{
    struct survey *survey = context;
    if (head->kind == COURIER_RESET) {
        forget_all_jobs(survey);
        return;
    }
    struct surveyed_job *job = job_of(survey, head->stream);
    if (head->kind == COURIER_FRAMES) {
        feed_add(job->feed, bytes, head->size);
    } else if (head->kind == COURIER_OVER) {
        feed_restart(job->feed); /* frees its decoder */
        job->feed->is_over = true;
        job->forget_due = os_now() + ENDED_JOBS_STAY;
    } else {
        job->feed->has_caught_up = true;
        if (head->size == sizeof job->feed->written_at)
            memcpy(&job->feed->written_at, bytes, sizeof job->feed->written_at);
        forget_earlier_self(survey, job->feed);
    }
}

static void *carry_plan(struct parcel *parcel, void *context)
{
    struct monitor_plan *plan = parcel_block(parcel, context, sizeof *plan);
    plan->gpus = parcel_text(parcel, plan->gpus);
    return plan;
}

static void *carry_pace(struct parcel *parcel, void *context)
{
    return parcel_block(parcel, context, sizeof(int64_t));
}

bool survey_start(struct survey *survey, const char *gpus, struct error *err)
{
    survey->machine =
        feed_new(false, CURVES_OF_ALL, survey->diet ? TIERS_OF_A_WEEK : TIERS_OF_A_DAY);
    survey->machine->has_caught_up = true;
    survey->machine->history.diet = survey->diet;
    int64_t look_back = survey->pace ? MONITOR_LOOK_BACK : 0;
    survey->machine->start -= look_back;
    survey->plan = (struct monitor_plan){gpus, 0, survey->machine->start,
                                         os_unix_time() - look_back, survey->pace};
    survey->monitor =
        (struct courier){{"gputime-monitor", courier_monitor, &survey->plan, -1, true, carry_plan},
                         take_from_monitor,
                         survey};
    survey->finder =
        (struct courier){{"gputime-jobs", courier_jobs, &survey->pace, -1, true, carry_pace},
                         take_from_finder,
                         survey};
    return (courier_start(&survey->monitor) && courier_start(&survey->finder)) ||
           error_set(err,
                     "cannot start the processes that watch the machine (%s); check "
                     "ulimit -u and -n",
                     strerror(errno));
}

void survey_handles(const struct survey *survey, int handles[SURVEY_HANDLES])
{
    handles[0] = survey->monitor.process.channel;
    handles[1] = survey->finder.process.channel;
}

void survey_receive(struct survey *survey, unsigned readable)
{
    survey->has_whole_report = false;
    if (readable & 1)
        courier_receive(&survey->monitor);
    if (readable & 2)
        courier_receive(&survey->finder);
}

void survey_end_period(struct survey *survey)
{
    struct feed *machine = survey->machine;
    courier_supervise(&survey->monitor);
    courier_supervise(&survey->finder);
    state_end_period(&machine->state);
    for (size_t i = survey->job_count; i-- > 0;) {
        state_end_period(&survey->jobs[i].feed->state);
        if (os_now() >= survey->jobs[i].forget_due)
            forget_job(survey, &survey->jobs[i]);
    }
    /* Over weeks the time of day is set, or the machine sleeps, and the present must read right. */
    int64_t started_at = os_unix_time() - feed_now(machine);
    if (llabs(started_at - machine->state.started_at) > SECOND)
        machine->state.started_at = started_at;
}

void survey_stop(struct survey *survey)
{
    courier_stop(&survey->monitor);
    courier_stop(&survey->finder);
    forget_all_jobs(survey);
    feed_free(survey->machine);
}
