/* Dates as protocols write them. Each gives a Unix time, or UNKNOWN. */
#ifndef GPUTIME_BASE_DATES_H
#define GPUTIME_BASE_DATES_H

#include "base/common.h"

int64_t date_midnight(int64_t year, int64_t month, int64_t day); /* in UTC */

/* 2026-12-25T18:00:00Z, also with a fraction or an offset. Without a zone it is UTC. */
int64_t date_from_iso(const char *text);

/* Fri, 25 Dec 2026 18:00:00 GMT */
int64_t date_from_http(const char *text);

#endif
