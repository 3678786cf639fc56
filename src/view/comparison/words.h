/* What the text, the Markdown and the page of a comparison all say. */
#ifndef GPUTIME_VIEW_COMPARISON_WORDS_H
#define GPUTIME_VIEW_COMPARISON_WORDS_H

#include "compare/comparison.h"
#include "view/text.h"

/* A run's value, and its change from A. Both add their enum mark to marks. */
struct quantity difference_value(const struct difference *difference, size_t run,
                                 const struct text_style *style, unsigned *marks);
struct quantity difference_change(const struct difference *difference, size_t run,
                                  const struct text_style *style, unsigned *marks);

#define MOST_HEADLINES 8

/* Whether it is a column where each run has a row. */
static inline bool difference_is_headline(const struct difference *difference)
{
    return difference->heading && !difference->is_minor;
}

struct quantity comparison_short_id(const struct summary *run);

/* The id, the outcome, the GPUs and the tags. */
void comparison_describe_run(struct buffer *out, const struct summary *run, const char *separator);

/* As a warning or an error. */
bool comparison_has_finding(const struct summary_tree *tree, const char *id);

/* The warnings and errors among the findings, such as "input-bound in A and C; hang in B". */
void comparison_name_findings(struct buffer *out, const struct comparison *comparison);

/* The estimate in a sentence, and what it rests on. Not for a refusal. */
void comparison_fit_words(struct buffer *answer, struct buffer *reasons, const struct fit *fit);

#endif
