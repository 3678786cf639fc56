/* The records of a profile, which is what one device did in a few traced steps. */
#ifndef GPUTIME_MODEL_PROFILE_H
#define GPUTIME_MODEL_PROFILE_H

#include "model/phase.h"

/* The numbers of all these are part of the recording format. */
enum category {
    CATEGORY_MATMUL,
    CATEGORY_CONVOLUTION,
    CATEGORY_ATTENTION,
    CATEGORY_ELEMENTWISE,
    CATEGORY_REDUCTION,
    CATEGORY_OPTIMIZER,
    CATEGORY_COMMUNICATION,
    CATEGORY_COPY,
    CATEGORY_OTHER,
    CATEGORY_COUNT
};

enum idle_cause { IDLE_DATA, IDLE_SYNC, IDLE_LAUNCH, IDLE_OTHER, IDLE_CAUSE_COUNT };

/* An automatic phase, and "other" for none. */
extern const char *const profile_phase_names[COMPILE + 1];
extern const char *const category_names[CATEGORY_COUNT], *const idle_cause_names[IDLE_CAUSE_COUNT];

/* The durations are totals over the traced steps, in nanoseconds. */
struct profile_record {
    int64_t number; /* within this recording */
    int64_t part_count;
    int64_t time, ticket, pid; /* UNKNOWN for an imported trace */
    int64_t rank;
    int64_t gpu; /* as the process numbers them; UNKNOWN for a profile of the CPU's operators */
    int64_t capability; /* NVIDIA's major number */
    const char *gpu_name, *trace;
    int64_t first_step, steps; /* UNKNOWN without step marks */
    int64_t untraced_step;     /* the median of those before the window */
    int64_t count;             /* of kernels, or operators */
    int64_t span, busy, computing;
    int64_t idle_for_host;                    /* the next kernel had not been launched */
    int64_t exposed_communication;            /* no computation ran meanwhile */
    int64_t exposed_copies, exposed_pageable; /* likewise, to or from the host */
    int64_t off_tensor_cores;                 /* matrix work in float32 */
    int64_t timeline_span;
};

enum profile_part_kind {
    PART_OF_KERNELS = 1,
    PART_OF_CATEGORIES = 2,
    PART_OF_IDLE = 3,
    PART_OF_PHASES = 4,
    PART_OF_LINES = 5,
    PART_OF_SYNCS = 6,
    PART_OF_COPIES = 7,      /* pageable ones */
    PART_OF_COLLECTIVES = 8, /* one each, in the order of their launches */
    PART_OF_TIMELINE = 9,    /* one stream */
};

/* A timeline has two letters for each cell: 'a' plus its group, and '0' to '9' for how full. */
#define TIMELINE_CELLS 1000
#define FULL_CELL 9

/* One entry of one of a profile's lists. They follow their profile, each list the longest first. */
struct profile_part_record {
    int64_t profile, kind;
    int64_t group; /* a category, an idle cause or an automatic phase */
    int64_t count, total;
    int64_t bytes;
    int64_t flops, flop_time; /* of the operators whose shapes are known */
    const char *name, *op;
    const char *file, *function, *source;
    int64_t line, is_line_exact; /* else it is some line of that function */
    int64_t stream;              /* UNKNOWN for the timeline's row of idle causes */
    const char *cells;
};

/* Tells the requests of one run apart, and is the same in all of a job's runs. */
#define EARLY_TICKET 1 /* of --profile */
#define DEFAULT_RANKS "0"
#define RANKS_SIZE 240

enum profile_news {
    PROFILE_BEGUN = 1,
    PROFILE_TRACED = 2, /* its text is the file that the job has written */
    PROFILE_ENDED = 3,
    PROFILE_FAILED = 4, /* its text is the reason */
};

/* How a request for a profile goes in one process. */
struct profile_news_record {
    int64_t time, ticket, rank, pid;
    int64_t news;
    const char *text;
    int64_t step_after, is_slower; /* at the end: the median step since the window */
};

/* Some turns of a phase, as CUDA events on its stream have timed them. */
struct device_time_record {
    int64_t rank, kind;
    const char *name;
    int64_t count, total;
    int64_t behind; /* the sum over their ends of how much later the GPU got there */
};

#endif
