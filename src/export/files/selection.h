/* What an export has of a recording: which entries, from when to when, and how finely. */
#ifndef GPUTIME_EXPORT_FILES_SELECTION_H
#define GPUTIME_EXPORT_FILES_SELECTION_H

#include "base/error.h"
#include "export/files/flatten.h"

struct step_end {
    int64_t time;
    double count; /* of the steps until then */
};

struct export_selection {
    bool metrics[METRIC_COUNT];
    unsigned types; /* bit N: flat records of type N, other than readings */
    int64_t from, to;
    int64_t every;         /* the length of a reading; 0 to leave them as they are stored */
    int64_t shortest_span; /* of the single steps and phases */
    /* If there are any, readings last from each of these to the next instead. */
    struct step_end *step_ends;
    size_t step_end_count;
    bool has_names, has_every; /* the user has chosen, and a format must not */
};

struct export_selection export_selection_all(void);

/*
 * Keeps only what is named. Each text is a list with commas, of metrics, in which * stands for
 * anything, and of types of entries in the plural, such as "marks". No texts change nothing.
 */
bool export_selection_name(struct export_selection *selection, const struct text_list *names,
                           struct error *err);

/* Each is seconds, a time such as 15m, or NULL if it was not given. */
bool export_selection_time(struct export_selection *selection, const char *from, const char *to,
                           const char *every, struct error *err);

/* For all but readings, which are cut to fit. */
bool export_selection_has(const struct export_selection *selection, const struct flat_record *flat);

/* Of the step ends after the first, the earliest that is later than the time, or else the last. */
const struct step_end *export_selection_step_after(const struct export_selection *selection,
                                                   int64_t time);

#endif
