/* Charts of a merged job, from a second reading of as many nodes as they have room for. */
#ifndef GPUTIME_VIEW_REPORT_MERGE_CHARTS_H
#define GPUTIME_VIEW_REPORT_MERGE_CHARTS_H

#include "summary/merge/merge.h"
#include "view/report/charts.h"
#include "view/report/redactor.h"

/* Also sets each GPU's chart_number in the job's summary. The redactor may be NULL. */
bool merge_charts(struct charts *charts, struct merge *merge, struct redactor *redactor,
                  struct error *err);

#endif
