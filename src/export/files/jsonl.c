/* One object a line: each flat record, and what describes the run, its GPUs and processes. */
#include "base/json.h"
#include "export/files/columns.h"
#include "export/files/details.h"

#define SCHEMA 1

static struct json open_line(struct export_file *file, const char *type)
{
    struct json json = {.out = &file->out, .one_line = true};
    json_open(&json, NULL, '{');
    json_text(&json, "type", type);
    return json;
}

static void begin(struct export_file *file, const struct run_record *run)
{
    columns_begin(file);
    struct json json = open_line(file, "run");
    json_text(&json, "producer", "gputime");
    json_integer(&json, "schema", SCHEMA);
    json_text(&json, "id", run->id);
    json_text(&json, "kind", run->mode == UNKNOWN ? NULL : run_kind_name(run->mode));
    json_text(&json, "hostname", run->hostname);
    json_texts(&json, "command", &run->command);
    json_pairs(&json, "tags", &run->tags);
    json_number(&json, "started_at", seconds_of(run->started_at), 6);
    json_close(&json, '}');
}

static void begin_part(struct export_file *file)
{
    const struct part *part = file->origin.role->part;
    const struct end_record *end = &part->tally.end;
    columns_begin_part(file);
    struct json json = open_line(file, "recording");
    json_text(&json, "id", part->tally.run.id);
    json_text(&json, "hostname", file->hostname);
    json_integer(&json, "rank", file->origin.rank);
    json_number(&json, "elapsed_s", seconds_of(part->start), 6);
    json_number(&json, "duration_s", seconds_of(end->duration), 6);
    json_integer(&json, "exit_code", end->exit_code);
    json_integer(&json, "signal", end->signal);
    json_close(&json, '}');
}

static void add_flat(struct export_file *file, const struct flat_record *flat)
{
    columns_add_json(file, flat);
    if (flat->type >= FLAT_EVENT)
        export_details(&(struct json){&file->out, true, .depth = 1, .after_value = true}, flat);
    buffer_add(&file->out, "}\n", 2);
}

static void add_gpu(struct export_file *file, const struct gpu_record *gpu)
{
    struct json json = open_line(file, "gpu");
    json_text(&json, "hostname", file->hostname);
    json_integer(&json, "gpu", gpu->index);
    json_text(&json, "name", gpu->name);
    json_text(&json, "uuid", gpu->uuid);
    json_text(&json, "vendor", gpu_vendor_name(gpu->vendor, gpu->uuid));
    json_text(&json, "pci_bus_id", gpu->pci_bus_id);
    json_text(&json, "driver_version", gpu->driver_version);
    json_integer(&json, "memory_total_bytes", gpu->memory_total);
    json_close(&json, '}');
}

static void add_instance(struct export_file *file, const struct mig_record *instance)
{
    struct json json = open_line(file, "mig");
    json_text(&json, "hostname", file->hostname);
    json_integer(&json, "gpu", gpu_catalog_index(flattener_gpus(file->flattener), instance->gpu));
    json_integer(&json, "mig", instance->index);
    json_text(&json, "profile", instance->profile);
    json_text(&json, "uuid", instance->uuid);
    json_integer(&json, "memory_total_bytes", instance->memory_total);
    json_close(&json, '}');
}

static void add_process(struct export_file *file, const struct process_record *process)
{
    struct json json = open_line(file, "process");
    json_text(&json, "hostname", file->hostname);
    json_integer(&json, "gpu", gpu_catalog_index(flattener_gpus(file->flattener), process->gpu));
    json_text(&json, "mig_uuid", process->mig_uuid);
    json_integer(&json, "pid", process->pid);
    json_text(&json, "name", process->name);
    if (file->has_job && (process->owner == OWNER_JOB || process->owner == OWNER_OTHER))
        json_bool(&json, "in_job", process->owner == OWNER_JOB);
    else
        json_null(&json, "in_job");
    json_text(&json, "user", process->user);
    if (process->command.count > 0)
        json_texts(&json, "command", &process->command);
    else
        json_null(&json, "command");
    json_close(&json, '}');
}

/* These records have no time, so they belong only in an export that has all of the phases. */
static void add_device_time(struct export_file *file, const struct device_time_record *time)
{
    const struct export_selection *selection = &file->selection;
    if (!(selection->types >> FLAT_PHASE & 1) || selection->from > 0 || selection->to != NEVER ||
        selection->every > 0)
        return;
    struct json json = open_line(file, "device_time");
    json_text(&json, "hostname", file->hostname);
    json_integer(&json, "rank", time->rank);
    json_text(&json, "name", time->name);
    json_text(&json, "source", phase_kind_name(time->kind));
    json_integer(&json, "count", time->count);
    json_number(&json, "device_s", seconds_of(time->total), 6);
    json_close(&json, '}');
}

static void add_end(struct export_file *file, const struct end_record *end)
{
    struct json json = open_line(file, "end");
    json_number(&json, "duration_s", seconds_of(end->duration), 6);
    json_integer(&json, "exit_code", end->exit_code);
    json_integer(&json, "signal", end->signal);
    json_close(&json, '}');
}

static void add_record(struct export_file *file, const struct record *record)
{
    if (record->type == RECORD_GPU)
        add_gpu(file, &record->gpu);
    else if (record->type == RECORD_MIG)
        add_instance(file, &record->mig);
    else if (record->type == RECORD_PROCESS && record->process.has_left != 1)
        add_process(file, &record->process);
    else if (record->type == RECORD_DEVICE_TIME)
        add_device_time(file, &record->device_time);
    else if (record->type == RECORD_END)
        add_end(file, &record->end);
}

const struct export_format export_jsonl = {
    .name = "jsonl",
    .suffix = ".jsonl",
    .signature = "{\"type\":\"run\",\"producer\":\"gputime\",",
    .begin = begin,
    .add_flat = add_flat,
    .add_record = add_record,
    .end = columns_end,
    .begin_part = begin_part,
};
