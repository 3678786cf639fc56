/* Turns frames back into records. Any bytes at all are safe to feed it. */
#ifndef GPUTIME_FORMAT_DECODER_H
#define GPUTIME_FORMAT_DECODER_H

#include "format/track_memory.h"
#include "model/record.h"

/* Ready once sink is set and the rest is zero. */
struct decoder {
    struct record_sink sink;
    struct record_sink run_sink; /* if set, it takes the run records instead */
    bool met_damage;             /* something in the middle was unreadable or missing */
    struct layout *layouts[MAX_LAYOUTS];
    struct track_memory *tracks;
    size_t track_count;
    struct buffer padded_block;
    uint64_t next_sequence;
    bool in_step;                   /* no block has been missed since a key */
    int64_t position, key_position; /* in the bytes fed: of this frame, and of the last key */
};

/* Returns how many bytes it used. The rest is the start of a frame: offer it again with more. */
size_t decoder_feed(struct decoder *decoder, const void *bytes, size_t size);
void decoder_free(struct decoder *decoder);

#endif
