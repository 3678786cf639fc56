/* What `top` shows, this machine, a recording or other machines, and when it is due for a refresh.
 */
#ifndef GPUTIME_TOP_SUBJECT_H
#define GPUTIME_TOP_SUBJECT_H

#include "live/machine.h"
#include "live/player.h"
#include "top/scene.h"

struct top_options {
    const char *gpus, *hosts;
    int64_t period, idle_after;
    bool is_json;
};

/* One of live, player and hosts is set. */
struct subject {
    struct top_options options;
    struct live_machine *live;
    struct player *player;
    struct hosts *hosts;
    int64_t refresh_due;
    bool has_readings;
};

/* The subject is zeroed but for its options. recording is a run's name, or NULL. */
bool subject_open(struct subject *subject, const char *recording, struct error *err);
void subject_close(struct subject *subject);

/*
 * Waits for some handles, at most two, and takes in the machine's records meanwhile. Returns the
 * mask of those that are readable.
 */
unsigned subject_wait(struct subject *subject, const int *handles, size_t count, int64_t deadline);

/* Whether a refresh is due. If so, plans the next, and ends the machine's period. */
bool subject_begin_refresh(struct subject *subject);

/* These are not for other machines. */
struct feed *subject_feed(const struct subject *subject);
int64_t subject_now(const struct subject *subject);
void subject_take_scene(const struct subject *subject, struct scene *scene);

#endif
