/* The values that a fit goes by: a tag's, the batch sizes, or the number in which commands differ.
 */
#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "compare/fit.h"
#include "compare/run_names.h"
#include "model/tags.h"
#include "summary/training.h"

#define LARGEST_VALUE 1e15

static bool is_usable(double value)
{
    return value > 0 && value < LARGEST_VALUE;
}

/* Among more than two, a run that is left out anyway need not have a value. */
static bool needs_value(const struct fit_run *run, size_t count)
{
    return run->is_usable || count == 2;
}

static const char *tag_of(const struct fit *fit, const struct fit_run *run)
{
    return tags_value(&run->summary->tally->run.tags, fit->tag);
}

static bool take_tags(struct fit *fit, struct fit_run *runs, size_t count)
{
    for (struct fit_run *run = runs; run < runs + count; run++) {
        const char *text = tag_of(fit, run);
        if (text && units_parse_number(text, &run->value) && is_usable(run->value))
            continue;
        run->value = (double)NAN;
        if (text && needs_value(run, count))
            return fit_refuse(fit, "tag-not-a-number",
                              "run %s has %.100s=%.100s, which is not a number above 0; give it "
                              "a plain number, such as `gputime tag RUN %.100s=32`",
                              run_name(run->place).text, fit->tag, text, fit->tag);
    }
    fit->source = "tags";
    return true;
}

/* Such as "8 and 16", or for many runs "8 to 64". */
static struct quantity values_of(const struct fit_run *runs, size_t count)
{
    if (count == 2)
        return units_format("%.15g and %.15g", runs[0].value, runs[1].value);
    double least = LARGEST_VALUE, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = runs[i].value < least ? runs[i].value : least;
        most = larger_known(most, runs[i].value);
    }
    return units_format("%.15g to %.15g", least, most);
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

/* Sets first to the word in which they first differ. The values stay NAN if there is none. */
static bool commands_differ_by_numbers(const struct text_list *a, const struct text_list *b,
                                       double values[2], size_t *first)
{
    bool are_alike = a->count == b->count;
    for (size_t i = 0; i < a->count && are_alike; i++) {
        *first = isnan(values[0]) ? i : *first;
        are_alike = differ_by_numbers(a->items[i], b->items[i], values);
    }
    return are_alike;
}

static bool take_commands(struct fit *fit, struct fit_run *runs, size_t count)
{
    const struct text_list *a = &runs[0].summary->tally->run.command;
    size_t first = SIZE_MAX;
    runs[0].value = (double)NAN;
    for (size_t i = 1; i < count; i++) {
        double values[2] = {(double)NAN, (double)NAN};
        size_t word = 0;
        if (!commands_differ_by_numbers(a, &runs[i].summary->tally->run.command, values, &word))
            return false;
        runs[i].value = values[1];
        if (isnan(values[0]))
            continue;
        if (!is_usable(values[0]) || !is_usable(values[1]) ||
            (first != SIZE_MAX && (word != first || values[0] != runs[0].value)))
            return false;
        first = word;
        runs[0].value = values[0];
    }
    if (first == SIZE_MAX)
        return false;
    for (size_t i = 1; i < count; i++)
        runs[i].value = isnan(runs[i].value) ? runs[0].value : runs[i].value;
    fit->source = "commands";
    name_after_option(fit,
                      a->items[first - (first > 0 && isdigit((unsigned char)*a->items[first]))]);
    text_list_printf(&fit->notes, "The commands differ only in %s, which are taken as %.100s.",
                     values_of(runs, count).text, fit->tag);
    return true;
}

static bool take_batch_sizes(struct fit *fit, struct fit_run *runs, size_t count)
{
    static const char *const names[] = {"batch",     "batch_size", "batch-size",
                                        "batchsize", "bs",         NULL};
    if (!text_is_among(fit->tag, names))
        return false;
    for (struct fit_run *run = runs; run < runs + count; run++) {
        run->value = training_steps(run->summary->tally, ALL_RANKS).batch_size;
        if (!is_usable(run->value) && needs_value(run, count))
            return false;
    }
    fit->source = "batches";
    text_list_printf(&fit->notes,
                     "The runs' batches had %s samples, on each rank and before accumulation.",
                     values_of(runs, count).text);
    return true;
}

bool fit_take_values(struct fit *fit, struct fit_run *runs, size_t count)
{
    size_t untagged = 0;
    while (untagged < count &&
           (tag_of(fit, &runs[untagged]) || !needs_value(&runs[untagged], count)))
        untagged++;
    if (untagged == count)
        return take_tags(fit, runs, count);
    return take_batch_sizes(fit, runs, count) || take_commands(fit, runs, count) ||
           fit_refuse(fit, "tag-missing",
                      "run %s has no tag \"%.100s\", and neither the batches nor one number in the "
                      "commands tell it; give each run its value, such as `gputime tag RUN "
                      "%.100s=32`, or record it with --tag %.100s=32",
                      run_name(untagged).text, fit->tag, fit->tag, fit->tag);
}
