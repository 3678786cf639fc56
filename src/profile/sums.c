#include "profile/sums.h"

#include <stdlib.h>

#include "base/alloc.h"

struct total *sums_at(struct sums *sums, struct total_key key)
{
    /* As a text, which has no zero byte. */
    const uint32_t numbers[] = {key.name, key.op, key.place, key.group};
    char text[5 * COUNT_OF(numbers)];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)(0x80 | numbers[i / 5] >> 7 * (i % 5));
    size_t number = names_number(&sums->keys, (struct slice){text, sizeof text});
    if (number > sums->count)
        ARRAY_APPEND(sums->items, sums->count)->key = key;
    return &sums->items[number - 1];
}

struct total *sums_add_work(struct sums *sums, struct total_key key, const struct work *work)
{
    struct total *total = sums_at(sums, key);
    int64_t time = work->end - work->start;
    total->time += (double)time;
    total->count += work->is_counted || work->meaning.is_pageable;
    total->bytes += (double)work->bytes;
    total->by_category[work->meaning.category] += (double)time;
    if (time >= total->longest) {
        total->longest = time;
        total->op = work->origin.op;
    }
    return total;
}

static int longest_first(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    int order = ORDER_OF(b->time, a->time);
    return order ? order : memcmp(&a->key, &b->key, sizeof a->key);
}

void sums_sort(struct sums *sums)
{
    ARRAY_SORT(sums->items, sums->count, longest_first);
}

void sums_free(struct sums *sums)
{
    free(sums->items);
    names_free(&sums->keys);
}
