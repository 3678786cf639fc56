#include "record/decoder.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "record/fields.h"
#include "record/spans.h"

/* Keeps times in nanoseconds, and sums of a few, within 64 bits: 34 years. */
#define LATEST_MILLISECOND (INT64_C(1) << 40)

struct stored_metric {
    enum metric_id id; /* METRIC_COUNT if this version does not know it */
    double step;
};

struct layout {
    unsigned count;
    struct stored_metric metrics[LAYOUT_MAX_METRICS];
};

static bool decode_layout(struct decoder *decoder, struct cursor in)
{
    uint64_t number = wire_unsigned(&in), count = wire_unsigned(&in);
    if (number >= MAX_LAYOUTS || count > LAYOUT_MAX_METRICS)
        return false;

    struct layout layout = {.count = (unsigned)count};
    struct text_list texts = {0};
    for (unsigned i = 0; i < count; i++) {
        layout.metrics[i].id = metric_named(wire_text(&in, &texts));
        wire_text(&in, &texts); /* a name's unit never changes, nor does its reduction */
        layout.metrics[i].step = (double)wire_unsigned(&in) / STEP_DIVISOR;
        wire_unsigned(&in);
    }
    text_list_free(&texts);
    if (in.failed)
        return false;
    if (!decoder->layouts[number])
        decoder->layouts[number] = alloc_zeroed(sizeof layout);
    *decoder->layouts[number] = layout;
    return true;
}

static struct track_memory *read_track(struct decoder *decoder, struct bit_reader *in,
                                       uint64_t number)
{
    if (number < decoder->track_count)
        return &decoder->tracks[number];
    if (number > decoder->track_count || number >= MAX_TRACKS)
        return NULL;
    struct track_memory *track = track_memory_add(&decoder->tracks, &decoder->track_count);
    track->layout = bits_unsigned(in, 0);
    track->gpu = bits_signed(in);
    track->process = bits_signed(in);
    track->keeps_min = bits_unsigned(in, 0);
    track->keeps_max = bits_unsigned(in, 0);
    return track->layout < MAX_LAYOUTS ? track : NULL;
}

static bool read_span(struct track_memory *track, struct bit_reader *in, struct row_record *row)
{
    int64_t start = track->end;
    if (bits_flag(in)) {
        start = wire_wrapping_sum(start, bits_signed(in));
        track->present = bits_unsigned(in, 0);
    }
    track->end = wire_wrapping_sum(start, bits_change(in, &track->duration));
    if (start < 0 || start > track->end || track->end > LATEST_MILLISECOND)
        return false;
    row->gpu = track->gpu;
    row->process = track->process;
    row->start = start * MILLISECOND;
    row->end = track->end * MILLISECOND;
    return track->present >> LAYOUT_MAX_METRICS == 0;
}

/* A track describes its own columns, so its rows can be passed even if the layout was lost. */
static void read_points(struct track_memory *track, const struct layout *layout,
                        struct bit_reader *in, struct row_record *row)
{
    uint64_t flags = bits_peek(in);
    in->at += 2;
    bool has_changed = flags & 1, has_spread = flags & 2;
    unsigned count = 0, known = layout ? layout->count : 0;
    for (uint64_t left = track->present; left; left &= left - 1) {
        unsigned i = (unsigned)__builtin_ctzll(left);
        struct metric_columns *columns = &track->metrics[i];
        int64_t value = has_changed ? bits_change(in, &columns->value) : columns->value.value;
        int64_t min = value, max = value;
        if (has_spread && track->keeps_min >> i & 1)
            min = bits_change(in, &columns->min);
        if (has_spread && track->keeps_max >> i & 1)
            max = bits_change(in, &columns->max);
        if (i >= known || layout->metrics[i].id == METRIC_COUNT || count == GROUP_MAX_METRICS)
            continue;
        struct stored_metric metric = layout->metrics[i];
        row->points[count++] = (struct point){metric.id, (double)value * metric.step,
                                              (double)min * metric.step, (double)max * metric.step};
    }
    row->count = count;
}

static bool decode_rows(struct decoder *decoder, struct cursor payload)
{
    uint64_t sequence = wire_unsigned(&payload), flags = wire_unsigned(&payload);
    uint64_t count = wire_unsigned(&payload), track_number = 0;
    bool follows = sequence == decoder->next_sequence;
    decoder->next_sequence = sequence + 1;
    if (flags & BLOCK_IS_KEY) {
        decoder->track_count = 0;
        decoder->key_position = decoder->position;
    }
    decoder->in_step = (flags & BLOCK_IS_KEY) || (decoder->in_step && follows);

    struct bit_reader in = {payload.at, (size_t)(payload.end - payload.at), 0};
    struct record record;
    record.type = RECORD_ROW;
    for (; decoder->in_step && count > 0; count--) {
        track_number += (uint64_t)bits_signed(&in);
        struct track_memory *track = read_track(decoder, &in, track_number);
        decoder->in_step = track && read_span(track, &in, &record.row);
        if (!decoder->in_step)
            break;
        read_points(track, decoder->layouts[track->layout], &in, &record.row);
        decoder->in_step = !bits_failed(&in);
        if (decoder->in_step && record.row.count > 0)
            record_send(&decoder->sink, &record);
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
    case RECORD_SPAN:
        return spans_decode(frame->payload, &decoder->sink);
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
}
