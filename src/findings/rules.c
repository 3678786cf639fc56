#include "findings/rules.h"

#include "base/alloc.h"

struct finding *findings_add(struct findings *findings, enum finding_id id, enum severity severity,
                             int64_t time)
{
    struct finding *finding = ARRAY_APPEND(findings->items, findings->count);
    *finding = (struct finding){id, severity, .time = time, .rank = UNKNOWN, .gpu = UNKNOWN};
    return finding;
}

bool findings_include(const struct findings *findings, enum finding_id id)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].id == id)
            return true;
    return false;
}

bool findings_explain_waiting(const struct findings *findings)
{
    for (const struct finding *at = findings->items; at < findings->items + findings->count; at++)
        if ((at->id == FINDING_INPUT_BOUND || at->id == FINDING_STRAGGLER) &&
            at->severity > SEVERITY_NOTE)
            return true;
    return false;
}

bool process_has_succeeded(const struct tally *tally, int64_t pid)
{
    return tally->end.exit_code == 0 && pid == tally->run.pid;
}

void finding_name_rank(struct finding *finding, const struct tally *tally, int64_t rank)
{
    finding->rank = rank;
    if (rank > 0 || (rank == 0 && (tally->loop.rank_count > 1 ||
                                   (tally->run.mode == RUN_IMPORTED && tally->profiles.count > 1))))
        buffer_printf(&finding->message, " on rank %" PRId64, rank);
}

struct utilization loop_utilization(const struct summary *summary)
{
    double sum = 0, least = 100;
    FOR_EACH_GPU (at, summary) {
        if (at->use != GPU_USED)
            continue;
        double busy = loop_mean(&at->run->loop, &at->tally->evidence.utilization);
        sum += busy;
        least = MIN(least, busy);
    }
    if (summary->used_gpu_count == 0 || isnan(sum))
        return (struct utilization){(double)NAN, (double)NAN};
    return (struct utilization){sum / (double)summary->used_gpu_count, least};
}
