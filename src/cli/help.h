/* What --help prints. */
#ifndef GPUTIME_CLI_HELP_H
#define GPUTIME_CLI_HELP_H

#include "cli/options.h"

struct command {
    const char *name, *operands, *purpose;
    uint64_t options;
    size_t fewest_operands, most_operands;
    int (*run)(const struct settings *settings);
};

/* Fits a screen of 24 lines, with the prompt. */
void help_overview(struct buffer *out, const struct command *commands, size_t count);
void help_for_command(struct buffer *out, const struct command *command);

#endif
