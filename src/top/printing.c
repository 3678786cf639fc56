/* `top` without the full screen: plain tables, or lines of JSON. */
#include <errno.h>
#include <string.h>

#include "store/runs.h"
#include "top/draw.h"
#include "top/top.h"
#include "view/dashboard/status_json.h"

#define PLAIN_WIDTH 200

/* For reading the recordings of the running jobs; a day of eight GPUs takes about a second. */
#define LONGEST_JOB_SEARCH (3 * SECOND)

struct text_style top_plain_style(void)
{
    struct text_style style = text_style_for(OS_STDOUT);
    size_t width = os_terminal_width(OS_STDOUT);
    style.width = width ? width : PLAIN_WIDTH;
    return style;
}

bool top_write(const struct buffer *out, bool *ok, struct error *err)
{
    if (os_write(OS_STDOUT, out->data, out->size))
        return true;
    if (errno != EPIPE)
        *ok = error_set(err, "cannot write the output: %s", strerror(errno));
    return false;
}

static void add_table(struct buffer *out, struct scene *scene)
{
    struct text_style style = top_plain_style();
    draw_plain(out, &style, scene);
    scene_free(scene);
}

static void add_json(struct buffer *out, const struct state *state, int64_t now)
{
    status_json(&(struct json){.out = out, .one_line = true}, NULL, state, now);
}

static void add_running_jobs(struct scene *scene)
{
    int64_t deadline = os_now() + LONGEST_JOB_SEARCH;
    struct stored_runs runs = store_list_since(NULL, os_unix_time() - RUNNING_JOBS_WROTE_WITHIN);
    for (const struct stored_run *run = runs.items; run && run < runs.items + runs.count; run++) {
        struct player player;
        struct error ignored;
        if (!is_running_job(run))
            continue;
        player_start(&player, &draw_history_limits, 1);
        if (player_open(&player, run->path, &ignored) &&
            player_move(&player, NEVER, SECOND, deadline))
            scene_add_job(scene, player.feed);
        player_stop(&player);
    }
    stored_runs_free(&runs);
}

bool top_add_snapshot(struct buffer *out, const struct top_options *options, struct error *err)
{
    static struct state state;
    static struct scene scene;
    int64_t now;
    bool has_gpus = live_machine_snapshot(&state, options->gpus, !options->is_json, &now, err);
    if (options->is_json) {
        add_json(out, &state, now);
    } else if (has_gpus) {
        scene_take(&scene, &state, now, options->idle_after);
        add_running_jobs(&scene);
        add_table(out, &scene);
    }
    return has_gpus;
}

/* A recording's past is printed at once, a period at a time. Returns whether more will follow. */
static bool step_recording(struct subject *subject, bool is_once)
{
    struct player *player = subject->player;
    int64_t period = subject->options.period;
    bool is_following = is_once || player_is_growing(player);
    player_move(player, is_following ? NEVER : player->position + period, period, NEVER);
    if (!player->is_at_end || player->position < feed_now(player->feed) - period)
        subject->refresh_due = 0;
    return !is_once && (subject->refresh_due == 0 || player_is_growing(player));
}

bool top_print_periods(struct subject *subject, bool is_once, struct error *err)
{
    static struct scene scene;
    struct buffer out = {0};
    int interrupt = os_interrupt_handle();
    bool ok = true;
    for (bool has_more = true; has_more && !subject_wait(subject, &interrupt, 1, NEVER);) {
        if (!subject_begin_refresh(subject))
            continue;
        has_more = subject->live || step_recording(subject, is_once);
        buffer_resize(&out, 0);
        if (subject->options.is_json) {
            add_json(&out, &subject_feed(subject)->state, subject_now(subject));
        } else {
            subject_take_scene(subject, &scene);
            add_table(&out, &scene);
            buffer_add_text(&out, has_more ? "\n" : "");
        }
        has_more &= top_write(&out, &ok, err);
    }
    buffer_free(&out);
    return ok;
}
