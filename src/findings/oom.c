/*
 * Why memory ran out, on the GPU or the host. A neighbour, fragmentation or a leak is blamed only
 * if it explains the missing bytes and holds a real share. Otherwise the job is simply too large.
 */
#include "findings/rules.h"
#include "summary/training.h"

#define FEWEST_STEPS_OF_A_FATAL_LEAK 10
#define MOST_NEIGHBOURS_NAMED 3
#define MOST_LINES_NAMED 2
#define SIGNAL_KILL 9
#define AT_ONCE (3 * SECOND)

/* In bytes, NAN where unknown. */
struct shortage {
    const struct oom_record *oom;
    double request, allocated, reserved, free, limit, others;
    double size;     /* of the GPU or its instance */
    bool is_limited; /* the allocator may not take all of that */
    struct growth leak;
};

/*
 * CUDA's size of a GPU is a little below the driver's, or far below under MPS. So the limit must
 * be less than what is known to be there. The figures may come from an error's rounded text.
 */
static bool is_limited(const struct shortage *shortage, double size)
{
    double within_reach = shortage->free + larger_known(shortage->reserved, 0);
    if (shortage->limit < within_reach * 0.999)
        return true;
    return shortage->limit < size * 0.9 &&
           (isnan(shortage->free) || shortage->limit < within_reach + shortage->others);
}

/* The limit would have refused the request even on an empty GPU. */
static bool is_over_limit(const struct shortage *shortage)
{
    return shortage->is_limited && !(shortage->request > shortage->size) &&
           (shortage->request <= shortage->free || isnan(shortage->free) ||
            shortage->reserved + shortage->request > shortage->limit);
}

static enum finding_id diagnose(struct shortage *shortage, const struct tally *tally)
{
    bool is_over = is_over_limit(shortage);
    double room =
        is_over || isnan(shortage->free) ? shortage->limit - shortage->reserved : shortage->free;
    double shortfall = shortage->request - room;
    double unused = shortage->reserved - shortage->allocated;
    const struct loop_rank *rank = loop_rank(&tally->loop, shortage->oom->rank);
    bool leaks = rank &&
                 rank_leaks(rank, shortage->limit, FEWEST_STEPS_OF_A_FATAL_LEAK, &shortage->leak) &&
                 shortage->leak.bytes >= MAX(shortfall, shortage->limit / 20);
    /* A tiny shortfall could be blamed on any neighbour, so they must also hold a real share. */
    bool is_crowded_out = !is_over && !isnan(shortage->free) && shortfall > 0 &&
                          shortage->others >= MAX(shortfall, shortage->limit / 20);
    if (is_crowded_out && !(leaks && shortage->leak.bytes > shortage->others))
        return FINDING_OOM_NEIGHBOUR;
    if (unused >= shortage->request && unused > shortage->limit / 10 &&
        !(leaks && shortage->leak.bytes > unused))
        return FINDING_OOM_FRAGMENTATION;
    return leaks ? FINDING_OOM_LEAK : FINDING_OOM_CAPACITY;
}

static enum severity oom_severity(const struct tally *tally, const struct oom_record *oom)
{
    const struct loop_rank *rank = loop_rank(&tally->loop, oom->rank);
    bool went_on = rank && rank->last_step_end > oom->time;
    bool died_of_it =
        end_is_failure(&tally->end) &&
        seconds_of(tally->end.duration) - seconds_of(oom->time) < seconds_of(LONGEST_DYING);
    if (went_on || process_has_succeeded(tally, oom->pid))
        return SEVERITY_NOTE;
    return died_of_it ? SEVERITY_ERROR : SEVERITY_WARNING;
}

static void add_amount(struct buffer *out, const char *before, double bytes, const char *after)
{
    if (!isnan(bytes))
        buffer_printf(out, "%s%s%s", before, BYTES(bytes), after);
}

static void describe_moment(struct finding *finding, const struct tally *tally,
                            const struct oom_record *oom, const struct gpu_tally *device)
{
    struct buffer *out = &finding->message, line = {0};
    double count = (double)tally->probes.oom_count + training_losses(tally, METRIC_OOMS_DROPPED);
    buffer_add_text(out, finding->severity == SEVERITY_NOTE
                             ? "The job survived running out of memory"
                             : "Out of memory");
    buffer_printf(out, finding->gpu == UNKNOWN ? " on a GPU" : " on GPU %" PRId64, finding->gpu);
    if (device && device->is_instance)
        buffer_printf(out, " (MIG %" PRId64 ", %s)", device->mig.index,
                      device->mig.profile ? device->mig.profile : "an instance");
    if (count > 1)
        buffer_printf(out, " %s times, last", COUNT(count));
    buffer_printf(out, " after %s", units_duration(seconds_of(oom->time)).text);
    finding_name_rank(finding, tally, oom->rank);
    if (oom->step != UNKNOWN)
        buffer_printf(out, ", in step %s", COUNT(oom->step));
    if (oom->phase)
        buffer_printf(out, ", in %s", oom->phase);
    stack_add_own_line(&line, oom->stack, false);
    buffer_printf(out, line.size ? ", at %s." : ".", line.data);
    buffer_free(&line);
}

static void describe_holders(struct buffer *out, const struct shortage *shortage)
{
    add_amount(out, " It asked for ", shortage->request, "");
    if (!isnan(shortage->request)) {
        add_amount(out, " with ", shortage->free, " free");
        add_amount(out, isnan(shortage->free) ? " on a GPU of " : " of ", shortage->size, "");
        buffer_add_text(out, ".");
    }
    if (is_over_limit(shortage))
        add_amount(out, " The cause is its allocator's limit of ", shortage->limit, ".");
    if (isnan(shortage->allocated))
        return;
    add_amount(out, " Its tensors held ", shortage->allocated, "");
    add_amount(out, ", its allocator's cache ", shortage->reserved - shortage->allocated, "");
    if (shortage->others > 0)
        add_amount(out, ", and other processes ", shortage->others, "");
    buffer_add_text(out, ".");
}

static void name_lines(struct buffer *out, const struct holder_list *holders)
{
    struct buffer lines = {0};
    holder_list_describe(&lines, holders, MOST_LINES_NAMED, WIDEST_SOURCE);
    if (lines.size > 0)
        buffer_printf(out, " Among its tensors: %s.", lines.data);
    buffer_free(&lines);
}

static void name_neighbours(struct buffer *out, const struct tally *tally,
                            const struct gpu_tally *device)
{
    size_t named = 0;
    for (size_t i = 0; device && i < tally->process_count && named < MOST_NEIGHBOURS_NAMED; i++) {
        const struct process_tally *process = &tally->processes[i];
        if (process->facts.gpu != tally->oom_gpu || process->facts.owner != OWNER_OTHER ||
            !(process->memory.last >= device->others_at_oom / 10) ||
            (device->is_instance &&
             device != tally_device_of(tally, process->facts.gpu, process->facts.pid)) ||
            process->memory.bin.start > device->oom_time ||
            process->memory.bin.end + AT_ONCE < device->oom_time)
            continue;
        buffer_printf(out, "%s%s (PID %" PRId64 ", %s)", named++ ? ", " : " Among them: ",
                      process->facts.name ? process->facts.name : "a process", process->facts.pid,
                      BYTES(process->memory.last));
    }
    buffer_add_text(out, named ? "." : "");
}

static void advise_on_capacity(struct finding *finding, const struct tally *tally,
                               const struct shortage *shortage)
{
    struct allocator_summary memory = training_memory(tally, shortage->oom->rank);
    double fixed = memory.parameters.value + memory.gradients.value + memory.optimizer_state.value;
    if (shortage->request > shortage->size)
        buffer_add_text(&finding->advice,
                        "That one tensor is larger than the GPU: check its shape.");
    else if (shortage->free >= shortage->request && !shortage->is_limited)
        buffer_add_text(&finding->advice, "The GPU had room, so a limit stopped it: look for "
                                          "per_process_memory_fraction.");
    else if (fixed > shortage->limit * 0.7)
        buffer_printf(&finding->advice,
                      "Parameters, gradients and optimizer state take %s, so a smaller batch gains "
                      "little. Shard them (FSDP), or use lower precision or a leaner optimizer.",
                      BYTES(fixed));
    else
        buffer_add_text(&finding->advice, "Try a smaller batch with gradient accumulation, mixed "
                                          "precision, or activation checkpointing.");
}

void find_gpu_oom(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    if (tally->probes.kept_oom_count == 0)
        return;
    const struct oom_tally *last = &tally->probes.ooms[tally->probes.kept_oom_count - 1];
    const struct oom_record *oom = &last->facts;
    const struct gpu_tally *device = tally_device_of(tally, tally->oom_gpu, oom->pid);
    const struct gpu_record *gpu = device ? &device->facts : summary_gpu_facts(summary, NOBODY);
    struct shortage shortage = {
        .oom = oom,
        .request = number_or_nan(oom->request),
        .allocated = number_or_nan(oom->allocated),
        .reserved = number_or_nan(oom->reserved),
        .free = number_or_nan(oom->free),
        .limit = number_or_nan(oom->limit),
        .others = device ? device->others_at_oom : (double)NAN,
    };
    bool has_size = gpu->uuid && gpu->memory_total > 0 && gpu->mig_instances <= 0;
    double size = has_size ? number_or_nan(gpu->memory_total) : NAN;
    shortage.is_limited = is_limited(&shortage, size);
    shortage.size = shortage.is_limited ? size : shortage.limit;
    /* Neighbours may have changed since the last list, but cannot have held more than was left. */
    double left = (has_size ? size : shortage.size) - shortage.free - shortage.reserved;
    shortage.others = shortage.others > left ? MAX(left, 0) : shortage.others;

    struct finding *finding =
        findings_add(findings, diagnose(&shortage, tally), oom_severity(tally, oom), oom->time);
    finding->gpu = gpu->index;
    describe_moment(finding, tally, oom, device);
    describe_holders(&finding->message, &shortage);
    if (finding->id != FINDING_OOM_LEAK)
        name_lines(&finding->message, &last->holders);
    if (is_over_limit(&shortage))
        buffer_add_text(&finding->advice,
                        "Raise per_process_memory_fraction, which the script or "
                        "PYTORCH_CUDA_ALLOC_CONF sets, or make the job need less. ");
    if (finding->id == FINDING_OOM_NEIGHBOUR) {
        name_neighbours(&finding->message, tally, device);
        buffer_add_text(&finding->advice,
                        "That request would have fitted without them. Choose a free GPU "
                        "with CUDA_VISIBLE_DEVICES, or wait for them to end.");
    } else if (finding->id == FINDING_OOM_FRAGMENTATION) {
        buffer_add_text(&finding->message, " The cache was large enough, but in pieces.");
        buffer_add_text(&finding->advice,
                        "Try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or "
                        "pad the inputs to a few sizes.");
    } else if (finding->id == FINDING_OOM_LEAK) {
        const struct growth *leak = &shortage.leak;
        buffer_printf(&finding->message, " They had grown by %s", growth_rate(leak).text);
        if (leak->unit)
            buffer_printf(&finding->message, " since %s %s", leak->unit, COUNT(leak->from.step));
        buffer_add_text(&finding->message, ".");
        advise_on_gpu_leak(finding, tally, leak);
    } else {
        /* Neighbours, the job's other ranks, or libraries: the records do not say which. */
        if (left - larger_known(shortage.others, 0) > shortage.limit / 10)
            buffer_printf(&finding->message, " %s more was in use outside this allocator.",
                          BYTES(left - larger_known(shortage.others, 0)));
        advise_on_capacity(finding, tally, &shortage);
    }
}

void find_host_oom(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    int64_t kill = tally->evidence.last_kill;
    bool is_in_cgroup = tally->host[METRIC_CGROUP_OOM_KILLS].rises > 0;
    double before_end = summary->extent.seconds - seconds_of(kill);
    /* A shell or a launcher passes a child's SIGKILL on as its status. */
    bool was_killed =
        before_end < seconds_of(AT_ONCE) &&
        (tally->end.signal == SIGNAL_KILL || tally->end.exit_code == 128 + SIGNAL_KILL);
    bool failed_after = end_is_failure(&tally->end) && before_end < seconds_of(LONGEST_DYING);
    if (kill == 0 || (!was_killed && !is_in_cgroup))
        return;

    enum severity severity = failed_after ? SEVERITY_WARNING : SEVERITY_NOTE;
    struct finding *finding =
        findings_add(findings, FINDING_HOST_OOM, was_killed ? SEVERITY_ERROR : severity, kill);
    struct buffer *out = &finding->message;
    buffer_printf(out, "The kernel killed %s for lack of RAM, after %s%s.",
                  was_killed ? "the job" : "a process in the job's cgroup",
                  units_duration(seconds_of(kill)).text,
                  failed_after && !was_killed ? ", and then the job failed" : "");
    double limit = statistic_max(&tally->host[METRIC_CGROUP_LIMIT]);
    bool has_limit = limit < number_or_nan(tally->run.host_memory);
    /* Libraries' pages count for the job, but may be charged to whoever read them first. */
    if (has_limit && !(summary->host_peak_memory.value <= limit)) {
        buffer_printf(out, " Its cgroup allows %s.", BYTES(limit));
    } else if (!isnan(summary->host_peak_memory.value)) {
        buffer_printf(out, " The job was seen with %s", BYTES(summary->host_peak_memory.value));
        add_amount(out, has_limit ? "; its cgroup allows " : "; the machine has ",
                   has_limit ? limit : number_or_nan(tally->run.host_memory), "");
        buffer_add_text(out, ".");
    }
    buffer_printf(&finding->advice, "%s%s less data in RAM.",
                  has_limit ? "Raise the limit (Slurm's --mem, docker's -m), or keep" : "Keep",
                  tally->host[METRIC_LOADER_WORKERS].rows ? " fewer loader workers or" : "");
}
