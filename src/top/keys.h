/* From a terminal's bytes to keys and clicks. */
#ifndef GPUTIME_TOP_KEYS_H
#define GPUTIME_TOP_KEYS_H

#include "base/buffer.h"

/* Any other key is its byte. */
enum {
    KEY_REPAINT = 0x0C,
    KEY_ENTER = '\n',
    KEY_ERASE_LINE = 0x15,
    KEY_ESCAPE = 0x1B,
    KEY_BACKSPACE = 0x7F,
    KEY_UNKNOWN = 0x100,
    KEY_UP,
    KEY_DOWN,
    KEY_LEFT,
    KEY_RIGHT,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_HOME,
    KEY_END,
    KEY_HELP,
    KEY_CLICK,
    KEY_PASTE_START,
    KEY_PASTE_END,
};

struct key {
    int code;
    int x, y; /* of a click */
};

/*
 * Takes the first key out of typed. The start of a sequence is left there for its rest to come,
 * unless the caller has waited for that.
 */
bool keys_next(struct buffer *typed, bool has_waited, struct key *key);

#endif
