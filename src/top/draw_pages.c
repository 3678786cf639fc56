/* The details of one GPU or process, and the help. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "top/draw.h"
#include "view/summary/finding_text.h"

#define LABEL_WIDTH 12
#define NARROWEST_PAGE 30

struct text_page {
    struct buffer text;
    struct text_style style;
};

PRINTF_LIKE(3, 4)
static void add(struct text_page *page, const char *label, const char *format, ...)
{
    char text[4400];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    struct quantity lead = units_format("%-*s", LABEL_WIDTH, label);
    /* A word that is longer than a line, such as a path, goes on in the next. */
    size_t room = page->style.width - LABEL_WIDTH, run = 0;
    struct buffer broken = {0};
    for (const char *at = text; *at; at++) {
        if (run >= room && (*at & 0xC0) != 0x80) {
            buffer_add_text(&broken, " ");
            run = 0;
        }
        buffer_add(&broken, at, 1);
        run = *at == ' ' ? 0 : run + 1;
    }
    text_paragraph(&page->text, &page->style, lead.text, EMPHASIS_NONE, buffer_text(&broken));
    buffer_free(&broken);
}

static struct text_page page_for(const struct screen *screen)
{
    return (struct text_page){.style.width = (size_t)MAX(screen->width, NARROWEST_PAGE)};
}

/* Frees the page, and returns the rows that it took. */
static int draw_page(struct drawing *drawing, struct text_page *page, int y, int rows)
{
    struct screen *screen = drawing->screen;
    struct controls *controls = drawing->controls;
    int count = 0;
    for (size_t i = 0; i < page->text.size; i++)
        count += page->text.data[i] == '\n';
    controls->page_scroll = scroll_to_show(controls->page_scroll, -1, -1, rows, count);
    controls->page_rows = rows;
    char *line = page->text.data;
    for (int row = -controls->page_scroll; row < MIN(rows, count - controls->page_scroll); row++) {
        size_t size = strcspn(line, "\n");
        line[size] = '\0';
        if (row >= 0) {
            int x = screen_text(screen, 0, y + row, screen->width,
                                text_starts_with(line, "  ! ") ? INK_WARNING : INK_PLAIN, line);
            for (int i = 0; line[0] != ' ' && i < MIN(x, LABEL_WIDTH); i++)
                screen_put(screen, i, y + row, INK_STRONG, (unsigned char)line[i]);
        }
        line += size + 1;
    }
    buffer_free(&page->text);
    return MIN(rows, count);
}

#define BYTES(value) units_bytes(value).text
#define PERCENT(value) units_whole(value, "%").text
#define DURATION(value) units_duration(value).text

static void add_traffic(struct text_page *page, const char *link, const double *tx_and_rx,
                        bool is_sampled)
{
    if (isnan(tx_and_rx[0]))
        add(page, link, "n/a");
    else
        add(page, link, "%s/s from the GPU, %s/s to it%s", BYTES(tx_and_rx[0]), BYTES(tx_and_rx[1]),
            is_sampled ? " (estimated from a 20 ms look)" : "");
}

static void add_other_readings(struct text_page *page, const struct scene_gpu *gpu)
{
    struct buffer list = {0};
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        bool is_shown =
            metric_is_in(id, IN_TOP, SCOPE_GPU) || metric_is_in(id, IN_TOP, SCOPE_JOB_GPU);
        if (!is_shown || isnan(gpu->of[id]))
            continue;
        buffer_printf(&list, "%s%s %s", list.size > 0 ? ", " : "", metrics[id].name,
                      scene_marked(gpu, id, metric_text(id, gpu->of[id])).text);
    }
    if (list.size > 0)
        add(page, "Also", "%s", buffer_text(&list));
    buffer_free(&list);
}

static void add_gpu(struct text_page *page, const struct scene_gpu *gpu)
{
    const double *of = gpu->of;
    add(page, "GPU", "%s, %s", gpu->name, gpu->uuid);
    if (gpu->status[0])
        add(page, "Status", "%s", gpu->status);
    if (gpu->fault[0])
        add(page, "Last fault", "%s", gpu->fault);
    add(page, "Activity", "kernels %s, SM %s, tensor cores %s, memory bandwidth %s",
        scene_marked(gpu, METRIC_GPU_UTILIZATION, units_whole(of[METRIC_GPU_UTILIZATION], "%"))
            .text,
        PERCENT(of[METRIC_GPU_SM_ACTIVITY]), PERCENT(of[METRIC_GPU_TENSOR_ACTIVITY]),
        PERCENT(of[METRIC_GPU_DRAM_ACTIVITY]));
    if (gpu->is_instance) {
        add(page, "Memory", "%s of %s", units_whole(of[METRIC_GPU_MEMORY] / MIB, "MiB").text,
            units_whole(gpu->memory_total / MIB, "MiB").text);
        return;
    }
    add(page, "Memory", "%s of %s; errors corrected %s, uncorrected %s",
        units_whole(of[METRIC_GPU_MEMORY] / MIB, "MiB").text,
        units_whole(gpu->memory_total / MIB, "MiB").text,
        units_count(of[METRIC_GPU_ECC_CORRECTED]).text,
        units_count(of[METRIC_GPU_ECC_UNCORRECTED]).text);
    add(page, "Heat", "chip %s, memory %s, fan %s",
        units_whole(of[METRIC_GPU_TEMPERATURE], "C").text,
        units_whole(of[METRIC_GPU_MEMORY_TEMPERATURE], "C").text, PERCENT(of[METRIC_GPU_FAN]));
    add(page, "Clocks", "SM %s, memory %s", units_whole(of[METRIC_GPU_SM_CLOCK], "MHz").text,
        units_whole(of[METRIC_GPU_MEMORY_CLOCK], "MHz").text);
    add_traffic(page, "PCIe", &of[METRIC_GPU_PCIE_TX], gpu->is_estimate[METRIC_GPU_PCIE_TX]);
    add_traffic(page, "NVLink", &of[METRIC_GPU_NVLINK_TX], false);
    add_other_readings(page, gpu);
}

static void add_trainer(struct text_page *page, const struct trainer *trainer)
{
    const struct scene_job *job = trainer->job;
    if (!job) {
        add(page, "Trainer",
            "n/a. Start it as `gputime python train.py`, or call gputime.record() in it, to see "
            "its allocator, steps, phase and findings here.");
        return;
    }
    add(page, "Run", "gputime show %s", job->id);
    if (trainer->rank != UNKNOWN)
        add(page, "Allocator", "rank %" PRId64 ": %s allocated (peak %s), %s reserved, %s free",
            trainer->rank, BYTES(trainer->allocated), BYTES(trainer->peak),
            BYTES(trainer->reserved), BYTES(trainer_free(trainer)));
    else
        add(page, "Allocator", "n/a");
    if (isnan(trainer->step_rate))
        add(page, "Steps", "%s", units_count(trainer->steps).text);
    else
        add(page, "Steps", "%s, %s a second, the last %s ago", units_count(trainer->steps).text,
            short_rate(trainer->step_rate).text, DURATION(trainer->since_step));
    if (job->step_shares.size > 0)
        add(page, "Each step", "%s", job->step_shares.data);
    for (size_t i = 0; i < job->account.count; i += 2)
        add(page, job->account.items[i], "%s", job->account.items[i + 1]);
    if (isnan(trainer->phase_age))
        add(page, "Phase", "%s", trainer->phase[0] ? trainer->phase : "n/a");
    else
        add(page, "Phase", "%s, for %s", trainer->phase, DURATION(trainer->phase_age));
    for (size_t i = 0; i < job->findings.count; i++)
        finding_text(&page->text, &page->style, &job->findings.items[i]);
}

static void add_process(struct text_page *page, const struct scene_process *process, bool is_remote)
{
    add(page, "Process", "%s, user %s, age %s%s%s",
        short_number(number_or_nan(process->pid), "").text, process->user ? process->user : "n/a",
        DURATION(process->age), process->group ? ", " : "", process->group ? process->group : "");
    add(page, "Command", "%s",
        process->command
            ? process->command
            : "n/a. The PID is from outside this container, or the process is hidden.");
    add(page, "On the GPU", "%s, utilization %s", units_whole(process->memory / MIB, "MiB").text,
        PERCENT(process->utilization));
    if (!isnan(process->idle))
        add(page, "Idle", "It has run nothing on this GPU for at least %s.",
            DURATION(process->idle));
    if (is_remote)
        return;
    add(page, "On the host", "CPU %s, RAM %s, with any loader workers", PERCENT(process->cpu),
        BYTES(process->resident));
    add_trainer(page, &process->trainer);
}

void draw_details(struct drawing *drawing, int y, int rows)
{
    struct text_page page = page_for(drawing->screen);
    struct choice chosen = drawing->controls->chosen;
    const struct scene_process *process = choice_process(chosen, drawing->scene);
    const struct scene_gpu *gpu = choice_device(chosen, drawing->scene);
    if (process)
        add_process(&page, process, drawing->scene->is_remote);
    else if (gpu && chosen.kind == CHOSE_GPU)
        add_gpu(&page, gpu);
    else
        add(&page, "", chosen.kind == CHOSE_PROCESS ? "The process has left." : "Nothing to show.");

    int end = y + rows;
    drawing->visible.gpus[0] = gpu;
    drawing->visible.gpu_count = gpu != NULL;
    if (gpu && rows > 8) {
        draw_gpus(drawing, y, 2, false);
        y += 3;
    }
    y += draw_page(drawing, &page, y, end - y) + 1;
    draw_graphs(drawing, y, MIN(end - y, graphs_most_rows(drawing)));
}

void draw_help(struct drawing *drawing, int y, int rows)
{
    static const char *const entries[][2] = {
        {"Up Down", "Choose a GPU or process; also PgUp, PgDn, Home, End and the mouse"},
        {"Enter", "Its details and findings. Esc goes back, or clears the filters"},
        {"Left Right", "Scroll the commands"},
        {"s S r", "Sort by the next or previous column, or reverse; or click a heading"},
        {"/ u g", "Filter by text, user or GPUs"},
        {"t", "Tree of the processes and their ancestors"},
        {"v", "View everything, the graphs, or the processes"},
        {"+ -", "Zoom the graphs in or out"},
        {"Space", "Pause"},
        {"k", "Send the chosen process a signal, after confirmation"},
        {"q", "Quit"},
        {"Recording", "Left and Right seek, 0 to 9 jump to a tenth, e goes to the end, < and > set "
                      "the speed"},
        {"", ""},
        {"UTIL", "Time with a kernel running, as the mean since the last refresh"},
        {"idle", "Holds memory, but has run nothing for --idle-after seconds"},
        {"ALLOC", "In the trainer's tensors. For jobs under gputime or gputime.record()"},
        {"RESERVED", "Held by its allocator. The driver counts all of it as used"},
        {"FREE", "Reserved less allocated: free for that trainer, not for others"},
        {"PHASE", "The innermost phase that has been open for a second"},
        {"CPU RAM", "Of the process and its loader workers, with shared pages counted once"},
        {"M G ~", "MiB and GiB, a second for PCIe and NVLink. ~ marks an estimate"},
    };
    struct text_page page = page_for(drawing->screen);
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        add(&page, entries[i][0], "%s", entries[i][1]);
    draw_page(drawing, &page, y, rows);
}
