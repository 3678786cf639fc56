/*
 * Reads a recording, or all those of a job, finished or growing, into one feed.
 *
 * A view that shows the whole run calls player_read() until it has caught up, and again whenever
 * the files may have grown. The feed's history is coarse for a long run, so any stretch can be read
 * again in full detail. A view that shows the run as it stood at some moment calls player_move()
 * instead, which reads nothing that came later. Both may replace the feed.
 */
#ifndef GPUTIME_LIVE_PLAYER_H
#define GPUTIME_LIVE_PLAYER_H

#include "live/merged_feed.h"
#include "os/os.h"

struct player {
    struct feed *feed;
    struct text_list paths;
    struct run_reader *runs; /* one for each path */
    int64_t *reached;        /* likewise, on the job's clock; NEVER once it has no more for now */

    /* Only for a job that a launcher started. Otherwise the feed is that of the only run. */
    struct job_layout *layout;
    struct merged_feed *merged;
    int64_t search_due; /* for runs that start late */
    bool has_final_clocks;

    /* As player_move() left them. */
    int64_t position, length;
    bool is_at_end; /* of what has been written */
};

/* limits and tier_count are as in struct history. */
void player_start(struct player *player, const struct history_limits *limits, size_t tier_count);

/* name is as for resolve_job(), so a file stands for itself. After a failure it is still unopened.
 */
bool player_open(struct player *player, const char *name, struct error *err);
void player_stop(struct player *player);

static inline bool player_is_open(const struct player *player)
{
    return player->paths.count > 0;
}

/* Whether every recording had its end when it was opened. */
bool player_is_complete(const struct player *player);

/* Takes a few milliseconds' worth of the files. Returns whether more is waiting. */
bool player_read(struct player *player);

/*
 * Moves towards a time, which may be NEVER, and returns false if the deadline came first. Means
 * then cover the span before it. Going back means reading from the start.
 */
bool player_move(struct player *player, int64_t time, int64_t span, int64_t deadline);
bool player_is_growing(const struct player *player);

/* For a view that calls player_read(), before each refresh. */
void player_end_period(struct player *player);

/*
 * Replaces the feed's history with an excerpt, read from the files. A long stretch takes long, and
 * the player can read no further afterwards, so this is for a helper process. That needs the handle
 * of the first run.
 */
void player_turn_into_excerpt(struct player *player, int64_t from, int64_t to);

/* Hands a player to a helper. One that has to unpack its arguments reads the whole files again. */
struct player *player_carry(struct helper_args *args, struct player *player);

#endif
