#include "record/bits.h"

void bits_move_whole_bytes(struct bit_writer *out)
{
    unsigned count = out->waiting_count / 8;
    unsigned char *room = (unsigned char *)buffer_reserve(&out->bytes, 8);
    uint64_t waiting = out->waiting;
    for (unsigned i = 0; i < 8; i++)
        room[i] = (unsigned char)(waiting >> 8 * i);
    buffer_resize(&out->bytes, out->bytes.size + count);
    out->waiting = waiting >> 8 * count;
    out->waiting_count %= 8;
}

void bits_finish(struct bit_writer *out)
{
    bits_move_whole_bytes(out);
    out->waiting_count += -out->waiting_count % 8;
    bits_move_whole_bytes(out);
}

void bits_add_long_code(struct bit_writer *out, uint64_t value, unsigned order)
{
    unsigned beyond = bits_length(value >> order);
    unsigned count = beyond ? order + beyond - 1 : order;
    bits_add(out, 0, beyond / 2);
    bits_add(out, 0, beyond - beyond / 2);
    bits_add(out, 1, 1);
    bits_add(out, value, count / 2);
    bits_add(out, value >> count / 2, count - count / 2);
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
