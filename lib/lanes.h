/* Writes the calling thread's phases and steps to its lane (see channel.h) in each channel. */
#ifndef GPUTIME_LIB_LANES_H
#define GPUTIME_LIB_LANES_H

#include "links.h"
#include "text.h"

struct phase_name {
    enum phase_kind kind;
    const char *text;
    size_t size;
    uint64_t hash;
};

/* The GPU allocator's bytes and its peak counter, as a phase begins or ends. */
struct allocator_levels {
    int64_t allocated, reserved, peak;
};

/* More samples or tokens in one step are a mistake, and would overflow the total. */
#define MOST_IN_A_STEP (INT64_C(1) << 40)

struct step_report {
    int64_t amounts[STEP_AMOUNTS]; /* a negative training time is that since the last step */
    int64_t unknown, batch_size;
    int64_t paused_time; /* in the whole process so far */
    bool is_left_out;    /* a profile has slowed it */
};

struct phase_name lanes_name(enum phase_kind kind, const char *text);

/* links_post(), through the calling thread's windows. */
void lanes_post(enum log_id log, int64_t time, const void *message, size_t size);

/* An end closes the innermost phase that began with its key. reading may be NULL. */
void lanes_begin(const struct phase_name *name, uint64_t key, int64_t start,
                 const struct allocator_levels *reading);
void lanes_end(uint64_t key, const struct allocator_levels *reading);

/* Leaves the levels at its beginning out of the innermost phase's span. */
void lanes_omit_levels(void);

/* A phase that began at start, maybe on another thread, and ends now. */
void lanes_add(const struct phase_name *name, int64_t start);
void lanes_count_unbalanced(void);
void lanes_step(enum phase_kind kind, const struct step_report *report);

/* For a phase that ran without readings: it may have reached this many bytes, but no more. */
void lanes_raise_bound(const struct phase_name *name, int64_t peak_at_most);
void lanes_reset_peak(const struct allocator_levels *before);

/* For system_start(). */
void lanes_end_thread(void *ended);
void lanes_leave_to_parent(void);

#endif
