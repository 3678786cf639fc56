/*
 * Lays out the screen. Rows are granted in the order of need: first a line for each GPU, then the
 * notes and the processes, and the graphs get the rest.
 */
#include "top/draw.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define FEWEST_PROCESS_ROWS 3
#define AMPLE_PROCESS_ROWS 7
#define MOST_NOTE_ROWS 4
#define NARROWEST_NOTE 20

static const char hint[] =
    "ALLOC needs a job under gputime or gputime.record() that reports an allocator.";

/* Lines of text under the tables. */
struct notes {
    struct text_list lines;
    enum ink *inks;
};

static void add_line(struct notes *notes, enum ink ink, const char *text, size_t size)
{
    notes->inks = alloc_one_more(notes->inks, notes->lines.count, sizeof *notes->inks);
    notes->inks[notes->lines.count] = ink;
    text_list_add(&notes->lines, text, size);
}

static void add_note(struct notes *notes, int width, const char *lead, enum ink ink,
                     const char *text)
{
    struct buffer wrapped = {0};
    text_paragraph(&wrapped, &(struct text_style){.width = (size_t)MAX(width, NARROWEST_NOTE)},
                   lead, EMPHASIS_NONE, text);
    for (const char *line = wrapped.data; *line; line += strcspn(line, "\n") + 1)
        add_line(notes, ink, line, strcspn(line, "\n"));
    buffer_free(&wrapped);
}

/* Whether the list has a process of the job; for NULL, one that is not under gputime. */
static bool is_listed(const struct visible_rows *visible, const struct scene_job *job)
{
    for (size_t i = 0; i < visible->line_count; i++)
        if (visible->lines[i].process && visible->lines[i].process->trainer.job == job)
            return true;
    return false;
}

static void add_findings(struct notes *notes, const struct drawing *drawing, enum severity severity)
{
    static const enum ink inks[] = {INK_PLAIN, INK_WARNING, INK_BAD};
    const struct scene *scene = drawing->scene;
    for (const struct scene_job *job = scene->jobs; job < scene->jobs + scene->job_count; job++) {
        for (size_t i = 0; i < job->findings.count; i++) {
            const struct finding *finding = &job->findings.items[i];
            if (finding->severity != severity || !is_listed(&drawing->visible, job))
                continue;
            char *text = text_format("run %s: %s", job->id, buffer_text(&finding->message));
            add_note(notes, drawing->screen->width, severity == SEVERITY_NOTE ? "- " : "! ",
                     inks[severity], text);
            free(text);
        }
    }
}

/* Returns how many of the lines matter more than a hint. */
static int gather_notes(struct notes *notes, const struct drawing *drawing)
{
    const struct scene *scene = drawing->scene;
    int width = drawing->screen->width;
    for (size_t i = 0; i < scene->problems.count; i++)
        add_note(notes, width, "! ", INK_WARNING, scene->problems.items[i]);
    if (scene->gpu_count == 0 && scene->problems.count == 0 && !drawing->controls->is_recording)
        add_note(notes, width, "", INK_FAINT, "Waiting for the driver.");
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--)
        add_findings(notes, drawing, (enum severity)severity);
    int count = (int)notes->lines.count;
    for (size_t i = 0; i < scene->other_readings.count; i++)
        add_note(notes, width, "", INK_FAINT, scene->other_readings.items[i]);
    if (is_listed(&drawing->visible, NULL) && !drawing->controls->is_recording && !scene->is_remote)
        add_line(notes, INK_FAINT, hint, strlen(hint));
    return count;
}

static void draw_notes(struct screen *screen, struct notes *notes, int y, int rows)
{
    for (int i = 0; i < rows && i < (int)notes->lines.count; i++)
        screen_text(screen, 0, y + i, screen->width, notes->inks[i], notes->lines.items[i]);
    text_list_free(&notes->lines);
    free(notes->inks);
}

/* Moves up to wanted rows from the spare ones to a part. */
static void grant(int *part, int wanted, int *spare)
{
    int more = CLAMP(wanted - *part, 0, MAX(*spare, 0));
    *part += more;
    *spare -= more;
}

static void draw_main(struct drawing *drawing, int y, int rows)
{
    enum focus focus = drawing->controls->focus;
    struct notes notes = {0};
    int important = gather_notes(&notes, drawing), count = (int)drawing->visible.gpu_count;
    bool has_list = drawing->scene->gpu_count + drawing->scene->process_count > 0;
    int all_gpus = count && focus == FOCUS_NONE ? count + 1 : 0;
    int all_processes = has_list && focus != FOCUS_GRAPHS ? processes_rows(drawing) : 0;
    int all_graphs = focus == FOCUS_PROCESSES ? 0 : graphs_most_rows(drawing);
    int gpus = 0, processes = 0, graphs = 0, noted = 0, gaps = 0, spare = rows;

    grant(&gpus, MIN(all_gpus, 3), &spare);
    grant(&noted, drawing->scene->gpu_count ? MIN(important, 1) : important, &spare);
    if (spare >= 2)
        grant(&processes, MIN(all_processes, FEWEST_PROCESS_ROWS), &spare);
    grant(&gpus, all_gpus, &spare);
    grant(&noted, MIN(important, MOST_NOTE_ROWS), &spare);
    grant(&processes, processes ? MIN(all_processes, MAX(AMPLE_PROCESS_ROWS, rows / 3)) : 0,
          &spare);
    grant(&noted, noted == important ? (int)notes.lines.count : 0, &spare);
    if (all_graphs && spare >= FEWEST_GRAPH_ROWS)
        grant(&graphs, count + 2 <= spare ? MAX(count + 2, FEWEST_GRAPH_ROWS) : FEWEST_GRAPH_ROWS,
              &spare);
    bool has_second_line = gpus && spare >= count && gpus_need_second_line(drawing);
    grant(&gpus, has_second_line ? gpus + count : 0, &spare);
    grant(&processes, processes ? all_processes : 0, &spare);
    int parts = (gpus > 0) + (graphs > 0) + (processes > 0);
    if (spare >= 2 * parts)
        grant(&gaps, parts, &spare);
    grant(&graphs, graphs ? all_graphs : 0, &spare);
    grant(&noted, (int)notes.lines.count, &spare);

    int gap = gaps > 0;
    draw_gpus(drawing, y += gpus ? gap : 0, gpus, has_second_line);
    graphs = draw_graphs(drawing, y += gpus + (graphs ? gap : 0), graphs);
    draw_processes(drawing, y += graphs + (processes ? gap : 0), processes);
    draw_notes(drawing->screen, &notes, y + processes, noted);
}

void draw_screen(struct screen *screen, const struct scene *scene, const struct history *history,
                 struct controls *controls)
{
    struct drawing drawing = {screen, scene, history, controls, visible_rows_of(scene, controls)};
    int y = 0, end = screen->height;
    controls->click_area_count = 0;
    screen_clear(screen);
    if (screen->height >= 6 || controls->prompt != PROMPT_NONE || controls->message[0])
        draw_footer(&drawing, --end);
    if (screen->height >= 4)
        draw_host(&drawing, y++);
    if (screen->height >= 8 && controls->is_recording)
        draw_timeline(&drawing, y++);
    if (controls->page == PAGE_HELP)
        draw_help(&drawing, y, end - y);
    else if (controls->page == PAGE_DETAILS)
        draw_details(&drawing, y, end - y);
    else
        draw_main(&drawing, y, end - y);
    free(drawing.visible.lines);
}

void draw_plain(struct buffer *out, const struct text_style *style, const struct scene *scene)
{
    struct screen screen = {.style = *style, .width = (int)style->width};
    struct controls controls = controls_start();
    controls.is_recording = scene->is_recorded;
    struct drawing drawing = {&screen, scene, NULL, &controls, visible_rows_of(scene, &controls)};
    struct notes notes = {0};
    gather_notes(&notes, &drawing);
    bool has_second_line = gpus_need_second_line(&drawing);
    int gpus = scene->gpu_count ? 1 + (int)scene->gpu_count * (1 + has_second_line) : 0;
    int processes = processes_rows(&drawing), noted = (int)notes.lines.count;
    int rows = 3 + gpus + processes + noted;

    screen_resize(&screen, screen.width, rows);
    draw_host(&drawing, 0);
    draw_gpus(&drawing, 2, gpus, has_second_line);
    draw_processes(&drawing, 3 + gpus, processes);
    draw_notes(&screen, &notes, rows - noted, noted);
    screen_lines(&screen, rows, out);
    free(screen.cells);
    free(screen.shown);
    free(controls.click_areas);
    free(drawing.visible.lines);
}
