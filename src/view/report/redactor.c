#include "view/report/redactor.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "driver/gpu_choice.h"
#include "findings/exception.h"
#include "format/fields.h"
#include "format/reader.h"
#include "summary/summary.h"
#include "view/report/stand_ins.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define LONGEST_UUID 64

struct redactor {
    struct stand_ins stand_ins;
    const struct record_sink *sink;
    const struct record *original;
    struct text_list texts; /* of the record that is being sent */
    bool is_from_driver;    /* the recording is known to be no import */
};

/* What stands in a text's place; NULL for nothing. It lasts until the record is sent. */
typedef const char *text_rule(struct redactor *redactor, const char *text);

static const char *latest_text(const struct redactor *redactor)
{
    return redactor->texts.items[redactor->texts.count - 1];
}

static const char *numbered(struct redactor *redactor, const char *prefix, const char *text)
{
    text_list_printf(&redactor->texts, "%s%zu", prefix,
                     stand_ins_number(&redactor->stand_ins, prefix, text));
    return latest_text(redactor);
}

static bool consists_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

/* For what gputime, a driver or a framework says of itself. */
static const char *as_it_is(struct redactor *redactor, const char *text)
{
    (void)redactor;
    return text;
}

static const char *left_out(struct redactor *redactor, const char *text)
{
    (void)redactor, (void)text;
    return NULL;
}

#define NUMBERED_RULE(name, prefix) \
    static const char *name(struct redactor *redactor, const char *text) \
    { \
        return numbered(redactor, prefix, text); \
    }

NUMBERED_RULE(as_host, "host-")
NUMBERED_RULE(as_process, "process-")
NUMBERED_RULE(as_file, "file-")
NUMBERED_RULE(as_function, "function-")
NUMBERED_RULE(as_mark, "mark ")

static const char *as_phase(struct redactor *redactor, const char *name)
{
    bool is_ours =
        automatic_phase_of(PHASE_AUTOMATIC, name) != NO_PHASE || strcmp(name, "(other)") == 0;
    return is_ours ? name : numbered(redactor, "phase ", name);
}

/* A log's column "name" may as well be about a process or an experiment. */
static const char *as_gpu_model(struct redactor *redactor, const char *name)
{
    static const char *const brands[] = {"NVIDIA ", "GeForce ", "Tesla ",     "Quadro ",
                                         "TITAN ",  "GRID ",    "A100-SXM4-", "A100-PCIE-"};
    bool is_model = redactor->is_from_driver;
    for (size_t i = 0; i < COUNT_OF(brands); i++)
        is_model |= text_starts_with(name, brands[i]);
    return is_model ? name : REDACTED;
}

static const char *as_driver_version(struct redactor *redactor, const char *version)
{
    return redactor->is_from_driver || consists_of(version, DIGITS ".") ? version : REDACTED;
}

/* The analysis asks only whether it is Windows, and whether two runs share a boot. */
static const char *as_pid_space(struct redactor *redactor, const char *space)
{
    text_list_add(&redactor->texts, space, strcspn(space, "/"));
    const char *system = text_starts_with(space, "windows ") ? "windows " : "boot ";
    text_list_printf(&redactor->texts, "%s/", numbered(redactor, system, latest_text(redactor)));
    return latest_text(redactor);
}

/*
 * A UUID identifies a machine. The analysis asks whether two are the same, and whether one starts
 * with another, as in CUDA_VISIBLE_DEVICES. So each digit is numbered among those that have been
 * seen after the same start, which keeps both answers and nothing else.
 */
static const char *as_uuid(struct redactor *redactor, const char *uuid)
{
    static const char numerals[] = DIGITS LOWER_CASE;
    const char *digits = uuid + (text_starts_with(uuid, "MIG-") ? strlen("MIG-") : 0);
    digits += text_starts_with(digits, "GPU-") ? strlen("GPU-") : 0;
    size_t size = strcspn(digits, "/");
    char start[LONGEST_UUID + 2] = "/", stand_in[LONGEST_UUID + 1] = "";
    for (size_t i = 0; i < MIN(size, LONGEST_UUID); i++) {
        size_t number = stand_ins_number(&redactor->stand_ins, start, (char[]){digits[i], '\0'});
        stand_in[i] = numerals[MIN(number, strlen(numerals)) - 1];
        start[i + 1] = digits[i];
    }
    /* Older drivers name a MIG instance by its GPU and two small numbers. */
    const char *ids = consists_of(digits + size, "/" DIGITS) ? digits + size : "";
    text_list_printf(&redactor->texts, "%.*s%s%s", (int)(digits - uuid), uuid, stand_in, ids);
    return latest_text(redactor);
}

/* It says which GPUs the job was given. */
static const char *as_gpu_list(struct redactor *redactor, const char *list)
{
    struct text_list entries = gpu_choice_split(list);
    struct buffer kept = {0};
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        if (text_starts_with(entry, "GPU-") || text_starts_with(entry, "MIG-"))
            entry = as_uuid(redactor, entry);
        else if (strcmp(entry, "all") != 0 && !consists_of(entry, "-:" DIGITS))
            entry = REDACTED;
        buffer_printf(&kept, "%s%s", i > 0 ? "," : "", entry);
    }
    text_list_add(&redactor->texts, buffer_text(&kept), kept.size);
    buffer_free(&kept);
    text_list_free(&entries);
    return latest_text(redactor);
}

static const char *as_event_name(struct redactor *redactor, const char *name)
{
    int64_t kind = redactor->original->event.kind;
    bool is_id =
        (kind == EVENT_PROBLEM || kind == EVENT_HOOKS) && consists_of(name, LOWER_CASE "-");
    return is_id ? name : as_process(redactor, name);
}

static const char *as_event_text(struct redactor *redactor, const char *text)
{
    (void)text;
    const char *name = redactor->original->event.name;
    text_list_printf(&redactor->texts, "There was a problem (%s), whose details are " REDACTED ".",
                     name ? as_event_name(redactor, name) : "unnamed");
    return latest_text(redactor);
}

/* Those of Python and PyTorch. A user's own class is named by the user. */
static const char *as_exception_type(struct redactor *redactor, const char *type)
{
    static const char *const common[] = {"AcceleratorError",
                                         "AssertionError",
                                         "AttributeError",
                                         "BrokenPipeError",
                                         "CalledProcessError",
                                         "ChildFailedError",
                                         "ConnectionError",
                                         "DistBackendError",
                                         "DistError",
                                         "DistNetworkError",
                                         "DistStoreError",
                                         "EOFError",
                                         "Exception",
                                         "FileExistsError",
                                         "FileNotFoundError",
                                         "FloatingPointError",
                                         "ImportError",
                                         "IndexError",
                                         "KeyError",
                                         "KeyboardInterrupt",
                                         "MemoryError",
                                         "ModuleNotFoundError",
                                         "NameError",
                                         "NotImplementedError",
                                         "OSError",
                                         "OutOfMemoryError",
                                         "OverflowError",
                                         "PermissionError",
                                         "RecursionError",
                                         "RuntimeError",
                                         "StopIteration",
                                         "SyntaxError",
                                         "TimeoutError",
                                         "TypeError",
                                         "UnboundLocalError",
                                         "ValueError",
                                         "ZeroDivisionError",
                                         NULL};
    (void)redactor;
    return text_is_among(type, common) ? type : "exception";
}

static const char *with_phrase(struct redactor *redactor, const char *whose, const char *phrase)
{
    if (!phrase)
        return REDACTED;
    text_list_printf(&redactor->texts, REDACTED ", but for %s\"%s\"", whose, phrase);
    return latest_text(redactor);
}

static const char *as_exception_message(struct redactor *redactor, const char *message)
{
    const struct exception_record *exception = &redactor->original->exception;
    const char *of_peer = exception->type ? exception_sign_of_peer(exception) : NULL;
    return of_peer ? with_phrase(redactor, "NCCL's or gloo's ", of_peer)
                   : with_phrase(redactor, "", exception_explained_sign(message));
}

static const char *as_recompile_reason(struct redactor *redactor, const char *reason)
{
    return with_phrase(redactor, "", recompile_reason_sign(reason));
}

/* A kernel may be named after a user's function. PyTorch's operators and CUDA's calls are not. */
static const char *as_work(struct redactor *redactor, const char *name)
{
    static const char aten[] = "aten::";
    static const char *const calls[] = {"cudaDeviceSynchronize",
                                        "cudaStreamSynchronize",
                                        "cudaEventSynchronize",
                                        "cudaMemcpy",
                                        "cudaMemcpyAsync",
                                        "hipDeviceSynchronize",
                                        "hipStreamSynchronize",
                                        "hipEventSynchronize",
                                        "hipMemcpyWithStream",
                                        "Memcpy HtoD (Pageable -> Device)",
                                        "Memcpy DtoH (Device -> Pageable)",
                                        NULL};
    bool is_operator =
        text_starts_with(name, aten) && consists_of(name + strlen(aten), LOWER_CASE DIGITS "_");
    return is_operator || text_is_among(name, calls) ? name : numbered(redactor, "name-", name);
}

#define RULE(type, member, rule) {RECORD_##type, offsetof(struct record, member), rule}

/* Any other text becomes REDACTED, and any other list of texts empty. */
static const struct {
    enum record_type type;
    size_t offset;
    text_rule *rule;
} rules[] = {
    RULE(RUN, run.id, as_it_is),
    RULE(RUN, run.version, as_it_is),
    RULE(RUN, run.hostname, as_host),
    RULE(RUN, run.gpu_selection, as_gpu_list),
    RULE(RUN, run.given_gpus, as_gpu_list),
    RULE(RUN, run.pid_space, as_pid_space),
    RULE(RUN, run.launch.launcher, as_it_is),
    RULE(RUN, run.launch.job, left_out),
    RULE(GPU, gpu.uuid, as_uuid),
    RULE(GPU, gpu.name, as_gpu_model),
    RULE(GPU, gpu.pci_bus_id, as_it_is), /* it orders a node's GPUs, and is never shown */
    RULE(GPU, gpu.driver_version, as_driver_version),
    RULE(GPU, gpu.vendor, as_it_is),
    RULE(MIG, mig.uuid, as_uuid),
    RULE(MIG, mig.profile, as_it_is),
    RULE(PROCESS, process.name, as_process),
    RULE(PROCESS, process.mig_uuid, as_uuid),
    RULE(EVENT, event.name, as_event_name),
    RULE(EVENT, event.text, as_event_text),
    RULE(PHASE, phase.name, as_phase),
    RULE(MARK, mark.name, as_mark),
    RULE(ALLOCATOR, allocator.framework, as_it_is),
    RULE(ALLOCATOR, allocator.backend, as_it_is),
    RULE(ALLOCATOR, allocator.gpu_uuid, as_uuid),
    RULE(PEAK, peak.phase, as_phase),
    RULE(OOM, oom.gpu_uuid, as_uuid),
    RULE(OOM, oom.phase, as_phase),
    RULE(RECOMPILE, recompile.file, as_file),
    RULE(RECOMPILE, recompile.function, as_function),
    RULE(RECOMPILE, recompile.reason, as_recompile_reason),
    RULE(EXCEPTION, exception.type, as_exception_type),
    RULE(EXCEPTION, exception.message, as_exception_message),
    RULE(HOLDER, holder.file, as_file),
    RULE(HOLDER, holder.function, as_function),
    RULE(HOLDER, holder.source, left_out),
    RULE(PROFILE, profile.gpu_name, as_it_is),
    RULE(PROFILE, profile.trace, left_out),
    RULE(PROFILE_PART, profile_part.name, as_work),
    RULE(PROFILE_PART, profile_part.op, as_work),
    RULE(PROFILE_PART, profile_part.file, as_file),
    RULE(PROFILE_PART, profile_part.function, as_function),
    RULE(PROFILE_PART, profile_part.source, left_out),
    RULE(PROFILE_PART, profile_part.cells, as_it_is),
    RULE(DEVICE_TIME, device_time.name, as_phase),
};

static const char *replace_text(void *context, size_t offset, const char *text)
{
    struct redactor *redactor = context;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].type == redactor->original->type && rules[i].offset == offset)
            return rules[i].rule(redactor, text);
    return REDACTED;
}

/* A launcher such as docker stays, since it tells that the job's work may have gone unseen. */
static struct text_list command_of(struct redactor *redactor)
{
    const struct record *original = redactor->original;
    struct text_list command = {0};
    if (original->type == RECORD_STAGE && original->stage.command.count > 0)
        text_list_printf(&command, REDACTED);
    if (original->type != RECORD_RUN || original->run.command.count == 0)
        return command;
    const char *launcher = summary_delegating_launcher(&original->run.command);
    if (launcher)
        text_list_printf(&command, "%s", launcher);
    text_list_printf(&command, REDACTED);
    return command;
}

static void take(void *context, const struct record *original)
{
    struct redactor *redactor = context;
    if (original->type == RECORD_ROW || original->type == RECORD_SPAN) {
        record_send(redactor->sink, original); /* they are most of a recording, and only numbers */
        return;
    }
    redactor->original = original;
    if (original->type == RECORD_RUN)
        redactor->is_from_driver = original->run.mode != RUN_IMPORTED;
    struct record record = fields_replace_texts(original, replace_text, redactor);
    struct text_list command = command_of(redactor);
    if (record.type == RECORD_RUN)
        record.run.command = command;
    else if (record.type == RECORD_STAGE)
        record.stage.command = command;
    record_send(redactor->sink, &record);
    text_list_free(&command);
    text_list_free(&redactor->texts);
}

bool redactor_read(struct redactor *redactor, const char *path, const struct record_sink *sink,
                   bool *met_damage, struct error *err)
{
    if (!redactor)
        return reader_read(path, sink, met_damage, err);
    redactor->sink = sink;
    redactor->is_from_driver = false;
    return reader_read(path, &(struct record_sink){take, redactor}, met_damage, err);
}

struct redactor *redactor_new(void)
{
    return alloc_zeroed(sizeof(struct redactor));
}

void redactor_free(struct redactor *redactor)
{
    if (redactor)
        stand_ins_free(&redactor->stand_ins);
    free(redactor);
}
