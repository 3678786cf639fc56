#include "export/files/selection.h"

#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"

#define LONGEST_TIME_S 1e9
#define SHORTEST_READING (10 * MILLISECOND)

struct export_selection export_selection_all(void)
{
    struct export_selection all = {.types = ~0u, .to = NEVER};
    for (size_t i = 0; i < METRIC_COUNT; i++)
        all.metrics[i] = true;
    return all;
}

static bool matches(const char *pattern, const char *name)
{
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == *name) {
            pattern++, name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static bool refuse_name(const char *name, struct error *err)
{
    const char *nearest = NULL;
    size_t least = 4;
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        size_t distance =
            *name && strstr(metrics[i].name, name) ? 0 : spelling_distance(name, metrics[i].name);
        nearest = distance < least ? metrics[i].name : nearest;
        least = MIN(least, distance);
    }
    return error_set(err,
                     "there is no metric \"%s\"; name one such as %s, a pattern such as 'gpu.*', "
                     "or steps, phases, marks or events",
                     name, nearest ? nearest : metrics[METRIC_GPU_UTILIZATION].name);
}

static bool take_name(struct export_selection *selection, const char *name, struct error *err)
{
    bool is_known = false;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (matches(name, metrics[i].name))
            is_known = selection->metrics[i] = true;
    for (size_t type = FLAT_READING + 1; type < FLAT_TYPE_COUNT; type++) {
        if (strcmp(name, units_format("%ss", flat_type_names[type]).text) == 0) {
            selection->types |= 1u << type;
            is_known = true;
        }
    }
    return is_known || refuse_name(name, err);
}

bool export_selection_name(struct export_selection *selection, const struct text_list *names,
                           struct error *err)
{
    bool ok = true;
    if (names->count > 0) {
        memset(selection->metrics, 0, sizeof selection->metrics);
        selection->types = 0;
        selection->has_names = true;
    }
    for (size_t i = 0; i < names->count; i++) {
        for (const char *at = names->items[i]; ok && at;) {
            size_t size = strcspn(at, ",");
            char *name = text_format("%.*s", (int)size, at);
            ok = take_name(selection, name, err);
            at = at[size] ? at + size + 1 : NULL;
            free(name);
        }
    }
    return ok;
}

static bool take_time(const char *option, const char *text, int64_t *time, struct error *err)
{
    double seconds;
    if (!text)
        return true;
    if (!(units_parse_number(text, &seconds) || units_parse_age(text, &seconds)) ||
        seconds > LONGEST_TIME_S)
        return error_set(err,
                         "--%s needs seconds, or a number and m, h or d, such as 90 or 15m, "
                         "not \"%s\"",
                         option, text);
    *time = nearest_integer(seconds * SECOND);
    return true;
}

bool export_selection_time(struct export_selection *selection, const char *from, const char *to,
                           const char *every, struct error *err)
{
    if (!take_time("from", from, &selection->from, err) ||
        !take_time("to", to, &selection->to, err) ||
        !take_time("every", every, &selection->every, err))
        return false;
    if (selection->to <= selection->from)
        return error_set(err, "--to must be later than --from; both count from the run's start");
    if (selection->every > 0 && selection->every < SHORTEST_READING)
        return error_set(err, "--every needs at least 0.01 s, or 0 for the readings as stored");
    selection->shortest_span = selection->every;
    selection->has_every = every != NULL;
    return true;
}

bool export_selection_has(const struct export_selection *selection, const struct flat_record *flat)
{
    bool is_span = flat->type == FLAT_STEP || flat->type == FLAT_PHASE;
    if (!(selection->types >> flat->type & 1) ||
        (is_span && flat->end - flat->start < selection->shortest_span))
        return false;
    /* What has no time, as a profile from an imported trace, is in any stretch. */
    if (flat->start == UNKNOWN)
        return true;
    int64_t last = flat->end > flat->start ? flat->end - 1 : flat->start;
    if (flat->type == FLAT_STAGE && flat->end == UNKNOWN)
        last = NEVER;
    return (selection->from == 0 || last >= selection->from) && flat->start < selection->to;
}

const struct step_end *export_selection_step_after(const struct export_selection *selection,
                                                   int64_t time)
{
    size_t low = 1, high = selection->step_end_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (selection->step_ends[middle].time > time)
            high = middle;
        else
            low = middle + 1;
    }
    return &selection->step_ends[low];
}
