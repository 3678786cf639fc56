/*
 * Finds the programs that a script runs, and records when each starts and how it ends.
 *
 * A stage is a process that has only shells above it, up to the job's command. That command may be
 * any program, unless it has imported a framework: a trainer's children are its helpers. What a
 * stage starts in turn belongs to that stage.
 */
#ifndef GPUTIME_COLLECT_STAGES_H
#define GPUTIME_COLLECT_STAGES_H

#include "collect/probe/probes.h"

#define MOST_RUNNING_STAGES 16

struct running_stage {
    struct os_watch watch;
    int64_t number, start, seen_running;
    int64_t end; /* 0 while it runs */
    bool has_company, may_use_gpu;
};

/* The first two are set by the caller, and the rest is zeroed. */
struct stage_watch {
    struct tree *tree;
    const struct probes *probes;
    struct running_stage running[MOST_RUNNING_STAGES];
    size_t running_count;
    int64_t count, looked_at, last_end;
};

/* After each look at the tree. */
void stages_find(struct stage_watch *stages);

/* Gives a handle for each running stage, which becomes readable at its end. Returns how many. */
size_t stages_handles(const struct stage_watch *stages, int *handles);

/* The second records the ends that the first has found. */
bool stages_have_ended(struct stage_watch *stages);
void stages_note_ends(struct stage_watch *stages);

/* Once the timeline has its end. A shell may have become its last program, which then ended so. */
void stages_finish(struct stage_watch *stages, struct os_exit of_job);

#endif
