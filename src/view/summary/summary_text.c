#include "view/summary/summary_text.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "findings/findings.h"
#include "summary/cost.h"
#include "summary/summary.h"
#include "view/summary/finding_text.h"
#include "view/summary/labels.h"
#include "view/summary/page.h"
#include "view/summary/profile_text.h"
#include "view/summary/remarks.h"

#define DISK_WORTH_SHOWING (10.0 * MIB)
#define MOST_PROCESSES_SHOWN 4

static void print_title(struct page *page)
{
    const struct tally *tally = page->summary->tally;
    const char *separator = text_separator(page->style);
    struct buffer title = {0}, tail = {0};
    buffer_printf(&tail, "%s%s%s%s", separator, tally_outcome(tally).text, separator,
                  units_duration(page->summary->extent.seconds).text);
    /* Without a job, the command is gputime's own. */
    buffer_add_text(&title, page->summary->absence == ABSENCE_NO_JOB ? "" : "gputime: ");
    size_t taken = title.size + utf8_width(tail.data);
    text_command(&title, &tally->run.command, MAX(page->style->width, taken + 12) - taken);
    buffer_add_text(&title, tail.data);
    text_emphasise(page->out, page->style, EMPHASIS_STRONG, title.data);
    buffer_add_text(page->out, "\n\n");
    buffer_free(&title);
    buffer_free(&tail);
}

static void print_unused(struct page *page)
{
    const struct summary *summary = page->summary;
    bool is_one_node = summary_node_count(summary) == 1;
    uint64_t places = 0;
    size_t count = 0;
    for (size_t i = 0; i < summary->gpu_count; i++) {
        bool is_unused = summary->gpus[i].use == GPU_UNUSED;
        count += is_unused;
        places |= is_one_node ? (uint64_t)is_unused << i : 0;
    }
    if (is_one_node)
        summary_list_gpus(&page->line, summary, places);
    else if (count > 0)
        buffer_add_text(&page->line, units_counted((double)count, "GPU", "GPUs").text);
    if (count > 0 && page->summary->absence == ABSENCE_CERTAIN)
        buffer_add_text(&page->line, " (the job used no GPU)");
    page_end_line(page, "unused");
}

static void print_activity(struct page *page)
{
    const struct summary *summary = page->summary;
    page_add(page, "SM ", summary_device_mean(summary, METRIC_GPU_SM_ACTIVITY), units_percent, "");
    page_add(page, "tensor cores ", summary_device_mean(summary, METRIC_GPU_TENSOR_ACTIVITY),
             units_percent, "");
    page_add(page, "memory bandwidth ", summary_device_mean(summary, METRIC_GPU_DRAM_ACTIVITY),
             units_percent, "");
    page_end_line(page, "activity");
}

static void print_cost(struct page *page)
{
    const struct summary *summary = page->summary;
    struct cost cost = cost_compute(summary);
    /* A merged job's nodes each count for their own time. */
    double most_hours = (double)cost.gpu_count * summary->extent.seconds / 3600;
    if (cost.gpu_count > 0)
        buffer_printf(&page->line, "%s GPU-hours (%s for %s%s)",
                      page_figure(page, cost.gpu_hours, units_amount).text,
                      units_counted((double)cost.gpu_count, "GPU", "GPUs").text,
                      cost.gpu_hours.value < 0.99 * most_hours ? "up to " : "",
                      units_duration(summary->extent.seconds).text);
    page_add(page, "", cost.idle_percent, units_percent, " idle");
    page_end_line(page, "GPU time");
    if (!isnan(cost.price) && summary->absence != ABSENCE_NO_JOB)
        buffer_printf(&page->line, "%s at %.15g a GPU-hour",
                      page_figure(page, cost.amount, units_amount).text, cost.price);
    page_end_line(page, "cost");
}

static void print_host(struct page *page)
{
    const struct summary *summary = page->summary;
    const struct statistic *host = summary->tally->host;
    struct measure memory = summary->host_peak_memory;
    double limit = statistic_max(&host[METRIC_CGROUP_LIMIT]);
    double cores = summary->host_cpu_time.value / summary->extent.seconds;
    page_add(page, "", memory, units_bytes, " RAM");
    if (!isnan(memory.value) && limit < number_or_nan(summary->tally->run.host_memory))
        buffer_printf(&page->line, " of %s allowed", units_bytes(limit).text);
    if (isfinite(cores))
        buffer_printf(page_next_item(page), "%.1f cores", cores);
    if (summary->disk_read.value >= DISK_WORTH_SHOWING)
        page_add(page, "", summary->disk_read, units_bytes, " read");
    if (summary->disk_written.value >= DISK_WORTH_SHOWING)
        page_add(page, "", summary->disk_written, units_bytes, " written");
    page_end_line(page, "host");
}

static void print_machine(struct page *page)
{
    const struct tally *tally = page->summary->tally;
    double memory = statistic_max(&tally->host[METRIC_MACHINE_MEMORY]);
    struct measure busy = statistic_mean(&tally->host[METRIC_MACHINE_CPU], page->summary->extent);
    if (!isnan(memory))
        buffer_printf(&page->line, "%s RAM", units_bytes(memory).text);
    if (!isnan(memory) && tally->run.host_memory > 0)
        buffer_printf(&page->line, " of %s", units_bytes((double)tally->run.host_memory).text);
    page_add(page, "CPU ", busy, units_percent, " busy");
    page_end_line(page, "host");
}

/* A log does not say which process was the job, so the user is shown those that held the most. */
static void print_largest_processes(struct page *page)
{
    const struct tally *tally = page->summary->tally;
    bool is_shown[MAX_TALLIED_PROCESSES] = {0};
    for (size_t shown = 0; shown < tally->process_count; shown++) {
        size_t largest = SIZE_MAX;
        double most = -1;
        for (size_t i = 0; i < tally->process_count; i++) {
            if (!is_shown[i] && statistic_max(&tally->processes[i].memory) > most) {
                most = statistic_max(&tally->processes[i].memory);
                largest = i;
            }
        }
        if (largest == SIZE_MAX || shown == MOST_PROCESSES_SHOWN) {
            if (shown > 0)
                buffer_printf(page_next_item(page), "and %zu more", tally->process_count - shown);
            break;
        }
        is_shown[largest] = true;
        const struct process_record *process = &tally->processes[largest].facts;
        utf8_add_printable(page_next_item(page),
                           process->name ? text_file_name(process->name) : "process", 24);
        buffer_printf(&page->line, " (%" PRId64 ") %s", process->pid, units_bytes(most).text);
        int64_t index = summary_gpu_facts(page->summary, process->gpu)->index;
        if (page->summary->gpu_count > 1 && index != UNKNOWN)
            buffer_printf(&page->line, " on GPU %" PRId64, index);
    }
    page_end_line(page, "processes");
}

static void print_tags(struct page *page)
{
    const struct text_list *tags = &page->summary->tally->run.tags;
    for (size_t i = 0; i < tags->count; i++)
        buffer_add_text(page_next_item(page), tags->items[i]);
    page_end_line(page, "tags");
}

static void leave_blank_line(const struct page *page)
{
    buffer_add_text(page->out, text_ends_with(page->out->data, "\n\n") ? "" : "\n");
}

static void print_findings(struct page *page)
{
    struct findings findings = findings_compute(page->summary);
    for (size_t i = 0; i < findings.count; i++) {
        leave_blank_line(page);
        finding_text(page->out, page->style, &findings.items[i]);
    }
    findings_free(&findings);
}

static void print_remarks(const struct page *page, const struct text_list *warnings)
{
    struct text_list remarks = summary_remarks(page->summary, warnings);
    if (remarks.count > 0 || page->marks)
        leave_blank_line(page);
    for (size_t i = 0; i < remarks.count; i++)
        text_remark(page->out, page->style, text_starts_with(remarks.items[i], AS_WARNING),
                    remarks.items[i] + 1);
    text_explain_marks(page->out, page->style, page->marks);
    text_list_free(&remarks);
}

void summary_text(struct buffer *out, const struct text_style *style, const struct summary *summary,
                  const struct text_list *warnings)
{
    struct page page = {out, style, summary};
    print_title(&page);
    if (summary->gpu_count > 0 && summary->absence != ABSENCE_CERTAIN)
        page_gpu_table(&page);
    summary_name_job(&page.line, summary);
    page_end_line(&page, "job");
    print_activity(&page);
    if (summary_knows_use(summary))
        print_unused(&page);
    print_cost(&page);
    page_allocator(&page);
    if (summary->tally->run.mode == RUN_IMPORTED)
        print_largest_processes(&page);
    if (summary->absence == ABSENCE_NO_JOB)
        print_machine(&page);
    else
        print_host(&page);
    page_steps(&page);
    bool is_of_traces = summary->absence == ABSENCE_NO_JOB && summary->tally->profiles.count > 0;
    if (is_of_traces)
        profile_text(out, style, summary);
    else
        profile_add_shares(&page);
    page_end_line(&page, "a step");
    print_tags(&page);
    page_stages(&page);
    page_phases(&page);
    page_marks(&page);
    print_findings(&page);
    print_remarks(&page, warnings);
}
