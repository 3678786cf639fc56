/*
 * Each option is declared once. help_table.h has what a command says of one in words of its own.
 *
 * cmake/manual/generate.c makes the man page and the completions from this table. A value named
 * FILE completes to files, one like a|b to those words, and an option whose help says that it may
 * be repeated is offered again.
 */
#ifndef GPUTIME_CLI_OPTION_TABLE_H
#define GPUTIME_CLI_OPTION_TABLE_H

#include <stdint.h>

/* Id, name, letter, its value's name (NULL for a flag), its reader in option_values.c, help. */
#define OPTIONS(X) \
    X(OUTPUT, "output", 'o', "FILE", take_path, "Write the result here.") \
    X(SUMMARY, "summary", 0, "FILE", take_path, "Write the summary here as JSON.") \
    X(HTML, "html", 0, "FILE", take_path, "Write the report with its charts here.") \
    X(MARKDOWN, "markdown", 0, "FILE", take_path, \
      "Write the result here as Markdown, for a pull request or GITHUB_STEP_SUMMARY.") \
    X(REDACT, "redact", 0, NULL, NULL, "Leave out commands, paths, source lines and host names.") \
    X(TAG, "tag", 0, "KEY=VALUE", take_tag, "Label the run; may be repeated.") \
    X(QUIET, "quiet", 'q', NULL, NULL, "Print no summary.") \
    X(GPUS, "gpus", 0, "LIST", take_gpus, "Watch only these: nvidia-smi's indices, or UUIDs.") \
    X(INTERVAL, "interval", 0, "SECONDS", SECONDS(interval, 0.01, 3600, "0.5"), \
      "Stored detail, default 0.2. Peaks and means do not depend on it.") \
    X(PRICE, "price", 0, "AMOUNT", take_price, "The price of one GPU-hour, for the cost.") \
    X(EXEC, "exec", 0, NULL, NULL, \
      "Give the job gputime's own PID and record from the side, for supervisors that must be " \
      "its parent.") \
    X(NO_FORWARD, "no-forward", 0, NULL, NULL, "Do not pass signals on to the job.") \
    X(NO_HOOKS, "no-hooks", 0, NULL, NULL, \
      "Load nothing into the job: no Python hooks, and no NVTX.") \
    X(HANG_AFTER, "hang-after", 0, "SECONDS", SECONDS(hang_after, 1, LONGEST_TIME_S, "600"), \
      "Report a hang after so long without progress. The default is 120, or ten slow steps. " \
      "Never kills.") \
    X(PROFILE, "profile", 0, NULL, NULL, "Say what the GPU did in a few steps.") \
    X(RANKS, "ranks", 0, "LIST", take_ranks, \
      "Trace these ranks, such as 0,4-7 or all; default 0.") \
    X(KEEP, "keep", 0, "AGE|SIZE", NULL, \
      "Bound the agent's recordings, such as 30d or 2GiB; default 7d.") \
    X(GPUMON_LOG, "gpumon-log", 0, "FILE", take_path, \
      "Append gpumon.py's lines here, at every push interval.") \
    X(WATCH, "watch", 0, "SECONDS", SECONDS(watch, 0.1, 3600, "0.5"), \
      "Time between refreshes, from 0.1 to 3600; default 1.") \
    X(HOSTS, "hosts", 0, "LIST", NULL, \
      "Show these machines: names for ssh, or URLs of gputime serve, such as a,b,c.") \
    X(ONCE, "once", 0, NULL, NULL, "Print the present as a table, and exit.") \
    X(IDLE_AFTER, "idle-after", 0, "SECONDS", SECONDS(idle_after, 1, LONGEST_TIME_S, "600"), \
      "Mark a process that has run nothing on its GPU for so long; default 60.") \
    X(DUTY, "duty", 0, "PERCENT", take_duty, "How much of each period is busy, default 100.") \
    X(PERIOD, "period", 0, "SECONDS", SECONDS(wave.period, 0.01, 86400, "10"), \
      "The length of one burst and its pause, default 0.1.") \
    X(MEMORY, "memory", 0, "SIZE", take_memory, \
      "Also hold this on each GPU, such as 8GiB or 90%.") \
    X(DURATION, "duration", 0, "TIME", take_duration, \
      "End after so many seconds, or such as 15m or 2h; default 60.") \
    X(ACCURACY, "accuracy", 0, NULL, NULL, \
      "Also load the GPUs for 9 s, and compare asked with measured.") \
    X(FORCE, "force", 0, NULL, NULL, "Load a GPU even if others are using it.") \
    X(JSON, "json", 0, NULL, NULL, "Print JSON.") \
    X(FIT, "fit", 0, "TAG", NULL, \
      "Estimate the largest value that fits the GPU: of this tag, or else of the batch size or " \
      "the one number in which the commands differ. Alone it means batch.") \
    X(FAIL_IF, "fail-if", 0, "GATE", LIST(gates), \
      "Exit 3 on a finding, such as input-bound, or if a key of the summary passes a limit, such " \
      "as " \
      "'host.peak_memory_bytes>20GiB'. May be repeated.") \
    X(DELETE_OLDER_THAN, "delete-older-than", 0, "AGE", take_age, \
      "Delete runs that ended longer ago, such as 30d, 12h or 90min. Files named with -o stay.") \
    X(LIMIT, "limit", 'n', "COUNT", NULL, \
      "List only the newest so many, or with --sort the first.") \
    X(SORT, "sort", 0, "KEY", NULL, \
      "Order by started, time, peak, busy, step, samples, tokens or a tag; -KEY puts the highest " \
      "first.") \
    X(FORMAT, "format", 0, "csv|jsonl|perfetto|tensorboard", NULL, \
      "Without it, the suffix of -o decides: .csv, .jsonl or .json.") \
    X(FROM, "from", 0, "TIME", NULL, "Start so long after the run's start, such as 90 or 15m.") \
    X(TO, "to", 0, "TIME", NULL, "End so long after the run's start.") \
    X(EVERY, "every", 0, "TIME", NULL, \
      "Give one reading for each such span, such as 10 or 1m; 0 gives all detail.") \
    X(COLUMNS, "columns", 0, "LIST", take_columns, \
      "What a log without a header holds: nvidia-smi's or dmon's names, such as " \
      "timestamp,index,memory.used (- skips one), or gpumon.") \
    X(ROW_INTERVAL, "row-interval", 0, "SECONDS", SECONDS(row_interval, 0.001, 86400, "1"), \
      "Time between two readings of one GPU, in place of timestamps.") \
    X(GPU_COUNT, "gpu-count", 0, "COUNT", take_gpu_count, \
      "How many GPUs take turns in a log that has no index column.") \
    X(DATE_ORDER, "date-order", 0, "dmy|mdy", take_date_order, \
      "Whether the day or the month comes first in a date like 01/02/2025.") \
    X(HELP, "help", 'h', NULL, NULL, "Show this help.") \
    X(SERVE, "serve", 0, NULL, NULL, "Show the job on a live web page while it runs.") \
    X(HOST, "host", 0, "ADDRESS", NULL, \
      "Serve on this IP address, not on loopback. The page then needs a token.") \
    X(PORT, "port", 0, "PORT", take_port, \
      "Serve on this port, default 8050; 0 takes any free one.") \
    X(ALLOW_HOST, "allow-host", 0, "NAME", take_allowed_host, \
      "Also answer to this host name, such as a proxy's; may be repeated.") \
    X(NO_TOKEN, "no-token", 0, NULL, NULL, "Serve whoever can reach the port.") \
    X(DCGM_NAMES, "dcgm-names", 0, NULL, NULL, \
      "Add dcgm-exporter's names and labels to /metrics.") \
    X(CLOUDWATCH, "cloudwatch", 0, NULL, NULL, \
      "Push to Amazon CloudWatch, under the names of gpumon.py.") \
    X(OTLP, "otlp", 0, NULL, NULL, \
      "Push by OpenTelemetry's OTLP/HTTP, as the OTEL_* variables say.") \
    X(PUSH_INTERVAL, "push-interval", 0, "SECONDS", SECONDS(push_interval, 1, 3600, "60"), \
      "Time between pushes, default 10.") \
    X(NAMESPACE, "namespace", 0, "NAME", NULL, \
      "CloudWatch's namespace, default DeepLearningTrain.") \
    X(REGION, "region", 0, "REGION", NULL, \
      "The AWS region, if not that of the environment, profile or instance.") \
    X(DIMENSION, "dimension", 0, "NAME=VALUE", LIST(dimensions), \
      "Add a CloudWatch dimension, or replace one; may be repeated.") \
    X(METRIC, "metric", 0, "NAME", LIST(metrics), \
      "Name a metric, such as gpu.sm.activity; may be repeated.") \
    X(STORAGE_RESOLUTION, "storage-resolution", 0, "1|60", NULL, \
      "The seconds that CloudWatch resolves, default 60.")

enum option_id {
#define X(id, ...) OPTION_##id,
    OPTIONS(X)
#undef X
        OPTION_COUNT
};

_Static_assert(OPTION_COUNT <= 64, "a set of options has one bit for each");
#define TAKES(option) (UINT64_C(1) << OPTION_##option)

struct option {
    const char *name;
    char letter;
    const char *value_name, *help;
};

#define OPTION_ROW(id, name, letter, value_name, reader, help) {name, letter, value_name, help},

#endif
