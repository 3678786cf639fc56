#include "export/files/track_table.h"

#include <stdlib.h>

#include "base/alloc.h"

static uint32_t *slot_of(const struct track_table *table, struct track_key key)
{
    uint64_t mixed = ((uint64_t)key.subject << 16) + ((uint64_t)key.gpu << 8) + key.metric;
    for (size_t at = (size_t)(mixed * UINT64_C(0x9E3779B97F4A7C15) >> 40);; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        const struct track_key *known = *slot ? track_table_at(table, *slot - 1) : NULL;
        if (!known ||
            (known->metric == key.metric && known->gpu == key.gpu && known->subject == key.subject))
            return slot;
    }
}

static void grow(struct track_table *table)
{
    free(table->slots);
    table->slot_count = MAX(2 * table->slot_count, 256);
    table->slots = alloc_zeroed(table->slot_count * sizeof *table->slots);
    for (size_t i = 0; i < table->count; i++)
        *slot_of(table, *(struct track_key *)track_table_at(table, i)) = (uint32_t)i + 1;
}

void *track_table_get(struct track_table *table, struct track_key key)
{
    if (UNLIKELY(4 * table->count >= table->slot_count))
        grow(table);
    uint32_t *slot = slot_of(table, key);
    if (UNLIKELY(!*slot)) {
        table->items = alloc_one_more(table->items, table->count, table->item_size);
        *(struct track_key *)track_table_at(table, table->count) = key;
        *slot = (uint32_t)++table->count;
    }
    return track_table_at(table, *slot - 1);
}

void track_table_free(struct track_table *table)
{
    free(table->items);
    free(table->slots);
    *table = (struct track_table){table->item_size};
}
