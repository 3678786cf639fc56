#include <stdio.h>
#include <string.h>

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
    /* They grow alike, and the last one that can takes the rest at once. */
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

void spot_add(struct controls *controls, struct spot spot)
{
    *ARRAY_APPEND(controls->spots, controls->spot_count) = spot;
}

int scroll_to_show(int scroll, int first, int last, int rows, int count)
{
    if (first >= 0)
        scroll = MIN(MAX(scroll, last + 1 - rows), first);
    return CLAMP(scroll, 0, MAX(count - rows, 0));
}

struct quantity short_number(double value, const char *unit)
{
    struct quantity number = {"n/a"};
    if (value >= 0 && value < 1e18)
        memcpy(digits_write(number.text, (uint64_t)nearest_integer(value)), unit, strlen(unit) + 1);
    return number;
}

static struct quantity with_tenths(double value, const char *unit)
{
    struct quantity number;
    uint64_t tenths = (uint64_t)nearest_integer(value * 10);
    char *end = digits_write(number.text, tenths / 10);
    *end = '.';
    memcpy(digits_write(end + 1, tenths % 10), unit, strlen(unit) + 1);
    return number;
}

struct quantity short_bytes(double bytes)
{
    static const char *const units[] = {"M", "G", "T"};
    double amount = bytes / MIB;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    return unit > 0 && amount < 99.95 ? with_tenths(amount, units[unit])
                                      : short_number(amount, units[unit]);
}

struct quantity short_rate(double rate)
{
    struct quantity number;
    if (!(rate > 0 && rate < 99.95))
        return short_number(rate, "");
    snprintf(number.text, sizeof number.text, rate < 0.995 ? "%.2g" : "%.1f", rate);
    return number;
}

struct quantity short_age(double seconds)
{
    if (!(seconds >= 60 && seconds < 1e15))
        return short_number(MAX(seconds - 0.5, 0.0 * seconds), "s");
    struct quantity age;
    long long minutes = (long long)seconds / 60, hours = minutes / 60;
    if (hours < 1)
        snprintf(age.text, sizeof age.text, "%lldm%02lld", minutes, (long long)seconds % 60);
    else if (hours < 48)
        snprintf(age.text, sizeof age.text, "%lldh%02lld", hours, minutes % 60);
    else
        snprintf(age.text, sizeof age.text, "%lldd", hours / 24);
    return age;
}
