/*
 * A trace as pieces of work, each with where it came from. On a GPU a piece is a kernel or a copy.
 * In a trace without a GPU it is a stretch in which an operator ran and none of those within it.
 */
#ifndef GPUTIME_PROFILE_WORK_H
#define GPUTIME_PROFILE_WORK_H

#include "profile/intervals.h"
#include "profile/meanings.h"

/* What a thread was in the middle of. */
struct origin {
    const struct trace_event *counted; /* the operator whose floating-point operations these are */
    uint32_t op;                       /* the outermost of PyTorch's */
    uint32_t place;                    /* the name of a frame or a line */
    uint8_t phase, category;
};

struct work {
    int64_t start, end;
    int64_t launched; /* on the host; UNKNOWN if the trace lacks the call */
    int64_t stream, bytes;
    struct origin origin;
    struct meaning meaning; /* its category takes account of the origin */
    uint32_t name;
    uint8_t gpu;
    bool is_counted; /* a kernel, or an operator's first stretch */
};

/* The host waits for the GPU, on a thread that launches. */
struct wait {
    int64_t start, end;
    struct origin origin;
    uint32_t call;
};

struct workload {
    bool has_gpu;
    struct work *works; /* by GPU, and then by start */
    size_t work_count;
    struct wait *waits; /* by end */
    size_t wait_count;
    struct intervals loading; /* the loop waits for data */
    int64_t first_step, steps;
    struct interval window;      /* work that was launched in it counts */
    struct interval middle_step; /* the window, without steps */
};

/* Reorders the trace's events, and points into them. */
struct workload workload_of(struct trace *trace);
void workload_free(struct workload *workload);

/* Work whose launch is unknown belongs to where it ran. */
static inline int64_t work_time_on_host(const struct work *work)
{
    return work->launched == UNKNOWN ? work->start : work->launched;
}

#endif
