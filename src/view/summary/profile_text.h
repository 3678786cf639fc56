/* Profiles as text: the summary's line about them, and their tables. */
#ifndef GPUTIME_VIEW_SUMMARY_PROFILE_TEXT_H
#define GPUTIME_VIEW_SUMMARY_PROFILE_TEXT_H

#include "view/summary/page.h"

/* Adds the shares of a step to the page's line. */
void profile_add_shares(struct page *page);

/* The profile that stands for the job in full, and a row for each rank. */
void profile_text(struct buffer *out, const struct text_style *style,
                  const struct summary *summary);

/* The same with the findings that come from it, for `profile` and `import`. */
void profile_text_with_findings(struct buffer *out, const struct text_style *style,
                                const struct summary *summary);

#endif
