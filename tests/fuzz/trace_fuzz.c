/* Whatever the reader of traces accepts is analysed, adds up, and can be summarised. */
#include "base/json.h"
#include "import/trace_file.h"
#include "profile/analysis.h"
#include "require.h"
#include "summary/json/summary_json.h"
#include "view/summary/profile_text.h"

/* In small pieces, so that every token meets the end of the buffer. */
static int64_t read_little(void *context, void *bytes, size_t size)
{
    return byte_source_read_slice(context, bytes, MIN(size, 7));
}

static void check(const struct tally *tally, size_t sent)
{
    static struct summary summary;
    struct buffer out = {0};
    require(tally->profiles.count == sent);
    FOR_EACH_PROFILE (profile, &tally->profiles) {
        struct profile_parts idle = profile_parts(profile, PART_OF_IDLE);
        double left = (double)(profile->facts.span - profile->facts.busy);
        for (size_t i = 0; i < idle.count; i++)
            left -= (double)idle.items[i].total;
        require(profile->facts.span > INT64_C(1) << 50 || left == 0);
    }
    summary_compute(&summary, tally);
    profile_text_with_findings(&out, &(struct text_style){80}, &summary);
    summary_json(&(struct json){.out = &out}, &summary);
    buffer_free(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct tally tally;
    struct slice rest = {size ? (const char *)bytes : "", size};
    struct trace trace;
    struct error err = {""};
    tally_start(&tally);
    if (trace_file_read(&trace, (struct byte_source){read_little, &rest}, &err))
        check(&tally, trace_analyse(&trace, (struct profile_record){0},
                                    (struct record_sink){tally_take, &tally}));
    else
        require(err.text[0]);
    trace_free(&trace);
    tally_free(&tally);
    return 0;
}
