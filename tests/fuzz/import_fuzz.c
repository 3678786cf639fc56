/* libFuzzer's entry for `gputime import`. The first byte chooses the options, the rest is the log.
 */
#include <stdlib.h>
#include <string.h>

#include "format/decoder.h"
#include "format/encoder.h"
#include "import/import.h"
#include "require.h"

struct input {
    const uint8_t *at;
    size_t left;
};

struct rows_seen {
    int64_t count, end, gpu_count;
    int64_t ends[MAX_GPUS][GROUP_COUNT];
};

struct trip {
    struct encoder encoder;
    struct rows_seen sent, decoded;
};

/* In small pieces, as a pipe may give them. */
static int64_t read_input(void *context, void *bytes, size_t size)
{
    struct input *input = context;
    size = MIN(size, MIN(input->left, 1 + input->left % 509));
    memcpy(bytes, input->at, size);
    input->at += size;
    input->left -= size;
    return (int64_t)size;
}

static void check_row(void *context, const struct record *record)
{
    struct rows_seen *seen = context;
    const struct row_record *row = &record->row;
    if (record->type == RECORD_GPU)
        seen->gpu_count = MAX(seen->gpu_count, record->gpu.number + 1);
    if (record->type != RECORD_ROW)
        return;
    require(row->gpu >= 0 && row->gpu < seen->gpu_count && row->count > 0);
    int64_t *end = &seen->ends[row->gpu][metrics[row->points[0].metric].group];
    /* The processes and instances of a GPU have their rows side by side. */
    require((row->start >= *end || row->process != NOBODY) && row->end >= row->start);
    for (unsigned i = 0; i < row->count; i++)
        require(isfinite(row->points[i].value) && row->points[i].value >= 0);
    *end = row->end;
    seen->end = MAX(seen->end, row->end);
    seen->count++;
}

static void take_record(void *context, const struct record *record)
{
    struct trip *trip = context;
    check_row(&trip->sent, record);
    encoder_add(&trip->encoder, record);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const columns[] = {NULL, "timestamp,utilization.gpu,memory.used", "gpumon",
                                          "date,time,uuid,memory.total,power.draw"};
    if (size == 0)
        return 0;
    struct import_plan plan = {
        .source = {read_input, &(struct input){bytes + 1, size - 1}},
        .columns = columns[bytes[0] & 3],
        .row_interval = bytes[0] & 4 ? SECOND : 0,
        .gpu_count = bytes[0] & 8 ? 2 : 0,
        .date_order = bytes[0] & 16 ? DATE_MONTH_FIRST : DATE_ORDER_UNKNOWN,
    };
    struct trip trip = {.encoder.steps = import_steps};
    struct import_result result;
    struct error err = {""};
    if (import_log(&plan, (struct record_sink){take_record, &trip}, &result, &err)) {
        struct decoder decoder = {.sink = {check_row, &trip.decoded}};
        const struct buffer *frames = &trip.encoder.frames;
        require(decoder_feed(&decoder, frames->data, frames->size) == frames->size);
        require(!decoder.met_damage && trip.decoded.count == trip.sent.count);
        require(trip.decoded.count > 0 && trip.decoded.end <= result.duration);
        decoder_free(&decoder);
    } else {
        require(err.text[0]);
    }
    text_list_free(&result.notes);
    encoder_free(&trip.encoder);
    return 0;
}
