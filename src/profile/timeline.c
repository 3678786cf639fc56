#include "profile/timeline.h"

#include <stdlib.h>

#include "base/alloc.h"

#define MOST_STREAMS_COUNTED 256

/* How much of each cell each group fills. */
struct canvas {
    struct interval span;
    double cells[TIMELINE_CELLS][CATEGORY_COUNT];
};

static void paint(struct canvas *canvas, struct interval when, size_t group)
{
    struct interval span = canvas->span;
    double scale = TIMELINE_CELLS / (double)(span.end - span.start);
    double start = (double)(CLAMP(when.start, span.start, span.end) - span.start) * scale;
    double end = (double)(CLAMP(when.end, span.start, span.end) - span.start) * scale;
    for (size_t cell = (size_t)start; (double)cell < end && cell < TIMELINE_CELLS; cell++)
        canvas->cells[cell][group] += MIN(end, (double)cell + 1) - MAX(start, (double)cell);
}

/* Also clears the canvas. */
static void add_row(struct step_timeline *timeline, struct canvas *canvas, int64_t stream)
{
    struct timeline_row *row = &timeline->rows[timeline->row_count++];
    double total = 0;
    for (size_t cell = 0; cell < TIMELINE_CELLS; cell++) {
        const double *groups = canvas->cells[cell];
        size_t largest = 0;
        double full = 0;
        for (size_t group = 0; group < CATEGORY_COUNT; group++) {
            full += groups[group];
            largest = groups[group] > groups[largest] ? group : largest;
        }
        full = MIN(full, 1);
        total += full;
        row->cells[2 * cell] = (char)('a' + largest);
        row->cells[2 * cell + 1] = (char)('0' + MAX(nearest_integer(full * FULL_CELL), full > 0));
    }
    row->stream = stream;
    row->total = nearest_integer(total / TIMELINE_CELLS * (double)MIN(timeline->span, NEVER / 2));
    memset(canvas->cells, 0, sizeof canvas->cells);
}

struct stream_time {
    int64_t stream;
    double time;
};

static int busiest_first(const void *left, const void *right)
{
    const struct stream_time *a = left, *b = right;
    int order = ORDER_OF(b->time, a->time);
    return order ? order : ORDER_OF(a->stream, b->stream);
}

/* From where the step before it ends on the device to its own end there. */
static struct interval span_of_step(const struct workload *load, const struct work *works,
                                    size_t count, struct interval whole)
{
    struct interval span = {whole.start, whole.start};
    int64_t first = whole.end;
    for (const struct work *work = works; work < works + count; work++) {
        int64_t launched = work_time_on_host(work);
        if (launched < load->middle_step.start)
            span.start = MAX(span.start, work->end);
        if (interval_has(load->middle_step, launched)) {
            first = MIN(first, work->start);
            span.end = MAX(span.end, work->end);
        }
    }
    span.start = MIN(span.start, first);
    return span.end > span.start ? span : whole;
}

void step_timeline_draw(struct step_timeline *timeline, const struct workload *load,
                        const struct work *works, size_t count, const struct idleness *idleness)
{
    struct canvas *canvas = alloc_zeroed(sizeof *canvas);
    struct interval span = canvas->span = span_of_step(load, works, count, idleness->span);
    timeline->span = span.end - span.start;

    struct stream_time streams[MOST_STREAMS_COUNTED];
    size_t stream_count = 0;
    for (const struct work *work = works; work < works + count; work++) {
        if (work->end <= span.start || work->start >= span.end)
            continue;
        size_t at = 0;
        while (at < stream_count && streams[at].stream != work->stream)
            at++;
        if (at == stream_count && at < MOST_STREAMS_COUNTED)
            streams[stream_count++] = (struct stream_time){work->stream};
        if (at < stream_count)
            streams[at].time += (double)(work->end - work->start);
    }
    qsort(streams, stream_count, sizeof *streams, busiest_first);

    for (size_t i = 0; i < MIN(stream_count, MOST_TIMELINE_STREAMS); i++) {
        for (const struct work *work = works; work < works + count; work++)
            if (work->stream == streams[i].stream)
                paint(canvas, (struct interval){work->start, work->end}, work->meaning.category);
        add_row(timeline, canvas, streams[i].stream);
    }
    for (size_t i = 0; i < idleness->gap_count; i++)
        paint(canvas, idleness->gaps[i].when, idleness->gaps[i].cause);
    add_row(timeline, canvas, UNKNOWN);
    free(canvas);
}
