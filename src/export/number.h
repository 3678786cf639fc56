/* Numbers as the exports write them. */
#ifndef GPUTIME_EXPORT_NUMBER_H
#define GPUTIME_EXPORT_NUMBER_H

#include "base/buffer.h"
#include "model/metric.h"

/* Enough for the digits of the largest double. */
#define EXPORT_NUMBER_ROOM 320

/* A finite number with at most nine decimals, without trailing zeros; faster than printf. */
void export_add_number(struct buffer *out, double value, int decimals);

/* These write at a place with that much room, and return the end of what they wrote. */
char *export_put_number(char *at, double value, int decimals);
char *export_put_integer(char *at, int64_t value);
char *export_put_seconds(char *at, int64_t nanoseconds); /* to the microsecond */

/* At least as many as a recording can hold of the metric. */
int export_decimals(enum metric_id metric);

#endif
