#include "format/later_tags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/wire.h"
#include "model/record.h"
#include "os/draft.h"
#include "os/os.h"

#define CHUNK_SIZE (256 * KIB)

/* The file has this, and then each KEY=VALUE. A NUL ends each of them. */
#define SIGNATURE "gputime tags"

/* Of the run record's field 5, a text. */
#define KEY_OF_TAG (5 << 1 | 1)

char *later_tags_path(const char *recording, const char *id)
{
    /* The id comes from a file, and must not lead to another directory. */
    if (!id || !*id || id[strspn(id, "0123456789abcdef")])
        return NULL;
    char *name = text_format("%s" LATER_TAGS_SUFFIX, id), *path = os_path_beside(recording, name);
    free(name);
    return path;
}

void later_tags_read(const char *recording, const char *id, struct text_list *tags)
{
    char *path = later_tags_path(recording, id);
    struct os_file_status status = path ? os_file_status(path) : (struct os_file_status){0};
    if (status.is_regular && !status.is_planted && status.size < 2 * LARGEST_TAGS) {
        struct buffer bytes = {0};
        size_t room = (size_t)status.size + 1;
        int64_t size = os_file_read_start(path, buffer_reserve(&bytes, room), room);
        if (size > 0 && strcmp(bytes.data, SIGNATURE) == 0) {
            text_list_free(tags);
            for (const char *at = bytes.data + sizeof SIGNATURE; at < bytes.data + size;
                 at += strlen(at) + 1)
                text_list_add(tags, at, strlen(at));
        }
        buffer_free(&bytes);
    }
    free(path);
}

bool later_tags_write_beside(const char *recording, const char *id, const struct text_list *tags)
{
    char *path = later_tags_path(recording, id);
    if (!path) {
        errno = EINVAL;
        return false;
    }
    struct buffer bytes = {0};
    buffer_add(&bytes, SIGNATURE, sizeof SIGNATURE);
    for (size_t i = 0; i < tags->count; i++)
        buffer_add(&bytes, tags->items[i], strlen(tags->items[i]) + 1);
    struct os_draft draft;
    bool ok = os_draft_open(&draft, path, os_file_is_private(recording)) &&
              os_write(draft.handle, bytes.data, bytes.size) &&
              os_draft_sync(&draft, os_unix_time()) && os_draft_publish(&draft, path);
    os_draft_discard(&draft);
    buffer_free(&bytes);
    free(path);
    return ok;
}

/* The other fields are copied as bytes, so that those of a later version stay too. */
static bool add_retagged_run(struct buffer *out, struct cursor old, const struct text_list *tags)
{
    struct buffer payload = {0};
    struct text_list texts = {0};
    while (old.at < old.end && !old.failed) {
        const unsigned char *start = old.at;
        uint64_t key = wire_unsigned(&old);
        if (key & 1)
            wire_text(&old, &texts);
        else
            wire_signed(&old);
        if (key != KEY_OF_TAG)
            buffer_add(&payload, start, (size_t)(old.at - start));
    }
    for (size_t i = 0; i < tags->count; i++) {
        wire_add_unsigned(&payload, KEY_OF_TAG);
        wire_add_text(&payload, tags->items[i]);
    }
    bool ok = !old.failed && payload.size <= FRAME_MAX_PAYLOAD;
    if (ok)
        wire_add_frame(out, RECORD_RUN, &payload);
    else
        errno = EINVAL;
    text_list_free(&texts);
    buffer_free(&payload);
    return ok;
}

/* All but the run's frames is copied as it is: the header, any damage, and half a last frame. */
static bool copy_retagged(int from, int to, const struct text_list *tags)
{
    struct buffer in = {0}, out = {0};
    bool ok = true;
    int64_t count;
    while (ok && (count = os_read_more(from, &in, CHUNK_SIZE)) > 0) {
        const unsigned char *bytes = (const unsigned char *)in.data;
        size_t used = 0;
        for (struct frame frame; ok; used += frame.size) {
            enum frame_result result = wire_frame(bytes + used, in.size - used, &frame);
            if (result == FRAME_INCOMPLETE)
                break;
            if (result == FRAME_WHOLE && frame.type == RECORD_RUN)
                ok = add_retagged_run(&out, frame.payload, tags);
            else
                buffer_add(&out, bytes + used, frame.size);
        }
        buffer_drop_front(&in, used);
        ok = ok && os_write(to, out.data, out.size);
        buffer_resize(&out, 0);
    }
    ok = ok && count == 0 && os_write(to, in.data, in.size);
    buffer_free(&in);
    buffer_free(&out);
    return ok;
}

bool later_tags_write_into(const char *recording, const struct text_list *tags)
{
    /* The file's time stays, since it tells which run is the latest and which are old. */
    int64_t modified = os_file_status(recording).modified;
    struct os_draft draft = {.handle = -1};
    int from = os_file_open(recording);
    bool ok = from >= 0 && os_draft_open(&draft, recording, os_file_is_private(recording)) &&
              copy_retagged(from, draft.handle, tags) && os_draft_sync(&draft, modified);
    os_close(from);
    ok = ok && os_draft_publish(&draft, recording);
    os_draft_discard(&draft);
    return ok;
}
