/* Reads a JSON document that is small enough to hold in memory, and looks values up in it. */
#ifndef GPUTIME_BASE_JSON_READ_H
#define GPUTIME_BASE_JSON_READ_H

#include "base/json_stream.h"

/* A zeroed one is null. */
struct json_node {
    enum json_kind kind;
    char *key;
    double number;
    char *text; /* "true" or "false" for a bool */
    struct json_node *items;
    size_t count;
};

/* Fills a zeroed node, which the caller frees. It is left empty unless all of the text is JSON. */
bool json_read(struct json_node *node, const char *text);

/* Both give NULL if there is none, also for no object. */
const struct json_node *json_member(const struct json_node *object, const char *key);
const char *json_member_text(const struct json_node *object, const char *key);

bool json_member_is(const struct json_node *object, const char *key, const char *text);

/* NAN unless the node is a number. */
double json_node_number(const struct json_node *node);

void json_tree_free(struct json_node *tree);

#endif
