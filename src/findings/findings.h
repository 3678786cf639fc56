/* Applies the table in finding.h to a run, or to a job of several runs. */
#ifndef GPUTIME_FINDINGS_FINDINGS_H
#define GPUTIME_FINDINGS_FINDINGS_H

#include "findings/finding.h"

extern const char *const finding_ids[FINDING_COUNT];
extern const char *const severity_names[SEVERITY_ERROR + 1];

struct findings findings_compute(const struct summary *summary);
bool finding_uses_profiles(enum finding_id id);
void findings_free(struct findings *findings);

/*
 * The absence of a finding says something only if its rule had enough to judge by. This is NULL if
 * it had, for the whole job, or if the job still runs and the evidence may yet come.
 */
const char *finding_why_unjudged(const struct summary *summary, enum finding_id id);

#endif
