#include "load/accuracy.h"

#include <string.h>

#include "base/alloc.h"
#include "os/os.h"

/* Each stage's ends are left out: a card's utilization reading may look back a whole second. */
#define LEAD SECOND
#define TAIL (400 * MILLISECOND)

/* Short, so that a part of one in the window is worth under a point; no divisor of a bin. */
#define PERIOD (70 * MILLISECOND)

#define UTILIZATION_TOLERANCE 5.0
#define MEMORY_TOLERANCE (32.0 * MIB)

static const struct stage {
    struct wave wave;
    int64_t memory;
} stages[ACCURACY_STAGES] = {
    {{0, PERIOD, LEAD + 600 * MILLISECOND + TAIL}, 0},
    {{0.3, PERIOD, LEAD + 2 * SECOND + TAIL}, 512 * MIB},
    {{1, PERIOD, LEAD + SECOND + TAIL}, 128 * MIB},
};

void accuracy_prepare(struct accuracy *accuracy, const char *chosen, bool is_forced)
{
    accuracy->chosen = chosen;
    accuracy->is_forced = is_forced;
    if (!census_take(&accuracy->census, chosen, &accuracy->err))
        atomic_store(&accuracy->is_over, true);
}

static void play_stages(void *context)
{
    struct accuracy *accuracy = context;
    struct load *load = &accuracy->load;
    struct error *err = &accuracy->err;
    bool ok = load_choose(load, &accuracy->census, accuracy->chosen, accuracy->is_forced, err) &&
              load_open(load, err);
    for (size_t stage = 0; ok && stage < ACCURACY_STAGES; stage++) {
        ok = load_hold(load, (struct memory_amount){stages[stage].memory}, err) &&
             load_play(load, &stages[stage].wave, err);
        for (size_t i = 0; i < load->gpu_count; i++)
            accuracy->outcomes[i][stage] = load->gpus[i].outcome;
    }
    load_close(load);
    accuracy->ok = ok;
    atomic_store(&accuracy->is_over, true);
}

void accuracy_start(struct accuracy *accuracy)
{
    if (accuracy->thread || atomic_load(&accuracy->is_over))
        return;
    accuracy->thread = os_thread_start(play_stages, accuracy);
    if (!accuracy->thread) {
        error_set(&accuracy->err, "cannot start a thread; check `ulimit -u`");
        atomic_store(&accuracy->is_over, true);
    }
}

void accuracy_take(struct accuracy *accuracy, const struct record *record)
{
    const struct row_record *row = &record->row;
    for (unsigned i = 0; record->type == RECORD_ROW && i < row->count; i++) {
        const struct point *point = &row->points[i];
        if (point->metric == METRIC_GPU_UTILIZATION || point->metric == METRIC_JOB_MEMORY)
            *ARRAY_APPEND(accuracy->readings, accuracy->reading_count) = (struct accuracy_reading){
                row->gpu, point->metric, row->start, row->end, point->value};
    }
}

const char *accuracy_failure(const struct accuracy *accuracy)
{
    if (!atomic_load(&accuracy->is_over))
        return accuracy->thread ? "the NVIDIA driver hung under the load; check nvidia-smi"
                                : "no GPU could be read";
    return accuracy->ok ? NULL : accuracy->err.text;
}

const struct gpu_tally *accuracy_find_gpu(const struct tally *tally, const struct loaded_gpu *gpu)
{
    for (size_t number = 0; number < MAX_GPUS; number++) {
        const struct gpu_tally *seen = tally->gpus[number];
        if (seen && seen->facts.uuid && strcmp(seen->facts.uuid, gpu->facts.uuid) == 0)
            return seen;
    }
    return NULL;
}

/* NAN unless the readings cover half of the stage's middle. */
static double mean_during(const struct accuracy *accuracy, int64_t gpu, enum metric_id metric,
                          const struct wave_outcome *stage, int64_t start)
{
    int64_t from = stage->start - start + LEAD, to = stage->end - start - TAIL, covered = 0;
    double integral = 0;
    for (size_t i = 0; i < accuracy->reading_count; i++) {
        const struct accuracy_reading *reading = &accuracy->readings[i];
        int64_t overlap = MIN(reading->end, to) - MAX(reading->start, from);
        if (reading->gpu == gpu && reading->metric == metric && overlap > 0) {
            integral += reading->value * (double)overlap;
            covered += overlap;
        }
    }
    return 2 * covered > to - from ? integral / (double)covered : (double)NAN;
}

void accuracy_compare(const struct accuracy *accuracy, size_t place, const struct tally *tally,
                      int64_t start, struct accuracy_comparison comparisons[ACCURACY_COMPARISONS])
{
    const struct wave_outcome *outcomes = accuracy->outcomes[place];
    const struct gpu_tally *seen = accuracy_find_gpu(tally, &accuracy->load.gpus[place]);
    int64_t gpu = seen ? seen->facts.number : NOBODY;
    for (size_t i = 0; i < ACCURACY_STAGES; i++)
        *comparisons++ = (struct accuracy_comparison){
            METRIC_GPU_UTILIZATION, 100 * stages[i].wave.duty,
            mean_during(accuracy, gpu, METRIC_GPU_UTILIZATION, &outcomes[i], start),
            UTILIZATION_TOLERANCE, wave_busy_percent(&outcomes[i])};
    double context = mean_during(accuracy, gpu, METRIC_JOB_MEMORY, &outcomes[0], start);
    for (size_t i = 1; i < ACCURACY_STAGES; i++)
        *comparisons++ = (struct accuracy_comparison){
            METRIC_JOB_MEMORY, (double)stages[i].memory,
            mean_during(accuracy, gpu, METRIC_JOB_MEMORY, &outcomes[i], start) - context,
            MEMORY_TOLERANCE, (double)stages[i].memory};
}
