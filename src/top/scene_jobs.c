/* Puts what a job's recording knows beside that job's processes. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "findings/findings.h"
#include "summary/training.h"
#include "top/scene.h"
#include "view/summary/account.h"
#include "view/summary/labels.h"
#include "view/text.h"

#define RATE_SPAN (5 * SECOND)

/* Steps have stopped after so long, or after three of them would have ended. */
#define STEP_PATIENCE_S 4.0

/* A recorder writes every second, and its file is read as often. */
#define SILENT_AFTER (4 * SECOND)

/* The recorder lists a GPU's processes every 5 s, and a figure is written when the next comes. */
#define LISTED_WITHIN (12 * SECOND)

/* From a change in a GPU's memory until its processes are listed again. */
#define LIST_DELAY SECOND

struct job_context {
    struct scene *scene;
    const struct feed *feed;
    const struct tally *tally;
    const struct scene_job *job;
    int64_t now;

    /* Only for a recording. The rest above is then about one of the job's runs. */
    const struct gpu_catalog *catalog; /* the scene's */
    const struct run_place *place;     /* NULL unless the job is merged */
    size_t first_row;                  /* of that run, since PIDs repeat among nodes */
};

static void take_step_rate(const struct job_context *context, struct trainer *trainer,
                           int64_t phase)
{
    const struct curve *curve = history_curve(&context->feed->history, METRIC_STEP_TIME, phase);
    if (!curve)
        return;
    int64_t end = curve->covered_until;
    struct bin recent = ring_total(&curve->rings[0], end - RATE_SPAN, end);
    double steps = recent.weight, seconds = recent.sum;
    trainer->since_step = seconds_of(MAX(context->now - end, 0));
    if (seconds > 0 && steps > 0) {
        double patience =
            STEP_PATIENCE_S + seconds_of(context->feed->state.interval) + 3 * seconds / steps;
        /* Only the time that was recorded can show that there were no steps. */
        int64_t known_until = MIN(context->now, context->feed->state.newest_time);
        trainer->step_rate = seconds_of(known_until - end) > patience ? 0 : steps / seconds;
    }
}

static void take_progress(const struct job_context *context, struct trainer *trainer, int64_t rank)
{
    const struct probe_tally *probes = &context->tally->probes;
    struct steps_summary steps = training_steps(context->tally, rank);
    int64_t shown_rank = steps.kind || rank != ALL_RANKS
                             ? steps.rank
                             : training_next_rank(context->tally, ALL_RANKS);
    trainer->steps = steps.count.value;
    FOR_EACH_PHASE (phase, probes) {
        if (phase->facts.rank != shown_rank)
            continue;
        if (phase->facts.kind == steps.kind) {
            take_step_rate(context, trainer, phase->facts.number);
        } else if (phase->open_since != UNKNOWN && phase->facts.name) {
            snprintf(trainer->phase, sizeof trainer->phase, "%s", phase->facts.name);
            trainer->phase_age = seconds_of(MAX(context->now - phase->open_since, 0));
        }
    }
    if (!trainer->phase[0] && trainer->step_rate > 0)
        snprintf(trainer->phase, sizeof trainer->phase, "stepping");
}

/* An allocator that does not name its GPU can only be placed where the process has one of each. */
static const struct allocator_tally *
allocator_of(const struct job_context *context, const struct scene_process *process, int64_t *rank)
{
    const struct probe_tally *probes = &context->tally->probes;
    const struct scene_gpu *gpu = scene_gpu(context->scene, process->device.gpu);
    const struct allocator_tally *unplaced = NULL;
    size_t own = 0, rows = 0;
    FOR_EACH_ALLOCATOR (at, probes) {
        if (at->facts.pid != process->pid)
            continue;
        *rank = at->facts.rank;
        own++;
        if (gpu && text_is_same(at->facts.gpu_uuid, gpu->uuid))
            return at;
        unplaced = !gpu || !at->facts.gpu_uuid ? at : unplaced;
    }
    for (size_t i = context->first_row; i < context->scene->process_count; i++)
        rows += context->scene->processes[i].pid == process->pid;
    return own == 1 && rows == 1 ? unplaced : NULL;
}

static void take_allocator(const struct job_context *context, struct trainer *trainer,
                           const struct allocator_tally *allocator)
{
    trainer->rank = allocator->facts.rank;
    trainer->allocated = statistic_last(group_statistic(allocator->rows, METRIC_ALLOCATED));
    trainer->reserved = statistic_last(group_statistic(allocator->rows, METRIC_RESERVED));
    trainer->peak = training_allocator(context->tally, allocator).allocated.value;
}

/* In a recording, the first row after a silence has been read before that silence is over. */
static bool is_silent(const struct job_context *context)
{
    const struct state *state = &context->feed->state;
    return llabs(context->now - state->newest_time) > SILENT_AFTER + 2 * state->interval;
}

static void attach_job(const struct job_context *context, struct scene_process *process,
                       bool has_own_pid)
{
    int64_t rank = ALL_RANKS;
    const struct allocator_tally *allocator =
        has_own_pid ? allocator_of(context, process, &rank) : NULL;
    process->trainer.job = context->job;
    if (!process->command)
        process->command = alloc_text(context->job->command);
    if (feed_has_ended(context->feed)) {
        text_copy(process->trainer.phase, sizeof process->trainer.phase,
                  tally_outcome(context->tally).text);
        process->trainer.steps = training_steps(context->tally, rank).count.value;
        return;
    }
    if (is_silent(context))
        return;
    if (allocator)
        take_allocator(context, &process->trainer, allocator);
    /* Another rank's progress would hide that this one is stuck. */
    if (rank != ALL_RANKS || !training_has_several_ranks(context->tally))
        take_progress(context, &process->trainer, rank);
}

static void add_step_shares(struct buffer *out, const struct tally *tally)
{
    size_t count;
    struct phase_summary *phases = training_phases(tally, ALL_RANKS, &count);
    for (size_t i = 0; i < count; i++)
        if (phases[i].facts->kind == PHASE_AUTOMATIC && !isnan(phases[i].share))
            buffer_printf(out, "%s%s %.0f %%", out->size ? ", " : "", phases[i].facts->name,
                          phases[i].share);
    free(phases);
}

/* Returns false for a job that is not shown, such as one that has ended without an error. */
static bool add_job(struct job_context *context, bool shows_ended)
{
    struct scene *scene = context->scene;
    if (scene->job_count == MAX_SCENE_JOBS || !feed_is_of_a_job(context->feed))
        return false;
    const struct summary *summary = feed_summary(context->feed);
    const struct tally *tally = summary->tally;
    struct findings findings = findings_compute(summary);
    bool has_error = findings.count > 0 && findings.items[0].severity == SEVERITY_ERROR;
    if (!tally->is_running && !shows_ended && !has_error) {
        findings_free(&findings);
        return false;
    }

    struct scene_job *job = &scene->jobs[scene->job_count++];
    struct buffer command = {0};
    text_command(&command, &tally->run.command, WIDEST_COMMAND);
    *job = (struct scene_job){.command = command.data, .findings = findings};
    snprintf(job->id, sizeof job->id, "%.8s", tally->run.id ? tally->run.id : "");
    add_step_shares(&job->step_shares, tally);
    job->account = account_lines(summary, &(struct text_style){0});
    scene_add_readings(scene, units_format("run %s:", job->id).text, &context->feed->state,
                       SCOPE_JOB, context->now);
    context->job = job;
    return true;
}

static bool has_row(const struct job_context *context, int64_t pid)
{
    for (size_t i = context->first_row; i < context->scene->process_count; i++) {
        const struct scene_process *process = &context->scene->processes[i];
        if (process->trainer.job == context->job && (pid == UNKNOWN || process->pid == pid))
            return true;
    }
    return false;
}

/* For trainers that the driver does not list under their own PID, and a job with no row at all. */
static void add_missing_rows(const struct job_context *context)
{
    const struct probe_tally *probes = &context->tally->probes;
    FOR_EACH_ALLOCATOR (allocator, probes) {
        if (feed_has_ended(context->feed) || has_row(context, allocator->facts.pid))
            continue;
        const struct statistic *final = group_statistic(allocator->rows, METRIC_ALLOCATOR_FINAL);
        if (statistic_last(final) == 0 && final->bin.end > context->now - LISTED_WITHIN)
            attach_job(context, scene_add_process(context->scene, NULL, allocator->facts.pid),
                       true);
    }
    if (!has_row(context, UNKNOWN))
        attach_job(context, scene_add_process(context->scene, NULL, context->tally->run.pid), true);
}

void scene_add_job(struct scene *scene, const struct feed *job)
{
    struct job_context context = {scene, job, job->tally, NULL, feed_now(job)};
    if (!add_job(&context, false))
        return;
    for (size_t i = 0; i < scene->process_count && !feed_has_ended(job); i++) {
        struct scene_process *process = &scene->processes[i];
        if (process->device.gpu != UNKNOWN && feed_has_process(job, process->pid))
            attach_job(&context, process, feed_shares_pids(job));
    }
    add_missing_rows(&context);
}

static int64_t listed_since(const struct job_context *context)
{
    return context->now - LISTED_WITHIN - 2 * context->feed->state.interval;
}

static double recent(const struct statistic *statistic, int64_t since)
{
    return statistic->bin.end >= since ? statistic_last(statistic) : (double)NAN;
}

/* A process's memory is written up to 5 s late, so it holds only while the GPU's is steady. */
static bool may_have_moved(const struct job_context *context, const struct process_tally *listed)
{
    const struct state *state = &context->feed->state;
    const struct device *gpu = gpu_catalog_gpu(&state->catalog, listed->facts.gpu);
    int64_t end = listed->memory.bin.end;
    return end < context->now && gpu &&
           gpu_state_of(gpu)->of[METRIC_GPU_MEMORY].moved_at >
               MAX(end - LIST_DELAY - state->interval, 0);
}

static bool is_listed_lately(const struct job_context *context, const struct process_tally *listed)
{
    return !listed->memory.rows || listed->memory.bin.end >= listed_since(context);
}

/* In the scene's catalog, which for a merged job is not the run's. */
static const struct device *device_of(const struct job_context *context,
                                      const struct process_tally *listed)
{
    struct process_record facts = listed->facts;
    facts.gpu = context->place ? run_place_gpu(context->place, facts.gpu) : facts.gpu;
    return gpu_catalog_of_process(context->catalog, &facts);
}

static bool is_in_scene(const struct scene *scene, const struct device *device, int64_t pid)
{
    for (size_t i = 0; i < scene->process_count; i++)
        if (scene->processes[i].pid == pid &&
            scene->processes[i].device.gpu == device_id_of(device).gpu)
            return true;
    return false;
}

static void add_listed(const struct job_context *context, bool wants_own)
{
    const struct tally *tally = context->tally;
    for (size_t i = 0; i < tally->process_count && !feed_has_ended(context->feed); i++) {
        const struct process_tally *listed = &tally->processes[i];
        const struct device *device = device_of(context, listed);
        bool is_own = listed->facts.owner == OWNER_JOB;
        /* To one run, the processes of the job's other runs are strangers. */
        if (is_own != wants_own || !is_listed_lately(context, listed) ||
            (!is_own && context->place &&
             (!device || is_in_scene(context->scene, device, listed->facts.pid))))
            continue;
        struct scene_process *process =
            scene_add_process(context->scene, device, listed->facts.pid);
        const struct scene_gpu *gpu = scene_gpu(context->scene, process->device.gpu);
        if (gpu ? !gpu->is_stale : context->place && !is_silent(context)) {
            process->utilization = recent(&listed->utilization, listed_since(context));
            if (!may_have_moved(context, listed))
                process->memory = recent(&listed->memory, listed_since(context));
        }
        process->command = is_own ? NULL : alloc_text(listed->facts.name);
    }
}

static char *name_of_run(const struct run_record *run, bool names_host)
{
    const char *host = run->hostname ? run->hostname : "n/a";
    if (run->launch.is_whole_node == 1 || run->launch.rank < 0)
        return alloc_text(host);
    return text_format("%s %" PRId64 "%s%s", launch_unit(&run->launch), run->launch.rank,
                       names_host ? " on " : "", names_host ? host : "");
}

static void add_run(const struct job_context *context, bool names_host)
{
    struct scene *scene = context->scene;
    add_listed(context, true);
    for (size_t i = context->first_row; i < scene->process_count; i++)
        attach_job(context, &scene->processes[i], true);
    add_missing_rows(context);
    for (size_t i = context->first_row; context->place && i < scene->process_count; i++)
        scene->processes[i].group = name_of_run(&context->tally->run, names_host);
}

/* Returns false for a run that has yet to start. */
static bool turn_to_run(struct job_context *context, const struct player *player, size_t run)
{
    context->feed = player->runs[run].feed;
    context->tally = context->feed->tally;
    context->place = player->layout ? &player->layout->places[run] : NULL;
    context->now = context->scene->now - (context->place ? run_place_start(context->place) : 0);
    context->first_row = context->scene->process_count;
    return context->tally->has_run && context->now >= 0;
}

void scene_add_recorded_job(struct scene *scene, const struct player *player)
{
    const struct feed *job = player->feed;
    struct job_context context = {scene, job, job->tally, NULL, scene->now, &job->state.catalog};
    if (!add_job(&context, true))
        return;
    for (size_t run = 0; run < player->paths.count; run++)
        if (turn_to_run(&context, player, run))
            add_run(&context, job->state.node_count > 1);
    for (size_t run = 0; run < player->paths.count; run++)
        if (turn_to_run(&context, player, run))
            add_listed(&context, false);
}
