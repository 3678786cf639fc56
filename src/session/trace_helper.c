#include "session/trace_helper.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/encoder.h"
#include "import/input.h"
#include "import/trace_file.h"
#include "ipc/message.h"
#include "os/os.h"
#include "profile/analysis.h"
#include "store/traces.h"

#define LARGEST_SOURCE (4 * MIB)
#define LONGEST_SOURCE_LINE 160

/* Whole or not at all, since half a secret has lost its shape. The caller frees it. */
static char *source_line_of(const char *path, int64_t number)
{
    struct os_file_status status = os_file_status(path);
    struct buffer file = {0};
    if (!status.is_regular || status.size > LARGEST_SOURCE)
        return NULL;
    size_t room = (size_t)status.size + 1;
    int64_t size = os_file_read_start(path, buffer_reserve(&file, room), room);
    struct slice rest = {file.data, (size_t)MAX(size, 0)}, line = {"", 0};
    for (; number > 0 && rest.size > 0; number--)
        line = slice_trimmed(slice_take_until(&rest, '\n'), " \t\r");
    char *text = text_format("%.*s", number == 0 ? (int)line.size : 0, line.at);
    char *comment = strstr(text, "  # ");
    if (comment)
        *comment = '\0';
    buffer_free(&file);
    if (*text && strlen(text) <= LONGEST_SOURCE_LINE)
        return text;
    free(text);
    return NULL;
}

/* The lines' text goes only into the recording, where secrets are masked, and not into the trace.
 */
static void encode_with_source(void *encoder, const struct record *record)
{
    struct record copy = *record;
    struct profile_part_record *part = &copy.profile_part;
    char *source = NULL;
    if (record->type == RECORD_PROFILE_PART && part->file && part->is_line_exact == 1)
        part->source = source = source_line_of(part->file, part->line);
    encoder_add(encoder, &copy);
    free(source);
}

static bool analyse(const struct trace_job *job, struct encoder *encoder, struct error *err)
{
    struct input input;
    struct trace trace = {0};
    bool ok = input_open(&input, job->path, err) && trace_file_read(&trace, input.source, err);
    input_close(&input, err);
    if (ok &&
        trace_analyse(&trace, job->given, (struct record_sink){encode_with_source, encoder}) == 0)
        ok = error_set(err, "no PyTorch operator ran in the traced steps");
    trace_free(&trace);
    return ok;
}

static void send_failure(const struct trace_job *job, struct encoder *encoder, const char *reason)
{
    const struct profile_record *given = &job->given;
    encoder_add(encoder, &(struct record){RECORD_PROFILE_NEWS,
                                          .profile_news = {given->time, given->ticket, given->rank,
                                                           given->pid, PROFILE_FAILED, reason,
                                                           UNKNOWN, UNKNOWN}});
}

void trace_helper_run(void *context, int pipe)
{
    struct trace_job *job = context;
    struct encoder encoder = {0};
    struct error err;
    char *directory = os_path_beside(job->path, "");
    /* The path is the job's word, so nothing else is ever removed. */
    bool is_trace = text_ends_with(job->path, "trace.json") && strstr(directory, "gputime-trace-");
    /* Kept first, so that the recording never names a file that is not there. */
    char *kept =
        is_trace && job->given.trace ? store_keep_trace(job->path, job->given.trace) : NULL;
    job->given.trace = kept;
    if (!is_trace)
        send_failure(job, &encoder, "the job named no trace of its own");
    else if (!analyse(job, &encoder, &err))
        send_failure(job, &encoder, err.text);
    if (is_trace && remove(job->path) == 0)
        os_directory_remove(directory);
    ipc_send(pipe, (struct ipc_message){0, 0, encoder.frames.data, encoder.frames.size});
    encoder_free(&encoder);
    free(directory);
    free(kept);
}

void *trace_helper_carry(struct helper_args *args, void *context)
{
    struct trace_job *job = helper_args_block(args, context, sizeof *job);
    job->path = helper_args_text(args, job->path);
    job->given.trace = helper_args_text(args, job->given.trace);
    return job;
}
