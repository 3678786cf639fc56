#include "jobs/job_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "jobs/headline_cache.h"
#include "model/tags.h"
#include "summary/merge/fold.h"

#define TAG_PREFIX "tags."

const struct job_column job_columns[HEADLINE_FIGURES] = {
    [HEADLINE_TIME] = {"time", "time", "duration_s", 6, units_duration},
    [HEADLINE_PEAK] = {"peak", "GPU peak", "peak_single_gpu_memory_bytes", 0, units_bytes},
    [HEADLINE_BUSY] = {"busy", "busy", "utilization_mean_percent", 2, units_percent},
    [HEADLINE_STEP] = {"step", "step", "median_step_s", 9, units_short_duration},
    [HEADLINE_SAMPLES] = {"samples", "samples/s", "samples_per_s", 3, units_count},
    [HEADLINE_TOKENS] = {"tokens", "tokens/s", "tokens_per_s", 3, units_count},
};

/* Other words that people use for the columns. */
static const struct alias {
    const char *name;
    enum headline_figure figure;
} aliases[] = {
    {"duration", HEADLINE_TIME},
    {"memory", HEADLINE_PEAK},
    {"utilization", HEADLINE_BUSY},
    {"steps.median_s", HEADLINE_STEP},
    {"throughput", HEADLINE_SAMPLES},
    {"steps.samples_per_s", HEADLINE_SAMPLES},
    {"steps.tokens_per_s", HEADLINE_TOKENS},
};

static int64_t start_of(const struct stored_job *job)
{
    int64_t start = job->runs[0]->outline.started_at;
    for (size_t i = 1; i < job->count; i++)
        start = MIN(start, job->runs[i]->outline.started_at);
    return start;
}

/*
 * The ranks' own figures do not tell how they shared GPUs or waited for each other, so the job's
 * are estimates. `show` merges the recordings.
 */
static void add_rank(struct headline *whole, const struct headline *own, size_t *busy_count)
{
    for (size_t i = HEADLINE_BUSY; i < HEADLINE_FIGURES; i++) {
        double sum = whole->of[i].value, term = own->of[i].value;
        if (isnan(sum))
            sum = term;
        else if (!isnan(term) && i != HEADLINE_STEP)
            sum += term;
        whole->of[i] = measure_from(sum, true);
    }
    *busy_count += isnan(own->of[HEADLINE_BUSY].value) ? 0 : 1;
}

/*
 * The outlines do not tell whether ranks shared a GPU, so the peak may be a lower bound. Nor do
 * they tell how the hosts' clocks differ.
 */
static struct job_row row_of(struct headline_cache *cache, const struct stored_job *job)
{
    const struct outline *first = &job->runs[0]->outline;
    struct job_row row = {job, headline_unknown(), start_of(job)};
    struct measure *time = &row.headline.of[HEADLINE_TIME], *peak = &row.headline.of[HEADLINE_PEAK];
    struct ending ending = {0};
    size_t busy_count = 0;
    bool lacks_runs = job->is_launched && first->launch.size > (int64_t)job->count;
    for (size_t i = 0; i < job->count; i++) {
        const struct outline *outline = &job->runs[i]->outline;
        struct headline own = headline_cache_get(cache, job->runs[i]);
        int64_t start = MAX(outline->started_at, 0) - MAX(row.started_at, 0);
        if (job->is_launched)
            add_rank(&row.headline, &own, &busy_count);
        else
            row.headline = own;
        time->value = larger_known(time->value, seconds_of(start) + own.of[HEADLINE_TIME].value);
        peak->value = larger_known(peak->value, own.of[HEADLINE_PEAK].value);
        measure_take_doubt(peak, own.of[HEADLINE_PEAK]);
        row.size += job->runs[i]->size;
        row.is_running |= outline->is_being_written;
        ending_add(&ending, outline->has_end ? &outline->end : NULL, start);
    }
    row.headline.of[HEADLINE_BUSY].value /= (double)MAX(busy_count, 1);
    measure_bound_if(peak, lacks_runs ||
                               (job->is_launched && first->launch.size > first->launch.node_count));
    measure_bound_if(&row.headline.of[HEADLINE_SAMPLES], lacks_runs);
    measure_bound_if(&row.headline.of[HEADLINE_TOKENS], lacks_runs);
    row.has_end = !ending.lacks_end && !lacks_runs;
    row.end = job->is_launched || !row.has_end ? ending_result(&ending, lacks_runs) : first->end;
    return row;
}

struct order {
    enum { BY_START, BY_FIGURE, BY_TAG } kind;
    enum headline_figure figure;
    const char *tag;
};

static bool any_has_tag(const struct stored_jobs *jobs, const char *key)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (tags_value(&jobs->items[i].runs[0]->outline.tags, key))
            return true;
    return false;
}

static bool find_order(struct order *order, const char *key, const struct stored_jobs *jobs,
                       struct error *err)
{
    *order = (struct order){BY_START};
    if (strcmp(key, "started") == 0 || strcmp(key, "started_at") == 0)
        return true;
    order->kind = BY_FIGURE;
    for (order->figure = 0; order->figure < HEADLINE_FIGURES; order->figure++) {
        const struct job_column *column = &job_columns[order->figure];
        if (text_is_among(key, (const char *[]){column->name, column->heading, column->key, NULL}))
            return true;
    }
    *order = (struct order){BY_TAG, .tag = key};
    order->tag += text_starts_with(key, TAG_PREFIX) ? strlen(TAG_PREFIX) : 0;
    if (!strchr(key, '=') && any_has_tag(jobs, order->tag))
        return true;
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        *order = (struct order){BY_FIGURE, aliases[i].figure};
        if (strcmp(key, aliases[i].name) == 0)
            return true;
    }
    return error_set(
        err,
        "--sort needs started, time, peak, busy, step, samples, tokens or the key of a "
        "tag, and no run has a tag \"%s\"",
        key);
}

struct candidate {
    const struct stored_job *job;
    double number;    /* NAN if it has none */
    const char *text; /* of a tag that is no number */
    int direction;
};

static struct candidate candidate_of(struct headline_cache *cache, const struct stored_job *job,
                                     struct order order, int direction)
{
    struct candidate candidate = {job, (double)NAN, NULL, direction};
    if (order.kind == BY_START)
        candidate.number = number_or_nan(start_of(job));
    else if (order.kind == BY_FIGURE)
        candidate.number = row_of(cache, job).headline.of[order.figure].value;
    else
        candidate.text = tags_value(&job->runs[0]->outline.tags, order.tag);
    char *end;
    double number = candidate.text ? strtod(candidate.text, &end) : (double)NAN;
    if (candidate.text && end > candidate.text && !*end)
        candidate = (struct candidate){job, number, NULL, direction};
    return candidate;
}

/* In either direction numbers come first, then texts, and last what is unknown. */
static int kind_of(const struct candidate *candidate)
{
    if (candidate->text)
        return 1;
    return isnan(candidate->number) ? 2 : 0;
}

static int in_order(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (kind_of(a) != kind_of(b))
        return ORDER_OF(kind_of(a), kind_of(b));
    int order = a->text && b->text ? strcmp(a->text, b->text) : ORDER_OF(a->number, b->number);
    return order ? a->direction * ORDER_OF(order, 0) : ORDER_OF(a->job, b->job);
}

bool job_rows_select(struct job_rows *rows, const struct stored_runs *runs,
                     const struct stored_jobs *jobs, struct job_query query, struct error *err)
{
    *rows = (struct job_rows){0};
    struct order order = {BY_START};
    bool falls = query.sort && *query.sort == '-';
    if (query.sort && jobs->count > 0 && !find_order(&order, query.sort + falls, jobs, err))
        return false;

    struct headline_cache *cache = headline_cache_open(runs);
    struct candidate *candidates = NULL;
    size_t count = 0;
    for (size_t i = 0; i < jobs->count; i++)
        if (stored_job_has_tags(&jobs->items[i], query.tags))
            *ARRAY_APPEND(candidates, count) =
                candidate_of(cache, &jobs->items[i], order, falls ? -1 : 1);
    if (query.sort)
        ARRAY_SORT(candidates, count, in_order);
    size_t shown = MIN(count, query.limit), first = query.sort ? 0 : count - shown;
    for (size_t i = first; i < first + shown; i++)
        *ARRAY_APPEND(rows->items, rows->count) = row_of(cache, candidates[i].job);
    free(candidates);
    headline_cache_close(cache);
    return true;
}
