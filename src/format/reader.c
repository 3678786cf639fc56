#include "format/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/decoder.h"
#include "format/fields.h"
#include "format/later_tags.h"
#include "os/os.h"
#include "os/progress.h"

#define CHUNK_SIZE (64 * KIB)
#define FIRST_CHUNK_SIZE KIB
#define TAIL_SIZE 256

/* Returns what os_read() does. The version is 0 unless the file starts as a recording. */
static int64_t read_version(int handle, uint32_t *version)
{
    unsigned char header[FILE_HEADER_SIZE];
    int64_t size = os_read(handle, header, sizeof header);
    *version = wire_file_version(header, (size_t)MAX(size, 0));
    return size;
}

int reader_open(const char *path, struct error *err)
{
    uint32_t version;
    int handle = os_file_open(path);
    if (handle < 0 || read_version(handle, &version) < 0)
        error_set(err, "cannot read %s: %s", path, strerror(errno));
    else if (version == 0)
        error_set(err,
                  "%s is not a gputime recording, or has lost its start; "
                  "`gputime list` shows the recordings that there are",
                  path);
    else if (version > FORMAT_VERSION)
        error_set(err,
                  "%s has recording format %u, and this gputime reads up to %u; "
                  "upgrade gputime",
                  path, version, FORMAT_VERSION);
    else
        return handle;
    os_close(handle);
    return -1;
}

static void take_later_tags(const char *path, bool is_link, const char *id, struct text_list *tags)
{
    char *target = is_link ? os_path_resolved(path) : NULL;
    later_tags_read(target ? target : path, id, tags);
    free(target);
}

struct retagging {
    const char *path;
    const struct record_sink *sink;
};

static void send_retagged(void *context, const struct record *record)
{
    const struct retagging *retagging = context;
    struct record run = *record;
    run.run.tags = text_list_copy(&record->run.tags);
    take_later_tags(retagging->path, true, run.run.id, &run.run.tags);
    record_send(retagging->sink, &run);
    text_list_free(&run.run.tags);
}

bool reader_read(const char *path, const struct record_sink *sink, bool *met_damage,
                 struct error *err)
{
    int handle = reader_open(path, err);
    if (handle < 0)
        return false;
    struct retagging retagging = {path, sink};
    struct decoder decoder = {.sink = *sink, .run_sink = {send_retagged, &retagging}};
    struct buffer bytes = {0};
    int64_t count;
    for (int64_t done = 0; (count = os_read_more(handle, &bytes, CHUNK_SIZE)) > 0; done += count) {
        progress_reading(path, done);
        buffer_drop_front(&bytes, decoder_feed(&decoder, bytes.data, bytes.size));
    }
    *met_damage = count < 0 || decoder.met_damage;
    buffer_free(&bytes);
    decoder_free(&decoder);
    os_close(handle);
    return true;
}

/* Sends the next record of that type. It reads little, since a listing does this for every file. */
static void find_record(int handle, enum record_type type, const struct record_sink *sink)
{
    struct buffer bytes = {0};
    bool is_found = false;
    for (size_t size = FIRST_CHUNK_SIZE; !is_found && os_read_more(handle, &bytes, size) > 0;
         size = CHUNK_SIZE) {
        size_t used = 0;
        for (struct frame frame; !is_found; used += frame.size) {
            enum frame_result result =
                wire_frame((const unsigned char *)bytes.data + used, bytes.size - used, &frame);
            if (result == FRAME_INCOMPLETE)
                break;
            is_found = result == FRAME_WHOLE && frame.type == type &&
                       fields_decode(type, frame.payload, sink);
        }
        buffer_drop_front(&bytes, used);
    }
    buffer_free(&bytes);
}

static void note_outline(void *context, const struct record *record)
{
    struct outline *outline = context;
    if (record->type == RECORD_END) {
        outline->has_end = true;
        outline->end = record->end;
    }
    if (record->type != RECORD_RUN || outline->has_run)
        return;

    struct run_record run = fields_copy(record, &outline->texts).run;
    outline->has_run = true;
    text_copy(outline->id, sizeof outline->id, run.id ? run.id : "");
    outline->started_at = run.started_at;
    outline->is_imported = run.mode == RUN_IMPORTED;
    outline->command = run.command;
    outline->tags = run.tags;
    outline->launch = run.launch;

    /* The boot comes before the slash, and the PID namespace after it. */
    const char *here = os_pid_space(), *there = run.pid_space;
    outline->is_from_here = here && there && strncmp(here, there, strcspn(here, "/")) == 0;
    if (outline->is_from_here && strcmp(here, there) == 0) {
        outline->writer_pid = run.recorder_pid;
        outline->writer_started = run.recorder_started;
    }
}

bool outline_writer_lives(const struct outline *outline, int64_t silence)
{
    struct os_process writer;
    if (outline->writer_pid == UNKNOWN)
        return silence < LONGEST_SILENCE;
    return os_process_read(outline->writer_pid, &writer) &&
           writer.started == outline->writer_started && !writer.has_ended;
}

bool reader_outline_of(const char *path, const struct os_file_status *status,
                       bool may_have_later_tags, struct outline *outline)
{
    *outline = (struct outline){.started_at = UNKNOWN, .writer_pid = UNKNOWN};
    int handle = reader_open(path, &(struct error){0});
    if (handle < 0)
        return false;

    struct record_sink sink = {note_outline, outline};
    find_record(handle, RECORD_RUN, &sink);
    if (os_file_seek(handle, MAX(status->size - TAIL_SIZE, 0)))
        find_record(handle, RECORD_END, &sink);
    os_close(handle);
    if (may_have_later_tags)
        take_later_tags(path, status->is_link, outline->id, &outline->tags);
    outline->is_being_written = !outline->has_end && outline->has_run &&
                                outline_writer_lives(outline, os_unix_time() - status->modified);
    return true;
}

bool reader_outline(const char *path, struct outline *outline)
{
    struct os_file_status status = os_file_status(path);
    return reader_outline_of(path, &status, true, outline);
}

void outline_free(struct outline *outline)
{
    text_list_free(&outline->command);
    text_list_free(&outline->tags);
    text_list_free(&outline->texts);
}

bool reader_is_foreign(const char *path)
{
    /* Judged from one open file: another run may be moving this one aside and starting the next. */
    uint32_t version;
    int handle = os_file_open(path);
    if (handle < 0)
        return errno != ENOENT;
    bool is_foreign = read_version(handle, &version) != 0 && version == 0;
    os_close(handle);
    return is_foreign;
}
