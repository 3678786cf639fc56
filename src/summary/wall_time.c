#include "summary/wall_time.h"

#include "summary/training.h"

/* Rows are rounded, and a recording without an end knows its own duration only roughly. */
#define SLACK_S 0.05

static struct measure time_in(const struct tally *tally, int64_t rank, enum automatic which)
{
    const struct phase_tally *phase = training_automatic_phase(tally, rank, which);
    bool is_partial = training_may_lack_turns(tally, PHASE_AUTOMATIC);
    double seconds = phase ? group_statistic(phase->rows, METRIC_PHASE_TIME)->sum : 0;
    return (struct measure){seconds, is_partial, is_partial};
}

static struct measure training_utilization(const struct summary *summary, double seconds)
{
    double sum = 0;
    FOR_EACH_GPU (gpu, summary)
        if (gpu->use == GPU_USED)
            sum += training_mean(&gpu->run->stretches, &gpu->tally->in_training, seconds);
    return summary->used_gpu_count ? (struct measure){sum / (double)summary->used_gpu_count}
                                   : MEASURE_UNKNOWN;
}

struct wall_time wall_time_of(const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    struct steps_summary steps = training_steps(tally, ALL_RANKS);
    struct wall_time time = {
        .seconds[ACTIVITY_TRAINING] = steps.training_time,
        .seconds[ACTIVITY_EVALUATION] = time_in(tally, steps.rank, EVALUATION),
        .seconds[ACTIVITY_CHECKPOINTS] = time_in(tally, steps.rank, CHECKPOINT),
        .seconds[ACTIVITY_COMPILATION] = time_in(tally, steps.rank, COMPILE),
        .utilization = training_utilization(summary, steps.training_time.value),
        .rank = steps.rank,
        .is_training = training_trains(tally, steps.rank),
    };
    /* Batches are steps also while they are evaluated. */
    struct measure *training = &time.seconds[ACTIVITY_TRAINING];
    if (steps.kind == STEPS_BATCH && !isnan(training->value))
        training->value = MAX(training->value - time.seconds[ACTIVITY_EVALUATION].value, 0);
    double left = summary->extent.seconds;
    bool is_estimate = false;
    for (enum activity activity = ACTIVITY_TRAINING; activity < ACTIVITY_OTHER; activity++) {
        left -= time.seconds[activity].value;
        is_estimate |= time.seconds[activity].is_estimate;
    }
    bool adds_up = left > -SLACK_S && !isnan(steps.startup);
    double startup = CLAMP(left, 0, steps.startup);
    time.seconds[ACTIVITY_STARTUP] = (struct measure){startup, steps.training_time.is_estimate};
    time.seconds[ACTIVITY_OTHER] = (struct measure){MAX(left - startup, 0), is_estimate};
    for (enum activity activity = 0; activity < ACTIVITY_COUNT && !adds_up; activity++)
        time.seconds[activity] = MEASURE_UNKNOWN;
    /* Only PyTorch's hooks tell these apart from the steps. */
    if (!training_has_phase(tally, PHASE_AUTOMATIC, NULL))
        time.seconds[ACTIVITY_EVALUATION] = time.seconds[ACTIVITY_CHECKPOINTS] =
            time.seconds[ACTIVITY_COMPILATION] = MEASURE_UNKNOWN;
    return time;
}

const char *wall_time_name(const struct wall_time *time, enum activity activity)
{
    static const char *const names[ACTIVITY_COUNT] = {"start-up",    "training",    "evaluation",
                                                      "checkpoints", "compilation", "other"};
    return activity == ACTIVITY_TRAINING && !time->is_training ? "steps" : names[activity];
}
