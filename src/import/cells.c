#include "import/cells.h"

#include <stdlib.h>
#include <string.h>

#define MOST_DIGITS 18

static int lower(char character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

bool cell_is_among(struct slice cell, const char *words)
{
    for (size_t size; (size = strcspn(words, " ")) > 0; words += size + (words[size] == ' ')) {
        size_t same = 0;
        while (size == cell.size && same < size && lower(cell.at[same]) == words[same])
            same++;
        if (same == size)
            return true;
    }
    return false;
}

bool cell_holds(struct slice cell, const char *text)
{
    size_t size = strlen(text);
    for (size_t i = 0; i + size <= cell.size; i++) {
        const char *found = memchr(cell.at + i, *text, cell.size - size - i + 1);
        if (!found || memcmp(found, text, size) == 0)
            return found;
        i = (size_t)(found - cell.at);
    }
    return false;
}

bool cell_is_placeholder(struct slice cell)
{
    return (cell.size > 0 && cell.at[0] == '[') || slice_is_word(cell, "-") ||
           slice_is_word(cell, "n/a") || slice_is_word(cell, "err!");
}

/* The size of a blank at that place, or 0. Spreadsheets use no-break spaces around numbers. */
static inline size_t blank_at(const char *at, const char *end)
{
    if (at >= end)
        return 0;
    if ((unsigned char)*at < 0x80)
        return *at == ' ' || *at == '\t';
    if (end - at >= 2 && memcmp(at, "\xC2\xA0", 2) == 0)
        return 2;
    return end - at >= 3 && memcmp(at, "\xE2\x80\xAF", 3) == 0 ? 3 : 0;
}

size_t cell_blank_size(const char *at, const char *end)
{
    return blank_at(at, end);
}

static inline struct slice trimmed(const char *at, const char *end)
{
    for (size_t size; (size = blank_at(at, end));)
        at += size;
    while (end > at) {
        if (end[-1] == ' ' || end[-1] == '\t')
            end--;
        else if (end[-1] == '\xA0' && end - at >= 2 && end[-2] == '\xC2')
            end -= 2;
        else
            break;
    }
    return (struct slice){at, (size_t)(end - at)};
}

struct slice cell_trimmed(struct slice cell)
{
    return trimmed(cell.at, cell.at + cell.size);
}

static size_t split_at_blanks(const char *at, const char *end, struct slice *cells)
{
    size_t count = 0;
    for (; count < MAX_CELLS; count++) {
        while (at < end && (unsigned char)*at <= ' ')
            at++;
        if (at == end)
            break;
        const char *start = at;
        while (at < end && (unsigned char)*at > ' ')
            at++;
        cells[count] = (struct slice){start, (size_t)(at - start)};
    }
    return count;
}

/* Where the quote that opens at this place closes, or NULL. */
static const char *closing_quote(const char *at, const char *end)
{
    for (at++; at < end; at++) {
        if (*at == '"' && (at + 1 == end || at[1] != '"'))
            return at;
        at += *at == '"';
    }
    return NULL;
}

/* The next delimiter, or the end. */
static inline const char *cell_end(const char *at, const char *end, char delimiter)
{
    const char *found = at < end ? memchr(at, delimiter, (size_t)(end - at)) : NULL;
    return found ? found : end;
}

/* Certainly no part of a blank. */
static bool is_plain(char character)
{
    return (signed char)character > ' ';
}

size_t cells_split(struct slice line, char delimiter, struct slice cells[MAX_CELLS])
{
    const char *at = line.at, *end = at + line.size;
    if (delimiter == ' ')
        return split_at_blanks(at, end, cells);
    for (size_t count = 0;; at++) {
        while (at < end && *at == ' ')
            at++;
        const char *start = at, *closing = at < end && *at == '"' ? closing_quote(at, end) : NULL;
        at = cell_end(closing ? closing : at, end, delimiter);
        struct slice cell = closing ? (struct slice){start + 1, (size_t)(closing - start) - 1}
                                    : (struct slice){start, (size_t)(at - start)};
        bool is_trim = cell.size > 0 && is_plain(cell.at[0]) && is_plain(cell.at[cell.size - 1]);
        cells[count++] = is_trim ? cell : cell_trimmed(cell);
        if (at == end || count == MAX_CELLS)
            return count;
    }
}

static enum number_result read_bits(struct slice cell, double *value)
{
    static const char digits[] = "0123456789abcdef";
    if (cell.size < 3 || cell.size > 2 + 16 || !slice_is_word((struct slice){cell.at, 2}, "0x"))
        return slice_is_word(cell, "0") ? (*value = 0, NUMBER_READ) : NUMBER_MALFORMED;
    uint32_t bits = 0;
    for (size_t i = 2; i < cell.size; i++) {
        const char *digit = cell.at[i] ? strchr(digits, lower(cell.at[i])) : NULL;
        if (!digit)
            return NUMBER_MALFORMED;
        bits = bits << 4 | (uint32_t)(digit - digits);
    }
    *value = bits;
    return NUMBER_READ;
}

/* A number's digits, before it is known what its last separator means. */
struct digits {
    uint64_t all;
    unsigned count, after_last, separators;
    char first, last; /* separators; a blank stands for those that can only group digits */
    bool groups_by_three;
};

/* Appends the digits at that place to *value, and returns their end. */
static const char *scan_run(const char *at, const char *end, uint64_t *value)
{
    uint64_t sum = *value;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *value = sum;
    return at;
}

/* The size of a separator that has a digit after it, or 0. */
static inline size_t separator_at(const char *at, const char *end)
{
    if (end - at < 2)
        return 0;
    size_t size = *at == '.' || *at == ',' || *at == '\'' ? 1 : blank_at(at, end);
    return at + size < end && is_digit(at[size]) ? size : 0;
}

/* Returns the number's end. */
static const char *scan_groups(const char *start, const char *end, struct digits *digits)
{
    const char *at = scan_run(start, end, &digits->all);
    digits->count = (unsigned)(at - start);
    digits->groups_by_three = *start != '0' && digits->count <= 3;
    for (size_t size; (size = separator_at(at, end)) > 0; digits->separators++) {
        digits->last = (char)(*at == '.' || *at == ',' ? *at : ' ');
        if (digits->separators == 0)
            digits->first = digits->last;
        else
            digits->groups_by_three &= digits->after_last == 3;
        start = at + size;
        at = scan_run(start, end, &digits->all);
        digits->after_last = (unsigned)(at - start);
        digits->count += digits->after_last;
    }
    return at;
}

/* Sets how many of the digits are decimals. Is 1.234 above a thousand, or below two? */
static enum number_result place_decimals(const struct digits *digits,
                                         const struct number_form *form, char *decimal_mark,
                                         unsigned *decimals)
{
    bool may_group = digits->groups_by_three && digits->after_last == 3;
    bool is_repeated = digits->separators > 1 && digits->first == digits->last;
    if (digits->last == ' ' || is_repeated)
        return may_group ? NUMBER_READ : NUMBER_MALFORMED;
    if (digits->separators > 1 && !digits->groups_by_three)
        return NUMBER_MALFORMED;
    if (!may_group || digits->separators > 1 || (double)digits->all > form->most)
        *decimal_mark = digits->last;
    if (!*decimal_mark && (form->has_decimals || digits->all % 1000 == 0))
        return NUMBER_AMBIGUOUS;
    *decimals = *decimal_mark == digits->last ? digits->after_last : 0;
    return NUMBER_READ;
}

static bool holds_digit(struct slice cell)
{
    for (size_t i = 0; i < cell.size; i++)
        if (is_digit(cell.at[i]))
            return true;
    return false;
}

static enum number_result why_no_number(struct slice cell)
{
    if (cell.size > 1 && cell.at[0] == '-' && is_digit(cell.at[1]))
        return NUMBER_IMPOSSIBLE;
    if (cell.size == 0 || cell_is_placeholder(cell))
        return NUMBER_ABSENT;
    return holds_digit(cell) && cell.at[0] != '#' ? NUMBER_MALFORMED : NUMBER_WORDS;
}

/* Takes an exponent such as E+02, if there is one, and returns the end. */
static const char *scan_exponent(const char *at, const char *end, int *exponent)
{
    if (end - at < 2 || lower(*at) != 'e')
        return at;
    const char *start = at + 1 + (at[1] == '+' || at[1] == '-');
    uint64_t size = 0;
    const char *stop = scan_run(start, end, &size);
    if (stop == start || stop - start > 3)
        return at;
    *exponent = at[1] == '-' ? -(int)size : (int)size;
    return stop;
}

static double times_power_of_ten(double value, int exponent)
{
    double power = 1;
    for (int left = MIN(abs(exponent), 300); left > 0; left--)
        power *= 10;
    return exponent < 0 ? value / power : value * power;
}

OUT_OF_LINE static enum number_result read_any(struct slice cell, const struct number_form *form,
                                               char *decimal_mark, double *value)
{
    if (!cell_starts_with_digit(cell))
        return why_no_number(cell);
    if (form->unit[0] == '0')
        return read_bits(cell, value);
    struct digits digits = {0};
    const char *end = cell.at + cell.size;
    int exponent = 0;
    const char *mantissa_end = scan_groups(cell.at, end, &digits);
    const char *number_end = scan_exponent(mantissa_end, end, &exponent);
    /* Before an exponent, 4.000 has decimals. */
    digits.groups_by_three &= number_end == mantissa_end;
    struct slice unit = trimmed(number_end, end);
    /* The degree sign comes in many encodings. */
    while (form->unit[0] == 'c' && unit.size > 1 && (unsigned char)unit.at[0] >= 0x80)
        unit = (struct slice){unit.at + 1, unit.size - 1};
    /* Old drivers and people write MB for nvidia-smi's MiB. */
    if (slice_is_word(unit, "mb") && strcmp(form->unit, "mib") == 0)
        unit = slice_of("mib");
    if (slice_is_word(unit, "gb") && strcmp(form->unit, "gib") == 0)
        unit = slice_of("gib");
    if (unit.size > 0 && !slice_is_word(unit, form->unit))
        return holds_digit(unit) ? NUMBER_MALFORMED : NUMBER_OTHER_UNIT;
    if (digits.count > MOST_DIGITS)
        return NUMBER_MALFORMED;
    unsigned decimals = 0;
    enum number_result result =
        digits.separators ? place_decimals(&digits, form, decimal_mark, &decimals) : NUMBER_READ;
    if (result != NUMBER_READ)
        return result;

    *value = times_power_of_ten((double)digits.all, exponent - (int)decimals);
    if (*value > 0 && *value < 1 && form->unit[0] == '%' && unit.size == 0 && !form->is_stated)
        return NUMBER_FRACTION;
    return *value <= form->most ? NUMBER_READ : NUMBER_IMPOSSIBLE;
}

/* Nearly every cell is as nvidia-smi wrote it, such as "97 %" or "312.45", and is read here. */
enum number_result cell_number(struct slice cell, const struct number_form *form,
                               char *decimal_mark, double *value)
{
    uint64_t digits = 0;
    const char *end = cell.at + cell.size, *at = scan_run(cell.at, end, &digits);
    bool is_usual = at > cell.at && at - cell.at < 10 && form->unit[0] != '0';
    *value = (double)(int64_t)digits;
    if (end - at >= 3 && form->has_decimals && *at == '.' && *decimal_mark == '.') {
        is_usual &= scan_run(at + 1, at + 3, &digits) == at + 3;
        *value = (double)(int64_t)digits / 100;
        at += 3;
    }
    if (is_usual &&
        (at == end ||
         (*at == ' ' && slice_is_word((struct slice){at + 1, (size_t)(end - at) - 1}, form->unit))))
        return *value <= form->most ? NUMBER_READ : NUMBER_IMPOSSIBLE;
    return read_any(cell, form, decimal_mark, value);
}
