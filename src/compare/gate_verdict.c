/*
 * A gate fails if any value that its path leads to compares with the limit as its operator says, or
 * was not measured. A lower bound stands for every value up to its upper bound, and passes only if
 * all of them would. A gate that has passed so far still fails if the run has a gap.
 */
#include "compare/gate_verdict.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "compare/gate_coverage.h"
#include "compare/key_select.h"
#include "compare/key_units.h"
#include "compare/run_names.h"

#define MOST_REASONS 8
/* Allows for floating-point error, so that 105 ms is not more than 5 % above 100 ms. */
#define ROUNDING 1e-13

struct judging {
    const struct gate *gate;
    const char *run_name;     /* "", or such as " in B" */
    bool is_one_of_several;   /* that are judged, so that even a change must name its run */
    struct text_list reasons; /* one for each failure */
    bool is_estimate;
};

static unsigned order_of(double value, double limit)
{
    double slack = ROUNDING * MAX(fabs(value), fabs(limit));
    if (value > limit + slack)
        return IS_ABOVE;
    return value < limit - slack ? IS_BELOW : IS_EQUAL;
}

/* The orders that a value between low and high may have. */
static unsigned orders_between(double low, double high, double limit)
{
    unsigned first = order_of(low, limit), last = isinf(high) ? IS_ABOVE : order_of(high, limit);
    return first | last | (first != last ? IS_EQUAL : 0);
}

/* A verdict on a lower bound is certain, since it holds for every value that the bound allows. */
static bool is_plain_estimate(const struct key_match *match)
{
    return measure_mark(match->measure) == MARK_ESTIMATE;
}

static const char *sign_of(const struct key_match *match)
{
    enum mark mark = measure_mark(match->measure);
    return mark == MARK_LOWER_BOUND ? "at least " : mark_sign(mark, false);
}

static bool is_note(const struct json_node *finding)
{
    return json_member_is(finding, "severity", "note");
}

/* Notes do not count, so that findings>0 is the same gate as findings. */
static size_t length_of(const struct json_node *list)
{
    size_t length = list->count;
    for (size_t i = 0; i < list->count; i++)
        length -= is_note(&list->items[i]);
    return length;
}

/* A list stands for its length, and a tag's text may be a number. */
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

static double most_of(const struct key_match *match)
{
    return match->measure.is_lower_bound ? match->at_most : number_of(match);
}

static void fail_on_bound(struct judging *judging, const struct key_match *match,
                          const char *run_name)
{
    text_list_printf(&judging->reasons, "%s was not measured in full%s: it is at least %s",
                     match->label, run_name,
                     key_quantity(key_path_leaf(&judging->gate->path), number_of(match)).text);
}

static void fail_unmeasured(struct judging *judging, const char *label,
                            const struct key_match *match, const char *run_name)
{
    text_list_printf(&judging->reasons, "%s %s%s", label,
                     match && match->node ? "is not a number" : "was not measured", run_name);
}

/* In the gate's own unit, with enough digits to tell it from the limit. */
static void add_figure(struct buffer *out, const struct gate *gate, double figure, const char *mark)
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
    buffer_printf(out, "%s%s%s%s%s", mark, sign, text, *gate->word ? " " : "", gate->word);
    free(text);
}

static void judge_value(struct judging *judging, const struct key_match *match)
{
    const struct gate *gate = judging->gate;
    const char *text = match->node ? match->node->text : NULL;
    double figure = number_of(match) / gate->unit_size;
    if (!match->node || (gate->kind == GATE_TEXT ? !text : isnan(figure))) {
        fail_unmeasured(judging, match->label, match, judging->run_name);
        return;
    }
    judging->is_estimate |= is_plain_estimate(match);
    unsigned order = order_of(figure, gate->limit);
    if (gate->kind == GATE_TEXT)
        order = strcmp(text, gate->word) == 0 ? IS_EQUAL : IS_ABOVE;
    else if (!(order & gate->fails_if) &&
             orders_between(figure, most_of(match) / gate->unit_size, gate->limit) & gate->fails_if)
        fail_on_bound(judging, match, judging->run_name);
    if (!(order & gate->fails_if))
        return;
    struct buffer why = {0};
    bool is_list = match->node->kind == JSON_LIST;
    if (is_list && key_member(gate->path.end, "severity"))
        buffer_add_text(&why, units_counted(figure, "warning or error", "warnings or errors").text);
    else if (is_list)
        buffer_add_text(&why, units_counted(figure, "entry", "entries").text);
    else if (gate->kind == GATE_TEXT)
        buffer_add_text(&why, text);
    else
        add_figure(&why, gate, figure, sign_of(match));
    text_list_printf(&judging->reasons, "%s %s %s%s", match->label, is_list ? "has" : "is",
                     buffer_text(&why), judging->run_name);
    buffer_free(&why);
}

/* The value of B at which the change from a is the gate's limit. */
static double threshold_from(const struct gate *gate, double a)
{
    return a + gate->limit * (gate->kind == GATE_RELATIVE_CHANGE ? fabs(a) / 100 : gate->unit_size);
}

/* Whether some true values within the bounds of A and B would fail the gate. */
static bool may_have_changed_so(const struct gate *gate, const struct key_match *before,
                                const struct key_match *after)
{
    if (!before->measure.is_lower_bound && !after->measure.is_lower_bound)
        return false;
    double low = number_of(after), high = most_of(after);
    unsigned orders = orders_between(low, high, threshold_from(gate, number_of(before)));
    orders |= isinf(most_of(before))
                  ? IS_BELOW
                  : orders_between(low, high, threshold_from(gate, most_of(before)));
    return (orders == (IS_BELOW | IS_ABOVE) ? orders | IS_EQUAL : orders) & gate->fails_if;
}

static void judge_change(struct judging *judging, const struct key_match *before,
                         const struct key_match *after)
{
    const struct gate *gate = judging->gate;
    double a = number_of(before), b = number_of(after);
    if (!before || !after || isnan(a) || isnan(b)) {
        const struct key_match *named = after ? after : before;
        const char *where_b_lacks =
            isnan(a) && !judging->is_one_of_several ? " in either run" : judging->run_name;
        if (named)
            fail_unmeasured(judging, named->label, isnan(a) ? before : after,
                            isnan(b) ? where_b_lacks : " in A");
        return;
    }
    bool is_relative = gate->kind == GATE_RELATIVE_CHANGE;
    double unit = is_relative ? fabs(a) / 100 : gate->unit_size;
    /* From zero, no change is 0 % and any other is more than every percentage. */
    unsigned order =
        unit == 0 && b == 0 ? order_of(0, gate->limit) : order_of(b, threshold_from(gate, a));
    judging->is_estimate |= is_plain_estimate(before) || is_plain_estimate(after);
    if (!(order & gate->fails_if) && may_have_changed_so(gate, before, after))
        fail_on_bound(judging, after->measure.is_lower_bound ? after : before,
                      after->measure.is_lower_bound ? judging->run_name : " in A");
    if (!(order & gate->fails_if))
        return;
    struct buffer change = {0};
    if (unit > 0)
        add_figure(&change, gate, (b - a) / unit, "");
    const char *key = key_path_leaf(&gate->path);
    text_list_printf(&judging->reasons,
                     unit > 0 ? "%s went from %s%s to %s%s%s (%s)" : "%s went from %s%s to %s%s%s",
                     after->label, sign_of(before), key_quantity(key, a).text, sign_of(after),
                     key_quantity(key, b).text, judging->is_one_of_several ? judging->run_name : "",
                     change.data);
    buffer_free(&change);
}

static void judge_key(struct judging *judging, const struct summary_tree *run,
                      const struct summary_tree *baseline)
{
    struct key_matches after = key_select(&judging->gate->path, run), before = {0};
    if (baseline)
        before = key_select(&judging->gate->path, baseline);
    bool has_entries = false;
    for (size_t i = 0; i < after.count; i++) {
        has_entries |= after.items[i].owner != NULL;
        if (baseline)
            judge_change(judging, key_counterpart(&before, &after.items[i]), &after.items[i]);
        else
            judge_value(judging, &after.items[i]);
    }
    for (size_t i = 0; i < before.count; i++)
        if (!key_counterpart(&after, &before.items[i]) && (before.items[i].owner || !has_entries))
            judge_change(judging, &before.items[i], NULL);
    key_matches_free(&after);
    key_matches_free(&before);
}

static void judge_findings(struct judging *judging, const struct summary_tree *run)
{
    const struct json_node *findings = json_member(&run->root, "findings");
    for (size_t i = 0; i < findings->count; i++) {
        const struct json_node *finding = &findings->items[i];
        bool is_meant = !judging->gate->word || json_member_is(finding, "id", judging->gate->word);
        if (is_meant && !is_note(finding))
            text_list_printf(&judging->reasons, "%s%s: %s", json_member_text(finding, "id"),
                             judging->run_name, json_member_text(finding, "message"));
    }
}

static void judge_coverage(struct judging *judging, const struct summary_tree *run,
                           const char *letter)
{
    char *gap = judging->reasons.count == 0 ? gate_gap_in(judging->gate, run, letter) : NULL;
    if (gap)
        text_list_printf(&judging->reasons, "%s", gap);
    free(gap);
}

static bool is_of_change(const struct gate *gate)
{
    return gate->kind == GATE_CHANGE || gate->kind == GATE_RELATIVE_CHANGE;
}

/* Adds the reasons that are new, since each run finds the baseline's flaws again. */
static void judge_run(struct verdict *verdict, struct text_list *reasons,
                      const struct summary_tree *runs, size_t count, size_t run)
{
    const struct gate *gate = verdict->gate;
    struct quantity name = run_name(run), in_run = units_format(" in %.20s", name.text);
    struct judging judging = {gate, count > 1 ? in_run.text : "", count > 2};
    bool is_change = is_of_change(gate);
    if (gate->kind == GATE_FINDING)
        judge_findings(&judging, &runs[run]);
    else
        judge_key(&judging, &runs[run], is_change ? runs : NULL);
    judge_coverage(&judging, &runs[run], count > 1 ? name.text : NULL);
    if (is_change)
        judge_coverage(&judging, runs, "A");

    verdict->is_estimate |= judging.is_estimate;
    if (judging.reasons.count > 0)
        *ARRAY_APPEND(verdict->failed_runs, verdict->failed_count) = run;
    for (size_t i = 0; i < judging.reasons.count; i++)
        if (run < 2 || !text_list_has(reasons, judging.reasons.items[i]))
            text_list_printf(reasons, "%s", judging.reasons.items[i]);
    text_list_free(&judging.reasons);
}

struct verdict gate_judge(const struct gate *gate, const struct summary_tree *runs, size_t count,
                          bool spares_baseline)
{
    struct verdict verdict = {gate};
    struct text_list reasons = {0};
    bool is_running = false;
    for (size_t run = spares_baseline || is_of_change(gate) ? 1 : 0; run < count; run++) {
        judge_run(&verdict, &reasons, runs, count, run);
        is_running |= runs[run].summary->tally->is_running;
    }
    struct buffer reason = {0};
    size_t failures = reasons.count;
    for (size_t i = 0; i < MIN(failures, MOST_REASONS); i++)
        buffer_printf(&reason, "%s%s", i > 0 ? "; " : "", reasons.items[i]);
    text_list_free(&reasons);
    if (failures > MOST_REASONS)
        buffer_printf(&reason, "; and %zu more", failures - MOST_REASONS);
    if (failures == 0 && verdict.is_estimate)
        buffer_add_text(&reason, "on an estimate");
    else if (failures == 0 && gate->kind == GATE_FINDING && is_running)
        buffer_add_text(&reason, "so far; the job is still running");
    verdict.has_failed = failures > 0;
    verdict.reason = reason.data;
    return verdict;
}

void verdict_free(struct verdict *verdict)
{
    free(verdict->reason);
    free(verdict->failed_runs);
}
