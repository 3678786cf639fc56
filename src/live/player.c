#include "live/player.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "os/traits.h"
#include "store/resolve.h"

#define BYTES_AT_ONCE (64 * KIB)

/*
 * A job is read once for its layout. Only its end tells how the nodes' clocks differ, but of a
 * large one the start must do until the end is reached anyway.
 */
#define LARGEST_SURVEYED_WHOLE (8 * MIB)
#define SURVEYED_START (30 * SECOND)

#define SEARCH_PERIOD (2 * SECOND)
#define PAUSE_PER_SEARCH_TIME 100

/* Of a job's run, only the rate of its steps is shown from its own history. */
static const struct history_limits limits_of_runs = {{[METRIC_STEP_TIME] = true}, 64};

static void free_feeds(struct player *player)
{
    merged_feed_free(player->merged);
    player->merged = NULL;
    for (size_t i = 0; i < player->paths.count; i++)
        if (player->runs[i].feed && player->runs[i].feed != player->feed)
            feed_free(player->runs[i].feed);
    feed_free(player->feed);
}

static void start_feed(struct player *player, const struct history_limits *limits,
                       size_t tier_count)
{
    player->feed = feed_new(true, CURVES_OF_ALL, tier_count);
    player->feed->history.limits = limits;
    player->position = 0;
}

void player_start(struct player *player, const struct history_limits *limits, size_t tier_count)
{
    *player = (struct player){0};
    start_feed(player, limits, tier_count);
}

void player_stop(struct player *player)
{
    free_feeds(player);
    job_layout_free(player->layout);
    for (size_t i = 0; i < player->paths.count; i++)
        run_reader_close(&player->runs[i]);
    text_list_free(&player->paths);
    free(player->runs);
    free(player->reached);
}

static int64_t start_of(const struct player *player, size_t run)
{
    return player->layout ? run_place_start(&player->layout->places[run]) : 0;
}

static void note_reached(struct player *player, size_t run)
{
    player->reached[run] =
        merge_later(player->runs[run].feed->state.newest_time, start_of(player, run));
}

static struct feed *feed_for_run(void)
{
    struct feed *feed = feed_new(true, CURVES_OF_JOB, 1);
    feed->history.limits = &limits_of_runs;
    return feed;
}

bool player_is_complete(const struct player *player)
{
    for (size_t i = 0; i < player->paths.count; i++)
        if (!player->runs[i].follower.outline.has_end)
            return false;
    return true;
}

/* With a new layout from what has been read so far, or else with the one that there is. */
static void rewind_to_start(struct player *player, bool renews_layout)
{
    const struct history_limits *limits = player->feed->history.limits;
    size_t tier_count = player->feed->history.tier_count;
    struct job_layout *layout =
        renews_layout ? job_layout_new(player->runs, player->paths.count) : player->layout;
    free_feeds(player);
    if (renews_layout)
        job_layout_free(player->layout);
    player->layout = layout;
    start_feed(player, limits, tier_count);
    player->length = renews_layout ? 0 : player->length;
    for (size_t i = 0; i < player->paths.count; i++) {
        const struct outline *outline = &player->runs[i].follower.outline;
        run_reader_rewind(&player->runs[i]);
        player->runs[i].feed = layout ? feed_for_run() : player->feed;
        note_reached(player, i);
        if (outline->has_end)
            player->length = MAX(player->length, CLAMP(outline->end.duration, 0, NEVER / 8) +
                                                     MIN(start_of(player, i), NEVER / 8));
    }
    if (layout)
        player->merged = merged_feed_new(player->feed, layout, player->runs,
                                         limits || !player_is_complete(player));
}

static void survey(struct player *player)
{
    struct run_reader *end = player->runs + player->paths.count;
    int64_t size = 0;
    for (const struct run_reader *run = player->runs; run < end; run++)
        size += run->follower.first_size;
    int64_t until = size > LARGEST_SURVEYED_WHOLE ? SURVEYED_START : NEVER;
    for (struct run_reader *run = player->runs; run < end; run++) {
        run->feed = feed_for_run();
        while (run->feed->state.newest_time <= until && run_reader_take_frame(run) > 0)
            continue;
    }
}

static bool open_files(struct player *player, const struct job_files *files, struct error *err)
{
    struct player opened;
    size_t count = files->paths.count;
    bool ok = true;
    player_start(&opened, player->feed->history.limits, player->feed->history.tier_count);
    opened.runs = alloc_zeroed(count * sizeof *opened.runs);
    opened.reached = alloc_zeroed(count * sizeof *opened.reached);
    for (size_t i = 0; i < count && ok; i++) {
        const char *path = files->paths.items[i];
        text_list_add(&opened.paths, path, strlen(path));
        ok = run_reader_open(&opened.runs[i], path, err);
    }
    if (ok && files->is_launched)
        survey(&opened);
    if (ok)
        rewind_to_start(&opened, files->is_launched);
    player_stop(ok ? player : &opened);
    if (ok)
        *player = opened;
    return ok;
}

bool player_open(struct player *player, const char *name, struct error *err)
{
    struct job_files files;
    bool ok = resolve_job(name, &files, err) && open_files(player, &files, err);
    text_list_free(&files.paths);
    return ok;
}

/* Returns whether there are more, in which case the player starts anew. */
static bool find_late_runs(struct player *player)
{
    int64_t began = os_now();
    if (began < player->search_due || player->layout->merge.missing_count == 0)
        return false;
    struct job_files files;
    struct error ignored;
    const char *first = player->paths.items[0];
    char *name = text_format("%.*s%s", (int)(os_path_last_part(first) - first), first,
                             player->runs->follower.outline.id);
    bool has_more = resolve_job(name, &files, &ignored) &&
                    files.paths.count > player->paths.count && open_files(player, &files, &ignored);
    player->search_due = os_now() + MAX(SEARCH_PERIOD, (os_now() - began) * PAUSE_PER_SEARCH_TIME);
    text_list_free(&files.paths);
    free(name);
    return has_more;
}

/* At the end of a job's files. Returns whether it must be read again, with a better layout. */
static bool starts_anew(struct player *player)
{
    if (!player->merged)
        return false;
    merged_feed_reach_end(player->merged);
    bool has_ended = feed_has_ended(player->feed);
    bool is_outdated = job_layout_lacks_devices(player->layout, player->runs);
    if (has_ended && !player->has_final_clocks) {
        const struct merge *merge = feed_summary(player->feed)->merge;
        is_outdated |= merge && !job_layout_has_clocks_of(player->layout, merge);
        player->has_final_clocks = true;
    }
    if (is_outdated)
        rewind_to_start(player, true);
    return is_outdated || (!has_ended && find_late_runs(player));
}

static size_t furthest_behind(const struct player *player)
{
    size_t behind = 0;
    for (size_t i = 1; i < player->paths.count; i++)
        behind = player->reached[i] < player->reached[behind] ? i : behind;
    return behind;
}

static int64_t time_reached(const struct player *player)
{
    return player->reached[furthest_behind(player)];
}

static void note_catching_up(struct run_reader *run, bool has_caught_up)
{
    run->feed->has_caught_up = has_caught_up;
    run->feed->written_at = run->follower.written_at;
}

/* From the run that is furthest behind. Returns its size, or 0 if no run has more for now. */
static size_t take_frame(struct player *player)
{
    for (size_t run; player->reached[run = furthest_behind(player)] != NEVER;) {
        if (player->merged)
            merged_feed_advance(player->merged, player->reached[run]);
        size_t size = run_reader_take_frame(&player->runs[run]);
        note_reached(player, run);
        if (size > 0)
            return size;
        player->reached[run] = NEVER;
        if (player->merged)
            note_catching_up(&player->runs[run], true);
    }
    for (size_t run = 0; run < player->paths.count; run++)
        note_reached(player, run);
    return 0;
}

void player_end_period(struct player *player)
{
    state_end_period(&player->feed->state);
    for (size_t i = 0; player->merged && i < player->paths.count; i++)
        if (player->runs[i].feed->has_caught_up)
            state_end_period(&player->runs[i].feed->state);
}

/* Each second ends a period, or the mean of the whole past would be shown as the present. */
static void end_periods_of_past(void *context, const struct record *record)
{
    struct feed *feed = context;
    if (!feed->has_caught_up && record->type == RECORD_ROW &&
        (record->row.end - 1) / SECOND > (feed->state.newest_time - 1) / SECOND)
        state_end_period(&feed->state);
}

bool player_read(struct player *player)
{
    struct feed *feed = player->feed;
    if (!player_is_open(player) || (feed->tally->has_end && feed->has_caught_up))
        return false;
    feed->listener = (struct record_sink){end_periods_of_past, feed};
    for (size_t taken = 0, size; (size = take_frame(player)) > 0; taken += size)
        if (taken + size >= BYTES_AT_ONCE)
            return true;
    if (starts_anew(player))
        return true;
    if (!feed->has_caught_up)
        player_end_period(player);
    feed->has_caught_up = true;
    if (!player->merged)
        note_catching_up(player->runs, true);
    return false;
}

bool player_move(struct player *player, int64_t time, int64_t span, int64_t deadline)
{
    if (time < player->position)
        rewind_to_start(player, false);
    int64_t period_start = time_reached(player);
    player->is_at_end = false;
    for (int64_t reached; !player->is_at_end && (reached = time_reached(player)) <= time;) {
        if (os_now() >= deadline) {
            player->position = MIN(reached, time);
            return false;
        }
        /* The end of a growing file is not known beforehand, so the spans are counted forward. */
        bool is_before_span =
            time == NEVER ? reached - period_start > span + SECOND : reached < time - span;
        if (is_before_span) {
            state_end_period(&player->feed->state);
            period_start = reached;
        }
        if (take_frame(player) > 0)
            continue;
        player->is_at_end = !starts_anew(player);
        period_start = 0;
    }
    struct feed *feed = player->feed;
    if (player->merged && !player->is_at_end)
        merged_feed_advance(player->merged, time_reached(player));
    state_end_period(&feed->state);
    feed->has_caught_up = player->is_at_end;
    if (!player->merged)
        note_catching_up(player->runs, player->is_at_end);
    player->position = player->is_at_end ? MIN(feed_now(feed), time) : time;
    bool has_ended = player->is_at_end && feed_has_ended(feed);
    player->length = has_ended ? feed_now(feed) : MAX(player->length, player->position);
    return true;
}

bool player_is_growing(const struct player *player)
{
    return player->is_at_end && !feed_has_ended(player->feed);
}

void player_turn_into_excerpt(struct player *player, int64_t from, int64_t to)
{
    struct feed *feed = player->feed;
    from = history_turn_into_excerpt(&feed->history, from, to);
    if (player->merged)
        merged_feed_turn_into_excerpt(player->merged);
    for (size_t i = 0; i < player->paths.count; i++) {
        struct run_reader *run = &player->runs[i];
        int64_t start = MIN(start_of(player, i), NEVER / 8);
        run->feed->longest_lag = feed->longest_lag;
        run_reader_read_again(run,
                              i == 0 ? os_file_reopen(run->follower.handle)
                                     : os_file_open(player->paths.items[i]),
                              from - start, to - start,
                              player->merged ? merged_feed_sink(player->merged, i)
                                             : (struct record_sink){feed_take_history, feed});
    }
    if (player->merged)
        merged_feed_reach_end(player->merged);
}

struct player *player_carry(struct helper_args *args, struct player *player)
{
    struct error ignored;
    struct job_files files = {0};
    if (!args->is_unpacking)
        files = (struct job_files){player->paths, player->merged != NULL};
    files.is_launched = *(bool *)helper_args_block(args, &files.is_launched, sizeof(bool));
    files.paths = helper_args_texts(args, files.paths);
    if (!args->is_unpacking)
        return player;
    player = alloc_zeroed(sizeof *player);
    player_start(player, NULL, MAX_TIERS);
    if (files.paths.count > 0 && open_files(player, &files, &ignored))
        while (player_read(player))
            continue;
    return player;
}
