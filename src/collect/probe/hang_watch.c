#include "collect/probe/hang_watch.h"

#include <stdlib.h>

#define MOST_HANGS 16
#define MOST_STACKS 64
#define PATIENCE_FOR_ONE (800 * MILLISECOND)
#define LONGEST_USUAL_GAP (5 * SECOND)
#define PATIENCE_FOR_ALL (3 * SECOND)

struct trainer {
    int64_t pid, rank;
    bool is_stopped;
    char *stack;
};

struct trainers {
    struct trainer items[MOST_STACKS];
    size_t count;
};

/* The live processes with steps or phases; before any has, those that offer a stack. */
static struct trainers find_trainers(const struct probes *probes)
{
    struct trainers trainers = {0};
    const struct tree *tree = probes->tree;
    for (size_t i = 0; i < tree->count && trainers.count < MOST_STACKS; i++) {
        const struct member *member = &tree->members[i];
        if (!tree_is_live(tree, member) || tree_is_loader_worker(member))
            continue;
        int64_t pid = member->process.pid, rank = probes_rank_of(probes, pid);
        if (probes->phases.count > 0 ? rank != UNKNOWN
                                     : os_process_offers_stack(pid, STACK_FILE_NAME))
            trainers.items[trainers.count++] =
                (struct trainer){pid, rank, member->process.is_stopped};
    }
    return trainers;
}

static bool is_stopped(const struct tree *tree)
{
    /* One stopped rank hangs the others, but if all are stopped, somebody meant it. */
    size_t stopped = 0, going = 0;
    for (const struct member *at = tree->members; at < tree->members + tree->count; at++) {
        if (at->process.pid == tree->root && at->process.is_stopped)
            return true;
        stopped += tree_is_live(tree, at) && at->process.is_stopped;
        going += tree_is_live(tree, at) && !at->process.is_stopped;
    }
    return stopped > 0 && going == 0;
}

/*
 * Importing a library from a network file system can take minutes. The job's own modules are no
 * excuse, since a script may do all its work in an import.
 */
static bool imports_library(const char *stack)
{
    static const char module[] = " in <module>\n";
    const char *body = strstr(stack, module), *import = strstr(stack, "<frozen importlib");
    if (!import || !body || import < body)
        return import != NULL;
    const char *line = body;
    while (line > stack && line[-1] != '\n')
        line--;
    static const char *const libraries[] = {"-packages/", "/lib/python", "/Lib/"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        const char *library = strstr(line, libraries[i]);
        if (library && library < body)
            return true;
    }
    return false;
}

/* torchrun, while it only watches its ranks. */
static bool is_launcher(const char *stack)
{
    const char *frame = stack ? strstr(stack, "  File ") : NULL;
    const char *watching = frame ? strstr(frame, " in _invoke_run\n") : NULL;
    return watching && watching < strchr(frame, '\n');
}

static bool is_excused(const char *stack)
{
    static const char *const patient_work[] = {
        "/pdb.py\"",
        "/bdb.py\"",
        "/pydevd",
        "/_inductor/compile_fx.py\"",
        "/_inductor/async_compile.py\"",
        "/_dynamo/convert_frame.py\"",
    };
    static const char *const prompts[] = {"<no Python frame>", "/ipykernel/", "/IPython/",
                                          "/_pyrepl/"};
    for (size_t i = 0; stack && i < COUNT_OF(patient_work); i++)
        if (strstr(stack, patient_work[i]))
            return true;
    for (size_t i = 0; stack && i < COUNT_OF(prompts); i++)
        if (strstr(stack, prompts[i]) && !strstr(stack, " in run_code\n"))
            return true;
    return stack && imports_library(stack);
}

static bool waits_for_requests(const struct trainers *trainers, int64_t stepping_thread)
{
    static const char *const server_loops[] = {" in serve_forever\n",
                                               " in run_forever\n",
                                               " in accept\n",
                                               "/asyncio/runners.py\"",
                                               "/uvloop/",
                                               "/grpc/_server.py\"",
                                               "/gradio/blocks.py\"",
                                               "/zmq/"};
    for (const struct trainer *at = trainers->items; at < trainers->items + trainers->count; at++) {
        /* Several ranks listen for each other, and a training may have a port for its metrics. */
        bool is_own_loop = at->stack && stepping_thread == at->pid;
        if (trainers->count == 1 && !is_own_loop && os_process_listens(at->pid) &&
            !(at->stack && strstr(at->stack, "/torch/distributed/")))
            return true;
        for (size_t i = 0; at->stack && i < COUNT_OF(server_loops); i++)
            if (strstr(at->stack, server_loops[i]))
                return true;
    }
    return false;
}

/* Returns false if one of them shows a good reason for the pause, or none is left. */
static bool fetch_stacks(struct trainers *trainers)
{
    int64_t deadline = os_now() + PATIENCE_FOR_ALL;
    size_t left = trainers->count;
    for (struct trainer *at = trainers->items; at < trainers->items + trainers->count; at++) {
        /* A stopped rank is given no stack, since where it stopped explains nothing. */
        if (os_now() < deadline && !at->is_stopped)
            at->stack = os_process_stack(at->pid, STACK_FILE_NAME, os_now() + PATIENCE_FOR_ONE);
        if (is_excused(at->stack))
            return false;
        if (is_launcher(at->stack)) {
            free(at->stack);
            at->stack = NULL;
            left--;
        }
    }
    return left > 0;
}

static void send_hang(const struct timeline *timeline, const struct trainers *trainers,
                      struct stall stall)
{
    int64_t now = os_now();
    for (size_t i = 0; i < trainers->count; i++) {
        const struct trainer *trainer = &trainers->items[i];
        struct record record = {
            .type = RECORD_STACK,
            .stack = {timeline_time(timeline, now), trainer->rank, trainer->pid, trainer->stack},
        };
        if (trainer->stack)
            record_send(&timeline->sink, &record);
    }
    struct record record = timeline_event(timeline, EVENT_HANG, now, NOBODY);
    record.event.number = stall.since;
    record_send(&timeline->sink, &record);
}

bool hang_watch_check(struct hang_watch *watch, const struct probes *probes, struct stall stall)
{
    int64_t now = os_now();
    /* A scheduler that suspends the job suspends us too. */
    bool was_suspended = watch->checked_at != 0 && now - watch->checked_at > LONGEST_USUAL_GAP;
    watch->checked_at = now;
    if (was_suspended || is_stopped(probes->tree))
        watch->not_before = now + stall.wait;
    if (stall.since == UNKNOWN || !probes->channel || now < watch->not_before ||
        watch->count == MOST_HANGS || (watch->count > 0 && stall.since == watch->reported_since))
        return false;

    struct trainers trainers = find_trainers(probes);
    bool is_hang = fetch_stacks(&trainers) &&
                   !(stall.may_serve && waits_for_requests(&trainers, stall.stepping_thread));
    if (is_hang) {
        send_hang(probes->timeline, &trainers, stall);
        watch->reported_since = stall.since;
        watch->count++;
    } else {
        watch->not_before = now + stall.wait;
    }
    for (size_t i = 0; i < trainers.count; i++)
        free(trainers.items[i].stack);
    return is_hang;
}
