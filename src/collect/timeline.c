#include "collect/timeline.h"

#include "model/mig.h"

struct track track_for(int64_t gpu, int64_t process)
{
    return (struct track){.gpu = gpu, .process = process};
}

static double reduced_value(const struct track *track, unsigned position, enum reduction reduction)
{
    int64_t span = track->row.end - track->row.start;
    if (reduction == REDUCE_SUM || reduction == REDUCE_BITS)
        return track->row.value[position];
    if (reduction == REDUCE_MEAN && span > 0)
        return CLAMP(track->row.value[position] / (double)span, track->min[position],
                     track->max[position]);
    return track->max[position];
}

static void send_row(const struct timeline *timeline, struct track *track)
{
    if (track->gathered == 0)
        return;
    struct record record = {
        .type = RECORD_ROW,
        .row = {.gpu = track->gpu,
                .process = track->process,
                .start = track->row.start - timeline->start,
                .end = track->row.end - timeline->start},
    };
    struct metric_range range = metric_group(track->row.group);
    for (unsigned i = 0; i < range.count; i++) {
        enum metric_id id = range.first + i;
        if (track->row.present >> i & 1)
            record.row.points[record.row.count++] = (struct point){
                id, reduced_value(track, i, metrics[id].reduction), track->min[i], track->max[i]};
    }
    track->gathered = 0;
    record_send(&timeline->sink, &record);
}

static void gather(struct track *track, const struct sample *sample)
{
    bool is_first = track->gathered++ == 0;
    if (is_first)
        track->row = (struct sample){sample->group, sample->present, .start = sample->start};
    track->row.end = sample->end;

    struct metric_range range = metric_group(sample->group);
    for (unsigned i = 0; i < range.count; i++) {
        double value = sample->value[i], *total = &track->row.value[i];
        track->min[i] = is_first ? value : MIN(track->min[i], value);
        track->max[i] = is_first ? value : MAX(track->max[i], value);
        switch (metrics[range.first + i].reduction) {
        case REDUCE_MEAN:
            *total += value * (double)(sample->end - sample->start);
            break;
        case REDUCE_BITS:
            *total = (double)((uint64_t)*total | (uint64_t)value);
            break;
        default:
            *total += value;
        }
    }
}

/* Returns false if nothing of the sample is both new and inside the run. */
static bool cut_to_run(const struct timeline *timeline, const struct track *track,
                       struct sample *sample)
{
    int64_t from = MAX(timeline->start, track->covered_until);
    bool is_instant = sample->start == sample->end;
    if (sample->end < from || (sample->end == from && !is_instant))
        return false;
    /* A job that ends before the first reading still gets that one. */
    if (sample->start > timeline->end && track->has_sample)
        return false;
    sample->start = MAX(MIN(sample->start, timeline->end), from);
    sample->end = MAX(MIN(sample->end, timeline->end), sample->start);
    return true;
}

static void send_to_tap(const struct timeline *timeline, const struct track *track,
                        const struct sample *sample)
{
    struct metric_range range = metric_group(sample->group);
    struct record record;
    struct row_record *row = &record.row;
    record.type = RECORD_ROW;
    row->gpu = track->gpu;
    row->process = track->process;
    row->start = sample->start - timeline->start;
    row->end = sample->end - timeline->start;
    row->count = 0;
    for (unsigned i = 0; i < range.count; i++) {
        double value = sample->value[i];
        if (sample->present >> i & 1)
            row->points[row->count++] = (struct point){range.first + i, value, value, value};
    }
    record_send(&timeline->tap, &record);
}

void track_add(const struct timeline *timeline, struct track *track, struct sample sample)
{
    if (!sample.present || !cut_to_run(timeline, track, &sample))
        return;
    /* A restarted driver process places the same stamps a hair differently. */
    if (track->has_sample && sample.start - track->covered_until < MILLISECOND)
        sample.start = track->covered_until;

    if (timeline->tap.take && track->gpu != NOBODY &&
        (track->process == NOBODY || group_is_of_mig(sample.group)))
        send_to_tap(timeline, track, &sample);

    int64_t span = sample.end - sample.start;
    bool joins = sample.start == track->row.end && sample.present == track->row.present;
    bool row_is_instant = track->row.start == track->row.end;
    if (!joins || (span >= timeline->interval && !row_is_instant))
        send_row(timeline, track);
    gather(track, &sample);
    track->has_sample = true;
    track->covered_until = sample.end;
    if (track->row.end - track->row.start + span / 2 >= timeline->interval)
        send_row(timeline, track);
}

void track_hold(const struct timeline *timeline, struct track *track, const struct sample *sample,
                bool continues)
{
    if (track->is_holding) {
        track->held.end = continues ? MAX(sample->start, track->held.start) : track->held.start;
        track_add(timeline, track, track->held);
    }
    track->held = *sample;
    track->is_holding = sample->present != 0;
    if (!track->is_holding)
        send_row(timeline, track);
}

void track_finish(const struct timeline *timeline, struct track *track)
{
    track_hold(timeline, track, &(struct sample){0}, false);
}

int64_t timeline_time(const struct timeline *timeline, int64_t time)
{
    return CLAMP(time, timeline->start, timeline->end) - timeline->start;
}

struct record timeline_event(const struct timeline *timeline, enum event_kind kind, int64_t time,
                             int64_t gpu)
{
    return record_event(kind, timeline_time(timeline, time), gpu);
}
