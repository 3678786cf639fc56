/*
 * What the probes' records amount to: ranks, steps, phases and allocators. Each figure is computed
 * for one rank and then combined, and is an estimate or a bound where records may be missing.
 */
#ifndef GPUTIME_SUMMARY_TRAINING_H
#define GPUTIME_SUMMARY_TRAINING_H

#include "summary/tally.h"

#define ALL_RANKS (-1)

/* NAN where unknown. */
struct steps_summary {
    int64_t rank;
    enum phase_kind kind; /* 0 without steps */
    struct measure count, median;
    struct measure samples, throughput, tokens, token_throughput;
    double batch_size;
    double startup; /* seconds, like the next */
    struct measure training_time;
};

/* Of the models in the ranks that do not train. NAN where unknown. */
struct calls_summary {
    struct measure count, median, p99;
};

struct phase_summary {
    const struct phase_record *facts;
    struct measure count, time, peak;
    struct measure device_time;
    double behind;       /* the mean at its end, in seconds */
    double peak_at_most; /* infinite if nothing bounds it */
    double share;        /* percent of the training, for the four phases of a step */
};

struct allocator_summary {
    const struct allocator_tally *tally; /* the one with the highest peak, or NULL */
    struct measure allocated, reserved;
    struct measure leftover; /* cache from before the recording, beyond what the peak needed */
    double retries;
    /* The moment of the peak, or NULL if that record is missing. */
    const struct peak_record *peak;
    const char *phase; /* of that moment, or NULL */
    struct measure parameters, gradients, optimizer_state, rest;
    /* The lines within the rest. NULL unless the hooks looked into a moment near the peak's size.
     */
    const struct holder_list *holders;
    bool are_holders_estimates;
};

/* The lowest rank above after that has steps, phases or an allocator; or ALL_RANKS. */
int64_t training_next_rank(const struct tally *tally, int64_t after);

static inline bool training_has_several_ranks(const struct tally *tally)
{
    int64_t first = training_next_rank(tally, ALL_RANKS);
    return first != ALL_RANKS && training_next_rank(tally, first) != ALL_RANKS;
}

/* Whether any rank has a phase or steps of that kind. A name of NULL stands for any. */
bool training_has_phase(const struct tally *tally, enum phase_kind kind, const char *name);

/* NULL if the rank has none. */
const struct phase_tally *training_automatic_phase(const struct tally *tally, int64_t rank,
                                                   enum automatic which);

/* Whether the rank has a backward pass or an optimizer. */
bool training_trains(const struct tally *tally, int64_t rank);

/* Whether some turns of that kind of phases or steps may be missing. */
bool training_may_lack_turns(const struct tally *tally, int64_t kind);

/* For ALL_RANKS: everyone's count, and the times of the rank with the most. */
struct calls_summary training_calls(const struct tally *tally, int64_t rank);

/* For ALL_RANKS: those of the rank with the most, and everyone's samples and tokens. */
struct steps_summary training_steps(const struct tally *tally, int64_t rank);

/*
 * The automatic phases come first. For ALL_RANKS each name comes once, with the times of the
 * lowest rank that has it and the highest peak of any. The caller frees the array.
 */
struct phase_summary *training_phases(const struct tally *tally, int64_t rank, size_t *count);

struct allocator_summary training_allocator(const struct tally *tally,
                                            const struct allocator_tally *allocator);

/* The highest among a rank's allocators, or all, and their retries. */
struct allocator_summary training_memory(const struct tally *tally, int64_t rank);

enum hooks_status { HOOKS_ATTACHED, HOOKS_NOT_ATTACHED, HOOKS_UNUSED, HOOKS_OFF };

enum hooks_status training_hooks_status(const struct tally *tally);

/* Whether a process went without the hooks, or one of them failed. */
bool training_lacks_hooks(const struct tally *tally);

/* Whether the event is a notice about the probes that the summary lists. */
bool training_is_notice(const struct tally *tally, const struct event_record *event);

/* The total of a GROUP_PROBES metric. */
double training_losses(const struct tally *tally, enum metric_id metric);

#endif
