/*
 * What a stream of records says of the present: of the host, each device and each process on one.
 *
 * A level is its newest value. A mean or a rate is that of the last period, which the view ends at
 * each refresh. Every reading expires, so that one which has stopped is shown as unknown.
 */
#ifndef GPUTIME_LIVE_STATE_H
#define GPUTIME_LIVE_STATE_H

#include "model/gpu_catalog.h"
#include "series/bin.h"

#define MAX_STATE_PROBLEMS 16

/* One metric. A zeroed one has never been read. */
struct metric_state {
    bool exists;
    double value;       /* a level's newest; otherwise the mean of the last period with rows */
    int64_t time;       /* up to which it is known */
    int64_t span;       /* of its last row */
    int64_t zero_since; /* since when it has been 0 without a gap */
    int64_t moved_at;   /* the end of the last row in which a level changed */
    double total;       /* of an amount, since the stream began */
    struct bin period;  /* the rows since state_end_period() */
};

/* The data of a device in the catalog, which may be a GPU or a MIG instance. */
struct gpu_state {
    bool lacks_list; /* of processes, as last told at lacked_list_at */
    int64_t lacked_list_at;
    int64_t xid_count, xid, xid_time; /* the latest */
    enum metric_id metric_end; /* one past the last metric that was read, to keep refreshes short */
    struct metric_state of[METRIC_COUNT];
};

struct process_state {
    struct process_record facts; /* with a user and a masked command only if the PID is local */
    struct text_list texts;
    int64_t listed_since;
    struct metric_state memory, utilization, cpu, resident;
};

struct problem_state {
    int64_t gpu, time; /* the GPU's number is UNKNOWN for a problem of the whole driver */
    char id[32], text[512];
};

/* A zeroed one is ready. Its size follows what is there now, not what has been. */
struct state {
    char *hostname;          /* NULL for a job on several nodes, whose host figures are sums */
    size_t node_count;       /* only of a merged job */
    char driver_version[80]; /* NVIDIA's, if there are two */
    int64_t mode, started_at, interval, host_memory, cpu_count;
    int64_t newest_time;
    struct metric_state host[METRIC_COUNT];
    struct gpu_catalog catalog;
    struct process_state *processes; /* only a whole machine's stream says when they leave */
    size_t process_count;
    struct problem_state problems[MAX_STATE_PROBLEMS];
    size_t problem_count;
};

/* A record sink, whose context is the state. */
void state_take(void *context, const struct record *record);

/* Call before each refresh of a view, so that means cover exactly the rows since the last one. */
void state_end_period(struct state *state);
void state_free(struct state *state);

static inline struct gpu_state *gpu_state_of(const struct device *gpu)
{
    return gpu->data;
}

/* Since the GPU's newest reading, or UNKNOWN if it has none. */
int64_t state_gpu_age(const struct device *gpu, int64_t now);
bool state_gpu_is_stale(const struct state *state, const struct device *gpu, int64_t now);

/* False where an absence of processes proves nothing, as after a list that failed. */
bool state_knows_processes(const struct state *state, const struct device *gpu, int64_t now);

/* NAN if unknown, or if this reading has stopped while the GPU's others go on. */
double state_gpu_value(const struct state *state, const struct device *gpu, enum metric_id id);

/* Sampled PCIe traffic is an estimate, and so is polled utilization unless the GPU is idle. */
bool state_gpu_is_estimate(const struct state *state, const struct device *gpu, enum metric_id id);

/* Like state_gpu_value(), for one of the process's own readings. */
double state_process_value(const struct state *state, const struct process_state *process,
                           const struct metric_state *reading);

/* For a process's CPU or RAM, which do not come from the driver. NAN if unknown or stale. */
double state_process_host_value(const struct state *state, const struct metric_state *reading,
                                int64_t now);

/* NAN if unknown or stale. */
double state_host_value(const struct state *state, enum metric_id id, int64_t now);

/* However old it is. */
static inline double reading_value(const struct metric_state *reading)
{
    return reading->exists ? reading->value : (double)NAN;
}

/*
 * Whether a problem is still worth showing. Those of a run always are. One of a machine is if it is
 * recent, or may be why readings are missing now.
 */
bool state_problem_stands(const struct state *state, const struct problem_state *problem,
                          int64_t now);

#endif
