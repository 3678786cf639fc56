/*
 * Two runs give one estimate (fit_lines.c). With more, the run with the largest value is paired
 * with each of the others. The most careful pair sets the low end, and the nearest the high end.
 * Three values also show whether memory grows faster than a line, and a run that ran out of memory
 * shows a value that does not fit.
 */
#include "compare/fit.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "compare/run_names.h"
#include "summary/training.h"

#define FAR_BEYOND 10

/* A slope that rises by less than this share is taken for noise. */
#define LEAST_CURVE 0.05

static bool is_left_out(const struct fit_run *run)
{
    return !run->is_usable;
}

static bool was_stopped(const struct fit_run *run)
{
    return run->is_usable && fit_ended_early(run->summary);
}

static bool has_one_step(const struct fit_run *run)
{
    return run->is_usable && training_steps(run->summary->tally, ALL_RANKS).count.value < 2;
}

static const struct doubt {
    bool (*applies)(const struct fit_run *run);
    const char *of_one, *of_many;
} doubts[] = {
    {is_left_out, "ran out of memory, failed or is incomplete, so its peak is left out.",
     "ran out of memory, failed or are incomplete, so their peaks are left out."},
    {was_stopped, "was stopped early, and a later peak would be missing.",
     "were stopped early, and a later peak would be missing."},
    {has_one_step, "has one step, and an optimizer's state is only whole in the second.",
     "have one step, and an optimizer's state is only whole in the second."},
};

static void note_doubts(struct fit *fit, const struct fit_run *runs, size_t count)
{
    size_t *places = alloc_zeroed(count * sizeof *places);
    for (const struct doubt *doubt = doubts; doubt < doubts + COUNT_OF(doubts); doubt++) {
        struct buffer names = {0};
        size_t found = 0;
        for (size_t i = 0; i < count; i++)
            if (doubt->applies(&runs[i]))
                places[found++] = i;
        run_names_add(&names, places, found);
        if (found > 0)
            text_list_printf(&fit->notes, "%s %s %s", found > 1 ? "Runs" : "Run", names.data,
                             found > 1 ? doubt->of_many : doubt->of_one);
        buffer_free(&names);
    }
    free(places);
}

static double peak_of(const struct fit_run *run)
{
    return larger_known(run->summary->peak_single_memory.value, 0);
}

static int by_value_then_highest_peak(const void *left, const void *right)
{
    const struct fit_run *a = left, *b = right;
    int order = ORDER_OF(a->value, b->value);
    order = order ? order : ORDER_OF(peak_of(b), peak_of(a));
    return order ? order : ORDER_OF(a->place, b->place);
}

/* Fills in one usable run for each value, in rising order, and returns how many there are. */
static size_t choose_runs(struct fit *fit, const struct fit_run *runs, size_t count,
                          struct fit_run *chosen)
{
    size_t usable = 0, distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (runs[i].is_usable)
            chosen[usable++] = runs[i];
    qsort(chosen, usable, sizeof *chosen, by_value_then_highest_peak);
    for (size_t i = 0; i < usable; i++)
        if (distinct == 0 || chosen[i].value != chosen[distinct - 1].value)
            chosen[distinct++] = chosen[i];
    if (distinct < usable)
        text_list_printf(&fit->notes, "Of runs with the same value, the highest peak counts.");
    return distinct;
}

static bool refuse_too_few(struct fit *fit, const struct fit_run *runs, size_t count)
{
    bool are_equal = true;
    for (size_t i = 0; i < count; i++)
        are_equal &= runs[i].value == runs[0].value;
    if (are_equal)
        return fit_refuse(fit, "tags-equal",
                          "%s runs have %.100s=%.15g; record one with another value, such as "
                          "twice that",
                          count == 2 ? "both" : "all", fit->tag, runs[0].value);
    for (size_t i = 0; i < count && fit_accepts(fit, &runs[i]); i++)
        continue;
    return false;
}

static bool have_same_gpu_count(struct fit *fit, const struct fit_run *runs, size_t count)
{
    size_t first = 0;
    for (const struct fit_run *run = runs; run < runs + count; run++) {
        size_t own = run->is_usable ? run->summary->used_gpu_count : 0;
        first = first ? first : own;
        if (own > 0 && own != first)
            return fit_refuse(fit, "gpu-counts-differ",
                              "the runs used %zu and %zu GPUs, so more than %.100s changed what "
                              "each held; fit runs that used the same number",
                              first, own, fit->tag);
    }
    return true;
}

/* The estimate of one pair, with only its own notes. */
static struct fit pair_of(const struct fit *fit, const struct fit_run *a, const struct fit_run *b)
{
    struct fit pair = *fit;
    pair.notes = (struct text_list){0};
    fit_lines(&pair, a, b);
    return pair;
}

static void take_pair(struct fit *fit, struct fit *pair)
{
    struct text_list notes = fit->notes;
    for (size_t i = 0; i < pair->notes.count; i++)
        text_list_printf(&notes, "%s", pair->notes.items[i]);
    text_list_free(&pair->notes);
    *fit = *pair;
    fit->notes = notes;
}

/* A parabola through the last three runs reaches the room sooner than the line through two. */
static void follow_curve(struct fit *fit, const struct fit_run last[3])
{
    struct fit before = pair_of(fit, &last[0], &last[1]), after = pair_of(fit, &last[1], &last[2]);
    if (!before.refusal && !after.refusal && before.is_by_allocator == after.is_by_allocator &&
        text_is_same(before.phase, after.phase) &&
        after.per_unit > (1 + LEAST_CURVE) * before.per_unit) {
        double bend = (after.per_unit - before.per_unit) / (last[2].value - last[0].value);
        double slope = after.per_unit + bend * (last[2].value - last[1].value);
        double fits = 0, too_far = after.low - last[2].value, room = after.per_unit * too_far;
        for (int i = 0; i < 64; i++) {
            double middle = (fits + too_far) / 2;
            *((slope + bend * middle) * middle <= room ? &fits : &too_far) = middle;
        }
        fit->low = MIN(fit->low, fit_rounded_down(fit, last[2].value + fits));
        text_list_printf(&fit->notes, "Memory grows faster than a straight line. The low end "
                                      "follows that curve, and the high end does not.");
    }
    text_list_free(&before.notes);
    text_list_free(&after.notes);
}

/* If no pair has an estimate, the refusal is that of the widest. */
static bool fit_pairs(struct fit *fit, const struct fit_run *chosen, size_t count)
{
    struct fit best = pair_of(fit, &chosen[0], &chosen[count - 1]);
    double high = best.high;
    for (size_t i = 1; i + 1 < count; i++) {
        struct fit pair = pair_of(fit, &chosen[i], &chosen[count - 1]);
        bool is_better = !pair.refusal && (best.refusal || pair.low <= best.low);
        high = pair.refusal ? high : pair.high;
        text_list_free(is_better ? &best.notes : &pair.notes);
        best = is_better ? pair : best;
    }
    take_pair(fit, &best);
    fit->high = high;
    if (!fit->refusal && count > 2)
        follow_curve(fit, chosen + count - 3);
    return !fit->refusal;
}

/* On a smaller or a shared GPU, running out says nothing of this one. */
static bool ran_out_of(const struct summary *run, double capacity)
{
    bool had_it = run->tally->probes.oom_count > 0 && run->used_gpu_count > 0;
    FOR_EACH_GPU (gpu, run)
        if (gpu->use == GPU_USED)
            had_it &= !gpu->is_shared && gpu->tally->facts.mig_instances <= 0 &&
                      number_or_nan(gpu->tally->facts.memory_total) >= capacity;
    return had_it;
}

static void stay_below_failures(struct fit *fit, const struct fit_run *runs, size_t count,
                                double largest)
{
    const struct fit_run *least = NULL;
    for (const struct fit_run *run = runs; run < runs + count; run++)
        if (run->value > largest && run->value <= fit->high &&
            ran_out_of(run->summary, fit->capacity) && (!least || run->value < least->value))
            least = run;
    if (!least)
        return;
    fit->high = MAX(least->value - (fit->are_values_whole ? 1 : 0.001), largest);
    /* If the lines promised that it would fit, they cannot be trusted beyond what has run. */
    fit->low = fit->low > fit->high ? largest : fit->low;
    text_list_printf(&fit->notes,
                     "Run %s ran out of memory at %.15g, so the range ends below that.",
                     run_name(least->place).text, least->value);
}

static void estimate(struct fit *fit, struct fit_run *runs, struct fit_run *chosen, size_t count)
{
    if (!fit_take_values(fit, runs, count))
        return;
    size_t distinct = choose_runs(fit, runs, count, chosen);
    if (!(distinct < 2 ? refuse_too_few(fit, runs, count) : have_same_gpu_count(fit, runs, count)))
        return;
    note_doubts(fit, runs, count);
    fit->are_values_whole = true;
    for (size_t i = 0; i < distinct; i++)
        fit->are_values_whole &= chosen[i].value == (double)(int64_t)chosen[i].value;
    if (!(count == 2 ? fit_lines(fit, &runs[0], &runs[1]) : fit_pairs(fit, chosen, distinct)))
        return;

    double largest = chosen[distinct - 1].value;
    stay_below_failures(fit, runs, count, largest);
    for (size_t i = 0; i < distinct; i++) {
        *ARRAY_APPEND(fit->used_runs, fit->used_count) = chosen[i].place;
        fit->low_has_run |= fit->low == chosen[i].value;
    }
    if (fit->low > FAR_BEYOND * largest)
        text_list_printf(&fit->notes,
                         "That is far beyond the runs, so fit again with a run nearer to it.");
}

void fit_compute(struct fit *fit, const char *tag, const struct summary *const *runs, size_t count)
{
    struct fit_run *given = alloc_zeroed(2 * count * sizeof *given);
    for (size_t i = 0; i < count; i++) {
        struct fit trial = {.tag = tag};
        given[i] = (struct fit_run){runs[i], i, (double)NAN};
        given[i].is_usable = fit_accepts(&trial, &given[i]);
    }
    *fit = (struct fit){.tag = tag};
    estimate(fit, given, given + count, count);
    free(given);
}

void fit_free(struct fit *fit)
{
    text_list_free(&fit->notes);
    free(fit->used_runs);
}
