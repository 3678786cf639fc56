#include "live/run_reader.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "format/wire.h"
#include "os/os.h"

#define CHUNK_SIZE (16 * KIB)

/* Bounds the number of waypoints whatever the file holds; a day of eight GPUs has about 700. */
#define WAYPOINT_SPACING (32 * KIB)

/* A mark is written when it comes, which may be before the rows of its time. */
#define MARK_LEAD (5 * SECOND)

bool run_reader_open(struct run_reader *reader, const char *path, struct error *err)
{
    *reader = (struct run_reader){0};
    ARRAY_APPEND(reader->waypoints, reader->waypoint_count)->time = -NEVER;
    return follower_open(&reader->follower, path, err);
}

void run_reader_close(struct run_reader *reader)
{
    follower_close(&reader->follower);
    buffer_free(&reader->unread);
    free(reader->waypoints);
}

void run_reader_rewind(struct run_reader *reader)
{
    struct follower *follower = &reader->follower;
    reader->used = 0;
    buffer_resize(&reader->unread, 0);
    os_file_seek(follower->handle, FILE_HEADER_SIZE);
    follower->first_size = MAX(follower->first_size, follower->position);
    follower->position = FILE_HEADER_SIZE;
}

/* Returns false where the file ends for now. */
static bool read_more(struct run_reader *reader)
{
    buffer_drop_front(&reader->unread, reader->used);
    reader->used = 0;
    enum follow_result result = follower_read(&reader->follower, &reader->unread);
    reader->feed->is_over = result == FOLLOW_OVER;
    return result == FOLLOW_MORE;
}

size_t run_reader_take_frame(struct run_reader *reader)
{
    const struct buffer *unread = &reader->unread;
    struct feed *feed = reader->feed;
    struct frame frame;
    if (feed->tally->has_end)
        return 0;
    while (reader->used == unread->size ||
           wire_frame((const unsigned char *)unread->data + reader->used,
                      unread->size - reader->used, &frame) == FRAME_INCOMPLETE)
        if (!read_more(reader))
            return 0;
    struct waypoint here = {feed->decoder.position, feed->state.newest_time};
    feed_add(feed, unread->data + reader->used, frame.size);
    reader->used += frame.size;
    if (feed->decoder.key_position == here.offset &&
        here.offset >= reader->waypoints[reader->waypoint_count - 1].offset + WAYPOINT_SPACING)
        *ARRAY_APPEND(reader->waypoints, reader->waypoint_count) = here;
    return frame.size;
}

struct rereading {
    struct record_sink sink;
    int64_t newest_time;
};

static void take_again(void *context, const struct record *record)
{
    struct rereading *rereading = context;
    if (record->type == RECORD_ROW)
        rereading->newest_time = MAX(rereading->newest_time, record->row.end);
    record_send(&rereading->sink, record);
}

void run_reader_read_again(struct run_reader *reader, int handle, int64_t from, int64_t to,
                           struct record_sink sink)
{
    struct feed *feed = reader->feed;
    int64_t slack = MARK_LEAD + 2 * feed->state.interval, enough = to + feed->longest_lag + slack;
    const struct waypoint *start = &reader->waypoints[reader->waypoint_count - 1];
    while (start->time >= from - slack)
        start--;

    /* The decoder still has the layouts from the start of the file. */
    struct rereading rereading = {sink, 0};
    struct buffer bytes = {0};
    feed->decoder.sink = (struct record_sink){take_again, &rereading};
    feed->decoder.in_step = false;
    bool has_more = handle >= 0 && os_file_seek(handle, FILE_HEADER_SIZE + start->offset);
    while (has_more && rereading.newest_time <= enough) {
        has_more = os_read_more(handle, &bytes, CHUNK_SIZE) > 0;
        buffer_drop_front(&bytes, decoder_feed(&feed->decoder, bytes.data, bytes.size));
    }
    buffer_free(&bytes);
    os_close(handle);
}
