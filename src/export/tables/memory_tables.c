/*
 * The tables that set several amounts of memory side by side. Each amount is read at its own times,
 * and in a merged job by several runs. So all their levels are gathered first, as terms, and a
 * figure is then the sum of its terms at a mark or over a sample.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "export/tables/level.h"
#include "export/tables/table.h"
#include "export/tables/tables.h"

enum amount { HOST, MACHINE, JOB_TOTAL, DEVICE, JOB_SHARE, ALLOCATED, RESERVED, AMOUNT_COUNT };

static const enum metric_id metric_of[AMOUNT_COUNT] = {
    METRIC_TREE_MEMORY, METRIC_MACHINE_MEMORY, METRIC_TOTAL_MEMORY, METRIC_GPU_MEMORY,
    METRIC_JOB_MEMORY,  METRIC_ALLOCATED,      METRIC_RESERVED,
};

struct term {
    struct level level;
    size_t node;
    int64_t gpu;
    /* Beyond its rows, a run that has not begun before and has ended after these holds nothing. */
    int64_t born, ended;
};

struct terms {
    struct term *items;
    size_t count;
};

struct track {
    struct track_key key;
    size_t term, term_of_total; /* each a place plus one, or 0 */
};

struct moment {
    int64_t time;
    size_t order;
    double name, rank, pid, resident, allocated, reserved;
};

struct memory {
    const struct text_list *devices;
    struct table *table;
    struct track_table tracks; /* of the recording that is being read */
    struct terms of[AMOUNT_COUNT];
    size_t node_count;
    int64_t *sample_ends;
    size_t sample_count;
    struct moment *marks;
    size_t mark_count;
};

static size_t add_term(struct export_file *file, enum amount amount, int64_t gpu)
{
    struct terms *terms = &((struct memory *)file->state)->of[amount];
    const struct part *part = file->origin.role ? file->origin.role->part : NULL;
    struct term term = {.node = file->origin.node, gpu, INT64_MIN, NEVER};
    if (part && amount != MACHINE && amount != DEVICE) {
        term.born = part->start;
        term.ended =
            part->tally.has_end ? merge_later(part->tally.end.duration, part->start) : NEVER;
    }
    *ARRAY_APPEND(terms->items, terms->count) = term;
    return terms->count;
}

static bool is_added_up(const struct export_file *file, int64_t gpu)
{
    return text_list_has(((const struct memory *)file->state)->devices,
                         units_format("%zu:%" PRId64, file->origin.node, gpu).text);
}

static void take_reading(struct export_file *file, const struct flat_record *flat)
{
    struct memory *memory = file->state;
    enum amount amount = HOST;
    while (metric_of[amount] != flat->point->metric)
        amount++;
    size_t known = memory->tracks.count;
    struct track *track = track_table_get(
        &memory->tracks, (struct track_key){flat->gpu_number, flat->subject, flat->point->metric});
    if (memory->tracks.count > known && (amount != DEVICE || is_added_up(file, flat->gpu))) {
        track->term = add_term(file, amount, flat->gpu);
        /* That run's own total counts memory that is another run's. */
        if (amount == JOB_SHARE && file->origin.role && !file->origin.role->has_total)
            track->term_of_total = add_term(file, JOB_TOTAL, flat->gpu);
    }
    if (track->term)
        level_add(&memory->of[amount].items[track->term - 1].level, flat->point, flat->start,
                  flat->end);
    if (track->term_of_total)
        level_add(&memory->of[JOB_TOTAL].items[track->term_of_total - 1].level, flat->point,
                  flat->start, flat->end);
    /* The samples are the first run's, and after its end those of the runs that went on. */
    if (amount == HOST &&
        (!memory->sample_count || flat->end > memory->sample_ends[memory->sample_count - 1]))
        *ARRAY_APPEND(memory->sample_ends, memory->sample_count) = flat->end;
}

static void take_flat(struct export_file *file, const struct flat_record *flat)
{
    struct memory *memory = file->state;
    size_t order = memory->mark_count;
    if (flat->type == FLAT_READING)
        take_reading(file, flat);
    else if (flat->start != UNKNOWN)
        *ARRAY_APPEND(memory->marks, memory->mark_count) = (struct moment){
            flat->start,
            order,
            table_text(memory->table, flat->name),
            number_or_nan(flat->rank),
            number_or_nan(flat->pid),
            number_or_nan(flat->resident),
            number_or_nan(flat->allocated),
            number_or_nan(flat->reserved),
        };
}

static void begin_part(struct export_file *file)
{
    struct memory *memory = file->state;
    track_table_free(&memory->tracks);
    memory->node_count = file->origin.node_count;
}

/* Takes the amounts up to the given one. */
static void begin(struct export_file *file, const char *columns, enum amount last, unsigned types)
{
    struct memory *memory = alloc_zeroed(sizeof *memory);
    *memory = (struct memory){file->state, table_new(file, columns), {sizeof(struct track)}};
    memory->node_count = 1;
    file->state = memory;
    file->selection = (struct export_selection){.types = types, .to = NEVER};
    for (enum amount amount = HOST; amount <= last; amount++)
        file->selection.metrics[metric_of[amount]] = true;
}

static void end(struct memory *memory)
{
    table_end(memory->table);
    for (struct terms *terms = memory->of; terms < memory->of + AMOUNT_COUNT; terms++) {
        for (size_t i = 0; i < terms->count; i++)
            free(terms->items[i].level.rows);
        free(terms->items);
    }
    track_table_free(&memory->tracks);
    free(memory->sample_ends);
    free(memory->marks);
    free(memory);
}

/* For a sample, or with a start of UNKNOWN for a moment. A sum that lacks a term is unknown. */
static double sum_of(struct term *terms, size_t count, int64_t start, int64_t end)
{
    double sum = count > 0 ? 0 : (double)NAN;
    for (struct term *term = terms; term < terms + count; term++) {
        if (end < term->born || (start == UNKNOWN ? end : start) > term->ended)
            continue;
        sum += start == UNKNOWN ? level_near(&term->level, end)
                                : level_highest(&term->level, start, end);
    }
    return sum;
}

static double amount_at(struct memory *memory, enum amount amount, int64_t start, int64_t end)
{
    struct terms *terms = &memory->of[amount];
    bool lacks_one = (amount == DEVICE && terms->count < memory->devices->count) ||
                     (amount == MACHINE && terms->count < memory->node_count);
    return lacks_one ? (double)NAN : sum_of(terms->items, terms->count, start, end);
}

static double fullest(struct terms *terms, int64_t start, int64_t end)
{
    double highest = (double)NAN;
    for (size_t i = 0; i < terms->count; i++)
        highest = larger_known(highest, level_highest(&terms->items[i].level, start, end));
    return highest;
}

static void add_row(struct export_file *file, const struct moment *mark, int64_t start)
{
    struct memory *memory = file->state;
    double elapsed = seconds_of(mark->time);
    double cells[12] = {mark->name,      seconds_of(MAX(file->started_at, 0)) + elapsed,
                        elapsed,         mark->rank,
                        mark->pid,       mark->resident,
                        mark->allocated, mark->reserved};
    for (enum amount amount = HOST; amount <= DEVICE; amount++)
        cells[8 + amount] = amount_at(memory, amount, start, mark->time);
    table_add(memory->table, cells);
}

/* The fields of a Mark, in python/gputime/_tables.py. */
#define MARK_COLUMNS \
    "name:i time:d elapsed_s:d rank:d pid:d rss_bytes:d allocated_bytes:d reserved_bytes:d " \
    "host_memory_bytes:d machine_memory_bytes:d gpu_memory_bytes:d device_memory_bytes:d"

static void begin_marks(struct export_file *file, const struct run_record *run)
{
    (void)run;
    begin(file, MARK_COLUMNS, JOB_SHARE, 1 << FLAT_MARK);
}

static int earliest_first(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    return a->time != b->time ? ORDER_OF(a->time, b->time) : ORDER_OF(a->order, b->order);
}

static void add_marks(struct export_file *file)
{
    struct memory *memory = file->state;
    ARRAY_SORT(memory->marks, memory->mark_count, earliest_first);
    for (size_t i = 0; i < memory->mark_count; i++)
        add_row(file, &memory->marks[i], UNKNOWN);
}

static void end_marks(struct export_file *file)
{
    add_marks(file);
    end(file->state);
}

static void begin_samples(struct export_file *file, const struct run_record *run)
{
    (void)run;
    begin(file, MARK_COLUMNS, RESERVED, 0);
}

static void begin_memory(struct export_file *file, const struct run_record *run)
{
    (void)run;
    begin(file, MARK_COLUMNS, RESERVED, 1 << FLAT_MARK);
}

/* The samples follow the marks, and have the highest values since the sample before. */
static void end_memory(struct export_file *file)
{
    struct memory *memory = file->state;
    const double none = (double)NAN;
    add_marks(file);
    for (struct terms *terms = memory->of; terms < memory->of + AMOUNT_COUNT; terms++)
        for (size_t i = 0; i < terms->count; i++)
            terms->items[i].level.next = 0;
    for (size_t i = 0; i < memory->sample_count; i++) {
        int64_t start = i ? memory->sample_ends[i - 1] : 0, time = memory->sample_ends[i];
        struct moment sample = {time, 0, -1, none, none, none};
        sample.allocated = fullest(&memory->of[ALLOCATED], start, time);
        sample.reserved = fullest(&memory->of[RESERVED], start, time);
        add_row(file, &sample, start);
    }
    end(memory);
}

static void begin_ranges(struct export_file *file, const struct run_record *run)
{
    (void)run;
    begin(file, "metric:i node:d gpu:d least:d most:d", RESERVED, 0);
}

/* The extremes of several terms fall at different times, so those of their sum are sampled. */
static void add_range(struct memory *memory, enum amount amount, struct term *terms, size_t count)
{
    double least = count == 1 ? terms->level.least : (double)NAN;
    double most = count == 1 ? terms->level.most : (double)NAN;
    for (size_t i = 0; count > 1 && i < memory->sample_count; i++) {
        double sum =
            sum_of(terms, count, i ? memory->sample_ends[i - 1] : 0, memory->sample_ends[i]);
        least = -larger_known(-least, -sum);
        most = larger_known(most, sum);
    }
    table_add(memory->table,
              (double[]){table_text(memory->table, metrics[metric_of[amount]].name),
                         (double)terms->node, number_or_nan(terms->gpu), least, most});
}

static int by_device(const void *left, const void *right)
{
    const struct term *a = left, *b = right;
    return a->node != b->node ? ORDER_OF(a->node, b->node) : ORDER_OF(a->gpu, b->gpu);
}

/* A row for the hosts together, for each GPU, and for each allocator. */
static void end_ranges(struct export_file *file)
{
    struct memory *memory = file->state;
    for (enum amount amount = HOST; amount < AMOUNT_COUNT; amount++) {
        struct terms *terms = &memory->of[amount];
        ARRAY_SORT(terms->items, terms->count, by_device);
        for (size_t first = 0, next = 1; first < terms->count; first = next++) {
            while (next < terms->count && amount < ALLOCATED &&
                   (amount <= JOB_TOTAL || !by_device(&terms->items[first], &terms->items[next])))
                next++;
            add_range(memory, amount, &terms->items[first], next - first);
        }
    }
    end(memory);
}

#define TABLE(...) {__VA_ARGS__, .add_flat = take_flat, .begin_part = begin_part}

const struct export_format table_of_marks = TABLE("marks", .begin = begin_marks, .end = end_marks);
const struct export_format table_of_samples =
    TABLE("samples", .begin = begin_samples, .end = end_memory);
const struct export_format table_of_memory =
    TABLE("memory", .begin = begin_memory, .end = end_memory);
const struct export_format table_of_ranges =
    TABLE("ranges", .begin = begin_ranges, .end = end_ranges);
