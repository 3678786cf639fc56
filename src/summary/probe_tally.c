#include "summary/probe_tally.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "format/fields.h"
#include "model/sample.h"

const struct statistic *group_statistic(const struct statistic *rows, enum metric_id metric)
{
    return &rows[sample_position(metric)];
}

struct phase_tally *probe_tally_phase(const struct probe_tally *tally, int64_t number)
{
    bool exists = (uint64_t)number < tally->phase_count && tally->phases[number].exists;
    return exists ? &tally->phases[number] : NULL;
}

struct allocator_tally *probe_tally_allocator(const struct probe_tally *tally, int64_t number)
{
    bool exists = (uint64_t)number < tally->allocator_count && tally->allocators[number].exists;
    return exists ? &tally->allocators[number] : NULL;
}

static void take_phase(struct probe_tally *tally, const struct phase_record *facts)
{
    bool is_valid = (uint64_t)facts->number < MAX_PHASES && facts->rank >= 0 &&
                    phase_kind_name(facts->kind) &&
                    (facts->name || phase_counts_steps(facts->kind));
    if (!is_valid || probe_tally_phase(tally, facts->number))
        return;
    while (tally->phase_count <= (size_t)facts->number)
        ARRAY_APPEND(tally->phases, tally->phase_count);
    struct phase_tally *phase = &tally->phases[facts->number];
    *phase = (struct phase_tally){true,
                                  *facts,
                                  automatic_phase_of(facts->kind, facts->name),
                                  .startup = (double)NAN,
                                  .first_start = NEVER,
                                  .open_since = UNKNOWN};
    text_list_keep(&tally->texts, &phase->facts.name);
}

static void take_allocator(struct probe_tally *tally, const struct record *record)
{
    const struct allocator_record *facts = &record->allocator;
    if ((uint64_t)facts->number >= MAX_ALLOCATORS || facts->rank < 0)
        return;
    while (tally->allocator_count <= (size_t)facts->number)
        ARRAY_APPEND(tally->allocators, tally->allocator_count);
    struct allocator_tally *allocator = &tally->allocators[facts->number];
    if (!allocator->exists)
        *allocator = (struct allocator_tally){true, fields_copy(record, &tally->texts).allocator,
                                              .peak.allocated = UNKNOWN};
    /* It comes again when its process learns its rank. */
    allocator->facts.rank = facts->rank;
}

static void take_peak(struct probe_tally *tally, const struct peak_record *peak)
{
    struct allocator_tally *allocator = probe_tally_allocator(tally, peak->allocator);
    if (!allocator || peak->allocated <= allocator->peak.allocated)
        return;
    free(allocator->peak_phase);
    allocator->peak = *peak;
    allocator->peak.phase = allocator->peak_phase = alloc_text(peak->phase);
}

void probe_tally_add_marks(struct probe_tally *tally, const struct mark_tally *marks)
{
    const char *name = marks->name;
    size_t size = marks->name_size;
    struct mark_tally *at = tally->mark_names, *end = at + tally->mark_name_count;
    /* Names with a counter in them differ at their end, so that is compared first. */
    while (at < end &&
           (at->name_size != size || (size > 0 && at->name[size - 1] != name[size - 1]) ||
            strcmp(at->name, name) != 0))
        at++;
    if (at < end) {
        at->count += marks->count;
        at->resident = MAX(at->resident, marks->resident);
        at->allocated = MAX(at->allocated, marks->allocated);
        at->reserved = MAX(at->reserved, marks->reserved);
    } else if (tally->mark_name_count < MAX_TALLIED_MARK_NAMES) {
        at = ARRAY_APPEND(tally->mark_names, tally->mark_name_count);
        *at = *marks;
        text_list_keep(&tally->texts, &at->name);
    }
}

static void take_mark(struct probe_tally *tally, const struct mark_record *mark)
{
    const char *name = mark->name ? mark->name : "";
    tally->mark_count++;
    tally->most_resident = MAX(tally->most_resident, mark->resident);
    probe_tally_add_marks(tally, &(struct mark_tally){name, strlen(name), 1, mark->resident,
                                                      mark->allocated, mark->reserved});
}

static void take_oom(struct probe_tally *tally, const struct record *record)
{
    if (tally->kept_oom_count < MAX_TALLIED_OOMS)
        ARRAY_APPEND(tally->ooms, tally->kept_oom_count);
    struct oom_tally *oom = &tally->ooms[tally->kept_oom_count - 1];
    text_list_free(&oom->texts);
    holder_list_free(&oom->holders);
    oom->facts = fields_copy(record, &oom->texts).oom;
    tally->oom_count++;
}

/* The hooks look into the device with the highest peak. NULL if the process has no allocator. */
static struct allocator_tally *fullest_allocator(const struct probe_tally *tally, int64_t pid)
{
    struct allocator_tally *fullest = NULL;
    for (struct allocator_tally *at = tally->allocators;
         at < tally->allocators + tally->allocator_count; at++)
        if (at->exists && at->facts.pid == pid &&
            (!fullest || at->peak.allocated > fullest->peak.allocated))
            fullest = at;
    return fullest;
}

static void take_holder(struct probe_tally *tally, const struct record *record)
{
    const struct holder_record *holder = &record->holder;
    struct allocator_tally *allocator = fullest_allocator(tally, holder->pid);
    if (allocator && holder->moment == HOLDING_AT_PEAK)
        holder_list_take(&allocator->at_peak, record);
    if (allocator && holder->moment == HOLDING_MORE)
        holder_list_take(&allocator->growing, record);
    for (size_t i = tally->kept_oom_count; holder->moment == HOLDING_AT_OOM && i-- > 0;) {
        struct oom_tally *oom = &tally->ooms[i];
        if (oom->facts.pid == holder->pid && oom->facts.time <= holder->time) {
            holder_list_take(&oom->holders, record);
            break;
        }
    }
}

static void take_open_phase(const struct probe_tally *tally, const struct open_phase_record *open)
{
    for (struct phase_tally *phase = tally->phases; phase < tally->phases + tally->phase_count;
         phase++)
        if (phase->facts.rank == open->rank)
            phase->open_since = phase->facts.number == open->phase ? MAX(open->start, 0) : UNKNOWN;
}

static void take_device_time(struct probe_tally *tally, const struct device_time_record *time)
{
    for (size_t i = 0; i < tally->phase_count; i++) {
        struct phase_tally *phase = &tally->phases[i];
        if (phase->exists && phase->facts.rank == time->rank && phase->facts.kind == time->kind &&
            text_is_same(phase->facts.name, time->name) && time->count > 0 && time->total >= 0) {
            phase->on_device.count += (double)time->count;
            phase->on_device.total += seconds_of(time->total);
            phase->on_device.behind += seconds_of(time->behind);
        }
    }
}

void probe_tally_take(struct probe_tally *tally, const struct record *record)
{
    switch (record->type) {
    case RECORD_PHASE:
        take_phase(tally, &record->phase);
        break;
    case RECORD_OPEN_PHASE:
        take_open_phase(tally, &record->open_phase);
        break;
    case RECORD_MARK:
        take_mark(tally, &record->mark);
        break;
    case RECORD_ALLOCATOR:
        take_allocator(tally, record);
        break;
    case RECORD_PEAK:
        take_peak(tally, &record->peak);
        break;
    case RECORD_HOLDER:
        take_holder(tally, record);
        break;
    case RECORD_DEVICE_TIME:
        take_device_time(tally, &record->device_time);
        break;
    case RECORD_OOM:
        take_oom(tally, record);
        break;
    default:
        break;
    }
}

void probe_tally_free(struct probe_tally *tally)
{
    for (size_t i = 0; i < tally->allocator_count; i++) {
        free(tally->allocators[i].peak_phase);
        holder_list_free(&tally->allocators[i].at_peak);
        holder_list_free(&tally->allocators[i].growing);
    }
    for (size_t i = 0; i < tally->kept_oom_count; i++) {
        text_list_free(&tally->ooms[i].texts);
        holder_list_free(&tally->ooms[i].holders);
    }
    free(tally->phases);
    free(tally->allocators);
    free(tally->mark_names);
    free(tally->ooms);
    text_list_free(&tally->texts);
}
