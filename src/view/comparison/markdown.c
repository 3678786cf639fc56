/* The verdict comes first, then a few figures. The rest is folded away, to suit a pull request. */
#include <stdlib.h>
#include <string.h>

#include "compare/run_names.h"
#include "view/comparison/views.h"
#include "view/comparison/words.h"
#include "view/markdown.h"
#include "view/summary/labels.h"
#include "view/summary/summary_text.h"

#define COMMAND_WIDTH 100
#define MOST_RUNS_IN_COLUMNS 6

#define PASSED "\xE2\x9C\x85"
#define FAILED "\xE2\x9D\x8C"

static const struct text_style style = {.width = 100, .has_unicode = true};

static void add_command(struct buffer *out, const struct summary *run)
{
    struct buffer command = {0};
    text_command(&command, &run->tally->run.command, COMMAND_WIDTH);
    markdown_code(out, command.data);
    buffer_free(&command);
}

static void add_description(struct buffer *out, const struct summary *run)
{
    struct buffer line = {0};
    comparison_describe_run(&line, run, text_separator(&style));
    markdown_prose(out, line.data);
    buffer_free(&line);
}

static void add_title(struct buffer *out, const struct comparison *comparison)
{
    if (comparison->count == 1) {
        buffer_add_text(out, "### gputime: ");
        add_command(out, comparison->runs[0]);
        buffer_add_text(out, "\n\nRun ");
        add_description(out, comparison->runs[0]);
        buffer_add_text(out, "\n");
    } else if (comparison->count == 2) {
        buffer_add_text(out, "### gputime: B against A\n\n");
        for (size_t run = 0; run < 2; run++) {
            buffer_printf(out, "* **%s** ", run_name(run).text);
            add_command(out, comparison->runs[run]);
            buffer_add_text(out, text_separator(&style));
            add_description(out, comparison->runs[run]);
            buffer_add_text(out, "\n");
        }
    } else {
        struct buffer shared = {0};
        run_settings_add_shared(&shared, &comparison->settings, text_separator(&style));
        buffer_printf(out, "### gputime: %zu runs against A\n\nAll are ", comparison->count - 1);
        markdown_code(out, buffer_text(&shared));
        buffer_add_text(out, "\n");
        buffer_free(&shared);
    }
}

/* The lead is ours, and the rest may hold anything. The second text may be NULL. */
static void add_item(struct buffer *out, const char *lead, const char *text, const char *more)
{
    buffer_printf(out, "- **%s** ", lead);
    markdown_prose(out, text);
    buffer_add_text(out, more ? " " : "");
    markdown_prose(out, more ? more : "");
    buffer_add_text(out, "\n");
}

static void add_verdicts(struct buffer *out, const struct comparison *comparison)
{
    buffer_add_text(out, comparison->verdict_count > 0 ? "\n" : "");
    for (size_t i = 0; i < comparison->verdict_count; i++) {
        const struct verdict *verdict = &comparison->verdicts[i];
        buffer_add_text(out,
                        verdict->has_failed ? "- " FAILED " **Failed** " : "- " PASSED " Passed ");
        markdown_code(out, verdict->gate->text);
        if (verdict->reason) {
            buffer_add_text(out, verdict->has_failed ? ": " : " ");
            markdown_prose(out, verdict->reason);
        }
        buffer_add_text(out, "\n");
    }
}

static bool any_setting_differs(const struct run_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        if (settings->items[i].differs)
            return true;
    return false;
}

static void add_row_start(struct buffer *out, const struct comparison *comparison, size_t run)
{
    struct buffer own = {0};
    run_settings_add_own(&own, &comparison->settings, run);
    buffer_printf(out, " **%s** |", run_name(run).text);
    markdown_code_cell(out, comparison_short_id(comparison->runs[run]).text);
    if (any_setting_differs(&comparison->settings))
        markdown_code_cell(out, buffer_text(&own));
    markdown_prose_cell(out, tally_outcome(comparison->runs[run]->tally).text);
    buffer_free(&own);
}

/* The main figures, with a row for each run. */
static void add_rows(struct buffer *out, const struct comparison *comparison, unsigned *marks)
{
    const struct difference *headlines[MOST_HEADLINES];
    size_t count = 0;
    for (size_t at = 0; at < comparison->difference_count && count < MOST_HEADLINES; at++)
        if (difference_is_headline(&comparison->differences[at]))
            headlines[count++] = &comparison->differences[at];
    bool are_several = comparison->count > 1, differ = any_setting_differs(&comparison->settings);
    if (count == 0 && !are_several)
        return;
    buffer_add_text(out, "\n|");
    if (are_several)
        buffer_printf(out, " run | id |%s outcome |", differ ? " what differs |" : "");
    for (size_t i = 0; i < count; i++)
        markdown_prose_cell(out, headlines[i]->heading);
    buffer_add_text(out, "\n");
    markdown_rule(out, are_several ? 3 + (size_t)differ : 0, count);
    for (size_t run = 0; run < comparison->count; run++) {
        buffer_add_text(out, "|");
        if (are_several)
            add_row_start(out, comparison, run);
        for (size_t i = 0; i < count; i++) {
            struct quantity value = difference_value(headlines[i], run, &style, marks);
            struct quantity change = difference_change(headlines[i], run, &style, marks);
            bool has_change = run > 0 && strcmp(change.text, "n/a") != 0;
            char *cell = text_format(has_change ? "%s (%s)" : "%s", value.text, change.text);
            markdown_prose_cell(out, cell);
            free(cell);
        }
        buffer_add_text(out, "\n");
    }
}

/* Every figure, with a column for each run. */
static void add_columns(struct buffer *out, const struct comparison *comparison, unsigned *marks)
{
    buffer_add_text(out, "| topic | figure | A |");
    for (size_t run = 1; run < comparison->count; run++)
        buffer_printf(out, " %s | change |", run_name(run).text);
    buffer_add_text(out, "\n");
    markdown_rule(out, 2, 2 * comparison->count - 1);
    const char *topic = "";
    for (size_t at = 0; at < comparison->difference_count; at++) {
        const struct difference *difference = &comparison->differences[at];
        if (difference->is_minor)
            continue;
        buffer_add_text(out, "|");
        markdown_prose_cell(out, strcmp(topic, difference->topic) != 0 ? difference->topic : "");
        topic = difference->topic;
        markdown_prose_cell(out, difference->label);
        for (size_t run = 0; run < comparison->count; run++) {
            markdown_prose_cell(out, difference_value(difference, run, &style, marks).text);
            if (run > 0)
                markdown_prose_cell(out, difference_change(difference, run, &style, marks).text);
        }
        buffer_add_text(out, "\n");
    }
}

static void add_findings(struct buffer *out, const struct comparison *comparison, size_t run)
{
    const struct json_node *findings = json_member(&comparison->trees[run].root, "findings");
    for (const struct json_node *finding = findings->items;
         findings->count > 0 && finding < findings->items + findings->count; finding++) {
        char *lead = text_format(comparison->count > 1 ? "%s in %s:" : "%s:",
                                 json_member_text(finding, "id"), run_name(run).text);
        if (!json_member_is(finding, "severity", "note"))
            add_item(out, lead, json_member_text(finding, "message"),
                     json_member_text(finding, "advice"));
        free(lead);
    }
}

static void add_remarks(struct buffer *out, const struct comparison *comparison)
{
    const struct fit *fit = &comparison->fit;
    struct buffer list = {0}, answer = {0}, reasons = {0}, findings = {0};
    if (fit->refusal) {
        add_item(&list, "No fit:", fit->why.text, NULL);
    } else if (fit->tag) {
        comparison_fit_words(&answer, &reasons, fit);
        add_item(&list, "Fit:", answer.data, reasons.data);
    }
    for (size_t run = 0; run < comparison->count && comparison->count <= 2; run++)
        add_findings(&list, comparison, run);
    if (comparison->count > 2)
        comparison_name_findings(&findings, comparison);
    if (findings.size > 0)
        add_item(&list, "Findings:", findings.data, NULL);
    for (size_t i = 0; i < comparison->warnings.count; i++)
        add_item(&list, "Warning:", comparison->warnings.items[i].message, NULL);
    if (list.size > 0)
        buffer_printf(out, "\n%s", list.data);
    buffer_free(&list);
    buffer_free(&answer);
    buffer_free(&reasons);
    buffer_free(&findings);
}

static void add_details(struct buffer *out, const struct comparison *comparison, unsigned *marks)
{
    buffer_printf(out, "\n<details><summary>%s</summary>\n\n",
                  comparison->count > 1 ? "Every figure" : "The whole summary");
    if (comparison->count > 1) {
        add_columns(out, comparison, marks);
    } else {
        struct buffer text = {0};
        summary_text(&text, &style, comparison->runs[0], NULL);
        markdown_block(out, text.data);
        buffer_free(&text);
    }
    buffer_add_text(out, "\n</details>\n");
}

void comparison_markdown(struct buffer *out, const struct comparison *comparison)
{
    unsigned marks = 0;
    add_title(out, comparison);
    add_verdicts(out, comparison);
    add_rows(out, comparison, &marks);
    add_remarks(out, comparison);
    if (comparison->count <= MOST_RUNS_IN_COLUMNS)
        add_details(out, comparison, &marks);
    if (marks & MARK_ESTIMATE)
        buffer_add_text(out, "\n\\" SIGN_OF_ESTIMATE " marks an estimate.\n");
    if (marks & MARK_LOWER_BOUND)
        buffer_add_text(out, "\n" SIGN_OF_LOWER_BOUND " marks a lower bound.\n");
}
