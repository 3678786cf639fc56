#include "store/changes.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/later_tags.h"
#include "format/reader.h"
#include "model/tags.h"
#include "os/os.h"
#include "redact/redact.h"
#include "store/resolve.h"
#include "store/store.h"
#include "store/traces.h"

static void change_tag(struct text_list *tags, const char *change)
{
    size_t at = tags_find(tags, change);
    bool removes = !strchr(change, '=')[1];
    char *masked = redact_text(change, REDACT_ARGUMENT);
    if (at == tags->count)
        text_list_add(tags, "", 0);
    free(tags->items[at]);
    tags->items[at] = masked;
    if (!removes)
        return;
    free(masked);
    for (tags->count--; at < tags->count; at++)
        tags->items[at] = tags->items[at + 1];
}

static bool has_tags_beside(const char *recording, const char *id)
{
    char *path = later_tags_path(recording, id);
    bool has = path && os_file_status(path).exists;
    free(path);
    return has;
}

static bool write_tags(const char *file, const struct outline *outline,
                       const struct text_list *tags)
{
    /* A silent writer on another machine may only be suspended. A copy would change the owner. */
    bool is_final =
        outline->has_end || (outline->writer_pid != UNKNOWN && !outline->is_being_written);
    if (!is_final || !os_file_status(file).is_our_users)
        return later_tags_write_beside(file, outline->id, tags);
    /* Tags beside a recording come before its own. They stay, since a copy may have no others. */
    return later_tags_write_into(file, tags) && (!has_tags_beside(file, outline->id) ||
                                                 later_tags_write_beside(file, outline->id, tags));
}

bool store_tag(const char *path, const struct text_list *changes, struct text_list *tags,
               struct error *err)
{
    *tags = (struct text_list){0};
    if (!os_file_status(path).is_regular)
        return error_set(err, "%s is not a plain file, so it cannot be tagged; save it first",
                         path);
    int handle = reader_open(path, err);
    if (handle < 0)
        return false;
    os_close(handle);

    struct outline outline;
    char *file = os_path_resolved(path);
    reader_outline(file, &outline);
    *tags = text_list_copy(&outline.tags);
    for (size_t i = 0; i < changes->count; i++)
        change_tag(tags, changes->items[i]);
    size_t size = 0;
    for (size_t i = 0; i < tags->count; i++)
        size += strlen(tags->items[i]) + 1;
    bool ok = false;
    if (!outline.has_run)
        error_set(err, "%s has lost its first record, where tags are kept", file);
    else if (size > LARGEST_TAGS)
        error_set(err, "a run's tags may take %d KiB in all; shorten or remove some",
                  (int)(LARGEST_TAGS / KIB));
    else
        ok = write_tags(file, &outline, tags) ||
             error_set(err, "cannot tag %s, which stays as it was: %s", file, strerror(errno));
    outline_free(&outline);
    free(file);
    return ok;
}

struct link_search {
    const char *file;
    struct text_list links;
};

static void note_if_link(struct link_search *search, const char *path)
{
    char *target = os_file_status(path).is_link ? os_path_resolved(path) : NULL;
    if (text_is_same(target, search->file))
        text_list_add(&search->links, path, strlen(path));
    free(target);
}

static bool note_if_ranks_link(void *context, const char *name)
{
    struct link_search *search = context;
    char *path = os_path_beside(search->file, name);
    if (os_file_status(path).is_link && rank_file_was_given(path, search->file))
        note_if_link(search, path);
    free(path);
    return true;
}

/* Those that gputime made: in the store, and under the name that a job's ranks were given. */
static struct text_list links_to(const char *file, const struct outline *outline)
{
    struct link_search search = {file};
    char *places[] = {store_directory(), store_fallback(false)};
    for (size_t i = 0; i < COUNT_OF(places) && places[i]; i++) {
        char *path = store_path_in(places[i], outline->id, outline->started_at);
        note_if_link(&search, path);
        free(path);
        free(places[i]);
    }
    /* The ranks that were given a name have a link in the store too. */
    if (search.links.count > 0 && launch_has_peers(&outline->launch)) {
        char *directory = os_path_beside(file, ".");
        os_directory_list(directory, note_if_ranks_link, &search);
        free(directory);
    }
    return search.links;
}

static bool note_if_trace(void *context, const char *name)
{
    if (store_names_trace(name))
        text_list_add(context, name, strlen(name));
    return true;
}

static void enter_directory_of(struct deletion *deletion, const char *file)
{
    char *directory = os_path_beside(file, ".");
    if (text_is_same(directory, deletion->directory)) {
        free(directory);
        return;
    }
    deletion_free(deletion);
    *deletion = (struct deletion){deletion->bytes, directory};
    os_directory_list(directory, note_if_trace, &deletion->traces);
}

/* The paths of its traces and later tags. */
static struct text_list files_beside(const struct deletion *deletion, const char *file,
                                     const char *id)
{
    struct text_list paths = {0};
    char *tags = later_tags_path(file, id);
    if (tags && os_file_status(tags).exists)
        text_list_printf(&paths, "%s", tags);
    free(tags);
    for (size_t i = 0; i < deletion->traces.count; i++)
        if (store_trace_is_of(deletion->traces.items[i], id))
            text_list_printf(&paths, "%s/%s", deletion->directory, deletion->traces.items[i]);
    return paths;
}

/* The store's link also finds a recording whose name lacks the usual suffix. */
static bool is_linked_into(const char *directory, const struct outline *outline)
{
    char *store = store_directory(), *link = store_path_in(store, outline->id, outline->started_at);
    char *target = os_path_resolved(link), *there = os_path_beside(target, ".");
    bool is_linked = os_file_status(target).is_regular && strcmp(there, directory) == 0;
    free(store);
    free(link);
    free(target);
    free(there);
    return is_linked;
}

static bool has_copy_beside(struct deletion *deletion, const struct outline *outline)
{
    if (!deletion->has_runs)
        deletion->runs = store_list(deletion->directory);
    deletion->has_runs = true;
    bool has = is_linked_into(deletion->directory, outline);
    for (size_t i = 0; i < deletion->runs.count && !has; i++) {
        const struct stored_run *run = &deletion->runs.items[i];
        has = strcmp(run->outline.id, outline->id) == 0 && os_file_status(run->path).exists;
    }
    return has;
}

static void delete_files_beside(struct deletion *deletion, const char *file,
                                const struct outline *outline)
{
    enter_directory_of(deletion, file);
    struct text_list paths = files_beside(deletion, file, outline->id);
    bool are_unused = paths.count > 0 && !has_copy_beside(deletion, outline);
    for (size_t i = 0; are_unused && i < paths.count; i++) {
        int64_t size = os_file_status(paths.items[i]).size;
        deletion->bytes += remove(paths.items[i]) == 0 ? size : 0;
    }
    text_list_free(&paths);
}

void deletion_free(struct deletion *deletion)
{
    free(deletion->directory);
    text_list_free(&deletion->traces);
    stored_runs_free(&deletion->runs);
}

bool store_delete(struct deletion *deletion, const char *path, struct error *err)
{
    struct outline outline;
    char *file = os_path_resolved(path);
    int64_t size = os_file_status(file).size;
    reader_outline(file, &outline);
    struct link_search found = {file, links_to(file, &outline)};
    note_if_link(&found, path);
    bool ok = remove(file) == 0 || error_set(err, "cannot delete %s: %s", file, strerror(errno));
    for (size_t i = 0; ok && i < found.links.count; i++)
        remove(found.links.items[i]);
    deletion->bytes += ok ? size : 0;
    if (ok && outline.has_run)
        delete_files_beside(deletion, file, &outline);
    text_list_free(&found.links);
    outline_free(&outline);
    free(file);
    return ok;
}
