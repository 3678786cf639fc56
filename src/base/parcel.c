#include "base/parcel.h"

#include <string.h>

#include "base/alloc.h"

#define ABSENT SIZE_MAX

static size_t carry_size(struct parcel *parcel, size_t size)
{
    if (parcel->is_unpacking) {
        memcpy(&size, parcel->bytes.data + parcel->taken, sizeof size);
        parcel->taken += sizeof size;
    } else {
        buffer_add(&parcel->bytes, &size, sizeof size);
    }
    return size;
}

void *parcel_block(struct parcel *parcel, const void *block, size_t size)
{
    size = carry_size(parcel, block ? size : ABSENT);
    if (size == ABSENT)
        return NULL;
    if (!parcel->is_unpacking) {
        buffer_add(&parcel->bytes, block, size);
        return (void *)block;
    }
    void *copy = memcpy(alloc_zeroed(size), parcel->bytes.data + parcel->taken, size);
    parcel->taken += size;
    return copy;
}

char *parcel_text(struct parcel *parcel, const char *text)
{
    return parcel_block(parcel, text, text && !parcel->is_unpacking ? strlen(text) + 1 : 0);
}

struct text_list parcel_texts(struct parcel *parcel, struct text_list texts)
{
    size_t count = carry_size(parcel, texts.count);
    if (!parcel->is_unpacking) {
        for (size_t i = 0; i < count; i++)
            parcel_text(parcel, texts.items[i]);
        return texts;
    }
    struct text_list copy = {0};
    while (copy.count < count) {
        copy.items = (char **)alloc_one_more((void *)copy.items, copy.count, sizeof(char *));
        copy.items[copy.count++] = parcel_text(parcel, NULL);
    }
    return copy;
}
