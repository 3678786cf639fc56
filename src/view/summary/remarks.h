/* The sentences that end a summary: what went wrong, and what to know about the figures. */
#ifndef GPUTIME_VIEW_SUMMARY_REMARKS_H
#define GPUTIME_VIEW_SUMMARY_REMARKS_H

#include "summary/summary.h"

/* A remark is a text that starts with one of these, which tells its kind and is not shown. */
#define AS_WARNING "!"
#define AS_NOTE "-"

/* run_remarks.c: on one run or node. warnings, which may be NULL, join the recording's own. */
struct text_list run_remarks(const struct summary *summary, const struct text_list *warnings);

/* Adds those of them that are about profiles that failed, or that slowed the job. */
void remark_on_profiles(struct text_list *remarks, const struct profiles *profiles);

/* merge_remarks.c: on a job's runs that are missing or have failed. */
struct text_list merge_remarks_on_runs(const struct merge *merge);

/* All of a run's or a job's. What several nodes have in common is said once. */
struct text_list summary_remarks(const struct summary *summary, const struct text_list *warnings);

#endif
