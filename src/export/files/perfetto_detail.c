/*
 * The viewer holds a whole trace in memory, at several times the size of its JSON. So a long run
 * gets longer readings, which keep their extremes, and of its steps and phases only the longest.
 */
#include "export/files/perfetto_detail.h"

#include "export/files/source.h"
#include "os/os.h"

/* Each takes about 120 bytes. */
#define MOST_READINGS 500000
#define MOST_SPANS 300000
#define MOST_MARKS 300000

/* The lengths to choose from, in seconds. */
static const double lengths[] = {0,   1e-4, 2e-4, 5e-4, 1e-3, 2e-3,  5e-3,  0.01,  0.02,  0.05, 0.1,
                                 0.2, 0.5,  1,    2,    5,    10,    20,    30,    60,    120,  300,
                                 600, 1200, 1800, 3600, 7200, 14400, 43200, 86400, 604800};

struct counter {
    struct track_key key;
    struct point last;
    int64_t start, end, change_count;
};

/* The arrays say how many there would be with each of the lengths. */
struct census {
    struct track_table counters;
    double readings[COUNT_OF(lengths)];
    int64_t spans[COUNT_OF(lengths)], marks;
};

static void count_flat(struct export_file *file, const struct flat_record *flat)
{
    struct census *census = file->state;
    census->marks += flat->type == FLAT_MARK;
    if (flat->type == FLAT_STEP || flat->type == FLAT_PHASE) {
        double seconds = seconds_of(flat->end - flat->start);
        for (size_t i = 0; i < COUNT_OF(lengths) && lengths[i] <= seconds; i++)
            census->spans[i]++;
    }
    if (flat->type != FLAT_READING)
        return;
    const struct point *point = flat->point;
    struct counter *counter = track_table_get(
        &census->counters, (struct track_key){flat->gpu_number, flat->subject, point->metric});
    if (counter->change_count == 0)
        counter->start = flat->start;
    /* A sum is shown as a rate, which changes with the length of its row. */
    counter->change_count += counter->change_count == 0 || counter->last.value != point->value ||
                             counter->last.min != point->min || counter->last.max != point->max ||
                             (metrics[point->metric].reduction == REDUCE_SUM && point->value != 0);
    counter->last = *point;
    counter->end = flat->end;
}

static void add_up_counters(struct export_file *file)
{
    struct census *census = file->state;
    for (size_t place = 0; place < census->counters.count; place++) {
        const struct counter *counter = track_table_at(&census->counters, place);
        double changes = (double)counter->change_count;
        double seconds = seconds_of(counter->end) - seconds_of(counter->start);
        census->readings[0] += changes;
        /* A change within a reading shows in that one and in the next. */
        for (size_t i = 1; i < COUNT_OF(lengths); i++)
            census->readings[i] += MIN(2 * changes, seconds / lengths[i] + 1);
    }
    track_table_free(&census->counters);
}

static const struct export_format counting = {
    .add_flat = count_flat,
    .end = add_up_counters,
    .begin_part = add_up_counters,
};

static void remark(struct export_file *file, const char *what, double seconds)
{
    buffer_printf(&file->remark, "%s%s%s",
                  file->remark.size ? ", and " : "so that Perfetto can open it, the trace has ",
                  what, seconds > 0 ? units_short_duration(seconds).text : "");
}

bool perfetto_choose_detail(struct export_file *file, struct export_source *source,
                            struct error *err)
{
    struct export_selection *selection = &file->selection;
    /* A pipe can be read only once. */
    if (selection->has_every || !os_file_status(source->path).is_regular)
        return true;
    struct census census = {{sizeof(struct counter)}};
    struct export_file trial = export_file_start(&counting);
    trial.selection = *selection;
    trial.state = &census;
    if (!export_source_read(source, &trial, err))
        return false;

    size_t reading = 0, span = 0, last = COUNT_OF(lengths) - 1;
    while (reading < last && census.readings[reading] > MOST_READINGS)
        reading++;
    while (span < last && census.spans[span] > MOST_SPANS)
        span++;
    selection->every = nearest_integer(lengths[reading] * SECOND);
    selection->shortest_span = nearest_integer(lengths[span] * SECOND);
    if (reading > 0)
        remark(file, "readings, with their peaks, for each ", lengths[reading]);
    if (span > 0)
        remark(file, "only the steps and phases of at least ", lengths[span]);
    if (census.marks > MOST_MARKS) {
        selection->types &= ~(1u << FLAT_MARK);
        remark(file, "no marks", 0);
    }
    if (file->remark.size > 0)
        buffer_add_text(&file->remark,
                        "; --from and --to give a part in more detail, and --every 0 gives all");
    return true;
}
