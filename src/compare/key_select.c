#include "compare/key_select.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/units.h"

struct search {
    const struct key_path *path;
    const struct summary *summary;
    const struct json_node *root;
    struct key_matches matches;
};

/* How far the search has come on one branch. */
struct place {
    const struct json_node *node, *owner;
    char *positions; /* the path as "estimated" has it */
    char *label, *identity;
};

/* Whether the list has all the events of its kind, so that an absent one did not happen. */
static bool has_every_event(const struct search *search, const struct summary_key *key,
                            const struct json_node *list)
{
    if (key->is_watched)
        return list->count > 0 || key->is_watched(search->summary);
    return key->traits & LIST_OF_EVENTS;
}

static bool is_listed(const struct json_node *root, const char *list, const char *positions)
{
    const struct json_node *paths = json_member(root, list);
    for (size_t i = 0; i < paths->count; i++)
        if (strcmp(paths->items[i].text, positions) == 0)
            return true;
    return false;
}

/* That of peak_bytes is peak_at_most_bytes, in the same object. */
static double upper_bound_of(const struct place *place)
{
    const char *key = place->node ? place->node->key : NULL, *unit = key ? strrchr(key, '_') : NULL;
    if (!unit)
        return (double)INFINITY;
    char *bound_key = text_format("%.*s_at_most%s", (int)(unit - key), key, unit);
    double bound = json_node_number(json_member(place->owner, bound_key));
    free(bound_key);
    return isnan(bound) ? (double)INFINITY : bound;
}

static void add_match(struct search *search, const struct place *place)
{
    /* A job that exited was not killed, so its signal counts as 0 and not as unknown. */
    static const struct json_node no_signal = {.kind = JSON_NUMBER};
    const struct json_node *node = place->node, *root = search->root;
    const struct summary_key *key = search->path->end;
    if (node == json_member(root, "signal") && json_member(root, "exit_code")->kind != JSON_NULL)
        node = &no_signal;
    if (node &&
        (node->kind == JSON_NULL || (key->is_watched && !has_every_event(search, key, node))))
        node = NULL;
    *ARRAY_APPEND(search->matches.items, search->matches.count) = (struct key_match){
        .node = node,
        .owner = place->owner,
        .label = alloc_text(place->label),
        .identity = alloc_text(place->identity),
        .measure = {json_node_number(node), is_listed(root, "estimated", place->positions),
                    is_listed(root, "lower_bounds", place->positions)},
        .at_most = upper_bound_of(place),
    };
}

static bool has_value(const struct json_node *entry, const char *key, const char *text)
{
    double number;
    return json_member_is(entry, key, text) ||
           (units_parse_number(text, &number) &&
            json_node_number(json_member(entry, key)) == number);
}

static bool is_chosen(const struct key_step *step, const struct json_node *entry, size_t position)
{
    switch (step->kind) {
    case TO_POSITION:
        return strtoull(step->text, NULL, 10) == position;
    case TO_NAMED:
        return json_member_is(entry, "name", step->text) ||
               json_member_is(entry, "id", step->text) || json_member_is(entry, "uuid", step->text);
    case TO_MATCHING:
        return has_value(entry, step->key, step->text);
    default:
        return true;
    }
}

/* ordinal counts only the entries that the step has chosen. */
static struct place entry_place(const struct place *list, unsigned traits, size_t position,
                                size_t ordinal)
{
    const struct json_node *entry = &list->node->items[position];
    struct place place = {entry, list->owner, text_format("%s[%zu]", list->positions, position)};
    const char *name = json_member_text(entry, "name"), *source = json_member_text(entry, "source");
    if (name && traits & LIST_BY_NAME) {
        bool is_plain = !strchr(name, '=') && name[strspn(name, "0123456789*")];
        place.label = strpbrk(name, "[]")
                          ? text_format("%s[%zu]", list->label, position)
                          : text_format("%s[%s%s]", list->label, is_plain ? "" : "name=", name);
        place.identity = text_format("%s[%s %s]", list->identity, source ? source : "", name);
    } else if (traits & LIST_BY_RANK) {
        double rank = json_node_number(json_member(entry, "rank"));
        place.label = text_format("%s[rank=%.0f]", list->label, rank);
        place.identity = text_format("%s[%.0f]", list->identity, rank);
    } else {
        place.label = text_format("%s[%zu]", list->label, position);
        place.identity = text_format("%s[%zu]", list->identity, ordinal);
    }
    return place;
}

static struct place member_place(const struct place *object, const char *key)
{
    const char *dot = *object->label ? "." : "";
    return (struct place){json_member(object->node, key), object->node,
                          text_format("%s%s%s", object->positions, dot, key),
                          text_format("%s%s%s", object->label, dot, key),
                          alloc_text(object->identity)};
}

static struct place missing_place(const struct place *list, const struct key_step *step)
{
    return (struct place){NULL, NULL, alloc_text(""),
                          text_format("%s[%s%s%s]", list->label, step->key ? step->key : "",
                                      step->key ? "=" : "",
                                      step->kind == TO_EVERY ? "*" : step->text),
                          text_format("%s[]", list->identity)};
}

/* Frees the place. NOLINTNEXTLINE(misc-no-recursion): as deep as the summary */
static void visit(struct search *search, size_t depth, struct place place)
{
    const struct key_step *step = search->path->steps + depth;
    const struct json_node *list = place.node && place.node->kind != JSON_NULL ? place.node : NULL;
    if (depth == search->path->count) {
        add_match(search, &place);
    } else if (step->kind == TO_MEMBER) {
        /* An object that stands for an event is null if there was none. */
        if (list || !place.node || !step->from->is_watched ||
            !step->from->is_watched(search->summary))
            visit(search, depth + 1, member_place(&place, step->key));
    } else {
        size_t chosen = 0;
        for (size_t i = 0; list && i < list->count; i++)
            if (is_chosen(step, &list->items[i], i))
                visit(search, depth + 1, entry_place(&place, step->from->traits, i, chosen++));
        if (chosen == 0 && !(list && has_every_event(search, step->from, list)))
            visit(search, depth + 1, missing_place(&place, step));
    }
    free(place.positions);
    free(place.label);
    free(place.identity);
}

struct key_matches key_select(const struct key_path *path, const struct summary_tree *run)
{
    struct search search = {path, run->summary, &run->root};
    visit(&search, 0,
          (struct place){&run->root, NULL, alloc_text(""), alloc_text(""), alloc_text("")});
    return search.matches;
}

const struct key_match *key_counterpart(const struct key_matches *matches,
                                        const struct key_match *match)
{
    for (size_t i = 0; i < matches->count; i++)
        if (strcmp(matches->items[i].identity, match->identity) == 0)
            return &matches->items[i];
    return NULL;
}

void key_matches_free(struct key_matches *matches)
{
    for (size_t i = 0; i < matches->count; i++) {
        free(matches->items[i].label);
        free(matches->items[i].identity);
    }
    free(matches->items);
    *matches = (struct key_matches){0};
}
