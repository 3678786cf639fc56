/*
 * Anything in the job can overwrite the channel, so every index and size that is used here lives
 * in private memory, and the lane only gets copies.
 */
#include "lanes.h"

/* Each kind has its own limit, so that a flood of NVTX names cannot crowd out the others. */
#define NAMES_OF_A_KIND 500
#define NAME_BUCKETS (2 * LANE_NAMES)

/* Only its owner writes to a lane, so these avoid the locked instructions of `=` and `+=`. */
#define PUT(field, value) atomic_store_explicit(&(field), value, memory_order_release)
#define GET(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define ADD(field, amount) PUT(field, (int64_t)((uint64_t)GET(field) + (uint64_t)(amount)))

struct open_phase {
    uint64_t key;
    int32_t name;
    bool is_read;
    int64_t start, allocated, reserved, peak, peak_at_most;
};

/* One thread's private state for its lane in one channel. */
struct writer {
    uint64_t generation;
    struct lane *lane;
    int32_t thread_id; /* 0 while it waits for another thread */
    size_t depth;
    size_t forgotten; /* phases that are no longer on the stack, but whose ends are no mistake */
    int64_t span_count, last_peak, resets_seen;
    int64_t last_step[STEPS_BATCH + 1];
    int32_t name_count, names_of[STEPS_BATCH + 1], other_name;
    struct open_phase open[LANE_DEPTH];
    uint64_t hashes[NAME_BUCKETS];
    int16_t names[NAME_BUCKETS];
};

/* A thread that ends hands its lanes to the next, so a stream of short threads needs few. */
struct thread {
    struct thread *next_spare;
    struct writer *writers[MAX_LINKS];
    struct link_window lanes[MAX_LINKS];
    struct log_windows logs;
};

static _Thread_local struct thread *own_thread;
static struct thread *spare_threads;

/* How often the job has reset the peak counter, and the highest peak that it wiped out. */
static _Atomic int64_t reset_count, highest_reset_peak;

static const struct allocator_levels unread = {-1, -1, -1};

struct phase_name lanes_name(enum phase_kind kind, const char *text)
{
    size_t size = text_fitting(text, NAME_SIZE);
    uint64_t hash = hash_bytes(kind, text, size);
    return (struct phase_name){kind, text, size, hash ? hash : 1};
}

static struct thread *start_thread(void)
{
    system_lock();
    struct thread *thread = spare_threads;
    spare_threads = thread ? thread->next_spare : NULL;
    system_unlock();
    thread = thread ? thread : system_allocate(sizeof *thread);
    if (thread)
        system_watch_thread(thread);
    return own_thread = thread;
}

void lanes_post(enum log_id log, int64_t time, const void *message, size_t size)
{
    struct thread *thread = own_thread || links.count == 0 ? own_thread : start_thread();
    links_post(thread ? &thread->logs : NULL, log, time, message, size);
}

static bool claim_lane(struct writer *writer, const struct link *link, struct link_window *window)
{
    for (size_t i = 0; i < LANE_COUNT; i++) {
        _Atomic int32_t *owner = &link->channel->lane_owner[i];
        if (GET(*owner) != 0 || !atomic_compare_exchange_strong(owner, &(int32_t){0}, system_pid()))
            continue;
        struct lane *lane = (void *)links_move_window(link, window, lane_offset(i), LANE_SIZE);
        if (!lane) {
            *owner = 0;
            return false;
        }
        size_t forgotten = writer->forgotten + writer->depth;
        memset(writer, 0, sizeof *writer);
        writer->generation = link->generation;
        writer->lane = lane;
        writer->forgotten = forgotten;
        writer->other_name = -1;
        PUT(writer->lane->rank, links.rank);
        PUT(writer->lane->magic, CHANNEL_MAGIC);
        return true;
    }
    return false;
}

/* NULL if there is no lane to be had. */
static struct writer *writer_for(const struct link *link)
{
    struct thread *thread = own_thread ? own_thread : start_thread();
    if (!thread)
        return NULL;
    ptrdiff_t at = link - links.all;
    if (!thread->writers[at])
        thread->writers[at] = system_allocate(sizeof(struct writer));
    struct writer *writer = thread->writers[at];
    if (!writer ||
        (writer->generation != link->generation && !claim_lane(writer, link, &thread->lanes[at])))
        return NULL;
    if (writer->thread_id == 0)
        writer->thread_id = system_thread();
    PUT(writer->lane->rank, links.rank);
    return writer;
}

/* For a call that completes a phase or a step, which is lost without a lane. */
static struct writer *writer_or_count(const struct link *link)
{
    struct writer *writer = writer_for(link);
    if (!writer)
        link->channel->laneless++;
    return writer;
}

static int32_t publish_name(struct writer *writer, const struct phase_name *name)
{
    struct lane_total *total = &writer->lane->totals[writer->name_count];
    total->kind = name->kind;
    memcpy(total->name, name->text, name->size);
    PUT(total->peak, -1);
    PUT(total->peak_at_most, -1);
    writer->names_of[name->kind]++;
    PUT(writer->lane->name_count, writer->name_count + 1);
    return writer->name_count++;
}

static int32_t find_name(struct writer *writer, const struct phase_name *name)
{
    size_t bucket = name->hash % COUNT_OF(writer->hashes);
    for (; writer->hashes[bucket]; bucket = (bucket + 1) % COUNT_OF(writer->hashes))
        if (writer->hashes[bucket] == name->hash)
            return writer->names[bucket];

    if (writer->names_of[name->kind] < NAMES_OF_A_KIND && writer->name_count < LANE_NAMES - 1) {
        writer->hashes[bucket] = name->hash;
        return writer->names[bucket] = (int16_t)publish_name(writer, name);
    }
    if (writer->other_name < 0)
        writer->other_name = publish_name(writer, &(struct phase_name){PHASE_OTHER, "", 0, 0});
    return writer->other_name;
}

/*
 * We never reset the allocator's peak counter. If it has moved since the last reading, every open
 * phase has reached it. If not, it is only an upper bound on their peaks.
 */
static void credit_open_phases(struct writer *writer, const struct allocator_levels *reading)
{
    if (!reading || reading->allocated < 0)
        return;
    int64_t reached = reading->peak != writer->last_peak ? reading->peak : reading->allocated;
    int64_t at_most = reading->peak, resets = reset_count;
    if (resets != writer->resets_seen) /* by another thread */
        at_most = MAX(at_most, highest_reset_peak);
    for (struct open_phase *open = writer->open; open < writer->open + writer->depth; open++) {
        if (open->is_read) {
            open->peak = MAX(open->peak, reached);
            open->peak_at_most = MAX(open->peak_at_most, at_most);
        }
    }
    writer->last_peak = reading->peak;
    writer->resets_seen = resets;
}

static void add_span(struct writer *writer, const struct open_phase *phase, int64_t end,
                     const struct allocator_levels *after)
{
    struct lane *lane = writer->lane;
    atomic_thread_fence(memory_order_release);
    lane->spans[(uint64_t)writer->span_count % LANE_SPANS] = (struct lane_span){
        phase->name,      writer->thread_id, phase->start,     end,
        phase->allocated, phase->reserved,   after->allocated, after->reserved,
    };
    PUT(lane->span_count, ++writer->span_count);
    ADD(lane->totals[phase->name].time, end - phase->start);
}

static void add_phase(struct writer *writer, const struct open_phase *phase, int64_t end,
                      const struct allocator_levels *after)
{
    struct lane_total *total = &writer->lane->totals[phase->name];
    add_span(writer, phase, end, after);
    if (phase->peak_at_most >= 0) {
        PUT(total->peak_at_most, MAX(GET(total->peak_at_most), phase->peak_at_most));
        PUT(total->peak, MAX(GET(total->peak), phase->peak));
    }
    if (phase->name == writer->other_name)
        ADD(writer->lane->unnamed, 1);
    ADD(total->count, 1);
}

static void publish_open(struct writer *writer, size_t from)
{
    for (size_t i = from; i < writer->depth; i++) {
        PUT(writer->lane->open[i].name, writer->open[i].name);
        PUT(writer->lane->open[i].start, writer->open[i].start);
    }
    PUT(writer->lane->depth, (int64_t)writer->depth);
}

static void remove_open(struct writer *writer, size_t at)
{
    for (size_t i = at + 1; i < writer->depth; i++)
        writer->open[i - 1] = writer->open[i];
    writer->depth--;
    publish_open(writer, at);
}

static void close_phase(struct writer *writer, size_t at, int64_t end,
                        const struct allocator_levels *after)
{
    /* Off the stack first: after SIGKILL the recorder ends what it finds there. */
    struct open_phase phase = writer->open[at];
    remove_open(writer, at);
    add_phase(writer, &phase, end, after ? after : &unread);
}

static struct open_phase unread_phase(int32_t name, int64_t start)
{
    return (struct open_phase){0, name, false, start, -1, -1, -1, -1};
}

void lanes_begin(const struct phase_name *name, uint64_t key, int64_t start,
                 const struct allocator_levels *reading)
{
    FOR_EACH_LINK (link) {
        struct writer *writer = writer_for(link);
        if (!writer)
            continue;
        /* The oldest goes, so that phases which never end cannot shut out the others. */
        if (writer->depth == LANE_DEPTH) {
            remove_open(writer, 0);
            writer->forgotten++;
            ADD(writer->lane->unbalanced, 1);
        }
        credit_open_phases(writer, reading);
        const struct allocator_levels *level = reading ? reading : &unread;
        writer->open[writer->depth++] = (struct open_phase){
            .key = key,
            .name = find_name(writer, name),
            .is_read = reading != NULL,
            .start = MAX(start, link->attached_at),
            .allocated = level->allocated,
            .reserved = level->reserved,
            .peak = level->allocated,
            .peak_at_most = -1,
        };
        publish_open(writer, writer->depth - 1);
    }
}

void lanes_end(uint64_t key, const struct allocator_levels *reading)
{
    FOR_EACH_LINK (link) {
        struct writer *writer = writer_or_count(link);
        if (!writer)
            continue;
        int64_t now = system_now();
        credit_open_phases(writer, reading);
        size_t above = writer->depth;
        while (above > 0 && writer->open[above - 1].key != key)
            above--;
        if (above > 0)
            close_phase(writer, above - 1, now, reading);
        else if (writer->forgotten > 0)
            writer->forgotten--;
        else
            ADD(writer->lane->unbalanced, 1);
    }
}

void lanes_omit_levels(void)
{
    FOR_EACH_LINK (link) {
        struct writer *writer = writer_for(link);
        if (writer && writer->depth > 0)
            writer->open[writer->depth - 1].allocated = writer->open[writer->depth - 1].reserved =
                -1;
    }
}

void lanes_add(const struct phase_name *name, int64_t start)
{
    FOR_EACH_LINK (link) {
        struct writer *writer = writer_or_count(link);
        if (writer) {
            struct open_phase phase =
                unread_phase(find_name(writer, name), MAX(start, link->attached_at));
            add_phase(writer, &phase, system_now(), &unread);
        }
    }
}

void lanes_count_unbalanced(void)
{
    FOR_EACH_LINK (link) {
        struct writer *writer = writer_or_count(link);
        if (writer)
            ADD(writer->lane->unbalanced, 1);
    }
}

void lanes_raise_bound(const struct phase_name *name, int64_t peak_at_most)
{
    FOR_EACH_LINK (link) {
        struct writer *writer = writer_for(link);
        if (writer) {
            struct lane_total *total = &writer->lane->totals[find_name(writer, name)];
            PUT(total->peak_at_most, MAX(GET(total->peak_at_most), peak_at_most));
        }
    }
}

void lanes_reset_peak(const struct allocator_levels *before)
{
    FOR_EACH_LINK (link) {
        struct writer *writer = writer_for(link);
        if (writer) {
            credit_open_phases(writer, before);
            writer->last_peak = before->allocated;
            writer->resets_seen = reset_count + 1;
        }
    }
    highest_reset_peak = MAX(highest_reset_peak, before->peak);
    reset_count++;
}

static void add_step(struct lane_steps *steps, const struct step_report *report, int64_t start,
                     int64_t now, const struct link *link)
{
    for (size_t i = 0; i < STEP_AMOUNTS; i++) {
        int64_t amount = report->amounts[i];
        if (amount < 0)
            amount = start ? now - start : 0;
        /* A step may have begun before the recording. */
        ADD(steps->amounts[i],
            i < STEP_TRAINING_TIME ? amount : MIN(amount, now - link->attached_at));
    }
    PUT(steps->unknown, GET(steps->unknown) | report->unknown);
    PUT(steps->batch_size, MAX(GET(steps->batch_size), report->batch_size));
    PUT(steps->last_end, now);
    if (start == 0) {
        int64_t accounted = GET(steps->amounts[STEP_TRAINING_TIME]) + report->paused_time;
        PUT(steps->startup_end, MAX(now - accounted, link->attached_at));
        for (size_t i = 0; i < STEP_AMOUNTS; i++)
            PUT(steps->first_amounts[i], GET(steps->amounts[i]));
        PUT(steps->first_end, now);
    }
}

/* Its samples count, and so it gets the times of a mean step, which leaves the rates as they are.
 */
static struct step_report leave_out(struct lane_steps *steps, const struct step_report *report,
                                    int64_t count)
{
    struct step_report usual = *report;
    for (size_t i = STEP_TRAINING_TIME; i < STEP_AMOUNTS && count > 1; i++)
        usual.amounts[i] =
            MIN(usual.amounts[i],
                (GET(steps->amounts[i]) - GET(steps->first_amounts[i])) / (count - 1));
    ADD(steps->left_out, 1);
    return usual;
}

void lanes_step(enum phase_kind kind, const struct step_report *report)
{
    FOR_EACH_LINK (link) {
        int64_t now = system_now();
        struct writer *writer = writer_or_count(link);
        if (!writer)
            continue;
        struct phase_name name = {kind, "", 0, (uint64_t)kind};
        struct open_phase step = unread_phase(find_name(writer, &name), writer->last_step[kind]);
        struct lane_steps *steps = &writer->lane->steps[kind];
        struct step_report usual;
        bool is_left_out = report->is_left_out && step.start != 0;
        if (is_left_out)
            usual = leave_out(steps, report, GET(writer->lane->totals[step.name].count));
        else if (step.start != 0)
            add_span(writer, &step, now, &unread);
        writer->last_step[kind] = now;
        add_step(steps, is_left_out ? &usual : report, step.start, now, link);
        ADD(writer->lane->totals[step.name].count, 1);
    }
}

void lanes_end_thread(void *ended)
{
    struct thread *thread = ended;
    FOR_EACH_LINK (link) {
        struct writer *writer = thread->writers[link - links.all];
        while (writer && writer->generation == link->generation && writer->depth > 0) {
            close_phase(writer, writer->depth - 1, system_now(), NULL);
            ADD(writer->lane->unbalanced, 1);
        }
        if (writer)
            writer->thread_id = 0;
    }
    own_thread = NULL;
    system_lock();
    thread->next_spare = spare_threads;
    spare_threads = thread;
    system_unlock();
}

void lanes_leave_to_parent(void)
{
    /* Another thread may have been changing the list. */
    spare_threads = NULL;
    links_renew();
}
