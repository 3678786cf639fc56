/* Puts what a job's recording knows beside that job's processes. */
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
    for (size_t i = 0; i < context->scene->process_count; i++)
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
    const struct tally *tally = context->tally;
    if (scene->job_count == MAX_SCENE_JOBS || !feed_is_of_a_job(context->feed))
        return false;
    struct findings findings = findings_compute(feed_summary(context->feed));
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
    job->account = account_lines(feed_summary(context->feed), &(struct text_style){0});
    scene_add_readings(scene, units_format("run %s:", job->id).text, &context->feed->state,
                       SCOPE_JOB, context->now);
    context->job = job;
    return true;
}

static bool has_row(const struct job_context *context, int64_t pid)
{
    for (size_t i = 0; i < context->scene->process_count; i++) {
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

void scene_add_recorded_job(struct scene *scene, const struct feed *job)
{
    const struct tally *tally = job->tally;
    struct job_context context = {scene, job, tally, NULL, scene->now};
    int64_t since = scene->now - LISTED_WITHIN - 2 * job->state.interval;
    if (!add_job(&context, true))
        return;
    for (size_t i = 0; i < tally->process_count && !feed_has_ended(job); i++) {
        const struct process_tally *listed = &tally->processes[i];
        if (listed->memory.rows && listed->memory.bin.end < since)
            continue;
        struct scene_process *process = scene_add_process(
            scene, gpu_catalog_of_process(&job->state.catalog, &listed->facts), listed->facts.pid);
        const struct scene_gpu *gpu = scene_gpu(scene, process->device.gpu);
        if (gpu && !gpu->is_stale) {
            process->utilization = recent(&listed->utilization, since);
            if (!may_have_moved(&context, listed))
                process->memory = recent(&listed->memory, since);
        }
        process->trainer.job = listed->facts.owner == OWNER_JOB ? context.job : NULL;
        process->command = process->trainer.job ? NULL : alloc_text(listed->facts.name);
    }
    for (size_t i = 0; i < scene->process_count; i++)
        if (scene->processes[i].trainer.job)
            attach_job(&context, &scene->processes[i], true);
    add_missing_rows(&context);
}
