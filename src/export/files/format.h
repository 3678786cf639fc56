/* What a file format implements, and the file that it writes to. */
#ifndef GPUTIME_EXPORT_FILES_FORMAT_H
#define GPUTIME_EXPORT_FILES_FORMAT_H

#include "export/files/resampler.h"
#include "export/number.h"
#include "store/output.h"
#include "summary/merge/part_records.h"

struct export_source;

/* The place in its job of the recording that is being read. */
struct export_origin {
    const struct part_role *role; /* NULL for a recording by itself */
    size_t node, node_count;
    int64_t rank; /* UNKNOWN unless the recording is that of one rank */
};

struct export_file {
    const struct export_format *format;
    struct export_selection selection;
    struct buffer out;     /* what is not written yet */
    struct output *output; /* NULL to keep it all in out */
    struct buffer remark;  /* for the user, on what the format has chosen */
    struct resampler resampler;
    struct flattener *flattener;
    struct export_origin origin;
    bool has_begun, has_job;
    char *hostname;
    int64_t started_at, newest_time;
    void *state; /* the format's own; a caller may set it before the first record */
};

struct export_format {
    const char *name, *suffix;
    const char *signature; /* what each such file starts with */
    const char *file_name; /* in place of those two, if its user names a directory */
    void (*add_flat)(struct export_file *file, const struct flat_record *flat);
    /* These may be NULL. The first may read the source, to complete the selection. */
    bool (*prepare)(struct export_file *file, struct export_source *source, struct error *err);
    /* The run's fields are unknown if its record was lost to damage. */
    void (*begin)(struct export_file *file, const struct run_record *run);
    void (*add_record)(struct export_file *file, const struct record *record); /* not rows */
    void (*end)(struct export_file *file);
    void (*begin_part)(struct export_file *file); /* only in a job of several recordings */
};

extern const struct export_format export_csv, export_jsonl, export_perfetto, export_tensorboard;

#endif
