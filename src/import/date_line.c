#include "import/date_line.h"

#include <stdio.h>

#include "base/dates.h"
#include "import/cells.h"

#define LONGEST_LINE 100
#define MOST_OTHER_WORDS 6
#define CTIME_PATTERN "Aaa Aaa _9 99:99:99 9999"

/*
 * The starts of their names in English, German, French, Spanish, Italian, Portuguese, Dutch,
 * Swedish, Polish and Russian.
 */
static const char *const months[12] = {
    "jan january januar janv ene gen sty янв",
    "feb february februar févr fev lut фев",
    "mar march mär märz mrz mars mrt мар",
    "apr april avril avr abr kwi апр",
    "may mai mag mei maj май мая",
    "jun june juni juin giu cze июн",
    "jul july juli juil lug lip июл",
    "aug august août ago sie авг",
    "sep sept september set wrz сен",
    "oct october okt oktober ott out paź окт",
    "nov november lis ноя",
    "dec december dez dezember déc dic gru дек",
};

/* From Thursday, which 1 January 1970 was. */
static const char *const weekdays[7] = {"thu", "fri", "sat", "sun", "mon", "tue", "wed"};

/* CST and IST each stand for several zones, so they and their summer times count as local time. */
static const struct {
    const char *names, *offset;
} zones[] = {
    {"z utc gmt wet", "Z"}, {"cet west bst", "+01"}, {"cest eet sast", "+02"}, {"eest msk", "+03"},
    {"hkt awst", "+08"},    {"jst kst", "+09"},      {"aest", "+10"},          {"aedt", "+11"},
    {"nzst", "+12"},        {"nzdt", "+13"},         {"edt", "-04"},           {"est", "-05"},
    {"mdt", "-06"},         {"mst pdt", "-07"},      {"pst", "-08"},
};

struct parts {
    struct date_number {
        int value;
        size_t digits;
    } numbers[3];
    size_t number_count, before_time, other_words;
    struct slice digits; /* from the first of the numbers to the last */
    struct slice time, zone;
    int month, weekday; /* from 1; 0 without one */
    bool is_morning, is_afternoon;
    bool has_month_sign; /* of Chinese, Japanese or Korean, after the first number */
};

static bool is_letter(char character)
{
    return isalpha((unsigned char)character) || (unsigned char)character >= 0x80;
}

static const char *end_of_digits(const char *at, const char *end, const char *signs)
{
    while (at < end &&
           (is_digit(*at) || (*at && strchr(signs, *at) && at + 1 < end && is_digit(at[1]))))
        at++;
    return at;
}

/* Of two names of months the last counts, since "mar" is also Tuesday. */
static void take_word(struct parts *parts, struct slice word)
{
    bool follows_time = parts->time.size > 0;
    if ((follows_time && cell_is_among(word, "am a")) || cell_is_among(word, "上午 오전")) {
        parts->is_morning = true;
        return;
    }
    if ((follows_time && cell_is_among(word, "pm p")) || cell_is_among(word, "下午 오후")) {
        parts->is_afternoon = true;
        return;
    }
    for (size_t i = 0; follows_time && i < COUNT_OF(zones); i++)
        if (cell_is_among(word, zones[i].names))
            parts->zone = slice_of(zones[i].offset);
    for (int i = 0; word.size == 3 && i < 7; i++)
        parts->weekday = slice_is_word(word, weekdays[i]) ? i + 1 : parts->weekday;
    for (int i = 0; !follows_time && i < 12; i++)
        parts->month = cell_is_among(word, months[i]) ? i + 1 : parts->month;
    parts->has_month_sign |= parts->number_count == 1 && cell_is_among(word, "月 월");
    parts->other_words++;
}

/* Returns the number's end, or NULL if a date has no place for it. */
static const char *take_number(struct parts *parts, const char *at, const char *end)
{
    const char *stop = end_of_digits(at, end, "");
    if (parts->time.size > 0 && (at[-1] == '+' || at[-1] == '-')) {
        stop = end_of_digits(at, end, ":");
        parts->zone = (struct slice){at - 1, (size_t)(stop - at) + 1};
        return parts->zone.size <= strlen("+01:00") ? stop : NULL;
    }
    if (stop - at <= 2 && end - stop > 2 && *stop == ':' && is_digit(stop[1]) && !parts->time.at) {
        stop = end_of_digits(at, end, ":");
        stop = stop - at > 5 ? end_of_digits(stop, end, ".,") : stop;
        parts->time = (struct slice){at, (size_t)(stop - at)};
        parts->before_time = parts->number_count;
        return parts->time.size <= strlen("10:00:00.123456789") ? stop : NULL;
    }
    if (parts->number_count == COUNT_OF(parts->numbers) || stop - at > 8)
        return NULL;
    struct date_number *number = &parts->numbers[parts->number_count++];
    for (number->digits = 0; at + number->digits < stop; number->digits++)
        number->value = 10 * number->value + at[number->digits] - '0';
    parts->digits.at = parts->digits.at ? parts->digits.at : at;
    parts->digits.size = (size_t)(stop - parts->digits.at);
    return stop;
}

static bool split(struct slice line, struct parts *parts)
{
    const char *at = line.at, *end = at + line.size;
    while (at && at < end) {
        const char *start = at;
        while (at < end && is_letter(*at) && !cell_blank_size(at, end))
            at++;
        if (at > start)
            take_word(parts, (struct slice){start, (size_t)(at - start)});
        else
            at =
                is_digit(*at) ? take_number(parts, at, end) : at + MAX(cell_blank_size(at, end), 1);
    }
    return at && parts->other_words <= MOST_OTHER_WORDS + (parts->month ? 3u : 0u);
}

static bool write_date(struct date_line *out, int year, int month, int day)
{
    return date_midnight(year, month, day) != UNKNOWN &&
           snprintf(out->date, sizeof out->date, "%d-%d-%d", year, month, day) > 0;
}

static bool falls_on(int weekday, int year, int month, int day)
{
    int64_t midnight = date_midnight(year, month, day);
    return midnight != UNKNOWN && midnight / (86400 * SECOND) % 7 + 1 == weekday;
}

/* The day of the week mostly shows whether 03/04/2025 is in March. */
static bool write_numeric_date(struct date_line *out, const struct parts *parts)
{
    int first = parts->numbers[0].value, second = parts->numbers[1].value;
    int third = parts->numbers[2].value;
    if (cell_holds(parts->digits, ",") || (parts->time.size > 0 && parts->before_time < 3))
        return false;
    if (parts->numbers[0].digits == 4)
        return write_date(out, first, second, third);
    bool is_month_first = falls_on(parts->weekday, third, first, second);
    if (is_month_first != falls_on(parts->weekday, third, second, first))
        return write_date(out, third, is_month_first ? first : second,
                          is_month_first ? second : first);
    const char *end = parts->digits.at + parts->digits.size;
    return parts->digits.size <= strlen("03/04/2025") && parts->numbers[2].digits % 2 == 0 &&
           first <= 31 && second <= 31 && MIN(first, second) <= 12 &&
           end_of_digits(parts->digits.at, end, "/.-") == end &&
           snprintf(out->date, sizeof out->date, "%.*s", CELL_ARGUMENTS(parts->digits)) > 0;
}

static bool write_any_date(struct date_line *out, const struct parts *parts)
{
    const struct date_number *first = &parts->numbers[0], *second = &parts->numbers[1];
    switch (parts->number_count) {
    case 0:
        return parts->time.size > 0;
    case 1:
        return first->digits == 8 && parts->before_time == 1 &&
               write_date(out, first->value / 10000, first->value / 100 % 100, first->value % 100);
    case 2:
        return write_date(out, MAX(first->value, second->value), parts->month,
                          MIN(first->value, second->value));
    default:
        /* "3月 4 10:00:00 CST 2025" has the order of English. */
        if (parts->before_time == 2 && parts->has_month_sign)
            return write_date(out, parts->numbers[2].value, first->value, second->value);
        return write_numeric_date(out, parts);
    }
}

/* Without seconds or a date it may be a duration, so then it must stand alone. */
static bool write_time(struct date_line *out, const struct parts *parts)
{
    struct slice rest = parts->time, hour = slice_take_until(&rest, ':');
    int hours = hour.size == 2 ? 10 * (hour.at[0] - '0') + hour.at[1] - '0' : hour.at[0] - '0';
    if (parts->is_morning || parts->is_afternoon) {
        if (hours > 12)
            return false;
        hours = hours % 12 + (parts->is_afternoon ? 12 : 0);
    }
    bool has_seconds = rest.size > 2;
    return hours < 24 && (has_seconds || out->date[0] || parts->other_words == 0) &&
           snprintf(out->time, sizeof out->time, "%d:%.*s%s%.*s", hours, CELL_ARGUMENTS(rest),
                    has_seconds ? "" : ":00", CELL_ARGUMENTS(parts->zone)) > 0;
}

/* As `date +%s` prints it, from 2001 on. */
static bool is_unix_time(struct slice line)
{
    const char *end = line.at + line.size;
    size_t digits = (size_t)(end_of_digits(line.at, end, "") - line.at);
    return (digits == 10 || digits == 13) && line.at[0] < '3' && line.size < 24 &&
           end_of_digits(line.at, end, ".") == end;
}

/* As for a file's name, and alone on its line: 20250304_100000, or 2025-03-04_10-00-00. */
static bool read_without_colons(struct slice line, struct date_line *out)
{
    static const int sizes[] = {4, 2, 2, 2, 2, 2};
    int values[COUNT_OF(sizes)] = {0};
    const char *at = line.at, *end = at + line.size;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        at += i > 0 && at < end && *at && strchr(i == 3 ? "-_T " : "-_.", *at);
        for (int digit = 0; digit < sizes[i]; digit++, at++) {
            if (at == end || !is_digit(*at))
                return false;
            values[i] = 10 * values[i] + *at - '0';
        }
    }
    return at == end && values[0] / 100 == 20 && values[3] < 24 && values[4] < 60 &&
           values[5] < 60 && write_date(out, values[0], values[1], values[2]) &&
           snprintf(out->time, sizeof out->time, "%d:%02d:%02d", values[3], values[4], values[5]) >
               0;
}

bool date_line_read(struct slice line, struct date_line *out)
{
    line = cell_trimmed(line);
    if (line.size < strlen("9:00") || line.size > LONGEST_LINE)
        return false;
    *out = (struct date_line){0};
    if (is_unix_time(line))
        return memcpy(out->time, line.at, line.size);
    if (read_without_colons(line, out))
        return true;
    struct parts parts = {.zone = slice_of("")};
    return split(line, &parts) && write_any_date(out, &parts) &&
           (parts.time.size == 0 || write_time(out, &parts));
}

static bool read_date_with_time(struct slice line, struct date_line *out)
{
    return date_line_read(line, out) && out->date[0] && out->time[0];
}

/* Such as node07, ip-10-0-0-1 or [me@dgx2.lab], without the signs around it. Else empty. */
static struct slice as_host(struct slice word)
{
    word = slice_trimmed(word, "[]()<>:,");
    bool has_digit = false;
    for (size_t i = 0; i < word.size; i++) {
        has_digit |= is_digit(word.at[i]);
        if (!isalnum((unsigned char)word.at[i]) && !(word.at[i] && strchr("._-@=", word.at[i])))
            return slice_of("");
    }
    return has_digit && isalpha((unsigned char)*word.at) ? word : slice_of("");
}

static bool read_beside_host(struct slice line, struct date_line *out)
{
    char rest[2 * LONGEST_LINE];
    if (line.size > sizeof rest || !cell_holds(line, ":"))
        return false;
    for (size_t start = 0, end = 0; start < line.size; start = ++end) {
        while (end < line.size && line.at[end] != ' ' && line.at[end] != '\t' &&
               line.at[end] != ',')
            end++;
        struct slice host = as_host((struct slice){line.at + start, end - start});
        if (host.size == 0)
            continue;
        memcpy(rest, line.at, start);
        memcpy(rest + start, line.at + end, line.size - end);
        if (!read_date_with_time((struct slice){rest, line.size - (end - start)}, out))
            return false;
        cell_copy(out->host, sizeof out->host, host);
        return true;
    }
    return false;
}

/* The text before " 50%|##  | 5/10 [00:01<00:01]", or else after it. */
static bool read_beside_bar(struct slice line, struct date_line *out)
{
    struct slice bar = line, before = slice_take_until(&bar, '%');
    if (bar.size == 0 || *bar.at != '|')
        return false;
    while (before.size > 0 && before.at[before.size - 1] != ' ')
        before.size--;
    slice_take_until(&bar, ']');
    return read_date_with_time(before, out) || read_beside_host(before, out) ||
           read_date_with_time(bar, out) || read_beside_host(bar, out);
}

bool date_line_find(struct slice line, struct date_line *out)
{
    return date_line_read(line, out) || read_beside_host(line, out) || read_beside_bar(line, out);
}

void date_line_name_host(struct date_line *date, struct slice origin)
{
    if (origin.size > 0 && !date->host[0])
        cell_copy(date->host, sizeof date->host, as_host(origin));
}

struct slice date_line_ending_ctime(struct slice line)
{
    const size_t size = strlen(CTIME_PATTERN);
    if (line.size < size || line.at[line.size - strlen(":99 9999")] != ':')
        return slice_of("");
    struct slice text = {line.at + line.size - size, size};
    for (size_t i = 0; i < size; i++) {
        char wanted = CTIME_PATTERN[i], found = text.at[i];
        bool fits = wanted == '9' || (wanted == '_' && found != ' ') ? is_digit(found)
                    : isalpha(wanted) ? isalpha((unsigned char)found) != 0
                                      : found == wanted || wanted == '_';
        if (!fits)
            return slice_of("");
    }
    return text;
}

struct slice date_line_last_ctime(struct slice line)
{
    struct slice text = slice_of("");
    for (; line.size > 0 && text.size == 0; line.size--)
        text = date_line_ending_ctime(line);
    return text;
}
