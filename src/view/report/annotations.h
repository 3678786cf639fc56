/*
 * Annotations are what a job says about its own timeline: the spans of its phases and steps, and
 * its marks. A list holds spans or marks, in bounded memory. A short run keeps them all. A
 * long one keeps those near its start, its end and some given moments, and for the overview also
 * the long spans and an even sample of the marks.
 */
#ifndef GPUTIME_VIEW_REPORT_ANNOTATIONS_H
#define GPUTIME_VIEW_REPORT_ANNOTATIONS_H

#include "base/common.h"

#define MOST_ANNOTATION_MOMENTS 10

struct annotation {
    int64_t start, end;
    int64_t subject; /* a span's phase, or a mark's rank */
    int64_t resident, allocated, reserved;
    char *name; /* a mark's, which the list then owns; NULL for a span */
};

/* A zeroed one is empty. */
struct annotations {
    struct annotation *items;
    size_t count;
    int64_t left_out;
};

/* They may come in any order. A moment of 0 is none. */
void annotations_add(struct annotations *annotations, const struct annotation *annotation,
                     const int64_t *moments, size_t moment_count);

/* Puts spans in order of phase and then time, and marks in order of time. */
void annotations_finish(struct annotations *annotations, const int64_t *moments,
                        size_t moment_count);
void annotations_free(struct annotations *annotations);

#endif
