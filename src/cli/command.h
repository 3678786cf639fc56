/* The commands, and what they share. Each returns the exit status. */
#ifndef GPUTIME_CLI_COMMAND_H
#define GPUTIME_CLI_COMMAND_H

#include "cli/command_table.h"
#include "cli/options.h"
#include "view/notice.h"

enum {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_GATE = 3,
    /* `run` leaves the low numbers to the job. */
    EXIT_RUN_USAGE = 125,
};

#define X(name, ...) int command_##name(const struct settings *settings);
COMMANDS(X)
#undef X
int command_for_python(const struct settings *settings);

/* Prints a notice, and yields status. */
#define command_fail(status, ...) (notice_print(__VA_ARGS__), (status))

/* Prints and frees the text. Returns status, or EXIT_FAILED if standard output does not take it. */
int command_print(struct buffer *text, int status);

/* For `top` and `serve`: prints a usage error if a recording, --hosts and --gpus are mixed. */
bool command_has_one_subject(const struct settings *settings);

#endif
