/* Another machine's status as a scene, so that it has the tables and keys of this one. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "top/scene.h"

static struct scene_gpu *add_device(struct scene *scene, const struct status_gpu *gpu,
                                    const struct status_instance *instance)
{
    struct scene_gpu *shown = ARRAY_APPEND(scene->gpus, scene->gpu_count);
    const char *uuid = instance ? instance->uuid : gpu->uuid;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        shown->of[id] = (double)NAN;
    shown->id = status_device(gpu, instance);
    shown->label = device_label(shown->id);
    shown->is_instance = instance != NULL;
    shown->is_stale = shown->is_faulty = gpu->is_stale;
    shown->is_free = (instance ? instance->vacancy : gpu->vacancy) == VACANCY_FREE;
    shown->memory_total = instance ? instance->memory_total : gpu->memory_total;
    shown->of[METRIC_GPU_MEMORY] = instance ? instance->memory : gpu->memory;
    shown->of[METRIC_GPU_UTILIZATION] = instance ? instance->utilization : gpu->utilization;
    text_copy(shown->uuid, sizeof shown->uuid, uuid ? uuid : "n/a");
    if (gpu->is_stale && !isnan(gpu->age))
        snprintf(shown->status, sizeof shown->status, "%s old", units_duration(gpu->age).text);
    else if (gpu->is_stale || shown->is_free)
        text_copy(shown->status, sizeof shown->status, shown->is_free ? "free" : "no readings");
    return shown;
}

static void add_process(struct scene *scene, const struct status_gpu *gpu,
                        const struct status_process *process)
{
    struct scene_process *shown =
        scene_add_process(scene, NULL, isnan(process->pid) ? UNKNOWN : (int64_t)process->pid);
    shown->device = status_device(gpu, NULL);
    FOR_EACH_LISTED (status_instance, instance, gpu->instances)
        if (process->mig_uuid && text_is_same(instance->uuid, process->mig_uuid))
            shown->device = status_device(gpu, instance);
    shown->device_label = device_label(shown->device);
    shown->user = alloc_text(process->user);
    shown->command = alloc_text(process->command);
    if (!gpu->is_stale) {
        shown->memory = process->memory;
        shown->utilization = process->utilization;
    }
}

static void add_gpu(struct scene *scene, const struct status_gpu *gpu)
{
    struct scene_gpu *shown = add_device(scene, gpu, NULL);
    text_copy(shown->name, sizeof shown->name, gpu->name ? gpu->name : "n/a");
    shown->has_instances = gpu->instances.count > 0;
    shown->of[METRIC_GPU_POWER] = gpu->power;
    shown->of[METRIC_GPU_POWER_LIMIT] = gpu->power_limit;
    shown->of[METRIC_GPU_TEMPERATURE] = gpu->temperature;
    shown->of[METRIC_GPU_UTILIZATION_POLLED] = gpu->utilization_is_estimate ? 1 : (double)NAN;
    shown->is_estimate[METRIC_GPU_UTILIZATION] = gpu->utilization_is_estimate;
    FOR_EACH_LISTED (status_instance, instance, gpu->instances) {
        shown = add_device(scene, gpu, instance);
        snprintf(shown->name, sizeof shown->name, "MIG %.80s",
                 instance->profile ? instance->profile : "instance");
    }
    FOR_EACH_LISTED (status_process, process, gpu->processes)
        add_process(scene, gpu, process);
    scene->may_lack_processes |= !gpu->processes.is_known || gpu->is_stale;
}

void scene_take_host(struct scene *scene, const struct host *host, int64_t now)
{
    const struct host_status *status = &host->status;
    const struct host_address *address = &host->plan.address;
    scene_free(scene);
    scene->now = now;
    scene->unix_time = os_unix_time();
    scene->is_remote = true;
    text_copy(scene->hostname, sizeof scene->hostname, address->name);
    scene->job_cores = (double)NAN;
    scene->cpu = host->is_stale ? (double)NAN : status->machine.cpu;
    scene->memory = host->is_stale ? (double)NAN : status->machine.memory;
    scene->memory_total = status->machine.memory_total;
    FOR_EACH_LISTED (status_gpu, gpu, status->gpus)
        add_gpu(scene, gpu);
    if (host->is_stale) {
        char *staleness = host_staleness(host);
        text_list_printf(&scene->problems, "%s", staleness);
        free(staleness);
    }
    FOR_EACH_LISTED (status_problem, problem, status->problems)
        if (problem->message)
            text_list_printf(&scene->problems, "%s", problem->message);
    if (address->url[0])
        text_list_printf(&scene->other_readings, "Its jobs and other readings are at %s",
                         address->url);
    else
        text_list_printf(&scene->other_readings,
                         "For its jobs and other readings, run: ssh -t %s gputime top",
                         address->name);
}

void scene_add_to_history(const struct scene *scene, int64_t since, struct history *history)
{
    static const enum metric_id drawn[] = {METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY};
    for (size_t n = 0; n < scene->gpu_count; n++) {
        const struct scene_gpu *gpu = &scene->gpus[n];
        struct row_record row = {gpu->id.gpu, NOBODY, since, scene->now};
        for (size_t i = 0; i < COUNT_OF(drawn) && !gpu->is_stale; i++) {
            double value = gpu->of[drawn[i]];
            if (!isnan(value))
                row.points[row.count++] = (struct point){drawn[i], value, value, value};
        }
        if (row.count > 0)
            history_take_row(history, &row, gpu->id, CURVES_OF_ALL);
    }
}
