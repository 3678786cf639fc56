/* The job's processes, followed by ancestry, and what they use. */
#ifndef GPUTIME_COLLECT_HOST_TREE_H
#define GPUTIME_COLLECT_HOST_TREE_H

#include "collect/host/new_pids.h"
#include "os/os.h"

struct usage {
    int64_t cpu_time, disk_read, disk_written;
};

/* To collect/stages.h. The command is the job's own, if that is no shell. */
enum member_role { ROLE_UNDECIDED, ROLE_SHELL, ROLE_COMMAND, ROLE_OTHER };

struct member {
    struct os_process process;
    int64_t disk_read, disk_written;
    bool is_gone, is_folded; /* folded: a living ancestor's totals now include its own */

    bool has_changed; /* it has run, or its size has moved; tree_memory.c clears this */

    int64_t counted_cpu_time; /* workers.c's */

    /* stages.c's */
    struct {
        enum member_role role;
        char program[32]; /* the process's name when it got that role */
    } stage;

    /* tree_memory.c's */
    struct {
        bool is_known, shares_with_parent;
        int64_t resident, anonymous;
        int64_t charge; /* its part of the total, when its sizes were these: */
        int64_t anonymous_then, mapped_then;
        int64_t proportional, unshared;
    } memory;
};

struct tree {
    struct member *members; /* parents first */
    size_t count;
    unsigned changes; /* counts arrivals, departures and execs */

    int64_t root;
    int64_t wrapper;      /* adopts the job's orphans, but is not of the job; or UNKNOWN */
    int64_t witness;      /* the wrapper's child signal-witness, not of the job; or 0 */
    int64_t server;       /* of --serve, which a container's first process adopts; or 0 */
    const char *variable; /* in the environment of the job's orphans, where nobody adopts them */
    int64_t earliest_start;

    struct new_pids pids;
    int64_t departed_pids[64];
    size_t departed_count;

    bool knows_disk;
    struct usage departed, before;
};

/* Starts from one process; what it has used so far is left out. */
bool tree_open(struct tree *tree, int64_t pid, bool is_wrapper);

/* Finds new processes and rereads the known ones. */
void tree_refresh(struct tree *tree, bool with_disk);

/* For a caller that finds the members itself. */
void tree_add(struct tree *tree, const struct os_process *process);
void tree_reread(struct tree *tree, bool with_disk);

/* Also true for a process that has just ended. */
bool tree_contains(struct tree *tree, int64_t pid);
struct member *tree_find(struct tree *tree, int64_t pid);
bool tree_is_live(const struct tree *tree, const struct member *member);
bool tree_is_loader_worker(const struct member *member);

/* Since tree_open(), as of the last refresh. */
struct usage tree_usage(const struct tree *tree);

struct gpu_holders {
    bool can_tell;
    size_t count;    /* processes that opened a GPU themselves, and so may have a context */
    uint64_t minors; /* which GPUs */
};

struct gpu_holders tree_gpu_holders(struct tree *tree);

#endif
