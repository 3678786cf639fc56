/* The ways in which `top` shows its subject. */
#ifndef GPUTIME_TOP_TOP_H
#define GPUTIME_TOP_TOP_H

#include "top/subject.h"

/* full_screen.c */
bool top_run_screen(struct subject *subject, struct error *err);

/* printing.c: a table or a line of JSON for each period, or only for a recording's last. */
bool top_print_periods(struct subject *subject, bool is_once, struct error *err);

struct text_style top_plain_style(void);

/* Returns whether more can be written. A reader such as `head` that has had enough is no error. */
bool top_write(const struct buffer *out, bool *ok, struct error *err);

/* printing_hosts.c. Once is when each host has answered, failed, or had its time. */
bool top_print_hosts(struct subject *subject, bool is_once, struct error *err);

/* The machine's present, from one visit to the driver. There may be JSON even on failure. */
bool top_add_snapshot(struct buffer *out, const struct top_options *options, struct error *err);

#endif
