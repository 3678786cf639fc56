/*
 * Reads JSON value by value, with memory for only the longest string in it.
 *
 *     if (json_stream_value(in) == JSON_OBJECT)
 *         while (json_stream_more(in))
 *             json_stream_skip(in, json_stream_value(in));
 *
 * After a fault every value is null and every list is over, so a caller checks once, at the end.
 */
#ifndef GPUTIME_BASE_JSON_STREAM_H
#define GPUTIME_BASE_JSON_STREAM_H

#include "base/buffer.h"
#include "base/byte_source.h"
#include "base/slice.h"

#define JSON_MAX_DEPTH 32

enum json_kind { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_TEXT, JSON_LIST, JSON_OBJECT };

enum json_fault { JSON_NO_FAULT, JSON_MALFORMED, JSON_CUT_OFF, JSON_TOO_DEEP, JSON_UNREADABLE };

/* Ready once source is set and the rest is zero. */
struct json_stream {
    struct byte_source source;
    /* Also takes what programs write by mistake: inf, nan, no value, and a lone backslash. */
    bool is_lax;

    /* The latest key or scalar, until the next call. A string is without its quotes and escapes. */
    struct slice text;
    enum json_fault fault;
    int reason; /* errno, for JSON_UNREADABLE */

    struct buffer bytes, unescaped;
    size_t at;
    int64_t dropped;
    unsigned depth;
    char closing[JSON_MAX_DEPTH];
    bool is_first, awaits_colon;
};

/* Reads a scalar, or the opening of a list or object. */
enum json_kind json_stream_value(struct json_stream *in);

/* Whether the innermost list or object has another entry. Of an object it reads the key. */
bool json_stream_more(struct json_stream *in);

/* Passes the rest of the value that json_stream_value() has begun. */
void json_stream_skip(struct json_stream *in, enum json_kind kind);

/* Frees the stream. True if there was no fault, and nothing but blanks follows. */
bool json_stream_close(struct json_stream *in);

static inline int64_t json_stream_position(const struct json_stream *in)
{
    return in->dropped + (int64_t)in->at;
}

#endif
