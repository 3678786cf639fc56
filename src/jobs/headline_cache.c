#include "jobs/headline_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "jobs/loaded_job.h"
#include "model/hash.h"
#include "os/draft.h"
#include "os/os.h"
#include "store/store.h"

/* Another version may compute other figures from the same records. */
#define FIRST_LINE "gputime " GPUTIME_VERSION " list cache\n"
#define READ_SIZE (256 * KIB)

/* So that an interrupted listing of many recordings has not read them in vain. */
#define SAVE_PERIOD (2 * SECOND)

/* A long recording that still grows is read again once it has grown by one part in this many. */
#define GROWTH_WORTH_READING 50
#define QUICKLY_READ MIB

struct entry {
    bool is_known;
    int64_t size, modified; /* of the recording when it was read */
    struct headline headline;
};

struct headline_cache {
    const struct stored_runs *runs;
    struct entry *entries; /* for each run; NULL until one is needed */
    char *path;
    bool has_news;
    int64_t saved_at;
};

struct place {
    uint64_t key;
    size_t run;
};

static uint64_t key_of(const struct stored_run *run)
{
    const char *name = text_file_name(run->path), *id = run->outline.id;
    return hash_bytes(hash_bytes(0, name, strlen(name)), id, strlen(id));
}

static int by_key(const void *left, const void *right)
{
    return ORDER_OF(((const struct place *)left)->key, ((const struct place *)right)->key);
}

/* A line has the key, the size and the time, and then each figure and its enum mark. */
static bool parse_entry(char *line, uint64_t *key, struct entry *entry)
{
    *key = strtoull(line, &line, 16);
    entry->size = strtoll(line, &line, 10);
    entry->modified = strtoll(line, &line, 10);
    for (size_t i = 0; i < HEADLINE_FIGURES; i++) {
        double value = strtod(line, &line);
        long mark = strtol(line, &line, 10);
        entry->headline.of[i] =
            (struct measure){value, mark != MARK_NONE, mark == MARK_LOWER_BOUND};
    }
    return entry->is_known = strcmp(line, ";") == 0;
}

static void add_entry(struct buffer *out, uint64_t key, const struct entry *entry)
{
    buffer_printf(out, "%" PRIx64 " %" PRId64 " %" PRId64, key, entry->size, entry->modified);
    for (size_t i = 0; i < HEADLINE_FIGURES; i++)
        buffer_printf(out, " %.17g %d", entry->headline.of[i].value,
                      (int)measure_mark(entry->headline.of[i]));
    buffer_add_text(out, ";\n");
}

static void take_lines(struct headline_cache *cache, char *lines)
{
    size_t count = cache->runs->count;
    struct place *places = alloc_zeroed(count * sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i] = (struct place){key_of(&cache->runs->items[i]), i};
    qsort(places, count, sizeof *places, by_key);
    for (char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        struct place wanted;
        struct entry entry;
        *end = '\0';
        const struct place *found = parse_entry(lines, &wanted.key, &entry)
                                        ? bsearch(&wanted, places, count, sizeof *places, by_key)
                                        : NULL;
        if (found)
            cache->entries[found->run] = entry;
    }
    free(places);
}

static void load(struct headline_cache *cache)
{
    char *directory = store_directory();
    cache->path = text_format("%s/.list-cache", directory);
    cache->entries = alloc_zeroed(cache->runs->count * sizeof *cache->entries);
    cache->saved_at = os_now();
    free(directory);

    struct os_file_status status = os_file_status(cache->path);
    int handle = status.is_regular && status.is_our_users ? os_file_open(cache->path) : -1;
    struct buffer text = {0};
    while (handle >= 0 && os_read_more(handle, &text, READ_SIZE) > 0)
        continue;
    os_close(handle);
    if (text.data && text_starts_with(text.data, FIRST_LINE))
        take_lines(cache, text.data + strlen(FIRST_LINE));
    buffer_free(&text);
}

/* The entries of deleted runs are dropped here. A failure costs only time. */
static void save(struct headline_cache *cache)
{
    struct buffer text = {0};
    struct os_draft draft;
    buffer_add_text(&text, FIRST_LINE);
    for (size_t i = 0; i < cache->runs->count; i++)
        if (cache->entries[i].is_known)
            add_entry(&text, key_of(&cache->runs->items[i]), &cache->entries[i]);
    if (os_draft_open(&draft, cache->path, true) && os_write(draft.handle, text.data, text.size))
        os_draft_publish(&draft, cache->path);
    os_draft_discard(&draft);
    buffer_free(&text);
    cache->has_news = false;
    cache->saved_at = os_now();
}

static struct entry read_run(const struct stored_run *run)
{
    static struct summary summary;
    struct entry entry = {false, run->size, run->modified, headline_unknown()};
    struct tally tally;
    entry.is_known = recording_tally(run->path, &tally, NULL, &(struct error){0});
    if (entry.is_known) {
        summary_compute(&summary, &tally);
        entry.headline = headline_of_summary(&summary);
    }
    tally_free(&tally);
    return entry;
}

static bool has_grown_little(const struct entry *entry, const struct stored_run *run)
{
    return run->outline.is_being_written && entry->size > QUICKLY_READ && run->size > entry->size &&
           run->size - entry->size < entry->size / GROWTH_WORTH_READING;
}

/* The figures lack the last of the run, and are marked so. */
static struct headline brought_up_to_date(const struct entry *entry, const struct stored_run *run)
{
    struct headline headline = entry->headline;
    headline.of[HEADLINE_TIME].value += seconds_of(run->modified) - seconds_of(entry->modified);
    measure_bound_if(&headline.of[HEADLINE_PEAK], true);
    for (size_t i = HEADLINE_BUSY; i < HEADLINE_FIGURES; i++)
        headline.of[i] = measure_from(headline.of[i].value, true);
    return headline;
}

struct headline_cache *headline_cache_open(const struct stored_runs *runs)
{
    struct headline_cache *cache = alloc_zeroed(sizeof *cache);
    cache->runs = runs;
    return cache;
}

struct headline headline_cache_get(struct headline_cache *cache, const struct stored_run *run)
{
    struct headline headline = headline_unknown();
    if (run->is_unreadable ||
        (run->outline.has_end && headline_of_end(&run->outline.end, &headline)))
        return headline;
    if (!cache->entries)
        load(cache);
    struct entry *entry = &cache->entries[run - cache->runs->items];
    if (entry->is_known && entry->size == run->size && entry->modified == run->modified)
        return entry->headline;
    if (entry->is_known && has_grown_little(entry, run))
        return brought_up_to_date(entry, run);

    *entry = read_run(run);
    entry->is_known &= !run->outline.is_being_written || run->size > QUICKLY_READ;
    cache->has_news |= entry->is_known;
    if (cache->has_news && os_now() - cache->saved_at > SAVE_PERIOD)
        save(cache);
    return entry->headline;
}

void headline_cache_close(struct headline_cache *cache)
{
    if (cache->has_news)
        save(cache);
    free(cache->entries);
    free(cache->path);
    free(cache);
}
