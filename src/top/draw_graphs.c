/* Utilization and memory over time, side by side: a band for each GPU, or one for all. */
#include <string.h>

#include "top/draw.h"

#define NARROWEST_GUTTER 4
#define FRAME_ROWS 2 /* the titles and the time axis */
#define TALLEST_BAND 10
#define NARROWEST_GRAPH 12
#define WIDEST_GRAPH 120
#define LATE_CELLS 8

/* In columns; both give round times. */
#define FINE_TICK_SPACING 15
#define COARSE_TICK_SPACING 12

const struct history_limits draw_history_limits = {
    {[METRIC_GPU_UTILIZATION] = true, [METRIC_GPU_MEMORY] = true, [METRIC_STEP_TIME] = true},
    WIDEST_GRAPH + LATE_CELLS};

struct graph {
    enum metric_id metric;
    enum ink ink;
    int x, width;
    int64_t column_time, last_column; /* columns are numbered from time 0, so none ever changes */
};

/* One column of one or several GPUs, as a share of the whole. */
struct level {
    double sum, weight;
};

static void add_levels(const struct drawing *drawing, const struct graph *graph,
                       const struct scene_gpu *gpu, struct level *levels)
{
    const struct curve *curve = history_device_curve(drawing->history, graph->metric, gpu->id);
    bool is_memory = graph->metric == METRIC_GPU_MEMORY;
    double whole = is_memory ? gpu->memory_total : 100;
    /* Unified memory has no total of its own. */
    whole = isnan(whole) ? drawing->scene->memory_total : whole;
    if (!curve || isnan(whole))
        return;
    int64_t first = graph->last_column + 1 - graph->width, from = first * graph->column_time;
    struct ring_walk walk = ring_walk(&curve->rings[drawing->controls->zoom], from,
                                      graph->last_column * graph->column_time);
    for (const struct bin *cell; (cell = ring_next(&walk));) {
        struct level *level = &levels[walk.number - first];
        level->sum += (is_memory ? cell->max : bin_mean(cell)) / whole;
        level->weight++;
    }
}

static void draw_area(const struct drawing *drawing, const struct graph *graph, int y, int rows,
                      const struct scene_gpu *const *gpus, size_t count)
{
    struct level levels[WIDEST_GRAPH] = {0};
    for (size_t i = 0; i < count; i++)
        add_levels(drawing, graph, gpus[i], levels);
    for (int i = 0; i < graph->width; i++) {
        if (levels[i].weight == 0)
            continue;
        /* The top eighth stays empty, which separates a full band from the one above. */
        double share = levels[i].sum / levels[i].weight;
        int eighths = (int)nearest_integer((share > 0 ? MIN(share, 1) : 0) * (rows * 8 - 1));
        if (eighths == 0)
            screen_put(drawing->screen, graph->x + i, y + rows - 1, INK_FAINT, GLYPH_EIGHTH);
        for (int row = y + rows - 1; eighths > 0; row--, eighths -= 8)
            screen_put(drawing->screen, graph->x + i, row, graph->ink,
                       GLYPH_EIGHTH + (uint32_t)MIN(eighths, 8) - 1);
    }
}

static struct quantity time_ago(int64_t time)
{
    static const struct {
        int64_t size;
        const char *name;
    } units[] = {{86400 * SECOND, "d"}, {3600 * SECOND, "h"}, {60 * SECOND, "m"}, {SECOND, "s"}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && time % units[unit].size != 0)
        unit++;
    return units_format(time > 0 ? "-%d%s" : "now", (int)(time / units[unit].size),
                        units[unit].name);
}

/* Each label ends under its column. */
static void draw_axis(struct screen *screen, const struct graph *graph, int y)
{
    int spacing = graph->column_time > SECOND ? COARSE_TICK_SPACING : FINE_TICK_SPACING;
    for (int i = 0; i < graph->width; i++)
        screen_put(screen, graph->x + i, y, INK_FAINT, GLYPH_THIN);
    for (int back = 0; back < graph->width; back += spacing) {
        struct quantity label = time_ago(back * graph->column_time);
        int size = (int)strlen(label.text), offset = graph->width - back - size;
        if (offset >= 0)
            screen_text(screen, graph->x + offset, y, size, INK_FAINT, label.text);
    }
}

static int gutter_of(const struct drawing *drawing)
{
    int widest = drawing->scene->label_width;
    return widest < NARROWEST_GUTTER ? NARROWEST_GUTTER : widest + 2;
}

int graphs_most_rows(const struct drawing *drawing)
{
    bool has_room =
        drawing->history && drawing->screen->width >= 2 * (gutter_of(drawing) + NARROWEST_GRAPH);
    int count = (int)drawing->visible.gpu_count;
    return has_room && count > 0 ? FRAME_ROWS + TALLEST_BAND * count : 0;
}

int draw_graphs(struct drawing *drawing, int y, int rows)
{
    struct screen *screen = drawing->screen;
    const struct controls *controls = drawing->controls;
    /* A GPU's MIG instances take its place. */
    const struct scene_gpu *devices[COUNT_OF(drawing->visible.gpus)], *const *gpus = devices;
    const struct scene_gpu *chosen = choice_device(controls->chosen, drawing->scene);
    int count = 0, room = rows - FRAME_ROWS, gutter = gutter_of(drawing);
    for (size_t i = 0; i < drawing->visible.gpu_count; i++)
        if (!drawing->visible.gpus[i]->has_instances)
            devices[count++] = drawing->visible.gpus[i];
    if (rows < FEWEST_GRAPH_ROWS || graphs_most_rows(drawing) == 0 || count == 0)
        return 0;
    if (count > room && chosen) {
        gpus = &chosen;
        count = 1;
    }
    int bands = count > room ? 1 : count, height = MIN(room / bands, TALLEST_BAND);
    int64_t column_time = history_tiers[controls->zoom].width;

    for (int side = 0; side < 2; side++) {
        struct graph graph = {
            .metric = side ? METRIC_GPU_MEMORY : METRIC_GPU_UTILIZATION,
            .ink = side ? INK_MEMORY : INK_BUSY,
            .x = side * (screen->width / 2) + gutter,
            .width = MIN(screen->width / 2 - gutter, WIDEST_GRAPH),
            .column_time = column_time,
            /* The driver's readings come late, and an empty last column would look like a gap. */
            .last_column = MAX(drawing->scene->now - SECOND / 2, 0) / column_time,
        };
        int x = screen_text(screen, graph.x, y, graph.width, graph.ink,
                            side ? "memory" : "utilization");
        screen_text(screen, x, y, graph.x + graph.width - x, INK_FAINT,
                    bands < count ? " 0-100%, mean of all" : " 0-100%");
        for (int band = 0; band < bands; band++) {
            int top = y + 1 + band * height;
            struct text_column label = {
                .width = gutter - 1, .is_right = true, .x = graph.x - gutter};
            column_draw(screen, &label, top + height - 1, INK_FAINT,
                        bands < count ? "all" : gpus[band]->label.text);
            draw_area(drawing, &graph, top, height, gpus + band, bands < count ? (size_t)count : 1);
        }
        draw_axis(screen, &graph, y + 1 + bands * height);
    }
    return FRAME_ROWS + bands * height;
}
