/*
 * Reads the channel, the memory in which the job's probes leave their data, and turns that into
 * records. Marks, allocator readings, OOMs and notices come through logs, and phases and steps
 * through one lane for each thread; see model/channel.h. Once anything in the channel is found
 * damaged, it is not read again.
 */
#ifndef GPUTIME_COLLECT_PROBE_PROBES_H
#define GPUTIME_COLLECT_PROBE_PROBES_H

#include "collect/probe/allocators.h"
#include "collect/probe/lane.h"
#include "collect/probe/unhooked.h"

/* How the job was prepared for probes. A zeroed one has none. */
struct probe_plan {
    struct channel *channel;
    char channel_path[64];
    bool has_hooks;         /* the user did not turn them off */
    bool seeks_unhooked;    /* they were offered to the job */
    bool lacks_python_path; /* their directory's name does not fit in PYTHONPATH */
    bool has_hooked_caller; /* it called gputime.record(), and never checks in */
    const char *trouble;    /* why they cannot work */
};

#define PROBE_COUNTERS 6
#define KEPT_EXITS 64

struct probes {
    const struct timeline *timeline;
    const struct tree *tree;
    struct channel *channel; /* NULL without one, or once it is damaged */
    int64_t due, rows_due;

    struct log_reader logs[LOG_COUNT];
    struct lane_reader *lanes; /* LANE_COUNT of them, once there is one */
    int64_t laneless;
    struct probe_phases phases;
    struct probe_allocators allocators;
    struct rate_limit limits[LOG_COUNT]; /* of the logs in messages.h */

    struct told_exit {
        int64_t pid, time, code;
    } exits[KEPT_EXITS]; /* a ring */
    size_t exit_count;

    int64_t reported[PROBE_COUNTERS], reported_until;
    bool seeks_unhooked;
    struct unhooked_search search;
    struct text_list notices; /* those that were sent */
};

/* Makes a channel for a job to find at os_handle_path(); or returns NULL. */
struct channel *probes_make_channel(int *handle);

void probes_start(struct probes *probes, const struct timeline *timeline, const struct tree *tree,
                  const struct probe_plan *plan);

/* Takes a bounded amount, and sets due. Returns true if it sent rows, which should not wait. */
bool probes_read(struct probes *probes);

/* Keeps the steps and marks that led up to now, for a moment that people will zoom in on. */
void probes_keep_recent(struct probes *probes);

/* UNKNOWN unless the process has phases or steps. */
int64_t probes_rank_of(const struct probes *probes, int64_t pid);

/* Whether it is a Python that has imported one, with the hooks. */
bool probes_has_framework(const struct probes *probes, int64_t pid);

/* UNKNOWN unless the process has called exit() since then, and had our library. */
int64_t probes_exit_code_of(const struct probes *probes, int64_t pid, int64_t since);

/* Once the timeline has its end. Returns true while there is more to read. */
bool probes_read_last(struct probes *probes);

/* command is the job's if it has run to its own end, and NULL otherwise. */
void probes_finish(struct probes *probes, const struct text_list *command);

#endif
