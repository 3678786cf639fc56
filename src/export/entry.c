#include "export/entry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/mig.h"

/* A machine's processes come and go for weeks, so those unheard of for longest make room. */
#define PROCESS_SETS 1024
#define PROCESS_WAYS 8
#define REMEMBERED_INSTANCES 1024

const char *const entry_type_names[] = {"reading", "step", "phase", "mark", "event"};

struct subject {
    bool is_defined;
    int64_t number, rank, pid, kind, last_use;
    char *name, *uuid;
};

struct entry_maker {
    int64_t uses;
    struct subject gpus[MAX_GPUS]; /* a GPU's number here is the driver's index */
    struct known_instance {
        bool is_defined;
        int64_t number, index;
    } instances[REMEMBERED_INSTANCES];
    struct subject phases[MAX_PHASES], allocators[MAX_ALLOCATORS];
    struct subject processes[PROCESS_SETS][PROCESS_WAYS];
};

struct entry_maker *entry_maker_new(void)
{
    return alloc_zeroed(sizeof(struct entry_maker));
}

static struct subject *slot_in(struct subject *subjects, size_t count, int64_t number)
{
    return number >= 0 && number < (int64_t)count ? &subjects[number] : NULL;
}

#define SLOT(subjects, number) slot_in(subjects, COUNT_OF(subjects), number)

static struct subject *process_slot(struct entry_maker *maker, int64_t number, bool makes_room)
{
    struct subject *set = maker->processes[(uint64_t)number % PROCESS_SETS], *oldest = set;
    for (struct subject *way = set; way < set + PROCESS_WAYS; way++) {
        if (way->is_defined && way->number == number) {
            way->last_use = ++maker->uses;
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

/* A GPU that could not be opened at first is described again once it is. */
static bool define_gpu(struct entry_maker *maker, const struct gpu_record *gpu)
{
    struct subject *slot = SLOT(maker->gpus, gpu->number);
    if (!slot || (slot->is_defined && (slot->uuid || !gpu->uuid)))
        return false;
    define(slot, (struct subject){.number = gpu->index}, NULL, gpu->uuid);
    return true;
}

static struct known_instance *instance_slot(struct entry_maker *maker, int64_t number)
{
    return &maker->instances[(uint64_t)number % REMEMBERED_INSTANCES];
}

static bool define_instance(struct entry_maker *maker, const struct mig_record *instance)
{
    struct known_instance *slot = instance_slot(maker, instance->number);
    bool is_new = !slot->is_defined || slot->number != instance->number;
    *slot = (struct known_instance){true, instance->number, instance->index};
    return is_new;
}

static struct entry entry_at(enum entry_type type, int64_t start, int64_t end)
{
    return (struct entry){type, start,   end,  UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                          NULL, UNKNOWN, NULL, UNKNOWN, UNKNOWN, UNKNOWN, NULL,    UNKNOWN};
}

int64_t entry_maker_gpu_index(const struct entry_maker *maker, int64_t number)
{
    bool is_defined = number >= 0 && number < MAX_GPUS && maker->gpus[number].is_defined;
    return is_defined ? maker->gpus[number].number : UNKNOWN;
}

static void set_gpu(struct entry *entry, struct entry_maker *maker, int64_t number)
{
    entry->gpu_number = SLOT(maker->gpus, number) ? number : UNKNOWN;
    entry->gpu = entry_maker_gpu_index(maker, number);
}

static void set_gpu_by_uuid(struct entry *entry, struct entry_maker *maker, const char *uuid)
{
    for (int64_t number = 0; uuid && number < MAX_GPUS; number++)
        if (maker->gpus[number].uuid && strcmp(maker->gpus[number].uuid, uuid) == 0)
            set_gpu(entry, maker, number);
}

static void set_subject(struct entry *entry, struct entry_maker *maker,
                        const struct subject *subject)
{
    if (!subject || !subject->is_defined)
        return;
    entry->rank = subject->rank;
    entry->pid = subject->pid;
    entry->name = subject->name;
    entry->phase_kind = subject->kind;
    set_gpu_by_uuid(entry, maker, subject->uuid);
}

static const struct subject *subject_of(struct entry_maker *maker, const struct row_record *row)
{
    switch (metrics[row->points[0].metric].group) {
    case GROUP_PHASE:
    case GROUP_STEPS:
        return SLOT(maker->phases, row->process);
    case GROUP_ALLOCATOR:
        return SLOT(maker->allocators, row->process);
    default:
        return row->process == NOBODY ? NULL : process_slot(maker, row->process, false);
    }
}

static void send_readings(struct entry_maker *maker, const struct row_record *row,
                          struct entry_sink sink)
{
    struct entry entry = entry_at(ENTRY_READING, row->start, row->end);
    set_gpu(&entry, maker, row->gpu);
    const struct known_instance *instance = instance_slot(maker, row->process);
    if (!row_is_of_mig(row))
        set_subject(&entry, maker, subject_of(maker, row));
    else if (instance->is_defined && instance->number == row->process)
        entry.mig = instance->index;
    for (entry.point = row->points; entry.point < row->points + row->count; entry.point++)
        sink.take(sink.context, &entry);
}

static void send_span(struct entry_maker *maker, const struct span_record *span,
                      struct entry_sink sink)
{
    struct entry entry = entry_at(ENTRY_PHASE, span->start, span->end);
    set_subject(&entry, maker, SLOT(maker->phases, span->phase));
    entry.type = phase_counts_steps(entry.phase_kind) ? ENTRY_STEP : ENTRY_PHASE;
    entry.thread = span->thread;
    entry.allocated = span->allocated_after;
    entry.reserved = span->reserved_after;
    if (span->start >= 0 && span->end >= span->start)
        sink.take(sink.context, &entry);
}

static void send_mark(const struct mark_record *mark, struct entry_sink sink)
{
    struct entry entry = entry_at(ENTRY_MARK, mark->time, UNKNOWN);
    entry.rank = mark->rank;
    entry.pid = mark->pid;
    entry.name = mark->name;
    entry.resident = mark->resident;
    entry.allocated = mark->allocated;
    entry.reserved = mark->reserved;
    sink.take(sink.context, &entry);
}

static void send_event(struct entry_maker *maker, const struct event_record *event,
                       struct entry_sink sink)
{
    struct entry entry = entry_at(ENTRY_EVENT, event->time, UNKNOWN);
    char *xid = NULL;
    set_gpu(&entry, maker, event->gpu);
    entry.name = event->name;
    entry.message = event->text;
    if (event->kind == EVENT_XID) {
        entry.name = "xid";
        entry.message = xid = text_format("Xid %" PRId64, event->number);
    } else if (event->kind == EVENT_HANG) {
        entry.name = "hang";
    } else if (event->kind == EVENT_SURVIVOR) {
        entry.name = "survivor";
        entry.pid = event->number;
        entry.message = event->name;
    }
    sink.take(sink.context, &entry);
    free(xid);
}

static void send_oom(struct entry_maker *maker, const struct oom_record *oom,
                     struct entry_sink sink)
{
    struct entry entry = entry_at(ENTRY_EVENT, oom->time, UNKNOWN);
    set_gpu_by_uuid(&entry, maker, oom->gpu_uuid);
    entry.rank = oom->rank;
    entry.pid = oom->pid;
    entry.name = "oom";
    entry.allocated = oom->allocated;
    entry.reserved = oom->reserved;
    entry.message = oom->stack;
    sink.take(sink.context, &entry);
}

bool entry_maker_take(struct entry_maker *maker, const struct record *record,
                      struct entry_sink sink)
{
    const struct process_record *process = &record->process;
    const struct phase_record *phase = &record->phase;
    const struct allocator_record *allocator = &record->allocator;
    switch (record->type) {
    case RECORD_GPU:
        return define_gpu(maker, &record->gpu);
    case RECORD_MIG:
        return define_instance(maker, &record->mig);
    case RECORD_PROCESS:
        define(
            process_slot(maker, process->number, true),
            (struct subject){true, process->number, UNKNOWN, process->pid, UNKNOWN, ++maker->uses},
            process->name, NULL);
        break;
    case RECORD_PHASE:
        define(SLOT(maker->phases, phase->number),
               (struct subject){.rank = phase->rank, .pid = UNKNOWN, .kind = phase->kind},
               phase->name, NULL);
        break;
    case RECORD_ALLOCATOR:
        define(SLOT(maker->allocators, allocator->number),
               (struct subject){.rank = allocator->rank, .pid = allocator->pid, .kind = UNKNOWN},
               allocator->framework, allocator->gpu_uuid);
        break;
    case RECORD_ROW:
        send_readings(maker, &record->row, sink);
        break;
    case RECORD_SPAN:
        send_span(maker, &record->span, sink);
        break;
    case RECORD_MARK:
        send_mark(&record->mark, sink);
        break;
    case RECORD_EVENT:
        send_event(maker, &record->event, sink);
        break;
    case RECORD_OOM:
        send_oom(maker, &record->oom, sink);
        break;
    default:
        break;
    }
    return true;
}

void entry_maker_free(struct entry_maker *maker)
{
    forget(maker->gpus, MAX_GPUS);
    forget(maker->phases, MAX_PHASES);
    forget(maker->allocators, MAX_ALLOCATORS);
    for (size_t set = 0; set < PROCESS_SETS; set++)
        forget(maker->processes[set], PROCESS_WAYS);
    free(maker);
}
