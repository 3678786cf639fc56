#include "cli/command.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "os/os.h"
#include "os/progress.h"
#include "store/resolve.h"

int command_print(struct buffer *text, int status)
{
    progress_clear();
    if (!os_write(OS_STDOUT, text->data, text->size))
        status = command_fail(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    buffer_free(text);
    return status;
}

char *command_find_recording(const char *name, struct error *err)
{
    struct job_files files;
    if (!resolve_job(name, &files, err))
        return NULL;
    bool has_others = files.paths.count > 1;
    /* Through any link, which may stand for the whole job. */
    char *path = (has_others ? os_path_resolved : alloc_text)(files.paths.items[0]);
    if (has_others)
        notice_print("that job has %zu recordings, and this is only %s; name a file for another. "
                     "`gputime show` and `gputime report` merge them",
                     files.paths.count, path);
    text_list_free(&files.paths);
    return path;
}

bool command_has_one_subject(const struct settings *settings)
{
    const char *const *given = settings->given;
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
