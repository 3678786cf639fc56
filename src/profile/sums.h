/* Adds up times by a key, for the lists of a profile. */
#ifndef GPUTIME_PROFILE_SUMS_H
#define GPUTIME_PROFILE_SUMS_H

#include "profile/work.h"

/* Its numbers are those of names, or else NO_NAME. */
struct total_key {
    uint32_t name, op, place, group;
};

/* Doubles, since a file may say anything and these cannot overflow. */
struct total {
    struct total_key key;
    double time, count, bytes, flops, flop_time;
    double by_category[CATEGORY_COUNT];
    uint32_t op; /* of the longest piece */
    int64_t longest;
};

/* A zeroed one is empty. */
struct sums {
    struct total *items;
    size_t count;
    struct names keys;
};

/* Valid until the next call. */
struct total *sums_at(struct sums *sums, struct total_key key);
struct total *sums_add_work(struct sums *sums, struct total_key key, const struct work *work);

/* Puts the longest first. Nothing can be added afterwards. */
void sums_sort(struct sums *sums);
void sums_free(struct sums *sums);

#endif
