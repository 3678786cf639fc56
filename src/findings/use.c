/* GPUs that the job had, and made little or no use of. */
#include "findings/device.h"
#include "findings/rules.h"
#include "findings/signals.h"
#include "summary/given_gpus.h"
#include "summary/training.h"

/* Steps show that the work has begun. Without them, a job may long be getting ready. */
#define SHORTEST_LOOP_S 5.0
#define SHORTEST_RUN_S 300.0

#define MOSTLY_REGULAR 0.8

#define EVER_USED_PERCENT 5
#define LOW_PERCENT 25
/* GPUs that take turns add up to about one that is always busy. */
#define TAKING_TURNS_PERCENT 70
#define MOST_TAKING_TURNS_PERCENT 130
#define BUSY_PERCENT 80
#define LOW_SM_PERCENT 20
#define LOW_TENSOR_PERCENT 1

static bool has_loop(const struct loop *loop)
{
    return loop->most_steps >= FEWEST_JUDGED_STEPS && loop_seconds(loop) >= SHORTEST_LOOP_S;
}

/* Over the loop if there is one, else over a long run; NAN if neither. */
static double judged_mean(const struct summary *summary, const struct gpu_summary *gpu,
                          enum metric_id metric)
{
    const struct loop *loop = &summary->tally->loop;
    const struct gpu_evidence *of = &gpu->tally->evidence;
    if (!has_loop(loop)) {
        struct measure mean = gpu_summary_mean(gpu, metric);
        return summary->extent.seconds >= SHORTEST_RUN_S && !mean.is_estimate ? mean.value
                                                                              : (double)NAN;
    }
    if (metric == METRIC_GPU_UTILIZATION)
        return loop_mean(loop, &of->utilization);
    return loop_mean(loop,
                     metric == METRIC_GPU_SM_ACTIVITY ? &of->sm_activity : &of->tensor_activity);
}

const char *lack_for_low_utilization(const struct summary *summary)
{
    const char *lack = NULL;
    FOR_EACH_GPU (gpu, summary)
        if (gpu->use == GPU_USED && isnan(judged_mean(summary, gpu, METRIC_GPU_UTILIZATION)))
            lack = "utilization was read neither over a loop of 20 steps and 5 s, nor over 5 min";
    if (summary->absence != ABSENCE_NONE)
        lack = "the job was not seen on a GPU";
    return lack_of_utilization_or(summary, lack);
}

const char *lack_for_idle_gpu(const struct summary *summary)
{
    if (summary->absence != ABSENCE_CERTAIN)
        return lack_for_low_utilization(summary);
    bool has_enough = has_loop(&summary->tally->loop);
    return lack_of_utilization_or(summary,
                                  has_enough ? NULL : "the job had no loop of 20 steps and 5 s");
}

static struct finding *add_finding(struct findings *findings, enum finding_id id,
                                   enum severity severity, const struct summary *summary,
                                   uint64_t places)
{
    const struct loop *loop = &summary->tally->loop;
    struct finding *finding =
        findings_add(findings, id, severity, has_loop(loop) ? loop->start : 0);
    for (size_t i = 0; i < summary->gpu_count; i++)
        if (places == UINT64_C(1) << i)
            finding->gpu = summary->gpus[i].tally->facts.index;
    return finding;
}

static void add_period(struct buffer *out, const struct summary *summary)
{
    const struct loop *loop = &summary->tally->loop;
    buffer_printf(
        out, has_loop(loop) ? " during %s of steps" : " in %s",
        units_duration(has_loop(loop) ? loop_seconds(loop) : summary->extent.seconds).text);
}

/* Whether a GPU that is so seldom busy may well reach the threshold in regular steps. */
static bool pauses_may_explain(const struct summary *summary, double busy, double threshold)
{
    const struct loop *loop = &summary->tally->loop;
    double share = has_loop(loop) ? loop_regular_share(loop) : 1;
    return share < MOSTLY_REGULAR && busy / share >= threshold;
}

static void find_cpu_training(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    struct steps_summary steps = training_steps(tally, ALL_RANKS);
    if (!training_has_phase(tally, STEPS_OPTIMIZER, NULL) || !given_gpus_could_train(summary) ||
        !has_loop(&tally->loop) || tally->probes.allocator_count > 0)
        return;
    struct finding *finding = add_finding(findings, FINDING_IDLE_GPU, SEVERITY_WARNING, summary, 0);
    buffer_printf(&finding->message,
                  "The job trained on the CPU: it took %s steps without using a GPU",
                  COUNT(steps.count.value));
    buffer_printf(&finding->message, ", though the machine has %s.", COUNT(summary->gpu_count));
    buffer_add_text(&finding->advice,
                    "Check torch.cuda.is_available(), and that the model is moved to "
                    "the device. If it is meant so, set CUDA_VISIBLE_DEVICES to nothing.");
}

void find_idle_gpus(struct findings *findings, const struct summary *summary)
{
    if (summary->absence == ABSENCE_CERTAIN)
        find_cpu_training(findings, summary);
    if (summary->absence != ABSENCE_NONE)
        return;

    uint64_t given = given_gpus(summary), unused = 0, held = 0;
    bool any_works = false;
    for (size_t i = 0; i < summary->gpu_count; i++) {
        const struct gpu_summary *gpu = &summary->gpus[i];
        double busy = judged_mean(summary, gpu, METRIC_GPU_UTILIZATION);
        any_works |= gpu->use == GPU_USED && busy >= IDLE_PERCENT;
        /* It may have done its work before the loop, as in extracting features. */
        bool has_worked = gpu->utilization.value >= EVER_USED_PERCENT ||
                          pauses_may_explain(summary, busy, IDLE_PERCENT);
        held |= (uint64_t)(gpu->use == GPU_USED && busy < IDLE_PERCENT && !has_worked) << i;
        /* Another task of the same allocation may have it. */
        unused |= (uint64_t)(gpu->use == GPU_UNUSED && busy < IDLE_PERCENT && !gpu->is_shared) << i;
    }
    bool is_training = has_loop(&summary->tally->loop);
    unused &= given;
    if (unused != 0) {
        struct finding *finding =
            add_finding(findings, FINDING_IDLE_GPU, SEVERITY_WARNING, summary, unused);
        bool is_one = summary_list_gpus(&finding->message, summary, unused) == 1;
        buffer_printf(&finding->message, " %s given to the job, but not used",
                      is_one ? "was" : "were");
        add_period(&finding->message, summary);
        buffer_add_text(&finding->message, ".");
        buffer_add_text(&finding->advice,
                        "Ask for fewer GPUs, or start a rank on each (torchrun --nproc-per-node).");
    }
    if (held != 0 && (any_works || !findings_explain_waiting(findings))) {
        struct finding *finding =
            add_finding(findings, FINDING_IDLE_GPU,
                        is_training || any_works ? SEVERITY_WARNING : SEVERITY_NOTE, summary, held);
        bool is_one = summary_list_gpus(&finding->message, summary, held) == 1;
        buffer_printf(
            &finding->message, " %s the job's memory, but %s busy less than %d %% of the time",
            is_one ? "holds some of" : "hold some of", is_one ? "was" : "were", IDLE_PERCENT);
        add_period(&finding->message, summary);
        buffer_add_text(&finding->message, ".");
        buffer_add_text(&finding->advice,
                        any_works ? "Look for a plain \"cuda\" or a torch.load without "
                                    "map_location, and check that each rank sets its own device."
                                  : "Check that the model and the batches are on the GPU. If they "
                                    "are, the job may not need one.");
    }
}

struct gpu_group {
    uint64_t places;
    double count, busy, activity;
};

static void include(struct gpu_group *group, size_t place, double busy, double activity)
{
    group->places |= UINT64_C(1) << place;
    group->count++;
    group->busy += (busy - group->busy) / group->count;
    group->activity += (activity - group->activity) / group->count;
}

static struct finding *add_low(struct findings *findings, const struct summary *summary,
                               enum severity severity, const struct gpu_group *gpus)
{
    struct finding *finding =
        add_finding(findings, FINDING_LOW_UTILIZATION, severity, summary, gpus->places);
    summary_list_gpus(&finding->message, summary, gpus->places);
    buffer_printf(&finding->message, " %s busy %.0f %% of the time",
                  gpus->count > 1 ? "were" : "was", gpus->busy);
    add_period(&finding->message, summary);
    return finding;
}

void find_low_utilization(struct findings *findings, const struct summary *summary)
{
    struct gpu_group seldom = {0}, narrow = {0}, plain = {0};
    double total_busy = 0;
    for (size_t i = 0; i < summary->gpu_count; i++) {
        const struct gpu_summary *gpu = &summary->gpus[i];
        if (gpu->use != GPU_USED)
            continue;
        double busy = judged_mean(summary, gpu, METRIC_GPU_UTILIZATION);
        double sm = judged_mean(summary, gpu, METRIC_GPU_SM_ACTIVITY);
        double tensor = judged_mean(summary, gpu, METRIC_GPU_TENSOR_ACTIVITY);
        total_busy += isnan(busy) ? 0 : busy;
        if (busy >= IDLE_PERCENT && busy < LOW_PERCENT)
            include(&seldom, i, busy, 0);
        else if (busy >= BUSY_PERCENT && !gpu->is_shared && sm < LOW_SM_PERCENT)
            include(&narrow, i, busy, sm);
        else if (busy >= BUSY_PERCENT && !gpu->is_shared && tensor < LOW_TENSOR_PERCENT)
            include(&plain, i, busy, tensor);
    }
    if (findings_explain_waiting(findings))
        return;
    bool is_training = has_loop(&summary->tally->loop);
    enum severity severity =
        is_training && !findings_include(findings, FINDING_HANG) ? SEVERITY_WARNING : SEVERITY_NOTE;
    bool may_take_turns = summary->tally->loop.rank_count < summary->used_gpu_count &&
                          total_busy >= TAKING_TURNS_PERCENT &&
                          total_busy <= MOST_TAKING_TURNS_PERCENT;
    if (seldom.places && may_take_turns) {
        struct finding *finding = add_low(findings, summary, SEVERITY_NOTE, &seldom);
        buffer_printf(&finding->message,
                      ", but the job's %s GPUs add up to %.0f %%, so they may be taking turns.",
                      COUNT(summary->used_gpu_count), total_busy);
        buffer_add_text(&finding->advice,
                        "A model that is split by layers works on one GPU at a time. To use them "
                        "together, try FSDP, or tensor or pipeline parallelism.");
    } else if (seldom.places && pauses_may_explain(summary, seldom.busy, LOW_PERCENT)) {
        struct finding *finding = add_low(findings, summary, SEVERITY_NOTE, &seldom);
        buffer_printf(&finding->message, ", but %.0f %% of that time went to pauses between them.",
                      100 * (1 - loop_regular_share(&summary->tally->loop)));
        buffer_add_text(&finding->advice, "If those are checkpoints, evaluations or workers that "
                                          "start anew, have fewer of them.");
    } else if (seldom.places) {
        struct finding *finding = add_low(findings, summary, severity, &seldom);
        buffer_add_text(&finding->message, ".");
        const char *advice = device_explain_idling(finding, summary);
        if (!advice && is_training)
            advice = summary->tally->profiles.count > 0
                         ? "The host does not keep up. Try a larger batch, or a smaller GPU."
                         : "The host does not keep up. Try a larger batch, fewer .item() calls and "
                           "copies, or torch.compile. `gputime --profile` finds the cause.";
        buffer_add_text(&finding->advice,
                        advice ? advice
                               : "Unless it is meant to wait for work, give it more at a time, or "
                                 "use a smaller GPU.");
    }
    if (narrow.places) {
        struct finding *finding = add_low(findings, summary, severity, &narrow);
        buffer_printf(&finding->message, ", but with only %.0f %% of the multiprocessors at work.",
                      narrow.activity);
        buffer_add_text(&finding->advice,
                        "The kernels are small, or wait for other GPUs. Try a larger "
                        "batch, fused kernels or torch.compile.");
    }
    if (plain.places && is_training) {
        struct finding *finding = add_low(findings, summary, SEVERITY_NOTE, &plain);
        buffer_printf(&finding->message, ", but the tensor cores less than %d %%.",
                      LOW_TENSOR_PERCENT);
        buffer_add_text(&finding->advice,
                        "If it multiplies matrices in float32, try bfloat16 autocast or TF32.");
    }
}
