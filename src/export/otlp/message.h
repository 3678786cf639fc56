/* Writes one protobuf message in either of OTLP's encodings, so that the two cannot differ. */
#ifndef GPUTIME_EXPORT_OTLP_MESSAGE_H
#define GPUTIME_EXPORT_OTLP_MESSAGE_H

#include "base/json.h"

#define MESSAGE_MAX_DEPTH 10

struct field {
    unsigned number;
    const char *name;
};

struct message_writer {
    struct buffer *out;
    bool is_json;
    struct json json;
    size_t starts[MESSAGE_MAX_DEPTH], depth;
};

struct message_writer message_begin(struct buffer *out, bool is_json);
void message_end(struct message_writer *writer);

/* The items of a repeated field stand between these, each as a field without a name. */
void message_open_list(struct message_writer *writer, struct field field);
void message_close_list(struct message_writer *writer);

void message_open(struct message_writer *writer, struct field field);
void message_close(struct message_writer *writer);

void message_text(struct message_writer *writer, struct field field, const char *text);
void message_enum(struct message_writer *writer, struct field field, unsigned value);
void message_bool(struct message_writer *writer, struct field field, bool value);
void message_fixed64(struct message_writer *writer, struct field field, int64_t value);
void message_double(struct message_writer *writer, struct field field, double value);

/* The count of data points that an answer with status 200 rejects. */
int64_t message_rejected_points(const struct buffer *answer, bool is_json);

#endif
