#include "export/number.h"

#include <stdio.h>
#include <string.h>

#include "import/import.h"

static const uint64_t scales[] = {1,      10,      100,      1000,      10000,
                                  100000, 1000000, 10000000, 100000000, 1000000000};

#define TENS(tens) \
    tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5") TENS("6")
    TENS("7") TENS("8") TENS("9");

/* Exactly count digits, two at a time. */
IN_LINE char *put_digits(char *at, uint64_t value, int count)
{
    char *place = at + count;
    for (; place - at >= 2; value /= 100)
        memcpy(place -= 2, pairs + 2 * (value % 100), 2);
    if (place > at)
        *at = (char)('0' + value);
    return at + count;
}

IN_LINE char *put_whole(char *at, uint64_t value)
{
    int count = 1;
    uint64_t rest = value;
    for (; rest >= 10000; rest /= 10000)
        count += 4;
    return put_digits(at, value, count + (rest >= 10) + (rest >= 100) + (rest >= 1000));
}

/* The number is scaled by ten to the power of decimals. */
IN_LINE char *put_scaled(char *at, bool is_negative, uint64_t scaled, int decimals)
{
    if (is_negative && scaled != 0)
        *at++ = '-';
    uint64_t fraction = scaled % scales[decimals];
    at = put_whole(at, scaled / scales[decimals]);
    if (fraction == 0)
        return at;
    *at++ = '.';
    at = put_digits(at, fraction, decimals);
    while (at[-1] == '0')
        at--;
    return at;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

char *export_put_integer(char *at, int64_t value)
{
    return put_scaled(at, value < 0, magnitude(value), 0);
}

char *export_put_seconds(char *at, int64_t nanoseconds)
{
    return put_scaled(at, nanoseconds < 0, (magnitude(nanoseconds) + 500) / 1000, 6);
}

char *export_put_number(char *at, double value, int decimals)
{
    if (fabs(value) > 9e18)
        return at + snprintf(at, EXPORT_NUMBER_ROOM, "%.0f", value);
    if (value == (double)(int64_t)value)
        return export_put_integer(at, (int64_t)value);
    /* A double has no more digits than that. */
    while (decimals > 0 && fabs(value) * (double)scales[decimals] > 9e15)
        decimals--;
    return put_scaled(at, value < 0,
                      (uint64_t)nearest_integer(fabs(value) * (double)scales[decimals]), decimals);
}

void export_add_number(struct buffer *out, double value, int decimals)
{
    char *end = export_put_number(buffer_reserve(out, EXPORT_NUMBER_ROOM), value, decimals);
    buffer_resize(out, (size_t)(end - out->data));
}

int export_decimals(enum metric_id metric)
{
    /* An imported log has finer steps. */
    double step = import_steps[metric] > 0 ? import_steps[metric] : metrics[metric].step;
    /* A sum may be shared out among many short readings, whose rounding errors would add up. */
    bool is_bytes = strcmp(metrics[metric].unit, "B") == 0;
    int decimals = metrics[metric].reduction == REDUCE_SUM && !is_bytes ? 6 : 2;
    while (decimals < 9 && step * (double)scales[decimals] < 0.5)
        decimals++;
    return decimals;
}
