/*
 * Records in a row in memory, which a sink reads where they lie. A row stops after its last point.
 * A record with texts, which do not outlast its sender's call, lies there in its encoding.
 */
#ifndef GPUTIME_RECORD_BATCH_H
#define GPUTIME_RECORD_BATCH_H

#include "base/buffer.h"
#include "model/record.h"

/* The room beyond a batch's last record: a sink may copy any of them whole. */
#define BATCH_SLACK (4 * sizeof(struct record))

/* Lets a source write rows straight into a batch, in place of sending each to be copied there. */
struct batch_filler {
    struct buffer *batch;
    size_t full_size; /* the batch is smaller than this, and has room for this and BATCH_SLACK */
    void (*pass_on)(struct batch_filler *filler); /* to be called once it is full */
};

static inline size_t batch_row_size(unsigned point_count)
{
    return offsetof(struct record, row.points) + point_count * sizeof(struct point);
}

/* A batch goes from one core's cache to another's, which takes longer than a row does. */
static inline void batch_look_ahead(const char *at)
{
    PREFETCH(at + 1024);
    PREFETCH(at + 1024 + 64);
}

/* For a batch that is not full. */
void batch_add(struct buffer *batch, const struct record *record);
void batch_deliver(const char *batch, size_t size, const struct record_sink *sink);

#endif
