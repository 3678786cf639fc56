#include "record/bits.h"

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
    unsigned beyond = bits_length(value >> order);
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
        column_adapt(column, change - 1);
    }
    column->value = value;
}

uint64_t bits_peek_at_end(const unsigned char *bytes, size_t size, size_t at)
{
    unsigned char last[8] = {0};
    for (size_t i = at / 8; i < size; i++)
        last[i - at / 8] = bytes[i];
    return wire_load(last) >> at % 8;
}

struct long_code bits_long_code(const unsigned char *bytes, size_t size, size_t at, unsigned order)
{
    struct bit_reader in = {bytes, size, at};
    unsigned length = order;
    while (!bits_flag(&in))
        if (++length > 64)
            return (struct long_code){0, 8 * in.size + 1};
    bool has_top = length > order;
    length -= has_top;
    uint64_t value = has_top ? UINT64_C(1) << length : 0;
    for (unsigned i = 0; i < length; i++)
        value |= (uint64_t)bits_flag(&in) << i;
    return (struct long_code){value, in.at};
}
