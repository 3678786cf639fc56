#include "cli/command.h"
#include "cli/plans.h"
#include "cli/run_checks.h"
#include "os/traits.h"
#include "serve/job_server.h"
#include "session/wrapper.h"

static bool check_server(struct service *service, const struct settings *settings,
                         struct error *err)
{
    const char *const *given = settings->given;
    if (given[OPTION_SERVE])
        return plan_service(service, settings, err);
    if (given[OPTION_HOST] || given[OPTION_PORT] || given[OPTION_ALLOW_HOST] ||
        given[OPTION_NO_TOKEN] || given[OPTION_DCGM_NAMES])
        return error_set(err,
                         "--host, --port, --allow-host, --no-token and --dcgm-names need --serve");
    return true;
}

int command_run(const struct settings *settings)
{
    static struct session session;
    static struct service service;
    static struct run_checks checks;
    struct error err;
    bool takes_our_pid = settings->given[OPTION_EXEC];
    if (takes_our_pid && os_traits.lacks_exec)
        return command_fail(EXIT_RUN_USAGE, "%s", os_traits.lacks_exec);
    if (settings->given[OPTION_RANKS] && !settings->given[OPTION_PROFILE])
        return command_fail(EXIT_RUN_USAGE, "--ranks needs --profile");
    if (settings->given[OPTION_PROFILE] && settings->given[OPTION_NO_HOOKS])
        return command_fail(EXIT_RUN_USAGE, "--profile needs the hooks; leave out --no-hooks");
    if (!run_checks_open(&checks, settings))
        return EXIT_RUN_USAGE;
    plan_session(&session, settings, takes_our_pid ? RUN_EXEC : RUN_WRAPPED);
    session.plan.command = (struct text_list){settings->operands, settings->operand_count};
    if (!check_server(&service, settings, &err) || !session_prepare(&session, &err))
        return command_fail(EXIT_RUN_USAGE, "%s", err.text);
    markdown_file_clear(&checks.markdown);
    if (settings->given[OPTION_SERVE])
        session.plan.server_pid = job_server_start(&service, &session.plan);
    return wrapper_run(&session, &checks.review);
}
