#include "view/packed.h"

#include <stdlib.h>

#define LONGEST_NUMBER 11

static int64_t limited(int64_t value)
{
    return CLAMP(value, -PACKED_LIMIT, PACKED_LIMIT);
}

static int64_t shared_factor(const int64_t *values, size_t count)
{
    int64_t factor = 0;
    for (size_t i = 0; i < count && factor != 1; i++) {
        if (i > 0 && values[i] == values[i - 1])
            continue; /* which is common, and division is slow */
        for (int64_t other = llabs(limited(values[i])); other != 0;) {
            int64_t rest = factor % other;
            factor = other;
            other = rest;
        }
    }
    return MAX(factor, 1);
}

static char *put_number(char *at, int64_t number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    uint64_t code = (uint64_t)(number < 0 ? -2 * number - 1 : 2 * number);
    for (; code >= 32; code >>= 5)
        *at++ = digits[32 + (code & 31)];
    *at++ = digits[code];
    return at;
}

void packed_json(struct json *json, const char *key, const int64_t *values, size_t count)
{
    /* No digit needs escaping, so they go straight between the quotes of an empty string. */
    json_text(json, key, "");
    buffer_resize(json->out, json->out->size - 1);
    char *first = buffer_reserve(json->out, (count + 1) * LONGEST_NUMBER);
    int64_t factor = shared_factor(values, count), before = 0;
    char *at = put_number(first, factor);
    for (size_t i = 0; i < count; i++) {
        /* Exact, since both fit a double and the factor divides the value. */
        int64_t value = (int64_t)((double)limited(values[i]) / (double)factor);
        at = put_number(at, value - before);
        before = value;
    }
    buffer_resize(json->out, json->out->size + (size_t)(at - first));
    buffer_add_text(json->out, "\"");
}
