/*
 * The log of `nvidia-smi --query-compute-apps=... --format=csv`, which has a row for each process:
 *
 *     timestamp, gpu_uuid, pid, process_name, used_gpu_memory [MiB]
 *     2025/09/08 14:14:37.120, GPU-5d2c..., 1234, python, 990 MiB
 *
 * The rows of one GPU in one round become one reading, whose memory is their sum.
 */
#include <inttypes.h>

#include "import/kinds.h"
#include "import/table.h"

/* The rows of one GPU are printed at once. Those of all GPUs can take longer. */
#define SAME_MOMENT (5 * MILLISECOND)
#define LONGEST_INNER_SPACING (50 * MILLISECOND)

struct compute_apps {
    struct log_table table;
    struct log_reading row; /* the next one, whose labels last since no line is read after it */
    bool has_row;
    struct kept_labels labels;
    struct log_listed listed[MAX_LISTED];
    size_t count;
    int64_t first_pids[MAX_LISTED]; /* of the first round of each GPU, where nothing marks rounds */
    size_t first_count;
    bool has_repeated, has_marks;
};

static enum log_match open_compute_apps(struct log_parser *parser, struct error *err)
{
    struct table_layout layout;
    const char *names = parser->plan->columns;
    enum log_match match = names ? headerless_layout(&layout, &parser->lines, names, err)
                                 : log_table_find_header(&layout, &parser->lines, NULL, err);
    if (match != LOG_MATCHES || layout.columns.measured[0].field.metric != METRIC_PROCESS_MEMORY)
        return LOG_OF_OTHER_KIND;
    parser->sums_processes = true;
    return log_table_start(parser, &layout);
}

static bool names_gpu(const struct log_reading *row)
{
    return row->labels[LABEL_INDEX].size + row->labels[LABEL_UUID].size +
           row->labels[LABEL_BUS_ID].size;
}

static int64_t pid_of(const struct log_reading *row)
{
    static const struct number_form form = {"", 1e10};
    double pid;
    return cell_number(row->labels[LABEL_PID], &form, &(char){'\0'}, &pid) == NUMBER_READ
               ? nearest_integer(pid)
               : UNKNOWN;
}

static bool is_listed(const struct compute_apps *apps, int64_t pid)
{
    for (size_t i = 0; i < apps->count; i++)
        if (apps->listed[i].id == pid)
            return true;
    return false;
}

/* Without a column of GPUs, a process that uses several comes again within its round. */
static bool continues_round(const struct log_parser *parser, int64_t last_time)
{
    const struct compute_apps *apps = (const void *)parser->state;
    const struct log_reading *row = &apps->row;
    for (enum label label = LABEL_INDEX; label <= LABEL_BUS_ID; label++)
        if (!slice_equals(row->labels[label], apps->labels.texts[label]))
            return false;
    bool has_times = row->time != UNKNOWN && last_time != UNKNOWN;
    int64_t spacing = has_times ? row->time - last_time : 0;
    if (row->follows_header || spacing < 0 || spacing >= LONGEST_INNER_SPACING)
        return false;
    bool is_exact =
        parser->has_dated_rounds || apps->has_marks || (has_times && apps->table.has_exact_times);
    return !is_listed(apps, pid_of(row)) || (is_exact && !names_gpu(row) && spacing < SAME_MOMENT);
}

/* With neither times nor headers, a new process may belong to the round before or the one after. */
static bool has_certain_round(struct compute_apps *apps, int64_t pid, struct error *err)
{
    apps->has_marks |= apps->row.follows_header && apps->first_count > 0;
    if (apps->row.time != UNKNOWN || apps->has_marks)
        return true;
    for (size_t i = 0; i < apps->first_count; i++)
        if (apps->first_pids[i] == pid)
            return apps->has_repeated = true;
    if (apps->has_repeated || apps->first_count == MAX_LISTED)
        return error_set(err,
                         "line %" PRId64 " has a new process, and no time or header shows which "
                         "others ran with it; " ADVISE_PROCESS_LOG,
                         apps->row.line);
    apps->first_pids[apps->first_count++] = pid;
    return true;
}

static bool add_row(struct compute_apps *apps, struct log_reading *reading, struct error *err)
{
    const struct log_reading *row = &apps->row;
    int64_t pid = pid_of(row);
    if (pid == UNKNOWN)
        return error_set(err,
                         "line %" PRId64 ": \"%.*s\" is no process's id; give the columns' true "
                         "order with --columns",
                         row->line, CELL_ARGUMENTS(row->labels[LABEL_PID]));
    if (apps->count == MAX_LISTED)
        return error_set(err, "line %" PRId64 ": there are more than %d processes at once",
                         row->line, MAX_LISTED);
    double bytes = row->values.count > 0 ? row->values.items[0].value : (double)NAN;
    log_listed_set_process(&apps->listed[apps->count++], pid, row->labels[LABEL_PROCESS], bytes);
    if (!isnan(bytes)) {
        reading->values.items[0].value += bytes;
        reading->values.count = 1;
    }
    return has_certain_round(apps, pid, err);
}

static bool next_reading(struct log_parser *parser, struct log_reading *reading, struct error *err)
{
    struct compute_apps *apps = (void *)parser->state;
    if (!apps->has_row && !log_table_next(parser, &apps->row, err))
        return false;
    *reading = apps->row;
    /* A GPU's name would be misleading on the sum of all GPUs. */
    for (enum label label = LABEL_INDEX; label <= LABEL_DRIVER; label++)
        kept_label_set(&apps->labels, label,
                       names_gpu(reading) || label == LABEL_HOSTNAME ? reading->labels[label]
                                                                     : slice_of(""));
    kept_labels_give(&apps->labels, reading);
    reading->values.count = 0;
    reading->values.items[0] = (struct log_value){METRIC_GPU_MEMORY, GROUP_MEMORY, 0};
    apps->count = 0;
    int64_t last_time;
    do {
        last_time = apps->row.time;
        parser->has_failed = !add_row(apps, reading, err);
        apps->has_row = !parser->has_failed && log_table_next(parser, &apps->row, err);
    } while (apps->has_row && continues_round(parser, last_time));
    reading->listed = apps->listed;
    reading->listed_count = apps->count;
    return !parser->has_failed;
}

static bool finish_compute_apps(const struct log_parser *parser, struct text_list *notes,
                                struct error *err)
{
    if (parser->reading_count > 0 && parser->value_count == 0)
        return error_set(err, "it has no process's memory, which the driver does not tell on "
                              "Windows and in some containers; " ADVISE_GOOD_LOG);
    return log_table_finish(parser, notes, err);
}

const struct log_kind compute_apps_log = {sizeof(struct compute_apps), open_compute_apps,
                                          next_reading, finish_compute_apps};
