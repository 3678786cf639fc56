/* What a profile adds to the findings that can do without one. */
#ifndef GPUTIME_FINDINGS_DEVICE_H
#define GPUTIME_FINDINGS_DEVICE_H

#include "findings/finding.h"

/* Adds the profile's main cause of idle time, and returns what to try; or NULL if it has none. */
const char *device_explain_idling(struct finding *finding, const struct summary *summary);

/* Adds who waits for whom to a straggler's finding, or makes that finding. */
void device_find_straggler(struct findings *findings, const struct summary *summary);

#endif
