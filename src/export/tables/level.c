#include "export/tables/level.h"

#include "base/alloc.h"

/* Readings start a moment after the run, and the machine's come once a second. */
#define NEAR (1500 * MILLISECOND)

void level_add(struct level *level, const struct point *point, int64_t start, int64_t end)
{
    struct level_row *last = level->count ? &level->rows[level->count - 1] : NULL;
    level->least = last ? MIN(level->least, point->min) : point->min;
    level->most = last ? MAX(level->most, point->max) : point->max;
    if (last && last->end == start && last->high == point->max)
        last->end = end;
    else
        *ARRAY_APPEND(level->rows, level->count) = (struct level_row){start, end, point->max};
}

static size_t first_to_reach(struct level *level, int64_t time)
{
    while (level->next < level->count && level->rows[level->next].end < time)
        level->next++;
    return level->next;
}

double level_near(struct level *level, int64_t time)
{
    size_t next = first_to_reach(level, time);
    int64_t ahead = next < level->count ? MAX(level->rows[next].start - time, 0) : NEVER;
    int64_t behind = next > 0 ? time - level->rows[next - 1].end : NEVER;
    if (MIN(ahead, behind) >= NEAR)
        return (double)NAN;
    return level->rows[behind <= ahead ? next - 1 : next].high;
}

double level_highest(struct level *level, int64_t start, int64_t end)
{
    double highest = (double)NAN;
    for (size_t at = first_to_reach(level, start);
         at < level->count && level->rows[at].start <= end; at++)
        highest = larger_known(highest, level->rows[at].high);
    return highest;
}
