#include "serve/job_server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/reader.h"
#include "store/store.h"
#include "view/notice.h"

#define POLL_PERIOD (100 * MILLISECOND)
#define LAST_RECORDS_TIME (5 * SECOND)

/* The server of a run that has just ended may hold the port for a moment longer. */
#define PORT_PATIENCE (300 * MILLISECOND)
#define PORT_RETRY_PERIOD (20 * MILLISECOND)

struct served_run {
    struct service *service;
    char id[sizeof((struct recorder_plan *)0)->id];
    int64_t started_at;
    struct os_watch watch; /* on the wrapper */
};

static bool listen_patiently(struct service *service, const struct os_watch *watch,
                             struct error *err)
{
    int64_t deadline = os_now() + PORT_PATIENCE;
    while (!service_listen(service, err)) {
        if (errno != EADDRINUSE || os_now() >= deadline || os_watch_has_ended(watch))
            return false;
        os_wait_readable(&watch->handle, 1, os_now() + PORT_RETRY_PERIOD);
    }
    return true;
}

static void find_recording(struct player *player, const struct served_run *run)
{
    struct outline outline = {0};
    struct error ignored;
    char *path = player_is_open(player) ? NULL : store_find(run->id, run->started_at);
    /* The file may be found before its first record, which has the id, is written. */
    if (path && reader_outline(path, &outline) && strcmp(outline.id, run->id) == 0)
        player_open(player, path, &ignored);
    outline_free(&outline);
    free(path);
}

static void serve_run(struct service *service, const struct served_run *run)
{
    const struct os_watch *watch = &run->watch;
    static struct player player;
    service->player = &player;
    service->update_due = os_now();
    player_start(&player, NULL, MAX_TIERS);
    int64_t give_up_at = NEVER;
    while (!player.feed->tally->has_end && os_now() < give_up_at) {
        find_recording(&player, run);
        bool is_waiting = !player_is_open(&player) || give_up_at != NEVER;
        bool may_have_ended = service_turn(service, give_up_at == NEVER ? watch->handle : -1,
                                           is_waiting ? os_now() + POLL_PERIOD : NEVER) ||
                              watch->handle < 0;
        if (give_up_at == NEVER && may_have_ended && os_watch_has_ended(watch)) {
            server_stop_listening(&service->server);
            give_up_at = service->server.count > 0 ? os_now() + LAST_RECORDS_TIME : 0;
        }
        if (give_up_at != NEVER && player.feed->is_over)
            break;
    }
    service_stop(service);
}

static void serve_on_the_side(void *context, int pipe)
{
    (void)pipe;
    const struct served_run *run = context;
    struct service *service = run->service;
    struct error err;
    bool is_listening = listen_patiently(service, &run->watch, &err);
    if (is_listening)
        service_announce(&service->server, " while the job runs");
    else
        notice_print("no dashboard, but the job runs: %s", err.text);
    /* A reader of the job's standard error sees its end only when every process has closed it. */
    os_release_standard_error();
    if (is_listening)
        serve_run(service, run);
}

static void *carry_run(struct helper_args *args, void *context)
{
    struct served_run *run = helper_args_block(args, context, sizeof *run);
    run->service = helper_args_block(args, run->service, sizeof *run->service);
    struct access *access = &run->service->server.access;
    access->host = helper_args_text(args, access->host);
    access->names = helper_args_texts(args, access->names);
    return run;
}

int64_t job_server_start(struct service *service, const struct recorder_plan *plan)
{
    struct served_run run = {service, .started_at = plan->started_at};
    struct os_helper_plan side = {"gputime-serve", serve_on_the_side, &run, .carry = carry_run};
    text_copy(run.id, sizeof run.id, plan->id);
    int64_t pid =
        os_watch_open(&run.watch, os_own_pid()) ? os_side_start(&side, &run.watch.handle, 1) : -1;
    if (pid < 0)
        notice_print("cannot start the dashboard (%s); the job runs without it", strerror(errno));
    os_close(run.watch.handle);
    return MAX(pid, 0);
}
