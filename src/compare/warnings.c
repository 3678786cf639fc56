#include "compare/warnings.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/units.h"
#include "compare/run_names.h"
#include "summary/cost.h"
#include "summary/summary.h"
#include "summary/training.h"

/* Two machines of one kind report slightly different amounts of RAM. */
#define SAME_RAM_SHARE 0.05

/* In a message, these stand for the names of its runs, and for the "s" of several. */
#define RUNS "\1"
#define PLURAL "\2"

/* Runs with the same warning share it. It takes over the message. */
static void warn(struct warnings *warnings, const char *id, size_t run, char *message)
{
    struct warning *warning = NULL;
    for (size_t i = 0; i < warnings->count && !warning; i++)
        if (strcmp(warnings->items[i].message, message) == 0)
            warning = &warnings->items[i];
    if (warning) {
        free(message);
    } else {
        warning = ARRAY_APPEND(warnings->items, warnings->count);
        *warning = (struct warning){id, message};
    }
    *ARRAY_APPEND(warning->runs, warning->run_count) = run;
}

static void name_runs(struct warning *warning)
{
    struct buffer text = {0};
    for (const char *at = warning->message; *at; at++) {
        if (*at == *RUNS)
            run_names_add(&text, warning->runs, warning->run_count);
        else if (*at == *PLURAL)
            buffer_add_text(&text, warning->run_count > 1 ? "s" : "");
        else
            buffer_add(&text, at, 1);
    }
    free(warning->message);
    warning->message = text.data;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Lists each distinct description once, in sorted order, and optionally with its count. */
static void describe_gpus(struct buffer *out, const struct summary *run, bool counts,
                          char *(*describe)(const struct gpu_tally *gpu))
{
    struct gpu_summary devices[MAX_USED_DEVICES];
    char **texts = (char **)alloc_zeroed((run->gpu_count * COUNT_OF(devices) + 1) * sizeof *texts);
    size_t count = 0;
    FOR_EACH_GPU (gpu, run)
        if (summary_is_about(run, gpu) ||
            (run->absence == ABSENCE_OUTSIDE && gpu->tally->facts.uuid))
            for (size_t i = gpu_summary_devices(gpu, devices); i-- > 0;)
                count += (texts[count] = describe(devices[i].tally)) != NULL;
    qsort((void *)texts, count, sizeof *texts, by_text);
    for (size_t first = 0, last; first < count; first = last) {
        for (last = first + 1; last < count && strcmp(texts[last], texts[first]) == 0;)
            last++;
        buffer_add_text(out, first > 0 ? " + " : "");
        if (counts && last - first > 1)
            buffer_printf(out, "%zu x ", last - first);
        buffer_add_text(out, texts[first]);
    }
    for (size_t i = 0; i < count; i++)
        free(texts[i]);
    free((void *)texts);
}

static char *model_of(const struct gpu_tally *gpu)
{
    return text_format("%s", gpu->facts.name ? gpu->facts.name : "unknown GPU");
}

static bool lacks_models(const struct summary *run)
{
    return run->tally->run.mode == RUN_IMPORTED && run->gpu_count > 0 &&
           !run->gpus[0].tally->facts.name;
}

static struct quantity count_of_gpus(const struct summary *run)
{
    size_t count = run->absence == ABSENCE_NO_JOB ? run->gpu_count : run->used_gpu_count;
    return count > 0 ? units_counted((double)count, "GPU", "GPUs") : (struct quantity){""};
}

static char *memory_of(const struct gpu_tally *gpu)
{
    int64_t total = gpu->facts.memory_total;
    return total == UNKNOWN ? NULL : alloc_text(units_bytes((double)total).text);
}

static char *power_limit_of(const struct gpu_tally *gpu)
{
    double limit = statistic_max(&gpu->of[METRIC_GPU_POWER_LIMIT]);
    return isnan(limit) ? NULL : alloc_text(units_watts(limit).text);
}

static char *driver_of(const struct gpu_tally *gpu)
{
    return alloc_text(gpu->facts.driver_version);
}

void comparison_name_gpus(struct buffer *out, const struct summary *run)
{
    if (lacks_models(run))
        buffer_add_text(out, count_of_gpus(run).text);
    else
        describe_gpus(out, run, true, model_of);
}

static void add_if_different(struct buffer *out, const char *what, const char *a, const char *b)
{
    if (*a && *b && strcmp(a, b) != 0)
        buffer_printf(out, "%s%s%s in A, %s in " RUNS, out->size ? "; " : "", what, a, b);
}

static void add_gpu_difference(struct buffer *out, const struct summary *const runs[2],
                               const char *what, char *(*describe)(const struct gpu_tally *gpu))
{
    struct buffer texts[2] = {{0}};
    for (size_t i = 0; i < 2; i++) {
        describe_gpus(&texts[i], runs[i], describe == model_of, describe);
        if (describe == model_of && texts[i].size == 0)
            buffer_add_text(&texts[i],
                            runs[i]->absence == ABSENCE_CERTAIN ? "no GPU" : "no known GPU");
    }
    if (runs[0]->absence == ABSENCE_NONE || runs[1]->absence == ABSENCE_NONE ||
        runs[0]->absence == runs[1]->absence)
        add_if_different(out, what, buffer_text(&texts[0]), buffer_text(&texts[1]));
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
}

static void warn_of_hardware(struct warnings *warnings, const struct summary *const runs[2],
                             size_t run)
{
    const struct run_record *a = &runs[0]->tally->run;
    const struct run_record *b = &runs[1]->tally->run;
    struct buffer what = {0};
    if (lacks_models(runs[0]) || lacks_models(runs[1]))
        add_if_different(&what, "", count_of_gpus(runs[0]).text, count_of_gpus(runs[1]).text);
    else
        add_gpu_difference(&what, runs, "", model_of);
    add_gpu_difference(&what, runs, "GPU memory ", memory_of);
    add_gpu_difference(&what, runs, "power limit ", power_limit_of);
    if (a->cpu_count > 0 && b->cpu_count > 0)
        add_if_different(&what, "", units_counted((double)a->cpu_count, "core", "cores").text,
                         units_counted((double)b->cpu_count, "core", "cores").text);
    double ram_a = number_or_nan(a->host_memory), ram_b = number_or_nan(b->host_memory);
    if (fabs(ram_a - ram_b) > SAME_RAM_SHARE * ram_a)
        add_if_different(&what, "RAM ", units_bytes(ram_a).text, units_bytes(ram_b).text);
    if (what.size > 0)
        warn(warnings, "hardware-differs", run,
             text_format("The hardware differs: %s.", what.data));

    buffer_resize(&what, 0);
    add_gpu_difference(&what, runs, "", driver_of);
    if (what.size > 0)
        warn(warnings, "driver-differs", run, text_format("The driver differs: %s.", what.data));
    buffer_free(&what);
}

static void warn_of_run(struct warnings *warnings, const struct summary *summary, size_t run)
{
    const struct tally *tally = summary->tally;
    if (recording_flaw(tally))
        warn(warnings, "incomplete", run,
             text_format("Recording %s %s, so its figures cover only part of the run.",
                         run_name(run).text, recording_flaw(tally)));
    if (end_is_failure(&tally->end))
        warn(
            warnings, "run-failed", run,
            alloc_text("Run" PLURAL " " RUNS " did not exit with 0, and may have done less work."));
    bool is_shared = false;
    FOR_EACH_GPU (gpu, summary)
        is_shared |= gpu->use == GPU_USED && gpu->is_shared;
    if (is_shared)
        warn(warnings, "gpu-shared", run,
             alloc_text("Run" PLURAL " " RUNS " shared a GPU with other processes. Utilization and "
                        "energy include theirs, and they may have slowed the job."));
}

static void warn_of_same_run(struct warnings *warnings, const struct summary *const *runs,
                             size_t run)
{
    const char *id = runs[run]->tally->run.id;
    size_t first = 0;
    while (!text_is_same(runs[first]->tally->run.id, id))
        first++;
    if (id && first < run)
        warn(warnings, "same-run", run,
             text_format("%s and " RUNS " are the same run.", run_name(first).text));
}

static void warn_of_no_job(struct warnings *warnings, const struct summary *const *runs,
                           size_t count)
{
    bool has_job = false;
    for (size_t run = 0; run < count; run++)
        has_job |= runs[run]->absence != ABSENCE_NO_JOB;
    for (size_t run = 0; has_job && run < count; run++)
        if (runs[run]->absence == ABSENCE_NO_JOB && runs[run]->tally->profiles.count == 0)
            warn(warnings, "no-job", run,
                 text_format("Recording %s is of whole devices, not of a job, so the figures are "
                             "those of all processes, on its GPUs and on those that the job used.",
                             run_name(run).text));
}

static void warn_of_counting(struct warnings *warnings, const struct summary *a,
                             const struct summary *b, size_t run)
{
    enum phase_kind steps_a = training_steps(a->tally, ALL_RANKS).kind;
    enum phase_kind steps_b = training_steps(b->tally, ALL_RANKS).kind;
    if (steps_a && steps_b && steps_a != steps_b)
        warn(warnings, "steps-differ", run,
             text_format("Steps were counted differently: %s in A, %s in " RUNS ".",
                         phase_kind_name(steps_a), phase_kind_name(steps_b)));
    double price_a = cost_compute(a).price, price_b = cost_compute(b).price;
    if (price_a < price_b || price_a > price_b)
        warn(warnings, "prices-differ", run,
             text_format("A GPU-hour costs %.15g in A and %.15g in " RUNS
                         "; --price sets one for all.",
                         price_a, price_b));
}

struct warnings comparison_warnings(const struct summary *const *runs, size_t count)
{
    struct warnings warnings = {0};
    for (size_t run = 1; run < count; run++) {
        warn_of_hardware(&warnings, (const struct summary *[]){runs[0], runs[run]}, run);
        warn_of_same_run(&warnings, runs, run);
    }
    warn_of_no_job(&warnings, runs, count);
    for (size_t run = 0; run < count; run++)
        warn_of_run(&warnings, runs[run], run);
    for (size_t run = 1; run < count; run++)
        warn_of_counting(&warnings, runs[0], runs[run], run);
    for (size_t i = 0; i < warnings.count; i++)
        name_runs(&warnings.items[i]);
    return warnings;
}

void warnings_free(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++) {
        free(warnings->items[i].message);
        free(warnings->items[i].runs);
    }
    free(warnings->items);
}
