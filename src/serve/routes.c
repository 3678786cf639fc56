#include "serve/routes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/units.h"
#include "ipc/helper.h"
#include "view/dashboard/dashboard.h"
#include "view/dashboard/status_json.h"

#define LONGEST_TIME_S 1e9

/* A range of a recording is read from its file, unless it is long and memory has enough cells. */
#define READ_WHOLE_BELOW (900 * SECOND)

/* What a client may see. A stranger, who is another user of the machine, gets copies. */
struct feeds {
    struct feed **items;
    size_t count;
    bool are_copies;
};

static struct feed *main_feed(const struct service *service)
{
    return service->live ? service->live->machine : service->player->feed;
}

/* A merged job is one on the page. Prometheus gets its runs, as it does from their machines. */
enum feed_choice { WITHOUT_JOBS, WITH_JOBS, WITH_RUNS };

static struct feeds feeds_for(const struct service *service, bool is_stranger,
                              enum feed_choice choice)
{
    const struct live_machine *live = service->live;
    size_t job_count = live && choice != WITHOUT_JOBS ? live->job_count : 0;
    size_t run_count =
        !live && service->player->merged && choice == WITH_RUNS ? service->player->paths.count : 0;
    struct feeds feeds = {
        (struct feed **)alloc_zeroed((1 + job_count + run_count) * sizeof(void *)), 1, is_stranger};
    feeds.items[0] = main_feed(service);
    for (size_t i = 0; i < job_count; i++)
        if (live->jobs[i].feed->has_caught_up)
            feeds.items[feeds.count++] = live->jobs[i].feed;
    for (size_t i = 0; i < run_count; i++)
        feeds.items[feeds.count++] = service->player->runs[i].feed;
    for (size_t i = 0; is_stranger && i < feeds.count; i++)
        feeds.items[i] = feed_public_copy(feeds.items[i], choice != WITHOUT_JOBS);
    return feeds;
}

static void feeds_free(const struct feeds *feeds)
{
    for (size_t i = 0; feeds->are_copies && i < feeds->count; i++)
        feed_free_copy(feeds->items[i]);
    free((void *)feeds->items);
}

static void add_update(struct buffer *out, const struct service *service,
                       const struct dashboard_scope *scope)
{
    struct feeds feeds =
        feeds_for(service, scope->hides_jobs, scope->hides_jobs ? WITHOUT_JOBS : WITH_JOBS);
    dashboard_update(out, feeds.items, feeds.count, scope);
    feeds_free(&feeds);
}

/* An update is made once for all the pages that show the same width of cell, and the same jobs. */
static int topic_of(const struct dashboard_scope *scope)
{
    return 2 * (int)scope->tier + scope->hides_jobs;
}

static void add_event(struct buffer *out, const struct service *service,
                      const struct dashboard_scope *scope)
{
    buffer_add_text(out, "data: ");
    add_update(out, service, scope);
    buffer_add_text(out, "\n");
}

static bool read_time(const struct request *request, const char *name, int64_t *time,
                      struct reply *reply)
{
    char text[40] = "";
    double seconds;
    bool is_given = request_parameter(request, name, text, sizeof text);
    bool is_negative = text[0] == '-';
    if (is_given && units_parse_number(text + is_negative, &seconds) && seconds <= LONGEST_TIME_S) {
        *time = nearest_integer((is_negative ? -seconds : seconds) * SECOND);
        return true;
    }
    reply->status = HTTP_BAD_REQUEST;
    buffer_printf(&reply->body, "This needs %s=SECONDS.\n", name);
    return false;
}

void routes_reply_with_page(struct reply *reply,
                            void (*add_page)(struct buffer *out, const char *nonce))
{
    static char policy[256];
    uint64_t secret[2];
    char nonce[2 * sizeof secret + 1];
    if (!os_secret_bytes(secret, sizeof secret)) {
        reply->status = HTTP_BUSY;
        return;
    }
    snprintf(nonce, sizeof nonce, "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    snprintf(policy, sizeof policy,
             "default-src 'none'; script-src 'nonce-%s'; style-src 'nonce-%s'; connect-src 'self'; "
             "img-src data:; base-uri 'none'; form-action 'none'",
             nonce, nonce);
    reply->type = "text/html; charset=utf-8";
    reply->policy = policy;
    add_page(&reply->body, nonce);
}

static void answer_page(void *context, const struct request *request, struct reply *reply)
{
    (void)context, (void)request;
    routes_reply_with_page(reply, dashboard_page);
}

static void answer_status(void *context, const struct request *request, struct reply *reply)
{
    struct feeds feeds = feeds_for(context, request->is_from_stranger, WITHOUT_JOBS);
    const struct feed *feed = feeds.items[0];
    reply->type = JSON_TYPE;
    status_json(&(struct json){.out = &reply->body}, NULL, &feed->state, feed_now(feed));
    feeds_free(&feeds);
}

static void answer_metrics(void *context, const struct request *request, struct reply *reply)
{
    const struct service *service = context;
    /* Prometheus runs as another user, but its alerts need the jobs' figures, so those stay. */
    struct feeds feeds = feeds_for(service, request->is_from_stranger, WITH_RUNS);
    reply->type = EXPOSITION_TYPE;
    prometheus_write(&reply->body, feeds.items, feeds.count,
                     service->live ? &service->ended_jobs : NULL, service->has_dcgm_names);
    feeds_free(&feeds);
}

static bool read_window(const struct service *service, const struct request *request,
                        struct dashboard_scope *scope, struct reply *reply)
{
    const struct feed *feed = main_feed(service);
    int64_t window;
    if (!read_time(request, "window", &window, reply))
        return false;
    *scope =
        (struct dashboard_scope){history_tier_for(&feed->history, window), feed_now(feed) - window,
                                 NEVER, .hides_jobs = request->is_from_stranger};
    return true;
}

/* The first event holds the whole window, so a page that reconnects has missed nothing. */
static void answer_events(void *context, const struct request *request, struct reply *reply)
{
    struct dashboard_scope scope;
    if (!read_window(context, request, &scope, reply))
        return;
    reply->type = "text/event-stream";
    reply->topic = topic_of(&scope);
    add_event(&reply->body, context, &scope);
}

static void answer_window(void *context, const struct request *request, struct reply *reply)
{
    struct dashboard_scope scope;
    if (!read_window(context, request, &scope, reply))
        return;
    reply->type = JSON_TYPE;
    add_update(&reply->body, context, &scope);
}

struct excerpt_task {
    struct service *service;
    struct dashboard_scope scope;
};

static void send_excerpt(void *context, int pipe)
{
    const struct excerpt_task *task = context;
    struct buffer out = {0};
    player_turn_into_excerpt(task->service->player, task->scope.from, task->scope.to);
    add_update(&out, task->service, &task->scope);
    os_pipe_send(pipe, out.data, out.size);
    buffer_free(&out);
}

static void *carry_excerpt_task(struct helper_args *args, void *context)
{
    static struct service bare;
    struct excerpt_task *task = helper_args_block(args, context, sizeof *task);
    if (args->is_unpacking)
        task->service = &bare;
    task->service->player = player_carry(args, task->service->player);
    return task;
}

static void start_excerpt_reader(struct excerpt_task *task, struct reply *reply)
{
    struct os_helper reader;
    const struct player *player = task->service->player;
    struct os_helper_plan plan = {"gputime-excerpt",
                                  send_excerpt,
                                  task,
                                  player_is_open(player) ? player->runs->follower.handle : -1,
                                  true,
                                  carry_excerpt_task};
    int64_t *place = helper_reap_ended(task->service->excerpt_readers, MAX_EXCERPT_READERS);
    if (!place || !os_helper_start(&reader, &plan)) {
        buffer_free(&reply->body);
        *reply = reply_with(HTTP_BUSY);
        return;
    }
    *place = reader.pid;
    reply->body_pipe = reader.pipe;
}

static void answer_range(void *context, const struct request *request, struct reply *reply)
{
    struct service *service = context;
    const struct feed *feed = main_feed(service);
    struct dashboard_scope scope = {.hides_jobs = request->is_from_stranger};
    if (!read_time(request, "from", &scope.from, reply) ||
        !read_time(request, "to", &scope.to, reply))
        return;
    scope.to = MAX(scope.to, scope.from);
    scope.tier = history_tier_for(&feed->history, feed_now(feed) - scope.from);
    reply->type = JSON_TYPE;

    int64_t length = scope.to - scope.from;
    bool memory_will_do = length >= READ_WHOLE_BELOW &&
                          length / history_tiers[scope.tier].width >= ENOUGH_CELLS &&
                          feed_now(feed) - scope.from <= history_reach(&feed->history, scope.tier);
    if (service->live || memory_will_do)
        add_update(&reply->body, service, &scope);
    else
        start_excerpt_reader(&(struct excerpt_task){service, scope}, reply);
}

/* The routes under /page/ are not public: only the page of the same version uses them. */
const struct route service_routes[] = {
    {"/", answer_page},
    {"/api/status", answer_status},
    {"/metrics", answer_metrics},
    {"/page/events", answer_events},
    {"/page/window", answer_window},
    {"/page/range", answer_range},
    {NULL, NULL},
};

static void publish_news(struct service *service, size_t tier, bool hides_jobs)
{
    struct dashboard_scope scope = {tier, .to = NEVER, .only_news = true, .hides_jobs = hides_jobs};
    if (!server_has_subscribers(&service->server, topic_of(&scope)))
        return;
    struct buffer event = {0};
    add_event(&event, service, &scope);
    server_publish(&service->server, topic_of(&scope), &event);
    buffer_free(&event);
}

void service_publish(struct service *service)
{
    if (service->live)
        live_machine_end_period(service->live);
    else
        player_end_period(service->player);
    helper_reap_ended(service->excerpt_readers, MAX_EXCERPT_READERS);

    for (size_t tier = 0; tier < MAX_TIERS; tier++) {
        publish_news(service, tier, false);
        publish_news(service, tier, true);
    }
    struct feeds feeds = feeds_for(service, false, WITH_JOBS);
    for (size_t i = 0; i < feeds.count; i++) {
        history_mark_told(&feeds.items[i]->history);
        prometheus_count_if_ended(&service->ended_jobs, feeds.items[i]);
    }
    feeds_free(&feeds);
}
