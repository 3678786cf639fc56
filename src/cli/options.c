#include "cli/options.h"

#include <string.h>

#include "os/traits.h"

static const struct option options[] = {OPTIONS(OPTION_ROW)};

static const struct settings defaults = {
    .interval = 200 * MILLISECOND,
    .watch = SECOND,
    .idle_after = 60 * SECOND,
    .port = 8050,
    .wave = {.duty = 1, .period = 100 * MILLISECOND, .duration = 60 * SECOND},
    .price = UNKNOWN,
};

/* Sets *attached to a value that is part of the argument, as in -oFILE or --tag=a=b. */
static const struct option *find_option(char *argument, char **attached)
{
    bool is_long = argument[1] == '-';
    size_t size = strcspn(argument + 2, "=");
    for (const struct option *option = options; option < options + OPTION_COUNT; option++) {
        if (is_long && strlen(option->name) == size &&
            strncmp(option->name, argument + 2, size) == 0) {
            *attached = argument[2 + size] ? argument + 3 + size : NULL;
            return option;
        }
        if (!is_long && option->letter == argument[1] && (option->value_name || !argument[2])) {
            *attached = argument[2] ? argument + 2 : NULL;
            return option;
        }
    }
    return NULL;
}

/* Advances *at past a value that is an argument of its own. */
static bool take_option(struct settings *settings, char ***at, uint64_t accepted, struct error *err)
{
    char *argument = **at, *value = NULL;
    const struct option *option = find_option(argument, &value);
    if (!option || !(accepted >> (option - options) & 1))
        return error_set(err, "unknown option %s", argument);
    if (!option->value_name && value)
        return error_set(err, "--%s takes no value", option->name);
    /* --fit alone means the batch size. */
    if (option == &options[OPTION_FIT] && !value && (!(*at)[1] || (*at)[1][0] == '-'))
        value = "batch";
    if (option->value_name && !value && (*at)[1] && strcmp((*at)[1], "--") != 0)
        value = *++*at;
    if (option->value_name && (!value || !*value))
        return error_set(err, "--%s needs a value: --%s %s", option->name, option->name,
                         option->value_name);
    if (option->value_name && strcmp(option->value_name, "FILE") == 0)
        os_path_respell(value);
    settings->given[option - options] = value ? value : "";
    return options_take_value(settings, (enum option_id)(option - options), err);
}

bool options_parse(struct settings *settings, char **arguments, uint64_t accepted,
                   bool end_at_first_operand, struct error *err)
{
    *settings = defaults;
    settings->operands = arguments;
    bool in_options = true;
    for (char **at = arguments; *at; at++) {
        if (in_options && strcmp(*at, "--") == 0) {
            in_options = false;
        } else if (in_options && (*at)[0] == '-' && (*at)[1]) {
            if (!take_option(settings, &at, accepted | TAKES(HELP), err))
                return false;
        } else {
            /* Any operand but a job's command may be a path. */
            if (!end_at_first_operand)
                os_path_respell(*at);
            arguments[settings->operand_count++] = *at;
            in_options &= !end_at_first_operand;
        }
    }
    arguments[settings->operand_count] = NULL;
    return true;
}
