/*
 * A frame with a wrong checksum is skipped. Rows are stored as changes from their track's last row,
 * so after a lost block no rows can be read until the next key block, which starts every track
 * anew. All other frames stand alone. See docs/reference/recording-format.md.
 */
#include "format/decoder.h"

#include <stdlib.h>

#include "format/fields.h"
#include "format/spans.h"

/* Keeps times in nanoseconds, and sums of a few, within 64 bits: 34 years. */
#define LATEST_MILLISECOND (INT64_C(1) << 40)

enum { ROW_HAS_CHANGED = 1, ROW_HAS_SPREAD = 2 };

/* The metrics that a track's columns stand for. */
struct layout {
    uint64_t known; /* bit N: this version knows the Nth metric */
    enum metric_id ids[LAYOUT_MAX_METRICS];
    double steps[LAYOUT_MAX_METRICS];
};

static bool decode_layout(struct decoder *decoder, struct cursor payload)
{
    uint64_t number = wire_unsigned(&payload), count = wire_unsigned(&payload);
    if (number >= MAX_LAYOUTS || count > LAYOUT_MAX_METRICS)
        return false;

    struct layout layout = {0};
    struct text_list texts = {0};
    for (unsigned i = 0; i < count; i++) {
        layout.ids[i] = metric_named(wire_text(&payload, &texts));
        layout.known |= (uint64_t)(layout.ids[i] != METRIC_COUNT) << i;
        wire_text(&payload, &texts); /* a name's unit never changes, nor does its reduction */
        layout.steps[i] = (double)wire_unsigned(&payload) / STEP_DIVISOR;
        wire_unsigned(&payload);
    }
    text_list_free(&texts);
    if (payload.failed)
        return false;
    if (!decoder->layouts[number])
        decoder->layouts[number] = alloc_zeroed(sizeof layout);
    *decoder->layouts[number] = layout;
    return true;
}

/* Returns the track with that number, which may be a new one; or NULL for damage. */
static struct track_memory *read_track(struct decoder *decoder, struct bit_reader *in,
                                       uint64_t number)
{
    if (number < decoder->track_count)
        return &decoder->tracks[number];
    if (number > decoder->track_count || number >= MAX_TRACKS)
        return NULL;
    struct track_memory *track = track_memory_add(&decoder->tracks, &decoder->track_count);
    track->layout = bits_unsigned(in);
    track->gpu = bits_signed(in);
    track->process = bits_signed(in);
    track->keeps_min = bits_unsigned(in);
    track->keeps_max = bits_unsigned(in);
    return track->layout < MAX_LAYOUTS && !bits_failed(in) ? track : NULL;
}

/* Returns false for damage. */
static bool read_times(struct track_memory *track, struct bit_reader *in, struct row_record *row)
{
    int64_t start = track->end;
    if (UNLIKELY(bits_flag(in))) {
        start = wire_wrapping_sum(start, bits_signed(in));
        track->present = bits_unsigned(in);
        if (start < 0 || start > LATEST_MILLISECOND || track->present >> LAYOUT_MAX_METRICS != 0)
            return false;
    }
    int64_t duration = bits_change(in, &track->duration);
    if (duration < 0 || duration > LATEST_MILLISECOND - start)
        return false;
    track->end = start + duration;
    row->start = start * MILLISECOND;
    row->end = track->end * MILLISECOND;
    return true;
}

/* The columns of unknown metrics are read too, to get past them, but make no points. */
IN_LINE void read_points(struct track_memory *track, const struct layout *layout,
                         struct bit_reader *in, bool has_changed, bool has_spread,
                         struct row_record *row)
{
    struct point *point = row->points;
    for (uint64_t left = track->present; left; left &= left - 1) {
        size_t i = (size_t)__builtin_ctzll(left);
        struct metric_columns *columns = &track->metrics[i];
        int64_t steps = has_changed ? bits_change(in, &columns->value) : columns->value.value;
        double value = (double)steps * layout->steps[i], min = value, max = value;
        if (has_spread && track->keeps_min >> i & 1)
            min = (double)bits_change(in, &columns->min) * layout->steps[i];
        if (has_spread && track->keeps_max >> i & 1)
            max = (double)bits_change(in, &columns->max) * layout->steps[i];
        if (layout->known >> i & 1 && point < row->points + GROUP_MAX_METRICS)
            *point++ = (struct point){layout->ids[i], value, min, max};
    }
    row->count = (unsigned)(point - row->points);
}

/* Returns false for damage, after sending the rows before it. */
static bool send_rows(struct decoder *decoder, struct cursor bits, uint64_t count)
{
    /* A track describes its own columns, so its rows can be skipped if the layout was lost. */
    static const struct layout lost;
    struct bit_reader in = bits_start(bits, &decoder->padded_block);
    struct record record = {.type = RECORD_ROW};
    for (uint64_t number = 0; count > 0; count--) {
        number += (uint64_t)bits_signed(&in);
        struct track_memory *track = read_track(decoder, &in, number);
        if (!track || !read_times(track, &in, &record.row))
            return false;
        const struct layout *layout = decoder->layouts[track->layout];
        layout = layout ? layout : &lost;
        uint64_t flags = bits_peek(&in);
        in.at += 2;
        /* With constant flags, the usual rows get loops that do not test them. */
        if (flags & ROW_HAS_SPREAD)
            read_points(track, layout, &in, flags & ROW_HAS_CHANGED, true, &record.row);
        else if (flags & ROW_HAS_CHANGED)
            read_points(track, layout, &in, true, false, &record.row);
        else
            read_points(track, layout, &in, false, false, &record.row);
        if (bits_failed(&in))
            return false;
        record.row.gpu = track->gpu;
        record.row.process = track->process;
        if (record.row.count > 0)
            record_send(&decoder->sink, &record);
    }
    return true;
}

static bool decode_rows(struct decoder *decoder, struct cursor payload)
{
    uint64_t sequence = wire_unsigned(&payload), flags = wire_unsigned(&payload);
    uint64_t count = wire_unsigned(&payload);
    bool follows = sequence == decoder->next_sequence;
    decoder->next_sequence = sequence + 1;
    if (flags & BLOCK_IS_KEY) {
        decoder->track_count = 0;
        decoder->key_position = decoder->position;
    }
    decoder->in_step = (flags & BLOCK_IS_KEY) || (decoder->in_step && follows);
    decoder->in_step = decoder->in_step && send_rows(decoder, payload, count);
    return follows && decoder->in_step;
}

static bool decode_frame(struct decoder *decoder, const struct frame *frame)
{
    switch (frame->type) {
    case FRAME_LAYOUT:
        return decode_layout(decoder, frame->payload);
    case FRAME_ROWS:
        return decode_rows(decoder, frame->payload);
    case RECORD_SPAN:
        return spans_decode(frame->payload, &decoder->sink);
    case RECORD_RUN:
        return fields_decode(RECORD_RUN, frame->payload,
                             decoder->run_sink.take ? &decoder->run_sink : &decoder->sink);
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
        decoder->position += (int64_t)frame.size;
    }
}

void decoder_free(struct decoder *decoder)
{
    for (size_t i = 0; i < MAX_LAYOUTS; i++)
        free(decoder->layouts[i]);
    free(decoder->tracks);
    buffer_free(&decoder->padded_block);
}
