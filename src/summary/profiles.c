#include "summary/profiles.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "format/fields.h"

#define MOST_KEPT 1024
#define MOST_PARTS 8192

static void profile_free(struct profile *profile)
{
    free(profile->parts);
    text_list_free(&profile->texts);
    *profile = (struct profile){0};
}

static bool is_valid_part(const struct profile *profile, const struct profile_part_record *part)
{
    static const int64_t groups[] = {
        [PART_OF_KERNELS] = CATEGORY_COUNT,
        [PART_OF_CATEGORIES] = CATEGORY_COUNT,
        [PART_OF_IDLE] = IDLE_CAUSE_COUNT,
        [PART_OF_PHASES] = COMPILE + 1,
    };
    int64_t least_kind = profile->part_count ? profile->parts[profile->part_count - 1].kind : 1;
    return part->profile == profile->facts.number && part->kind >= least_kind && part->total >= 0 &&
           (part->kind > PART_OF_PHASES || (part->group >= 0 && part->group < groups[part->kind]));
}

static void take_part(struct profiles *profiles, const struct record *record)
{
    struct profile *profile = &profiles->arriving;
    if (profile->facts.part_count == 0 || !is_valid_part(profile, &record->profile_part))
        return;
    *ARRAY_APPEND(profile->parts, profile->part_count) =
        fields_copy(record, &profile->texts).profile_part;
    if ((int64_t)profile->part_count < profile->facts.part_count)
        return;
    if (profiles->count == MOST_KEPT) {
        profile_free(profiles->items);
        memmove(profiles->items, profiles->items + 1, --profiles->count * sizeof *profile);
    }
    /* The ranks of one request are analysed side by side, and finish in any order. */
    struct profile *place = ARRAY_APPEND(profiles->items, profiles->count);
    for (; place > profiles->items && place[-1].facts.ticket == profile->facts.ticket &&
           place[-1].facts.rank > profile->facts.rank;
         place--)
        place[0] = place[-1];
    *place = *profile;
    *profile = (struct profile){0};
}

static void take_ending(struct profiles *profiles, const struct record *record)
{
    if (profiles->ending_count == MOST_KEPT) {
        text_list_free(&profiles->endings->texts);
        memmove(profiles->endings, profiles->endings + 1,
                --profiles->ending_count * sizeof *profiles->endings);
    }
    struct kept_news *kept = ARRAY_APPEND(profiles->endings, profiles->ending_count);
    kept->facts = fields_copy(record, &kept->texts).profile_news;
}

void profiles_take(struct profiles *profiles, const struct record *record)
{
    const struct profile_record *facts = &record->profile;
    if (record->type == RECORD_PROFILE_PART) {
        take_part(profiles, record);
    } else if (record->type == RECORD_PROFILE_NEWS) {
        if (record->profile_news.news == PROFILE_ENDED ||
            (record->profile_news.news == PROFILE_FAILED && record->profile_news.text))
            take_ending(profiles, record);
    } else {
        profile_free(&profiles->arriving);
        if (facts->part_count > 0 && facts->part_count <= MOST_PARTS && facts->span > 0 &&
            facts->busy >= 0 && facts->busy <= facts->span)
            profiles->arriving.facts = fields_copy(record, &profiles->arriving.texts).profile;
    }
}

void profiles_borrow(struct profiles *into, const struct profiles *from, int64_t start)
{
    into->is_borrowed = true;
    FOR_EACH_PROFILE (profile, from) {
        struct profile *copy = ARRAY_APPEND(into->items, into->count);
        *copy = *profile;
        if (profile->facts.time >= 0)
            copy->facts.time = MIN(profile->facts.time, NEVER / 4) + CLAMP(start, 0, NEVER / 4);
    }
    for (size_t i = 0; i < from->ending_count; i++)
        *ARRAY_APPEND(into->endings, into->ending_count) = from->endings[i];
}

void profiles_free(struct profiles *profiles)
{
    for (size_t i = 0; i < profiles->count && !profiles->is_borrowed; i++)
        profile_free(&profiles->items[i]);
    for (size_t i = 0; i < profiles->ending_count && !profiles->is_borrowed; i++)
        text_list_free(&profiles->endings[i].texts);
    profile_free(&profiles->arriving);
    free(profiles->items);
    free(profiles->endings);
}

struct profile_parts profile_parts(const struct profile *profile, enum profile_part_kind kind)
{
    struct profile_parts parts = {profile->parts};
    for (size_t i = 0; i < profile->part_count && profile->parts[i].kind <= kind; i++) {
        parts.items += profile->parts[i].kind < kind;
        parts.count += profile->parts[i].kind == kind;
    }
    return parts;
}

/* The GPUs of one trace have the same time and steps. Imported traces have only the steps. */
static int order_in_time(const struct profile_record *a, const struct profile_record *b)
{
    int order = ORDER_OF(a->time, b->time);
    return order ? order : ORDER_OF(a->first_step, b->first_step);
}

bool profile_is_current(const struct profiles *profiles, const struct profile *profile)
{
    FOR_EACH_PROFILE (other, profiles) {
        int order = order_in_time(&other->facts, &profile->facts);
        order = order ? order : ORDER_OF(other->facts.busy, profile->facts.busy);
        if (other->facts.rank == profile->facts.rank && (order ? order > 0 : other < profile))
            return false;
    }
    return true;
}

static bool are_of_one_window(const struct profile *a, const struct profile *b)
{
    return a->facts.ticket == b->facts.ticket && a->facts.first_step == b->facts.first_step &&
           a->facts.steps == b->facts.steps;
}

const struct profile *profiles_lead(const struct profiles *profiles)
{
    const struct profile *lead = NULL;
    FOR_EACH_PROFILE (profile, profiles) {
        bool is_better = !lead || (profile->facts.ticket == lead->facts.ticket
                                       ? profile->facts.rank < lead->facts.rank
                                       : profile->facts.time > lead->facts.time);
        lead = profile_is_current(profiles, profile) && is_better ? profile : lead;
    }
    return lead;
}

const struct profile_news_record *profile_ending(const struct profiles *profiles,
                                                 const struct profile *profile)
{
    for (size_t i = 0; i < profiles->ending_count; i++) {
        const struct profile_news_record *news = &profiles->endings[i].facts;
        if (news->news == PROFILE_ENDED && news->ticket == profile->facts.ticket &&
            news->pid == profile->facts.pid && news->rank == profile->facts.rank &&
            news->step_after > 0)
            return news;
    }
    return NULL;
}

struct profile_costs profile_costs(const struct profile *profile)
{
    /* Tracing slows the launches, and the host's code between a wait and the next launch. */
    static const enum idle_cause widened_first[] = {IDLE_LAUNCH, IDLE_SYNC, IDLE_OTHER, IDLE_DATA};
    const struct profile_record *facts = &profile->facts;
    struct profile_costs costs = {facts->steps > 0 ? (double)facts->steps : 1};
    costs.step = (double)facts->span / costs.steps;
    costs.busy = (double)facts->busy / costs.steps;
    costs.communication = (double)MAX(facts->exposed_communication, 0) / costs.steps;
    struct profile_parts idle = profile_parts(profile, PART_OF_IDLE);
    for (size_t i = 0; i < idle.count; i++)
        costs.idle[idle.items[i].group] = (double)idle.items[i].total / costs.steps;

    /* On a CPU tracing slows the operators too, so they can only be compared with each other. */
    costs.is_untraced = facts->untraced_step > 0 && facts->steps > 0 && profile_is_of_gpu(profile);
    if (!costs.is_untraced)
        return costs;
    double untraced = MAX((double)facts->untraced_step, costs.busy), excess = costs.step - untraced;
    costs.step = untraced;
    for (size_t i = 0; i < COUNT_OF(widened_first) && excess > 0; i++) {
        double taken = MIN(costs.idle[widened_first[i]], excess);
        costs.idle[widened_first[i]] -= taken;
        excess -= taken;
    }
    /* What the traced steps had less than the others has no known cause. */
    costs.idle[IDLE_OTHER] += MAX(-excess, 0);
    /* A collective also waits for ranks that tracing has slowed. */
    double computing = (double)MAX(facts->computing, 0) / costs.steps;
    /* Steps that were quicker than their kernels were only being queued, and say nothing. */
    if ((double)facts->untraced_step >= computing)
        costs.communication = MIN((double)facts->untraced_step - computing, costs.communication);
    return costs;
}

/* A collective ends on all ranks together, so it is shortest on the rank that came last. */
struct rank_wait profile_wait(const struct profiles *profiles, const struct profile *profile)
{
    struct profile_parts own = profile_parts(profile, PART_OF_COLLECTIVES);
    struct rank_wait wait = {(double)NAN, UNKNOWN};
    struct last {
        int64_t time;
        size_t place;
    } *last = alloc_zeroed((own.count + 1) * sizeof *last);
    for (size_t i = 0; i < own.count; i++)
        last[i] = (struct last){own.items[i].total, (size_t)(profile - profiles->items)};
    FOR_EACH_PROFILE (other, profiles) {
        if (other->facts.rank == profile->facts.rank || !are_of_one_window(other, profile))
            continue;
        struct profile_parts theirs = profile_parts(other, PART_OF_COLLECTIVES);
        for (size_t i = 0; theirs.count == own.count && i < own.count; i++) {
            wait.total = 0;
            if (theirs.items[i].total < last[i].time)
                last[i] = (struct last){theirs.items[i].total, (size_t)(other - profiles->items)};
        }
    }
    double *by_place = alloc_zeroed(profiles->count * sizeof *by_place);
    for (size_t i = 0; i < own.count; i++) {
        double time = (double)(own.items[i].total - last[i].time);
        wait.total += time;
        by_place[last[i].place] += time;
        if (by_place[last[i].place] > wait.for_that_rank) {
            wait.for_that_rank = by_place[last[i].place];
            wait.rank = profiles->items[last[i].place].facts.rank;
        }
    }
    free(by_place);
    free(last);
    return wait;
}

void profile_add_place(struct buffer *out, const struct profile_part_record *part,
                       size_t widest_source)
{
    const char *function = part->function ? part->function : "?";
    if (!part->file)
        return;
    if (part->is_line_exact != 1) {
        buffer_printf(out, "%s%s of %s", function, *function == '<' ? "" : "()",
                      text_file_name(part->file));
        return;
    }
    buffer_printf(out, "%s:%" PRId64 " (%s", text_file_name(part->file), part->line,
                  part->source ? "" : "in ");
    utf8_add_printable(out, part->source ? part->source : function, widest_source);
    buffer_add_text(out, ")");
}
