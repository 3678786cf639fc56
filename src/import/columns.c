#include "import/columns.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
#define PERCENT {"%", 100}, 1
#define WATTS {"w", 10000, true}, 1
#define CELSIUS {"c", 200}, 1
#define MEGAHERTZ {"mhz", 100000}, 1
#define MEBIBYTES {"mib", 1e8}, MIB
#define MEGABYTES_A_SECOND {"mb/s", 1e7}, 1e6
#define ERRORS {"", 1e15}, 1

/* Of several for one metric, the best comes first. Those without a name need a dialect. */
static const struct log_field fields[] = {
    {"memory.used", METRIC_GPU_MEMORY, MEBIBYTES},
    {"memory.used.gib", METRIC_GPU_MEMORY, {"gib", 1000, true}, GIB},
    {"utilization.gpu", METRIC_GPU_UTILIZATION, PERCENT},
    {"utilization.memory", METRIC_GPU_MEMORY_ACTIVITY, PERCENT},
    {"power.draw", METRIC_GPU_POWER, WATTS},
    {"power.draw.instant gpu.power.draw.instant", METRIC_GPU_POWER, WATTS},
    {"power.draw.average gpu.power.draw.average", METRIC_GPU_POWER, WATTS},
    {"temperature.gpu", METRIC_GPU_TEMPERATURE, CELSIUS},
    {"temperature.memory", METRIC_GPU_MEMORY_TEMPERATURE, CELSIUS},
    {"clocks.current.sm clocks.sm", METRIC_GPU_SM_CLOCK, MEGAHERTZ},
    {"clocks.current.graphics clocks.gr", METRIC_GPU_SM_CLOCK, MEGAHERTZ},
    {"clocks_event_reasons.active clocks_throttle_reasons.active", METRIC_GPU_THROTTLE_REASONS,
     {"0x"}, 1},
    {"clocks.current.memory clocks.mem", METRIC_GPU_MEMORY_CLOCK, MEGAHERTZ},
    {"fan.speed", METRIC_GPU_FAN, {"%", 200}, 1},
    {"enforced.power.limit gpu.power.current_limit", METRIC_GPU_POWER_LIMIT, WATTS},
    {"power.limit gpu.power.requested_limit", METRIC_GPU_POWER_LIMIT, WATTS},
    {"ecc.errors.corrected.volatile.total", METRIC_GPU_ECC_CORRECTED, ERRORS},
    {"ecc.errors.uncorrected.volatile.total", METRIC_GPU_ECC_UNCORRECTED, ERRORS},
    {"", METRIC_GPU_PCIE_TX, MEGABYTES_A_SECOND},
    {"", METRIC_GPU_PCIE_RX, MEGABYTES_A_SECOND},
};

static const struct log_field process_memory = {"used_gpu_memory used_memory", METRIC_PROCESS_MEMORY, MEBIBYTES};
/* clang-format on */

_Static_assert(COUNT_OF(fields) <= MAX_LOG_VALUES, "a log may have them all");

static const char *const label_names[LABEL_COUNT] = {
    [LABEL_DATE] = "date",
    [LABEL_TIME] = "timestamp time datetime",
    [LABEL_INDEX] = "index",
    [LABEL_UUID] = "uuid gpu_uuid",
    [LABEL_BUS_ID] = "pci.bus_id gpu_bus_id",
    [LABEL_SERIAL] = "serial gpu_serial",
    [LABEL_NAME] = "name gpu_name",
    [LABEL_HOSTNAME] = "hostname",
    [LABEL_MEMORY_TOTAL] = "memory.total",
    [LABEL_DRIVER] = "driver_version",
    [LABEL_PID] = "pid",
    [LABEL_PROCESS] = "process_name",
};

/* Splits a heading such as "# power.draw [W]" into its name and its unit. */
static struct slice name_in(struct slice heading, struct slice *unit)
{
    const char *at = heading.at + (heading.size > 0 && heading.at[0] == '#');
    const char *end = heading.at + heading.size, *bracket = at;
    while (bracket < end && *bracket != '[' && *bracket != '(')
        bracket++;
    *unit = (struct slice){end, 0};
    if (end - bracket > 2)
        *unit = cell_trimmed((struct slice){bracket + 1, (size_t)(end - bracket) - 2});
    return cell_trimmed((struct slice){at, (size_t)(bracket - at)});
}

/* The first column with one of these names. */
static size_t place_of(const char *names, const struct slice *headings, size_t count)
{
    struct slice unit;
    for (size_t place = 0; place < count; place++)
        if (cell_is_among(name_in(headings[place], &unit), names))
            return place;
    return NO_COLUMN;
}

/* A field that nvidia-smi was asked for twice loses nothing. The user's names may be wrong. */
static void list_unused(struct log_columns *columns, const struct slice *headings, bool is_header)
{
    for (size_t place = 0, size = 0; place < columns->count; place++) {
        struct slice unit, name = name_in(headings[place], &unit);
        bool is_used = name.size == 0 || slice_is_word(name, "-");
        for (size_t i = 0; i < LABEL_COUNT; i++)
            is_used |= columns->labels[i] == place;
        for (size_t i = 0; i < columns->measured_count; i++)
            is_used |= columns->measured[i].place == place;
        for (size_t earlier = 0; is_header && earlier < place; earlier++) {
            struct slice other = name_in(headings[earlier], &unit);
            is_used |= other.size == name.size && memcmp(other.at, name.at, name.size) == 0;
        }
        if (is_used)
            continue;
        bool fits = size + name.size + sizeof ", , and more" <= sizeof columns->unused;
        name = fits ? name : (struct slice){"and more", strlen("and more")};
        size += (size_t)snprintf(columns->unused + size, sizeof columns->unused - size, "%s%.*s",
                                 size ? ", " : "", (int)name.size, name.at);
        if (!fits)
            break;
    }
}

/* In --query-compute-apps, "name" is the process's. */
static void describe_processes(struct log_columns *columns, const struct slice *headings)
{
    columns->labels[LABEL_PROCESS] = place_of("process_name name", headings, columns->count);
    columns->labels[LABEL_NAME] = place_of("gpu_name", headings, columns->count);
    size_t place = place_of(process_memory.names, headings, columns->count);
    if (place == NO_COLUMN)
        return;
    columns->measured[0] = (struct measured_column){process_memory, place};
    columns->measured_count = 1;
}

static void describe(struct log_columns *columns, const struct slice *headings, size_t count,
                     const struct column_dialect *dialect)
{
    *columns = (struct log_columns){.count = count, .is_in_dialect = dialect};
    for (size_t i = 0; i < LABEL_COUNT; i++)
        columns->labels[i] = place_of(label_names[i], headings, count);
    if (dialect) {
        size_t place = place_of(dialect->index, headings, count);
        columns->labels[LABEL_INDEX] = MIN(columns->labels[LABEL_INDEX], place);
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct measured_column column = {fields[i], place_of(fields[i].names, headings, count)};
        bool is_best = i == 0 || fields[i - 1].metric != fields[i].metric;
        const char *own_names = dialect && is_best ? dialect->names[fields[i].metric] : NULL;
        if (own_names) {
            size_t place = place_of(own_names, headings, count);
            column.place = MIN(column.place, place);
            column.field.names = *fields[i].names ? fields[i].names : own_names;
        }
        if (column.place != NO_COLUMN)
            columns->measured[columns->measured_count++] = column;
    }
    if (columns->labels[LABEL_TIME] == NO_COLUMN) {
        columns->labels[LABEL_TIME] = place_of("elapsed", headings, count);
        columns->counts_seconds = columns->labels[LABEL_TIME] != NO_COLUMN;
    }
    if (log_columns_list_processes(columns))
        describe_processes(columns, headings);
}

void log_columns_trust_percent(struct log_columns *columns, const struct slice *headings)
{
    for (size_t i = 0; i < columns->measured_count; i++) {
        struct slice heading = headings[columns->measured[i].place];
        columns->measured[i].field.form.is_stated =
            cell_holds(heading, "%") || cell_holds(heading, "pct") || cell_holds(heading, "erc");
    }
}

static bool has_unit(struct slice heading, const char *wanted, struct error *err)
{
    struct slice unit;
    name_in(heading, &unit);
    /* The degree sign comes in many encodings. */
    bool is_celsius = wanted[0] == 'c' && unit.size > 0 &&
                      (unit.at[unit.size - 1] == 'C' || slice_is_word(unit, "celsius"));
    bool is_mebibytes = strcmp(wanted, "mib") == 0 && slice_is_word(unit, "mb");
    return unit.size == 0 || slice_is_word(unit, wanted) || is_celsius || is_mebibytes ||
           error_set(err,
                     "the column \"%.*s\" is not in nvidia-smi's unit; leave it out, with - in "
                     "--columns",
                     CELL_ARGUMENTS(heading));
}

static bool are_usable(const struct log_columns *columns, const struct slice *headings,
                       struct error *err)
{
    if (log_columns_list_processes(columns) &&
        columns->measured[0].field.metric != METRIC_PROCESS_MEMORY)
        return error_set(err, "it lists processes, as `nvidia-smi pmon` does, but not their "
                              "used_memory; " ADVISE_GOOD_LOG);
    size_t total = columns->labels[LABEL_MEMORY_TOTAL];
    for (size_t i = 0; i < columns->measured_count; i++)
        if (!has_unit(headings[columns->measured[i].place], columns->measured[i].field.form.unit,
                      err))
            return false;
    return total == NO_COLUMN || has_unit(headings[total], "mib", err);
}

/* Saves comparing each line of a job's output with all names. */
static bool may_be_field(struct slice heading)
{
    if (!cell_holds(heading, ".") && !cell_holds(heading, "_"))
        return false;
    struct slice unit, name = name_in(heading, &unit);
    return name.size > 0 && isalpha((unsigned char)name.at[0]) && !cell_holds(name, " ");
}

enum header_result log_columns_from_header(struct log_columns *columns, const struct slice *cells,
                                           size_t count, const struct column_dialect *dialect,
                                           struct error *err)
{
    /* A title may be the command that made the log, with the same names in an option. */
    bool has_field = false;
    for (size_t i = 0; i < count; i++) {
        if (cell_starts_with_digit(cells[i]) || cell_holds(cells[i], "--"))
            return HEADER_NONE;
        has_field = has_field || may_be_field(cells[i]);
    }
    bool is_commented = count > 0 && cells[0].size > 0 && cells[0].at[0] == '#';
    if (!has_field && !is_commented)
        return HEADER_NONE;
    if (is_commented && cells[0].size == 1) {
        cells++;
        count--;
    }
    while (count > 0 && cells[count - 1].size == 0)
        count--;

    struct log_columns found;
    bool is_in_dialect =
        dialect && is_commented && place_of(dialect->index, cells, count) != NO_COLUMN;
    describe(&found, cells, count, is_in_dialect ? dialect : NULL);
    if (found.measured_count == 0)
        return HEADER_NONE;
    list_unused(&found, cells, true);
    *columns = found; /* even if it is unfit, so that it can be compared with other lines */
    return are_usable(columns, cells, err) ? HEADER_READ : HEADER_UNFIT;
}

bool log_columns_from_names(struct log_columns *columns, const char *names,
                            const struct column_dialect *dialect, struct error *err)
{
    struct slice cells[MAX_CELLS];
    describe(columns, cells, cells_split((struct slice){names, strlen(names)}, ',', cells),
             dialect);
    if (columns->measured_count == 0)
        return error_set(err,
                         "--columns needs the fields that nvidia-smi was asked for, in their "
                         "order, such as timestamp,index,utilization.gpu,memory.used, not \"%s\"",
                         names);
    list_unused(columns, cells, false);
    return are_usable(columns, cells, err);
}
