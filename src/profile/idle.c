#include "profile/idle.h"

#include <stdlib.h>

#include "base/alloc.h"

/* A host that launches nothing for longer is doing something else than launching. */
#define LONGEST_LAUNCH_GAP (2 * MILLISECOND)

/*
 * While the host waits for the GPU it loses its lead. Without the wait it would have made every
 * later launch that much sooner, so that much of the idle time that follows is due to the wait.
 */
struct lead {
    int64_t lost;
    size_t next_wait;
};

static int64_t take_up_to(int64_t *from, int64_t most)
{
    int64_t taken = MIN(*from, most);
    *from -= taken;
    return taken;
}

static void add_gap(struct idleness *idleness, const struct workload *load, struct lead *lead,
                    struct interval gap, int64_t launched)
{
    int64_t parts[IDLE_CAUSE_COUNT] = {0}, rest = gap.end - gap.start;
    if (!load->has_gpu || launched > gap.start) {
        idleness->for_host += rest;
        for (; lead->next_wait < load->wait_count && load->waits[lead->next_wait].end <= gap.end;
             lead->next_wait++) {
            const struct wait *wait = &load->waits[lead->next_wait];
            int64_t busy =
                intervals_within(&idleness->busy, (struct interval){wait->start, wait->end});
            lead->lost = MIN(lead->lost, NEVER / 4) + MIN(busy, NEVER / 4);
        }
        parts[IDLE_DATA] = take_up_to(&rest, intervals_within(&load->loading, gap));
        take_up_to(&lead->lost, parts[IDLE_DATA]);
        bool is_short = load->has_gpu && rest <= LONGEST_LAUNCH_GAP;
        parts[IDLE_SYNC] = take_up_to(&rest, take_up_to(&lead->lost, rest));
        parts[IDLE_LAUNCH] = is_short ? take_up_to(&rest, rest) : 0;
    }
    parts[IDLE_OTHER] = rest;
    struct gap *added = ARRAY_APPEND(idleness->gaps, idleness->gap_count);
    added->when = gap;
    for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        idleness->by_cause[cause] += parts[cause];
        added->cause = parts[cause] > parts[added->cause] ? cause : added->cause;
    }
}

/*
 * Of the hooks' traces only some steps count. Their span starts where the step before them ends on
 * the device, so that it has as many gaps between steps as steps.
 */
static int64_t start_of_span(const struct workload *load, const struct work *works,
                             const struct work *first)
{
    int64_t start = -NEVER;
    for (const struct work *work = works; work < first; work++)
        start = MAX(start, work->end);
    if (!load->has_gpu || first == works)
        start = load->window.start;
    return start == -NEVER ? first->start : MIN(start, first->start);
}

struct idleness idleness_of(const struct workload *load, const struct work *works, size_t count)
{
    struct idleness idleness = {0};
    struct lead lead = {0};
    for (const struct work *work = works; work < works + count; work++) {
        if (!interval_has(load->window, work_time_on_host(work)))
            continue;
        if (idleness.busy.count == 0)
            idleness.span.start = idleness.span.end = start_of_span(load, works, work);
        if (work->start > idleness.span.end)
            add_gap(&idleness, load, &lead, (struct interval){idleness.span.end, work->start},
                    work->launched);
        intervals_add(&idleness.busy, (struct interval){work->start, work->end});
        idleness.span.end = MAX(idleness.span.end, work->end);
    }
    return idleness;
}

void idleness_free(struct idleness *idleness)
{
    free(idleness->busy.items);
    free(idleness->gaps);
}
