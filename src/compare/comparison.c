/* The figures are looked up in the summaries' JSON, so they cannot disagree with `show`. */
#include "compare/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "compare/key_select.h"

#define MOST_PHASES_SHOWN 12
#define MOST_KERNELS_SHOWN 9
#define USED_GPUS "gpus[used_by_job=true]."

enum combination { HIGHEST, MEAN, SUM, EACH };

static const struct figure {
    const char *topic, *label, *key;
    enum combination combination;
} figures[] = {
    {"throughput", "samples a second", "steps.samples_per_s", HIGHEST},
    {"throughput", "tokens a second", "steps.tokens_per_s", HIGHEST},
    {"throughput", "batch size", "steps.batch_size", HIGHEST},
    {"calls", "count", "calls.count", HIGHEST},
    {"calls", "median", "calls.median_s", HIGHEST},
    {"calls", "99th percentile", "calls.p99_s", HIGHEST},
    {"memory", "peak on one GPU", "peak_single_gpu_memory_bytes", HIGHEST},
    {"memory", "peak on all GPUs", "peak_gpu_memory_bytes", HIGHEST},
    {"memory", "peak allocated", "ranks.peak_allocated_bytes", HIGHEST},
    {"memory", "peak reserved", "ranks.peak_reserved_bytes", HIGHEST},
    {"memory", "peak host RAM", "host.peak_memory_bytes", HIGHEST},
    {"time", "duration", "duration_s", HIGHEST},
    {"time", "start-up", "loop.startup_s", HIGHEST},
    {"time", "training", "loop.duration_s", HIGHEST},
    {"time", "evaluation", "loop.evaluation_s", HIGHEST},
    {"time", "checkpoints", "loop.checkpoints_s", HIGHEST},
    {"time", "compilation", "loop.compilation_s", HIGHEST},
    {"time", "steps", "steps.count", HIGHEST},
    {"time", "median step", "steps.median_s", HIGHEST},
    {"phase time, mean", NULL, "phases.mean_s", EACH},
    {"phase peak, allocated", NULL, "phases.peak_allocated_bytes", EACH},
    {"utilization", "GPU busy", USED_GPUS "utilization_mean_percent", MEAN},
    {"utilization", "GPU busy in training", "loop.utilization_mean_percent", HIGHEST},
    {"utilization", "SM activity", USED_GPUS "sm_activity_mean_percent", MEAN},
    {"utilization", "tensor cores", USED_GPUS "tensor_activity_mean_percent", MEAN},
    {"utilization", "CPU time", "host.cpu_s", HIGHEST},
    {"energy and cost", "mean power", USED_GPUS "power_mean_w", SUM},
    {"energy and cost", "energy", "energy_j", HIGHEST},
    {"energy and cost", "GPU-hours", "gpu_hours", HIGHEST},
    {"energy and cost", "idle share", "gpu_idle_percent", HIGHEST},
    {"energy and cost", "cost", "cost", HIGHEST},
};

/* What is known of both runs if one has no job. */
static const struct figure device_figures[] = {
    {"memory", "everyone's peak", USED_GPUS "peak_device_memory_bytes", HIGHEST},
    {"time", "duration", "duration_s", HIGHEST},
    {"utilization", "GPU busy", USED_GPUS "utilization_mean_percent", MEAN},
    {"utilization", "SM activity", USED_GPUS "sm_activity_mean_percent", MEAN},
    {"utilization", "tensor cores", USED_GPUS "tensor_activity_mean_percent", MEAN},
    {"energy and heat", "mean power", USED_GPUS "power_mean_w", SUM},
    {"energy and heat", "energy", USED_GPUS "energy_j", SUM},
    {"energy and heat", "hottest", USED_GPUS "temperature_max_c", HIGHEST},
};

static struct measure measure_of(const struct key_match *match)
{
    return match ? match->measure : MEASURE_UNKNOWN;
}

static struct measure combined(const struct key_matches *matches, enum combination combination)
{
    struct measure all = {combination == HIGHEST ? (double)NAN : 0, false};
    for (size_t i = 0; i < matches->count; i++) {
        struct measure one = measure_of(&matches->items[i]);
        all.value =
            combination == HIGHEST ? larger_known(all.value, one.value) : all.value + one.value;
        measure_take_doubt(&all, one);
    }
    all.value /= combination == MEAN ? (double)matches->count : 1;
    return all;
}

static struct difference *add(struct comparison *comparison, const struct figure *figure,
                              const char *key, const char *label, struct measure a,
                              struct measure b)
{
    struct difference *added = ARRAY_APPEND(comparison->differences, comparison->difference_count);
    *added = (struct difference){
        .key = alloc_text(key),
        .label = alloc_text(label),
        .leaf = figure->key,
        .topic = figure->topic,
        .is_minor = (isnan(a.value) && isnan(b.value)) ||
                    (a.value == 0 && b.value == 0 && text_starts_with(key, "loop.")),
        .values = {a, b},
    };
    return added;
}

/* A's entries in their order, and then those that only B has. */
static void add_each(struct comparison *comparison, const struct figure *figure,
                     const struct key_matches matches[2])
{
    size_t shown = 0;
    for (size_t run = 0; run < 2; run++) {
        for (size_t i = 0; i < matches[run].count; i++) {
            const struct key_match *own = &matches[run].items[i];
            const struct key_match *other = key_counterpart(&matches[1 - run], own);
            if (!own->owner || (run == 1 && other))
                continue;
            struct difference *added =
                add(comparison, figure, own->label, json_member_text(own->owner, "name"),
                    measure_of(run ? other : own), measure_of(run ? own : other));
            added->is_minor = added->is_minor || ++shown > MOST_PHASES_SHOWN;
        }
    }
}

/* Without a job, every GPU counts. The caller frees it. */
static char *key_for(const struct figure *figure, bool has_job)
{
    return has_job || !text_starts_with(figure->key, USED_GPUS)
               ? alloc_text(figure->key)
               : text_format("gpus.%s", figure->key + strlen(USED_GPUS));
}

/* The keys are A's and B's, and it frees them. */
static void add_figure(struct comparison *comparison, const struct figure *figure, char *keys[2])
{
    const struct summary *const *runs = comparison->runs;
    struct key_path paths[2];
    struct key_matches matches[2];
    for (size_t i = 0; i < 2; i++) {
        struct error err;
        const char *rest = keys[i];
        if (!key_path_parse(&paths[i], &rest, &err))
            abort();
        matches[i] = key_select(&paths[i], &comparison->trees[i]);
    }
    if (figure->combination == EACH)
        add_each(comparison, figure, matches);
    else
        add(comparison, figure, keys[runs[1]->absence == ABSENCE_NO_JOB], figure->label,
            combined(&matches[0], figure->combination), combined(&matches[1], figure->combination))
            ->is_minor |= strcmp(figure->key, "peak_gpu_memory_bytes") == 0 &&
                          runs[0]->used_gpu_count < 2 && runs[1]->used_gpu_count < 2;
    for (size_t i = 0; i < 2; i++) {
        key_matches_free(&matches[i]);
        key_path_free(&paths[i]);
        free(keys[i]);
    }
}

static double size_of_change(const struct difference *difference)
{
    return fabs(larger_known(difference->values[1].value, 0) -
                larger_known(difference->values[0].value, 0));
}

static int largest_change_first(const void *left, const void *right)
{
    const struct difference *a = left, *b = right;
    int order = ORDER_OF(size_of_change(b), size_of_change(a));
    return order ? order : strcmp(a->key, b->key);
}

static bool has_all_kernels(const struct profile *profile)
{
    struct profile_parts kernels = profile_parts(profile, PART_OF_KERNELS);
    return kernels.count == 0 || kernels.items[kernels.count - 1].name;
}

/* Of the profile that stands for each job. Steps and whole traces cannot be set side by side,
 * nor kernels and operators. */
static void add_profiles(struct comparison *comparison)
{
    static const struct figure of_steps[] =
        {
            {"profile", "a step", "step_s", HIGHEST},
            {"profile", "busy", "busy_percent", HIGHEST},
            {"profile", "idle for data", "idle[cause=data].step_percent", HIGHEST},
            {"profile", "idle for synchronisation", "idle[cause=sync].step_percent", HIGHEST},
            {"profile", "idle for launches", "idle[cause=launch].step_percent", HIGHEST},
            {"categories, a step", NULL, "categories.per_step_s", EACH},
            {"kernels that changed most, a step", NULL, "kernels.per_step_s", EACH},
        },
                               of_traces[] = {
                                   {"profile", "span", "span_s", HIGHEST},
                                   {"profile", "busy", "busy_percent", HIGHEST},
                                   {"categories", NULL, "categories.total_s", EACH},
                                   {"kernels that changed most", NULL, "kernels.total_s", EACH},
                               };
    const struct profiles *all[2];
    const struct profile *leads[2];
    for (size_t i = 0; i < 2; i++)
        leads[i] = profiles_lead(all[i] = &comparison->runs[i]->tally->profiles);
    if (!leads[0] || !leads[1] || profile_is_of_gpu(leads[0]) != profile_is_of_gpu(leads[1]))
        return;
    bool has_steps = leads[0]->facts.steps > 0;
    size_t count = has_steps ? COUNT_OF(of_steps) : COUNT_OF(of_traces);
    for (size_t at = 0; at < (has_steps == (leads[1]->facts.steps > 0) ? count : 2); at++) {
        const struct figure *figure = has_steps ? &of_steps[at] : &of_traces[at];
        size_t first = comparison->difference_count;
        char *keys[2];
        for (size_t i = 0; i < 2; i++)
            keys[i] =
                text_format("profiles[%zu].%s", (size_t)(leads[i] - all[i]->items), figure->key);
        add_figure(comparison, figure, keys);
        struct difference *added = comparison->differences + first;
        size_t added_count = comparison->difference_count - first;
        /* What a whole list lacks took no time. */
        for (size_t i = 0; i < 2 * added_count && figure->combination == EACH; i++)
            if (isnan(added[i / 2].values[i % 2].value) && has_all_kernels(leads[i % 2]))
                added[i / 2].values[i % 2].value = 0;
        qsort(added, added_count, sizeof *added, largest_change_first);
        for (size_t i = 0; i < added_count && figure->combination == EACH; i++)
            added[i].is_minor = i >= MOST_KERNELS_SHOWN;
    }
}

void comparison_compute(struct comparison *comparison)
{
    for (size_t i = 0; i < 2; i++)
        comparison->trees[i] = summary_tree(comparison->runs[i]);
    bool has_jobs = comparison->runs[0]->absence != ABSENCE_NO_JOB &&
                    comparison->runs[1]->absence != ABSENCE_NO_JOB;
    for (size_t i = 0; i < (has_jobs ? COUNT_OF(figures) : COUNT_OF(device_figures)); i++) {
        const struct figure *figure = has_jobs ? &figures[i] : &device_figures[i];
        add_figure(comparison, figure,
                   (char *[]){key_for(figure, comparison->runs[0]->absence != ABSENCE_NO_JOB),
                              key_for(figure, comparison->runs[1]->absence != ABSENCE_NO_JOB)});
    }
    add_profiles(comparison);
    comparison->warnings = comparison_warnings(comparison->runs);
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->difference_count; i++) {
        free(comparison->differences[i].key);
        free(comparison->differences[i].label);
    }
    free(comparison->differences);
    warnings_free(&comparison->warnings);
    fit_free(&comparison->fit);
    json_tree_free(&comparison->trees[0].root);
    json_tree_free(&comparison->trees[1].root);
}
