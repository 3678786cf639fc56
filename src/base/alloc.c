#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *block)
{
    if (!block) {
        fputs("gputime: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *alloc_zeroed(size_t size)
{
    return checked(calloc(1, MAX(size, 1)));
}

void *alloc_resize(void *block, size_t size)
{
    return checked(realloc(block, MAX(size, 1)));
}

char *alloc_text(const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    return memcpy(alloc_resize(NULL, size), text, size);
}

void *alloc_one_more(void *items, size_t count, size_t item_size)
{
    bool at_power_of_two = (count & (count - 1)) == 0;
    if (at_power_of_two)
        items = alloc_resize(items, MAX(2 * count, 1) * item_size);
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}
