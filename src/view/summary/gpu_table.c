/* The table of GPUs at the top of the text summary. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "summary/summary.h"
#include "view/summary/page.h"

#define MOST_ROWS_OF_A_JOB 16

static void add_memory_cell(struct page *page, struct table *table, struct measure used,
                            const struct gpu_record *facts)
{
    struct quantity amount = page_figure(page, used, units_bytes);
    struct quantity total = units_bytes(number_or_nan(facts->memory_total));
    const char *unit = strchr(total.text, ' ');
    bool shares_unit = unit && text_ends_with(amount.text, unit);
    int shown = (int)(strlen(amount.text) - (shares_unit ? strlen(unit) : 0));
    if (facts->memory_total == UNKNOWN)
        text_list_printf(&table->cells, "%s%s", amount.text,
                         facts->unified_memory == 1 ? " unified" : "");
    else
        text_list_printf(&table->cells, "%.*s / %s", shown, amount.text, total.text);
}

static void add_instance_rows(struct page *page, struct table *table, const struct gpu_summary *gpu)
{
    for (size_t place = 0; place < gpu->tally->instance_count; place++) {
        const struct mig_record *facts = &gpu->tally->instances[place]->mig;
        struct gpu_summary instance = gpu_summary_instance(gpu, place);
        if (gpu->use == GPU_USED && instance.use != GPU_USED)
            continue;
        text_list_printf(&table->cells, "   MIG %" PRId64 ": %.40s", facts->index,
                         facts->profile ? facts->profile : "instance");
        add_memory_cell(page, table,
                        gpu->use == GPU_USED ? instance.peak_memory : instance.peak_device_memory,
                        &instance.tally->facts);
        page_cell(page, table, instance.utilization, units_percent);
        for (size_t column = strlen("crr"); table->alignment[column]; column++)
            table_cell(table, "");
    }
}

static void add_gpu_row(struct page *page, struct table *table, const struct gpu_summary *gpu)
{
    const struct gpu_record *facts = &gpu->tally->facts;
    const char *name = facts->name ? facts->name : "";
    name += text_starts_with(name, "NVIDIA ") ? strlen("NVIDIA ") : 0;
    struct buffer label = {0};
    const char *hostname = gpu->run->run.hostname;
    if (summary_node_count(page->summary) > 1 && hostname)
        buffer_printf(&label, "%.*s ", (int)strcspn(hostname, "."), hostname);
    buffer_printf(&label, facts->index < 0 ? "? " : "%-2" PRId64, facts->index);
    buffer_printf(&label, " %s", name);
    table_cell(table, label.data);
    buffer_free(&label);

    add_memory_cell(page, table, gpu->use == GPU_USED ? gpu->peak_memory : gpu->peak_device_memory,
                    facts);
    page_cell(page, table, gpu->utilization, units_percent);
    page_cell(page, table, gpu->power, units_watts);
    page_cell(page, table, gpu->energy, units_energy);
    double hottest = statistic_max(&gpu->tally->of[METRIC_GPU_TEMPERATURE]);
    table_cell(table, units_whole(hottest, page->style->has_unicode ? "\302\260C" : "C").text);
    add_instance_rows(page, table, gpu);
}

/* Of the GPUs that the job used, on one node or on all. */
struct load {
    const struct summary *summary;
    struct measure utilization, power;
};

static struct load load_of(const struct summary *summary)
{
    struct load load = {summary};
    FOR_EACH_GPU (gpu, summary) {
        if (gpu->use == GPU_USED) {
            double share = gpu->utilization.value / (double)summary->used_gpu_count;
            measure_add(&load.utilization, measure_from(share, gpu->utilization.is_estimate));
            measure_add(&load.power, gpu->power);
        }
    }
    return load;
}

static void add_total_row(struct page *page, struct table *table, struct load load)
{
    const struct summary *summary = load.summary;
    const char *hostname = summary->tally->run.hostname;
    if (summary == page->summary || !hostname)
        text_list_printf(&table->cells, "all %zu at once", summary->used_gpu_count);
    else
        text_list_printf(&table->cells, "%.*s, all %zu", (int)MIN(strcspn(hostname, "."), 63),
                         hostname, summary->used_gpu_count);
    page_cell(page, table, summary->peak_memory, units_bytes);
    page_cell(page, table, load.utilization, units_percent);
    page_cell(page, table, load.power, units_watts);
    page_cell(page, table, summary->energy, units_energy);
    table_cell(table, "");
}

static int least_busy_first(const void *left, const void *right)
{
    const struct load *a = left, *b = right;
    int order =
        ORDER_OF(larger_known(-1, a->utilization.value), larger_known(-1, b->utilization.value));
    return order ? order : ORDER_OF(a->summary, b->summary);
}

/* Returns how many are left out. */
static size_t add_node_rows(struct page *page, struct table *table)
{
    size_t count = 0;
    struct load *loads = alloc_zeroed(summary_node_count(page->summary) * sizeof *loads);
    for (size_t i = 0; i < summary_node_count(page->summary); i++)
        if (summary_node(page->summary, i)->used_gpu_count > 0)
            loads[count++] = load_of(summary_node(page->summary, i));
    if (count > MOST_ROWS_OF_A_JOB)
        qsort(loads, count, sizeof *loads, least_busy_first);
    for (size_t i = 0; i < MIN(count, MOST_ROWS_OF_A_JOB); i++)
        add_total_row(page, table, loads[i]);
    free(loads);
    return count - MIN(count, MOST_ROWS_OF_A_JOB);
}

void page_gpu_table(struct page *page)
{
    const struct summary *summary = page->summary;
    struct table table = {.alignment = "crrrrr", .indent = "  "};
    const char *memory = summary->used_gpu_count || summary->absence == ABSENCE_NO_JOB
                             ? "peak memory"
                             : "whole GPU's peak";
    table_row(&table, (const char *[]){"GPU", memory, "busy", "power", "energy", "hottest"});
    bool has_nodes = summary_node_count(summary) > 1;
    bool is_by_node = has_nodes && summary->used_gpu_count > MOST_ROWS_OF_A_JOB;
    size_t left_out = is_by_node ? add_node_rows(page, &table) : 0;
    for (size_t i = 0; i < summary->gpu_count && !is_by_node; i++)
        if (summary->gpus[i].use == GPU_USED ||
            (summary->used_gpu_count == 0 && (!has_nodes || i < MOST_ROWS_OF_A_JOB)))
            add_gpu_row(page, &table, &summary->gpus[i]);
    if (summary->used_gpu_count > 1)
        add_total_row(page, &table, load_of(summary));
    table_print(page->out, page->style, &table);
    if (left_out > 0)
        buffer_printf(page->out, "  Those are the least busy of %zu nodes.\n",
                      left_out + MOST_ROWS_OF_A_JOB);
    buffer_add_text(page->out, "\n");
}
