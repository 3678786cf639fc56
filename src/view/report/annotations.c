#include "view/report/annotations.h"

#include <stdlib.h>

#include "base/alloc.h"

#define MOST_OF_SHORT_RUN 262144
#define MOST_OF_LONG_RUN 65536
#define LONG_RUN (3600 * SECOND)
#define AROUND_MOMENT ((size_t)3000)
#define ROOM_OF_WINDOW (AROUND_MOMENT * 4 / 3)
#define MOST_FOR_OVERVIEW 8192
#define OVERVIEW_PARTS 1000

_Static_assert((MOST_ANNOTATION_MOMENTS + 2) * ROOM_OF_WINDOW + MOST_FOR_OVERVIEW <
                   MOST_OF_LONG_RUN,
               "thinning must make room");

/* Prime, so that the sample does not fall in step with the phases of a loop. */
#define SAMPLE_STRIDE 31

struct window {
    int64_t moment, reach;
    size_t room;
};

static int64_t distance(const struct annotation *annotation, int64_t moment)
{
    return MAX(MAX(annotation->start - moment, moment - annotation->end), 0);
}

/*
 * The stretch of time around a moment that holds about AROUND_MOMENT items, judged from a sample.
 * Choosing by time and not by count keeps the same stretch complete in every rank.
 */
static struct window window_around(const struct annotations *annotations, int64_t moment)
{
    size_t count = annotations->count / SAMPLE_STRIDE;
    int64_t *distances = alloc_zeroed(count * sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = distance(&annotations->items[i * SAMPLE_STRIDE], moment);
    qsort(distances, count, sizeof *distances, compare_integers);
    struct window window = {moment, distances[AROUND_MOMENT / SAMPLE_STRIDE], ROOM_OF_WINDOW};
    free(distances);
    return window;
}

static bool fits_window(const struct annotation *annotation, struct window *windows, size_t count)
{
    for (struct window *window = windows; window < windows + count; window++) {
        if (window->room > 0 && distance(annotation, window->moment) <= window->reach) {
            window->room--;
            return true;
        }
    }
    return false;
}

static void find_ends(const struct annotations *annotations, int64_t *first, int64_t *last)
{
    *first = NEVER;
    *last = 0;
    for (size_t i = 0; i < annotations->count; i++) {
        *first = MIN(*first, annotations->items[i].start);
        *last = MAX(*last, annotations->items[i].end);
    }
}

static void thin(struct annotations *annotations, const int64_t *moments, size_t moment_count)
{
    int64_t first, last, marked_until = 0;
    find_ends(annotations, &first, &last);
    struct window windows[MOST_ANNOTATION_MOMENTS + 2];
    size_t window_count = 0, kept = 0, overview_room = MOST_FOR_OVERVIEW;
    for (size_t i = 0; i < MIN(moment_count, MOST_ANNOTATION_MOMENTS); i++)
        if (moments[i] > 0)
            windows[window_count++] = window_around(annotations, moments[i]);
    windows[window_count++] = window_around(annotations, first);
    windows[window_count++] = window_around(annotations, last);

    int64_t grain = last / OVERVIEW_PARTS + 1;
    for (size_t i = 0; i < annotations->count; i++) {
        struct annotation *item = &annotations->items[i];
        bool stands_out =
            item->name ? item->start >= marked_until : item->end - item->start > grain;
        if (stands_out && overview_room > 0) {
            overview_room--;
            marked_until = item->start - item->start % grain + grain;
        } else if (!fits_window(item, windows, window_count)) {
            free(item->name);
            continue;
        }
        annotations->items[kept++] = *item;
    }
    annotations->left_out += (int64_t)(annotations->count - kept);
    annotations->count = kept;
}

void annotations_add(struct annotations *annotations, const struct annotation *annotation,
                     const int64_t *moments, size_t moment_count)
{
    /* Allocated once at full size: untouched pages take no memory, and growing would copy. */
    if (!annotations->items)
        annotations->items = alloc_resize(NULL, MOST_OF_SHORT_RUN * sizeof *annotations->items);
    annotations->items[annotations->count++] = *annotation;
    if (annotations->count >= (annotations->left_out ? MOST_OF_LONG_RUN : MOST_OF_SHORT_RUN))
        thin(annotations, moments, moment_count);
}

static int in_order(const void *left, const void *right)
{
    const struct annotation *a = left, *b = right;
    return !a->name && a->subject != b->subject ? ORDER_OF(a->subject, b->subject)
                                                : ORDER_OF(a->start, b->start);
}

void annotations_finish(struct annotations *annotations, const int64_t *moments,
                        size_t moment_count)
{
    int64_t first, last;
    find_ends(annotations, &first, &last);
    if (annotations->count > MOST_OF_LONG_RUN && last > LONG_RUN)
        thin(annotations, moments, moment_count);
    ARRAY_SORT(annotations->items, annotations->count, in_order);
}

void annotations_free(struct annotations *annotations)
{
    for (size_t i = 0; i < annotations->count; i++)
        free(annotations->items[i].name);
    free(annotations->items);
}
