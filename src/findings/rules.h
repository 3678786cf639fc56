/* What the rules of several families share. */
#ifndef GPUTIME_FINDINGS_RULES_H
#define GPUTIME_FINDINGS_RULES_H

#include <inttypes.h>

#include "base/units.h"
#include "findings/finding.h"
#include "summary/source_line.h"

#define WIDEST_SOURCE 60

#define BYTES(bytes) units_bytes((double)(bytes)).text
#define COUNT(count) units_count((double)(count)).text
#define LASTING(nanoseconds) units_short_duration((double)(nanoseconds) / SECOND).text

/* The result is valid until the next call. */
struct finding *findings_add(struct findings *findings, enum finding_id id, enum severity severity,
                             int64_t time);
bool findings_include(const struct findings *findings, enum finding_id id);

/* Whether the loop is known to wait for data or for a rank. */
bool findings_explain_waiting(const struct findings *findings);

/* This is known only of the command itself: a script or pipe may exit 0 after its trainer died. */
bool process_has_succeeded(const struct tally *tally, int64_t pid);

/* " on rank 3", or nothing in a job with one rank. */
void finding_name_rank(struct finding *finding, const struct tally *tally, int64_t rank);

/*
 * Whether its tensors pile up, judged by its steps or else its calls if it has that many, or else
 * by time. capacity is in bytes, or NAN.
 */
bool rank_leaks(const struct loop_rank *rank, double capacity, int64_t fewest_steps,
                struct growth *growth);

/* "2.0 MiB a step", "a call" or "a minute"; and "at step 5", "at call 5" or "after 20 s". */
struct quantity growth_rate(const struct growth *growth);
struct quantity growth_moment(const struct growth *growth, const struct low_point *point);

/* Also names the line that grows, if that is known. */
void advise_on_gpu_leak(struct finding *finding, const struct tally *tally,
                        const struct growth *growth);

/* Of the job's GPUs during the loop; NAN if it has none, or one is unknown. */
struct utilization {
    double mean, least;
};

struct utilization loop_utilization(const struct summary *summary);

#endif
