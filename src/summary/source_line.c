#include "summary/source_line.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_library(const char *path)
{
    return strstr(path, "-packages/") || strstr(path, "-packages\\") ||
           strstr(path, "/lib/python") || strstr(path, "<frozen ") || strstr(path, "<gputime") ||
           strstr(path, "gputime/_") || strstr(path, "<eval_with_key");
}

struct source_line stack_own_line(const char *stack, bool is_innermost_first)
{
    static const char opening[] = "  File \"", middle[] = "\", line ", before_function[] = " in ";
    struct source_line best = {.line = UNKNOWN};
    bool best_is_own = false;
    for (const char *at = stack; at && (at = strstr(at, opening));) {
        at += strlen(opening);
        char *line = text_format("%.*s", (int)strcspn(at, "\n"), at), *end = strstr(line, middle);
        const char *function = end ? strstr(end, before_function) : NULL;
        bool is_own = !is_in_library(line);
        if (function && (best.line == UNKNOWN ||
                         (is_innermost_first ? is_own > best_is_own : is_own >= best_is_own))) {
            *end = '\0';
            size_t size = (size_t)(end - line);
            text_copy(best.file, sizeof best.file, end - MIN(size, sizeof best.file - 1));
            text_copy(best.function, sizeof best.function, function + strlen(before_function));
            long long number = strtoll(end + strlen(middle), NULL, 10);
            best.line = MAX(number, 0);
            best_is_own = is_own;
        }
        free(line);
    }
    return best;
}

void stack_add_own_line(struct buffer *out, const char *stack, bool is_innermost_first)
{
    struct source_line own = stack_own_line(stack, is_innermost_first);
    if (own.line != UNKNOWN)
        buffer_printf(out, "%s:%" PRId64 " (in %s)", text_file_name(own.file), own.line,
                      own.function);
}
