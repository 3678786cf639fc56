#include "store/traces.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/gzip.h"
#include "os/os.h"
#include "os/traits.h"
#include "store/output.h"
#include "store/store.h"

#define CHUNK_SIZE ((size_t)(64 * KIB))

static char *stem_of(const char *recording)
{
    size_t suffix = text_ends_with(recording, RECORDING_SUFFIX) ? strlen(RECORDING_SUFFIX) : 0;
    return text_format("%.*s.", (int)(strlen(recording) - suffix), recording);
}

char *store_trace_path(const char *recording, const char *id, int64_t rank, int64_t number)
{
    if (!*recording || output_names_stream(recording))
        return NULL;
    /* A later run may be given the same -o, and must not replace this one's traces. */
    char *stem = stem_of(recording), *short_id = text_format("%.*s.", SHORT_ID_LENGTH, id);
    char *path = text_format("%s%srank%" PRId64 ".%" PRId64 TRACE_SUFFIX, stem,
                             strstr(stem, short_id) ? "" : short_id, rank, number);
    free(short_id);
    free(stem);
    return path;
}

char *store_keep_trace(const char *from, const char *to)
{
    int handle = os_file_open(from);
    struct byte_source source = {os_read_handle, &handle};
    struct gzip *gzip = gzip_open(source, GZIP_PACK);
    source = gzip ? (struct byte_source){gzip_read, gzip} : source;
    char *path = text_format("%.*s", (int)(strlen(to) - (gzip ? 0 : strlen(".gz"))), to);
    struct output output = {.draft.handle = -1};
    struct buffer bytes = {0};
    struct error ignored;
    int64_t count = handle >= 0 && output_open(&output, path, true, &ignored) ? 1 : -1;
    while (count > 0) {
        count = source.read(source.context, buffer_reserve(&bytes, CHUNK_SIZE), CHUNK_SIZE);
        buffer_resize(&bytes, (size_t)MAX(count, 0));
        output_write(&output, &bytes);
    }
    bool is_kept = count == 0 && output_finish(&output, path, &ignored);
    os_draft_discard(&output.draft);
    buffer_free(&bytes);
    gzip_close(gzip);
    os_close(handle);
    if (is_kept)
        return path;
    free(path);
    return NULL;
}

bool store_names_trace(const char *name)
{
    return text_ends_with(name, TRACE_SUFFIX) || text_ends_with(name, ".trace.json");
}

bool store_trace_is_of(const char *name, const char *id)
{
    char short_id[SHORT_ID_LENGTH + 2];
    snprintf(short_id, sizeof short_id, "%.*s.", SHORT_ID_LENGTH, id);
    const char *found = strlen(id) >= SHORT_ID_LENGTH ? strstr(name, short_id) : NULL;
    return found && strstr(found, ".rank");
}
