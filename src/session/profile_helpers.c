#include "session/profile_helpers.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "format/decoder.h"
#include "profile/trace.h"
#include "session/trace_helper.h"
#include "store/traces.h"
#include "summary/training.h"

#define MOST_WINDOWS 4096

static struct profile_window *window_of(struct profile_helpers *helpers,
                                        const struct profile_news_record *news)
{
    for (size_t i = helpers->count; i-- > 0;) {
        struct profile_window *window = &helpers->windows[i];
        if (window->news.pid == news->pid && window->news.ticket == news->ticket &&
            window->news.news == PROFILE_BEGUN)
            return window;
    }
    if (news->news != PROFILE_BEGUN || helpers->count == MOST_WINDOWS)
        return NULL;
    struct profile_window *window = ARRAY_APPEND(helpers->windows, helpers->count);
    window->helper = NO_HELPER;
    return window;
}

void profile_helpers_take(struct profile_helpers *helpers, const struct profile_news_record *news,
                          const char *recording, const char *id)
{
    struct profile_window *window = window_of(helpers, news);
    if (!window)
        return;
    window->news = *news;
    window->news.text = NULL;
    if (news->news != PROFILE_TRACED || !news->text)
        return;
    helpers->trace_count++;
    window->kept_path =
        recording ? store_trace_path(recording, id, news->rank, helpers->trace_count) : NULL;
    struct trace_job job = {
        news->text,
        {.number = helpers->trace_count * MOST_TRACED_GPUS,
         .time = news->time,
         .ticket = news->ticket,
         .pid = news->pid,
         .rank = news->rank,
         .trace = window->kept_path},
    };
    helper_start(&window->helper, &(struct os_helper_plan){"gputime-trace", trace_helper_run, &job,
                                                           -1, .carry = trace_helper_carry});
}

struct receipt {
    struct profile_helpers *helpers;
    struct profile_window *window;
};

static void take_frames(void *context, const struct ipc_message *message)
{
    struct receipt *receipt = context;
    struct decoder decoder = {.sink = receipt->helpers->sink};
    receipt->window->has_answered = true;
    decoder_feed(&decoder, message->body, message->size);
    decoder_free(&decoder);
}

static void fail(struct profile_helpers *helpers, struct profile_news_record news,
                 const char *reason)
{
    news.news = PROFILE_FAILED;
    news.text = reason;
    record_send(&helpers->sink, &(struct record){RECORD_PROFILE_NEWS, .profile_news = news});
}

void profile_helpers_receive(struct profile_helpers *helpers, int64_t deadline)
{
    for (size_t i = 0; i < helpers->count; i++) {
        struct profile_window *window = &helpers->windows[i];
        struct helper *helper = &window->helper;
        bool is_open = helper->pipe >= 0;
        while (is_open && os_wait_readable(&helper->pipe, 1, deadline))
            is_open = helper_receive(helper, take_frames, &(struct receipt){helpers, window});
        if (!is_open && helper->pipe >= 0)
            helper_stop(helper, 0);
        helper_reap_ended(helper->unreaped, MAX_UNREAPED);
        if (!is_open && window->news.news == PROFILE_TRACED && !window->has_answered) {
            window->has_answered = true;
            fail(helpers, window->news, "the process that analyses the trace could not run");
        }
    }
}

static const char *why_none_began(const struct tally *tally)
{
    if (!training_has_phase(tally, PHASE_AUTOMATIC, NULL))
        return training_lacks_hooks(tally)
                   ? "the hooks could not attach"
                   : "no PyTorch model ran, and only PyTorch can be profiled";
    if (!training_steps(tally, ALL_RANKS).kind)
        return "the job took no step, and called no model on its main thread";
    /* Another run of the job may have the rank. */
    return launch_has_peers(&tally->run.launch) ? NULL : "no rank that took steps is among --ranks";
}

void profile_helpers_finish(struct profile_helpers *helpers, const struct tally *tally,
                            bool was_asked)
{
    const char *reason = was_asked && helpers->count == 0 ? why_none_began(tally) : NULL;
    if (reason)
        fail(helpers,
             (struct profile_news_record){UNKNOWN, EARLY_TICKET, UNKNOWN, UNKNOWN,
                                          .step_after = UNKNOWN, .is_slower = UNKNOWN},
             reason);
    for (size_t i = 0; i < helpers->count; i++) {
        struct profile_window *window = &helpers->windows[i];
        char *late =
            text_format("the trace was not analysed by the job's end; run `gputime import %s`",
                        window->kept_path ? window->kept_path : "TRACE");
        if (window->news.news == PROFILE_BEGUN && helpers->trace_count == 0)
            fail(helpers, window->news,
                 "the job ended before its steps were traced; that takes about 12 steps");
        else if (window->news.news == PROFILE_TRACED && !window->has_answered)
            fail(helpers, window->news, late);
        free(late);
    }
}
