/* The text summary's table of a script's programs. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "view/summary/account.h"

#define MOST_STAGES_SHOWN 8
#define WIDEST_COMMAND 200

static struct quantity outcome_of(const struct stage_record *stage)
{
    if (stage->signal != UNKNOWN)
        return units_format("signal %" PRId64, stage->signal);
    if (stage->exit_code != UNKNOWN)
        return units_format("%" PRId64, stage->exit_code);
    return units_format(stage->end == UNKNOWN ? "running" : "n/a");
}

static bool is_notable(const struct stage_summary *stage)
{
    return stage->has_highest_peak || stage->facts->signal != UNKNOWN ||
           stage->facts->exit_code > 0;
}

static void add_row(struct page *page, struct table *table, const struct stage_summary *stage,
                    size_t number, bool has_peaks, bool has_steps)
{
    struct buffer command = {0};
    buffer_printf(&command, "%zu ", number);
    account_add_stage_command(&command, stage->facts, WIDEST_COMMAND);
    table_cell(table, command.data);
    buffer_free(&command);
    table_cell(table, units_duration(stage->seconds).text);
    table_cell(table, outcome_of(stage->facts).text);
    if (has_peaks)
        page_cell(page, table, stage->peak, units_bytes);
    if (has_steps) {
        table_cell(table, isnan(stage->steps) ? "" : units_count(stage->steps).text);
        table_cell(table,
                   isnan(stage->median_step) ? "" : units_short_duration(stage->median_step).text);
    }
}

void page_stages(struct page *page)
{
    size_t count, shown = 0, notable = 0;
    struct stage_summary *stages = summary_stages(page->summary, &count);
    bool has_peaks = false, has_steps = false;
    for (size_t i = 0; i < count; i++) {
        has_peaks |= stages[i].peak.value > 0;
        has_steps |= !isnan(stages[i].steps);
        notable += is_notable(&stages[i]);
    }
    char alignment[] = "crrrrr";
    alignment[3 + has_peaks + 2 * has_steps] = '\0';
    struct table table = {.alignment = alignment, .indent = "  "};
    const char *heading[] = {"stage", "time", "exit", "peak memory", "steps", "median"};
    if (!has_peaks)
        memmove((void *)&heading[3], (void *)&heading[4], 2 * sizeof *heading);
    if (count > 0)
        table_row(&table, heading);
    /* Of a long list: the one with the peak, those that failed, and the first of the others. */
    for (size_t i = 0, others = 0; i < count; i++) {
        bool is_wanted = is_notable(&stages[i]) || others++ + notable < MOST_STAGES_SHOWN;
        if (stages[i].has_highest_peak || (is_wanted && shown < MOST_STAGES_SHOWN)) {
            add_row(page, &table, &stages[i], i + 1, has_peaks, has_steps);
            shown++;
        }
    }
    if (count > 0) {
        buffer_add_text(page->out, "\n");
        table_print(page->out, page->style, &table);
    }
    if (shown < count)
        buffer_printf(page->out, "  and %s more\n", units_count((double)(count - shown)).text);
    for (size_t i = 0; i < count; i++)
        if (stages[i].has_highest_peak)
            buffer_printf(page->out, "  Stage %zu set the peak.\n", i + 1);
    free(stages);
}
