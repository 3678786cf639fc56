/* A comparison as text, as JSON, as Markdown and as a page. */
#ifndef GPUTIME_VIEW_COMPARISON_VIEWS_H
#define GPUTIME_VIEW_COMPARISON_VIEWS_H

#include "base/json.h"
#include "compare/comparison.h"
#include "view/report/charts.h"
#include "view/text.h"

void comparison_text(struct buffer *out, const struct text_style *style,
                     const struct comparison *comparison);

/* Keys are added, never renamed: see docs/reference/compare.md. */
void comparison_json(struct json *json, const struct comparison *comparison);

/* This one also takes a single run. */
void comparison_markdown(struct buffer *out, const struct comparison *comparison);

/* One file, which web/compare.js draws from the runs' reports. The charts must be finished. */
void comparison_html(struct buffer *out, const struct comparison *comparison,
                     struct charts *const *charts);

#endif
