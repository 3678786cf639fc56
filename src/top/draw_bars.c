/* The lines at the top and the bottom. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "os/os.h"
#include "top/draw.h"

static const char *const filter_names[FILTER_COUNT] = {"text", "user", "GPUs"};

/* Adds a label and its value, whole or not at all, and returns the column after the gap. */
static int add_item(struct screen *screen, int x, int y, int end, const char *label,
                    enum ink label_ink, const char *value, enum ink ink)
{
    if (x > 0 && x + (int)(strlen(label) + strlen(value)) > end)
        return end;
    x = screen_text(screen, x, y, end - x, label_ink, label);
    return screen_text(screen, x, y, end - x, ink, value) + 2;
}

void draw_host(struct drawing *drawing, int y)
{
    struct screen *screen = drawing->screen;
    const struct scene *scene = drawing->scene;
    char clock[32];
    os_format_time(clock, sizeof clock, "%H:%M:%S", scene->unix_time, true);
    bool is_paused = drawing->controls->is_paused;
    int end = screen->width;
    if (end >= 48 && drawing->history) {
        end -= (int)strlen(clock);
        screen_text(screen, end--, y, screen->width, INK_FAINT, clock);
    }
    if (is_paused) {
        end = MAX(end - (int)strlen("paused"), 0);
        screen_text(screen, end--, y, screen->width, INK_WARNING, "paused");
    }
    struct quantity memory = units_format("%s/%s", short_bytes(scene->memory).text,
                                          short_bytes(scene->memory_total).text);
    int x = screen_text(screen, 0, y, end / 3, INK_STRONG, scene->hostname) + 2;
    bool has_job = !isnan(scene->job_cores);
    x = add_item(screen, x, y, end, has_job ? "job's CPU " : "CPU ", INK_FAINT,
                 short_number(has_job ? 100 * scene->job_cores : scene->cpu, "%").text, INK_PLAIN);
    x = add_item(screen, x, y, end, has_job ? "total RAM used " : "RAM ", INK_FAINT, memory.text,
                 INK_PLAIN);
    if (scene->driver_version[0])
        x = add_item(screen, x, y, end, "driver ", INK_FAINT, scene->driver_version, INK_PLAIN);
    if (!drawing->history)
        add_item(screen, x, y, end, "at ", INK_FAINT, clock, INK_PLAIN);
}

static const char *playback_word(const struct controls *controls)
{
    const struct playback *playback = &controls->playback;
    if (playback->is_seeking)
        return "seeking";
    if (controls->is_paused)
        return "paused";
    if (playback->is_growing)
        return "following";
    return playback->position >= playback->length ? "end" : "playing";
}

void draw_timeline(struct drawing *drawing, int y)
{
    struct screen *screen = drawing->screen;
    const struct playback *playback = &drawing->controls->playback;
    char words[160];
    snprintf(words, sizeof words, "%-9s %4gx %5.20s of %.20s ", playback_word(drawing->controls),
             playback->speed, short_age(seconds_of(playback->position)).text,
             short_age(seconds_of(playback->length)).text);
    int from = screen_text(screen, 0, y, screen->width, INK_PLAIN, words);
    double share = (double)playback->position / (double)MAX(playback->length, 1);
    for (int x = from; x < screen->width; x++) {
        bool is_past = x - from < share * (screen->width - from);
        screen_put(screen, x, y, is_past ? INK_TRAINER : INK_FAINT,
                   is_past ? GLYPH_THICK : GLYPH_THIN);
    }
    click_area_add(drawing->controls, (struct click_area){y, from, screen->width, AREA_TIMELINE});
}

static void draw_keys(struct drawing *drawing, int y)
{
    enum { LIVE = 1, RECORDED = 2, PAGE = 4, REMOTE = 8, MAIN = LIVE | RECORDED | REMOTE };
    static const struct {
        const char *key, *effect;
        int code;
        unsigned where;
    } hints[] = {
        {"Esc ", "back", KEY_ESCAPE, PAGE},
        {"Esc ", "all hosts", 0, REMOTE},
        {"? ", "help", '?', MAIN | PAGE},
        {"q ", "quit", 'q', MAIN | PAGE},
        {"Enter ", "details", KEY_ENTER, MAIN},
        {"Left/Right ", "seek", 0, RECORDED},
        {"</> ", "speed", '>', RECORDED},
        {"/ ", "filter", '/', LIVE | REMOTE},
        {"s ", "sort", 's', LIVE | REMOTE},
        {"t ", "tree", 't', LIVE},
        {"k ", "signal", 'k', LIVE},
        {"+/- ", "zoom", '-', MAIN},
        {"Space ", "pause", ' ', MAIN},
        {"v ", "view", 'v', MAIN},
        {"Up/Down ", "scroll", KEY_DOWN, PAGE},
    };
    struct screen *screen = drawing->screen;
    struct controls *controls = drawing->controls;
    unsigned where = controls->is_recording ? RECORDED : LIVE;
    where = drawing->scene->is_remote ? REMOTE : where;
    where = controls->page == PAGE_MAIN ? where : PAGE;
    int x = 0;
    for (size_t i = 0; i < FILTER_COUNT; i++) {
        if (controls->filters[i].size == 0)
            continue;
        x = screen_text(screen, x, y, screen->width, INK_WARNING, filter_names[i]);
        x = add_item(screen, x, y, screen->width, ": ", INK_WARNING, controls->filters[i].data,
                     INK_WARNING);
    }
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (!(hints[i].where & where))
            continue;
        int from = x;
        x = add_item(screen, x, y, screen->width, hints[i].key, INK_STRONG, hints[i].effect,
                     INK_FAINT);
        if (x != screen->width)
            click_area_add(controls,
                           (struct click_area){y, from, x - 2, AREA_KEY, .number = hints[i].code});
    }
}

static void add_question(struct buffer *out, const struct drawing *drawing)
{
    const struct controls *controls = drawing->controls;
    const struct scene_process *process = choice_process(controls->chosen, drawing->scene);
    if (controls->prompt < FILTER_COUNT) {
        buffer_printf(out, "Filter by %s%s: %s_", filter_names[controls->prompt],
                      controls->prompt == PROMPT_GPUS ? ", such as 0,2-3" : "",
                      buffer_text(&controls->filters[controls->prompt]));
    } else if (controls->prompt == PROMPT_SIGNAL) {
        buffer_printf(out, "Signal for %" PRId64 "?", controls->chosen.pid);
        for (size_t i = 0; i < COUNT_OF(signal_offers); i++)
            buffer_printf(out, "  %c %s", signal_offers[i].key, signal_offers[i].name);
        buffer_add_text(out, "  Esc none");
    } else {
        buffer_printf(out, "Send %s to %" PRId64 "? y/n", controls->signal->name,
                      controls->chosen.pid);
        if (process && process->user && process->command)
            buffer_printf(out, "  %s: %s", process->user, command_in_brief(process->command));
    }
}

void draw_footer(struct drawing *drawing, int y)
{
    struct screen *screen = drawing->screen;
    const struct controls *controls = drawing->controls;
    struct buffer line = {0};
    if (controls->prompt != PROMPT_NONE)
        add_question(&line, drawing);
    else if (controls->message[0])
        buffer_add_text(&line, controls->message);
    else
        draw_keys(drawing, y);
    if (line.size > 0) {
        screen_text(screen, 0, y, screen->width, INK_PLAIN, line.data);
        screen_tint_row(screen, y, INK_SELECTED);
    }
    buffer_free(&line);
}
