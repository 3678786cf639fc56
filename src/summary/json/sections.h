/* The groups of rows that summary_json.c puts together. */
#ifndef GPUTIME_SUMMARY_JSON_SECTIONS_H
#define GPUTIME_SUMMARY_JSON_SECTIONS_H

#include "summary/json/document.h"

/* gpu_keys.c */
void put_gpus_of_node(const struct document *doc);
void put_gpu_processes_and_events(const struct document *doc);
void put_attribution(const struct document *doc, enum attribution attribution);

/* node_keys.c. With has_several_runs, a peak is a sum of peaks that may not have coincided. */
void put_host(const struct document *doc, bool has_several_runs);
void put_launch_and_nodes(const struct document *doc);

/* profile_keys.c */
void put_profiles(const struct document *doc);

/* training_keys.c */
void put_training(const struct document *doc);

/* A peak's upper bound is null unless the peak is a lower bound. */
static inline double upper_bound_of(struct measure peak, double at_most)
{
    return peak.is_lower_bound ? at_most : (double)NAN;
}

#endif
