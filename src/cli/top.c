#include <stdlib.h>

#include "cli/command.h"
#include "os/console.h"
#include "top/top.h"

int command_top(const struct settings *settings)
{
    const char *const *given = settings->given, *recording = settings->operands[0];
    bool has_screen = !given[OPTION_ONCE] && !given[OPTION_JSON] && os_is_terminal(OS_STDOUT) &&
                      !text_is_same(getenv("TERM"), "dumb");
    bool is_once = given[OPTION_ONCE] || !(has_screen || given[OPTION_JSON] || given[OPTION_WATCH]);
    if (!command_has_one_subject(settings))
        return EXIT_USAGE;

    struct subject subject = {{given[OPTION_GPUS], given[OPTION_HOSTS], settings->watch,
                               settings->idle_after, given[OPTION_JSON]}};
    struct error err;
    if (is_once && !recording && !given[OPTION_HOSTS]) {
        struct buffer out = {0};
        bool has_gpus = top_add_snapshot(&out, &subject.options, &err);
        return command_print(&out, has_gpus ? EXIT_OK : command_fail(EXIT_FAILED, "%s", err.text));
    }
    if (!subject_open(&subject, recording, &err))
        return command_fail(subject.hosts ? EXIT_USAGE : EXIT_FAILED, "%s", err.text);
    bool ok = has_screen
                  ? top_run_screen(&subject, &err)
                  : (subject.hosts ? top_print_hosts : top_print_periods)(&subject, is_once, &err);
    subject_close(&subject);
    return ok ? EXIT_OK : command_fail(EXIT_FAILED, "%s", err.text);
}
