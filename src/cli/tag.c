#include <string.h>

#include "base/utf8.h"
#include "cli/command.h"
#include "store/changes.h"
#include "store/resolve.h"
#include "store/store.h"

static int print_tags(const struct text_list *tags)
{
    struct buffer out = {0};
    buffer_add_text(&out, tags->count > 0 ? "Its tags are now " : "It has no tags now");
    for (size_t i = 0; i < tags->count; i++) {
        buffer_add_text(&out, i > 0 ? ", " : "");
        utf8_add_printable(&out, tags->items[i], SIZE_MAX);
    }
    buffer_add_text(&out, "\n");
    return command_print(&out, EXIT_OK);
}

int command_tag(const struct settings *settings)
{
    const char *name = settings->operands[0];
    const struct text_list changes = {settings->operands + 1, settings->operand_count - 1};
    for (size_t i = 0; i < changes.count; i++)
        if (changes.items[i][0] == '=' || !strchr(changes.items[i], '='))
            return command_fail(EXIT_USAGE,
                                "\"%s\" is not a tag; after the run, write KEY=VALUE, such as "
                                "batch=32, or KEY= to remove one",
                                changes.items[i]);
    struct job_files files;
    struct error err;
    resolve_keep_listing();
    if (!resolve_job_to_change(name, &files, &err))
        return command_fail(EXIT_FAILED, "%s", err.text);

    /* The first rank's tags are the job's, so it comes last, and only if the others succeeded. */
    struct text_list tags = {0};
    bool ok = true;
    store_lock();
    for (size_t i = files.paths.count; ok && i-- > 0;) {
        text_list_free(&tags);
        ok = store_tag(files.paths.items[i], &changes, &tags, &err);
    }
    int status = ok ? print_tags(&tags) : command_fail(EXIT_FAILED, "%s", err.text);
    text_list_free(&tags);
    text_list_free(&files.paths);
    return status;
}
