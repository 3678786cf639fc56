/* A grid of cells to draw on, which tells a terminal only what has changed. */
#ifndef GPUTIME_TOP_SCREEN_H
#define GPUTIME_TOP_SCREEN_H

#include "view/text.h"

/* The other screen, no cursor, no wrapping, mouse clicks, and pastes that are marked as such. */
#define SCREEN_ENTER "\033[?1049h\033[?25l\033[?7l\033[?1000h\033[?1006h\033[?2004h"
#define SCREEN_LEAVE "\033[0m\033[?2004l\033[?1006l\033[?1000l\033[?7h\033[?25h\033[?1049l"

enum ink {
    INK_PLAIN,
    INK_FAINT,
    INK_STRONG,
    INK_BUSY,
    INK_MEMORY,
    INK_TRAINER,
    INK_FREE,
    INK_WARNING,
    INK_BAD,
    INK_HEADING,
    INK_SELECTED,
    INK_COUNT
};

/* Each has a stand-in for a terminal without UTF-8. */
enum glyph {
    GLYPH_DOT = 0xB7,
    GLYPH_ELLIPSIS = 0x2026,
    GLYPH_THIN = 0x2500,
    GLYPH_THICK = 0x2501,
    GLYPH_CORNER = 0x2514,
    GLYPH_EIGHTH = 0x2581, /* and the seven higher blocks after it */
    GLYPH_SQUARE = 0x25A0,
    GLYPH_UP = 0x25B4,
    GLYPH_DOWN = 0x25BE,
};

/* Zero it and set the style. Drawing outside it does nothing. */
struct screen {
    struct text_style style;
    int width, height;
    uint32_t *cells, *shown;
    bool is_shown;
};

/* Also forgets what the terminal shows. */
void screen_resize(struct screen *screen, int width, int height);
void screen_clear(struct screen *screen);
void screen_put(struct screen *screen, int x, int y, enum ink ink, uint32_t glyph);

/* Takes any bytes, and cuts them to room columns. Returns the column after them. */
int screen_text(struct screen *screen, int x, int y, int room, enum ink ink, const char *text);
void screen_tint_row(struct screen *screen, int y, enum ink ink);

/* Returns the end of the digits. A frame has hundreds of numbers, for which printf is too slow. */
char *digits_write(char *out, uint64_t number);

/* Adds what makes the terminal show the cells. */
void screen_changes(struct screen *screen, struct buffer *out);

/* Adds the first rows as plain lines. */
void screen_lines(const struct screen *screen, int rows, struct buffer *out);

#endif
