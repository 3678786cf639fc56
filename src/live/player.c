#include "live/player.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "format/wire.h"

#define CHUNK_SIZE (16 * KIB)

/* Bounds the number of waypoints whatever the file holds; a day of eight GPUs has about 700. */
#define WAYPOINT_SPACING (32 * KIB)

/* A mark is written when it comes, which may be before the rows of its time. */
#define MARK_LEAD (5 * SECOND)

static void start_feed(struct player *player, const struct history_limits *limits,
                       size_t tier_count)
{
    player->feed = feed_new(true, CURVES_OF_ALL, tier_count);
    player->feed->history.limits = limits;
    player->position = 0;
    player->used = 0;
    buffer_resize(&player->unread, 0);
}

void player_start(struct player *player, const struct history_limits *limits, size_t tier_count)
{
    *player = (struct player){.follower.handle = -1};
    start_feed(player, limits, tier_count);
    ARRAY_APPEND(player->waypoints, player->waypoint_count)->time = -NEVER;
}

bool player_open(struct player *player, const char *path, struct error *err)
{
    free(player->path);
    player->path = alloc_text(path);
    if (!follower_open(&player->follower, path, err))
        return false;
    const struct outline *outline = &player->follower.outline;
    player->length = outline->has_end ? CLAMP(outline->end.duration, 0, NEVER / 8) : 0;
    return true;
}

void player_stop(struct player *player)
{
    follower_close(&player->follower);
    feed_free(player->feed);
    buffer_free(&player->unread);
    free(player->waypoints);
    free(player->path);
}

/* Returns false where the file ends for now. */
static bool read_more(struct player *player)
{
    buffer_drop_front(&player->unread, player->used);
    player->used = 0;
    enum follow_result result = follower_read(&player->follower, &player->unread);
    player->feed->is_over = result == FOLLOW_OVER;
    return result == FOLLOW_MORE;
}

static void note_progress(void *context, const struct record *record)
{
    struct player *player = context;
    struct feed *feed = player->feed;
    int64_t offset = feed->decoder.position;
    if (feed->decoder.key_position == offset &&
        offset >= player->waypoints[player->waypoint_count - 1].offset + WAYPOINT_SPACING)
        *ARRAY_APPEND(player->waypoints, player->waypoint_count) =
            (struct waypoint){offset, feed->state.newest_time};
    /* Each second ends a period, or the mean of the whole past would be shown as the present. */
    if (!feed->has_caught_up && record->type == RECORD_ROW &&
        (record->row.end - 1) / SECOND > (feed->state.newest_time - 1) / SECOND)
        state_end_period(&feed->state);
}

bool player_read(struct player *player)
{
    struct feed *feed = player->feed;
    if (player->follower.handle < 0 || feed->tally->has_end)
        return false;
    feed->listener = (struct record_sink){note_progress, player};
    bool has_more = read_more(player);
    feed_add(feed, player->unread.data, player->unread.size);
    player->used = player->unread.size;
    has_more &= !feed->tally->has_end;
    if (!feed->has_caught_up && !has_more)
        state_end_period(&feed->state);
    feed->has_caught_up |= !has_more;
    feed->written_at = player->follower.written_at;
    return has_more;
}

static void rewind_to_start(struct player *player)
{
    struct follower *follower = &player->follower;
    struct feed *earlier = player->feed;
    start_feed(player, earlier->history.limits, earlier->history.tier_count);
    feed_free(earlier);
    os_file_seek(follower->handle, FILE_HEADER_SIZE);
    follower->first_size = MAX(follower->first_size, follower->position);
    follower->position = FILE_HEADER_SIZE;
}

/* Returns false where the file ends for now. */
static bool take_frame(struct player *player)
{
    const struct buffer *unread = &player->unread;
    struct frame frame;
    while (player->used == unread->size ||
           wire_frame((const unsigned char *)unread->data + player->used,
                      unread->size - player->used, &frame) == FRAME_INCOMPLETE)
        if (!read_more(player))
            return false;
    feed_add(player->feed, unread->data + player->used, frame.size);
    player->used += frame.size;
    return true;
}

bool player_move(struct player *player, int64_t time, int64_t span, int64_t deadline)
{
    if (time < player->position)
        rewind_to_start(player);
    struct feed *feed = player->feed;
    struct state *state = &feed->state;
    int64_t period_start = state->newest_time;
    player->is_at_end = false;
    while (!player->is_at_end && state->newest_time <= time) {
        if (os_now() >= deadline) {
            player->position = MIN(state->newest_time, time);
            return false;
        }
        /* The end of a growing file is not known beforehand, so the spans are counted forward. */
        bool is_before_span = time == NEVER ? state->newest_time - period_start > span + SECOND
                                            : state->newest_time < time - span;
        if (is_before_span) {
            state_end_period(state);
            period_start = state->newest_time;
        }
        player->is_at_end = feed->tally->has_end || !take_frame(player);
    }
    state_end_period(state);
    feed->has_caught_up = player->is_at_end;
    feed->written_at = player->follower.written_at;
    player->position = player->is_at_end ? MIN(feed_now(feed), time) : time;
    bool has_ended = player->is_at_end && feed_has_ended(feed);
    player->length = has_ended ? feed_now(feed) : MAX(player->length, player->position);
    return true;
}

bool player_is_growing(const struct player *player)
{
    return player->is_at_end && !feed_has_ended(player->feed);
}

struct excerpt_search {
    struct feed *feed;
    int64_t newest_time;
};

static void take_for_excerpt(void *context, const struct record *record)
{
    struct excerpt_search *search = context;
    if (record->type == RECORD_ROW)
        search->newest_time = MAX(search->newest_time, record->row.end);
    feed_take_history(search->feed, record);
}

void player_turn_into_excerpt(struct player *player, int64_t from, int64_t to)
{
    struct feed *feed = player->feed;
    int64_t slack = MARK_LEAD + 2 * feed->state.interval, enough = to + feed->longest_lag + slack;
    const struct waypoint *start = &player->waypoints[player->waypoint_count - 1];
    int64_t first_needed = history_turn_into_excerpt(&feed->history, from, to);
    while (start->time >= first_needed - slack)
        start--;

    /* The decoder still has the layouts from the start of the file. */
    struct excerpt_search search = {feed, 0};
    struct buffer bytes = {0};
    feed->decoder.sink = (struct record_sink){take_for_excerpt, &search};
    feed->decoder.in_step = false;
    int handle = os_file_reopen(player->follower.handle);
    bool has_more = handle >= 0 && os_file_seek(handle, FILE_HEADER_SIZE + start->offset);
    while (has_more && search.newest_time <= enough) {
        has_more = os_read_more(handle, &bytes, CHUNK_SIZE) > 0;
        buffer_drop_front(&bytes, decoder_feed(&feed->decoder, bytes.data, bytes.size));
    }
    buffer_free(&bytes);
    os_close(handle);
}

struct player *player_carry(struct helper_args *args, struct player *player)
{
    struct error ignored;
    const char *path = helper_args_text(args, args->is_unpacking ? NULL : player->path);
    if (!args->is_unpacking)
        return player;
    player = alloc_zeroed(sizeof *player);
    player_start(player, NULL, MAX_TIERS);
    if (path && player_open(player, path, &ignored))
        while (player_read(player))
            continue;
    return player;
}
