#include "export/prometheus/page.h"

#include "export/prometheus/dcgm.h"
#include "export/prometheus/gpu.h"

static const struct family build_info = {"gputime_build_info", FAMILY_GAUGE,
                                         "1, with gputime's version"};
static const struct family gpu_count = {"gputime_gpus", FAMILY_GAUGE,
                                        "The GPUs that were found, whether they answer or not"};
static const struct family problem_family = {
    "gputime_problem", FAMILY_GAUGE, "1 for a problem that is recent or explains missing readings"};

static void add_problems(struct labels labels, const struct state *state, int64_t now)
{
    for (size_t i = 0; i < state->problem_count; i++) {
        const struct problem_state *problem = &state->problems[i];
        const struct device *gpu = gpu_catalog_gpu(&state->catalog, problem->gpu);
        if (!state_problem_stands(state, problem, now))
            continue;
        struct labels own = gpu ? labels_with_gpu(labels, &gpu->facts) : labels;
        exposition_add(labels_with(own, "problem", problem->id), &problem_family, 1);
    }
}

static void add_machine(struct labels labels, const struct feed *feed, bool has_dcgm_names)
{
    struct device *gpus[MAX_GPUS];
    size_t count = gpu_catalog_by_index(&feed->state.catalog, gpus);
    int64_t now = feed_now(feed);
    exposition_add(labels, &gpu_count, (double)count);
    add_problems(labels, &feed->state, now);
    prometheus_add_host_metrics(labels, feed, SCOPE_HOST, now);
    for (size_t i = 0; i < count; i++) {
        struct gpu_totals *totals = totals_of(&feed->totals, gpus[i]->facts.number);
        for (size_t kind = 0; totals && kind < COUNTER_SET_COUNT; kind++)
            counter_set_advance(&totals->sets[kind], now);
        struct scraped_gpu gpu = scraped_gpu_of(feed, gpus[i], now);
        gpu.totals = totals;
        prometheus_add_gpu(labels, &gpu);
        if (has_dcgm_names)
            prometheus_add_dcgm(labels, &gpu);
    }
}

/* A scraper stamps what it reads with the present time, so past readings must not be served. */
static bool is_current(const struct feed *feed)
{
    return feed->has_caught_up && !feed_has_ended(feed);
}

void prometheus_write(struct buffer *out, struct feed *const *feeds, size_t count,
                      const struct ended_jobs *ended, bool has_dcgm_names)
{
    static struct exposition page;
    struct labels labels = {&page};
    exposition_add(labels_with(labels, "version", GPUTIME_VERSION), &build_info, 1);
    if (is_current(feeds[0]))
        add_machine(labels, feeds[0], has_dcgm_names);
    else
        buffer_add_text(out, "# The recording has ended or is still being read.\n");
    if (ended)
        prometheus_add_ended_jobs(labels, ended);
    for (size_t i = 0; i < count; i++)
        if (is_current(feeds[i]) && feed_is_of_a_job(feeds[i]) && !feed_is_merged(feeds[i]))
            prometheus_add_job(labels, feeds[i]);
    exposition_finish(&page, out);
}
