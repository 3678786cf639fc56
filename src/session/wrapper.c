#include "session/wrapper.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/cluster.h"
#include "session/job_probes.h"
#include "session/results.h"
#include "view/notice.h"

#define EXIT_DEADLINE (1900 * MILLISECOND)
/* A review reads the recordings of all ranks, so it also gets a share of the job's duration. */
#define REVIEW_PATIENCE (60 * SECOND)
#define REVIEW_SHARE 100
#define FILE_PATIENCE SECOND

/* Returns the exit status. */
static int report_start_failure(const char *program, int reason)
{
    bool is_file = os_file_status(program).is_regular;
    if (reason != ENOENT)
        notice_print("cannot run %s: %s%s", program, strerror(reason),
                     reason == EACCES && is_file
                         ? "; make it executable, or put its interpreter before it"
                         : "");
    else if (is_file)
        notice_print("cannot run %s: %s", program,
                     strchr(program, '/')
                         ? "the interpreter that its first line names was not found"
                         : "it is not on PATH; put ./ or its interpreter before it");
    else
        notice_print("%s: command not found; %s", program,
                     strchr(program, '=') ? "set variables before the word gputime"
                                          : "check its spelling and PATH");
    return reason == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static void announce_run(const struct recorder_plan *plan)
{
    os_set_variable("GPUTIME_RUN_ID", plan->id);
    launch_announce(&plan->launch);
}

struct review_limits {
    int64_t interruptible_from, deadline;
    struct os_exit how;
};

/* A signal that was meant for the job must not cut a quick review short, so they wait at first. */
static void end_slow_review(void *context)
{
    const struct review_limits *limits = context;
    os_sleep(MAX(limits->interruptible_from - os_now(), 0));
    int interrupt = os_interrupt_handle();
    bool is_interrupted = os_wait_readable(&interrupt, 1, limits->deadline);
    char *sentence =
        text_format("%s before --fail-if or --markdown had a result, so any gates count as failed; "
                    "`gputime show` takes the same options",
                    is_interrupted ? "interrupted" : "gave up waiting for the recording");
    notice_print_if_ready(NULL, sentence);
    free(sentence);
    os_job_exit_alike(limits->how);
}

static void limit_review(const struct session *session, int64_t ended, struct os_exit how)
{
    static struct review_limits limits;
    int64_t patience = REVIEW_PATIENCE + (ended - session->plan.start) / REVIEW_SHARE;
    limits = (struct review_limits){ended + EXIT_DEADLINE, ended + patience, how};
    os_job_guarantee_exit(how, limits.deadline + SECOND);
    os_thread_start(end_slow_review, &limits);
}

/* Returns how to exit. A crash, or the deadline, ends us as if the job had not passed. */
static struct os_exit conclude(struct recorder_link *link, const struct job_news *news,
                               struct os_exit how, const struct job_review *review)
{
    const struct session *session = link->session;
    struct os_exit unless_passed = how;
    if (how.code == 0)
        unless_passed.code = review->failure_status;
    int64_t ended = news ? news->time : os_now();
    bool has_started = !news || news->pid != UNKNOWN;
    if (review->run)
        limit_review(session, ended, unless_passed);
    else
        os_job_guarantee_exit(unless_passed, ended + EXIT_DEADLINE);
    results_deliver(link, news, has_started && !session->options.is_quiet);
    bool passes =
        !review->run || review->run(review->context, session, link->parts[PART_PATH].data);
    return passes ? how : unless_passed;
}

/* The recorder starts before the job, and is told the job's PID and later its end. */
static _Noreturn void wrap(struct session *session, const struct job_review *review)
{
    static struct recorder_link link;
    const struct session_options *options = &session->options;
    char *const *command = session->plan.command.items;
    struct job_news news = {.end = {{UNKNOWN, UNKNOWN}, UNKNOWN, UNKNOWN}};
    tree_open(&session->plan.tree, os_own_pid(), true);
    session->plan.wrapper_leads_group = os_leads_process_group();
    os_job_prepare();
    if (options->forwards_signals)
        session->plan.tree.witness =
            os_job_tell_signals_apart(command, session->plan.launch.is_supervised);
    recorder_link_start(&link, session);

    announce_run(&session->plan);
    job_probes_announce(&session->probes, os_own_pid(), &session->plan.command);
    news.pid = os_job_start(command);
    bool has_started = news.pid > 0;
    if (!has_started) {
        news.end.how.code = report_start_failure(command[0], errno);
        news.pid = UNKNOWN;
    }
    recorder_link_tell(&link, &news);
    os_job_release_handles(
        (int[]){link.process.pipe, session->summary_handle, session->probes.handle, review->handle},
        4);
    if (has_started)
        news.end =
            os_job_wait(news.pid, options->forwards_signals, recorder_link_print_alerts, &link);
    news.time = os_now();
    recorder_link_tell(&link, &news);
    os_job_exit_alike(conclude(&link, &news, news.end.how, review));
}

/* Without this wait, `gputime show` right after a short job would not find the recording. */
static void await_recording(const struct session *session)
{
    for (int64_t deadline = os_now() + FILE_PATIENCE;
         session->has_file && !atomic_load(session->has_file) && os_now() < deadline;)
        os_sleep(MILLISECOND / 4);
}

struct side {
    struct session *session;
    const struct job_review *review;
};

static void follow_job(void *context, int no_pipe)
{
    const struct side *side = context;
    static struct recorder_link link;
    (void)no_pipe;
    recorder_link_start(&link, side->session);
    recorder_link_follow(&link, -1);
    conclude(&link, NULL, (struct os_exit){0, UNKNOWN}, side->review);
}

/* A process on the side attaches to this one, which then becomes the job. */
static int become_job(struct session *session, const struct job_review *review)
{
    struct recorder_plan *plan = &session->plan;
    /* This variable marks the job's processes. With the id in its name, each nested run has one. */
    static char name[48];
    snprintf(name, sizeof name, "GPUTIME_RUN_%s", plan->id);
    tree_open(&plan->tree, os_own_pid(), false);
    plan->tree.variable = name;

    struct os_helper_plan follower = {"gputime-side", follow_job, &(struct side){session, review},
                                      .reads_our_stack = true};
    int64_t side = -1;
    if (os_watch_open(&plan->watch, os_own_pid()))
        side = os_side_start(&follower,
                             (int[]){plan->watch.handle, session->summary_handle,
                                     session->probes.handle, review->handle},
                             4);
    announce_run(plan);
    if (side < 0)
        notice_print("cannot start the recorder (%s), so the job runs unrecorded", strerror(errno));
    else
        job_probes_announce(&session->probes, side, &plan->command);
    os_set_variable(name, "1");
    if (side > 0)
        await_recording(session);
    os_job_exec(plan->command.items);
    return report_start_failure(plan->command.items[0], errno);
}

int wrapper_run(struct session *session, const struct job_review *review)
{
    session->probes = job_probes_prepare(&session->plan.probes, session->options.has_hooks);
    struct channel *channel = session->plan.probes.channel;
    if (channel && session->options.profiled_ranks)
        profile_request_post(&channel->requests[REQUEST_EARLY], EARLY_TICKET,
                             session->options.profiled_ranks, NEVER);
    if (session->plan.mode == RUN_EXEC)
        return become_job(session, review);
    wrap(session, review);
}
