#include "view/dashboard/status_json.h"

#include "view/text.h"

#define STATUS_SCHEMA 1
#define LONGEST_COMMAND 1000

void status_json_command(struct json *json, const struct text_list *command)
{
    struct buffer line = {0};
    if (command->count > 0)
        text_command(&line, command, LONGEST_COMMAND);
    json_text(json, "command", line.data);
    buffer_free(&line);
}

static void put_processes(struct json *json, const struct state *state, const struct device *gpu,
                          int64_t now)
{
    if (!state_knows_processes(state, gpu, now)) {
        json_null(json, "processes");
        return;
    }
    json_open(json, "processes", '[');
    for (size_t i = 0; i < state->process_count; i++) {
        const struct process_state *process = &state->processes[i];
        if (process->facts.gpu != gpu->facts.number)
            continue;
        json_open(json, NULL, '{');
        json_integer(json, "pid", process->facts.pid);
        json_text(json, "mig_uuid", process->facts.mig_uuid);
        json_text(json, "user", process->facts.user);
        status_json_command(json, &process->facts.command);
        json_number(json, "memory_bytes", state_process_value(state, process, &process->memory), 0);
        json_number(json, "utilization_percent",
                    state_process_value(state, process, &process->utilization), 1);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_instances(struct json *json, const struct state *state, const struct device *gpu)
{
    if (!mig_list_is_known(gpu->instance_count, gpu->facts.mig_instances, gpu->facts.uuid,
                           state->mode)) {
        json_null(json, "mig_instances");
        return;
    }
    json_open(json, "mig_instances", '[');
    for (size_t i = 0; i < gpu->instance_count; i++) {
        const struct device *instance = gpu->instances[i];
        json_open(json, NULL, '{');
        json_integer(json, "index", instance->mig.index);
        json_text(json, "uuid", instance->mig.uuid);
        json_text(json, "profile", instance->mig.profile);
        json_integer(json, "gpu_instance_id", instance->mig.gpu_instance);
        json_integer(json, "compute_instance_id", instance->mig.compute_instance);
        json_integer(json, "memory_total_bytes", instance->mig.memory_total);
        json_number(json, "memory_used_bytes", state_gpu_value(state, instance, METRIC_GPU_MEMORY),
                    0);
        json_number(json, "utilization_percent",
                    state_gpu_value(state, instance, METRIC_GPU_UTILIZATION), 1);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_gpu(struct json *json, const struct state *state, const struct device *gpu,
                    int64_t now)
{
    static const struct {
        const char *key;
        enum metric_id metric;
        int decimals;
    } readings[] = {
        {"utilization_percent", METRIC_GPU_UTILIZATION, 1},
        {"memory_used_bytes", METRIC_GPU_MEMORY, 0},
        {"power_w", METRIC_GPU_POWER, 1},
        {"power_limit_w", METRIC_GPU_POWER_LIMIT, 0},
        {"temperature_c", METRIC_GPU_TEMPERATURE, 1},
    };
    json_open(json, NULL, '{');
    if (gpu->node)
        json_text(json, "hostname", gpu->node);
    json_integer(json, "index", gpu->facts.index);
    json_text(json, "uuid", gpu->facts.uuid);
    json_text(json, "name", gpu->facts.name);
    json_text(json, "vendor", gpu_vendor_name(gpu->facts.vendor, gpu->facts.uuid));
    json_bool(json, "unified_memory", gpu->facts.unified_memory == 1);
    json_number(json, "age_s", seconds_of(state_gpu_age(gpu, now)), 3);
    json_bool(json, "stale", state_gpu_is_stale(state, gpu, now));
    json_integer(json, "memory_total_bytes", gpu->facts.memory_total);
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        json_number(json, readings[i].key, state_gpu_value(state, gpu, readings[i].metric),
                    readings[i].decimals);
    json_bool(json, "utilization_estimated",
              state_gpu_is_estimate(state, gpu, METRIC_GPU_UTILIZATION));
    put_processes(json, state, gpu, now);
    put_instances(json, state, gpu);
    json_close(json, '}');
}

static void put_problems(struct json *json, const struct state *state, int64_t now)
{
    json_open(json, "problems", '[');
    for (size_t i = 0; i < state->problem_count; i++) {
        const struct problem_state *problem = &state->problems[i];
        if (!state_problem_stands(state, problem, now))
            continue;
        json_open(json, NULL, '{');
        json_text(json, "id", problem->id);
        json_integer(json, "gpu", gpu_catalog_index(&state->catalog, problem->gpu));
        json_number(json, "time", seconds_of(state->started_at) + seconds_of(problem->time), 3);
        json_text(json, "message", problem->text);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void status_json(struct json *json, const char *key, const struct state *state, int64_t now)
{
    struct device *gpus[MAX_GPUS];
    size_t count = gpu_catalog_by_index(&state->catalog, gpus);
    json_open(json, key, '{');
    json_integer(json, "schema", STATUS_SCHEMA);
    json_number(json, "time", seconds_of(state->started_at) + seconds_of(now), 3);
    json_text(json, "hostname", state->hostname);
    json_open(json, "gpus", '[');
    for (size_t i = 0; i < count; i++)
        put_gpu(json, state, gpus[i], now);
    json_close(json, ']');

    json_open(json, "host", '{');
    json_number(json, "cpu_percent", state_host_value(state, METRIC_MACHINE_CPU, now), 1);
    json_number(json, "memory_used_bytes", state_host_value(state, METRIC_MACHINE_MEMORY, now), 0);
    json_integer(json, "memory_total_bytes", state->host_memory > 0 ? state->host_memory : UNKNOWN);
    json_close(json, '}');
    put_problems(json, state, now);
    json_close(json, '}');
}
