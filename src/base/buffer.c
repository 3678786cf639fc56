#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->capacity - buffer->size <= size) {
        buffer->capacity = MAX(2 * buffer->capacity, buffer->size + size + 64);
        buffer->data = alloc_resize(buffer->data, buffer->capacity);
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void buffer_resize(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer_resize(buffer, buffer->size + size);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_repeated(struct buffer *buffer, char byte, size_t count)
{
    memset(buffer_reserve(buffer, count), byte, count);
    buffer_resize(buffer, buffer->size + count);
}

void buffer_add_number(struct buffer *buffer, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_add(buffer, &(unsigned char){(unsigned char)(value >> 8 * i)}, 1);
}

PRINTF_LIKE(2, 0) static void add_formatted(struct buffer *buffer, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    /* Most texts fit the room that is there, and are formatted only once. */
    char *end = buffer_reserve(buffer, 0);
    size_t room = buffer->capacity - buffer->size;
    int measured = vsnprintf(end, room, format, args);
    size_t size = (size_t)MAX(measured, 0);
    if (size >= room)
        vsnprintf(buffer_reserve(buffer, size), size + 1, format, again);
    buffer_resize(buffer, buffer->size + size);
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_formatted(buffer, format, args);
    va_end(args);
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer_resize(buffer, buffer->size - size);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *text_format(const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    add_formatted(&text, format, args);
    va_end(args);
    return text.data;
}

void text_copy(char *out, size_t size, const char *text)
{
    size_t length = strlen(text);
    length = MIN(length, size - 1);
    memcpy(out, text, length);
    out[length] = '\0';
}

bool text_is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

const char *text_file_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

bool text_is_among(const char *text, const char *const *texts)
{
    while (*texts && strcmp(text, *texts) != 0)
        texts++;
    return *texts;
}

void text_list_add(struct text_list *list, const char *text, size_t size)
{
    char *copy = memcpy(alloc_zeroed(size + 1), text, size);
    list->items = (char **)alloc_one_more((void *)list->items, list->count, sizeof copy);
    list->items[list->count++] = copy;
}

void text_list_printf(struct text_list *list, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    add_formatted(&text, format, args);
    va_end(args);
    text_list_add(list, text.data, text.size);
    buffer_free(&text);
}

void text_list_keep(struct text_list *list, const char **text)
{
    if (*text) {
        text_list_add(list, *text, strlen(*text));
        *text = list->items[list->count - 1];
    }
}

bool text_list_has(const struct text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

struct text_list text_list_copy(const struct text_list *list)
{
    struct text_list copy = {0};
    for (size_t i = 0; i < list->count; i++)
        text_list_add(&copy, list->items[i], strlen(list->items[i]));
    return copy;
}

void text_list_free(struct text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free((void *)list->items);
    *list = (struct text_list){0};
}
