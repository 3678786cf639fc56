#include "summary/json/summary_json.h"
#include "view/comparison/views.h"

#define SCHEMA 1

static void put_difference(struct json *json, const struct difference *difference)
{
    struct measure a = difference->values[0], b = difference->values[1];
    bool is_whole =
        text_ends_with(difference->leaf, "_bytes") || text_ends_with(difference->leaf, "count");
    int decimals = is_whole ? 0 : 9;
    json_open(json, NULL, '{');
    json_text(json, "key", difference->key);
    json_number(json, "a", a.value, decimals);
    json_number(json, "b", b.value, decimals);
    json_number(json, "change", b.value - a.value, decimals);
    json_number(json, "change_percent",
                a.value == b.value ? 0 : 100 * (b.value - a.value) / a.value, 3);
    json_bool(json, "is_estimate", a.is_estimate || b.is_estimate);
    json_bool(json, "a_is_lower_bound", a.is_lower_bound);
    json_bool(json, "b_is_lower_bound", b.is_lower_bound);
    json_close(json, '}');
}

static void put_fit(struct json *json, const struct fit *fit)
{
    const struct {
        const char *key;
        double value;
        int decimals;
    } figures[] = {
        {"largest_low", fit->low, fit->low == (double)(int64_t)MIN(fit->low, 1e15) ? 0 : 3},
        {"largest_high", fit->high, fit->high == (double)(int64_t)MIN(fit->high, 1e15) ? 0 : 3},
        {"fixed_bytes", fit->fixed, 0},
        {"per_unit_bytes", fit->per_unit, 0},
        {"capacity_bytes", fit->capacity, 0},
        {"pool_bytes", fit->pool, 0},
        {"non_allocator_bytes", fit->outside, 0},
        {"others_bytes", fit->others, 0},
        {"spare_bytes", fit->spare, 0},
    };
    const char *basis = fit->is_by_allocator ? "allocator" : "driver";
    json_open(json, "fit", '{');
    json_text(json, "tag", fit->tag);
    json_text(json, "source", fit->source);
    json_text(json, "refusal", fit->refusal);
    json_text(json, "message", fit->refusal ? fit->why.text : NULL);
    json_text(json, "basis", fit->refusal ? NULL : basis);
    json_text(json, "phase", fit->refusal ? NULL : fit->phase);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_number(json, figures[i].key, fit->refusal ? (double)NAN : figures[i].value,
                    figures[i].decimals);
    json_texts(json, "notes", fit->refusal ? &(struct text_list){0} : &fit->notes);
    json_close(json, '}');
}

void comparison_json(struct json *json, const struct comparison *comparison)
{
    json_open(json, NULL, '{');
    json_integer(json, "schema", SCHEMA);
    json_open(json, "differences", '[');
    for (size_t i = 0; i < comparison->difference_count; i++)
        put_difference(json, &comparison->differences[i]);
    json_close(json, ']');

    json_open(json, "warnings", '[');
    for (size_t i = 0; i < comparison->warnings.count; i++) {
        json_open(json, NULL, '{');
        json_text(json, "id", comparison->warnings.items[i].id);
        json_text(json, "message", comparison->warnings.items[i].message);
        json_close(json, '}');
    }
    json_close(json, ']');

    if (comparison->fit.tag)
        put_fit(json, &comparison->fit);
    else
        json_null(json, "fit");

    json_open(json, "gates", '[');
    for (size_t i = 0; i < comparison->verdict_count; i++) {
        const struct verdict *verdict = &comparison->verdicts[i];
        json_open(json, NULL, '{');
        json_text(json, "gate", verdict->gate->text);
        json_bool(json, "failed", verdict->has_failed);
        json_bool(json, "is_estimate", verdict->is_estimate);
        json_text(json, "message", verdict->has_failed ? verdict->reason : NULL);
        json_close(json, '}');
    }
    json_close(json, ']');

    json_open(json, "runs", '[');
    summary_json(json, comparison->runs[0]);
    summary_json(json, comparison->runs[1]);
    json_close(json, ']');
    json_close(json, '}');
}
