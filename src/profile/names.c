#include "profile/names.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "model/hash.h"

static uint32_t *slot_of(const struct names *names, struct slice text)
{
    for (uint64_t at = hash_bytes(0, text.at, text.size);; at++) {
        uint32_t *slot = &names->slots[at & (names->slot_count - 1)];
        if (*slot == NO_NAME || slice_equals(text, names_text(names, *slot)))
            return slot;
    }
}

uint32_t names_number(struct names *names, struct slice text)
{
    if (2 * names->texts.count >= names->slot_count) {
        free(names->slots);
        names->slot_count = MAX(4 * names->slot_count, 256);
        names->slots = alloc_zeroed(names->slot_count * sizeof *names->slots);
        for (uint32_t number = 1; number <= names->texts.count; number++)
            *slot_of(names, slice_of(names_text(names, number))) = number;
    }
    uint32_t *slot = slot_of(names, text);
    if (*slot == NO_NAME) {
        text_list_add(&names->texts, text.at, text.size);
        *slot = (uint32_t)names->texts.count;
    }
    return *slot;
}

void names_free(struct names *names)
{
    text_list_free(&names->texts);
    free(names->slots);
}
