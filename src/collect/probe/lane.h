/*
 * Reads what is new in a lane, the part of the channel where one thread of the job keeps its phases
 * and steps. A lane has exact running totals for each name, and a ring of single spans, which may
 * overflow. The job may have overwritten any byte of it, so every value is checked.
 */
#ifndef GPUTIME_SOURCE_PROBE_LANE_H
#define GPUTIME_SOURCE_PROBE_LANE_H

#include "collect/probe/phases.h"

/* A zeroed one is ready. */
struct lane_reader {
    int64_t rank, span_count, unnamed, unbalanced;
    int64_t amounts[STEPS_BATCH + 1][STEP_AMOUNTS], left_out[STEPS_BATCH + 1];
    struct known_name *names;
    size_t name_count;
    bool is_filling_fast;
};

/* Returns false for damage, after which nothing in the channel can be trusted. */
bool lane_read(struct lane_reader *reader, const struct lane *lane, struct probe_phases *phases);

/* Offers the phases that are open now to phases->open. */
void lane_offer_open(const struct lane_reader *reader, const struct lane *lane,
                     struct probe_phases *phases, int64_t now);

/* After the last read: ends the phases that are still open, and zeroes the reader. */
void lane_finish(struct lane_reader *reader, const struct lane *lane, struct probe_phases *phases);

#endif
