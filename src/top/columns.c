/* What the tables share: fitting columns into a width, scrolling, and areas for the mouse. */
#include "base/alloc.h"
#include "base/utf8.h"
#include "top/draw.h"

/* Returns the room that is left. */
static int drop_until_fit(struct text_column *columns, size_t count, int room)
{
    for (;;) {
        struct text_column *least = NULL;
        int used = -1, kept = 0;
        for (struct text_column *column = columns; column < columns + count; column++) {
            if (column->width == 0)
                continue;
            used += column->width + 1;
            kept++;
            least = !least || column->priority < least->priority ? column : least;
        }
        if (used <= room || kept <= 1)
            return room - used;
        least->width = 0;
    }
}

void columns_place(struct text_column *columns, size_t count, int room)
{
    int spare = drop_until_fit(columns, count, room);
    /* Columns that can use more grow in turn; when only one is left, it takes the rest. */
    for (int growing = (int)count; growing > 0;) {
        int step = growing == 1 ? spare : 1;
        growing = 0;
        for (struct text_column *column = columns; column < columns + count && spare > 0; column++)
            if (column->width > 0 && column->width < column->widest) {
                int more = MIN(step, column->widest - column->width);
                column->width += more;
                spare -= more;
                growing++;
            }
    }
    int x = 0;
    for (struct text_column *column = columns; column < columns + count; column++) {
        column->x = x;
        x += column->width ? column->width + 1 : 0;
    }
}

void column_draw(struct screen *screen, const struct text_column *column, int y, enum ink ink,
                 const char *text)
{
    int padding = column->is_right ? MAX(column->width - (int)utf8_width(text), 0) : 0;
    screen_text(screen, column->x + padding, y, column->width - padding, ink, text);
}

void column_draw_bar(struct screen *screen, const struct text_column *column, int y, enum ink ink,
                     double share)
{
    for (int i = 0; i < column->width && !isnan(share); i++) {
        bool is_filled = i + 0.5 <= share * column->width;
        screen_put(screen, column->x + i, y, is_filled ? ink : INK_FAINT,
                   is_filled ? GLYPH_SQUARE : GLYPH_DOT);
    }
}

void click_area_add(struct controls *controls, struct click_area area)
{
    *ARRAY_APPEND(controls->click_areas, controls->click_area_count) = area;
}

int scroll_to_show(int scroll, int first, int last, int rows, int count)
{
    if (first >= 0)
        scroll = MIN(MAX(scroll, last + 1 - rows), first);
    return CLAMP(scroll, 0, MAX(count - rows, 0));
}
