/* A recording as a file for other tools, written as its records pass. See docs/files.md. */
#ifndef GPUTIME_EXPORT_FILE_H
#define GPUTIME_EXPORT_FILE_H

#include "export/entry.h"

struct export_file {
    const struct export_format *format;
    struct buffer out; /* the owner takes it away */
    struct entry_maker *maker;
    bool has_begun, has_job;
    char *hostname;
    int64_t started_at, newest_time;
    void *state; /* the format's own */
};

struct export_format {
    const char *name, *suffix;
    const char *signature; /* what each such file starts with */
    /* run is all unknown if damage has taken it. */
    void (*begin)(struct export_file *file, const struct run_record *run);
    void (*add_entry)(void *file, const struct entry *entry);
    /* These may be NULL. */
    void (*add_record)(struct export_file *file, const struct record *record);
    void (*end)(struct export_file *file);
};

extern const struct export_format export_csv, export_jsonl, export_perfetto;

/* Ends with NULL. */
extern const struct export_format *const export_formats[];

struct export_file export_file_start(const struct export_format *format);
void export_file_take(struct export_file *file, const struct record *record);

/* Frees all but the last of the output. */
void export_file_finish(struct export_file *file);

/* A finite number with at most nine decimals, without trailing zeros; faster than printf. */
void export_add_number(struct buffer *out, double value, int decimals);

/* As many as a recording can hold of the metric. */
int export_decimals(enum metric_id metric);

#endif
