/* Time in which the job did not train: its start, its checkpoints, and compiling again and again.
 */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "findings/rules.h"
#include "findings/signals.h"
#include "summary/training.h"
#include "summary/wall_time.h"

#define SLOW_START_S 30.0
#define COSTLY_START_S 60.0
#define START_SHARE 0.3

#define CHECKPOINT_SHARE 0.15
#define LEAST_CHECKPOINT_TIME_S 2.0
#define MANY_SAVES 10

/* Dynamic shapes, evaluation and a last short batch each take one. */
#define FEWEST_RECOMPILES 4
#define COMPILATION_SHARE 0.1
#define LONGEST_REASON 200

static const char *lack_of_wall_time(const struct summary *summary)
{
    if (!isnan(wall_time_of(summary).seconds[ACTIVITY_TRAINING].value))
        return NULL;
    return training_steps(summary->tally, ALL_RANKS).kind ? "the time in its steps is not known"
                                                          : "the job took no steps";
}

const char *lack_for_slow_start(const struct summary *summary)
{
    if (!run_starts_job(summary->tally->run.mode))
        return "the recording began after the job";
    const char *lack = lack_of_wall_time(summary);
    return lack ? lack_of_hooks_or(summary, lack) : NULL;
}

const char *lack_of_pytorch_phases(const struct summary *summary)
{
    bool has_any = training_has_phase(summary->tally, PHASE_AUTOMATIC, NULL);
    return lack_of_hooks_or(summary, has_any ? NULL : "no PyTorch model ran");
}

const char *lack_for_slow_checkpoints(const struct summary *summary)
{
    const char *lack = lack_of_pytorch_phases(summary);
    return lack ? lack : lack_unless_running(summary, lack_of_wall_time(summary));
}

static double first_use_of_gpu(const struct tally *tally)
{
    double first = (double)INFINITY;
    for (size_t i = 0; i < tally->process_count; i++)
        if (tally->processes[i].facts.owner == OWNER_JOB && tally->processes[i].memory.rows > 0)
            first = MIN(first, seconds_of(tally->processes[i].memory.bin.start));
    return first;
}

void find_slow_start(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    struct wall_time time = wall_time_of(summary);
    struct measure startup = time.seconds[ACTIVITY_STARTUP];
    double share = startup.value / summary->extent.seconds;
    /* Early in a run, and in one that failed, the start is most of it whatever it takes. */
    if (!tally->has_end || end_is_failure(&tally->end) || !run_starts_job(tally->run.mode) ||
        startup.is_estimate || !(startup.value >= SLOW_START_S && share >= START_SHARE))
        return;
    /* Steps that do not train may be a server's, which waited for its first request. */
    if (!time.is_training)
        return;
    bool is_costly = startup.value >= COSTLY_START_S && summary->used_gpu_count > 0;
    struct finding *finding =
        findings_add(findings, FINDING_SLOW_START, is_costly ? SEVERITY_WARNING : SEVERITY_NOTE, 0);
    buffer_printf(&finding->message, "Training began after %s, which is %.0f %% of the run.",
                  units_duration(startup.value).text, 100 * share);
    double first_use = first_use_of_gpu(tally);
    if (first_use < startup.value)
        buffer_printf(&finding->message, " The job first used a GPU after about %s.",
                      units_duration(first_use).text);
    buffer_add_text(&finding->advice,
                    "Prepare the data in a job without a GPU, and keep the model and the "
                    "environment on a local disk. `python -X importtime` shows slow imports.");
}

void find_slow_checkpoints(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    struct wall_time time = wall_time_of(summary);
    const struct phase_tally *saves = training_automatic_phase(tally, time.rank, CHECKPOINT);
    const struct loop_rank *rank = loop_rank(&tally->loop, time.rank);
    double saving = time.seconds[ACTIVITY_CHECKPOINTS].value;
    double training = time.seconds[ACTIVITY_TRAINING].value;
    /* What is saved before the first step or after the last may be features or predictions. */
    double between =
        rank ? saving - seconds_of(rank->saving_before_steps) - seconds_of(rank->saving) : 0;
    if (!saves || !rank || !(saving >= LEAST_CHECKPOINT_TIME_S) ||
        saving < CHECKPOINT_SHARE * (saving + training) || between < saving / 2 ||
        time.seconds[ACTIVITY_TRAINING].is_estimate)
        return;
    /* One checkpoint may be several files, and the one at the end of a run cannot be avoided. */
    double count = group_statistic(saves->rows, METRIC_PHASE_COUNT)->sum;
    if (count < MANY_SAVES && rank->steps_with_checkpoint < 2)
        return;
    struct finding *finding =
        findings_add(findings, FINDING_SLOW_CHECKPOINTS, SEVERITY_WARNING,
                     saves->first_start == NEVER ? UNKNOWN : saves->first_start);
    buffer_add_text(&finding->message, "Checkpoints");
    finding_name_rank(finding, tally, time.rank);
    buffer_printf(&finding->message,
                  " stop the training for %s in all, against %s of steps: %s of %s each.",
                  units_duration(saving).text, units_duration(training).text,
                  units_counted(count, "save", "saves").text, units_duration(saving / count).text);
    buffer_add_text(&finding->advice, "Save less often, to a local disk, or in the background "
                                      "(torch.distributed.checkpoint.async_save).");
}

/* Within one step, layers that share their code are compiled one after the other. */
static int64_t occasions_of(const struct tally *tally, const struct recompiled *function)
{
    return training_trains(tally, function->latest.rank) ? function->step_count : function->count;
}

static const struct recompiled *most_recompiled(const struct tally *tally)
{
    const struct recompiled *worst = NULL;
    for (size_t i = 0; i < tally->recompiles.count; i++) {
        const struct recompiled *at = &tally->recompiles.items[i];
        int order = worst ? ORDER_OF(at->latest.is_over_limit, worst->latest.is_over_limit) : 1;
        if (order ? order > 0 : occasions_of(tally, at) > occasions_of(tally, worst))
            worst = at;
    }
    return worst;
}

/* Dynamo puts the number of the earlier compilation first, and hints on further lines. */
static void add_reason(struct buffer *out, const char *reason)
{
    const char *text = reason + strspn(reason, "0123456789/");
    text = text > reason && text_starts_with(text, ": ") ? text + 2 : reason;
    char *line = text_format("%.*s", (int)strcspn(text, "\n"), text);
    char *comment = strstr(line, "  # ");
    if (comment)
        *comment = '\0';
    while (text_ends_with(line, " "))
        line[strlen(line) - 1] = '\0';
    struct buffer place = {0};
    stack_add_own_line(&place, reason, false);
    buffer_printf(out, " Dynamo's last reason%s%s: ", place.size ? ", at " : "",
                  buffer_text(&place));
    buffer_free(&place);
    utf8_add_printable(out, line, LONGEST_REASON);
    buffer_add_text(out, text_ends_with(out->data, ".") ? "" : ".");
    free(line);
}

void find_recompiling(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    const struct recompiled *function = most_recompiled(tally);
    if (!function)
        return;
    const struct recompile_record *latest = &function->latest;
    const struct phase_tally *phase = training_automatic_phase(tally, latest->rank, COMPILE);
    double compiling = phase ? group_statistic(phase->rows, METRIC_PHASE_TIME)->sum : 0;
    double training = training_steps(tally, latest->rank).training_time.value;
    double whole = isnan(training) ? summary->extent.seconds : training + compiling;
    if (latest->is_over_limit != 1 && (occasions_of(tally, function) < FEWEST_RECOMPILES ||
                                       compiling < COMPILATION_SHARE * whole))
        return;
    struct finding *finding =
        findings_add(findings, FINDING_RECOMPILING, SEVERITY_WARNING, function->first_time);
    struct buffer *out = &finding->message;
    buffer_printf(out, "torch.compile compiled %s:%" PRId64 " (%s) %s times",
                  text_file_name(latest->file), latest->line, latest->function,
                  COUNT(function->count + 1));
    finding_name_rank(finding, tally, latest->rank);
    buffer_add_text(out, latest->is_over_limit == 1
                             ? ", and then gave up, so new cases of it run uncompiled."
                             : ".");
    buffer_printf(out, " Compilation took %s in all.", units_duration(compiling).text);
    if (latest->reason)
        add_reason(out, latest->reason);
    buffer_add_text(&finding->advice,
                    recompile_is_about_sizes(latest->reason)
                        ? "Pad the inputs to a few sizes, or compile with dynamic=True."
                        : "Pass a value that changes as a tensor, or keep it out of the "
                          "compiled function. TORCH_LOGS=recompiles lists every reason.");
}
