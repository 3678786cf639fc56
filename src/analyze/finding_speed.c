/* What the steps wait for: data, or another rank. */
#include <stdlib.h>

#include "analyze/finding_rules.h"

/* Less is within what a busy machine adds, unless an idle GPU confirms it. */
#define LEAST_WAIT (5.0 * MILLISECOND)
#define LEAST_WAIT_OF_A_GPU (1.0 * MILLISECOND)
#define BUSY_GPU_PERCENT 70
#define FAST_DISK (10.0 * MIB)

struct judged_ranks {
    const struct rank_evidence *items[MAX_JUDGED_RANKS];
    size_t count;
};

static struct judged_ranks judged_ranks(const struct evidence *evidence)
{
    struct judged_ranks ranks = {0};
    for (size_t i = 0; i < evidence->rank_count; i++) {
        const struct rank_evidence *rank = &evidence->ranks[i];
        if (rank->step_count >= FEWEST_JUDGED_STEPS &&
            rank->regular_count >= FEWEST_JUDGED_STEPS / 2 && rank->regular_time > 0)
            ranks.items[ranks.count++] = rank;
    }
    return ranks;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return a < b ? -1 : a > b;
}

/* The median, over all ranks but one, of the medians of one of their histograms. */
static double typical(const struct judged_ranks *ranks, const struct rank_evidence *but,
                      size_t histogram_offset)
{
    double values[MAX_JUDGED_RANKS];
    size_t count = 0;
    for (size_t i = 0; i < ranks->count; i++)
        if (ranks->items[i] != but)
            values[count++] =
                histogram_median((const void *)((const char *)ranks->items[i] + histogram_offset));
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

#define OTHERS(histogram) typical(&ranks, slow, offsetof(struct rank_evidence, histogram))

static bool keep_pace(const struct judged_ranks *ranks, const struct rank_evidence *with)
{
    double step = histogram_median(&with->step);
    for (size_t i = 0; i < ranks->count; i++) {
        const struct rank_evidence *rank = ranks->items[i];
        if (fabs(histogram_median(&rank->step) - step) > step / 5 ||
            llabs(rank->step_count - with->step_count) > 2 + with->step_count / 20)
            return false;
    }
    return true;
}

/*
 * Ranks in step all take equally long. The healthy ones spend the difference waiting in backward's
 * collectives, so the culprit is the one that waits least.
 */
void find_straggler(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    struct judged_ranks ranks = judged_ranks(&tally->evidence);
    const struct rank_evidence *slow = ranks.items[0];
    for (size_t i = 1; i < ranks.count; i++)
        if (histogram_median(&ranks.items[i]->in_backward_and_update) <
            histogram_median(&slow->in_backward_and_update))
            slow = ranks.items[i];
    if (ranks.count < 2 || !keep_pace(&ranks, slow))
        return;
    double step = histogram_median(&slow->step), least = MAX(step / 10, LEAST_WAIT);
    double late = histogram_median(&slow->outside_them) - OTHERS(outside_them);
    double others_wait =
        OTHERS(in_backward_and_update) - histogram_median(&slow->in_backward_and_update);
    if (histogram_quantile(&slow->outside_them, 0.2) - OTHERS(outside_them) <= least ||
        others_wait <= least)
        return;

    /* On a GPU, a rank that alone reads a result waits for its own kernels outside backward. */
    double in_data = histogram_median(&slow->in_data) - OTHERS(in_data);
    bool is_loader = in_data > late / 2, is_doubtful = !is_loader && slow->has_phase_memory;
    struct finding *finding =
        findings_add(findings, FINDING_STRAGGLER, is_doubtful ? SEVERITY_NOTE : SEVERITY_WARNING,
                     slow->regular_start);
    finding->rank = slow->rank;
    buffer_printf(&finding->message,
                  "Rank %" PRId64
                  " %s the others up: it reaches backward %s later in a step of %s, "
                  "and they wait %s longer there.",
                  slow->rank, is_doubtful ? "may hold" : "holds", LASTING(late), LASTING(step),
                  LASTING(others_wait));
    if (is_loader)
        buffer_printf(&finding->message, " It loses %s of that waiting for data.",
                      LASTING(MIN(in_data, late)));
    if (is_doubtful)
        buffer_add_text(&finding->message, " These are host times, so it may only be the one rank "
                                           "that waits for its GPU, in .item() for example.");
    buffer_add_text(&finding->advice,
                    is_loader ? "Check that rank's share of the data, its storage and its cores."
                              : "Look for work that only it does (logging, checks), larger "
                                "batches, or a slower or shared GPU or core.");
}

static double data_share(const struct rank_evidence *rank)
{
    return rank->regular_data / rank->regular_time;
}

static int by_data_share(const void *left, const void *right)
{
    double a = data_share(*(const struct rank_evidence *const *)left);
    double b = data_share(*(const struct rank_evidence *const *)right);
    return a < b ? -1 : a > b;
}

static void advise_on_cores(struct buffer *advice, const struct tally *tally, const char *more)
{
    double cores = evidence_mean(&tally->evidence, &tally->evidence.cores);
    double spare = number_or_nan(tally->run.cpu_count) - cores;
    if (spare >= 1)
        buffer_printf(advice, "%s: the job leaves %.0f of its %" PRId64 " cores unused.", more,
                      (double)(int64_t)MIN(spare, 1e9), tally->run.cpu_count);
    else if (spare < 1)
        buffer_add_text(advice, "The cores are all in use: get more, prepare the samples "
                                "beforehand, or move the transforms to the GPU.");
    else
        buffer_printf(advice, "%s.", more);
}

static void explain_loader(struct finding *finding, const struct tally *tally)
{
    const struct evidence *evidence = &tally->evidence;
    double workers = statistic_max(&tally->host[METRIC_LOADER_WORKERS]);
    double running = evidence_mean(evidence, &evidence->workers_running);
    double read = evidence_mean(evidence, &evidence->disk_read);
    struct quantity who = units_counted(workers, "loader worker is", "loader workers are");
    if (running >= 70) {
        buffer_printf(&finding->message,
                      " The %s busy %.0f %% of the time, so the workers are the limit.", who.text,
                      running);
        advise_on_cores(&finding->advice, tally, "Try more workers");
    } else if (running <= 35) {
        buffer_printf(&finding->message,
                      " The %s busy only %.0f %% of the time, so storage or the "
                      "network is the likely limit",
                      who.text, running);
        buffer_printf(&finding->message, read >= FAST_DISK ? " (%s/s read)." : ".", BYTES(read));
        buffer_add_text(&finding->advice, "Copy the data to a local disk, pack small files "
                                          "together, or overlap more reads with more workers.");
    } else if (isnan(workers) &&
               tally->host[METRIC_TREE_PROCESSES].max <= (double)evidence->rank_count + 1) {
        buffer_add_text(&finding->message,
                        " The loader has no workers, so the loop makes each batch itself.");
        advise_on_cores(&finding->advice, tally, "Give the DataLoader workers (num_workers)");
    } else {
        buffer_add_text(&finding->advice, "Try more workers (num_workers), lighter transforms, or "
                                          "faster storage.");
    }
}

void find_input_bound(struct findings *findings, const struct summary *summary)
{
    struct judged_ranks ranks = judged_ranks(&summary->tally->evidence);
    if (ranks.count == 0)
        return;
    /* The middle rank, since a single slow loader is a straggler. */
    qsort((void *)ranks.items, ranks.count, sizeof(const void *), by_data_share);
    const struct rank_evidence *rank = ranks.items[(ranks.count - 1) / 2];
    double share = data_share(rank), wait = rank->regular_data / (double)rank->regular_count;
    double busy = loop_utilization(summary);
    /* Queued kernels may keep the GPU busy while the host waits. */
    bool matters = isnan(busy)
                       ? share >= 0.2 && wait >= LEAST_WAIT
                       : share >= 0.1 && wait >= LEAST_WAIT_OF_A_GPU && busy < BUSY_GPU_PERCENT;
    /* Workers deliver in turns, so only one step in so many may wait; but one stall is no pattern.
     */
    if (!matters || rank->waiting_count < MAX(3, rank->regular_count / 40))
        return;

    struct finding *finding =
        findings_add(findings, FINDING_INPUT_BOUND, SEVERITY_WARNING, rank->regular_start);
    buffer_printf(&finding->message, "The loop waits for data %.0f %% of each step (%s of %s)",
                  100 * share, LASTING(wait),
                  LASTING(rank->regular_time / (double)rank->regular_count));
    buffer_printf(&finding->message,
                  isnan(busy) ? "." : ", and the GPU is busy %.0f %% of the time.", busy);
    explain_loader(finding, summary->tally);
}
