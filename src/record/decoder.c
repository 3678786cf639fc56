#include "record/decoder.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "record/fields.h"

/* Keeps times in nanoseconds, and sums of a few, within 64 bits: 34 years. */
#define LATEST_MILLISECOND (INT64_C(1) << 40)
#define NO_COLUMN 0

struct stored_metric {
    enum metric_id id;
    unsigned position, below, above; /* columns */
    double step;
};

/* Only the metrics that this version knows. */
struct layout {
    unsigned count;
    struct stored_metric metrics[GROUP_MAX_METRICS];
};

static bool decode_layout(struct decoder *decoder, struct cursor in)
{
    uint64_t number = wire_unsigned(&in), count = wire_unsigned(&in);
    if (number >= MAX_LAYOUTS || count > LAYOUT_MAX_METRICS)
        return false;

    struct layout layout = {0};
    struct text_list texts = {0};
    unsigned next_column = (unsigned)count;
    for (unsigned position = 0; position < count; position++) {
        struct stored_metric metric = {metric_named(wire_text(&in, &texts)), .position = position};
        wire_text(&in, &texts); /* a name's unit never changes, nor does its reduction */
        metric.step = (double)wire_unsigned(&in) / STEP_DIVISOR;
        wire_unsigned(&in);
        uint64_t extras = wire_unsigned(&in);
        metric.below = extras & EXTRA_BELOW ? next_column++ : NO_COLUMN;
        metric.above = extras & EXTRA_ABOVE ? next_column++ : NO_COLUMN;
        if (metric.id != METRIC_COUNT && layout.count < GROUP_MAX_METRICS)
            layout.metrics[layout.count++] = metric;
    }
    text_list_free(&texts);
    if (in.failed)
        return false;
    if (!decoder->layouts[number])
        decoder->layouts[number] = alloc_zeroed(sizeof layout);
    *decoder->layouts[number] = layout;
    return true;
}

static struct track_memory *read_track(struct decoder *decoder, struct cursor *in)
{
    uint64_t number = wire_unsigned(in);
    if (number < decoder->track_count)
        return &decoder->tracks[number];
    if (number > decoder->track_count || number >= MAX_TRACKS)
        return NULL;
    struct track_memory *track = ARRAY_APPEND(decoder->tracks, decoder->track_count);
    track->layout = wire_unsigned(in);
    track->gpu = wire_signed(in);
    track->process = wire_signed(in);
    return track->layout < MAX_LAYOUTS ? track : NULL;
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static bool read_changes(struct track_memory *track, uint64_t head, struct cursor *in)
{
    int64_t start = track->end;
    if (head & ROW_HAS_GAP_AND_PRESENCE) {
        start = wrapping_sum(start, wire_signed(in));
        track->present = wire_unsigned(in);
    }
    if (head & ROW_HAS_DURATION)
        track->duration = wrapping_sum(track->duration, wire_signed(in));
    track->end = wrapping_sum(start, track->duration);

    uint64_t changed = head >> ROW_FLAG_BITS;
    for (unsigned i = 0; changed && i < LAYOUT_MAX_COLUMNS; i++, changed >>= 1)
        if (changed & 1)
            track->column[i] = wrapping_sum(track->column[i], wire_signed(in));
    return !in->failed && !changed && start >= 0 && start <= track->end &&
           track->end <= LATEST_MILLISECOND;
}

static void send_row(const struct decoder *decoder, const struct track_memory *track)
{
    const struct layout *layout = decoder->layouts[track->layout];
    struct record record;
    struct row_record *row = &record.row;
    record.type = RECORD_ROW;
    row->gpu = track->gpu;
    row->process = track->process;
    row->start = (track->end - track->duration) * MILLISECOND;
    row->end = track->end * MILLISECOND;
    row->count = 0;
    for (unsigned i = 0; layout && i < layout->count; i++) {
        const struct stored_metric *metric = &layout->metrics[i];
        if (!(track->present >> metric->position & 1))
            continue;
        double steps = (double)track->column[metric->position];
        double below = metric->below == NO_COLUMN ? 0 : (double)track->column[metric->below];
        double above = metric->above == NO_COLUMN ? 0 : (double)track->column[metric->above];
        row->points[row->count++] =
            (struct point){metric->id, steps * metric->step, (steps - below) * metric->step,
                           (steps + above) * metric->step};
    }
    if (row->count > 0)
        record_send(&decoder->sink, &record);
}

static bool decode_rows(struct decoder *decoder, struct cursor in)
{
    uint64_t sequence = wire_unsigned(&in), flags = wire_unsigned(&in);
    bool follows = sequence == decoder->next_sequence;
    decoder->next_sequence = sequence + 1;
    if (flags & BLOCK_IS_KEY)
        decoder->track_count = 0;
    decoder->in_step = (flags & BLOCK_IS_KEY) || (decoder->in_step && follows);

    struct track_memory *track = NULL;
    while (decoder->in_step && in.at < in.end) {
        uint64_t head = wire_unsigned(&in);
        if (head & ROW_HAS_TRACK)
            track = read_track(decoder, &in);
        decoder->in_step = track && read_changes(track, head, &in);
        if (decoder->in_step)
            send_row(decoder, track);
    }
    return follows && decoder->in_step;
}

static bool decode_frame(struct decoder *decoder, const struct frame *frame)
{
    switch (frame->type) {
    case FRAME_LAYOUT:
        return decode_layout(decoder, frame->payload);
    case FRAME_ROWS:
        return decode_rows(decoder, frame->payload);
    default:
        return fields_decode(frame->type, frame->payload, &decoder->sink);
    }
}

size_t decoder_feed(struct decoder *decoder, const void *bytes, size_t size)
{
    for (size_t used = 0;;) {
        struct frame frame;
        enum frame_result result =
            wire_frame((const unsigned char *)bytes + used, size - used, &frame);
        if (result == FRAME_INCOMPLETE)
            return used;
        if (result == FRAME_DAMAGED || !decode_frame(decoder, &frame))
            decoder->met_damage = true;
        used += frame.size;
    }
}

void decoder_free(struct decoder *decoder)
{
    for (size_t i = 0; i < MAX_LAYOUTS; i++)
        free(decoder->layouts[i]);
    free(decoder->tracks);
}
