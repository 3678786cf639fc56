#include "collect/probe/log.h"

#include "os/os.h"

/* A writer that takes longer has been stopped or killed in the middle of its message. */
#define PATIENCE SECOND

/* No job writes this many between two reads. */
#define IMPOSSIBLE_BACKLOG (UINT64_C(1) << 40)

#define END_TEXT(text) ((text)[sizeof(text) - 1] = '\0')

/* The last text needs none of this, since its last byte is never copied. */
static void end_texts(enum log_id log, struct probe_message *message)
{
    if (log == LOG_ALLOCATORS) {
        END_TEXT(message->allocator.framework);
        END_TEXT(message->allocator.backend);
        END_TEXT(message->allocator.gpu_uuid);
    } else if (log == LOG_OOMS) {
        END_TEXT(message->oom.gpu_uuid);
        END_TEXT(message->oom.phase);
    } else if (log == LOG_NOTICES) {
        END_TEXT(message->notice.id);
    } else if (log == LOG_EXCEPTIONS) {
        END_TEXT(message->exception.type);
        END_TEXT(message->exception.message);
    } else if (log == LOG_HOLDERS) {
        for (size_t i = 0; i < MOST_HOLDERS; i++) {
            END_TEXT(message->holders.holders[i].file);
            END_TEXT(message->holders.holders[i].function);
            END_TEXT(message->holders.holders[i].source);
        }
    } else if (log == LOG_RECOMPILES) {
        END_TEXT(message->recompile.file);
        END_TEXT(message->recompile.function);
    }
}

static bool copy_message(const struct message_head *slot, enum log_id log, uint64_t place,
                         struct probe_message *message)
{
    struct message_head head;
    size_t room = log_shape(log).message_size;
    memcpy(&head, slot, sizeof head);
    atomic_thread_fence(memory_order_acquire);
    if (head.size > room)
        return false;
    char *body = (char *)message + offsetof(struct probe_message, mark);
    memset(body, 0, room + 1);
    memcpy(body, slot + 1, head.size);
    atomic_thread_fence(memory_order_acquire);
    if (head.check != message_check(&head, body, place))
        return false;
    message->time = head.time;
    message->pid = head.pid;
    message->rank = MAX(head.rank, 0);
    end_texts(log, message);
    return true;
}

static bool is_worth_waiting(struct log_reader *reader, uint64_t length)
{
    if (reader->next < reader->abandoned_below)
        return false;
    if (reader->waiting_since == 0)
        reader->waiting_since = os_now();
    if (os_now() - reader->waiting_since < PATIENCE)
        return true;
    reader->abandoned_below = length;
    return false;
}

/* Valid until the next call. NULL if there is no address space for its page. */
static void *reach(struct log_reader *reader, struct channel *channel, size_t offset)
{
    size_t page_offset = offset / CHANNEL_PAGE * CHANNEL_PAGE;
    if (!reader->page || reader->page_offset != page_offset) {
        os_memory_let_go(reader->page, CHANNEL_PAGE);
        reader->page = os_memory_part(channel, page_offset, CHANNEL_PAGE);
        reader->page_offset = page_offset;
    }
    return reader->page ? reader->page + (offset - page_offset) : NULL;
}

static void discard_read_pages(struct log_reader *reader, struct channel *channel, enum log_id log)
{
    struct log_shape shape = log_shape(log);
    size_t done = MIN(reader->next, shape.kept) * shape.slot_size / CHANNEL_PAGE * CHANNEL_PAGE;
    for (; reader->discarded < done; reader->discarded += CHANNEL_PAGE) {
        void *page = reach(reader, channel, shape.offset + reader->discarded);
        if (page)
            os_memory_discard(page, CHANNEL_PAGE);
    }
}

enum log_result log_read(struct log_reader *reader, struct channel *channel, enum log_id log,
                         bool is_last, struct probe_message *message)
{
    struct log_shape shape = log_shape(log);
    uint64_t length = channel->log_length[log];
    if (length - reader->next > IMPOSSIBLE_BACKLOG)
        return LOG_IS_DAMAGED;
    discard_read_pages(reader, channel, log);
    while (reader->next < length) {
        if (reader->next >= shape.kept && length - reader->next > shape.ring) {
            reader->lost += length - shape.ring - reader->next;
            reader->next = length - shape.ring;
        }
        uint64_t place = reader->next;
        const struct message_head *slot = reach(reader, channel, log_slot_offset(log, place));
        uint64_t stamp = slot ? slot->stamp : 0;
        if (stamp <= place && !is_last && is_worth_waiting(reader, length))
            return LOG_IS_EMPTY;
        reader->next++;
        reader->waiting_since = 0;
        if (slot && stamp == place + 1 && copy_message(slot, log, place, message))
            return LOG_HAS_MESSAGE;
        /* Only in the ring does one writer ever overwrite another. */
        if (place < shape.kept && stamp != 0)
            return LOG_IS_DAMAGED;
        reader->lost++;
    }
    return LOG_IS_EMPTY;
}
