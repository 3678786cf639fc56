#include "profile/totals.h"

#include <stdlib.h>

#include "base/alloc.h"

struct total *totals_at(struct totals *totals, struct total_key key)
{
    /* As a text, which has no zero byte. */
    const uint32_t numbers[] = {key.name, key.op, key.place, key.group};
    char text[5 * COUNT_OF(numbers)];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)(0x80 | numbers[i / 5] >> 7 * (i % 5));
    size_t number = names_number(&totals->keys, (struct slice){text, sizeof text});
    if (number > totals->count)
        ARRAY_APPEND(totals->items, totals->count)->key = key;
    return &totals->items[number - 1];
}

struct total *totals_add_work(struct totals *totals, struct total_key key, const struct work *work)
{
    struct total *total = totals_at(totals, key);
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

void totals_sort(struct totals *totals)
{
    ARRAY_SORT(totals->items, totals->count, longest_first);
}

void totals_free(struct totals *totals)
{
    free(totals->items);
    names_free(&totals->keys);
}
