/* What the analysis needs of one process's trace. Times are nanoseconds on the trace's clock. */
#ifndef GPUTIME_PROFILE_TRACE_H
#define GPUTIME_PROFILE_TRACE_H

#include "profile/names.h"

#define MOST_TRACED_GPUS 64

enum trace_kind {
    /* On a thread of the host. Of events with the same times, the earlier kind is the outer. */
    TRACE_FRAME, /* a Python function of the script's own */
    TRACE_ANNOTATION,
    TRACE_OPERATOR,
    TRACE_CALL, /* of CUDA or HIP */
    /* Of the whole process. Only the hooks write the last two. */
    TRACE_STEP,
    TRACE_PHASE,
    TRACE_LINE,
    /* On a stream of a GPU. */
    TRACE_KERNEL,
    TRACE_COPY, /* or a memset */
};

struct trace_event {
    int64_t start, end;
    int64_t correlation; /* joins a call to what it has launched; 0 without */
    int64_t amount;      /* a copy's bytes, an operator's floating-point operations, or 0 */
    int64_t thread;      /* or stream */
    uint32_t name;       /* of a frame or a line: "FILE(LINE): FUNCTION" */
    uint8_t kind, gpu;
    bool has_gradients; /* an operator that autograd has recorded */
};

struct trace_events {
    struct trace_event *items;
    size_t count;
};

#define FOR_EACH_EVENT(event, events) \
    for (struct trace_event * (event) = (events).items; \
         (event) && (event) < (events).items + (events).count; (event)++)

struct trace {
    struct names names;
    struct trace_events host, device, steps, phases, lines;
    int64_t rank;          /* UNKNOWN if it does not say */
    int64_t rank_count;    /* likewise */
    int64_t untraced_step; /* likewise */
    bool is_from_hooks;    /* so it has more steps than those that are marked */
    struct {
        uint32_t name;
        int64_t capability; /* 0 if unknown */
    } gpus[MOST_TRACED_GPUS];
};

#endif
