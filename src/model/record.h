/*
 * The stream between the recorder and everything else. Integers are UNKNOWN and texts NULL where
 * absent. Times count from the start of the run. docs/reference/recording-format.md has the fields.
 */
#ifndef GPUTIME_MODEL_RECORD_H
#define GPUTIME_MODEL_RECORD_H

#include "base/buffer.h"
#include "model/holders.h"
#include "model/metric.h"
#include "model/phase.h"
#include "model/problem.h"
#include "model/profile.h"

#define MAX_GPUS 64
#define MAX_PHASES 2048
#define MAX_ALLOCATORS 512
#define MAX_STAGES 256
#define NOBODY (-1) /* in place of a GPU or process number */
#define PRICE_PARTS 1e6

enum run_mode {
    RUN_WRAPPED = 1,
    RUN_EXEC = 2,
    RUN_ATTACHED = 3,
    RUN_SELF = 4,
    RUN_MACHINE = 5,
    RUN_IMPORTED = 6,
};

static inline bool run_has_job(int64_t mode)
{
    return mode != RUN_MACHINE && mode != RUN_IMPORTED;
}

static inline bool run_starts_job(int64_t mode)
{
    return mode == RUN_WRAPPED || mode == RUN_EXEC;
}

static inline const char *run_kind_name(int64_t mode)
{
    if (run_has_job(mode))
        return "job";
    return mode == RUN_MACHINE ? "machine" : "imported";
}

/* A run's place in a job that a launcher started many times over. It has none without a key. */
struct launch_record {
    const char *launcher; /* "slurm" or "torchrun" */
    const char *key;      /* the same in all of the job's runs */
    const char *job;      /* as users know it, such as Slurm's "4242.0"; or NULL */
    const char *label;    /* in the names of this run's files */
    int64_t rank, size;   /* among the job's runs */
    int64_t node_count;
    int64_t is_whole_node; /* 1 if the runs are nodes, each with all of its ranks */
    const char *origin;    /* store/origin.h; it holds also without a key */
};

#define NO_LAUNCH \
    ((struct launch_record){NULL, NULL, NULL, NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})

static inline bool launch_has_peers(const struct launch_record *launch)
{
    return launch->key && launch->size != 1;
}

struct run_record {
    const char *id, *version, *hostname;
    struct text_list command, tags; /* tags are KEY=VALUE */
    int64_t started_at;             /* Unix time */
    int64_t mode, interval, pid;
    const char *gpu_selection;
    int64_t host_memory, cpu_count;
    /* Lets a reader on the same machine see whether the writer lives. */
    const char *pid_space;
    int64_t recorder_pid, recorder_started;
    int64_t has_hooks;      /* 1 if they were offered to the job */
    const char *given_gpus; /* CUDA_VISIBLE_DEVICES, or "all" where the visible ones are paid for */
    int64_t price;          /* of a GPU-hour, in PRICE_PARTS; there is none unless it is positive */
    struct launch_record launch;
    const char *channel; /* the probes', by which `gputime profile` reaches the job while it runs */
};

struct gpu_record {
    int64_t number; /* within this recording */
    int64_t index;
    const char *uuid, *name, *pci_bus_id, *driver_version;
    int64_t memory_total, unified_memory, mig_instances;
    const char *vendor; /* NULL for NVIDIA */
    int64_t is_given;   /* AMD only: whether ROCm's variables, if any is set, leave it to the job */
    int64_t misses_xids; /* 1 if the driver would not tell them */
};

/* Without a UUID, as in some logs, nothing says whose the GPU is, and the result is NULL. */
static inline const char *gpu_vendor_name(const char *recorded, const char *uuid)
{
    return recorded || !uuid ? recorded : "NVIDIA";
}

static inline bool gpu_tells_xids(const struct gpu_record *gpu)
{
    return !gpu->vendor && gpu->misses_xids != 1;
}

/* A MIG instance. Its rows have its GPU's number, and its own in place of a process's. */
struct mig_record {
    int64_t number; /* within this recording */
    int64_t gpu, index;
    const char *uuid, *profile;
    int64_t gpu_instance, compute_instance; /* the driver's ids */
    int64_t memory_total;
    int64_t has_left; /* 1 when it is sent again, having been destroyed */
};

enum process_owner { OWNER_UNDECIDED = 0, OWNER_OTHER = 1, OWNER_JOB = 2, OWNER_UNCLEAR = 3 };

struct process_record {
    int64_t number; /* within this recording */
    int64_t gpu, pid, owner;
    const char *name; /* only where the PID is certain to be one of ours to look up */
    /* The rest only when the whole machine is watched. A process that leaves is sent again. */
    const char *user;
    struct text_list command;
    int64_t has_left;
    int64_t started, started_at; /* in clock ticks, which with the PID is its identity; Unix time */
    const char *group;           /* its Slurm job or container */
    struct text_list ancestors;  /* each "PID COMMAND", the parent first */
    const char *mig_uuid;        /* of its instance, for a job too */
};

enum event_kind {
    EVENT_PROBLEM = 1,
    EVENT_XID = 2,
    EVENT_SURVIVOR = 3,
    EVENT_HOOKS = 4,
    EVENT_HANG = 5
};

struct event_record {
    int64_t kind, time, gpu;
    const char *name; /* an id, or a survivor's name */
    const char *text;
    int64_t number; /* the Xid, a survivor's PID, when a hang began */
    int64_t bytes;
};

/* How a recording can end without seeing a job end. */
enum detachment { DETACHED_FROM_JOB = 1, DETACHED_AT_END_OF_LOG = 2 };

struct end_record {
    int64_t duration, exit_code, signal;
    int64_t detached;
    int64_t largest_process_size;
    /* Copies from the summary, so that `list` need not read whole recordings. */
    int64_t peak_gpu_memory, peak_is_estimate;
    /* The end of a job that is not our child is noticed afterwards, at most this much later. */
    int64_t longest_delay;
    /* More copies, which count only if the marks are positive. jobs/headline.c has their units. */
    int64_t figure_marks, median_step, sample_rate, token_rate, utilization;
};

static inline bool end_is_failure(const struct end_record *end)
{
    return end->signal != UNKNOWN || (end->exit_code != UNKNOWN && end->exit_code != 0);
}

/* One name, or one way of counting steps, in one rank. Its totals are rows. */
struct phase_record {
    int64_t number; /* within this recording */
    int64_t rank, kind;
    const char *name; /* NULL for steps */
};

/* One turn of a phase, or one step. Not all are kept in a long run or a flood. */
struct span_record {
    int64_t phase, thread;
    int64_t start, end;
    int64_t allocated_before, reserved_before, allocated_after, reserved_after;
};

struct mark_record {
    int64_t time, rank, pid;
    const char *name;
    int64_t resident, allocated, reserved;
};

/* A framework's allocator for one GPU in one process. Its levels are rows. */
struct allocator_record {
    int64_t number; /* within this recording */
    int64_t rank, pid;
    const char *framework, *backend, *gpu_uuid;
    int64_t reserved_at_start; /* if the allocator is older than the recording */
};

/* An allocator's highest point so far. */
struct peak_record {
    int64_t allocator, time, allocated, step;
    const char *phase;
    int64_t parameters, gradients, optimizer_state, split_is_estimate;
};

struct oom_record {
    int64_t time, rank, pid, step;
    const char *gpu_uuid, *phase, *stack;
    int64_t request, allocated, reserved, free, limit;
};

/* torch.compile compiles a function again, or gives up on it for having done so too often. */
struct recompile_record {
    int64_t time, rank, step;
    const char *file, *function, *reason;
    int64_t line, is_over_limit;
};

/* A program that the job's script runs. At its end it is sent again, without its command. */
struct stage_record {
    int64_t number; /* within this recording */
    int64_t pid;
    struct text_list command;
    int64_t start, end, exit_code, signal;
    int64_t is_helper; /* 1 if it ran beside others, without a GPU, a framework or steps */
};

/* One entry of a list of the lines that hold a process's memory, the largest first. */
struct holder_record {
    int64_t time, rank, pid, moment;
    int64_t allocated; /* in all at that moment, with the parameters and the like */
    int64_t place;     /* in its list */
    int64_t bytes, line;
    const char *file, *function, *source; /* NULL for the memory that has no line */
};

/* The one that ended a Python. */
struct exception_record {
    int64_t time, rank, pid;
    const char *type, *message, *stack;
    int64_t uses_gputime; /* 1 if the process had imported a framework, or called gputime */
};

/* A process's Python stack, the innermost frame first, for the hang that follows. */
struct stack_record {
    int64_t time, rank, pid;
    const char *text;
};

/* The phase that a rank is in from now on; UNKNOWN for none that has lasted. */
struct open_phase_record {
    int64_t rank, phase, start;
};

struct point {
    enum metric_id metric;
    double value, min, max;
};

struct row_record {
    int64_t gpu;
    int64_t process; /* or, as the metrics imply, the number of a phase or an allocator */
    int64_t start, end;
    unsigned count;
    struct point points[GROUP_MAX_METRICS];
};

/* The numbers are part of the recording format. */
enum record_type {
    RECORD_RUN = 1,
    RECORD_GPU = 2,
    RECORD_PROCESS = 3,
    RECORD_EVENT = 4,
    RECORD_END = 5,
    RECORD_ROW = 7,
    RECORD_PHASE = 8,
    RECORD_SPAN = 9,
    RECORD_MARK = 10,
    RECORD_ALLOCATOR = 11,
    RECORD_PEAK = 12,
    RECORD_OOM = 13,
    RECORD_STACK = 14,
    RECORD_OPEN_PHASE = 15,
    RECORD_MIG = 20,
    RECORD_RECOMPILE = 21,
    RECORD_EXCEPTION = 22,
    RECORD_STAGE = 23,
    RECORD_HOLDER = 24,
    RECORD_PROFILE = 25,
    RECORD_PROFILE_PART = 26,
    RECORD_PROFILE_NEWS = 27,
    RECORD_DEVICE_TIME = 28,
};

struct record {
    enum record_type type;
    union {
        struct run_record run;
        struct gpu_record gpu;
        struct mig_record mig;
        struct process_record process;
        struct event_record event;
        struct end_record end;
        struct row_record row;
        struct phase_record phase;
        struct span_record span;
        struct mark_record mark;
        struct allocator_record allocator;
        struct peak_record peak;
        struct oom_record oom;
        struct recompile_record recompile;
        struct exception_record exception;
        struct stage_record stage;
        struct holder_record holder;
        struct profile_record profile;
        struct profile_part_record profile_part;
        struct profile_news_record profile_news;
        struct device_time_record device_time;
        struct stack_record stack;
        struct open_phase_record open_phase;
    };
};

/* A record and its texts last only as long as the call. */
struct record_sink {
    void (*take)(void *context, const struct record *record);
    void *context;
};

static inline void record_send(const struct record_sink *sink, const struct record *record)
{
    sink->take(sink->context, record);
}

static inline struct record record_event(enum event_kind kind, int64_t time, int64_t gpu)
{
    return (struct record){
        .type = RECORD_EVENT,
        .event = {.kind = kind,
                  .time = time,
                  .gpu = gpu == NOBODY ? UNKNOWN : gpu,
                  .number = UNKNOWN,
                  .bytes = UNKNOWN},
    };
}

/* A step's training time in one of its four phases, or in all for NO_PHASE. */
static inline enum metric_id metric_of_step_time(enum automatic phase)
{
    return (enum metric_id)(METRIC_STEP_TRAINING_TIME + (int)phase);
}

/* The metric's value in a row, or NAN. */
static inline double row_value(const struct row_record *row, enum metric_id metric)
{
    for (unsigned i = 0; i < row->count; i++)
        if (row->points[i].metric == metric)
            return row->points[i].value;
    return (double)NAN;
}

#endif
