#include "import/clock.h"

#include <string.h>

#include "base/dates.h"
#include "import/date_line.h"
#include "os/os.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* The smallest change for daylight saving is half an hour. */
#define SUSPECT_JUMP (20 * MINUTE)

struct scanner {
    const char *at, *end;
};

struct number {
    int64_t value;
    unsigned digits;
};

struct stamp {
    int64_t time; /* as if it were UTC */
    bool has_date, is_local, has_fraction;
};

static inline bool skip(struct scanner *in, char wanted)
{
    bool is_there = in->at < in->end && *in->at == wanted;
    in->at += is_there;
    return is_there;
}

static inline struct number scan_number(struct scanner *in)
{
    struct number number = {0};
    for (; in->at < in->end && is_digit(*in->at) && number.digits < 18; number.digits++)
        number.value = number.value * 10 + (*in->at++ - '0');
    return number;
}

static void scan_fraction(struct scanner *in, struct stamp *stamp)
{
    if (!skip(in, '.') && !skip(in, ','))
        return;
    struct number fraction = scan_number(in);
    for (unsigned digits = fraction.digits; digits < 9; digits++)
        fraction.value *= 10;
    for (unsigned digits = fraction.digits; digits > 9; digits--)
        fraction.value /= 10;
    stamp->time += fraction.value;
    stamp->has_fraction = fraction.value != 0;
}

static enum clock_result add_date(struct stamp *stamp, int64_t year, int64_t month, int64_t day)
{
    int64_t midnight = date_midnight(year, month, day);
    if (midnight == UNKNOWN)
        return CLOCK_MALFORMED;
    stamp->time += midnight;
    stamp->has_date = true;
    return CLOCK_READ;
}

static enum clock_result scan_date(struct scanner *in, struct number first, enum date_order *order,
                                   struct stamp *stamp)
{
    if (first.digits == 8)
        return add_date(stamp, first.value / 10000, first.value / 100 % 100, first.value % 100);
    char separator = (char)(in->at < in->end ? *in->at++ : '\0');
    struct number second = scan_number(in);
    if ((separator != '/' && separator != '-' && separator != '.') || !skip(in, separator))
        return CLOCK_MALFORMED;
    struct number third = scan_number(in);
    if (first.digits == 4)
        return add_date(stamp, first.value, second.value, third.value);

    /* With two digits, the year may also come first. Dates with dots start with the day. */
    if (!*order && (separator == '.' || (first.value > 12 && third.digits == 4)))
        *order = DATE_DAY_FIRST;
    if (!*order && second.value > 12)
        *order = DATE_MONTH_FIRST;
    if (!*order && (first.value != second.value || third.digits != 4))
        return CLOCK_AMBIGUOUS_DATE;
    int64_t year = third.value + (third.digits == 2 ? 2000 : 0);
    return *order == DATE_DAY_FIRST ? add_date(stamp, year, second.value, first.value)
                                    : add_date(stamp, year, first.value, second.value);
}

static bool scan_zone(struct scanner *in, struct stamp *stamp)
{
    struct slice rest = {in->at, (size_t)(in->end - in->at)};
    stamp->is_local = false;
    if (slice_is_word(rest, "z") || slice_is_word(rest, "utc"))
        return true;
    bool is_behind = skip(in, '-');
    if (!is_behind && !skip(in, '+'))
        return false;
    struct number hours = scan_number(in), minutes = {0};
    if (hours.digits == 4) {
        minutes.value = hours.value % 100;
        hours.value /= 100;
    } else if (skip(in, ':')) {
        minutes = scan_number(in);
    }
    if (hours.digits == 0 || hours.value > 14 || minutes.value > 59)
        return false;
    stamp->time += (is_behind ? 1 : -1) * (hours.value * HOUR + minutes.value * MINUTE);
    return in->at == in->end;
}

static bool scan_time_of_day(struct scanner *in, struct number hours, struct stamp *stamp)
{
    if (hours.digits == 0 || hours.value > 23 || !skip(in, ':'))
        return false;
    struct number minutes = scan_number(in), seconds = {0, 2};
    if (skip(in, ':')) {
        seconds = scan_number(in);
        scan_fraction(in, stamp);
    } else if (!stamp->has_date) {
        return false; /* a spreadsheet shows MM:SS the same way */
    }
    if (minutes.digits != 2 || minutes.value > 59 || seconds.digits != 2 || seconds.value > 60)
        return false;
    stamp->time += hours.value * HOUR + minutes.value * MINUTE + seconds.value * SECOND;
    if (in->at == in->end)
        return true;

    struct slice rest = cell_trimmed((struct slice){in->at, (size_t)(in->end - in->at)});
    in->at = rest.at;
    if (!slice_is_word(rest, "am") && !slice_is_word(rest, "pm"))
        return scan_zone(in, stamp);
    stamp->time += 12 * HOUR * (slice_is_word(rest, "pm") - (hours.value == 12));
    return hours.value <= 12;
}

/* As `date +%s` gives it, or in milliseconds. */
static bool scan_unix_time(struct scanner *in, struct number number, struct stamp *stamp)
{
    int64_t unit = number.digits == 10 ? SECOND : MILLISECOND;
    if (number.value > 4000000000 * (SECOND / unit))
        return false;
    *stamp = (struct stamp){number.value * unit, true, false, unit != SECOND};
    if (unit == SECOND)
        scan_fraction(in, stamp);
    return in->at == in->end;
}

static enum clock_result scan_stamp(struct slice cell, enum date_order *order, struct stamp *stamp)
{
    struct scanner in = {cell.at, cell.at + cell.size};
    struct number number = scan_number(&in);
    if (number.digits == 10 || number.digits == 13)
        return scan_unix_time(&in, number, stamp) ? CLOCK_READ : CLOCK_MALFORMED;
    if (in.at < in.end && *in.at != ':') {
        enum clock_result result = scan_date(&in, number, order, stamp);
        if (result != CLOCK_READ)
            return result;
        while (skip(&in, ' ') || skip(&in, 'T') || skip(&in, '_') || skip(&in, ','))
            ;
        number = scan_number(&in);
    }
    return scan_time_of_day(&in, number, stamp) ? CLOCK_READ : CLOCK_MALFORMED;
}

/* Most of nvidia-smi's own timestamps differ from the one before only in their seconds. */
static enum clock_result scan_next_stamp(struct log_clock *clock, struct slice cell,
                                         struct stamp *stamp)
{
    const size_t minute = sizeof clock->minute;
    const char *rest = cell.at + MIN(minute, cell.size);
    bool is_usual = cell.size == minute + strlen("37.120") && rest[-1] == ':' && rest[0] < '6' &&
                    is_digit(rest[0]) && is_digit(rest[1]) && rest[2] == '.' && is_digit(rest[3]) &&
                    is_digit(rest[4]) && is_digit(rest[5]);
    if (!is_usual)
        return scan_stamp(cell, &clock->date_order, stamp);
    int64_t fraction = 100 * (rest[3] - '0') + 10 * (rest[4] - '0') + rest[5] - '0';
    int64_t seconds = (10 * (rest[0] - '0') + rest[1] - '0') * SECOND + fraction * MILLISECOND;
    if (memcmp(cell.at, clock->minute, minute) == 0) {
        *stamp = (struct stamp){clock->minute_time + seconds, true, true, fraction != 0};
        return CLOCK_READ;
    }
    enum clock_result result = scan_stamp(cell, &clock->date_order, stamp);
    if (result == CLOCK_READ && stamp->has_date && stamp->is_local) {
        memcpy(clock->minute, cell.at, minute);
        clock->minute_time = stamp->time - seconds;
    }
    return result;
}

/*
 * The local zone gives the offset of the first timestamp. The offset changes only where the log's
 * time jumps and daylight saving explains the jump. So the hour that comes twice in autumn stays in
 * order, and a log from another zone gets no jump that it does not have.
 */
static void follow_zone(struct log_clock *clock, int64_t local)
{
    if (!clock->has_started) {
        /* A start in the hour that comes twice is taken for the first, so the second can follow. */
        int64_t before = os_utc_offset(local - DAY);
        clock->offset = os_utc_offset(local - before);
        return;
    }
    int64_t time = local - clock->offset;
    if (time > clock->last - SUSPECT_JUMP && time < clock->last + SUSPECT_JUMP)
        return;
    if (time > clock->last && os_utc_offset(time) == clock->offset)
        return;
    int64_t offset = os_utc_offset(MAX(time, clock->last) + 2 * HOUR);
    if (local - offset >= clock->last && os_utc_offset(local - offset) == offset)
        clock->offset = offset;
}

#define JOINED_SIZE 128

static inline struct slice join(char joined[JOINED_SIZE], struct slice date, struct slice time)
{
    if (date.size == 0 || time.size == 0 || date.size + time.size >= JOINED_SIZE)
        return time.size > 0 ? time : date;
    memcpy(joined, date.at, date.size);
    joined[date.size] = ' ';
    memcpy(joined + date.size + 1, time.at, time.size);
    return (struct slice){joined, date.size + 1 + time.size};
}

/* A count of seconds, or a date with words in it. */
OUT_OF_LINE static enum clock_result scan_rare_stamp(struct log_clock *clock, struct slice cell,
                                                     struct stamp *stamp)
{
    struct scanner in = {cell.at, cell.at + cell.size};
    struct number seconds = scan_number(&in);
    if (clock->counts_seconds && seconds.digits > 0 && seconds.digits < 9) {
        *stamp = (struct stamp){seconds.value * SECOND};
        scan_fraction(&in, stamp);
        return in.at == in.end ? CLOCK_READ : CLOCK_MALFORMED;
    }
    struct date_line line;
    char joined[JOINED_SIZE];
    if (!date_line_read(cell, &line) || !line.date[0])
        return CLOCK_MALFORMED;
    *stamp = (struct stamp){.is_local = true};
    return scan_stamp(join(joined, slice_of(line.date), slice_of(line.time)), &clock->date_order,
                      stamp);
}

enum clock_result log_clock_read(struct log_clock *clock, struct slice date,
                                 struct slice time_of_day, int64_t *time)
{
    char joined[JOINED_SIZE];
    struct slice cell = join(joined, date, time_of_day);
    struct stamp stamp = {.is_local = true};
    enum clock_result result = scan_next_stamp(clock, cell, &stamp);
    if (UNLIKELY(result == CLOCK_MALFORMED))
        result = scan_rare_stamp(clock, cell, &stamp);
    if (result != CLOCK_READ)
        return result;
    stamp.is_local &= !clock->is_in_utc;
    if (!clock->has_started) {
        clock->has_date = stamp.has_date;
        clock->is_local = stamp.is_local;
    } else if (clock->has_date != stamp.has_date) {
        return CLOCK_MALFORMED;
    }
    bool has_passed_midnight = clock->has_started && !stamp.has_date && !clock->counts_seconds &&
                               stamp.time - clock->offset < clock->last - DAY / 2;
    if (has_passed_midnight)
        clock->offset -= DAY;
    else if (stamp.has_date && stamp.is_local)
        follow_zone(clock, stamp.time);
    *time = clock->last = stamp.time - (stamp.is_local || !stamp.has_date ? clock->offset : 0);
    clock->first = clock->has_started ? clock->first : *time;
    clock->has_started = true;
    clock->shows_fractions |= stamp.has_fraction;
    return CLOCK_READ;
}
