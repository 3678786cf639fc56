#include "collect/monitor.h"
#include "live/courier.h"
#include "record/encoder.h"

struct sender {
    int channel;
    struct encoder encoder;
};

static void take(void *context, const struct record *record)
{
    encoder_add(&((struct sender *)context)->encoder, record);
}

static void flush(void *context)
{
    struct sender *sender = context;
    struct buffer *frames = &sender->encoder.frames;
    encoder_flush(&sender->encoder);
    if (frames->size > 0)
        courier_send(sender->channel, 0, COURIER_FRAMES, frames);
    buffer_resize(frames, 0);
}

void courier_monitor(void *plan, int channel)
{
    static struct sender sender;
    sender.channel = channel;
    monitor_run(plan, channel, &(struct recorder_output){{take, &sender}, flush});
}
