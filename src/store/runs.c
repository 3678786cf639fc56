#include "store/runs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "format/later_tags.h"
#include "os/os.h"
#include "store/store.h"
#include "store/traces.h"

struct scan {
    const char *directory;
    struct stored_runs *runs;
    int64_t since;
    struct text_list names; /* of the recordings */
    bool has_later_tags;
};

static bool has_generated_name(const struct scan *scan, const struct stored_run *run)
{
    char *expected = store_path_in(scan->directory, run->outline.id, run->outline.started_at);
    char *labelled = store_labelled(expected, run->outline.launch.label);
    bool matches = strcmp(expected, run->path) == 0 || strcmp(labelled, run->path) == 0;
    free(labelled);
    free(expected);
    return matches;
}

static void note_if_agents(const struct scan *scan, const char *name, struct stored_run *run,
                           bool is_our_users)
{
    char *usual = store_path_in("", run->outline.id, run->outline.started_at);
    char *own = store_agent_path(scan->directory, run->outline.id, run->outline.started_at);
    run->is_agents = text_ends_with(name, usual + 1);
    run->is_own_agents = is_our_users && !run->is_link && strcmp(own, run->path) == 0;
    free(usual);
    free(own);
}

/* The id follows the date and time in a name that gputime gave. */
static void take_id_from_name(struct outline *outline, const char *name)
{
    int start = text_starts_with(name, UNDATED "-") ? (int)strlen(UNDATED "-") : 0;
    sscanf(name, "%*8[0-9]-%*6[0-9]-%n", &start);
    if (start > 0 && strspn(name + start, "0123456789abcdef") == SHORT_ID_LENGTH)
        text_copy(outline->id, SHORT_ID_LENGTH + 1, name + start);
}

/* Every recording has a zero byte near its start, and a text has none. */
static bool is_text(const char *path)
{
    char start[4 * KIB];
    int64_t size = os_file_read_start(path, start, sizeof start);
    return size >= 0 && !memchr(start, 0, (size_t)size);
}

/* Other users' files in a shared directory cannot be read either, and are none of our runs. */
static void note_if_unreadable(const struct scan *scan, const char *name, struct stored_run *run,
                               const struct os_file_status *status)
{
    /* Where a file cannot appear with its start, it is empty for a moment. */
    bool is_being_made = status->size == 0 && os_unix_time() - status->modified < SECOND;
    take_id_from_name(&run->outline, name);
    run->is_unreadable = !is_being_made && (run->outline.id[0] || !is_text(run->path)) &&
                         (status->is_our_users || os_directory_is_private(scan->directory));
    run->is_agents = text_starts_with(name, AGENT_PREFIX);
    run->outline.started_at = status->modified;
    run->outline.launch = NO_LAUNCH;
}

static void stored_run_free(struct stored_run *run)
{
    outline_free(&run->outline);
    free(run->path);
}

static bool note_name(void *context, const char *name)
{
    struct scan *scan = context;
    if (text_ends_with(name, RECORDING_SUFFIX))
        text_list_add(&scan->names, name, strlen(name));
    scan->has_later_tags |= text_ends_with(name, LATER_TAGS_SUFFIX);
    return true;
}

static void scan_entry(const struct scan *scan, const char *name)
{
    char *path = text_format("%s/%s", scan->directory, name);
    struct os_file_status status = os_file_status(path);
    struct stored_run run = {path, status.is_link, status.is_planted, .size = status.size,
                             .modified = status.modified};
    if (!status.is_regular && run.is_link && !run.is_planted)
        scan->runs->newest_broken_link = MAX(scan->runs->newest_broken_link, status.modified);
    bool is_recording =
        status.is_regular && run.modified >= scan->since &&
        reader_outline_of(path, &status, scan->has_later_tags || run.is_link, &run.outline);
    if (status.is_regular && !is_recording && scan->since == INT64_MIN)
        note_if_unreadable(scan, name, &run, &status);
    bool is_named_by_us = is_recording && has_generated_name(scan, &run);
    run.is_ours = is_named_by_us && !run.is_link;
    if (is_recording && text_starts_with(name, AGENT_PREFIX))
        note_if_agents(scan, name, &run, status.is_our_users);
    /* A link is stale once another run has taken its target's name. */
    if (run.is_unreadable || (is_recording && (is_named_by_us || !run.is_link)))
        *ARRAY_APPEND(scan->runs->items, scan->runs->count) = run;
    else
        stored_run_free(&run);
}

/* The names come first, since most directories have no later tags to look for beside each run. */
static void scan_directory(const char *directory, int64_t since, struct stored_runs *runs)
{
    struct scan scan = {directory, runs, since};
    os_directory_list(directory, note_name, &scan);
    for (size_t i = 0; i < scan.names.count; i++)
        scan_entry(&scan, scan.names.items[i]);
    text_list_free(&scan.names);
}

static int by_start_then_files_first(const void *left, const void *right)
{
    const struct stored_run *a = left, *b = right;
    int order = ORDER_OF(a->outline.started_at, b->outline.started_at);
    return order ? order : a->is_link - b->is_link;
}

struct stored_runs store_list_since(const char *directory, int64_t since)
{
    struct stored_runs runs = {0};
    char *usual = store_directory(), *fallback = directory ? NULL : store_fallback(false);
    char *temporary = os_temporary_directory();
    const char *first = directory ? directory : usual;
    /* Without a home the store is the temporary directory, which another user may have made. */
    if (directory || strcmp(usual, temporary) != 0 || os_directory_is_private(usual))
        scan_directory(first, since, &runs);
    free(temporary);
    if (fallback)
        scan_directory(fallback, since, &runs);
    free(usual);
    free(fallback);
    if (runs.count == 0)
        return runs;

    /* `-o` into the store itself leaves both the file and a link to it. */
    qsort(runs.items, runs.count, sizeof *runs.items, by_start_then_files_first);
    size_t kept = 1;
    for (size_t i = 1; i < runs.count; i++) {
        struct stored_run *run = &runs.items[i];
        if (run->is_link && !run->is_unreadable &&
            strcmp(run->outline.id, runs.items[kept - 1].outline.id) == 0)
            stored_run_free(run);
        else
            runs.items[kept++] = *run;
    }
    runs.count = kept;
    return runs;
}

struct stored_runs store_list(const char *directory)
{
    return store_list_since(directory, INT64_MIN);
}

void stored_runs_free(struct stored_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        stored_run_free(&runs->items[i]);
    free(runs->items);
}

struct size_count {
    char *directory;
    bool with_agents;
    int64_t deadline, bytes;
};

static bool add_size(void *context, const char *name)
{
    struct size_count *count = context;
    if (!(text_ends_with(name, RECORDING_SUFFIX) || text_ends_with(name, TRACE_SUFFIX)) ||
        (!count->with_agents && text_starts_with(name, AGENT_PREFIX)))
        return true;
    char *path = text_format("%s/%s", count->directory, name);
    struct os_file_status status = os_file_status(path);
    if (status.is_regular && !status.is_link)
        count->bytes += status.size;
    free(path);
    return os_now() < count->deadline;
}

int64_t store_size(bool with_agents, int64_t deadline)
{
    struct size_count count = {store_directory(), with_agents, deadline};
    os_directory_list(count.directory, add_size, &count);
    free(count.directory);
    return count.bytes;
}
