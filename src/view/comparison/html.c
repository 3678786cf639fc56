#include "base/json.h"
#include "compare/run_names.h"
#include "view/comparison/views.h"
#include "view/comparison/words.h"
#include "view/report/report_html.h"
#include "view/summary/labels.h"

#define TITLE_WIDTH 60

static const struct text_style style = {.width = 100, .has_unicode = true};

static void put_cells(struct json *json, const struct difference *difference, size_t count)
{
    unsigned marks = 0;
    json_open(json, "cells", '[');
    for (size_t run = 0; run < count; run++) {
        json_open(json, NULL, '{');
        json_number(json, "value", difference->values[run].value, 9);
        json_text(json, "text", difference_value(difference, run, &style, &marks).text);
        json_text(json, "change", difference_change(difference, run, &style, &marks).text);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_figures(struct json *json, const struct comparison *comparison)
{
    json_open(json, "figures", '[');
    for (size_t i = 0; i < comparison->difference_count; i++) {
        const struct difference *difference = &comparison->differences[i];
        if (difference->is_minor)
            continue;
        json_open(json, NULL, '{');
        json_text(json, "topic", difference->topic);
        json_text(json, "label", difference->label);
        json_text(json, "heading", difference->heading);
        json_text(json, "key", difference->key);
        put_cells(json, difference, comparison->count);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_runs(struct json *json, const struct comparison *comparison)
{
    struct buffer text = {0};
    run_settings_add_shared(&text, &comparison->settings, text_separator(&style));
    json_text(json, "shared", buffer_text(&text));
    json_open(json, "runs", '[');
    for (size_t run = 0; run < comparison->count; run++) {
        buffer_resize(&text, 0);
        run_settings_add_own(&text, &comparison->settings, run);
        json_open(json, NULL, '{');
        json_text(json, "name", run_name(run).text);
        json_text(json, "id", comparison_short_id(comparison->runs[run]).text);
        json_text(json, "outcome", tally_outcome(comparison->runs[run]->tally).text);
        json_text(json, "own", buffer_text(&text));
        json_close(json, '}');
    }
    json_close(json, ']');
    buffer_free(&text);
}

static void put_remark(struct json *json, const char *tone, const char *badge, const char *message,
                       const char *detail)
{
    json_open(json, NULL, '{');
    json_text(json, "tone", tone);
    json_text(json, "badge", badge);
    json_text(json, "message", message);
    json_text(json, "detail", detail);
    json_close(json, '}');
}

static void put_remarks(struct json *json, const struct comparison *comparison)
{
    const struct fit *fit = &comparison->fit;
    json_open(json, "remarks", '[');
    for (size_t i = 0; i < comparison->verdict_count; i++) {
        const struct verdict *verdict = &comparison->verdicts[i];
        put_remark(json, verdict->has_failed ? "error" : "good",
                   verdict->has_failed ? "failed" : "passed", verdict->gate->text, verdict->reason);
    }
    if (fit->refusal) {
        put_remark(json, "error", "fit", "No estimate:", fit->why.text);
    } else if (fit->tag) {
        struct buffer answer = {0}, reasons = {0};
        comparison_fit_words(&answer, &reasons, fit);
        put_remark(json, "note", "fit", answer.data, reasons.data);
        buffer_free(&answer);
        buffer_free(&reasons);
    }
    for (size_t i = 0; i < comparison->warnings.count; i++)
        put_remark(json, "warning", "warning", comparison->warnings.items[i].message, NULL);
    json_close(json, ']');
}

void comparison_html(struct buffer *out, const struct comparison *comparison,
                     struct charts *const *charts)
{
    struct buffer title = {0}, text = {0}, data = {0};
    if (comparison->count == 2)
        text_command(&title, &comparison->runs[1]->tally->run.command, TITLE_WIDTH);
    else
        buffer_printf(&title, "%zu runs", comparison->count - 1);
    buffer_add_text(&title, " against ");
    text_command(&title, &comparison->runs[0]->tally->run.command, TITLE_WIDTH);
    comparison_text(&text, &style, comparison);
    struct html_page page = html_page_begin(out, title.data, "compare.css", text.data);
    for (size_t run = 0; run < comparison->count; run++)
        report_add_run(&page, comparison->runs[run], charts[run], units_format("-%zu", run).text);

    struct json json = {.out = &data, .one_line = true};
    json_open(&json, NULL, '{');
    put_runs(&json, comparison);
    put_figures(&json, comparison);
    put_remarks(&json, comparison);
    json_close(&json, '}');
    html_page_add_data(&page, "comparison", "", &data);
    html_page_end(&page, "compare.js");
    buffer_free(&title);
    buffer_free(&text);
}
