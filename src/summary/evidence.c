#include "summary/evidence.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "model/throttle.h"

/* Bytes a second that count as progress. A log file has fewer, a checkpoint or download more. */
#define WORKING_DISK_TRAFFIC (256.0 * KIB)

static double quiet_seconds(const struct evidence *evidence, const struct row_record *row)
{
    int64_t start = MAX(row->start, evidence->quiet.since);
    return row->end > start ? bin_seconds(start, row->end) : 0;
}

static bool has_risen(const struct statistic *counter, const struct point *point)
{
    return point->value > (counter->rows ? counter->last : point->min);
}

static void take_clock(struct gpu_tally *tally, const struct row_record *row, double reasons)
{
    struct gpu_evidence *gpu = &tally->evidence;
    double clock = row_value(row, METRIC_GPU_SM_CLOCK);
    double busy = seconds_of(row->end - row->start) * tally->of[METRIC_GPU_UTILIZATION].last / 100;
    uint32_t slowdown = throttle_bits(reasons) & THROTTLE_SLOWDOWN;
    if (isnan(clock) || !(busy > 0))
        return;
    bin_add(slowdown ? &gpu->slowed_clock : &gpu->free_clock,
            &(struct bin){row->start, row->end, clock, clock, clock * busy, busy});
    gpu->slowdown_reasons |= slowdown;
}

void evidence_take_gpu_row(struct evidence *evidence, const struct loop *loop,
                           struct gpu_tally *tally, const struct row_record *row)
{
    struct gpu_evidence *gpu = &tally->evidence;
    bool is_ours = tally->attribution_at_peak != ATTRIBUTION_NONE;
    for (const struct point *point = row->points; point < row->points + row->count; point++) {
        switch (point->metric) {
        case METRIC_GPU_UTILIZATION:
            loop_mean_add(loop, &gpu->utilization, point->value, row);
            if (is_ours && point->value >= 50)
                evidence->quiet.busy_gpu_time += quiet_seconds(evidence, row);
            break;
        case METRIC_GPU_MEMORY_ACTIVITY:
            if (is_ours && point->value > 5)
                evidence->quiet.active_memory_time += quiet_seconds(evidence, row);
            break;
        case METRIC_GPU_SM_ACTIVITY:
            loop_mean_add(loop, &gpu->sm_activity, point->value, row);
            break;
        case METRIC_GPU_TENSOR_ACTIVITY:
            loop_mean_add(loop, &gpu->tensor_activity, point->value, row);
            break;
        case METRIC_GPU_THROTTLE_REASONS:
            take_clock(tally, row, point->value);
            break;
        case METRIC_GPU_ECC_UNCORRECTED:
            if (!gpu->first_ecc_error && has_risen(&tally->of[point->metric], point))
                gpu->first_ecc_error = row->end;
            break;
        default:
            break;
        }
    }
}

void evidence_take_host_row(struct evidence *evidence, struct loop *loop,
                            const struct statistic *host, const struct row_record *row)
{
    double seconds = MAX(seconds_of(row->end - row->start), 0.001);
    for (const struct point *point = row->points; point < row->points + row->count; point++) {
        enum metric_id metric = point->metric;
        if (metric == METRIC_TREE_CPU) {
            loop_mean_add(loop, &evidence->cores, point->value / seconds, row);
            evidence->quiet.cpu_time += point->value * quiet_seconds(evidence, row) / seconds;
        } else if (metric == METRIC_LOADER_RUNNING) {
            loop_mean_add(loop, &evidence->workers_running, point->value, row);
            bool is_steady =
                point->min > 0 && point->min == point->max && point->value == host[metric].last;
            loop_mean_add(loop, &evidence->workers_steady, is_steady, row);
        } else if (metric == METRIC_TREE_ANONYMOUS && loop->most_steps >= WARM_UP_STEPS) {
            floor_add(&loop->anonymous, point->min, loop->most_steps, row->end);
        } else if (metric == METRIC_TREE_ANONYMOUS && loop->most_calls >= WARM_UP_STEPS) {
            floor_add(&loop->anonymous_by_calls, point->min, loop->most_calls, row->end);
        } else if (metric == METRIC_TOTAL_MEMORY && point->min > 0) {
            floor_add_by_time(&loop->on_gpus_by_time, point->min, row->end);
        } else if (metric == METRIC_CGROUP_OOM_KILLS || metric == METRIC_MACHINE_OOM_KILLS) {
            evidence->last_kill =
                has_risen(&host[metric], point) ? MAX(row->end, 1) : evidence->last_kill;
        } else if (metric == METRIC_DISK_READ) {
            loop_mean_add(loop, &evidence->disk_read, point->value / seconds, row);
        }
        if (metrics[metric].group == GROUP_DISK &&
            point->value >= WORKING_DISK_TRAFFIC * MAX(seconds, 1))
            evidence_note_progress(evidence, row->end);
    }
}

static void drop_stacks_unless_at(struct evidence *evidence, int64_t time)
{
    while (evidence->stack_count > 0 && evidence->stacks[0].time != time)
        free(evidence->stacks[--evidence->stack_count].text);
}

void evidence_take_stack(struct evidence *evidence, const struct stack_record *stack)
{
    drop_stacks_unless_at(evidence, stack->time);
    if (stack->text && evidence->stack_count < MAX_KEPT_STACKS)
        *ARRAY_APPEND(evidence->stacks, evidence->stack_count) =
            (struct kept_stack){stack->time, stack->rank, stack->pid, alloc_text(stack->text)};
}

void evidence_take_hang(struct evidence *evidence, const struct event_record *hang)
{
    if (hang->number < 0 || hang->number > hang->time)
        return;
    drop_stacks_unless_at(evidence, hang->time);
    evidence->hang_count++;
    evidence->hang_start = hang->number;
    evidence->hang_seen = hang->time;
    evidence->hang_end = 0;
    evidence->hang_quiet = evidence->quiet;
}

void evidence_free(struct evidence *evidence)
{
    for (size_t i = 0; i < evidence->stack_count; i++)
        free(evidence->stacks[i].text);
    free(evidence->stacks);
}
