/* The summary's keys about what the probes saw inside the job. */
#include <stdlib.h>

#include "findings/findings.h"
#include "summary/json/sections.h"
#include "summary/training.h"
#include "summary/wall_time.h"

static void put_gpu_named(const struct document *doc, const char *uuid)
{
    PUT_INTEGER(doc, "gpu", summary_gpu_with(doc->summary, uuid)->index);
    PUT_TEXT(doc, "gpu_uuid", uuid);
}

static void put_steps(const struct document *doc, int64_t rank)
{
    struct steps_summary steps =
        OF_RUN_OR(doc, training_steps(doc->tally, rank), (struct steps_summary){0});
    document_open(doc, "steps", JSON_OBJECT)->traits = KEY_OF_HOOKS;
    PUT_FIGURE(doc, "count", steps.count, 0);
    PUT_FIGURE(doc, "median_s", steps.median, 9);
    PUT_TEXT(doc, "source", phase_kind_name(steps.kind));
    PUT_FIGURE(doc, "samples", steps.samples, 0);
    PUT_FIGURE(doc, "samples_per_s", steps.throughput, 3);
    PUT_FIGURE(doc, "tokens", steps.tokens, 0);
    PUT_FIGURE(doc, "tokens_per_s", steps.token_throughput, 3);
    PUT_NUMBER(doc, "batch_size", steps.batch_size, 0);
    document_close(doc);
}

static void put_calls(const struct document *doc, int64_t rank)
{
    struct calls_summary calls =
        OF_RUN_OR(doc, training_calls(doc->tally, rank), (struct calls_summary){0});
    document_open(doc, "calls", JSON_OBJECT)->traits = KEY_OF_HOOKS;
    PUT_FIGURE(doc, "count", calls.count, 0);
    PUT_FIGURE(doc, "median_s", calls.median, 9);
    PUT_FIGURE(doc, "p99_s", calls.p99, 9);
    document_close(doc);
}

static void put_loop(const struct document *doc)
{
    static const char *const keys[ACTIVITY_COUNT] = {
        "startup_s", "duration_s", "evaluation_s", "checkpoints_s", "compilation_s", "other_s"};
    struct wall_time time = OF_RUN_OR(doc, wall_time_of(doc->summary), (struct wall_time){0});
    document_open(doc, "loop", JSON_OBJECT)->traits = KEY_OF_HOOKS;
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        PUT_FIGURE(doc, keys[activity], time.seconds[activity], 6);
    PUT_FIGURE(doc, "utilization_mean_percent", time.utilization, 2)->traits = KEY_OF_GPUS;
    document_close(doc);
}

static void put_phases(const struct document *doc, int64_t rank)
{
    size_t count = 0;
    struct phase_summary *phases = OF_RUN(doc, training_phases(doc->tally, rank, &count));
    document_open(doc, "phases", JSON_LIST)->traits = KEY_OF_HOOKS | LIST_BY_NAME;
    for (size_t i = 0; i < ENTRY_COUNT(doc, count); i++) {
        const struct phase_summary *phase = OF_RUN(doc, &phases[i]);
        document_open(doc, NULL, JSON_OBJECT);
        PUT_TEXT(doc, "name", phase->facts->name);
        PUT_TEXT(doc, "source", phase_kind_name(phase->facts->kind));
        PUT_TEXT(doc, "clock", "host");
        PUT_FIGURE(doc, "count", phase->count, 0);
        PUT_FIGURE(doc, "total_s", phase->time, 6);
        PUT_FIGURE(doc, "mean_s",
                   measure_from(phase->time.value / phase->count.value, phase->time.is_estimate),
                   9);
        PUT_FIGURE(doc, "device_s", phase->device_time, 6);
        PUT_NUMBER(doc, "device_behind_s", phase->behind, 6);
        PUT_FIGURE(doc, "loop_percent", measure_from(phase->share, phase->time.is_estimate), 2);
        PUT_FIGURE(doc, "peak_allocated_bytes", phase->peak, 0);
        PUT_NUMBER(doc, "peak_allocated_at_most_bytes", phase->peak_at_most, 0);
        document_close(doc);
    }
    document_close(doc);
    free(phases);
}

static void put_holders(const struct document *doc, const char *key, const struct holder_list *list,
                        bool are_estimates)
{
    document_open(doc, key, JSON_LIST)->traits = KEY_OF_ALLOCATORS;
    for (size_t i = 0; i < ENTRY_COUNT(doc, list ? list->count : 0); i++) {
        const struct holder_record *holder = OF_RUN(doc, &list->items[i]);
        document_open(doc, NULL, JSON_OBJECT);
        PUT_TEXT(doc, "file", holder->file);
        PUT_INTEGER(doc, "line", holder->line);
        PUT_TEXT(doc, "function", holder->function);
        PUT_TEXT(doc, "source", holder->source);
        PUT_FIGURE(doc, "bytes", measure_from((double)holder->bytes, are_estimates), 0);
        document_close(doc);
    }
    document_close(doc);
}

static void put_memory(const struct document *doc, struct allocator_summary memory)
{
    PUT_FIGURE(doc, "peak_allocated_bytes", memory.allocated, 0);
    PUT_FIGURE(doc, "peak_reserved_bytes", memory.reserved, 0);
    PUT_FIGURE(doc, "leftover_cache_bytes", memory.leftover, 0);
    PUT_TEXT(doc, "peak_phase", memory.phase);
    PUT_INTEGER(doc, "peak_step", memory.peak ? memory.peak->step : UNKNOWN);
    PUT_TIME(doc, "peak_time", memory.peak ? memory.peak->time : UNKNOWN);
    PUT_FIGURE(doc, "parameters_bytes", memory.parameters, 0)->traits = KEY_OF_ALLOCATORS;
    PUT_FIGURE(doc, "gradients_bytes", memory.gradients, 0)->traits = KEY_OF_ALLOCATORS;
    PUT_FIGURE(doc, "optimizer_state_bytes", memory.optimizer_state, 0)->traits = KEY_OF_ALLOCATORS;
    PUT_FIGURE(doc, "rest_bytes", memory.rest, 0)->traits = KEY_OF_ALLOCATORS;
    PUT_NUMBER(doc, "allocator_retries", memory.retries, 0)->traits = KEY_OF_ALLOCATORS;
}

static void put_allocators(const struct document *doc, int64_t rank)
{
    document_open(doc, "allocators", JSON_LIST)->traits = KEY_OF_ALLOCATORS;
    for (size_t i = 0; i < ENTRY_COUNT(doc, doc->tally->probes.allocator_count); i++) {
        const struct allocator_tally *allocator = OF_RUN(doc, &doc->tally->probes.allocators[i]);
        if (doc->summary && (!allocator->exists || allocator->facts.rank != rank))
            continue;
        document_open(doc, NULL, JSON_OBJECT);
        PUT_INTEGER(doc, "pid", allocator->facts.pid);
        PUT_TEXT(doc, "framework", allocator->facts.framework);
        PUT_TEXT(doc, "backend", allocator->facts.backend);
        put_gpu_named(doc, OF_RUN(doc, allocator->facts.gpu_uuid));
        put_memory(doc, OF_RUN_OR(doc, training_allocator(doc->tally, allocator),
                                  (struct allocator_summary){0}));
        document_close(doc);
    }
    document_close(doc);
}

static void put_ranks(const struct document *doc)
{
    for (int64_t rank = OF_RUN_OR(doc, training_next_rank(doc->tally, ALL_RANKS), 0);
         rank != ALL_RANKS;
         rank = OF_RUN_OR(doc, training_next_rank(doc->tally, rank), ALL_RANKS)) {
        document_open(doc, NULL, JSON_OBJECT);
        PUT_INTEGER(doc, "rank", rank);
        PUT_TEXT(doc, "hostname", doc->tally->run.hostname);
        struct allocator_summary memory =
            OF_RUN_OR(doc, training_memory(doc->tally, rank), (struct allocator_summary){0});
        put_memory(doc, memory);
        put_holders(doc, "peak_holders", memory.holders, memory.are_holders_estimates);
        put_steps(doc, rank);
        put_calls(doc, rank);
        put_phases(doc, rank);
        put_allocators(doc, rank);
        document_close(doc);
    }
}

static void put_marks(const struct document *doc)
{
    document_open(doc, "marks", JSON_LIST)->traits = LIST_BY_NAME;
    for (size_t i = 0; i < ENTRY_COUNT(doc, doc->tally->probes.mark_name_count); i++) {
        const struct mark_tally *mark = OF_RUN(doc, &doc->tally->probes.mark_names[i]);
        document_open(doc, NULL, JSON_OBJECT);
        PUT_TEXT(doc, "name", mark->name);
        PUT_INTEGER(doc, "count", mark->count);
        PUT_INTEGER(doc, "max_rss_bytes", mark->resident);
        PUT_INTEGER(doc, "max_allocated_bytes", mark->allocated);
        PUT_INTEGER(doc, "max_reserved_bytes", mark->reserved);
        document_close(doc);
    }
    document_close(doc);
}

static void put_ooms(const struct document *doc)
{
    for (size_t i = 0; i < ENTRY_COUNT(doc, doc->tally->probes.kept_oom_count); i++) {
        const struct oom_record *oom = OF_RUN(doc, &doc->tally->probes.ooms[i].facts);
        document_open(doc, NULL, JSON_OBJECT);
        PUT_TIME(doc, "time", oom->time);
        PUT_INTEGER(doc, "rank", oom->rank);
        PUT_TEXT(doc, "hostname", doc->tally->run.hostname);
        PUT_INTEGER(doc, "pid", oom->pid);
        put_gpu_named(doc, OF_RUN(doc, oom->gpu_uuid));
        PUT_INTEGER(doc, "step", oom->step);
        PUT_TEXT(doc, "phase", oom->phase);
        PUT_INTEGER(doc, "request_bytes", oom->request);
        PUT_INTEGER(doc, "allocated_bytes", oom->allocated);
        PUT_INTEGER(doc, "reserved_bytes", oom->reserved);
        PUT_INTEGER(doc, "free_bytes", oom->free);
        PUT_INTEGER(doc, "limit_bytes", oom->limit);
        PUT_TEXT(doc, "stack", oom->stack);
        put_holders(doc, "holders", OF_RUN(doc, &doc->tally->probes.ooms[i].holders), false);
        document_close(doc);
    }
}

static bool watches_ooms(const struct summary *summary)
{
    return !finding_why_unjudged(summary, FINDING_OOM_CAPACITY);
}

static void put_hooks(const struct document *doc)
{
    static const char *const statuses[] = {"attached", "not-attached", "unused", "off"};
    document_open(doc, "hooks", JSON_OBJECT);
    PUT_CHOICE(doc, "status", statuses, training_hooks_status(doc->tally));
    document_open(doc, "notices", JSON_LIST)->traits = LIST_OF_EVENTS;
    for (size_t i = 0; i < ENTRY_COUNT(doc, doc->tally->event_count); i++) {
        const struct event_record *event = OF_RUN(doc, &doc->tally->events[i].first);
        if (doc->summary && !training_is_notice(doc->tally, event))
            continue;
        document_open(doc, NULL, JSON_OBJECT);
        PUT_TEXT(doc, "id", event->name);
        PUT_TEXT(doc, "message", event->text);
        document_close(doc);
    }
    document_close(doc);
    document_close(doc);
}

static void put_probe_counts(const struct document *doc)
{
    const struct tally *tally = doc->tally;
    document_open(doc, "probes", JSON_OBJECT);
    PUT_INTEGER(doc, "marks_kept", tally->probes.mark_count);
    PUT_INTEGER(doc, "ooms_kept", tally->probes.oom_count);
    PUT_NUMBER(doc, "marks_dropped", training_losses(tally, METRIC_MARKS_DROPPED), 0);
    PUT_NUMBER(doc, "ooms_dropped", training_losses(tally, METRIC_OOMS_DROPPED), 0);
    PUT_NUMBER(doc, "spans_aggregated", training_losses(tally, METRIC_SPANS_AGGREGATED), 0);
    PUT_NUMBER(doc, "spans_dropped", training_losses(tally, METRIC_SPANS_DROPPED), 0);
    PUT_NUMBER(doc, "phases_unnamed", training_losses(tally, METRIC_PHASES_UNNAMED), 0);
    PUT_NUMBER(doc, "phases_unbalanced", training_losses(tally, METRIC_PHASES_UNBALANCED), 0);
    document_close(doc);
}

void put_training(const struct document *doc)
{
    document_list_by_node(doc, "ranks", put_ranks)->traits = KEY_OF_HOOKS | LIST_BY_RANK;
    put_loop(doc);
    put_steps(doc, ALL_RANKS);
    put_calls(doc, ALL_RANKS);
    put_phases(doc, ALL_RANKS);
    put_marks(doc);
    document_list_by_node(doc, "ooms", put_ooms)->is_watched = watches_ooms;
    put_hooks(doc);
    put_probe_counts(doc);
}
