/*
 * The Trace Event JSON that Perfetto and chrome://tracing open. The host, each GPU and each rank
 * appear as a process. Times are whole microseconds, so that rounding cannot undo a nesting.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/json.h"
#include "export/files/details.h"
#include "export/files/perfetto_detail.h"
#include "export/files/slice_tracks.h"
#include "summary/holders.h"
#include "view/text.h"

#define SIGNATURE "{\"otherData\":{\"producer\":\"gputime\"},\"traceEvents\":["

enum { HOST_PID = 1, FIRST_GPU_PID = 100, FIRST_RANK_PID = 1000 };
#define HIGHEST_RANK 1000000
#define PIDS_OF_A_NODE (FIRST_RANK_PID + HIGHEST_RANK + 1000)
#define MOST_NODES (INT32_MAX / PIDS_OF_A_NODE)
#define STAGES_THREAD 1
#define HIGHEST_THREAD 100000000
#define FIRST_FURTHER_LANE (INT64_C(10) * (HIGHEST_THREAD + 1))

#define REMEMBERED_TITLES 1021
#define MOST_COUNTERS 65536
#define COMMAND_WIDTH 200

struct counter {
    struct track_key key;
    struct buffer start; /* of each of its events */
    bool has_spread;
    struct point last;
};

struct trace {
    struct buffer command;
    char *hostname;
    int64_t titled[REMEMBERED_TITLES]; /* a title that is forgotten is only sent again */
    struct slice_tracks tracks;
    struct track_table counters; /* of the recording that is being read */
    bool has_forgotten;
};

static int64_t microseconds(int64_t time)
{
    return MAX(time, 0) / MICROSECOND;
}

/* An event up to its time. */
static void add_start(struct buffer *out, const char *head, const char *name, int64_t pid)
{
    buffer_add_text(out, ",\n{");
    buffer_add_text(out, head);
    buffer_add_text(out, ",\"name\":");
    json_text(&(struct json){.out = out}, NULL, name);
    buffer_add_text(out, ",\"pid\":");
    export_add_number(out, (double)pid, 0);
    buffer_add_text(out, ",\"ts\":");
}

/* Leaves the event open for its arguments, which the result writes. */
static struct json add_time(struct buffer *out, int64_t time)
{
    export_add_number(out, (double)microseconds(time), 0);
    buffer_add_text(out, ",\"args\":{");
    return (struct json){.out = out, .one_line = true, .depth = 1};
}

static struct json open_event(struct export_file *file, const char *head, const char *name,
                              int64_t pid, int64_t time)
{
    add_start(&file->out, head, name, pid);
    return add_time(&file->out, time);
}

static void close_event(struct export_file *file)
{
    buffer_add_text(&file->out, "}}");
}

/* A thread of 0 stands for the process. */
static void add_title(struct export_file *file, int64_t pid, int64_t thread, const char *title)
{
    char *head = text_format("\"ph\":\"M\",\"tid\":%" PRId64, thread);
    struct json args = open_event(file, head, thread ? "thread_name" : "process_name", pid, 0);
    json_text(&args, "name", title);
    close_event(file);
    free(head);
}

static void add_process_title(struct export_file *file, int64_t pid, const char *title)
{
    bool names_node = file->origin.node_count > 1 && file->hostname;
    char *whole =
        text_format("%s%s%s", names_node ? file->hostname : "", names_node ? ": " : "", title);
    add_title(file, pid, 0, whole);
    free(whole);
}

static int64_t on_node(const struct export_file *file, int64_t pid)
{
    return (int64_t)(file->origin.node % MOST_NODES) * PIDS_OF_A_NODE + pid;
}

static int64_t pid_of_gpu(const struct export_file *file, int64_t number)
{
    const struct part_role *role = file->origin.role;
    number = role ? part_gpu_on_node(role->part, number) : number;
    return on_node(file, number < 0 ? HOST_PID : FIRST_GPU_PID + number);
}

static int64_t pid_of(struct export_file *file, const struct flat_record *flat)
{
    struct trace *trace = file->state;
    if (flat->rank < 0 || flat->rank > HIGHEST_RANK)
        return pid_of_gpu(file, flat->gpu_number);
    int64_t pid = on_node(file, FIRST_RANK_PID + flat->rank);
    int64_t *titled = &trace->titled[pid % REMEMBERED_TITLES];
    if (*titled != pid)
        add_process_title(file, pid, units_format("rank %" PRId64, flat->rank).text);
    *titled = pid;
    return pid;
}

static void name_counter(struct buffer *name, const struct flat_record *flat)
{
    const char *subject = flat->name ? flat->name : phase_kind_name(flat->phase_kind);
    bool needs_gpu = flat->rank != UNKNOWN && flat->gpu != UNKNOWN;
    bool has_subject = subject || flat->pid != UNKNOWN || flat->mig != UNKNOWN;
    buffer_add_text(name, metrics[flat->point->metric].name);
    if (!has_subject && !needs_gpu)
        return;
    buffer_add_text(name, " (");
    if (flat->mig != UNKNOWN)
        buffer_printf(name, "MIG %" PRId64, flat->mig);
    else if (has_subject)
        buffer_add_text(name, subject ? subject : "process");
    if (flat->name && flat->phase_kind == PHASE_NVTX)
        buffer_add_text(name, ", nvtx");
    if (flat->pid != UNKNOWN)
        buffer_printf(name, " %" PRId64, flat->pid);
    if (needs_gpu)
        buffer_printf(name, "%sGPU %" PRId64, has_subject ? ", " : "", flat->gpu);
    buffer_add_text(name, ")");
}

static void forget_counters(struct trace *trace)
{
    for (size_t i = 0; i < trace->counters.count; i++)
        buffer_free(&((struct counter *)track_table_at(&trace->counters, i))->start);
    track_table_free(&trace->counters);
}

static struct counter *counter_of(struct export_file *file, const struct flat_record *flat)
{
    struct trace *trace = file->state;
    if (trace->counters.count == MOST_COUNTERS) {
        forget_counters(trace);
        trace->has_forgotten = true;
    }
    struct counter *counter = track_table_get(
        &trace->counters, (struct track_key){flat->gpu_number, flat->subject, flat->point->metric});
    if (counter->start.size == 0) {
        struct buffer name = {0};
        name_counter(&name, flat);
        add_start(&counter->start, "\"ph\":\"C\"", name.data, pid_of(file, flat));
        buffer_free(&name);
        counter->last.value = (double)NAN;
        counter->has_spread = trace->has_forgotten;
    }
    return counter;
}

static void add_level(struct buffer *out, const char *key, const char *suffix, double value,
                      int decimals)
{
    buffer_add_text(out, out->data[out->size - 1] == '{' ? "\"" : ",\"");
    buffer_add_text(out, key);
    buffer_add_text(out, suffix);
    buffer_add_text(out, "\":");
    export_add_number(out, value, decimals);
}

/* A counter keeps its value until the next, and its track is titled with the argument's key. */
static void add_counter(struct export_file *file, const struct flat_record *flat)
{
    struct point point = *flat->point;
    const struct metric *metric = &metrics[point.metric];
    /* Rows differ in length, so that a sum means nothing until it is a rate. */
    bool is_rate = metric->reduction == REDUCE_SUM;
    if (is_rate && flat->end == flat->start)
        return;
    if (is_rate)
        point.min = point.max = point.value /= seconds_of(flat->end - flat->start);

    struct counter *counter = counter_of(file, flat);
    if (counter->last.value == point.value && counter->last.min == point.min &&
        counter->last.max == point.max)
        return;
    counter->has_spread |= point.min != point.max;
    counter->last = point;

    bool is_count = metric->unit[0] == '1' && !metric->unit[1];
    int decimals = is_rate ? 6 : export_decimals(point.metric);
    buffer_add(&file->out, counter->start.data, counter->start.size);
    add_time(&file->out, flat->start);
    add_level(&file->out, is_count && !is_rate ? "value" : metric->unit, is_rate ? "/s" : "",
              point.value, decimals);
    if (counter->has_spread && metric->reduction <= REDUCE_LEVEL)
        add_level(&file->out, "min", "", point.min, decimals);
    if (counter->has_spread && metric->reduction == REDUCE_MEAN)
        add_level(&file->out, "max", "", point.max, decimals);
    close_event(file);
}

static void add_details(struct json *args, const struct flat_record *flat)
{
    const struct {
        const char *key;
        int64_t value;
    } details[] = {
        {"gpu", flat->gpu},
        {"pid", flat->pid},
        {"rss_bytes", flat->resident},
        {"allocated_bytes", flat->allocated},
        {"reserved_bytes", flat->reserved},
    };
    for (size_t i = 0; i < COUNT_OF(details); i++)
        if (details[i].value != UNKNOWN)
            json_integer(args, details[i].key, details[i].value);
    if (flat->message)
        json_text(args, "message", flat->message);
    export_details(args, flat);
}

/* Slices must nest within a lane, so each kind has its own, and more where its slices cross. */
static int64_t lane_of(struct export_file *file, const struct flat_record *flat, int64_t pid)
{
    struct trace *trace = file->state;
    const char *source = phase_kind_name(flat->phase_kind);
    bool is_stage = flat->type == FLAT_STAGE;
    int64_t thread = is_stage ? STAGES_THREAD : CLAMP(flat->thread, 0, HIGHEST_THREAD);
    int64_t kind = source ? flat->phase_kind : 9;
    int64_t lane = 10 * thread + (is_stage ? 0 : kind);
    struct slice_place place =
        slice_tracks_place(&trace->tracks, (uint64_t)(pid << 32 | lane), microseconds(flat->start),
                           microseconds(flat->end));
    /* Perfetto takes a thread's number to be unique, and the nodes' stages share theirs. */
    if (place.number > 1 || is_stage)
        lane = FIRST_FURTHER_LANE + place.track;
    if (place.is_new) {
        struct buffer title = {0};
        buffer_printf(&title, "%ss", flat_type_names[flat->type]);
        if (!is_stage)
            buffer_printf(&title, " (%s), thread %" PRId64, source ? source : "unknown", thread);
        if (place.number > 1)
            buffer_printf(&title, ", track %" PRId64, place.number);
        add_title(file, pid, lane, title.data);
        buffer_free(&title);
    }
    return lane;
}

static char *title_of(const struct flat_record *flat)
{
    const char *type = flat_type_names[flat->type];
    if (flat->type != FLAT_HOLDER)
        return alloc_text(flat->name && flat->type <= FLAT_STAGE ? flat->name : type);
    const struct holder_record *holder = &flat->record->holder;
    struct buffer title = {0};
    buffer_printf(&title, "%s: ", flat->name ? flat->name : type);
    holder_describe(&title, holder, COMMAND_WIDTH);
    return title.data;
}

static void add_slice(struct export_file *file, const struct flat_record *flat)
{
    const char *type = flat_type_names[flat->type];
    int64_t pid = pid_of(file, flat);
    char *head =
        flat->end == UNKNOWN
            ? text_format("\"ph\":\"i\",\"cat\":\"%s\",\"s\":\"p\"", type)
            : text_format("\"ph\":\"X\",\"cat\":\"%s\",\"tid\":%" PRId64 ",\"dur\":%" PRId64, type,
                          lane_of(file, flat, pid),
                          microseconds(flat->end) - microseconds(flat->start));
    char *title = title_of(flat);
    struct json args = open_event(file, head, title, pid, flat->start);
    add_details(&args, flat);
    close_event(file);
    free(title);
    free(head);
}

static void add_flat(struct export_file *file, const struct flat_record *flat)
{
    if (flat->type == FLAT_READING) {
        add_counter(file, flat);
        return;
    }
    /* What reaches beyond the selection is cut, or the viewer would open on that too. */
    struct flat_record cut = *flat;
    if (flat->type == FLAT_STAGE && flat->end == UNKNOWN)
        cut.end = MAX(file->newest_time, flat->start);
    cut.start = MAX(cut.start, file->selection.from);
    cut.end = cut.end == UNKNOWN ? UNKNOWN : CLAMP(cut.end, cut.start, file->selection.to);
    add_slice(file, &cut);
}

static void begin(struct export_file *file, const struct run_record *run)
{
    struct trace *trace = file->state = alloc_zeroed(sizeof *trace);
    text_command(&trace->command, &run->command, COMMAND_WIDTH);
    trace->hostname = alloc_text(run->hostname);
    trace->counters.item_size = sizeof(struct counter);
    buffer_printf(&file->out,
                  SIGNATURE "\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":"
                            "{\"name\":\"host\"}}",
                  HOST_PID);
}

static void begin_part(struct export_file *file)
{
    forget_counters(file->state);
    if (file->origin.node_count > 1)
        add_process_title(file, on_node(file, HOST_PID), "host");
}

static void add_record(struct export_file *file, const struct record *record)
{
    if (record->type != RECORD_GPU)
        return;
    struct buffer title = {0};
    buffer_printf(&title, record->gpu.index < 0 ? "GPU ?" : "GPU %" PRId64, record->gpu.index);
    if (record->gpu.name)
        buffer_printf(&title, " (%s)", record->gpu.name);
    add_process_title(file, pid_of_gpu(file, record->gpu.number), title.data);
    buffer_free(&title);
}

/* A slice for the whole run gives the trace its true length. */
static void end(struct export_file *file)
{
    struct trace *trace = file->state;
    int64_t from = MIN(file->selection.from, file->newest_time);
    char *head =
        text_format("\"ph\":\"X\",\"cat\":\"run\",\"tid\":%d,\"dur\":%" PRId64, HOST_PID,
                    microseconds(MIN(file->newest_time, file->selection.to)) - microseconds(from));
    struct json args = open_event(file, head, buffer_text(&trace->command), HOST_PID, from);
    json_text(&args, "hostname", trace->hostname);
    json_number(&args, "started_at", seconds_of(file->started_at), 6);
    close_event(file);
    buffer_add_text(&file->out, "\n]}\n");
    free(head);
    slice_tracks_free(&trace->tracks);
    buffer_free(&trace->command);
    forget_counters(trace);
    free(trace->hostname);
    free(trace);
}

const struct export_format export_perfetto = {
    .name = "perfetto",
    .suffix = ".json",
    .signature = SIGNATURE,
    .prepare = perfetto_choose_detail,
    .begin = begin,
    .add_flat = add_flat,
    .add_record = add_record,
    .end = end,
    .begin_part = begin_part,
};
