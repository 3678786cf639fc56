#include "jobs/headline.h"

#include <string.h>

#include "format/reader.h"
#include "summary/training.h"

/* Bit 0 of figure_marks is always set. Then comes an enum mark for each of the copies below. */
#define MARK_BITS 2

static const struct copy {
    enum headline_figure figure;
    size_t offset;
    double parts;
} copies[] = {
    {HEADLINE_STEP, offsetof(struct end_record, median_step), 1e9},
    {HEADLINE_SAMPLES, offsetof(struct end_record, sample_rate), 1e6},
    {HEADLINE_TOKENS, offsetof(struct end_record, token_rate), 1e6},
    {HEADLINE_BUSY, offsetof(struct end_record, utilization), 1e6},
};

struct headline headline_unknown(void)
{
    struct headline headline;
    for (size_t i = 0; i < HEADLINE_FIGURES; i++)
        headline.of[i] = MEASURE_UNKNOWN;
    return headline;
}

struct headline headline_of_summary(const struct summary *summary)
{
    struct steps_summary steps = training_steps(summary->tally, ALL_RANKS);
    return (struct headline){{
        [HEADLINE_TIME] = {summary->extent.seconds},
        [HEADLINE_PEAK] = summary->peak_single_memory,
        [HEADLINE_BUSY] = summary_device_mean(summary, METRIC_GPU_UTILIZATION),
        [HEADLINE_STEP] = steps.median,
        [HEADLINE_SAMPLES] = steps.throughput,
        [HEADLINE_TOKENS] = steps.token_throughput,
    }};
}

void headline_copy_to_end(const struct summary *summary, struct end_record *end)
{
    struct headline headline = headline_of_summary(summary);
    struct measure peak = headline.of[HEADLINE_PEAK];
    if (!isnan(peak.value)) {
        end->peak_gpu_memory = (int64_t)peak.value;
        end->peak_is_estimate = peak.is_lower_bound ? END_PEAK_IS_LOWER_BOUND : peak.is_estimate;
    }
    int64_t marks = 1;
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        struct measure figure = headline.of[copies[i].figure];
        double parts = figure.value * copies[i].parts;
        /* A figure that does not fit is left to be read from the records. */
        if (fabs(parts) > 1e18)
            return;
        int64_t whole = isnan(parts) ? UNKNOWN : nearest_integer(parts);
        memcpy((char *)end + copies[i].offset, &whole, sizeof whole);
        marks |= (int64_t)measure_mark(figure) << (1 + MARK_BITS * i);
    }
    end->figure_marks = marks;
}

bool headline_of_end(const struct end_record *end, struct headline *headline)
{
    if (end->figure_marks <= 0)
        return false;
    headline->of[HEADLINE_TIME] = (struct measure){seconds_of(end->duration)};
    headline->of[HEADLINE_PEAK] =
        (struct measure){number_or_nan(end->peak_gpu_memory), end->peak_is_estimate > 0,
                         end->peak_is_estimate == END_PEAK_IS_LOWER_BOUND};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        int64_t parts;
        memcpy(&parts, (const char *)end + copies[i].offset, sizeof parts);
        int64_t mark = end->figure_marks >> (1 + MARK_BITS * i) & ((1 << MARK_BITS) - 1);
        headline->of[copies[i].figure] = (struct measure){
            number_or_nan(parts) / copies[i].parts, mark != MARK_NONE, mark == MARK_LOWER_BOUND};
    }
    return true;
}
