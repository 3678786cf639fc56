/*
 * Records that come from a helper process, as the frames of a recording. Whatever can block (the
 * driver, /proc, a network file system) blocks there, and the view only sees its data grow old.
 */
#ifndef GPUTIME_LIVE_COURIER_H
#define GPUTIME_LIVE_COURIER_H

#include "os/os.h"

enum courier_kind {
    COURIER_FRAMES,
    COURIER_REPORT,    /* frames too, the last of a visit to the driver */
    COURIER_CAUGHT_UP, /* what follows in this stream is new */
    COURIER_OVER,
    COURIER_RESET, /* the helper has gone, and every stream with it */
};

struct courier_head {
    uint64_t stream;
    uint32_t kind, size;
};

struct courier {
    /* The owner sets these. */
    struct os_helper_plan plan;
    void (*take)(void *context, const struct courier_head *head, const char *bytes);
    void *context;

    struct os_helper process; /* channel is -1 between processes */
    struct buffer inbox;
    int64_t restart_due;
};

/* Returns false, and leaves the reason in errno, if the helper cannot be started. */
bool courier_start(struct courier *courier);

/* When process.channel is readable. */
void courier_receive(struct courier *courier);

/* About once a second; replaces a helper that has died. */
void courier_supervise(struct courier *courier);
void courier_stop(struct courier *courier);

/* The helper's side. */
void courier_send(int channel, uint64_t stream, enum courier_kind kind, const struct buffer *bytes);

/* courier_monitor.c: a helper that watches this machine. Its context is a struct monitor_plan. */
void courier_monitor(void *plan, int channel);

/* courier_jobs.c: a helper with a stream for each of the store's jobs that runs on this machine. */
void courier_jobs(void *view_pace, int channel);

#define MAX_FOLLOWED_JOBS 32

#endif
