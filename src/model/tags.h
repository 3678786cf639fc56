/* A run's tags: texts of the form KEY=VALUE, with each key at most once. */
#ifndef GPUTIME_MODEL_TAGS_H
#define GPUTIME_MODEL_TAGS_H

#include <string.h>

#include "base/buffer.h"

/* The place of the tag with that key, which may be followed by "=VALUE"; else the count. */
static inline size_t tags_find(const struct text_list *tags, const char *key)
{
    size_t size = strcspn(key, "="), at = 0;
    while (at < tags->count &&
           (strncmp(tags->items[at], key, size) != 0 || tags->items[at][size] != '='))
        at++;
    return at;
}

/* NULL if there is no such tag. */
static inline const char *tags_value(const struct text_list *tags, const char *key)
{
    size_t at = tags_find(tags, key);
    return at < tags->count ? strchr(tags->items[at], '=') + 1 : NULL;
}

#endif
