#include <string.h>

#include "base/utf8.h"
#include "top/draw.h"

#define NEARLY_FULL 0.95
#define HOT_CELSIUS 85
#define NARROWEST_NAME 14
#define NARROWEST_STATUS 14
#define WIDEST_BAR 24

enum {
    INDEX,
    NAME,
    BUSY,
    BUSY_BAR,
    MEMORY,
    FULL,
    FULL_BAR,
    HEAT,
    POWER,
    SM,
    TENSOR,
    CLOCKS,
    FAN,
    PCIE,
    NVLINK,
    STATUS,
    COLUMNS
};

static const struct text_column usual[COLUMNS] = {
    [INDEX] = {"GPU", 3, 0, 20, true},
    [NAME] = {"NAME", 0, 0, 12},
    [BUSY] = {"UTIL", 4, 0, 19, true},
    [BUSY_BAR] = {"", 6, WIDEST_BAR, 10},
    [MEMORY] = {"MEMORY", 11, 0, 18, true},
    [FULL] = {"MEM%", 4, 0, 13, true},
    [FULL_BAR] = {"", 6, WIDEST_BAR, 9},
    [HEAT] = {"TEMP", 4, 0, 15, true},
    [POWER] = {"POWER", 10, 0, 14, true},
    [SM] = {"SM", 4, 0, 8, true},
    [TENSOR] = {"TENSOR", 6, 0, 7, true},
    [CLOCKS] = {"SM/MEM MHz", 10, 0, 6, true},
    [FAN] = {"FAN", 4, 0, 3, true},
    [PCIE] = {"PCIe TX/RX", 11, 0, 5, true},
    [NVLINK] = {"NVLINK TX/RX", 12, 0, 4, true},
    [STATUS] = {"STATUS", 0, 0, 16},
};

/* The columns that only some GPUs have, with the first of their metrics. */
static const struct {
    const char *label, *unit;
    enum metric_id metric;
} extras[COLUMNS] = {
    [SM] = {"SM", "", METRIC_GPU_SM_ACTIVITY},
    [TENSOR] = {"tensor", "", METRIC_GPU_TENSOR_ACTIVITY},
    [CLOCKS] = {"", "MHz", METRIC_GPU_SM_CLOCK},
    [FAN] = {"fan", "", METRIC_GPU_FAN},
    [PCIE] = {"PCIe", "", METRIC_GPU_PCIE_TX},
    [NVLINK] = {"NVLink", "", METRIC_GPU_NVLINK_TX},
};

static struct quantity pair(struct quantity first, struct quantity second)
{
    struct quantity both = units_format("%s/%s", first.text, second.text);
    return strcmp(both.text, "n/a/n/a") == 0 ? first : both;
}

static double full_share(const struct scene_gpu *gpu)
{
    return gpu->of[METRIC_GPU_MEMORY] / gpu->memory_total;
}

static struct quantity figure_of(const struct scene_gpu *gpu, int column)
{
    const double *of = gpu->of, *extra = of + extras[column].metric;
    /* Heat, power, clocks and traffic belong to the whole GPU. */
    if (gpu->is_instance && column >= HEAT && column != SM && column != TENSOR)
        return (struct quantity){""};
    switch (column) {
    case INDEX:
        return gpu->label;
    case BUSY:
        return scene_marked(gpu, METRIC_GPU_UTILIZATION,
                            short_number(of[METRIC_GPU_UTILIZATION], "%"));
    case MEMORY:
        return pair(short_bytes(of[METRIC_GPU_MEMORY]), short_bytes(gpu->memory_total));
    case FULL:
        return short_number(100 * full_share(gpu), "%");
    case HEAT:
        return short_number(of[METRIC_GPU_TEMPERATURE], "C");
    case POWER:
        return pair(short_number(of[METRIC_GPU_POWER], "W"),
                    short_number(of[METRIC_GPU_POWER_LIMIT], "W"));
    case CLOCKS:
        return pair(short_number(*extra, ""), short_number(of[METRIC_GPU_MEMORY_CLOCK], ""));
    case PCIE:
    case NVLINK:
        return pair(scene_marked(gpu, extras[column].metric, short_bytes(extra[0])),
                    short_bytes(extra[1]));
    default:
        return short_number(*extra, "%");
    }
}

static enum ink ink_of(const struct scene_gpu *gpu, int column)
{
    bool is_memory = column == MEMORY || column == FULL || column == FULL_BAR;
    if (column == STATUS && gpu->is_free)
        return INK_FREE;
    if (column == STATUS)
        return gpu->is_faulty ? INK_BAD : INK_WARNING;
    if (gpu->is_stale)
        return INK_FAINT;
    if ((is_memory && full_share(gpu) >= NEARLY_FULL) ||
        (column == HEAT && gpu->of[METRIC_GPU_TEMPERATURE] >= HOT_CELSIUS))
        return INK_WARNING;
    if (is_memory)
        return INK_MEMORY;
    return column == BUSY || column == BUSY_BAR ? INK_BUSY : INK_PLAIN;
}

/* The bars only repeat figures, so they shrink and then go before the status is cut. */
static void make_room_for_status(struct text_column *columns, int room)
{
    static const int bars[] = {FULL_BAR, BUSY_BAR};
    struct text_column *status = &columns[STATUS];
    if (status->width == 0 || status->width >= status->widest)
        return;
    for (size_t i = 0; i < COUNT_OF(bars); i++) {
        int growth = MAX(columns[bars[i]].width - usual[bars[i]].width, 0);
        columns[bars[i]].width -= growth;
        status->width += growth;
    }
    for (size_t i = 0; i < COUNT_OF(bars) && status->width < status->widest; i++) {
        status->width += columns[bars[i]].width ? columns[bars[i]].width + 1 : 0;
        columns[bars[i]].width = 0;
    }
    status->width = MIN(status->width, status->widest);
    columns_place(columns, COLUMNS, room);
}

/* Returns a mask of the extras that some GPU has, but that found no room. */
static unsigned place(const struct drawing *drawing, struct text_column *columns,
                      bool has_second_line)
{
    unsigned extant = 0, left_out = 0;
    memcpy(columns, usual, sizeof usual);
    columns[INDEX].width = MAX(usual[INDEX].width, drawing->scene->label_width);
    for (size_t n = 0; n < drawing->visible.gpu_count; n++) {
        const struct scene_gpu *gpu = drawing->visible.gpus[n];
        columns[NAME].widest = MAX(columns[NAME].widest, (int)utf8_width(gpu->name));
        if (gpu->of[METRIC_GPU_UTILIZATION_POLLED] > 0)
            columns[BUSY].width = usual[BUSY].width + 1;
        columns[STATUS].widest = MAX(columns[STATUS].widest, (int)strlen(gpu->status));
        for (int i = 0; i < COLUMNS; i++)
            extant |= extras[i].label && !isnan(gpu->of[extras[i].metric]) ? 1u << i : 0;
    }
    int name_room = MAX(NARROWEST_NAME, drawing->screen->width / 6);
    columns[NAME].width = CLAMP(columns[NAME].widest, 4, name_room);
    if (columns[STATUS].widest > 0)
        columns[STATUS].width = CLAMP(columns[STATUS].widest, 6, NARROWEST_STATUS);
    if (!drawing->history)
        columns[BUSY_BAR].width = columns[FULL_BAR].width = 0;
    for (int i = 0; i < COLUMNS; i++)
        if (extras[i].label && (has_second_line || !(extant >> i & 1)))
            columns[i].width = 0;
    columns_place(columns, COLUMNS, drawing->screen->width);
    make_room_for_status(columns, drawing->screen->width);
    for (int i = 0; i < COLUMNS; i++)
        left_out |= columns[i].width == 0 ? extant & 1u << i : 0;
    return left_out;
}

bool gpus_need_second_line(const struct drawing *drawing)
{
    struct text_column columns[COLUMNS];
    return place(drawing, columns, false) != 0;
}

static void draw_line(struct screen *screen, const struct text_column *columns, int y,
                      const struct scene_gpu *gpu)
{
    for (int i = 0; i < COLUMNS; i++) {
        enum ink ink = ink_of(gpu, i);
        if (columns[i].width == 0)
            continue;
        if (i == BUSY_BAR || i == FULL_BAR)
            column_draw_bar(screen, &columns[i], y, ink,
                            i == FULL_BAR ? full_share(gpu)
                                          : gpu->of[METRIC_GPU_UTILIZATION] / 100);
        else if (i == NAME || i == STATUS)
            column_draw(screen, &columns[i], y, ink, i == NAME ? gpu->name : gpu->status);
        else
            column_draw(screen, &columns[i], y, ink, figure_of(gpu, i).text);
    }
}

static void draw_second_line(struct screen *screen, int x, int y, const struct scene_gpu *gpu)
{
    for (int i = 0; i < COLUMNS; i++) {
        if (!extras[i].label || isnan(gpu->of[extras[i].metric]))
            continue;
        if (*extras[i].label)
            x = screen_text(screen, x, y, screen->width, INK_FAINT, extras[i].label) + 1;
        x = screen_text(screen, x, y, screen->width, ink_of(gpu, i), figure_of(gpu, i).text);
        x = screen_text(screen, x, y, screen->width, INK_FAINT, extras[i].unit) + 2;
    }
}

void draw_gpus(struct drawing *drawing, int y, int rows, bool has_second_line)
{
    struct screen *screen = drawing->screen;
    struct controls *controls = drawing->controls;
    const struct visible_rows *visible = &drawing->visible;
    struct text_column columns[COLUMNS];
    int lines = has_second_line ? 2 : 1, count = (int)visible->gpu_count, chosen = -1;
    if (rows <= 0)
        return;
    place(drawing, columns, has_second_line);
    int heading = rows > 1, shown = MIN((rows - heading) / lines, count);
    for (int i = 0; i < COLUMNS && heading; i++)
        column_draw(screen, &columns[i], y, INK_PLAIN, columns[i].title);
    if (heading && shown < count)
        column_draw(screen, &columns[NAME], y, INK_PLAIN,
                    units_format("NAME (%d of %d)", shown, count).text);
    if (heading)
        screen_tint_row(screen, y++, INK_HEADING);

    for (int i = 0; i < count; i++)
        chosen = choice_equals(controls->chosen, choice_of_gpu(visible->gpus[i])) ? i : chosen;
    controls->gpu_scroll = scroll_to_show(controls->gpu_scroll, chosen, chosen, shown, count);
    for (int i = controls->gpu_scroll; i < controls->gpu_scroll + shown; i++, y += lines) {
        draw_line(screen, columns, y, visible->gpus[i]);
        if (has_second_line)
            draw_second_line(screen, columns[NAME].x, y + 1, visible->gpus[i]);
        if (i == chosen && controls->page == PAGE_MAIN)
            screen_tint_row(screen, y, INK_SELECTED);
        click_area_add(controls, (struct click_area){y, 0, screen->width, AREA_CHOICE,
                                                     choice_of_gpu(visible->gpus[i])});
    }
}
