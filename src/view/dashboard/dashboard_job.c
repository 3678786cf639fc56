#include "view/dashboard/dashboard_job.h"

#include <stdlib.h>
#include <string.h>

#include "findings/findings.h"
#include "summary/training.h"
#include "view/dashboard/status_json.h"
#include "view/summary/account.h"
#include "view/summary/labels.h"
#include "view/summary/remarks.h"

#define MOST_FINDINGS 6
#define MOST_KERNELS 8
#define MOST_PHASES 24
#define MOST_PROCESSES 64

static void put_measure(struct json *json, const char *key, struct measure measure, int decimals)
{
    json_open(json, key, '{');
    json_number(json, "value", measure.value, decimals);
    json_bool(json, "isEstimate", measure.is_estimate);
    json_bool(json, "isLowerBound", measure.is_lower_bound);
    json_close(json, '}');
}

/*
 * The job's own index, which in a container need not be the machine's. On several nodes it is the
 * one that owns the GPU's curves, and UNKNOWN for a GPU that the feed has no room for.
 */
static int64_t index_in(const struct feed *feed, const struct gpu_record *facts)
{
    if (feed->state.node_count <= 1)
        return facts->index;
    return device_id_of(gpu_catalog_find(&feed->state.catalog, facts->uuid)).gpu;
}

static void put_indices(struct json *json, const struct feed *feed, const struct gpu_tally *device)
{
    json_integer(json, "index", device ? index_in(feed, &device->facts) : UNKNOWN);
    json_integer(json, "instance", device && device->is_instance ? device->mig.index : UNKNOWN);
}

static void put_device(struct json *json, const struct feed *feed, const struct gpu_summary *gpu)
{
    const struct device *device = gpu_catalog_find(&feed->state.catalog, gpu->tally->facts.uuid);
    bool is_read = device && !feed_has_ended(feed);
    json_open(json, NULL, '{');
    json_text(json, "uuid", gpu->tally->facts.uuid);
    put_indices(json, feed, gpu->tally);
    json_bool(json, "isEstimate",
              gpu->peak_memory.is_estimate || gpu->attribution != ATTRIBUTION_PROCESS);
    json_number(json, "memory",
                is_read ? state_gpu_value(&feed->state, device, METRIC_JOB_MEMORY) : (double)NAN,
                0);
    put_measure(json, "peak", gpu->peak_memory, 0);
    json_close(json, '}');
}

/* Each GPU that the job used, and the instances that it used there. */
static void put_devices(struct json *json, const struct feed *feed, const struct summary *summary)
{
    struct gpu_summary parts[MAX_USED_DEVICES];
    json_open(json, "devices", '[');
    FOR_EACH_GPU (gpu, summary) {
        if (gpu->use != GPU_USED)
            continue;
        put_device(json, feed, gpu);
        for (size_t i = 0, count = gpu_summary_devices(gpu, parts); i < count; i++)
            if (parts[i].tally->is_instance)
                put_device(json, feed, &parts[i]);
    }
    json_close(json, ']');
}

/* Without a job, as in an imported log, they are those of all processes. */
static void put_totals(struct json *json, const struct summary *summary)
{
    struct measure peak = summary->peak_single_memory, energy = summary->energy;
    if (summary->absence == ABSENCE_NO_JOB && summary->gpu_count > 0) {
        peak = energy = (struct measure){0};
        FOR_EACH_GPU (gpu, summary) {
            measure_raise(&peak, gpu->peak_device_memory);
            measure_add(&energy, gpu->energy);
        }
    }
    put_measure(json, "peakMemory", peak, 0);
    put_measure(json, "energy", energy, 1);
    put_measure(json, "peakHostMemory", summary->host_peak_memory, 0);
}

static void put_present_pids(struct json *json, const struct feed *feed,
                             const struct state *machine)
{
    json_open(json, "pids", '[');
    for (size_t i = 0; i < machine->process_count && !feed_has_ended(feed); i++)
        if (feed_has_process(feed, machine->processes[i].facts.pid))
            json_integer(json, NULL, machine->processes[i].facts.pid);
    json_close(json, ']');
}

static void put_processes(struct json *json, const struct feed *feed, const struct summary *summary)
{
    size_t count = 0;
    json_open(json, "processes", '[');
    for (size_t place = 0; place < summary_node_count(summary); place++) {
        const struct summary *node = summary_node(summary, place);
        for (size_t i = 0; i < node->tally->process_count && count + i < MOST_PROCESSES; i++) {
            const struct process_tally *process = &node->tally->processes[i];
            json_open(json, NULL, '{');
            json_integer(json, "gpu", index_in(feed, summary_gpu_facts(node, process->facts.gpu)));
            json_text(json, "migUuid", process->facts.mig_uuid);
            json_integer(json, "pid", process->facts.pid);
            json_text(json, "name", process->facts.name);
            json_integer(json, "owner", process->facts.owner);
            json_number(json, "peak", statistic_max(&process->memory), 0);
            json_close(json, '}');
        }
        count += node->tally->process_count;
    }
    json_close(json, ']');
    json_integer(json, "processCount", (int64_t)count);
}

static const struct gpu_tally *device_of(const struct summary *summary,
                                         const struct allocator_record *allocator)
{
    for (size_t place = 0; place < summary_node_count(summary); place++) {
        const struct summary *node = summary_node(summary, place);
        const struct gpu_record *gpu = summary_gpu_with(node, allocator->gpu_uuid);
        if (gpu->uuid)
            return tally_device_of(node->tally, gpu->number, allocator->pid);
    }
    return NULL;
}

/* The feed's tally numbers the curves. That of a merged job's summary has other numbers. */
static void put_allocators(struct json *json, const struct feed *feed,
                           const struct summary *summary)
{
    json_open(json, "allocators", '[');
    FOR_EACH_ALLOCATOR (allocator, &feed->tally->probes) {
        if (allocator->facts.number >= MAX_DRAWN_ALLOCATORS)
            break;
        json_open(json, NULL, '{');
        json_integer(json, "number", allocator->facts.number);
        json_integer(json, "rank", allocator->facts.rank);
        put_indices(json, feed, device_of(summary, &allocator->facts));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_integer(json, "allocatorCount", (int64_t)summary->tally->probes.allocator_count);
    struct allocator_summary memory = training_memory(summary->tally, ALL_RANKS);
    put_measure(json, "peakAllocated", memory.allocated, 0);
    put_measure(json, "peakReserved", memory.reserved, 0);
}

static void put_phases(struct json *json, const struct tally *tally)
{
    size_t count;
    struct phase_summary *phases = training_phases(tally, ALL_RANKS, &count);
    json_open(json, "phases", '[');
    for (size_t i = 0; i < MIN(count, MOST_PHASES); i++) {
        json_open(json, NULL, '{');
        json_text(json, "name", phases[i].facts->name);
        put_measure(json, "count", phases[i].count, 0);
        put_measure(json, "time", phases[i].time, 6);
        put_measure(json, "peak", phases[i].peak, 0);
        json_number(json, "share", phases[i].share, 9);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_integer(json, "phaseCount", (int64_t)count);
    free(phases);
}

static void put_kernels(struct json *json, const struct tally *tally)
{
    const struct profile *profile = profiles_lead(&tally->profiles);
    if (!profile)
        return;
    struct profile_costs costs = profile_costs(profile);
    struct profile_parts kernels = profile_parts(profile, PART_OF_KERNELS);
    json_open(json, "profile", '{');
    json_bool(json, "isOfGpu", profile_is_of_gpu(profile));
    json_integer(json, "rank", profile->facts.rank);
    json_integer(json, "steps", profile->facts.steps);
    json_open(json, "kernels", '[');
    for (size_t i = 0; i < MIN(kernels.count, MOST_KERNELS); i++) {
        json_open(json, NULL, '{');
        json_text(json, "name", kernels.items[i].name);
        json_number(json, "time", seconds_of(kernels.items[i].total) / costs.steps, 9);
        json_number(json, "share", 100 * profile_share(&costs, kernels.items[i].total), 3);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_account(struct json *json, const struct summary *summary)
{
    struct text_list lines = account_lines(summary, &(struct text_style){.has_unicode = true});
    struct text_list remarks = {0};
    remark_on_profiles(&remarks, &summary->tally->profiles);
    for (size_t i = 0; i < remarks.count; i++) {
        text_list_printf(&lines, "Profile");
        text_list_printf(&lines, "%s", remarks.items[i] + strlen(AS_WARNING));
    }
    text_list_free(&remarks);
    json_open(json, "account", '[');
    for (size_t i = 0; i < lines.count; i += 2)
        json_texts(json, NULL, &(struct text_list){lines.items + i, 2});
    json_close(json, ']');
    text_list_free(&lines);
}

/* The Python stack that belongs to a finding, or NULL. */
static const char *stack_of(const struct tally *tally, const struct finding *finding)
{
    for (size_t i = 0; finding->id == FINDING_EXCEPTION && i < tally->exceptions.count; i++)
        if (tally->exceptions.items[i].facts.time == finding->time)
            return tally->exceptions.items[i].facts.stack;
    bool is_oom = text_starts_with(finding_ids[finding->id], "oom-");
    for (size_t i = 0; is_oom && i < tally->probes.kept_oom_count; i++)
        if (tally->probes.ooms[i].facts.time == finding->time)
            return tally->probes.ooms[i].facts.stack;
    bool has_hang_stack = finding->id == FINDING_HANG && tally->evidence.stack_count > 0;
    return has_hang_stack ? tally->evidence.stacks[0].text : NULL;
}

static int64_t gpu_of(const struct feed *feed, const struct finding *finding)
{
    for (size_t number = 0; feed->state.node_count > 1 && number < MAX_GPUS; number++) {
        const struct device *gpu = feed->state.catalog.gpus[number];
        if (gpu && gpu->facts.index == finding->gpu && text_is_same(gpu->node, finding->hostname))
            return device_id_of(gpu).gpu;
    }
    return feed->state.node_count > 1 ? UNKNOWN : finding->gpu;
}

static void put_findings(struct json *json, const struct feed *feed, const struct summary *summary)
{
    struct findings findings = findings_compute(summary);
    json_open(json, "findings", '[');
    for (size_t i = 0; i < MIN(findings.count, MOST_FINDINGS); i++) {
        const struct finding *finding = &findings.items[i];
        json_open(json, NULL, '{');
        json_text(json, "id", finding_ids[finding->id]);
        json_text(json, "severity", severity_names[finding->severity]);
        json_text(json, "message", buffer_text(&finding->message));
        json_text(json, "advice", buffer_text(&finding->advice));
        json_text(json, "stack", stack_of(summary->tally, finding));
        json_number(json, "time", seconds_of(finding->time), 6);
        json_integer(json, "gpu", gpu_of(feed, finding));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_integer(json, "findingCount", (int64_t)findings.count);
    findings_free(&findings);
}

static int64_t put_steps(struct json *json, const struct feed *feed, const struct tally *tally)
{
    struct steps_summary steps = training_steps(tally, ALL_RANKS);
    const struct phase_record *drawn = NULL;
    bool has_other_ranks = false;
    FOR_EACH_PHASE (phase, &tally->probes)
        has_other_ranks |= steps.kind && phase->facts.rank != steps.rank;
    /* In a large job only some ranks have a curve. */
    FOR_EACH_PHASE (phase, &feed->tally->probes)
        if (phase->facts.kind == steps.kind && (!drawn || phase->facts.rank == steps.rank))
            drawn = &phase->facts;
    int64_t number = drawn ? drawn->number : NOBODY;
    json_integer(json, "stepPhase", number);
    json_integer(json, "stepRank", has_other_ranks && drawn ? drawn->rank : UNKNOWN);
    put_measure(json, "steps", steps.count, 0);
    put_measure(json, "medianStep", steps.median, 9);
    return number;
}

static void put_launch(struct json *json, const struct summary *summary)
{
    struct buffer name = {0};
    summary_name_job(&name, summary);
    json_text(json, "launch", name.data);
    buffer_free(&name);
}

int64_t dashboard_job(struct json *json, const struct feed *feed, const struct state *machine)
{
    const struct summary *summary = feed_summary(feed);
    const struct tally *tally = summary->tally;

    json_open(json, "job", '{');
    json_text(json, "id", tally->run.id);
    status_json_command(json, &tally->run.command);
    put_launch(json, summary);
    json_text(json, "kind", run_kind_name(tally->run.mode));
    json_text(json, "outcome", tally_outcome(tally).text);
    json_bool(json, "hasFailed",
              run_has_job(tally->run.mode) && !tally->is_running && tally->end.exit_code != 0 &&
                  tally->end.detached != DETACHED_FROM_JOB);
    json_bool(json, "isComplete", tally->has_end);
    json_bool(json, "isDamaged", tally->is_damaged);
    json_integer(json, "ooms", tally->probes.oom_count);
    json_number(json, "cores", reading_value(&feed->state.host[METRIC_TREE_CPU]), 2);
    json_number(json, "memory", reading_value(&feed->state.host[METRIC_TREE_MEMORY]), 0);
    put_totals(json, summary);
    put_devices(json, feed, summary);
    put_present_pids(json, feed, machine);
    put_processes(json, feed, summary);
    put_allocators(json, feed, summary);
    put_phases(json, tally);
    put_kernels(json, tally);
    put_account(json, summary);
    put_findings(json, feed, summary);
    int64_t steps = put_steps(json, feed, tally);
    json_close(json, '}');
    return steps;
}
