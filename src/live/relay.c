#include "live/relay.h"

#include <string.h>

#define READ_SIZE (64 * KIB)
#define RESTART_DELAY (2 * SECOND)
#define STOP_PATIENCE (100 * MILLISECOND)

bool relay_start(struct relay *relay)
{
    relay->restart_due = os_now() + RESTART_DELAY;
    return os_helper_start(&relay->process, &relay->plan);
}

static void release(struct relay *relay)
{
    struct os_exit how;
    os_close(relay->process.channel);
    relay->process.channel = -1;
    buffer_free(&relay->inbox);
    if (relay->process.pid > 0 && !os_helper_reap(relay->process.pid, STOP_PATIENCE, &how))
        os_process_kill(relay->process.pid);
    relay->process.pid = -1;
}

void relay_receive(struct relay *relay)
{
    struct buffer *inbox = &relay->inbox;
    int64_t count = os_read(relay->process.channel, buffer_reserve(inbox, READ_SIZE), READ_SIZE);
    if (count <= 0) {
        release(relay);
        relay->take(relay->context, &(struct relay_head){.kind = RELAY_RESET}, NULL);
        return;
    }
    buffer_resize(inbox, inbox->size + (size_t)count);

    size_t used = 0;
    for (struct relay_head head; inbox->size - used >= sizeof head;) {
        memcpy(&head, inbox->data + used, sizeof head);
        if (inbox->size - used - sizeof head < head.size)
            break;
        relay->take(relay->context, &head, inbox->data + used + sizeof head);
        used += sizeof head + head.size;
    }
    buffer_drop_front(inbox, used);
}

void relay_supervise(struct relay *relay)
{
    if (relay->process.channel < 0 && os_now() >= relay->restart_due)
        relay_start(relay);
}

void relay_stop(struct relay *relay)
{
    release(relay);
}

void relay_send(int channel, uint64_t stream, enum relay_kind kind, const struct buffer *bytes)
{
    struct relay_head head = {stream, kind, bytes ? (uint32_t)bytes->size : 0};
    struct buffer message = {0};
    buffer_add(&message, &head, sizeof head);
    if (bytes)
        buffer_add(&message, bytes->data, bytes->size);
    os_channel_send(channel, message.data, message.size);
    buffer_free(&message);
}
