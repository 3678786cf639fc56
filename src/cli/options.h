/* From arguments to settings. */
#ifndef GPUTIME_CLI_OPTIONS_H
#define GPUTIME_CLI_OPTIONS_H

#include "base/buffer.h"
#include "base/error.h"
#include "cli/option_table.h"
#include "import/import.h"
#include "load/load.h"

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

/* option_values.c: reads the value of an option that was just given. */
bool options_take_value(struct settings *settings, enum option_id id, struct error *err);

#endif
