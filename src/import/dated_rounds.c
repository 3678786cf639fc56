#include "import/dated_rounds.h"

bool dated_rounds_take_line(struct dated_rounds *rounds, struct slice line, struct slice origin)
{
    struct date_line found;
    if (!date_line_find(line, &found))
        return false;
    /* Where the loop's dates have no name beside them, "epoch3" and a date are the job's. */
    if (found.host[0] && (rounds->round_count > 0 ? !rounds->firsts[0].host[0]
                                                  : rounds->has_new_pair && !rounds->now.host[0]))
        return false;
    date_line_name_host(&found, origin);
    /* After the loop's `date`, a time or a date alone is the job's, such as "ETA 0:54:13". */
    bool is_pair = found.date[0] && found.time[0];
    if (!is_pair && rounds->has_new_pair && rounds->round_count > 0)
        return false;
    rounds->has_new_pair = is_pair;
    memcpy(rounds->now.host, found.host, sizeof found.host);
    if (found.date[0])
        memcpy(rounds->now.date, found.date, sizeof found.date);
    if (found.time[0])
        memcpy(rounds->now.time, found.time, sizeof found.time);
    rounds->has_new_date |= found.date[0] != '\0';
    rounds->has_new_time |= found.time[0] != '\0';
    return true;
}

void dated_rounds_count_row(struct dated_rounds *rounds)
{
    if (rounds->has_new_time) {
        if (rounds->round_count < COUNT_OF(rounds->firsts))
            rounds->firsts[rounds->round_count] = rounds->now;
        rounds->round_count++;
        rounds->lacks_dates |= !rounds->has_new_date;
        rounds->row_count = 0;
    }
    rounds->has_new_date = rounds->has_new_time = rounds->has_new_pair = false;
    rounds->row_count++;
    rounds->longest_round = MAX(rounds->longest_round, rounds->row_count);
}

static struct slice date_of(const struct dated_rounds *rounds, const struct date_line *line)
{
    return slice_of(rounds->lacks_dates ? "" : line->date);
}

bool dated_rounds_begin(struct dated_rounds *rounds, const struct import_plan *plan,
                        size_t most_rows)
{
    if (rounds->round_count < 2 || rounds->longest_round > most_rows)
        return false;
    struct log_clock clock = {.date_order = plan->date_order};
    int64_t times[2] = {0};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        const struct date_line *line = &rounds->firsts[i];
        enum clock_result result =
            log_clock_read(&clock, date_of(rounds, line), slice_of(line->time), &times[i]);
        /* The first row will ask for the date's order, unless the times are not needed. */
        if (result == CLOCK_MALFORMED || (result != CLOCK_READ && plan->row_interval))
            return false;
    }
    /* The log may have lost its start, or its loop may run `date` last. */
    rounds->now = rounds->firsts[0];
    rounds->lead = MAX(times[1] - times[0], 0);
    rounds->has_new_time = rounds->has_new_pair = false;
    return true;
}

bool dated_rounds_complete(struct dated_rounds *rounds, struct log_parser *parser,
                           struct log_reading *reading, struct error *err)
{
    rounds->lead = rounds->has_new_time ? 0 : rounds->lead;
    parser->follows_header =
        rounds->has_new_time || parser->follows_header || parser->reading_count == 0;
    rounds->has_new_time = rounds->has_new_pair = false;
    reading->labels[LABEL_DATE] = date_of(rounds, &rounds->now);
    reading->labels[LABEL_TIME] = slice_of(rounds->now.time);
    if (!log_parser_complete(parser, reading, parser->lines.number, err) ||
        !log_parser_check_host(parser, rounds->now.host, reading->line, err))
        return false;
    reading->time -= reading->time == UNKNOWN ? 0 : rounds->lead;
    return true;
}
