#include "live/merged_feed.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "live/row_sum.h"
#include "os/os.h"

#define HAND_OVER_AFTER (5 * SECOND)
#define SUM_PERIOD (250 * MILLISECOND)
#define COARSER_BY 10

struct merged_run {
    struct merged_feed *merged;
    const struct run_place *place;
    struct feed *feed;
    struct levels levels;
};

/* Which run speaks for a GPU, an instance or a machine. */
struct watch {
    const struct merged_run *run;
    int64_t covered_until;
};

struct merged_device {
    struct watch watch;
    struct row_sum job_memory;
    char *uuid; /* of an instance */
};

/* The position in the list is the job's number for a run's steps or allocator. */
struct numbering {
    struct run_number {
        const struct merged_run *run;
        int64_t own;
    } items[MAX_DRAWN_STEPS];
    size_t count, most;
};

struct merged_feed {
    struct feed *feed;
    const struct job_layout *layout;
    struct record_sink sink;
    struct merged_run *runs;
    struct watch *machines; /* for each node */
    struct merged_device gpus[MAX_GPUS], *instances;
    size_t instance_count;
    struct row_sum cpu, memory, machine_memory;
    int64_t summed_at;
    struct numbering steps, allocators;
    struct merge *present; /* borrows from the runs' tallies, so any record outdates it */
    bool is_excerpt;
};

#define FOR_EACH_RUN(run, merged) \
    for (struct merged_run * (run) = (merged)->runs; \
         (run) < (merged)->runs + (merged)->layout->merge.part_count; (run)++)

static void forget_present(struct merged_feed *merged)
{
    struct merge *merge = merged->present;
    if (!merge)
        return;
    for (struct part *part = merge->parts; part < merge->parts + merge->part_count; part++) {
        tally_start(&part->tally);
        part->levels = (struct levels){0};
    }
    merge_free(merge);
    free(merge);
    merged->present = NULL;
}

static const struct summary *summarize(void *context)
{
    struct merged_feed *merged = context;
    size_t count = 0;
    FOR_EACH_RUN(run, merged)
    {
        if (run->feed->tally->is_running == feed_has_ended(run->feed))
            forget_present(merged);
        run->feed->tally->is_running = !feed_has_ended(run->feed);
        count += run->feed->tally->has_run;
    }
    if (merged->present || count == 0)
        return merged->present ? &merged->present->summary : NULL;
    struct merge *merge = merged->present = alloc_zeroed(sizeof *merge);
    merge->parts = alloc_zeroed(count * sizeof *merge->parts);
    FOR_EACH_RUN(run, merged)
    {
        if (!run->feed->tally->has_run)
            continue;
        merge->parts[merge->part_count].tally = *run->feed->tally;
        merge->parts[merge->part_count++].levels = run->levels;
    }
    merge_compute(merge);
    return &merge->summary;
}

static bool is_watcher(struct watch *watch, const struct merged_run *run, int64_t time)
{
    int64_t patience = watch->run && !feed_has_ended(watch->run->feed)
                           ? HAND_OVER_AFTER + 2 * watch->run->feed->state.interval
                           : 0;
    if (watch->run && watch->run != run && time <= watch->covered_until + patience)
        return false;
    *watch = (struct watch){run, MAX(watch->covered_until, time)};
    return true;
}

/* NOBODY if it has none, and gets none. */
static int64_t number_for(struct numbering *numbering, const struct merged_run *run, int64_t own,
                          bool may_add)
{
    for (size_t i = 0; i < numbering->count; i++)
        if (numbering->items[i].run == run && numbering->items[i].own == own)
            return (int64_t)i;
    if (!may_add || numbering->count == numbering->most)
        return NOBODY;
    numbering->items[numbering->count] = (struct run_number){run, own};
    return (int64_t)numbering->count++;
}

static struct merged_device *instance_with(const struct merged_feed *merged, const char *uuid)
{
    for (size_t i = 0; uuid && i < merged->instance_count; i++)
        if (text_is_same(merged->instances[i].uuid, uuid))
            return &merged->instances[i];
    return NULL;
}

static bool renumber_instance(const struct merged_run *run, struct mig_record *mig)
{
    struct merged_feed *merged = run->merged;
    struct merged_device *known = instance_with(merged, mig->uuid);
    mig->gpu = run_place_gpu(run->place, mig->gpu);
    if (!known && mig->uuid && mig->gpu != NOBODY && merged->instance_count < MAX_KEPT_DEVICES) {
        struct row_sum sum = {METRIC_MIG_JOB_MEMORY, mig->gpu, (int64_t)merged->instance_count};
        known = ARRAY_APPEND(merged->instances, merged->instance_count);
        *known = (struct merged_device){.job_memory = sum, .uuid = alloc_text(mig->uuid)};
    }
    mig->number = known ? known->job_memory.instance : NOBODY;
    return known;
}

static bool take_device_row(const struct merged_run *run, struct row_record *row)
{
    struct merged_feed *merged = run->merged;
    enum group group = metrics[row->points[0].metric].group;
    int64_t number = run_place_gpu(run->place, row->gpu);
    struct merged_device *device =
        number == NOBODY || row->process != NOBODY ? NULL : &merged->gpus[number];
    if (group_is_of_mig(group)) {
        const struct device *own =
            gpu_catalog_instance(&run->feed->tally->catalog, row->gpu, row->process);
        device = own ? instance_with(merged, own->mig.uuid) : NULL;
    }
    if (!device || group == GROUP_JOB_UTILIZATION)
        return false;
    if (group == GROUP_SHARE || group == GROUP_MIG_SHARE) {
        row_sum_add(&device->job_memory, run->place->place_on_node, run->feed, row);
        return false;
    }
    row->gpu = device->job_memory.gpu;
    row->process = device->job_memory.instance;
    return is_watcher(&device->watch, run, row->end);
}

/* These return whether the job's feed takes the record as it is then. */
static bool take_row(const struct merged_run *run, struct row_record *row)
{
    struct merged_feed *merged = run->merged;
    size_t position = (size_t)(run - merged->runs), node = run->place->node;
    switch (metrics[row->points[0].metric].group) {
    case GROUP_TREE:
        row_sum_add(&merged->cpu, position, run->feed, row);
        row_sum_add(&merged->memory, position, run->feed, row);
        return false;
    case GROUP_MACHINE:
        if (is_watcher(&merged->machines[node], run, row->end))
            row_sum_add(&merged->machine_memory, node, run->feed, row);
        return false;
    case GROUP_STEPS:
        row->process = number_for(&merged->steps, run, row->process, false);
        return row->process != NOBODY;
    case GROUP_ALLOCATOR:
        row->process = number_for(&merged->allocators, run, row->process, false);
        return row->process != NOBODY;
    default:
        return row->gpu != NOBODY && take_device_row(run, row);
    }
}

static void take_event(const struct merged_run *run, struct record *record)
{
    struct merged_feed *merged = run->merged;
    struct event_record *event = &record->event;
    if (event->gpu != UNKNOWN) {
        event->gpu = run_place_gpu(run->place, event->gpu);
        const struct merged_run *watcher =
            event->gpu == NOBODY ? NULL : merged->gpus[event->gpu].watch.run;
        if (event->gpu == NOBODY ||
            (watcher && watcher != run && event->kind == EVENT_XID &&
             !is_watcher(&merged->gpus[event->gpu].watch, run, event->time)))
            return;
    }
    const char *host = run->place->role.part->node->tally.run.hostname;
    char *text = event->text && host && merged->layout->merge.node_count > 1
                     ? text_format("%s: %s", host, event->text)
                     : NULL;
    event->text = text ? text : event->text;
    record_send(&merged->sink, record);
    free(text);
}

static bool take_other(const struct merged_run *run, struct record *record)
{
    struct merged_feed *merged = run->merged;
    struct phase_record *phase = &record->phase;
    struct allocator_record *allocator = &record->allocator;
    switch (record->type) {
    case RECORD_MIG:
        return renumber_instance(run, &record->mig);
    case RECORD_EVENT:
        take_event(run, record);
        return false;
    case RECORD_PHASE:
        phase->number = number_for(&merged->steps, run, phase->number, !phase->name);
        return phase->number != NOBODY;
    case RECORD_ALLOCATOR:
        allocator->number = number_for(&merged->allocators, run, allocator->number, true);
        return allocator->number != NOBODY;
    default:
        return record->type == RECORD_MARK || record->type == RECORD_OOM;
    }
}

static void take_from_run(void *context, const struct record *record)
{
    struct merged_run *run = context;
    struct merged_feed *merged = run->merged;
    struct record copy = *record;
    if (!merged->is_excerpt) {
        forget_present(merged);
        if (record->type == RECORD_ROW && levels_want(&run->levels, record->row.points[0].metric))
            levels_take(&run->levels, &record->row);
    }
    /* The roles are those of the layout's time, so who stands for a record is decided here. */
    if (record->type == RECORD_ROW) {
        copy.row.start = merge_later(copy.row.start, run_place_start(run->place));
        copy.row.end = merge_later(copy.row.end, run_place_start(run->place));
    } else {
        part_record_for_job(&run->place->role, &copy);
    }
    if (record->type == RECORD_ROW ? take_row(run, &copy.row) : take_other(run, &copy))
        record_send(&merged->sink, &copy);
}

static void send_gpus(struct merged_feed *merged)
{
    const struct merge *merge = &merged->layout->merge;
    int64_t number = 0;
    for (const struct node *node = merge->nodes; node < merge->nodes + merge->node_count; node++) {
        const char *host = node->tally.run.hostname;
        for (size_t i = 0; i < node->summary.gpu_count && number < MAX_GPUS; i++, number++) {
            struct record record = {RECORD_GPU, .gpu = node->summary.gpus[i].tally->facts};
            record.gpu.number = number;
            record_send(&merged->sink, &record);
            if (merge->node_count > 1)
                merged->feed->state.catalog.gpus[number]->node = host ? host : "n/a";
        }
    }
    if (merge->summary.gpu_count <= MAX_GPUS)
        return;
    struct record notice = record_event(EVENT_PROBLEM, 0, NOBODY);
    char *text = text_format("the readings are those of the first %d of the job's %zu GPUs; name a "
                             "node's file for its own. The job's figures and findings cover all",
                             MAX_GPUS, merge->summary.gpu_count);
    notice.event.name = "gpus-left-out";
    notice.event.text = text;
    record_send(&merged->sink, &notice);
    free(text);
}

struct merged_feed *merged_feed_new(struct feed *feed, const struct job_layout *layout,
                                    const struct run_reader *runs, bool has_coarse_sums)
{
    const struct merge *merge = &layout->merge;
    struct merged_feed *merged = alloc_zeroed(sizeof *merged);
    *merged = (struct merged_feed){
        feed,
        layout,
        {feed_take, feed},
        alloc_zeroed(merge->part_count * sizeof *merged->runs),
        alloc_zeroed(merge->node_count * sizeof *merged->machines),
        .cpu = {METRIC_TREE_CPU, NOBODY, NOBODY},
        .memory = {METRIC_TREE_MEMORY, NOBODY, NOBODY},
        .machine_memory = {METRIC_MACHINE_MEMORY, NOBODY, NOBODY, merge->node_count},
        .steps.most = MAX_DRAWN_STEPS,
        .allocators.most = MAX_DRAWN_ALLOCATORS,
    };
    for (int64_t number = 0; number < MAX_GPUS; number++)
        merged->gpus[number].job_memory = (struct row_sum){METRIC_JOB_MEMORY, number, NOBODY};
    for (size_t i = 0; i < merge->part_count; i++) {
        const struct launch_record *launch = &runs[i].follower.outline.launch;
        merged->runs[i] = (struct merged_run){merged, &layout->places[i], runs[i].feed};
        levels_start(&merged->runs[i].levels,
                     merge->part_count * (has_coarse_sums ? COARSER_BY : 1),
                     launch->size > launch->node_count);
        runs[i].feed->listener = merged_feed_sink(merged, i);
    }
    feed->merger = (struct feed_merger){summarize, merged};
    feed->state.node_count = merge->node_count;
    feed_take(feed, &(struct record){RECORD_RUN, .run = merge->tally.run});
    send_gpus(merged);
    return merged;
}

static struct row_sum *sum_at(struct merged_feed *merged, size_t place)
{
    struct row_sum *of_hosts[] = {&merged->cpu, &merged->memory, &merged->machine_memory};
    if (place < COUNT_OF(of_hosts))
        return of_hosts[place];
    place -= COUNT_OF(of_hosts);
    if (place < MAX_GPUS)
        return &merged->gpus[place].job_memory;
    place -= MAX_GPUS;
    return place < merged->instance_count ? &merged->instances[place].job_memory : NULL;
}

static void clear_sums(struct merged_feed *merged)
{
    struct row_sum *sum;
    for (size_t place = 0; (sum = sum_at(merged, place)); place++)
        row_sum_clear(sum);
}

static void send_sums(struct merged_feed *merged, int64_t reached)
{
    struct row_sum *sum;
    for (size_t place = 0; (sum = sum_at(merged, place)); place++)
        row_sum_send(sum, reached, &merged->sink);
}

void merged_feed_advance(struct merged_feed *merged, int64_t reached)
{
    if (reached - SUM_PERIOD < merged->summed_at)
        return;
    merged->summed_at = reached;
    send_sums(merged, reached);
}

void merged_feed_reach_end(struct merged_feed *merged)
{
    struct feed *feed = merged->feed;
    struct ending ending = {0};
    int64_t newest = 0, now = 0;
    bool have_ended = true;
    FOR_EACH_RUN(run, merged)
    {
        const struct tally *tally = run->feed->tally;
        int64_t start = run_place_start(run->place);
        ending_add(&ending, tally->has_end ? &tally->end : NULL, start);
        newest = MAX(newest, merge_later(run->feed->state.newest_time, start));
        now = MAX(now, merge_later(feed_now(run->feed), start));
        have_ended &= feed_has_ended(run->feed);
    }
    send_sums(merged, have_ended || merged->is_excerpt ? NEVER : newest);
    feed->start = os_now() - now;
    feed->is_over = have_ended;
    if (!ending.lacks_end)
        feed_take(feed, &(struct record){RECORD_END, .end = ending_result(&ending, false)});
}

void merged_feed_turn_into_excerpt(struct merged_feed *merged)
{
    merged->is_excerpt = true;
    merged->sink.take = feed_take_history;
    clear_sums(merged);
    for (size_t i = 0; i < MAX_GPUS; i++)
        merged->gpus[i].watch = (struct watch){0};
    for (size_t i = 0; i < merged->instance_count; i++)
        merged->instances[i].watch = (struct watch){0};
    for (size_t i = 0; i < merged->layout->merge.node_count; i++)
        merged->machines[i] = (struct watch){0};
}

struct record_sink merged_feed_sink(const struct merged_feed *merged, size_t run)
{
    return (struct record_sink){take_from_run, &merged->runs[run]};
}

void merged_feed_free(struct merged_feed *merged)
{
    if (!merged)
        return;
    forget_present(merged);
    clear_sums(merged);
    FOR_EACH_RUN(run, merged)
    levels_free(&run->levels);
    for (size_t i = 0; i < merged->instance_count; i++)
        free(merged->instances[i].uuid);
    free(merged->instances);
    free(merged->machines);
    free(merged->runs);
    free(merged);
}
