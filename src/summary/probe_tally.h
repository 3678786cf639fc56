/* The tally's part for what the probes saw inside the job. */
#ifndef GPUTIME_SUMMARY_PROBE_TALLY_H
#define GPUTIME_SUMMARY_PROBE_TALLY_H

#include "series/statistic.h"
#include "summary/holders.h"

#define MAX_TALLIED_MARK_NAMES 256
#define MAX_TALLIED_OOMS 256

struct phase_tally {
    bool exists;
    struct phase_record facts;
    enum automatic automatic;
    struct statistic rows[GROUP_MAX_METRICS]; /* of GROUP_STEPS or GROUP_PHASE */
    double startup, training[OPTIMIZER + 1];  /* of steps, in seconds: see metric_of_step_time() */
    int64_t first_start, last_end;
    struct {
        double count, total, behind; /* of the turns that CUDA events have timed; in seconds */
    } on_device;
    int64_t open_since; /* UNKNOWN unless its rank is in it now */
};

struct allocator_tally {
    bool exists;
    struct allocator_record facts;
    struct statistic rows[GROUP_MAX_METRICS];
    double latest_least_reserved;
    int64_t reserved_moved_at; /* the end of the last row in which that level changed */
    struct peak_record peak;   /* its allocated is UNKNOWN until there is one */
    char *peak_phase;          /* owns peak.phase */
    struct holder_list at_peak, growing;
};

/* The marks of one name; the bytes are the highest among them. */
struct mark_tally {
    const char *name;
    size_t name_size;
    int64_t count, resident, allocated, reserved;
};

struct oom_tally {
    struct oom_record facts;
    struct text_list texts;
    struct holder_list holders;
};

/* A zeroed one is ready. */
struct probe_tally {
    struct phase_tally *phases; /* by number; not every one exists */
    size_t phase_count;
    struct allocator_tally *allocators; /* likewise */
    size_t allocator_count;
    struct mark_tally *mark_names;
    size_t mark_name_count;
    int64_t mark_count, most_resident;
    struct oom_tally *ooms; /* the first ones, and the latest */
    size_t kept_oom_count;
    int64_t oom_count;
    struct text_list texts;
};

/* It ignores rows, spans, and records that are not about the probes. */
void probe_tally_take(struct probe_tally *tally, const struct record *record);
void probe_tally_add_marks(struct probe_tally *tally, const struct mark_tally *marks);
void probe_tally_free(struct probe_tally *tally);

#define FOR_EACH_PHASE(phase, probes) \
    for (const struct phase_tally *(phase) = (probes)->phases; \
         (phase) < (probes)->phases + (probes)->phase_count; (phase)++) \
        if ((phase)->exists)

#define FOR_EACH_ALLOCATOR(allocator, probes) \
    for (const struct allocator_tally *(allocator) = (probes)->allocators; \
         (allocator) < (probes)->allocators + (probes)->allocator_count; (allocator)++) \
        if ((allocator)->exists)

/* NULL if there is none of that number. */
struct phase_tally *probe_tally_phase(const struct probe_tally *tally, int64_t number);
struct allocator_tally *probe_tally_allocator(const struct probe_tally *tally, int64_t number);

/* One metric's, among the rows of a phase or an allocator. */
const struct statistic *group_statistic(const struct statistic *rows, enum metric_id metric);

#endif
