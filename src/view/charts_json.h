/* A report's charts, as web/report_data.js reads them. It is no interface for other programs. */
#ifndef GPUTIME_VIEW_CHARTS_JSON_H
#define GPUTIME_VIEW_CHARTS_JSON_H

#include "analyze/charts.h"
#include "analyze/summary.h"
#include "base/json.h"

/* Adds keys to the object that is open. A GPU is named by its position in the summary. */
void charts_json(struct json *json, const struct charts *charts, const struct summary *summary);

#endif
