/*
 * The wire format, which is the lowest layer of a recording: varints, texts, the file header and
 * checksummed frames. See docs/reference/recording-format.md.
 */
#ifndef GPUTIME_FORMAT_WIRE_H
#define GPUTIME_FORMAT_WIRE_H

#include "base/buffer.h"

#define FILE_MAGIC "\x89GPUTIME"
#define FILE_MAGIC_SIZE 8
#define FILE_HEADER_SIZE 12
#define FORMAT_VERSION 1

#define FRAME_MAX_PAYLOAD (1u << 20)

/* The frame types that are not in enum record_type. */
enum { FRAME_LAYOUT = 6, FRAME_ROWS = 7 };

#define LAYOUT_MAX_METRICS 16
#define MAX_LAYOUTS 256
#define MAX_TRACKS 4096
#define STEP_DIVISOR 1e9

enum { BLOCK_IS_KEY = 1 };

/* Small numbers of either sign become small unsigned ones. */
static inline uint64_t wire_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t wire_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

static inline int64_t wire_wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* Eight bytes, lowest first. Compilers make one load of it. */
static inline uint64_t wire_load(const unsigned char *at)
{
    return (uint64_t)at[0] | (uint64_t)at[1] << 8 | (uint64_t)at[2] << 16 | (uint64_t)at[3] << 24 |
           (uint64_t)at[4] << 32 | (uint64_t)at[5] << 40 | (uint64_t)at[6] << 48 |
           (uint64_t)at[7] << 56;
}

void wire_add_unsigned(struct buffer *out, uint64_t value);
void wire_add_signed(struct buffer *out, int64_t value);
void wire_add_text(struct buffer *out, const char *text);
void wire_add_file_header(struct buffer *out);
void wire_add_frame(struct buffer *out, unsigned type, const struct buffer *payload);

/* Reading past the end yields zeros and sets failed. */
struct cursor {
    const unsigned char *at, *end;
    bool failed;
};

static inline uint64_t wire_unsigned(struct cursor *in)
{
    if (in->at < in->end && *in->at < 0x80)
        return *in->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        unsigned byte = *in->at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    in->failed = true;
    return 0;
}

int64_t wire_signed(struct cursor *in);

/* Adds the text to a list, which owns it, and returns it. */
const char *wire_text(struct cursor *in, struct text_list *owner);

enum frame_result { FRAME_WHOLE, FRAME_INCOMPLETE, FRAME_DAMAGED };

struct frame {
    unsigned type;
    struct cursor payload;
    size_t size; /* how far to move on, if whole or damaged */
};

enum frame_result wire_frame(const unsigned char *bytes, size_t size, struct frame *frame);

/* The version in a file header, or 0 if the bytes are not one. */
uint32_t wire_file_version(const unsigned char *bytes, size_t size);

#endif
