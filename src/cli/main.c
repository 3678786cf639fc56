#include <string.h>

#include "cli/command.h"
#include "os/console.h"
#include "os/os.h"

#define RECORDING_OPTIONS \
    (TAKES(OUTPUT) | TAKES(SUMMARY) | TAKES(HTML) | TAKES(TAG) | TAKES(QUIET) | TAKES(GPUS) | \
     TAKES(INTERVAL) | TAKES(PRICE))
#define SERVER_OPTIONS \
    (TAKES(HOST) | TAKES(PORT) | TAKES(ALLOW_HOST) | TAKES(NO_TOKEN) | TAKES(DCGM_NAMES))
#define PUSH_OPTIONS \
    (TAKES(CLOUDWATCH) | TAKES(OTLP) | TAKES(PUSH_INTERVAL) | TAKES(NAMESPACE) | TAKES(REGION) | \
     TAKES(DIMENSION) | TAKES(METRIC) | TAKES(STORAGE_RESOLUTION))

static const struct command {
    const char *name, *operands, *purpose;
    uint64_t options;
    size_t fewest_operands, most_operands;
    int (*run)(const struct settings *settings);
} commands[] = {
    {"run", "[--] COMMAND...", "Run and record a job; the summary goes to stderr",
     RECORDING_OPTIONS | TAKES(SERVE) | SERVER_OPTIONS | PUSH_OPTIONS | TAKES(EXEC) |
         TAKES(NO_FORWARD) | TAKES(NO_HOOKS) | TAKES(HANG_AFTER),
     1, SIZE_MAX, command_run},
    {"attach", "PID", "The same for a running job, until it ends or Ctrl+C", RECORDING_OPTIONS, 1,
     1, command_attach},
    {"show", "[RECORDING...]", "Print the summary of a run, by default the latest",
     TAKES(JSON) | TAKES(PRICE) | TAKES(FAIL_IF), 0, SIZE_MAX, command_show},
    {"report", "[RECORDING]", "Write a run's charts as one HTML file, by default the latest's",
     TAKES(OUTPUT) | TAKES(PRICE), 0, SIZE_MAX, command_report},
    {"compare", "A B", "Put two runs side by side; fit a batch size; gate a change in CI",
     TAKES(JSON) | TAKES(HTML) | TAKES(PRICE) | TAKES(FIT) | TAKES(FAIL_IF), 2, 2, command_compare},
    {"list", "", "List recorded and running jobs, or delete old ones",
     TAKES(JSON) | TAKES(DELETE_OLDER_THAN), 0, 0, command_list},
    {"top", "[RECORDING]", "Monitor this machine in the terminal, or replay a recording",
     TAKES(WATCH) | TAKES(ONCE) | TAKES(IDLE_AFTER) | TAKES(JSON) | TAKES(GPUS), 0, 1, command_top},
    {"serve", "[RECORDING]", "Show this machine, or a recording, on a live web page",
     SERVER_OPTIONS | PUSH_OPTIONS | TAKES(GPUS), 0, 1, command_serve},
    {"agent", "", "Record this machine without end, and push its readings",
     TAKES(OUTPUT) | TAKES(GPUS) | TAKES(INTERVAL) | PUSH_OPTIONS | TAKES(KEEP) | TAKES(GPUMON_LOG),
     0, 0, command_agent},
    {"export", "[RECORDING]", "Write a run as CSV, JSON Lines or a Perfetto trace",
     TAKES(OUTPUT) | TAKES(FORMAT), 0, 1, command_export},
    {"import", "LOG", "Turn a log of nvidia-smi or gpumon.py into a recording",
     TAKES(OUTPUT) | TAKES(TAG) | TAKES(QUIET) | TAKES(COLUMNS) | TAKES(ROW_INTERVAL) |
         TAKES(GPU_COUNT) | TAKES(DATE_ORDER),
     1, 1, command_import},
    {"load", "", "Put a known load on the GPUs, to try a dashboard or an alarm",
     TAKES(GPUS) | TAKES(DUTY) | TAKES(PERIOD) | TAKES(MEMORY) | TAKES(DURATION) | TAKES(FORCE) |
         TAKES(JSON),
     0, 0, command_load},
    {"doctor", "", "Check what works on this machine",
     TAKES(JSON) | TAKES(GPUS) | TAKES(ACCURACY) | TAKES(FORCE), 0, 0, command_doctor},
};

#define RUN (&commands[0])

static const struct command for_python = {
    "--for-python", "REQUEST", "", RECORDING_OPTIONS, 1, SIZE_MAX, command_for_python,
};

static const struct command *command_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

static int print_help(const struct command *command)
{
    struct buffer out = {0};
    if (command) {
        buffer_printf(&out, "%s.\n\nUsage: gputime %s [OPTIONS]%s%s\n\n", command->purpose,
                      command->name, *command->operands ? " " : "", command->operands);
    } else {
        buffer_add_text(&out,
                        "gputime: `time` for GPUs.\n\n"
                        "Usage: gputime [OPTIONS] COMMAND...   such as: gputime python train.py\n"
                        "       gputime SUBCOMMAND [--help]\n"
                        "       gputime --version\n\n");
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            buffer_printf(&out, "  %-8s %s\n", commands[i].name, commands[i].purpose);
        buffer_add_text(&out, "\nOptions end at the first word of COMMAND. In scripts, use "
                              "`gputime run --`.\n\n");
    }
    options_describe(&out, (command ? command : RUN)->options);
    return command_print(&out, EXIT_OK);
}

static const char *what_is_missing(const struct command *command)
{
    if (command->run == command_compare)
        return "a recording to compare";
    return command == RUN ? "the command to run" : command->operands;
}

static int dispatch(const struct command *named, char **arguments)
{
    static struct settings settings;
    const struct command *command = named ? named : RUN;
    int usage_status = command == RUN ? EXIT_RUN_USAGE : EXIT_USAGE;
    struct error err;
    if (!options_parse(&settings, arguments, command->options, command == RUN, &err))
        return command_fail(usage_status, "%s; see `gputime %s --help`", err.text, command->name);
    if (settings.given[OPTION_HELP])
        return print_help(named);
    if (settings.operand_count < command->fewest_operands)
        return command_fail(usage_status, "%s is missing; see `gputime%s%s --help`",
                            what_is_missing(command), named ? " " : "", named ? named->name : "");
    if (settings.operand_count > command->most_operands)
        return command_fail(usage_status, "unexpected argument \"%s\"; see `gputime %s --help`",
                            settings.operands[command->most_operands], command->name);
    return command->run(&settings);
}

int main(int argc, char **argv)
{
    argv = os_init(argc, argv);
    const char *first = argc > 1 ? argv[1] : "";
    if (argc == 1 && os_is_terminal(OS_STDOUT) && os_is_terminal(OS_STDIN))
        return dispatch(command_named("top"), argv + 1);
    if (strcmp(first, "help") == 0)
        return print_help(command_named(argv[2]));
    if (strcmp(first, "--version") == 0) {
        struct buffer out = {0};
        buffer_add_text(&out, "gputime " GPUTIME_VERSION "\n");
        return command_print(&out, EXIT_OK);
    }

    const struct command *named =
        strcmp(first, for_python.name) == 0 ? &for_python : command_named(first);
    return dispatch(named, argv + MIN(argc, named ? 2 : 1));
}
