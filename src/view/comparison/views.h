/* A comparison as text, as JSON and as a page. */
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

/* One file, which web/compare.js draws from both runs' reports. The charts must be finished. */
void comparison_html(struct buffer *out, const struct comparison *comparison,
                     struct charts *const charts[2]);

/* For the text and the page alike: A's value, B's, and the change. */
void comparison_cells(const struct difference *difference, const struct text_style *style,
                      struct quantity cells[3]);

/* The estimate in a sentence, and what it rests on. Not for a refusal. */
void comparison_fit_words(struct buffer *answer, struct buffer *reasons, const struct fit *fit);

#endif
