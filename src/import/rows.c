#include "import/rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

/* A spacing that is longer than both of these is a gap, in which nothing was logged. */
#define GAP_IN_PACES 10
#define SHORTEST_GAP (2 * SECOND)

/* A step back up to this is taken for a time server's correction, not for unsorted rows. */
#define HARMLESS_STEP_BACK (2 * SECOND)

/* Well within what a recording's times can hold. */
#define LONGEST_LOG (INT64_C(10) * 366 * 86400 * SECOND)

#define ADVISE_SPLIT "split the log before line %" PRId64 ", and import each part with its header"

/* Sends the held reading as one row for each group of metrics. */
static void release(struct log_rows *rows, int64_t gpu, int64_t duration)
{
    const struct held_reading *held = &rows->held[gpu];
    struct record record; /* not zeroed, which would take longer than filling it */
    struct row_record *row = &record.row;
    record.type = RECORD_ROW;
    row->gpu = gpu;
    row->process = NOBODY;
    row->start = held->start;
    row->end = held->start + duration;
    rows->end = MAX(rows->end, row->end);
    const struct log_value *at = held->values.items, *end = at + held->values.count;
    while (at < end) {
        unsigned count = 0;
        for (enum group group = at->group; at < end && at->group == group; at++)
            row->points[count++] = (struct point){at->metric, at->value, at->value, at->value};
        row->count = count;
        record_send(&rows->sink, &record);
    }
    if (rows->lists.gpus[gpu].count > 0)
        log_lists_send(&rows->lists, gpu, row->start, row->end, &rows->sink);
}

static void release_before(struct log_rows *rows, int64_t gpu, int64_t spacing, int64_t line)
{
    struct held_reading *held = &rows->held[gpu];
    int64_t longest = MAX(GAP_IN_PACES * held->pace, SHORTEST_GAP);
    /* A round without processes prints nothing, and the last ones did not hold their memory in it.
     */
    int64_t rounding = rows->parser->clock.shows_fractions ? 0 : SECOND;
    bool skips_round = rows->parser->sums_processes && spacing > held->pace * 7 / 4 + rounding;
    bool is_gap = (spacing > longest || skips_round) && held->pace > 0;
    release(rows, gpu, is_gap ? held->last_spacing : spacing);
    /* In whole seconds, a steady loop's spacings differ by one. */
    rows->early += spacing < held->last_spacing - held->last_spacing / 4 &&
                   (rows->parser->clock.shows_fractions || spacing != held->last_spacing - SECOND);
    if (!is_gap && spacing > 0)
        held->last_spacing = spacing;
    if (is_gap && gpu == 0)
        log_oddity_add(&rows->gaps, line);
    if (spacing == 0)
        log_oddity_add(&rows->repeats, line);
    /* The pace rises quickly, since the log may slow down, but one row can only halve it. */
    longest = skips_round ? held->pace + held->pace / 4 : longest;
    held->pace = held->pace > 0 ? CLAMP(spacing, held->pace / 2, longest) : spacing;
}

/* Sorting would mix the rows of two machines, so it is advised only for a log that runs backwards.
 */
static bool refuse_step_back(const struct log_rows *rows, const struct held_reading *held,
                             const struct log_reading *reading, int64_t step, struct error *err)
{
    const struct log_clock *clock = &rows->parser->clock;
    int64_t off_the_hour = llabs(step + held->last_spacing - 3600 * SECOND);
    bool may_be_autumn = clock->is_local && off_the_hour <= MAX(held->last_spacing, 60 * SECOND);
    struct error remedy;
    if (may_be_autumn && !clock->has_date)
        error_set(
            &remedy,
            "daylight saving may have ended there, which cannot be told since the log has no "
            "dates (dmon writes them with -o DT); space the rows evenly with --row-interval %.6g",
            seconds_of(held->last_spacing));
    else if (may_be_autumn)
        error_set(
            &remedy,
            "if daylight saving ended there, set TZ to the log's time zone; if not, " ADVISE_SPLIT,
            reading->first_line);
    else if (held->count == 1 && !reading->follows_header)
        error_set(&remedy,
                  "if the newest rows come first, sort them by time; if not, " ADVISE_SPLIT,
                  reading->first_line);
    else
        error_set(&remedy,
                  "most likely the logs of several machines were joined%s, or the clock was set "
                  "back; " ADVISE_SPLIT,
                  clock->has_date ? "" : ", or of several days, since it has no dates",
                  reading->first_line);
    return error_set(err, "line %" PRId64 ": the time goes back by %s; %s", reading->line,
                     units_duration(seconds_of(step)).text, remedy.text);
}

/* Where a label names the machine or the very card, a second machine is refused by that. */
static bool may_mix_machines(const struct log_rows *rows, const struct log_reading *reading)
{
    static const enum label labels[] = {LABEL_UUID, LABEL_SERIAL, LABEL_HOSTNAME};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (reading->labels[labels[i]].size > 0 && !cell_is_placeholder(reading->labels[labels[i]]))
            return false;
    const struct log_parser *parser = rows->parser;
    return !rows->counts_rows && !parser->checks_own_rhythm && !parser->origin[0] &&
           !parser->dates_host[0];
}

bool log_rows_add(struct log_rows *rows, int64_t gpu, const struct log_reading *reading,
                  struct error *err)
{
    struct held_reading *held = &rows->held[gpu];
    int64_t start = 0;
    if (!rows->counts_rows)
        start = reading->time - rows->first_time;
    else if (held->count > 0)
        start = held->start + rows->pace;
    if (start < held->start - HARMLESS_STEP_BACK)
        return refuse_step_back(rows, held, reading, held->start - start, err);
    if (start > LONGEST_LOG)
        return error_set(err, "line %" PRId64 " is over ten years after the first; correct it",
                         reading->line);
    start = MAX(start, held->start);
    if (held->count > 0 && may_mix_machines(rows, reading))
        rhythm_add(&held->rhythm, start - held->start, rows->parser->clock.shows_fractions,
                   &reading->values);
    if (held->count > 0)
        release_before(rows, gpu, start - held->start, reading->line);
    else
        held->pace = held->last_spacing = MAX(rows->pace, rows->first_pace);
    held->count++;
    held->start = start;
    held->values.count = reading->values.count;
    memcpy(held->values.items, reading->values.items,
           reading->values.count * sizeof *reading->values.items);
    if (reading->listed_count > 0 || rows->lists.gpus[gpu].count > 0)
        log_lists_take(&rows->lists, gpu, reading, &rows->sink);
    rows->count++;
    return true;
}

bool log_rows_finish(struct log_rows *rows, size_t dropped, struct text_list *notes,
                     struct error *err)
{
    rows->count -= (int64_t)dropped;
    if (rows->repeats.count > rows->count / 10 && !rows->parser->has_harmless_repeats)
        return log_refuse_repeats(rows->repeats, rows->held[0].count, rows->held[0].start, err);
    for (const struct held_reading *held = rows->held; held < rows->held + MAX_GPUS; held++) {
        size_t loops = rhythm_loop_count_with_values(&held->rhythm);
        if (loops > 1)
            return log_refuse_loops(loops, "log the uuid too and `grep` for one machine's",
                                    held->count, held->start, err);
    }
    struct log_oddity returns = rows->lists.returns;
    if (returns.count > MAX(2, rows->count / 20) && !rows->parser->sums_processes)
        return error_set(err,
                         "line %" PRId64 " has a process that its GPU's table before lacks and an "
                         "earlier one has, one of %s, so the log most likely mixes several "
                         "machines; give each a file of its own, or label the lines with `srun -l`",
                         returns.first_line, units_count((double)returns.count).text);
    for (int64_t gpu = (int64_t)dropped; gpu < MAX_GPUS; gpu++)
        if (rows->held[gpu].count > 0)
            release(rows, gpu, rows->held[gpu].last_spacing);
    /* Of three machines' rows sorted by time, one in three is early; of two machines', half. */
    if (rows->early >= 10 && rows->early > rows->count / 4 && !rows->parser->has_rough_times)
        text_list_printf(notes,
                         "The readings of one GPU are spaced unevenly throughout. If the log "
                         "mixes several machines, import each one's rows apart.");
    if (rows->gaps.count > 0)
        text_list_printf(notes,
                         "The log has %s, the first before line %" PRId64
                         ". Means cover only the time that was logged.",
                         units_counted((double)rows->gaps.count, "gap", "gaps").text,
                         rows->gaps.first_line);
    return true;
}
