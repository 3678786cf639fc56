/*
 * Reads one recording, finished or growing, into a feed, a frame at a time. It notes where decoding
 * can start, so that any stretch can be read again in full detail.
 */
#ifndef GPUTIME_LIVE_RUN_READER_H
#define GPUTIME_LIVE_RUN_READER_H

#include "live/feed.h"
#include "store/follower.h"

/* A place in the file where decoding can start, and the newest time before it. */
struct waypoint {
    int64_t offset, time;
};

struct run_reader {
    struct feed *feed; /* its owner sets this, and again after each run_reader_rewind() */
    struct follower follower;
    struct buffer unread;
    size_t used; /* of unread */
    struct waypoint *waypoints;
    size_t waypoint_count;
};

/* The caller closes it also after a failure. */
bool run_reader_open(struct run_reader *reader, const char *path, struct error *err);
void run_reader_close(struct run_reader *reader);
void run_reader_rewind(struct run_reader *reader);

/* Returns the frame's size, or 0 where the file ends for now. */
size_t run_reader_take_frame(struct run_reader *reader);

/*
 * Sends the records that the rows between two times need, from a new handle of the file, which this
 * closes. The reader can read no further afterwards.
 */
void run_reader_read_again(struct run_reader *reader, int handle, int64_t from, int64_t to,
                           struct record_sink sink);

#endif
