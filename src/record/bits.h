/*
 * The bit codes of rows. Most changes are zero or a few steps, and whole bytes for them made a
 * recording twice as large. See docs/recording-format.md.
 */
#ifndef GPUTIME_RECORD_BITS_H
#define GPUTIME_RECORD_BITS_H

#include "record/wire.h"

/* A number that is stored as its changes, in a code that adapts to their size. */
struct column {
    int64_t value;
    unsigned order;
};

/* A zeroed one is ready. */
struct bit_writer {
    struct buffer bytes;
    unsigned free_bits; /* in the last byte */
};

void bits_add(struct bit_writer *out, uint64_t value, unsigned count);
void bits_add_unsigned(struct bit_writer *out, uint64_t value, unsigned order);
void bits_add_signed(struct bit_writer *out, int64_t value);
void bits_add_change(struct bit_writer *out, struct column *column, int64_t value);

/* Reading past the end yields zeros and sets bytes.failed. */
struct bit_reader {
    struct cursor bytes;
    uint64_t held;
    unsigned held_count;
};

static inline bool bits_flag(struct bit_reader *in)
{
    if (in->held_count == 0) {
        for (; in->held_count < 64 && in->bytes.at < in->bytes.end; in->held_count += 8)
            in->held |= (uint64_t)*in->bytes.at++ << in->held_count;
        in->bytes.failed |= in->held_count == 0;
        in->held_count = MAX(in->held_count, 1);
    }
    bool flag = in->held & 1;
    in->held >>= 1;
    in->held_count--;
    return flag;
}

uint64_t bits_unsigned(struct bit_reader *in, unsigned order);
int64_t bits_signed(struct bit_reader *in);
int64_t bits_change(struct bit_reader *in, struct column *column);

#endif
