/*
 * Writes the recording of a made-up training run, of any length and in seconds:
 *
 *     made_up_training FILE SECONDS GPUS [NODE NODES [SECONDS_AHEAD]]
 *
 * With NODES it is one of a Slurm job's, numbered from 0, whose clock may be ahead.
 * Its rows come as often and are as noisy as the recorder's. At fixed shares of its length it has
 * what a report must not lose: see the constants below, which tests/e2e/test_report_long.py knows.
 */
#include <stdio.h>
#include <stdlib.h>

#include "collect/probe/rate_limit.h"
#include "format/encoder.h"

#define GAP_AT 0.30 /* no GPU readings for GAP, in a run of an hour or more */
#define THROTTLE_FROM 0.42
#define THROTTLE_TO 0.56 /* on the GPU at two thirds of the list */
#define SPIKE_AT 0.65    /* one row of SPIKE on GPU 0, and an OOM that is caught */
#define XID_AT 0.86      /* on the last GPU */
#define GAP (2 * SECOND)
#define SPIKE (76 * GIB + 302 * MIB)

#define TICK (200 * MILLISECOND)
#define PROBE_PERIOD (4 * TICK)
#define EPOCHS 4
#define CONTEXT (720 * MIB)
#define WEIGHTS (5 * GIB + 256 * MIB)

/* A rank has its steps, and then the phases of enum automatic up to the checkpoint. */
enum { STEP = NO_PHASE, PHASES_OF_RANK = CHECKPOINT + 1 };
enum stage { STAGE_LOADING, STAGE_TRAINING, STAGE_EVAL, STAGE_CHECKPOINT };

struct turns {
    int64_t count, start, end, tensors;
    double seconds, shortest, longest;
};

static struct {
    struct encoder encoder;
    struct rate_limit spans;
    int64_t length, gpus, now;
    int64_t node, nodes, clock_offset;
    uint64_t seed;
    double temperature[MAX_GPUS];
    struct turns unsent[MAX_GPUS * PHASES_OF_RANK];
    int64_t probes_sent_at, step_start, steps;
    enum stage stage;
    int64_t stage_start;
    double busy; /* the share of the latest step */
} run;

static double noise(double size)
{
    run.seed = run.seed * UINT64_C(6364136223846793005) + 1442695040888963407u;
    return size * ((double)(run.seed >> 40) / (1 << 23) - 1);
}

static int64_t time_at(double share)
{
    return (int64_t)(share * (double)run.length) / (2 * SECOND) * (2 * SECOND);
}

static void send(struct record record)
{
    encoder_add(&run.encoder, &record);
}

static void send_span(void *context, const void *span)
{
    (void)context;
    send((struct record){RECORD_SPAN, .span = *(const struct span_record *)span});
}

/* The points end with one whose metric is METRIC_COUNT. */
static void send_points(int64_t gpu, int64_t subject, int64_t start, int64_t end,
                        const struct point *points)
{
    struct record record = {RECORD_ROW, .row = {gpu, subject, start, end}};
    while (points->metric != METRIC_COUNT)
        record.row.points[record.row.count++] = *points++;
    encoder_add(&run.encoder, &record);
}

static struct point spread(enum metric_id metric, double value, double below, double above)
{
    return (struct point){metric, value, value - below, value + above};
}

#define AT(metric, value) spread(METRIC_##metric, (double)(value), 0, 0)
#define POINTS(...) ((struct point[]){__VA_ARGS__, {METRIC_COUNT}})
#define EVERY(period, gpu, subject, ...) \
    (run.now % (period) \
         ? (void)0 \
         : send_points(gpu, subject, run.now - (period), run.now, POINTS(__VA_ARGS__)))

static enum stage stage_at(int64_t time)
{
    double share = (double)time / (double)run.length;
    double epochs = (share - 0.05) / 0.95 * EPOCHS, within = epochs - (double)(int)epochs;
    if (share < 0.05)
        return STAGE_LOADING;
    if (within < 0.84)
        return STAGE_TRAINING;
    return within < 0.95 ? STAGE_EVAL : STAGE_CHECKPOINT;
}

static bool is_throttled(int64_t gpu)
{
    return gpu == run.gpus * 2 / 3 && run.now > time_at(THROTTLE_FROM) &&
           run.now <= time_at(THROTTLE_TO);
}

/* It grows in steps, as longer batches turn up. */
static int64_t reserved(int64_t gpu)
{
    int64_t stage = 1 + (run.now > time_at(0.11)) + (run.now > time_at(0.19)) +
                    (run.now > time_at(0.38)) + (run.now > time_at(0.72));
    if (gpu == 0 && run.now == time_at(SPIKE_AT))
        return SPIKE - CONTEXT;
    if (run.stage == STAGE_LOADING)
        return 4 * WEIGHTS / MIB * MIN(run.now / TICK * 6 / MAX(time_at(0.05) / TICK, 1), 6) / 6 *
               MIB;
    return 46 * GIB + stage * (2400 - gpu * 40) * MIB;
}

static double load_of(int64_t gpu)
{
    static const double loads[] = {0.02, 0, 0.52, 0.01};
    if (run.stage != STAGE_TRAINING)
        return loads[run.stage] * (1 + noise(0.12));
    /* The others wait for the one that is slow. */
    bool waits = is_throttled(run.gpus * 2 / 3) && !is_throttled(gpu);
    return run.busy * (waits ? 0.72 : 1) + noise(0.03);
}

/* Memory that does not move is reported less often. */
static int64_t memory_period(void)
{
    int64_t to_spike = time_at(SPIKE_AT) - run.now;
    return to_spike == 0 || to_spike == TICK ? TICK : 2 * TICK;
}

static void send_gpu(int64_t gpu)
{
    double load = load_of(gpu), watts = 75 + 590 * load * (is_throttled(gpu) ? 0.8 : 1);
    double *heat = &run.temperature[gpu], held = (double)(reserved(gpu) + CONTEXT);
    *heat += 0.02 * (34 + (double)(gpu % 4) + 40 * load + 14 * is_throttled(gpu) - *heat);
    if (run.length >= 3600 * SECOND && run.now > time_at(GAP_AT) &&
        run.now <= time_at(GAP_AT) + GAP)
        return;
    EVERY(memory_period(), gpu, NOBODY, AT(GPU_MEMORY, held + 6 * MIB),
          AT(GPU_MEMORY_PERIOD, 0.02));
    EVERY(memory_period(), gpu, NOBODY, AT(JOB_MEMORY, held), AT(JOB_MEMORY_AT_LEAST, held),
          AT(JOB_MEMORY_AT_MOST, held), AT(JOB_ATTRIBUTION, 1), AT(OTHERS_MEMORY, 0),
          AT(OTHERS_COUNT, 0));
    EVERY(TICK, gpu, NOBODY, AT(GPU_UTILIZATION, 100 * load), AT(GPU_MEMORY_ACTIVITY, 55 * load));
    EVERY(TICK, gpu, NOBODY,
          spread(METRIC_GPU_POWER, watts, load * (90 + noise(30)), load * (45 + noise(20))));
    EVERY(SECOND, gpu, NOBODY, AT(GPU_ENERGY, watts));
    EVERY(SECOND, gpu, NOBODY, AT(GPU_TEMPERATURE, *heat),
          AT(GPU_MEMORY_TEMPERATURE, *heat * 0.7 + 9),
          AT(GPU_SM_CLOCK, is_throttled(gpu) ? 1290 + noise(60) : 1965 + noise(15)),
          AT(GPU_THROTTLE_REASONS, is_throttled(gpu) ? 0x20 : load < 0.1),
          AT(GPU_MEMORY_CLOCK, 2619), AT(GPU_POWER_LIMIT, 700));
    EVERY(2 * SECOND, gpu, NOBODY, AT(GPU_SM_ACTIVITY, 78 * load),
          AT(GPU_TENSOR_ACTIVITY, 44 * load), AT(GPU_DRAM_ACTIVITY, 36 * load));
    EVERY(2 * SECOND, gpu, NOBODY,
          AT(GPU_PCIE_TX, run.stage == STAGE_CHECKPOINT ? 9e9 : 4e8 * load),
          AT(GPU_PCIE_RX, 3e9 * load), AT(GPU_NVLINK_TX, 3.1e10 * load),
          AT(GPU_NVLINK_RX, 2.7e10 * load));
    EVERY(2 * SECOND, gpu, NOBODY, AT(JOB_UTILIZATION, 100 * load));
    EVERY(2 * SECOND, gpu, gpu, AT(PROCESS_MEMORY, held));
    EVERY(2 * SECOND, gpu, gpu, AT(PROCESS_UTILIZATION, 100 * load));
}

static int64_t allocated(int64_t rank)
{
    int64_t most = reserved(rank),
            slack = run.stage == STAGE_TRAINING ? 7 * GIB : most - 4 * WEIGHTS;
    if (run.stage == STAGE_LOADING || most == SPIKE - CONTEXT)
        return most - most / MIB / 40 * MIB;
    return most - slack + (run.stage == STAGE_EVAL ? 9 * GIB : 0) + (int64_t)noise(1500) * MIB / 2;
}

static void send_allocator(int64_t rank)
{
    double high = (double)allocated(rank), held = (double)reserved(rank);
    send_points(NOBODY, rank, run.probes_sent_at, run.now,
                POINTS(spread(METRIC_ALLOCATED, high, MAX(high - 4.0 * WEIGHTS, 0), 0),
                       AT(ALLOCATED_AT_MOST, high), AT(RESERVED, held), AT(RESERVED_AT_MOST, held),
                       AT(ALLOCATOR_RETRIES, 0), AT(ALLOCATOR_FINAL, run.now == run.length)));
}

static void send_host(void)
{
    double total = 0, ranks = (double)run.gpus, share = (double)run.now / (double)run.length;
    double ram =
        ranks * GIB * (MIN(share * 20, 1) * 11 + 3 * share + 5 * (run.stage == STAGE_CHECKPOINT));
    double reading = (run.stage != STAGE_CHECKPOINT) + 3 * (run.stage == STAGE_LOADING);
    for (int64_t gpu = 0; gpu < run.gpus; gpu++)
        total += (double)(reserved(gpu) + CONTEXT);
    EVERY(memory_period(), NOBODY, NOBODY, AT(TOTAL_MEMORY, total), AT(TOTAL_AT_LEAST, total),
          AT(TOTAL_AT_MOST, total), AT(TOTAL_ATTRIBUTION, 1));
    EVERY(TICK, NOBODY, NOBODY,
          AT(TREE_CPU, 0.2 * ranks * (run.stage == STAGE_TRAINING ? 4.6 : 1.4) * (1 + noise(0.1))),
          AT(TREE_MEMORY, ram), AT(TREE_PROCESSES, 5 * ranks));
    EVERY(SECOND, NOBODY, NOBODY, AT(DISK_READ, ranks * reading * (4e7 + noise(8e6))),
          AT(DISK_WRITTEN, run.stage == STAGE_CHECKPOINT ? 1.6e9 + noise(2e8) : 0));
    EVERY(SECOND, NOBODY, NOBODY, AT(MACHINE_MEMORY, ram + 9 * GIB),
          AT(NETWORK_RECEIVED, 2e6 + noise(1e6)), AT(NETWORK_SENT, 1e6 + noise(5e5)));
}

static void send_turn(int64_t rank, int64_t phase, int64_t start, int64_t end, int64_t tensors)
{
    int64_t number = rank * PHASES_OF_RANK + phase;
    struct span_record span = {number, 1, start, end, UNKNOWN, UNKNOWN, tensors, reserved(rank)};
    rate_limit_add(&run.spans, &span, end);

    struct turns *turns = &run.unsent[number];
    double seconds = seconds_of(end - start);
    if (turns->count++ == 0)
        *turns = (struct turns){1, start, .shortest = seconds};
    turns->end = end;
    turns->seconds += seconds;
    turns->shortest = MIN(turns->shortest, seconds);
    turns->longest = MAX(turns->longest, seconds);
    turns->tensors = tensors;
}

static void send_turn_totals(int64_t number)
{
    struct turns *turns = &run.unsent[number];
    double count = (double)turns->count;
    if (count > 0 && number % PHASES_OF_RANK == STEP)
        send_points(
            NOBODY, number, turns->start, turns->end,
            POINTS(AT(STEP_COUNT, count), AT(STEP_SAMPLES, 32 * count),
                   {METRIC_STEP_TIME, turns->seconds / count, turns->shortest, turns->longest},
                   AT(STEP_MEDIAN, 0.412),
                   AT(STEP_THROUGHPUT, 32 * (double)run.steps / seconds_of(turns->end))));
    else if (count > 0)
        send_points(NOBODY, number, run.probes_sent_at, run.now,
                    POINTS(AT(PHASE_COUNT, count), AT(PHASE_TIME, turns->seconds),
                           AT(PHASE_PEAK, turns->tensors), AT(PHASE_PEAK_AT_MOST, turns->tensors)));
    turns->count = 0;
}

static void send_probes(void)
{
    if (run.now % PROBE_PERIOD && run.now != time_at(SPIKE_AT) && run.now != run.length)
        return;
    for (int64_t number = 0; number < run.gpus * PHASES_OF_RANK; number++)
        send_turn_totals(number);
    for (int64_t rank = 0; rank < run.gpus; rank++)
        send_allocator(rank);
    run.probes_sent_at = run.now;
}

static int64_t rank_of(int64_t gpu)
{
    return run.node * run.gpus + gpu;
}

static void send_mark(const char *name, int64_t time)
{
    send((struct record){
        RECORD_MARK, .mark = {time, rank_of(0), 4000, name, 12 * GIB, 4 * WEIGHTS, reserved(0)}});
}

static void send_step(void)
{
    /* The loader falls behind for a while in every epoch. */
    bool starves = run.now * 23 / run.length % 5 == 3;
    double slow = is_throttled(run.gpus * 2 / 3) ? 1.35 : 1;
    const double seconds[] = {[DATA] = starves ? 0.24 + noise(0.1) : 0.03 + noise(0.015),
                              [FORWARD] = slow * (0.115 + noise(0.004)),
                              [BACKWARD] = slow * (0.232 + noise(0.008)),
                              [OPTIMIZER] = 0.035};
    int64_t at = run.step_start;
    for (int64_t rank = 0; rank < run.gpus; rank++) {
        at = run.step_start;
        for (int64_t phase = DATA; phase <= OPTIMIZER; phase++) {
            int64_t end = at + nearest_integer(seconds[phase] * SECOND);
            send_turn(rank, phase, at, end,
                      phase == FORWARD ? reserved(rank) - 8 * GIB : 4 * WEIGHTS);
            at = end;
        }
        send_turn(rank, STEP, run.step_start, at, 4 * WEIGHTS);
    }
    run.busy = 0.97 - seconds[DATA] / seconds_of(at - run.step_start);
    run.step_start = at;
    run.steps++;
}

static void advance_job(void)
{
    enum stage stage = run.now == run.length ? STAGE_LOADING : stage_at(run.now);
    if (stage != run.stage) {
        for (int64_t rank = 0; rank < run.gpus && run.stage >= STAGE_EVAL; rank++)
            send_turn(rank, run.stage == STAGE_EVAL ? EVALUATION : CHECKPOINT, run.stage_start,
                      run.now, 4 * WEIGHTS);
        if (stage == STAGE_TRAINING) {
            char name[32];
            snprintf(name, sizeof name, "epoch %d", (int)(run.now * EPOCHS / run.length) + 1);
            send_mark(name, run.now);
        }
        run.step_start = run.stage_start = run.now;
        run.stage = run.now == run.length ? run.stage : stage;
    }
    if (stage == STAGE_TRAINING && run.step_start + 2 * TICK <= run.now)
        send_step();
}

static void name_gpu(char uuid[32], int64_t gpu)
{
    snprintf(uuid, 32, "GPU-5d3c%04d", (int)rank_of(gpu));
}

static void send_events(void)
{
    char uuid[32];
    name_gpu(uuid, 0);
    if (run.now == time_at(XID_AT))
        send((struct record){RECORD_EVENT,
                             .event = {EVENT_XID, run.now, run.gpus - 1, NULL, NULL, 63, UNKNOWN}});
    if (run.now != time_at(SPIKE_AT))
        return;
    int64_t time = run.now - TICK / 2, step = run.steps + (run.step_start < time);
    send((struct record){RECORD_PEAK, .peak = {0, time, allocated(0), step, "backward", WEIGHTS,
                                               WEIGHTS, 2 * WEIGHTS, 0}});
    send((struct record){
        RECORD_OOM, .oom = {time, rank_of(0), 4000, step, uuid, "backward",
                            "  File \"train.py\", line 88, in step\n    loss.backward()\n", 4 * GIB,
                            allocated(0), reserved(0), 80 * GIB - SPIKE - 479 * MIB, UNKNOWN}});
    rate_limit_catch_up(&run.spans);
}

static void send_definitions(void)
{
    static const char *const names[] = {NULL,        "data", "forward",   "backward",
                                        "optimizer", "eval", "checkpoint"};
    char ranks[32], uuid[32], id[32], host[32];
    struct launch_record launch = {"slurm", "5eed", "4242.0", host, run.node, run.nodes, run.nodes};
    snprintf(id, sizeof id, "5eed%04xc0ffee00", (unsigned)run.node);
    snprintf(host, sizeof host, run.nodes ? "node%03d" : "made-up", (int)run.node);
    snprintf(ranks, sizeof ranks, "--nproc-per-node=%d", (int)run.gpus);
    char *command[] = {"torchrun", ranks, "train.py", "--batch-size", "32"};
    send((struct record){RECORD_RUN, .run = {.id = id,
                                             .version = GPUTIME_VERSION,
                                             .hostname = host,
                                             .command = {command, COUNT_OF(command)},
                                             .started_at = 1790000000 * SECOND + run.clock_offset,
                                             .mode = RUN_WRAPPED,
                                             .interval = TICK,
                                             .pid = 3999,
                                             .host_memory = 64 * GIB * run.gpus,
                                             .cpu_count = 12 * run.gpus,
                                             .recorder_pid = UNKNOWN,
                                             .recorder_started = UNKNOWN,
                                             .has_hooks = 1,
                                             .launch = run.nodes ? launch : NO_LAUNCH}});
    for (int64_t gpu = 0; gpu < run.gpus; gpu++) {
        name_gpu(uuid, gpu);
        run.temperature[gpu] = 34;
        send((struct record){RECORD_GPU, .gpu = {gpu, gpu, uuid, "Simulated H100 80GB", NULL,
                                                 "580.0", 80 * GIB, 0, 0}});
        send((struct record){RECORD_PROCESS,
                             .process = {gpu, gpu, 4000 + gpu, OWNER_JOB, "python"}});
        send((struct record){RECORD_ALLOCATOR, .allocator = {gpu, rank_of(gpu), 4000 + gpu,
                                                             "PyTorch", "native", uuid}});
        for (int64_t phase = 0; phase < PHASES_OF_RANK; phase++) {
            int64_t kind = phase < EVALUATION ? PHASE_AUTOMATIC : PHASE_MANUAL;
            kind = phase == STEP ? STEPS_OPTIMIZER : kind;
            send((struct record){RECORD_PHASE, .phase = {gpu * PHASES_OF_RANK + phase, rank_of(gpu),
                                                         kind, names[phase]}});
        }
    }
}

static void write_frames(FILE *file)
{
    encoder_flush(&run.encoder);
    fwrite(run.encoder.frames.data, 1, run.encoder.frames.size, file);
    buffer_resize(&run.encoder.frames, 0);
}

int main(int argc, char **argv)
{
    static const struct rate_limit_rule rule = {
        200000, 600, 60 * SECOND, sizeof(struct span_record), 2048, send_span};
    int64_t *const numbers[] = {&run.length, &run.gpus, &run.node, &run.nodes, &run.clock_offset};
    for (size_t i = 0; i < COUNT_OF(numbers) && i + 2 < (size_t)argc; i++)
        *numbers[i] = strtol(argv[i + 2], NULL, 10);
    run.length *= SECOND;
    run.clock_offset *= SECOND;
    FILE *file =
        run.length > 0 && run.gpus > 0 && run.gpus <= MAX_GPUS ? fopen(argv[1], "wb") : NULL;
    if (!file) {
        fputs("usage: made_up_training FILE SECONDS GPUS [NODE NODES [SECONDS_AHEAD]]\n", stderr);
        return 2;
    }
    run.spans = rate_limit_start(&rule, NULL, 0);
    run.busy = 0.9;
    wire_add_file_header(&run.encoder.frames);
    send_definitions();
    for (run.now = TICK; run.now <= run.length; run.now += TICK) {
        advance_job();
        for (int64_t gpu = 0; gpu < run.gpus; gpu++)
            send_gpu(gpu);
        send_probes();
        send_host();
        send_events();
        if (run.now % (3 * TICK) == 0)
            write_frames(file);
    }
    rate_limit_finish(&run.spans);
    send((struct record){RECORD_END, .end = {run.length, 0, UNKNOWN, UNKNOWN, UNKNOWN, SPIKE, 0}});
    write_frames(file);
    return fclose(file) != 0;
}
