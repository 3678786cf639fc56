/* Reads recording files, including those that are still growing. */
#ifndef GPUTIME_FORMAT_READER_H
#define GPUTIME_FORMAT_READER_H

#include "base/error.h"
#include "model/record.h"

/* Returns a handle that is positioned at the first frame, or -1. */
int reader_open(const char *path, struct error *err);

/* Sends every readable record to sink. Fails only if the file is unreadable or no recording. */
bool reader_read(const char *path, const struct record_sink *sink, bool *met_damage,
                 struct error *err);

/* In an end record's peak_is_estimate, where 1 stands for any other estimate. */
#define END_PEAK_IS_LOWER_BOUND 2

/* What a file's first and last records say. It is enough to list a run, and quick to read. */
struct outline {
    char id[64];
    int64_t started_at;
    struct text_list command, tags;
    struct launch_record launch;
    struct text_list texts; /* owns the launch's */
    bool is_imported, has_run, has_end;
    struct end_record end;
    bool is_being_written;
    bool is_from_here;                  /* this machine, if perhaps another container */
    int64_t writer_pid, writer_started; /* UNKNOWN unless that process can be looked up here */
};

/* A writer on another machine adds something every second, and syncs it within ten seconds. */
#define LONGEST_SILENCE (30 * SECOND) /* after which it is taken for dead */

/* For a run without an end, whose file has not grown for the given time. */
bool outline_writer_lives(const struct outline *outline, int64_t silence);

/* Fails where reader_open() does, and then leaves an empty outline. */
bool reader_outline(const char *path, struct outline *outline);

/* For a caller that has just taken the file's status, and may know that no tags lie beside it. */
struct os_file_status;
bool reader_outline_of(const char *path, const struct os_file_status *status,
                       bool may_have_later_tags, struct outline *outline);
void outline_free(struct outline *outline);

/* True if the file has content that is no recording of any version, or may not be read. */
bool reader_is_foreign(const char *path);

#endif
