#include "summary/merge/node.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "summary/merge/fold.h"
#include "summary/merge/instances.h"

static double seconds_watched(const struct gpu_summary *gpu)
{
    return gpu->tally->of[METRIC_GPU_ENERGY].bin.weight +
           gpu->tally->of[METRIC_GPU_MEMORY].bin.weight;
}

static size_t find_watchers(struct node *node)
{
    size_t count = 0;
    FOR_EACH_PART (part, node) {
        for (size_t i = 0; i < MAX_GPUS; i++)
            part->on_node[i] = NOBODY;
        FOR_EACH_GPU (gpu, &part->summary) {
            size_t at = 0;
            while (at < count && !gpu_tally_is_same(node->watchers[at].gpu->tally, gpu->tally))
                at++;
            if (at == MAX_GPUS)
                continue;
            if (at == count || seconds_watched(gpu) > seconds_watched(node->watchers[at].gpu))
                node->watchers[at] = (struct sighting){part, gpu};
            count = MAX(count, at + 1);
            part->on_node[gpu->tally->facts.number] = (int64_t)at;
        }
    }
    return count;
}

/*
 * Without per-process memory each run takes a device's whole rise for its own. So such a figure
 * counts only once, and not at all if it is a guess on a node whose lists do show the job.
 */
static void find_holders(struct node *node)
{
    bool is_listed = false;
    FOR_EACH_PART (part, node)
        FOR_EACH_GPU (gpu, &part->summary)
            is_listed |= gpu->use == GPU_USED && gpu->attribution < ATTRIBUTION_DEVICE;
    FOR_EACH_PART (part, node) {
        FOR_EACH_GPU (gpu, &part->summary) {
            int64_t own = gpu->tally->facts.number, number = part->on_node[own];
            bool is_by_device = gpu->attribution >= ATTRIBUTION_DEVICE;
            if (gpu->use != GPU_USED || number == NOBODY ||
                (is_by_device && is_listed && gpu->tally->attribution_at_peak == ATTRIBUTION_NONE))
                continue;
            struct sighting *holder = &node->holders[number];
            if (!holder->part || gpu->peak_memory.value > holder->gpu->peak_memory.value)
                *holder = (struct sighting){part, gpu};
            part->counted_gpus |= (uint64_t)!is_by_device << own;
        }
    }
    FOR_EACH_PART (part, node) {
        FOR_EACH_GPU (gpu, &part->summary) {
            int64_t own = gpu->tally->facts.number, number = part->on_node[own];
            const struct gpu_summary *held = number == NOBODY ? NULL : node->holders[number].gpu;
            if (held && held->attribution >= ATTRIBUTION_DEVICE)
                part->counted_gpus =
                    (part->counted_gpus & ~(UINT64_C(1) << own)) | (uint64_t)(held == gpu) << own;
        }
    }
}

static bool is_counted(const struct part *part, const struct gpu_summary *gpu)
{
    return part->counted_gpus >> gpu->tally->facts.number & 1;
}

static void adjust_evidence(struct gpu_evidence *gpu, const struct part *from)
{
    int64_t later = from->start - from->node->start;
    gpu->slowed_clock.start = merge_later(gpu->slowed_clock.start, later);
    gpu->first_ecc_error = gpu->first_ecc_error ? merge_later(gpu->first_ecc_error, later) : 0;
    gpu->utilization = loop_mean_closed(&from->tally.loop, &gpu->utilization);
    gpu->sm_activity = loop_mean_closed(&from->tally.loop, &gpu->sm_activity);
    gpu->tensor_activity = loop_mean_closed(&from->tally.loop, &gpu->tensor_activity);
}

static void copy_gpu(struct node *node, size_t number)
{
    const struct sighting *watcher = &node->watchers[number];
    const struct sighting *holder = node->holders[number].part ? &node->holders[number] : watcher;
    struct gpu_tally *gpu = node->tally.gpus[number] = alloc_zeroed(sizeof *gpu);
    *gpu = *holder->gpu->tally;
    gpu->facts.number = (int64_t)number;
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        enum group group = metrics[metric].group;
        const struct sighting *from =
            group == GROUP_SHARE || group == GROUP_JOB_UTILIZATION ? holder : watcher;
        gpu->of[metric] = part_statistic(from->part, from->gpu->tally->of[metric]);
    }
    adjust_evidence(&gpu->evidence, holder->part);
    training_mean_close(&holder->part->tally.stretches, &gpu->in_training);
    node_gather_instances(node, number);
}

static const char *place_on_bus(const struct gpu_tally *gpu)
{
    return gpu->facts.pci_bus_id ? gpu->facts.pci_bus_id : "";
}

/* Under device cgroups each task's first GPU is number 0. The driver counts along the bus. */
static bool renumber_if_ambiguous(struct gpu_tally *const *gpus, size_t count)
{
    bool is_ambiguous = false;
    for (size_t i = 0; i < count; i++)
        for (size_t other = 0; other < i; other++)
            is_ambiguous |= gpus[i]->facts.index == gpus[other]->facts.index;
    for (size_t i = 0; i < count && is_ambiguous; i++) {
        gpus[i]->facts.index = 0;
        for (size_t other = 0; other < count; other++) {
            int order = strcmp(place_on_bus(gpus[other]), place_on_bus(gpus[i]));
            gpus[i]->facts.index += order < 0 || (order == 0 && other < i);
        }
    }
    return is_ambiguous;
}

static void gather_given_gpus(struct node *node, bool is_renumbered)
{
    const char **given = &node->tally.run.given_gpus;
    struct buffer list = {0};
    bool are_alike = true, are_known = true;
    FOR_EACH_PART (part, node) {
        const char *own = part->tally.run.given_gpus;
        are_alike &= text_is_same(own, *given);
        are_known &= own != NULL;
        buffer_printf(&list, "%s%s", list.size ? "," : "", own ? own : "");
    }
    if (!are_known)
        *given = NULL;
    else if (is_renumbered || !are_alike)
        *given = is_renumbered ? "all" : buffer_text(&list);
    text_list_keep(&node->tally.texts, given);
    buffer_free(&list);
}

/* Several runs may list a process. The one that has it in its tree is believed. */
static void gather_processes(struct tally *into, const struct part *part)
{
    for (size_t i = 0; i < part->tally.process_count; i++) {
        struct process_tally process = part->tally.processes[i];
        size_t at = 0;
        process.facts.gpu = part_gpu_on_node(part, process.facts.gpu);
        while (at < into->process_count && (into->processes[at].facts.gpu != process.facts.gpu ||
                                            into->processes[at].facts.pid != process.facts.pid))
            at++;
        if (at == into->process_count && at < MAX_TALLIED_PROCESSES)
            *ARRAY_APPEND(into->processes, into->process_count) = process;
        else if (at < into->process_count && process.facts.owner == OWNER_JOB)
            into->processes[at] = process;
    }
}

static void gather_events(struct node *node, const struct part *part)
{
    struct tally *into = &node->tally;
    for (size_t i = 0; i < part->tally.event_count; i++) {
        struct event_tally event = part->tally.events[i];
        struct event_record *first = &event.first;
        if (first->kind == EVENT_HOOKS)
            continue;
        first->gpu = first->gpu == UNKNOWN ? UNKNOWN : part_gpu_on_node(part, first->gpu);
        first->time = merge_later(first->time, part->start - node->start);
        size_t at = 0;
        for (; at < into->event_count; at++) {
            const struct event_record *known = &into->events[at].first;
            if (known->kind == first->kind && known->gpu == first->gpu &&
                known->number == first->number && text_is_same(known->name, first->name))
                break;
        }
        if (at < into->event_count)
            into->events[at].count = MAX(into->events[at].count, event.count);
        else if (at < MAX_TALLIED_EVENTS)
            *ARRAY_APPEND(into->events, into->event_count) = event;
    }
}

static double count_processes(const struct tally *tally, int64_t gpu, enum process_owner owner)
{
    double count = 0;
    for (size_t i = 0; i < tally->process_count; i++)
        count += tally->processes[i].facts.gpu == gpu && tally->processes[i].facts.owner == owner;
    return count;
}

static void add_gpu_level(struct level_sum *sum, const struct part *part,
                          const struct gpu_summary *gpu)
{
    static const struct series unknown;
    const struct series *of_gpu = part->levels.of_gpu;
    level_sum_add(sum, of_gpu ? &of_gpu[gpu->tally->facts.number] : &unknown, part->start,
                  gpu->peak_memory);
}

/* Puts the sum of the runs' shares in place of the holder's. */
static void compute_share(struct node *node, struct gpu_summary *merged)
{
    int64_t number = merged->tally->facts.number;
    const struct gpu_summary *held = node->holders[number].gpu;
    struct statistic *busy = &node->tally.gpus[number]->of[METRIC_JOB_UTILIZATION];
    struct level_sum sum = {0};
    double of_job = count_processes(&node->tally, number, OWNER_JOB);
    merged->use = GPU_USED;
    merged->attribution = ATTRIBUTION_NONE;
    merged->memory_doubt = held->memory_doubt;
    merged->peak_at_most = 0;
    merged->is_shared = count_processes(&node->tally, number, OWNER_OTHER) > 0;
    FOR_EACH_PART (part, node) {
        FOR_EACH_GPU (gpu, &part->summary) {
            int64_t own = gpu->tally->facts.number;
            if (part->on_node[own] != number || !is_counted(part, gpu))
                continue;
            const struct statistic *of = gpu->tally->of;
            double siblings = of_job - count_processes(&part->tally, own, OWNER_JOB);
            add_gpu_level(&sum, part, gpu);
            merged->peak_at_most += gpu_summary_peak_limit(gpu);
            merged->may_be_visitors |= gpu->may_be_visitors;
            merged->is_peak_from_allocator |= gpu->is_peak_from_allocator;
            merged->attribution = MAX(merged->attribution, gpu->attribution);
            merged->is_shared |= of[METRIC_OTHERS_COUNT].bin.max > siblings;
            busy->bin.sum += gpu == held ? 0 : of[METRIC_JOB_UTILIZATION].bin.sum;
            busy->bin.weight = MAX(busy->bin.weight, of[METRIC_JOB_UTILIZATION].bin.weight);
        }
    }
    busy->bin.sum = MIN(busy->bin.sum, 100 * busy->bin.weight);
    merged->peak_memory = level_sum_peak(&sum, 0);
    if (merged->peak_memory.is_estimate && sum.term_count > 1 &&
        merged->peak_memory.value > merged->peak_device_memory.value)
        merged->peak_memory.value = merged->peak_device_memory.value;
}

void node_add_gpu_levels(struct level_sum *sum, const struct node *node)
{
    FOR_EACH_PART (part, node) {
        size_t counted = 0;
        FOR_EACH_GPU (gpu, &part->summary)
            counted += is_counted(part, gpu);
        /* A run's own total was read at one instant, so it is more exact than a sum of its GPUs. */
        if (counted > 0 && counted == part->summary.used_gpu_count) {
            level_sum_add(sum, &part->levels.all_gpus, part->start, part->summary.peak_memory);
            continue;
        }
        FOR_EACH_GPU (gpu, &part->summary)
            if (is_counted(part, gpu))
                add_gpu_level(sum, part, gpu);
    }
}

void nodes_sum_hosts(struct summary *into, const struct node *nodes, size_t count,
                     int64_t clock_doubt)
{
    struct level_sum memory = {0};
    into->host_cpu_time = into->disk_read = into->disk_written = (struct measure){0};
    for (const struct node *node = nodes; node < nodes + count; node++) {
        FOR_EACH_PART (part, node) {
            level_sum_add(&memory, &part->levels.host, part->start, part->summary.host_peak_memory);
            measure_add(&into->host_cpu_time, part->summary.host_cpu_time);
            measure_add(&into->disk_read, part->summary.disk_read);
            measure_add(&into->disk_written, part->summary.disk_written);
        }
    }
    into->host_peak_memory = level_sum_peak(&memory, clock_doubt);
    /* Each run counts the pages that it shares with the others. */
    into->host_peak_memory.is_estimate |= memory.term_count > 1;
}

static void compute_summary(struct node *node)
{
    struct summary *summary = &node->summary;
    struct level_sum on_gpus = {0};
    summary_compute(summary, &node->tally);
    for (struct gpu_summary *gpu = summary->gpus; gpu < summary->gpus + summary->gpu_count; gpu++)
        if (node->holders[gpu->tally->facts.number].part)
            compute_share(node, gpu);
    summary_conclude(summary);
    node_add_gpu_levels(&on_gpus, node);
    struct measure total = level_sum_peak(&on_gpus, 0);
    if (summary->absence == ABSENCE_NONE && summary->used_gpu_count > 1 &&
        !isnan(summary->peak_single_memory.value)) {
        total.value = larger_known(total.value, summary->peak_single_memory.value);
        measure_take_doubt(&total, summary->peak_single_memory);
        measure_bound_if(&total, summary->peak_memory.is_lower_bound);
        summary->peak_memory = total;
    }
    nodes_sum_hosts(summary, node, 1, 0);
}

void node_compute(struct node *node)
{
    struct tally *tally = &node->tally;
    struct ending ending = {0};
    size_t gpu_count = find_watchers(node);
    find_holders(node);
    FOR_EACH_PART (part, node) {
        fold_tally(tally, &part->tally, part->start - node->start, true);
        ending_add(&ending, part->tally.has_end ? &part->tally.end : NULL,
                   part->start - node->start);
        gather_processes(tally, part);
        gather_events(node, part);
    }
    tally->has_end = !ending.lacks_end;
    tally->end = ending_result(&ending, false);
    for (size_t number = 0; number < gpu_count; number++)
        copy_gpu(node, number);
    gather_given_gpus(node, renumber_if_ambiguous(tally->gpus, gpu_count));
    compute_summary(node);
}

void node_free(struct node *node)
{
    for (size_t number = 0; number < MAX_GPUS && node->tally.gpus[number]; number++) {
        struct gpu_tally *gpu = node->tally.gpus[number];
        for (size_t place = 0; place < gpu->instance_count; place++)
            free(gpu->instances[place]);
        free((void *)gpu->instances);
        free(gpu);
        node->tally.gpus[number] = NULL;
    }
    fold_free(&node->tally);
}
