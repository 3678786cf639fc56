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

static void send_frames(struct sender *sender, enum courier_kind kind)
{
    struct buffer *frames = &sender->encoder.frames;
    encoder_flush(&sender->encoder);
    if (frames->size > 0)
        courier_send(sender->channel, 0, kind, frames);
    buffer_resize(frames, 0);
}

static void flush(void *context)
{
    send_frames(context, COURIER_FRAMES);
}

static void flush_report(void *context)
{
    send_frames(context, COURIER_REPORT);
}

void courier_monitor(void *plan, int channel)
{
    static struct sender sender;
    sender.channel = channel;
    monitor_run(plan, channel,
                &(struct recorder_output){{take, &sender}, flush, .flush_report = flush_report});
}
