/* The lines about a whole run that the text summary and the live views have in common. */
#ifndef GPUTIME_VIEW_SUMMARY_ACCOUNT_H
#define GPUTIME_VIEW_SUMMARY_ACCOUNT_H

#include "view/summary/page.h"

/* Each adds to the page's line, and adds nothing if the run has no such figures. */
void account_add_wall_time(struct page *page);
void account_add_throughput(struct page *page);
void account_add_calls(struct page *page);
void account_add_holders(struct page *page);

/* Adds the program and its arguments, without the directories that would leave no room for those.
 */
void account_add_stage_command(struct buffer *out, const struct stage_record *stage, size_t width);

/* For a live view: a label and then its text, for each line that the run has. */
struct text_list account_lines(const struct summary *summary, const struct text_style *style);

#endif
