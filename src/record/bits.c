#include "record/bits.h"

static unsigned bit_length(uint64_t value)
{
    unsigned length = 0;
    for (; value; value >>= 1)
        length++;
    return length;
}

static void adapt(struct column *column, uint64_t code)
{
    column->order = (column->order + bit_length(code)) / 2;
}

void bits_add(struct bit_writer *out, uint64_t value, unsigned count)
{
    while (count > 0) {
        if (out->free_bits == 0) {
            buffer_add(&out->bytes, "", 1);
            out->free_bits = 8;
        }
        unsigned taken = MIN(count, out->free_bits);
        unsigned char *last = (unsigned char *)&out->bytes.data[out->bytes.size - 1];
        *last = (unsigned char)(*last | (value & ((1u << taken) - 1)) << (8 - out->free_bits));
        out->free_bits -= taken;
        value >>= taken;
        count -= taken;
    }
}

void bits_add_unsigned(struct bit_writer *out, uint64_t value, unsigned order)
{
    unsigned beyond = bit_length(value >> order);
    bits_add(out, 0, beyond);
    bits_add(out, 1, 1);
    /* Where there are bits beyond the order, the highest is a 1 and goes without saying. */
    bits_add(out, value, beyond ? order + beyond - 1 : order);
}

void bits_add_signed(struct bit_writer *out, int64_t value)
{
    bits_add_unsigned(out, wire_zigzag(value), 0);
}

void bits_add_change(struct bit_writer *out, struct column *column, int64_t value)
{
    uint64_t change = wire_zigzag(wire_wrapping_sum(value, -column->value));
    bits_add(out, change != 0, 1);
    if (change != 0) {
        bits_add_unsigned(out, change - 1, column->order);
        adapt(column, change - 1);
    }
    column->value = value;
}

/* count is below 64. */
static uint64_t take(struct bit_reader *in, unsigned count)
{
    uint64_t value = 0;
    if (count <= in->held_count) {
        value = in->held & ((UINT64_C(1) << count) - 1);
        in->held >>= count;
        in->held_count -= count;
        return value;
    }
    for (unsigned i = 0; i < count; i++)
        value |= (uint64_t)bits_flag(in) << i;
    return value;
}

uint64_t bits_unsigned(struct bit_reader *in, unsigned order)
{
    unsigned length = order;
    while (!bits_flag(in)) {
        if (++length > 64) {
            in->bytes.failed = true;
            return 0;
        }
    }
    return length > order ? UINT64_C(1) << (length - 1) | take(in, length - 1) : take(in, order);
}

int64_t bits_signed(struct bit_reader *in)
{
    return wire_unzigzag(bits_unsigned(in, 0));
}

int64_t bits_change(struct bit_reader *in, struct column *column)
{
    if (bits_flag(in)) {
        uint64_t code = bits_unsigned(in, column->order);
        column->value = wire_wrapping_sum(column->value, wire_unzigzag(code + 1));
        adapt(column, code);
    }
    return column->value;
}
