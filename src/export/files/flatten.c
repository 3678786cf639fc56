#include "export/files/flatten.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "summary/profiles.h"
#include "view/text.h"

/* A machine's processes come and go for weeks, so the least recently used are forgotten. */
#define PROCESS_SETS 1024
#define PROCESS_WAYS 8

#define COMMAND_WIDTH 200

const char *const flat_type_names[] = {"reading", "step", "phase",  "mark",   "event",
                                       "stage",   "peak", "holder", "profile"};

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
    struct record stages[MAX_STAGES]; /* those that have not ended; each owns its command */
    struct profiles profiles;         /* the one that is arriving */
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
    flat.subject = row->process;
    for (flat.point = row->points; flat.point < row->points + row->count; flat.point++) {
        sink.take(sink.context, &flat);
        flat.continues_row = true;
    }
}

static void send_span(struct flattener *flattener, const struct record *record,
                      struct flat_sink sink)
{
    const struct span_record *span = &record->span;
    struct flat_record flat = flat_at(FLAT_PHASE, span->start, span->end);
    flat.record = record;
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

static struct flat_record moment_of(enum flat_type type, const struct record *record, int64_t time,
                                    int64_t rank, int64_t pid, const char *name)
{
    struct flat_record flat = flat_at(type, time, UNKNOWN);
    flat.record = record;
    flat.rank = rank;
    flat.pid = pid;
    flat.name = name;
    return flat;
}

static void send_with_message(struct flat_record flat, const char *message, struct flat_sink sink)
{
    flat.message = message;
    sink.take(sink.context, &flat);
}

static void send_exception(const struct record *record, struct flat_sink sink)
{
    const struct exception_record *it = &record->exception;
    bool has_message = it->message && *it->message;
    char *message = text_format("%s%s%s", it->type ? it->type : "", has_message ? ": " : "",
                                has_message ? it->message : "");
    send_with_message(moment_of(FLAT_EVENT, record, it->time, it->rank, it->pid, "exception"),
                      message, sink);
    free(message);
}

static void send_peak(struct flattener *flattener, const struct record *record,
                      struct flat_sink sink)
{
    struct flat_record flat =
        moment_of(FLAT_PEAK, record, record->peak.time, UNKNOWN, UNKNOWN, NULL);
    set_subject(&flat, flattener, SLOT(flattener->allocators, record->peak.allocator));
    flat.allocated = record->peak.allocated;
    sink.take(sink.context, &flat);
}

static void send_holder(const struct record *record, struct flat_sink sink)
{
    static const char *const moments[] = {NULL, "peak", "oom", "growth"};
    const struct holder_record *it = &record->holder;
    const char *moment = (uint64_t)it->moment < COUNT_OF(moments) ? moments[it->moment] : NULL;
    struct flat_record flat = moment_of(FLAT_HOLDER, record, it->time, it->rank, it->pid, moment);
    flat.allocated = it->allocated;
    sink.take(sink.context, &flat);
}

static void take_profile(struct profiles *profiles, const struct record *record,
                         struct flat_sink sink)
{
    profiles_take(profiles, record);
    if (profiles->count == 0)
        return;
    const struct profile_record *facts = &profiles->items->facts;
    struct flat_record flat =
        moment_of(FLAT_PROFILE, NULL, facts->time, facts->rank, facts->pid, facts->gpu_name);
    flat.profile = profiles->items;
    sink.take(sink.context, &flat);
    profiles_free(profiles);
    *profiles = (struct profiles){0};
}

static void send_stage(struct record *kept, struct flat_sink sink)
{
    struct stage_record *stage = &kept->stage;
    struct buffer command = {0};
    text_command(&command, &stage->command, COMMAND_WIDTH);
    struct flat_record flat =
        moment_of(FLAT_STAGE, kept, stage->start, UNKNOWN, stage->pid, buffer_text(&command));
    flat.end = stage->end >= stage->start ? stage->end : UNKNOWN;
    if (stage->start >= 0)
        sink.take(sink.context, &flat);
    buffer_free(&command);
    text_list_free(&stage->command);
    *kept = (struct record){0};
}

/* A stage's command comes at its start, and the rest at its end. */
static void take_stage(struct flattener *flattener, const struct stage_record *stage,
                       struct flat_sink sink)
{
    if ((uint64_t)stage->number >= MAX_STAGES)
        return;
    struct record *kept = &flattener->stages[stage->number];
    struct text_list command = kept->stage.command;
    if (stage->command.count > 0) {
        text_list_free(&command);
        command = text_list_copy(&stage->command);
    }
    *kept = (struct record){RECORD_STAGE, .stage = *stage};
    kept->stage.command = command;
    if (stage->end != UNKNOWN)
        send_stage(kept, sink);
}

void flattener_flush(struct flattener *flattener, struct flat_sink sink)
{
    for (struct record *kept = flattener->stages; kept < flattener->stages + MAX_STAGES; kept++)
        if (kept->type == RECORD_STAGE)
            send_stage(kept, sink);
}

static void send_oom(struct flattener *flattener, const struct record *record,
                     struct flat_sink sink)
{
    const struct oom_record *oom = &record->oom;
    struct flat_record flat = moment_of(FLAT_EVENT, record, oom->time, oom->rank, oom->pid, "oom");
    set_gpu_by_uuid(&flat, flattener, oom->gpu_uuid);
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
        send_span(flattener, record, sink);
        break;
    case RECORD_MARK:
        send_mark(&record->mark, sink);
        break;
    case RECORD_EVENT:
        send_event(flattener, &record->event, sink);
        break;
    case RECORD_OOM:
        send_oom(flattener, record, sink);
        break;
    case RECORD_EXCEPTION:
        send_exception(record, sink);
        break;
    case RECORD_RECOMPILE:
        send_with_message(moment_of(FLAT_EVENT, record, record->recompile.time,
                                    record->recompile.rank, UNKNOWN, "recompile"),
                          record->recompile.reason, sink);
        break;
    case RECORD_STACK:
        send_with_message(moment_of(FLAT_EVENT, record, record->stack.time, record->stack.rank,
                                    record->stack.pid, "stack"),
                          record->stack.text, sink);
        break;
    case RECORD_PEAK:
        send_peak(flattener, record, sink);
        break;
    case RECORD_HOLDER:
        send_holder(record, sink);
        break;
    case RECORD_PROFILE:
    case RECORD_PROFILE_PART:
        take_profile(&flattener->profiles, record, sink);
        break;
    case RECORD_STAGE:
        take_stage(flattener, &record->stage, sink);
        break;
    default:
        break;
    }
    return true;
}

void flattener_free(struct flattener *flattener)
{
    gpu_catalog_free(&flattener->gpus);
    profiles_free(&flattener->profiles);
    for (size_t i = 0; i < MAX_STAGES; i++)
        text_list_free(&flattener->stages[i].stage.command);
    forget(flattener->phases, MAX_PHASES);
    forget(flattener->allocators, MAX_ALLOCATORS);
    for (size_t set = 0; set < PROCESS_SETS; set++)
        forget(flattener->processes[set], PROCESS_WAYS);
    free(flattener);
}
