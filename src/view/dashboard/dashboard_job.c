#include "view/dashboard/dashboard_job.h"

#include <stdlib.h>

#include "findings/findings.h"
#include "summary/training.h"
#include "view/dashboard/status_json.h"
#include "view/summary/account.h"
#include "view/summary/labels.h"

#define MOST_FINDINGS 6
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

static void put_gpus(struct json *json, const struct summary *summary)
{
    json_open(json, "gpus", '[');
    FOR_EACH_GPU (gpu, summary) {
        if (gpu->use != GPU_USED)
            continue;
        json_open(json, NULL, '{');
        json_integer(json, "index", gpu->tally->facts.index);
        json_bool(json, "isEstimate",
                  gpu->peak_memory.is_estimate || gpu->attribution != ATTRIBUTION_PROCESS);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_processes(struct json *json, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    json_open(json, "processes", '[');
    for (size_t i = 0; i < MIN(tally->process_count, MOST_PROCESSES); i++) {
        const struct process_tally *process = &tally->processes[i];
        json_open(json, NULL, '{');
        json_integer(json, "gpu", summary_gpu_facts(summary, process->facts.gpu)->index);
        json_text(json, "migUuid", process->facts.mig_uuid);
        json_integer(json, "pid", process->facts.pid);
        json_text(json, "name", process->facts.name);
        json_integer(json, "owner", process->facts.owner);
        json_number(json, "peak", statistic_max(&process->memory), 0);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_integer(json, "processCount", (int64_t)tally->process_count);
}

static void put_allocators(struct json *json, const struct summary *summary)
{
    const struct probe_tally *probes = &summary->tally->probes;
    json_open(json, "allocators", '[');
    FOR_EACH_ALLOCATOR (allocator, probes) {
        if (allocator->facts.number >= MAX_DRAWN_ALLOCATORS)
            break;
        json_open(json, NULL, '{');
        json_integer(json, "number", allocator->facts.number);
        json_integer(json, "rank", allocator->facts.rank);
        json_integer(json, "gpu", summary_gpu_with(summary, allocator->facts.gpu_uuid)->index);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_integer(json, "allocatorCount", (int64_t)probes->allocator_count);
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

static void put_account(struct json *json, const struct summary *summary)
{
    struct text_list lines = account_lines(summary, &(struct text_style){.has_unicode = true});
    json_open(json, "account", '[');
    for (size_t i = 0; i < lines.count; i += 2)
        json_texts(json, NULL, &(struct text_list){lines.items + i, 2});
    json_close(json, ']');
    text_list_free(&lines);
}

static void put_findings(struct json *json, const struct summary *summary)
{
    struct findings findings = findings_compute(summary);
    json_open(json, "findings", '[');
    for (size_t i = 0; i < MIN(findings.count, MOST_FINDINGS); i++) {
        json_open(json, NULL, '{');
        json_text(json, "severity", severity_names[findings.items[i].severity]);
        json_text(json, "message", buffer_text(&findings.items[i].message));
        json_text(json, "advice", buffer_text(&findings.items[i].advice));
        json_close(json, '}');
    }
    json_close(json, ']');
    findings_free(&findings);
}

static int64_t put_steps(struct json *json, const struct tally *tally)
{
    struct steps_summary steps = training_steps(tally, ALL_RANKS);
    int64_t number = NOBODY;
    bool has_other_ranks = false;
    FOR_EACH_PHASE (phase, &tally->probes) {
        if (phase->facts.rank == steps.rank && phase->facts.kind == steps.kind)
            number = phase->facts.number;
        has_other_ranks |= steps.kind && phase->facts.rank != steps.rank;
    }
    json_integer(json, "stepPhase", number);
    json_integer(json, "stepRank", has_other_ranks ? steps.rank : UNKNOWN);
    put_measure(json, "steps", steps.count, 0);
    put_measure(json, "medianStep", steps.median, 9);
    return number;
}

int64_t dashboard_job(struct json *json, const struct feed *feed)
{
    const struct summary *summary = feed_summary(feed);
    const struct tally *tally = feed->tally;

    json_open(json, "job", '{');
    json_text(json, "id", tally->run.id);
    status_json_command(json, &tally->run.command);
    json_text(json, "outcome", tally_outcome(tally).text);
    json_bool(json, "hasFailed",
              run_has_job(tally->run.mode) && !tally->is_running && tally->end.exit_code != 0 &&
                  tally->end.detached != DETACHED_FROM_JOB);
    json_bool(json, "isComplete", tally->has_end);
    json_bool(json, "isDamaged", tally->is_damaged);
    json_integer(json, "ooms", tally->probes.oom_count);
    json_number(json, "cores", reading_value(&feed->state.host[METRIC_TREE_CPU]), 2);
    json_number(json, "memory", reading_value(&feed->state.host[METRIC_TREE_MEMORY]), 0);
    put_measure(json, "peakMemory", summary->peak_single_memory, 0);
    put_measure(json, "energy", summary->energy, 1);
    put_gpus(json, summary);
    put_processes(json, summary);
    put_allocators(json, summary);
    put_phases(json, tally);
    put_account(json, summary);
    put_findings(json, summary);
    int64_t steps = put_steps(json, tally);
    json_close(json, '}');
    return steps;
}
