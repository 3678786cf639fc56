#include "cli/command.h"

int command_tag(const struct settings *settings)
{
    (void)settings;
    return command_fail(EXIT_FAILED, "`gputime tag` is not built yet");
}
