/* Rows that a test made up or received, and ways to compare them. */
#ifndef GPUTIME_TESTS_ROWS_H
#define GPUTIME_TESTS_ROWS_H

#include "model/record.h"

/* A zeroed one is empty. */
struct rows {
    struct row_record *items;
    size_t count;
};

/* Keeps the rows that it is sent, and ignores other records. */
struct record_sink rows_sink(struct rows *rows);
void rows_free(struct rows *rows);

/* Decodes a whole stream of frames into rows. Returns whether the decoder met damage. */
bool rows_decode(struct rows *rows, const void *frames, size_t size);

/* Some of the group's metrics, with values from 0 to about 2^50 steps that fall between steps. */
struct record row_at_random(uint64_t *seed, enum group group, int64_t gpu, int64_t start,
                            int64_t end);

/* Whether they differ by no more than storing may round: half a step, half a millisecond. */
bool rows_agree(const struct row_record *written, const struct row_record *read);

#endif
