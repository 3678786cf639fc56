#include "view/markdown_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/variables.h"
#include "os/draft.h"
#include "os/os.h"
#include "store/output.h"

/* These define a link that nothing uses. */
#define OPENING "[//]: # (gputime"
#define CLOSING "\n[//]: # (end of gputime)\n"

#define READ_SIZE (64 * KIB)
#define LARGEST_SECTION (16 * MIB)

static struct buffer contents_of(const char *path)
{
    struct buffer text = {0};
    int handle = os_file_status(path).is_regular ? os_file_open(path) : -1;
    while (handle >= 0 && text.size < LARGEST_SECTION && os_read_more(handle, &text, READ_SIZE) > 0)
        continue;
    os_close(handle);
    return text;
}

static bool is_one_section(const struct buffer *text)
{
    const char *end = strstr(buffer_text(text), CLOSING);
    return end && text_starts_with(text->data, OPENING) &&
           end + strlen(CLOSING) == text->data + text->size;
}

static bool is_step_summary(const char *path)
{
    return output_is_same_file(path, variable("GITHUB_STEP_SUMMARY"));
}

/* The file may be the job's script, if the option's value was left out. */
static bool may_add_to(const char *path, const struct buffer *text, struct error *err)
{
    return text->size == 0 || text_ends_with(path, ".md") || text_ends_with(path, ".markdown") ||
           strstr(text->data, CLOSING) || is_step_summary(path) ||
           error_set(err,
                     "%s has other text and is not named as Markdown, so it stays as it is; give "
                     "--markdown a new name, or one that ends in .md",
                     path);
}

static bool fail_to_write(const char *path, struct error *err)
{
    return error_set(err, "cannot write the Markdown to %s: %s", path, strerror(errno));
}

static bool can_write(const char *path)
{
    if (os_file_status(path).exists) {
        int handle = os_file_append_to(path);
        return handle >= 0 && os_close(handle);
    }
    char *directory = os_path_beside(path, ".");
    bool can = os_directory_is_writable(directory);
    free(directory);
    return can;
}

bool markdown_file_open(struct markdown_file *file, const char *path, struct error *err)
{
    *file = (struct markdown_file){path, -1};
    if (!path)
        return true;
    if (output_names_stream(path))
        return (file->stream = output_open_stream(path)) >= 0 || fail_to_write(path, err);
    if (os_file_status(path).is_directory)
        return error_set(err, "--markdown %s is a directory; name a file", path);
    struct buffer text = contents_of(path);
    bool ok = may_add_to(path, &text, err) && (can_write(path) || fail_to_write(path, err));
    buffer_free(&text);
    return ok;
}

void markdown_file_clear(const struct markdown_file *file)
{
    if (!file->path || file->stream >= 0 || is_step_summary(file->path))
        return;
    struct buffer text = contents_of(file->path);
    char *target = os_path_resolved(file->path);
    if (is_one_section(&text))
        remove(target);
    free(target);
    buffer_free(&text);
}

static bool append(const char *path, const struct buffer *bytes)
{
    char *target = os_draft_target(path);
    int handle = os_file_open_log(target);
    bool ok = handle >= 0 && os_write(handle, bytes->data, bytes->size);
    free(target);
    return os_close(handle) && ok;
}

bool markdown_file_add(const struct markdown_file *file, const char *section, const char *id,
                       struct error *err)
{
    bool is_stream = file->stream >= 0;
    struct buffer earlier = is_stream ? (struct buffer){0} : contents_of(file->path), text = {0};
    char *opening = text_format(OPENING "%s%s)\n", id ? " " : "", id ? id : "");
    /* Without a blank line, the section would run on in the last paragraph or table. */
    buffer_printf(&text, "%s%s\n%s" CLOSING, earlier.size > 0 ? "\n\n" : "", opening, section);
    bool ok = may_add_to(file->path, &earlier, err);
    if (ok && !(id && strstr(buffer_text(&earlier), opening)))
        ok = (is_stream ? os_write(file->stream, text.data, text.size)
                        : append(file->path, &text)) ||
             fail_to_write(file->path, err);
    free(opening);
    buffer_free(&earlier);
    buffer_free(&text);
    return ok;
}
