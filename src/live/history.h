/*
 * The recent past of the metrics that live views draw, in bounded memory.
 *
 * A curve is one metric of one GPU, allocator or phase. It is kept in several tiers, each a ring
 * with wider cells and a longer reach than the one before, and a view picks the tier that suits its
 * window. An excerpt has no tiers, but all the detail between two times.
 */
#ifndef GPUTIME_LIVE_HISTORY_H
#define GPUTIME_LIVE_HISTORY_H

#include "model/gpu_catalog.h"
#include "series/ring.h"
#include "series/series.h"

#define TIER_OF_SECONDS 1
#define TIERS_OF_A_DAY 5
#define TIERS_OF_A_WEEK 6
#define MAX_TIERS 7      /* two months */
#define ENOUGH_CELLS 300 /* for a chart */
#define MAX_MOMENTS 256
#define MAX_DRAWN_ALLOCATORS 16
#define MAX_DRAWN_STEPS 64 /* curves, one for each rank and way of counting */

extern const struct tier {
    int64_t width, reach; /* of a cell, and of the whole ring */
} history_tiers[MAX_TIERS];

struct curve {
    enum metric_id metric;
    int64_t owner;        /* a GPU's index, an allocator's or phase's number, or NOBODY */
    int64_t changed_from; /* since history_mark_told() */
    int64_t covered_until;
    double weight;        /* of all its bins; in an excerpt, of those before it */
    int64_t counted_from; /* in an excerpt: rows before this time are in that weight already */
    struct ring rings[MAX_TIERS];
    struct series excerpt;
};

/* The latest marks or faults. The oldest is overwritten. */
struct moments {
    struct moment {
        int64_t time;
        char text[120];
    } items[MAX_MOMENTS];
    size_t count, told; /* since the start, and at history_mark_told() */
};

/* For a view that draws less than the dashboard, and so need not keep as much. */
struct history_limits {
    bool metrics[METRIC_COUNT];
    int64_t most_cells; /* of each tier */
};

/* Zero it, and set tier_count. */
struct history {
    size_t tier_count;                   /* 0 for an excerpt */
    const struct history_limits *limits; /* or NULL */
    int64_t from, to;                    /* of an excerpt */
    struct curve *curves;
    size_t curve_count;
    uint16_t places[METRIC_COUNT][MAX_GPUS]; /* by owner: where its curve was last found */
    struct moments marks, faults;            /* apart, so that a flood of marks hides no fault */
    bool job_was_listed;                     /* until then the job's memory may be a guess */
    uint8_t has_steps[MAX_PHASES / 8]; /* a bit for each phase whose first step has been seen */
};

/* A run's own curves, or also those of the GPUs and the machine. */
enum curve_scope { CURVES_OF_JOB, CURVES_OF_ALL };

/* The row and its device are as gpu_catalog_resolve() gives them. Returns whether it was of use. */
bool history_take_row(struct history *history, const struct row_record *row,
                      struct device_id device, enum curve_scope scope);
void history_take_moment(const struct history *history, struct moments *moments, int64_t time,
                         const char *text);

/* Call when a view has been sent everything, so that the next message can have only the news. */
void history_mark_told(struct history *history);

/* Not of an excerpt. The copy is only for reading, and for history_free(). */
void history_copy(struct history *copy, const struct history *history);
void history_free(struct history *history);

/*
 * Empties the history, which from now on takes the rows between two times. Returns the time from
 * which it needs to see rows, which is earlier where steps have to be counted.
 */
int64_t history_turn_into_excerpt(struct history *history, int64_t from, int64_t to);

/* How far back a tier goes. In the history of a recording, some go further than in the table. */
int64_t history_reach(const struct history *history, size_t tier);

/* The finest tier that reaches so far back, or else the coarsest. */
size_t history_tier_for(const struct history *history, int64_t reach);

/* NULL if there is none. The second takes a GPU's metric for an instance too. */
const struct curve *history_curve(const struct history *history, enum metric_id metric,
                                  int64_t owner);
const struct curve *history_device_curve(const struct history *history, enum metric_id metric,
                                         struct device_id device);

/* The weight of all that lies before history_cells(), or before an excerpt: for steps, how many. */
double history_weight_before(const struct history *history, const struct curve *curve, size_t tier,
                             int64_t from);

/* A copy of the cells that touch a stretch of time, which the caller frees. */
struct series history_cells(const struct curve *curve, size_t tier, int64_t from, int64_t to);

#endif
