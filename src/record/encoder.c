/*
 * Rows hold differences from their track's previous row. A key block forgets all tracks, so a
 * reader that lost a block resumes at the next one. Keys and repeated definitions cost space, so
 * they thin out as a run grows: damage then costs a similar share of a short and a long run.
 */
#include "record/encoder.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "record/fields.h"

#define MAX_BLOCK_SIZE (64 * KIB)
#define MAX_KEY_PERIOD (120 * SECOND)
#define MAX_DEFINITION_PERIOD (1800 * SECOND)
#define LARGEST_STORED_VALUE 1e18

static unsigned extras_of(const struct metric *metric)
{
    if (metric->reduction == REDUCE_MEAN)
        return EXTRA_BELOW | EXTRA_ABOVE;
    return metric->reduction == REDUCE_LEVEL ? EXTRA_BELOW : 0;
}

static void add_frame(struct encoder *encoder, unsigned type, struct buffer *payload, bool repeat)
{
    wire_add_frame(&encoder->frames, type, payload);
    if (repeat)
        wire_add_frame(&encoder->definitions, type, payload);
    buffer_free(payload);
}

static void add_layout(struct encoder *encoder, enum group group)
{
    struct metric_range range = metric_group(group);
    struct buffer payload = {0};
    wire_add_unsigned(&payload, group);
    wire_add_unsigned(&payload, range.count);
    for (unsigned i = 0; i < range.count; i++) {
        const struct metric *metric = &metrics[range.first + i];
        wire_add_text(&payload, metric->name);
        wire_add_text(&payload, metric->unit);
        wire_add_unsigned(&payload, (uint64_t)llround(metric->step * STEP_DIVISOR));
        wire_add_unsigned(&payload, metric->reduction);
        wire_add_unsigned(&payload, extras_of(metric));
    }
    add_frame(encoder, FRAME_LAYOUT, &payload, true);
    encoder->layout_written[group] = true;
}

void encoder_flush(struct encoder *encoder)
{
    if (encoder->block.size > 0)
        wire_add_frame(&encoder->frames, FRAME_ROWS, &encoder->block);
    buffer_resize(&encoder->block, 0);
}

static void begin_block(struct encoder *encoder)
{
    int64_t now = encoder->newest_time;
    bool is_key = now >= encoder->key_due || encoder->track_count == MAX_TRACKS;
    if (is_key) {
        encoder->track_count = 0;
        encoder->key_due = now + CLAMP(now / 20, SECOND, MAX_KEY_PERIOD);
    }
    if (is_key && now >= encoder->definitions_due) {
        if (encoder->sequence > 0)
            buffer_add(&encoder->frames, encoder->definitions.data, encoder->definitions.size);
        encoder->definitions_due = now + CLAMP(now, SECOND, MAX_DEFINITION_PERIOD);
    }
    wire_add_unsigned(&encoder->block, encoder->sequence++);
    wire_add_unsigned(&encoder->block, is_key ? BLOCK_IS_KEY : 0);
    encoder->last_track = SIZE_MAX;
}

static size_t find_track(const struct encoder *encoder, enum group group,
                         const struct row_record *row)
{
    size_t number = 0;
    for (; number < encoder->track_count; number++) {
        const struct track_memory *track = &encoder->tracks[number];
        if (track->layout == group && track->gpu == row->gpu && track->process == row->process)
            break;
    }
    return number;
}

static int64_t in_steps(double value, const struct metric *metric)
{
    return llround(CLAMP(value / metric->step, -LARGEST_STORED_VALUE, LARGEST_STORED_VALUE));
}

/* Brings a copy of the track up to the row. Returns the number of columns. */
static unsigned apply_row(struct track_memory *track, const struct row_record *row)
{
    struct metric_range range = metric_group((enum group)track->layout);
    unsigned extra_column[GROUP_MAX_METRICS], columns = range.count;
    for (unsigned i = 0; i < range.count; i++) {
        unsigned extras = extras_of(&metrics[range.first + i]);
        extra_column[i] = columns;
        columns += (extras & EXTRA_BELOW ? 1u : 0u) + (extras & EXTRA_ABOVE ? 1u : 0u);
    }

    track->present = 0;
    for (const struct point *point = row->points; point < row->points + row->count; point++) {
        const struct metric *metric = &metrics[point->metric];
        unsigned position = point->metric - range.first, extra = extra_column[position];
        int64_t value = in_steps(point->value, metric);
        track->present |= UINT64_C(1) << position;
        track->column[position] = value;
        if (extras_of(metric) & EXTRA_BELOW)
            track->column[extra++] = value - in_steps(point->min, metric);
        if (extras_of(metric) & EXTRA_ABOVE)
            track->column[extra] = in_steps(point->max, metric) - value;
    }
    track->end = (row->end + MILLISECOND / 2) / MILLISECOND;
    track->duration = track->end - (row->start + MILLISECOND / 2) / MILLISECOND;
    return columns;
}

static void add_row(struct encoder *encoder, const struct row_record *row)
{
    enum group group = metrics[row->points[0].metric].group;
    if (!encoder->layout_written[group])
        add_layout(encoder, group);
    if (encoder->block.size > MAX_BLOCK_SIZE || encoder->track_count == MAX_TRACKS)
        encoder_flush(encoder);
    encoder->newest_time = MAX(encoder->newest_time, row->end);
    if (encoder->block.size == 0)
        begin_block(encoder);

    size_t number = find_track(encoder, group, row);
    bool is_new = number == encoder->track_count;
    if (is_new)
        *ARRAY_APPEND(encoder->tracks, encoder->track_count) =
            (struct track_memory){.layout = group, .gpu = row->gpu, .process = row->process};
    struct track_memory *before = &encoder->tracks[number], after = *before;
    unsigned columns = apply_row(&after, row);
    int64_t gap = after.end - after.duration - before->end;

    uint64_t head = (number != encoder->last_track ? ROW_HAS_TRACK : 0u) |
                    (after.duration != before->duration ? ROW_HAS_DURATION : 0u) |
                    (gap != 0 || after.present != before->present ? ROW_HAS_GAP_AND_PRESENCE : 0u);
    for (unsigned i = 0; i < columns; i++)
        head |= (uint64_t)(after.column[i] != before->column[i]) << (ROW_FLAG_BITS + i);

    struct buffer *out = &encoder->block;
    wire_add_unsigned(out, head);
    if (head & ROW_HAS_TRACK)
        wire_add_unsigned(out, number);
    if (is_new) {
        wire_add_unsigned(out, group);
        wire_add_signed(out, row->gpu);
        wire_add_signed(out, row->process);
    }
    if (head & ROW_HAS_GAP_AND_PRESENCE) {
        wire_add_signed(out, gap);
        wire_add_unsigned(out, after.present);
    }
    if (head & ROW_HAS_DURATION)
        wire_add_signed(out, after.duration - before->duration);
    for (unsigned i = 0; i < columns; i++)
        if (after.column[i] != before->column[i])
            wire_add_signed(out, after.column[i] - before->column[i]);
    *before = after;
    encoder->last_track = number;
}

void encoder_add(struct encoder *encoder, const struct record *record)
{
    if (record->type == RECORD_ROW) {
        add_row(encoder, &record->row);
        return;
    }
    struct buffer payload = {0};
    encoder_flush(encoder);
    fields_encode(&payload, record);
    add_frame(encoder, record->type, &payload,
              record->type == RECORD_RUN || record->type == RECORD_GPU);
}

void encoder_free(struct encoder *encoder)
{
    buffer_free(&encoder->frames);
    buffer_free(&encoder->definitions);
    buffer_free(&encoder->block);
    free(encoder->tracks);
}
