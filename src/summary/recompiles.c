#include "summary/recompiles.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "format/fields.h"

#define MOST_FUNCTIONS 256

static bool is_same_function(const struct recompile_record *a, const struct recompile_record *b)
{
    return a->rank == b->rank && a->line == b->line && text_is_same(a->file, b->file) &&
           text_is_same(a->function, b->function);
}

void recompiles_take(struct recompiles *recompiles, const struct record *record)
{
    const struct recompile_record *news = &record->recompile;
    size_t at = 0;
    while (at < recompiles->count && !is_same_function(&recompiles->items[at].latest, news))
        at++;
    if (at == MOST_FUNCTIONS || !news->file || !news->function)
        return;
    if (at == recompiles->count)
        ARRAY_APPEND(recompiles->items, recompiles->count)->first_time = news->time;
    struct recompiled *function = &recompiles->items[at];
    function->count += news->is_over_limit != 1;
    function->step_count += function->step_count == 0 || function->latest.step != news->step;
    text_list_free(&function->texts);
    function->latest = fields_copy(record, &function->texts).recompile;
}

void recompiles_free(struct recompiles *recompiles)
{
    for (size_t i = 0; i < recompiles->count; i++)
        text_list_free(&recompiles->items[i].texts);
    free(recompiles->items);
}
