#include "collect/monitor.h"

#include "collect/gpu/gpus.h"
#include "collect/gpu/process_details.h"
#include "collect/gpu/workers.h"
#include "os/usage.h"
#include "source/machine.h"

#define HOST_PERIOD SECOND
#define SUPERVISION_PERIOD (500 * MILLISECOND)

/* With a pace, the driver's report is what wakes us, unless it is later than this. */
#define REPORT_PATIENCE (50 * MILLISECOND)

struct monitor {
    struct timeline timeline;
    struct gpus gpus;
    struct machine machine;
    struct workers workers;
    struct reducer machine_reducer, cpu_reducer;
    int64_t cpu_read_at, busy_ticks, total_ticks;
    int cpu_handle;
};

static void send_run(const struct monitor *monitor, const struct monitor_plan *plan)
{
    int64_t host_memory = UNKNOWN, used;
    os_machine_memory(&host_memory, &used);
    struct record record = {
        .type = RECORD_RUN,
        .run = {.version = GPUTIME_VERSION,
                .hostname = os_hostname(),
                .started_at = plan->started_at,
                .mode = RUN_MACHINE,
                .interval = plan->interval,
                .pid = UNKNOWN,
                .gpu_selection = plan->gpus,
                .host_memory = host_memory,
                .cpu_count = os_cpu_count(),
                .recorder_pid = UNKNOWN,
                .recorder_started = UNKNOWN,
                .has_hooks = UNKNOWN},
    };
    record_send(&monitor->timeline.sink, &record);
}

static void sample_cpu(struct monitor *monitor)
{
    int64_t now = os_now(), busy, total;
    if (!os_machine_cpu_ticks(&monitor->cpu_handle, &busy, &total) || total <= monitor->total_ticks)
        return;
    struct sample sample = {.group = GROUP_MACHINE_CPU, .start = monitor->cpu_read_at, .end = now};
    /* The kernel's count of waiting time can step back. */
    double share = (double)(busy - monitor->busy_ticks) / (double)(total - monitor->total_ticks);
    if (monitor->cpu_read_at && share >= 0)
        sample_set(&sample, METRIC_MACHINE_CPU, 100 * MIN(share, 1));
    reducer_add(&monitor->timeline, &monitor->cpu_reducer, sample);
    monitor->cpu_read_at = now;
    monitor->busy_ticks = busy;
    monitor->total_ticks = total;
}

static void start(struct monitor *monitor, const struct monitor_plan *plan,
                  const struct recorder_output *output)
{
    monitor->timeline =
        (struct timeline){output->sink, plan->start, NEVER, plan->interval, output->tap};
    monitor->machine_reducer = monitor->cpu_reducer = reducer_for(NOBODY, NOBODY);
    monitor->gpus.link.config.pace = plan->pace;
    monitor->gpus.link.config.is_for_view = plan->pace && !plan->is_recorded;
    monitor->workers.sees_some_gpus = plan->gpus != NULL;
    send_run(monitor, plan);
    gpus_start(&monitor->gpus, &monitor->timeline, NULL, plan->gpus, false);
    driver_link_supervise(&monitor->gpus.link);
}

static void sample_host(struct monitor *monitor, const struct monitor_plan *plan)
{
    struct sample sample =
        plan->pace ? machine_read_quick() : machine_read(&monitor->machine, os_own_pid());
    reducer_add(&monitor->timeline, &monitor->machine_reducer, sample);
    sample_cpu(monitor);
    const struct owners *owners = &monitor->gpus.owners;
    if (plan->counts_workers)
        workers_sample(&monitor->workers, owners->processes, owners->count);
    process_details_sample(&monitor->timeline, owners->processes, owners->count);
}

/* At once, or a process's first figures would be shown without them. */
static void find_workers_of_new(struct monitor *monitor, const struct monitor_plan *plan)
{
    const struct owners *owners = &monitor->gpus.owners;
    bool has_new = false;
    for (size_t i = 0; plan->counts_workers && i < owners->count; i++)
        has_new |= owners->processes[i].seen_at && !owners->processes[i].was_sent_with_workers;
    if (!has_new)
        return;
    workers_sample(&monitor->workers, owners->processes, owners->count);
    process_details_send_memory(&monitor->timeline, owners->processes, owners->count);
}

void monitor_glance(const struct monitor_plan *plan, struct record_sink sink)
{
    static struct monitor monitor;
    struct driver_link *link = &monitor.gpus.link;
    link->config.is_glance = true; /* or the stop would race with a first round of readings */
    start(&monitor, plan, &(struct recorder_output){sink});
    driver_link_stop(link, &(struct driver_stop){.run_end = os_now()});
    sample_host(&monitor, plan);
    while (link->helper.pipe >= 0)
        if (os_wait_readable(&link->helper.pipe, 1, os_now() + SUPERVISION_PERIOD))
            driver_link_receive(link);
        else
            driver_link_supervise(link);
    find_workers_of_new(&monitor, plan);
}

static void finish(struct monitor *monitor)
{
    struct timeline *timeline = &monitor->timeline;
    timeline->end = os_now();
    gpus_begin_finish(&monitor->gpus);
    gpus_finish(&monitor->gpus, false, timeline->end + LAST_READINGS_TIME);
    reducer_finish(timeline, &monitor->machine_reducer);
    reducer_finish(timeline, &monitor->cpu_reducer);
}

/* Reading /proc each second would be much of a slow monitor's work, so it waits for a report. */
static int64_t host_period_of(const struct monitor_plan *plan)
{
    if (plan->pace <= HOST_PERIOD / 2)
        return HOST_PERIOD;
    return (2 * HOST_PERIOD + plan->pace / 2) / plan->pace * plan->pace;
}

int64_t monitor_run(const struct monitor_plan *plan, int stop, const struct recorder_output *output)
{
    enum { STOP = 1, DRIVER = 2 };
    static struct monitor monitor;
    struct driver_link *link = &monitor.gpus.link;
    start(&monitor, plan, output);

    int64_t host_due = 0, host_period = host_period_of(plan);
    for (unsigned ready = 0; !(ready & STOP);) {
        if (ready & DRIVER)
            driver_link_receive(link);
        find_workers_of_new(&monitor, plan);
        driver_link_supervise(link);
        int64_t now = os_now();
        if (now >= host_due) {
            sample_host(&monitor, plan);
            host_due = next_on_grid(plan->start, host_period, now);
        }
        if (monitor.gpus.has_whole_report && output->flush_report)
            output->flush_report(output->sink.context);
        else
            output->flush(output->sink.context);
        monitor.gpus.has_whole_report = false;
        int handles[] = {stop, link->helper.pipe};
        int64_t wake = plan->pace ? MIN(host_due, os_now() + SECOND) + REPORT_PATIENCE
                                  : MIN(host_due, os_now() + SUPERVISION_PERIOD);
        ready = os_wait_readable(handles, COUNT_OF(handles), wake);
    }
    if (plan->is_recorded)
        finish(&monitor);
    return monitor.timeline.end;
}
