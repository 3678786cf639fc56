#include "live/power_profile.h"

static struct meter_span part_in_cell(int64_t number, int64_t start, int64_t end)
{
    int64_t from = number * PROFILE_CELL;
    return (struct meter_span){MAX(start, from), from + MIN(end - from, PROFILE_CELL)};
}

void power_profile_add(struct power_profile *profile, int64_t start, int64_t end, double watts)
{
    if (start < 0 || end <= start || !(watts > 0))
        return;
    int64_t last = (end - 1) / PROFILE_CELL;
    for (int64_t n = MAX(start / PROFILE_CELL, last - PROFILE_CELLS + 1); n <= last; n++) {
        struct power_cell *cell = &profile->cells[n % PROFILE_CELLS];
        struct meter_span part = part_in_cell(n, start, end);
        if (cell->number != n)
            *cell = (struct power_cell){n};
        cell->joules += watts * seconds_of(part.end - part.start);
        cell->seconds += seconds_of(part.end - part.start);
    }
}

static double watts_in(const struct power_profile *profile, int64_t number)
{
    const struct power_cell *cell = &profile->cells[number % PROFILE_CELLS];
    return cell->number == number && cell->seconds > 0 ? cell->joules / cell->seconds : (double)NAN;
}

size_t power_profile_split(const struct power_profile *profile, const struct meter_span *span,
                           struct meter_span parts[PROFILE_CELLS])
{
    int64_t first = span->start / PROFILE_CELL, last = (span->end - 1) / PROFILE_CELL;
    parts[0] = *span;
    if (span->start < 0 || last <= first || last - first >= PROFILE_CELLS)
        return 1;

    /* The newest power may not have come yet. The reading before it stands in. */
    double weights[PROFILE_CELLS], total = 0, watts = (double)NAN;
    size_t count = (size_t)(last - first + 1);
    for (int64_t n = first; n <= last && isnan(watts); n++)
        watts = watts_in(profile, n);
    if (isnan(watts))
        return 1;
    for (size_t i = 0; i < count; i++) {
        double own = watts_in(profile, first + (int64_t)i);
        watts = isnan(own) ? watts : own;
        parts[i] = part_in_cell(first + (int64_t)i, span->start, span->end);
        weights[i] = watts * seconds_of(parts[i].end - parts[i].start);
        total += weights[i];
    }
    for (size_t i = 0; i < count; i++)
        for (size_t place = 0; place < METER_WIDTH; place++)
            parts[i].amounts[place] = span->amounts[place] * weights[i] / total;
    return count;
}
