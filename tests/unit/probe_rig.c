#include "probe_rig.h"

#include <fcntl.h>
#include <linux/falloc.h>
#include <stdlib.h>

#include "../../lib/probe.h"

struct rig *rig_start(void)
{
    static struct rig rig;
    struct channel *channel = rig.channel;
    /* One channel serves every test, since nothing ever unmaps one. */
    if (channel) {
        /* Not os_memory_discard(), whose madvise() qemu-user ignores. */
        if (fallocate(rig.handle, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, sizeof *channel))
            abort();
        channel->magic = CHANNEL_MAGIC;
        channel->version = CHANNEL_VERSION;
    } else {
        rig.channel = probes_make_channel(&rig.handle);
        rig.path = os_handle_path(os_own_pid(), rig.handle);
    }
    rig.timeline = (struct timeline){{tally_take, &rig.tally}, os_now(), NEVER, MILLISECOND};
    tally_start(&rig.tally);
    probes_start(&rig.probes, &rig.timeline, NULL, &(struct probe_plan){.channel = rig.channel});
    if (!gputime_probe_attach(rig.path))
        abort();
    return &rig;
}

void rig_finish(struct rig *rig)
{
    gputime_probe_detach(rig->path);
    rig->timeline.end = os_now();
    while (probes_read_last(&rig->probes))
        continue;
    probes_finish(&rig->probes, NULL);
}

int64_t *rig_word(struct rig *rig, unsigned place, unsigned offset)
{
    struct channel *channel = rig->channel;
    struct lane *lane = &channel->lanes[0].lane;
    void *const places[] = {
        channel,
        lane,
        &lane->totals[0],
        &lane->totals[1],
        &lane->totals[2],
        lane->spans,
        channel->mark_messages,
        channel->allocator_messages,
        channel->oom_messages,
        channel->notice_messages,
    };
    return (int64_t *)places[place % COUNT_OF(places)] + offset;
}
