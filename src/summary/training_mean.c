#include "summary/training_mean.h"

#include <string.h>

#define PURE_SHARE 0.95
#define LEAST_COVERED_SHARE 0.2

void stretches_take(struct stretches *stretches, const struct phase_record *steps,
                    const struct row_record *row)
{
    if (stretches->steps.kind == 0 || steps->kind < stretches->steps.kind) {
        /* Only batches may have been something else than this training, such as a first pass. */
        stretches->restarts += stretches->steps.kind == STEPS_BATCH;
        stretches->steps = *steps;
    }
    if (steps->number != stretches->steps.number)
        return;
    stretches->known_until = MAX(stretches->known_until, row->end);
    double training = row_value(row, METRIC_STEP_TRAINING_TIME);
    if (row->end == row->start || !(training >= PURE_SHARE * bin_seconds(row->start, row->end)))
        return;
    struct stretch *latest = stretches->latest;
    if (row->start > latest->end) {
        memmove(latest + 1, latest, (KEPT_STRETCHES - 1) * sizeof *latest);
        latest->start = row->start;
    }
    latest->end = row->end;
}

static bool is_within_training(const struct stretches *stretches, const struct bin *reading)
{
    for (size_t i = 0; i < KEPT_STRETCHES; i++)
        if (reading->start >= stretches->latest[i].start &&
            reading->end <= stretches->latest[i].end)
            return true;
    return false;
}

static void decide(const struct stretches *stretches, struct training_mean *mean)
{
    if (mean->restarts != stretches->restarts)
        mean->inside = (struct bin){0};
    mean->restarts = stretches->restarts;
    size_t done = 0;
    for (; done < mean->waiting_count && mean->waiting[done].end <= stretches->known_until; done++)
        if (is_within_training(stretches, &mean->waiting[done]))
            bin_add(&mean->inside, &mean->waiting[done]);
    mean->waiting_count -= done;
    if (done > 0)
        memmove(mean->waiting, mean->waiting + done, mean->waiting_count * sizeof *mean->waiting);
}

void training_mean_add(const struct stretches *stretches, struct training_mean *mean, double value,
                       const struct row_record *row)
{
    decide(stretches, mean);
    /* In a long step or pause. The ends stay fine, since the step's own ends lie there. */
    if (mean->waiting_count == WAITING_READINGS) {
        struct bin *middle = &mean->waiting[WAITING_READINGS / 2 - 1];
        bin_merge(middle, middle + 1);
        memmove(middle + 1, middle + 2, (WAITING_READINGS / 2 - 1) * sizeof *middle);
        mean->waiting_count--;
    }
    mean->waiting[mean->waiting_count++] = bin_of_value(value, row->start, row->end);
}

void training_mean_close(const struct stretches *stretches, struct training_mean *mean)
{
    decide(stretches, mean);
    mean->waiting_count = 0;
    mean->restarts = 0;
}

double training_mean(const struct stretches *stretches, const struct training_mean *mean,
                     double seconds)
{
    struct training_mean closed = *mean;
    training_mean_close(stretches, &closed);
    bool is_covered = closed.inside.weight > LEAST_COVERED_SHARE * seconds;
    return is_covered ? bin_mean(&closed.inside) : (double)NAN;
}
