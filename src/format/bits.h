/*
 * The bit codes of rows. Most changes are zero or a few steps, and whole bytes for them made a
 * recording twice as large. See docs/reference/recording-format.md.
 */
#ifndef GPUTIME_FORMAT_BITS_H
#define GPUTIME_FORMAT_BITS_H

#include "format/wire.h"

/*
 * Reading past the end yields zeros, after which bits_failed() is true. The caller must look at
 * least every 64 flags or columns. These are inline because a day's recording has a hundred million
 * columns.
 */
struct bit_reader {
    const unsigned char *bytes;
    size_t end, at; /* in bits */
};

/* How many of the bits that bits_peek() returns are the stream's. */
#define BITS_PEEKED 57

/* Reads from a copy with zeros after it, which spares each peek a test for the end. */
struct bit_reader bits_start(struct cursor bytes, struct buffer *copy);

IN_LINE bool bits_failed(const struct bit_reader *in)
{
    return in->at > in->end;
}

IN_LINE uint64_t bits_peek(const struct bit_reader *in)
{
    return wire_load(in->bytes + in->at / 8) >> in->at % 8;
}

IN_LINE bool bits_flag(struct bit_reader *in)
{
    bool flag = bits_peek(in) & 1;
    in->at++;
    return flag;
}

IN_LINE unsigned bits_length(uint64_t value)
{
    return 64 - (unsigned)__builtin_clzll(value | 1) - (value == 0); /* without a branch */
}

struct long_code {
    uint64_t value;
    size_t end;
};

/* The reader is passed as its members, so that the caller's can stay in registers. */
struct long_code bits_long_code(const unsigned char *bytes, size_t end, size_t at, unsigned order);

/* Reads a code of the given order. `bits` holds at least its first BITS_PEEKED - 1 bits. */
IN_LINE uint64_t bits_code(struct bit_reader *in, uint64_t bits, unsigned order)
{
    unsigned zeros = (unsigned)__builtin_ctzll(bits | UINT64_C(1) << 63);
    uint64_t has_top = ~bits & 1; /* the value's highest bit, which is not stored */
    unsigned stored = order + zeros - (unsigned)has_top, length = zeros + 1 + stored;
    if (UNLIKELY(length >= BITS_PEEKED)) {
        struct long_code code = bits_long_code(in->bytes, in->end, in->at, order);
        in->at = code.end;
        return code.value;
    }
    in->at += length;
    return (bits >> (zeros + 1) & ((UINT64_C(1) << stored) - 1)) | has_top << stored;
}

IN_LINE uint64_t bits_unsigned(struct bit_reader *in)
{
    return bits_code(in, bits_peek(in), 0);
}

IN_LINE int64_t bits_signed(struct bit_reader *in)
{
    return wire_unzigzag(bits_unsigned(in));
}

/* A number that is stored as its changes, in a code whose order follows their size. */
struct column {
    int64_t value;
    unsigned order;
};

IN_LINE unsigned bits_next_order(unsigned order, uint64_t code)
{
    return (order + bits_length(code)) / 2;
}

/* Returns the column's new value. */
IN_LINE int64_t bits_change(struct bit_reader *in, struct column *column)
{
    uint64_t bits = bits_peek(in);
    in->at++;
    if (!(bits & 1))
        return column->value;
    uint64_t code = bits_code(in, bits >> 1, column->order);
    column->order = bits_next_order(column->order, code);
    return column->value = wire_wrapping_sum(column->value, wire_unzigzag(code + 1));
}

/* A zeroed one is ready. Writing is inline too, since it is a third of the time of `import`. */
struct bit_writer {
    struct buffer bytes;
    uint64_t waiting; /* bits that are not in the bytes yet */
    unsigned waiting_count;
};

#define BITS_ADDED_AT_ONCE 56

void bits_move_whole_bytes(struct bit_writer *out);

/* Pads the last byte with zeros, after which the bytes have everything. */
void bits_finish(struct bit_writer *out);

/* The value has no bits beyond the count. */
IN_LINE void bits_put(struct bit_writer *out, uint64_t value, unsigned count)
{
    if (out->waiting_count + count >= 64)
        bits_move_whole_bytes(out);
    out->waiting |= value << out->waiting_count;
    out->waiting_count += count;
}

/* Adds the value's lowest bits. The count is at most BITS_ADDED_AT_ONCE. */
IN_LINE void bits_add(struct bit_writer *out, uint64_t value, unsigned count)
{
    bits_put(out, value & ((UINT64_C(1) << count) - 1), count);
}

void bits_add_long_code(struct bit_writer *out, uint64_t value, unsigned order);

/* A code, after a one bit if is_flagged. */
IN_LINE void bits_add_code(struct bit_writer *out, uint64_t value, unsigned order,
                           unsigned is_flagged)
{
    unsigned zeros = bits_length(value >> order);
    /* Where there are bits beyond the order, the highest is always 1 and is not stored. */
    unsigned length = order + zeros - (zeros > 0), count = is_flagged + zeros + 1 + length;
    if (UNLIKELY(count > BITS_ADDED_AT_ONCE)) {
        bits_put(out, is_flagged, is_flagged);
        bits_add_long_code(out, value, order);
        return;
    }
    uint64_t code = (value & ((UINT64_C(1) << length) - 1)) << 1 | 1;
    bits_put(out, code << (zeros + is_flagged) | is_flagged, count);
}

IN_LINE void bits_add_unsigned(struct bit_writer *out, uint64_t value)
{
    bits_add_code(out, value, 0, false);
}

IN_LINE void bits_add_signed(struct bit_writer *out, int64_t value)
{
    bits_add_unsigned(out, wire_zigzag(value));
}

IN_LINE void bits_add_change(struct bit_writer *out, struct column *column, int64_t value)
{
    uint64_t change = wire_zigzag(wire_wrapping_sum(value, -column->value));
    if (change == 0) {
        bits_put(out, 0, 1);
        return;
    }
    bits_add_code(out, change - 1, column->order, true);
    column->order = bits_next_order(column->order, change - 1);
    column->value = value;
}

#endif
