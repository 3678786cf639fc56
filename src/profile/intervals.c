#include "profile/intervals.h"

#include "base/alloc.h"

void intervals_add(struct intervals *set, struct interval interval)
{
    struct interval *last = set->count > 0 ? &set->items[set->count - 1] : NULL;
    if (last && interval.start <= last->end)
        last->end = MAX(last->end, interval.end);
    else
        *ARRAY_APPEND(set->items, set->count) = interval;
}

int64_t intervals_length(const struct intervals *set)
{
    return intervals_outside(set, &(struct intervals){0});
}

int64_t intervals_within(const struct intervals *set, struct interval interval)
{
    size_t first = 0;
    for (size_t end = set->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (set->items[middle].end <= interval.start)
            first = middle + 1;
        else
            end = middle;
    }
    int64_t length = 0;
    for (size_t i = first; i < set->count && set->items[i].start < interval.end; i++)
        length += MIN(set->items[i].end, interval.end) - MAX(set->items[i].start, interval.start);
    return length;
}

int64_t intervals_outside(const struct intervals *set, const struct intervals *other)
{
    int64_t length = 0;
    for (size_t i = 0; i < set->count; i++)
        length += set->items[i].end - set->items[i].start - intervals_within(other, set->items[i]);
    return length;
}
