#include "view/report/stand_ins.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/hash.h"

#define FIRST_ROOM 64

/* A name's number, or under the hash of a kind, that kind's count. Free while the number is 0. */
struct stand_in {
    uint64_t hash;
    size_t number;
};

static struct stand_in *slot_for(const struct stand_ins *all, uint64_t hash)
{
    size_t at = hash % all->room;
    while (all->slots[at].number > 0 && all->slots[at].hash != hash)
        at = (at + 1) % all->room;
    return &all->slots[at];
}

static void grow(struct stand_ins *all)
{
    struct stand_ins old = *all;
    all->room = MAX(2 * old.room, FIRST_ROOM);
    all->slots = alloc_zeroed(all->room * sizeof *all->slots);
    for (size_t i = 0; i < old.room; i++)
        if (old.slots[i].number > 0)
            *slot_for(all, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

size_t stand_ins_number(struct stand_ins *all, const char *kind, const char *name)
{
    if (2 * all->count >= all->room)
        grow(all);
    uint64_t of_kind = hash_bytes(0, kind, strlen(kind));
    uint64_t of_name = hash_bytes(of_kind, name, strlen(name) + 1);
    size_t number = slot_for(all, of_name)->number;
    if (number > 0)
        return number;
    struct stand_in *counter = slot_for(all, of_kind);
    all->count += counter->number == 0 ? 2 : 1;
    *counter = (struct stand_in){of_kind, counter->number + 1};
    *slot_for(all, of_name) = (struct stand_in){of_name, counter->number};
    return counter->number;
}

void stand_ins_free(struct stand_ins *all)
{
    free(all->slots);
}
