#include "summary/memory_floor.h"

#define FEWEST_WINDOWS 7

static struct low_point lower(struct low_point earlier, struct low_point later)
{
    return later.exists && (!earlier.exists || later.bytes < earlier.bytes) ? later : earlier;
}

void floor_add(struct memory_floor *floor, double bytes, int64_t step, int64_t time)
{
    if (!floor->windows[0].exists)
        floor->first_step = step;
    if (isnan(bytes) || step < floor->first_step)
        return;
    while ((step - floor->first_step) >> floor->doublings >= FLOOR_WINDOWS) {
        for (size_t i = 0; i < FLOOR_WINDOWS; i++)
            floor->windows[i] = 2 * i < FLOOR_WINDOWS
                                    ? lower(floor->windows[2 * i], floor->windows[2 * i + 1])
                                    : (struct low_point){0};
        floor->doublings++;
    }
    struct low_point *window = &floor->windows[(step - floor->first_step) >> floor->doublings];
    *window = lower(*window, (struct low_point){true, bytes, step, time});
}

static double slope(const struct low_point *from, const struct low_point *to)
{
    return (to->bytes - from->bytes) / (double)(to->step - from->step);
}

bool floor_is_long_enough(const struct memory_floor *floor)
{
    size_t count = 0;
    for (size_t i = 0; i < FLOOR_WINDOWS; i++)
        count += floor->windows[i].exists;
    return count > FEWEST_WINDOWS;
}

int64_t floor_lasts(const struct memory_floor *floor)
{
    int64_t last = floor->windows[0].time, before_last = last;
    for (size_t i = 1; i < FLOOR_WINDOWS; i++) {
        before_last = floor->windows[i].exists ? last : before_last;
        last = floor->windows[i].exists ? floor->windows[i].time : last;
    }
    return before_last - floor->windows[0].time;
}

bool floor_rises(const struct memory_floor *floor, struct growth *growth)
{
    if (!floor_is_long_enough(floor))
        return false;
    struct low_point lows[FLOOR_WINDOWS] = {0};
    size_t count = 0, rises = 0;
    for (size_t i = 0; i < FLOOR_WINDOWS; i++)
        if (floor->windows[i].exists)
            lows[count++] = floor->windows[i];
    /* The last window also holds whatever the job did after its last step. */
    count--;
    for (size_t i = 1; i < count; i++)
        rises += lows[i].bytes > lows[i - 1].bytes;

    const struct low_point *first = lows, *last = &lows[count - 1];
    *growth = (struct growth){*first, *last, last->bytes - first->bytes, slope(first, last)};
    growth->per_second = growth->bytes / (seconds_of(last->time) - seconds_of(first->time));
    /* A buffer that has filled up, or a cache that levels off, is no leak. */
    return 5 * rises >= 4 * (count - 1) && growth->bytes > 0 &&
           slope(last - 2, last) >= growth->per_step / 2;
}
