/*
 * Checksums stop accidents, not nonsense. These recordings have valid frames with contents that no
 * recorder writes, and go all the way to both summaries and the report. The sanitizers do much of
 * the checking.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "check.h"
#include "format/decoder.h"
#include "format/encoder.h"
#include "format/wire.h"
#include "json_syntax.h"
#include "os/os.h"
#include "rows.h"
#include "summary/json/summary_json.h"
#include "view/report/merge_charts.h"
#include "view/report/report_html.h"
#include "view/summary/summary_text.h"

#define ROUNDS 300
#define PATH_SIZE 32
#define PICK(seed, array) (array)[random_below(seed, COUNT_OF(array))]

static int64_t odd_integer(uint64_t *seed)
{
    static const int64_t edges[] = {UNKNOWN,      INT64_MIN + 1, -2,        NOBODY,
                                    MAX_GPUS - 1, MAX_GPUS,      INT32_MAX, SECOND,
                                    80 * GIB,     INT64_MAX - 1, INT64_MAX};
    return random_below(seed, 2) ? random_below(seed, 4) : PICK(seed, edges);
}

static char *odd_word(uint64_t *seed)
{
    static char *const words[] = {"",
                                  " ",
                                  "=",
                                  "%s%n",
                                  "\033[2J\r\n",
                                  "\xFF\xC3",
                                  "\"\\'",
                                  "a=b",
                                  "sudo",
                                  "docker",
                                  "NVIDIA ",
                                  "\xE6\xBC\xA2 1.",
                                  "data",
                                  "  File \"a\", line 1 in b\n  File \"",
                                  PROBLEM_DRIVER_LATE};
    return PICK(seed, words);
}

static const char *odd_text(uint64_t *seed)
{
    return random_below(seed, 5) ? odd_word(seed) : NULL;
}

static struct record odd_row(uint64_t *seed)
{
    int64_t start = random_below(seed, 5) * SECOND, end = start + random_below(seed, 3) * SECOND;
    enum group group = random_below(seed, 3) ? random_below(seed, GROUP_COUNT) : GROUP_SHARE;
    struct record record = row_at_random(seed, group, odd_integer(seed), start, end);
    record.row.process =
        group < GROUP_ALLOCATOR && random_below(seed, 6) ? NOBODY : odd_integer(seed);
    for (unsigned i = 0; i < record.row.count; i++)
        if (random_below(seed, 2))
            record.row.points[i].value =
                random_below(seed, 2) ? random_below(seed, 6) : (double)odd_integer(seed);
    return record;
}

static void add_odd_record(struct encoder *encoder, uint64_t *seed)
{
    int64_t n[9];
    const char *t[5];
    char *words[4];
    for (size_t i = 0; i < COUNT_OF(n); i++)
        n[i] = odd_integer(seed);
    for (size_t i = 0; i < COUNT_OF(t); i++)
        t[i] = odd_text(seed);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = odd_word(seed);
    struct text_list list = {words, random_below(seed, COUNT_OF(words) + 1)};

    const struct record records[] = {
        {RECORD_RUN, .run = {t[0], t[1], t[2], list, list, n[0], n[1], n[2], n[3], t[3], n[4], n[5],
                             t[4], n[6], n[7], n[8]}},
        {RECORD_GPU, .gpu = {n[0], n[1], t[0], t[1], t[2], t[3], n[2], n[3], n[4]}},
        {RECORD_PROCESS, .process = {n[0], n[1], n[2], n[3], t[0]}},
        {RECORD_EVENT, .event = {n[0], n[1], n[2], t[0], t[1], n[3], n[4]}},
        {RECORD_END, .end = {n[0], n[1], n[2], n[3], n[4], n[5], n[6]}},
        {RECORD_PHASE, .phase = {n[0], n[1], random_below(seed, 10), t[0]}},
        {RECORD_SPAN, .span = {n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]}},
        {RECORD_MARK, .mark = {n[0], n[1], n[2], t[0], n[3], n[4], n[5]}},
        {RECORD_ALLOCATOR, .allocator = {n[0], n[1], n[2], t[0], t[1], t[2]}},
        {RECORD_STACK, .stack = {n[0], n[1], n[2], t[0]}},
        {RECORD_EVENT, .event = {EVENT_HANG, n[1], n[2], t[0], t[1], n[3], n[4]}},
        {RECORD_PEAK, .peak = {n[0], n[1], n[2], n[3], t[0], n[4], n[5], n[6], n[7]}},
        {RECORD_OOM,
         .oom = {n[0], n[1], n[2], n[3], t[0], t[1], t[2], n[4], n[5], n[6], n[7], n[8]}},
        {RECORD_RECOMPILE, .recompile = {n[0], n[1], n[2], t[0], t[1], t[2], n[3], n[4]}},
        {RECORD_STAGE, .stage = {n[0], n[1], list, n[2], n[3], n[4], n[5]}},
        {RECORD_EXCEPTION, .exception = {n[0], n[1], n[2], t[0], t[1], t[2], n[3]}},
        {RECORD_HOLDER,
         .holder = {n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], t[0], t[1], t[2]}},
        {RECORD_PROFILE,
         .profile = {0,    1,    n[0], n[1], n[2], n[3], n[4], n[5], t[0], t[1], n[6], n[7],
                     n[8], n[0], n[1], 0,    n[2], n[3], n[4], n[5], n[6], n[7], n[8]}},
        {RECORD_PROFILE_PART,
         .profile_part = {0, random_below(seed, 11), n[0], n[1], n[2], n[3], n[4], n[5], t[0], t[1],
                          t[2], t[3], t[4], n[6], n[7], n[8], t[0]}},
        {RECORD_PROFILE_NEWS,
         .profile_news = {n[0], n[1], n[2], n[3], random_below(seed, 6), t[0], n[4], n[5]}},
        {RECORD_DEVICE_TIME, .device_time = {n[0], n[1], t[0], n[2], n[3], n[4]}},
    };
    struct record record = random_below(seed, 3) ? odd_row(seed) : PICK(seed, records);
    encoder_add(encoder, &record);
}

static struct buffer odd_recording(uint64_t *seed)
{
    struct encoder encoder = {0};
    for (unsigned count = 1 + random_below(seed, 150); count > 0; count--)
        add_odd_record(&encoder, seed);
    encoder_flush(&encoder);
    struct buffer frames = encoder.frames;
    encoder.frames = (struct buffer){0};
    encoder_free(&encoder);
    return frames;
}

static void add_mutated_payload(struct buffer *payload, struct cursor original, uint64_t *seed)
{
    size_t size = (size_t)(original.end - original.at), at = random_below(seed, size + 1);
    buffer_add(payload, original.at, at);
    switch (random_below(seed, 4)) {
    case 0:
        return;
    case 1:
        wire_add_signed(payload, odd_integer(seed));
        break;
    default:
        buffer_add_repeated(payload, (char)random_below(seed, 256), 1);
    }
    at += at < size ? random_below(seed, 2) : 0;
    buffer_add(payload, original.at + at, size - at);
}

static struct buffer mutated_recording(uint64_t *seed)
{
    struct buffer original = odd_recording(seed), frames = {0};
    const unsigned char *bytes = (const unsigned char *)original.data;
    struct frame frame;
    for (size_t at = 0; at < original.size; at += frame.size) {
        struct buffer payload = {0};
        assert_int_equal(wire_frame(bytes + at, original.size - at, &frame), FRAME_WHOLE);
        if (random_below(seed, 5))
            buffer_add(&payload, frame.payload.at, (size_t)(frame.payload.end - frame.payload.at));
        else
            add_mutated_payload(&payload, frame.payload, seed);
        wire_add_frame(&frames, random_below(seed, 40) ? frame.type : random_below(seed, 15),
                       &payload);
        buffer_free(&payload);
    }
    buffer_free(&original);
    return frames;
}

/* After real layouts, and mostly of small bytes, so that parsing gets somewhere. */
static struct buffer recording_with_noise(uint64_t *seed)
{
    struct buffer frames = odd_recording(seed);
    for (unsigned count = 0; count < 30; count++) {
        struct buffer payload = {0};
        for (unsigned size = random_below(seed, 40); size > 0; size--)
            buffer_add_repeated(&payload, (char)random_below(seed, random_below(seed, 4) ? 8 : 256),
                                1);
        wire_add_frame(&frames, random_below(seed, 15), &payload);
        buffer_free(&payload);
    }
    return frames;
}

static void check_and_tally(void *tally, const struct record *record)
{
    if (record->type == RECORD_ROW) {
        assert_true(record->row.start >= 0 && record->row.start <= record->row.end);
        assert_in_range(record->row.count, 1, GROUP_MAX_METRICS);
    }
    tally_take(tally, record);
}

static bool is_safe_for_a_terminal(const char *text)
{
    while (*text) {
        const char *start = text;
        uint32_t character = utf8_next(&text);
        bool is_bad_byte = character == UTF8_REPLACEMENT && text == start + 1;
        bool is_control = character < 0x20 || (character >= 0x7F && character <= 0x9F);
        if (is_bad_byte || (is_control && character != '\n'))
            return false;
    }
    return true;
}

static void assert_reports(const struct buffer *frames, const struct summary *summary,
                           uint64_t seed)
{
    static const char opening[] = "<script id=\"charts\" type=\"application/json\">";
    struct charts *charts = charts_new();
    struct decoder decoder = {.sink = {charts_take, charts}};
    struct buffer page = {0};
    decoder_feed(&decoder, frames->data, frames->size);
    charts_finish(charts);
    report_html(&page, summary, charts);
    char *data = strstr(page.data, opening) + strlen(opening);
    *strchr(data, '<') = '\0';
    if (!json_is_well_formed(data))
        fail_msg("seed %" PRIu64 " gives a report with bad JSON", seed);
    buffer_free(&page);
    decoder_free(&decoder);
    charts_free(charts);
}

static void assert_summarises(struct buffer (*make_recording)(uint64_t *seed))
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        struct buffer frames = make_recording(&(uint64_t){round}), text = {0}, json = {0};
        struct tally tally;
        struct summary summary;
        struct decoder decoder = {.sink = {check_and_tally, &tally}};
        tally_start(&tally);
        assert_int_equal(decoder_feed(&decoder, frames.data, frames.size), frames.size);
        tally.is_damaged = decoder.met_damage;
        summary_compute(&summary, &tally);
        summary_text(&text, &(struct text_style){40 + round % 81, false, round % 2}, &summary,
                     NULL);
        summary_json(&(struct json){.out = &json, .one_line = true}, &summary);

        if (!text_starts_with(text.data, "gputime: ") || !is_safe_for_a_terminal(text.data))
            fail_msg("seed %" PRIu64 " gives text that is unfit to print", round);
        if (!json_is_well_formed(json.data))
            fail_msg("seed %" PRIu64 " gives bad JSON", round);
        assert_reports(&frames, &summary, round);
        decoder_free(&decoder);
        tally_free(&tally);
        buffer_free(&frames);
        buffer_free(&text);
        buffer_free(&json);
    }
}

TEST(records_with_extreme_fields_are_summarised)
{
    assert_summarises(odd_recording);
}

TEST(mutated_payloads_are_summarised)
{
    assert_summarises(mutated_recording);
}

TEST(random_payloads_are_summarised)
{
    assert_summarises(recording_with_noise);
}

static void decode_all(const struct buffer *frames, struct record_sink sink)
{
    struct decoder decoder = {.sink = sink};
    decoder_feed(&decoder, frames->data, frames->size);
    decoder_free(&decoder);
}

static void start_part(struct part *part, const struct buffer *frames, uint64_t *seed)
{
    tally_start(&part->tally);
    levels_start(&part->levels, 3, random_below(seed, 2));
    decode_all(frames, (struct record_sink){part_take, part});
    struct launch_record *launch = &part->tally.run.launch;
    *launch = (struct launch_record){.key = "job"};
    const char **texts[] = {&launch->launcher, &launch->job, &launch->label};
    int64_t *numbers[] = {&launch->rank, &launch->size, &launch->node_count,
                          &launch->is_whole_node};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = odd_text(seed);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = odd_integer(seed);
}

static char *save(const struct buffer *frames, char path[PATH_SIZE])
{
    struct buffer file = {0};
    text_copy(path, PATH_SIZE, "hostile_test.XXXXXX");
    wire_add_file_header(&file);
    buffer_add(&file, frames->data, frames->size);
    int handle = mkstemp(path);
    assert_true(os_write(handle, file.data, file.size));
    os_close(handle);
    buffer_free(&file);
    return path;
}

TEST(records_with_extreme_fields_are_merged)
{
    for (uint64_t round = 0; round < ROUNDS / 3; round++) {
        struct buffer frames[3], text = {0}, json = {0}, page = {0};
        struct merge *merge = alloc_zeroed(sizeof *merge);
        struct charts *charts = charts_new();
        char paths[COUNT_OF(frames)][PATH_SIZE];
        struct error err;
        uint64_t seed = round;
        merge->part_count = COUNT_OF(frames);
        merge->parts = alloc_zeroed(COUNT_OF(frames) * sizeof *merge->parts);
        for (size_t i = 0; i < COUNT_OF(frames); i++) {
            /* Two that are alike share a node and its GPUs. */
            frames[i] = odd_recording(i > 0 && round % 2 ? &(uint64_t){round} : &seed);
            start_part(&merge->parts[i], &frames[i], &seed);
            merge->parts[i].path = save(&frames[i], paths[i]);
        }
        merge_compute(merge);
        assert_true(merge_charts(charts, merge, NULL, &err));
        for (size_t i = 0; i < COUNT_OF(frames); i++) {
            unlink(paths[i]);
            buffer_free(&frames[i]);
        }
        charts_finish(charts);
        report_html(&page, &merge->summary, charts);
        summary_text(&text, &(struct text_style){80}, &merge->summary, NULL);
        summary_json(&(struct json){.out = &json, .one_line = true}, &merge->summary);

        if (!is_safe_for_a_terminal(text.data) || !json_is_well_formed(json.data))
            fail_msg("seed %" PRIu64 " gives a summary that is unfit to print", round);
        charts_free(charts);
        merge_free(merge);
        free(merge);
        buffer_free(&text);
        buffer_free(&json);
        buffer_free(&page);
    }
}

TEST(a_row_of_step_times_ignores_metrics_of_other_groups)
{
    static struct tally tally;
    tally_start(&tally);
    tally_take(&tally, &(struct record){RECORD_PHASE, .phase = {0, 0, STEPS_MANUAL}});
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        struct row_record row = {NOBODY, 0, 0, SECOND, 2, {{METRIC_STEP_STARTUP, 1}, {metric, 1}}};
        if (metrics[metric].group != GROUP_STEP_TIMES)
            tally_take(&tally, &(struct record){RECORD_ROW, .row = row});
    }
    const struct phase_tally *steps = tally.probes.phases;
    assert_true(steps->startup == 1 && steps->first_start == NEVER);
    tally_free(&tally);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_of_step_times_ignores_metrics_of_other_groups),
        cmocka_unit_test(records_with_extreme_fields_are_summarised),
        cmocka_unit_test(mutated_payloads_are_summarised),
        cmocka_unit_test(random_payloads_are_summarised),
        cmocka_unit_test(records_with_extreme_fields_are_merged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
