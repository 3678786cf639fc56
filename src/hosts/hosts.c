#include "hosts/hosts.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/units.h"
#include "base/utf8.h"

/* However slow the view, so that a dead host is noticed, and gputime there soon notices our end. */
#define SLOWEST_PACE (2 * SECOND)

/* These come on top of the pace. */
#define STALE_AFTER (3 * SECOND)
#define RECONNECT_AFTER (30 * SECOND)

#define SETTLING_TIME (10 * SECOND)
#define EAGER_PERIOD (50 * MILLISECOND)

/* A jump host drops logins when over ten are under way. */
#define START_SPACING (25 * MILLISECOND)
#define DROPS_TO_EXPECT 3

#define LONGEST_RETRY_DELAY (30 * SECOND)
#define DELAY_AFTER_REFUSAL (600 * SECOND)
#define STOP_PATIENCE (200 * MILLISECOND)
#define MOST_READS 64

/* By which its clock may run slower than ours. */
#define CLOCK_DRIFT 1e-3

bool hosts_open(struct hosts *hosts, const char *list, int64_t period, struct error *err)
{
    struct host_address *addresses;
    size_t count;
    bool ok = host_addresses_parse(list, &addresses, &count, err);
    *hosts = (struct hosts){.clock_offset = os_unix_time() - os_now()};
    for (size_t i = 0; ok && i < count; i++) {
        struct host *host = ARRAY_APPEND(hosts->items, hosts->count);
        host->plan = (struct link_plan){addresses[i], MIN(period, SLOWEST_PACE)};
        host->status = host_status_empty();
        host->age = host->read_at = UNKNOWN;
        host->is_stale = true;
        host->helper = NO_HELPER;
        host->helper.restart_due = os_now() + (int64_t)i * START_SPACING;
        if (addresses[i].token_is_in_list)
            os_hide_arguments("gputime");
    }
    free(addresses);
    return ok;
}

static void disconnect(struct host *host)
{
    if (host->helper.pid > 0)
        os_helper_kill_with_commands(host->helper.pid);
    helper_stop(&host->helper, 0);
    host->has_answered = false;
}

static void start_over(const struct hosts *hosts, struct host *host)
{
    disconnect(host);
    host->helper.restart_due = os_now() + (host - hosts->items) * START_SPACING;
    host->connected_at = host->failures = 0;
    host->failure.text[0] = '\0';
    host->is_settled = false;
}

static void note_failure(struct host *host, enum link_message kind, struct slice reason)
{
    struct buffer printable = {0};
    char *text = text_format("%.*s", (int)reason.size, reason.at);
    utf8_add_printable(&printable, text, SIZE_MAX);
    error_set(&host->failure, "%s", buffer_text(&printable));
    buffer_free(&printable);
    free(text);

    int64_t delay = MIN(SECOND << MIN(host->failures, 8), LONGEST_RETRY_DELAY);
    host->failures++;
    if (kind == LINK_DROPPED && host->failures <= DROPS_TO_EXPECT)
        delay = SECOND / 2 + (int64_t)(os_random() % SECOND);
    else
        host->is_settled = true;
    host->helper.restart_due = os_now() + (kind == LINK_REFUSED ? DELAY_AFTER_REFUSAL : delay);
}

static void fail(struct host *host, const char *reason)
{
    note_failure(host, LINK_FAILED, slice_of(reason));
    disconnect(host);
}

static void *carry_plan(struct helper_args *args, void *plan)
{
    return helper_args_block(args, plan, sizeof(struct link_plan));
}

static void connect_to(struct host *host)
{
    /* That for ssh must outlive us by a moment, to end what it has started. */
    bool is_http = host->plan.address.url[0];
    struct os_helper_plan plan = {"gputime-host", is_http ? link_over_http : link_over_ssh,
                                  &host->plan,    -1,
                                  is_http,        carry_plan};
    host->connected_at = os_now();
    host->helper.restart_due = NEVER;
    host->least_delay = (double)NAN;
    if (!helper_start(&host->helper, &plan)) {
        struct error err;
        error_set(&err, "cannot start a process for it (%s); check ulimit -u and -n",
                  strerror(errno));
        fail(host, err.text);
    }
}

static void take_message(void *context, const struct ipc_message *message)
{
    struct host *host = context;
    if (message->kind != LINK_STATUS) {
        note_failure(host, message->kind, (struct slice){message->body, message->size});
        return;
    }
    buffer_resize(&host->newest, 0);
    buffer_add(&host->newest, message->body, message->size);
    buffer_add_text(&host->newest, "\n");
    host->heard_at = message->subject;
}

/*
 * How long the status was under way, as on a slow line, beyond the fastest one. The two clocks need
 * not agree. If one of them is set, the next connection starts afresh.
 */
static int64_t time_under_way(struct host *host)
{
    double delay = seconds_of(host->heard_at) - host->status.time;
    double drifted = host->least_delay + CLOCK_DRIFT * seconds_of(host->plan.pace);
    host->least_delay = drifted < delay ? drifted : delay;
    return isnan(delay) ? 0 : nearest_integer(MIN(delay - host->least_delay, 1e8) * SECOND);
}

static bool read_newest(struct host *host, struct error *err)
{
    if (!host_status_read(&host->status, (struct slice){host->newest.data, host->newest.size}, err))
        return false;
    host->read_at = host->heard_at - time_under_way(host);
    host->read_at_unix = os_unix_time() - (os_now() - host->read_at);
    host->age_counted = 0;
    /* A server that has just started has yet to hear from its driver. */
    host->is_settled |= host->status.gpus.count + host->status.problems.count > 0;
    host->has_answered = true;
    return true;
}

static void receive(struct host *host)
{
    struct helper *helper = &host->helper;
    struct error err;
    bool is_open = true;
    for (int n = 0; is_open && n < MOST_READS && os_wait_readable(&helper->pipe, 1, 0); n++)
        is_open = helper_receive(helper, take_message, host);
    bool is_garbled = host->newest.size > 0 && !read_newest(host, &err);
    buffer_resize(&host->newest, 0);
    if (helper->restart_due != NEVER)
        disconnect(host);
    else if (is_garbled || !is_open)
        fail(host, is_garbled ? err.text : "the process that watched it has ended");
    else if (host->has_answered)
        host->failure.text[0] = '\0';
}

static void supervise(struct host *host)
{
    if (helper_is_due(&host->helper))
        connect_to(host);
    else if (host->helper.pipe >= 0)
        receive(host);
    int64_t now = os_now(), silence = now - MAX(host->connected_at, host->read_at);
    if (host->helper.pipe >= 0 && silence > RECONNECT_AFTER + host->plan.pace)
        fail(host, "it does not answer in time; check that it is up, and the network");
    /* A host that answers once and then fails is not tried at full speed for ever. */
    if (host->has_answered && host->read_at - host->connected_at > LONGEST_RETRY_DELAY)
        host->failures = 0;
}

static const char *reason_of(const struct host *host)
{
    if (host->failure.text[0])
        return host->failure.text;
    if (host->has_answered)
        return "it is slow to answer";
    return host->is_settled ? "it has not answered yet; check that it is up, and the network"
                            : "connecting";
}

static void judge(struct host *host)
{
    if (host->read_at != UNKNOWN)
        host->age = MAX(os_now() - host->read_at, os_unix_time() - host->read_at_unix);
    host->is_stale = !host->has_answered || host->age > STALE_AFTER + host->plan.pace;
    text_copy(host->reason.text, sizeof host->reason.text, host->is_stale ? reason_of(host) : "");
    FOR_EACH_LISTED (status_gpu, gpu, host->status.gpus) {
        gpu->age += seconds_of(host->age - host->age_counted);
        gpu->is_stale |= host->is_stale;
    }
    host->age_counted = host->age;
    host->vacancies = vacancy_judge(&host->status);
}

/* The monotonic clock stands still while a laptop sleeps. */
bool hosts_have_slept(const struct hosts *hosts)
{
    return os_unix_time() - os_now() - hosts->clock_offset > STALE_AFTER;
}

bool hosts_update(struct hosts *hosts)
{
    bool has_news = false, has_slept = hosts_have_slept(hosts);
    int64_t now = os_now();
    *hosts = (struct hosts){hosts->items, hosts->count, .clock_offset = os_unix_time() - now};
    for (struct host *host = hosts->items; host < hosts->items + hosts->count; host++) {
        bool was_stale = host->is_stale, was_settled = host->is_settled;
        /* An unread status from before would pass for new, and the connection is seldom alive. */
        if (has_slept && host->helper.pipe >= 0)
            start_over(hosts, host);
        supervise(host);
        host->is_settled |= now - host->connected_at > SETTLING_TIME && host->connected_at > 0;
        judge(host);
        has_news |= host->is_stale != was_stale || host->is_settled != was_settled;
        hosts->vacancies.free += host->vacancies.free;
        hosts->vacancies.all += host->is_stale ? 0 : host->vacancies.all;
        hosts->stale_count += host->is_stale && host->is_settled;
        hosts->unsettled_count += !host->is_settled;
    }
    hosts->update_due = hosts->unsettled_count > 0 ? now + EAGER_PERIOD : now + SLOWEST_PACE;
    return has_news;
}

void hosts_retry(struct hosts *hosts)
{
    for (struct host *host = hosts->items; host < hosts->items + hosts->count; host++)
        if (host->is_stale)
            start_over(hosts, host);
    hosts->update_due = 0;
}

void hosts_close(struct hosts *hosts)
{
    struct host *end = hosts->items + hosts->count;
    int64_t deadline = os_now() + STOP_PATIENCE;
    for (struct host *host = hosts->items; host < end; host++)
        if (host->helper.pid > 0)
            os_helper_kill_with_commands(host->helper.pid);
    for (struct host *host = hosts->items; host < end; host++) {
        helper_stop(&host->helper, deadline - os_now());
        host_status_free(&host->status);
        buffer_free(&host->newest);
    }
    free(hosts->items);
}

char *host_staleness(const struct host *host)
{
    if (host->age != UNKNOWN)
        return text_format("stale, %s old: %s", units_duration(seconds_of(host->age)).text,
                           host->reason.text);
    return text_format("%s%s", host->is_settled ? "stale, never read: " : "", host->reason.text);
}

void host_json(struct json *json, const struct host *host)
{
    json_open(json, NULL, '{');
    host_status_write(json, &host->status);
    json_text(json, "name", host->plan.address.name);
    json_text(json, "url", text_or_null(host->plan.address.url));
    json_number(json, "age_s", seconds_of(host->age), 3);
    json_bool(json, "stale", host->is_stale);
    json_text(json, "error", text_or_null(host->reason.text));
    json_integer(json, "free_gpus", host->is_stale ? UNKNOWN : (int64_t)host->vacancies.free);
    json_close(json, '}');
}
