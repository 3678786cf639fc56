/*
 * A run's headline, without reading a whole recording twice. Where the end record has no copy, as
 * in a run that was cut short, the recording is read once, and the result is kept in a hidden file
 * in the store. That file may be deleted at any time.
 */
#ifndef GPUTIME_JOBS_HEADLINE_CACHE_H
#define GPUTIME_JOBS_HEADLINE_CACHE_H

#include "jobs/headline.h"
#include "store/runs.h"

/* The runs are all of the store's, and must outlast the cache. */
struct headline_cache *headline_cache_open(const struct stored_runs *runs);
struct headline headline_cache_get(struct headline_cache *cache, const struct stored_run *run);
void headline_cache_close(struct headline_cache *cache);

#endif
