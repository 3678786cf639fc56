/* The text summary's lines about what the probes saw inside the job. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "summary/training.h"
#include "view/summary/account.h"

#define MOST_TABLE_ROWS 10

void page_allocator(struct page *page)
{
    const struct tally *tally = page->summary->tally;
    struct allocator_summary memory = training_memory(tally, ALL_RANKS);
    if (!memory.tally)
        return;
    const char *phase = memory.phase;
    buffer_printf(&page->line, "%s allocated",
                  page_figure(page, memory.allocated, units_bytes).text);
    if (phase)
        buffer_printf(&page->line, " (in %s", phase);
    if (training_has_several_ranks(tally))
        buffer_printf(&page->line, "%srank %" PRId64, phase ? ", " : " (",
                      memory.tally->facts.rank);
    buffer_add_text(&page->line, phase || training_has_several_ranks(tally) ? ")" : "");
    page_add(page, "", memory.reserved, units_bytes, " reserved");
    if (memory.retries > 0)
        buffer_printf(&page->line, ", %s", units_counted(memory.retries, "retry", "retries").text);

    /* The framework's name, without its version. */
    const char *framework = memory.tally->facts.framework ? memory.tally->facts.framework : "";
    int size =
        (int)MIN(strspn(framework, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"), 16);
    page_end_line(page, size ? units_format("%.*s", size, framework).text : "allocator");
    if (memory.parameters.value > 0) {
        page_add(page, "parameters ", memory.parameters, units_bytes, "");
        page_add(page, "gradients ", memory.gradients, units_bytes, "");
        page_add(page, "optimizer state ", memory.optimizer_state, units_bytes, "");
        page_add(page, "the rest ", memory.rest, units_bytes, "");
        page_end_line(page, "");
    }
    account_add_holders(page);
    page_end_line(page, "held by");
    if (memory.leftover.value > 0)
        page_add(page, "", memory.leftover, units_bytes,
                 " of the peak is cache left over from before the recording");
    page_end_line(page, "");
}

static void print_shares(struct page *page, int64_t rank)
{
    size_t count;
    struct phase_summary *phases = training_phases(page->summary->tally, rank, &count);
    double rest = 100;
    for (size_t i = 0; i < count; i++) {
        if (!(phases[i].share >= 0))
            continue;
        struct measure share = {phases[i].share, phases[i].time.is_estimate};
        buffer_printf(page_next_item(page), "%s %s", phases[i].facts->name,
                      page_figure(page, share, units_percent).text);
        rest -= phases[i].share;
    }
    if (page->line.size > 0 && rest >= 0.5)
        buffer_printf(&page->line, ", other %s", units_percent(rest).text);
    if (page->line.size > 0 && rank != ALL_RANKS &&
        training_has_several_ranks(page->summary->tally))
        buffer_printf(&page->line, " (rank %" PRId64 ")", rank);
    page_end_line(page, "host time");
    free(phases);
}

static void print_device_times(struct page *page, int64_t rank)
{
    size_t count;
    struct phase_summary *phases = training_phases(page->summary->tally, rank, &count);
    double behind = (double)NAN;
    for (const struct phase_summary *at = phases; at < phases + count; at++) {
        if (!(at->share >= 0))
            continue;
        page_add(page, units_format("%s ", at->facts->name).text,
                 measure_from(at->device_time.value / at->count.value, at->device_time.is_estimate),
                 units_short_duration, "");
        behind = larger_known(behind, at->behind);
    }
    if (page->line.size > 0 && !isnan(behind))
        buffer_printf(&page->line, "; up to %s behind the host", units_short_duration(behind).text);
    page_end_line(page, "on stream");
    free(phases);
}

static size_t count_stages_with_steps(const struct summary *summary)
{
    size_t count, with_steps = 0;
    struct stage_summary *stages = summary_stages(summary, &count);
    for (size_t i = 0; i < count; i++)
        with_steps += stages[i].steps > 0;
    free(stages);
    return with_steps;
}

void page_steps(struct page *page)
{
    account_add_wall_time(page);
    page_end_line(page, "time");
    /* The steps of different programs have nothing in common, and their table has them. */
    if (count_stages_with_steps(page->summary) > 1)
        return;
    struct steps_summary steps = training_steps(page->summary->tally, ALL_RANKS);
    if (steps.kind)
        buffer_add_text(&page->line, page_figure(page, steps.count, units_count).text);
    if (steps.kind == STEPS_BACKWARD || steps.kind == STEPS_BATCH)
        buffer_printf(&page->line, " (%s; no optimizer step was seen)",
                      steps.kind == STEPS_BATCH ? "batches" : "backward passes");
    page_add(page, "median ", steps.median, units_short_duration, "");
    account_add_throughput(page);
    page_end_line(page, "steps");
    account_add_calls(page);
    page_end_line(page, "calls");
    if (steps.kind || training_trains(page->summary->tally, ALL_RANKS))
        print_shares(page, steps.rank);
    print_device_times(page, steps.rank);
}

static void print_table(struct page *page, struct table *table)
{
    buffer_add_text(page->out, "\n");
    table_print(page->out, page->style, table);
}

/* The user's own first, then by time. */
static int by_interest(const void *left, const void *right)
{
    const struct phase_summary *a = left, *b = right;
    int order = ORDER_OF(b->facts->kind == PHASE_MANUAL, a->facts->kind == PHASE_MANUAL);
    order = order ? order : ORDER_OF(b->time.value, a->time.value);
    return order ? order : ORDER_OF(a->facts->number, b->facts->number);
}

void page_phases(struct page *page)
{
    size_t total, count = 0;
    struct phase_summary *phases = training_phases(page->summary->tally, ALL_RANKS, &total);
    bool has_memory = false;
    for (size_t i = 0; i < total; i++) {
        if (phases[i].facts->kind != PHASE_AUTOMATIC && phases[i].count.value > 0) {
            has_memory |= !isnan(phases[i].peak.value);
            phases[count++] = phases[i];
        }
    }
    qsort(phases, count, sizeof *phases, by_interest);
    struct table table = {.alignment = has_memory ? "crrr" : "crr", .indent = "  "};
    if (count > 0)
        table_row(&table, (const char *[]){"phase", "count", "host time", "peak allocated"});
    for (const struct phase_summary *at = phases; at < phases + MIN(count, MOST_TABLE_ROWS); at++) {
        table_cell(&table, at->facts->name);
        page_cell(page, &table, at->count, units_count);
        page_cell(page, &table, at->time, units_short_duration);
        if (has_memory)
            page_cell(page, &table, at->peak, units_bytes);
    }
    if (count > 0)
        print_table(page, &table);
    if (count > MOST_TABLE_ROWS)
        buffer_printf(page->out, "  and %s more\n",
                      units_count((double)(count - MOST_TABLE_ROWS)).text);
    free(phases);
}

void page_marks(struct page *page)
{
    const struct probe_tally *probes = &page->summary->tally->probes;
    const struct mark_tally *marks = probes->mark_names;
    size_t shown = MIN(probes->mark_name_count, MOST_TABLE_ROWS);
    int64_t unshown = probes->mark_count;
    bool has_memory = false;
    for (size_t i = 0; i < shown; i++)
        has_memory |= marks[i].allocated != UNKNOWN;
    if (shown == 0)
        return;
    struct table table = {.alignment = has_memory ? "crrrr" : "crr", .indent = "  "};
    table_row(&table, (const char *[]){"mark", "count", "most RSS", "allocated", "reserved"});
    for (const struct mark_tally *at = marks; at < marks + shown; at++) {
        table_row(&table, (const char *[]){at->name, units_count((double)at->count).text,
                                           units_bytes(number_or_nan(at->resident)).text,
                                           units_bytes(number_or_nan(at->allocated)).text,
                                           units_bytes(number_or_nan(at->reserved)).text});
        unshown -= at->count;
    }
    print_table(page, &table);
    if (unshown > 0)
        buffer_printf(page->out, "  and %s with other names\n",
                      units_counted((double)unshown, "mark", "marks").text);
}
