#include "jobs/job_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "os/os.h"
#include "store/store.h"
#include "view/summary/labels.h"
#include "view/text.h"

#define GUTTER 2

/* With less room than this beside the figures, tags and commands get a line of their own. */
#define ROOM_FOR_COMMAND 20
#define ROOM_FOR_TAGS 24

static void add_paths(struct json *json, const struct stored_job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        char *path = os_path_resolved(job->runs[i]->path);
        if (i == 0) {
            json_text(json, "path", path);
            json_open(json, "paths", '[');
        }
        json_text(json, NULL, path);
        free(path);
    }
    json_close(json, ']');
}

static void add_marked_keys(struct json *json, const char *list, const struct headline *headline,
                            unsigned marks)
{
    json_open(json, list, '[');
    for (size_t i = 0; i < HEADLINE_FIGURES; i++)
        if (measure_mark(headline->of[i]) & marks)
            json_text(json, NULL, job_columns[i].key);
    json_close(json, ']');
}

static void add_json(struct json *json, const struct job_row *row)
{
    const struct stored_run *run = row->job->runs[0];
    const struct outline *outline = &run->outline;
    json_open(json, NULL, '{');
    json_text(json, "id", text_or_null(outline->id));
    add_paths(json, row->job);
    json_text(json, "job", outline->launch.key ? outline->launch.job : NULL);
    json_integer(json, "size_bytes", row->size);
    json_texts(json, "command", &outline->command);
    json_pairs(json, "tags", &outline->tags);
    json_number(json, "started_at", run->is_unreadable ? (double)NAN : seconds_of(row->started_at),
                6);
    json_integer(json, "exit_code", row->end.exit_code);
    json_integer(json, "signal", row->end.signal);
    json_bool(json, "complete", row->has_end);
    json_bool(json, "running", row->is_running);
    json_bool(json, "readable", !run->is_unreadable);
    for (size_t i = 0; i < HEADLINE_FIGURES; i++)
        json_number(json, job_columns[i].key, row->headline.of[i].value, job_columns[i].decimals);
    add_marked_keys(json, "estimated", &row->headline, MARK_ESTIMATE | MARK_LOWER_BOUND);
    add_marked_keys(json, "lower_bounds", &row->headline, MARK_LOWER_BOUND);
    json_close(json, '}');
}

void job_list_json(struct json *json, const struct job_rows *rows)
{
    json_open(json, NULL, '[');
    for (size_t i = 0; i < rows->count; i++)
        add_json(json, &rows->items[i]);
    json_close(json, ']');
}

/* The columns before the tags and the command. The figures follow the outcome, but for the time. */
enum { ID, STARTED, TIME, OUTCOME, PEAK, BUSY, STEP, SAMPLES, TOKENS, COLUMNS };

static const size_t column_of_figure[HEADLINE_FIGURES] = {TIME, PEAK, BUSY, STEP, SAMPLES, TOKENS};

/* A terminal that is too narrow for all of them loses these in turn. */
static const size_t dispensable[] = {STARTED, TOKENS, TIME, SAMPLES, BUSY, STEP};

struct line {
    struct quantity cells[COLUMNS];
    struct buffer tags, command;
};

struct layout {
    size_t widths[COLUMNS]; /* 0 for one that is left out */
    size_t tags_width, command_width;
    bool takes_two_lines;
};

static void add_job_name(struct buffer *out, const struct stored_job *job)
{
    const struct launch_record *launch = &job->runs[0]->outline.launch;
    buffer_add_text(out, "[");
    utf8_add_printable(out, launch->job ? launch->job : "", SIZE_MAX);
    buffer_printf(out, "%s%zu", launch->job ? ", " : "", job->count);
    if (launch->size > (int64_t)job->count)
        buffer_printf(out, " of %" PRId64, launch->size);
    buffer_printf(out, " %s%s] ", launch_unit(launch),
                  job->count > 1 || launch->size > 1 ? "s" : "");
}

static void fill_line(struct line *line, const struct text_style *style, const struct job_row *row)
{
    const struct stored_run *run = row->job->runs[0];
    struct quantity *cells = line->cells;
    cells[ID] = units_format("%.*s", SHORT_ID_LENGTH, run->outline.id);
    cells[STARTED] = units_format("n/a");
    if (row->started_at != UNKNOWN)
        os_format_time(cells[STARTED].text, sizeof cells->text, "%b %d %H:%M", row->started_at,
                       true);
    struct quantity outcome = summary_outcome(row->has_end ? &row->end : NULL, row->is_running);
    const char *signal = strstr(outcome.text, "SIG");
    cells[OUTCOME] = signal ? units_format("%s", signal) : outcome;
    for (size_t i = 0; i < HEADLINE_FIGURES; i++)
        cells[column_of_figure[i]] = text_marked(style, row->headline.of[i],
                                                 job_columns[i].format(row->headline.of[i].value));
    for (size_t i = 0; i < run->outline.tags.count; i++) {
        buffer_add_text(&line->tags, i > 0 ? " " : "");
        utf8_add_printable(&line->tags, run->outline.tags.items[i], SIZE_MAX);
    }
    if (row->job->is_launched)
        add_job_name(&line->command, row->job);
    if (run->is_unreadable)
        cells[OUTCOME] = units_format("unreadable");
    text_command(&line->command,
                 run->is_unreadable ? &(struct text_list){(char *[]){run->path}, 1}
                                    : &run->outline.command,
                 SIZE_MAX);
}

static size_t width_of_columns(const struct layout *layout)
{
    size_t width = 0;
    for (size_t i = 0; i < COLUMNS; i++)
        width += layout->widths[i] > 0 ? layout->widths[i] + GUTTER : 0;
    return width;
}

/* The first line is the heading. A figure of training that no run has is left out. */
static struct layout lay_out(const struct line *lines, size_t count, size_t room)
{
    struct layout layout = {0};
    bool has_values[COLUMNS] = {0}, has_tags = false;
    for (const struct line *line = lines; line < lines + count; line++) {
        for (size_t i = 0; i < COLUMNS; i++) {
            layout.widths[i] = MAX(layout.widths[i], utf8_width(line->cells[i].text));
            has_values[i] |= line > lines && strcmp(line->cells[i].text, "n/a") != 0;
        }
        has_tags |= line > lines && line->tags.size > 0;
        layout.tags_width = MAX(layout.tags_width, utf8_width(buffer_text(&line->tags)));
        layout.command_width = MAX(layout.command_width, utf8_width(buffer_text(&line->command)));
    }
    layout.tags_width *= has_tags;
    for (size_t i = BUSY; i < COLUMNS; i++)
        layout.widths[i] *= has_values[i];
    for (size_t i = 0; i < COUNT_OF(dispensable) && width_of_columns(&layout) - GUTTER > room; i++)
        layout.widths[dispensable[i]] = 0;

    size_t left = room - MIN(room, width_of_columns(&layout) + (has_tags ? GUTTER : 0));
    size_t for_command = MIN(layout.command_width, ROOM_FOR_COMMAND);
    layout.takes_two_lines = left < MIN(layout.tags_width, ROOM_FOR_TAGS) + for_command;
    if (!layout.takes_two_lines) {
        layout.tags_width = MIN(layout.tags_width, left - for_command);
        layout.command_width = left - layout.tags_width;
    }
    return layout;
}

static void add_cell(struct buffer *out, const char *text, size_t width, bool is_right)
{
    size_t padding = width - MIN(width, utf8_width(text));
    buffer_add_repeated(out, ' ', is_right ? padding : 0);
    utf8_add_printable(out, text, width);
    buffer_add_repeated(out, ' ', GUTTER + (is_right ? 0 : padding));
}

static void end_line(struct buffer *out, const struct text_style *style, enum emphasis emphasis,
                     struct buffer *text)
{
    while (text->size > 0 && text->data[text->size - 1] == ' ')
        buffer_resize(text, text->size - 1);
    text_emphasise(out, style, emphasis, buffer_text(text));
    buffer_add_text(out, "\n");
    buffer_free(text);
}

static void print_line(struct buffer *out, const struct text_style *style,
                       const struct layout *layout, const struct line *line, bool is_heading)
{
    struct buffer text = {0};
    const char *tags = buffer_text(&line->tags), *command = buffer_text(&line->command);
    for (size_t i = 0; i < COLUMNS; i++)
        if (layout->widths[i] > 0)
            add_cell(&text, line->cells[i].text, layout->widths[i], i == TIME || i >= PEAK);
    if (!layout->takes_two_lines) {
        if (layout->tags_width > 0)
            add_cell(&text, tags, layout->tags_width, false);
        utf8_add_printable(&text, command, layout->command_width);
    }
    end_line(out, style, is_heading ? EMPHASIS_FAINT : EMPHASIS_NONE, &text);
    if (!layout->takes_two_lines || is_heading)
        return;
    char *rest = text_format("  %s%s%s", tags, *tags ? text_separator(style) : "", command);
    utf8_add_printable(&text, rest, style->width);
    end_line(out, style, EMPHASIS_FAINT, &text);
    free(rest);
}

void job_list_text(struct buffer *out, const struct job_rows *rows)
{
    struct text_style style = text_style_for(OS_STDOUT);
    /* Into a pipe a run has one line, and nothing is cut, so that grep can find it. */
    style.width = os_terminal_width(OS_STDOUT) ? os_terminal_width(OS_STDOUT) : SIZE_MAX;
    size_t count = rows->count + 1;
    struct line *lines = alloc_zeroed(count * sizeof *lines);
    *lines = (struct line){{[ID] = {"id"}, [STARTED] = {"started"}, [OUTCOME] = {"outcome"}}};
    for (size_t i = 0; i < HEADLINE_FIGURES; i++)
        lines->cells[column_of_figure[i]] = units_format("%s", job_columns[i].heading);
    buffer_add_text(&lines->tags, "tags");
    buffer_add_text(&lines->command, "command");
    for (size_t i = 1; i < count; i++)
        fill_line(&lines[i], &style, &rows->items[i - 1]);

    struct layout layout = lay_out(lines, count, style.width);
    for (size_t i = 0; i < count; i++) {
        print_line(out, &style, &layout, &lines[i], i == 0);
        buffer_free(&lines[i].tags);
        buffer_free(&lines[i].command);
    }
    free(lines);
}
