/* Growable bytes, and a list of strings. A zeroed value of either is empty and ready. */
#ifndef GPUTIME_BASE_BUFFER_H
#define GPUTIME_BASE_BUFFER_H

#include "base/common.h"

struct buffer {
    char *data; /* NUL-terminated once anything was added */
    size_t size, capacity;
};

/* Returns room for size more bytes. After writing there, call buffer_resize(). */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_resize(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_repeated(struct buffer *buffer, char byte, size_t count);
void buffer_add_number(struct buffer *buffer, uint64_t value, size_t size); /* lowest byte first */
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_drop_front(struct buffer *buffer, size_t size);
const char *buffer_text(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Returns text that the caller frees. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
void text_copy(char *out, size_t size, const char *text); /* as much as fits */
bool text_is_same(const char *a, const char *b);          /* either may be NULL */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_is_among(const char *text, const char *const *texts); /* they end with NULL */

const char *text_file_name(const char *path); /* without its directories, of any system */

static inline const char *text_or_null(const char *text)
{
    return *text ? text : NULL;
}

struct text_list {
    char **items;
    size_t count;
};

void text_list_add(struct text_list *list, const char *text, size_t size);
void text_list_printf(struct text_list *list, const char *format, ...) PRINTF_LIKE(2, 3);

/* Makes the list own a copy of *text, and points *text at it. NULL stays NULL. */
void text_list_keep(struct text_list *list, const char **text);
bool text_list_has(const struct text_list *list, const char *text);
struct text_list text_list_copy(const struct text_list *list);
void text_list_free(struct text_list *list);

#endif
