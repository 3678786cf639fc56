/* Each option is declared once, and means the same in every command that takes it. */
#ifndef GPUTIME_CLI_OPTIONS_H
#define GPUTIME_CLI_OPTIONS_H

#include "base/buffer.h"
#include "base/error.h"
#include "load/load.h"
#include "record/import.h"

enum option_id {
    OPTION_OUTPUT,
    OPTION_SUMMARY,
    OPTION_HTML,
    OPTION_TAG,
    OPTION_QUIET,
    OPTION_GPUS,
    OPTION_INTERVAL,
    OPTION_PRICE,
    OPTION_EXEC,
    OPTION_NO_FORWARD,
    OPTION_NO_HOOKS,
    OPTION_HANG_AFTER,
    OPTION_SERVE,
    OPTION_HOST,
    OPTION_PORT,
    OPTION_ALLOW_HOST,
    OPTION_NO_TOKEN,
    OPTION_DCGM_NAMES,
    OPTION_CLOUDWATCH,
    OPTION_OTLP,
    OPTION_PUSH_INTERVAL,
    OPTION_NAMESPACE,
    OPTION_REGION,
    OPTION_DIMENSION,
    OPTION_METRIC,
    OPTION_STORAGE_RESOLUTION,
    OPTION_KEEP,
    OPTION_GPUMON_LOG,
    OPTION_WATCH,
    OPTION_ONCE,
    OPTION_IDLE_AFTER,
    OPTION_DUTY,
    OPTION_PERIOD,
    OPTION_MEMORY,
    OPTION_DURATION,
    OPTION_ACCURACY,
    OPTION_FORCE,
    OPTION_JSON,
    OPTION_FIT,
    OPTION_FAIL_IF,
    OPTION_DELETE_OLDER_THAN,
    OPTION_FORMAT,
    OPTION_COLUMNS,
    OPTION_ROW_INTERVAL,
    OPTION_GPU_COUNT,
    OPTION_DATE_ORDER,
    OPTION_HELP,
    OPTION_COUNT
};

#define TAKES(option) (UINT64_C(1) << OPTION_##option)

struct settings {
    const char *given[OPTION_COUNT]; /* the last value, "" for a flag, NULL if absent */
    struct text_list tags, allowed_hosts, gates, dimensions, metrics;
    unsigned port;
    int64_t interval, watch, idle_after;
    int64_t push_interval; /* 0 for each destination's default */
    int64_t hang_after;    /* 0 for the default */
    int64_t price;         /* as in the run record */
    double age;            /* seconds */
    int64_t row_interval;  /* these three are 0 unless given */
    size_t gpu_count;
    enum date_order date_order;
    struct wave wave;
    struct memory_amount memory;
    char **operands;
    size_t operand_count; /* and a NULL follows */
};

/* Reuses the NULL-terminated arguments' array for the operands. */
bool options_parse(struct settings *settings, char **arguments, uint64_t accepted,
                   bool end_at_first_operand, struct error *err);

void options_describe(struct buffer *out, uint64_t accepted);

#endif
