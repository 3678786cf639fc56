#include "profile/analysis.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "profile/sums.h"
#include "profile/timeline.h"

#define MOST_KERNELS 256
#define MOST_PLACES 32
#define MOST_COLLECTIVES 4096
#define LONGEST_TEXT 512

/* One device's. */
struct analysis {
    struct trace *trace;
    const struct workload *load;
    struct profile_record profile;
    struct sums lists[PART_OF_COPIES + 1];
    struct intervals computing, communicating, copying, copying_pageable;
    struct interval *collectives; /* the launch, and the duration */
    size_t collective_count;
    double off_tensor_cores;
    uint32_t *short_names; /* by the name's number */
    bool *is_counted;      /* by the operator's place in the trace */

    struct profile_part_record *parts;
    size_t part_count;
    struct text_list texts;
};

static int64_t bounded(double number)
{
    return nearest_integer(MIN(number, 4e18));
}

static uint32_t short_name_of(struct analysis *analysis, uint32_t name)
{
    struct names *names = &analysis->trace->names;
    if (analysis->short_names[name] == NO_NAME) {
        struct buffer text = {0};
        kernel_add_short_name(&text, names_text(names, name));
        analysis->short_names[name] = names_number(names, slice_of(buffer_text(&text)));
        buffer_free(&text);
    }
    return analysis->short_names[name];
}

static void add_flops(struct analysis *analysis, struct total *total, const struct work *work)
{
    const struct trace_event *op = work->origin.counted;
    if (!op || work->meaning.category > CATEGORY_ATTENTION)
        return;
    bool *is_counted = &analysis->is_counted[op - analysis->trace->host.items];
    total->flops += *is_counted ? 0 : (double)op->amount;
    total->flop_time += (double)(work->end - work->start);
    *is_counted = true;
}

static void add_to_lists(struct analysis *analysis, const struct work *work)
{
    struct sums *lists = analysis->lists;
    const struct origin *origin = &work->origin;
    struct total_key category = {.group = work->meaning.category};
    add_flops(analysis, sums_add_work(&lists[PART_OF_CATEGORIES], category, work), work);
    sums_add_work(&lists[PART_OF_PHASES], (struct total_key){.group = origin->phase}, work);
    if (origin->place != NO_NAME)
        sums_add_work(&lists[PART_OF_LINES], (struct total_key){.place = origin->place}, work);
    if (work->meaning.is_pageable)
        sums_add_work(&lists[PART_OF_COPIES],
                      (struct total_key){work->name, origin->op, origin->place}, work);
    if (!analysis->load->has_gpu)
        sums_add_work(&lists[PART_OF_KERNELS], (struct total_key){work->name}, work);
    else if (work->is_counted)
        sums_add_work(&lists[PART_OF_KERNELS],
                      (struct total_key){short_name_of(analysis, work->name)}, work);
}

static void add_work(struct analysis *analysis, const struct work *work)
{
    struct interval when = {work->start, work->end};
    const struct meaning *meaning = &work->meaning;
    add_to_lists(analysis, work);
    analysis->profile.count += work->is_counted;
    if (meaning->is_off_tensor_cores)
        analysis->off_tensor_cores += (double)(when.end - when.start);
    if (meaning->is_collective)
        *ARRAY_APPEND(analysis->collectives, analysis->collective_count) =
            (struct interval){work_time_on_host(work), when.end - when.start};
    if (meaning->is_pageable)
        intervals_add(&analysis->copying_pageable, when);
    if (meaning->category == CATEGORY_COMMUNICATION)
        intervals_add(&analysis->communicating, when);
    else
        intervals_add(meaning->is_with_host ? &analysis->copying : &analysis->computing, when);
}

static void add_waits(struct analysis *analysis, const struct idleness *idleness)
{
    const struct workload *load = analysis->load;
    for (const struct wait *wait = load->waits; wait && wait < load->waits + load->wait_count;
         wait++) {
        /* cudaFree waits too, but libraries also call it to start up, which can take seconds. */
        bool frees = text_ends_with(names_text(&analysis->trace->names, wait->call), "Free");
        double time = frees ? (double)intervals_within(&idleness->busy,
                                                       (struct interval){wait->start, wait->end})
                            : (double)wait->end - (double)wait->start;
        if (frees && time == 0)
            continue;
        struct total_key key = {wait->call, wait->origin.op, wait->origin.place};
        struct total *total = sums_at(&analysis->lists[PART_OF_SYNCS], key);
        total->time += time;
        total->count++;
    }
}

/* A path keeps its end. */
static const char *kept(struct analysis *analysis, struct slice text, bool keeps_end)
{
    size_t size = MIN(text.size, LONGEST_TEXT);
    text_list_add(&analysis->texts, text.at + (keeps_end ? text.size - size : 0), size);
    return analysis->texts.items[analysis->texts.count - 1];
}

static const char *kept_name(struct analysis *analysis, uint32_t name)
{
    const char *text = names_text(&analysis->trace->names, name);
    return text ? kept(analysis, slice_of(text), false) : NULL;
}

static struct profile_part_record *add_part(struct analysis *analysis, enum profile_part_kind kind,
                                            double total)
{
    struct profile_part_record *part = ARRAY_APPEND(analysis->parts, analysis->part_count);
    *part = (struct profile_part_record){analysis->profile.number,
                                         kind,
                                         UNKNOWN,
                                         UNKNOWN,
                                         bounded(total),
                                         UNKNOWN,
                                         UNKNOWN,
                                         UNKNOWN,
                                         .line = UNKNOWN,
                                         .is_line_exact = UNKNOWN,
                                         .stream = UNKNOWN};
    return part;
}

/* From "FILE(LINE): FUNCTION". A file's name may have such signs too, and a function's has not. */
static void set_place(struct analysis *analysis, struct profile_part_record *part, uint32_t place)
{
    const char *text = names_text(&analysis->trace->names, place), *close = NULL;
    for (const char *at = text; at && (at = strstr(at, "): ")); at++)
        close = at;
    const char *open = close;
    while (open && open > text && *open != '(')
        open--;
    if (!open || *open != '(')
        return;
    long long line = strtoll(open + 1, NULL, 10);
    part->file = kept(analysis, (struct slice){text, (size_t)(open - text)}, true);
    part->function = kept(analysis, slice_of(close + strlen("): ")), false);
    part->line = line > 0 ? line : UNKNOWN;
    part->is_line_exact = analysis->trace->lines.count > 0;
}

static enum category main_category(const struct total *total)
{
    enum category chosen = CATEGORY_OTHER;
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        chosen = total->by_category[category] > total->by_category[chosen] ? category : chosen;
    return chosen;
}

/* What is beyond the most goes into a last entry without a name, so that the list adds up. */
static void add_list(struct analysis *analysis, enum profile_part_kind kind, size_t most)
{
    struct sums *list = &analysis->lists[kind];
    struct total rest = {0};
    sums_sort(list);
    for (size_t i = most; i < list->count; i++) {
        rest.time += list->items[i].time;
        rest.count += list->items[i].count;
        rest.bytes += list->items[i].bytes;
    }
    for (size_t i = 0; i < MIN(list->count, most + 1); i++) {
        const struct total *total = i < most ? &list->items[i] : &rest;
        struct profile_part_record *part = add_part(analysis, kind, total->time);
        part->count = kind == PART_OF_IDLE ? UNKNOWN : bounded(total->count);
        part->group = kind == PART_OF_KERNELS ? main_category(total) : total->key.group;
        part->name = kept_name(analysis, total->key.name);
        part->op = kept_name(analysis, total->key.op ? total->key.op : total->op);
        part->bytes = total->bytes > 0 ? bounded(total->bytes) : UNKNOWN;
        part->flops = total->flops > 0 ? bounded(total->flops) : UNKNOWN;
        part->flop_time = total->flops > 0 ? bounded(total->flop_time) : UNKNOWN;
        set_place(analysis, part, total->key.place);
    }
    sums_free(list);
}

static void add_parts(struct analysis *analysis, const struct step_timeline *timeline)
{
    for (enum profile_part_kind kind = PART_OF_KERNELS; kind <= PART_OF_COPIES; kind++)
        add_list(analysis, kind, kind == PART_OF_KERNELS ? MOST_KERNELS : MOST_PLACES);
    /* With more, the ranks are not compared. */
    size_t count = analysis->collective_count <= MOST_COLLECTIVES ? analysis->collective_count : 0;
    ARRAY_SORT(analysis->collectives, count, compare_integers);
    for (size_t i = 0; i < count; i++)
        add_part(analysis, PART_OF_COLLECTIVES, (double)analysis->collectives[i].end);
    for (size_t i = 0; i < timeline->row_count; i++) {
        const struct timeline_row *row = &timeline->rows[i];
        struct profile_part_record *part = add_part(analysis, PART_OF_TIMELINE, (double)row->total);
        part->stream = row->stream;
        part->cells = row->cells;
    }
}

static void fill_profile(struct analysis *analysis, const struct idleness *idleness, uint8_t gpu)
{
    const struct trace *trace = analysis->trace;
    const struct workload *load = analysis->load;
    struct profile_record *profile = &analysis->profile;
    profile->first_step = load->first_step;
    profile->steps = load->steps;
    profile->untraced_step = trace->untraced_step;
    profile->span = idleness->span.end - idleness->span.start;
    profile->busy = intervals_length(&idleness->busy);
    profile->computing = intervals_length(&analysis->computing);
    profile->exposed_communication =
        intervals_outside(&analysis->communicating, &analysis->computing);
    profile->gpu = profile->capability = profile->idle_for_host = UNKNOWN;
    profile->exposed_copies = profile->exposed_pageable = profile->off_tensor_cores = UNKNOWN;
    if (!load->has_gpu)
        return;
    profile->gpu = gpu;
    profile->gpu_name = kept_name(analysis, trace->gpus[gpu].name);
    profile->capability = trace->gpus[gpu].capability > 0 ? trace->gpus[gpu].capability : UNKNOWN;
    profile->idle_for_host = idleness->for_host;
    profile->exposed_copies = intervals_outside(&analysis->copying, &analysis->computing);
    profile->exposed_pageable =
        intervals_outside(&analysis->copying_pageable, &analysis->computing);
    profile->off_tensor_cores = bounded(analysis->off_tensor_cores);
}

static void send_profile(struct analysis *analysis, const struct work *works, size_t count,
                         const struct idleness *idleness, struct record_sink sink)
{
    const struct workload *load = analysis->load;
    struct step_timeline timeline = {0};
    for (const struct work *work = works; work < works + count; work++)
        if (interval_has(load->window, work_time_on_host(work)))
            add_work(analysis, work);
    add_waits(analysis, idleness);
    for (uint32_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        sums_at(&analysis->lists[PART_OF_IDLE], (struct total_key){.group = cause})->time =
            (double)idleness->by_cause[cause];
    step_timeline_draw(&timeline, load, works, count, idleness);
    add_parts(analysis, &timeline);
    fill_profile(analysis, idleness, works->gpu);
    analysis->profile.timeline_span = timeline.span;
    analysis->profile.part_count = (int64_t)analysis->part_count;

    record_send(&sink, &(struct record){RECORD_PROFILE, .profile = analysis->profile});
    for (size_t i = 0; i < analysis->part_count; i++)
        record_send(&sink,
                    &(struct record){RECORD_PROFILE_PART, .profile_part = analysis->parts[i]});
}

static void analysis_free(struct analysis *analysis)
{
    free(analysis->computing.items);
    free(analysis->communicating.items);
    free(analysis->copying.items);
    free(analysis->copying_pageable.items);
    free(analysis->collectives);
    free(analysis->parts);
    text_list_free(&analysis->texts);
}

size_t trace_analyse(struct trace *trace, struct profile_record given, struct record_sink sink)
{
    struct workload load = workload_of(trace);
    uint32_t *short_names = alloc_zeroed((trace->names.texts.count + 1) * sizeof *short_names);
    bool *is_counted = alloc_zeroed(trace->host.count + 1);
    size_t sent = 0;
    for (size_t first = 0, end = 0; first < load.work_count; first = end) {
        while (end < load.work_count && load.works[end].gpu == load.works[first].gpu)
            end++;
        struct idleness idleness = idleness_of(&load, &load.works[first], end - first);
        struct analysis analysis = {trace, &load, given, .short_names = short_names,
                                    .is_counted = is_counted};
        analysis.profile.number += (int64_t)sent;
        if (idleness.span.end > idleness.span.start) {
            send_profile(&analysis, &load.works[first], end - first, &idleness, sink);
            sent++;
        }
        analysis_free(&analysis);
        idleness_free(&idleness);
    }
    free(short_names);
    free(is_counted);
    workload_free(&load);
    return sent;
}
