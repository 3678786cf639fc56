/* What the GPU did in the traced steps. Each cost is a share of a step. */
#include "findings/device.h"

#include <string.h>

#include "findings/rules.h"

#define FEWEST_KERNELS 20
#define LAUNCH_SHARE 0.2
#define SURE_LAUNCH_SHARE 0.3 /* without untraced steps */
#define SYNC_SHARE 0.1
#define COPY_SHARE 0.1
#define FULL_PRECISION_SHARE 0.2
#define COMMUNICATION_SHARE 0.15
#define WAITING_SHARE 0.1
#define LEAST_WAIT (1.0 * MILLISECOND)
#define FIRST_WITH_TENSOR_CORES 7
#define FIRST_WITH_TF32 8

static const char *const idle_advice[IDLE_CAUSE_COUNT] = {
    [IDLE_DATA] = "Try more workers (num_workers), lighter transforms, or faster storage.",
    [IDLE_SYNC] = "Read values from the GPU only now and then, or keep the test on the GPU.",
    [IDLE_LAUNCH] = "Try a larger batch, torch.compile, CUDA graphs, or a fused optimizer.",
};

struct judged {
    const struct profile *profile; /* NULL if none has the share */
    struct profile_costs costs;
    double share;
};

typedef double share_function(const struct profile *profile, const struct profile_costs *costs);

static bool is_judged(const struct profiles *all, const struct profile *profile, bool needs_gpu)
{
    /* A window that has ended within its first step may have seen any part of that. */
    bool is_fragment = profile->facts.untraced_step > 0 && profile->facts.steps <= 0;
    return (profile_is_of_gpu(profile) || !needs_gpu) && !is_fragment &&
           profile->facts.count >= FEWEST_KERNELS && profile_is_current(all, profile);
}

static struct judged worst(const struct summary *summary, share_function *share_of, double least)
{
    const struct profiles *all = &summary->tally->profiles;
    struct judged worst = {.share = least};
    FOR_EACH_PROFILE (profile, all) {
        struct profile_costs costs = profile_costs(profile);
        double share = share_of(profile, &costs);
        if (share > worst.share && is_judged(all, profile, true))
            worst = (struct judged){profile, costs, share};
    }
    return worst;
}

static const char *lack_in_profiles(const struct summary *summary, bool needs_gpu)
{
    const struct profiles *all = &summary->tally->profiles;
    const char *lack = "the run was not profiled";
    FOR_EACH_PROFILE (profile, all) {
        if (is_judged(all, profile, needs_gpu))
            return NULL;
        lack = profile_is_of_gpu(profile) || !needs_gpu
                   ? "the profile has no whole step, or fewer than 20 kernels"
                   : "the profile has no GPU";
    }
    return lack;
}

const char *lack_of_gpu_profile(const struct summary *summary)
{
    return lack_in_profiles(summary, true);
}

const char *lack_of_profile(const struct summary *summary)
{
    return lack_in_profiles(summary, false);
}

/* "The GPU idles 27 % of each step on rank 2", from the words up to the share. */
static struct finding *add_finding(struct findings *findings, enum finding_id id,
                                   const struct summary *summary, const struct judged *judged,
                                   const char *opening)
{
    const struct profile_record *facts = &judged->profile->facts;
    struct finding *finding = findings_add(findings, id, SEVERITY_WARNING, facts->time);
    buffer_printf(&finding->message, "%s %.0f %% of %s", opening, 100 * judged->share,
                  facts->steps > 0 ? "each step" : "the trace");
    finding_name_rank(finding, summary->tally, facts->rank);
    return finding;
}

static struct quantity times_a_step(const struct judged *judged, int64_t count)
{
    double each = number_or_nan(count) / judged->costs.steps;
    struct quantity times =
        each < 1.5 ? units_format("once") : units_format("%s times", COUNT(each));
    if (judged->profile->facts.steps <= 0)
        return times;
    return each < 0.75 ? units_format("in some steps") : units_format("%s a step", times.text);
}

/* Its line, or else its operator, or else the call itself. */
static void add_culprit(struct buffer *out, const struct profile_part_record *part)
{
    if (part->file)
        profile_add_place(out, part, WIDEST_SOURCE);
    else if (part->op)
        buffer_add_text(out, part->op);
    else
        buffer_add_text(out, part->name ? part->name : "a call");
}

/*
 * Only the traced rank is slowed, so beside a straggler its waiting would look like gaps. And where
 * the whole run shows that it waits for data, three steps may have missed that.
 */
static bool may_wait_elsewhere(const struct findings *findings, const struct judged *judged)
{
    for (size_t i = 0; i < findings->count; i++)
        if ((findings->items[i].id == FINDING_STRAGGLER &&
             findings->items[i].rank != judged->profile->facts.rank) ||
            (findings->items[i].id == FINDING_INPUT_BOUND &&
             findings->items[i].severity > SEVERITY_NOTE))
            return true;
    return false;
}

static double launch_share(const struct profile *profile, const struct profile_costs *costs)
{
    (void)profile;
    return costs->idle[IDLE_LAUNCH] / costs->step;
}

void find_launch_bound(struct findings *findings, const struct summary *summary)
{
    struct judged judged = worst(summary, launch_share, LAUNCH_SHARE);
    if (!judged.profile || may_wait_elsewhere(findings, &judged))
        return;
    const struct profile_record *facts = &judged.profile->facts;
    struct finding *finding =
        add_finding(findings, FINDING_LAUNCH_BOUND, summary, &judged, "The GPU idles");
    buffer_printf(&finding->message,
                  ", because the host cannot launch its kernels fast enough: %s%s, of %s on "
                  "average.",
                  COUNT((double)facts->count / judged.costs.steps),
                  facts->steps > 0 ? " a step" : "",
                  LASTING((double)MAX(facts->computing, 0) / (double)facts->count));
    if (!judged.costs.is_untraced)
        buffer_add_text(&finding->message,
                        " Tracing widens these gaps, so that is an upper bound.");
    if (!judged.costs.is_untraced && judged.share < SURE_LAUNCH_SHARE)
        finding->severity = SEVERITY_NOTE;
    buffer_add_text(&finding->advice, idle_advice[IDLE_LAUNCH]);
}

static double sync_share(const struct profile *profile, const struct profile_costs *costs)
{
    return profile_parts(profile, PART_OF_SYNCS).count ? costs->idle[IDLE_SYNC] / costs->step : 0;
}

void find_sync_bound(struct findings *findings, const struct summary *summary)
{
    struct judged judged = worst(summary, sync_share, SYNC_SHARE);
    if (!judged.profile || may_wait_elsewhere(findings, &judged))
        return;
    /* Each wait drains the queue, so the most frequent does the most harm, and not the longest. */
    struct profile_parts syncs = profile_parts(judged.profile, PART_OF_SYNCS);
    const struct profile_part_record *chosen = syncs.items;
    for (size_t i = 1; i < syncs.count; i++)
        if (syncs.items[i].name && syncs.items[i].count > chosen->count &&
            syncs.items[i].total >= syncs.items->total / 10)
            chosen = &syncs.items[i];
    struct finding *finding =
        add_finding(findings, FINDING_SYNC_BOUND, summary, &judged, "The GPU idles");
    buffer_add_text(&finding->message, ", because ");
    add_culprit(&finding->message, chosen);
    buffer_printf(&finding->message, " waits for it %s", times_a_step(&judged, chosen->count).text);
    buffer_printf(
        &finding->message, syncs.count > 1 ? ", as %s." : ".",
        units_counted((double)syncs.count - 1, "other place does", "other places do").text);
    bool is_copy = chosen->op && (strstr(chosen->op, "::to") || strstr(chosen->op, "copy"));
    buffer_add_text(&finding->advice,
                    is_copy ? "Copy from pinned memory with non_blocking=True, make constants on "
                              "the GPU once, and read results back only now and then."
                            : idle_advice[IDLE_SYNC]);
}

static double copy_share(const struct profile *profile, const struct profile_costs *costs)
{
    return profile_share(costs, profile->facts.exposed_copies);
}

void find_slow_copies(struct findings *findings, const struct summary *summary)
{
    struct judged judged = worst(summary, copy_share, COPY_SHARE);
    if (!judged.profile)
        return;
    const struct profile_record *facts = &judged.profile->facts;
    struct profile_parts copies = profile_parts(judged.profile, PART_OF_COPIES);
    bool is_pageable = copies.count > 0 && facts->exposed_pageable >= facts->exposed_copies / 2;
    struct finding *finding = add_finding(findings, FINDING_SLOW_COPIES, summary, &judged,
                                          "Copies between the host and the GPU take");
    struct buffer *out = &finding->message;
    buffer_add_text(out, ", with no computation beside them.");
    if (is_pageable) {
        buffer_add_text(out, " The longest use pageable memory: ");
        add_culprit(out, copies.items);
        buffer_printf(out, " copies %s", times_a_step(&judged, copies.items->count).text);
        if (copies.items->bytes > 0 && copies.items->total > 0)
            buffer_printf(out, ", at %s/s",
                          BYTES((double)copies.items->bytes / seconds_of(copies.items->total)));
        buffer_add_text(out, ".");
    }
    buffer_add_text(&finding->advice,
                    is_pageable ? "Give the DataLoader pin_memory=True, copy with "
                                  "non_blocking=True, and convert to float on the GPU."
                                : "Copy the next batch on a stream of its own, or copy less: send "
                                  "bytes, and convert them to float on the GPU.");
}

static double plain_share(const struct profile *profile, const struct profile_costs *costs)
{
    const struct profile_record *facts = &profile->facts;
    bool lacks_them = facts->gpu_name && strstr(facts->gpu_name, "GTX");
    return facts->capability >= FIRST_WITH_TENSOR_CORES && !lacks_them
               ? MIN(profile_share(costs, facts->off_tensor_cores), costs->busy / costs->step)
               : 0;
}

void find_full_precision(struct findings *findings, const struct summary *summary)
{
    struct judged judged = worst(summary, plain_share, FULL_PRECISION_SHARE);
    if (!judged.profile || judged.profile->facts.off_tensor_cores <= 0)
        return;
    struct finding *finding = add_finding(findings, FINDING_FULL_PRECISION, summary, &judged,
                                          "Matrix work in float32 takes");
    buffer_add_text(&finding->message, ", and leaves the tensor cores unused.");
    buffer_add_text(&finding->advice, judged.profile->facts.capability >= FIRST_WITH_TF32
                                          ? "Try torch.autocast with bfloat16, or "
                                            "torch.set_float32_matmul_precision(\"high\") for TF32."
                                          : "Try torch.autocast with float16, and a GradScaler.");
}

/* The rank with the least has waited least for the others, so the rest is the transfer. */
void find_exposed_communication(struct findings *findings, const struct summary *summary)
{
    const struct profiles *all = &summary->tally->profiles;
    struct judged least = {.share = (double)INFINITY};
    FOR_EACH_PROFILE (profile, all) {
        struct profile_costs costs = profile_costs(profile);
        if (costs.communication / costs.step < least.share && is_judged(all, profile, false))
            least = (struct judged){profile, costs, costs.communication / costs.step};
    }
    if (!least.profile || least.share < COMMUNICATION_SHARE || may_wait_elsewhere(findings, &least))
        return;
    struct finding *finding = add_finding(findings, FINDING_EXPOSED_COMMUNICATION, summary, &least,
                                          "Communication that no computation hides takes");
    buffer_printf(&finding->message, " (%s of %s).", LASTING(least.costs.communication),
                  LASTING(least.costs.step));
    if (isnan(profile_wait(all, least.profile).total))
        buffer_add_text(&finding->message, " That includes any wait for a slower rank.");
    buffer_add_text(&finding->advice,
                    "Try a larger batch, accumulation under no_sync(), gradients in bfloat16, or "
                    "larger buckets. Check which network or link the ranks use.");
}

const char *device_explain_idling(struct finding *finding, const struct summary *summary)
{
    static const char *const causes[IDLE_CAUSE_COUNT] = {
        [IDLE_DATA] = "waiting for data",
        [IDLE_SYNC] = "calls that wait for the GPU",
        [IDLE_LAUNCH] = "launches that cannot keep up",
    };
    const struct profiles *all = &summary->tally->profiles;
    const struct profile *lead = profiles_lead(all);
    if (!lead || !is_judged(all, lead, true))
        return NULL;
    struct profile_costs costs = profile_costs(lead);
    for (enum idle_cause cause = 0; cause < IDLE_OTHER; cause++) {
        double share = costs.idle[cause] / (costs.step - costs.busy);
        if (share > 0.5 && costs.idle[cause] >= SYNC_SHARE * costs.step) {
            buffer_printf(&finding->message,
                          " In the profile, %.0f %% of the idle time is due to %s.",
                          100 * MIN(share, 1), causes[cause]);
            return idle_advice[cause];
        }
    }
    return NULL;
}

/* How much of a step it waits for one rank. A wait that computation hides costs nothing. */
static double waiting_share(const struct profile_costs *costs, struct rank_wait wait)
{
    double each = MIN(wait.for_that_rank / costs->steps, costs->communication);
    return each >= LEAST_WAIT && wait.for_that_rank >= wait.total * 2 / 3 ? each / costs->step : 0;
}

/* The rank that all others wait for, far more than it waits; or UNKNOWN. Sets the least wait. */
static int64_t awaited_rank(const struct profiles *all, struct judged *least)
{
    int64_t awaited = UNKNOWN;
    double shortest = (double)INFINITY, next = (double)INFINITY;
    size_t others = 0;
    FOR_EACH_PROFILE (profile, all) {
        if (!is_judged(all, profile, false))
            continue;
        struct rank_wait wait = profile_wait(all, profile);
        struct profile_costs costs = profile_costs(profile);
        double share = waiting_share(&costs, wait);
        if (isnan(wait.total))
            continue;
        next = MIN(next, MAX(shortest, wait.total));
        shortest = MIN(shortest, wait.total);
        others += share < WAITING_SHARE;
        if (share >= WAITING_SHARE && awaited != UNKNOWN && awaited != wait.rank)
            return UNKNOWN;
        awaited = share >= WAITING_SHARE ? wait.rank : awaited;
        if (share >= WAITING_SHARE && share < least->share)
            *least = (struct judged){profile, costs, share};
    }
    return others == 1 && shortest < next / 3 ? awaited : UNKNOWN;
}

void device_find_straggler(struct findings *findings, const struct summary *summary)
{
    struct judged least = {.share = (double)INFINITY};
    int64_t rank = awaited_rank(&summary->tally->profiles, &least);
    if (rank == UNKNOWN || !least.profile)
        return;
    struct finding *finding = NULL;
    for (size_t i = 0; i < findings->count; i++)
        finding = findings->items[i].id == FINDING_STRAGGLER ? &findings->items[i] : finding;
    if (finding && finding->rank != rank)
        return;
    if (!finding) {
        finding =
            findings_add(findings, FINDING_STRAGGLER, SEVERITY_WARNING, least.profile->facts.time);
        finding->rank = rank;
        buffer_printf(&finding->message, "Rank %" PRId64 " holds the others up.", rank);
        buffer_add_text(&finding->advice, "Compare its kernels and idle time with theirs: "
                                          "`gputime show --profile`.");
    }
    finding->severity = SEVERITY_WARNING;
    buffer_printf(&finding->message,
                  " In the profile it comes last to the collectives, and the other traced ranks "
                  "wait %.0f %% of %s for it.",
                  100 * least.share, least.profile->facts.steps > 0 ? "each step" : "the trace");
}
