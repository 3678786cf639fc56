#include "top/scene.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "findings/findings.h"
#include "findings/health.h"
#include "model/problem.h"
#include "model/throttle.h"
#include "view/text.h"

/* How long an Xid stays in the table. The details keep it. */
#define XID_IS_NEWS (3600 * SECOND)

static void add_word(struct buffer *words, const char *word)
{
    buffer_add_text(words, words->size > 0 ? ", " : "");
    buffer_add_text(words, word);
}

static void add_throttling(struct buffer *words, double reasons)
{
    static const struct {
        uint32_t bits;
        const char *words;
        uint32_t unless;
    } causes[] = {
        {THROTTLE_HEAT, "slowed by heat"},
        {THROTTLE_POWER_BRAKE, "power brake"},
        {THROTTLE_HARDWARE_SLOWDOWN, "hardware slowdown",
         THROTTLE_HARDWARE_HEAT | THROTTLE_POWER_BRAKE},
        {THROTTLE_POWER_CAP, "power cap"},
        {THROTTLE_APPLICATION_CLOCKS | THROTTLE_DISPLAY_CLOCKS, "clocks fixed"},
        {THROTTLE_SYNC_BOOST, "sync boost"},
        {THROTTLE_BOARD_LIMIT, "board limit"},
        {THROTTLE_RELIABILITY, "voltage limit"},
        {THROTTLE_OTHER, "held back"},
    };
    uint32_t bits = throttle_bits(reasons);
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if ((bits & causes[i].bits) && !(bits & causes[i].unless))
            add_word(words, causes[i].words);
}

static bool is_lost(const struct state *state, const struct device *gpu, int64_t now)
{
    for (size_t i = 0; i < state->problem_count; i++)
        if (state->problems[i].gpu == gpu->facts.number &&
            strcmp(state->problems[i].id, PROBLEM_GPU_LOST) == 0 &&
            state_problem_stands(state, &state->problems[i], now))
            return true;
    return false;
}

static void describe_status(struct scene_gpu *shown, const struct state *state,
                            const struct device *gpu, int64_t now)
{
    const struct gpu_state *own = gpu->data;
    struct buffer words = {0};
    double age = seconds_of(state_gpu_age(gpu, now));
    double errors = shown->of[METRIC_GPU_ECC_UNCORRECTED];
    if (shown->is_stale && is_lost(state, gpu, now))
        add_word(&words, "lost");
    if (shown->is_stale && !isnan(age)) {
        add_word(&words, units_duration(age).text);
        buffer_add_text(&words, " old");
    } else if (shown->is_stale && words.size == 0) {
        add_word(&words, "no readings");
    }
    if (own->xid_count > 0 && now - own->xid_time < XID_IS_NEWS) {
        add_word(&words, "Xid");
        buffer_printf(&words, " %" PRId64 ": %s", own->xid, finding_xid_meaning(own->xid));
    }
    if (errors > 0)
        add_word(&words, units_counted(errors, "memory error", "memory errors").text);
    shown->is_faulty = words.size > 0;
    add_throttling(&words, shown->of[METRIC_GPU_THROTTLE_REASONS]);
    if (gpu->facts.unified_memory == 1)
        add_word(&words, "unified memory");
    if (gpu->facts.mig_instances > 0)
        add_word(
            &words,
            units_counted((double)gpu->facts.mig_instances, "MIG instance", "MIG instances").text);
    text_copy(shown->status, sizeof shown->status, buffer_text(&words));
    buffer_free(&words);
}

static void add_gpu(struct scene *scene, const struct state *state, const struct device *gpu)
{
    const struct gpu_record *facts = &gpu->facts;
    const struct gpu_state *own = gpu->data;
    struct scene_gpu *shown = ARRAY_APPEND(scene->gpus, scene->gpu_count);
    shown->id = device_id_of(gpu);
    shown->label = device_full_label(gpu);
    scene->label_width = MAX(scene->label_width, (int)utf8_width(shown->label.text));
    shown->is_instance = gpu->parent != NULL;
    shown->has_instances = gpu->instance_count > 0;
    if (gpu->parent)
        snprintf(shown->name, sizeof shown->name, "MIG %.80s",
                 gpu->mig.profile ? gpu->mig.profile : "instance");
    else
        text_copy(shown->name, sizeof shown->name, facts->name ? facts->name : "n/a");
    text_copy(shown->uuid, sizeof shown->uuid, facts->uuid ? facts->uuid : "n/a");
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        bool exists = id < own->metric_end && own->of[id].exists;
        shown->of[id] = exists ? state_gpu_value(state, gpu, id) : (double)NAN;
        shown->is_estimate[id] = exists && state_gpu_is_estimate(state, gpu, id);
    }
    shown->memory_total = facts->memory_total > 0 ? (double)facts->memory_total : (double)NAN;
    shown->is_stale = state_gpu_is_stale(state, gpu, scene->now);
    describe_status(shown, state, gpu, scene->now);
    if (own->xid_count > 0)
        snprintf(shown->fault, sizeof shown->fault, "Xid %" PRId64 ", %s ago: %s (%s in all)",
                 own->xid, units_duration(seconds_of(MAX(scene->now - own->xid_time, 0))).text,
                 finding_xid_meaning(own->xid),
                 units_counted((double)own->xid_count, "Xid", "Xids").text);
}

struct quantity scene_marked(const struct scene_gpu *gpu, enum metric_id id, struct quantity text)
{
    return text_marked(&(struct text_style){0}, (struct measure){gpu->of[id], gpu->is_estimate[id]},
                       text);
}

struct scene_process *scene_add_process(struct scene *scene, const struct device *device,
                                        int64_t pid)
{
    const double unknown = (double)NAN;
    struct scene_process *process = ARRAY_APPEND(scene->processes, scene->process_count);
    struct trainer *trainer = &process->trainer;
    process->device = device_id_of(device);
    process->device_label = device_full_label(device);
    process->pid = pid;
    process->started = trainer->rank = UNKNOWN;
    process->memory = process->utilization = process->cpu = process->resident = unknown;
    process->age = process->idle = trainer->allocated = trainer->reserved = trainer->peak = unknown;
    trainer->steps = trainer->step_rate = trainer->since_step = trainer->phase_age = unknown;
    return process;
}

/* Where the driver credits no process, an idle GPU still proves that each on it is idle. */
static int64_t idle_time(const struct state *state, const struct process_state *process)
{
    const struct device *gpu = gpu_catalog_of_process(&state->catalog, &process->facts);
    const struct metric_state *own = &process->utilization;
    int64_t idle = state_process_value(state, process, own) == 0 ? own->time - own->zero_since : 0;
    if (!gpu || state_gpu_value(state, gpu, METRIC_GPU_UTILIZATION) != 0)
        return idle;
    const struct metric_state *whole = &gpu_state_of(gpu)->of[METRIC_GPU_UTILIZATION];
    return MAX(idle, whole->time - MAX(whole->zero_since, process->listed_since));
}

static void add_process(struct scene *scene, const struct state *state,
                        const struct process_state *process, int64_t idle_after)
{
    const struct process_record *facts = &process->facts;
    struct scene_process *shown =
        scene_add_process(scene, gpu_catalog_of_process(&state->catalog, facts), facts->pid);
    struct buffer command = {0};
    if (facts->command.count > 0)
        text_command(&command, &facts->command, WIDEST_COMMAND);
    shown->command = command.data;
    shown->started = facts->started;
    shown->user = alloc_text(facts->user);
    shown->group = alloc_text(facts->group);
    shown->ancestors = text_list_copy(&facts->ancestors);
    shown->cpu = 100 * state_process_host_value(state, &process->cpu, scene->now);
    shown->resident = state_process_host_value(state, &process->resident, scene->now);
    /* Without news from the driver, a process that has ended stays on the list. */
    const struct scene_gpu *gpu = scene_gpu(scene, shown->device.gpu);
    bool is_stale = !gpu || gpu->is_stale;
    if (facts->started_at >= 0 && !(is_stale && isnan(shown->resident)))
        shown->age = seconds_of(MAX(scene->unix_time - facts->started_at, 0));
    if (is_stale)
        return;
    shown->memory = state_process_value(state, process, &process->memory);
    shown->utilization = state_process_value(state, process, &process->utilization);
    if (idle_time(state, process) >= idle_after)
        shown->idle = seconds_of(idle_time(state, process));
}

void scene_add_readings(struct scene *scene, const char *whose, const struct state *state,
                        enum metric_scope scope, int64_t now)
{
    struct buffer line = {0};
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        double value =
            metric_is_in(id, IN_TOP, scope) ? state_host_value(state, id, now) : (double)NAN;
        if (!isnan(value))
            buffer_printf(&line, "%s %s %s", line.size > 0 ? "," : whose, metrics[id].name,
                          metric_text(id, value).text);
    }
    if (line.size > 0)
        text_list_add(&scene->other_readings, line.data, line.size);
    buffer_free(&line);
}

void scene_take(struct scene *scene, const struct state *state, int64_t now, int64_t idle_after)
{
    struct device *gpus[MAX_GPUS];
    scene_free(scene);
    scene->now = now;
    scene->is_recorded = state->mode != RUN_MACHINE && (state->hostname || state->node_count > 0);
    scene->is_merged = state->node_count > 0;
    scene->unix_time = MIN(state->started_at, NEVER - now) + now;
    text_copy(scene->hostname, sizeof scene->hostname, state->hostname ? state->hostname : "");
    if (state->node_count > 1)
        snprintf(scene->hostname, sizeof scene->hostname, "%zu nodes", state->node_count);
    text_copy(scene->driver_version, sizeof scene->driver_version, state->driver_version);
    scene->cpu = state_host_value(state, METRIC_MACHINE_CPU, now);
    scene->job_cores = state_host_value(state, METRIC_TREE_CPU, now);
    scene->memory = state_host_value(state, METRIC_MACHINE_MEMORY, now);
    scene->memory_total = state->host_memory > 0 ? (double)state->host_memory : (double)NAN;
    scene_add_readings(scene, "host:", state, SCOPE_HOST, now);
    size_t count = gpu_catalog_by_index(&state->catalog, gpus);
    for (size_t i = 0; i < count; i++) {
        add_gpu(scene, state, gpus[i]);
        for (size_t n = 0; n < gpus[i]->instance_count; n++)
            add_gpu(scene, state, gpus[i]->instances[n]);
        scene->may_lack_processes |= state->mode == RUN_MACHINE
                                         ? !state_knows_processes(state, gpus[i], now)
                                         : gpu_state_of(gpus[i])->lacks_list;
    }
    for (size_t i = 0; i < state->process_count; i++)
        add_process(scene, state, &state->processes[i], idle_after);
    for (size_t i = state->problem_count; i-- > 0;) {
        const struct problem_state *problem = &state->problems[i];
        if (state_problem_stands(state, problem, now))
            text_list_add(&scene->problems, problem->text, strlen(problem->text));
    }
}

void scene_free(struct scene *scene)
{
    for (size_t i = 0; i < scene->process_count; i++) {
        free(scene->processes[i].user);
        free(scene->processes[i].command);
        free(scene->processes[i].group);
        text_list_free(&scene->processes[i].ancestors);
    }
    for (size_t i = 0; i < scene->job_count; i++) {
        free(scene->jobs[i].command);
        findings_free(&scene->jobs[i].findings);
        buffer_free(&scene->jobs[i].step_shares);
        text_list_free(&scene->jobs[i].account);
    }
    free(scene->processes);
    free(scene->gpus);
    text_list_free(&scene->problems);
    text_list_free(&scene->other_readings);
    memset(scene, 0, sizeof *scene);
}

const struct scene_gpu *scene_gpu(const struct scene *scene, int64_t index)
{
    for (size_t i = 0; i < scene->gpu_count; i++)
        if (scene->gpus[i].id.gpu == index)
            return &scene->gpus[i];
    return NULL;
}

const char *command_in_brief(const char *command)
{
    if (!command || *command == '\'' || *command == '"')
        return command;
    const char *end = command + strcspn(command, " "), *name = end;
    bool has_drive = end - command > 2 && command[1] == ':';
    while (name > command && name[-1] != '/' && !(has_drive && name[-1] == '\\'))
        name--;
    return name < end ? name : command;
}
