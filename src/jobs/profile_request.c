#include "jobs/profile_request.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/units.h"
#include "format/decoder.h"
#include "model/channel.h"
#include "os/os.h"
#include "os/progress.h"
#include "store/follower.h"
#include "summary/training.h"

#define POLL_PERIOD (50 * MILLISECOND)
#define LEAST_PATIENCE (10 * SECOND)
#define STEPS_TO_BEGIN 3
/* A window is about 25 steps and a minute of tracing at most, and an evaluation may come between.
 */
#define STEPS_TO_END 100
#define LEAST_PATIENCE_FOR_END (180 * SECOND)
/* Other ranks begin at the same step, and their recorders write at least this often. */
#define LONGEST_STAGGER (700 * MILLISECOND)

struct answers {
    int64_t ticket;
    struct answer {
        int64_t pid, rank;
        bool has_profile, has_ended, has_failed;
    } *items;
    size_t count;
    int64_t first_at; /* or 0 */
    struct error failure;
};

struct reached_run {
    struct profile_request *request;
    struct follower follower;
    struct decoder decoder;
    struct buffer bytes;
};

static struct answer *answer_of(struct answers *answers, int64_t pid, int64_t rank)
{
    for (size_t i = 0; i < answers->count; i++)
        if (answers->items[i].pid == pid && answers->items[i].rank == rank)
            return &answers->items[i];
    answers->first_at = answers->first_at ? answers->first_at : os_now();
    struct answer *answer = ARRAY_APPEND(answers->items, answers->count);
    *answer = (struct answer){pid, rank};
    return answer;
}

static void take_answer(void *context, const struct record *record)
{
    struct answers *answers = context;
    const struct profile_news_record *news = &record->profile_news;
    if (record->type == RECORD_PROFILE && record->profile.ticket == answers->ticket)
        answer_of(answers, record->profile.pid, record->profile.rank)->has_profile = true;
    if (record->type != RECORD_PROFILE_NEWS || news->ticket != answers->ticket)
        return;
    struct answer *answer = answer_of(answers, news->pid, news->rank);
    answer->has_ended |= news->news == PROFILE_ENDED;
    if (news->news == PROFILE_FAILED) {
        error_set(&answers->failure, "%s", news->text ? news->text : "it failed");
        answer->has_failed = true;
    }
}

static bool has_all(const struct answers *answers)
{
    for (const struct answer *at = answers->items; at < answers->items + answers->count; at++)
        if (!at->has_failed && !(at->has_profile && at->has_ended))
            return false;
    return os_now() - answers->first_at >= LONGEST_STAGGER;
}

static bool may_be_reached(const struct tally *tally, struct error *err)
{
    const struct run_record *run = &tally->run;
    if (!tally->is_running)
        return error_set(err, "it is not running; `gputime list` shows the jobs that are, and "
                              "`gputime show --profile` prints the profile of a past one");
    if (run->has_hooks != 1 || !run->channel)
        return error_set(err, "it runs without gputime's hooks, or under an earlier release; "
                              "start it with `gputime COMMAND`, and without --no-hooks");
    return text_is_same(run->pid_space, os_pid_space()) ||
           error_set(err, "it runs on %s or in another container; run `gputime profile` there",
                     run->hostname ? run->hostname : "another machine");
}

static struct channel *reach(const struct tally *tally, struct error *err)
{
    if (!may_be_reached(tally, err))
        return NULL;
    struct channel *channel =
        os_named_memory_open(tally->run.channel, sizeof *channel, CHANNEL_HEAD_SIZE);
    if (channel && channel->magic == CHANNEL_MAGIC && channel->version == CHANNEL_VERSION)
        return channel;
    error_set(
        err,
        "it cannot be reached (%s); run this as the user who started it, and with the same gputime",
        channel ? "its release differs" : strerror(errno));
    return NULL;
}

/* Returns whether any of them still runs. */
static bool read_news(struct reached_run *runs, size_t count)
{
    bool is_running = false;
    for (struct reached_run *run = runs; run < runs + count; run++) {
        enum follow_result result;
        do {
            result = follower_read(&run->follower, &run->bytes);
            buffer_drop_front(&run->bytes,
                              decoder_feed(&run->decoder, run->bytes.data, run->bytes.size));
        } while (result == FOLLOW_MORE);
        is_running |= result == FOLLOW_CAUGHT_UP && !run->follower.outline.has_end;
    }
    return is_running;
}

static bool explain_silence(const struct tally *tally, int64_t patience, bool is_running,
                            struct error *err)
{
    if (!is_running)
        return error_set(err, "it ended before its steps were traced");
    if (!training_has_phase(tally, PHASE_AUTOMATIC, NULL))
        return error_set(err, "it has run no PyTorch model yet, and only PyTorch can be profiled; "
                              "if it is still starting, try again once it trains");
    return error_set(err,
                     "no rank among --ranks took a step in %s; try again once it trains, or name "
                     "a rank that runs on this machine",
                     units_duration(seconds_of(patience)).text);
}

static bool await_answers(const struct tally *tally, struct reached_run *runs, size_t count,
                          struct answers *answers, int64_t patience, struct error *err)
{
    int64_t began = os_now(),
            for_end = MAX(patience / STEPS_TO_BEGIN * STEPS_TO_END, LEAST_PATIENCE_FOR_END);
    bool is_running;
    while ((is_running = read_news(runs, count)) &&
           (answers->count ? !has_all(answers) && os_now() - began < for_end
                           : os_now() - began < patience + LONGEST_STAGGER)) {
        progress_tell(answers->count ? "tracing" : "waiting for the job's next step", NAN);
        os_sleep(POLL_PERIOD);
    }
    for (size_t i = 0; i < answers->count; i++)
        if (answers->items[i].has_profile)
            return true;
    if (answers->failure.text[0])
        return error_set(err, "%s", answers->failure.text);
    if (answers->count > 0 && is_running)
        return error_set(err, "it has stopped taking steps; if it goes on, `gputime show "
                              "--profile` will have the profile");
    return explain_silence(tally, patience, is_running, err);
}

bool profile_request(const struct loaded_job *job, const char *ranks, struct error *err)
{
    const struct tally *tally = job->summary->tally;
    double step = larger_known(0, training_steps(tally, ALL_RANKS).median.value);
    int64_t patience =
        MAX(nearest_integer(MIN(step, 3600) * STEPS_TO_BEGIN * SECOND), LEAST_PATIENCE);
    struct answers answers = {EARLY_TICKET + 1 + (int64_t)(os_random() >> 33)};
    struct reached_run *runs = alloc_zeroed(job->merge.part_count * sizeof *runs);
    size_t count = 0;
    for (size_t i = 0; i < job->merge.part_count; i++) {
        struct channel *channel = reach(&job->merge.parts[i].tally, err);
        if (!channel || !follower_open(&runs[count].follower, job->merge.parts[i].path, err))
            continue;
        runs[count].request = &channel->requests[REQUEST_NOW];
        runs[count++].decoder.sink = (struct record_sink){take_answer, &answers};
    }
    read_news(runs, count);
    for (size_t i = 0; i < count; i++) {
        /* Somebody else who has just asked is waiting for the same steps. */
        if (runs[i].request->until > os_now())
            answers.ticket = runs[i].request->ticket;
        else
            profile_request_post(runs[i].request, answers.ticket, ranks, os_now() + patience);
    }
    bool ok = count > 0 && await_answers(tally, runs, count, &answers, patience, err);
    for (size_t i = 0; i < count; i++) {
        runs[i].request->until = 0;
        follower_close(&runs[i].follower);
        decoder_free(&runs[i].decoder);
        buffer_free(&runs[i].bytes);
    }
    free(runs);
    free(answers.items);
    return ok;
}
