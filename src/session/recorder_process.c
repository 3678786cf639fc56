/*
 * The recorder's records are encoded once, and those bytes go both to the file and through the
 * decoder into the summary. So the summary at the end is the one that `show` gives, it is ready
 * at once after a run of weeks, and a full disk does not touch it.
 */
#include "session/recorder_process.h"

#include <stdlib.h>
#include <string.h>

#include "driver/hub.h"
#include "findings/findings.h"
#include "findings/hang.h"
#include "format/decoder.h"
#include "format/encoder.h"
#include "ipc/message.h"
#include "jobs/headline.h"
#include "session/profile_helpers.h"
#include "session/session.h"
#include "store/async_writer.h"
#include "store/store.h"
#include "summary/training.h"
#include "view/notice.h"
#include "view/summary/finding_text.h"
#include "view/summary/summary_text.h"

#define LARGE_STORE GIB
#define USUAL_OPEN_TIME (20 * MILLISECOND)

/* These count from the job's end. The wrapper waits only a little longer for the summary. */
#define LAST_PROFILE_DEADLINE (1300 * MILLISECOND)
#define LAST_PUSH_DEADLINE (1500 * MILLISECOND)
#define LAST_WRITE_DEADLINE (1550 * MILLISECOND)

/* The writer gets at least this long, or a late recorder would report a stalled file system. */
#define LEAST_WRITE_TIME (130 * MILLISECOND)

struct recording {
    const struct session *session;
    int pipe;
    struct encoder encoder;
    struct decoder decoder;
    struct tally tally;
    struct charts *charts; /* NULL unless a report is wanted */
    struct async_writer writer;
    struct text_list notices;
    struct pusher *pusher;
    struct profile_helpers profiles;
    bool is_open, has_told_path, has_readings, is_ready, has_ended, is_in_file;
};

static void send_part(const struct recording *recording, enum recorder_part part, const char *text)
{
    ipc_send(recording->pipe, (struct ipc_message){part, 0, text, strlen(text)});
}

static void tell_job_its_run(const struct recorder_plan *plan, const char *path)
{
    if (!plan->probes.channel)
        return;
    struct run_identity *identity = &plan->probes.channel->identity;
    text_copy(identity->id, sizeof identity->id, plan->id);
    text_copy(identity->path, sizeof identity->path, path);
    identity->has_peers = launch_has_peers(&plan->launch.record);
    identity->is_set = true;
}

/* PART_READY waits for the path, since gputime.record() needs both. */
static void tell_path(struct recording *recording)
{
    const char *path = recording->has_told_path ? NULL : recording->writer.path;
    if (path) {
        tell_job_its_run(&recording->session->plan, path);
        send_part(recording, PART_PATH, path);
    }
    recording->has_told_path |= path != NULL;
    if (recording->has_told_path && recording->has_readings && !recording->is_ready) {
        send_part(recording, PART_READY, "ready");
        recording->is_ready = true;
    }
}

static void take(void *context, const struct record *record)
{
    struct recording *recording = context;
    encoder_add(&recording->encoder, record);
    if (record->type != RECORD_ROW) /* the pusher gets its rows from the tap */
        pusher_take(recording->pusher, record);
    if (record->type == RECORD_PROFILE_NEWS)
        profile_helpers_take(&recording->profiles, &record->profile_news, recording->writer.path,
                             recording->session->plan.id);
    bool is_from_driver = record->type == RECORD_GPU ||
                          (record->type == RECORD_EVENT && record->event.kind == EVENT_PROBLEM);
    if (is_from_driver && !recording->has_readings && recording->session->plan.mode == RUN_SELF) {
        recording->has_readings = true;
        /* The caller is waiting, and the next flush may be far off. */
        for (int64_t deadline = os_now() + USUAL_OPEN_TIME;
             !recording->writer.path && os_now() < deadline;)
            os_sleep(MILLISECOND / 4);
        tell_path(recording);
    }
}

static void send_alert(struct recording *recording)
{
    const struct session *session = recording->session;
    struct buffer text = {0};
    struct findings hang = {0};
    if (session->is_silent || (session->options.is_quiet && !session->options.hang_after))
        return;
    hang_add_finding(&hang, &recording->tally);
    if (hang.count == 0)
        return;
    buffer_add_text(&text, "\ngputime: the job seems to hang. It is left running.\n");
    finding_text(&text, &session->style, hang.items);
    hang_stacks_text(&text, &recording->tally);
    send_part(recording, PART_ALERT, text.data);
    os_job_wake_wrapper(session->plan.tree.wrapper);
    findings_free(&hang);
    buffer_free(&text);
}

static void say_for_pusher(void *context, const char *sentence)
{
    struct recording *recording = context;
    if (recording->has_ended) {
        text_list_add(&recording->notices, sentence, strlen(sentence));
        return;
    }
    struct buffer line = {0};
    notice_add(&line, sentence);
    send_part(recording, PART_ALERT, line.data);
    os_job_wake_wrapper(recording->session->plan.tree.wrapper);
    buffer_free(&line);
}

static struct stall find_stall(void *context)
{
    const struct recording *recording = context;
    const struct session *session = recording->session;
    struct stall stall;
    stall.wait = hang_wait(&recording->tally, session->options.hang_after);
    stall.since = hang_suspected_since(&recording->tally, os_now() - session->plan.start,
                                       session->options.hang_after);
    stall.may_serve = stall.since != UNKNOWN && hang_may_be_idle_server(&recording->tally);
    bool has_model = training_has_phase(&recording->tally, PHASE_AUTOMATIC, NULL);
    stall.stepping_thread = has_model ? UNKNOWN : recording->tally.loop.stepping_thread;
    return stall;
}

static void take_decoded(void *context, const struct record *record)
{
    struct recording *recording = context;
    tally_take(&recording->tally, record);
    if (recording->charts)
        charts_take(recording->charts, record);
    if (record->type == RECORD_EVENT && record->event.kind == EVENT_HANG)
        send_alert(recording);
}

static void start_pusher(struct pusher *pusher, const struct recorder_plan *plan)
{
    pusher_start(pusher, plan->start);
    if (pusher->count == 0 || !plan->launch.shares_node)
        return;
    char *readers = driver_hub_name(plan->launch.record.key, plan->gpus);
    push_leader_open(&pusher->leader, readers, &pusher->options);
    free(readers);
}

static void flush(void *context)
{
    struct recording *recording = context;
    const struct session *session = recording->session;
    if (!recording->is_open) {
        /* The senders are forked first, so that they inherit no lock from the writer's thread. */
        start_pusher(recording->pusher, &session->plan);
        async_writer_open(&recording->writer,
                          (struct run_file_plan){session->options.output, session->plan.id,
                                                 session->plan.started_at,
                                                 session->plan.launch.record.label},
                          session->has_file);
        recording->is_open = true;
    }
    tell_path(recording);
    if (!recording->has_ended)
        pusher_turn(recording->pusher);
    profile_helpers_receive(&recording->profiles, 0);
    struct buffer *frames = &recording->encoder.frames;
    encoder_flush(&recording->encoder);
    if (frames->size == 0)
        return;
    async_writer_append(&recording->writer, frames);
    decoder_feed(&recording->decoder, frames->data, frames->size);
    buffer_resize(frames, 0);
}

static void await_file(struct recording *recording, int64_t deadline)
{
    const struct run_file *file = &recording->writer.file;
    if (!async_writer_await(&recording->writer, deadline)) {
        text_list_printf(&recording->notices,
                         "The recording is not written yet; its file system may be stalled. "
                         "`gputime show` will have it once that answers.");
        return;
    }
    tell_path(recording);
    recording->is_in_file = file->writer.is_file;
    for (size_t i = 0; i < file->notices.count; i++)
        text_list_add(&recording->notices, file->notices.items[i], strlen(file->notices.items[i]));
}

static void add_footer(struct buffer *text, const struct recording *recording)
{
    const struct session *session = recording->session;
    int64_t size = recording->writer.store_size;
    buffer_add_text(text, text_ends_with(text->data, "\n\n") ? "" : "\n");
    if (size > LARGE_STORE) {
        char *sentence = text_format("Recordings take up %s or more. To clear old ones:",
                                     units_bytes((double)size).text);
        text_paragraph(text, &session->style, "  ", EMPHASIS_NONE, sentence);
        buffer_add_text(text, "    gputime list --delete-older-than 30d\n");
        free(sentence);
    }
    text_emphasise(text, &session->style, EMPHASIS_FAINT, "  Every figure:");
    buffer_printf(text, " gputime show %.*s --json\n", SHORT_ID_LENGTH, session->plan.id);
    if (recording->tally.profiles.count > 0) {
        text_emphasise(text, &session->style, EMPHASIS_FAINT, "  Kernels:     ");
        buffer_printf(text, " gputime show %.*s --profile\n", SHORT_ID_LENGTH, session->plan.id);
    }
    if (!session->options.html) {
        text_emphasise(text, &session->style, EMPHASIS_FAINT, "  Charts:      ");
        buffer_printf(text, " gputime report %.*s\n", SHORT_ID_LENGTH, session->plan.id);
    }
}

static void send_summary(const struct recording *recording, const struct summary *summary,
                         const char *json)
{
    const struct session *session = recording->session;
    const struct text_list *notices = &recording->notices;
    struct buffer text = {0}, open_json = {0}, warnings = {0};
    if (!session->options.is_quiet) {
        summary_text(&text, &session->style, summary, notices);
        if (recording->is_in_file)
            add_footer(&text, recording);
    }
    if (session->options.summary && result_rank(&session->plan.launch))
        result_render(&open_json, summary, NULL, true);
    for (size_t i = 0; i < notices->count; i++)
        buffer_printf(&warnings, "%s%s", i ? " " : "", notices->items[i]);
    send_part(recording, PART_TEXT, buffer_text(&text));
    send_part(recording, PART_JSON, json);
    send_part(recording, PART_OPEN_JSON, buffer_text(&open_json));
    send_part(recording, PART_WARNINGS, buffer_text(&warnings));
    send_part(recording, PART_DONE, "done");
    buffer_free(&text);
    buffer_free(&open_json);
    buffer_free(&warnings);
}

/* This is slow, so it comes after the summary has been sent. */
static void save_html(const struct recording *recording, const struct summary *summary,
                      const char *json)
{
    struct result_file file = session_result_file(recording->session, RESULT_REPORT);
    struct result_source source = {json, .summary = summary, .charts = recording->charts};
    struct error err;
    charts_finish(recording->charts);
    if (!result_file_save(&file, &source, &err))
        send_part(recording, PART_HTML_FAILURE, err.text);
    send_part(recording, PART_HTML_DONE, "done");
}

void recorder_process_run(void *context, int pipe)
{
    static struct recording recording;
    static struct summary summary;
    struct session *session = context;
    recording.session = session;
    recording.pipe = pipe;
    recording.charts = session->options.html ? charts_new() : NULL;
    recording.decoder.sink = (struct record_sink){take_decoded, &recording};
    recording.pusher = &session->pusher;
    recording.pusher->say = say_for_pusher;
    recording.pusher->context = &recording;
    recording.profiles.sink = (struct record_sink){take, &recording};
    tally_start(&recording.tally);

    struct record end = {.type = RECORD_END};
    /* Only a job that we started can hang: a notebook may just be waiting for its user. */
    bool may_hang = run_starts_job(session->plan.mode);
    struct recorder_output output = {{take, &recording}, flush, may_hang ? find_stall : NULL};
    if (recording.pusher->count > 0)
        output.tap = (struct record_sink){pusher_take, recording.pusher};
    end.end = recorder_run(&session->plan, pipe, &output);
    recording.has_ended = true;
    int64_t ended = session->plan.start + end.end.duration;
    profile_helpers_receive(&recording.profiles, ended + LAST_PROFILE_DEADLINE);
    flush(&recording);
    profile_helpers_finish(&recording.profiles, &recording.tally, session->options.profiled_ranks);
    flush(&recording);
    tally_take(&recording.tally, &end);
    summary_compute(&summary, &recording.tally);
    headline_copy_to_end(&summary, &end.end);
    take(&recording, &end);
    flush(&recording);
    /* The footer gives the store's size. Measuring that may take a hundredth of the job's time. */
    int64_t counting_time = CLAMP(end.end.duration / 100, MILLISECOND / 10, 100 * MILLISECOND);
    async_writer_close(&recording.writer, session->options.is_quiet ? 0 : counting_time);
    pusher_finish(recording.pusher, ended + LAST_PUSH_DEADLINE);
    await_file(&recording, MAX(ended + LAST_WRITE_DEADLINE, os_now() + LEAST_WRITE_TIME));
    struct buffer json = {0};
    if (session->options.summary || session->options.html)
        result_render(&json, &summary, NULL, false);
    send_summary(&recording, &summary, buffer_text(&json));
    if (session->options.html)
        save_html(&recording, &summary, json.data);
    buffer_free(&json);
    async_writer_await(&recording.writer, NEVER);
}
