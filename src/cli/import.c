#include "import/import.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "cli/command.h"
#include "format/encoder.h"
#include "import/traces.h"
#include "os/os.h"
#include "os/progress.h"
#include "os/traits.h"
#include "store/output.h"
#include "store/run_file.h"
#include "store/store.h"
#include "view/summary/profile_text.h"

#define WRITE_SIZE (64 * KIB)

struct destination {
    char *directory; /* where the recording gets gputime's own name; or NULL */
    char *path;
    struct output output;
    struct encoder encoder;
    struct tally *tally; /* only for traces, whose analysis is printed */
};

static void take_record(void *context, const struct record *record)
{
    struct destination *to = context;
    if (to->encoder.frames.size >= WRITE_SIZE)
        output_write(&to->output, &to->encoder.frames);
    encoder_add(&to->encoder, record);
    if (to->tally)
        tally_take(to->tally, record);
}

static bool open_destination(struct destination *to, const char *wanted, const char *id,
                             struct error *err)
{
    if (wanted && !run_file_accepts(wanted, err))
        return false;
    if (!wanted)
        to->directory = store_directory();
    else if (text_ends_with(wanted, "/") || os_file_status(wanted).is_directory)
        to->directory =
            text_format("%.*s", (int)strlen(wanted) - text_ends_with(wanted, "/"), wanted);
    if (to->directory)
        os_directory_make(to->directory);
    to->path = to->directory ? store_path_in(to->directory, id, UNKNOWN) : alloc_text(wanted);
    to->encoder.steps = import_steps;
    wire_add_file_header(&to->encoder.frames);
    return output_open(&to->output, to->path, true, err);
}

static bool keep_earlier(const char *path, struct text_list *notes, struct error *err)
{
    return os_file_status(path).size == 0 || store_move_recording_aside(path, notes) ||
           error_set(err, "cannot rename the earlier %s: %s", path, strerror(errno));
}

static bool put_in_place(struct destination *to, const char *id, struct import_result *result,
                         struct error *err)
{
    output_write(&to->output, &to->encoder.frames);
    if (to->directory) {
        free(to->path);
        to->path = store_path_in(to->directory, id, result->started_at);
    }
    if (to->output.is_stream || to->output.failure)
        return output_finish(&to->output, to->path, err);
    char *absolute = os_path_absolute(to->path), *target = os_path_resolved(absolute);
    bool ok = keep_earlier(target, &result->notes, err) && output_finish(&to->output, target, err);
    if (ok)
        store_link(target, id, result->started_at);
    free(absolute);
    free(target);
    return ok;
}

static void add_analysis(struct buffer *out, const struct text_style *style,
                         const struct tally *tally)
{
    static struct summary summary;
    summary_compute(&summary, tally);
    buffer_printf(out, "gputime: imported %s\n\n",
                  units_counted((double)tally->run.command.count - 2, "trace", "traces").text);
    profile_text_with_findings(out, style, &summary);
    buffer_add_text(out, "\n");
}

static int print_result(const struct destination *to, const struct import_result *result)
{
    struct text_style style = text_style_for(OS_STDERR);
    struct buffer out = {0};
    if (to->tally)
        add_analysis(&out, &style, to->tally);
    else
        buffer_printf(&out, "gputime: imported %s of %s over %s\n",
                      units_counted((double)result->readings, "reading", "readings").text,
                      units_counted((double)result->gpu_count, "GPU", "GPUs").text,
                      units_duration(seconds_of(result->duration)).text);
    for (size_t i = 0; i < result->notes.count; i++)
        text_paragraph(&out, &style, "  - ", EMPHASIS_FAINT, result->notes.items[i]);
    if (!to->output.is_stream) {
        buffer_add_text(&out, "  Summary: gputime show ");
        text_command(&out, &(struct text_list){(char *[]){to->path}, 1}, SIZE_MAX);
        buffer_add_text(&out, "\n");
    }
    progress_clear();
    os_write(OS_STDERR, out.data, out.size);
    buffer_free(&out);
    return EXIT_OK;
}

/* The first file is open, and says which kind they all are. Returns the one that fails, or NULL. */
static const char *import_files(const struct settings *settings, struct import_plan *plan,
                                struct input *input, struct destination *to,
                                struct import_result *result, struct error *err)
{
    static struct tally tally;
    struct record_sink sink = {take_record, to};
    if (!input->is_trace && settings->operand_count == 1) {
        plan->source = input->source;
        bool ok = import_log(plan, sink, result, err);
        return input_close(input, err) && ok ? NULL : settings->operands[0];
    }
    tally_start(to->tally = &tally);
    struct trace_import traces = {plan, sink};
    const char *failed = NULL;
    for (size_t i = 0; i < settings->operand_count && !failed; i++) {
        const char *path = settings->operands[i];
        bool ok =
            (i == 0 || input_open(input, path, err)) && trace_import_add(&traces, input, path, err);
        failed = input_close(input, err) && ok ? NULL : path;
    }
    trace_import_finish(&traces);
    return failed;
}

int command_import(const struct settings *settings)
{
    char id[ID_LENGTH + 1];
    struct input input;
    struct error err;
    if (!input_open(&input, settings->operands[0], &err)) {
        input_close(&input, &err);
        return command_fail(EXIT_FAILED, "cannot read %s: %s", settings->operands[0], err.text);
    }
    store_new_id(id);
    struct import_plan plan = {
        .id = id,
        .command = text_list_copy(&(struct text_list){(char *[]){"gputime", "import"}, 2}),
        .tags = settings->tags,
        .columns = settings->given[OPTION_COLUMNS],
        .row_interval = settings->row_interval,
        .gpu_count = settings->gpu_count,
        .date_order = settings->date_order,
    };
    for (size_t i = 0; i < settings->operand_count; i++)
        text_list_printf(&plan.command, "%s", os_path_last_part(settings->operands[i]));
    struct destination to = {.output.draft.handle = -1};
    struct import_result result = {.started_at = UNKNOWN};
    int status;
    bool is_open = open_destination(&to, settings->given[OPTION_OUTPUT], id, &err);
    const char *failed = is_open ? import_files(settings, &plan, &input, &to, &result, &err) : NULL;
    if (failed)
        status = command_fail(EXIT_FAILED, "cannot import %s: %s", failed, err.text);
    else if (!is_open || !put_in_place(&to, id, &result, &err))
        status = command_fail(EXIT_FAILED, "%s", err.text);
    else
        status = settings->given[OPTION_QUIET] ? EXIT_OK : print_result(&to, &result);
    if (!is_open)
        input_close(&input, &err);
    os_draft_discard(&to.output.draft);
    encoder_free(&to.encoder);
    text_list_free(&result.notes);
    text_list_free(&plan.command);
    free(to.directory);
    free(to.path);
    return status;
}
