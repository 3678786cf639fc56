#include "collect/recorder.h"

#include <stdlib.h>

#include "collect/gpu/gpus.h"
#include "collect/host/host.h"
#include "collect/host/left_running.h"
#include "collect/probe/rows.h"
#include "collect/stages.h"
#include "driver/hub_client.h"
#include "model/problem.h"

#define SUPERVISION_PERIOD (500 * MILLISECOND)
#define LONGEST_UNFLUSHED (550 * MILLISECOND)
#define SHORTEST_FLUSH_PERIOD (100 * MILLISECOND)
#define MOST_LAST_READS 20
#define SIGNAL_KILL 9

struct recorder {
    struct recorder_plan *plan;
    int pipe;
    const struct recorder_output *output;
    struct timeline timeline;
    struct host host;
    struct gpus gpus;
    struct hub_client hub;
    struct probes probes;
    struct hang_watch hangs;
    struct stage_watch stages;
    struct os_job_end end;
    int64_t longest_delay;
    bool is_detached;
};

static const char *given_gpus(enum run_mode mode)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (mode == RUN_ATTACHED) /* our environment is not the job's */
        return NULL;
    /* A pod sees only the GPUs that it was granted. */
    return visible || !getenv("KUBERNETES_SERVICE_HOST") ? visible : "all";
}

static void send_run(struct recorder *recorder, int64_t pid)
{
    struct recorder_plan *plan = recorder->plan;
    struct os_process self = {.pid = UNKNOWN, .started = UNKNOWN};
    int64_t host_memory = UNKNOWN, used;
    os_machine_memory(&host_memory, &used);
    /* Children that a shell started before it became gputime are not the job's. */
    if (os_process_read(os_own_pid(), &self) && plan->mode == RUN_WRAPPED)
        plan->tree.earliest_start = self.started;

    struct record record = {
        .type = RECORD_RUN,
        .run = {.id = plan->id,
                .version = GPUTIME_VERSION,
                .hostname = os_hostname(),
                .command = plan->command,
                .tags = plan->tags,
                .started_at = plan->started_at,
                .mode = plan->mode,
                .interval = plan->interval,
                .pid = pid,
                .gpu_selection = plan->gpus,
                .host_memory = host_memory,
                .cpu_count = os_cpu_count(),
                .pid_space = os_pid_space(),
                .recorder_pid = self.pid,
                .recorder_started = self.started,
                .has_hooks = plan->probes.has_hooks,
                .given_gpus = given_gpus(plan->mode),
                .price = plan->price,
                .launch = plan->launch.record,
                .channel = text_or_null(plan->probes.channel_path)},
    };
    record_send(&recorder->output->sink, &record);
}

/* The wrapper was killed. The kernel kills the job with it, unless the job has changed its user. */
static void end_with_wrapper(struct recorder *recorder)
{
    const struct os_watch *watch = &recorder->plan->watch;
    if (watch->started == UNKNOWN)
        return;
    /* The kill was meant for our group, which the job would have led without us. */
    if (recorder->plan->wrapper_leads_group)
        os_process_group_kill(watch->pid);
    if (!os_watch_has_ended(watch))
        os_process_kill(watch->pid);
    os_wait_readable(&watch->handle, 1, os_now() + 100 * MILLISECOND);
    recorder->end.how = os_watch_exit(watch);
    if (recorder->end.how.code == UNKNOWN && recorder->end.how.signal == UNKNOWN)
        recorder->end.how.signal = SIGNAL_KILL;
}

static void take_news(struct recorder *recorder)
{
    struct job_news news;
    bool has_news = os_read_exactly(recorder->pipe, &news, sizeof news);
    recorder->timeline.end = has_news ? news.time : os_now();
    if (recorder->plan->mode == RUN_WRAPPED && has_news)
        recorder->end = news.end;
    else if (recorder->plan->mode == RUN_WRAPPED)
        end_with_wrapper(recorder);
    else if (recorder->plan->mode != RUN_EXEC || has_news)
        recorder->is_detached = true;
    else /* only the process that would have printed the summary has gone */
        recorder->timeline.end = NEVER;
    recorder->pipe = -1;
    if (has_news && news.has_raised)
        send_hooks_event(&recorder->timeline, NEVER, NOTICE_UNCAUGHT_EXCEPTION,
                         "An exception ended the recorded block.");
}

static void flush_and_check(struct recorder *recorder)
{
    const struct recorder_output *output = recorder->output;
    output->flush(output->sink.context);
    if (output->find_stall && recorder->timeline.end == NEVER &&
        hang_watch_check(&recorder->hangs, &recorder->probes,
                         output->find_stall(output->sink.context))) {
        probes_keep_recent(&recorder->probes);
        output->flush(output->sink.context);
    }
}

static void follow_stages(struct recorder *recorder, bool has_looked_at_tree)
{
    /* A stage's last steps go out in rows of their own, and it may have told its exit status. */
    if (stages_have_ended(&recorder->stages)) {
        recorder->probes.rows_due = 0;
        probes_read(&recorder->probes);
        stages_note_ends(&recorder->stages);
    }
    if (has_looked_at_tree && run_starts_job(recorder->plan->mode))
        stages_find(&recorder->stages);
}

static void follow_job(struct recorder *recorder)
{
    enum { NEWS = 1, DRIVER = 2, JOB_END = 4, OWN_HANDLES = 3 };
    const struct os_watch *watch = &recorder->plan->watch;
    struct driver_link *link = &recorder->gpus.link;
    bool watches_job = recorder->plan->mode != RUN_WRAPPED;
    int64_t flushed = 0, flush_due = 0, seen_running = recorder->plan->start;
    while (recorder->timeline.end == NEVER) {
        int handles[OWN_HANDLES + MOST_RUNNING_STAGES] = {recorder->pipe, link->helper.pipe,
                                                          watches_job ? watch->handle : -1};
        size_t count = OWN_HANDLES + stages_handles(&recorder->stages, handles + OWN_HANDLES);
        int64_t due = MIN(recorder->host.due, recorder->probes.due), before_wait = os_now();
        unsigned ready = os_wait_readable(handles, count, MIN(due, os_now() + SUPERVISION_PERIOD));
        if (watches_job && ((ready & JOB_END) || watch->handle < 0) && os_watch_has_ended(watch)) {
            recorder->timeline.end = os_now();
            recorder->longest_delay = recorder->timeline.end - seen_running;
            recorder->end.how = os_watch_exit(watch);
        } else if (ready & NEWS) {
            take_news(recorder);
        } else if (os_now() >= recorder->plan->detach_at) {
            recorder->timeline.end = os_now();
            recorder->is_detached = true;
        } else {
            double highest = recorder->gpus.share.highest_total;
            seen_running = before_wait;
            if (ready & DRIVER)
                driver_link_receive(link);
            bool is_look_due = os_now() >= recorder->host.due;
            if (is_look_due)
                host_sample(&recorder->host);
            if (is_look_due || ready >> OWN_HANDLES)
                follow_stages(recorder, is_look_due);
            hub_client_supervise(&recorder->hub, link);
            if (probes_read(&recorder->probes))
                flush_due = MIN(flush_due, os_now() + SHORTEST_FLUSH_PERIOD);
            if (recorder->gpus.share.highest_total > highest)
                probes_keep_recent(&recorder->probes);
        }

        /* Flushing follows the driver's reports, so that their readings do not wait. */
        if (ready & DRIVER)
            flush_due = flushed + SHORTEST_FLUSH_PERIOD;
        if (os_now() >= flush_due) {
            flush_and_check(recorder);
            flushed = os_now();
            flush_due = flushed + LONGEST_UNFLUSHED;
        }
    }
}

static void finish_probes(struct recorder *recorder)
{
    /* A bound, since a process that outlives the job may go on writing. */
    for (int round = 0; round < MOST_LAST_READS && probes_read_last(&recorder->probes); round++)
        recorder->output->flush(recorder->output->sink.context);
    stages_finish(&recorder->stages, recorder->end.how);
    bool has_exited = recorder->end.how.code != UNKNOWN;
    probes_finish(&recorder->probes, has_exited ? &recorder->plan->command : NULL);
}

/* The job's probes name a GPU as their framework does. */
static void send_with_gpu_uuid(void *context, const struct record *record)
{
    const struct recorder *recorder = context;
    if (record->type != RECORD_ALLOCATOR && record->type != RECORD_OOM) {
        record_send(&recorder->output->sink, record);
        return;
    }
    struct record named = *record;
    const char **uuid = named.type == RECORD_OOM ? &named.oom.gpu_uuid : &named.allocator.gpu_uuid;
    *uuid = gpus_uuid_for(&recorder->gpus, *uuid);
    record_send(&recorder->output->sink, &named);
}

struct end_record recorder_run(struct recorder_plan *plan, int pipe,
                               const struct recorder_output *output)
{
    static struct recorder recorder;
    recorder.plan = plan;
    recorder.pipe = pipe;
    recorder.output = output;
    recorder.timeline = (struct timeline){
        {send_with_gpu_uuid, &recorder}, plan->start, NEVER, plan->interval, output->tap};
    recorder.end = (struct os_job_end){{UNKNOWN, UNKNOWN}, UNKNOWN, UNKNOWN};
    plan->tree.server = plan->server_pid;
    if (plan->launch.shares_node)
        recorder.hub =
            (struct hub_client){driver_hub_name(plan->launch.record.key, plan->gpus), plan->gpus};
    /* First, so that the GPUs are seen as they were before the job. */
    gpus_start(&recorder.gpus, &recorder.timeline, &plan->tree, plan->gpus,
               plan->mode == RUN_ATTACHED || plan->mode == RUN_SELF);
    hub_client_supervise(&recorder.hub, &recorder.gpus.link);

    /* The output gets ready while the wrapper is still starting the job. */
    output->flush(output->sink.context);
    if (plan->mode == RUN_WRAPPED) {
        struct job_news news;
        plan->tree.root = os_read_exactly(pipe, &news, sizeof news) ? news.pid : UNKNOWN;
        os_watch_open(&plan->watch, plan->tree.root);
    }
    send_run(&recorder, plan->tree.root);
    output->flush(output->sink.context);
    host_start(&recorder.host, &recorder.timeline, &plan->tree);
    probes_start(&recorder.probes, &recorder.timeline, &plan->tree, &plan->probes);
    recorder.stages = (struct stage_watch){&plan->tree, &recorder.probes};
    follow_job(&recorder);

    gpus_begin_finish(&recorder.gpus);
    host_finish(&recorder.host, recorder.end.cpu_time);
    finish_probes(&recorder);
    gpus_finish(&recorder.gpus, !recorder.is_detached, recorder.timeline.end + LAST_READINGS_TIME);
    if (!recorder.is_detached)
        left_running_report(&plan->tree, &recorder.timeline, recorder.gpus.share.highest_total > 0);
    return (struct end_record){
        .duration = recorder.timeline.end - plan->start,
        .exit_code = recorder.end.how.code,
        .signal = recorder.end.how.signal,
        .detached = recorder.is_detached && plan->mode != RUN_SELF,
        .largest_process_size = recorder.end.largest_process_size,
        .peak_gpu_memory = UNKNOWN,
        .peak_is_estimate = UNKNOWN,
        .longest_delay = recorder.longest_delay,
    };
}
