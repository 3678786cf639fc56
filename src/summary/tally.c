#include "summary/tally.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "format/fields.h"
#include "model/unlisted.h"

void tally_start(struct tally *tally)
{
    memset(tally, 0, sizeof *tally);
    tally->catalog.scope = CATALOG_WHOLE_RUN;
    tally->run.started_at = tally->run.host_memory = tally->run.cpu_count = tally->run.has_hooks =
        UNKNOWN;
    tally->end = (struct end_record){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

static void take_device(struct tally *tally, const struct record *record)
{
    struct device *device = gpu_catalog_take(&tally->catalog, record);
    if (!device)
        return;
    struct gpu_tally *gpu = device->data, *parent = device->parent ? device->parent->data : NULL;
    if (!gpu) {
        gpu = device->data = alloc_zeroed(sizeof *gpu);
        gpu->is_instance = parent != NULL;
        gpu->others_at_oom = (double)NAN;
        if (parent)
            /* NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion) */
            *ARRAY_APPEND(parent->instances, parent->instance_count) = gpu;
        else
            tally->gpus[device->facts.number] = gpu;
    }
    gpu->facts = device->facts;
    gpu->mig = device->mig;
}

/* Damage may have taken a GPU's description and left its readings. */
static void expect_gpu(struct tally *tally, int64_t number)
{
    if (number == NOBODY || tally_gpu(tally, number))
        return;
    struct gpu_record unknown = {number, UNKNOWN, NULL,    NULL,   NULL,
                                 NULL,   UNKNOWN, UNKNOWN, UNKNOWN};
    take_device(tally, &(struct record){RECORD_GPU, .gpu = unknown});
}

static struct process_tally *process_numbered(struct tally *tally, int64_t number)
{
    for (size_t i = 0; i < tally->process_count; i++)
        if (tally->processes[i].facts.number == number)
            return &tally->processes[i];
    return NULL;
}

static void take_process(struct tally *tally, const struct process_record *facts)
{
    if (tally->process_count == MAX_TALLIED_PROCESSES || process_numbered(tally, facts->number))
        return;
    struct process_tally *process = ARRAY_APPEND(tally->processes, tally->process_count);
    process->facts = *facts;
    text_list_keep(&tally->texts, &process->facts.name);
    text_list_keep(&tally->texts, &process->facts.mig_uuid);
}

static void take_event(struct tally *tally, const struct record *record)
{
    const struct event_record *event = &record->event;
    size_t kept = 0;
    bool replaces_earlier =
        event->kind == EVENT_PROBLEM && text_is_same(event->name, PROBLEM_DRIVER_LATE);
    for (struct event_tally *at = tally->events; at < tally->events + tally->event_count; at++) {
        if (event->kind == EVENT_XID && at->first.kind == EVENT_XID &&
            at->first.gpu == event->gpu && at->first.number == event->number) {
            at->count++;
            return;
        }
        if (!replaces_earlier || at->first.kind != EVENT_PROBLEM)
            tally->events[kept++] = *at;
    }
    tally->event_count = kept;
    if (tally->event_count == MAX_TALLIED_EVENTS)
        return;
    *ARRAY_APPEND(tally->events, tally->event_count) =
        (struct event_tally){fields_copy(record, &tally->texts).event, 1};
}

/* Before 2.5 PyTorch does not tell the UUID, but most jobs have one GPU. */
static int64_t gpu_of_oom(const struct tally *tally, const char *uuid)
{
    const struct device *named = gpu_catalog_find(&tally->catalog, uuid);
    if (uuid)
        return named && !named->parent ? named->facts.number : NOBODY;
    int64_t only = NOBODY, used = 0;
    for (int64_t number = 0; number < MAX_GPUS; number++)
        if (tally->gpus[number] && tally->gpus[number]->attribution_at_peak != ATTRIBUTION_NONE)
            only = used++ == 0 ? number : NOBODY;
    return only;
}

static void take_oom(struct tally *tally, const struct oom_record *oom)
{
    tally->oom_gpu = gpu_of_oom(tally, oom->gpu_uuid);
    for (size_t i = 0; i < tally->catalog.count; i++) {
        struct gpu_tally *gpu = tally->catalog.all[i]->data;
        gpu->oom_time = oom->time;
        gpu->others_at_oom = statistic_last(&gpu->of[METRIC_OTHERS_MEMORY]);
    }
}

static void take_span(struct tally *tally, const struct span_record *span)
{
    struct phase_tally *phase = probe_tally_phase(&tally->probes, span->phase);
    if (!phase)
        return;
    phase->first_start = MIN(phase->first_start, span->start);
    phase->last_end = MAX(phase->last_end, span->end);
    /* A library's ranges go on while it waits, so they are no sign of progress. */
    if (phase->facts.kind == PHASE_NVTX || phase->facts.kind == PHASE_OTHER)
        return;
    evidence_note_progress(&tally->evidence, span->end);
    if (tally->stages.count > 0 && phase_counts_steps(phase->facts.kind))
        stages_take_step(&tally->stages, &phase->facts, span);
    loop_take_span(&tally->loop, &phase->facts, phase->automatic, span);
}

static void take_host_row(struct tally *tally, const struct row_record *row)
{
    evidence_take_host_row(&tally->evidence, &tally->loop, tally->host, row);
    if (row_attribution(row) == ATTRIBUTION_UNLISTED) {
        statistics_add_unlisted(tally->host, row, METRIC_TOTAL_MEMORY, &tally->unlisted_peak);
    } else {
        statistics_add_row(tally->host, row);
        stages_take_memory(&tally->stages, row);
    }
}

static void take_process_row(struct tally *tally, const struct row_record *row)
{
    struct process_tally *process = process_numbered(tally, row->process);
    for (const struct point *at = row->points; process && at < row->points + row->count; at++) {
        if (at->metric == METRIC_PROCESS_MEMORY)
            statistic_add(&process->memory, at, row->start, row->end);
        if (at->metric == METRIC_PROCESS_UTILIZATION)
            statistic_add(&process->utilization, at, row->start, row->end);
    }
}

static void take_device_row(struct tally *tally, struct gpu_tally *gpu,
                            const struct row_record *row)
{
    enum group group = metrics[row->points[0].metric].group;
    if (evidence_wants_gpu_rows(group) && !gpu->is_instance)
        evidence_take_gpu_row(&tally->evidence, &tally->loop, gpu, row);
    if (group == GROUP_UTILIZATION && row->points[0].metric == METRIC_GPU_UTILIZATION)
        training_mean_add(&tally->stretches, &gpu->in_training, row->points[0].value, row);
    if (group == GROUP_SHARE)
        gpu_tally_add_share(gpu, row);
    else
        statistics_add_row(gpu->of, row);
}

static void take_allocator_row(struct tally *tally, const struct row_record *row)
{
    struct allocator_tally *allocator = probe_tally_allocator(&tally->probes, row->process);
    if (!allocator)
        return;
    stages_take_allocator(&tally->stages, row);
    loop_take_allocator(&tally->loop, allocator->facts.rank, row);
    statistics_add_range(allocator->rows, metric_group(GROUP_ALLOCATOR), row);
    for (const struct point *at = row->points; at < row->points + row->count; at++) {
        if (at->metric != METRIC_RESERVED)
            continue;
        if (at->min != allocator->latest_least_reserved || at->max != at->min)
            allocator->reserved_moved_at = row->end;
        allocator->latest_least_reserved = at->min;
    }
}

static void take_phase_row(struct tally *tally, const struct row_record *row, enum group group)
{
    struct phase_tally *phase = probe_tally_phase(&tally->probes, row->process);
    if (!phase)
        return;
    bool counts_steps = phase_counts_steps(phase->facts.kind);
    if (counts_steps && loop_take_steps(&tally->loop, &phase->facts, row))
        evidence_note_progress(&tally->evidence, row->end);
    else if (phase->facts.kind <= PHASE_AUTOMATIC)
        evidence_note_progress(&tally->evidence, row->start);
    if (counts_steps)
        stages_take_steps(&tally->stages, &phase->facts, row);
    if (phase->automatic == FORWARD)
        loop_take_calls(&tally->loop, &phase->facts, row);
    if (counts_steps == (group == GROUP_STEPS)) {
        /* In a long run that is still going on, the latest spans are not there yet. */
        phase->last_end = MAX(phase->last_end, row->start);
        statistics_add_range(phase->rows, metric_group(group), row);
    }
}

static void take_step_times(struct tally *tally, const struct row_record *row)
{
    struct phase_tally *steps = probe_tally_phase(&tally->probes, row->process);
    if (!steps || !phase_counts_steps(steps->facts.kind))
        return;
    for (const struct point *at = row->points; at < row->points + row->count; at++) {
        if (at->metric == METRIC_STEP_STARTUP)
            steps->startup = at->value;
        else if (metrics[at->metric].group == GROUP_STEP_TIMES)
            steps->training[at->metric - METRIC_STEP_TRAINING_TIME] += at->value;
    }
    stretches_take(&tally->stretches, &steps->facts, row);
}

static void take_other_row(struct tally *tally, const struct row_record *row)
{
    expect_gpu(tally, row->gpu);
    struct row_record room;
    const struct device *device = gpu_catalog_resolve(&tally->catalog, &row, &room);
    if (device)
        take_device_row(tally, device->data, row);
    else if (row->process != NOBODY)
        take_process_row(tally, row);
    else if (row->gpu == NOBODY)
        take_host_row(tally, row);
}

static void take_row(struct tally *tally, const struct row_record *row)
{
    enum group group = metrics[row->points[0].metric].group;
    tally->newest_time = MAX(tally->newest_time, row->end);
    if (group == GROUP_PROBES && row_value(row, METRIC_MARKS_DROPPED) > 0)
        evidence_note_progress(&tally->evidence, row->start);
    if (group == GROUP_PHASE || group == GROUP_STEPS)
        take_phase_row(tally, row, group);
    else if (group == GROUP_STEP_TIMES)
        take_step_times(tally, row);
    else if (group == GROUP_ALLOCATOR)
        take_allocator_row(tally, row);
    else if (row->process == NOBODY && tally_gpu(tally, row->gpu))
        take_device_row(tally, tally->gpus[row->gpu], row);
    else
        take_other_row(tally, row);
}

void tally_take(void *context, const struct record *record)
{
    struct tally *tally = context;
    if (record->type == RECORD_ROW) {
        take_row(tally, &record->row);
        return;
    }
    probe_tally_take(&tally->probes, record);
    switch (record->type) {
    case RECORD_SPAN:
        take_span(tally, &record->span);
        break;
    case RECORD_MARK:
        evidence_note_progress(&tally->evidence, record->mark.time);
        break;
    case RECORD_OOM:
        take_oom(tally, &record->oom);
        break;
    case RECORD_RECOMPILE:
        recompiles_take(&tally->recompiles, record);
        break;
    case RECORD_EXCEPTION:
        exceptions_take(&tally->exceptions, record);
        break;
    case RECORD_PROFILE:
    case RECORD_PROFILE_PART:
    case RECORD_PROFILE_NEWS:
        profiles_take(&tally->profiles, record);
        break;
    case RECORD_STAGE:
        stages_take(&tally->stages, record);
        break;
    case RECORD_STACK:
        evidence_take_stack(&tally->evidence, &record->stack);
        break;
    case RECORD_RUN:
        if (!tally->has_run)
            tally->run = fields_copy(record, &tally->texts).run;
        tally->has_run = true;
        break;
    case RECORD_GPU:
        take_device(tally, record);
        break;
    case RECORD_MIG:
        expect_gpu(tally, record->mig.gpu);
        take_device(tally, record);
        break;
    case RECORD_PROCESS:
        take_process(tally, &record->process);
        break;
    case RECORD_EVENT:
        if (record->event.kind == EVENT_HANG)
            evidence_take_hang(&tally->evidence, &record->event);
        take_event(tally, record);
        break;
    case RECORD_END:
        tally->has_end = true;
        tally->end = record->end;
        break;
    default:
        break;
    }
}

bool tally_has_event(const struct tally *tally, enum event_kind kind, const char *id)
{
    for (size_t i = 0; i < tally->event_count; i++) {
        const struct event_record *event = &tally->events[i].first;
        if (event->kind == kind && (!id || text_is_same(event->name, id)))
            return true;
    }
    return false;
}

const struct gpu_tally *tally_device_of(const struct tally *tally, int64_t gpu_number, int64_t pid)
{
    const struct gpu_tally *gpu = tally_gpu(tally, gpu_number), *only = gpu;
    for (size_t place = 0, used = 0; gpu && place < gpu->instance_count; place++) {
        const struct gpu_tally *instance = gpu->instances[place];
        for (size_t i = 0; i < tally->process_count; i++) {
            const struct process_record *process = &tally->processes[i].facts;
            if (process->pid == pid && process->mig_uuid &&
                text_is_same(process->mig_uuid, instance->facts.uuid))
                return instance;
        }
        if (instance->attribution_at_peak != ATTRIBUTION_NONE)
            only = used++ == 0 ? instance : gpu;
    }
    return only;
}

const char *recording_flaw(const struct tally *tally)
{
    if (tally->is_damaged)
        return "is damaged";
    if (tally->is_running)
        return "is still being written";
    /* Only a merged job knows how long it took and yet has no end. */
    if (!tally->has_end && tally->end.duration != UNKNOWN)
        return "lacks some of its ranks";
    return tally->has_end ? NULL : "has no end";
}

void tally_free(struct tally *tally)
{
    for (size_t i = 0; i < MAX_GPUS; i++)
        free(tally->gpus[i] ? (void *)tally->gpus[i]->instances : NULL);
    gpu_catalog_free(&tally->catalog);
    loop_free(&tally->loop);
    free(tally->processes);
    free(tally->events);
    probe_tally_free(&tally->probes);
    recompiles_free(&tally->recompiles);
    exceptions_free(&tally->exceptions);
    profiles_free(&tally->profiles);
    stages_free(&tally->stages);
    evidence_free(&tally->evidence);
    text_list_free(&tally->run.command);
    text_list_free(&tally->run.tags);
    text_list_free(&tally->texts);
}
