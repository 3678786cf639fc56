#include "view/report/charts_json.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/mig.h"
#include "view/packed.h"

static int64_t position_of(const struct summary *summary, int64_t number, const char *uuid)
{
    for (size_t i = 0; i < summary->gpu_count && (uuid || number != UNKNOWN); i++) {
        const struct gpu_record *facts = &summary->gpus[i].tally->facts;
        if (uuid ? text_is_same(facts->uuid, uuid) : summary->gpus[i].chart_number == number)
            return (int64_t)i;
    }
    return UNKNOWN;
}

static void put_owner(struct json *json, const struct charts *charts, const struct charted *charted,
                      const struct summary *summary)
{
    const struct allocator_tally *allocator =
        probe_tally_allocator(&charts->probes, charted->subject);
    if (charted->node != NOBODY) {
        json_integer(json, "node", charted->node);
    } else if (charted->subject == NOBODY || group_is_of_mig(metrics[charted->metric].group)) {
        int64_t position = position_of(summary, charted->gpu, NULL);
        const struct gpu_tally *gpu = position == UNKNOWN ? NULL : summary->gpus[position].tally;
        json_integer(json, "gpu", position);
        for (size_t place = 0; gpu && place < gpu->instance_count; place++)
            if (gpu->instances[place]->mig.number == charted->subject)
                json_integer(json, "mig", (int64_t)place);
    } else if (charted->metric == METRIC_STEP_TIME) {
        json_integer(json, "phase", charted->subject);
    } else if (allocator) {
        json_integer(json, "gpu", position_of(summary, NOBODY, allocator->facts.gpu_uuid));
        json_integer(json, "rank", allocator->facts.rank);
    }
}

static void put_series(struct json *json, const struct charts *charts,
                       const struct summary *summary)
{
    json_open(json, "series", '[');
    for (const struct charted *at = charts->all; at < charts->all + charts->count; at++) {
        bool is_void =
            at->metric == METRIC_JOB_MEMORY && at->has_unlisted == charts->job_was_listed;
        if (is_void || at->series.count == 0)
            continue;
        json_open(json, NULL, '{');
        json_text(json, "metric", metrics[at->metric].name);
        put_owner(json, charts, at, summary);
        packed_series(json, &at->series, at->metric);
        json_close(json, '}');
    }
    json_close(json, ']');
}

enum { START, LENGTH, ALLOCATED, RESERVED, SPAN_COLUMNS, RANK = SPAN_COLUMNS, RESIDENT, COLUMNS };

/* Times are in microseconds, and -1 is unknown. */
static void put_annotations(struct json *json, const struct annotation *items, size_t count,
                            size_t columns)
{
    static const char *const keys[COLUMNS] = {"start",    "length", "allocated",
                                              "reserved", "rank",   "resident"};
    int64_t *values = alloc_zeroed((count + 1) * sizeof *values);
    for (size_t column = 0; column < columns; column++) {
        for (size_t i = 0; i < count; i++) {
            const struct annotation *item = &items[i];
            int64_t start = item->start / MICROSECOND, end = item->end / MICROSECOND;
            const int64_t all[COLUMNS] = {start,          end - start,   item->allocated,
                                          item->reserved, item->subject, item->resident};
            values[i] = MAX(all[column], -1);
        }
        packed_json(json, keys[column], values, count);
    }
    free(values);
}

/* A view of one phase's spans, which are the next in a sorted list. */
static struct annotations spans_of(const struct annotations *all, size_t *next, int64_t phase)
{
    size_t first = *next;
    while (*next < all->count && all->items[*next].subject == phase)
        ++*next;
    return (struct annotations){*next > first ? all->items + first : NULL, *next - first};
}

static void put_phases(struct json *json, const struct charts *charts)
{
    const struct probe_tally *probes = &charts->probes;
    size_t next_step = 0, next_turn = 0;
    json_open(json, "phases", '[');
    for (size_t number = 0; number < probes->phase_count; number++) {
        const struct phase_tally *known = probe_tally_phase(probes, (int64_t)number);
        struct annotations steps = spans_of(&charts->steps, &next_step, (int64_t)number);
        struct annotations turns = spans_of(&charts->turns, &next_turn, (int64_t)number);
        if (!known)
            continue;
        const struct phase_record *phase = &known->facts;
        json_open(json, NULL, '{');
        json_integer(json, "number", phase->number);
        json_integer(json, "rank", phase->rank);
        json_integer(json, "kind", phase->kind);
        json_text(json, "name", phase_counts_steps(phase->kind) ? NULL : phase->name);
        const struct annotations *spans = steps.count > 0 ? &steps : &turns;
        put_annotations(json, spans->items, spans->count, SPAN_COLUMNS);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(const struct annotation *const *)left)->name,
                  (*(const struct annotation *const *)right)->name);
}

/* Each name is written once. */
static void put_marks(struct json *json, const struct annotations *marks)
{
    const struct annotation **sorted =
        (const struct annotation **)alloc_zeroed((marks->count + 1) * sizeof(void *));
    int64_t *names = alloc_zeroed((marks->count + 1) * sizeof *names), name = -1;
    for (size_t i = 0; i < marks->count; i++)
        sorted[i] = &marks->items[i];
    qsort((void *)sorted, marks->count, sizeof(void *), by_name);

    json_open(json, "marks", '{');
    json_open(json, "names", '[');
    for (size_t i = 0; i < marks->count; i++) {
        if (i == 0 || strcmp(sorted[i - 1]->name, sorted[i]->name) != 0) {
            json_text(json, NULL, sorted[i]->name);
            name++;
        }
        names[sorted[i] - marks->items] = name;
    }
    json_close(json, ']');
    packed_json(json, "name", names, marks->count);
    put_annotations(json, marks->items, marks->count, COLUMNS);
    json_close(json, '}');
    free((void *)sorted);
    free(names);
}

static void put_events(struct json *json, const struct charts *charts,
                       const struct summary *summary)
{
    json_open(json, "events", '[');
    for (size_t i = 0; i < charts->event_count; i++) {
        const struct charted_event *event = &charts->events[i];
        json_open(json, NULL, '{');
        json_text(json, "kind", event->kind);
        json_number(json, "time", seconds_of(event->time), 6);
        json_integer(json, "gpu", position_of(summary, event->gpu, NULL));
        json_integer(json, "number", event->number);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void charts_json(struct json *json, const struct charts *charts, const struct summary *summary)
{
    const struct chart_peak *peak = charts_peak(charts);
    if (peak && peak->gpu != NOBODY) {
        json_open(json, "peak", '{');
        json_number(json, "time", seconds_of(peak->time), 6);
        json_integer(json, "gpu", position_of(summary, peak->gpu, NULL));
        json_close(json, '}');
    }
    json_open(json, "unchartedGpus", '[');
    for (size_t i = 0; i < summary->gpu_count; i++)
        if (summary->gpus[i].chart_number == UNKNOWN)
            json_integer(json, NULL, (int64_t)i);
    json_close(json, ']');
    json_integer(json, "rowsLeftOut", charts->rows_left_out);
    json_integer(json, "spansLeftOut", charts->steps.left_out + charts->turns.left_out);
    json_integer(json, "marksLeftOut", charts->marks.left_out);
    put_events(json, charts, summary);
    put_series(json, charts, summary);
    put_phases(json, charts);
    put_marks(json, &charts->marks);
}
