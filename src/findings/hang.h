/* When a job counts as hung. The recorder asks while the job runs, and records the answer. */
#ifndef GPUTIME_FINDINGS_HANG_H
#define GPUTIME_FINDINGS_HANG_H

#include "findings/finding.h"

/* chosen_wait is that of --hang-after, or 0. */
int64_t hang_wait(const struct tally *tally, int64_t chosen_wait);
int64_t hang_suspected_since(const struct tally *tally, int64_t now, int64_t chosen_wait);

/* Whether the job may be a server between two requests. Only its processes can tell for sure. */
bool hang_may_be_idle_server(const struct tally *tally);

/* The rule alone, which needs no summary. */
void hang_add_finding(struct findings *findings, const struct tally *tally);

#endif
