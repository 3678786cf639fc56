/* When a device was busy, and why it was not. docs/reference/profile.md has the rules. */
#ifndef GPUTIME_PROFILE_IDLE_H
#define GPUTIME_PROFILE_IDLE_H

#include "profile/work.h"

struct gap {
    struct interval when;
    enum idle_cause cause; /* of most of it */
};

struct idleness {
    struct interval span;
    struct intervals busy;
    struct gap *gaps;
    size_t gap_count;
    int64_t by_cause[IDLE_CAUSE_COUNT], for_host;
};

/* The works are one device's, by start. The span is empty if none of them is in the window. */
struct idleness idleness_of(const struct workload *load, const struct work *works, size_t count);
void idleness_free(struct idleness *idleness);

#endif
