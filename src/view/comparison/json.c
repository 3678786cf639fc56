#include "summary/json/summary_json.h"
#include "view/comparison/views.h"

#define SCHEMA 1

static double percent_of_change(struct measure a, struct measure b)
{
    return a.value == b.value ? 0 : 100 * (b.value - a.value) / a.value;
}

static void put_places(struct json *json, const char *key, const size_t *places, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_integer(json, NULL, (int64_t)places[i]);
    json_close(json, ']');
}

static void put_settings(struct json *json, const struct run_settings *settings)
{
    json_open(json, "settings", '[');
    for (size_t i = 0; i < settings->count; i++) {
        const struct run_setting *setting = &settings->items[i];
        if (!setting->differs)
            continue;
        json_open(json, NULL, '{');
        json_text(json, "source", setting->kind == SETTING_TAG ? "tags" : "command");
        json_text(json, "name", setting->name);
        json_open(json, "values", '[');
        for (size_t run = 0; run < settings->run_count; run++)
            json_text(json, NULL, setting->values[run]);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_difference(struct json *json, const struct difference *difference, size_t count)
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
    json_number(json, "change_percent", percent_of_change(a, b), 3);
    json_bool(json, "is_estimate", a.is_estimate || b.is_estimate);
    json_bool(json, "a_is_lower_bound", a.is_lower_bound);
    json_bool(json, "b_is_lower_bound", b.is_lower_bound);
    json_open(json, "values", '[');
    for (const struct measure *each = difference->values; each < difference->values + count;
         each++) {
        json_open(json, NULL, '{');
        json_number(json, "value", each->value, decimals);
        json_number(json, "change_percent", percent_of_change(a, *each), 3);
        json_bool(json, "is_estimate", each->is_estimate);
        json_bool(json, "is_lower_bound", each->is_lower_bound);
        json_close(json, '}');
    }
    json_close(json, ']');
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
    put_places(json, "used_runs", fit->used_runs, fit->used_count);
    json_close(json, '}');
}

void comparison_json(struct json *json, const struct comparison *comparison)
{
    json_open(json, NULL, '{');
    json_integer(json, "schema", SCHEMA);
    json_open(json, "differences", '[');
    for (size_t i = 0; i < comparison->difference_count; i++)
        put_difference(json, &comparison->differences[i], comparison->count);
    json_close(json, ']');
    put_settings(json, &comparison->settings);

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
        put_places(json, "failed_runs", verdict->failed_runs, verdict->failed_count);
        json_close(json, '}');
    }
    json_close(json, ']');

    json_open(json, "runs", '[');
    for (size_t run = 0; run < comparison->count; run++)
        summary_json(json, comparison->runs[run]);
    json_close(json, ']');
    json_close(json, '}');
}
