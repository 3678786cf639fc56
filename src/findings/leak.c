/* Memory that grows with every step or call, or with time, on the GPU or the host. */
#include "findings/rules.h"
#include "findings/signals.h"
#include "summary/training.h"

#define FEWEST_STEPS 50
#define LEAST_GPU_GROWTH (100.0 * MIB)
#define LEAST_HOST_GROWTH (256.0 * MIB)
#define LONGER_THAN_LOADING (300 * SECOND)
#define LONGER_THAN_ANY_RUN_S (30 * 86400.0)

static bool grows(const struct memory_floor *floor, const char *unit, double capacity,
                  struct growth *growth)
{
    if (!floor_rises(floor, growth))
        return false;
    growth->unit = unit;
    return growth->bytes > larger_known(LEAST_GPU_GROWTH, capacity / 100) &&
           (unit || floor_lasts(floor) >= LONGER_THAN_LOADING);
}

bool rank_leaks(const struct loop_rank *rank, double capacity, int64_t fewest_steps,
                struct growth *growth)
{
    if (rank->step_count >= fewest_steps)
        return grows(&rank->allocated, "step", capacity, growth);
    if (rank->call_count >= fewest_steps)
        return rank->read_calls >= fewest_steps / 2 &&
               grows(&rank->allocated_by_calls, "call", capacity, growth);
    return grows(&rank->allocated_by_time, NULL, capacity, growth);
}

struct quantity growth_rate(const struct growth *growth)
{
    return units_format("%s a %s", BYTES(growth->unit ? growth->per_step : growth->per_second * 60),
                        growth->unit ? growth->unit : "minute");
}

struct quantity growth_moment(const struct growth *growth, const struct low_point *point)
{
    return growth->unit ? units_format("at %s %s", growth->unit, COUNT(point->step))
                        : units_format("after %s", units_duration(seconds_of(point->time)).text);
}

void advise_on_gpu_leak(struct finding *finding, const struct tally *tally,
                        const struct growth *growth)
{
    const struct allocator_tally *allocator = training_memory(tally, finding->rank).tally;
    const struct holder_record *kept =
        allocator && allocator->growing.count ? allocator->growing.items : NULL;
    /* Something small may also stay from step to step, while the leak has no line. */
    if (kept && kept->file && growth->unit && (double)kept->bytes >= growth->per_step / 4) {
        buffer_printf(&finding->message, " One %s left ",
                      text_is_same(growth->unit, "step") ? "step" : "request");
        holder_describe(&finding->message, kept, WIDEST_SOURCE);
        buffer_add_text(&finding->message, " behind.");
    }
    buffer_add_text(&finding->advice,
                    text_is_same(growth->unit, "step")
                        ? "Look for tensors that are kept from step to step, such as `total += "
                          "loss` or a list of outputs; use .item() or .detach().cpu()."
                        : "Look for outputs or caches that are kept after their request, and for a "
                          "model that runs without torch.inference_mode().");
}

static enum severity leak_severity(const struct growth *growth, double room)
{
    return room / growth->per_second > LONGER_THAN_ANY_RUN_S ? SEVERITY_NOTE : SEVERITY_WARNING;
}

static void describe_growth(struct finding *finding, const struct growth *growth, double room)
{
    struct buffer *out = &finding->message;
    buffer_printf(out, " by %s: from %s %s to %s %s.", growth_rate(growth).text,
                  BYTES(growth->from.bytes), growth_moment(growth, &growth->from).text,
                  BYTES(growth->to.bytes), growth_moment(growth, &growth->to).text);
    if (!(room > 0 && growth->per_second > 0))
        return;
    struct quantity time = units_duration(room / growth->per_second);
    if (growth->unit)
        buffer_printf(out, " At that rate it runs out in about %s more %ss (%s).",
                      COUNT(nearest_integer(MIN(room / growth->per_step, 1e15))), growth->unit,
                      time.text);
    else
        buffer_printf(out, " At that rate it runs out in about %s.", time.text);
}

/* The GPU on which the rank has its highest peak, or NULL. */
static const struct gpu_summary *gpu_of_rank(const struct summary *summary, int64_t rank,
                                             struct allocator_summary *memory)
{
    *memory = training_memory(summary->tally, rank);
    const struct gpu_record *facts =
        summary_gpu_with(summary, memory->tally ? memory->tally->facts.gpu_uuid : NULL);
    FOR_EACH_GPU (at, summary)
        if (&at->tally->facts == facts ||
            (summary->used_gpu_count == 1 && at->use == GPU_USED && !facts->uuid))
            return at;
    return NULL;
}

/* For a job whose allocator is unknown. Others may have the rest of its GPUs, so no end is told. */
static void find_leak_by_driver(struct findings *findings, const struct summary *summary)
{
    double capacity = 0;
    struct growth growth;
    FOR_EACH_GPU (gpu, summary)
        capacity += gpu->use == GPU_USED ? number_or_nan(gpu->tally->facts.memory_total) : 0;
    if (summary->attribution != ATTRIBUTION_PROCESS ||
        !grows(&summary->tally->loop.on_gpus_by_time, NULL, capacity, &growth))
        return;
    struct finding *finding =
        findings_add(findings, FINDING_GPU_LEAK, leak_severity(&growth, capacity - growth.to.bytes),
                     growth.from.time);
    buffer_add_text(&finding->message, "The job's GPU memory grows");
    describe_growth(finding, &growth, (double)NAN);
    buffer_add_text(&finding->advice,
                    "Unless a cache is still filling, look for memory that is never freed.");
}

void find_gpu_leak(struct findings *findings, const struct summary *summary)
{
    if (findings_include(findings, FINDING_OOM_LEAK))
        return;
    if (summary->tally->probes.allocator_count == 0)
        find_leak_by_driver(findings, summary);
    const struct loop *loop = &summary->tally->loop;
    struct growth worst = {0};
    double room = (double)NAN;
    int64_t worst_rank = UNKNOWN, index = UNKNOWN;
    for (const struct loop_rank *at = loop->ranks; at < loop->ranks + loop->rank_count; at++) {
        struct growth growth;
        struct allocator_summary memory;
        const struct gpu_summary *gpu = gpu_of_rank(summary, at->rank, &memory);
        int64_t pid = memory.tally ? memory.tally->facts.pid : UNKNOWN;
        const struct gpu_tally *device =
            gpu ? tally_device_of(summary->tally, gpu->tally->facts.number, pid) : NULL;
        double capacity = device ? number_or_nan(device->facts.memory_total) : (double)NAN;
        if (!rank_leaks(at, capacity, FEWEST_STEPS, &growth) || growth.per_step <= worst.per_step)
            continue;
        worst = growth;
        worst_rank = at->rank;
        index = gpu ? gpu->tally->facts.index : UNKNOWN;
        /* The allocator gives up its cache first, but the context and the neighbours stay. */
        double peak = gpu ? gpu->peak_device_memory.value : 0;
        peak = gpu && device != gpu->tally ? statistic_max(&device->of[METRIC_GPU_MEMORY]) : peak;
        double outside = peak - memory.reserved.value;
        room = capacity - larger_known(outside, 0) - memory.allocated.value;
    }
    if (worst_rank == UNKNOWN)
        return;
    struct finding *finding =
        findings_add(findings, FINDING_GPU_LEAK, leak_severity(&worst, room), worst.from.time);
    finding->gpu = index;
    buffer_add_text(&finding->message, "The GPU memory in tensors");
    finding_name_rank(finding, summary->tally, worst_rank);
    buffer_add_text(&finding->message, " grows");
    describe_growth(finding, &worst, room);
    advise_on_gpu_leak(finding, summary->tally, &worst);
}

static const struct memory_floor *floor_of_ram(const struct loop *loop)
{
    if (loop->most_steps >= FEWEST_STEPS)
        return &loop->anonymous;
    return loop->most_calls >= FEWEST_STEPS ? &loop->anonymous_by_calls : NULL;
}

void find_host_leak(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    struct growth growth;
    const struct memory_floor *floor = floor_of_ram(&tally->loop);
    if (!floor || !floor_rises(floor, &growth) ||
        growth.bytes <= MAX(LEAST_HOST_GROWTH, growth.from.bytes / 10))
        return;
    growth.unit = floor == &tally->loop.anonymous ? "step" : "call";
    double room =
        number_or_nan(tally->run.host_memory) - statistic_max(&tally->host[METRIC_MACHINE_MEMORY]);
    double room_in_cgroup = statistic_max(&tally->host[METRIC_CGROUP_LIMIT]) -
                            statistic_max(&tally->host[METRIC_TREE_MEMORY]);
    /* The ranks run the same code, so each is likely to leak as much. */
    room = (room_in_cgroup < room ? room_in_cgroup : room) / (double)MAX(tally->loop.rank_count, 1);
    room = findings_include(findings, FINDING_HOST_OOM) ? 0 : room;

    struct finding *finding =
        findings_add(findings, FINDING_HOST_LEAK, leak_severity(&growth, room), growth.from.time);
    buffer_add_text(&finding->message, tally->host[METRIC_TREE_PROCESSES].bin.max > 1
                                           ? "The RAM of the job's largest process grows"
                                           : "The job's RAM grows");
    describe_growth(finding, &growth, room);
    buffer_add_text(&finding->advice, "Unless a cache or replay buffer is still filling, look for "
                                      "lists or logs that grow each step; tracemalloc finds them.");
}

static const char too_few_steps[] = "the job took fewer than 50 steps";

static const char *lack_without_steps(const struct loop *loop)
{
    for (const struct loop_rank *at = loop->ranks; at < loop->ranks + loop->rank_count; at++) {
        const struct memory_floor *by_time = &at->allocated_by_time;
        if (at->call_count >= FEWEST_STEPS
                ? at->read_calls >= FEWEST_STEPS / 2 &&
                      floor_is_long_enough(&at->allocated_by_calls)
                : floor_is_long_enough(by_time) && floor_lasts(by_time) >= LONGER_THAN_LOADING)
            return NULL;
    }
    return loop->most_calls < FEWEST_STEPS ? too_few_steps
                                           : "an allocator was read in too few calls";
}

static const char *lack_of_allocator_steps(const struct summary *summary)
{
    const struct loop *loop = &summary->tally->loop;
    if (loop->most_steps < FEWEST_STEPS)
        return lack_without_steps(loop);
    size_t judged = 0;
    for (size_t i = 0; i < loop->rank_count; i++) {
        const struct loop_rank *rank = &loop->ranks[i];
        if (rank->step_count == 0 || !training_memory(summary->tally, rank->rank).tally)
            continue;
        if (rank->step_count < FEWEST_STEPS || !floor_is_long_enough(&rank->allocated))
            return "an allocator was read in too few steps";
        judged++;
    }
    return judged > 0 ? NULL : "no allocator of GPU memory was read";
}

const char *lack_for_gpu_leak(const struct summary *summary)
{
    return lack_of_hooks_or(summary, lack_of_allocator_steps(summary));
}

const char *lack_for_host_leak(const struct summary *summary)
{
    const struct memory_floor *floor = floor_of_ram(&summary->tally->loop);
    if (!floor)
        return lack_unless_running(summary, too_few_steps);
    if (floor_is_long_enough(floor))
        return NULL;
    return lack_unless_running(summary, "the steps were over too soon to follow RAM");
}
