#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "top/draw.h"

#define DEEPEST_INDENT 6
#define WIDEST_TEXT 20

static const struct text_column usual[PROCESS_COLUMNS] = {
    [BY_GPU] = {"GPU", 3, 0, 17, true},
    [BY_PID] = {"PID", 7, 0, 19, true},
    [BY_USER] = {"USER", 5, 0, 15},
    [BY_MEMORY] = {"MEMORY", 7, 0, 20, true},
    [BY_UTILIZATION] = {"UTIL", 5, 0, 16, true},
    [BY_ALLOCATED] = {"ALLOC", 6, 0, 11, true},
    [BY_RESERVED] = {"RESERVED", 9, 0, 8, true},
    [BY_FREE] = {"FREE", 5, 0, 7, true},
    [BY_STEP_RATE] = {"STEPS/S", 8, 0, 6, true},
    [BY_PHASE] = {"PHASE", 8, 0, 5},
    [BY_CPU] = {"CPU", 5, 0, 14, true},
    [BY_RESIDENT] = {"RAM", 5, 0, 13, true},
    [BY_AGE] = {"AGE", 5, 0, 12, true},
    [BY_GROUP] = {"JOB", 4, 0, 9},
    [BY_COMMAND] = {"COMMAND", 20, INT16_MAX, 18},
};

/* Returns whether a trainer's figures need a line of their own. */
static bool place(const struct drawing *drawing, struct text_column *columns)
{
    static const enum process_column texts[] = {BY_USER, BY_PHASE, BY_GROUP};
    const struct scene *scene = drawing->scene;
    bool has_group = false;
    memcpy(columns, usual, sizeof usual);
    columns[BY_GPU].width = MAX(usual[BY_GPU].width, scene->label_width);
    columns[BY_GROUP].title = scene->is_merged ? "RUN" : usual[BY_GROUP].title;
    for (size_t n = 0; n < scene->process_count; n++) {
        has_group |= scene->processes[n].group != NULL;
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            const char *text = process_text(&scene->processes[n], texts[i]);
            int width = text ? (int)MIN(utf8_width(text), WIDEST_TEXT) : 0;
            struct text_column *column = &columns[texts[i]];
            column->widest = MAX(column->widest, width);
            column->width = MAX(column->width, MIN(width, WIDEST_TEXT / 2));
        }
    }
    columns[BY_GROUP].width *= has_group;
    /* A recording does not know these of single processes. */
    if (drawing->controls->is_recording)
        columns[BY_USER].width = columns[BY_CPU].width = columns[BY_RESIDENT].width =
            columns[BY_AGE].width = 0;
    for (enum process_column i = BY_ALLOCATED; scene->is_remote && i <= BY_AGE; i++)
        columns[i].width = 0;
    struct text_column wanted[PROCESS_COLUMNS];
    memcpy(wanted, columns, sizeof wanted);
    columns_place(columns, PROCESS_COLUMNS, drawing->screen->width);
    if (columns[BY_PHASE].width > 0 || scene->is_remote)
        return false;

    memcpy(columns, wanted, sizeof wanted);
    for (enum process_column i = BY_RESERVED; i <= BY_PHASE; i++)
        columns[i].width = drawing->controls->order == i ? columns[i].width : 0;
    columns[drawing->controls->order].priority += drawing->controls->order > BY_PID ? 10 : 0;
    columns_place(columns, PROCESS_COLUMNS, drawing->screen->width);
    return true;
}

static int rows_of(const struct line *line, bool has_trainer_lines)
{
    return has_trainer_lines && line->process && line->process->trainer.job ? 2 : 1;
}

int processes_rows(const struct drawing *drawing)
{
    struct text_column columns[PROCESS_COLUMNS];
    bool has_trainer_lines = place(drawing, columns);
    int rows = 0;
    for (size_t i = 0; i < drawing->visible.line_count; i++)
        rows += rows_of(&drawing->visible.lines[i], has_trainer_lines);
    return 1 + MAX(rows, 1);
}

static struct quantity figure_of(const struct scene_process *process, enum process_column column)
{
    double value = process_number(process, column);
    switch (column) {
    case BY_GPU:
        return isnan(value) ? (struct quantity){"-"} : process->device_label;
    case BY_PID:
        return short_number(value, "");
    case BY_UTILIZATION:
        return isnan(process->idle) ? short_number(value, "%") : (struct quantity){"idle"};
    case BY_CPU:
        return short_number(value, "%");
    case BY_STEP_RATE:
        return short_rate(value);
    case BY_AGE:
        return short_age(value);
    default:
        return short_bytes(value);
    }
}

static enum ink ink_of(const struct scene_process *process, enum process_column column)
{
    if (!isnan(process->idle) && (column == BY_MEMORY || column == BY_UTILIZATION))
        return INK_WARNING;
    if (isnan(process_number(process, column)) && !process_text(process, column))
        return INK_FAINT;
    if (column >= BY_ALLOCATED && column <= BY_PHASE)
        return INK_TRAINER;
    if (column == BY_MEMORY || column == BY_UTILIZATION)
        return column == BY_MEMORY ? INK_MEMORY : INK_BUSY;
    return INK_PLAIN;
}

static void draw_command(const struct drawing *drawing, struct text_column column, int y, int depth,
                         enum ink ink, const char *command)
{
    int indent = MIN(MIN(depth, DEEPEST_INDENT) * 2, column.width);
    if (indent >= 2)
        screen_put(drawing->screen, column.x + indent - 2, y, INK_FAINT, GLYPH_CORNER);
    column.x += indent;
    column.width -= indent;
    for (int i = 0; i < drawing->controls->command_scroll && *command; i++)
        utf8_next(&command);
    column_draw(drawing->screen, &column, y, ink, command);
}

static void draw_process(const struct drawing *drawing, const struct text_column *columns, int y,
                         const struct line *line)
{
    const struct scene_process *process = line->process;
    for (enum process_column i = 0; i < PROCESS_COLUMNS; i++) {
        const char *text = process_text(process, i);
        if (columns[i].width == 0 || (i == BY_GROUP && !text))
            continue;
        if (i == BY_COMMAND)
            draw_command(drawing, columns[i], y, line->depth, ink_of(process, i),
                         text ? text : "n/a (not visible from here)");
        else
            column_draw(drawing->screen, &columns[i], y, ink_of(process, i),
                        text ? text : figure_of(process, i).text);
    }
}

static void draw_ancestor(const struct drawing *drawing, const struct text_column *columns, int y,
                          const struct line *line)
{
    char *command;
    double pid = (double)strtoll(line->ancestor, &command, 10);
    column_draw(drawing->screen, &columns[BY_PID], y, INK_FAINT, short_number(pid, "").text);
    draw_command(drawing, columns[BY_COMMAND], y, line->depth, INK_FAINT,
                 command_in_brief(command + (*command == ' ')));
}

static void draw_trainer(struct screen *screen, int y, const struct scene_process *process)
{
    static const char *const labels[] = {[BY_ALLOCATED] = "allocated",
                                         [BY_RESERVED] = "reserved",
                                         [BY_FREE] = "free",
                                         [BY_STEP_RATE] = "steps/s",
                                         [BY_PHASE] = "phase"};
    int x = 4;
    screen_put(screen, x++, y, INK_FAINT, GLYPH_CORNER);
    for (enum process_column i = BY_ALLOCATED; i <= BY_PHASE; i++) {
        const char *text = process_text(process, i);
        x = screen_text(screen, x + 1, y, screen->width, INK_FAINT, labels[i]);
        x = 1 + screen_text(screen, x + 1, y, screen->width, ink_of(process, i),
                            text ? text : figure_of(process, i).text);
    }
}

static void draw_heading(const struct drawing *drawing, const struct text_column *columns, int y,
                         int hidden_rows)
{
    struct screen *screen = drawing->screen;
    struct controls *controls = drawing->controls;
    for (int i = 0; i < PROCESS_COLUMNS; i++) {
        const struct text_column *column = &columns[i];
        int size = (int)strlen(column->title);
        column_draw(screen, column, y, INK_PLAIN, column->title);
        if (column->width && i == (int)controls->order && !controls->is_tree && drawing->history)
            screen_put(screen,
                       column->x + (column->is_right && size < column->width
                                        ? column->width - size - 1
                                        : size),
                       y, INK_PLAIN, order_is_descending(controls) ? GLYPH_DOWN : GLYPH_UP);
        click_area_add(controls, (struct click_area){y, column->x, column->x + column->width,
                                                     AREA_HEADING, .number = i});
    }
    if (hidden_rows > 0 && columns[BY_COMMAND].width > 0) {
        struct quantity more = short_number(hidden_rows, " more");
        screen_text(screen, screen->width - (int)strlen(more.text), y, screen->width, INK_PLAIN,
                    more.text);
    }
    screen_tint_row(screen, y, INK_HEADING);
}

static bool is_chosen(const struct controls *controls, const struct line *line)
{
    return line->process && choice_equals(controls->chosen, choice_of_process(line->process));
}

static void keep_in_view(const struct drawing *drawing, int rows, bool has_trainer_lines)
{
    struct controls *controls = drawing->controls;
    int count = 0, first = -1, last = -1, longest = 0;
    for (size_t i = 0; i < drawing->visible.line_count; i++) {
        const struct line *line = &drawing->visible.lines[i];
        first = is_chosen(controls, line) ? count : first;
        count += rows_of(line, has_trainer_lines);
        last = is_chosen(controls, line) ? count - 1 : last;
        if (controls->command_scroll > 0 && line->process && line->process->command)
            longest = MAX(longest, (int)utf8_width(command_in_brief(line->process->command)));
    }
    controls->line_scroll = scroll_to_show(controls->line_scroll, first, last, rows, count);
    controls->command_scroll = CLAMP(controls->command_scroll, 0, MAX(longest - 8, 0));
    controls->page_rows = rows;
}

static const char *why_no_line(const struct scene *scene)
{
    if (scene->process_count > 0)
        return "No process matches; Esc clears the filters.";
    return scene->may_lack_processes ? "The processes on the GPUs are not known."
                                     : "No process is listed on the GPUs.";
}

void draw_processes(struct drawing *drawing, int y, int rows)
{
    struct screen *screen = drawing->screen;
    struct controls *controls = drawing->controls;
    struct text_column columns[PROCESS_COLUMNS];
    if (rows < 2)
        return;
    bool has_trainer_lines = place(drawing, columns);
    int top = y + 1, end = y + rows, hidden = 0;
    keep_in_view(drawing, rows - 1, has_trainer_lines);
    if (drawing->visible.line_count == 0)
        screen_text(screen, 0, top, screen->width, INK_FAINT, why_no_line(drawing->scene));
    int at = top - controls->line_scroll;
    for (size_t i = 0; i < drawing->visible.line_count; i++) {
        const struct line *line = &drawing->visible.lines[i];
        hidden += line->process && (at < top || at >= end);
        for (int part = 0; part < rows_of(line, has_trainer_lines); part++, at++) {
            if (at < top || at >= end)
                continue;
            if (!line->process) {
                draw_ancestor(drawing, columns, at, line);
                continue;
            }
            if (part == 0)
                draw_process(drawing, columns, at, line);
            else
                draw_trainer(screen, at, line->process);
            if (part == 0 && is_chosen(controls, line))
                screen_tint_row(screen, at, INK_SELECTED);
            click_area_add(controls, (struct click_area){at, 0, screen->width, AREA_CHOICE,
                                                         choice_of_process(line->process)});
        }
    }
    draw_heading(drawing, columns, y, hidden);
}
