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
    const char *heading;
} figures[] = {
    {"throughput", "samples a second", "steps.samples_per_s", HIGHEST, "samples/s"},
    {"throughput", "tokens a second", "steps.tokens_per_s", HIGHEST, "tokens/s"},
    {"throughput", "batch size", "steps.batch_size", HIGHEST},
    {"calls", "count", "calls.count", HIGHEST},
    {"calls", "median", "calls.median_s", HIGHEST, "call"},
    {"calls", "99th percentile", "calls.p99_s", HIGHEST},
    {"memory", "peak on one GPU", "peak_single_gpu_memory_bytes", HIGHEST, "GPU peak"},
    {"memory", "peak on all GPUs", "peak_gpu_memory_bytes", HIGHEST},
    {"memory", "peak allocated", "ranks.peak_allocated_bytes", HIGHEST},
    {"memory", "peak reserved", "ranks.peak_reserved_bytes", HIGHEST},
    {"memory", "peak host RAM", "host.peak_memory_bytes", HIGHEST},
    {"time", "duration", "duration_s", HIGHEST, "time"},
    {"time", "start-up", "loop.startup_s", HIGHEST},
    {"time", "training", "loop.duration_s", HIGHEST},
    {"time", "evaluation", "loop.evaluation_s", HIGHEST},
    {"time", "checkpoints", "loop.checkpoints_s", HIGHEST},
    {"time", "compilation", "loop.compilation_s", HIGHEST},
    {"time", "steps", "steps.count", HIGHEST},
    {"time", "median step", "steps.median_s", HIGHEST, "step"},
    {"phase time, mean", NULL, "phases.mean_s", EACH},
    {"phase peak, allocated", NULL, "phases.peak_allocated_bytes", EACH},
    {"utilization", "GPU busy", USED_GPUS "utilization_mean_percent", MEAN, "busy"},
    {"utilization", "GPU busy in training", "loop.utilization_mean_percent", HIGHEST},
    {"utilization", "SM activity", USED_GPUS "sm_activity_mean_percent", MEAN},
    {"utilization", "tensor cores", USED_GPUS "tensor_activity_mean_percent", MEAN},
    {"utilization", "CPU time", "host.cpu_s", HIGHEST},
    {"energy and cost", "mean power", USED_GPUS "power_mean_w", SUM},
    {"energy and cost", "energy", "energy_j", HIGHEST},
    {"energy and cost", "GPU-hours", "gpu_hours", HIGHEST},
    {"energy and cost", "idle share", "gpu_idle_percent", HIGHEST},
    {"energy and cost", "cost", "cost", HIGHEST, "cost"},
};

/* What is known of all runs if one has no job. */
static const struct figure device_figures[] = {
    {"memory", "peak of all processes", USED_GPUS "peak_device_memory_bytes", HIGHEST, "GPU peak"},
    {"time", "duration", "duration_s", HIGHEST, "time"},
    {"utilization", "GPU busy", USED_GPUS "utilization_mean_percent", MEAN, "busy"},
    {"utilization", "SM activity", USED_GPUS "sm_activity_mean_percent", MEAN},
    {"utilization", "tensor cores", USED_GPUS "tensor_activity_mean_percent", MEAN},
    {"energy and heat", "mean power", USED_GPUS "power_mean_w", SUM},
    {"energy and heat", "energy", USED_GPUS "energy_j", SUM},
    {"energy and heat", "hottest", USED_GPUS "temperature_max_c", HIGHEST},
};

static struct measure combined(const struct key_matches *matches, enum combination combination)
{
    struct measure all = {combination == HIGHEST ? (double)NAN : 0, false};
    for (size_t i = 0; i < matches->count; i++) {
        struct measure one = matches->items[i].measure;
        all.value =
            combination == HIGHEST ? larger_known(all.value, one.value) : all.value + one.value;
        measure_take_doubt(&all, one);
    }
    all.value /= combination == MEAN ? (double)matches->count : 1;
    return all;
}

/* Its values are all unknown. */
static struct difference *add(struct comparison *comparison, const struct figure *figure,
                              const char *key, const char *label)
{
    struct difference *added = ARRAY_APPEND(comparison->differences, comparison->difference_count);
    *added = (struct difference){
        .key = alloc_text(key),
        .label = alloc_text(label),
        .leaf = figure->key,
        .topic = figure->topic,
        .heading = figure->heading,
        .values = alloc_zeroed(comparison->count * sizeof *added->values),
    };
    for (size_t run = 0; run < comparison->count; run++)
        added->values[run] = MEASURE_UNKNOWN;
    return added;
}

static bool says_nothing(const struct comparison *comparison, const struct difference *difference)
{
    bool are_unknown = true, are_zero = true, have_one_gpu = true;
    for (size_t run = 0; run < comparison->count; run++) {
        are_unknown &= isnan(difference->values[run].value) != 0;
        are_zero &= difference->values[run].value == 0;
        have_one_gpu &= comparison->runs[run]->used_gpu_count < 2;
    }
    return are_unknown || (are_zero && text_starts_with(difference->key, "loop.")) ||
           (have_one_gpu && strcmp(difference->key, "peak_gpu_memory_bytes") == 0);
}

/* A's entries in their order, and then those that each later run is the first to have. */
static void add_each(struct comparison *comparison, const struct figure *figure,
                     const struct key_matches *matches)
{
    size_t first = comparison->difference_count, shown = 0;
    struct text_list identities = {0};
    for (size_t run = 0; run < comparison->count; run++) {
        for (size_t i = 0; i < matches[run].count; i++) {
            const struct key_match *own = &matches[run].items[i];
            if (!own->owner)
                continue;
            size_t at = 0;
            while (at < identities.count && strcmp(identities.items[at], own->identity) != 0)
                at++;
            if (at == identities.count) {
                text_list_add(&identities, own->identity, strlen(own->identity));
                add(comparison, figure, own->label, json_member_text(own->owner, "name"));
            }
            comparison->differences[first + at].values[run] = own->measure;
        }
    }
    for (size_t at = first; at < comparison->difference_count; at++) {
        struct difference *added = &comparison->differences[at];
        added->is_minor = says_nothing(comparison, added) || ++shown > MOST_PHASES_SHOWN;
    }
    text_list_free(&identities);
}

/* Without a job, every GPU counts. */
static struct text_list keys_for(const struct comparison *comparison, const struct figure *figure)
{
    struct text_list keys = {0};
    for (size_t run = 0; run < comparison->count; run++) {
        if (comparison->runs[run]->absence == ABSENCE_NO_JOB &&
            text_starts_with(figure->key, USED_GPUS))
            text_list_printf(&keys, "gpus.%s", figure->key + strlen(USED_GPUS));
        else
            text_list_printf(&keys, "%s", figure->key);
    }
    return keys;
}

/* There is a key for each run. It frees them. */
static void add_figure(struct comparison *comparison, const struct figure *figure,
                       struct text_list keys)
{
    size_t count = keys.count, named = 0;
    struct key_matches *matches = alloc_zeroed(count * sizeof *matches);
    for (size_t run = 0; run < count; run++) {
        struct key_path path;
        struct error err;
        const char *rest = keys.items[run];
        if (!key_path_parse(&path, &rest, &err))
            abort();
        matches[run] = key_select(&path, &comparison->trees[run]);
        key_path_free(&path);
        named = comparison->runs[run]->absence == ABSENCE_NO_JOB ? run : named;
    }
    if (figure->combination == EACH) {
        add_each(comparison, figure, matches);
    } else if (count > 0) {
        struct difference *added = add(comparison, figure, keys.items[named], figure->label);
        for (size_t run = 0; run < count; run++)
            added->values[run] = combined(&matches[run], figure->combination);
        added->is_minor = says_nothing(comparison, added);
    }
    for (size_t run = 0; run < count; run++)
        key_matches_free(&matches[run]);
    free(matches);
    text_list_free(&keys);
}

static int widest_spread_first(const void *left, const void *right)
{
    const struct difference *a = left, *b = right;
    int order = ORDER_OF(b->spread, a->spread);
    return order ? order : strcmp(a->key, b->key);
}

static bool has_all_kernels(const struct profile *profile)
{
    struct profile_parts kernels = profile_parts(profile, PART_OF_KERNELS);
    return kernels.count == 0 || kernels.items[kernels.count - 1].name;
}

static const struct profile *lead_of(const struct comparison *comparison, size_t run)
{
    return profiles_lead(&comparison->runs[run]->tally->profiles);
}

/* What a whole list lacks took no time. */
static void order_by_spread(struct comparison *comparison, size_t first)
{
    struct difference *added = comparison->differences + first;
    size_t count = comparison->difference_count - first;
    for (size_t i = 0; i < count; i++) {
        double least = (double)INFINITY, most = 0;
        for (size_t run = 0; run < comparison->count; run++) {
            double *value = &added[i].values[run].value;
            if (isnan(*value) && has_all_kernels(lead_of(comparison, run)))
                *value = 0;
            least = MIN(least, larger_known(*value, 0));
            most = larger_known(*value, most);
        }
        added[i].spread = most - least;
    }
    ARRAY_SORT(added, count, widest_spread_first);
    for (size_t i = 0; i < count; i++)
        added[i].is_minor = i >= MOST_KERNELS_SHOWN;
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
    const struct profile *baseline = lead_of(comparison, 0);
    bool are_alike = true;
    for (size_t run = 0; run < comparison->count; run++) {
        const struct profile *lead = lead_of(comparison, run);
        if (!baseline || !lead || profile_is_of_gpu(lead) != profile_is_of_gpu(baseline))
            return;
        are_alike &= (lead->facts.steps > 0) == (baseline->facts.steps > 0);
    }
    bool has_steps = baseline && baseline->facts.steps > 0;
    size_t count = has_steps ? COUNT_OF(of_steps) : COUNT_OF(of_traces);
    for (size_t at = 0; at < (are_alike ? count : 2); at++) {
        const struct figure *figure = has_steps ? &of_steps[at] : &of_traces[at];
        size_t first = comparison->difference_count;
        struct text_list keys = {0};
        for (size_t run = 0; run < comparison->count; run++)
            text_list_printf(
                &keys, "profiles[%zu].%s",
                (size_t)(lead_of(comparison, run) - comparison->runs[run]->tally->profiles.items),
                figure->key);
        add_figure(comparison, figure, keys);
        if (figure->combination == EACH)
            order_by_spread(comparison, first);
    }
}

void comparison_add_run(struct comparison *comparison, const struct summary *run)
{
    /* NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion) */
    *ARRAY_APPEND(comparison->runs, comparison->count) = run;
}

void comparison_compute(struct comparison *comparison)
{
    bool have_jobs = true;
    comparison->trees = alloc_zeroed(comparison->count * sizeof *comparison->trees);
    for (size_t run = 0; run < comparison->count; run++) {
        comparison->trees[run] = summary_tree(comparison->runs[run]);
        have_jobs &= comparison->runs[run]->absence != ABSENCE_NO_JOB;
    }
    for (size_t i = 0; i < (have_jobs ? COUNT_OF(figures) : COUNT_OF(device_figures)); i++) {
        const struct figure *figure = have_jobs ? &figures[i] : &device_figures[i];
        add_figure(comparison, figure, keys_for(comparison, figure));
    }
    if (comparison->count < 2)
        return;
    add_profiles(comparison);
    comparison->settings = run_settings_of(comparison->runs, comparison->count);
    comparison->warnings = comparison_warnings(comparison->runs, comparison->count);
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->difference_count; i++) {
        free(comparison->differences[i].key);
        free(comparison->differences[i].label);
        free(comparison->differences[i].values);
    }
    free(comparison->differences);
    run_settings_free(&comparison->settings);
    warnings_free(&comparison->warnings);
    fit_free(&comparison->fit);
    for (size_t run = 0; comparison->trees && run < comparison->count; run++)
        json_tree_free(&comparison->trees[run].root);
    free(comparison->trees);
    free((void *)comparison->runs);
}
