#include "import/rounds.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"

#define MOST_FIRST_ROWS 1024

/* nvidia-smi prints one GPU after another within this, and -l waits a second at least. */
#define LONGEST_INNER_SPACING (900 * MILLISECOND)
#define PAUSE_BETWEEN_ROUNDS 3 /* times the longest spacing inside one */
#define HINT_OF_A_PAUSE 1.25   /* the same, where it only raises doubt */
#define STEADY_SPREAD 4        /* the spacings of one GPU differ by at most this factor */
#define MOST_ROUNDS_OUT_OF_STEP 3
#define CLEAR_PAUSE 10 /* times the usual spacing inside a round */

/* The timing of the first rows, from which the rounds are deduced. */
struct first_rows {
    size_t count;
    int64_t spacings[MOST_FIRST_ROWS]; /* before each row; 0 for the first */
    bool follows_header[MOST_FIRST_ROWS], follows_stray[MOST_FIRST_ROWS];
    int64_t lines[MOST_FIRST_ROWS];
    bool has_times, shows_fractions, is_whole_log;
};

static bool read_first_rows(struct first_rows *rows, const struct log_parser *parser,
                            struct error *err)
{
    struct log_parser *ahead = log_parser_ahead(parser);
    struct log_reading reading;
    *rows = (struct first_rows){.has_times = true};
    for (int64_t last = UNKNOWN;
         rows->count < MOST_FIRST_ROWS && log_parser_next(ahead, &reading, err);
         last = reading.time) {
        rows->has_times &= reading.time != UNKNOWN;
        if (rows->has_times && last != UNKNOWN)
            rows->spacings[rows->count] = reading.time - last;
        rows->lines[rows->count] = reading.line;
        rows->follows_stray[rows->count] = reading.follows_stray;
        rows->follows_header[rows->count++] = reading.follows_header;
    }
    rows->shows_fractions = ahead->clock.shows_fractions;
    rows->is_whole_log = rows->count < MOST_FIRST_ROWS && ahead->lines.is_exhausted;
    bool ok = !ahead->has_failed;
    free(ahead);
    return ok;
}

/* A shell's loop around nvidia-smi prints the header before each round. 0 if it is no such log. */
static size_t round_size_by_headers(const struct first_rows *rows)
{
    size_t size = 1;
    while (size < rows->count && !rows->follows_header[size])
        size++;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->follows_header[i] != (i % size == 0) ||
            (i % size != 0 && rows->spacings[i] >= LONGEST_INNER_SPACING))
            return 0;
    return rows->count > 2 * size && size <= MAX_GPUS ? size : 0;
}

static size_t rows_from(const struct first_rows *rows, size_t first)
{
    size_t size = 1;
    while (first + size < rows->count && !rows->follows_header[first + size])
        size++;
    return size;
}

/* The most rows under one date. One longer round may have lost a date, so two must agree. */
static size_t round_size_by_dates(const struct first_rows *rows)
{
    size_t rounds_of[MAX_GPUS + 1] = {0}, longest = 1;
    for (size_t first = 0, size; first < rows->count; first += size) {
        size = rows_from(rows, first);
        rounds_of[MIN(size, MAX_GPUS)]++;
        longest = MAX(longest, MIN(size, MAX_GPUS));
    }
    return rounds_of[longest] == 1 && longest % 2 == 0 && rounds_of[longest / 2] > 2 ? longest / 2
                                                                                     : longest;
}

/* The last round may be cut, and is left out. */
static bool has_only_whole_rounds(const struct first_rows *rows, size_t wanted, struct error *err)
{
    struct log_oddity lacking = {0};
    for (size_t first = 0, size; first < rows->count; first += size) {
        size = rows_from(rows, first);
        if (size < wanted && first + size < rows->count)
            log_oddity_add(&lacking, rows->lines[first]);
    }
    return lacking.count == 0 ||
           error_set(err,
                     "%s%s a GPU, %s line %" PRId64 ", and no column tells which; delete every "
                     "round that does not have %zu rows, and next time log the index too",
                     rows->is_whole_log ? "" : "at least ",
                     units_counted((double)lacking.count, "round lacks", "rounds lack").text,
                     lacking.count == 1 ? "at" : "the first at", lacking.first_line, wanted);
}

/* Whether headers or other lines, such as `date`'s, cut the log into what may be rounds. */
static bool has_short_stretches(const struct first_rows *rows)
{
    size_t headers = 0, breaks = 0, size = 1, longest = 1;
    for (size_t i = 1; i < rows->count; i++) {
        bool is_break = rows->follows_header[i] || rows->follows_stray[i];
        headers += rows->follows_header[i];
        breaks += is_break;
        size = is_break ? 1 : size + 1;
        longest = MAX(longest, size);
    }
    return (headers > 0 || breaks > 1) && longest > 1 && longest <= MAX_GPUS;
}

static bool has_rounds_of(const struct first_rows *rows, size_t size, double pause)
{
    size_t rounds = 0, fitting = 0;
    for (size_t first = 0; first + size < rows->count; first += size, rounds++) {
        int64_t longest = 0;
        for (size_t i = first + 1; i < first + size; i++)
            longest = MAX(longest, rows->spacings[i]);
        fitting += longest < LONGEST_INNER_SPACING &&
                   (double)rows->spacings[first + size] > pause * (double)longest;
    }
    return rounds >= 2 && 10 * fitting >= 9 * rounds;
}

/* The size of the smallest rounds that fit, or 0. In whole seconds, a fast log of one GPU looks
 * just like a round. */
static size_t smallest_round(const struct first_rows *rows, double pause)
{
    for (size_t size = 2; size <= MAX_GPUS && rows->has_times && rows->shows_fractions; size++)
        if (has_rounds_of(rows, size, pause))
            return size;
    return 0;
}

/* Whether nearly any so many rows hold one pause, wherever the rounds begin. */
static bool pauses_once_in(const struct first_rows *rows, size_t size)
{
    size_t stretches = 0, fitting = 0;
    for (size_t first = 1; first + size <= rows->count; first++, stretches++) {
        int64_t longest = 0, second = 0;
        for (size_t i = first; i < first + size; i++) {
            second = MAX(second, MIN(longest, rows->spacings[i]));
            longest = MAX(longest, rows->spacings[i]);
        }
        fitting += longest / PAUSE_BETWEEN_ROUNDS > second;
    }
    return rows->has_times && rows->shows_fractions && stretches > 0 &&
           10 * fitting >= 8 * stretches;
}

/* The usual time between rounds if it far exceeds those inside, else 0. Sorts the spacings. */
static int64_t clear_pause(struct first_rows *rows, size_t size)
{
    if (!rows->has_times || size < 2 || rows->count <= size)
        return 0;
    size_t count = rows->count - 1;
    int64_t *spacings = rows->spacings + 1;
    qsort(spacings, count, sizeof *spacings, compare_integers);
    int64_t pause = spacings[count - 1 - count / (2 * size)];
    int64_t inner = MAX(spacings[count / 4], rows->shows_fractions ? 50 * MILLISECOND : SECOND);
    return pause / CLEAR_PAUSE >= inner ? pause : 0;
}

/* 0 if the timestamps do not tell. Sorts the spacings. */
static size_t round_size_by_time(struct first_rows *rows)
{
    size_t size = smallest_round(rows, PAUSE_BETWEEN_ROUNDS);
    if (size)
        return size;
    /* Where the driver is slow, the rows of a round are nearly as far apart as the rounds. */
    size = smallest_round(rows, HINT_OF_A_PAUSE);
    if (size && rows->count > 8 * size)
        return 0;
    if (rows->count < 2)
        return 1;
    size_t count = rows->count - 1, outliers = count / 10;
    int64_t *spacings = rows->spacings + 1;
    qsort(spacings, count, sizeof *spacings, compare_integers);
    int64_t least = spacings[outliers], most = spacings[count - 1 - outliers];
    /* A few rows that come at once are more likely a single round. */
    bool is_steady =
        least > 0 && most / STEADY_SPREAD <= least && (count >= 16 || least >= 50 * MILLISECOND);
    return is_steady || least >= LONGEST_INNER_SPACING;
}

static bool find_round_size(struct log_rounds *rounds, struct first_rows *rows, bool are_dated,
                            struct text_list *notes, struct error *err)
{
    const char *reason =
        are_dated ? "as the lines with the time suggest" : "as the repeated headers suggest";
    rounds->size = are_dated ? round_size_by_dates(rows) : round_size_by_headers(rows);
    if (are_dated && !has_only_whole_rounds(rows, rounds->size, err))
        return false;
    rounds->follow_headers = rounds->size > 0;
    if (!rounds->size && rows->has_times) {
        reason = "as the timestamps suggest";
        rounds->size = round_size_by_time(rows);
        rounds->show_in_time = rounds->size > 1;
        rounds->pause = clear_pause(rows, rounds->size);
    } else if (!rounds->size) {
        if (has_short_stretches(rows))
            return error_set(err,
                             "no column tells GPUs apart, and the few rows between its headers "
                             "or other lines may be rounds of several GPUs, of which some may "
                             "lack one; " ASK_FOR_COUNT);
        reason = "since nothing suggests more";
        rounds->size = 1;
    }
    if (!rounds->size)
        return error_set(err, "no column tells GPUs apart, and the timestamps do not show whether "
                              "several take turns; " ASK_FOR_COUNT);
    text_list_printf(notes,
                     "No column tells GPUs apart. The rows were taken for %s%s, %s; if that is "
                     "wrong, use --gpu-count.",
                     units_counted((double)rounds->size, "GPU", "GPUs").text,
                     rounds->size > 1 ? " in turn" : "", reason);
    return true;
}

static void check_given_size(struct log_rounds *rounds, struct first_rows *rows,
                             struct text_list *notes)
{
    size_t shown = smallest_round(rows, PAUSE_BETWEEN_ROUNDS);
    if (shown && shown != rounds->size) {
        text_list_printf(notes, "The timestamps suggest %zu GPUs in turn, unlike --gpu-count.",
                         shown);
        return;
    }
    rounds->show_in_time = rounds->size > 1 && pauses_once_in(rows, rounds->size);
    rounds->pause = clear_pause(rows, rounds->size);
}

bool log_rounds_open(struct log_rounds *rounds, const struct log_parser *parser, size_t given_size,
                     struct text_list *notes, struct error *err)
{
    struct first_rows first_rows;
    *rounds = (struct log_rounds){.size = given_size};
    if (!read_first_rows(&first_rows, parser, err))
        return false;
    if (!given_size)
        return find_round_size(rounds, &first_rows, parser->has_dated_rounds, notes, err);
    if (parser->has_dated_rounds && given_size <= round_size_by_dates(&first_rows) &&
        !has_only_whole_rounds(&first_rows, given_size, err))
        return false;
    check_given_size(rounds, &first_rows, notes);
    return true;
}

static bool refuse_short_round(const struct log_rounds *rounds, const struct log_reading *reading,
                               struct error *err)
{
    return error_set(err,
                     "a row is missing shortly before line %" PRId64 ", and no column tells whose; "
                     "delete every round that does not have %zu rows, or correct --gpu-count",
                     reading->line, rounds->size);
}

/* A header or another line comes only between rounds. */
static bool fits_the_breaks(struct log_rounds *rounds, const struct log_reading *reading,
                            struct error *err)
{
    bool is_break = reading->follows_header || reading->follows_stray;
    if (rounds->turn > 0 && reading->follows_header)
        return refuse_short_round(rounds, reading, err);
    if (rounds->turn > 0 && is_break)
        return error_set(err,
                         "a line that is no reading comes in mid-round before line %" PRId64
                         ", so a GPU's row may be missing; delete every round that does not have "
                         "%zu rows, and such lines inside the others",
                         reading->line, rounds->size);
    if (rounds->turn > 0)
        return true;
    rounds->current_follows_break = is_break && rounds->row_count > 0;
    return reading->follows_header || !rounds->follow_headers ||
           error_set(err,
                     "line %" PRId64 " makes its round longer than those before, and no column "
                     "tells GPUs apart; split the log before that round",
                     reading->line);
}

/* The pause must come between the rounds, and not inside one. */
static bool stays_in_step(struct log_rounds *rounds, const struct log_reading *reading,
                          struct error *err)
{
    if ((!rounds->show_in_time && !rounds->pause) || reading->time == UNKNOWN)
        return true;
    int64_t spacing = reading->time - rounds->last_time;
    rounds->last_time = reading->time;
    if (rounds->turn > 0) {
        rounds->longest_inner_spacing = MAX(rounds->longest_inner_spacing, spacing);
        /* A delay as long as the usual pause is a round that ended early, not a slow driver. */
        return !rounds->pause || llabs(spacing - rounds->pause) > rounds->pause / 10 ||
               refuse_short_round(rounds, reading, err);
    }
    bool was_in_step = rounds->spacing_before >= rounds->longest_inner_spacing;
    rounds->out_of_step = was_in_step ? 0 : rounds->out_of_step + 1;
    rounds->spacing_before = spacing;
    rounds->longest_inner_spacing = 0;
    return rounds->out_of_step < MOST_ROUNDS_OUT_OF_STEP ||
           refuse_short_round(rounds, reading, err);
}

int64_t log_rounds_take(struct log_rounds *rounds, const struct log_reading *reading,
                        struct error *err)
{
    if (!fits_the_breaks(rounds, reading, err) || !stays_in_step(rounds, reading, err))
        return NOBODY;
    size_t turn = rounds->turn;
    rounds->turn = turn + 1 < rounds->size ? turn + 1 : 0;
    rounds->row_count++;
    return (int64_t)turn;
}

bool log_rounds_finish(const struct log_rounds *rounds, struct log_oddity strays,
                       struct text_list *notes, struct error *err)
{
    if (rounds->turn == 0)
        return true;
    bool is_only_last = rounds->show_in_time || rounds->pause || rounds->current_follows_break;
    if (is_only_last && rounds->row_count >= (int64_t)rounds->size) {
        text_list_printf(notes, "Left out the last round, which has only %zu of its %zu rows.",
                         rounds->turn, rounds->size);
        return true;
    }
    if (strays.count > 0)
        return error_set(err,
                         "line %" PRId64 " is no reading and the rows do not come out even, so "
                         "later ones may go to the wrong GPUs; delete every round of %zu rows "
                         "that is not whole",
                         strays.first_line, rounds->size);
    return error_set(err,
                     "the rows do not come out even in rounds of %zu, and nothing tells where one "
                     "is missing; delete the round that lacks it, which is the last %s if the "
                     "logger was stopped there",
                     rounds->size, units_counted((double)rounds->turn, "row", "rows").text);
}
