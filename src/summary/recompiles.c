#include "summary/recompiles.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "format/fields.h"

#define MOST_FUNCTIONS 256

static bool is_same_function(const struct recompile_record *a, const struct recompile_record *b)
{
    return a->rank == b->rank && a->line == b->line && text_is_same(a->file, b->file) &&
           text_is_same(a->function, b->function);
}

static const char *const evaluation_signs[] = {"grad_mode", ".training", NULL};
static const char *const size_signs[] = {"size mismatch", "stride mismatch", NULL};

static const char *sign_in(const char *reason, const char *const *signs)
{
    while (*signs && !(reason && strstr(reason, *signs)))
        signs++;
    return *signs;
}

bool recompile_is_about_sizes(const char *reason)
{
    return sign_in(reason, size_signs) != NULL;
}

const char *recompile_reason_sign(const char *reason)
{
    const char *sign = sign_in(reason, evaluation_signs);
    return sign ? sign : sign_in(reason, size_signs);
}

/* Every job that evaluates has such a reason once, and it would hide the one that repeats. */
static bool is_for_evaluation(const char *reason)
{
    return !reason || sign_in(reason, evaluation_signs);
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
    struct record kept = *record;
    if (function->latest.reason && is_for_evaluation(news->reason))
        kept.recompile.reason = function->latest.reason;
    struct text_list earlier = function->texts;
    function->texts = (struct text_list){0};
    function->latest = fields_copy(&kept, &function->texts).recompile;
    text_list_free(&earlier);
}

void recompiles_free(struct recompiles *recompiles)
{
    for (size_t i = 0; i < recompiles->count; i++)
        text_list_free(&recompiles->items[i].texts);
    free(recompiles->items);
}
