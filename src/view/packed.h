/*
 * A column of integers as a JSON string, a third the size of an array; web/series.js reads it.
 *
 * First comes a factor that all the values share, then each value's difference from the one before,
 * in units of that factor. Each of these is 2n, or -2n - 1 if negative, written five bits a digit
 * with the lowest first. The digits are base64url's, and all but a number's last have 32 added.
 */
#ifndef GPUTIME_VIEW_PACKED_H
#define GPUTIME_VIEW_PACKED_H

#include "base/json.h"

/* Values are cut to this, so that JavaScript holds every difference exactly. */
#define PACKED_LIMIT (INT64_C(1) << 50)

void packed_json(struct json *json, const char *key, const int64_t *values, size_t count);

#endif
