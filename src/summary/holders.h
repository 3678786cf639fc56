/* The lists of the source lines that hold memory. */
#ifndef GPUTIME_SUMMARY_HOLDERS_H
#define GPUTIME_SUMMARY_HOLDERS_H

#include "model/record.h"

/* A zeroed one is empty. Its entries have the same time, process and moment. */
struct holder_list {
    struct holder_record *items; /* the lines, the largest first, and then what has no line */
    size_t count;
    struct text_list texts;
};

/* An entry in the first place starts the list anew. */
void holder_list_take(struct holder_list *list, const struct record *record);
void holder_list_free(struct holder_list *list);

/* Adds "18.4 GiB from model.py:88 (logits = self.head(x))", or "2 GiB with no line". */
void holder_describe(struct buffer *out, const struct holder_record *holder, size_t widest_source);

/* The same for the largest entries with 5 % of the memory or more, with commas. */
void holder_list_describe(struct buffer *out, const struct holder_list *list, size_t most,
                          size_t widest_source);

#endif
