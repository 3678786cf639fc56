#include "view/dashboard/dashboard.h"

#include "view/dashboard/dashboard_job.h"
#include "view/dashboard/status_json.h"
#include "view/html_page.h"
#include "view/packed.h"
#include "view/text.h"
#include "view/web.h"

/* A damaged file may give any start time. This bound keeps sums with the shift from overflowing. */
#define LARGEST_SHIFT (INT64_C(1) << 60)

void dashboard_page(struct buffer *out, const char *nonce)
{
    buffer_add_text(out, web_file("dashboard.html"));
    buffer_printf(out, "<style nonce=\"%s\">\n%s%s</style>\n", nonce, web_file("theme.css"),
                  web_file("dashboard.css"));
    struct html_page page = {out};
    text_copy(page.nonce, sizeof page.nonce, nonce);
    html_page_add_scripts(&page, "dashboard.js");
}

static void put_curve(struct json *json, const struct history *history, const struct curve *curve,
                      const struct dashboard_scope *scope)
{
    int64_t from = scope->only_news ? curve->changed_from : scope->from;
    struct series cells = {0};
    if (history->tier_count > 0)
        cells = history_cells(curve, scope->tier, from, scope->to);
    const struct series *series = history->tier_count > 0 ? &cells : &curve->excerpt;
    /* An empty curve tells the page that the metric was measured at some other time. */
    if (series->count > 0 || !scope->only_news) {
        json_open(json, NULL, '{');
        json_text(json, "metric", metrics[curve->metric].name);
        json_integer(json, "owner", curve->owner);
        if (curve->metric == METRIC_STEP_COUNT)
            json_number(json, "stepsBefore",
                        history_weight_before(history, curve, scope->tier, from), 3);
        packed_series(json, series, curve->metric);
        json_close(json, '}');
    }
    series_free(&cells);
}

static void put_moments(struct json *json, const char *key, const struct moments *moments,
                        bool only_news)
{
    size_t oldest = moments->count - MIN(moments->count, MAX_MOMENTS);
    json_open(json, key, '[');
    for (size_t n = MAX(oldest, only_news ? moments->told : 0); n < moments->count; n++) {
        const struct moment *moment = &moments->items[n % MAX_MOMENTS];
        json_open(json, NULL, '{');
        json_integer(json, "number", (int64_t)n);
        json_number(json, "time", seconds_of(moment->time), 6);
        json_text(json, "text", moment->text);
        json_close(json, '}');
    }
    json_close(json, ']');
}

/* gpu is NULL for a metric of the host or the job. */
static void put_reading(struct json *json, const struct state *state, const struct device *gpu,
                        enum metric_id id, int64_t now)
{
    struct measure measure = {gpu ? (double)NAN : state_host_value(state, id, now)};
    if (gpu && !state_gpu_is_stale(state, gpu, now))
        measure.value = state_gpu_value(state, gpu, id);
    measure.is_estimate = gpu && !isnan(measure.value) && state_gpu_is_estimate(state, gpu, id);
    json_text(json, NULL,
              text_marked(&(struct text_style){0}, measure, metric_text(id, measure.value)).text);
}

/*
 * The metrics of a scope that the table puts IN_DASHBOARD, each with one text or one for each GPU.
 * They have no curve, since a history of each would take too much memory.
 */
static void put_readings(struct json *json, const char *key, const struct feed *feed,
                         enum metric_scope scope)
{
    const struct state *state = &feed->state;
    struct device *gpus[MAX_GPUS] = {NULL};
    bool is_per_gpu = scope == SCOPE_GPU || scope == SCOPE_JOB_GPU;
    size_t count = is_per_gpu ? gpu_catalog_by_index(&state->catalog, gpus) : 1;
    int64_t now = feed_now(feed);
    json_open(json, key, '[');
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        bool exists = false;
        for (size_t i = 0; i < count && metric_is_in(id, IN_DASHBOARD, scope); i++)
            exists |= (gpus[i] ? gpu_state_of(gpus[i])->of : state->host)[id].exists;
        if (!exists)
            continue;
        json_open(json, NULL, '{');
        json_text(json, "meaning", metrics[id].help);
        json_open(json, "texts", '[');
        for (size_t i = 0; i < count; i++)
            put_reading(json, state, gpus[i], id, now);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_feed(struct json *json, const struct feed *feed, const struct state *machine,
                     struct dashboard_scope scope)
{
    int64_t shift =
        CLAMP(feed->state.started_at - machine->started_at, -LARGEST_SHIFT, LARGEST_SHIFT);
    const struct history *history = &feed->history;
    scope.from -= shift;
    scope.to = scope.to == NEVER ? NEVER : scope.to - shift;
    json_open(json, NULL, '{');
    json_number(json, "shift", seconds_of(shift), 3);
    json_number(json, "now", seconds_of(feed_now(feed)), 3);
    json_number(json, "silence", seconds_of(feed_now(feed) - feed->state.newest_time), 1);
    json_number(json, "interval", seconds_of(feed->state.interval), 3);
    json_bool(json, "isLoading", !feed->has_caught_up);
    json_bool(json, "hasEnded", feed_has_ended(feed));
    int64_t steps = feed->tally ? dashboard_job(json, feed, machine) : NOBODY;
    json_open(json, "curves", '[');
    for (size_t i = 0; i < history->curve_count; i++) {
        const struct curve *curve = &history->curves[i];
        if (metrics[curve->metric].group != GROUP_STEPS || curve->owner == steps)
            put_curve(json, history, curve, &scope);
    }
    json_close(json, ']');
    put_readings(json, "jobReadings", feed, SCOPE_JOB);
    put_readings(json, "jobGpuReadings", feed, SCOPE_JOB_GPU);
    put_moments(json, "marks", &history->marks, scope.only_news);
    put_moments(json, "faults", &history->faults, scope.only_news);
    json_close(json, '}');
}

static void put_throttling(struct json *json, const struct state *state)
{
    struct device *gpus[MAX_GPUS];
    size_t count = gpu_catalog_by_index(&state->catalog, gpus);
    json_open(json, "throttling", '[');
    for (size_t i = 0; i < count; i++)
        json_number(json, NULL, state_gpu_value(state, gpus[i], METRIC_GPU_THROTTLE_REASONS), 0);
    json_close(json, ']');
}

/* For the GPUs of several nodes, whose indices repeat. Their curves are owned by their places. */
static void put_labels(struct json *json, const struct state *state)
{
    struct device *gpus[MAX_GPUS];
    size_t count = state->node_count > 1 ? gpu_catalog_by_index(&state->catalog, gpus) : 0;
    json_open(json, "labels", '[');
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, device_full_label(gpus[i]).text);
    json_close(json, ']');
    json_integer(json, "nodeCount", (int64_t)MAX(state->node_count, 1));
}

void dashboard_update(struct buffer *out, struct feed *const *feeds, size_t count,
                      const struct dashboard_scope *scope)
{
    const struct state *state = &feeds[0]->state;
    int64_t now = feed_now(feeds[0]);
    bool is_excerpt = feeds[0]->history.tier_count == 0;
    struct json json = {.out = out, .one_line = true};
    json_open(&json, NULL, '{');
    json_bool(&json, "isNews", scope->only_news);
    json_bool(&json, "hidesJobs", scope->hides_jobs);
    json_number(&json, "cell", is_excerpt ? 0 : seconds_of(history_tiers[scope->tier].width), 3);
    json_number(&json, "origin", seconds_of(state->started_at), 3);
    status_json(&json, "status", state, now);
    put_labels(&json, state);
    put_throttling(&json, state);
    put_readings(&json, "otherReadings", feeds[0], SCOPE_GPU);
    put_readings(&json, "hostReadings", feeds[0], SCOPE_HOST);
    json_open(&json, "feeds", '[');
    for (size_t i = 0; i < count; i++)
        put_feed(&json, feeds[i], state, *scope);
    json_close(&json, ']');
    json_close(&json, '}');
}
