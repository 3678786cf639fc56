#include "unread.h"

/* The hooks may take 0.5 % of a step. The readings get what the wrappers leave, within limits. */
#define SHARE_OF_HOOKS 0.005
#define WRAPPERS_TIME (100.0 * MICROSECOND) /* in a step, with cold caches */
#define LEAST_SHARE 0.0005
#define MOST_SHARE 0.003
#define LONGEST_GAP SECOND

/*
 * A gap is at most one in so many of the steps so far. So the first steps, where most peaks lie,
 * are all read, and even a short run has readings all along it, which finding a leak needs.
 */
#define STEPS_PER_UNREAD_STEP 64

/* The first evaluation often has the peak, and may come in a step that would go unread. */
#define PAUSES_ALWAYS_READ 64

static bool is_allowed;

static struct steps {
    int64_t count, unread_in_a_row, pause_count;
    bool is_unread; /* the present step */
    int64_t start;
    int64_t reading_time, earlier_reading_time; /* in this step, and in the last that was read */
    int64_t gap, next_read;                     /* from the start of one read step to the next */
} steps;

static struct phases {
    int64_t boundaries;
    int open[COMPILE];
    bool lacks_bound[COMPILE];
} phases;

void unread_allow(void)
{
    is_allowed = true;
}

void unread_restart_steps(void)
{
    steps = (struct steps){0};
}

void unread_forget_phases(void)
{
    phases = (struct phases){0};
}

bool unread_begin(enum automatic phase)
{
    if (!automatic_is_of_step(phase) && steps.pause_count++ < PAUSES_ALWAYS_READ)
        steps.is_unread = false;
    /* A step that turns out to be long, as one with an evaluation does, is read from then on. */
    if (!steps.is_unread || system_now() - steps.start >= steps.gap)
        return steps.is_unread = false;
    phases.boundaries++;
    phases.open[phase]++;
    return phases.lacks_bound[phase] = true;
}

void unread_end(enum automatic phase)
{
    phases.boundaries++;
    phases.open[phase] -= phases.open[phase] > 0;
    phases.lacks_bound[phase] = true;
}

void unread_add_reading_time(int64_t duration)
{
    steps.reading_time += duration;
}

void unread_end_step(void)
{
    if (!steps.is_unread) {
        /* The smaller of two, so that one interrupted reading does not open a gap. */
        int64_t time = MIN(steps.reading_time, steps.earlier_reading_time);
        double left = SHARE_OF_HOOKS - WRAPPERS_TIME / (double)MAX(system_now() - steps.start, 1);
        steps.gap =
            (int64_t)MIN((double)time / CLAMP(left, LEAST_SHARE, MOST_SHARE), (double)LONGEST_GAP);
        steps.next_read = steps.start + steps.gap;
        steps.earlier_reading_time = steps.reading_time;
        steps.reading_time = 0;
    }
    steps.unread_in_a_row = steps.is_unread ? steps.unread_in_a_row + 1 : 0;
    steps.count++;
    steps.start = system_now();
    steps.is_unread = is_allowed && steps.start < steps.next_read &&
                      steps.unread_in_a_row < steps.count / STEPS_PER_UNREAD_STEP;
}

int64_t unread_boundaries(void)
{
    return phases.boundaries;
}

void unread_bound_phases(int64_t boundaries, int64_t peak)
{
    if (peak < 0)
        return;
    /* What another thread has left unread during the reading needs the next one too. */
    phases.boundaries = MAX(phases.boundaries - boundaries, 0);
    for (enum automatic phase = DATA; phase < COMPILE; phase++) {
        if (phases.lacks_bound[phase]) {
            struct phase_name name = automatic_name(phase);
            lanes_raise_bound(&name, peak);
            phases.lacks_bound[phase] = phases.open[phase] > 0 || phases.boundaries > 0;
        }
    }
}
