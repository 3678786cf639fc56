#include "export/files/flatten.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"

/* A machine's processes come and go for weeks, so the least recently used are forgotten. */
#define PROCESS_SETS 1024
#define PROCESS_WAYS 8

const char *const flat_type_names[] = {"reading", "step", "phase", "mark", "event"};

struct subject {
    bool is_defined;
    int64_t number, rank, pid, kind, last_use;
    char *name, *uuid;
};

struct flattener {
    int64_t uses;
    struct gpu_catalog gpus;
    struct subject phases[MAX_PHASES], allocators[MAX_ALLOCATORS];
    struct subject processes[PROCESS_SETS][PROCESS_WAYS];
};

struct flattener *flattener_new(void)
{
    return alloc_zeroed(sizeof(struct flattener));
}

static struct subject *slot_in(struct subject *subjects, size_t count, int64_t number)
{
    return number >= 0 && number < (int64_t)count ? &subjects[number] : NULL;
}

#define SLOT(subjects, number) slot_in(subjects, COUNT_OF(subjects), number)

static struct subject *process_slot(struct flattener *flattener, int64_t number, bool makes_room)
{
    struct subject *set = flattener->processes[(uint64_t)number % PROCESS_SETS], *oldest = set;
    for (struct subject *way = set; way < set + PROCESS_WAYS; way++) {
        if (way->is_defined && way->number == number) {
            way->last_use = ++flattener->uses;
            return way;
        }
        oldest = way->last_use < oldest->last_use ? way : oldest;
    }
    return makes_room ? oldest : NULL;
}

static void forget(struct subject *subjects, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(subjects[i].name);
        free(subjects[i].uuid);
    }
}

static void define(struct subject *slot, struct subject facts, const char *name, const char *uuid)
{
    if (!slot)
        return;
    forget(slot, 1);
    *slot = facts;
    slot->is_defined = true;
    slot->name = alloc_text(name);
    slot->uuid = alloc_text(uuid);
}

/* An instance's last rows follow the news of its end, so it stays until its room is needed. */
static bool define_instance(struct gpu_catalog *gpus, const struct record *record)
{
    struct device *known = gpu_catalog_instance(gpus, record->mig.gpu, record->mig.number);
    const struct device *gpu = gpu_catalog_gpu(gpus, record->mig.gpu);
    if (known) {
        known->mig.has_left = record->mig.has_left;
        return false;
    }
    for (size_t i = 0; gpu && gpu->instance_count == MAX_MIG_INSTANCES && i < gpus->count; i++)
        if (gpus->all[i]->parent == gpu && gpus->all[i]->mig.has_left == 1)
            gpu_catalog_take(gpus, &(struct record){RECORD_MIG, .mig = gpus->all[i]->mig});
    return gpu_catalog_take(gpus, record) != NULL;
}

static struct flat_record flat_at(enum flat_type type, int64_t start, int64_t end)
{
    return (struct flat_record){type, start,   end,  UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                                NULL, UNKNOWN, NULL, UNKNOWN, UNKNOWN, UNKNOWN, NULL,    UNKNOWN};
}

const struct gpu_catalog *flattener_gpus(const struct flattener *flattener)
{
    return &flattener->gpus;
}

static void set_gpu(struct flat_record *flat, struct flattener *flattener, int64_t number)
{
    flat->gpu_number = number >= 0 && number < MAX_GPUS ? number : UNKNOWN;
    flat->gpu = gpu_catalog_index(&flattener->gpus, number);
}

static void set_gpu_by_uuid(struct flat_record *flat, struct flattener *flattener, const char *uuid)
{
    const struct device *gpu = gpu_catalog_find(&flattener->gpus, uuid);
    if (gpu && !gpu->parent)
        set_gpu(flat, flattener, gpu->facts.number);
}

static void set_subject(struct flat_record *flat, struct flattener *flattener,
                        const struct subject *subject)
{
    if (!subject || !subject->is_defined)
        return;
    flat->rank = subject->rank;
    flat->pid = subject->pid;
    flat->name = subject->name;
    flat->phase_kind = subject->kind;
    set_gpu_by_uuid(flat, flattener, subject->uuid);
}

static const struct subject *subject_of(struct flattener *flattener, const struct row_record *row)
{
    switch (metrics[row->points[0].metric].group) {
    case GROUP_PHASE:
    case GROUP_STEPS:
    case GROUP_STEP_TIMES:
        return SLOT(flattener->phases, row->process);
    case GROUP_ALLOCATOR:
        return SLOT(flattener->allocators, row->process);
    default:
        return row->process == NOBODY ? NULL : process_slot(flattener, row->process, false);
    }
}

static void send_readings(struct flattener *flattener, const struct row_record *row,
                          struct flat_sink sink)
{
    struct flat_record flat = flat_at(FLAT_READING, row->start, row->end);
    set_gpu(&flat, flattener, row->gpu);
    const struct device *instance = gpu_catalog_instance(&flattener->gpus, row->gpu, row->process);
    if (!row_is_of_mig(row))
        set_subject(&flat, flattener, subject_of(flattener, row));
    else if (instance)
        flat.mig = instance->mig.index;
    for (flat.point = row->points; flat.point < row->points + row->count; flat.point++)
        sink.take(sink.context, &flat);
}

static void send_span(struct flattener *flattener, const struct span_record *span,
                      struct flat_sink sink)
{
    struct flat_record flat = flat_at(FLAT_PHASE, span->start, span->end);
    set_subject(&flat, flattener, SLOT(flattener->phases, span->phase));
    flat.type = phase_counts_steps(flat.phase_kind) ? FLAT_STEP : FLAT_PHASE;
    flat.thread = span->thread;
    flat.allocated = span->allocated_after;
    flat.reserved = span->reserved_after;
    if (span->start >= 0 && span->end >= span->start)
        sink.take(sink.context, &flat);
}

static void send_mark(const struct mark_record *mark, struct flat_sink sink)
{
    struct flat_record flat = flat_at(FLAT_MARK, mark->time, UNKNOWN);
    flat.rank = mark->rank;
    flat.pid = mark->pid;
    flat.name = mark->name;
    flat.resident = mark->resident;
    flat.allocated = mark->allocated;
    flat.reserved = mark->reserved;
    sink.take(sink.context, &flat);
}

static void send_event(struct flattener *flattener, const struct event_record *event,
                       struct flat_sink sink)
{
    struct flat_record flat = flat_at(FLAT_EVENT, event->time, UNKNOWN);
    char *xid = NULL;
    set_gpu(&flat, flattener, event->gpu);
    flat.name = event->name;
    flat.message = event->text;
    if (event->kind == EVENT_XID) {
        flat.name = "xid";
        flat.message = xid = text_format("Xid %" PRId64, event->number);
    } else if (event->kind == EVENT_HANG) {
        flat.name = "hang";
    } else if (event->kind == EVENT_SURVIVOR) {
        flat.name = "survivor";
        flat.pid = event->number;
        flat.message = event->name;
    }
    sink.take(sink.context, &flat);
    free(xid);
}

static void send_oom(struct flattener *flattener, const struct oom_record *oom,
                     struct flat_sink sink)
{
    struct flat_record flat = flat_at(FLAT_EVENT, oom->time, UNKNOWN);
    set_gpu_by_uuid(&flat, flattener, oom->gpu_uuid);
    flat.rank = oom->rank;
    flat.pid = oom->pid;
    flat.name = "oom";
    flat.allocated = oom->allocated;
    flat.reserved = oom->reserved;
    flat.message = oom->stack;
    sink.take(sink.context, &flat);
}

bool flattener_take(struct flattener *flattener, const struct record *record, struct flat_sink sink)
{
    const struct process_record *process = &record->process;
    const struct phase_record *phase = &record->phase;
    const struct allocator_record *allocator = &record->allocator;
    switch (record->type) {
    case RECORD_GPU:
        return gpu_catalog_take(&flattener->gpus, record) != NULL;
    case RECORD_MIG:
        return define_instance(&flattener->gpus, record);
    case RECORD_PROCESS:
        define(process_slot(flattener, process->number, true),
               (struct subject){true, process->number, UNKNOWN, process->pid, UNKNOWN,
                                ++flattener->uses},
               process->name, NULL);
        break;
    case RECORD_PHASE:
        define(SLOT(flattener->phases, phase->number),
               (struct subject){.rank = phase->rank, .pid = UNKNOWN, .kind = phase->kind},
               phase->name, NULL);
        break;
    case RECORD_ALLOCATOR:
        define(SLOT(flattener->allocators, allocator->number),
               (struct subject){.rank = allocator->rank, .pid = allocator->pid, .kind = UNKNOWN},
               allocator->framework, allocator->gpu_uuid);
        break;
    case RECORD_ROW:
        send_readings(flattener, &record->row, sink);
        break;
    case RECORD_SPAN:
        send_span(flattener, &record->span, sink);
        break;
    case RECORD_MARK:
        send_mark(&record->mark, sink);
        break;
    case RECORD_EVENT:
        send_event(flattener, &record->event, sink);
        break;
    case RECORD_OOM:
        send_oom(flattener, &record->oom, sink);
        break;
    default:
        break;
    }
    return true;
}

void flattener_free(struct flattener *flattener)
{
    gpu_catalog_free(&flattener->gpus);
    forget(flattener->phases, MAX_PHASES);
    forget(flattener->allocators, MAX_ALLOCATORS);
    for (size_t set = 0; set < PROCESS_SETS; set++)
        forget(flattener->processes[set], PROCESS_WAYS);
    free(flattener);
}
