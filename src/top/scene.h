/*
 * A scene is everything that top shows of one moment: the host, its GPUs, their processes and the
 * jobs. It is a copy, so a paused view can still be sorted and searched while the state moves on.
 */
#ifndef GPUTIME_TOP_SCENE_H
#define GPUTIME_TOP_SCENE_H

#include "base/units.h"
#include "findings/finding.h"
#include "hosts/hosts.h"
#include "live/player.h"

/* Throughout, a double is NAN where unknown, and a duration is in seconds. */
struct scene_gpu {
    struct device_id id;
    struct quantity label;
    bool is_instance, has_instances; /* a MIG instance follows its GPU */
    char name[96], uuid[96];
    double of[METRIC_COUNT];
    bool is_estimate[METRIC_COUNT];
    double memory_total;
    bool is_stale, is_faulty;
    bool is_free;     /* only judged for another machine */
    char status[160]; /* throttling, faults and the age of old readings, the gravest first */
    char fault[200];  /* the latest Xid, explained */
};

/* A job under gputime. */
struct scene_job {
    char id[16];
    char *command;
    struct findings findings;
    struct buffer step_shares;
    struct text_list account; /* as account_lines() gives it */
};

/* What a job's own process reports. */
struct trainer {
    const struct scene_job *job; /* NULL for a process that is not under gputime */
    int64_t rank;
    double allocated, reserved, peak;
    double steps, step_rate, since_step;
    char phase[64];
    double phase_age;
};

/* One process on one GPU. A job that is on none has one too, whose GPU is UNKNOWN. */
struct scene_process {
    struct device_id device;
    struct quantity device_label;
    int64_t pid;
    int64_t started; /* its identity, if that is certain; otherwise UNKNOWN */
    char *user, *command;
    char *group; /* its Slurm job or container; in a merged job, its run */
    struct text_list ancestors;
    double memory, utilization, cpu, resident, age;
    double idle; /* for how long, once that is over --idle-after */
    struct trainer trainer;
};

#define MAX_SCENE_JOBS 40
#define WIDEST_COMMAND 4000

/* A zeroed one is empty. */
struct scene {
    int64_t now, unix_time;
    bool is_recorded, is_remote, is_merged;
    int label_width;         /* of the widest GPU's */
    bool may_lack_processes; /* some GPU's are not known */
    char hostname[80], driver_version[80];
    double cpu, job_cores, memory, memory_total;
    struct text_list problems;
    struct text_list other_readings; /* a line for the host or a job, from the metric table */
    struct scene_gpu *gpus;
    size_t gpu_count;
    struct scene_process *processes;
    size_t process_count;
    struct scene_job jobs[MAX_SCENE_JOBS];
    size_t job_count;
};

/* Replaces the scene with a machine's state, or a recording's. */
void scene_take(struct scene *scene, const struct state *state, int64_t now, int64_t idle_after);
void scene_free(struct scene *scene);

/* Adds a line to other_readings, if the state has any that the metric table places in top. */
void scene_add_readings(struct scene *scene, const char *whose, const struct state *state,
                        enum metric_scope scope, int64_t now);

/* With everything else unknown. The device may be NULL. */
struct scene_process *scene_add_process(struct scene *scene, const struct device *device,
                                        int64_t pid);

/* Without the program's directory. A quoted program may be a title, and stays whole. */
const char *command_in_brief(const char *command);

/* NULL if there is none of that index. */
const struct scene_gpu *scene_gpu(const struct scene *scene, int64_t index);

/* The text of one of the GPU's readings, marked if that is an estimate. */
struct quantity scene_marked(const struct scene_gpu *gpu, enum metric_id id, struct quantity text);

/* scene_jobs.c: a job of this machine, or the one whose recording the scene is taken from. */
void scene_add_job(struct scene *scene, const struct feed *job);
void scene_add_recorded_job(struct scene *scene, const struct player *player);

/* scene_host.c: replaces the scene with another machine's status. */
void scene_take_host(struct scene *scene, const struct host *host, int64_t now);

/* Such a status has no past, so its graphs are made of the scenes, each since the one before. */
void scene_add_to_history(const struct scene *scene, int64_t since, struct history *history);

/* What the allocator holds and no tensor uses. */
static inline double trainer_free(const struct trainer *trainer)
{
    double unused = trainer->reserved - trainer->allocated;
    return unused < 0 ? 0 : unused;
}

#endif
