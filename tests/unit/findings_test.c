/* The rules on runs that are too long, or too rare, to make for real. */
#include "check.h"
#include "findings/findings.h"
#include "findings/hang.h"

enum { STEPS = NO_PHASE, PHASES_A_RANK = COMPILE + 1 };
#define CAPACITY (80 * GIB)

/* A job of one rank for each GPU that it uses, unless its model is split over all. */
struct job {
    int64_t steps, step_time, data_time;
    int64_t kept_steps; /* as spans at the start; after that, one stretch in a hundred */
    int ranks, gpus, slow_rank;
    bool is_split;
    const char *given, *pid_space;
    double busy, sm_activity, clock_when_slowed, slowed_share;
    uint64_t slowdown;
    double cores, workers, processes;
    int64_t gpu_leak, host_leak, leak_ends;
};

static struct tally tally;
static struct buffer found;

static void take(struct record record)
{
    tally_take(&tally, &record);
}

static void take_row(int64_t gpu, int64_t subject, int64_t start, int64_t end,
                     const struct point *points, unsigned count)
{
    struct record record = {RECORD_ROW, .row = {gpu, subject, start, end, count}};
    for (unsigned i = 0; i < count; i++)
        record.row.points[i] =
            (struct point){points[i].metric, points[i].value, points[i].value, points[i].value};
    take(record);
}

#define ROW(gpu, subject, start, end, ...) \
    take_row(gpu, subject, start, end, (struct point[]){__VA_ARGS__}, \
             COUNT_OF(((struct point[]){__VA_ARGS__})))

static struct job healthy(void)
{
    return (struct job){.steps = 20000,
                        .step_time = 500 * MILLISECOND,
                        .data_time = MILLISECOND,
                        .kept_steps = 1000,
                        .ranks = 1,
                        .gpus = 2,
                        .slow_rank = -1,
                        .busy = 95,
                        .sm_activity = 70,
                        .cores = 1,
                        .leak_ends = INT32_MAX};
}

static void start(const struct job *job)
{
    static const char *const uuids[] = {"GPU-a0", "GPU-b1", "GPU-c2", "GPU-d3",
                                        "GPU-e4", "GPU-f5", "GPU-g6", "GPU-h7"};
    tally_free(&tally);
    tally_start(&tally);
    take((struct record){RECORD_RUN, .run = {.mode = RUN_WRAPPED,
                                             .interval = SECOND / 5,
                                             .host_memory = 512 * GIB,
                                             .cpu_count = 8,
                                             .pid_space = job->pid_space,
                                             .given_gpus = job->given}});
    for (int gpu = 0; gpu < job->gpus; gpu++)
        take((struct record){RECORD_GPU, .gpu = {gpu, gpu, uuids[gpu], .memory_total = CAPACITY}});
    for (int64_t rank = 0; rank < job->ranks; rank++) {
        int64_t first = rank * PHASES_A_RANK;
        take((struct record){RECORD_PHASE, .phase = {first + DATA, rank, PHASE_AUTOMATIC, "data"}});
        take((struct record){RECORD_PHASE,
                             .phase = {first + BACKWARD, rank, PHASE_AUTOMATIC, "backward"}});
        take((struct record){RECORD_PHASE, .phase = {first + STEPS, rank, STEPS_OPTIMIZER}});
        take((struct record){RECORD_ALLOCATOR,
                             .allocator = {rank, rank, 1, .gpu_uuid = uuids[rank]}});
    }
}

static void take_devices(const struct job *job, int64_t from, int64_t to, bool is_slowed)
{
    for (int gpu = 0; gpu < job->gpus; gpu++) {
        bool is_used = job->is_split || gpu < job->ranks;
        ROW(gpu, NOBODY, from, to, {METRIC_JOB_MEMORY, is_used * 40.0 * GIB},
            {METRIC_JOB_ATTRIBUTION, is_used}, {METRIC_OTHERS_MEMORY, 0}, {METRIC_OTHERS_COUNT, 0});
        ROW(gpu, NOBODY, from, to, {METRIC_GPU_UTILIZATION, is_used * job->busy});
        ROW(gpu, NOBODY, from, to, {METRIC_GPU_SM_ACTIVITY, is_used * job->sm_activity});
        ROW(gpu, NOBODY, from, to, {METRIC_GPU_SM_CLOCK, is_slowed ? job->clock_when_slowed : 2000},
            {METRIC_GPU_THROTTLE_REASONS, is_slowed ? (double)job->slowdown : 0});
    }
}

static void take_span(int64_t phase, int64_t from, int64_t to, int64_t allocated)
{
    take((struct record){RECORD_SPAN,
                         .span = {phase, 1, from, to, allocated, allocated, allocated, allocated}});
}

static int64_t play(const struct job *job)
{
    start(job);
    for (int64_t step = 0; step < job->steps; step++) {
        int64_t from = step * job->step_time, to = from + job->step_time;
        int64_t leaked = MIN(step, job->leak_ends), allocated = GIB + leaked * job->gpu_leak;
        for (int64_t rank = 0; rank < job->ranks; rank++) {
            int64_t first = rank * PHASES_A_RANK;
            int64_t loaded = from + (rank == job->slow_rank ? job->step_time / 2 : job->data_time);
            if (step < job->kept_steps || step % 1000 < 10) {
                take_span(first + DATA, from, loaded, allocated);
                take_span(first + BACKWARD, loaded, to, allocated);
                if (step > 0)
                    take_span(first + STEPS, from, to, UNKNOWN);
            }
            ROW(NOBODY, first + STEPS, from, to, {METRIC_STEP_COUNT, 1});
            ROW(NOBODY, rank, from, to, {METRIC_ALLOCATED, (double)allocated});
        }
        take_devices(job, from, to, (double)step >= (1 - job->slowed_share) * (double)job->steps);
        ROW(NOBODY, NOBODY, from, to, {METRIC_TREE_CPU, job->cores * seconds_of(job->step_time)},
            {METRIC_TREE_ANONYMOUS, (double)(GIB + leaked * job->host_leak)});
        if (job->processes > 0)
            ROW(NOBODY, NOBODY, from, to, {METRIC_TREE_PROCESSES, job->processes});
        if (job->workers > 0)
            ROW(NOBODY, NOBODY, from, to, {METRIC_LOADER_WORKERS, job->workers},
                {METRIC_LOADER_RUNNING, 0});
    }
    return job->steps * job->step_time;
}

static void end(int64_t time, int64_t exit_code, int64_t signal)
{
    take((struct record){RECORD_END, .end = {time, exit_code, signal, 0, UNKNOWN}});
}

/* "id severity, id severity". The messages are left in found. */
static void assert_findings(const char *expected)
{
    static struct summary summary;
    struct buffer ids = {0};
    summary_compute(&summary, &tally);
    struct findings findings = findings_compute(&summary);
    buffer_resize(&found, 0);
    for (const struct finding *at = findings.items; at < findings.items + findings.count; at++) {
        buffer_printf(&ids, "%s%s %s", ids.size ? ", " : "", finding_ids[at->id],
                      severity_names[at->severity]);
        buffer_printf(&found, "%s %s\n", at->message.data, at->advice.data);
    }
    findings_free(&findings);
    assert_written(&ids, expected);
}

static void assert_job(struct job job, const char *expected)
{
    end(play(&job), 0, UNKNOWN);
    assert_findings(expected);
}

#define assert_says(text) \
    if (!strstr(buffer_text(&found), text)) \
    fail_msg("\"%s\" is not in: %s", text, buffer_text(&found))

TEST(a_long_healthy_run_has_no_finding)
{
    struct job job = healthy();
    assert_job(job, "");
    job.ranks = 2;
    job.given = "0,1";
    job.slowdown = 0x4; /* a power cap */
    job.slowed_share = 1;
    job.clock_when_slowed = 1500;
    assert_job(job, "");
}

TEST(leaks_are_measured_though_most_spans_are_missing)
{
    struct job job = healthy();
    job.gpu_leak = MIB;
    job.host_leak = 2 * MIB;
    assert_job(job, "gpu-leak warning, host-leak warning");
    assert_says("tensors grows by 1.0 MiB a step");
    assert_says("RAM grows by 2.0 MiB a step");
    job.leak_ends = 15000; /* a replay buffer has filled */
    assert_job(job, "");
}

/* Without steps or calls. Its memory grows by 10 MiB a second, up to that second. */
static void assert_server(enum metric_id metric, int64_t seconds, int64_t until,
                          const char *expected)
{
    struct job job = healthy();
    job.ranks = metric == METRIC_ALLOCATED;
    job.is_split = true;
    start(&job);
    for (int64_t second = 0; second < seconds; second++) {
        int64_t from = second * SECOND, to = from + SECOND;
        take_devices(&job, from, to, false);
        ROW(NOBODY, job.ranks ? 0 : NOBODY, from, to,
            {metric, (double)(GIB + MIN(second, until) * 10 * MIB)});
    }
    assert_findings(expected);
}

TEST(without_steps_a_leak_is_judged_by_time)
{
    const enum metric_id sources[] = {METRIC_ALLOCATED, METRIC_TOTAL_MEMORY};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        assert_server(sources[i], 3000, 3000, "gpu-leak warning");
        assert_says("grows by 600 MiB a minute: from 1.0 GiB after 1.0 s");
        assert_server(sources[i], 3000, 600, ""); /* it has loaded its model */
        assert_server(sources[i], 280, 280, "");  /* it may still be loading */
    }
}

TEST(waiting_for_data_counts_only_while_the_gpu_idles)
{
    struct job job = healthy();
    job.data_time = 200 * MILLISECOND;
    assert_job(job, "");
    job.busy = 20;
    assert_job(job, "input-bound warning");
    assert_says("40 % of each step (200 ms of 500 ms)");
}

TEST(storage_is_not_blamed_while_the_job_computes)
{
    struct job job = healthy();
    job.steps = 100;
    job.data_time = 400 * MILLISECOND;
    job.busy = 20;
    job.workers = 4;
    job.cores = 0.3;
    assert_job(job, "input-bound warning");
    assert_says("storage or the network is the likely limit");
    job.cores = 4; /* a decoder's threads, while each worker's first one sleeps */
    assert_job(job, "input-bound warning");
    assert_says("of the time. Try more workers");
    job.busy = 0.5;
    assert_job(job, "input-bound warning");
}

TEST(on_windows_a_second_process_may_be_a_worker)
{
    struct job job = healthy();
    job.steps = 100;
    job.data_time = 400 * MILLISECOND;
    job.busy = 20;
    job.processes = 2;
    assert_job(job, "input-bound warning");
    assert_says("The loader has no workers");
    job.pid_space = "windows desk/0";
    assert_job(job, "input-bound warning");
    assert_says("Try more workers (num_workers)");
}

TEST(a_leak_that_takes_months_is_a_note)
{
    struct job job = healthy();
    job.host_leak = 32 * KIB;
    play(&job);
    ROW(NOBODY, NOBODY, 0, SECOND, {METRIC_MACHINE_MEMORY, 10.0 * GIB});
    assert_findings("host-leak note");
    ROW(NOBODY, NOBODY, SECOND, 2 * SECOND, {METRIC_MACHINE_MEMORY, 500.0 * GIB});
    assert_findings("host-leak warning");
}

TEST(one_slow_loader_among_four_is_a_straggler)
{
    struct job job = healthy();
    job.ranks = job.gpus = 4;
    job.slow_rank = 2;
    job.busy = 50;
    assert_job(job, "straggler warning");
    assert_says("Rank 2 holds the others up");
}

TEST(only_a_gpu_that_was_given_can_be_idle)
{
    static const char *const not_given[] = {NULL, "0", "GPU-a", "1", "", "MIG-1234"};
    static const char *const given[] = {"0,1", "all", "GPU-b,GPU-a0"};
    struct job job = healthy();
    job.steps = 100;
    for (size_t i = 0; i < COUNT_OF(not_given); i++) {
        job.given = not_given[i];
        assert_job(job, "");
    }
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        job.given = given[i];
        assert_job(job, "idle-gpu warning");
        assert_says("GPU 1");
    }
}

TEST(little_use_is_a_warning_for_training_and_else_a_note)
{
    struct job job = healthy();
    job.sm_activity = 5;
    assert_job(job, "low-utilization warning");
    job.busy = 10;
    assert_job(job, "low-utilization warning");
    for (int64_t seconds = 299; seconds <= 300; seconds++) {
        start(&job);
        take_devices(&job, 0, seconds * SECOND, false);
        end(seconds * SECOND, 0, UNKNOWN);
        assert_findings(seconds < 300 ? "" : "low-utilization note");
    }
}

TEST(gpus_that_share_a_rank_may_be_taking_turns)
{
    struct job job = healthy();
    job.steps = 100;
    job.gpus = 4;
    job.is_split = true;
    job.busy = 18;
    assert_job(job, "low-utilization note");
    assert_says("4 GPUs add up to 72 %, so they may be taking turns");
    job.busy = 17;
    assert_job(job, "low-utilization warning");
    job.busy = 18;
    job.gpus = 8; /* 144 % is more than one GPU at a time */
    assert_job(job, "low-utilization warning");
    job.gpus = job.ranks = 4;
    assert_job(job, "low-utilization warning");
    assert_says("The host does not keep up");
}

TEST(throttling_needs_time_and_a_lower_clock)
{
    struct job job = healthy();
    job.slowdown = 0x40;
    job.slowed_share = 0.5;
    job.clock_when_slowed = 1900;
    assert_job(job, "");
    job.clock_when_slowed = 1000;
    assert_job(job, "throttled warning");
    assert_says("by heat for 50 % of its busy time");
    assert_says("up to 39 min 35 s");
    job.slowed_share = 0.04;
    assert_job(job, "");
    job.slowed_share = 1;
    assert_job(job, "throttled warning");
    job.slowdown = 0x20; /* a desktop card at its temperature target */
    assert_job(job, "throttled note");
}

static int64_t hang_after_pause(struct job job, int64_t pause, double cores, double busy,
                                double memory_activity)
{
    int64_t stopped = play(&job), now = stopped + pause;
    ROW(0, NOBODY, stopped, now, {METRIC_GPU_UTILIZATION, busy},
        {METRIC_GPU_MEMORY_ACTIVITY, memory_activity});
    ROW(NOBODY, NOBODY, stopped, now, {METRIC_TREE_CPU, cores * seconds_of(pause)});
    int64_t since = hang_suspected_since(&tally, now, 0);
    return since == UNKNOWN ? UNKNOWN : since - stopped;
}

TEST(by_default_a_hang_is_two_quiet_minutes)
{
    struct job job = healthy();
    job.steps = 200;
    assert_int_equal(hang_after_pause(job, 119 * SECOND, 0, 0, 0), UNKNOWN);
    assert_int_equal(hang_after_pause(job, 121 * SECOND, 0, 0, 0), 0);
    assert_int_equal(hang_after_pause(job, 121 * SECOND, 1, 100, 0), 0);        /* a collective */
    assert_int_equal(hang_after_pause(job, 121 * SECOND, 1, 100, 60), UNKNOWN); /* a CUDA graph */
    assert_int_equal(hang_after_pause(job, 121 * SECOND, 1, 0, 0), UNKNOWN);    /* compiling */
    job.step_time = 60 * SECOND;
    assert_int_equal(hang_after_pause(job, 590 * SECOND, 0, 0, 0), UNKNOWN);
    assert_int_equal(hang_after_pause(job, 610 * SECOND, 0, 0, 0), 0);

    int64_t stopped = play(&job), now = stopped + 610 * SECOND;
    ROW(NOBODY, NOBODY, now - SECOND, now, {METRIC_DISK_WRITTEN, 100.0 * MIB});
    assert_int_equal(hang_suspected_since(&tally, now, 0), UNKNOWN); /* a checkpoint */
}

static void assert_oom(struct job job, double request, double allocated, double reserved,
                       double others, const char *expected)
{
    int64_t time = play(&job), free = CAPACITY - (int64_t)((reserved + others) * GIB);
    ROW(0, NOBODY, time, time, {METRIC_JOB_ATTRIBUTION, 1}, {METRIC_OTHERS_MEMORY, others * GIB});
    take((struct record){RECORD_OOM,
                         .oom = {time, 0, 1, job.steps + 1, "GPU-a0", "forward",
                                 "  File \"/home/train.py\", line 7, in main\n    loss = model(x)\n"
                                 "  File \"/env/site-packages/torch/nn.py\", line 9, in forward\n",
                                 (int64_t)(request * GIB), (int64_t)(allocated * GIB),
                                 (int64_t)(reserved * GIB), free, CAPACITY}});
    end(time + SECOND, 1, UNKNOWN);
    assert_findings(expected);
}

TEST(an_oom_gets_the_cause_that_matters)
{
    struct job job = healthy();
    job.steps = 100;
    assert_oom(job, 2, 78, 79, 0, "oom-capacity error");
    assert_says("in step 101, in forward, at train.py:7");
    assert_oom(job, 0.6, 78.5, 79, 0.5, "oom-capacity error"); /* a desktop is no excuse */
    assert_oom(job, 2, 38, 39, 40, "oom-neighbour error");
    assert_oom(job, 60, 38, 39, 10, "oom-capacity error");
    assert_oom(job, 2, 60, 79, 0, "oom-fragmentation error");
    job.gpu_leak = 700 * MIB;
    assert_oom(job, 2, 70, 70, 9, "oom-leak error");
    assert_says("700 MiB a step");
}

static void assert_oom_under_limit(double request, double others, const char *expected)
{
    struct job job = healthy();
    job.steps = 100;
    int64_t time = play(&job), held = 10 * (int64_t)GIB;
    ROW(0, NOBODY, time, time, {METRIC_JOB_ATTRIBUTION, 1}, {METRIC_OTHERS_MEMORY, others * GIB});
    take((struct record){RECORD_OOM,
                         .oom = {time, 0, 1, job.steps + 1, "GPU-a0", "forward", NULL,
                                 (int64_t)(request * GIB), held, held,
                                 CAPACITY - held - (int64_t)(others * GIB), CAPACITY / 2}});
    end(time + SECOND, 1, UNKNOWN);
    assert_findings(expected);
}

TEST(a_limit_is_the_cause_only_where_it_refused_the_request)
{
    assert_oom_under_limit(45, 0, "oom-capacity error");
    assert_says("with 70.0 GiB free of 80.0 GiB. The cause is its allocator's limit of 40.0 GiB");
    assert_oom_under_limit(45, 50, "oom-capacity error"); /* nor would it fit without them */
    assert_says("The cause is its allocator's limit");
    assert_oom_under_limit(25, 50, "oom-neighbour error");
    assert_says("with 20.0 GiB free of 80.0 GiB. Its tensors");
    assert_oom_under_limit(90, 0, "oom-capacity error");
    assert_says("with 70.0 GiB free of 80.0 GiB. Its tensors");
}

static void take_instance_share(int64_t second, double others)
{
    ROW(0, 0, second * SECOND, (second + 1) * SECOND, {METRIC_MIG_JOB_MEMORY, 4.0 * GIB},
        {METRIC_MIG_ATTRIBUTION, ATTRIBUTION_PROCESS}, {METRIC_MIG_OTHERS_MEMORY, others});
}

TEST(a_neighbour_that_came_between_two_ooms_is_blamed_on_an_instance_too)
{
    struct job job = healthy();
    struct record oom = {RECORD_OOM, .oom = {SECOND, 0, 1, UNKNOWN, "GPU-a0", NULL, NULL, 2 * GIB,
                                             4 * GIB, 4 * GIB, GIB, 10 * GIB}};
    start(&job);
    take((struct record){RECORD_MIG, .mig = {0, 0, 0, "MIG-a", "1g.10gb", 1, 0, 10 * GIB}});
    take_instance_share(0, 0);
    take(oom);
    take_instance_share(5, 5.0 * GIB);
    oom.oom.time = 6 * SECOND;
    take(oom);
    end(7 * SECOND, 1, UNKNOWN);
    assert_findings("oom-neighbour error");
    assert_says("(MIG 0, 1g.10gb)");
}

/* This holds each row of the table, also a new one, to naming what it needs. */
TEST(a_run_without_any_signal_is_judged_by_no_rule)
{
    static struct summary summary;
    tally_free(&tally);
    tally_start(&tally);
    take((struct record){RECORD_RUN, .run = {.mode = RUN_ATTACHED}});
    end(3600 * SECOND, 0, UNKNOWN);
    summary_compute(&summary, &tally);
    for (enum finding_id id = 0; id < FINDING_COUNT; id++)
        if (!finding_why_unjudged(&summary, id))
            fail_msg("%s counts as judged", finding_ids[id]);
}

static void assert_kill(enum metric_id counter, int64_t seconds_before, int64_t exit_code,
                        int64_t signal, const char *expected)
{
    struct job job = healthy();
    job.steps = 1000;
    int64_t time = play(&job), kill = time - seconds_before * SECOND;
    ROW(NOBODY, NOBODY, 0, SECOND, {counter, 4});
    ROW(NOBODY, NOBODY, SECOND, kill, {counter, seconds_before < 0 ? 4 : 5});
    end(time, exit_code, signal);
    assert_findings(expected);
}

TEST(sigkill_alone_is_no_host_oom)
{
    assert_kill(METRIC_CGROUP_OOM_KILLS, -1, UNKNOWN, 9, "");
    assert_kill(METRIC_CGROUP_OOM_KILLS, 0, UNKNOWN, 9, "host-oom error");
    assert_kill(METRIC_MACHINE_OOM_KILLS, 0, 137, UNKNOWN, "host-oom error");
    assert_kill(METRIC_CGROUP_OOM_KILLS, 10, 1, UNKNOWN, "host-oom warning");
    assert_kill(METRIC_CGROUP_OOM_KILLS, 300, UNKNOWN, 9, "host-oom note");
    assert_kill(METRIC_MACHINE_OOM_KILLS, 10, 1, UNKNOWN, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_healthy_run_has_no_finding),
        cmocka_unit_test(leaks_are_measured_though_most_spans_are_missing),
        cmocka_unit_test(without_steps_a_leak_is_judged_by_time),
        cmocka_unit_test(waiting_for_data_counts_only_while_the_gpu_idles),
        cmocka_unit_test(storage_is_not_blamed_while_the_job_computes),
        cmocka_unit_test(on_windows_a_second_process_may_be_a_worker),
        cmocka_unit_test(a_leak_that_takes_months_is_a_note),
        cmocka_unit_test(one_slow_loader_among_four_is_a_straggler),
        cmocka_unit_test(only_a_gpu_that_was_given_can_be_idle),
        cmocka_unit_test(little_use_is_a_warning_for_training_and_else_a_note),
        cmocka_unit_test(gpus_that_share_a_rank_may_be_taking_turns),
        cmocka_unit_test(throttling_needs_time_and_a_lower_clock),
        cmocka_unit_test(by_default_a_hang_is_two_quiet_minutes),
        cmocka_unit_test(an_oom_gets_the_cause_that_matters),
        cmocka_unit_test(a_limit_is_the_cause_only_where_it_refused_the_request),
        cmocka_unit_test(a_neighbour_that_came_between_two_ooms_is_blamed_on_an_instance_too),
        cmocka_unit_test(a_run_without_any_signal_is_judged_by_no_rule),
        cmocka_unit_test(sigkill_alone_is_no_host_oom),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
