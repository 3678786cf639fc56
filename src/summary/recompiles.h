/* The functions that torch.compile compiled more than once. */
#ifndef GPUTIME_SUMMARY_RECOMPILES_H
#define GPUTIME_SUMMARY_RECOMPILES_H

#include "model/record.h"

/* One function in one rank. */
struct recompiled {
    struct recompile_record latest;
    int64_t first_time;
    int64_t count, step_count; /* the times that it was compiled again; the steps in which */
    struct text_list texts;
};

/* A zeroed one is empty. */
struct recompiles {
    struct recompiled *items;
    size_t count;
};

void recompiles_take(struct recompiles *recompiles, const struct record *record);
void recompiles_free(struct recompiles *recompiles);

/* The reason may be NULL. Its sign is the fixed phrase in it that the analysis acts on, or NULL. */
bool recompile_is_about_sizes(const char *reason);
const char *recompile_reason_sign(const char *reason);

#endif
