#include "live/feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "findings/health.h"
#include "os/os.h"

/* How far a job's start may move later with each arrival, in case its machine's clock is slower. */
#define DRIFT_ALLOWANCE MILLISECOND

#define LONGEST_RUN (INT64_C(1) << 60)

void feed_take_history(void *context, const struct record *record)
{
    struct feed *feed = context;
    struct history *history = &feed->history;
    const struct row_record *row = &record->row;
    if (record->type == RECORD_ROW) {
        struct row_record room;
        const struct device *device = gpu_catalog_resolve(&feed->state.catalog, &row, &room);
        if (history_take_row(history, row, device_id_of(device), feed->scope))
            feed->longest_lag = MAX(feed->longest_lag, feed->state.newest_time - row->start);
    } else if (record->type == RECORD_MARK) {
        history_take_moment(history, &history->marks, record->mark.time, record->mark.name);
    } else if (record->type == RECORD_OOM) {
        int64_t rank = feed_is_merged(feed) ? record->oom.rank : UNKNOWN;
        history_take_moment(history, &history->faults, record->oom.time,
                            rank < 0
                                ? "Out of GPU memory"
                                : units_format("Out of GPU memory on rank %" PRId64, rank).text);
    } else if (record->type == RECORD_EVENT && event_is_xid_fault(&record->event) &&
               feed->scope == CURVES_OF_ALL) {
        int64_t xid = record->event.number;
        const struct device *gpu = gpu_catalog_gpu(&feed->state.catalog, record->event.gpu);
        char *text = text_format("Xid %" PRId64 " on GPU %s", xid, device_full_label(gpu).text);
        history_take_moment(history, &history->faults, record->event.time, text);
        free(text);
    }
}

void feed_take(void *context, const struct record *record)
{
    struct feed *feed = context;
    if (feed->listener.take)
        record_send(&feed->listener, record);
    state_take(&feed->state, record);
    feed_take_history(feed, record);
    if (feed->scope == CURVES_OF_ALL && !feed->history.limits)
        totals_take(&feed->totals, &feed->state, record, feed_now(feed));
    if (feed->tally && !(feed_is_merged(feed) && record->type == RECORD_ROW))
        tally_take(feed->tally, record);
}

struct feed *feed_new(bool is_job, enum curve_scope scope, size_t tier_count)
{
    struct feed *feed = alloc_zeroed(sizeof *feed);
    feed->history.tier_count = tier_count;
    feed->scope = scope;
    feed->totals.scope = CATALOG_BY_UUID;
    feed->decoder.sink = (struct record_sink){feed_take, feed};
    feed->start = os_now();
    if (is_job) {
        feed->tally = alloc_zeroed(sizeof *feed->tally);
        tally_start(feed->tally);
    }
    return feed;
}

void feed_add(struct feed *feed, const char *bytes, size_t size)
{
    struct buffer *waiting = &feed->torn_frame;
    if (size == 0)
        return;
    feed->written_at = 0;
    buffer_add(waiting, bytes, size);
    buffer_drop_front(waiting, decoder_feed(&feed->decoder, waiting->data, waiting->size));
    if (!feed->tally)
        return;
    feed->tally->is_damaged = feed->decoder.met_damage;
    /* A job's start is estimated from its rows, best from the one that arrived soonest. */
    feed->start = MIN(feed->start + DRIFT_ALLOWANCE, os_now() - feed->state.newest_time);
}

void feed_restart(struct feed *feed)
{
    decoder_free(&feed->decoder);
    feed->decoder = (struct decoder){.sink = {feed_take, feed}};
    buffer_free(&feed->torn_frame);
}

void feed_free(struct feed *feed)
{
    feed_restart(feed);
    state_free(&feed->state);
    history_free(&feed->history);
    totals_free(&feed->totals);
    if (feed->tally)
        tally_free(feed->tally);
    free(feed->tally);
    free(feed);
}

bool feed_has_ended(const struct feed *feed)
{
    return feed->is_over || (feed->tally && feed->tally->has_end);
}

bool feed_is_of_a_job(const struct feed *feed)
{
    return feed->tally && feed->tally->has_run && run_has_job(feed->tally->run.mode);
}

bool feed_shares_pids(const struct feed *job)
{
    return os_pid_space() && text_is_same(os_pid_space(), job->tally->run.pid_space);
}

bool feed_has_process(const struct feed *job, int64_t pid)
{
    const struct tally *tally = job->tally;
    bool shares_pids = feed_shares_pids(job);
    for (size_t i = 0; i < tally->process_count; i++) {
        const struct process_record *facts = &tally->processes[i].facts;
        /* In a container, a PID without a name is one that the driver gave as the host's. */
        if (facts->pid == pid && facts->owner == OWNER_JOB && (shares_pids || !facts->name) &&
            gpu_catalog_index(&job->state.catalog, facts->gpu) != UNKNOWN)
            return true;
    }
    /* The tally keeps only so many processes. */
    FOR_EACH_ALLOCATOR (allocator, &tally->probes)
        if (shares_pids && allocator->facts.pid == pid)
            return true;
    return false;
}

int64_t feed_now(const struct feed *feed)
{
    if (feed->tally && feed->tally->has_end)
        return CLAMP(feed->tally->end.duration, feed->state.newest_time, LONGEST_RUN);
    if (feed->is_over || !feed->has_caught_up)
        return feed->state.newest_time;
    /* This does not move start, so a file server's slow clock misleads only until the next row. */
    int64_t silence = feed->written_at > 0 ? os_unix_time() - feed->written_at : 0;
    return MAX(os_now() - feed->start, feed->state.newest_time + CLAMP(silence, 0, LONGEST_RUN));
}

const struct summary *feed_summary(const struct feed *feed)
{
    static struct summary summary;
    feed->tally->is_running = !feed_has_ended(feed);
    const struct summary *merged =
        feed_is_merged(feed) ? feed->merger.summarize(feed->merger.context) : NULL;
    if (merged)
        return merged;
    summary_compute(&summary, feed->tally);
    return &summary;
}

struct feed *feed_public_copy(const struct feed *feed, bool keeps_job_figures)
{
    struct feed *copy = alloc_zeroed(sizeof *copy);
    *copy = *feed;
    copy->history.marks.count = copy->history.marks.told = 0;

    struct state *state = &copy->state;
    state->processes = NULL;
    state->process_count = 0;
    for (size_t i = 0; i < feed->state.process_count; i++) {
        struct process_state *process = ARRAY_APPEND(state->processes, state->process_count);
        *process = feed->state.processes[i];
        process->facts.command = process->facts.ancestors = (struct text_list){0};
    }

    /* Only the tally knows that a recording has ended, and when. */
    if (!keeps_job_figures && feed_has_ended(feed)) {
        copy->is_over = true;
        state->newest_time = feed_now(feed);
    }
    copy->tally = feed->tally && keeps_job_figures ? alloc_zeroed(sizeof *copy->tally) : NULL;
    if (copy->tally) {
        *copy->tally = *feed->tally;
        copy->tally->run.command = copy->tally->run.tags = (struct text_list){0};
    }
    return copy;
}

void feed_free_copy(struct feed *copy)
{
    free(copy->state.processes);
    free(copy->tally);
    free(copy);
}
