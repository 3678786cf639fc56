#include <stdlib.h>
#include <string.h>

#include "analyze/gate.h"
#include "analyze/key_units.h"
#include "base/alloc.h"

#define MOST_REASONS 8
/* 105 ms is not more than 5 % above 100 ms, whatever binary fractions make of them. */
#define ROUNDING 1e-13

struct trial {
    const struct gate *gate;
    const char *run_name; /* "" or " in B" */
    struct buffer reasons;
    size_t failures;
    bool is_estimate;
};

/* Returns where to write why, or NULL once enough has been said. */
static struct buffer *fail(struct trial *trial)
{
    if (++trial->failures > MOST_REASONS)
        return NULL;
    buffer_add_text(&trial->reasons, trial->failures > 1 ? "; " : "");
    return &trial->reasons;
}

static unsigned order_of(double value, double limit)
{
    double slack = ROUNDING * MAX(fabs(value), fabs(limit));
    if (value > limit + slack)
        return IS_ABOVE;
    return value < limit - slack ? IS_BELOW : IS_EQUAL;
}

static bool is_findings(const struct json_node *list)
{
    return list->key && strcmp(list->key, "findings") == 0;
}

static bool is_note(const struct json_node *finding)
{
    return json_member_is(finding, "severity", "note");
}

/* Notes do not count, so that findings>0 is the same gate as findings. */
static size_t length_of(const struct json_node *list)
{
    size_t length = list->count;
    for (size_t i = 0; is_findings(list) && i < list->count; i++)
        length -= is_note(&list->items[i]);
    return length;
}

/* A tag's text may be one too. */
static double number_of(const struct key_match *match)
{
    const struct json_node *node = match ? match->node : NULL;
    if (node && node->kind == JSON_LIST)
        return (double)length_of(node);
    if (!node || !node->text)
        return json_node_number(node);
    char *end;
    double number = strtod(node->text, &end);
    return end > node->text && !*end && isfinite(number) ? number : (double)NAN;
}

static void fail_unmeasured(struct trial *trial, const char *label, const struct key_match *match,
                            const char *run_name)
{
    struct buffer *why = fail(trial);
    if (why)
        buffer_printf(why, "%s %s%s", label,
                      match && match->node ? "is not a number" : "was not measured", run_name);
}

/* In the gate's own unit, with enough digits to tell it from the limit. */
static void add_figure(struct buffer *out, const struct gate *gate, double figure, bool is_estimate)
{
    const char *sign = gate->kind != GATE_NUMBER && figure > 0 ? "+" : "";
    char *text = NULL;
    for (int digits = 4; digits <= 15; digits++) {
        free(text);
        text = text_format(fabs(figure) >= 1000 ? "%.*f" : "%.*g",
                           fabs(figure) >= 1000 ? digits - 4 : digits, figure);
        if (order_of(strtod(text, NULL), gate->limit) == order_of(figure, gate->limit))
            break;
    }
    buffer_printf(out, "%s%s%s%s%s", is_estimate ? "~" : "", sign, text, *gate->word ? " " : "",
                  gate->word);
    free(text);
}

static void judge_value(struct trial *trial, const struct key_match *match)
{
    const struct gate *gate = trial->gate;
    const char *text = match->node ? match->node->text : NULL;
    double figure = number_of(match) / gate->unit_size;
    if (!match->node || (gate->kind == GATE_TEXT ? !text : isnan(figure))) {
        fail_unmeasured(trial, match->label, match, trial->run_name);
        return;
    }
    trial->is_estimate |= match->is_estimate;
    unsigned order = order_of(figure, gate->limit);
    if (gate->kind == GATE_TEXT)
        order = strcmp(text, gate->word) == 0 ? IS_EQUAL : IS_ABOVE;
    struct buffer *why = order & gate->fails_if ? fail(trial) : NULL;
    if (!why)
        return;
    bool is_list = match->node->kind == JSON_LIST;
    buffer_printf(why, "%s %s ", match->label, is_list ? "has" : "is");
    if (is_list && is_findings(match->node))
        buffer_add_text(why, units_counted(figure, "warning or error", "warnings or errors").text);
    else if (is_list)
        buffer_add_text(why, units_counted(figure, "entry", "entries").text);
    else if (gate->kind == GATE_TEXT)
        buffer_add_text(why, text);
    else
        add_figure(why, gate, figure, match->is_estimate);
    buffer_add_text(why, trial->run_name);
}

static void judge_change(struct trial *trial, const struct key_match *before,
                         const struct key_match *after)
{
    const struct gate *gate = trial->gate;
    double a = number_of(before), b = number_of(after);
    if (!before || !after || isnan(a) || isnan(b)) {
        const struct key_match *named = after ? after : before;
        const char *where_b_lacks = isnan(a) ? " in either run" : " in B";
        if (named)
            fail_unmeasured(trial, named->label, isnan(a) ? before : after,
                            isnan(b) ? where_b_lacks : " in A");
        return;
    }
    bool is_relative = gate->kind == GATE_RELATIVE_CHANGE;
    double unit = is_relative ? fabs(a) / 100 : gate->unit_size;
    /* From zero, no change is 0 % and any other is more than every percentage. */
    unsigned order =
        unit == 0 && b == 0 ? order_of(0, gate->limit) : order_of(b, a + gate->limit * unit);
    trial->is_estimate |= before->is_estimate || after->is_estimate;
    struct buffer *why = order & gate->fails_if ? fail(trial) : NULL;
    if (!why)
        return;
    const char *key = key_path_leaf(&gate->path);
    buffer_printf(why, "%s went from %s%s to %s%s", after->label, before->is_estimate ? "~" : "",
                  key_quantity(key, a).text, after->is_estimate ? "~" : "",
                  key_quantity(key, b).text);
    if (unit > 0) {
        buffer_add_text(why, " (");
        add_figure(why, gate, (b - a) / unit, false);
        buffer_add_text(why, ")");
    }
}

static void judge_key(struct trial *trial, const struct json_node *run,
                      const struct json_node *baseline)
{
    struct key_matches after = key_select(&trial->gate->path, run), before = {0};
    if (baseline)
        before = key_select(&trial->gate->path, baseline);
    bool has_entries = false;
    for (size_t i = 0; i < after.count; i++) {
        has_entries |= after.items[i].owner != NULL;
        if (baseline)
            judge_change(trial, key_counterpart(&before, &after.items[i]), &after.items[i]);
        else
            judge_value(trial, &after.items[i]);
    }
    for (size_t i = 0; i < before.count; i++)
        if (!key_counterpart(&after, &before.items[i]) && (before.items[i].owner || !has_entries))
            judge_change(trial, &before.items[i], NULL);
    key_matches_free(&after);
    key_matches_free(&before);
}

static void judge_findings(struct trial *trial, const struct json_node *run)
{
    const struct json_node *findings = json_member(run, "findings");
    for (size_t i = 0; i < findings->count; i++) {
        const struct json_node *finding = &findings->items[i];
        bool is_meant = !trial->gate->word || json_member_is(finding, "id", trial->gate->word);
        struct buffer *why = is_meant && !is_note(finding) ? fail(trial) : NULL;
        if (why)
            buffer_printf(why, "%s%s: %s", json_member_text(finding, "id"), trial->run_name,
                          json_member_text(finding, "message"));
    }
}

/* No finding says nothing where its rule had nothing to read. */
static void judge_signal(struct trial *trial, const struct json_node *run, const char *run_name)
{
    const char *id = gate_finding_id(trial->gate);
    const char *lack = id && trial->failures == 0 ? gate_missing_signal(id, run) : NULL;
    if (lack)
        buffer_printf(fail(trial), "%s was not measured%s: %s", id, run_name, lack);
}

/* These hold for the whole run, however much of it was read. */
static bool is_about_recording(const struct gate *gate)
{
    static const char *const keys[] = {"schema",     "id",       "command", "tags",
                                       "started_at", "complete", "running", "damaged"};
    for (size_t i = 0; gate->path.count > 0 && i < COUNT_OF(keys); i++)
        if (strcmp(gate->path.steps->key, keys[i]) == 0)
            return true;
    return false;
}

/* What is missing could have failed the gate. Findings may be watched for while the job runs. */
static void judge_recording(struct trial *trial, const struct json_node *run, const char *name)
{
    const char *flaw = NULL;
    if (json_member_is(run, "damaged", "true"))
        flaw = "is damaged";
    else if (json_member_is(run, "running", "true"))
        flaw = trial->gate->kind == GATE_FINDING ? NULL : "is still being written";
    else if (json_member_is(run, "complete", "false"))
        flaw = "has no end";
    if (flaw && trial->failures == 0 && !is_about_recording(trial->gate))
        buffer_printf(fail(trial), "%s %s, so part of the run was not measured", name, flaw);
}

struct verdict gate_judge(const struct gate *gate, const struct json_node *run,
                          const struct json_node *baseline)
{
    struct trial trial = {gate, baseline ? " in B" : ""};
    bool is_change = gate->kind == GATE_CHANGE || gate->kind == GATE_RELATIVE_CHANGE;
    if (gate->kind == GATE_FINDING)
        judge_findings(&trial, run);
    else
        judge_key(&trial, run, is_change ? baseline : NULL);
    judge_recording(&trial, run, baseline ? "recording B" : "the recording");
    judge_signal(&trial, run, trial.run_name);
    if (is_change) {
        judge_recording(&trial, baseline, "recording A");
        judge_signal(&trial, baseline, " in A");
    }

    if (trial.failures > MOST_REASONS)
        buffer_printf(&trial.reasons, "; and %zu more", trial.failures - MOST_REASONS);
    if (trial.failures == 0 && trial.is_estimate)
        buffer_add_text(&trial.reasons, "on an estimate");
    else if (trial.failures == 0 && gate->kind == GATE_FINDING &&
             json_member_is(run, "running", "true"))
        buffer_add_text(&trial.reasons, "so far; the job is still running");
    return (struct verdict){gate, trial.failures > 0, trial.is_estimate, trial.reasons.data};
}
