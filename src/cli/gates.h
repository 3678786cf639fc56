/* --fail-if, for `run`, `show` and `compare`. */
#ifndef GPUTIME_CLI_GATES_H
#define GPUTIME_CLI_GATES_H

#include "cli/options.h"
#include "compare/comparison.h"

struct gates {
    struct gate *all;
    bool spares_baseline;     /* a limit or a finding does not count in a comparison's first run */
    struct verdict *verdicts; /* of the latest run that was judged */
    size_t count;
    struct text_list remarks; /* for standard error, after the output */
    bool has_failed;
};

/* Says what is wrong with the first bad one. */
bool gates_open(struct gates *gates, const struct settings *settings, bool has_baseline);

/*
 * Gives a computed comparison its verdicts, which last until the next call. name tells one of
 * several calls in the remarks, or is NULL.
 */
void gates_judge(struct gates *gates, struct comparison *comparison, const char *name);

/* The same for one run. Adds its Markdown, with the verdicts, unless that is NULL. */
void gates_judge_alone(struct gates *gates, const struct summary *run, const char *name,
                       struct buffer *markdown);

/* Prints the remarks and frees all. Returns status, or in place of success EXIT_GATE. */
int gates_close(struct gates *gates, int status);

#endif
