/* The condition that --fail-if gives. docs/reference/compare.md has the rules. */
#ifndef GPUTIME_COMPARE_GATE_H
#define GPUTIME_COMPARE_GATE_H

#include "compare/key_path.h"

/* How a value compares with the limit. An operator is one or two of these bits. */
enum { IS_BELOW = 1, IS_EQUAL = 2, IS_ABOVE = 4 };

struct gate {
    const char *text;
    enum {
        GATE_FINDING,
        GATE_TEXT,
        GATE_NUMBER, /* a list stands for its length */
        GATE_CHANGE, /* from the baseline */
        GATE_RELATIVE_CHANGE,
    } kind;
    struct key_path path;
    unsigned fails_if;
    char *word; /* the text, the unit as it was written, or a finding's id; NULL for any finding */
    double limit; /* in that unit */
    double unit_size;
};

/* The text must outlast the gate. Free the gate even if this fails. */
bool gate_parse(struct gate *gate, const char *text, bool has_baseline, struct error *err);
void gate_free(struct gate *gate);

#endif
