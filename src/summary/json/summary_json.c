#include "summary/json/summary_json.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "findings/findings.h"
#include "summary/cost.h"
#include "summary/json/sections.h"
#include "summary/merge/merge.h"
#include "summary/source_line.h"

#define SCHEMA 1

static void put_run(const struct document *doc)
{
    const struct tally *tally = doc->tally;
    const struct run_record *run = OF_RUN(doc, &tally->run);
    PUT_INTEGER(doc, "schema", SCHEMA)->traits = KEY_OF_RECORDING;
    PUT_TEXT(doc, "id", run->id)->traits = KEY_OF_RECORDING;
    PUT_TEXT(doc, "kind", tally->has_run ? run_kind_name(run->mode) : NULL)->traits =
        KEY_OF_OUTCOME;
    PUT_TEXTS(doc, "command", &run->command)->traits = KEY_OF_RECORDING;
    PUT_PAIRS(doc, "tags", &run->tags)->traits = KEY_OF_RECORDING;
    PUT_TEXT(doc, "gpu_selection", run->gpu_selection);
    PUT_NUMBER(doc, "started_at", seconds_of(run->started_at), 6)->traits = KEY_OF_RECORDING;
    PUT_NUMBER(doc, "duration_s", doc->summary->extent.seconds, 6);
    PUT_INTEGER(doc, "exit_code", tally->end.exit_code)->traits = KEY_OF_OUTCOME;
    PUT_INTEGER(doc, "signal", tally->end.signal)->traits = KEY_OF_OUTCOME;
    PUT_BOOL(doc, "complete", tally->has_end)->traits = KEY_OF_RECORDING;
    PUT_BOOL(doc, "running", tally->is_running)->traits = KEY_OF_RECORDING;
    PUT_BOOL(doc, "damaged", tally->is_damaged)->traits = KEY_OF_RECORDING;
}

static void put_totals(const struct document *doc)
{
    const struct summary *summary = doc->summary;
    struct peak_limits limits =
        OF_RUN_OR(doc, summary_peak_limits(summary), (struct peak_limits){0});
    struct cost cost = OF_RUN_OR(doc, cost_compute(summary), (struct cost){0});
    PUT_FIGURE(doc, "peak_gpu_memory_bytes", summary->peak_memory, 0);
    PUT_NUMBER(doc, "peak_gpu_memory_at_most_bytes",
               upper_bound_of(summary->peak_memory, limits.on_all), 0);
    PUT_FIGURE(doc, "peak_single_gpu_memory_bytes", summary->peak_single_memory, 0);
    PUT_NUMBER(doc, "peak_single_gpu_memory_at_most_bytes",
               upper_bound_of(summary->peak_single_memory, limits.on_one), 0);
    put_attribution(doc, OF_RUN_OR(doc, summary->attribution, ATTRIBUTION_NONE));
    PUT_FIGURE(doc, "energy_j", summary->energy, 1);
    PUT_FIGURE(doc, "gpu_hours", cost.gpu_hours, 9);
    PUT_FIGURE(doc, "gpu_idle_percent", cost.idle_percent, 2)->traits = KEY_OF_GPUS;
    PUT_NUMBER(doc, "price_per_gpu_hour", cost.price, 6);
    PUT_FIGURE(doc, "cost", cost.amount, 9);
}

static void put_findings(const struct document *doc)
{
    struct findings findings = OF_RUN_OR(doc, findings_compute(doc->summary), (struct findings){0});
    document_open(doc, "findings", JSON_LIST)->traits = LIST_OF_EVENTS;
    for (size_t i = 0; i < ENTRY_COUNT(doc, findings.count); i++) {
        const struct finding *finding = OF_RUN(doc, &findings.items[i]);
        document_open(doc, NULL, JSON_OBJECT);
        PUT_CHOICE(doc, "id", finding_ids, finding->id);
        PUT_CHOICE(doc, "severity", severity_names, finding->severity);
        PUT_TEXT(doc, "message", buffer_text(&finding->message));
        PUT_TEXT(doc, "advice", buffer_text(&finding->advice));
        PUT_TIME(doc, "time", finding->time);
        PUT_TEXT(doc, "hostname", finding->hostname ? finding->hostname : doc->tally->run.hostname);
        PUT_INTEGER(doc, "rank", finding->rank);
        PUT_INTEGER(doc, "gpu", finding->gpu);
        document_close(doc);
    }
    document_close(doc);
    findings_free(&findings);
}

static void put_unjudged(const struct document *doc)
{
    document_open(doc, "unjudged", JSON_LIST)->traits = LIST_OF_EVENTS;
    for (enum finding_id id = 0; id < ENTRY_COUNT(doc, FINDING_COUNT); id++) {
        const char *reason = OF_RUN(doc, finding_why_unjudged(doc->summary, id));
        if (doc->summary && !reason)
            continue;
        document_open(doc, NULL, JSON_OBJECT);
        PUT_CHOICE(doc, "id", finding_ids, id);
        PUT_TEXT(doc, "reason", reason);
        document_close(doc);
    }
    document_close(doc);
}

static void put_stages(const struct document *doc)
{
    size_t count = 0;
    struct stage_summary *stages = OF_RUN(doc, summary_stages(doc->summary, &count));
    document_open(doc, "stages", JSON_LIST);
    for (size_t i = 0; i < ENTRY_COUNT(doc, count); i++) {
        const struct stage_summary *stage = OF_RUN(doc, &stages[i]);
        document_open(doc, NULL, JSON_OBJECT);
        PUT_TEXTS(doc, "command", &stage->facts->command);
        PUT_INTEGER(doc, "pid", stage->facts->pid);
        PUT_TIME(doc, "started_at", stage->facts->start);
        PUT_NUMBER(doc, "duration_s", stage->seconds, 3);
        PUT_INTEGER(doc, "exit_code", stage->facts->exit_code)->traits = KEY_OF_OUTCOME;
        PUT_INTEGER(doc, "signal", stage->facts->signal)->traits = KEY_OF_OUTCOME;
        PUT_FIGURE(doc, "peak_gpu_memory_bytes", stage->peak, 0);
        PUT_BOOL(doc, "set_peak", stage->has_highest_peak);
        PUT_NUMBER(doc, "steps", stage->steps, 0);
        PUT_NUMBER(doc, "median_step_s", stage->median_step, 9);
        document_close(doc);
    }
    document_close(doc);
    free(stages);
}

static bool watches_exceptions(const struct summary *summary)
{
    return !finding_why_unjudged(summary, FINDING_EXCEPTION);
}

static void put_exception(const struct document *doc)
{
    const struct kept_exception *cause =
        OF_RUN(doc, exceptions_cause(&doc->tally->exceptions, &doc->tally->end));
    if (doc->summary && !cause) {
        document_null(doc, "exception");
        return;
    }
    struct source_line own = stack_own_line(OF_RUN(doc, cause->facts.stack), false);
    struct summary_key *key = document_open(doc, "exception", JSON_OBJECT);
    key->traits = KEY_OF_OUTCOME;
    key->is_watched = watches_exceptions;
    PUT_TEXT(doc, "type", cause->facts.type);
    PUT_TEXT(doc, "message", cause->facts.message);
    PUT_TIME(doc, "time", cause->facts.time);
    PUT_TEXT(doc, "hostname", cause->hostname ? cause->hostname : doc->tally->run.hostname);
    PUT_INTEGER(doc, "rank", cause->facts.rank);
    PUT_INTEGER(doc, "pid", cause->facts.pid);
    PUT_TEXT(doc, "file", text_or_null(own.file));
    PUT_INTEGER(doc, "line", own.line);
    PUT_TEXT(doc, "function", text_or_null(own.function));
    PUT_TEXT(doc, "stack", cause->facts.stack);
    document_close(doc);
}

static void put_stacks(const struct document *doc)
{
    for (size_t i = 0; i < ENTRY_COUNT(doc, doc->tally->evidence.stack_count); i++) {
        const struct kept_stack *stack = OF_RUN(doc, &doc->tally->evidence.stacks[i]);
        document_open(doc, NULL, JSON_OBJECT);
        PUT_TIME(doc, "time", stack->time);
        PUT_TEXT(doc, "hostname", doc->tally->run.hostname);
        PUT_INTEGER(doc, "rank", stack->rank);
        PUT_INTEGER(doc, "pid", stack->pid);
        PUT_TEXT(doc, "stack", stack->text);
        document_close(doc);
    }
}

static void put_summary(const struct document *doc)
{
    const struct merge *merge = OF_RUN(doc, doc->summary->merge);
    put_run(doc);
    put_totals(doc);
    document_list_by_node(doc, "gpus", put_gpus_of_node)->traits = KEY_OF_GPUS;
    put_host(doc, merge && merge->part_count > 1);
    put_gpu_processes_and_events(doc);
    put_training(doc);
    struct document of_first_run =
        document_about(doc, merge ? doc->summary->first_run : doc->summary);
    put_stages(&of_first_run);
    put_exception(doc);
    put_profiles(doc);
    put_findings(doc);
    put_unjudged(doc);
    document_list_by_node(doc, "hang_stacks", put_stacks)->traits = LIST_OF_EVENTS;
    put_launch_and_nodes(doc);
}

void summary_json(struct json *json, const struct summary *summary)
{
    document_write(json, summary, put_summary);
}

struct summary_tree summary_tree(const struct summary *summary)
{
    struct buffer text = {0};
    struct summary_tree tree = {summary};
    summary_json(&(struct json){.out = &text, .one_line = true}, summary);
    json_read(&tree.root, text.data);
    buffer_free(&text);
    return tree;
}

const struct summary_key *summary_keys(void)
{
    static struct summary_key root;
    if (root.count == 0)
        root = document_describe(put_summary);
    return &root;
}
