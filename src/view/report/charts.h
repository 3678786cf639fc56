/*
 * All that a report's charts show, from one pass over a run's records and in bounded memory.
 *
 * Each metric that the table puts in the report has a series for the host, for each GPU, or for
 * each subject: a phase, an allocator or a MIG instance. A long run's series lose detail, except
 * around a few moments such as the peak of memory.
 */
#ifndef GPUTIME_VIEW_REPORT_CHARTS_H
#define GPUTIME_VIEW_REPORT_CHARTS_H

#include "series/series.h"
#include "summary/probe_tally.h"
#include "view/report/annotations.h"

#define MAX_CHARTED_EVENTS 1024

struct charted {
    struct series series;
    enum metric_id metric;
    int64_t gpu, subject; /* an allocator, a phase or a MIG instance; or NOBODY */
    int64_t node;         /* for the host of one of a job's nodes, its position; or NOBODY */
    bool has_unlisted;    /* the job's memory, with the rises that no process list explains */
    bool has_rows;
    struct pending_sum {
        int64_t start, end;
        double value;
    } pending; /* a sum's last row, which is not in the series yet */
};

/* Kinds of memory, best first. The report's peak is that of the first kind that was measured. */
enum peak_kind { PEAK_OF_JOB, PEAK_OF_UNLISTED, PEAK_OF_DEVICE, PEAK_OF_HOST, PEAK_KINDS };

struct chart_peak {
    double value;
    int64_t time, gpu;
};

struct charted_event {
    const char *kind; /* "xid" or "oom" */
    int64_t time, gpu;
    int64_t number; /* the Xid, or an OOM's rank */
};

/*
 * The times around which full detail is kept, which are those that findings lead to. Each is 0
 * until it has happened. Readings have room for fewer of them than steps have.
 */
enum {
    MOMENT_START,
    MOMENT_PEAK,
    MOMENT_TENSOR_PEAK,
    MOMENT_FIRST_OOM,
    MOMENT_LAST_OOM,
    MOMENTS_OF_READINGS,
    MOMENT_THROTTLING = MOMENTS_OF_READINGS,
    MOMENT_XID,
    MOMENT_HANG,
    MOMENT_RECOMPILE,
    MOMENT_EXCEPTION,
    MOMENT_COUNT
};

struct charts {
    struct charted *all;
    size_t count, subject_count;
    int64_t rows_left_out;                  /* because there were too many series */
    struct annotations steps, turns, marks; /* apart, so that turns cannot crowd out steps */
    struct charted_event *events;
    size_t event_count;
    struct probe_tally probes; /* only what its phases and allocators are, without their rows */

    struct chart_peak peaks[PEAK_KINDS];
    int64_t tensor_peak;
    int64_t moments[MOMENT_COUNT];
    bool job_was_listed;
    struct series_limits limits;
    size_t most_bins; /* of one series; it may be lowered before the first record */

    /* For each metric, and one more for unlisted memory: where its series are. */
    struct chart_slots {
        uint32_t subject_count; /* 0 for a metric of the host or a GPU */
        /* 1 + a position in all, by subject or by 1 + GPU number. NULL for an uncharted metric. */
        uint16_t *of;
    } slots[METRIC_COUNT + 1];
};

struct charts *charts_new(void);

/* A record sink, whose context is the charts. */
void charts_take(void *context, const struct record *record);

/* After the last record. */
void charts_finish(struct charts *charts);

/* NULL if no memory was measured. */
const struct chart_peak *charts_peak(const struct charts *charts);
void charts_free(struct charts *charts);

#endif
