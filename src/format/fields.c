#include "format/fields.h"

#include <stdlib.h>
#include <string.h>

#include "redact/redact.h"

enum field_kind { FIELD_INTEGER, FIELD_TEXT, FIELD_TEXTS };

/* How secrets are masked in a text that a user or a job chose. */
enum mask { MASK_NONE, MASK_COMMAND, MASK_ARGUMENT, MASK_LABEL, MASK_SOURCE };

struct field {
    enum record_type type;
    unsigned number;
    enum field_kind kind;
    size_t offset;
    enum mask mask;
};

#define FIELD(type, number, kind, member) \
    {RECORD_##type, number, FIELD_##kind, offsetof(struct record, member)}
#define MASKED(type, number, kind, member, mask) \
    {RECORD_##type, number, FIELD_##kind, offsetof(struct record, member), MASK_##mask}

/*
 * The numbers are part of the format: add new ones, never reuse old ones. A record's fields stand
 * together.
 */
static const struct field fields[] = {
    FIELD(RUN, 1, TEXT, run.id),
    FIELD(RUN, 2, TEXT, run.version),
    FIELD(RUN, 3, TEXT, run.hostname),
    MASKED(RUN, 4, TEXTS, run.command, COMMAND),
    MASKED(RUN, 5, TEXTS, run.tags, ARGUMENT),
    FIELD(RUN, 6, INTEGER, run.started_at),
    FIELD(RUN, 7, INTEGER, run.mode),
    FIELD(RUN, 8, INTEGER, run.interval),
    FIELD(RUN, 9, INTEGER, run.pid),
    FIELD(RUN, 10, TEXT, run.gpu_selection),
    FIELD(RUN, 11, INTEGER, run.host_memory),
    FIELD(RUN, 12, INTEGER, run.cpu_count),
    FIELD(RUN, 13, TEXT, run.pid_space),
    FIELD(RUN, 14, INTEGER, run.recorder_pid),
    FIELD(RUN, 15, INTEGER, run.recorder_started),
    FIELD(RUN, 16, INTEGER, run.has_hooks),
    FIELD(RUN, 17, TEXT, run.given_gpus),
    FIELD(RUN, 18, INTEGER, run.price),
    FIELD(RUN, 19, TEXT, run.launch.launcher),
    FIELD(RUN, 20, TEXT, run.launch.key),
    FIELD(RUN, 21, TEXT, run.launch.job),
    FIELD(RUN, 22, TEXT, run.launch.label),
    FIELD(RUN, 23, INTEGER, run.launch.rank),
    FIELD(RUN, 24, INTEGER, run.launch.size),
    FIELD(RUN, 25, INTEGER, run.launch.node_count),
    FIELD(RUN, 26, INTEGER, run.launch.is_whole_node),
    FIELD(RUN, 27, TEXT, run.launch.origin),
    FIELD(RUN, 28, TEXT, run.channel),

    FIELD(GPU, 1, INTEGER, gpu.number),
    FIELD(GPU, 2, INTEGER, gpu.index),
    FIELD(GPU, 3, TEXT, gpu.uuid),
    FIELD(GPU, 4, TEXT, gpu.name),
    FIELD(GPU, 5, TEXT, gpu.pci_bus_id),
    FIELD(GPU, 6, TEXT, gpu.driver_version),
    FIELD(GPU, 7, INTEGER, gpu.memory_total),
    FIELD(GPU, 8, INTEGER, gpu.unified_memory),
    FIELD(GPU, 9, INTEGER, gpu.mig_instances),
    FIELD(GPU, 10, TEXT, gpu.vendor),
    FIELD(GPU, 11, INTEGER, gpu.is_given),
    FIELD(GPU, 12, INTEGER, gpu.misses_xids),

    FIELD(MIG, 1, INTEGER, mig.number),
    FIELD(MIG, 2, INTEGER, mig.gpu),
    FIELD(MIG, 3, INTEGER, mig.index),
    FIELD(MIG, 4, TEXT, mig.uuid),
    FIELD(MIG, 5, TEXT, mig.profile),
    FIELD(MIG, 6, INTEGER, mig.gpu_instance),
    FIELD(MIG, 7, INTEGER, mig.compute_instance),
    FIELD(MIG, 8, INTEGER, mig.memory_total),
    FIELD(MIG, 9, INTEGER, mig.has_left),

    FIELD(PROCESS, 1, INTEGER, process.number),
    FIELD(PROCESS, 2, INTEGER, process.gpu),
    FIELD(PROCESS, 3, INTEGER, process.pid),
    FIELD(PROCESS, 4, INTEGER, process.owner),
    MASKED(PROCESS, 5, TEXT, process.name, LABEL),
    FIELD(PROCESS, 6, TEXT, process.user),
    MASKED(PROCESS, 7, TEXTS, process.command, COMMAND),
    FIELD(PROCESS, 8, INTEGER, process.has_left),
    FIELD(PROCESS, 9, INTEGER, process.started),
    FIELD(PROCESS, 10, INTEGER, process.started_at),
    FIELD(PROCESS, 11, TEXT, process.group),
    MASKED(PROCESS, 12, TEXTS, process.ancestors, LABEL),
    FIELD(PROCESS, 13, TEXT, process.mig_uuid),

    FIELD(EVENT, 1, INTEGER, event.kind),
    FIELD(EVENT, 2, INTEGER, event.time),
    FIELD(EVENT, 3, INTEGER, event.gpu),
    MASKED(EVENT, 4, TEXT, event.name, LABEL),
    MASKED(EVENT, 5, TEXT, event.text, LABEL),
    FIELD(EVENT, 6, INTEGER, event.number),
    FIELD(EVENT, 7, INTEGER, event.bytes),

    FIELD(END, 1, INTEGER, end.duration),
    FIELD(END, 2, INTEGER, end.exit_code),
    FIELD(END, 3, INTEGER, end.signal),
    FIELD(END, 4, INTEGER, end.detached),
    FIELD(END, 5, INTEGER, end.largest_process_size),
    FIELD(END, 6, INTEGER, end.peak_gpu_memory),
    FIELD(END, 7, INTEGER, end.peak_is_estimate),
    FIELD(END, 8, INTEGER, end.longest_delay),
    FIELD(END, 9, INTEGER, end.figure_marks),
    FIELD(END, 10, INTEGER, end.median_step),
    FIELD(END, 11, INTEGER, end.sample_rate),
    FIELD(END, 12, INTEGER, end.token_rate),
    FIELD(END, 13, INTEGER, end.utilization),

    FIELD(PHASE, 1, INTEGER, phase.number),
    FIELD(PHASE, 2, INTEGER, phase.rank),
    FIELD(PHASE, 3, INTEGER, phase.kind),
    MASKED(PHASE, 4, TEXT, phase.name, LABEL),

    FIELD(MARK, 1, INTEGER, mark.time),
    FIELD(MARK, 2, INTEGER, mark.rank),
    FIELD(MARK, 3, INTEGER, mark.pid),
    MASKED(MARK, 4, TEXT, mark.name, LABEL),
    FIELD(MARK, 5, INTEGER, mark.resident),
    FIELD(MARK, 6, INTEGER, mark.allocated),
    FIELD(MARK, 7, INTEGER, mark.reserved),

    FIELD(ALLOCATOR, 1, INTEGER, allocator.number),
    FIELD(ALLOCATOR, 2, INTEGER, allocator.rank),
    FIELD(ALLOCATOR, 3, INTEGER, allocator.pid),
    FIELD(ALLOCATOR, 4, TEXT, allocator.framework),
    FIELD(ALLOCATOR, 5, TEXT, allocator.backend),
    FIELD(ALLOCATOR, 6, TEXT, allocator.gpu_uuid),
    FIELD(ALLOCATOR, 7, INTEGER, allocator.reserved_at_start),

    FIELD(PEAK, 1, INTEGER, peak.allocator),
    FIELD(PEAK, 2, INTEGER, peak.time),
    FIELD(PEAK, 3, INTEGER, peak.allocated),
    FIELD(PEAK, 4, INTEGER, peak.step),
    MASKED(PEAK, 5, TEXT, peak.phase, LABEL),
    FIELD(PEAK, 6, INTEGER, peak.parameters),
    FIELD(PEAK, 7, INTEGER, peak.gradients),
    FIELD(PEAK, 8, INTEGER, peak.optimizer_state),
    FIELD(PEAK, 9, INTEGER, peak.split_is_estimate),

    FIELD(OOM, 1, INTEGER, oom.time),
    FIELD(OOM, 2, INTEGER, oom.rank),
    FIELD(OOM, 3, INTEGER, oom.pid),
    FIELD(OOM, 4, INTEGER, oom.step),
    FIELD(OOM, 5, TEXT, oom.gpu_uuid),
    MASKED(OOM, 6, TEXT, oom.phase, LABEL),
    MASKED(OOM, 7, TEXT, oom.stack, SOURCE),
    FIELD(OOM, 8, INTEGER, oom.request),
    FIELD(OOM, 9, INTEGER, oom.allocated),
    FIELD(OOM, 10, INTEGER, oom.reserved),
    FIELD(OOM, 11, INTEGER, oom.free),
    FIELD(OOM, 12, INTEGER, oom.limit),

    FIELD(RECOMPILE, 1, INTEGER, recompile.time),
    FIELD(RECOMPILE, 2, INTEGER, recompile.rank),
    FIELD(RECOMPILE, 3, INTEGER, recompile.step),
    MASKED(RECOMPILE, 4, TEXT, recompile.file, LABEL),
    FIELD(RECOMPILE, 5, INTEGER, recompile.line),
    MASKED(RECOMPILE, 6, TEXT, recompile.function, LABEL),
    MASKED(RECOMPILE, 7, TEXT, recompile.reason, SOURCE),
    FIELD(RECOMPILE, 8, INTEGER, recompile.is_over_limit),

    FIELD(EXCEPTION, 1, INTEGER, exception.time),
    FIELD(EXCEPTION, 2, INTEGER, exception.rank),
    FIELD(EXCEPTION, 3, INTEGER, exception.pid),
    MASKED(EXCEPTION, 4, TEXT, exception.type, LABEL),
    MASKED(EXCEPTION, 5, TEXT, exception.message, ARGUMENT),
    MASKED(EXCEPTION, 6, TEXT, exception.stack, SOURCE),
    FIELD(EXCEPTION, 7, INTEGER, exception.uses_gputime),

    FIELD(STAGE, 1, INTEGER, stage.number),
    FIELD(STAGE, 2, INTEGER, stage.pid),
    MASKED(STAGE, 3, TEXTS, stage.command, COMMAND),
    FIELD(STAGE, 4, INTEGER, stage.start),
    FIELD(STAGE, 5, INTEGER, stage.end),
    FIELD(STAGE, 6, INTEGER, stage.exit_code),
    FIELD(STAGE, 7, INTEGER, stage.signal),
    FIELD(STAGE, 8, INTEGER, stage.is_helper),

    FIELD(HOLDER, 1, INTEGER, holder.time),
    FIELD(HOLDER, 2, INTEGER, holder.rank),
    FIELD(HOLDER, 3, INTEGER, holder.pid),
    FIELD(HOLDER, 4, INTEGER, holder.moment),
    FIELD(HOLDER, 5, INTEGER, holder.allocated),
    FIELD(HOLDER, 6, INTEGER, holder.place),
    FIELD(HOLDER, 7, INTEGER, holder.bytes),
    MASKED(HOLDER, 8, TEXT, holder.file, LABEL),
    FIELD(HOLDER, 9, INTEGER, holder.line),
    MASKED(HOLDER, 10, TEXT, holder.function, LABEL),
    MASKED(HOLDER, 11, TEXT, holder.source, SOURCE),

    FIELD(PROFILE, 1, INTEGER, profile.number),
    FIELD(PROFILE, 2, INTEGER, profile.part_count),
    FIELD(PROFILE, 3, INTEGER, profile.time),
    FIELD(PROFILE, 4, INTEGER, profile.ticket),
    FIELD(PROFILE, 5, INTEGER, profile.pid),
    FIELD(PROFILE, 6, INTEGER, profile.rank),
    FIELD(PROFILE, 7, INTEGER, profile.gpu),
    FIELD(PROFILE, 8, INTEGER, profile.capability),
    FIELD(PROFILE, 9, TEXT, profile.gpu_name),
    FIELD(PROFILE, 10, TEXT, profile.trace),
    FIELD(PROFILE, 11, INTEGER, profile.first_step),
    FIELD(PROFILE, 12, INTEGER, profile.steps),
    FIELD(PROFILE, 13, INTEGER, profile.untraced_step),
    FIELD(PROFILE, 14, INTEGER, profile.count),
    FIELD(PROFILE, 15, INTEGER, profile.span),
    FIELD(PROFILE, 16, INTEGER, profile.busy),
    FIELD(PROFILE, 17, INTEGER, profile.computing),
    FIELD(PROFILE, 18, INTEGER, profile.idle_for_host),
    FIELD(PROFILE, 19, INTEGER, profile.exposed_communication),
    FIELD(PROFILE, 20, INTEGER, profile.exposed_copies),
    FIELD(PROFILE, 21, INTEGER, profile.exposed_pageable),
    FIELD(PROFILE, 22, INTEGER, profile.off_tensor_cores),
    FIELD(PROFILE, 23, INTEGER, profile.timeline_span),

    FIELD(PROFILE_PART, 1, INTEGER, profile_part.profile),
    FIELD(PROFILE_PART, 2, INTEGER, profile_part.kind),
    FIELD(PROFILE_PART, 3, INTEGER, profile_part.group),
    FIELD(PROFILE_PART, 4, INTEGER, profile_part.count),
    FIELD(PROFILE_PART, 5, INTEGER, profile_part.total),
    FIELD(PROFILE_PART, 6, INTEGER, profile_part.bytes),
    FIELD(PROFILE_PART, 7, INTEGER, profile_part.flops),
    FIELD(PROFILE_PART, 8, INTEGER, profile_part.flop_time),
    MASKED(PROFILE_PART, 9, TEXT, profile_part.name, LABEL),
    MASKED(PROFILE_PART, 10, TEXT, profile_part.op, LABEL),
    MASKED(PROFILE_PART, 11, TEXT, profile_part.file, LABEL),
    MASKED(PROFILE_PART, 12, TEXT, profile_part.function, LABEL),
    MASKED(PROFILE_PART, 13, TEXT, profile_part.source, SOURCE),
    FIELD(PROFILE_PART, 14, INTEGER, profile_part.line),
    FIELD(PROFILE_PART, 15, INTEGER, profile_part.is_line_exact),
    FIELD(PROFILE_PART, 16, INTEGER, profile_part.stream),
    FIELD(PROFILE_PART, 17, TEXT, profile_part.cells),

    FIELD(PROFILE_NEWS, 1, INTEGER, profile_news.time),
    FIELD(PROFILE_NEWS, 2, INTEGER, profile_news.ticket),
    FIELD(PROFILE_NEWS, 3, INTEGER, profile_news.rank),
    FIELD(PROFILE_NEWS, 4, INTEGER, profile_news.pid),
    FIELD(PROFILE_NEWS, 5, INTEGER, profile_news.news),
    MASKED(PROFILE_NEWS, 6, TEXT, profile_news.text, LABEL),
    FIELD(PROFILE_NEWS, 7, INTEGER, profile_news.step_after),
    FIELD(PROFILE_NEWS, 8, INTEGER, profile_news.is_slower),

    FIELD(DEVICE_TIME, 1, INTEGER, device_time.rank),
    FIELD(DEVICE_TIME, 2, INTEGER, device_time.kind),
    MASKED(DEVICE_TIME, 3, TEXT, device_time.name, LABEL),
    FIELD(DEVICE_TIME, 4, INTEGER, device_time.count),
    FIELD(DEVICE_TIME, 5, INTEGER, device_time.total),
    FIELD(DEVICE_TIME, 6, INTEGER, device_time.behind),

    FIELD(STACK, 1, INTEGER, stack.time),
    FIELD(STACK, 2, INTEGER, stack.rank),
    FIELD(STACK, 3, INTEGER, stack.pid),
    MASKED(STACK, 4, TEXT, stack.text, SOURCE),

    FIELD(OPEN_PHASE, 1, INTEGER, open_phase.rank),
    FIELD(OPEN_PHASE, 2, INTEGER, open_phase.phase),
    FIELD(OPEN_PHASE, 3, INTEGER, open_phase.start),
};

static const struct field *first_field_of(unsigned type)
{
    const struct field *field = fields;
    while (field < fields + COUNT_OF(fields) && field->type != type)
        field++;
    return field;
}

#define FOR_EACH_FIELD(field, record_type) \
    for (const struct field *(field) = first_field_of(record_type); \
         (field) < fields + COUNT_OF(fields) && (field)->type == (record_type); (field)++)

static uint64_t key_of(const struct field *field)
{
    return field->number << 1 | (field->kind != FIELD_INTEGER);
}

static void encode_text(struct buffer *payload, const struct field *field, const char *text,
                        enum mask mask)
{
    static const enum redacted_kind kinds[] = {[MASK_ARGUMENT] = REDACT_ARGUMENT,
                                               [MASK_LABEL] = REDACT_LABEL,
                                               [MASK_SOURCE] = REDACT_SOURCE};
    if (!text)
        return;
    char *masked = mask == MASK_NONE ? NULL : redact_text(text, kinds[mask]);
    wire_add_unsigned(payload, key_of(field));
    wire_add_text(payload, masked ? masked : text);
    free(masked);
}

/* A command is masked as a whole, since an argument can mark the next one as a secret. */
static void encode_texts(struct buffer *payload, const struct field *field,
                         const struct text_list *texts, enum mask mask)
{
    struct text_list command = {0};
    if (mask == MASK_COMMAND) {
        command = redact_arguments(texts);
        texts = &command;
        mask = MASK_NONE;
    }
    for (size_t i = 0; i < texts->count; i++)
        encode_text(payload, field, texts->items[i], mask);
    text_list_free(&command);
}

void fields_encode(struct buffer *payload, const struct record *record, bool masks_secrets)
{
    FOR_EACH_FIELD (field, record->type) {
        const void *member = (const char *)record + field->offset;
        enum mask mask = masks_secrets ? field->mask : MASK_NONE;
        if (field->kind == FIELD_TEXT) {
            encode_text(payload, field, *(const char *const *)member, mask);
        } else if (field->kind == FIELD_TEXTS) {
            encode_texts(payload, field, member, mask);
        } else if (*(const int64_t *)member != UNKNOWN) {
            wire_add_unsigned(payload, key_of(field));
            wire_add_signed(payload, *(const int64_t *)member);
        }
    }
}

static void *member_of(struct record *record, const struct field *field)
{
    return (char *)record + field->offset;
}

static void decode_field(struct cursor *payload, struct record *record, struct text_list *texts)
{
    uint64_t key = wire_unsigned(payload);
    const char *text = key & 1 ? wire_text(payload, texts) : "";
    int64_t integer = key & 1 ? 0 : wire_signed(payload);
    FOR_EACH_FIELD (field, record->type) {
        if (key_of(field) != key)
            continue;
        if (field->kind == FIELD_TEXT)
            *(const char **)member_of(record, field) = text;
        else if (field->kind == FIELD_TEXTS)
            text_list_add(member_of(record, field), text, strlen(text));
        else
            *(int64_t *)member_of(record, field) = integer;
    }
}

bool fields_decode(unsigned type, struct cursor payload, const struct record_sink *sink)
{
    struct record record;
    memset(&record, 0, sizeof record);
    bool known = false;
    FOR_EACH_FIELD (field, type) {
        known = true;
        record.type = field->type;
        if (field->kind == FIELD_INTEGER)
            *(int64_t *)member_of(&record, field) = UNKNOWN;
    }
    if (!known)
        return true;

    struct text_list texts = {0};
    while (payload.at < payload.end && !payload.failed)
        decode_field(&payload, &record, &texts);
    if (!payload.failed)
        record_send(sink, &record);

    text_list_free(&texts);
    FOR_EACH_FIELD (field, type)
        if (field->kind == FIELD_TEXTS)
            text_list_free(member_of(&record, field));
    return !payload.failed;
}

struct record fields_copy(const struct record *record, struct text_list *owner)
{
    struct record copy = *record;
    FOR_EACH_FIELD (field, record->type) {
        void *member = member_of(&copy, field);
        if (field->kind == FIELD_TEXT)
            text_list_keep(owner, (const char **)member);
        else if (field->kind == FIELD_TEXTS)
            *(struct text_list *)member = text_list_copy(member);
    }
    return copy;
}

struct record fields_replace_texts(const struct record *record,
                                   const char *(*replace)(void *context, size_t offset,
                                                          const char *text),
                                   void *context)
{
    struct record copy = *record;
    FOR_EACH_FIELD (field, record->type) {
        void *member = member_of(&copy, field);
        if (field->kind == FIELD_TEXTS)
            *(struct text_list *)member = (struct text_list){0};
        else if (field->kind == FIELD_TEXT && *(const char **)member)
            *(const char **)member = replace(context, field->offset, *(const char **)member);
    }
    return copy;
}
