/* A file or standard input, unpacked if it is gzip, whose start can be looked at first. */
#ifndef GPUTIME_IMPORT_INPUT_H
#define GPUTIME_IMPORT_INPUT_H

#include "base/buffer.h"
#include "base/byte_source.h"
#include "base/error.h"

/* The bytes that were read ahead, and then the rest. */
struct rewound_source {
    struct byte_source rest;
    struct buffer start;
    size_t given;
    int failure;
};

/* It must not be moved once it is open. */
struct input {
    struct byte_source source;
    bool is_trace;

    const char *path;
    int handle;
    int64_t bytes_read;
    struct rewound_source packed, plain;
    struct gzip *gzip;
};

/* "-" is standard input. The caller closes it either way. */
bool input_open(struct input *input, const char *path, struct error *err);

/* False if its packing was cut off or damaged, which replaces any other error. */
bool input_close(struct input *input, struct error *err);

#endif
