/* A recording, through to every kind of output. Its checksums are mended, or nothing would pass. */
#include <string.h>

#include "../unit/json_syntax.h"
#include "export/files/formats.h"
#include "format/decoder.h"
#include "live/state.h"
#include "require.h"
#include "summary/json/summary_json.h"
#include "view/report/charts_json.h"
#include "view/summary/summary_text.h"

enum { TYPE_AT = 2, SIZE_AT = 3, PAYLOAD_AT = 8, TRAILER_SIZE = 4 };
enum { CSV, JSONL, PERFETTO, FORMAT_COUNT };

struct outputs {
    struct tally tally;
    struct charts *charts;
    struct state state;
    struct export_file files[FORMAT_COUNT];
};

static struct buffer with_true_checksums(const uint8_t *bytes, size_t size)
{
    struct buffer frames = {0};
    for (size_t at = FILE_HEADER_SIZE; at + PAYLOAD_AT <= size;) {
        size_t stated = (size_t)(bytes[at + SIZE_AT] | bytes[at + SIZE_AT + 1] << 8);
        struct buffer payload = {(char *)bytes + at + PAYLOAD_AT,
                                 MIN(stated, size - at - PAYLOAD_AT)};
        wire_add_frame(&frames, bytes[at + TYPE_AT], &payload);
        at += PAYLOAD_AT + payload.size + TRAILER_SIZE;
    }
    return frames;
}

static void take(void *context, const struct record *record)
{
    struct outputs *outputs = context;
    tally_take(&outputs->tally, record);
    charts_take(outputs->charts, record);
    state_take(&outputs->state, record);
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        export_file_take(&outputs->files[i], record);
}

static void ignore(void *context, const struct record *record)
{
    (void)context, (void)record;
}

static void check_summary(struct outputs *outputs)
{
    static struct summary summary;
    struct buffer text = {0}, figures = {0}, charts = {0};
    struct json json = {.out = &charts};
    summary_compute(&summary, &outputs->tally);
    summary_text(&text, &(struct text_style){80}, &summary, NULL);
    summary_json(&(struct json){.out = &figures}, &summary);
    charts_finish(outputs->charts);
    json_open(&json, NULL, '{');
    charts_json(&json, outputs->charts, &summary);
    json_close(&json, '}');
    require(!strpbrk(text.data, "\033\r"));
    require(json_is_well_formed(figures.data) && json_is_well_formed(charts.data));
    buffer_free(&text);
    buffer_free(&figures);
    buffer_free(&charts);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct outputs outputs;
    outputs.charts = charts_new();
    outputs.state = (struct state){0};
    tally_start(&outputs.tally);
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        outputs.files[i] = export_file_start(export_formats[i]);

    struct buffer frames = with_true_checksums(bytes, size);
    struct decoder decoder = {.sink = {take, &outputs}}, of_raw_bytes = {.sink = {ignore}};
    require(decoder_feed(&of_raw_bytes, bytes, size) <= size);
    require(decoder_feed(&decoder, buffer_text(&frames), frames.size) == frames.size);
    check_summary(&outputs);
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        struct export_file *file = &outputs.files[i];
        export_file_finish(file);
        require(i != PERFETTO || !file->has_begun || json_is_well_formed(buffer_text(&file->out)));
        export_file_free(file);
    }

    state_free(&outputs.state);
    charts_free(outputs.charts);
    tally_free(&outputs.tally);
    decoder_free(&decoder);
    decoder_free(&of_raw_bytes);
    buffer_free(&frames);
    return 0;
}
