#include "compare/run_names.h"

#define LETTERS 26

struct quantity run_name(size_t place)
{
    struct quantity name = {""};
    for (size_t left = place + 1; left > 0; left = (left - 1) / LETTERS)
        name = units_format("%c%.20s", (int)('A' + (left - 1) % LETTERS), name.text);
    return name;
}

void run_names_add(struct buffer *out, const size_t *places, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && places[end] == places[end - 1] + 1;)
            end++;
        end = end - first > 3 ? end : first + 1;
        if (first > 0)
            buffer_add_text(out, end == count ? " and " : ", ");
        buffer_add_text(out, run_name(places[first]).text);
        if (end - first > 1)
            buffer_printf(out, " to %s", run_name(places[end - 1]).text);
    }
}
