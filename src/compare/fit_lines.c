/*
 * Each phase's peak is taken to be a straight line in the tag, and the first line to reach the
 * GPU's room decides. The highest peak alone would mislead: at small batches it is often the
 * optimizer's, which does not grow, while the backward pass will overtake it.
 */
#include "compare/fit.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "compare/run_names.h"
#include "summary/summary.h"
#include "summary/training.h"

/* Smaller growth counts as noise. The allocator counts exactly, and the driver in blocks. */
#define LEAST_ALLOCATOR_GROWTH 0.001
#define LEAST_DRIVER_GROWTH 0.01
#define LEAST_DRIVER_GROWTH_BYTES (32.0 * MIB)
#define ASSUMED_OUTSIDE (1.0 * GIB)
#define LARGE_POOL_SHARE 0.5

enum { SMALL, LARGE };

struct fitting {
    struct fit *fit;
    const struct summary *runs[2]; /* SMALL and LARGE */
    double values[2];
    struct allocator_summary memory[2];
    double safe_room, whole_room; /* for what the lines measure */
    double outside_per_unit;
    bool has_grown;
};

static double slope_of(const struct fitting *fitting, double small, double large)
{
    return (large - small) / (fitting->values[LARGE] - fitting->values[SMALL]);
}

static bool is_growth(const struct fit *fit, double small, double large)
{
    double least = fit->is_by_allocator
                       ? LEAST_ALLOCATOR_GROWTH * large
                       : MAX(LEAST_DRIVER_GROWTH * large, LEAST_DRIVER_GROWTH_BYTES);
    return large - small > least;
}

/* The smaller run's peak may have been up to small_at_most, which gives the flattest line. */
static void add_line(struct fitting *fitting, const char *phase, double small, double small_at_most,
                     double large)
{
    struct fit *fit = fitting->fit;
    if (!is_growth(fit, small, large))
        return;
    double from = fitting->values[LARGE], slope = slope_of(fitting, small, large);
    double low = from + (fitting->safe_room - large) / (slope + fitting->outside_per_unit);
    if (low < fit->low) {
        fit->low = low;
        fit->phase = phase;
        fit->per_unit = slope;
        fit->fixed = large - slope * from;
    }
    if (large > small_at_most)
        fit->high = MIN(fit->high, from + (fitting->whole_room - large) /
                                              slope_of(fitting, small_at_most, large));
    fitting->has_grown = true;
}

static void add_phase_lines(struct fitting *fitting)
{
    size_t counts[2];
    struct phase_summary *small = training_phases(fitting->runs[SMALL]->tally, ALL_RANKS, counts);
    struct phase_summary *large =
        training_phases(fitting->runs[LARGE]->tally, ALL_RANKS, counts + 1);
    for (const struct phase_summary *a = small; a < small + counts[SMALL]; a++) {
        for (const struct phase_summary *b = large; b < large + counts[LARGE]; b++) {
            if (a->facts->kind != b->facts->kind || strcmp(a->facts->name, b->facts->name) != 0)
                continue;
            /* Two lower bounds are levels at the same edge of the phase, and so on one line. */
            bool is_exact = !(b->peak_at_most > b->peak.value);
            add_line(fitting, a->facts->name, a->peak.value,
                     is_exact ? larger_known(a->peak.value, a->peak_at_most) : a->peak.value,
                     b->peak.value);
        }
    }
    free(small);
    free(large);
}

/* The smallest of the job's GPUs or MIG instances. */
static bool find_capacity(struct fit *fit, const struct summary *run, const char *name)
{
    const struct allocator_tally *allocator = training_memory(run->tally, ALL_RANKS).tally;
    const struct gpu_record *named =
        summary_gpu_with(run, allocator ? allocator->facts.gpu_uuid : NULL);
    const struct gpu_tally *smallest = NULL;
    struct gpu_summary devices[MAX_USED_DEVICES];
    FOR_EACH_GPU (gpu, run) {
        bool counts = gpu->use == GPU_USED || &gpu->tally->facts == named;
        for (size_t i = counts ? gpu_summary_devices(gpu, devices) : 0; i-- > 0;)
            if (!smallest || devices[i].tally->facts.memory_total < smallest->facts.memory_total)
                smallest = devices[i].tally;
    }
    if (!smallest)
        return fit_refuse(fit, "no-memory",
                          "run %s was not seen on a GPU; `gputime show` says why, and `gputime "
                          "doctor` checks the machine",
                          name);
    if (smallest->facts.memory_total <= 0 || smallest->facts.mig_instances > 0)
        return fit_refuse(fit, "no-capacity",
                          "the room on run %s's GPU is not known (unified memory, or a MIG "
                          "instance that was not seen); compare "
                          "the peaks in the table with what the job may take",
                          name);
    fit->capacity = (double)smallest->facts.memory_total;
    fit->others = smallest->of[METRIC_OTHERS_MEMORY].bin.max;
    fit->spare = FIT_SPARE_SHARE * fit->capacity;
    return true;
}

static bool is_same_level(double a, double b)
{
    return fabs(a - b) <= LEAST_DRIVER_GROWTH * MAX(a, b);
}

/* Outside the allocator are the CUDA context, libraries' buffers and the job's other processes. */
static void allow_for_outside(struct fitting *fitting)
{
    struct fit *fit = fitting->fit;
    double outside[2];
    for (size_t i = 0; i < 2; i++) {
        outside[i] =
            summary_highest_device_peak(fitting->runs[i]) - fitting->memory[i].reserved.value;
        /* The driver's figure can miss a brief peak. */
        outside[i] = outside[i] >= 0 ? outside[i] : (double)NAN;
    }
    fit->outside = larger_known(outside[SMALL], outside[LARGE]);
    if (isnan(fit->outside))
        text_list_printf(
            &fit->notes,
            "Memory outside the allocator was not measured, so the low end assumes %s.",
            units_bytes(ASSUMED_OUTSIDE).text);
    if (outside[LARGE] - outside[SMALL] > LEAST_DRIVER_GROWTH_BYTES) {
        fitting->outside_per_unit = slope_of(fitting, outside[SMALL], outside[LARGE]);
        text_list_printf(&fit->notes,
                         "Memory outside the allocator grew too, which the low end allows for.");
    }
    fitting->safe_room -= isnan(fit->outside) ? ASSUMED_OUTSIDE : fit->outside;
    if (!isnan(fit->outside))
        fitting->whole_room -= outside[SMALL] < fit->outside ? outside[SMALL] : fit->outside;
}

/* JAX and TensorFlow take a pool at the start, and never go beyond it. */
static void allow_for_pool(struct fitting *fitting)
{
    struct fit *fit = fitting->fit;
    const char *framework = fitting->memory[LARGE].tally->facts.framework;
    bool is_told = !isnan(fitting->memory[LARGE].reserved.value);
    double held[2];
    for (size_t i = 0; i < 2; i++)
        held[i] = is_told ? fitting->memory[i].reserved.value
                          : fitting->runs[i]->peak_single_memory.value;
    if (!framework || text_starts_with(framework, "PyTorch") ||
        !is_same_level(held[SMALL], held[LARGE]))
        return;
    fit->pool = held[LARGE];
    double safe = (1 - FIT_SPARE_SHARE) * fit->pool - (is_told ? 0 : ASSUMED_OUTSIDE);
    if (safe < fitting->safe_room) {
        fitting->safe_room = safe;
        fit->spare = FIT_SPARE_SHARE * fit->pool;
    }
    /* A small pool may be one that grows on demand, so it sets no upper limit. */
    bool is_final = fit->pool >= LARGE_POOL_SHARE * fit->capacity;
    if (is_final)
        fitting->whole_room = MIN(fitting->whole_room, fit->pool);
    text_list_printf(
        &fit->notes, "%.40s took %s in each run, and %s within that pool.%s", framework,
        units_bytes(fit->pool).text, is_final ? "the range stays" : "the low end stays",
        text_starts_with(framework, "JAX") ? " XLA_PYTHON_CLIENT_MEM_FRACTION sets it." : "");
}

static bool add_lines(struct fitting *fitting)
{
    struct fit *fit = fitting->fit;
    double peaks[2];
    for (size_t i = 0; i < 2; i++) {
        peaks[i] = fit->is_by_allocator ? fitting->memory[i].allocated.value
                                        : fitting->runs[i]->peak_single_memory.value;
        if (!(peaks[i] > 0))
            return fit_refuse(fit, "no-memory",
                              "the run with %.100s=%.15g has no figure for GPU memory; `gputime "
                              "show` says why",
                              fit->tag, fitting->values[i]);
    }
    if (fit->is_by_allocator) {
        allow_for_outside(fitting);
        allow_for_pool(fitting);
        add_phase_lines(fitting);
    } else {
        text_list_printf(
            &fit->notes,
            "The driver's peaks include the framework's cache, which may be larger than "
            "needed, so more may fit. The hooks give the allocator's figures.");
    }
    add_line(fitting, NULL, peaks[SMALL], peaks[SMALL], peaks[LARGE]);
    if (fitting->has_grown && !is_growth(fit, peaks[LARGE], peaks[SMALL]))
        return true;
    if (!fit->is_by_allocator && is_same_level(peaks[SMALL], peaks[LARGE]) &&
        peaks[LARGE] >= LARGE_POOL_SHARE * fit->capacity)
        return fit_refuse(fit, "preallocated",
                          "the runs held %s, as when JAX or TensorFlow takes its memory at the "
                          "start; record them with the hooks on, or with "
                          "XLA_PYTHON_CLIENT_PREALLOCATE=false or TF_FORCE_GPU_ALLOW_GROWTH=true",
                          units_bytes(peaks[LARGE]).text);
    return fit_refuse(fit, "no-growth",
                      "memory did not grow with %.100s: %s at %.15g and %s at %.15g; a tag is only "
                      "a label, so check that the job got each value, or use values further apart",
                      fit->tag, units_bytes(peaks[SMALL]).text, fitting->values[SMALL],
                      units_bytes(peaks[LARGE]).text, fitting->values[LARGE]);
}

double fit_rounded_down(const struct fit *fit, double value)
{
    double parts = fit->are_values_whole ? 1 : 1000;
    return (double)(int64_t)(CLAMP(value, 0, 1e15) * parts + 1e-6) / parts;
}

static void finish(const struct fitting *fitting, const struct fit_run *a, const struct fit_run *b)
{
    struct fit *fit = fitting->fit;
    /* The second run did fit, and so did the first if its GPUs were no larger. */
    bool a_counts = true;
    struct gpu_summary devices[MAX_USED_DEVICES];
    FOR_EACH_GPU (gpu, a->summary)
        for (size_t i = gpu->use == GPU_USED ? gpu_summary_devices(gpu, devices) : 0; i-- > 0;)
            a_counts &= number_or_nan(devices[i].tally->facts.memory_total) <= fit->capacity;
    double proven = a_counts ? fitting->values[LARGE] : b->value;
    fit->low = MAX(fit_rounded_down(fit, fit->low), proven);
    fit->high = MAX(fit_rounded_down(fit, fit->high), fit->low);
}

bool fit_lines(struct fit *fit, const struct fit_run *a, const struct fit_run *b)
{
    fit->low = fit->high = (double)INFINITY;
    fit->pool = fit->outside = (double)NAN;
    if (!find_capacity(fit, b->summary, run_name(b->place).text))
        return false;
    struct fitting fitting = {
        .fit = fit,
        .safe_room = fit->capacity - fit->spare - fit->others,
        .whole_room = fit->capacity,
    };
    for (size_t place = SMALL; place <= LARGE; place++) {
        const struct fit_run *run = (a->value < b->value) == (place == SMALL) ? a : b;
        fitting.runs[place] = run->summary;
        fitting.values[place] = run->value;
        fitting.memory[place] = training_memory(run->summary->tally, ALL_RANKS);
    }
    /* A process without the hooks is only in the driver's figures. */
    fit->is_by_allocator =
        fitting.memory[SMALL].allocated.value > 0 && fitting.memory[LARGE].allocated.value > 0 &&
        !training_lacks_hooks(a->summary->tally) && !training_lacks_hooks(b->summary->tally);
    if (!add_lines(&fitting))
        return false;
    finish(&fitting, a, b);
    return true;
}
