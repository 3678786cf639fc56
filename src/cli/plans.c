#include "cli/plans.h"

#include "store/store.h"
#include "view/notice.h"

struct recorder_plan plan_recorder(const struct settings *settings, enum run_mode mode)
{
    struct recorder_plan plan = {
        .mode = mode,
        .tags = settings->tags,
        .gpus = settings->given[OPTION_GPUS],
        .interval = settings->interval,
        .price = settings->price,
        .start = os_now(),
        .started_at = os_unix_time(),
        .detach_at = NEVER,
        .launch = {NO_LAUNCH},
        .watch = {.started = UNKNOWN, .handle = -1},
    };
    store_new_id(plan.id);
    return plan;
}

static struct push_options push_options_of(const struct settings *settings)
{
    const char *const *given = settings->given;
    return (struct push_options){
        .cloudwatch = given[OPTION_CLOUDWATCH],
        .otlp = given[OPTION_OTLP],
        .gpumon_log = given[OPTION_GPUMON_LOG],
        .interval = settings->push_interval,
        .name_space = given[OPTION_NAMESPACE],
        .region = given[OPTION_REGION],
        .storage_resolution = given[OPTION_STORAGE_RESOLUTION],
        .dimensions = settings->dimensions,
        .metrics = settings->metrics,
    };
}

const char *plan_ranks(const struct settings *settings)
{
    return settings->given[OPTION_RANKS] ? settings->given[OPTION_RANKS] : DEFAULT_RANKS;
}

void plan_session(struct session *session, const struct settings *settings, enum run_mode mode)
{
    const char *const *given = settings->given;
    session->plan = plan_recorder(settings, mode);
    session->options = (struct session_options){
        .output = given[OPTION_OUTPUT],
        .summary = given[OPTION_SUMMARY],
        .html = given[OPTION_HTML],
        .profiled_ranks = given[OPTION_PROFILE] ? plan_ranks(settings) : NULL,
        .hang_after = settings->hang_after,
        .is_quiet = given[OPTION_QUIET],
        .forwards_signals = !given[OPTION_NO_FORWARD],
        .has_hooks = !given[OPTION_NO_HOOKS],
        .push = push_options_of(settings),
    };
}

bool plan_pusher(struct pusher *pusher, const struct settings *settings, struct error *err)
{
    pusher->say = notice_print_if_ready;
    pusher->options = push_options_of(settings);
    return pusher_prepare(pusher, err);
}

bool plan_service(struct service *service, const struct settings *settings, struct error *err)
{
    service->has_dcgm_names = settings->given[OPTION_DCGM_NAMES];
    return access_plan(&service->server.access, settings->given[OPTION_HOST], settings->port,
                       settings->allowed_hosts, settings->given[OPTION_NO_TOKEN], err);
}
