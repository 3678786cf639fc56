/* The summary's keys about its profiles. */
#include "summary/json/sections.h"

/* One list of one profile. Both pointers are NULL while describing. */
struct list {
    const struct profile_costs *costs;
    const struct profile_part_record *part;
};

static void put_time(const struct document *doc, struct list list)
{
    PUT_NUMBER(doc, "total_s", seconds_of(list.part->total), 9);
}

static void put_share(const struct document *doc, struct list list, bool has_steps)
{
    PUT_INTEGER(doc, "count", list.part->count);
    put_time(doc, list);
    PUT_NUMBER(doc, "per_step_s",
               has_steps ? seconds_of(list.part->total) / list.costs->steps : (double)NAN, 9);
    PUT_NUMBER(doc, "step_percent", 100 * profile_share(list.costs, list.part->total), 2);
}

static void put_place(const struct document *doc, const struct profile_part_record *part)
{
    PUT_TEXT(doc, "file", part->file);
    PUT_INTEGER(doc, "line", part->line);
    PUT_BOOL_IF(doc, "is_line_exact", part->file, part->is_line_exact == 1);
    PUT_TEXT(doc, "function", part->function);
    PUT_TEXT(doc, "source", part->source);
}

static void put_entry(const struct document *doc, enum profile_part_kind kind, struct list list,
                      bool has_steps)
{
    const struct profile_part_record *part = list.part;
    if (kind == PART_OF_IDLE) {
        PUT_CHOICE(doc, "cause", idle_cause_names, part->group);
        put_time(doc, list);
        PUT_NUMBER(doc, "step_percent", 100 * list.costs->idle[part->group] / list.costs->step, 2);
        return;
    }
    if (kind == PART_OF_KERNELS) {
        PUT_TEXT(doc, "name", part->name ? part->name : "(others)");
        PUT_CHOICE(doc, "category", category_names, part->group);
    }
    if (kind == PART_OF_CATEGORIES)
        PUT_CHOICE(doc, "name", category_names, part->group);
    if (kind == PART_OF_PHASES)
        PUT_CHOICE(doc, "name", profile_phase_names, part->group);
    if (kind >= PART_OF_LINES)
        put_place(doc, part);
    if (kind >= PART_OF_SYNCS)
        PUT_TEXT(doc, "call", part->name);
    if (kind == PART_OF_KERNELS || kind >= PART_OF_SYNCS)
        PUT_TEXT(doc, "operator", part->op);
    put_share(doc, list, has_steps);
    if (kind == PART_OF_COPIES)
        PUT_INTEGER(doc, "bytes", part->bytes);
    if (kind == PART_OF_CATEGORIES)
        PUT_NUMBER(doc, "tflops", profile_tflops(part), 6);
}

static void put_lists(const struct document *doc, const struct profile *profile,
                      const struct profile_costs *costs)
{
    /* A sync or a copy that is not listed did not happen. */
    static const struct {
        const char *key;
        unsigned traits;
    } lists[] = {
        [PART_OF_KERNELS] = {"kernels", LIST_BY_NAME},
        [PART_OF_CATEGORIES] = {"categories", LIST_BY_NAME | LIST_OF_EVENTS},
        [PART_OF_IDLE] = {"idle"},
        [PART_OF_PHASES] = {"phases", LIST_BY_NAME},
        [PART_OF_LINES] = {"lines"},
        [PART_OF_SYNCS] = {"syncs", LIST_OF_EVENTS},
        [PART_OF_COPIES] = {"pageable_copies", LIST_OF_EVENTS},
    };
    for (enum profile_part_kind kind = PART_OF_KERNELS; kind <= PART_OF_COPIES; kind++) {
        struct profile_parts parts =
            OF_RUN_OR(doc, profile_parts(profile, kind), (struct profile_parts){0});
        document_open(doc, lists[kind].key, JSON_LIST)->traits = lists[kind].traits;
        for (size_t i = 0; i < ENTRY_COUNT(doc, parts.count); i++) {
            document_open(doc, NULL, JSON_OBJECT);
            put_entry(doc, kind, (struct list){costs, OF_RUN(doc, &parts.items[i])},
                      doc->summary && profile->facts.steps > 0);
            document_close(doc);
        }
        document_close(doc);
    }
}

static void put_profile(const struct document *doc, const struct profile *profile)
{
    static const char *const devices[] = {"cpu", "gpu"};
    const struct profiles *all = OF_RUN(doc, &doc->tally->profiles);
    const struct profile_record *facts = OF_RUN(doc, &profile->facts);
    const struct profile_news_record *ending = OF_RUN(doc, profile_ending(all, profile));
    struct profile_costs costs = OF_RUN_OR(doc, profile_costs(profile), (struct profile_costs){0});
    struct rank_wait wait = OF_RUN_OR(doc, profile_wait(all, profile), (struct rank_wait){0});
    PUT_INTEGER(doc, "rank", facts->rank);
    PUT_CHOICE(doc, "device", devices, profile_is_of_gpu(profile));
    PUT_INTEGER(doc, "device_index", facts->gpu);
    PUT_TEXT(doc, "gpu_name", facts->gpu_name);
    PUT_TIME(doc, "time", facts->time);
    PUT_TEXT(doc, "trace", facts->trace);
    PUT_INTEGER(doc, "first_step", facts->first_step);
    PUT_INTEGER(doc, "steps", facts->steps);
    PUT_NUMBER(doc, "step_s", facts->steps > 0 ? costs.step / SECOND : (double)NAN, 9);
    PUT_NUMBER(doc, "step_before_s", seconds_of(facts->untraced_step), 9);
    PUT_NUMBER(doc, "step_after_s", seconds_of(ending ? ending->step_after : UNKNOWN), 9);
    PUT_BOOL_IF(doc, "is_slower_after", ending && ending->is_slower != UNKNOWN,
                ending && ending->is_slower == 1);
    PUT_NUMBER(doc, "span_s", seconds_of(facts->span), 9);
    PUT_NUMBER(doc, "busy_s", seconds_of(facts->busy), 9);
    PUT_NUMBER(doc, "busy_percent", 100 * costs.busy / costs.step, 2);
    PUT_INTEGER(doc, "kernel_count", profile_is_of_gpu(profile) ? facts->count : 0);
    PUT_NUMBER(doc, "idle_for_host_s", seconds_of(facts->idle_for_host), 9);
    PUT_NUMBER(doc, "exposed_communication_s", seconds_of(facts->exposed_communication), 9);
    PUT_NUMBER(doc, "exposed_copies_s", seconds_of(facts->exposed_copies), 9);
    PUT_NUMBER(doc, "off_tensor_cores_s", seconds_of(facts->off_tensor_cores), 9);
    PUT_NUMBER(doc, "waiting_for_ranks_s", wait.total / SECOND, 9);
    PUT_INTEGER(doc, "waits_for_rank", wait.rank);
    put_lists(doc, profile, &costs);
}

void put_profiles(const struct document *doc)
{
    document_open(doc, "profiles", JSON_LIST);
    for (size_t i = 0; i < ENTRY_COUNT(doc, doc->tally->profiles.count); i++) {
        document_open(doc, NULL, JSON_OBJECT);
        put_profile(doc, OF_RUN(doc, &doc->tally->profiles.items[i]));
        document_close(doc);
    }
    document_close(doc);

    document_open(doc, "profile_failures", JSON_LIST)->traits = LIST_OF_EVENTS;
    for (size_t i = 0; i < ENTRY_COUNT(doc, doc->tally->profiles.ending_count); i++) {
        const struct profile_news_record *news =
            OF_RUN(doc, &doc->tally->profiles.endings[i].facts);
        if (doc->summary && news->news != PROFILE_FAILED)
            continue;
        document_open(doc, NULL, JSON_OBJECT);
        PUT_INTEGER(doc, "rank", news->rank);
        PUT_TEXT(doc, "reason", news->text);
        document_close(doc);
    }
    document_close(doc);
}
