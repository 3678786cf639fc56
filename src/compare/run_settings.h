/* The tags and the parts of the commands of some runs, lined up to show where they differ. */
#ifndef GPUTIME_COMPARE_RUN_SETTINGS_H
#define GPUTIME_COMPARE_RUN_SETTINGS_H

#include "summary/summary.h"

struct run_setting {
    enum setting_kind {
        SETTING_TAG,
        SETTING_OPTION,     /* --lr 0.1, --lr=0.1 or --amp */
        SETTING_ASSIGNMENT, /* lr=0.1, as Hydra and env take it */
        SETTING_WORD,       /* anything else, named by its place among such words */
    } kind;
    char *name;
    char **values; /* for each run: NULL if it lacks this, and empty for a flag */
    bool differs;
};

struct run_settings {
    struct run_setting *items; /* the tags first */
    size_t count, run_count;
};

struct run_settings run_settings_of(const struct summary *const *runs, size_t count);
void run_settings_free(struct run_settings *settings);

/* A run's value, fit to print. A long one loses first the start that all runs share. */
void run_setting_add_value(struct buffer *out, const struct run_settings *settings,
                           const struct run_setting *setting, size_t run);

/* What only some runs have, as this one has it, such as "batch=32 --lr 0.1". */
void run_settings_add_own(struct buffer *out, const struct run_settings *settings, size_t run);

/* What all runs have: their command, with "..." for each part that differs, and their tags. */
void run_settings_add_shared(struct buffer *out, const struct run_settings *settings,
                             const char *separator);

#endif
