/* A batch as OpenTelemetry's metrics, under its conventions for hardware. */
#ifndef GPUTIME_EXPORT_OTLP_HARDWARE_H
#define GPUTIME_EXPORT_OTLP_HARDWARE_H

#include "export/push/digest.h"

void hardware_plan(struct digest_plan *plan);

/* An ExportMetricsServiceRequest. resource has each key, and then its value. */
void hardware_encode(struct buffer *out, bool is_json, const struct batch *batch,
                     const struct text_list *resource);

#endif
