/* The examples, and what commands say of an option in their own words: for --help and the man page.
 */
#ifndef GPUTIME_CLI_HELP_TABLE_H
#define GPUTIME_CLI_HELP_TABLE_H

#include "cli/option_table.h"

static const struct example {
    const char *command, *line, *purpose;
} examples[] = {
    {"run", "gputime python train.py", "Run a job, and print its summary"},
    {"run", "gputime --profile python train.py", "Also say what the GPU did in a step"},
    {"run", "gputime --tag batch=32 --html run.html python train.py",
     "Label it, and write its charts"},
    {"run", "gputime --fail-if ooms --markdown summary.md python train.py", "Check a job in CI"},
    {"attach", "gputime attach 4242", "Record that process and its children"},
    {"show", "gputime show", "Print the latest run's summary"},
    {"show", "gputime show latest~1 --json", "Print every figure of the run before it"},
    {"profile", "gputime profile", "Trace the job that started last"},
    {"report", "gputime report -o run.html", "Write the latest run's charts"},
    {"report", "gputime report --redact", "Write a page that can go to strangers"},
    {"compare", "gputime compare latest~1 latest", "See what the last change did"},
    {"compare", "gputime compare --tag sweep=batch --fit", "Find the largest batch that fits"},
    {"compare", "gputime compare main.gputime new.gputime --fail-if 'steps.median_s>+5%'",
     "Exit 3 if steps became slower"},
    {"list", "gputime list -n 10", "List the last ten runs"},
    {"list", "gputime list --tag sweep=lr --sort step", "List a sweep, the fastest first"},
    {"tag", "gputime tag latest batch=64", "Add a label that was forgotten"},
    {"delete", "gputime delete latest", "Delete the latest run"},
    {"top", "gputime top", "Watch this machine; ? shows the keys"},
    {"top", "gputime top --hosts a,b,c", "Find a free GPU among three machines"},
    {"serve", "gputime serve", "Serve this machine's page, and /metrics for Prometheus"},
    {"serve", "gputime serve latest", "Replay the latest run"},
    {"agent", "gputime agent --cloudwatch", "Record this machine, and push to CloudWatch"},
    {"export", "gputime export -o run.csv", "Write the latest run's readings as a table"},
    {"export", "gputime export --metric gpu.utilization --every 1m -o busy.csv",
     "Write one metric, by the minute"},
    {"export", "gputime export --format tensorboard -o logs",
     "Write curves against the step number"},
    {"import", "gputime import gpus.log", "Read a log of nvidia-smi"},
    {"import", "gputime import rank0.json.gz rank1.json.gz",
     "Analyse the traces of one job's ranks"},
    {"load", "gputime load --duty 30 --memory 8GiB", "Keep every GPU 30 % busy for a minute"},
    {"doctor", "gputime doctor", "Check the driver, the hooks and the store"},
};

static const struct own_help {
    enum option_id option;
    const char *commands; /* separated by ", " */
    const char *help;
} own_helps[] = {
    {OPTION_OUTPUT, "run, attach, import",
     "Write the recording to this file or directory. An earlier one is renamed, not replaced."},
    {OPTION_OUTPUT, "report", "Write the page here; /dev/stdout prints it."},
    {OPTION_OUTPUT, "agent", "Keep the recordings here; FILE is a directory."},
    {OPTION_OUTPUT, "export", "Write here, not to standard output; for TensorBoard, a directory."},
    {OPTION_HTML, "compare", "Write a page with the runs' charts overlaid here."},
    {OPTION_TAG, "list, compare", "Take only the runs with this label; may be repeated."},
    {OPTION_GPUS, "run, attach",
     "Watch only these: nvidia-smi's indices, or UUIDs. The job may still use others."},
    {OPTION_GPUS, "load", "Load only these: nvidia-smi's indices, or UUIDs."},
    {OPTION_GPUS, "doctor", "Check only these: nvidia-smi's indices, or UUIDs."},
    {OPTION_PRICE, "show, report, compare",
     "The price of one GPU-hour, in place of the one that was recorded."},
    {OPTION_PROFILE, "run",
     "Trace a few steps of PyTorch after the warm-up, and time the phases on the GPU."},
    {OPTION_PROFILE, "show", "Print the run's profile in full."},
    {OPTION_JSON, "top", "Print a line of JSON at each refresh, for each machine."},
    {OPTION_FAIL_IF, "compare",
     "Exit 3 on a finding, or if a key of the summary passes a limit or changes too much from the "
     "first run, such as 'steps.median_s>+5%'. May be repeated."},
    {OPTION_METRIC, "run, serve, agent",
     "Also push this to CloudWatch, such as gpu.sm.activity; may be repeated."},
    {OPTION_METRIC, "export",
     "Write only this: a metric such as gpu.utilization, a pattern such as 'gpu.*', or steps, "
     "phases, marks or events. May be repeated."},
};

#endif
