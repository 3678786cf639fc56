/*
 * What a helper process is given where it cannot be forked. One function lists the contents for
 * both sides: each call here adds its argument to the parcel and returns it as it is, or, when
 * unpacking, ignores it and returns the next item, which then lives as long as the process.
 */
#ifndef GPUTIME_BASE_PARCEL_H
#define GPUTIME_BASE_PARCEL_H

#include "base/buffer.h"

struct parcel {
    bool is_unpacking;
    struct buffer bytes;
    size_t taken;
};

/* The pointers within a block are still the sender's, so each needs a call of its own. */
void *parcel_block(struct parcel *parcel, const void *block, size_t size);
char *parcel_text(struct parcel *parcel, const char *text); /* NULL stays NULL, in both */
struct text_list parcel_texts(struct parcel *parcel, struct text_list texts);

#endif
