#include "profile/work.h"

#include <stdlib.h>

#include "base/alloc.h"

#define KINDS (TRACE_COPY + 1)

struct call {
    const struct trace_event *event;
    struct origin origin;
    bool launches, waits;
};

struct builder {
    struct trace *trace;
    struct workload load;
    struct meaning *meanings; /* by name */
    struct call *calls;       /* by thread, and then by start */
    size_t call_count;
    struct trace_events loading;
};

/* An event that a thread is within. */
struct level {
    const struct trace_event *event;
    struct origin origin;
    const struct trace_event *running; /* the innermost operator */
    int64_t end;                       /* no later than that of the level around it */
};

static const struct origin nowhere = {.category = CATEGORY_OTHER};

static struct meaning meaning_in(struct builder *builder, const struct trace_event *event)
{
    /* Inductor's operators have the names of their kernels. */
    struct meaning *known = &builder->meanings[(size_t)event->name * KINDS + event->kind];
    if (!known->is_known)
        *known = meaning_of(names_text(&builder->trace->names, event->name), event->kind);
    return *known;
}

static int by_start(const void *left, const void *right)
{
    return ORDER_OF(((const struct trace_event *)left)->start,
                    ((const struct trace_event *)right)->start);
}

static int by_thread_outermost_first(const void *left, const void *right)
{
    const struct trace_event *a = left, *b = right;
    int order = ORDER_OF(a->thread, b->thread);
    order = order ? order : ORDER_OF(a->start, b->start);
    order = order ? order : ORDER_OF(b->end, a->end);
    order = order ? order : ORDER_OF(a->kind, b->kind);
    return order ? order : ORDER_OF(a->name, b->name);
}

/* The one of these events, which are in order, that holds the time; or NULL. */
static struct trace_event *event_at(const struct trace_events *events, int64_t time)
{
    size_t after = 0;
    for (size_t end = events->count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (events->items[middle].start <= time)
            after = middle + 1;
        else
            end = middle;
    }
    return after > 0 && time < events->items[after - 1].end ? &events->items[after - 1] : NULL;
}

/* The hooks' phases and lines hold for every thread, and are better than what names suggest. */
static struct origin origin_at(struct builder *builder, struct origin origin, int64_t time)
{
    const struct trace *trace = builder->trace;
    const struct trace_event *phase = event_at(&trace->phases, time);
    const struct trace_event *line = event_at(&trace->lines, time);
    if (trace->phases.count > 0)
        origin.phase = phase ? meaning_in(builder, phase).phase : NO_PHASE;
    origin.place = line ? line->name : origin.place;
    return origin;
}

static struct origin origin_within(struct builder *builder, struct origin origin,
                                   const struct trace_event *event)
{
    if (event->kind == TRACE_FRAME) {
        origin.place = event->name;
        return origin;
    }
    struct meaning meaning = meaning_in(builder, event);
    /* An optimizer may run the forward pass through a closure, and backward may repeat it. */
    if (meaning.phase != NO_PHASE && origin.phase != BACKWARD)
        origin.phase = meaning.phase;
    else if (event->has_gradients && (origin.phase == NO_PHASE || origin.phase == OPTIMIZER))
        origin.phase = FORWARD;
    if (meaning.passes_category_on && origin.category == CATEGORY_OTHER)
        origin.category = meaning.category;
    if (event->kind == TRACE_OPERATOR && origin.op == NO_NAME &&
        text_starts_with(names_text(&builder->trace->names, event->name), "aten::"))
        origin.op = event->name;
    if (event->kind == TRACE_OPERATOR && event->amount > 0 && !origin.counted)
        origin.counted = event;
    return origin;
}

static struct work *add_work(struct builder *builder, const struct trace_event *event,
                             struct origin origin)
{
    struct work *work = ARRAY_APPEND(builder->load.works, builder->load.work_count);
    *work =
        (struct work){event->start,       event->end,       UNKNOWN,
                      event->thread,      .origin = origin, .meaning = meaning_in(builder, event),
                      .name = event->name};
    bool is_transfer =
        work->meaning.category == CATEGORY_COMMUNICATION || event->kind == TRACE_COPY;
    if (!is_transfer && origin.phase == OPTIMIZER)
        work->meaning.category = CATEGORY_OPTIMIZER;
    else if (!is_transfer && origin.category != CATEGORY_OTHER)
        work->meaning.category = origin.category;
    return work;
}

static void add_stretch(struct builder *builder, const struct level *level, int64_t start,
                        int64_t end)
{
    if (builder->load.has_gpu || !level->running || end < start)
        return;
    struct work *work = add_work(builder, level->running,
                                 origin_at(builder, level->origin, start + (end - start) / 2));
    work->launched = level->running->start;
    work->start = start;
    work->end = end;
    work->is_counted = level->event == level->running && start == level->running->start;
    work->meaning.is_collective &= work->is_counted;
}

static struct level enter(struct builder *builder, const struct level *outer,
                          const struct trace_event *event)
{
    struct level level = {event, origin_within(builder, outer->origin, event), outer->running,
                          MIN(event->end, outer->end)};
    if (event->kind == TRACE_OPERATOR ||
        (event->kind == TRACE_ANNOTATION && meaning_in(builder, event).is_collective))
        level.running = event;
    if (level.origin.phase == DATA && outer->origin.phase != DATA)
        *ARRAY_APPEND(builder->loading.items, builder->loading.count) = *event;
    /* A line's times are off by a few microseconds, so a call's middle decides. */
    if (event->kind == TRACE_CALL)
        *ARRAY_APPEND(builder->calls, builder->call_count) = (struct call){
            event, origin_at(builder, level.origin, event->start + (event->end - event->start) / 2),
            .waits = meaning_in(builder, event).waits};
    return level;
}

/* Goes through one thread's events with the stack of those that it is within. */
static void follow_thread(struct builder *builder, const struct trace_event *events, size_t count,
                          struct level *stack)
{
    size_t depth = 0;
    int64_t since = 0;
    stack[0] = (struct level){NULL, nowhere, NULL, NEVER};
    for (size_t i = 0; i <= count; i++) {
        int64_t now = i < count ? events[i].start : NEVER;
        for (; depth > 0 && stack[depth].end <= now; since = stack[depth--].end)
            add_stretch(builder, &stack[depth], since, stack[depth].end);
        if (i == count)
            break;
        add_stretch(builder, &stack[depth], since, now);
        stack[depth + 1] = enter(builder, &stack[depth], &events[i]);
        depth++;
        since = now;
    }
}

static void follow_threads(struct builder *builder)
{
    struct trace_events *host = &builder->trace->host;
    struct level *stack = alloc_resize(NULL, (host->count + 1) * sizeof *stack);
    ARRAY_SORT(host->items, host->count, by_thread_outermost_first);
    for (size_t first = 0, end = 0; first < host->count; first = end) {
        while (end < host->count && host->items[end].thread == host->items[first].thread)
            end++;
        follow_thread(builder, &host->items[first], end - first, stack);
    }
    free(stack);
}

struct correlated {
    int64_t correlation; /* first, for compare_integers() */
    struct call *call;
};

static void add_device_work(struct builder *builder)
{
    struct correlated *index = alloc_zeroed((builder->call_count + 1) * sizeof *index);
    for (size_t i = 0; i < builder->call_count; i++)
        index[i] = (struct correlated){builder->calls[i].event->correlation, &builder->calls[i]};
    qsort(index, builder->call_count, sizeof *index, compare_integers);
    FOR_EACH_EVENT (event, builder->trace->device) {
        /* CUPTI gives the time 0 to a kernel that had not finished. */
        if (event->start == 0 && event->end == 0)
            continue;
        const struct correlated *found =
            event->correlation == 0 ? NULL
                                    : bsearch(&event->correlation, index, builder->call_count,
                                              sizeof *index, compare_integers);
        struct work *work = add_work(builder, event, found ? found->call->origin : nowhere);
        work->gpu = event->gpu;
        work->bytes = event->amount;
        work->is_counted = event->kind == TRACE_KERNEL;
        if (found) {
            work->launched = found->call->event->start;
            found->call->launches |= !work->meaning.is_with_host;
            found->call->waits |= work->meaning.waits;
        }
    }
    free(index);
}

/* A watchdog may wait, and another thread may load or copy ahead, without holding anything up. */
static void take_waits(struct builder *builder, const struct call *calls, size_t count,
                       struct trace_events *loading)
{
    struct workload *load = &builder->load;
    bool launches = false;
    for (size_t i = 0; i < count; i++)
        launches |= calls[i].launches;
    for (size_t i = 0; launches && i < count; i++) {
        const struct trace_event *event = calls[i].event;
        if (!calls[i].waits || !interval_has(load->window, event->start))
            continue;
        /* .item() copies and then synchronises, and is one wait. */
        bool goes_on = i > 0 && calls[i - 1].waits && load->wait_count > 0 &&
                       calls[i - 1].event->name != event->name && calls[i].origin.op != NO_NAME &&
                       calls[i - 1].origin.op == calls[i].origin.op &&
                       strstr(names_text(&builder->trace->names, event->name), "Synchronize");
        int64_t start = goes_on ? load->waits[--load->wait_count].start : event->start;
        *ARRAY_APPEND(load->waits, load->wait_count) =
            (struct wait){start, event->end, calls[i].origin, event->name};
    }
    FOR_EACH_EVENT (event, builder->loading)
        if (launches && event->thread == calls->event->thread)
            *ARRAY_APPEND(loading->items, loading->count) = *event;
}

static int by_end(const void *left, const void *right)
{
    return ORDER_OF(((const struct wait *)left)->end, ((const struct wait *)right)->end);
}

static void take_waits_and_loading(struct builder *builder)
{
    struct workload *load = &builder->load;
    struct trace_events loading = {0};
    for (size_t first = 0, end = 0; first < builder->call_count; first = end) {
        while (end < builder->call_count &&
               builder->calls[end].event->thread == builder->calls[first].event->thread)
            end++;
        take_waits(builder, &builder->calls[first], end - first, &loading);
    }
    ARRAY_SORT(load->waits, load->wait_count, by_end);

    bool has_phases = builder->trace->phases.count > 0;
    struct trace_events *chosen = load->has_gpu ? &loading : &builder->loading;
    chosen = has_phases ? &builder->trace->phases : chosen;
    ARRAY_SORT(chosen->items, chosen->count, by_start);
    FOR_EACH_EVENT (event, *chosen)
        if (!has_phases || meaning_in(builder, event).phase == DATA)
            intervals_add(&load->loading, (struct interval){event->start, event->end});
    free(loading.items);
}

/* The profiler itself waits for the GPU as it stops. */
static void drop_last_wait(struct workload *load, const struct trace *trace)
{
    const struct wait *last = load->wait_count > 0 ? &load->waits[load->wait_count - 1] : NULL;
    if (!last || trace->is_from_hooks || !strstr(names_text(&trace->names, last->call), "Device"))
        return;
    for (size_t i = 0; i < load->work_count; i++)
        if (load->works[i].launched > last->start)
            return;
    load->wait_count--;
}

/* A profiler that is stopped right after prof.step() leaves a last step with nothing in it. */
static void count_steps(struct workload *load, const struct trace *trace)
{
    size_t count = trace->steps.count;
    const struct trace_event *steps = trace->steps.items;
    bool is_last_used = trace->is_from_hooks;
    for (size_t i = 0; count > 0 && i < load->work_count; i++)
        is_last_used |= work_time_on_host(&load->works[i]) >= steps[count - 1].start;
    /* With stacks, PyTorch 2.5 shrinks every mark to a moment at its step's end. */
    is_last_used |= count > 1 && steps[count - 1].end - steps[count - 1].start >
                                     (steps->end - steps->start) / 10;
    count -= count > 0 && !is_last_used;
    load->middle_step = load->window;
    if (count == 0)
        return;
    long long first = strtoll(strchr(names_text(&trace->names, steps->name), '#') + 1, NULL, 10);
    load->first_step = MAX(first, 0);
    load->steps = (int64_t)count;
    load->middle_step = (struct interval){count > 1 ? steps[count / 2 - 1].end : steps->start,
                                          steps[count / 2].end};
}

static int by_gpu_then_start(const void *left, const void *right)
{
    const struct work *a = left, *b = right;
    int order = ORDER_OF(a->gpu, b->gpu);
    order = order ? order : ORDER_OF(a->start, b->start);
    return order ? order : ORDER_OF(a->launched, b->launched);
}

struct workload workload_of(struct trace *trace)
{
    struct builder builder = {
        trace,
        {trace->device.count > 0, .first_step = UNKNOWN, .steps = UNKNOWN,
         .window = {-NEVER, NEVER}},
        alloc_zeroed(KINDS * (trace->names.texts.count + 1) * sizeof *builder.meanings)};
    struct workload *load = &builder.load;
    struct trace_events *steps = &trace->steps;
    ARRAY_SORT(steps->items, steps->count, by_start);
    ARRAY_SORT(trace->phases.items, trace->phases.count, by_start);
    ARRAY_SORT(trace->lines.items, trace->lines.count, by_start);
    if (trace->is_from_hooks && steps->count > 0)
        load->window = (struct interval){steps->items->start, steps->items[steps->count - 1].end};

    follow_threads(&builder);
    add_device_work(&builder);
    take_waits_and_loading(&builder);
    drop_last_wait(load, trace);
    count_steps(load, trace);
    ARRAY_SORT(load->works, load->work_count, by_gpu_then_start);
    free(builder.meanings);
    free(builder.calls);
    free(builder.loading.items);
    return *load;
}

void workload_free(struct workload *workload)
{
    free(workload->works);
    free(workload->waits);
    free(workload->loading.items);
}
