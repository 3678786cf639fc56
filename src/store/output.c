#include "store/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "os/os.h"

static bool fail_to_write(const char *path, int reason, struct error *err)
{
    return error_set(err, "cannot write to %s: %s", path, strerror(reason));
}

bool output_names_stream(const char *path)
{
    struct os_file_status status = os_file_status(path);
    return os_path_names_handle(path) ||
           (status.exists && !status.is_regular && !status.is_directory);
}

int output_open_stream(const char *path)
{
    return os_path_names_handle(path) ? os_handle_named(path) : os_file_append_to(path);
}

/* Resolves links and dots, also for a file that does not exist yet. */
static char *true_name(const char *path)
{
    char *whole = os_path_absolute(path), *slash = strrchr(whole, '/');
    if (!slash)
        return whole;
    *slash = '\0';
    char *directory = os_path_resolved(whole), *joined = text_format("%s/%s", directory, slash + 1);
    char *name = os_path_resolved(joined);
    free(whole);
    free(directory);
    free(joined);
    return name;
}

bool output_is_same_file(const char *path, const char *other)
{
    if (!other)
        return false;
    char *a = true_name(path), *b = true_name(other);
    bool is_same = strcmp(a, b) == 0;
    free(a);
    free(b);
    return is_same;
}

bool output_may_replace(const char *path, const char *noun, bool (*is_ours)(const char *start),
                        struct error *err)
{
    struct os_file_status status = os_file_status(path);
    if (status.is_directory)
        return error_set(err, "%s is a directory; name a file for the %s", path, noun);
    if (status.size == 0 || output_names_stream(path))
        return true;
    char start[256];
    os_file_read_start(path, start, sizeof start);
    return is_ours(start) ||
           error_set(
               err,
               "%s is not a gputime %s, so it is not replaced; move it, or choose another name",
               path, noun);
}

bool output_open(struct output *output, const char *path, bool is_private, struct error *err)
{
    *output = (struct output){.is_stream = output_names_stream(path)};
    if (output->is_stream) {
        output->draft.handle = output_open_stream(path);
        return output->draft.handle >= 0 || fail_to_write(path, errno, err);
    }
    char *target = os_draft_target(path);
    bool ok = os_draft_open(&output->draft, target, is_private) || fail_to_write(path, errno, err);
    free(target);
    return ok;
}

void output_write(struct output *output, struct buffer *bytes)
{
    if (!output->failure && !os_write(output->draft.handle, bytes->data, bytes->size))
        output->failure = errno;
    buffer_resize(bytes, 0);
}

bool output_finish(struct output *output, const char *path, struct error *err)
{
    if (output->failure || output->is_stream) {
        os_draft_discard(&output->draft);
        return !output->failure || fail_to_write(path, output->failure, err);
    }
    char *target = os_draft_target(path);
    bool ok = os_draft_publish(&output->draft, target) || fail_to_write(path, errno, err);
    free(target);
    return ok;
}
