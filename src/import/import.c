#include "import/import.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/units.h"
#include "import/gpus.h"
#include "import/recognize.h"
#include "import/rows.h"
#include "os/os.h"

#define PACE_SPACINGS 63
#define FIRST_SPACINGS 5

/* A table that is printed only at a job's start and end stands for this long. */
#define SNAPSHOT_DURATION SECOND
#define LONGEST_PACE_OF_TWO (60 * SECOND)

const double import_steps[METRIC_COUNT] = {
    [METRIC_GPU_UTILIZATION] = 0.01,
    [METRIC_GPU_MEMORY_ACTIVITY] = 0.01,
    [METRIC_GPU_FAN] = 0.01,
    [METRIC_GPU_POWER] = 0.01,
    [METRIC_GPU_POWER_LIMIT] = 0.01,
    [METRIC_GPU_TEMPERATURE] = 0.001,
    [METRIC_GPU_MEMORY_TEMPERATURE] = 0.001,
};

struct importer {
    struct log_parser *parser;
    struct log_gpus gpus;
    struct log_rows rows;
};

/* 0 without any. Sorts them. */
static int64_t median_of(int64_t *spacings, size_t count)
{
    qsort(spacings, count, sizeof *spacings, compare_integers);
    return count > 0 ? MIN(spacings[(count - 1) / 2], 366 * INT64_C(86400) * SECOND) : 0;
}

/* By the spacings of the first GPU's readings in the head. */
static void find_pace(struct importer *importer)
{
    struct log_parser *ahead = log_parser_ahead(importer->parser);
    struct log_gpus gpus = importer->gpus; /* a copy that has met no GPU yet */
    struct log_reading reading;
    struct error ignored;
    int64_t spacings[PACE_SPACINGS], last = UNKNOWN, gpu = 0;
    size_t count = 0;
    while (count < PACE_SPACINGS && gpu != NOBODY && log_parser_next(ahead, &reading, &ignored)) {
        gpu = log_gpus_find(&gpus, &reading, ahead->decimal_mark, &ignored);
        if (gpu != 0)
            continue;
        if (last != UNKNOWN && reading.time > last)
            spacings[count++] = reading.time - last;
        last = reading.time;
    }
    log_gpus_free(&gpus);
    free(ahead);
    if (importer->parser->may_be_snapshots &&
        (count == 0 || (count == 1 && spacings[0] > LONGEST_PACE_OF_TWO)))
        return;
    importer->rows.first_pace = median_of(spacings, MIN(count, FIRST_SPACINGS));
    importer->rows.pace = median_of(spacings, count);
}

struct record import_run_record(const struct import_plan *plan, int64_t started_at,
                                int64_t interval)
{
    return (struct record){
        .type = RECORD_RUN,
        .run = {.id = plan->id,
                .version = GPUTIME_VERSION,
                .command = plan->command,
                .tags = plan->tags,
                .started_at = started_at,
                .mode = RUN_IMPORTED,
                .interval = interval,
                .pid = UNKNOWN,
                .host_memory = UNKNOWN,
                .cpu_count = UNKNOWN,
                .recorder_pid = UNKNOWN,
                .recorder_started = UNKNOWN,
                .has_hooks = UNKNOWN,
                .price = UNKNOWN},
    };
}

struct record import_end_record(int64_t duration)
{
    return (struct record){
        .type = RECORD_END,
        .end = {duration, UNKNOWN, UNKNOWN, DETACHED_AT_END_OF_LOG, UNKNOWN, UNKNOWN, UNKNOWN},
    };
}

/* It stays in the recording, since the figure would pass for the device's own. */
static void tell_of_sum(const struct importer *importer, struct text_list *notes)
{
    struct record record = record_event(EVENT_PROBLEM, 0, NOBODY);
    record.event.name = PROBLEM_ONLY_PROCESSES;
    record.event.text = importer->gpus.is_sum_of_all
                            ? "The log lists only processes, and not their GPUs. The memory is "
                              "their sum over all GPUs."
                            : "The log lists only processes. A GPU's memory is their sum, and the "
                              "device may have held more.";
    record_send(&importer->gpus.sink, &record);
    text_list_printf(notes, "%s", record.event.text);
}

static void begin_run(struct importer *importer, const struct log_reading *first,
                      struct import_result *result)
{
    const struct import_plan *plan = importer->parser->plan;
    const struct log_clock *clock = &importer->parser->clock;
    importer->rows.first_time = first->time;
    result->started_at = clock->has_date ? first->time : UNKNOWN;
    if (clock->has_date && clock->is_local) {
        char zone[32];
        os_format_time(zone, sizeof zone, "%Z", first->time, true);
        text_list_printf(
            &result->notes,
            "The timestamps name no certain time zone, and were read as %s; TZ sets another.",
            zone);
    }

    struct slice host = first->labels[LABEL_HOSTNAME];
    char *hostname = text_format("%.*s", (int)MIN(host.size, 255), host.at);
    struct record record = import_run_record(
        plan, result->started_at, importer->rows.pace > 0 ? importer->rows.pace : UNKNOWN);
    record.run.hostname = *hostname && !cell_is_placeholder(host) ? hostname : NULL;
    record_send(&importer->gpus.sink, &record);
    free(hostname);
    if (importer->rows.pace == 0 && importer->parser->may_be_snapshots) {
        importer->rows.pace = SNAPSHOT_DURATION;
        text_list_printf(&result->notes, "It has only single tables. Each was taken to last a "
                                         "second, and says nothing of the time around it.");
    }
    if (importer->parser->sums_processes)
        tell_of_sum(importer, &result->notes);
}

/* Timestamps that were cut to minutes still tell how long the log is. */
static void check_row_interval(const struct importer *importer, struct text_list *notes)
{
    const struct log_clock *clock = &importer->parser->clock;
    const struct log_rows *rows = &importer->rows;
    if (!rows->counts_rows || rows->first_time == UNKNOWN)
        return;
    double stamped = seconds_of(clock->last - rows->first_time), counted = seconds_of(rows->end);
    double slack = counted / 10 + seconds_of(rows->pace) + (clock->shows_fractions ? 0 : 60);
    if (stamped >= 0 && fabs(stamped - counted) > slack)
        text_list_printf(
            notes,
            "The timestamps span %s, but --row-interval makes it %s, and the energy with it.",
            units_duration(stamped).text, units_duration(counted).text);
}

static bool convert(struct importer *importer, struct import_result *result, struct error *err)
{
    struct log_parser *parser = importer->parser;
    struct log_reading reading;
    while (log_parser_next(parser, &reading, err)) {
        if (importer->rows.count == 0)
            begin_run(importer, &reading, result);
        int64_t gpu = log_gpus_find(&importer->gpus, &reading, parser->decimal_mark, err);
        if (gpu == NOBODY || !log_rows_add(&importer->rows, gpu, &reading, err))
            return false;
    }
    if (parser->has_failed || !log_parser_finish(parser, &result->notes, err) ||
        !log_rounds_finish(&importer->gpus.rounds, parser->stray_lines, &result->notes, err) ||
        !log_rows_finish(&importer->rows, importer->gpus.rounds.turn, &result->notes, err))
        return false;
    check_row_interval(importer, &result->notes);

    result->readings = importer->rows.count;
    result->gpu_count = importer->gpus.count;
    result->duration = (importer->rows.end + MILLISECOND / 2) / MILLISECOND * MILLISECOND;
    struct record end = import_end_record(result->duration);
    record_send(&importer->gpus.sink, &end);
    return true;
}

bool import_log(const struct import_plan *plan, struct record_sink sink,
                struct import_result *result, struct error *err)
{
    *result = (struct import_result){.started_at = UNKNOWN};
    struct log_parser *parser = log_recognize(plan, err);
    if (!parser)
        return false;
    struct importer *importer = alloc_zeroed(sizeof *importer);
    importer->rows.parser = importer->parser = parser;
    bool ok = log_gpus_open(&importer->gpus, parser, plan->gpu_count, &result->notes, err);
    if (ok) {
        importer->rows.counts_rows = plan->row_interval > 0;
        importer->rows.pace = plan->row_interval;
        if (!importer->rows.counts_rows)
            find_pace(importer);
        importer->gpus.sink = importer->rows.sink = sink;
        ok = convert(importer, result, err);
    }
    log_gpus_free(&importer->gpus);
    log_lists_free(&importer->rows.lists);
    log_lines_free(&parser->lines);
    free(parser);
    free(importer);
    return ok;
}
