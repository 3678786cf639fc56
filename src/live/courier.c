#include "live/courier.h"

#include <string.h>

#define READ_SIZE (64 * KIB)
#define RESTART_DELAY (2 * SECOND)
#define STOP_PATIENCE (100 * MILLISECOND)

bool courier_start(struct courier *courier)
{
    courier->restart_due = os_now() + RESTART_DELAY;
    return os_helper_start(&courier->process, &courier->plan);
}

static void release(struct courier *courier)
{
    struct os_exit how;
    os_close(courier->process.channel);
    courier->process.channel = -1;
    buffer_free(&courier->inbox);
    if (courier->process.pid > 0 && !os_helper_reap(courier->process.pid, STOP_PATIENCE, &how))
        os_process_kill(courier->process.pid);
    courier->process.pid = -1;
}

void courier_receive(struct courier *courier)
{
    struct buffer *inbox = &courier->inbox;
    int64_t count = os_read(courier->process.channel, buffer_reserve(inbox, READ_SIZE), READ_SIZE);
    if (count <= 0) {
        release(courier);
        courier->take(courier->context, &(struct courier_head){.kind = COURIER_RESET}, NULL);
        return;
    }
    buffer_resize(inbox, inbox->size + (size_t)count);

    size_t used = 0;
    for (struct courier_head head; inbox->size - used >= sizeof head;) {
        memcpy(&head, inbox->data + used, sizeof head);
        if (inbox->size - used - sizeof head < head.size)
            break;
        courier->take(courier->context, &head, inbox->data + used + sizeof head);
        used += sizeof head + head.size;
    }
    buffer_drop_front(inbox, used);
}

void courier_supervise(struct courier *courier)
{
    if (courier->process.channel < 0 && os_now() >= courier->restart_due)
        courier_start(courier);
}

void courier_stop(struct courier *courier)
{
    release(courier);
}

void courier_send(int channel, uint64_t stream, enum courier_kind kind, const struct buffer *bytes)
{
    struct courier_head head = {stream, kind, bytes ? (uint32_t)bytes->size : 0};
    struct buffer message = {0};
    buffer_add(&message, &head, sizeof head);
    if (bytes)
        buffer_add(&message, bytes->data, bytes->size);
    os_channel_send(channel, message.data, message.size);
    buffer_free(&message);
}
