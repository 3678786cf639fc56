#include "doctor/checkup.h"

#include <stdlib.h>

#include "os/progress.h"

/* Long enough for two turns of the slowest readings. */
#define TRIAL (2200 * MILLISECOND)

/* Without persistence mode, each GPU takes 1.5 s to open. */
#define LONGEST_START (20 * SECOND)

/* Enough to open a context on each of many GPUs. Only a driver that hangs takes so long. */
#define LONGEST_ACCURACY_TRIAL (90 * SECOND)

void checkup_conclude(struct checkup *checkup, const char *id, enum verdict verdict)
{
    static const char *const words[] = {"ok", "note", "failed"};
    const char *message = buffer_text(&checkup->sentence);
    checkup->has_failed |= verdict == VERDICT_FAILED;
    if (checkup->json) {
        json_open(checkup->json, NULL, '{');
        json_text(checkup->json, "id", id);
        json_text(checkup->json, "status", words[verdict]);
        json_text(checkup->json, "message", message);
        json_close(checkup->json, '}');
    } else {
        char *lead = text_format("%-8s", words[verdict]);
        text_paragraph(&checkup->out, &checkup->style, lead,
                       verdict == VERDICT_FAILED ? EMPHASIS_WARNING : EMPHASIS_FAINT, message);
        free(lead);
    }
    buffer_resize(&checkup->sentence, 0);
}

static void follow_accuracy(struct checkup *checkup, const struct record *record)
{
    struct accuracy *accuracy = checkup->accuracy;
    /* The load starts after the first readings, which show the GPUs without it, as for a job. */
    if (record->type == RECORD_ROW && record->row.gpu != NOBODY) {
        accuracy_take(accuracy, &checkup->tally, &record->row);
        accuracy_start(accuracy);
    }
    if (atomic_load(&accuracy->is_over) && checkup->tally.gpus[0])
        checkup->plan.detach_at =
            MIN(checkup->plan.detach_at, os_now() + (accuracy->ok ? 0 : TRIAL));
}

static void take(void *context, const struct record *record)
{
    struct checkup *checkup = context;
    tally_take(&checkup->tally, record);
    bool is_problem = record->type == RECORD_EVENT && record->event.kind == EVENT_PROBLEM;
    if (is_problem && !checkup->tally.gpus[0])
        checkup->plan.detach_at = 0;
    if (record->type == RECORD_GPU)
        checkup->plan.detach_at = os_now() + (checkup->accuracy ? LONGEST_ACCURACY_TRIAL : TRIAL);
    if (checkup->accuracy)
        follow_accuracy(checkup, record);
}

static void show_progress(void *context)
{
    const struct checkup *checkup = context;
    progress_tell(checkup->accuracy ? "measuring a known load" : "trying a recording", NAN);
}

void checkup_run_trial(struct checkup *checkup)
{
    checkup->plan.detach_at = checkup->plan.start + LONGEST_START;
    tree_open(&checkup->plan.tree, os_own_pid(), false);
    os_watch_open(&checkup->plan.watch, os_own_pid());
    tally_start(&checkup->tally);
    checkup->tally.end =
        recorder_run(&checkup->plan, -1, &(struct recorder_output){{take, checkup}, show_progress});
}
