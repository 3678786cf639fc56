/*
 * Adds up the phases and steps of a rank's threads and processes, and sends them as records. Totals
 * go out as rows and count every turn. Single turns go out as spans, which a rate limit thins out.
 */
#ifndef GPUTIME_COLLECT_PROBE_PHASES_H
#define GPUTIME_COLLECT_PROBE_PHASES_H

#include "collect/probe/open_phases.h"
#include "collect/probe/rate_limit.h"
#include "collect/probe/steps.h"
#include "model/channel.h"

/* Set in the number of a name that found no room, and counts under PHASE_OTHER. */
#define AS_OTHER MAX_PHASES

struct probe_phases {
    const struct timeline *timeline;
    struct rank_phase *all;
    size_t count;
    /* NVTX has a limit of its own, since libraries emit ranges that nobody asked for. */
    struct rate_limit spans, nvtx_spans;
    int64_t aggregated, dropped, unnamed, unbalanced; /* as the probe.* metrics count them */
    int64_t rows_sent_at;
    struct open_phases open;
};

void probe_phases_start(struct probe_phases *phases, const struct timeline *timeline);

/* Gives a name the number by which the other two know it; NOBODY if there is no room at all. */
int64_t probe_phases_take_name(struct probe_phases *phases, int64_t rank, enum phase_kind kind,
                               const char *name);
void probe_phases_take_gain(struct probe_phases *phases, int64_t number,
                            const struct phase_gain *gain);
void probe_phases_take_span(struct probe_phases *phases, int64_t number,
                            const struct lane_span *span);

/* Returns how many it sent. */
size_t probe_phases_send_rows(struct probe_phases *phases, int64_t now);
void probe_phases_free(struct probe_phases *phases);

#endif
