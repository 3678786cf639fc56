#include "export/files/resampler.h"

#include <string.h>

#include "series/bin.h"

/* A machine's processes come and go for weeks. */
#define FIRST_CROWD 16384
#define LONGEST_DELAY (60 * SECOND)

struct track {
    struct track_key key;
    bool has_bin;
    struct bin bin;
    int64_t cell_start, cell_end;
};

struct resampler resampler_start(void)
{
    return (struct resampler){{sizeof(struct track)}, FIRST_CROWD};
}

static struct bin bin_of(const struct row_record *row, const struct point *point, bool is_first)
{
    return point->metric == METRIC_STEP_TIME ? bin_of_steps(point, row, is_first)
                                             : bin_of_point(point, row->start, row->end);
}

static void send_bin(struct track_key key, const struct bin *bin, const struct record_sink *sink)
{
    enum reduction reduction = metrics[key.metric].reduction;
    double value = reduction == REDUCE_SUM ? bin->sum : bin->max;
    if (reduction == REDUCE_MEAN)
        value = bin_mean(bin);
    struct point point = {key.metric, value, reduction <= REDUCE_LEVEL ? bin->min : value,
                          reduction == REDUCE_MEAN ? bin->max : value};
    record_send(sink,
                &(struct record){RECORD_ROW,
                                 .row = {key.gpu, key.subject, bin->start, bin->end, 1, {point}}});
}

static void send_track(struct track *track, const struct record_sink *sink)
{
    if (track->has_bin)
        send_bin(track->key, &track->bin, sink);
    track->has_bin = false;
}

static void move_to_cell(struct track *track, const struct export_selection *selection,
                         int64_t time)
{
    if (selection->step_ends) {
        const struct step_end *after = export_selection_step_after(selection, time);
        track->cell_start = after[-1].time;
        track->cell_end = after->time;
    } else {
        track->cell_end = next_on_grid(selection->from, selection->every, time);
        track->cell_start = track->cell_end - selection->every;
    }
}

static void add_to_cells(struct track *track, const struct export_selection *selection,
                         const struct bin *bin, const struct record_sink *sink)
{
    int64_t time = bin->start;
    do {
        if (time >= track->cell_end || time < track->cell_start) {
            send_track(track, sink);
            move_to_cell(track, selection, time);
        }
        struct bin piece = bin_part(bin, track->cell_start, track->cell_end);
        if (!track->has_bin)
            track->bin = piece;
        else if (metrics[track->key.metric].reduction == REDUCE_BITS)
            bin_merge_bits(&track->bin, &piece);
        else
            bin_merge(&track->bin, &piece);
        track->has_bin = true;
        time = track->cell_end;
    } while (time < bin->end);
}

static void forget_idle_tracks(struct resampler *resampler, int64_t now,
                               const struct record_sink *sink)
{
    struct track_table busy = {sizeof(struct track)};
    for (size_t i = 0; i < resampler->tracks.count; i++) {
        struct track *track = track_table_at(&resampler->tracks, i);
        if (track->cell_end < now - LONGEST_DELAY)
            send_track(track, sink);
        else
            *(struct track *)track_table_get(&busy, track->key) = *track;
    }
    track_table_free(&resampler->tracks);
    *resampler = (struct resampler){busy, MAX(2 * busy.count, FIRST_CROWD)};
}

static void send_whole(const struct export_selection *selection, const struct record *record,
                       const struct record_sink *sink)
{
    const struct row_record *row = &record->row;
    unsigned wanted = 0;
    for (unsigned i = 0; i < row->count; i++)
        wanted += selection->metrics[row->points[i].metric];
    if (wanted == row->count) {
        record_send(sink, record);
    } else if (wanted > 0) {
        struct record less;
        less.type = RECORD_ROW;
        memcpy(&less.row, row, offsetof(struct row_record, count));
        less.row.count = 0;
        for (unsigned i = 0; i < row->count; i++)
            if (selection->metrics[row->points[i].metric])
                less.row.points[less.row.count++] = row->points[i];
        record_send(sink, &less);
    }
}

void resampler_take(struct resampler *resampler, const struct export_selection *selection,
                    const struct record *record, const struct record_sink *sink)
{
    const struct row_record *row = &record->row;
    bool has_cells = selection->every > 0 || selection->step_ends;
    if (row->start >= selection->to || MAX(row->end - 1, row->start) < selection->from)
        return;
    if (!has_cells && row->start >= selection->from && row->end <= selection->to) {
        send_whole(selection, record, sink);
        return;
    }
    if (resampler->tracks.count >= resampler->crowded_at)
        forget_idle_tracks(resampler, row->start, sink);
    for (const struct point *point = row->points; point < row->points + row->count; point++) {
        if (!selection->metrics[point->metric])
            continue;
        struct track_key key = {row->gpu, row->process, point->metric};
        struct track *track = track_table_get(&resampler->tracks, key);
        struct bin whole = bin_of(row, point, track->cell_end == 0 && selection->from == 0);
        struct bin bin = bin_part(&whole, selection->from, selection->to);
        if (has_cells)
            add_to_cells(track, selection, &bin, sink);
        else
            send_bin(key, &bin, sink);
    }
}

void resampler_flush(struct resampler *resampler, const struct record_sink *sink)
{
    for (size_t i = 0; i < resampler->tracks.count; i++)
        send_track(track_table_at(&resampler->tracks, i), sink);
    track_table_free(&resampler->tracks);
    *resampler = resampler_start();
}
