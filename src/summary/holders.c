#include "summary/holders.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "format/fields.h"

#define LEAST_SHARE_NAMED 0.05

void holder_list_take(struct holder_list *list, const struct record *record)
{
    const struct holder_record *holder = &record->holder;
    if (holder->place == 0)
        holder_list_free(list);
    if (holder->place == (int64_t)list->count && list->count < MOST_HOLDERS && holder->bytes >= 0 &&
        (list->count == 0 || holder->time == list->items->time))
        *ARRAY_APPEND(list->items, list->count) = fields_copy(record, &list->texts).holder;
}

void holder_list_free(struct holder_list *list)
{
    free(list->items);
    text_list_free(&list->texts);
    *list = (struct holder_list){0};
}

void holder_describe(struct buffer *out, const struct holder_record *holder, size_t widest_source)
{
    buffer_add_text(out, units_bytes((double)holder->bytes).text);
    if (!holder->file) {
        buffer_add_text(out, " with no line");
        return;
    }
    buffer_printf(out, " from %s:%" PRId64, text_file_name(holder->file), holder->line);
    if (holder->source || holder->function) {
        buffer_add_text(out, holder->source ? " (" : " (in ");
        utf8_add_printable(out, holder->source ? holder->source : holder->function, widest_source);
        buffer_add_text(out, ")");
    }
}

void holder_list_describe(struct buffer *out, const struct holder_list *list, size_t most,
                          size_t widest_source)
{
    size_t named = 0;
    for (const struct holder_record *at = list->items; at && at < list->items + list->count; at++) {
        /* What has no line may be more than all the lines, so it is never left out for them. */
        if ((double)at->bytes < LEAST_SHARE_NAMED * (double)at->allocated ||
            (at->file && named >= most))
            continue;
        buffer_add_text(out, named++ > 0 ? ", " : "");
        holder_describe(out, at, widest_source);
    }
}
