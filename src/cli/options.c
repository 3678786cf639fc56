#include "cli/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/key_units.h"
#include "base/units.h"
#include "collect/gpu_choice.h"
#include "model/record.h"
#include "record/import_columns.h"
#include "view/text.h"

#define USUAL_INTERVAL (200 * MILLISECOND)
#define USUAL_IDLE_AFTER (60 * SECOND)
#define USUAL_WAVE ((struct wave){.duty = 1, .period = 100 * MILLISECOND, .duration = 60 * SECOND})
#define USUAL_PORT 8050
#define HIGHEST_PORT 65535
#define HOUR_S 3600.0
#define LONGEST_TIME_S 1e9
#define LARGEST_MEMORY 1e18
#define HIGHEST_PRICE 1e9
#define USAGE_WIDTH 24

static bool take_path(struct settings *settings, const char *value, struct error *err)
{
    (void)settings;
    return value[0] != '-' || error_set(err,
                                        "a file name is missing before \"%s\"; if that is the "
                                        "name, write ./%s (standard output is /dev/stdout)",
                                        value, value);
}

static bool take_tag(struct settings *settings, const char *value, struct error *err)
{
    size_t key_size = strcspn(value, "=");
    if (key_size == 0 || !value[key_size])
        return error_set(err, "--tag needs KEY=VALUE, such as batch=32, not \"%s\"", value);
    for (size_t i = 0; i < settings->tags.count; i++) {
        char **tag = &settings->tags.items[i];
        if (strncmp(*tag, value, key_size + 1) == 0) {
            free(*tag);
            *tag = text_format("%s", value);
            return true;
        }
    }
    text_list_add(&settings->tags, value, strlen(value));
    return true;
}

static bool take_gpus(struct settings *settings, const char *value, struct error *err)
{
    (void)settings;
    struct text_list entries = gpu_choice_split(value);
    bool ok = true;
    for (size_t i = 0; i < entries.count; i++)
        ok &= gpu_choice_is_valid(entries.items[i]);
    text_list_free(&entries);
    return ok || error_set(err,
                           "--gpus needs nvidia-smi's indices or UUIDs, such as 0,2 or "
                           "GPU-5d3c, not \"%s\"",
                           value);
}

static bool take_seconds(int64_t *time, const char *value, const char *option, double least,
                         double most, const char *example, struct error *err)
{
    double seconds;
    if (units_parse_number(value, &seconds) && seconds >= least && seconds <= most) {
        *time = nearest_integer(seconds * SECOND);
        return true;
    }
    if (most == LONGEST_TIME_S)
        return error_set(err, "%s needs seconds, at least %g, such as %s, not \"%s\"", option,
                         least, example, value);
    return error_set(err, "%s needs seconds from %g to %g, such as %s, not \"%s\"", option, least,
                     most, example, value);
}

static bool take_interval(struct settings *settings, const char *value, struct error *err)
{
    return take_seconds(&settings->interval, value, "--interval", 0.01, HOUR_S, "0.5", err);
}

static bool take_watch(struct settings *settings, const char *value, struct error *err)
{
    return take_seconds(&settings->watch, value, "--watch", 0.1, HOUR_S, "0.5", err);
}

static bool take_idle_after(struct settings *settings, const char *value, struct error *err)
{
    return take_seconds(&settings->idle_after, value, "--idle-after", 1, LONGEST_TIME_S, "600",
                        err);
}

static bool take_hang_after(struct settings *settings, const char *value, struct error *err)
{
    return take_seconds(&settings->hang_after, value, "--hang-after", 1, LONGEST_TIME_S, "600",
                        err);
}

static bool take_push_interval(struct settings *settings, const char *value, struct error *err)
{
    return take_seconds(&settings->push_interval, value, "--push-interval", 1, HOUR_S, "60", err);
}

static bool take_row_interval(struct settings *settings, const char *value, struct error *err)
{
    return take_seconds(&settings->row_interval, value, "--row-interval", 0.001, 24 * HOUR_S, "1",
                        err);
}

static bool take_period(struct settings *settings, const char *value, struct error *err)
{
    return take_seconds(&settings->wave.period, value, "--period", 0.01, 24 * HOUR_S, "10", err);
}

static bool take_duration(struct settings *settings, const char *value, struct error *err)
{
    double seconds;
    if (!(units_parse_number(value, &seconds) || units_parse_age(value, &seconds)) ||
        seconds < 0.01 || seconds > LONGEST_TIME_S)
        return error_set(err,
                         "--duration needs seconds, at least 0.01, or a number and m, h or d, such "
                         "as 90 or 15m, not \"%s\"",
                         value);
    settings->wave.duration = nearest_integer(seconds * SECOND);
    return true;
}

static bool take_duty(struct settings *settings, const char *value, struct error *err)
{
    double percent;
    const char *unit = units_parse_leading(value, &percent);
    if (!unit || (*unit && strcmp(unit, "%") != 0) || percent > 100)
        return error_set(err, "--duty needs a percentage from 0 to 100, such as 30, not \"%s\"",
                         value);
    if (!*unit && percent > 0 && percent < 1)
        return error_set(err, "--duty is a percentage: write %g, or %s%% if you mean so little",
                         100 * percent, value);
    settings->wave.duty = percent / 100;
    return true;
}

static bool take_memory(struct settings *settings, const char *value, struct error *err)
{
    double count;
    const char *unit = units_parse_leading(value, &count);
    double bytes = key_parse_bytes(value);
    if (unit && (strcmp(unit, "%") == 0 || (!*unit && count == 0)) && count < 100)
        settings->memory = (struct memory_amount){.share = count / 100};
    else if (bytes <= LARGEST_MEMORY)
        settings->memory = (struct memory_amount){.bytes = nearest_integer(bytes)};
    else
        return error_set(err,
                         "--memory needs a size such as 512MiB or 8GiB, or a share below 100%% "
                         "such as 90%%, not \"%s\"",
                         value);
    return true;
}

static bool take_price(struct settings *settings, const char *value, struct error *err)
{
    double price;
    /* What a shell leaves of $2.50 starts with the point. */
    if (value[0] == '.' || !units_parse_number(value, &price) || price * PRICE_PARTS < 1 ||
        price > HIGHEST_PRICE)
        return error_set(err,
                         "--price needs the price of one GPU-hour, above 0 and without a currency, "
                         "such as 2.50 or 0.40, not \"%s\"",
                         value);
    settings->price = nearest_integer(price * PRICE_PARTS);
    return true;
}

static bool take_gate(struct settings *settings, const char *value, struct error *err)
{
    (void)err;
    text_list_add(&settings->gates, value, strlen(value));
    return true;
}

static bool take_age(struct settings *settings, const char *value, struct error *err)
{
    return units_parse_age(value, &settings->age) ||
           error_set(err,
                     "--delete-older-than needs a number and s, m, h, d or w, such as 30d, "
                     "not \"%s\"",
                     value);
}

static bool take_dimension(struct settings *settings, const char *value, struct error *err)
{
    (void)err;
    text_list_add(&settings->dimensions, value, strlen(value));
    return true;
}

static bool take_metric(struct settings *settings, const char *value, struct error *err)
{
    (void)err;
    text_list_add(&settings->metrics, value, strlen(value));
    return true;
}

static bool take_port(struct settings *settings, const char *value, struct error *err)
{
    unsigned long port = strtoul(value, NULL, 10);
    if (value[strspn(value, "0123456789")] || port > HIGHEST_PORT)
        return error_set(err, "--port needs a number up to %d, or 0 for any free port, not \"%s\"",
                         HIGHEST_PORT, value);
    settings->port = (unsigned)port;
    return true;
}

static bool take_allowed_host(struct settings *settings, const char *value, struct error *err)
{
    if (strpbrk(value, ":/,* ") || value[0] == '-')
        return error_set(err,
                         "--allow-host needs one name without a port, such as "
                         "hub.example.org, not \"%s\"",
                         value);
    text_list_add(&settings->allowed_hosts, value, strlen(value));
    return true;
}

static bool take_columns(struct settings *settings, const char *value, struct error *err)
{
    (void)settings;
    struct log_columns columns;
    return log_columns_from_names(&columns, value, err);
}

static bool take_gpu_count(struct settings *settings, const char *value, struct error *err)
{
    settings->gpu_count = value[strspn(value, "0123456789")] ? 0 : strtoul(value, NULL, 10);
    return (settings->gpu_count >= 1 && settings->gpu_count <= MAX_GPUS) ||
           error_set(err, "--gpu-count needs a number from 1 to %d, not \"%s\"", MAX_GPUS, value);
}

static bool take_date_order(struct settings *settings, const char *value, struct error *err)
{
    bool is_day_first = strcmp(value, "dmy") == 0;
    settings->date_order = is_day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return is_day_first || strcmp(value, "mdy") == 0 ||
           error_set(err, "--date-order needs dmy or mdy, not \"%s\"", value);
}

static const struct option {
    const char *name;
    char letter;
    const char *value_name; /* NULL for a flag */
    const char *help;
    bool (*take)(struct settings *settings, const char *value, struct error *err);
} options[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"output", 'o', "FILE",
                       "Write the recording, report or export here; for agent, a directory. An "
                       "earlier recording is renamed, not replaced.",
                       take_path},
    [OPTION_SUMMARY] = {"summary", 0, "FILE", "Write the summary here as JSON.", take_path},
    [OPTION_HTML] = {"html", 0, "FILE", "Write the report with its charts here.", take_path},
    [OPTION_TAG] = {"tag", 0, "KEY=VALUE", "Label the run; may be repeated.", take_tag},
    [OPTION_QUIET] = {"quiet", 'q', NULL, "Print no summary.", NULL},
    [OPTION_GPUS] =
        {"gpus", 0, "LIST",
         "Watch, or load, only these: nvidia-smi's indices, or UUIDs. Never restricts a job.",
         take_gpus},
    [OPTION_INTERVAL] = {"interval", 0, "SECONDS",
                         "Stored detail, default 0.2. Peaks and means do not depend on it.",
                         take_interval},
    [OPTION_PRICE] = {"price", 0, "AMOUNT",
                      "The price of one GPU-hour, for the cost. A recording keeps it; given later, "
                      "it overrides that.",
                      take_price},
    [OPTION_EXEC] =
        {"exec", 0, NULL,
         "Give the job gputime's own PID and record from the side, for supervisors that "
         "signal a whole group.",
         NULL},
    [OPTION_NO_FORWARD] = {"no-forward", 0, NULL, "Do not pass signals on to the job.", NULL},
    [OPTION_NO_HOOKS] = {"no-hooks", 0, NULL,
                         "Load nothing into the job: no Python hooks, and no NVTX.", NULL},
    [OPTION_HANG_AFTER] = {"hang-after", 0, "SECONDS",
                           "Report a hang after so long without progress. The default is 120, or "
                           "ten slow steps. Never kills.",
                           take_hang_after},
    [OPTION_SERVE] = {"serve", 0, NULL, "Show the job on a live web page while it runs.", NULL},
    [OPTION_HOST] = {"host", 0, "ADDRESS",
                     "Serve on this IP address, not on loopback. The page then needs a token.",
                     NULL},
    [OPTION_PORT] = {"port", 0, "PORT", "Serve on this port, default 8050; 0 takes any free one.",
                     take_port},
    [OPTION_ALLOW_HOST] = {"allow-host", 0, "NAME",
                           "Also answer to this host name, such as a proxy's; may be repeated.",
                           take_allowed_host},
    [OPTION_NO_TOKEN] = {"no-token", 0, NULL, "Serve whoever can reach the port.", NULL},
    [OPTION_DCGM_NAMES] = {"dcgm-names", 0, NULL,
                           "Add dcgm-exporter's names and labels to /metrics.", NULL},
    [OPTION_CLOUDWATCH] = {"cloudwatch", 0, NULL,
                           "Push to Amazon CloudWatch, under the names of gpumon.py.", NULL},
    [OPTION_OTLP] = {"otlp", 0, NULL,
                     "Push by OpenTelemetry's OTLP/HTTP, as the OTEL_* variables say.", NULL},
    [OPTION_PUSH_INTERVAL] = {"push-interval", 0, "SECONDS", "Time between pushes, default 10.",
                              take_push_interval},
    [OPTION_NAMESPACE] = {"namespace", 0, "NAME",
                          "CloudWatch's namespace, default DeepLearningTrain.", NULL},
    [OPTION_REGION] = {"region", 0, "REGION",
                       "The AWS region, if not that of the environment, profile or instance.",
                       NULL},
    [OPTION_DIMENSION] = {"dimension", 0, "NAME=VALUE",
                          "Add a CloudWatch dimension, or replace one; may be repeated.",
                          take_dimension},
    [OPTION_METRIC] = {"metric", 0, "NAME",
                       "Also push this to CloudWatch, such as gpu.sm.activity; may be repeated.",
                       take_metric},
    [OPTION_STORAGE_RESOLUTION] = {"storage-resolution", 0, "1|60",
                                   "The seconds that CloudWatch resolves, default 60.", NULL},
    [OPTION_KEEP] = {"keep", 0, "AGE|SIZE",
                     "Bound the agent's recordings, such as 30d or 2GiB; default 7d.", NULL},
    [OPTION_GPUMON_LOG] = {"gpumon-log", 0, "FILE",
                           "Append gpumon.py's lines here, at every push interval.", take_path},
    [OPTION_WATCH] = {"watch", 0, "SECONDS", "Time between refreshes, from 0.1 to 3600; default 1.",
                      take_watch},
    [OPTION_ONCE] = {"once", 0, NULL, "Print the present as a table, or one JSON line, and exit.",
                     NULL},
    [OPTION_IDLE_AFTER] =
        {"idle-after", 0, "SECONDS",
         "Mark a process that has run nothing on its GPU for so long; default 60.",
         take_idle_after},
    [OPTION_DUTY] = {"duty", 0, "PERCENT", "How much of each period is busy, default 100.",
                     take_duty},
    [OPTION_PERIOD] = {"period", 0, "SECONDS",
                       "The length of one burst and its pause, default 0.1.", take_period},
    [OPTION_MEMORY] = {"memory", 0, "SIZE", "Also hold this on each GPU, such as 8GiB or 90%.",
                       take_memory},
    [OPTION_DURATION] = {"duration", 0, "TIME",
                         "End after so many seconds, or such as 15m or 2h; default 60.",
                         take_duration},
    [OPTION_ACCURACY] = {"accuracy", 0, NULL,
                         "Also load the GPUs for 8 s, and compare asked with measured.", NULL},
    [OPTION_FORCE] = {"force", 0, NULL, "Load a GPU even if others are using it.", NULL},
    [OPTION_JSON] = {"json", 0, NULL, "Print JSON.", NULL},
    [OPTION_FIT] = {"fit", 0, "TAG",
                    "Estimate the largest value of this tag, such as batch, that fits the GPU.",
                    NULL},
    [OPTION_FAIL_IF] = {"fail-if", 0, "GATE",
                        "Exit 3 on a finding id, or if a key of the summary passes a limit: "
                        "'host.peak_memory_bytes>20GiB', or in compare 'steps.median_s>+5%'. May "
                        "be repeated.",
                        take_gate},
    [OPTION_DELETE_OLDER_THAN] = {"delete-older-than", 0, "AGE",
                                  "Delete runs that ended longer ago, such as 30d or 12h. Files "
                                  "named with -o stay.",
                                  take_age},
    [OPTION_FORMAT] = {"format", 0, "FORMAT",
                       "csv, jsonl or perfetto. Without it, the suffix of -o decides: .csv, .jsonl "
                       "or .json.",
                       NULL},
    [OPTION_COLUMNS] = {"columns", 0, "LIST",
                        "What a log without a header holds: nvidia-smi's or dmon's names, such as "
                        "timestamp,index,memory.used (- skips one), or gpumon.",
                        take_columns},
    [OPTION_ROW_INTERVAL] = {"row-interval", 0, "SECONDS",
                             "Time between two readings of one GPU, in place of timestamps.",
                             take_row_interval},
    [OPTION_GPU_COUNT] = {"gpu-count", 0, "COUNT",
                          "How many GPUs take turns in a log that has no index column.",
                          take_gpu_count},
    [OPTION_DATE_ORDER] = {"date-order", 0, "dmy|mdy",
                           "Whether the day or the month comes first in a date like 01/02/2025.",
                           take_date_order},
    [OPTION_HELP] = {"help", 'h', NULL, "Show this help.", NULL},
};

/* Sets *attached to a value that is part of the argument, as in -oFILE or --tag=a=b. */
static const struct option *find_option(const char *argument, const char **attached)
{
    bool is_long = argument[1] == '-';
    size_t size = strcspn(argument + 2, "=");
    for (const struct option *option = options; option < options + OPTION_COUNT; option++) {
        if (is_long && strlen(option->name) == size &&
            strncmp(option->name, argument + 2, size) == 0) {
            *attached = argument[2 + size] ? argument + 3 + size : NULL;
            return option;
        }
        if (!is_long && option->letter == argument[1] && (option->value_name || !argument[2])) {
            *attached = argument[2] ? argument + 2 : NULL;
            return option;
        }
    }
    return NULL;
}

/* Advances *at past a value that is an argument of its own. */
static bool take_option(struct settings *settings, char ***at, uint64_t accepted, struct error *err)
{
    const char *argument = **at, *value = NULL;
    const struct option *option = find_option(argument, &value);
    if (!option || !(accepted >> (option - options) & 1))
        return error_set(err, "unknown option %s", argument);
    if (!option->value_name && value)
        return error_set(err, "--%s takes no value", option->name);
    if (option->value_name && !value && (*at)[1] && strcmp((*at)[1], "--") != 0)
        value = *++*at;
    if (option->value_name && (!value || !*value))
        return error_set(err, "--%s needs a value: --%s %s", option->name, option->name,
                         option->value_name);
    settings->given[option - options] = value ? value : "";
    return !option->take || option->take(settings, settings->given[option - options], err);
}

bool options_parse(struct settings *settings, char **arguments, uint64_t accepted,
                   bool end_at_first_operand, struct error *err)
{
    *settings = (struct settings){.interval = USUAL_INTERVAL,
                                  .watch = SECOND,
                                  .idle_after = USUAL_IDLE_AFTER,
                                  .port = USUAL_PORT,
                                  .wave = USUAL_WAVE,
                                  .price = UNKNOWN,
                                  .operands = arguments};
    bool in_options = true;
    for (char **at = arguments; *at; at++) {
        if (in_options && strcmp(*at, "--") == 0) {
            in_options = false;
        } else if (in_options && (*at)[0] == '-' && (*at)[1]) {
            if (!take_option(settings, &at, accepted | TAKES(HELP), err))
                return false;
        } else {
            arguments[settings->operand_count++] = *at;
            in_options &= !end_at_first_operand;
        }
    }
    arguments[settings->operand_count] = NULL;
    return true;
}

void options_describe(struct buffer *out, uint64_t accepted)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option *option = &options[id];
        if (!((accepted | TAKES(HELP)) >> id & 1))
            continue;
        char letter[8] = "    ", usage[48], lead[64];
        if (option->letter)
            snprintf(letter, sizeof letter, "-%c, ", option->letter);
        snprintf(usage, sizeof usage, "%s--%s %s", letter, option->name,
                 option->value_name ? option->value_name : "");
        bool has_own_line = strlen(usage) > USAGE_WIDTH;
        if (has_own_line)
            buffer_printf(out, "  %s\n", usage);
        snprintf(lead, sizeof lead, "  %-*s  ", USAGE_WIDTH, has_own_line ? "" : usage);
        text_paragraph(out, &(struct text_style){.width = 80}, lead, EMPHASIS_NONE, option->help);
    }
}
