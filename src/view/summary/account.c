#include "view/summary/account.h"

#include <stdlib.h>
#include <string.h>

#include "summary/training.h"
#include "summary/wall_time.h"
#include "view/summary/profile_text.h"

#define LEAST_SHARE_SHOWN 0.005
#define MOST_HOLDERS_SHOWN 2
#define WIDEST_SOURCE 40
#define WIDEST_COMMAND 120

void account_add_wall_time(struct page *page)
{
    struct wall_time time = wall_time_of(page->summary);
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        struct measure seconds = time.seconds[activity];
        if (!(seconds.value >= LEAST_SHARE_SHOWN * page->summary->extent.seconds))
            continue;
        buffer_printf(page_next_item(page), "%s %s", wall_time_name(&time, activity),
                      page_figure(page, seconds, units_duration).text);
        if (activity == ACTIVITY_TRAINING && !isnan(time.utilization.value))
            buffer_printf(&page->line, " (%s busy)",
                          page_figure(page, time.utilization, units_percent).text);
    }
}

void account_add_throughput(struct page *page)
{
    struct steps_summary steps = training_steps(page->summary->tally, ALL_RANKS);
    page_add(page, "", steps.throughput, units_count, " samples/s");
    page_add(page, "", steps.token_throughput, units_count, " tokens/s");
}

void account_add_calls(struct page *page)
{
    struct calls_summary calls = training_calls(page->summary->tally, ALL_RANKS);
    page_add(page, "", calls.count, units_count, " of the model");
    page_add(page, "median ", calls.median, units_short_duration, "");
    page_add(page, "99th percentile ", calls.p99, units_short_duration, " (host time)");
}

void account_add_holders(struct page *page)
{
    struct allocator_summary memory = training_memory(page->summary->tally, ALL_RANKS);
    if (!memory.holders)
        return;
    holder_list_describe(&page->line, memory.holders, MOST_HOLDERS_SHOWN, WIDEST_SOURCE);
    if (page->line.size > 0 && memory.are_holders_estimates)
        buffer_printf(&page->line, "; seen at %s",
                      units_bytes((double)memory.holders->items->allocated).text);
}

void account_add_stage_command(struct buffer *out, const struct stage_record *stage, size_t width)
{
    struct text_list shorter = {0};
    for (size_t i = 0; i < stage->command.count; i++) {
        const char *word = stage->command.items[i];
        bool is_program =
            i == 0 || (i == 1 && (text_ends_with(word, ".py") || strstr(word, "/bin/")));
        text_list_printf(&shorter, "%s", is_program ? text_file_name(word) : word);
    }
    text_command(out, &shorter, width);
    text_list_free(&shorter);
}

static void add_latest_stage(struct page *page)
{
    size_t count;
    struct stage_summary *stages = summary_stages(page->summary, &count);
    if (count > 0) {
        buffer_printf(&page->line, "%zu: ", count);
        account_add_stage_command(&page->line, stages[count - 1].facts, WIDEST_COMMAND);
        buffer_printf(&page->line, ", for %s", units_duration(stages[count - 1].seconds).text);
    }
    for (size_t i = 0; i < count; i++)
        if (stages[i].has_highest_peak)
            buffer_printf(&page->line, "; stage %zu set the peak", i + 1);
    free(stages);
}

struct text_list account_lines(const struct summary *summary, const struct text_style *style)
{
    static const struct {
        const char *label;
        void (*add)(struct page *page);
    } rows[] = {
        {"Stage", add_latest_stage},
        {"Time", account_add_wall_time},
        {"Throughput", account_add_throughput},
        {"A step", profile_add_shares},
        {"Calls", account_add_calls},
        {"At the peak", account_add_holders},
    };
    struct text_list lines = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct page page = {NULL, style, summary};
        rows[i].add(&page);
        if (page.line.size > 0) {
            text_list_printf(&lines, "%s", rows[i].label);
            text_list_add(&lines, page.line.data, page.line.size);
        }
        buffer_free(&page.line);
    }
    return lines;
}
