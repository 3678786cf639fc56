#include "view/report/merge_charts.h"

#include "findings/findings.h"
#include "model/mig.h"
#include "summary/merge/instances.h"

/* The recording that is being passed to the charts, with job-wide numbers and times. */
struct merged_charts {
    struct charts *charts;
    const struct part *part;
    int64_t first_phase, first_allocator;
};

static void chart_if_room(struct node *node, size_t *gpus, size_t *nodes)
{
    if (node->first_charted != NOBODY || *gpus + node->summary.gpu_count > MAX_GPUS ||
        *nodes == MAX_GPUS)
        return;
    node->first_charted = (int64_t)*gpus;
    *gpus += node->summary.gpu_count;
    ++*nodes;
}

/* Gives the GPUs of the chosen nodes their numbers in the charts, and the others UNKNOWN. */
static void choose_nodes(struct merge *merge)
{
    struct node *const end = merge->nodes + merge->node_count;
    size_t gpus = 0, nodes = 0;
    for (struct node *node = merge->nodes; node < end; node++)
        node->first_charted = NOBODY;
    chart_if_room(merge->nodes, &gpus, &nodes);
    struct findings findings = findings_compute(&merge->summary);
    for (size_t i = 0; i < findings.count; i++)
        for (struct node *node = merge->nodes; node < end; node++)
            if (text_is_same(findings.items[i].hostname, node->tally.run.hostname))
                chart_if_room(node, &gpus, &nodes);
    findings_free(&findings);
    struct gpu_summary *gpu = merge->summary.gpus;
    int64_t instances = 0;
    for (struct node *node = merge->nodes; node < end; node++) {
        chart_if_room(node, &gpus, &nodes);
        if (node->first_charted != NOBODY)
            node_number_instances(node, &instances);
        for (size_t i = 0; i < node->summary.gpu_count; i++, gpu++)
            gpu->chart_number = node->first_charted == NOBODY
                                    ? UNKNOWN
                                    : node->first_charted + gpu->tally->facts.number;
    }
    merge->charted_node_count = nodes;
}

/* A GPU's number in the charts. NOBODY if another part's rows of that group are charted for it. */
static int64_t charted_gpu(const struct part *part, int64_t gpu, enum group group)
{
    int64_t number = part_gpu_on_node(part, gpu);
    if (number == NOBODY)
        return NOBODY;
    const struct node *node = part->node;
    const struct part *holder = group == GROUP_SHARE ? node->holders[number].part : NULL;
    return part == (holder ? holder : node->watchers[number].part) ? node->first_charted + number
                                                                   : NOBODY;
}

static int64_t renumbered(int64_t number, int64_t first, size_t count)
{
    return (uint64_t)number < count ? first + number : NOBODY;
}

static int64_t phase_number(const struct merged_charts *merged, int64_t number)
{
    return renumbered(number, merged->first_phase, merged->part->tally.probes.phase_count);
}

static int64_t allocator_number(const struct merged_charts *merged, int64_t number)
{
    return renumbered(number, merged->first_allocator, merged->part->tally.probes.allocator_count);
}

/* The hosts' rows are left out, since host_charts.c adds them up. */
static bool renumber_row(const struct merged_charts *merged, struct row_record *row)
{
    const struct part *part = merged->part;
    enum group group = metrics[row->points[0].metric].group;
    int64_t gpu = NOBODY, subject = NOBODY;
    if (group == GROUP_STEPS)
        subject = phase_number(merged, row->process);
    else if (group == GROUP_ALLOCATOR)
        subject = allocator_number(merged, row->process);
    else if (group_is_of_mig(group))
        subject = part_charted_instance(part, row);
    else if (row->process == NOBODY)
        gpu = charted_gpu(part, row->gpu, group);
    if (group_is_of_mig(group) && subject != NOBODY)
        gpu = part->node->first_charted + part->on_node[row->gpu];
    row->gpu = gpu;
    row->process = subject;
    return gpu != NOBODY || subject != NOBODY;
}

/* Returns false for what is not charted. */
static bool renumber_and_shift(const struct merged_charts *merged, struct record *record)
{
    int64_t shift = merged->part->start;
    switch (record->type) {
    case RECORD_ROW:
        record->row.start += shift;
        record->row.end += shift;
        return renumber_row(merged, &record->row);
    case RECORD_SPAN:
        record->span.phase = phase_number(merged, record->span.phase);
        record->span.start = merge_later(record->span.start, shift);
        record->span.end = merge_later(record->span.end, shift);
        return true;
    case RECORD_PHASE:
        record->phase.number = phase_number(merged, record->phase.number);
        return true;
    case RECORD_ALLOCATOR:
        record->allocator.number = allocator_number(merged, record->allocator.number);
        return true;
    case RECORD_MARK:
        record->mark.time = merge_later(record->mark.time, shift);
        return true;
    case RECORD_PEAK:
        record->peak.time = merge_later(record->peak.time, shift);
        return true;
    case RECORD_OOM:
        record->oom.time = merge_later(record->oom.time, shift);
        return true;
    case RECORD_EVENT:
        record->event.time = merge_later(record->event.time, shift);
        record->event.gpu = charted_gpu(merged->part, record->event.gpu, GROUP_SENSORS);
        return record->event.gpu != NOBODY;
    default:
        return record->type == RECORD_RUN;
    }
}

static void take(void *context, const struct record *record)
{
    const struct merged_charts *merged = context;
    struct record moved = *record;
    if (renumber_and_shift(merged, &moved))
        charts_take(merged->charts, &moved);
}

bool merge_charts(struct charts *charts, struct merge *merge, struct redactor *redactor,
                  struct error *err)
{
    struct merged_charts merged = {charts};
    bool met_damage;
    choose_nodes(merge);
    for (const struct part *part = merge->parts; part < merge->parts + merge->part_count; part++) {
        if (part->node->first_charted == NOBODY)
            continue;
        merged.part = part;
        if (!redactor_read(redactor, part->path, &(struct record_sink){take, &merged}, &met_damage,
                           err))
            return false;
        merged.first_phase += (int64_t)part->tally.probes.phase_count;
        merged.first_allocator += (int64_t)part->tally.probes.allocator_count;
    }
    return true;
}
