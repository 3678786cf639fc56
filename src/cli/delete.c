#include "cli/command.h"

int command_delete(const struct settings *settings)
{
    (void)settings;
    return command_fail(EXIT_FAILED, "`gputime delete` is not built yet");
}
