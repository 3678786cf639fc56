#include "export/push/seat.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/variables.h"
#include "model/channel.h"
#include "os/cluster.h"
#include "os/os.h"

#define ATTEMPTS 20

/* The holder admits nobody, so a call only ever hears of its end. */
static void take_or_await(struct seat *seat)
{
    seat->is_awaited = false;
    for (int attempt = 0; attempt < ATTEMPTS && !seat->is_awaited; attempt++) {
        /* Another rank has the name, and is about to listen. */
        if (attempt > 0)
            os_sleep(2 * MILLISECOND);
        seat->handle = os_meeting_host(seat->name);
        if (seat->handle >= 0 || errno != EADDRINUSE)
            return;
        seat->handle = os_meeting_join(seat->name);
        seat->is_awaited = seat->handle >= 0;
    }
}

static void add_texts(struct buffer *key, const struct text_list *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        buffer_printf(key, "%s\n", texts->items[i]);
}

void seat_open(struct seat *seat, const char *readers, const struct push_options *options)
{
    /* Ranks that were given series of their own each push theirs. */
    struct buffer key = {0};
    buffer_printf(&key, "%s %d %d\n%s\n%s\n%s\n", readers, options->cloudwatch, options->otlp,
                  options->name_space ? options->name_space : "",
                  variable_or("OTEL_SERVICE_NAME", ""),
                  variable_or("OTEL_RESOURCE_ATTRIBUTES", ""));
    add_texts(&key, &options->dimensions);
    add_texts(&key, &options->metrics);
    snprintf(seat->name, sizeof seat->name, "push-%016" PRIx64,
             channel_hash(0, key.data, key.size));
    buffer_free(&key);
    take_or_await(seat);
}

bool seat_inherit(struct seat *seat)
{
    if (!seat->is_awaited || !os_wait_readable(&seat->handle, 1, 0))
        return false;
    os_close(seat->handle);
    take_or_await(seat);
    return !seat->is_awaited;
}
