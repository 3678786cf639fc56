/* Something kept for each track of a recording, which is one metric of one GPU and subject. */
#ifndef GPUTIME_EXPORT_FILES_TRACK_TABLE_H
#define GPUTIME_EXPORT_FILES_TRACK_TABLE_H

#include "model/metric.h"

struct track_key {
    int64_t gpu, subject;
    enum metric_id metric;
};

/* Ready once item_size is set and the rest is zero. An item starts with its key. */
struct track_table {
    size_t item_size;
    char *items; /* in the order of their arrival */
    size_t count;
    uint32_t *slots; /* an item's place plus one, or 0 */
    size_t slot_count;
};

/* A new item is zeroed but for its key. It may move when another is added. */
void *track_table_get(struct track_table *table, struct track_key key);

static inline void *track_table_at(const struct track_table *table, size_t place)
{
    return table->items + place * table->item_size;
}

/* Leaves it empty and ready. */
void track_table_free(struct track_table *table);

#endif
