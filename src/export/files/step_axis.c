#include "export/files/step_axis.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "export/files/source.h"
#include "os/os.h"

/* TensorBoard shows a random thousand of a longer curve's points, which would lose the peaks. */
#define MOST_POINTS 1000

struct steps {
    int64_t rank, kind;
    struct step_end *ends;
    size_t count;
};

static void take_count(struct export_file *file, const struct flat_record *flat)
{
    struct steps *steps = file->state;
    if (!phase_counts_steps(flat->phase_kind) || !(flat->point->value > 0))
        return;
    int order = flat->rank != steps->rank ? ORDER_OF(flat->rank, steps->rank)
                                          : ORDER_OF(flat->phase_kind, steps->kind);
    if (order < 0) {
        free(steps->ends);
        *steps = (struct steps){flat->rank, flat->phase_kind};
    }
    struct step_end last = steps->count ? steps->ends[steps->count - 1] : (struct step_end){0};
    if (order <= 0)
        *ARRAY_APPEND(steps->ends, steps->count) =
            (struct step_end){MAX(flat->end, last.time), last.count + flat->point->value};
}

static const struct export_format counting = {.add_flat = take_count};

static void add_end(struct export_selection *selection, struct step_end end)
{
    *ARRAY_APPEND(selection->step_ends, selection->step_end_count) = end;
}

static void choose_steps(struct export_selection *selection, const struct steps *steps)
{
    const struct step_end *first = steps->ends, *end = first + steps->count;
    while (first < end && first->time <= selection->from)
        first++;
    while (end > first && end[-1].time > selection->to)
        end--;
    size_t stride = selection->has_every ? 1 : (size_t)(end - first) / (MOST_POINTS - 1) + 1;
    for (const struct step_end *at = first; at < end; at++) {
        int64_t before = selection->step_ends[selection->step_end_count - 1].time;
        bool is_due = (size_t)(at - first) % stride == 0 && at->time - before >= selection->every;
        if (at->time > before && (is_due || at == end - 1))
            add_end(selection, *at);
    }
}

static void choose_seconds(struct export_selection *selection, int64_t duration)
{
    int64_t end = MIN(duration, selection->to), time = selection->from;
    int64_t least = selection->has_every ? selection->every : (end - time) / (MOST_POINTS - 1);
    int64_t length = MAX((least + SECOND - 1) / SECOND, 1) * SECOND;
    while (time < end) {
        time = next_on_grid(0, length, time);
        add_end(selection, (struct step_end){MIN(time, end), seconds_of(time)});
    }
}

bool step_axis_choose(struct export_file *file, struct export_source *source, struct error *err)
{
    struct export_selection *selection = &file->selection;
    if (!os_file_status(source->path).is_regular && os_file_status(source->path).exists)
        return error_set(err, "this format reads a recording twice, so %s must be a file",
                         source->path);
    struct steps steps = {INT64_MAX};
    struct export_file trial = export_file_start(&counting);
    trial.selection = (struct export_selection){.metrics[METRIC_STEP_COUNT] = true, .to = NEVER};
    trial.state = &steps;
    bool ok = export_source_read(source, &trial, err);

    add_end(selection, (struct step_end){selection->from});
    if (steps.count > 0)
        choose_steps(selection, &steps);
    else
        choose_seconds(selection, trial.newest_time);
    if (steps.count == 0)
        buffer_add_text(&file->remark, "the run has no steps, so the curves are against seconds");
    selection->to = selection->step_ends[selection->step_end_count - 1].time;
    free(steps.ends);
    return ok && (selection->step_end_count > 1 ||
                  error_set(err, "no %s between --from and --to, and the run lasts %s",
                            steps.count ? "step ends" : "reading lies",
                            units_duration(seconds_of(trial.newest_time)).text));
}
