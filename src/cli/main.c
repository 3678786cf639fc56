#include <string.h>

#include "base/spelling.h"
#include "cli/command.h"
#include "cli/help.h"
#include "os/console.h"
#include "os/os.h"
#include "os/progress.h"
#include "session/wrapper.h"

static const struct command commands[] = {
#define X(name, operands, kind, fewest, most, purpose, options) \
    {#name, operands, purpose, options, fewest, most, command_##name},
    COMMANDS(X)
#undef X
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

/* The subcommand that the word is a misspelling of, unless the word names a program. */
static const struct command *command_meant_by(const char *word)
{
    const struct command *best = NULL;
    /* Two swapped letters count as two mistakes. */
    size_t least = strlen(word) > 3 ? 3 : 2;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        size_t distance = spelling_distance(word, commands[i].name);
        if (distance < least) {
            best = &commands[i];
            least = distance;
        }
    }
    bool is_name = word[0] != '-' && !strpbrk(word, "/.=");
    return best && is_name && !os_program_may_start(word) && !os_file_status(word).is_regular
               ? best
               : NULL;
}

static int print_help(const struct command *command)
{
    struct buffer out = {0};
    if (command)
        help_for_command(&out, command);
    else
        help_overview(&out, commands, COUNT_OF(commands));
    return command_print(&out, EXIT_OK);
}

/* Not where a job, a full screen or a server's log has the terminal, or a pipe may print there. */
static bool may_show_progress(const struct command *command, const struct settings *settings)
{
    static const char *const others[] = {"run", "attach", "top", "serve", "agent", NULL};
    return !text_is_among(command->name, others) &&
           (command->run != command_export || settings->given[OPTION_OUTPUT] ||
            os_file_status("/dev/stdout").is_regular);
}

static const char *what_is_missing(const struct command *command)
{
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
    if (may_show_progress(command, &settings))
        progress_enable();
    int status = command->run(&settings);
    progress_clear();
    return status;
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
    const struct command *meant = named ? NULL : command_meant_by(first);
    if (meant)
        return command_fail(EXIT_NOT_FOUND, "%s: command not found; did you mean `gputime %s`?",
                            first, meant->name);
    return dispatch(named, argv + MIN(argc, named ? 2 : 1));
}
