/*
 * A path to values in the summary's JSON, such as steps.median_s or phases[forward].mean_s. It is
 * checked against summary_keys(), so it is valid or not whatever a run holds. The forms are in
 * docs/reference/compare.md.
 */
#ifndef GPUTIME_COMPARE_KEY_PATH_H
#define GPUTIME_COMPARE_KEY_PATH_H

#include "base/error.h"
#include "summary/json/summary_json.h"

struct key_step {
    enum { TO_MEMBER, TO_POSITION, TO_EVERY, TO_NAMED, TO_MATCHING } kind;
    const struct summary_key *from; /* the object or list */
    char *key;                      /* of the member, or of what an entry must match */
    char *text;                     /* the position, the name, or the value to match */
};

struct key_path {
    struct key_step *steps;
    size_t count;
    const struct summary_key *end; /* what it leads to; NULL if the summary has no such key */
    unsigned traits;               /* of all the keys that it names */
};

/* Reads the path at the start of *text, and advances past it. Free the path either way. */
bool key_path_parse(struct key_path *path, const char **text, struct error *err);
void key_path_free(struct key_path *path);

/* Goes on from a list to each of its entries. */
void key_path_enter(struct key_path *path);

/* The last key, which names the unit; "" for a key of the user's own. */
const char *key_path_leaf(const struct key_path *path);

/*
 * Refuses a text that its key can never have, since such a gate could not fail. It checks the
 * selectors, and the text that the path's end is compared with unless that is NULL.
 */
bool key_path_check_values(const struct key_path *path, const char *compared, struct error *err);

/* Of an object, or of a list's entries; NULL if they have none of that name. */
const struct summary_key *key_member(const struct summary_key *outer, const char *name);

/* Adds the path of every key that is not an object. */
void key_paths_list(struct text_list *paths);

#endif
