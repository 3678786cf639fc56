/* A run as one HTML file. web/report.js draws it from the summary's JSON and the charts' data. */
#ifndef GPUTIME_VIEW_REPORT_HTML_H
#define GPUTIME_VIEW_REPORT_HTML_H

#include "analyze/charts.h"
#include "analyze/summary.h"

/* Every report of every version starts with this, and so may be replaced by a new one. */
#define REPORT_SIGNATURE "<!doctype html>\n<!-- gputime report -->\n"

void report_html(struct buffer *out, const struct summary *summary, const struct charts *charts);

#endif
