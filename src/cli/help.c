#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#include "cli/command_table.h"
#include "cli/help_table.h"
#include "view/text.h"

#define USAGE_WIDTH 24
#define OVERVIEW_EXAMPLES 2

static const struct option options[] = {OPTIONS(OPTION_ROW)};

void help_overview(struct buffer *out, const struct command *commands, size_t count)
{
    buffer_add_text(out, "Usage: gputime [OPTIONS] COMMAND...  `time` for GPUs\n");
    for (size_t i = 0; i < OVERVIEW_EXAMPLES; i++)
        buffer_printf(out, "  %-34s %s\n", examples[i].line, examples[i].purpose);
    buffer_add_text(out, "\nOr: gputime SUBCOMMAND [OPTIONS]\n");
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "  %-8s %s\n", commands[i].name, commands[i].purpose);
    buffer_add_text(out,
                    "\nMore: gputime run --help, gputime SUBCOMMAND --help, gputime --version\n");
}

static bool is_listed(const char *name, const char *list)
{
    for (; *list; list += strspn(list, ", ")) {
        size_t size = strcspn(list, ",");
        if (size == strlen(name) && text_starts_with(list, name))
            return true;
        list += size;
    }
    return false;
}

static const char *help_of(enum option_id id, const struct command *command)
{
    for (const struct own_help *own = own_helps; own < own_helps + COUNT_OF(own_helps); own++)
        if (own->option == id && is_listed(command->name, own->commands))
            return own->help;
    return options[id].help;
}

static void add_options(struct buffer *out, const struct command *command, uint64_t group,
                        const char *heading)
{
    uint64_t shown = (command->options | TAKES(HELP)) & group;
    if (shown)
        buffer_printf(out, "\n%s:\n", heading);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option *option = &options[id];
        if (!(shown >> id & 1))
            continue;
        char letter[8] = "    ", usage[64], lead[80];
        if (option->letter)
            snprintf(letter, sizeof letter, "-%c, ", option->letter);
        snprintf(usage, sizeof usage, "%s--%s %s", letter, option->name,
                 option->value_name ? option->value_name : "");
        bool has_own_line = strlen(usage) > USAGE_WIDTH;
        if (has_own_line)
            buffer_printf(out, "  %s\n", usage);
        snprintf(lead, sizeof lead, "  %-*s  ", USAGE_WIDTH, has_own_line ? "" : usage);
        text_paragraph(out, &(struct text_style){.width = 80}, lead, EMPHASIS_NONE,
                       help_of(id, command));
    }
}

void help_for_command(struct buffer *out, const struct command *command)
{
    const uint64_t serving = TAKES(SERVE) | SERVER_OPTIONS;
    const uint64_t pushing = command->options & TAKES(CLOUDWATCH) ? PUSH_OPTIONS : 0;
    buffer_printf(out, "%s.\n\nUsage: gputime %s [OPTIONS]%s%s\n", command->purpose, command->name,
                  *command->operands ? " " : "", command->operands);
    if (strstr(command->operands, "COMMAND"))
        buffer_add_text(out, "Options end at the first word of COMMAND. In scripts, use "
                             "`gputime run --`.\n");
    else if (strstr(command->operands, "RECORDING") || strstr(command->operands, "RUN"))
        buffer_add_text(out, "Name a run by its id in `gputime list`, its file, latest, or "
                             "latest~1.\n");
    buffer_add_text(out, "\n");
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        if (strcmp(examples[i].command, command->name) == 0)
            buffer_printf(out, "  # %s\n  %s\n", examples[i].purpose, examples[i].line);
    add_options(out, command, ~(serving | pushing), "Options");
    add_options(out, command, serving, "The live page");
    add_options(out, command, pushing, "CloudWatch and OpenTelemetry");
}
