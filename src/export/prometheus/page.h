/* /metrics, from what the feeds hold. docs/reference/prometheus.md lists its public names. */
#ifndef GPUTIME_EXPORT_PROMETHEUS_PAGE_H
#define GPUTIME_EXPORT_PROMETHEUS_PAGE_H

#include "export/prometheus/job.h"

/* The first feed is that of the GPUs, and any may be a job's. ended is NULL for a recording. */
void prometheus_write(struct buffer *out, struct feed *const *feeds, size_t count,
                      const struct ended_jobs *ended, bool has_dcgm_names);

#endif
