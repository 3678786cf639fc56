#include "top/subject.h"

#include <string.h>

#include "top/draw.h"

/*
 * A refresh follows the driver process's report at once, while the processor's caches are warm. It
 * waits no longer than this for one.
 */
#define REPORT_TIME (80 * MILLISECOND)

static bool has_first_report(const struct state *state)
{
    for (size_t i = 0; i < MAX_GPUS; i++) {
        const struct device *gpu = state->catalog.gpus[i];
        /* An AMD GPU that sleeps has no temperature. */
        if (gpu && gpu_state_of(gpu)
                       ->of[gpu->facts.vendor ? METRIC_GPU_UTILIZATION : METRIC_GPU_TEMPERATURE]
                       .exists)
            return true;
    }
    return state->problem_count > 0 && !state->catalog.gpus[0];
}

static int64_t report_time(const struct subject *subject)
{
    return MIN(REPORT_TIME, subject->options.period / 2);
}

unsigned subject_wait(struct subject *subject, const int *handles, size_t count, int64_t deadline)
{
    int all[2 + LIVE_MACHINE_HANDLES] = {-1, -1, -1, -1};
    memcpy(all, handles, count * sizeof *handles);
    if (subject->live)
        live_machine_handles(subject->live, all + 2);
    if (subject->hosts)
        deadline = MIN(deadline, subject->hosts->update_due);
    unsigned readable = os_wait_readable(all, COUNT_OF(all), MIN(deadline, subject->refresh_due));
    if (subject->hosts && os_now() >= MIN(subject->hosts->update_due, subject->refresh_due) &&
        hosts_update(subject->hosts))
        subject->refresh_due = 0;
    if (!subject->live)
        return readable;
    live_machine_receive(subject->live, readable >> 2);
    /* The first readings are shown as soon as they are there. */
    if (!subject->has_readings && has_first_report(&subject->live->machine->state)) {
        subject->has_readings = true;
        subject->refresh_due = 0;
    }
    return readable & 3;
}

bool subject_begin_refresh(struct subject *subject)
{
    int64_t now = os_now(), period = subject->options.period;
    bool has_report = subject->live && subject->live->has_whole_report;
    if (now < subject->refresh_due - (has_report ? report_time(subject) : 0))
        return false;
    bool is_late = now >= subject->refresh_due;
    subject->refresh_due = now + period;
    if (subject->live) {
        int64_t start = subject->live->plan.start;
        int64_t next_visit = start + ((now - start + period / 4) / period + 1) * period;
        subject->refresh_due = next_visit + report_time(subject);
        /* Reports may be waiting, as after Ctrl+Z. */
        while (is_late && os_wait_readable(&subject->live->monitor.pipe, 1, 0))
            live_machine_receive(subject->live, 1);
        live_machine_end_period(subject->live);
    }
    return true;
}

struct feed *subject_feed(const struct subject *subject)
{
    return subject->live ? subject->live->machine : subject->player->feed;
}

int64_t subject_now(const struct subject *subject)
{
    return subject->live ? feed_now(subject->live->machine) : subject->player->position;
}

void subject_take_scene(const struct subject *subject, struct scene *scene)
{
    const struct live_machine *live = subject->live;
    const struct feed *feed = subject_feed(subject);
    scene_take(scene, &feed->state, subject_now(subject), subject->options.idle_after);
    if (!live)
        scene_add_recorded_job(scene, subject->player);
    for (size_t i = 0; live && i < live->job_count; i++)
        if (live->jobs[i].feed->has_caught_up)
            scene_add_job(scene, live->jobs[i].feed);
}

static bool open_recording(struct subject *subject, const char *name, struct error *err)
{
    static struct player player;
    player_start(&player, &draw_history_limits, MAX_TIERS);
    bool is_open = player_open(&player, name, err);
    if (is_open && player.runs->follower.outline.started_at == UNKNOWN)
        is_open = error_set(err, "%s ends before its first record; if it is a copy, copy it again",
                            player.paths.items[0]);
    if (!is_open)
        player_stop(&player);
    subject->player = &player;
    return is_open;
}

static bool open_machine(struct subject *subject, struct error *err)
{
    static struct live_machine live;
    /* The driver's ring of power readings holds 2.4 s, so a long period takes several visits. */
    int64_t period = subject->options.period;
    live.pace = period / ((period + SECOND - 1) / SECOND);
    live.counts_workers = !subject->options.is_json;
    live.limits = &draw_history_limits;
    subject->live = &live;
    subject->refresh_due = os_now() + SECOND;
    return live_machine_start(&live, subject->options.gpus, err);
}

bool subject_open(struct subject *subject, const char *recording, struct error *err)
{
    static struct hosts hosts;
    if (subject->options.hosts) {
        subject->hosts = &hosts;
        return hosts_open(&hosts, subject->options.hosts, subject->options.period, err);
    }
    return recording ? open_recording(subject, recording, err) : open_machine(subject, err);
}

void subject_close(struct subject *subject)
{
    if (subject->live)
        live_machine_stop(subject->live);
    else if (subject->hosts)
        hosts_close(subject->hosts);
    else
        player_stop(subject->player);
}
