#include "import/trace_file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/json_stream.h"
#include "model/hash.h"
#include "profile/flops.h"

/* Unix times pass it in the year 2116. Sums of two cannot overflow. */
#define LATEST_TIME (INT64_MAX / 2)
#define LONGEST_EVENT (30 * INT64_C(86400) * SECOND)
#define LARGEST_AMOUNT 1e18
#define NOT_KEPT 0xFF

struct reader {
    struct json_stream in;
    struct trace *trace;
    bool has_events;
    /* Of the event that is being read, whose keys may come in any order. */
    struct buffer name;
    struct inputs inputs;
};

/* As slice_equals(), for a literal. */
#define IS(slice, literal) \
    ((slice).size == sizeof(literal) - 1 && memcmp((slice).at, literal, sizeof(literal) - 1) == 0)

bool trace_file_may_be(const char *start)
{
    start += strspn(start, " \t\r\n");
    const char *next = *start ? start + 1 + strspn(start + 1, " \t\r\n") : start;
    /* A log may begin with a time in brackets. */
    return *start == '{' || (*start == '[' && strchr("{[]\"", *next));
}

/* Empty unless the value is a text or a number. */
static struct slice read_scalar(struct json_stream *in)
{
    enum json_kind kind = json_stream_value(in);
    json_stream_skip(in, kind);
    return kind == JSON_TEXT || kind == JSON_NUMBER ? in->text : slice_of("");
}

/* Passes over a value of any other kind. */
static bool opens(struct json_stream *in, enum json_kind wanted)
{
    enum json_kind kind = json_stream_value(in);
    if (kind != wanted)
        json_stream_skip(in, kind);
    return kind == wanted;
}

/* The number in so many decimal parts, exactly: a double would round a Unix time to 256 ns. */
static int64_t fixed_point(struct slice text, int decimals)
{
    const char *at = text.at, *end = text.at + text.size;
    uint64_t value = 0;
    bool has_point = false;
    int missing = decimals;
    for (; at < end && value <= LATEST_TIME / 10; at++) {
        if (*at == '.' && !has_point) {
            has_point = true;
        } else if (*at < '0' || *at > '9') {
            break;
        } else if (!has_point || missing > 0) {
            value = value * 10 + (uint64_t)(*at - '0');
            missing -= has_point;
        }
    }
    while (missing == 0 && has_point && at < end && *at >= '0' && *at <= '9')
        at++;
    for (; missing > 0 && value <= LATEST_TIME / 10; missing--)
        value *= 10;
    if (at == end)
        return text.size > 0 && missing == 0 && value <= LATEST_TIME ? (int64_t)value : UNKNOWN;
    char *stop;
    double number = strtod(text.at, &stop); /* with a sign or an exponent */
    while (decimals-- > 0)
        number *= 10;
    return stop == end && fabs(number) < (double)LATEST_TIME ? nearest_integer(number) : UNKNOWN;
}

static int64_t read_count(struct json_stream *in)
{
    int64_t number = fixed_point(read_scalar(in), 0);
    return number < 0 ? UNKNOWN : number;
}

/* PyTorch 1 wrote threads as texts, and streams as "stream 7". */
static int64_t read_thread(struct json_stream *in)
{
    struct slice text = read_scalar(in);
    int64_t number = fixed_point(text, 0);
    return number != UNKNOWN ? number : (int64_t)(hash_bytes(0, text.at, text.size) >> 33);
}

/* Those with capitals are PyTorch 1's. */
static uint8_t kind_of(struct slice category)
{
    static const struct {
        const char *category;
        enum trace_kind kind;
    } kinds[] = {
        {"cpu_op", TRACE_OPERATOR},     {"cuda_runtime", TRACE_CALL},
        {"kernel", TRACE_KERNEL},       {"python_function", TRACE_FRAME},
        {"cuda_driver", TRACE_CALL},    {"gpu_memcpy", TRACE_COPY},
        {"gpu_memset", TRACE_COPY},     {"user_annotation", TRACE_ANNOTATION},
        {"gputime_phase", TRACE_PHASE}, {"gputime_line", TRACE_LINE},
        {"Operator", TRACE_OPERATOR},   {"Runtime", TRACE_CALL},
        {"Kernel", TRACE_KERNEL},       {"Memcpy", TRACE_COPY},
        {"Memset", TRACE_COPY},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (slice_equals(category, kinds[i].category))
            return (uint8_t)kinds[i].kind;
    return NOT_KEPT;
}

static void add_number(struct numbers *numbers, size_t *seen, double number)
{
    if (*seen < MOST_DIMENSIONS)
        numbers->items[*seen] = number;
    numbers->count = ++*seen <= MOST_DIMENSIONS ? *seen : 0;
}

/* From a text such as "[2, 2]" or "False". */
static void take_values(struct numbers *values, struct slice text)
{
    size_t seen = 0;
    for (struct slice rest = slice_trimmed(text, "[]"); rest.size > 0;) {
        struct slice word = slice_trimmed(slice_take_until(&rest, ','), " ");
        bool is_truth = IS(word, "True") || IS(word, "False");
        add_number(values, &seen, is_truth ? word.size == 4 : number_or_nan(fixed_point(word, 0)));
    }
}

static void read_inputs(struct json_stream *in, struct numbers *inputs)
{
    if (!opens(in, JSON_LIST))
        return;
    for (size_t place = 0; json_stream_more(in); place++) {
        struct numbers numbers = {0};
        enum json_kind kind = json_stream_value(in);
        if (kind == JSON_TEXT)
            take_values(&numbers, in->text);
        for (size_t seen = 0; kind == JSON_LIST && json_stream_more(in);)
            add_number(&numbers, &seen, number_or_nan(read_count(in)));
        if (kind == JSON_OBJECT)
            json_stream_skip(in, kind);
        if (place < MOST_INPUTS)
            inputs[place] = numbers;
    }
}

/* Returns whether it has read the operator's inputs. */
static bool read_arguments(struct reader *reader, struct trace_event *event, int64_t *gpu)
{
    struct json_stream *in = &reader->in;
    bool has_inputs = false;
    while (json_stream_more(in)) {
        struct slice key = in->text;
        bool is_shapes = IS(key, "Input Dims") || IS(key, "Input dims");
        if (IS(key, "correlation")) {
            event->correlation = read_count(in);
        } else if (IS(key, "bytes")) {
            event->amount = read_count(in);
        } else if (IS(key, "device")) {
            *gpu = read_count(in);
        } else if (IS(key, "Sequence number")) {
            event->has_gradients = read_count(in) != UNKNOWN;
        } else if ((is_shapes || IS(key, "Concrete Inputs")) &&
                   (reader->name.size == 0 || flops_are_counted(reader->name.data))) {
            if (!has_inputs)
                memset(&reader->inputs, 0, sizeof reader->inputs);
            has_inputs = true;
            read_inputs(in, is_shapes ? reader->inputs.shapes : reader->inputs.values);
        } else {
            read_scalar(in);
        }
    }
    return has_inputs;
}

/* The profiler names a file without the directory from which it was imported. */
static bool is_own_frame(const char *name)
{
    static const char *const others[] = {
        "<",        "nn.Module:", "torch/",   "contextlib.py", "functools.py", "threading.py",
        "runpy.py", "typing.py",  "queue.py", "logging/",      "gputime/_",    "_gputime_probe/",
        "optree/",  "triton/",
    };
    bool is_own =
        strstr(name, "): ") && !strstr(name, "-packages/torch/") && !strstr(name, "torchinductor_");
    for (size_t i = 0; is_own && i < COUNT_OF(others); i++)
        is_own = !text_starts_with(name, others[i]) || text_starts_with(name, "<ipython");
    return is_own;
}

static void keep(struct reader *reader, struct trace_event *event)
{
    struct trace *trace = reader->trace;
    const char *name = buffer_text(&reader->name);
    if (event->kind == TRACE_FRAME && !is_own_frame(name))
        return;
    if (event->kind <= TRACE_OPERATOR && text_starts_with(name, "ProfilerStep#"))
        event->kind = TRACE_STEP;
    event->name = names_number(&trace->names, slice_of(name));
    event->correlation = MAX(event->correlation, 0);
    event->amount = MAX(event->amount, 0);
    struct trace_events *lists[] = {[TRACE_STEP] = &trace->steps,
                                    &trace->phases,
                                    &trace->lines,
                                    &trace->device,
                                    &trace->device};
    struct trace_events *list = event->kind <= TRACE_CALL ? &trace->host : lists[event->kind];
    *ARRAY_APPEND(list->items, list->count) = *event;
}

static void read_event(struct reader *reader)
{
    struct json_stream *in = &reader->in;
    struct trace_event event = {UNKNOWN, .kind = NOT_KEPT};
    int64_t duration = UNKNOWN, gpu = UNKNOWN, process = 0;
    bool has_inputs = false;
    buffer_resize(&reader->name, 0);
    while (json_stream_more(in)) {
        struct slice key = in->text;
        if (IS(key, "cat")) {
            event.kind = kind_of(read_scalar(in));
        } else if (IS(key, "name")) {
            struct slice name = read_scalar(in);
            buffer_add(&reader->name, name.at, name.size);
        } else if (IS(key, "pid")) {
            process = read_count(in);
        } else if (IS(key, "tid")) {
            event.thread = read_thread(in);
        } else if (IS(key, "ts")) {
            event.start = fixed_point(read_scalar(in), 3);
        } else if (IS(key, "dur")) {
            duration = fixed_point(read_scalar(in), 3);
        } else if (!IS(key, "args")) {
            read_scalar(in);
        } else if (opens(in, JSON_OBJECT)) {
            has_inputs = read_arguments(reader, &event, &gpu);
        }
    }
    if (event.kind == NOT_KEPT || event.start == UNKNOWN || duration < 0 ||
        duration > LONGEST_EVENT || event.start > LATEST_TIME - duration)
        return;
    event.end = event.start + duration;
    gpu = gpu == UNKNOWN ? process : gpu;
    event.gpu = gpu >= 0 && gpu < MOST_TRACED_GPUS ? (uint8_t)gpu : 0;
    if (event.kind == TRACE_OPERATOR) {
        double flops = has_inputs ? flops_of(buffer_text(&reader->name), &reader->inputs) : 0;
        event.amount = flops > 0 && flops < LARGEST_AMOUNT ? (int64_t)flops : 0;
    }
    keep(reader, &event);
}

static void read_events(struct reader *reader)
{
    reader->has_events = true;
    while (json_stream_more(&reader->in))
        if (opens(&reader->in, JSON_OBJECT))
            read_event(reader);
}

static void read_gpu(struct json_stream *in, struct trace *trace)
{
    int64_t id = UNKNOWN, capability = 0, warp = 0;
    uint32_t name = NO_NAME;
    while (json_stream_more(in)) {
        if (IS(in->text, "id"))
            id = read_count(in);
        else if (IS(in->text, "name"))
            name = names_number(&trace->names, read_scalar(in));
        else if (IS(in->text, "computeMajor"))
            capability = read_count(in);
        else if (IS(in->text, "warpSize"))
            warp = read_count(in);
        else
            read_scalar(in);
    }
    if (id < 0 || id >= MOST_TRACED_GPUS)
        return;
    const char *text = names_text(&trace->names, name);
    bool is_amd = warp == 64 || (text && (strstr(text, "AMD") || strstr(text, "Radeon")));
    trace->gpus[id].name = name;
    trace->gpus[id].capability = is_amd ? 0 : MAX(capability, 0);
}

/* PyTorch's distributedInfo, or the hooks' own object. */
static void read_facts(struct json_stream *in, struct trace *trace)
{
    while (json_stream_more(in)) {
        if (IS(in->text, "rank"))
            trace->rank = read_count(in);
        else if (IS(in->text, "world_size"))
            trace->rank_count = read_count(in);
        else if (IS(in->text, "untraced_step_ns"))
            trace->untraced_step = read_count(in);
        else
            read_scalar(in);
    }
}

static void read_document(struct reader *reader)
{
    struct json_stream *in = &reader->in;
    enum json_kind kind = json_stream_value(in);
    if (kind == JSON_LIST)
        read_events(reader);
    while (kind == JSON_OBJECT && json_stream_more(in)) {
        bool is_ours = IS(in->text, "gputime");
        reader->trace->is_from_hooks |= is_ours;
        if (IS(in->text, "traceEvents")) {
            if (opens(in, JSON_LIST))
                read_events(reader);
        } else if (IS(in->text, "deviceProperties")) {
            for (bool is_list = opens(in, JSON_LIST); is_list && json_stream_more(in);)
                if (opens(in, JSON_OBJECT))
                    read_gpu(in, reader->trace);
        } else if (!is_ours && !IS(in->text, "distributedInfo")) {
            read_scalar(in);
        } else if (opens(in, JSON_OBJECT)) {
            read_facts(in, reader->trace);
        }
    }
}

static bool explain_fault(const struct json_stream *in, struct error *err)
{
    int64_t position = json_stream_position(in);
    if (in->fault == JSON_UNREADABLE)
        return error_set(err, "%s", strerror(in->reason));
    if (in->fault == JSON_CUT_OFF)
        return error_set(
            err, "the trace is cut off after %" PRId64 " bytes; copy or export it again", position);
    if (in->fault == JSON_TOO_DEEP)
        return error_set(err,
                         "it is nested more than %d levels deep, so it is no trace of "
                         "torch.profiler; export one with export_chrome_trace()",
                         JSON_MAX_DEPTH);
    return error_set(err,
                     "it is not valid JSON at byte %" PRId64 "; give one trace in each file, as "
                     "torch.profiler's export_chrome_trace() has written it",
                     position);
}

bool trace_file_read(struct trace *trace, struct byte_source source, struct error *err)
{
    *trace = (struct trace){.rank = UNKNOWN, .rank_count = UNKNOWN, .untraced_step = UNKNOWN};
    struct reader reader = {{source, .is_lax = true}, trace};
    read_document(&reader);
    buffer_free(&reader.name);
    if (!json_stream_close(&reader.in))
        return explain_fault(&reader.in, err);
    if (!reader.has_events)
        return error_set(err, "it is JSON without traceEvents, so it is no trace of "
                              "torch.profiler; export one with export_chrome_trace()");
    return true;
}

void trace_free(struct trace *trace)
{
    names_free(&trace->names);
    free(trace->host.items);
    free(trace->device.items);
    free(trace->steps.items);
    free(trace->phases.items);
    free(trace->lines.items);
}
