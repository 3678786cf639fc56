#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "format/reader.h"
#include "os/os.h"
#include "store/changes.h"
#include "store/resolve.h"
#include "store/store.h"
#include "view/text.h"

#define COMMAND_WIDTH 60

static bool may_delete(const char *name, const char *path, struct error *err)
{
    struct outline outline;
    if (!os_file_status(path).is_regular || !reader_outline(path, &outline))
        return error_set(err,
                         "%s is not a recording that this gputime can read; if you mean to delete "
                         "it, use rm",
                         path);
    bool is_running = outline.is_being_written;
    outline_free(&outline);
    return !is_running || error_set(err, "%s is still running; wait for it, or stop it", name);
}

static bool find_job(const char *name, struct job_files *files, struct error *err)
{
    if (resolve_names_directory(name))
        return error_set(err, "%s is a directory; name a run in it", name);
    bool ok = resolve_job_to_change(name, files, err);
    for (size_t i = 0; ok && i < files->paths.count; i++)
        ok = may_delete(name, files->paths.items[i], err);
    return ok;
}

static bool delete_job(struct buffer *out, struct deletion *deletion, const struct text_list *paths,
                       struct error *err)
{
    struct outline outline;
    /* It is gone if it was named twice. */
    if (!reader_outline(paths->items[0], &outline))
        return true;
    deletion->bytes = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok =
            !os_file_status(paths->items[i]).exists || store_delete(deletion, paths->items[i], err);
    if (ok) {
        buffer_add_text(out, "Deleted ");
        utf8_add_printable(out, units_format("%.*s", SHORT_ID_LENGTH, outline.id).text, SIZE_MAX);
        buffer_add_text(out, " (");
        if (paths->count > 1)
            buffer_printf(out, "%zu recordings, ", paths->count);
        buffer_printf(out, "%s): ", units_bytes((double)deletion->bytes).text);
        text_command(out, &outline.command, COMMAND_WIDTH);
        buffer_add_text(out, "\n");
    }
    outline_free(&outline);
    return ok;
}

int command_delete(const struct settings *settings)
{
    size_t count = settings->operand_count;
    struct job_files *jobs = alloc_zeroed(count * sizeof *jobs);
    struct buffer out = {0};
    struct deletion deletion = {0};
    struct error err;
    /* Every name is looked up first, since a deletion changes what latest means. */
    resolve_keep_listing();
    bool are_found = true;
    for (size_t i = 0; are_found && i < count; i++)
        are_found = find_job(settings->operands[i], &jobs[i], &err);
    int status =
        are_found ? EXIT_OK : command_fail(EXIT_FAILED, "%s. Nothing was deleted", err.text);
    for (size_t i = 0; i < count; i++) {
        if (are_found && !delete_job(&out, &deletion, &jobs[i].paths, &err))
            status = command_fail(EXIT_FAILED, "%s", err.text);
        text_list_free(&jobs[i].paths);
    }
    free(jobs);
    deletion_free(&deletion);
    return command_print(&out, status);
}
