#include "view/summary/profile_text.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "findings/findings.h"
#include "view/summary/finding_text.h"

#define MOST_CATEGORIES_IN_LINE 3
#define LEAST_SHARE_SHOWN 0.005
#define MOST_KERNELS_SHOWN 10
#define MOST_PLACES_SHOWN 5
#define MOST_RANKS_SHOWN 16
#define NOTABLE_SLOWING 5
#define WIDEST_SOURCE 60

struct shown {
    struct page *page;
    const struct profile *profile;
    struct profile_costs costs;
};

static struct quantity share_of(const struct shown *shown, int64_t total)
{
    return units_percent(100 * profile_share(&shown->costs, total));
}

static struct quantity lasting(double nanoseconds)
{
    return units_short_duration(nanoseconds / SECOND);
}

static void add_parts(const struct shown *shown, enum profile_part_kind kind, size_t most)
{
    struct profile_parts parts = profile_parts(shown->profile, kind);
    for (size_t i = 0; i < MIN(parts.count, most); i++) {
        const struct profile_part_record *part = &parts.items[i];
        if (profile_share(&shown->costs, part->total) < LEAST_SHARE_SHOWN)
            break;
        const char *name = kind == PART_OF_CATEGORIES ? category_names[part->group]
                                                      : profile_phase_names[part->group];
        buffer_printf(page_next_item(shown->page), "%s %s", name,
                      share_of(shown, part->total).text);
        if (most > MOST_CATEGORIES_IN_LINE && !isnan(profile_tflops(part)))
            buffer_printf(&shown->page->line, " (%s TFLOP/s)",
                          units_amount(profile_tflops(part)).text);
    }
}

void profile_add_shares(struct page *page)
{
    const struct profiles *all = &page->summary->tally->profiles;
    struct shown shown = {page, profiles_lead(all)};
    if (!shown.profile)
        return;
    shown.costs = profile_costs(shown.profile);
    add_parts(&shown, PART_OF_CATEGORIES, MOST_CATEGORIES_IN_LINE);
    bool is_of_gpu = profile_is_of_gpu(shown.profile);
    buffer_printf(page_next_item(page), "%s %s", is_of_gpu ? "idle" : "no operator",
                  units_percent(100 * (1 - shown.costs.busy / shown.costs.step)).text);
    buffer_add_text(&page->line, is_of_gpu ? "" : " (CPU)");
    const struct profile_record *facts = &shown.profile->facts;
    double slowing = (double)facts->span / shown.costs.steps / number_or_nan(facts->untraced_step);
    if (facts->steps <= 0)
        buffer_printf(&page->line, "; but of %s in which no steady step ended",
                      lasting((double)facts->span).text);
    else if (slowing >= NOTABLE_SLOWING)
        buffer_printf(&page->line, "; but the traced steps took %s times as long as usual",
                      units_count(slowing).text);
    if (shown.profile->facts.rank > 0)
        buffer_printf(&page->line, " (rank %" PRId64 ")", shown.profile->facts.rank);
}

static void print_heading(const struct shown *shown)
{
    const struct profile_record *facts = &shown->profile->facts;
    struct page *page = shown->page;
    bool is_of_gpu = profile_is_of_gpu(shown->profile);
    buffer_add_text(&page->line, facts->steps > 0
                                     ? units_counted((double)facts->steps, "step", "steps").text
                                     : lasting((double)facts->span).text);
    const char *device = is_of_gpu ? "a GPU" : "the CPU";
    buffer_printf(&page->line, " of rank %" PRId64 " on %s: %s", facts->rank,
                  facts->gpu_name ? facts->gpu_name : device,
                  units_counted(number_or_nan(facts->count), is_of_gpu ? "kernel" : "operator",
                                is_of_gpu ? "kernels" : "operators")
                      .text);
    page_end_line(page, "profile");
    buffer_printf(&page->line, "%s: %s of %s",
                  units_percent(100 * shown->costs.busy / shown->costs.step).text,
                  lasting(shown->costs.busy).text, lasting(shown->costs.step).text);
    if (facts->steps > 0)
        buffer_add_text(&page->line,
                        shown->costs.is_untraced ? " in an untraced step" : " in a traced step");
    page_end_line(page, "busy");
}

static void print_overview(const struct shown *shown)
{
    static const char *const causes[IDLE_CAUSE_COUNT] = {"data", "synchronisation", "launches",
                                                         "other"};
    struct page *page = shown->page;
    const struct profile_costs *costs = &shown->costs;
    for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        if (costs->idle[cause] >= LEAST_SHARE_SHOWN * costs->step)
            buffer_printf(page_next_item(page), "%s %s", causes[cause],
                          units_percent(100 * costs->idle[cause] / costs->step).text);
    page_end_line(page, "idle for");
    add_parts(shown, PART_OF_CATEGORIES, CATEGORY_COUNT);
    page_end_line(page, "by kind");
    add_parts(shown, PART_OF_PHASES, COMPILE + 1);
    page_end_line(page, "by phase");
    if (costs->communication >= LEAST_SHARE_SHOWN * costs->step)
        buffer_printf(&page->line, "communication %s",
                      units_percent(100 * costs->communication / costs->step).text);
    if (profile_share(costs, shown->profile->facts.exposed_copies) >= LEAST_SHARE_SHOWN)
        buffer_printf(page_next_item(page), "copies %s",
                      share_of(shown, shown->profile->facts.exposed_copies).text);
    page_end_line(page, "exposed");

    const struct profile_news_record *ending =
        profile_ending(&page->summary->tally->profiles, shown->profile);
    if (ending)
        buffer_printf(&page->line, "a step took %s before the profile, and %s after it",
                      lasting(number_or_nan(shown->profile->facts.untraced_step)).text,
                      lasting((double)ending->step_after).text);
    page_end_line(page, "the job");
}

static void name_part(struct buffer *out, const struct profile_part_record *part)
{
    if (part->kind == PART_OF_KERNELS || !part->file) {
        buffer_add_text(out, part->name ? part->name : "(others)");
        if (part->kind != PART_OF_KERNELS && part->op)
            buffer_printf(out, " in %s", part->op);
    }
    profile_add_place(out, part, WIDEST_SOURCE);
}

static void print_list(const struct shown *shown, enum profile_part_kind kind, const char *heading,
                       size_t most)
{
    struct profile_parts parts = profile_parts(shown->profile, kind);
    bool has_steps = shown->profile->facts.steps > 0;
    struct table table = {.alignment = "crrr", .indent = "  "};
    if (parts.count == 0)
        return;
    table_row(&table, (const char *[]){heading, has_steps ? "a step" : "count", "time", "share"});
    for (const struct profile_part_record *part = parts.items;
         part < parts.items + MIN(parts.count, most); part++) {
        struct buffer name = {0};
        double count = number_or_nan(part->count) / shown->costs.steps;
        name_part(&name, part);
        table_row(&table,
                  (const char *[]){buffer_text(&name),
                                   (count < 1 ? units_amount(count) : units_count(count)).text,
                                   lasting((double)part->total / shown->costs.steps).text,
                                   share_of(shown, part->total).text});
        buffer_free(&name);
    }
    buffer_add_text(shown->page->out, "\n");
    table_print(shown->page->out, shown->page->style, &table);
}

static void print_ranks(struct page *page, const struct profile *lead)
{
    const struct profiles *all = &page->summary->tally->profiles;
    struct table table = {.alignment = "lrrrrl", .indent = "  "};
    size_t count = 0;
    table_row(&table,
              (const char *[]){"rank", "step", "busy", "exposed communication", "waits", "for"});
    FOR_EACH_PROFILE (profile, all) {
        if (profile->facts.ticket != lead->facts.ticket || !profile_is_current(all, profile) ||
            ++count > MOST_RANKS_SHOWN)
            continue;
        struct profile_costs costs = profile_costs(profile);
        struct rank_wait wait = profile_wait(all, profile);
        table_row(&table,
                  (const char *[]){
                      units_format("%" PRId64, profile->facts.rank).text, lasting(costs.step).text,
                      units_percent(100 * costs.busy / costs.step).text,
                      lasting(costs.communication).text, lasting(wait.total / costs.steps).text,
                      wait.rank == UNKNOWN ? "" : units_format("rank %" PRId64, wait.rank).text});
    }
    if (count < 2) {
        text_list_free(&table.cells);
        return;
    }
    buffer_add_text(page->out, "\n");
    table_print(page->out, page->style, &table);
    if (count > MOST_RANKS_SHOWN)
        buffer_printf(page->out, "  and %zu more, in the JSON\n", count - MOST_RANKS_SHOWN);
}

void profile_text(struct buffer *out, const struct text_style *style, const struct summary *summary)
{
    struct page page = {out, style, summary};
    struct shown shown = {&page, profiles_lead(&summary->tally->profiles)};
    if (!shown.profile)
        return;
    shown.costs = profile_costs(shown.profile);
    print_heading(&shown);
    print_overview(&shown);
    print_list(&shown, PART_OF_KERNELS, profile_is_of_gpu(shown.profile) ? "kernel" : "operator",
               MOST_KERNELS_SHOWN);
    print_list(&shown, PART_OF_LINES, "by source", MOST_PLACES_SHOWN);
    print_list(&shown, PART_OF_SYNCS, "the host waits at", MOST_PLACES_SHOWN);
    print_list(&shown, PART_OF_COPIES, "pageable copy", MOST_PLACES_SHOWN);
    print_ranks(&page, shown.profile);
    if (shown.profile->facts.trace && summary->tally->run.mode != RUN_IMPORTED) {
        text_emphasise(out, style, EMPHASIS_FAINT, "\n  Trace for Perfetto: ");
        utf8_add_printable(out, shown.profile->facts.trace, SIZE_MAX);
        buffer_add_text(out, "\n");
    }
}

void profile_text_with_findings(struct buffer *out, const struct text_style *style,
                                const struct summary *summary)
{
    struct findings findings = findings_compute(summary);
    profile_text(out, style, summary);
    for (size_t i = 0; i < findings.count; i++) {
        if (finding_uses_profiles(findings.items[i].id)) {
            buffer_add_text(out, "\n");
            finding_text(out, style, &findings.items[i]);
        }
    }
    findings_free(&findings);
}
