#include "record/spans.h"

#include <string.h>

/* Keeps durations, and sums of a few, within 64 bits. */
#define LATEST_TIME (INT64_C(1) << 60)

/* Columns that share a level are stored as changes from each other. The order is the format. */
static const struct column_place {
    size_t offset;
    unsigned level;
} columns[] = {
    {offsetof(struct span_record, phase), 0},
    {offsetof(struct span_record, thread), 1},
    {offsetof(struct span_record, start), 2},
    {offsetof(struct span_record, end), 2},
    {offsetof(struct span_record, allocated_before), 3},
    {offsetof(struct span_record, allocated_after), 3},
    {offsetof(struct span_record, reserved_before), 4},
    {offsetof(struct span_record, reserved_after), 4},
};

void spans_encode(struct span_block *block, const struct span_record *span)
{
    if (block->payload.size == 0) {
        memset(block->levels, 0, sizeof block->levels);
        wire_add_unsigned(&block->payload, COUNT_OF(columns));
    }
    for (const struct column_place *at = columns; at < columns + COUNT_OF(columns); at++) {
        int64_t value = *(const int64_t *)((const char *)span + at->offset);
        int64_t *level = &block->levels[at->level];
        wire_add_unsigned(&block->payload, value < 0 ? 0 : wire_zigzag(value - *level) + 1);
        *level = value < 0 ? *level : value;
    }
}

bool spans_decode(struct cursor payload, const struct record_sink *sink)
{
    int64_t levels[SPAN_LEVELS] = {0};
    uint64_t column_count = wire_unsigned(&payload);
    if (column_count < COUNT_OF(columns))
        return false;
    while (payload.at < payload.end) {
        struct record record;
        record.type = RECORD_SPAN;
        for (uint64_t i = 0; i < column_count && !payload.failed; i++) {
            uint64_t code = wire_unsigned(&payload);
            if (i >= COUNT_OF(columns))
                continue;
            int64_t *level = &levels[columns[i].level];
            *level = code ? wire_wrapping_sum(*level, wire_unzigzag(code - 1)) : *level;
            *(int64_t *)((char *)&record.span + columns[i].offset) = code ? *level : UNKNOWN;
        }
        const struct span_record *span = &record.span;
        if (payload.failed || span->start < 0 || span->start > span->end || span->end > LATEST_TIME)
            return false;
        record_send(sink, &record);
    }
    return true;
}
