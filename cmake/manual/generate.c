/*
 * Writes the man page or a shell's completions: a template, with its @names@ filled in from the
 * program's tables of commands and options. A cross build compiles this for the building machine,
 * so it uses nothing of src/ but those tables.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/command_table.h"
#include "cli/help_table.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static const struct option options[] = {OPTIONS(OPTION_ROW)};

static const struct command {
    const char *name, *operands, *operand_kind, *purpose;
    uint64_t options;
} commands[] = {
#define X(name, operands, kind, fewest, most, purpose, options) \
    {#name, operands, #kind, purpose, (options) | TAKES(HELP)},
    COMMANDS(X)
#undef X
};

/* What a character is written as, by its code; NULL leaves it as it is. */
typedef const char *const escapes[128];
static escapes in_roff = {['-'] = "\\-", ['\''] = "\\(aq", ['\\'] = "\\e"};
static escapes in_fish = {['\''] = "\\'", ['\\'] = "\\\\"};
static escapes in_zsh = {['\''] = "'\\''"};
static escapes in_zsh_brackets = {
    ['\''] = "'\\''", ['['] = "\\[", [']'] = "\\]", [':'] = "\\:", ['\\'] = "\\\\"};
static escapes as_words = {['|'] = " "};

/* Writes before, the first size bytes of the text with their escapes, and after. */
static void put_part(const char *before, const char *text, size_t size, escapes table,
                     const char *after)
{
    fputs(before, stdout);
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte < 128 && table[byte])
            fputs(table[byte], stdout);
        else
            putchar(byte);
    }
    fputs(after, stdout);
}

static void put(const char *before, const char *text, escapes table, const char *after)
{
    put_part(before, text, strlen(text), table, after);
}

/* The first sentence or clause of the help, for a menu. */
static void put_brief(const char *before, const struct option *option, escapes table,
                      const char *after)
{
    const char *end = option->help;
    while (*end && !((*end == '.' || *end == ';') && (end[1] == ' ' || !end[1])))
        end++;
    put_part(before, option->help, (size_t)(end - option->help), table, after);
}

static bool takes(const struct command *command, const struct option *option)
{
    return command->options >> (option - options) & 1;
}

static bool takes_file(const struct option *option)
{
    return option->value_name && strcmp(option->value_name, "FILE") == 0;
}

static bool has_choices(const struct option *option)
{
    const char *name = option->value_name;
    return name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789|")];
}

static void man_command(const struct command *command)
{
    printf(".TP\n.BI %s ", command->name);
    put("\" \\&", command->operands, in_roff, "\"\n");
    put("\\&", command->purpose, in_roff, ".\n.br\nOptions:\n");
    int count = 0;
    for (const struct option *option = options; option < options + OPTION_COUNT; option++)
        if (takes(command, option))
            put(count++ ? ",\n\\fB\\-\\-" : "\\fB\\-\\-", option->name, in_roff, "\\fR");
    puts(".");
}

static void man_entry(const struct option *option, const char *help)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    put("\\fB\\-\\-", option->name, in_roff, "\\fR");
    if (option->value_name)
        put(" \\fI", option->value_name, in_roff, "\\fR");
    put("\n\\&", help, in_roff, "\n");
}

static void man_option(const struct option *option)
{
    man_entry(option, option->help);
    for (const struct own_help *own = own_helps; own < own_helps + COUNT_OF(own_helps); own++) {
        if (own->option == option - options) {
            man_entry(option, own->help);
            printf("(With %s.)\n", own->commands);
        }
    }
}

static void man_example(const struct example *example)
{
    put(".TP\n.B ", example->line, in_roff, "\n");
    put("\\&", example->purpose, in_roff, ".\n");
}

static void bash_command(const struct command *command)
{
    printf("    %s) operands=%s options='", command->name, command->operand_kind);
    int count = 0;
    for (const struct option *option = options; option < options + OPTION_COUNT; option++)
        if (takes(command, option))
            printf("%s--%s", count++ ? " " : "", option->name);
    puts("' ;;");
}

static void bash_option(const struct option *option)
{
    if (!option->value_name)
        return;
    printf("    --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    put(") values='", takes_file(option) || has_choices(option) ? option->value_name : "", as_words,
        "' ;;\n");
}

static void zsh_command(const struct command *command)
{
    printf("    %s '%s:", command->name, command->operand_kind);
    int count = 0;
    for (const struct option *option = options; option < options + OPTION_COUNT; option++) {
        if (takes(command, option))
            printf("%s%s", count++ ? " " : "", option->name);
        if (takes(command, option) && option->letter)
            printf(" %c", option->letter);
    }
    put(":", command->purpose, in_zsh, "'\n");
}

/* What follows the option's name in a specification for _arguments. */
static void zsh_description(const struct option *option, const char *before_value)
{
    fputs(option->value_name ? before_value : "", stdout);
    put_brief("[", option, in_zsh_brackets, "]");
    if (option->value_name)
        printf(":%s:%s", option->value_name, takes_file(option) ? "_files" : "");
    if (has_choices(option))
        put("(", option->value_name, as_words, ")");
    puts("'");
}

static void zsh_option(const struct option *option)
{
    bool is_repeated =
        strstr(option->help, "may be repeated") || strstr(option->help, "May be repeated");
    printf("    %s '%s--%s", option->name, is_repeated ? "*" : "", option->name);
    zsh_description(option, "=");
    if (option->letter) {
        printf("    %c '-%c", option->letter, option->letter);
        zsh_description(option, "+");
    }
}

static void fish_command(const struct command *command)
{
    printf("complete -c gputime -n __gputime_wants_subcommand -a %s", command->name);
    put(" -d '", command->purpose, in_fish, "'\n");
    if (strcmp(command->operand_kind, "nothing") != 0)
        printf("complete -c gputime -n '__gputime_is_in %s' -a '(__gputime_complete_%s)'\n",
               command->name, command->operand_kind);
}

static void fish_option(const struct option *option)
{
    if (option->value_name && option->letter)
        printf("set -ga __gputime_valued --%s -%c\n", option->name, option->letter);
    else if (option->value_name)
        printf("set -ga __gputime_valued --%s\n", option->name);
    fputs("complete -c gputime -n '__gputime_takes_options", stdout);
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++)
        if (takes(command, option))
            printf(" %s", command->name);
    printf("' -l %s", option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    if (option->value_name)
        fputs(takes_file(option) ? " -r -F" : " -x", stdout);
    if (has_choices(option))
        put(" -a '", option->value_name, as_words, "'");
    put_brief(" -d '", option, in_fish, "'\n");
}

static const struct syntax {
    const char *name;
    void (*put_command)(const struct command *command);
    void (*put_option)(const struct option *option);
} syntaxes[] = {
    {"man", man_command, man_option},
    {"bash", bash_command, bash_option},
    {"zsh", zsh_command, zsh_option},
    {"fish", fish_command, fish_option},
};

/* Advances *at past the prefix, if the text there starts with it. */
static bool skip(const char **at, const char *prefix)
{
    bool matches = strncmp(*at, prefix, strlen(prefix)) == 0;
    *at += matches ? strlen(prefix) : 0;
    return matches;
}

static void fill_in(const char *at, const struct syntax *syntax, const char *version,
                    const char *date)
{
    while (*at) {
        if (skip(&at, "@command_entries@\n")) {
            for (size_t i = 0; i < COUNT_OF(commands); i++)
                syntax->put_command(&commands[i]);
        } else if (skip(&at, "@option_entries@\n")) {
            for (size_t i = 0; i < COUNT_OF(options); i++)
                syntax->put_option(&options[i]);
        } else if (skip(&at, "@examples@\n")) {
            for (size_t i = 0; i < COUNT_OF(examples); i++)
                man_example(&examples[i]);
        } else if (skip(&at, "@command_names@")) {
            for (size_t i = 0; i < COUNT_OF(commands); i++)
                printf("%s%s", i ? " " : "", commands[i].name);
        } else if (skip(&at, "@version@")) {
            fputs(version, stdout);
        } else if (skip(&at, "@date@")) {
            fputs(date, stdout);
        } else {
            putchar(*at++);
        }
    }
}

int main(int argc, char **argv)
{
    const struct syntax *syntax = NULL;
    for (size_t i = 0; argc == 6 && i < COUNT_OF(syntaxes); i++)
        if (strcmp(syntaxes[i].name, argv[1]) == 0)
            syntax = &syntaxes[i];
    if (!syntax) {
        fputs("Usage: generate_manual man|bash|zsh|fish TEMPLATE OUTPUT VERSION DATE\n", stderr);
        return 2;
    }
    if (!freopen(argv[2], "r", stdin) || !freopen(argv[3], "wb", stdout)) {
        perror("generate_manual");
        return 1;
    }
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        /* A checkout on Windows may have CR LF, which the shells do not accept. */
        char *end = strstr(line, "\r\n");
        if (end)
            memcpy(end, "\n", sizeof "\n");
        fill_in(line, syntax, argv[4], argv[5]);
    }
    return ferror(stdin) || fclose(stdout) != 0;
}
