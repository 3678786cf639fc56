#include "summary/merge/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "summary/merge/clocks.h"
#include "summary/merge/node.h"

/* How far the clocks of a cluster's nodes are assumed to differ at most. */
#define CLOCK_DOUBT (100 * MILLISECOND)

void part_take(void *context, const struct record *record)
{
    struct part *part = context;
    if (record->type == RECORD_ROW && levels_want(&part->levels, record->row.points[0].metric))
        levels_take(&part->levels, &record->row);
    tally_take(&part->tally, record);
}

/* A pid_space is the boot's id, a slash and the namespace. */
static bool is_same_boot(const char *a, const char *b)
{
    return a && b && strncmp(a, b, strcspn(a, "/") + 1) == 0;
}

/* Containers give one machine several names. A common boot and a common GPU then tell. */
static bool share_a_machine(const struct part *a, const struct part *b)
{
    const struct run_record *one = &a->tally.run, *other = &b->tally.run;
    if (text_is_same(one->hostname, other->hostname))
        return true;
    if (!is_same_boot(one->pid_space, other->pid_space))
        return false;
    FOR_EACH_GPU (gpu, &a->summary)
        if (summary_gpu_with(&b->summary, gpu->tally->facts.uuid)->uuid)
            return true;
    return false;
}

static void find_nodes(struct merge *merge)
{
    /* Room for the most, since a summary cannot be moved. Untouched pages take no memory. */
    merge->nodes = alloc_zeroed(merge->part_count * sizeof *merge->nodes);
    for (struct part *part = merge->parts; part < merge->parts + merge->part_count; part++) {
        struct node *node = merge->nodes, *end = node + merge->node_count;
        summary_compute(&part->summary, &part->tally);
        while (node < end && !share_a_machine(part, node->first_part))
            node++;
        merge->node_count += node == end;
        part->node = node;
        node->part_count++;
        struct part **last = &node->first_part;
        while (*last)
            last = &(*last)->next;
        *last = part;
    }
}

static void add_range(struct buffer *out, int64_t first, int64_t end)
{
    if (end > first)
        buffer_printf(out, "%s%" PRId64, out->size ? ", " : "", first);
    if (end > first && end - 1 > first)
        buffer_printf(out, "-%" PRId64, end - 1);
}

static void find_missing(struct merge *merge)
{
    const struct launch_record *launch = &merge->parts[0].tally.run.launch;
    int64_t parts = (int64_t)merge->part_count, nodes = (int64_t)merge->node_count, next = 0;
    merge->missing_count = launch->size > 0 ? MAX(launch->size - parts, 0) : UNKNOWN;
    merge->missing_nodes = launch->node_count > 0 ? MAX(launch->node_count - nodes, 0) : UNKNOWN;
    if (merge->missing_count == 0)
        merge->missing_nodes = 0;
    if (merge->missing_count <= 0 || launch->rank < 0)
        return;
    for (size_t i = 0; i < merge->part_count; i++) {
        int64_t rank = CLAMP(merge->parts[i].tally.run.launch.rank, 0, launch->size - 1);
        add_range(&merge->missing, next, rank);
        next = MAX(next, rank + 1);
    }
    add_range(&merge->missing, next, launch->size);
}

static void compute_tally(struct merge *merge, int64_t started_at)
{
    struct tally *tally = &merge->tally;
    for (struct node *node = merge->nodes; node < merge->nodes + merge->node_count; node++) {
        node_compute(node);
        node->tally.run.started_at = merge_later(started_at, node->start);
        fold_tally(tally, &node->tally, node->start, false);
        node->tally.run.launch = NO_LAUNCH;
    }
    for (const struct part *at = merge->parts; at < merge->parts + merge->part_count; at++)
        ending_add(&merge->ending, at->tally.has_end ? &at->tally.end : NULL, at->start);
    tally->run.started_at = started_at;
    tally->run.hostname = merge->node_count > 1 ? NULL : tally->run.hostname;
    tally->has_end = !merge->ending.lacks_end && merge->missing_count <= 0;
    tally->end = ending_result(&merge->ending, merge->missing_count > 0);
}

static void gather_nodes(struct merge *merge)
{
    struct summary *job = &merge->summary;
    size_t count = 0;
    for (size_t i = 0; i < merge->node_count; i++)
        count += merge->nodes[i].summary.gpu_count;
    job->gpus = alloc_zeroed((count + 1) * sizeof *job->gpus);
    job->absence = ABSENCE_CERTAIN;
    job->merge = merge;
    job->first_run = &merge->parts[0].summary;
    job->nodes = (const struct summary **)alloc_zeroed(merge->node_count * sizeof(void *));
    job->lacks_runs = merge->missing_count > 0;
    for (const struct part *at = merge->parts; at < merge->parts + merge->part_count; at++)
        job->lacks_runs |= !at->tally.has_end && !at->tally.is_running && merge->part_count > 1;
    for (size_t i = 0; i < merge->node_count; i++) {
        const struct summary *node = &merge->nodes[i].summary;
        job->nodes[job->node_count++] = node;
        job->job_went_on |= node->job_went_on;
        memcpy(job->gpus + job->gpu_count, node->gpus, node->gpu_count * sizeof *job->gpus);
        job->gpu_count += node->gpu_count;
        job->used_gpu_count += node->used_gpu_count;
        job->attribution = MAX(job->attribution, node->attribution);
        if (node->absence == ABSENCE_NONE || job->absence == ABSENCE_CERTAIN)
            job->absence = node->absence;
    }
}

static void compute_totals(struct merge *merge)
{
    struct summary *job = &merge->summary;
    struct level_sum on_gpus = {0};
    struct measure single = {0}, energy = {0};
    double fullest_node = 0;
    bool lacks_gpus = job->lacks_runs, has_bounded_total = false;
    int64_t doubt = merge->node_count > 1 ? CLOCK_DOUBT : 0;
    for (const struct node *at = merge->nodes; at < merge->nodes + merge->node_count; at++) {
        const struct summary *node = &at->summary;
        lacks_gpus |= !summary_knows_use(node);
        if (node->absence != ABSENCE_NONE)
            continue;
        node_add_gpu_levels(&on_gpus, at);
        measure_raise(&single, node->peak_single_memory);
        job->lacks_part |= node->lacks_part;
        has_bounded_total |= node->peak_memory.is_lower_bound;
        fullest_node = larger_known(fullest_node, node->peak_memory.value);
        measure_add(&energy, node->energy);
    }
    struct measure total = level_sum_peak(&on_gpus, doubt);
    total.value = isnan(single.value) ? single.value : larger_known(total.value, fullest_node);
    measure_take_doubt(&total, single);
    measure_bound_if(&total, has_bounded_total);
    job->lacks_part |= lacks_gpus;
    nodes_sum_hosts(job, merge->nodes, merge->node_count, doubt);
    summary_bound_host(job, job->lacks_runs);

    /* What is missing may have used a GPU. */
    if (job->absence == ABSENCE_CERTAIN && job->lacks_runs)
        job->absence = ABSENCE_UNMEASURED;
    job->peak_memory = merge->node_count > 1 ? total : merge->nodes->summary.peak_memory;
    job->peak_single_memory = single;
    job->energy = energy;
    struct measure *all[] = {&job->peak_memory, &job->peak_single_memory, &job->energy};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        measure_bound_if(all[i], lacks_gpus);
        if (!summary_knows_use(job))
            *all[i] = MEASURE_UNKNOWN;
    }
}

void merge_compute(struct merge *merge)
{
    find_nodes(merge);
    find_missing(merge);
    compute_tally(merge, clocks_align(merge->nodes, merge->node_count));
    summary_compute(&merge->summary, &merge->tally);
    gather_nodes(merge);
    compute_totals(merge);
}

void merge_free(struct merge *merge)
{
    for (size_t i = 0; i < merge->node_count; i++)
        node_free(&merge->nodes[i]);
    for (size_t i = 0; i < merge->part_count; i++) {
        tally_free(&merge->parts[i].tally);
        levels_free(&merge->parts[i].levels);
    }
    fold_free(&merge->tally);
    buffer_free(&merge->missing);
    free(merge->summary.gpus);
    free((void *)merge->summary.nodes);
    free(merge->nodes);
    free(merge->parts);
}
