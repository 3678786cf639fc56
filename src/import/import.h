/*
 * Turns a log of GPU readings into records, in one pass and bounded memory.
 *
 * `lines` cuts the bytes into lines. The log's kind, which `recognize` finds, turns lines
 * into readings, with the help of `parser`, `cells` and `clock`; kinds that have one row for each
 * reading share `table`. `gpus` decides which GPU a reading is of, and `rows` makes it last until
 * that GPU's next, with the processes that are `listed` on it. What must be known beforehand, such
 * as the header and the pace, comes from the log's head (its first 256 KiB, which stay in memory),
 * so that a pipe works as well as a file.
 */
#ifndef GPUTIME_IMPORT_IMPORT_H
#define GPUTIME_IMPORT_IMPORT_H

#include "import/plan.h"

struct import_result {
    int64_t readings, started_at, duration;
    size_t gpu_count;
    struct text_list notes; /* sentences on what was deduced or left out; the caller frees them */
};

/* For the encoder, since a log has more digits than a recording usually keeps. */
extern const double import_steps[METRIC_COUNT];

/* The first and the last record of any import. */
struct record import_run_record(const struct import_plan *plan, int64_t started_at,
                                int64_t interval);
struct record import_end_record(int64_t duration);

/* After a failure, the records that were sent are to be thrown away. */
bool import_log(const struct import_plan *plan, struct record_sink sink,
                struct import_result *result, struct error *err);

#endif
