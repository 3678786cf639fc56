/*
 * A log as a series of readings. Each kind of log reads its own lines. This is their interface, and
 * what they share: the lines, the timestamps, the numbers, and the count of what was left out.
 */
#ifndef GPUTIME_IMPORT_PARSER_H
#define GPUTIME_IMPORT_PARSER_H

#include "import/clock.h"
#include "import/lines.h"
#include "import/other_formats.h"

#define MAX_LOG_VALUES 32
#define MAX_LISTED 1024

/* The texts that say when and where a reading was taken. */
enum label {
    LABEL_DATE,
    LABEL_TIME,
    /* These tell GPUs apart, the best first. */
    LABEL_INDEX,
    LABEL_UUID,
    LABEL_BUS_ID,
    /* These only describe a GPU. The GPUs of a K80 or an A16 have their board's serial number. */
    LABEL_SERIAL,
    LABEL_NAME,
    LABEL_HOSTNAME,
    LABEL_MEMORY_TOTAL, /* in MiB */
    LABEL_DRIVER,
    /* Only in a row that is of one process. */
    LABEL_PID,
    LABEL_PROCESS,
    LABEL_COUNT
};

/* How a log writes one metric. */
struct log_field {
    const char *names; /* with blanks between them; messages use the first */
    enum metric_id metric;
    struct number_form form;
    double factor; /* to the metric's unit */
};

/* In a list, those of one group stand together, and of several for one metric the best is first. */
struct measured_column {
    struct log_field field;
    size_t place; /* among a reading's cells */
};

struct log_values {
    unsigned count;
    struct log_value {
        enum metric_id metric;
        enum group group;
        double value;
    } items[MAX_LOG_VALUES]; /* by group */
};

/* A process or a MIG instance on a GPU. */
struct log_listed {
    bool is_instance;
    int64_t id;                                    /* the PID, or the instance's index */
    int64_t gpu_instance, compute_instance, total; /* of an instance */
    double bytes;                                  /* NAN if unknown */
    char name[128];                                /* of a process */
};

void log_listed_set_process(struct log_listed *listed, int64_t pid, struct slice name,
                            double bytes);

/* One GPU at one time. The labels last until the next reading; an absent one is empty. */
struct log_reading {
    int64_t line;
    int64_t first_line; /* with the header or the date that comes before it */
    int64_t time;       /* as log_clock_read() gives it; UNKNOWN only with --row-interval */
    bool follows_header, follows_stray;
    struct slice labels[LABEL_COUNT];
    struct log_values values;
    const struct log_listed *listed;
    size_t listed_count;
};

/* For the labels of a line that is gone by the time of its reading. Ready when zeroed. */
struct kept_labels {
    char texts[LABEL_COUNT][96];
};

static inline void kept_label_set(struct kept_labels *kept, enum label label, struct slice cell)
{
    cell_copy(kept->texts[label], sizeof kept->texts[label], cell);
}

void kept_labels_give(const struct kept_labels *kept, struct log_reading *reading);

/* Something to tell the user once, however often it happens. */
struct log_oddity {
    int64_t count, first_line;
};

static inline void log_oddity_add(struct log_oddity *oddity, int64_t line)
{
    if (oddity->count++ == 0)
        oddity->first_line = line;
}

struct log_parser {
    const struct log_kind *kind;
    const struct import_plan *plan;
    struct log_lines lines;
    struct log_clock clock;
    int64_t reading_count, value_count, last_line;
    char origin[48];     /* the rank or host whose lines the readings are */
    char dates_host[48]; /* the one that is named beside the log's dates */
    struct log_oddity impossible_values, worded_values;

    /* The kind sets these. */
    const char *usual_interval;    /* what to suggest for --row-interval */
    char decimal_mark;             /* 0 while it is unknown */
    struct log_oddity stray_lines; /* that should be readings and are not */
    bool follows_header, follows_stray, has_failed;
    bool
        has_dated_rounds; /* a line with the time comes before each round, and counts as a header */
    bool has_rough_times; /* their fractions of a second are guessed */
    bool has_harmless_repeats; /* readings with the same time are known to be of one machine */
    bool may_be_snapshots;     /* a job's script may have asked only at its start and its end */
    bool checks_own_rhythm;    /* for the loops of several machines */
    bool sums_processes;       /* the memory is not the device's own figure */
    enum { ENDS_WHOLE, ENDS_IN_KEPT_LINE, ENDS_IN_CUT_LINE } ending;
    max_align_t state[]; /* the kind's own; it is copied byte for byte to look ahead */
};

enum log_match { LOG_OF_OTHER_KIND, LOG_MATCHES, LOG_REFUSED };

struct log_kind {
    size_t state_size;

    /* Decides by the log's head, which it leaves unread, and sets up the zeroed state. */
    enum log_match (*open)(struct log_parser *parser, struct error *err);

    /*
     * Takes as many lines as the next reading has, sets its labels and values, and calls
     * log_parser_complete(). Returns false at the end, and after setting has_failed. A label from
     * an earlier line than the last must be kept in the state.
     */
    bool (*next)(struct log_parser *parser, struct log_reading *reading, struct error *err);

    /* Adds the kind's own notes, or refuses the log. May be NULL. */
    bool (*finish)(const struct log_parser *parser, struct text_list *notes, struct error *err);
};

/* It reads on from a copy of the lines. The caller frees that copy, and then the parser. */
struct log_parser *log_parser_new(const struct log_kind *kind, const struct log_lines *lines,
                                  const struct import_plan *plan);

/* A copy that ends with the head, and leaves it unread. The caller frees it, but not its lines. */
struct log_parser *log_parser_ahead(const struct log_parser *parser);

/* False at the end, and if the parser has failed. */
bool log_parser_next(struct log_parser *parser, struct log_reading *reading, struct error *err);

/* Fails if too much was left out for the rest to be trusted. */
bool log_parser_finish(const struct log_parser *parser, struct text_list *notes, struct error *err);

/* For kinds: reads numbers, counts those that are left out, and fails if one may be misread. */
bool log_parser_read_values(struct log_parser *parser, const struct measured_column *columns,
                            size_t count, const struct slice *cells, struct log_values *values,
                            struct error *err);

/* For kinds: sets the rest of a reading that has its labels and values. */
bool log_parser_complete(struct log_parser *parser, struct log_reading *reading, int64_t line,
                         struct error *err);

/* For kinds: fails if the last line is another rank's or host's than the readings so far. */
bool log_parser_check_origin(struct log_parser *parser, struct error *err);

/* For kinds: fails if a reading's date has another host beside it than those before. */
bool log_parser_check_host(struct log_parser *parser, const char *host, int64_t line,
                           struct error *err);

void log_note_omission(struct text_list *notes, struct log_oddity omission, const char *one,
                       const char *many);

/* These return false. The last two are for so many rounds, whose timestamps have that span. */
bool log_parser_ask_for_interval(const struct log_parser *parser, struct error *err);
bool log_refuse_repeats(struct log_oddity repeats, int64_t rounds, int64_t span, struct error *err);
bool log_refuse_loops(size_t loops, const char *labelling, int64_t rounds, int64_t span,
                      struct error *err);

#endif
