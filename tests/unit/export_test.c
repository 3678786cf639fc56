/* What export makes of records that a test's job cannot bring about, or not in such numbers. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "export/files/perfetto_detail.h"
#include "export/files/source.h"
#include "format/encoder.h"

static const struct record run = {RECORD_RUN, .run = {.id = "5eed", .hostname = "node"}};

static void assert_has(const struct export_file *file, const char *text)
{
    if (!strstr(buffer_text(&file->out), text))
        fail_msg("%s is not in %s", text, buffer_text(&file->out));
}

static struct export_file export_of(const struct export_format *format, int64_t from)
{
    const struct record records[] = {
        run,
        {RECORD_RECOMPILE, .recompile = {2 * SECOND, 1, 40, "net.py", "forward", "=size", 12, 1}},
        {RECORD_STACK, .stack = {3 * SECOND, 1, 77, "in \"barrier\""}},
        {RECORD_DEVICE_TIME, .device_time = {1, PHASE_MANUAL, "eval", 4, 1500 * MILLISECOND}},
    };
    struct export_file file = export_file_start(format);
    file.selection.from = from;
    for (size_t i = 0; i < COUNT_OF(records); i++)
        export_file_take(&file, &records[i]);
    export_file_finish(&file);
    return file;
}

TEST(recompilations_and_stacks_are_events_in_each_format)
{
    struct export_file csv = export_of(&export_csv, 0), lines = export_of(&export_jsonl, 0),
                       trace = export_of(&export_perfetto, 0);
    assert_has(&csv, "\nevent,2,2,,\"node\",,1,,\"recompile\",,,,,,,,,,\"'=size\",\n");
    assert_has(&csv, "\nevent,3,3,,\"node\",,1,77,\"stack\",,,,,,,,,,\"in \"\"barrier\"\"\",\n");
    const char *details = "\"message\":\"=size\",\"step\":40,\"file\":\"net.py\",\"line\":12,"
                          "\"function\":\"forward\",\"gave_up\":true}";
    assert_has(&lines, details);
    assert_has(&lines, "\"message\":\"in \\\"barrier\\\"\"}");
    assert_has(&trace, details);
    assert_has(&trace, "\"name\":\"stack\",\"pid\":1001,\"ts\":3000000,\"args\":{\"pid\":77,");
    export_file_free(&csv);
    export_file_free(&lines);
    export_file_free(&trace);
}

TEST(device_times_are_only_in_an_export_of_the_whole_run)
{
    struct export_file whole = export_of(&export_jsonl, 0), part = export_of(&export_jsonl, SECOND);
    assert_has(&whole,
               "{\"type\":\"device_time\",\"hostname\":\"node\",\"rank\":1,\"name\":\"eval\","
               "\"source\":\"manual\",\"count\":4,\"device_s\":1.500000}\n");
    assert_null(strstr(buffer_text(&part.out), "device_time"));
    export_file_free(&whole);
    export_file_free(&part);
}

/* A mark and a turn each 10 ms, of which every thousandth is the longer. */
static void write_turns(int handle, int64_t count)
{
    struct encoder encoder = {0};
    wire_add_file_header(&encoder.frames);
    encoder_add(&encoder, &run);
    encoder_add(&encoder, &(struct record){RECORD_PHASE, .phase = {0, 0, PHASE_MANUAL, "turn"}});
    for (int64_t i = 0; i < count; i++) {
        int64_t start = i * 10 * MILLISECOND, length = (i % 1000 ? 1 : 8) * MILLISECOND;
        encoder_add(&encoder, &(struct record){RECORD_SPAN, .span = {0, 1, start, start + length}});
        encoder_add(&encoder, &(struct record){RECORD_MARK, .mark = {start, .name = "here"}});
    }
    encoder_flush(&encoder);
    assert_int_equal(write(handle, encoder.frames.data, encoder.frames.size), encoder.frames.size);
    encoder_free(&encoder);
    close(handle);
}

static size_t count_of(const char *text, const char *word)
{
    size_t count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

TEST(a_crowded_trace_keeps_the_longest_turns_and_a_range_keeps_all)
{
    static const struct {
        int64_t to;
        size_t turns, marks;
        const char *remark;
    } cases[] = {{NEVER, 301, 0, "of at least 2.0 ms, and no marks"}, {SECOND, 100, 100, ""}};
    char path[] = "/tmp/gputime-export-XXXXXX";
    write_turns(mkstemp(path), 300001);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct export_source source = {path};
        struct export_file file = export_file_start(&export_perfetto);
        file.selection.to = cases[i].to;
        assert_true(perfetto_choose_detail(&file, &source, &err));
        assert_true(export_source_read(&source, &file, &err));
        assert_int_equal(count_of(file.out.data, "\"cat\":\"phase\""), cases[i].turns);
        assert_int_equal(count_of(file.out.data, "\"cat\":\"mark\""), cases[i].marks);
        assert_int_equal(file.remark.size > 0, *cases[i].remark != 0);
        assert_non_null(strstr(buffer_text(&file.remark), cases[i].remark));
        export_file_free(&file);
    }
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recompilations_and_stacks_are_events_in_each_format),
        cmocka_unit_test(device_times_are_only_in_an_export_of_the_whole_run),
        cmocka_unit_test(a_crowded_trace_keeps_the_longest_turns_and_a_range_keeps_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
