#include "summary/merge/part_records.h"

#include "model/record_times.h"
#include "summary/merge/instances.h"

static bool has_bit(uint64_t bits, int64_t gpu)
{
    return (uint64_t)gpu < MAX_GPUS && bits >> gpu & 1;
}

static size_t count_shares(const struct node *node, int64_t number)
{
    size_t count = 0;
    FOR_EACH_PART (part, node)
        for (uint64_t left = part->counted_gpus; left; left &= left - 1)
            count += part->on_node[__builtin_ctzll(left)] == number;
    return count;
}

static const struct part *longest_on_machine(const struct node *node)
{
    const struct part *longest = node->first_part;
    FOR_EACH_PART (part, node)
        if (part->tally.host[METRIC_MACHINE_MEMORY].bin.weight >
            longest->tally.host[METRIC_MACHINE_MEMORY].bin.weight)
            longest = part;
    return longest;
}

struct part_role part_role_of(const struct part *part)
{
    const struct node *node = part->node;
    struct part_role role = {part, .has_machine = longest_on_machine(node) == part};
    for (int64_t own = 0; own < MAX_GPUS; own++) {
        int64_t number = part->on_node[own];
        if (number == NOBODY)
            continue;
        bool is_watcher = node->watchers[number].part == part;
        size_t share_count = count_shares(node, number);
        bool has_share = share_count > 0 ? has_bit(part->counted_gpus, own) : is_watcher;
        role.devices |= (uint64_t)is_watcher << own;
        role.shares |= (uint64_t)has_share << own;
        role.sole_shares |= (uint64_t)(has_share && share_count <= 1) << own;
    }
    role.has_total =
        (size_t)__builtin_popcountll(part->counted_gpus) == part->summary.used_gpu_count;
    return role;
}

/* The run that has a process in its tree speaks for it, and otherwise the GPU's watcher. */
static bool stands_for_process(const struct part_role *role, int64_t gpu, int64_t number)
{
    const struct tally *own = &role->part->tally, *node = &role->part->node->tally;
    const struct process_record *process = NULL;
    for (size_t i = 0; i < own->process_count && !process; i++)
        process = own->processes[i].facts.number == number ? &own->processes[i].facts : NULL;
    if (process && process->owner == OWNER_JOB)
        return true;
    for (size_t i = 0; process && i < node->process_count; i++) {
        const struct process_record *known = &node->processes[i].facts;
        if (known->owner == OWNER_JOB && known->pid == process->pid &&
            known->gpu == part_gpu_on_node(role->part, process->gpu))
            return false;
    }
    return has_bit(role->devices, process ? process->gpu : gpu);
}

static bool stands_for_instance(const struct part *part, int64_t gpu, int64_t number)
{
    return part_charted_instance(part, &(struct row_record){gpu, number}) != NOBODY;
}

/* To one run, the job's other runs are others too. */
static bool leave_out_others(struct row_record *row)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < row->count; i++)
        if (text_starts_with(metrics[row->points[i].metric].name, "job."))
            row->points[kept++] = row->points[i];
    row->count = kept;
    return kept > 0;
}

static bool stands_for_row(const struct part_role *role, struct row_record *row)
{
    switch (metrics[row->points[0].metric].group) {
    case GROUP_SHARE:
    case GROUP_MIG_SHARE:
        return has_bit(role->sole_shares, row->gpu) ||
               (has_bit(role->shares, row->gpu) && leave_out_others(row));
    case GROUP_JOB_UTILIZATION:
        return has_bit(role->shares, row->gpu);
    case GROUP_TOTAL:
        return role->has_total;
    case GROUP_PROCESS_MEMORY:
    case GROUP_PROCESS_UTILIZATION:
    case GROUP_PROCESS_HOST:
        return stands_for_process(role, row->gpu, row->process);
    case GROUP_MACHINE:
    case GROUP_MACHINE_CPU:
        return role->has_machine;
    case GROUP_MIG_MEMORY:
    case GROUP_MIG_ACTIVITY:
        return stands_for_instance(role->part, row->gpu, row->process);
    default:
        return row->gpu == NOBODY || row->process != NOBODY || has_bit(role->devices, row->gpu);
    }
}

/* What happens to a GPU is told by its watcher, unless that one missed it. */
static bool stands_for_event(const struct part_role *role, const struct event_record *event)
{
    int64_t number = part_gpu_on_node(role->part, event->gpu);
    if (number == NOBODY || event->kind == EVENT_SURVIVOR || has_bit(role->devices, event->gpu))
        return true;
    const struct part *watcher = role->part->node->watchers[number].part;
    for (size_t i = 0; i < watcher->tally.event_count; i++) {
        const struct event_record *seen = &watcher->tally.events[i].first;
        if (seen->kind == event->kind && seen->number == event->number &&
            text_is_same(seen->name, event->name) && part_gpu_on_node(watcher, seen->gpu) == number)
            return false;
    }
    return true;
}

static const struct gpu_tally *gpu_on_node(const struct part *part, int64_t own)
{
    return tally_gpu(&part->node->tally, part_gpu_on_node(part, own));
}

static void set_instance_index(const struct part *part, struct mig_record *instance)
{
    const struct gpu_tally *gpu = gpu_on_node(part, instance->gpu);
    for (size_t i = 0; gpu && instance->uuid && i < gpu->instance_count; i++)
        if (text_is_same(gpu->instances[i]->mig.uuid, instance->uuid))
            instance->index = gpu->instances[i]->mig.index;
}

bool part_record_for_job(const struct part_role *role, struct record *record)
{
    const struct part *part = role->part;
    struct record_times times = record_times_of(record);
    if (times.start)
        *times.start = merge_later(*times.start, part->start);
    if (times.end)
        *times.end = merge_later(*times.end, part->start);

    switch (record->type) {
    case RECORD_ROW:
        return stands_for_row(role, &record->row);
    case RECORD_RUN:
        record->run.hostname = part->node->tally.run.hostname;
        record->run.started_at = merge_later(part->node->tally.run.started_at, -part->node->start);
        return true;
    case RECORD_GPU:
        if (gpu_on_node(part, record->gpu.number))
            record->gpu.index = gpu_on_node(part, record->gpu.number)->facts.index;
        return has_bit(role->devices, record->gpu.number);
    case RECORD_MIG:
        set_instance_index(part, &record->mig);
        return stands_for_instance(part, record->mig.gpu, record->mig.number);
    case RECORD_PROCESS:
        return stands_for_process(role, record->process.gpu, record->process.number);
    case RECORD_EVENT:
        if (record->event.kind == EVENT_HANG)
            record->event.number = merge_later(record->event.number, part->start);
        return stands_for_event(role, &record->event);
    default:
        return true;
    }
}
