/* A run as one HTML file. web/report.js draws it from the summary's JSON and the charts' data. */
#ifndef GPUTIME_VIEW_REPORT_REPORT_HTML_H
#define GPUTIME_VIEW_REPORT_REPORT_HTML_H

#include "summary/summary.h"
#include "view/html_page.h"
#include "view/report/charts.h"

void report_html(struct buffer *out, const struct summary *summary, const struct charts *charts);

/* For a job that a redactor has read. The page only adds a note that says so. */
void report_html_redacted(struct buffer *out, const struct summary *summary,
                          const struct charts *charts);

/* The data from which web/report_data.js makes a Run with that suffix. */
void report_add_run(const struct html_page *page, const struct summary *summary,
                    const struct charts *charts, const char *suffix);

#endif
