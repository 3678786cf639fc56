#include "collect/probe/probes.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "collect/probe/messages.h"
#include "collect/probe/rows.h"

#define BUSY_PERIOD (25 * MILLISECOND)
#define MOST_MESSAGES_AT_ONCE 8192
#define MOST_NOTICES 32

/* Rows thin out after the start, and where many names are in use, to bound a long recording. */
#define DETAILED_START (120 * SECOND)
#define USUAL_ROW_PERIOD (800 * MILLISECOND)
#define MOST_ROWS_A_SECOND 100

static const char separator_remedy[] =
    "PYTHONPATH cannot hold the name of gputime's directory, which has a colon or semicolon. "
    "Install gputime in that Python's environment, or elsewhere.";

struct channel *probes_make_channel(int *handle)
{
    struct channel *channel =
        os_named_memory(CHANNEL_NAME, sizeof *channel, CHANNEL_HEAD_SIZE, handle);
    if (channel) {
        channel->magic = CHANNEL_MAGIC;
        channel->version = CHANNEL_VERSION;
        channel->id = (int64_t)(os_random() >> 1);
    }
    return channel;
}

static void send_notice(struct probes *probes, int64_t time, const char *id, const char *text)
{
    if (probes->notices.count == MOST_NOTICES || text_list_has(&probes->notices, text))
        return;
    text_list_add(&probes->notices, text, strlen(text));
    send_hooks_event(probes->timeline, time, id, text);
}

void probes_start(struct probes *probes, const struct timeline *timeline, const struct tree *tree,
                  const struct probe_plan *plan)
{
    *probes = (struct probes){
        .timeline = timeline,
        .tree = tree,
        .channel = plan->channel,
        .due = NEVER,
        .allocators = {.timeline = timeline},
        .reported_until = timeline->start,
        .seeks_unhooked = plan->seeks_unhooked,
        .search = {tree, timeline, plan->lacks_python_path ? separator_remedy : NULL},
    };
    for (enum log_id log = 0; log < LOG_COUNT; log++)
        if (message_rules[log].send)
            probes->limits[log] =
                rate_limit_start(&message_rules[log], (void *)timeline, timeline->start);
    if (plan->has_hooked_caller)
        unhooked_excuse_present(&probes->search);
    probe_phases_start(&probes->phases, timeline);
    if (plan->trouble)
        send_notice(probes, timeline->start, NOTICE_NOT_ATTACHED, plan->trouble);
}

static void give_up(struct probes *probes)
{
    probes->channel->is_closed = 1;
    probes->channel = NULL;
    text_list_free(&probes->notices);
    send_notice(probes, os_now(), NOTICE_CHANNEL_DAMAGED,
                "The job overwrote the memory that it shares with gputime, so its steps, phases, "
                "marks and allocator memory are known only up to then. Look for a stray pointer.");
}

void probes_keep_recent(struct probes *probes)
{
    rate_limit_catch_up(&probes->phases.spans);
    rate_limit_catch_up(&probes->phases.nvtx_spans);
    rate_limit_catch_up(&probes->limits[LOG_MARKS]);
}

static void take_message(struct probes *probes, enum log_id log,
                         const struct probe_message *message)
{
    int64_t time = CLAMP(message->time, probes->timeline->start, os_now());
    if (message_rules[log].send)
        rate_limit_add(&probes->limits[log], message, time);
    else if (log == LOG_EXITS)
        probes->exits[probes->exit_count++ % KEPT_EXITS] =
            (struct told_exit){message->pid, time, message->exit.code & 0xFF};
    else if (log == LOG_PROFILES && message->profile.recorder == probes->channel->id)
        messages_send_profile_news(probes->timeline, message);
    else if (log == LOG_NOTICES)
        send_notice(probes, time, message->notice.id, message->notice.text);
    if (log == LOG_OOMS ||
        (log == LOG_ALLOCATORS && probe_allocators_take(&probes->allocators, message)))
        probes_keep_recent(probes);
}

/* Returns the most that any log had. */
static size_t read_logs(struct probes *probes, bool is_last)
{
    static struct probe_message message;
    size_t most = 0;
    for (enum log_id log = 0; log < LOG_COUNT && probes->channel; log++) {
        enum log_result result = LOG_HAS_MESSAGE;
        size_t count = 0;
        for (; count < MOST_MESSAGES_AT_ONCE; count++) {
            result = log_read(&probes->logs[log], probes->channel, log, is_last, &message);
            if (result != LOG_HAS_MESSAGE)
                break;
            take_message(probes, log, &message);
        }
        most = MAX(most, count);
        if (result == LOG_IS_DAMAGED)
            give_up(probes);
    }
    return most;
}

/* Returns true if one is filling fast. */
static bool read_lanes(struct probes *probes, bool is_last)
{
    bool is_busy = false;
    size_t taken = 0;
    int64_t now = os_now();
    for (size_t i = 0; i < LANE_COUNT && probes->channel; i++) {
        int32_t owner = probes->channel->lane_owner[i];
        if (owner == 0)
            continue;
        if (!probes->lanes)
            probes->lanes = alloc_zeroed(LANE_COUNT * sizeof *probes->lanes);
        struct lane_reader *reader = &probes->lanes[i];
        struct lane *lane = os_memory_part(probes->channel, lane_offset(i), LANE_SIZE);
        if (!lane) {
            /* A later read catches up with its totals. If this is the last, they are estimates. */
            probes->laneless += is_last;
            continue;
        }
        bool has_ended = !os_process_exists(owner);
        if (!lane_read(reader, lane, &probes->phases)) {
            os_memory_let_go(lane, LANE_SIZE);
            give_up(probes);
            break;
        }
        is_busy |= reader->is_filling_fast || ++taken > LANE_COUNT / 8;
        if (has_ended || is_last)
            lane_finish(reader, lane, &probes->phases);
        else
            lane_offer_open(reader, lane, &probes->phases, now);
        if (has_ended && !is_last) {
            os_memory_discard(lane, LANE_SIZE);
            probes->channel->lane_owner[i] = 0;
        }
        os_memory_let_go(lane, LANE_SIZE);
    }
    open_phases_send(&probes->phases.open, probes->timeline, now);
    return is_busy;
}

static void read_head(struct probes *probes)
{
    const struct channel *channel = probes->channel;
    int64_t laneless = channel->laneless;
    if (channel->magic != CHANNEL_MAGIC || channel->version != CHANNEL_VERSION ||
        channel->is_closed != (probes->timeline->end != NEVER) || laneless < probes->laneless ||
        laneless / LANE_COUNT > os_now() - probes->timeline->start) {
        give_up(probes);
        return;
    }
    probes->laneless = laneless;
    if (channel->other_version)
        send_notice(probes, os_now(), "other-version",
                    "The job has a libgputime of another release, whose marks, phases and steps "
                    "are missing. Let it use the library that came with this gputime.");
}

static void send_counters(struct probes *probes, int64_t now)
{
    const struct probe_phases *phases = &probes->phases;
    const struct {
        enum metric_id metric;
        int64_t total;
    } counters[PROBE_COUNTERS] = {
        {METRIC_MARKS_DROPPED,
         (int64_t)probes->logs[LOG_MARKS].lost + probes->limits[LOG_MARKS].dropped},
        {METRIC_SPANS_AGGREGATED,
         phases->aggregated + phases->spans.dropped + phases->nvtx_spans.dropped},
        {METRIC_SPANS_DROPPED, probes->laneless + phases->dropped},
        {METRIC_PHASES_UNNAMED, phases->unnamed},
        {METRIC_PHASES_UNBALANCED, phases->unbalanced},
        {METRIC_OOMS_DROPPED,
         (int64_t)probes->logs[LOG_OOMS].lost + probes->limits[LOG_OOMS].dropped},
    };
    struct record row = row_until(probes->timeline, NOBODY, &probes->reported_until, now);
    for (size_t i = 0; i < PROBE_COUNTERS; i++) {
        if (counters[i].total > probes->reported[i])
            row_add(&row, counters[i].metric, (double)(counters[i].total - probes->reported[i]));
        probes->reported[i] = counters[i].total;
    }
    if (row.row.count > 0)
        record_send(&probes->timeline->sink, &row);
}

static size_t send_rows(struct probes *probes, int64_t now)
{
    const struct timeline *timeline = probes->timeline;
    size_t sent =
        probe_phases_send_rows(&probes->phases, now) + probe_allocators_send(&probes->allocators);
    send_counters(probes, now);
    int64_t period = now - timeline->start < DETAILED_START ? 0 : USUAL_ROW_PERIOD;
    period = MAX(period, (int64_t)sent * SECOND / MOST_ROWS_A_SECOND);
    /* We wake when the host is sampled, and must not just miss that time. */
    probes->rows_due = now + MAX(period, timeline->interval * 3 / 4);
    return sent;
}

bool probes_read(struct probes *probes)
{
    int64_t now = os_now();
    probes->due = NEVER;
    if (probes->channel)
        read_head(probes);
    bool is_busy = read_lanes(probes, false);
    size_t messages = read_logs(probes, false);
    if (is_busy || messages > MOST_MESSAGES_AT_ONCE / 32)
        probes->due = messages == MOST_MESSAGES_AT_ONCE ? now : os_now() + BUSY_PERIOD;

    if (probes->channel && probes->seeks_unhooked)
        unhooked_look(&probes->search, probes->channel);
    return now >= probes->rows_due && send_rows(probes, now) > 0;
}

int64_t probes_rank_of(const struct probes *probes, int64_t pid)
{
    for (size_t i = 0; probes->channel && probes->lanes && i < LANE_COUNT; i++)
        if (probes->channel->lane_owner[i] == pid && probes->lanes[i].name_count > 0)
            return probes->lanes[i].rank;
    return UNKNOWN;
}

bool probes_has_framework(const struct probes *probes, int64_t pid)
{
    return probes->channel && unhooked_has_framework(probes->channel, pid);
}

int64_t probes_exit_code_of(const struct probes *probes, int64_t pid, int64_t since)
{
    for (size_t i = 0; i < MIN(probes->exit_count, KEPT_EXITS); i++)
        if (probes->exits[i].pid == pid && probes->exits[i].time >= since)
            return probes->exits[i].code;
    return UNKNOWN;
}

bool probes_read_last(struct probes *probes)
{
    if (!probes->channel)
        return false;
    probes->channel->is_closed = 1;
    read_head(probes);
    return read_logs(probes, true) == MOST_MESSAGES_AT_ONCE;
}

void probes_finish(struct probes *probes, const struct text_list *command)
{
    read_lanes(probes, true);
    unhooked_finish(&probes->search, probes->seeks_unhooked ? probes->channel : NULL, command);
    for (enum log_id log = 0; log < LOG_COUNT; log++)
        if (message_rules[log].send)
            rate_limit_finish(&probes->limits[log]);
    rate_limit_finish(&probes->phases.spans);
    rate_limit_finish(&probes->phases.nvtx_spans);
    send_rows(probes, probes->timeline->end);

    for (size_t i = 0; probes->lanes && i < LANE_COUNT; i++)
        free(probes->lanes[i].names);
    free(probes->lanes);
    text_list_free(&probes->notices);
    free(probes->allocators.all);
    probe_phases_free(&probes->phases);
}
