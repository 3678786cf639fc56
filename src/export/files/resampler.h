/*
 * Gives the rows that a selection asks for: of its metrics, cut to its range, and as long as it
 * says. A longer reading has the extremes of those that it is made of, and their mean by time. A
 * row that is cut gives each piece its share of an amount, so that totals stay the same.
 */
#ifndef GPUTIME_EXPORT_FILES_RESAMPLER_H
#define GPUTIME_EXPORT_FILES_RESAMPLER_H

#include "export/files/selection.h"
#include "export/files/track_table.h"

struct resampler {
    struct track_table tracks;
    size_t crowded_at; /* that many tracks, and the idle ones are sent and forgotten */
};

struct resampler resampler_start(void);
void resampler_take(struct resampler *resampler, const struct export_selection *selection,
                    const struct record *record, const struct record_sink *sink);

/* Sends what it has kept back, and is then as new. */
void resampler_flush(struct resampler *resampler, const struct record_sink *sink);

#endif
