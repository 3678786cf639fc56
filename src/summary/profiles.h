/* A run's profiles, and what they amount to. docs/reference/profile.md has the rules. */
#ifndef GPUTIME_SUMMARY_PROFILES_H
#define GPUTIME_SUMMARY_PROFILES_H

#include "model/record.h"

struct profile {
    struct profile_record facts;
    struct profile_part_record *parts; /* by kind */
    size_t part_count;
    struct text_list texts;
};

struct kept_news {
    struct profile_news_record facts;
    struct text_list texts;
};

/* The latest ones. A zeroed one is empty. */
struct profiles {
    struct profile *items;
    size_t count;
    struct kept_news *endings; /* of windows, and of requests that failed */
    size_t ending_count;
    struct profile arriving; /* it counts once it has all of its parts */
    bool is_borrowed;
};

#define FOR_EACH_PROFILE(each, profiles) \
    for (const struct profile *(each) = (profiles)->items; \
         (each) && (each) < (profiles)->items + (profiles)->count; (each)++)

void profiles_take(struct profiles *profiles, const struct record *record);

/* For a merged tally, which then points into the other. Its times are moved by start. */
void profiles_borrow(struct profiles *into, const struct profiles *from, int64_t start);
void profiles_free(struct profiles *profiles);

struct profile_parts {
    const struct profile_part_record *items;
    size_t count;
};

struct profile_parts profile_parts(const struct profile *profile, enum profile_part_kind kind);

static inline bool profile_is_of_gpu(const struct profile *profile)
{
    return profile->facts.gpu != UNKNOWN;
}

/* Whether it is its rank's latest, and of that rank's busiest GPU. Findings judge those. */
bool profile_is_current(const struct profiles *profiles, const struct profile *profile);

/* The current one that stands for the job: of the latest request, the lowest rank's. Or NULL. */
const struct profile *profiles_lead(const struct profiles *profiles);

/* What came after its window; NULL if the job has not said. */
const struct profile_news_record *profile_ending(const struct profiles *profiles,
                                                 const struct profile *profile);

/* In nanoseconds for each step, or for the whole trace if it has no steps. */
struct profile_costs {
    double steps; /* 1 without any */
    double step;  /* untraced where that is known, and no less than the device was busy */
    bool is_untraced;
    double busy, idle[IDLE_CAUSE_COUNT];
    double communication; /* that no computation hides */
};

struct profile_costs profile_costs(const struct profile *profile);

/* A total of the profile as a part of its step. */
static inline double profile_share(const struct profile_costs *costs, int64_t total)
{
    return number_or_nan(total) / costs->steps / costs->step;
}

/* NAN unless the trace had the shapes. */
static inline double profile_tflops(const struct profile_part_record *part)
{
    return part->flop_time > 0 ? number_or_nan(part->flops) / (double)part->flop_time / 1e3
                               : (double)NAN;
}

/* How long its collectives waited for ranks that came later, and for which of them most. */
struct rank_wait {
    double total; /* NAN unless another rank has the same steps and as many collectives */
    int64_t rank; /* UNKNOWN if it never waited */
    double for_that_rank;
};

struct rank_wait profile_wait(const struct profiles *profiles, const struct profile *profile);

/* Adds "train.py:61 (if loss.isnan())", or "check() of train.py", or nothing. */
void profile_add_place(struct buffer *out, const struct profile_part_record *part,
                       size_t widest_source);

#endif
