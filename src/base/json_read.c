#include "base/json_read.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static char *copy_of(struct slice text)
{
    return memcpy(alloc_zeroed(text.size + 1), text.at, text.size);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_MAX_DEPTH */
static void read_node(struct json_stream *in, struct json_node *node)
{
    node->kind = json_stream_value(in);
    if (node->kind == JSON_TEXT || node->kind == JSON_BOOL)
        node->text = copy_of(in->text);
    if (node->kind == JSON_NUMBER) {
        char *end;
        node->number = strtod(in->text.at, &end);
        in->fault = end == in->text.at + in->text.size ? in->fault : JSON_MALFORMED;
    }
    while ((node->kind == JSON_LIST || node->kind == JSON_OBJECT) && json_stream_more(in)) {
        struct json_node *item = ARRAY_APPEND(node->items, node->count);
        item->key = node->kind == JSON_OBJECT ? copy_of(in->text) : NULL;
        read_node(in, item);
    }
}

bool json_read(struct json_node *node, const char *text)
{
    struct slice rest = slice_of(text);
    struct json_stream in = {{byte_source_read_slice, &rest}};
    read_node(&in, node);
    if (json_stream_close(&in))
        return true;
    json_tree_free(node);
    return false;
}

const struct json_node *json_member(const struct json_node *object, const char *key)
{
    for (size_t i = 0; object && i < object->count; i++)
        if (object->items[i].key && strcmp(object->items[i].key, key) == 0)
            return &object->items[i];
    return NULL;
}

const char *json_member_text(const struct json_node *object, const char *key)
{
    const struct json_node *member = json_member(object, key);
    return member ? member->text : NULL;
}

bool json_member_is(const struct json_node *object, const char *key, const char *text)
{
    return text_is_same(json_member_text(object, key), text);
}

double json_node_number(const struct json_node *node)
{
    return node && node->kind == JSON_NUMBER ? node->number : (double)NAN;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_MAX_DEPTH */
void json_tree_free(struct json_node *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        json_tree_free(&tree->items[i]);
    free(tree->items);
    free(tree->key);
    free(tree->text);
    *tree = (struct json_node){0};
}
