/*
 * The tables that plain `nvidia-smi` prints, with -l or in a shell's loop, also amid a job's
 * output:
 *
 *     Tue Mar  4 10:00:00 2025
 *     | NVIDIA-SMI 550.54.15   Driver Version: 550.54.15   CUDA Version: 12.4 |
 *     |   0  Tesla T4          On | 00000000:01:00.0 Off |                  0 |
 *     | N/A  40C  P0    30W / 70W |   1000MiB / 15360MiB |    20%     Default |
 *     | Processes:                                                            |
 *     |   0   N/A  N/A   1234   C   python                             990MiB |
 *
 * A table lists the processes after all of its GPUs, so it is read whole before its first reading
 * is given. Lines that are not its own are passed over.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "import/date_line.h"
#include "import/kinds.h"
#include "import/rhythm.h"
#include "import/smi_lines.h"

enum section { OUTSIDE, IN_GPUS, IN_PROCESS_HEADINGS, IN_PROCESSES };

struct table_gpu {
    int64_t line;
    struct kept_labels labels;
    struct log_values values;
    size_t listed_count;
};

struct table_time {
    struct date_line text;
    int64_t line; /* 0 if there is none */
};

struct smi_table {
    struct log_columns columns;
    struct table_time next_time, time;
    bool has_own_times;
    char line_before[256]; /* the last one that is not of a table; it may be `date`'s */
    char origin_before[48];
    int64_t line_before_number;
    char driver[32], errors[16];
    enum section section;
    unsigned open_names; /* the GPUs' first lines since the last figures or border */
    struct table_gpu gpus[MAX_GPUS + 1];
    size_t gpu_count, given_count, given_listed;
    struct log_listed listed[MAX_LISTED]; /* in the order of their GPUs */
    size_t listed_count;

    /* For tables that come faster than their timestamps change. */
    int64_t step, last_second, last_pid, place_in_second;
    struct log_oddity repeats;
    int64_t repeats_of_one_machine, tables_of_one_machine; /* with a process of the one before */
    struct rhythm rhythm;

    int64_t table_count;
    struct log_oddity damaged, untimed, unlisted;
};

static struct table_gpu *gpu_with_index(struct smi_table *table, struct slice index)
{
    for (struct table_gpu *gpu = table->gpus; gpu < table->gpus + table->gpu_count; gpu++)
        if (slice_equals(index, gpu->labels.texts[LABEL_INDEX]))
            return gpu;
    return NULL;
}

/* Ends a GPU whose second line has not come. */
static void close_names(struct smi_table *table)
{
    for (; table->open_names > 0; table->open_names--)
        log_oddity_add(&table->damaged, table->gpus[table->gpu_count].line);
}

static void take_name(struct log_parser *parser, const struct smi_line *line)
{
    struct smi_table *table = (void *)parser->state;
    struct table_gpu *gpu = &table->gpus[table->gpu_count];
    table->open_names++;
    gpu->line = parser->lines.number;
    gpu->listed_count = 0;
    kept_label_set(&gpu->labels, LABEL_INDEX, line->index);
    kept_label_set(&gpu->labels, LABEL_NAME, line->text);
    kept_label_set(&gpu->labels, LABEL_BUS_ID, line->bus_id);
    kept_label_set(&gpu->labels, LABEL_DRIVER, slice_of(table->driver));
    cell_copy(table->errors, sizeof table->errors, line->figures[SMI_ECC]);
}

/* The figures name no GPU, so they count only right after the one line that does. */
static bool take_figures(struct log_parser *parser, struct smi_line *line, struct error *err)
{
    struct smi_table *table = (void *)parser->state;
    struct table_gpu *gpu = &table->gpus[table->gpu_count];
    if (table->open_names != 1) {
        table->open_names = 0;
        log_oddity_add(&table->damaged, parser->lines.number);
        return true;
    }
    if (table->gpu_count == MAX_GPUS)
        return error_set(err, "line %" PRId64 ": the table has more than %d GPUs", gpu->line,
                         MAX_GPUS);
    table->open_names = 0;
    table->gpu_count++;
    kept_label_set(&gpu->labels, LABEL_MEMORY_TOTAL, line->memory_total);
    line->figures[SMI_ECC] = slice_of(table->errors);
    for (size_t i = 0; i < SMI_FIGURE_COUNT; i++)
        line->figures[i] = line->figures[i].size > 0 ? line->figures[i] : slice_of("");
    return log_parser_read_values(parser, table->columns.measured, table->columns.measured_count,
                                  line->figures, &gpu->values, err);
}

static void take_listed(struct log_parser *parser, const struct smi_line *line)
{
    struct smi_table *table = (void *)parser->state;
    struct table_gpu *gpu = gpu_with_index(table, line->index);
    if (!gpu)
        return;
    if (table->listed_count == MAX_LISTED) {
        log_oddity_add(&table->unlisted, parser->lines.number);
        return;
    }
    size_t later = 0;
    for (const struct table_gpu *at = gpu + 1; at < table->gpus + table->gpu_count; at++)
        later += at->listed_count;
    struct log_listed *place = &table->listed[table->listed_count++ - later];
    memmove(place + 1, place, later * sizeof *place);
    *place = line->listed;
    gpu->listed_count++;
}

static void begin_table(struct smi_table *table)
{
    close_names(table);
    table->section = IN_GPUS;
    table->time = table->next_time;
    /* A loop may print `date` in place of the table's first line, or a job may write after it. */
    struct slice before = slice_of(table->line_before);
    struct date_line found;
    if ((!table->has_own_times && date_line_find(before, &found) && found.time[0]) ||
        (!table->time.line && date_line_read(date_line_last_ctime(before), &found)))
        table->time = (struct table_time){found, table->line_before_number};
    if (table->time.line == table->line_before_number)
        date_line_name_host(&table->time.text, slice_of(table->origin_before));
    table->next_time.line = 0;
    table->line_before[0] = '\0';
}

/* Besides its banner, a GPU's line shows a new table, in case that the banner is damaged. */
static bool begins_table(struct smi_table *table, const struct smi_line *line)
{
    return line->type == SMI_DRIVER ||
           (line->type == SMI_GPU_NAME &&
            (table->section != IN_GPUS || gpu_with_index(table, line->index)));
}

static bool take_line(struct log_parser *parser, struct smi_line *line, struct error *err)
{
    struct smi_table *table = (void *)parser->state;
    switch (line->type) {
    case SMI_TIME:
        if (date_line_read(line->text, &table->next_time.text)) {
            table->next_time.line = parser->lines.number;
            table->has_own_times = true;
        }
        return true;
    case SMI_BORDER:
        close_names(table);
        table->section = table->section == IN_PROCESSES ? OUTSIDE : table->section;
        return true;
    case SMI_END_OF_HEADINGS:
        table->section = table->section == IN_PROCESS_HEADINGS ? IN_PROCESSES : table->section;
        return true;
    case SMI_PROCESS_HEADING:
        table->section = table->section == IN_GPUS ? IN_PROCESS_HEADINGS : table->section;
        return true;
    case SMI_DRIVER:
        cell_copy(table->driver, sizeof table->driver, line->text);
        return log_parser_check_origin(parser, err);
    case SMI_GPU_NAME:
        take_name(parser, line);
        return log_parser_check_origin(parser, err);
    case SMI_GPU_FIGURES:
        return table->section != IN_GPUS ||
               (log_parser_check_origin(parser, err) && take_figures(parser, line, err));
    case SMI_INSTANCE:
    case SMI_PROCESS:
        if (table->section == (line->type == SMI_PROCESS ? IN_PROCESSES : IN_GPUS))
            take_listed(parser, line);
        return true;
    default:
        return true;
    }
}

/* Reads up to the next table's start. False at the end, and after a failure. */
static bool read_table(struct log_parser *parser, struct error *err)
{
    struct smi_table *table = (void *)parser->state;
    struct slice text;
    struct smi_line line;
    table->gpu_count = table->given_count = table->listed_count = table->given_listed = 0;
    while (!parser->has_failed && log_lines_next(&parser->lines, &text)) {
        smi_line_read(text, &line);
        if (line.type == SMI_OTHER && cell_trimmed(text).size > 0) {
            cell_copy(table->line_before, sizeof table->line_before, text);
            table->line_before_number = parser->lines.number;
            cell_copy(table->origin_before, sizeof table->origin_before, parser->lines.origin);
        }
        if (begins_table(table, &line)) {
            close_names(table);
            if (table->gpu_count > 0) {
                table->section = OUTSIDE;
                log_lines_put_back(&parser->lines);
                return true;
            }
            begin_table(table);
        }
        parser->has_failed = !take_line(parser, &line, err);
    }
    close_names(table);
    return !parser->has_failed && table->gpu_count > 0;
}

static bool read_timed_table(struct log_parser *parser, struct error *err)
{
    struct smi_table *table = (void *)parser->state;
    while (read_table(parser, err)) {
        if (table->time.line || parser->plan->row_interval) {
            table->table_count++;
            return true;
        }
        log_oddity_add(&table->untimed, table->gpus[0].line);
    }
    return false;
}

/*
 * Several tables in one second come from a fast loop, or from several machines. Only a process
 * that is in two of them shows that they are of one.
 */
static void place_in_second(struct smi_table *table, int64_t second)
{
    int64_t pid = 0;
    for (size_t i = 0; i < table->listed_count && !pid; i++)
        pid = table->listed[i].is_instance ? 0 : table->listed[i].id;
    bool is_repeat = second == table->last_second;
    if (is_repeat)
        log_oddity_add(&table->repeats, table->time.line);
    table->tables_of_one_machine += pid && pid == table->last_pid;
    table->repeats_of_one_machine += is_repeat && pid && pid == table->last_pid;
    if (table->last_second != UNKNOWN)
        rhythm_add(&table->rhythm, second - table->last_second, false, NULL);
    table->place_in_second = is_repeat ? table->place_in_second + 1 : 0;
    table->last_second = second;
    table->last_pid = pid;
}

static bool next_reading(struct log_parser *parser, struct log_reading *reading, struct error *err)
{
    struct smi_table *table = (void *)parser->state;
    if (table->given_count == table->gpu_count && !read_timed_table(parser, err))
        return false;
    const struct table_gpu *gpu = &table->gpus[table->given_count++];
    kept_labels_give(&gpu->labels, reading);
    if (table->time.line) {
        reading->labels[LABEL_DATE] = slice_of(table->time.text.date);
        reading->labels[LABEL_TIME] = slice_of(table->time.text.time);
    }
    reading->values = gpu->values;
    parser->has_failed = !log_parser_complete(parser, reading, gpu->line, err) ||
                         !log_parser_check_host(parser, table->time.text.host, gpu->line, err);
    reading->first_line = table->time.line ? table->time.line : gpu->line;
    reading->listed = table->listed + table->given_listed;
    reading->listed_count = gpu->listed_count;
    table->given_listed += gpu->listed_count;
    if (parser->has_failed || reading->time == UNKNOWN)
        return !parser->has_failed;
    if (table->given_count == 1) {
        place_in_second(table, reading->time);
        parser->has_harmless_repeats = table->repeats_of_one_machine == table->repeats.count;
    }
    reading->time += MIN(table->place_in_second * table->step, SECOND - MILLISECOND);
    return true;
}

/* The time between the tables of a loop that is faster than one a second, or 0. */
static int64_t find_step(const struct log_parser *parser)
{
    struct log_parser *ahead = log_parser_ahead(parser);
    const struct smi_table *table = (void *)ahead->state;
    struct log_reading reading;
    struct error ignored;
    int64_t most = 1, last = UNKNOWN;
    bool has_next_second = false;
    while (log_parser_next(ahead, &reading, &ignored) && reading.time != UNKNOWN) {
        most = MAX(most, table->place_in_second + 1);
        has_next_second |= last == reading.time - SECOND;
        last = reading.time;
    }
    free(ahead);
    return has_next_second && most > 1 ? SECOND / most : 0;
}

static enum log_match open_tables(struct log_parser *parser, struct error *err)
{
    struct smi_table *table = (void *)parser->state;
    if (!cell_holds(log_lines_unread(&parser->lines), SMI_BANNER))
        return LOG_OF_OTHER_KIND;
    if (!log_columns_from_names(&table->columns, SMI_FIGURE_NAMES, NULL, err))
        return LOG_REFUSED;
    parser->decimal_mark = '.';
    parser->lines.takes_origins = true;
    parser->may_be_snapshots = parser->checks_own_rhythm = true;
    table->last_second = UNKNOWN;
    table->step = find_step(parser);
    parser->has_rough_times = table->step > 0;
    return LOG_MATCHES;
}

static bool finish_tables(const struct log_parser *parser, struct text_list *notes,
                          struct error *err)
{
    const struct smi_table *table = (const void *)parser->state;
    if (table->table_count == 0 && table->untimed.count > 0)
        return log_parser_ask_for_interval(parser, err);
    if (table->table_count == 0)
        return error_set(err, "no GPU's two lines are whole in its tables; " ADVISE_GOOD_LOG);
    bool is_spread = table->step > 0 && !parser->plan->row_interval;
    if (is_spread && table->repeats.count > table->table_count / 10 &&
        table->repeats_of_one_machine == 0)
        return log_refuse_repeats(table->repeats, table->table_count,
                                  table->last_second - parser->clock.first, err);
    size_t loops = rhythm_loop_count(&table->rhythm);
    if (loops > 1 && !parser->plan->row_interval &&
        table->tables_of_one_machine <= table->table_count / 4)
        return log_refuse_loops(loops, "label the lines with `srun -l`", table->table_count,
                                table->last_second - parser->clock.first, err);
    if (is_spread)
        text_list_printf(notes, "Tables with the same time were spread over their second.");
    log_note_omission(notes, table->damaged, "reading whose lines are damaged",
                      "readings whose lines are damaged");
    log_note_omission(notes, table->untimed, "table without a time", "tables without a time");
    log_note_omission(notes, table->unlisted, "line of a very long list of processes",
                      "lines of very long lists of processes");
    return true;
}

const struct log_kind smi_table_log = {sizeof(struct smi_table), open_tables, next_reading,
                                       finish_tables};
