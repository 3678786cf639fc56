#include "export/files/details.h"

#include "summary/profiles.h"

static void add_place(struct json *json, const char *file, int64_t line, const char *function)
{
    json_text(json, "file", file);
    json_integer(json, "line", line);
    json_text(json, "function", function);
}

static void add_seconds(struct json *json, const char *key, int64_t time)
{
    json_number(json, key, seconds_of(time), 9);
}

static void add_profile_part(struct json *json, const struct profile_part_record *part)
{
    json_open(json, NULL, '{');
    if (part->kind == PART_OF_KERNELS) {
        json_text(json, "name", part->name ? part->name : "(others)");
        json_text(json, "category", category_names[part->group]);
    } else if (part->kind == PART_OF_CATEGORIES) {
        json_text(json, "name", category_names[part->group]);
    } else if (part->kind == PART_OF_IDLE) {
        json_text(json, "cause", idle_cause_names[part->group]);
    } else if (part->kind == PART_OF_PHASES) {
        json_text(json, "name", profile_phase_names[part->group]);
    } else {
        add_place(json, part->file, part->line, part->function);
    }
    if (part->kind >= PART_OF_SYNCS)
        json_text(json, "call", part->name);
    if (part->kind != PART_OF_IDLE)
        json_integer(json, "count", part->count);
    add_seconds(json, "total_s", part->total);
    json_close(json, '}');
}

static void add_profile(struct json *json, const struct profile *profile)
{
    static const char *const lists[] = {
        NULL, "kernels", "categories", "idle", "phases", "lines", "syncs", "pageable_copies",
    };
    const struct profile_record *facts = &profile->facts;
    json_text(json, "device", profile_is_of_gpu(profile) ? "gpu" : "cpu");
    json_integer(json, "device_index", facts->gpu);
    json_text(json, "trace", facts->trace);
    json_integer(json, "first_step", facts->first_step);
    json_integer(json, "steps", facts->steps);
    add_seconds(json, "span_s", facts->span);
    add_seconds(json, "busy_s", facts->busy);
    json_integer(json, "kernel_count", profile_is_of_gpu(profile) ? facts->count : 0);
    for (enum profile_part_kind kind = PART_OF_KERNELS; kind <= PART_OF_COPIES; kind++) {
        struct profile_parts parts = profile_parts(profile, kind);
        json_open(json, lists[kind], '[');
        for (size_t i = 0; i < parts.count; i++)
            add_profile_part(json, &parts.items[i]);
        json_close(json, ']');
    }
}

static void add_stage(struct json *json, const struct stage_record *stage)
{
    json_texts(json, "command", &stage->command);
    json_integer(json, "exit_code", stage->exit_code);
    json_integer(json, "signal", stage->signal);
    json_bool(json, "is_helper", stage->is_helper == 1);
}

static void add_peak(struct json *json, const struct peak_record *peak)
{
    json_integer(json, "step", peak->step);
    json_text(json, "phase", peak->phase);
    json_integer(json, "parameters_bytes", peak->parameters);
    json_integer(json, "gradients_bytes", peak->gradients);
    json_integer(json, "optimizer_state_bytes", peak->optimizer_state);
    json_bool(json, "is_split_estimated", peak->split_is_estimate == 1);
}

static void add_holder(struct json *json, const struct holder_record *holder)
{
    json_integer(json, "bytes", holder->bytes);
    add_place(json, holder->file, holder->line, holder->function);
    json_text(json, "code", holder->source);
}

static void add_oom(struct json *json, const struct oom_record *oom)
{
    json_integer(json, "step", oom->step);
    json_text(json, "phase", oom->phase);
    json_integer(json, "request_bytes", oom->request);
    json_integer(json, "free_bytes", oom->free);
}

void export_details(struct json *json, const struct flat_record *flat)
{
    const struct record *record = flat->record;
    if (flat->profile)
        add_profile(json, flat->profile);
    switch (record ? record->type : RECORD_ROW) {
    case RECORD_STAGE:
        add_stage(json, &record->stage);
        break;
    case RECORD_PEAK:
        add_peak(json, &record->peak);
        break;
    case RECORD_HOLDER:
        add_holder(json, &record->holder);
        break;
    case RECORD_OOM:
        add_oom(json, &record->oom);
        break;
    case RECORD_EXCEPTION:
        json_text(json, "exception", record->exception.type);
        json_text(json, "stack", record->exception.stack);
        break;
    case RECORD_RECOMPILE:
        json_integer(json, "step", record->recompile.step);
        add_place(json, record->recompile.file, record->recompile.line, record->recompile.function);
        json_bool(json, "gave_up", record->recompile.is_over_limit == 1);
        break;
    default:
        break;
    }
}
