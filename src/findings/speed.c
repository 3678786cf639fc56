/*
 * What the steps wait for: data, or another rank. The rules judge the regular steps of a loop, by
 * host times. Queued kernels can hide a host's wait, so where that may be so a finding is a note.
 */
#include <stdlib.h>

#include "base/alloc.h"
#include "findings/device.h"
#include "findings/rules.h"
#include "findings/signals.h"
#include "summary/training.h"

/* Less is within what a busy machine adds, unless an idle GPU confirms it. */
#define LEAST_WAIT (5.0 * MILLISECOND)
#define LEAST_WAIT_OF_A_GPU (1.0 * MILLISECOND)
#define BUSY_GPU_PERCENT 70
#define FULL_GPU_PERCENT 90
#define SHORTEST_LOOP (500.0 * MILLISECOND)
#define FAST_DISK (10.0 * MIB)

struct judged_ranks {
    const struct loop_rank **items; /* the caller frees it */
    size_t count;
};

static struct judged_ranks judged_ranks(const struct loop *loop)
{
    struct judged_ranks ranks = {
        (const struct loop_rank **)alloc_zeroed((loop->rank_count + 1) * sizeof(void *))};
    for (size_t i = 0; i < loop->rank_count; i++) {
        const struct loop_rank *rank = &loop->ranks[i];
        if (rank->step_count >= FEWEST_JUDGED_STEPS &&
            rank->regular_count >= FEWEST_JUDGED_STEPS / 2 && rank->regular_time > 0 &&
            (double)(rank->last_step_end - rank->regular_start) >= SHORTEST_LOOP)
            ranks.items[ranks.count++] = rank;
    }
    return ranks;
}

static size_t count_judged_ranks(const struct loop *loop)
{
    struct judged_ranks ranks = judged_ranks(loop);
    free((void *)ranks.items);
    return ranks.count;
}

static const char too_short[] = "the loop had fewer than 20 steps, 10 regular ones, or 0.5 s";

const char *lack_for_straggler(const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    const struct profile *lead = profiles_lead(&tally->profiles);
    if (lead && !isnan(profile_wait(&tally->profiles, lead).total))
        return NULL;
    if (summary->absence == ABSENCE_NO_JOB)
        return "the traces have no collectives that match";
    if (!summary->merge && launch_has_peers(&tally->run.launch))
        return lack_of_hooks_or(summary, "the recording is one of the job's several");
    /* A single rank holds nobody up. */
    bool has_enough = tally->loop.rank_count == 1 || count_judged_ranks(&tally->loop) >= 2;
    return lack_of_hooks_or(summary, has_enough ? NULL : too_short);
}

const char *lack_for_input_bound(const struct summary *summary)
{
    if (count_judged_ranks(&summary->tally->loop) == 0)
        return lack_of_hooks_or(summary, too_short);
    bool has_loader = training_has_phase(summary->tally, PHASE_AUTOMATIC, "data");
    return lack_of_hooks_or(summary, has_loader ? NULL : "the loop read no DataLoader");
}

static int ascending(const void *left, const void *right)
{
    return ORDER_OF(*(const double *)left, *(const double *)right);
}

static double mean_wait(const struct loop_rank *rank)
{
    return rank->regular_data / (double)rank->regular_count;
}

static double data_share(const struct loop_rank *rank)
{
    return rank->regular_data / rank->regular_time;
}

static double in_data(const struct loop_rank *rank)
{
    return histogram_median(&rank->in_data);
}

static double in_backward(const struct loop_rank *rank)
{
    return histogram_median(&rank->in_backward_and_update);
}

static double outside_backward(const struct loop_rank *rank)
{
    return histogram_median(&rank->outside_them);
}

/* Workers deliver in turns, so only one step in so many may wait; but one stall is no pattern. */
static bool waits_again_and_again(const struct loop_rank *rank)
{
    return rank->waiting_count >= MAX(3, rank->regular_count / 40);
}

/* The median of a figure over all ranks but one. */
static double of_others(const struct judged_ranks *ranks, const struct loop_rank *but,
                        double (*figure)(const struct loop_rank *rank))
{
    double *values = alloc_zeroed(ranks->count * sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < ranks->count; i++)
        if (ranks->items[i] != but)
            values[count++] = figure(ranks->items[i]);
    qsort(values, count, sizeof *values, ascending);
    double median = count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : (double)NAN;
    free(values);
    return median;
}

/* A long wait for a peer looks like a pause, and so is missing from a rank's regular steps. */
static bool lasts_as_long(const struct loop_rank *rank, const struct loop_rank *with)
{
    int64_t slack = (with->last_step_end - with->regular_start) / 5;
    return llabs(rank->regular_start - with->regular_start) <= slack &&
           llabs(rank->last_step_end - with->last_step_end) <= slack;
}

static bool keep_pace(const struct judged_ranks *ranks, const struct loop_rank *with)
{
    double median = histogram_median(&with->step), mean = mean_step(with);
    for (size_t i = 0; i < ranks->count; i++) {
        const struct loop_rank *rank = ranks->items[i];
        bool is_alike = fabs(histogram_median(&rank->step) - median) <= median / 5 ||
                        fabs(mean_step(rank) - mean) <= mean / 20 || lasts_as_long(rank, with);
        if (!is_alike || llabs(rank->step_count - with->step_count) > 2 + with->step_count / 20)
            return false;
    }
    return true;
}

static struct finding *add_straggler(struct findings *findings, const struct loop_rank *slow,
                                     bool is_doubtful)
{
    struct finding *finding =
        findings_add(findings, FINDING_STRAGGLER, is_doubtful ? SEVERITY_NOTE : SEVERITY_WARNING,
                     slow->regular_start);
    finding->rank = slow->rank;
    buffer_printf(&finding->message, "Rank %" PRId64 " %s the others up: ", slow->rank,
                  is_doubtful ? "may hold" : "holds");
    return finding;
}

static void blame_loader(struct finding *finding, double longer, double step)
{
    buffer_printf(&finding->message, "it waits %s longer for data than they do, in a step of %s.",
                  LASTING(longer), LASTING(step));
    buffer_add_text(&finding->advice,
                    "Check that rank's share of the data, its storage and its cores.");
}

/*
 * Ranks in step all take equally long. The healthy ones spend the difference waiting in backward's
 * collectives, so the culprit is the one that waits least.
 */
static bool find_late_rank(struct findings *findings, const struct judged_ranks *ranks)
{
    const struct loop_rank *slow = ranks->items[0];
    for (size_t i = 1; i < ranks->count; i++)
        slow = in_backward(ranks->items[i]) < in_backward(slow) ? ranks->items[i] : slow;
    double step = histogram_median(&slow->step), least = MAX(step / 10, LEAST_WAIT);
    double usual = of_others(ranks, slow, outside_backward), late = outside_backward(slow) - usual;
    double others_wait = of_others(ranks, slow, in_backward) - in_backward(slow);
    if (!keep_pace(ranks, slow) || histogram_quantile(&slow->outside_them, 0.2) - usual <= least ||
        others_wait <= least)
        return false;

    double longer = in_data(slow) - of_others(ranks, slow, in_data);
    if (longer > late / 2) {
        blame_loader(add_straggler(findings, slow, false), longer, step);
        return true;
    }
    /* On a GPU, a rank that alone reads a result waits for its own kernels outside backward. */
    struct finding *finding = add_straggler(findings, slow, slow->has_phase_memory);
    buffer_printf(&finding->message,
                  "it reaches backward %s later in a step of %s, and they wait %s longer there.",
                  LASTING(late), LASTING(step), LASTING(others_wait));
    if (slow->has_phase_memory)
        buffer_add_text(&finding->message, " These are host times, so it may only be the one rank "
                                           "that waits for its GPU, in .item() for example.");
    buffer_add_text(&finding->advice, "Look for work that only it does (logging, checks), larger "
                                      "batches, or a slower or shared GPU or core.");
    return true;
}

/* Whether queued kernels could hide the host's waiting, and no reading says if they did. */
static bool may_overlap_unseen(const struct summary *summary, const struct loop_rank *rank)
{
    return isnan(loop_utilization(summary).mean) &&
           (summary->used_gpu_count > 0 || rank->has_phase_memory);
}

/* NCCL does not block the host, so the others may wait anywhere. A slow loader still shows. */
static void find_slow_loader(struct findings *findings, const struct summary *summary,
                             const struct judged_ranks *ranks)
{
    const struct loop_rank *slow = ranks->items[0];
    for (size_t i = 1; i < ranks->count; i++)
        slow = mean_wait(ranks->items[i]) > mean_wait(slow) ? ranks->items[i] : slow;
    double longer = mean_wait(slow) - of_others(ranks, slow, mean_wait), step = mean_step(slow);
    double busy = loop_utilization(summary).least / loop_regular_share(&summary->tally->loop);
    bool matters =
        isnan(busy) ? longer >= step / 5 : longer >= step / 10 && busy < FULL_GPU_PERCENT;
    /* Where all wait for data, some rank is always the last. */
    if (matters && longer >= MAX(LEAST_WAIT, mean_wait(slow) / 2) && waits_again_and_again(slow) &&
        keep_pace(ranks, slow))
        blame_loader(add_straggler(findings, slow, may_overlap_unseen(summary, slow)), longer,
                     step);
}

void find_straggler(struct findings *findings, const struct summary *summary)
{
    struct judged_ranks ranks = judged_ranks(&summary->tally->loop);
    if (ranks.count >= 2 && !find_late_rank(findings, &ranks))
        find_slow_loader(findings, summary, &ranks);
    free((void *)ranks.items);
    device_find_straggler(findings, summary);
}

static int by_data_share(const void *left, const void *right)
{
    double a = data_share(*(const struct loop_rank *const *)left);
    double b = data_share(*(const struct loop_rank *const *)right);
    return ORDER_OF(a, b);
}

static void advise_on_cores(struct buffer *advice, const struct tally *tally, const char *more)
{
    double cores = loop_mean(&tally->loop, &tally->evidence.cores);
    double spare = number_or_nan(tally->run.cpu_count) - cores;
    double wanted = statistic_max(&tally->host[METRIC_LOADER_WORKERS]) *
                    loop_mean(&tally->loop, &tally->evidence.workers_running) / 100;
    if (spare >= 1 && cores < wanted / 2)
        buffer_printf(advice,
                      "They mostly wait for a core, and the job gets only %.1f cores: look for "
                      "other programs, a CPU quota or a narrow affinity.",
                      cores);
    else if (spare >= 1)
        buffer_printf(advice, "%s: the job leaves %.0f of its %" PRId64 " cores unused.", more,
                      (double)(int64_t)MIN(spare, 1e9), tally->run.cpu_count);
    else if (spare < 1)
        buffer_add_text(advice, "The cores are all in use: get more, prepare the samples "
                                "beforehand, or move the transforms to the GPU.");
    else
        buffer_printf(advice, "%s.", more);
}

/* Waiting for storage takes no CPU. A decoder's own threads, or passing batches on, do. */
static bool burns_cpu_while_waiting(const struct summary *summary, double share,
                                    double running_workers)
{
    const struct tally *tally = summary->tally;
    double ranks = (double)tally->loop.rank_count;
    double while_training =
        summary->used_gpu_count ? ranks : larger_known(ranks, number_or_nan(tally->run.cpu_count));
    double explained = (1 - share) * while_training + running_workers;
    return loop_mean(&tally->loop, &tally->evidence.cores) > explained + ranks * share / 2;
}

/* One process beside the ranks is taken for their launcher, but on Windows it may be a worker. */
static bool lacks_workers(const struct tally *tally)
{
    bool is_windows = tally->run.pid_space && text_starts_with(tally->run.pid_space, "windows ");
    return tally->host[METRIC_TREE_PROCESSES].bin.max <=
           (double)tally->loop.rank_count + !is_windows;
}

static void explain_loader(struct finding *finding, const struct summary *summary, double share)
{
    const struct tally *tally = summary->tally;
    const struct evidence *evidence = &tally->evidence;
    const struct loop *loop = &tally->loop;
    struct buffer *out = &finding->message;
    double workers = statistic_max(&tally->host[METRIC_LOADER_WORKERS]);
    double running = loop_mean(loop, &evidence->workers_running);
    double read = loop_mean(loop, &evidence->disk_read);
    struct quantity many = units_counted(workers, "loader worker is", "loader workers are");
    const char *who = workers == 1 ? "one loader worker is" : many.text;
    if (running >= 70) {
        buffer_printf(out, " The %s busy %.0f %% of the time, so the workers are the limit.", who,
                      running);
        advise_on_cores(&finding->advice, tally, "Try more workers");
    } else if (loop_mean(loop, &evidence->workers_steady) >= 0.7) {
        buffer_add_text(out, " Some loader workers are always busy, so they are the likely limit; "
                             "the idle ones may be another loader's.");
        advise_on_cores(&finding->advice, tally, "Try more workers");
    } else if (running <= 35 && !burns_cpu_while_waiting(summary, share, workers * running / 100)) {
        buffer_printf(out,
                      " The %s busy only %.0f %% of the time, so storage or the "
                      "network is the likely limit",
                      who, running);
        buffer_printf(out, read >= FAST_DISK ? " (%s/s read)." : ".", BYTES(read));
        buffer_add_text(&finding->advice, "Copy the data to a local disk, pack small files "
                                          "together, or overlap more reads with more workers.");
    } else if (isnan(workers) && lacks_workers(tally)) {
        buffer_add_text(out, " The loader has no workers, so the loop makes each batch itself.");
        advise_on_cores(&finding->advice, tally, "Give the DataLoader workers (num_workers)");
    } else {
        buffer_add_text(&finding->advice, "Try more workers (num_workers), lighter transforms, or "
                                          "faster storage.");
    }
}

void find_input_bound(struct findings *findings, const struct summary *summary)
{
    const struct loop *loop = &summary->tally->loop;
    struct judged_ranks ranks = judged_ranks(loop);
    /* The middle rank, since a single slow loader is a straggler. */
    qsort((void *)ranks.items, ranks.count, sizeof(const void *), by_data_share);
    const struct loop_rank *rank = ranks.count ? ranks.items[(ranks.count - 1) / 2] : NULL;
    free((void *)ranks.items);
    if (!rank)
        return;
    double share = data_share(rank), wait = mean_wait(rank), busy = loop_utilization(summary).mean;
    /* Queued kernels may keep the GPU busy while the host waits. */
    bool matters = isnan(busy)
                       ? share >= 0.2 && wait >= LEAST_WAIT
                       : share >= 0.1 && wait >= LEAST_WAIT_OF_A_GPU && busy < BUSY_GPU_PERCENT;
    if (!matters || !waits_again_and_again(rank))
        return;

    bool is_unseen = may_overlap_unseen(summary, rank);
    bool may_idle_in_pauses = busy / loop_regular_share(loop) >= BUSY_GPU_PERCENT;
    struct finding *finding = findings_add(
        findings, FINDING_INPUT_BOUND,
        is_unseen || may_idle_in_pauses ? SEVERITY_NOTE : SEVERITY_WARNING, rank->regular_start);
    struct buffer *out = &finding->message;
    buffer_printf(out, "The loop waits for data %.0f %% of each step (%s of %s)", 100 * share,
                  LASTING(wait), LASTING(mean_step(rank)));
    buffer_printf(out, isnan(busy) ? "." : ", and the GPU is busy %.0f %% of the time.", busy);
    if (finding->severity == SEVERITY_NOTE)
        buffer_printf(out, " That costs nothing if the GPU has work queued meanwhile: %s.",
                      is_unseen ? "its utilization is unknown"
                                : "it may idle only in evaluations and pauses");
    explain_loader(finding, summary, share);
}
