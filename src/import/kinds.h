/* The kinds of log, each in a file of its own. recognize.c has the order in which they are tried.
 */
#ifndef GPUTIME_IMPORT_KINDS_H
#define GPUTIME_IMPORT_KINDS_H

#include "import/table.h"

extern const struct log_kind dmon_log, compute_apps_log, query_log, smi_table_log, gpumon_log,
    own_header_log, headerless_log;

/* --columns takes dmon's names too, and "gpumon" for all of that tool's columns. */
extern const struct column_dialect dmon_dialect;
#define GPUMON_COLUMNS "index,utilization.gpu,utilization.memory,power.draw,temperature.gpu"

/* For a question about the columns. */
#define NAMES_OF_COLUMNS \
    "each one of timestamp, index, utilization.gpu, memory.used, memory.total, power.draw, " \
    "temperature.gpu, another field of nvidia-smi's, or - to skip it"

#define ADVISE_PROCESS_LOG \
    "log with `nvidia-smi --query-compute-apps=timestamp,gpu_uuid,pid,process_name,used_memory " \
    "--format=csv -l 1 > gpu.csv`"

/* Fits the value of --columns to the rows in the log's head. */
enum log_match headerless_layout(struct table_layout *layout, const struct log_lines *lines,
                                 const char *names, struct error *err);

/* Checks the value of --columns. */
bool headerless_check_columns(const char *names, struct error *err);

#endif
