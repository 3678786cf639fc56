#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/url.h"
#include "base/variables.h"
#include "format/reader.h"
#include "model/hash.h"
#include "os/os.h"
#include "os/traits.h"

void store_new_id(char id[ID_LENGTH + 1])
{
    /* `list` shows an id's first digits, so spread the low bits, in which os_random() varies. */
    snprintf(id, ID_LENGTH + 1, "%016" PRIx64, os_random() * UINT64_C(0x9E3779B97F4A7C15));
}

char *store_directory(void)
{
    const char *chosen = variable("GPUTIME_DIR");
    if (chosen)
        return os_path_absolute(chosen);
    char *usual = os_state_directory();
    return usual ? usual : os_temporary_directory();
}

char *store_fallback(bool makes_it)
{
    char *usual = store_directory(), *shared = os_temporary_directory();
    size_t size = strlen(usual);
    while (size > 1 && usual[size - 1] == '/')
        size--;
    char *own = text_format("%s/%016" PRIx64, shared, hash_bytes(0, usual, size));
    bool is_usable = (!makes_it || os_directory_make(shared)) && os_directory_is_private(shared) &&
                     (!makes_it || os_directory_make(own)) && os_directory_is_private(own);
    free(usual);
    free(shared);
    if (is_usable)
        return own;
    free(own);
    return NULL;
}

char *store_path_in(const char *directory, const char *id, int64_t started_at)
{
    char date[32] = UNDATED;
    if (started_at != UNKNOWN)
        os_format_time(date, sizeof date, "%Y%m%d-%H%M%S", started_at, false);
    int id_length = (int)MIN(strspn(id, "0123456789abcdef"), SHORT_ID_LENGTH);
    return text_format("%s/%s-%.*s" RECORDING_SUFFIX, directory, date, id_length, id);
}

char *store_labelled(const char *path, const char *label)
{
    if (!label)
        return alloc_text(path);
    const char *name = os_path_last_part(path);
    const char *dot = strrchr(name, '.'), *suffix = dot && dot > name ? dot : name + strlen(name);
    return text_format("%.*s.%s%s", (int)(suffix - path), path, label, suffix);
}

char *store_agent_prefix(const char *directory)
{
    struct buffer prefix = {0};
    buffer_printf(&prefix, "%s/" AGENT_PREFIX, directory);
    url_add_encoded(&prefix, os_hostname() ? os_hostname() : "", "");
    return prefix.data;
}

char *store_agent_path(const char *directory, const char *id, int64_t started_at)
{
    char *prefix = store_agent_prefix(directory), *usual = store_path_in("", id, started_at);
    char *path = text_format("%s-%s", prefix, usual + 1);
    free(prefix);
    free(usual);
    return path;
}

static bool link_in(const char *directory, const char *path, const char *id, int64_t started_at)
{
    char *link_path = store_path_in(directory, id, started_at);
    if (os_file_status(link_path).is_link)
        remove(link_path);
    bool linked = os_file_link(path, link_path) || errno == EEXIST;
    free(link_path);
    return linked;
}

char *store_move_aside(const char *path, const char *suffix)
{
    suffix = text_ends_with(path, suffix) ? suffix : "";
    int stem = (int)(strlen(path) - strlen(suffix));
    for (unsigned n = 1;; n++) {
        char *aside = text_format("%.*s.%u%s", stem, path, n, suffix);
        if (os_file_move(path, aside))
            return aside;
        free(aside);
        if (errno != EEXIST)
            return NULL;
    }
}

void store_link(const char *path, const char *id, int64_t started_at)
{
    char *usual = store_directory();
    bool linked = os_directory_make(usual) && link_in(usual, path, id, started_at);
    char *fallback = linked ? NULL : store_fallback(true);
    if (fallback)
        link_in(fallback, path, id, started_at);
    free(usual);
    free(fallback);
}

bool store_move_recording_aside(const char *path, struct text_list *notices)
{
    struct outline outline;
    char *aside = store_move_aside(path, RECORDING_SUFFIX);
    if (!aside)
        return false;
    if (reader_outline(aside, &outline)) {
        store_link(aside, outline.id, outline.started_at);
        outline_free(&outline);
    }
    if (notices)
        text_list_printf(notices, "The earlier recording is now %s.", aside);
    free(aside);
    return true;
}

struct label_search {
    const char *usual_path;
    char *found;
};

static bool note_labelled(void *context, const char *name)
{
    struct label_search *search = context;
    const char *usual = os_path_last_part(search->usual_path);
    size_t stem = strlen(usual) - strlen(RECORDING_SUFFIX);
    if (strncmp(name, usual, stem) == 0 && name[stem] == '.' &&
        text_ends_with(name, RECORDING_SUFFIX))
        search->found = os_path_beside(search->usual_path, name);
    return !search->found;
}

char *store_find(const char *id, int64_t started_at)
{
    char *usual = store_directory(), *fallback = store_fallback(false), *found = NULL;
    const char *places[] = {usual, fallback};
    for (size_t i = 0; i < COUNT_OF(places) && places[i] && !found; i++) {
        char *path = store_path_in(places[i], id, started_at);
        struct label_search search = {path};
        struct os_file_status status = os_file_status(path);
        if (!status.exists)
            os_directory_list(places[i], note_labelled, &search);
        found = status.is_regular ? alloc_text(path) : search.found;
        free(path);
    }
    free(usual);
    free(fallback);
    return found;
}

void store_lock(void)
{
    char *directory = store_directory(), *path = text_format("%s/.changes", directory);
    int64_t holder = 0;
    os_directory_make(directory);
    while (os_lock_take(path, &holder) < 0 && holder != UNKNOWN)
        os_sleep(5 * MILLISECOND);
    free(directory);
    free(path);
}

int64_t store_revision(void)
{
    char *places[] = {store_directory(), store_fallback(false)};
    int64_t revision = 0;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        revision ^= places[i] ? os_file_status(places[i]).modified >> i : 0;
        free(places[i]);
    }
    return revision;
}
