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

static void remove_later_tags(const char *recording, const char *id)
{
    char *path = later_tags_path(recording, id);
    if (path)
        remove(path);
    free(path);
}

static bool write_tags(const char *file, const struct outline *outline,
                       const struct text_list *tags)
{
    /* A silent writer on another machine may only be suspended. A copy would change the owner. */
    bool is_final =
        outline->has_end || (outline->writer_pid != UNKNOWN && !outline->is_being_written);
    if (!is_final || !os_file_status(file).is_our_users)
        return later_tags_write_beside(file, outline->id, tags);
    if (!later_tags_write_into(file, tags))
        return false;
    remove_later_tags(file, outline->id);
    return true;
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

/* If only a copy was deleted, what lies beside it still belongs to the original. */
static bool has_original_beside(const char *file, const struct outline *outline)
{
    char *listed = store_find(outline->id, outline->started_at);
    char *original = listed ? os_path_resolved(listed) : NULL;
    char *here = os_path_beside(file, "."), *there = listed ? os_path_beside(original, ".") : NULL;
    bool has = text_is_same(here, there);
    free(listed);
    free(original);
    free(here);
    free(there);
    return has;
}

bool store_delete(const char *path, int64_t *bytes, struct error *err)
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
    *bytes += ok ? size : 0;
    if (ok && outline.has_run && !has_original_beside(file, &outline)) {
        *bytes += store_delete_traces(file, outline.id);
        remove_later_tags(file, outline.id);
    }
    text_list_free(&found.links);
    outline_free(&outline);
    free(file);
    return ok;
}
