/*
 * The server for `run --serve` only reads the recording, from a process that nobody waits for. So
 * whatever happens to it or its clients, neither the job nor the recorder can notice.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/serve.h"
#include "record/store.h"

#define POLL_PERIOD (100 * MILLISECOND)
#define LAST_RECORDS_TIME (5 * SECOND)

/* The server of a run that has just ended may need a moment to notice. */
#define PORT_PATIENCE (300 * MILLISECOND)
#define PORT_RETRY_PERIOD (20 * MILLISECOND)

static struct service job_service;

static bool listen_patiently(struct server *server, const struct os_watch *watch, struct error *err)
{
    int64_t deadline = os_now() + PORT_PATIENCE;
    while (!server_listen(server, err)) {
        if (errno != EADDRINUSE || os_now() >= deadline || os_watch_has_ended(watch))
            return false;
        os_wait_readable(&watch->handle, 1, os_now() + PORT_RETRY_PERIOD);
    }
    return true;
}

static void find_recording(struct playback *playback, const struct recorder_plan *plan)
{
    struct outline outline = {0};
    struct error ignored;
    char *path = playback->follower.handle < 0 ? store_find(plan->id, plan->started_at) : NULL;
    /* The first record tells who writes it. */
    if (path && reader_outline(path, &outline, &ignored) && strcmp(outline.id, plan->id) == 0)
        playback_open(playback, path, &ignored);
    outline_free(&outline);
    free(path);
}

static void serve_run(struct service *service, const struct recorder_plan *plan,
                      const struct os_watch *watch)
{
    static struct playback playback;
    service->playback = &playback;
    service->update_due = os_now();
    playback_start(&playback);
    int64_t give_up_at = NEVER;
    while (!playback.feed->tally->has_end && os_now() < give_up_at) {
        find_recording(&playback, plan);
        bool is_waiting = playback.follower.handle < 0 || give_up_at != NEVER;
        bool may_have_ended = service_turn(service, give_up_at == NEVER ? watch->handle : -1,
                                           is_waiting ? os_now() + POLL_PERIOD : NEVER) ||
                              watch->handle < 0;
        if (give_up_at == NEVER && may_have_ended && os_watch_has_ended(watch)) {
            server_stop_listening(&service->server);
            give_up_at = service->server.count > 0 ? os_now() + LAST_RECORDS_TIME : 0;
        }
        if (give_up_at != NEVER && playback.feed->is_over)
            break;
    }
    service_stop(service);
}

bool serve_job_prepare(const struct settings *settings, struct error *err)
{
    const char *const *given = settings->given;
    if (given[OPTION_SERVE])
        return service_prepare(&job_service, settings, err);
    if (given[OPTION_HOST] || given[OPTION_PORT] || given[OPTION_ALLOW_HOST] ||
        given[OPTION_NO_TOKEN] || given[OPTION_DCGM_NAMES])
        return error_set(err,
                         "--host, --port, --allow-host, --no-token and --dcgm-names need --serve");
    return true;
}

int64_t serve_job_start(const struct recorder_plan *plan)
{
    struct service *service = &job_service;
    struct os_watch watch;
    int64_t side = -1;
    if (os_watch_open(&watch, os_own_pid()))
        side = os_side_process_start("gputime-serve", &watch.handle, 1);
    if (side < 0)
        command_fail(0, "cannot start the dashboard (%s); the job runs without it",
                     strerror(errno));
    if (side != 0) {
        os_close(watch.handle);
        return MAX(side, 0);
    }

    struct error err;
    bool is_listening = listen_patiently(&service->server, &watch, &err);
    if (is_listening)
        service_announce(service, " while the job runs");
    else
        command_fail(0, "no dashboard, but the job runs: %s", err.text);
    /* Whoever reads the job's errors waits for every holder to let go. */
    os_release_standard_error();
    if (is_listening)
        serve_run(service, plan, &watch);
    os_job_exit_alike((struct os_exit){EXIT_OK, UNKNOWN});
}
