/*
 * Records that come from a helper process, as the frames of a recording. Whatever can block (the
 * driver, /proc, a network file system) blocks there, and the view only sees its data grow old.
 */
#ifndef GPUTIME_LIVE_RELAY_H
#define GPUTIME_LIVE_RELAY_H

#include "os/os.h"

enum relay_kind {
    RELAY_FRAMES,
    RELAY_CAUGHT_UP, /* what follows in this stream is new */
    RELAY_OVER,
    RELAY_RESET, /* the helper has gone, and every stream with it */
};

struct relay_head {
    uint64_t stream;
    uint32_t kind, size;
};

struct relay {
    /* The owner sets these. */
    struct os_helper_plan plan;
    void (*take)(void *context, const struct relay_head *head, const char *bytes);
    void *context;

    struct os_helper process; /* channel is -1 between processes */
    struct buffer inbox;
    int64_t restart_due;
};

/* Returns false, and leaves the reason in errno, if the helper cannot be started. */
bool relay_start(struct relay *relay);

/* When process.channel is readable. */
void relay_receive(struct relay *relay);

/* About once a second; replaces a helper that has died. */
void relay_supervise(struct relay *relay);
void relay_stop(struct relay *relay);

/* The helper's side. */
void relay_send(int channel, uint64_t stream, enum relay_kind kind, const struct buffer *bytes);

/* relay_monitor.c: a helper that watches this machine. Its context is a struct monitor_plan. */
void relay_monitor(void *plan, int channel);

/* relay_jobs.c: a helper with a stream for each of the store's jobs that runs on this machine. */
void relay_jobs(void *unused, int channel);

#define MAX_RELAYED_JOBS 32

#endif
