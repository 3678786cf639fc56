/* The tables that have a row for each flat record of some type. */
#include <stdlib.h>

#include "base/alloc.h"
#include "export/tables/table.h"
#include "export/tables/tables.h"

/* Texts are looked up once, and not for each of millions of rows. */
struct readings {
    struct table *table;
    double names[METRIC_COUNT], units[METRIC_COUNT], hostname, phase;
};

static void look_up_hostname(struct export_file *file)
{
    struct readings *readings = file->state;
    readings->hostname = table_text(readings->table, file->hostname);
}

static void begin_metrics(struct export_file *file, const struct run_record *run)
{
    struct readings *readings = file->state = alloc_zeroed(sizeof *readings);
    (void)run;
    readings->table = table_new(file, "metric:i gpu:f rank:f pid:d phase:i start_s:d end_s:d "
                                      "value:d min:d max:d unit:i mig:f hostname:i");
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        readings->names[id] = table_text(readings->table, metrics[id].name);
        readings->units[id] = table_text(readings->table, metrics[id].unit);
    }
    look_up_hostname(file);
}

static void add_reading(struct export_file *file, const struct flat_record *flat)
{
    struct readings *readings = file->state;
    const struct point *point = flat->point;
    if (!point)
        return;
    if (!flat->continues_row)
        readings->phase =
            table_text(readings->table, flat->phase_kind == UNKNOWN ? NULL : flat->name);
    table_add(readings->table,
              (double[]){readings->names[point->metric], number_or_nan(flat->gpu),
                         number_or_nan(flat->rank), number_or_nan(flat->pid), readings->phase,
                         seconds_of(flat->start), seconds_of(flat->end), point->value, point->min,
                         point->max, readings->units[point->metric], number_or_nan(flat->mig),
                         readings->hostname});
}

static void end_metrics(struct export_file *file)
{
    table_end(((struct readings *)file->state)->table);
    free(file->state);
}

const struct export_format table_of_metrics = {
    .name = "metrics",
    .begin = begin_metrics,
    .add_flat = add_reading,
    .end = end_metrics,
    .begin_part = look_up_hostname,
};

static void begin_spans(struct export_file *file, const struct run_record *run)
{
    (void)run;
    file->selection =
        (struct export_selection){.types = 1 << FLAT_STEP | 1 << FLAT_PHASE, .to = NEVER};
    file->state = table_new(file, "name:i source:i is_step:d rank:d thread:d start_s:d "
                                  "duration_s:d allocated_before_bytes:d reserved_before_bytes:d "
                                  "allocated_after_bytes:d reserved_after_bytes:d");
}

static void add_span(struct export_file *file, const struct flat_record *flat)
{
    const struct span_record *span = &flat->record->span;
    bool is_step = flat->type == FLAT_STEP;
    if (!is_step && !flat->name)
        return;
    table_add(file->state,
              (double[]){table_text(file->state, is_step ? "step" : flat->name),
                         table_text(file->state, phase_kind_name(flat->phase_kind)), is_step,
                         number_or_nan(flat->rank), number_or_nan(flat->thread),
                         seconds_of(flat->start), seconds_of(flat->end - flat->start),
                         number_or_nan(span->allocated_before),
                         number_or_nan(span->reserved_before), number_or_nan(span->allocated_after),
                         number_or_nan(span->reserved_after)});
}

static void end_spans(struct export_file *file)
{
    table_end(file->state);
}

const struct export_format table_of_spans = {
    .name = "spans",
    .begin = begin_spans,
    .add_flat = add_span,
    .end = end_spans,
};
