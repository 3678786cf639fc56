/* The subcommands, for the program and for cmake/manual/generate.c. */
#ifndef GPUTIME_CLI_COMMAND_TABLE_H
#define GPUTIME_CLI_COMMAND_TABLE_H

#include "cli/option_table.h"

#define RECORDING_OPTIONS \
    (TAKES(OUTPUT) | TAKES(SUMMARY) | TAKES(HTML) | TAKES(TAG) | TAKES(QUIET) | TAKES(GPUS) | \
     TAKES(INTERVAL) | TAKES(PRICE))
#define SERVER_OPTIONS \
    (TAKES(HOST) | TAKES(PORT) | TAKES(ALLOW_HOST) | TAKES(NO_TOKEN) | TAKES(DCGM_NAMES))
#define PUSH_OPTIONS \
    (TAKES(CLOUDWATCH) | TAKES(OTLP) | TAKES(PUSH_INTERVAL) | TAKES(NAMESPACE) | TAKES(REGION) | \
     TAKES(DIMENSION) | TAKES(METRIC) | TAKES(STORAGE_RESOLUTION))

/*
 * Name, operands, what a shell completes them to, how few and how many, purpose, options.
 * command_NAME() runs it, and run is first.
 */
#define COMMANDS(X) \
    X(run, "[--] COMMAND...", command, 1, SIZE_MAX, \
      "Run and record a job; the summary goes to stderr", \
      RECORDING_OPTIONS | TAKES(SERVE) | SERVER_OPTIONS | PUSH_OPTIONS | TAKES(EXEC) | \
          TAKES(NO_FORWARD) | TAKES(NO_HOOKS) | TAKES(HANG_AFTER) | TAKES(PROFILE) | \
          TAKES(RANKS) | TAKES(FAIL_IF) | TAKES(MARKDOWN)) \
    X(attach, "PID", pid, 1, 1, "Record a job that is already running, until it ends or Ctrl+C", \
      RECORDING_OPTIONS) \
    X(show, "[RECORDING...]", recording, 0, SIZE_MAX, \
      "Print the summary of a run, by default the latest", \
      TAKES(JSON) | TAKES(PRICE) | TAKES(FAIL_IF) | TAKES(PROFILE) | TAKES(MARKDOWN)) \
    X(profile, "[RECORDING]", recording, 0, 1, \
      "Trace a few steps of a running job, and say what the GPU did", TAKES(RANKS) | TAKES(JSON)) \
    X(report, "[RECORDING]", recording, 0, SIZE_MAX, \
      "Write a run's charts as one HTML file, by default the latest's", \
      TAKES(OUTPUT) | TAKES(PRICE) | TAKES(REDACT)) \
    X(compare, "[A B...]", recording, 0, SIZE_MAX, \
      "Put runs side by side; fit a batch size; gate a change in CI", \
      TAKES(JSON) | TAKES(HTML) | TAKES(PRICE) | TAKES(TAG) | TAKES(FIT) | TAKES(FAIL_IF) | \
          TAKES(MARKDOWN)) \
    X(list, "", nothing, 0, 0, "List recorded and running jobs, or delete old ones", \
      TAKES(JSON) | TAKES(DELETE_OLDER_THAN) | TAKES(TAG) | TAKES(LIMIT) | TAKES(SORT)) \
    X(tag, "RUN KEY=VALUE...", recording, 2, SIZE_MAX, \
      "Label a run afterwards; KEY= removes a label", 0) \
    X(delete, "RUN...", recording, 1, SIZE_MAX, "Delete runs, with their ranks and traces", 0) \
    X(top, "[RECORDING]", recording, 0, 1, \
      "Monitor this machine in the terminal, or replay a recording", \
      TAKES(WATCH) | TAKES(ONCE) | TAKES(IDLE_AFTER) | TAKES(JSON) | TAKES(GPUS) | TAKES(HOSTS)) \
    X(serve, "[RECORDING]", recording, 0, 1, \
      "Show this machine, or a recording, on a live web page", \
      SERVER_OPTIONS | PUSH_OPTIONS | TAKES(GPUS) | TAKES(HOSTS)) \
    X(agent, "", nothing, 0, 0, "Record this machine without end, and push its readings", \
      TAKES(OUTPUT) | TAKES(GPUS) | TAKES(INTERVAL) | PUSH_OPTIONS | TAKES(KEEP) | \
          TAKES(GPUMON_LOG)) \
    X(export, "[RECORDING]", recording, 0, 1, \
      "Write a run as CSV or JSON Lines, or for Perfetto or TensorBoard", \
      TAKES(OUTPUT) | TAKES(FORMAT) | TAKES(METRIC) | TAKES(FROM) | TAKES(TO) | TAKES(EVERY)) \
    X(import, "FILE...", file, 1, SIZE_MAX, \
      "Turn a log of GPUs, or torch.profiler's traces, into a recording", \
      TAKES(OUTPUT) | TAKES(TAG) | TAKES(QUIET) | TAKES(COLUMNS) | TAKES(ROW_INTERVAL) | \
          TAKES(GPU_COUNT) | TAKES(DATE_ORDER)) \
    X(load, "", nothing, 0, 0, "Put a known load on the GPUs, to try a dashboard or an alarm", \
      TAKES(GPUS) | TAKES(DUTY) | TAKES(PERIOD) | TAKES(MEMORY) | TAKES(DURATION) | TAKES(FORCE) | \
          TAKES(JSON)) \
    X(doctor, "", nothing, 0, 0, "Check what works on this machine", \
      TAKES(JSON) | TAKES(GPUS) | TAKES(ACCURACY) | TAKES(FORCE))

#endif
