#include <stdlib.h>

#include "base/alloc.h"
#include "check.h"
#include "compare/gate_verdict.h"
#include "summary/merge/merge.h"

static void take_row(struct tally *tally, enum metric_id metric, double value)
{
    struct record record = {RECORD_ROW,
                            .row = {0, NOBODY, 0, SECOND, 1, {{metric, value, value, value}}}};
    tally_take(tally, &record);
}

/* A job with an entry in every list of its summary. */
static int make_job(void **state)
{
    char *word = "x", *tag = ANY_KEY "=x";
    const struct record records[] = {
        {RECORD_RUN, .run = {.command = {&word, 1}, .tags = {&tag, 1}}},
        {RECORD_GPU, .gpu = {.uuid = word, .name = word}},
        {RECORD_MIG, .mig = {.uuid = word, .profile = word}},
        {RECORD_PROCESS, .process = {.owner = OWNER_JOB}},
        {RECORD_EVENT, .event = {.kind = EVENT_PROBLEM, .name = word}},
        {RECORD_EVENT, .event = {.kind = EVENT_XID, .number = 79}},
        {RECORD_EVENT, .event = {.kind = EVENT_SURVIVOR}},
        {RECORD_EVENT, .event = {.kind = EVENT_HOOKS, .name = word, .text = word}},
        {RECORD_PHASE, .phase = {.kind = PHASE_MANUAL, .name = word}},
        {RECORD_MARK, .mark = {.name = word}},
        {RECORD_ALLOCATOR, .allocator = {.gpu_uuid = word}},
        {RECORD_OOM, .oom = {.gpu_uuid = word}},
        {RECORD_HOLDER, .holder = {.moment = HOLDING_AT_OOM}},
        {RECORD_ROW, .row = {NOBODY, 0, 0, SECOND, 1, {{METRIC_ALLOCATED, 1, 1, 1}}}},
        {RECORD_HOLDER, .holder = {.moment = HOLDING_AT_PEAK, .allocated = 1}},
        {RECORD_STAGE, .stage = {0, .command = {&word, 1}, .end = SECOND}},
        {RECORD_STAGE, .stage = {1, .command = {&word, 1}, .start = SECOND, .end = 2 * SECOND}},
        {RECORD_EXCEPTION, .exception = {.type = word, .uses_gputime = 1}},
        {RECORD_PROFILE, .profile = {.part_count = PART_OF_COPIES, .span = 1}},
        {RECORD_PROFILE_PART, .profile_part = {.kind = PART_OF_KERNELS}},
        {RECORD_PROFILE_PART, .profile_part = {.kind = PART_OF_CATEGORIES}},
        {RECORD_PROFILE_PART, .profile_part = {.kind = PART_OF_IDLE}},
        {RECORD_PROFILE_PART, .profile_part = {.kind = PART_OF_PHASES}},
        {RECORD_PROFILE_PART, .profile_part = {.kind = PART_OF_LINES}},
        {RECORD_PROFILE_PART, .profile_part = {.kind = PART_OF_SYNCS}},
        {RECORD_PROFILE_PART, .profile_part = {.kind = PART_OF_COPIES}},
        {RECORD_PROFILE_NEWS, .profile_news = {.news = PROFILE_FAILED, .text = word}},
        {RECORD_STACK, .stack = {.text = word}},
        {RECORD_END, .end = {.duration = 2 * SECOND, .exit_code = 1}},
    };
    struct merge *merge = *state = alloc_zeroed(sizeof *merge);
    struct tally *tally = &ARRAY_APPEND(merge->parts, merge->part_count)->tally;
    tally_start(tally);
    for (size_t i = 0; i < COUNT_OF(records); i++)
        tally_take(tally, &records[i]);
    take_row(tally, METRIC_GPU_THROTTLE_REASONS, UINT16_MAX);
    take_row(tally, METRIC_OTHERS_COUNT, 0);
    take_row(tally, METRIC_JOB_ATTRIBUTION, ATTRIBUTION_DEVICE);
    merge_compute(merge);
    return 0;
}

static int free_job(void **state)
{
    merge_free(*state);
    free(*state);
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void assert_described(const struct json_node *node, const struct summary_key *key)
{
    if (key->kind == JSON_LIST && node->count == 0)
        fail_msg("make_job() needs a record that gives \"%s\" an entry", key->name);
    if (node->kind != JSON_NULL)
        assert_int_equal(node->kind, key->kind);
    if (key->kind == JSON_OBJECT)
        assert_int_equal(node->count, key->count);
    if (key->kind == JSON_LIST)
        assert_int_equal(key->count, 1);
    bool is_allowed = key->values.count == 0 || !node->text;
    for (size_t i = 0; i < key->values.count; i++)
        is_allowed |= text_is_same(key->values.items[i], node->text);
    assert_true(is_allowed);
    for (size_t i = 0; i < node->count; i++) {
        const struct summary_key *inner = &key->members[key->kind == JSON_OBJECT ? i : 0];
        assert_true(text_is_same(node->items[i].key, inner->name));
        assert_described(&node->items[i], inner);
    }
}

TEST(the_json_has_exactly_the_described_keys)
{
    struct summary_tree run = summary_tree(&((struct merge *)*state)->summary);
    assert_described(&run.root, summary_keys());
    json_tree_free(&run.root);
}

TEST(a_text_outside_a_closed_set_is_refused)
{
    static const char *const keys[] = {
        "attribution",           "gpus.attribution", "gpus.mig_instances.attribution",
        "gpus.throttle_reasons", "xids.severity",    "findings.severity",
        "findings.id",           "unjudged.id",      "hooks.status"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char *text = text_format("%s==misspelt", keys[i]);
        struct gate gate;
        struct error err;
        assert_false(gate_parse(&gate, text, false, &err));
        assert_non_null(strstr(err.text, "\"misspelt\" is no value of"));
        gate_free(&gate);
        free(text);
    }
}

/* Most are refused. The rest must be safe to judge, with any text in any place. */
TEST(random_gates_are_judged_or_refused_with_a_reason)
{
    static const char *const selectors[] = {
        "[0]", "[*]", "[]", "[x]", "[name=x]", "[99999999999999999999]", "[", "]", ".", "[[]]"};
    static const char *const conditions[] = {"",      ">1", ">+5%",   "==x", "<-1e308", "!=true",
                                             ">1GiB", "=",  ">1e999", " ",   "<=+0",    ">+"};
    struct summary_tree run = summary_tree(&((struct merge *)*state)->summary);
    struct text_list keys = {0};
    key_paths_list(&keys);
    uint64_t seed = 6;
    size_t judged = 0;
    for (size_t round = 0; round < 4000; round++) {
        struct buffer text = {0};
        for (const char *at = keys.items[random_below(&seed, keys.count)];; at++) {
            if ((*at == '.' || !*at) && random_below(&seed, 3) == 0)
                buffer_add_text(&text, selectors[random_below(&seed, COUNT_OF(selectors))]);
            if (!*at)
                break;
            buffer_add(&text, at, 1);
        }
        buffer_add_text(&text, conditions[random_below(&seed, COUNT_OF(conditions))]);
        struct gate gate;
        struct error err = {""};
        if (gate_parse(&gate, text.data, true, &err)) {
            struct verdict verdict = gate_judge(&gate, (struct summary_tree[]){run, run}, 2, true);
            assert_true(!verdict.has_failed || verdict.reason);
            verdict_free(&verdict);
            judged++;
        } else {
            assert_true(err.text[0]);
        }
        gate_free(&gate);
        buffer_free(&text);
    }
    assert_true(judged > 400);
    text_list_free(&keys);
    json_tree_free(&run.root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_json_has_exactly_the_described_keys),
        cmocka_unit_test(a_text_outside_a_closed_set_is_refused),
        cmocka_unit_test(random_gates_are_judged_or_refused_with_a_reason),
    };
    return cmocka_run_group_tests(tests, make_job, free_job);
}
