/* A run, or all the runs of a job, read for `show`, `report` and `compare`. */
#ifndef GPUTIME_CLI_READING_H
#define GPUTIME_CLI_READING_H

#include "analyze/charts.h"
#include "analyze/merge.h"
#include "cli/options.h"
#include "record/siblings.h"

struct reading {
    const struct summary *summary;
    struct charts *charts; /* finished; NULL unless they were wanted */
    struct job_files files;
    struct merge merge; /* a run that is not merged is its only part, and nothing is drawn */
};

/* name is as for siblings_resolve(). NULL on failure. */
struct reading *reading_open(const char *name, const struct settings *settings, bool with_charts,
                             struct error *err);
void reading_close(struct reading *reading);

#endif
