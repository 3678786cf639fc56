#include "cli/command.h"

#include <errno.h>
#include <string.h>

#include "os/os.h"
#include "os/progress.h"

int command_print(struct buffer *text, int status)
{
    progress_clear();
    if (!os_write(OS_STDOUT, text->data, text->size))
        status = command_fail(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    buffer_free(text);
    return status;
}

bool command_has_one_subject(const struct settings *settings)
{
    const char *const *given = settings->given;
    const char *operand = settings->operands[0] ? settings->operands[0] : "";
    /* It is not quoted, since it may have a token. */
    if (text_starts_with(operand, "http://") || text_starts_with(operand, "https://"))
        return notice_print("a URL is no recording; give it to --hosts, with commas between "
                            "machines, such as --hosts a,URL");
    if (given[OPTION_HOSTS] && settings->operands[0])
        return notice_print("--hosts shows machines as they are now, so it does not go with a "
                            "recording; separate its names with commas, such as --hosts a,b,c");
    if (given[OPTION_HOSTS] && (given[OPTION_GPUS] || given[OPTION_IDLE_AFTER]))
        return notice_print("--%s is for this machine, so it does not go with --hosts",
                            given[OPTION_GPUS] ? "gpus" : "idle-after");
    return !settings->operands[0] || !given[OPTION_GPUS] ||
           notice_print(
               "--gpus chooses among this machine's GPUs, so it does not go with a recording");
}
