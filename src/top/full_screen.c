/* The full-screen loop. It sleeps until there is a key, a signal, a record or a refresh. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "os/console.h"
#include "top/draw.h"
#include "top/host_list.h"
#include "top/top.h"

/* A lone Esc is told from the start of a sequence by the silence after it. */
#define ESCAPE_TIME (40 * MILLISECOND)
#define SEEK_SLICE (50 * MILLISECOND)
#define FAST_PLAY_PERIOD (100 * MILLISECOND)
#define READ_SIZE 256

struct monitor_screen {
    struct subject *subject;
    struct os_console console;
    struct screen screen;
    struct scene scene;
    struct history *frozen; /* the machine's, while the view is paused */
    struct controls controls;
    struct host_list host_list;
    struct history *host_history; /* since the user entered that host */
    int64_t entered_at;
    struct buffer typed, out;
    int64_t escape_due, played_at;
    bool has_changed;
};

static void fit_to_terminal(struct monitor_screen *top)
{
    int columns, rows;
    os_console_size(OS_STDOUT, &columns, &rows);
    screen_resize(&top->screen, columns, rows);
    top->has_changed = true;
}

/* Lets the recording's time pass, up to now. */
static void run_clock(struct monitor_screen *top)
{
    struct playback *playback = &top->controls.playback;
    int64_t now = os_now();
    if (!top->controls.is_paused && !playback->is_seeking && playback->wanted != NEVER)
        playback->wanted += (int64_t)((double)(now - top->played_at) * playback->speed);
    top->played_at = now;
}

static void play(struct monitor_screen *top)
{
    struct subject *subject = top->subject;
    struct player *player = subject->player;
    struct playback *playback = &top->controls.playback;
    int64_t period = subject->options.period;
    period = playback->speed > 1
                 ? MAX(MIN(period, FAST_PLAY_PERIOD), (int64_t)((double)period / playback->speed))
                 : period;
    run_clock(top);
    playback->is_seeking =
        !player_move(player, playback->wanted, (int64_t)((double)period * MAX(playback->speed, 1)),
                     os_now() + SEEK_SLICE);
    playback->position = player->position;
    playback->length = player->length;
    playback->is_growing = player_is_growing(player);
    if (player->is_at_end && playback->wanted > player->position)
        playback->wanted = top->controls.is_paused ? player->position : NEVER;
    subject->refresh_due = playback->is_seeking ? 0 : os_now() + period;
}

static void take_host_scene(struct monitor_screen *top)
{
    int64_t period = top->subject->options.period, since = top->scene.now;
    scene_take_host(&top->scene, top->host_list.chosen, os_now() - top->entered_at + period);
    /* A pause leaves a gap. */
    scene_add_to_history(&top->scene, MAX(since, top->scene.now - 2 * period), top->host_history);
}

static void follow_host(struct monitor_screen *top)
{
    if (top->host_list.is_entered && !top->host_history) {
        top->host_history = alloc_zeroed(sizeof *top->host_history);
        top->host_history->tier_count = TIERS_OF_A_WEEK;
        top->host_history->limits = &draw_history_limits;
        top->entered_at = os_now();
        take_host_scene(top);
    } else if (!top->host_list.is_entered && top->host_history) {
        history_free(top->host_history);
        free(top->host_history);
        top->host_history = NULL;
        scene_free(&top->scene);
        top->controls.is_paused = false;
        top->controls.chosen = (struct choice){CHOSE_NOTHING};
    }
}

static void refresh(struct monitor_screen *top)
{
    if (top->subject->player)
        play(top);
    else if (top->controls.is_paused)
        return;
    if (!top->subject->hosts)
        subject_take_scene(top->subject, &top->scene);
    else if (top->host_list.is_entered)
        take_host_scene(top);
    top->has_changed = true;
}

static void follow_pause(struct monitor_screen *top)
{
    if (top->controls.is_paused && top->subject->live && !top->frozen) {
        top->frozen = alloc_zeroed(sizeof *top->frozen);
        history_copy(top->frozen, &subject_feed(top->subject)->history);
    } else if (!top->controls.is_paused && top->frozen) {
        history_free(top->frozen);
        free(top->frozen);
        top->frozen = NULL;
    }
}

static void take_keys(struct monitor_screen *top, bool has_waited)
{
    struct controls *controls = &top->controls;
    struct playback *playback = &controls->playback;
    for (struct key key; !controls->is_done && keys_next(&top->typed, has_waited, &key);) {
        if (controls->is_recording)
            run_clock(top);
        struct controls before = *controls;
        if (!top->subject->hosts || !host_list_take(&top->host_list, controls, key))
            controls_take(controls, &top->scene, key);
        follow_host(top);
        follow_pause(top);
        if (key.code == KEY_REPAINT)
            fit_to_terminal(top);
        if (controls->is_paused && !before.is_paused && playback->wanted == NEVER)
            playback->wanted = playback->position;
        if (before.is_paused != controls->is_paused || before.playback.speed != playback->speed ||
            before.playback.wanted != playback->wanted)
            top->subject->refresh_due = 0;
        top->has_changed = true;
    }
    top->escape_due = top->typed.size > 0 ? os_now() + ESCAPE_TIME : NEVER;
}

static void read_keys(struct monitor_screen *top)
{
    /* The terminal has gone, and would be readable for ever. */
    top->controls.is_done |= os_read_more(top->console.keys, &top->typed, READ_SIZE) <= 0;
    take_keys(top, false);
}

static void paint(struct monitor_screen *top)
{
    if (!top->subject->hosts)
        draw_screen(&top->screen, &top->scene,
                    top->frozen ? top->frozen : &subject_feed(top->subject)->history,
                    &top->controls);
    else if (top->host_list.is_entered)
        draw_screen(&top->screen, &top->scene, top->host_history, &top->controls);
    else
        host_list_draw(&top->host_list, &top->screen);
    buffer_resize(&top->out, 0);
    screen_changes(&top->screen, &top->out);
    top->controls.is_done |= !os_write(OS_STDOUT, top->out.data, top->out.size);
    top->has_changed = false;
}

bool top_run_screen(struct subject *subject, struct error *err)
{
    enum { KEYS = 1, SIGNALS = 2 };
    static struct monitor_screen top;
    top.subject = subject;
    top.host_list.hosts = subject->hosts;
    top.screen.style = text_style_for(OS_STDOUT);
    top.controls = controls_start();
    top.controls.is_recording = subject->player != NULL;
    top.controls.playback.length = subject->player ? subject->player->length : 0;
    top.escape_due = NEVER;
    top.played_at = os_now();
    /* Of a run that goes on, or was cut off, the user most likely wants the end. */
    if (subject->player && !player_is_complete(subject->player))
        top.controls.playback.wanted = NEVER;
    if (!os_console_open(&top.console, SCREEN_ENTER, SCREEN_LEAVE))
        return error_set(err, "cannot take over the terminal (%s); try --once", strerror(errno));
    fit_to_terminal(&top);
    top.has_changed = false;

    while (!top.controls.is_done) {
        int handles[] = {top.console.keys, top.console.signals};
        unsigned readable = subject_wait(subject, handles, COUNT_OF(handles), top.escape_due);
        if (readable & SIGNALS) {
            if (os_console_take_signal(&top.console) == OS_CONSOLE_QUIT)
                break;
            fit_to_terminal(&top);
        } else if (readable & KEYS) {
            read_keys(&top);
        } else if (os_now() >= top.escape_due) {
            take_keys(&top, true);
        }
        if (subject_begin_refresh(subject))
            refresh(&top);
        if (top.has_changed && !top.controls.is_done)
            paint(&top);
    }
    os_console_close();
    return true;
}
