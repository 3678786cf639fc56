/* What must have been recorded for the absence of a finding to mean something. */
#include <string.h>

#include "analyze/finding.h"
#include "analyze/gate.h"
#include "analyze/training.h"

static const struct {
    bool hooks;
    const char *gpu_key, *without_it;
} needs[FINDING_COUNT] = {
    [FINDING_OOM_CAPACITY] = {true},
    [FINDING_OOM_FRAGMENTATION] = {true},
    [FINDING_OOM_LEAK] = {true},
    [FINDING_OOM_NEIGHBOUR] = {true},
    [FINDING_GPU_LEAK] = {true},
    [FINDING_STRAGGLER] = {true},
    [FINDING_INPUT_BOUND] = {true},
    [FINDING_GPU_FAULT] = {false, "uuid", "no GPU was read"},
    [FINDING_THROTTLED] = {false, "throttle_reasons", "no GPU's throttling was read"},
    [FINDING_IDLE_GPU] = {false, "utilization_mean_percent", "no GPU's utilization was read"},
    [FINDING_LOW_UTILIZATION] = {false, "utilization_mean_percent",
                                 "no GPU's utilization was read"},
};

const char *gate_finding_id(const struct gate *gate)
{
    if (gate->kind == GATE_FINDING)
        return gate->word;
    const struct key_step *steps = gate->path.steps;
    if (gate->path.count != 3 || strcmp(steps[0].key, "findings") != 0)
        return NULL;
    if (steps[1].kind == TO_NAMED ||
        (steps[1].kind == TO_MATCHING && strcmp(steps[1].key, "id") == 0))
        return steps[1].text;
    return gate->fails_if == IS_EQUAL && strcmp(steps[2].key, "id") == 0 ? gate->word : NULL;
}

static const char *missing_hooks(const struct json_node *run)
{
    const struct json_node *hooks = json_member(run, "hooks");
    if (json_member_is(hooks, "status", hooks_status_names[HOOKS_OFF]))
        return "the hooks were off";
    if (json_member_is(hooks, "status", hooks_status_names[HOOKS_NOT_ATTACHED]))
        return "the hooks were not attached";
    /* A running job may be yet to import its framework. */
    if (json_member_is(hooks, "status", hooks_status_names[HOOKS_UNUSED]) &&
        !json_member_is(run, "running", "true"))
        return "the job used no framework that the hooks know";
    return NULL;
}

static bool lacks_reading(const struct json_node *run, const char *key)
{
    const struct json_node *gpus = json_member(run, "gpus");
    for (size_t i = 0; i < gpus->count; i++)
        if (!json_member(&gpus->items[i], key)->is_null)
            return false;
    /* A running job's first reading may be yet to come, unless something is known to be wrong. */
    return !json_member_is(run, "running", "true") || json_member(run, "problems")->count > 0;
}

const char *gate_missing_signal(const char *id, const struct json_node *run)
{
    for (size_t i = 0; i < FINDING_COUNT; i++) {
        if (strcmp(id, finding_ids[i]) != 0)
            continue;
        if (needs[i].hooks)
            return missing_hooks(run);
        if (needs[i].gpu_key && lacks_reading(run, needs[i].gpu_key))
            return needs[i].without_it;
        if (i == FINDING_GPU_FAULT && key_xids_are_unseen(run))
            return "Xids were not watched";
    }
    return NULL;
}
