/*
 * Two runs get a column each. More get a row each with their main figures, and the columns too if
 * the width allows.
 */
#include <string.h>

#include "base/utf8.h"
#include "compare/run_names.h"
#include "findings/findings.h"
#include "view/comparison/views.h"
#include "view/comparison/words.h"
#include "view/summary/labels.h"

#define LEAD_SIZE 5
#define LONGEST_LABEL 40
#define MOST_SETTINGS_SHOWN 8

/* With their changes, these fill the columns that a table can have. */
#define MOST_RUNS_IN_COLUMNS 6

struct printing {
    struct buffer *out;
    const struct text_style *style;
    const struct comparison *comparison;
    unsigned marks; /* those that it has shown */
};

static void print_line(struct printing *printing, const char *lead, struct buffer *line)
{
    if (line->size > 0)
        text_paragraph(printing->out, printing->style, lead, EMPHASIS_FAINT, line->data);
    buffer_free(line);
}

static void add_findings(struct buffer *line, const struct summary_tree *tree,
                         const char *separator)
{
    for (size_t id = 0; id < FINDING_COUNT; id++) {
        if (comparison_has_finding(tree, finding_ids[id])) {
            buffer_printf(line, "%s%s", separator, finding_ids[id]);
            separator = ", ";
        }
    }
}

static void print_run(struct printing *printing, size_t run)
{
    const struct summary_tree *tree = &printing->comparison->trees[run];
    const struct text_style *style = printing->style;
    const char *separator = text_separator(style);
    struct buffer line = {0};
    text_emphasise(printing->out, style, EMPHASIS_STRONG,
                   units_format("  %.20s  ", run_name(run).text).text);
    text_command(printing->out, &tree->summary->tally->run.command, style->width - LEAD_SIZE);
    buffer_add_text(printing->out, "\n");
    comparison_describe_run(&line, tree->summary, separator);
    add_findings(&line, tree, units_format("%sfindings: ", separator).text);
    text_paragraph(printing->out, style, "     ", EMPHASIS_NONE, line.data);
    buffer_free(&line);
}

static void add_setting(struct table *table, const struct run_settings *settings,
                        const struct run_setting *setting)
{
    struct buffer cell = {0};
    buffer_add_text(&cell, setting->kind == SETTING_TAG ? "  tag " : "  ");
    utf8_add_printable(&cell, setting->name, LONGEST_LABEL);
    table_cell(table, cell.data);
    for (size_t run = 0; run < 2; run++) {
        buffer_resize(&cell, 0);
        if (setting->values[run] && *setting->values[run])
            run_setting_add_value(&cell, settings, setting, run);
        else
            buffer_add_text(&cell, setting->values[run] ? "given" : "not given");
        table_cell(table, cell.data);
    }
    buffer_free(&cell);
}

/* Prints and frees the table, and returns true, unless a line of it would be too wide. */
static bool print_if_it_fits(struct printing *printing, struct table *table)
{
    struct table trial = {table->alignment, table->indent, text_list_copy(&table->cells)};
    struct buffer text = {0};
    /* No column of these tables is cut, so a narrow width only narrows the gaps. */
    table_print(&text, &(struct text_style){0}, &trial);
    bool fits = true;
    for (char *line = text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        fits &= utf8_width(line) <= printing->style->width;
    }
    buffer_free(&text);
    if (!fits) {
        text_list_free(&table->cells);
        return false;
    }
    buffer_add_text(printing->out, "\n");
    table_print(printing->out, printing->style, table);
    return true;
}

static void print_each_runs_own(struct printing *printing, bool with_ids)
{
    const struct comparison *comparison = printing->comparison;
    int width = (int)strlen(run_name(comparison->count - 1).text);
    buffer_add_text(printing->out, "\n");
    for (size_t run = 0; run < comparison->count; run++) {
        struct buffer own = {0}, lead = {0};
        run_settings_add_own(&own, &comparison->settings, run);
        buffer_printf(&lead, "  %-*s  ", width, run_name(run).text);
        if (with_ids)
            utf8_add_printable(&lead, comparison_short_id(comparison->runs[run]).text, SIZE_MAX);
        buffer_add_text(&lead, with_ids ? "  " : "has  ");
        if (own.size == 0)
            buffer_add_text(&own, "only what all have");
        print_line(printing, lead.data, &own);
        buffer_free(&lead);
    }
}

static void print_settings_of_two(struct printing *printing)
{
    const struct run_settings *settings = &printing->comparison->settings;
    struct table table = {.alignment = "lll", .indent = "  "};
    size_t count = 0;
    table_row(&table, (const char *[]){"what differs", "A", "B"});
    for (size_t i = 0; i < settings->count; i++)
        if (settings->items[i].differs && ++count <= MOST_SETTINGS_SHOWN)
            add_setting(&table, settings, &settings->items[i]);
    if (count > MOST_SETTINGS_SHOWN)
        table_row(&table,
                  (const char *[]){units_format("  and %zu more", count - MOST_SETTINGS_SHOWN).text,
                                   "", ""});
    if (count == 0)
        text_list_free(&table.cells);
    else if (!print_if_it_fits(printing, &table))
        print_each_runs_own(printing, false);
}

/* The caller frees the alignment, which the table points to. */
static struct table columns_of_runs(struct printing *printing, struct buffer *alignment,
                                    unsigned *marks)
{
    const struct comparison *comparison = printing->comparison;
    buffer_add_text(alignment, comparison->count == 2 ? "c" : "l");
    buffer_add_repeated(alignment, 'r', 2 * comparison->count - 1);
    struct table table = {.alignment = alignment->data, .indent = "  "};
    table_cell(&table, "");
    for (size_t run = 0; run < comparison->count; run++) {
        table_cell(&table, run_name(run).text);
        if (run > 0)
            table_cell(&table, comparison->count == 2 ? "change" : "from A");
    }
    const char *topic = "";
    for (size_t at = 0; at < comparison->difference_count; at++) {
        const struct difference *difference = &comparison->differences[at];
        if (difference->is_minor)
            continue;
        for (size_t i = 0; i < alignment->size && strcmp(topic, difference->topic) != 0; i++)
            table_cell(&table, i == 0 ? difference->topic : "");
        topic = difference->topic;
        struct buffer label = {0};
        buffer_add_text(&label, "  ");
        utf8_add_printable(&label, difference->label, LONGEST_LABEL);
        table_cell(&table, label.data);
        buffer_free(&label);
        for (size_t run = 0; run < comparison->count; run++) {
            table_cell(&table, difference_value(difference, run, printing->style, marks).text);
            if (run > 0)
                table_cell(&table, difference_change(difference, run, printing->style, marks).text);
        }
    }
    return table;
}

static bool print_columns(struct printing *printing)
{
    struct buffer alignment = {0};
    unsigned marks = 0;
    struct table table = columns_of_runs(printing, &alignment, &marks);
    bool is_printed = printing->comparison->count == 2;
    if (is_printed) {
        buffer_add_text(printing->out, "\n");
        table_print(printing->out, printing->style, &table);
    } else {
        is_printed = print_if_it_fits(printing, &table);
    }
    printing->marks |= is_printed ? marks : 0;
    buffer_free(&alignment);
    return is_printed;
}

static bool have_all_succeeded(const struct comparison *comparison)
{
    for (size_t run = 0; run < comparison->count; run++)
        if (comparison->runs[run]->tally->end.exit_code != 0)
            return false;
    return true;
}

/* SIZE_MAX in place of a run gives the heading. Sets the alignment, a letter for each cell. */
static void add_row(struct printing *printing, struct table *table, size_t run, bool with_settings,
                    size_t most_figures, struct buffer *alignment)
{
    const struct comparison *comparison = printing->comparison;
    const struct summary *summary = run == SIZE_MAX ? NULL : comparison->runs[run];
    size_t first = table->cells.count;
    table_cell(table, summary ? run_name(run).text : "");
    if (with_settings) {
        struct buffer own = {0};
        if (summary)
            run_settings_add_own(&own, &comparison->settings, run);
        table_cell(table, summary ? comparison_short_id(summary).text : "id");
        table_cell(table, summary ? buffer_text(&own) : "what differs");
        buffer_free(&own);
    }
    if (!have_all_succeeded(comparison))
        table_cell(table, summary ? tally_outcome(summary->tally).text : "outcome");
    buffer_resize(alignment, 0);
    buffer_add_repeated(alignment, 'l', table->cells.count - first);
    for (size_t at = 0, shown = 0; at < comparison->difference_count; at++) {
        const struct difference *difference = &comparison->differences[at];
        if (!difference_is_headline(difference) || ++shown > most_figures)
            continue;
        table_cell(table,
                   summary
                       ? difference_value(difference, run, printing->style, &printing->marks).text
                       : difference->heading);
        buffer_add_text(alignment, "r");
    }
}

static bool print_rows(struct printing *printing, bool with_settings, size_t most_figures)
{
    struct buffer alignment = {0};
    struct table table = {.indent = "  "};
    add_row(printing, &table, SIZE_MAX, with_settings, most_figures, &alignment);
    for (size_t run = 0; run < printing->comparison->count; run++)
        add_row(printing, &table, run, with_settings, most_figures, &alignment);
    table.alignment = alignment.data;
    bool is_printed = print_if_it_fits(printing, &table);
    buffer_free(&alignment);
    return is_printed;
}

static void print_many(struct printing *printing)
{
    const struct comparison *comparison = printing->comparison;
    struct buffer line = {0};
    run_settings_add_shared(&line, &comparison->settings, text_separator(printing->style));
    print_line(printing, units_format("  %zu runs  ", comparison->count).text, &line);
    if (!print_rows(printing, true, MOST_HEADLINES)) {
        print_each_runs_own(printing, true);
        for (size_t most = MOST_HEADLINES; most > 0 && !print_rows(printing, false, most);)
            most--;
    }
    comparison_name_findings(&line, comparison);
    buffer_add_text(printing->out, line.size > 0 ? "\n" : "");
    print_line(printing, "  findings  ", &line);
    if (comparison->count > MOST_RUNS_IN_COLUMNS || !print_columns(printing)) {
        buffer_add_text(printing->out, "\n");
        text_remark(printing->out, printing->style, false,
                    "--html and --json have every figure, with its change from A.");
    }
}

static void print_fit(struct buffer *out, const struct text_style *style, const struct fit *fit)
{
    struct buffer answer = {0}, reasons = {0};
    comparison_fit_words(&answer, &reasons, fit);
    buffer_add_text(out, "\n");
    text_paragraph(out, style, "  fit  ", EMPHASIS_STRONG, answer.data);
    text_paragraph(out, style, "       ", EMPHASIS_NONE, reasons.data);
    buffer_free(&answer);
    buffer_free(&reasons);
}

void comparison_text(struct buffer *out, const struct text_style *style,
                     const struct comparison *comparison)
{
    struct printing printing = {out, style, comparison};
    if (comparison->count == 2) {
        print_run(&printing, 0);
        print_run(&printing, 1);
        print_settings_of_two(&printing);
        print_columns(&printing);
    } else {
        print_many(&printing);
    }
    if (comparison->fit.tag && !comparison->fit.refusal) {
        print_fit(out, style, &comparison->fit);
        printing.marks |= MARK_ESTIMATE;
    }
    buffer_add_text(out, comparison->warnings.count > 0 || printing.marks ? "\n" : "");
    for (size_t i = 0; i < comparison->warnings.count; i++)
        text_remark(out, style, true, comparison->warnings.items[i].message);
    text_explain_marks(out, style, printing.marks);
}
