/* A set of texts that numbers them from 1, since a trace says the same few again and again. */
#ifndef GPUTIME_PROFILE_NAMES_H
#define GPUTIME_PROFILE_NAMES_H

#include "base/buffer.h"
#include "base/slice.h"

#define NO_NAME 0

/* A zeroed one is empty. */
struct names {
    struct text_list texts;
    uint32_t *slots;
    size_t slot_count;
};

uint32_t names_number(struct names *names, struct slice text);
void names_free(struct names *names);

/* NULL for NO_NAME. */
static inline const char *names_text(const struct names *names, uint32_t number)
{
    return number == NO_NAME ? NULL : names->texts.items[number - 1];
}

#endif
