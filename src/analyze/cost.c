#include "analyze/cost.h"

struct cost cost_draw(const struct summary *summary)
{
    int64_t price = summary->tally->run.price;
    struct cost cost = {MEASURE_UNKNOWN, MEASURE_UNKNOWN, (double)NAN, MEASURE_UNKNOWN};
    if (price > 0)
        cost.price = (double)price / PRICE_PARTS;
    if (summary->absence != ABSENCE_NONE && summary->absence != ABSENCE_CERTAIN)
        return cost;

    double count = (double)summary->used_gpu_count;
    bool count_is_unsure = summary->attribution > ATTRIBUTION_PROCESS;
    struct measure busy = {0};
    for (const struct gpu_summary *gpu = summary->gpus; gpu < summary->gpus + summary->gpu_count;
         gpu++) {
        /* A GPU that could never be opened was not the job's to use either. */
        count_is_unsure |= gpu->use == GPU_USE_UNKNOWN && gpu->tally->facts.uuid;
        if (gpu->use == GPU_USED) {
            busy.value += gpu->utilization.value;
            busy.is_estimate |= gpu->utilization.is_estimate;
        }
    }
    cost.gpu_hours = (struct measure){count * summary->extent.seconds / 3600, count_is_unsure};
    cost.amount = (struct measure){cost.gpu_hours.value * cost.price, count_is_unsure};
    if (count > 0)
        cost.idle_percent =
            (struct measure){100 - busy.value / count, busy.is_estimate || count_is_unsure};
    return cost;
}
