#include "top/screen.h"

#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"

#define LARGEST_SIDE 4096

/* A cell is its ink above its character. The right half of a wide character is 0. */
#define INK_SHIFT 24
#define CHARACTER(cell) ((cell) & ((1u << INK_SHIFT) - 1))

/* Writing so many cells again is shorter than moving over them. */
#define LONGEST_REWRITE 5

/* In bytes: a move, an ink and a character. */
#define LONGEST_CELL (sizeof "\033[4096;4096H\033[0;1;31m" + UTF8_LONGEST)

static const struct {
    const char *colour, *plain;
} inks[INK_COUNT] = {
    [INK_PLAIN] = {"", ""},        [INK_FAINT] = {";2", ";2"},   [INK_STRONG] = {";1", ";1"},
    [INK_BUSY] = {";32", ""},      [INK_MEMORY] = {";36", ""},   [INK_TRAINER] = {";35", ""},
    [INK_WARNING] = {";33", ";1"}, [INK_BAD] = {";1;31", ";1"},  [INK_HEADING] = {";1;4", ";1;4"},
    [INK_SELECTED] = {";7", ";7"}, [INK_FREE] = {";1;32", ";1"},
};

/* 0 for a character that is not one of our glyphs. */
static char stand_in(uint32_t character)
{
    static const struct {
        uint32_t glyph;
        char ascii;
    } glyphs[] = {{GLYPH_DOT, '.'},    {GLYPH_ELLIPSIS, '>'}, {GLYPH_THIN, '-'}, {GLYPH_THICK, '='},
                  {GLYPH_CORNER, '`'}, {GLYPH_SQUARE, '|'},   {GLYPH_UP, '^'},   {GLYPH_DOWN, 'v'}};
    if (character - GLYPH_EIGHTH < 8)
        return "_..:::##"[character - GLYPH_EIGHTH];
    for (size_t i = 0; i < COUNT_OF(glyphs); i++)
        if (glyphs[i].glyph == character)
            return glyphs[i].ascii;
    return 0;
}

static size_t cell_count(const struct screen *screen)
{
    return (size_t)screen->width * (size_t)screen->height;
}

static size_t row_start(const struct screen *screen, int y)
{
    return (size_t)y * (size_t)screen->width;
}

static void blank(uint32_t *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cells[i] = ' ';
}

void screen_resize(struct screen *screen, int width, int height)
{
    screen->width = CLAMP(width, 1, LARGEST_SIDE);
    screen->height = CLAMP(height, 1, LARGEST_SIDE);
    screen->cells = alloc_resize(screen->cells, cell_count(screen) * sizeof *screen->cells);
    screen->shown = alloc_resize(screen->shown, cell_count(screen) * sizeof *screen->shown);
    screen->is_shown = false;
    screen_clear(screen);
}

void screen_clear(struct screen *screen)
{
    blank(screen->cells, cell_count(screen));
}

void screen_put(struct screen *screen, int x, int y, enum ink ink, uint32_t glyph)
{
    if (x < 0 || y < 0 || x >= screen->width || y >= screen->height)
        return;
    if (glyph >= 0x80 && !screen->style.has_unicode)
        glyph = stand_in(glyph) ? (uint32_t)stand_in(glyph) : '?';
    uint32_t *cell = screen->cells + row_start(screen, y) + x;
    /* Half of a wide character must not stay. */
    if (x > 0 && CHARACTER(*cell) == 0)
        cell[-1] = ' ';
    if (x + 1 < screen->width && CHARACTER(cell[1]) == 0)
        cell[1] = ' ';
    *cell = (uint32_t)ink << INK_SHIFT | glyph;
}

int screen_text(struct screen *screen, int x, int y, int room, enum ink ink, const char *text)
{
    int start = x, end = MIN(x + room, screen->width);
    if (x < 0 || y < 0 || y >= screen->height)
        return x;
    /* Most text is ASCII on empty cells. */
    uint32_t *row = screen->cells + row_start(screen, y);
    while (x < end && *text >= ' ' && *text <= '~' && row[x] == ' ')
        row[x++] = (uint32_t)ink << INK_SHIFT | (uint32_t)*text++;
    while (*text) {
        uint32_t character = utf8_printable(utf8_next(&text));
        int width = (int)utf8_character_width(character);
        if (width == 0)
            continue;
        width = screen->style.has_unicode ? width : 1;
        if (x + width > end) {
            if (end > start)
                screen_put(screen, end - 1, y, ink, GLYPH_ELLIPSIS);
            return MAX(end, start);
        }
        screen_put(screen, x, y, ink, character);
        if (width == 2)
            screen_put(screen, x + 1, y, ink, 0);
        x += width;
    }
    return x;
}

void screen_tint_row(struct screen *screen, int y, enum ink ink)
{
    for (int x = 0; y >= 0 && y < screen->height && x < screen->width; x++) {
        uint32_t *cell = screen->cells + row_start(screen, y) + x;
        *cell = (uint32_t)ink << INK_SHIFT | CHARACTER(*cell);
    }
}

char *digits_write(char *out, uint64_t number)
{
    char *end = out + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (char *at = end; at > out; number /= 10)
        *--at = (char)('0' + number % 10);
    return end;
}

static char *write_move(char *out, int x, int y)
{
    *out++ = '\033';
    *out++ = '[';
    out = digits_write(out, (uint64_t)y + 1);
    *out++ = ';';
    out = digits_write(out, (uint64_t)x + 1);
    *out++ = 'H';
    return out;
}

static char *write_cell(char *out, const struct screen *screen, uint32_t cell, uint32_t *ink)
{
    if (cell >> INK_SHIFT != *ink) {
        *ink = cell >> INK_SHIFT;
        *out++ = '\033';
        *out++ = '[';
        *out++ = '0';
        for (const char *code = screen->style.has_colour ? inks[*ink].colour : inks[*ink].plain;
             *code;)
            *out++ = *code++;
        *out++ = 'm';
    }
    return utf8_write(out, CHARACTER(cell));
}

/* Terminals disagree about the width of some characters, so the cursor is placed after each. */
static bool has_certain_width(uint32_t cell)
{
    return CHARACTER(cell) != 0 && (CHARACTER(cell) < 0x80 || stand_in(CHARACTER(cell)));
}

static void add_row_changes(const struct screen *screen, int y, uint32_t *ink, struct buffer *out)
{
    const uint32_t *cells = screen->cells + row_start(screen, y);
    const uint32_t *shown = screen->shown + row_start(screen, y);
    int width = screen->width;
    char *end = buffer_reserve(out, (size_t)width * LONGEST_CELL);
    for (int x = 0, cursor = -1; x < width; x++) {
        if (cells[x] == shown[x] || CHARACTER(cells[x]) == 0)
            continue;
        if (cursor >= 0 && x - cursor <= LONGEST_REWRITE)
            while (cursor < x && has_certain_width(cells[cursor]))
                end = write_cell(end, screen, cells[cursor++], ink);
        if (cursor != x)
            end = write_move(end, x, y);
        end = write_cell(end, screen, cells[x], ink);
        cursor = has_certain_width(cells[x]) ? x + 1 : -1;
    }
    buffer_resize(out, (size_t)(end - out->data));
}

void screen_changes(struct screen *screen, struct buffer *out)
{
    uint32_t ink = INK_COUNT;
    size_t row_size = (size_t)screen->width * sizeof *screen->cells;
    if (!screen->is_shown) {
        buffer_add_text(out, "\033[0m\033[2J");
        blank(screen->shown, cell_count(screen));
        screen->is_shown = true;
    }
    for (int y = 0; y < screen->height; y++) {
        size_t start = row_start(screen, y);
        if (memcmp(screen->cells + start, screen->shown + start, row_size) == 0)
            continue;
        add_row_changes(screen, y, &ink, out);
        memcpy(screen->shown + start, screen->cells + start, row_size);
    }
}

void screen_lines(const struct screen *screen, int rows, struct buffer *out)
{
    for (int y = 0; y < MIN(rows, screen->height); y++) {
        const uint32_t *cells = screen->cells + row_start(screen, y);
        int end = screen->width;
        while (end > 0 && CHARACTER(cells[end - 1]) == ' ')
            end--;
        for (int x = 0; x < end; x++)
            if (CHARACTER(cells[x]) != 0)
                utf8_add(out, CHARACTER(cells[x]));
        buffer_add_text(out, "\n");
    }
}
