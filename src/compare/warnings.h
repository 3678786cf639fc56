/* What makes runs hard to compare. */
#ifndef GPUTIME_COMPARE_WARNINGS_H
#define GPUTIME_COMPARE_WARNINGS_H

#include "summary/summary.h"

struct warnings {
    struct warning {
        const char *id;
        char *message;
        size_t *runs, run_count; /* the places of those that it is about */
    } *items;
    size_t count;
};

struct warnings comparison_warnings(const struct summary *const *runs, size_t count);
void warnings_free(struct warnings *warnings);

/* Such as "2 x H100", for the GPUs that the job used. Empty if there are none. */
void comparison_name_gpus(struct buffer *out, const struct summary *run);

#endif
