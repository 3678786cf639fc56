#include "top/controls.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "os/usage.h"

#define LONGEST_FILTER 60
#define COMMAND_SCROLL 16
#define SHORT_SEEK (10 * SECOND)
#define SLOWEST 0.25
#define FASTEST 4096.0
#define FAR 100000

#define SAY(controls, ...) snprintf((controls)->message, sizeof(controls)->message, __VA_ARGS__)

/* POSIX fixes these numbers. */
const struct signal_offer signal_offers[3] = {
    {'t', "SIGTERM", 15}, {'i', "SIGINT", 2}, {'k', "SIGKILL", 9}};

struct controls controls_start(void)
{
    return (struct controls){.zoom = 1, .prompt = PROMPT_NONE, .playback.speed = 1};
}

static void edit_filter(struct controls *controls, int code)
{
    struct buffer *filter = &controls->filters[controls->prompt];
    size_t size = filter->size;
    if (code == KEY_BACKSPACE) {
        while (size > 0 && (filter->data[size - 1] & 0xC0) == 0x80)
            size--;
        buffer_resize(filter, size - (size > 0));
    } else if (code == KEY_ESCAPE || code == KEY_ERASE_LINE) {
        buffer_free(filter);
    } else if (code >= ' ' && code < KEY_UNKNOWN && size < LONGEST_FILTER) {
        buffer_add(filter, &(char){(char)code}, 1);
    }
    if (!controls->is_pasting && (code == KEY_ENTER || code == KEY_ESCAPE))
        controls->prompt = PROMPT_NONE;
}

static void offer_signals(struct controls *controls, const struct scene *scene)
{
    const struct scene_process *process = choice_process(controls->chosen, scene);
    if (controls->is_recording)
        SAY(controls, "This is a recording, so there is no process to signal.");
    else if (scene->is_remote)
        SAY(controls, "This is another machine; signal its processes from there.");
    else if (!process)
        SAY(controls, "Choose a process first, with the arrow keys.");
    else if (process->started == UNKNOWN)
        SAY(controls, "No signal: PID %" PRId64 " may mean another process here.", process->pid);
    else
        controls->prompt = PROMPT_SIGNAL;
}

static void send_signal(struct controls *controls)
{
    const struct choice *target = &controls->chosen;
    if (os_process_signal(target->pid, target->started, controls->signal->number))
        SAY(controls, "Sent %s to %" PRId64 ".", controls->signal->name, target->pid);
    else if (errno == ESRCH)
        SAY(controls, "No signal was sent: %" PRId64 " has ended.", target->pid);
    else
        SAY(controls, "Cannot signal %" PRId64 " (%s); only its user or root can.", target->pid,
            strerror(errno));
}

static void answer(struct controls *controls, int code)
{
    bool is_confirmation = controls->prompt == PROMPT_CONFIRM;
    controls->prompt = PROMPT_NONE;
    if (is_confirmation && code == 'y') {
        send_signal(controls);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(signal_offers) && !is_confirmation; i++)
        if (code == signal_offers[i].key) {
            controls->signal = &signal_offers[i];
            controls->prompt = PROMPT_CONFIRM;
            return;
        }
    SAY(controls, "No signal was sent.");
}

static void move(struct controls *controls, const struct scene *scene, int by)
{
    if (controls->page != PAGE_MAIN) {
        controls->page_scroll = CLAMP(controls->page_scroll + by, 0, FAR);
        return;
    }
    struct visible_rows visible = visible_rows_of(scene, controls);
    struct choice *choices = NULL;
    size_t count = 0;
    for (size_t i = 0; i < visible.gpu_count && controls->focus != FOCUS_PROCESSES; i++)
        *ARRAY_APPEND(choices, count) = choice_of_gpu(visible.gpus[i]);
    for (size_t i = 0; i < visible.line_count && controls->focus != FOCUS_GRAPHS; i++)
        if (visible.lines[i].process)
            *ARRAY_APPEND(choices, count) = choice_of_process(visible.lines[i].process);
    int at = by > 0 ? -1 : (int)count;
    for (size_t i = 0; i < count; i++)
        at = choice_equals(choices[i], controls->chosen) ? (int)i : at;
    if (count > 0)
        controls->chosen = choices[CLAMP(at + by, 0, (int)count - 1)];
    free(choices);
    free(visible.lines);
}

static void turn_to(struct controls *controls, enum page page)
{
    controls->page = controls->page == page ? PAGE_MAIN : page;
    controls->page_scroll = 0;
}

static void go_back(struct controls *controls)
{
    if (controls->page != PAGE_MAIN) {
        controls->page = PAGE_MAIN;
        return;
    }
    controls->chosen = (struct choice){CHOSE_NOTHING};
    controls->gpu_scroll = controls->line_scroll = controls->command_scroll = 0;
    for (size_t i = 0; i < FILTER_COUNT; i++)
        buffer_free(&controls->filters[i]);
}

static void sort_by(struct controls *controls, int column)
{
    enum process_column order = (enum process_column)((column + PROCESS_COLUMNS) % PROCESS_COLUMNS);
    controls->is_reversed = order == controls->order && !controls->is_reversed;
    controls->order = order;
    controls->is_tree = false;
}

static void seek_to_share(struct playback *playback, double share)
{
    playback->wanted = share >= 1 ? NEVER : (int64_t)((double)playback->length * share);
}

/* Returns false for a key that is not about the recording. */
static bool take_for_playback(struct playback *playback, int code)
{
    int64_t from = playback->wanted == NEVER ? playback->position : playback->wanted;
    int64_t step = (int64_t)((double)SHORT_SEEK * MAX(playback->speed, 1));
    if (code == KEY_LEFT || code == KEY_RIGHT)
        playback->wanted = MAX(from + (code == KEY_LEFT ? -step : step), 0);
    else if (code >= '0' && code <= '9')
        seek_to_share(playback, (code - '0') / 10.0);
    else if (code == 'e')
        seek_to_share(playback, 1);
    else if (code == '<' || code == ',')
        playback->speed = MAX(playback->speed / 2, SLOWEST);
    else if (code == '>' || code == '.')
        playback->speed = MIN(playback->speed * 2, FASTEST);
    else
        return false;
    return true;
}

/* Returns the key that the click stands for. */
static int click(struct controls *controls, struct key key)
{
    for (size_t i = 0; i < controls->click_area_count; i++) {
        const struct click_area *area = &controls->click_areas[i];
        if (area->y != key.y || key.x < area->from || key.x >= area->to)
            continue;
        if (area->kind == AREA_KEY)
            return area->number;
        if (area->kind == AREA_HEADING)
            sort_by(controls, area->number);
        else if (area->kind == AREA_TIMELINE)
            seek_to_share(&controls->playback,
                          (double)(key.x - area->from) / MAX(area->to - area->from - 1, 1));
        else if (choice_equals(area->choice, controls->chosen))
            return KEY_ENTER;
        else
            controls->chosen = area->choice;
        break;
    }
    return KEY_UNKNOWN;
}

static void take_movement(struct controls *controls, const struct scene *scene, int code)
{
    int page = MAX(controls->page_rows - 1, 1);
    if (code == KEY_UP || code == KEY_DOWN)
        move(controls, scene, code == KEY_UP ? -1 : 1);
    else if (code == KEY_PAGE_UP || code == KEY_PAGE_DOWN)
        move(controls, scene, code == KEY_PAGE_UP ? -page : page);
    else if (code == KEY_HOME || code == KEY_END)
        move(controls, scene, code == KEY_HOME ? -FAR : FAR);
    else if (code == KEY_LEFT)
        controls->command_scroll = MAX(controls->command_scroll - COMMAND_SCROLL, 0);
    else if (code == KEY_RIGHT)
        controls->command_scroll += COMMAND_SCROLL;
}

static void take_command(struct controls *controls, const struct scene *scene, int code)
{
    switch (code) {
    case 'q':
    case 'Q':
        controls->is_done = true;
        break;
    case '?':
    case 'h':
    case KEY_HELP:
        turn_to(controls, PAGE_HELP);
        break;
    case KEY_ENTER:
        if (controls->page == PAGE_MAIN && controls->chosen.kind == CHOSE_NOTHING)
            move(controls, scene, 1);
        turn_to(controls, controls->page == PAGE_MAIN ? PAGE_DETAILS : PAGE_MAIN);
        break;
    case KEY_ESCAPE:
        go_back(controls);
        break;
    case 's':
    case 'S':
        sort_by(controls, (int)controls->order + (code == 's' ? 1 : -1));
        break;
    case 'r':
        sort_by(controls, (int)controls->order);
        break;
    case '/':
    case 'u':
    case 'g':
        controls->prompt = code == 'u' ? PROMPT_USER : PROMPT_TEXT;
        controls->prompt = code == 'g' ? PROMPT_GPUS : controls->prompt;
        controls->page = PAGE_MAIN;
        break;
    case 't':
        controls->is_tree = !controls->is_tree;
        break;
    case 'v':
        controls->focus = (controls->focus + 1) % FOCUS_COUNT;
        break;
    case ' ':
    case 'p':
        controls->is_paused = !controls->is_paused;
        break;
    case '+':
    case '=':
        controls->zoom -= controls->zoom > 0;
        break;
    case '-':
        controls->zoom +=
            controls->zoom + 1 < (controls->is_recording ? MAX_TIERS : TIERS_OF_A_WEEK);
        break;
    case 'k':
        offer_signals(controls, scene);
        break;
    default:
        take_movement(controls, scene, code);
    }
}

void controls_take(struct controls *controls, const struct scene *scene, struct key key)
{
    /* Text that is pasted by mistake must not act as keys, which could send a signal. */
    if (key.code == KEY_PASTE_START || key.code == KEY_PASTE_END)
        controls->is_pasting = key.code == KEY_PASTE_START;
    if (key.code == KEY_UNKNOWN || (controls->is_pasting && controls->prompt >= FILTER_COUNT))
        return;
    controls->message[0] = '\0';
    if (controls->prompt < FILTER_COUNT) {
        edit_filter(controls, key.code);
    } else if (controls->prompt != PROMPT_NONE) {
        answer(controls, key.code);
    } else {
        int code = key.code == KEY_CLICK ? click(controls, key) : key.code;
        if (!controls->is_recording || !take_for_playback(&controls->playback, code))
            take_command(controls, scene, code);
    }
}
