#include "top/keys.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_SEQUENCE 32

/* What follows ESC [ or ESC O. xterm, rxvt and the Linux console each have their own. */
static const struct {
    const char *tail;
    int code;
} sequences[] = {
    {"A", KEY_UP},         {"B", KEY_DOWN},           {"C", KEY_RIGHT},        {"D", KEY_LEFT},
    {"H", KEY_HOME},       {"1~", KEY_HOME},          {"7~", KEY_HOME},        {"F", KEY_END},
    {"4~", KEY_END},       {"8~", KEY_END},           {"5~", KEY_PAGE_UP},     {"P", KEY_HELP},
    {"6~", KEY_PAGE_DOWN}, {"200~", KEY_PASTE_START}, {"201~", KEY_PASTE_END}, {"11~", KEY_HELP},
};

static struct key mouse_key(long button, long column, long row)
{
    enum { LEFT = 0, WHEEL_UP = 64, WHEEL_DOWN = 65 };
    if (button == WHEEL_UP || button == WHEEL_DOWN)
        return (struct key){button == WHEEL_UP ? KEY_UP : KEY_DOWN};
    return (struct key){button == LEFT ? KEY_CLICK : KEY_UNKNOWN,
                        (int)CLAMP(column, 0, INT16_MAX) - 1, (int)CLAMP(row, 0, INT16_MAX) - 1};
}

static struct key key_of(const char *tail, size_t size)
{
    if (tail[0] == '<' && tail[size - 1] == 'M') {
        long numbers[3] = {0};
        char *at = (char *)tail;
        for (size_t i = 0; i < COUNT_OF(numbers) && *at != 'M'; i++)
            numbers[i] = strtol(at + 1, &at, 10);
        return mouse_key(numbers[0], numbers[1], numbers[2]);
    }
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        if (strlen(sequences[i].tail) == size && memcmp(sequences[i].tail, tail, size) == 0)
            return (struct key){sequences[i].code};
    return (struct key){KEY_UNKNOWN};
}

/* Returns its size, or 0 if it is not complete. */
static size_t read_sequence(const struct buffer *typed, struct key *key)
{
    const unsigned char *bytes = (const unsigned char *)typed->data;
    if (typed->size == 1)
        return 0;
    if (bytes[1] != '[' && bytes[1] != 'O')
        return 1;
    /* A terminal without the newer mouse reports sends three raw bytes, which are no keys. */
    if (text_starts_with(typed->data, "\033[M")) {
        if (typed->size < 6)
            return 0;
        *key = mouse_key(bytes[3] - ' ', bytes[4] - ' ', bytes[5] - ' ');
        return 6;
    }
    for (size_t at = 2; at < typed->size; at++)
        if (bytes[at] >= '@' || at == LONGEST_SEQUENCE) {
            *key = key_of(typed->data + 2, at - 1);
            return at + 1;
        }
    return 0;
}

bool keys_next(struct buffer *typed, bool has_waited, struct key *key)
{
    if (typed->size == 0)
        return false;
    *key = (struct key){(unsigned char)typed->data[0]};
    size_t size = key->code == KEY_ESCAPE ? read_sequence(typed, key) : 1;
    if (size == 0 && !has_waited)
        return false;
    if (key->code == '\r' || key->code == '\b')
        key->code = key->code == '\r' ? KEY_ENTER : KEY_BACKSPACE;
    buffer_drop_front(typed, size ? size : typed->size);
    return true;
}
