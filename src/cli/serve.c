#include "cli/command.h"
#include "cli/plans.h"
#include "serve/hosts_service.h"

/* By then the driver process and the monitor have usually sent their first reports. */
#define FIRST_UPDATE (100 * MILLISECOND)

static bool open_recording(struct service *service, const char *name, struct error *err)
{
    static struct player player;
    service->player = &player;
    player_start(&player, NULL, MAX_TIERS);
    return player_open(&player, name, err);
}

static int serve_hosts(struct server *server, const struct settings *settings, bool pushes)
{
    static struct hosts hosts;
    struct error err;
    if (pushes || settings->given[OPTION_DCGM_NAMES])
        return command_fail(EXIT_USAGE,
                            "--cloudwatch, --otlp and --dcgm-names are for one machine's "
                            "readings; use them on each machine, without --hosts");
    if (!hosts_open(&hosts, settings->given[OPTION_HOSTS], SECOND, &err))
        return command_fail(EXIT_USAGE, "%s", err.text);
    bool ok = hosts_service_run(server, &hosts, &err);
    hosts_close(&hosts);
    return ok ? EXIT_OK : command_fail(EXIT_FAILED, "%s", err.text);
}

int command_serve(const struct settings *settings)
{
    static struct service service;
    static struct live_machine live;
    static struct pusher pusher;
    struct error err;
    const char *recording = settings->operands[0];
    if (!command_has_one_subject(settings))
        return EXIT_USAGE;
    if (!plan_service(&service, settings, &err) || !plan_pusher(&pusher, settings, &err))
        return command_fail(EXIT_USAGE, "%s", err.text);
    if (recording && pusher.count > 0)
        return command_fail(EXIT_USAGE,
                            "--cloudwatch and --otlp push this machine's present, so they do not "
                            "go with a recording");
    if (settings->given[OPTION_HOSTS])
        return serve_hosts(&service.server, settings, pusher.count > 0);
    if (pusher.count > 0)
        live.listener = (struct record_sink){pusher_take, &pusher};
    service.live = recording ? NULL : &live;
    if ((recording && !open_recording(&service, recording, &err)) ||
        !service_listen(&service, &err) ||
        (!recording && !live_machine_start(&live, settings->given[OPTION_GPUS], &err)))
        return command_fail(EXIT_FAILED, "%s", err.text);

    int interrupt = os_interrupt_handle();
    service.update_due = os_now() + FIRST_UPDATE;
    service_announce(&service.server, " (Ctrl+C stops it)");
    pusher_start(&pusher, live.plan.start);
    while (!service_turn(&service, interrupt, NEVER))
        pusher_turn(&pusher);
    service_stop(&service);
    pusher_finish(&pusher, os_now() + LAST_PUSH_TIME);
    return EXIT_OK;
}
