/*
 * Analyses the traces that a job writes, and keeps them beside its recording. Each gets a process
 * of its own, so that neither the job nor the recorder waits for it or holds its memory.
 */
#ifndef GPUTIME_SESSION_PROFILE_HELPERS_H
#define GPUTIME_SESSION_PROFILE_HELPERS_H

#include "ipc/helper.h"
#include "summary/tally.h"

/* One process's answer to one request. */
struct profile_window {
    struct profile_news_record news; /* the latest, without its text */
    struct helper helper;
    char *kept_path;
    bool has_answered;
};

/* The caller sets the sink, and zeroes the rest. */
struct profile_helpers {
    struct record_sink sink;
    struct profile_window *windows;
    size_t count;
    int64_t trace_count;
};

/* The recording's path may be NULL. It sends nothing, so it may be called from within the sink. */
void profile_helpers_take(struct profile_helpers *helpers, const struct profile_news_record *news,
                          const char *recording, const char *id);

/* Sends the profiles that are ready by the deadline. */
void profile_helpers_receive(struct profile_helpers *helpers, int64_t deadline);

/* Says why a request has got no profile. was_asked is true under --profile. */
void profile_helpers_finish(struct profile_helpers *helpers, const struct tally *tally,
                            bool was_asked);

#endif
