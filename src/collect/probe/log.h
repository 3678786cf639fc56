/* Reads one of the channel's logs, whose every byte the job may have overwritten. */
#ifndef GPUTIME_SOURCE_PROBE_LOG_H
#define GPUTIME_SOURCE_PROBE_LOG_H

#include "model/channel.h"

/* A private copy, whose texts all end. */
struct probe_message {
    int64_t time, pid, rank;
    union {
        struct mark_message mark;
        struct allocator_message allocator;
        struct oom_message oom;
        struct notice_message notice;
        struct holders_message holders;
        struct exit_message exit;
        struct exception_message exception;
        struct recompile_message recompile;
        struct profile_message profile;
        struct device_time_message device_time;
    };
};

#define MESSAGE_SIZE(member) \
    (offsetof(struct probe_message, member) + sizeof((struct probe_message *)0)->member)

/* A zeroed one is ready. */
struct log_reader {
    uint64_t next;
    uint64_t lost;            /* messages that were overwritten or never finished */
    uint64_t abandoned_below; /* nobody will finish a message before this place */
    int64_t waiting_since;
    size_t discarded; /* bytes at the start that were given back */
    char *page;       /* the one that was read last, or NULL */
    size_t page_offset;
};

enum log_result { LOG_HAS_MESSAGE, LOG_IS_EMPTY, LOG_IS_DAMAGED };

/* With is_last, a message that is still being written is not waited for. */
enum log_result log_read(struct log_reader *reader, struct channel *channel, enum log_id log,
                         bool is_last, struct probe_message *message);

#endif
