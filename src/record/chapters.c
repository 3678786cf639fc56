#include "record/chapters.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "os/os.h"
#include "record/fields.h"
#include "record/store.h"

/* A slow driver's rings are drained every ten seconds. */
#define LATEST_ROWS (12 * SECOND)

/* The run, a GPU or a present process, encoded because a record's texts do not last. */
struct introduction {
    enum record_type type;
    int64_t number;
    struct buffer payload;
};

bool problem_is_news(struct text_list *known, const struct event_record *problem)
{
    if (strcmp(problem->name, PROBLEM_DRIVER_LATE) == 0)
        text_list_free(known);
    char *key = text_format("%s %" PRId64, problem->name, problem->gpu);
    bool is_news = true;
    for (size_t i = 0; i < known->count; i++)
        is_news &= strcmp(known->items[i], key) != 0;
    if (is_news)
        text_list_add(known, key, strlen(key));
    free(key);
    return is_news;
}

static void note_failure(struct chapters *chapters, int reason)
{
    if (reason && !chapters->is_failing) {
        char *sentence = text_format("Cannot write to %s (%s), so readings may go unrecorded; make "
                                     "room, or choose another directory with -o.",
                                     chapters->directory, strerror(reason));
        chapters->say(NULL, sentence);
        free(sentence);
    }
    chapters->is_failing = reason != 0;
}

static void write_frames(struct chapter *chapter)
{
    struct buffer *frames = &chapter->encoder.frames;
    encoder_flush(&chapter->encoder);
    if (frames->size > 0 || chapter->writer.backlog.size > 0)
        writer_append(&chapter->writer, frames);
    chapter->size += (int64_t)frames->size;
    buffer_resize(frames, 0);
}

static void close_chapter(struct chapter *chapter)
{
    if (!chapter->is_open)
        return;
    struct record end = {
        .type = RECORD_END,
        .end = {chapter->end - chapter->start, UNKNOWN, UNKNOWN, 0, UNKNOWN, UNKNOWN, UNKNOWN},
    };
    encoder_add(&chapter->encoder, &end);
    write_frames(chapter);
    writer_close(&chapter->writer);
    free(chapter->writer.path);
    text_list_free(&chapter->writer.notices);
    text_list_free(&chapter->problems);
    encoder_free(&chapter->encoder);
    *chapter = (struct chapter){0};
}

struct opening {
    struct chapter *chapter;
    char id[17];
    int64_t started_at;
};

static void introduce(void *context, const struct record *record)
{
    const struct opening *opening = context;
    struct record own = *record;
    struct os_process self = {.pid = UNKNOWN, .started = UNKNOWN};
    char *command[] = {"gputime", "agent"};
    if (own.type == RECORD_RUN) {
        os_process_read(os_own_pid(), &self);
        own.run.id = opening->id;
        own.run.started_at = opening->started_at;
        own.run.command = (struct text_list){command, COUNT_OF(command)};
        own.run.pid_space = os_pid_space();
        own.run.recorder_pid = self.pid;
        own.run.recorder_started = self.started;
    }
    encoder_add(&opening->chapter->encoder, &own);
}

void chapters_begin(struct chapters *chapters, int64_t time, int64_t unix_time)
{
    struct chapter *chapter = &chapters->current;
    chapter->end = time;
    /* One without a file must not displace one that is waiting for room on the disk. */
    if (chapter->writer.path) {
        close_chapter(&chapters->earlier);
        chapters->earlier = *chapter;
    } else {
        close_chapter(chapter);
    }
    *chapter = (struct chapter){.is_open = true, .start = time, .end = NEVER};

    /* A list shows an id's first digits, and os_random() varies in its last. */
    struct opening opening = {chapter, .started_at = unix_time};
    snprintf(opening.id, sizeof opening.id, "%016" PRIx64,
             os_random() * UINT64_C(0x9E3779B97F4A7C15));
    for (size_t i = 0; i < chapters->introduction_count; i++) {
        const struct introduction *one = &chapters->introductions[i];
        const unsigned char *bytes = (const unsigned char *)one->payload.data;
        fields_decode(one->type, (struct cursor){bytes, bytes + one->payload.size},
                      &(struct record_sink){introduce, &opening});
    }
    struct buffer *frames = &chapter->encoder.frames;
    char *path = store_agent_path(chapters->directory, opening.id, unix_time);
    if (os_directory_make(chapters->directory))
        writer_open_alone(&chapter->writer, path, frames);
    if (!chapter->writer.path)
        note_failure(chapters, errno);
    free(path);
    chapter->size = (int64_t)frames->size;
    buffer_resize(frames, 0);
}

static void remember(struct chapters *chapters, const struct record *record, int64_t number)
{
    struct introduction *one = chapters->introductions, *end = one + chapters->introduction_count;
    while (one < end && (one->type != record->type || one->number != number))
        one++;
    if (one == end)
        one = ARRAY_APPEND(chapters->introductions, chapters->introduction_count);
    buffer_free(&one->payload);
    *one = (struct introduction){record->type, number};
    if ((record->type == RECORD_PROCESS && record->process.has_left == 1) ||
        (record->type == RECORD_MIG && record->mig.has_left == 1))
        memmove(one, one + 1,
                (size_t)(chapters->introductions + --chapters->introduction_count - one) *
                    sizeof *one);
    else
        fields_encode(&one->payload, record);
}

/* Its part of a row, and of the amounts in it. */
static void add_row(struct chapter *chapter, const struct record *record)
{
    const struct row_record *row = &record->row;
    int64_t start = MAX(row->start, chapter->start), end = MIN(row->end, chapter->end);
    if (!chapter->is_open || start > end || start == chapter->end ||
        (start == end && row->start != row->end))
        return;
    struct record part = *record;
    part.row.start = start - chapter->start;
    part.row.end = end - chapter->start;
    for (unsigned i = 0; i < row->count && end - start < row->end - row->start; i++)
        if (metrics[row->points[i].metric].reduction == REDUCE_SUM)
            part.row.points[i].value *= (double)(end - start) / (double)(row->end - row->start);
    encoder_add(&chapter->encoder, &part);
}

static int64_t number_of(const struct record *introduction)
{
    if (introduction->type == RECORD_GPU)
        return introduction->gpu.number;
    return introduction->type == RECORD_MIG ? introduction->mig.number
                                            : introduction->process.number;
}

void chapters_take(void *context, const struct record *record)
{
    struct chapters *chapters = context;
    struct chapter *current = &chapters->current, *earlier = &chapters->earlier;
    if (record->type == RECORD_ROW) {
        add_row(earlier, record);
        add_row(current, record);
    } else if (record->type == RECORD_RUN) {
        remember(chapters, record, 0);
        chapters_begin(chapters, 0, record->run.started_at);
    } else if (record->type == RECORD_EVENT) {
        struct chapter *chapter =
            earlier->is_open && record->event.time < earlier->end ? earlier : current;
        struct record event = *record;
        event.event.time = MAX(event.event.time - chapter->start, 0);
        if (event.event.kind != EVENT_PROBLEM || problem_is_news(&chapter->problems, &event.event))
            encoder_add(&chapter->encoder, &event);
    } else {
        remember(chapters, record, number_of(record));
        encoder_add(&current->encoder, record);
    }
}

bool chapters_flush(struct chapters *chapters, int64_t time)
{
    struct chapter *earlier = &chapters->earlier;
    const struct writer *writer = &chapters->current.writer;
    write_frames(&chapters->current);
    if (writer->path)
        note_failure(chapters, writer->backlog.size > 0 ? writer->failure : 0);
    if (!earlier->is_open)
        return false;
    write_frames(earlier);
    /* A deleted file gives its room back only once it is closed. */
    bool awaits_room =
        earlier->writer.backlog.size > 0 && !os_file_is_deleted(earlier->writer.handle);
    if (time < earlier->end + LATEST_ROWS || awaits_room)
        return false;
    close_chapter(earlier);
    return true;
}

bool chapters_lack_file(const struct chapters *chapters)
{
    const struct writer *writer = &chapters->current.writer;
    return !writer->path || os_file_is_deleted(writer->handle);
}

bool chapters_are_writing(const struct chapters *chapters, const char *path)
{
    const char *current = chapters->current.writer.path, *earlier = chapters->earlier.writer.path;
    return (current && strcmp(current, path) == 0) || (earlier && strcmp(earlier, path) == 0);
}

void chapters_end(struct chapters *chapters, int64_t time)
{
    chapters->current.end = time;
    close_chapter(&chapters->earlier);
    close_chapter(&chapters->current);
    for (size_t i = 0; i < chapters->introduction_count; i++)
        buffer_free(&chapters->introductions[i].payload);
    free(chapters->introductions);
}
