/* The two values that a fit goes by: a tag's, the batch sizes, or the number in which commands
 * differ. */
#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "compare/fit.h"
#include "summary/training.h"

#define LARGEST_VALUE 1e15

static bool is_usable(double value)
{
    return value > 0 && value < LARGEST_VALUE;
}

/* The whole KEY=VALUE, or NULL. */
static const char *find_tag(const struct summary *run, const char *key)
{
    const struct text_list *tags = &run->tally->run.tags;
    for (size_t i = 0; i < tags->count; i++)
        if (text_starts_with(tags->items[i], key) && tags->items[i][strlen(key)] == '=')
            return tags->items[i];
    return NULL;
}

static bool take_tags(struct fit *fit, const char *const tags[2])
{
    for (size_t i = 0; i < 2; i++)
        if (!units_parse_number(tags[i] + strlen(fit->tag) + 1, &fit->values[i]) ||
            !is_usable(fit->values[i]))
            return fit_refuse(fit, "tag-not-a-number",
                              "run %c has %.100s, which is not a number above 0; record it with "
                              "a plain number, such as --tag %.100s=32",
                              "AB"[i], tags[i], fit->tag);
    fit->source = "tags";
    return true;
}

/* Follows two words for as long as they differ only by one pair of numbers, which it sets. */
static bool differ_by_numbers(const char *a, const char *b, double values[2])
{
    while (*a && *b) {
        double x, y;
        bool are_numbers = isdigit((unsigned char)*a) && isdigit((unsigned char)*b);
        const char *after_a = are_numbers ? units_parse_leading(a, &x) : NULL;
        const char *after_b = are_numbers ? units_parse_leading(b, &y) : NULL;
        if (!after_a || !after_b) {
            if (*a++ != *b++)
                return false;
            continue;
        }
        /* The same pair may come again, as in the name of the output. */
        if (x != y && !isnan(values[0]) && (x != values[0] || y != values[1]))
            return false;
        values[0] = x != y ? x : values[0];
        values[1] = x != y ? y : values[1];
        a = after_a;
        b = after_b;
    }
    return *a == *b;
}

/* --layers is no batch, although that is what --fit alone asks for. */
static void name_after_option(struct fit *fit, const char *word)
{
    if (strcmp(fit->tag, "batch") != 0 || !text_starts_with(word, "--") || strstr(word, "batch") ||
        strstr(word, "bs"))
        return;
    text_copy(fit->option, MIN(strcspn(word, "=") + 1, sizeof fit->option), word);
    fit->tag = fit->option;
}

static bool take_commands(struct fit *fit, const struct summary *const runs[2])
{
    const struct text_list *a = &runs[0]->tally->run.command, *b = &runs[1]->tally->run.command;
    double values[2] = {(double)NAN, (double)NAN};
    bool are_alike = a->count == b->count;
    size_t first = 0;
    for (size_t i = 0; i < a->count && are_alike; i++) {
        first = isnan(values[0]) ? i : first;
        are_alike = differ_by_numbers(a->items[i], b->items[i], values);
    }
    if (!are_alike || !is_usable(values[0]) || !is_usable(values[1]))
        return false;
    memcpy(fit->values, values, sizeof values);
    fit->source = "commands";
    name_after_option(fit,
                      a->items[first - (first > 0 && isdigit((unsigned char)*a->items[first]))]);
    text_list_printf(&fit->notes,
                     "The commands differ only in %.15g and %.15g, which are taken as %.100s.",
                     values[0], values[1], fit->tag);
    return true;
}

static bool take_batch_sizes(struct fit *fit, const struct summary *const runs[2])
{
    static const char *const names[] = {"batch",     "batch_size", "batch-size",
                                        "batchsize", "bs",         NULL};
    double sizes[2];
    for (size_t i = 0; i < 2; i++)
        sizes[i] = training_steps(runs[i]->tally, ALL_RANKS).batch_size;
    if (!text_is_among(fit->tag, names) || !is_usable(sizes[0]) || !is_usable(sizes[1]))
        return false;
    memcpy(fit->values, sizes, sizeof sizes);
    fit->source = "batches";
    text_list_printf(
        &fit->notes,
        "The runs' batches had %.15g and %.15g samples, on each rank and before accumulation.",
        sizes[0], sizes[1]);
    return true;
}

bool fit_take_values(struct fit *fit, const struct summary *const runs[2])
{
    const char *tags[2] = {find_tag(runs[0], fit->tag), find_tag(runs[1], fit->tag)};
    if (tags[0] && tags[1])
        return take_tags(fit, tags);
    return take_batch_sizes(fit, runs) || take_commands(fit, runs) ||
           fit_refuse(
               fit, "tag-missing",
               "run %c has no tag \"%.100s\", and neither the batches nor one number in the "
               "commands tell it; record each run with its value, such as `gputime run --tag "
               "%.100s=32 -- COMMAND`",
               tags[0] ? 'B' : 'A', fit->tag, fit->tag);
}
