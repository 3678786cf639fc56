#include "os/text.h"

#include <time.h>

#include "base/utf8.h"
#include "os/windows/win32.h"

#define FIRST_PAIRED 0x10000u

static uint32_t paired(uint32_t high, uint32_t low)
{
    return FIRST_PAIRED + ((high & 0x3FF) << 10 | (low & 0x3FF));
}

/* Like utf8_next(), but it also takes the three bytes that stand for a lone surrogate. */
static uint32_t next_character(const char **text)
{
    const unsigned char *at = (const unsigned char *)*text;
    if (at[0] != 0xED || (at[1] & 0xE0) != 0xA0 || (at[2] & 0xC0) != 0x80)
        return utf8_next(text);
    *text += 3;
    return 0xD000u | (at[1] & 0x3Fu) << 6 | (at[2] & 0x3Fu);
}

wchar_t *win32_wide(const char *text)
{
    wchar_t *wide = alloc_zeroed((strlen(text) + 1) * sizeof *wide), *out = wide;
    while (*text) {
        uint32_t character = next_character(&text);
        if (character >= FIRST_PAIRED) {
            *out++ = (wchar_t)(HIGH_SURROGATE_START + ((character - FIRST_PAIRED) >> 10));
            character = LOW_SURROGATE_START + (character & 0x3FF);
        }
        *out++ = (wchar_t)character;
    }
    return wide;
}

void win32_add_narrow(struct buffer *out, const wchar_t *wide, size_t count)
{
    buffer_reserve(out, 0);
    for (size_t i = 0; i < count; i++) {
        uint32_t character = wide[i];
        if (i + 1 < count && IS_SURROGATE_PAIR(wide[i], wide[i + 1]))
            character = paired(character, wide[++i]);
        utf8_add(out, character);
    }
}

char *win32_narrow(const wchar_t *wide)
{
    struct buffer text = {0};
    win32_add_narrow(&text, wide, wcslen(wide));
    return text.data;
}

static uint32_t unit_at(const struct buffer *in, size_t at, bool is_big_endian)
{
    const unsigned char *bytes = (const unsigned char *)in->data + at;
    return (uint32_t)(bytes[!is_big_endian] << 8 | bytes[is_big_endian]);
}

bool os_decode_utf16(struct buffer *in, bool is_big_endian, struct buffer *out)
{
    size_t at = 0;
    bool ok = true;
    while (ok && at + 2 <= in->size) {
        uint32_t unit = unit_at(in, at, is_big_endian);
        bool is_pair = IS_HIGH_SURROGATE(unit);
        if (is_pair && at + 4 > in->size)
            break;
        uint32_t last = is_pair ? unit_at(in, at + 2, is_big_endian) : unit;
        ok = is_pair == IS_LOW_SURROGATE(last);
        if (ok) {
            utf8_add(out, is_pair ? paired(unit, last) : unit);
            at += is_pair ? 4 : 2;
        }
    }
    buffer_drop_front(in, at);
    errno = EILSEQ;
    return ok;
}

int64_t os_utc_offset(int64_t unix_time)
{
    time_t seconds = unix_time / SECOND;
    struct tm parts;
    return localtime_s(&parts, &seconds) == 0 ? (_mkgmtime(&parts) - seconds) * SECOND : 0;
}
