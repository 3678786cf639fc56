/* The summary for programs. Keys are added, never renamed: see docs/reference/summary.md. */
#ifndef GPUTIME_SUMMARY_JSON_SUMMARY_JSON_H
#define GPUTIME_SUMMARY_JSON_SUMMARY_JSON_H

#include "base/json.h"
#include "summary/json/key.h"

void summary_json(struct json *json, const struct summary *summary);

/* A summary with its JSON, in which values can be looked up. json_tree_free() frees the root. */
struct summary_tree {
    const struct summary *summary;
    struct json_node root;
};

struct summary_tree summary_tree(const struct summary *summary);

/* Every key that the JSON can have. The first call builds it, and it lasts for the process. */
const struct summary_key *summary_keys(void);

#endif
