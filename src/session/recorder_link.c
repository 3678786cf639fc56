#include "session/recorder_link.h"

#include <errno.h>
#include <stdlib.h>

void recorder_link_start(struct recorder_link *link, struct session *session)
{
    struct os_helper_plan plan = {"gputime-record", recorder_process_run, session,
                                  session->plan.watch.handle, .carry = session_carry};
    *link = (struct recorder_link){session, .process.pipe = -1};
    /* This process holds the channel for as long as the run lasts. */
    struct probe_plan *probes = &session->plan.probes;
    char *path = probes->channel ? os_handle_path(os_own_pid(), session->probes.handle) : NULL;
    text_copy(probes->channel_path, sizeof probes->channel_path, path ? path : "");
    free(path);
    if (!os_helper_start(&link->process, &plan))
        link->start_failure = errno;
}

void recorder_link_tell(const struct recorder_link *link, const struct job_news *news)
{
    os_pipe_send(link->process.pipe, news, sizeof *news);
}

static void take_part(void *context, const struct ipc_message *message)
{
    struct recorder_link *link = context;
    if (message->kind < PART_COUNT)
        buffer_add(&link->parts[message->kind], message->body, message->size);
}

/* Returns false if nothing came by the deadline. */
static bool receive(struct recorder_link *link, int64_t deadline)
{
    int *pipe = &link->process.pipe;
    if (*pipe < 0 || !os_wait_readable(pipe, 1, deadline))
        return false;
    if (ipc_receive(&link->inbox, *pipe, take_part, link) != IPC_OPEN) {
        os_close(*pipe);
        *pipe = -1;
    }
    return true;
}

bool recorder_link_await(struct recorder_link *link, enum recorder_part part, int64_t deadline)
{
    while (link->parts[part].size == 0)
        if (!receive(link, deadline))
            return false;
    return true;
}

void recorder_link_print_alerts(void *context)
{
    struct recorder_link *link = context;
    struct buffer *alert = &link->parts[PART_ALERT];
    while (receive(link, 0))
        continue;
    os_write_if_ready(OS_STDERR, alert->data, alert->size);
    buffer_free(alert);
}

void recorder_link_follow(struct recorder_link *link, int interrupt)
{
    enum { RECORDER = 1, INTERRUPT = 2 };
    const struct recorder_plan *plan = &link->session->plan;
    while (link->process.pipe >= 0 && link->parts[PART_DONE].size == 0) {
        int handles[] = {link->process.pipe, interrupt, plan->watch.handle};
        unsigned ready = os_wait_readable(handles, COUNT_OF(handles), NEVER);
        if (ready & INTERRUPT) {
            char reason = 0;
            if (plan->mode == RUN_SELF)
                os_read(interrupt, &reason, 1);
            recorder_link_tell(link,
                               &(struct job_news){.time = os_now(), .has_raised = reason == '!'});
        }
        if (ready != RECORDER)
            return;
        recorder_link_print_alerts(link);
    }
}
