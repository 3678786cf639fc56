/*
 * In a job of several runs, each run, each node and the job are judged on their own, and a finding
 * is kept from the scope that its row names. What many ranks have in common is then said once.
 */
#include "findings/findings.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "findings/rules.h"
#include "summary/merge/merge.h"

#define MOST_GPUS_NAMED 4

const char *const finding_ids[FINDING_COUNT] = {
#define X(name, id, scope, rule, lack) id,
    FINDINGS(X)
#undef X
};

const char *const severity_names[SEVERITY_ERROR + 1] = {"note", "warning", "error"};

static const struct {
    enum finding_scope scope;
    void (*rule)(struct findings *findings, const struct summary *summary);
    const char *(*lack)(const struct summary *summary);
} table[FINDING_COUNT] = {
#define X(name, id, scope, rule, lack) {ABOUT_##scope, rule, lack},
    FINDINGS(X)
#undef X
};

static bool is_of_node(enum finding_id id)
{
    return table[id].scope == ABOUT_NODE || table[id].scope == ABOUT_HARDWARE;
}

bool finding_uses_profiles(enum finding_id id)
{
    return table[id].scope == ABOUT_PROFILES;
}

static bool is_of_job(enum finding_id id)
{
    return table[id].scope == ABOUT_JOB || finding_uses_profiles(id);
}

static bool applies_to(const struct summary *summary, enum finding_id id)
{
    if (summary->merge && !is_of_job(id))
        return false;
    if (finding_uses_profiles(id) && summary->tally->profiles.count > 0)
        return true;
    return summary->absence != ABSENCE_NO_JOB || table[id].scope == ABOUT_HARDWARE;
}

static int by_gravity(const struct finding *a, const struct finding *b)
{
    int order = ORDER_OF(b->severity, a->severity);
    return order ? order : ORDER_OF(a->id, b->id);
}

static int by_gravity_then_message(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = by_gravity(a, b);
    return order ? order : strcmp(buffer_text(&a->message), buffer_text(&b->message));
}

/* The first of a kind is the likeliest cause of the others. */
static int by_gravity_then_time(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = by_gravity(a, b);
    order = order ? order : ORDER_OF(a->time, b->time);
    return order ? order : ORDER_OF(a->rank, b->rank);
}

static struct findings apply_rules(const struct summary *summary)
{
    struct findings findings = {0};
    for (enum finding_id id = 0; id < FINDING_COUNT; id++)
        if (applies_to(summary, id) && (id == 0 || table[id].rule != table[id - 1].rule))
            table[id].rule(&findings, summary);
    ARRAY_SORT(findings.items, findings.count, by_gravity_then_message);
    return findings;
}

static void free_finding(struct finding *finding)
{
    buffer_free(&finding->message);
    buffer_free(&finding->advice);
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        free_finding(&findings->items[i]);
    free(findings->items);
}

struct gathering {
    const struct merge *merge;
    struct findings all;
};

/* Adds it to the job's, after the name of its node and a rank that it does not name itself. */
static void keep(struct gathering *gathering, struct finding *finding, const struct node *node,
                 int64_t start, int64_t unnamed_rank)
{
    const char *hostname = node ? node->tally.run.hostname : NULL;
    struct finding *kept = findings_add(&gathering->all, finding->id, finding->severity,
                                        merge_later(finding->time, start));
    kept->hostname = hostname;
    kept->gpu = finding->gpu;
    kept->rank = unnamed_rank == UNKNOWN ? finding->rank : unnamed_rank;
    if (node && gathering->merge->node_count > 1)
        buffer_add_text(&kept->message, hostname ? hostname : "?");
    if (unnamed_rank != UNKNOWN)
        buffer_printf(&kept->message, "%s %" PRId64, kept->message.size ? ", rank" : "Rank",
                      unnamed_rank);
    buffer_printf(&kept->message, "%s%s", kept->message.size ? ": " : "",
                  buffer_text(&finding->message));
    buffer_add_text(&kept->advice, buffer_text(&finding->advice));
}

static int64_t index_on_node(const struct part *part, int64_t index)
{
    FOR_EACH_GPU (gpu, &part->summary) {
        const struct gpu_record *facts = &gpu->tally->facts;
        if (index != UNKNOWN && facts->index == index)
            return summary_gpu_facts(&part->node->summary, part->on_node[facts->number])->index;
    }
    return UNKNOWN;
}

/* Returns whether it waits for data. */
static bool gather_from_part(struct gathering *gathering, const struct part *part)
{
    const struct launch_record *launch = &part->tally.run.launch;
    struct findings own = apply_rules(&part->summary);
    bool waits = findings_include(&own, FINDING_INPUT_BOUND);
    for (struct finding *at = own.items; at && at < own.items + own.count; at++) {
        bool is_one_rank = launch->is_whole_node != 1 && launch->size > launch->node_count;
        at->gpu = index_on_node(part, at->gpu);
        if (table[at->id].scope == ABOUT_RUN)
            keep(gathering, at, part->node, part->start,
                 is_one_rank && at->rank <= 0 ? launch->rank : UNKNOWN);
    }
    findings_free(&own);
    return waits;
}

static void gather_from_node(struct gathering *gathering, const struct node *node)
{
    struct findings own = apply_rules(&node->summary);
    for (struct finding *at = own.items; at && at < own.items + own.count; at++)
        if (is_of_node(at->id))
            keep(gathering, at, node, node->start, UNKNOWN);
    findings_free(&own);
}

/* NULL unless it is on just one. */
static const struct node *node_of_rank(const struct merge *merge, int64_t rank)
{
    const struct node *found = NULL;
    size_t count = 0;
    for (const struct node *node = merge->nodes; node < merge->nodes + merge->node_count; node++) {
        if (loop_rank(&node->tally.loop, rank)) {
            found = node;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static const struct node *node_named(const struct merge *merge, const char *hostname)
{
    for (const struct node *node = merge->nodes; node < merge->nodes + merge->node_count; node++)
        if (text_is_same(node->tally.run.hostname, hostname))
            return node;
    return NULL;
}

/* One that blames a rank is dropped unless that rank's node is known. */
static void gather_from_job(struct gathering *gathering)
{
    struct findings own = apply_rules(&gathering->merge->summary);
    for (struct finding *at = own.items; at && at < own.items + own.count; at++) {
        const struct node *node = at->hostname ? node_named(gathering->merge, at->hostname)
                                               : node_of_rank(gathering->merge, at->rank);
        if (node || at->rank == UNKNOWN)
            keep(gathering, at, node, 0, UNKNOWN);
    }
    findings_free(&own);
}

/* Keeps the first of each kind and severity, and counts the rest. */
static void thin_out(struct findings *findings, bool drops_waiting, bool drops_low_use)
{
    struct finding *items = findings->items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < findings->count; first = end) {
        enum finding_id id = items[first].id;
        while (end < findings->count && items[end].id == id &&
               items[end].severity == items[first].severity)
            end++;
        size_t named = table[id].scope == ABOUT_HARDWARE ? MOST_GPUS_NAMED : 1;
        if (id == FINDING_INPUT_BOUND ? drops_waiting
                                      : id == FINDING_LOW_UTILIZATION && drops_low_use)
            named = 0;
        for (size_t i = first; i < end; i++) {
            if (i - first < named)
                items[kept++] = items[i];
            else
                free_finding(&items[i]);
        }
        if (named > 0 && end - first > named)
            buffer_printf(&items[kept - 1].message, " The job has %s like it.",
                          units_counted((double)(end - first - named), "more", "more").text);
    }
    findings->count = kept;
}

static struct findings findings_of_job(const struct merge *merge)
{
    struct gathering gathering = {merge};
    size_t waiting = 0;
    gather_from_job(&gathering);
    bool has_straggler = findings_include(&gathering.all, FINDING_STRAGGLER);
    for (size_t i = 0; i < merge->part_count; i++)
        waiting += gather_from_part(&gathering, &merge->parts[i]);
    for (size_t i = 0; i < merge->node_count; i++)
        gather_from_node(&gathering, &merge->nodes[i]);
    ARRAY_SORT(gathering.all.items, gathering.all.count, by_gravity_then_time);
    /* Where few ranks wait for data, the straggler's finding already tells of them. */
    thin_out(&gathering.all, has_straggler && 2 * waiting <= merge->part_count,
             findings_explain_waiting(&gathering.all));
    return gathering.all;
}

struct findings findings_compute(const struct summary *summary)
{
    return summary->merge ? findings_of_job(summary->merge) : apply_rules(summary);
}

static const char *lack_in(const struct summary *summary, enum finding_id id)
{
    return applies_to(summary, id) ? table[id].lack(summary) : "the recording has no job";
}

const char *finding_why_unjudged(const struct summary *summary, enum finding_id id)
{
    const struct merge *merge = summary->merge;
    if (!merge || is_of_job(id))
        return lack_in(summary, id);
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < (is_of_node(id) ? merge->node_count : merge->part_count); i++)
        reason = lack_in(is_of_node(id) ? &merge->nodes[i].summary : &merge->parts[i].summary, id);
    return reason;
}
