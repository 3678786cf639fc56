#include "top/host_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "top/draw.h"

#define FIRST_ROW 3
#define FAR 100000
#define MOST_NAMES 12

enum { HOST, FREE, WHICH, MODEL, BUSY, BUSY_BAR, MEMORY, USERS, COLUMNS };

/* The texts grow to what they need, from these widths. */
static const struct text_column usual[COLUMNS] = {
    [HOST] = {"HOST", 24, 0, 20},           [FREE] = {"FREE", 8, 0, 19, true},
    [WHICH] = {"WHICH", 15, 0, 18},         [MODEL] = {"MODEL", 14, 0, 17},
    [BUSY] = {"UTIL", 4, 0, 15, true},      [BUSY_BAR] = {"", 8, 12, 10},
    [MEMORY] = {"MEMORY", 11, 0, 14, true}, [USERS] = {"USERS", 10, 0, 16},
};

struct cells {
    struct buffer of[COLUMNS];
    double utilization;
};

static void add_once(struct buffer *out, struct text_list *added, const char *name)
{
    if (!name || added->count == MOST_NAMES || text_list_has(added, name))
        return;
    text_list_add(added, name, strlen(name));
    buffer_printf(out, "%s%s", out->size > 0 ? ", " : "", name);
}

static void add_if_free(struct buffer *out, enum vacancy vacancy, struct device_id id)
{
    if (vacancy == VACANCY_FREE)
        buffer_printf(out, "%s%s", out->size > 0 ? "," : "", device_label(id).text);
}

static const char *without_brand(const char *name)
{
    static const char *const brands[] = {"NVIDIA ", "GeForce ", "Tesla ", "AMD ", "Instinct "};
    for (size_t i = 0; name && i < COUNT_OF(brands); i++)
        name += text_starts_with(name, brands[i]) ? strlen(brands[i]) : 0;
    return name;
}

/* The whole of a host is unknown where one of its GPUs is. */
static struct cells cells_of(const struct host *host)
{
    struct cells cells = {0};
    struct text_list models = {0}, users = {0};
    double memory = 0, total = 0;
    size_t count = host->status.gpus.count;
    buffer_add_text(&cells.of[HOST], host->plan.address.name);
    if (host->is_stale || count == 0)
        return cells;
    FOR_EACH_LISTED (status_gpu, gpu, host->status.gpus) {
        add_if_free(&cells.of[WHICH], gpu->vacancy, status_device(gpu, NULL));
        FOR_EACH_LISTED (status_instance, instance, gpu->instances)
            add_if_free(&cells.of[WHICH], instance->vacancy, status_device(gpu, instance));
        FOR_EACH_LISTED (status_process, process, gpu->processes)
            add_once(&cells.of[USERS], &users, vacancy_is_occupant(process) ? process->user : NULL);
        add_once(&cells.of[MODEL], &models, without_brand(gpu->name));
        cells.utilization += gpu->is_stale ? (double)NAN : gpu->utilization / (double)count;
        memory += gpu->is_stale ? (double)NAN : gpu->memory;
        total += gpu->memory_total;
    }
    if (host->vacancies.unknown > 0)
        buffer_printf(&cells.of[WHICH], "%s%zu unknown", cells.of[WHICH].size > 0 ? "; " : "",
                      host->vacancies.unknown);
    buffer_printf(&cells.of[FREE], "%zu of %zu", host->vacancies.free, host->vacancies.all);
    buffer_add_text(&cells.of[BUSY], short_number(cells.utilization, "%").text);
    buffer_add_text(&cells.of[MEMORY], short_bytes(memory).text);
    if (!isnan(total))
        buffer_printf(&cells.of[MEMORY], "/%s", short_bytes(total).text);
    text_list_free(&models);
    text_list_free(&users);
    return cells;
}

static void place(struct text_column *columns, const struct cells *cells, size_t count, int room,
                  bool has_bars)
{
    memcpy(columns, usual, sizeof usual);
    for (int i = 0; i < COLUMNS; i++) {
        if (i == BUSY_BAR)
            continue;
        columns[i].widest = (int)strlen(columns[i].title);
        for (size_t n = 0; n < count; n++)
            columns[i].widest =
                MAX(columns[i].widest, (int)utf8_width(buffer_text(&cells[n].of[i])));
        /* A blank more than between figures. */
        columns[i].widest += i == HOST || i == WHICH || i == MODEL;
        columns[i].width = MIN(columns[i].width, columns[i].widest);
    }
    columns[BUSY_BAR].width *= has_bars;
    columns_place(columns, COLUMNS, room);
}

/* NULL for a host that has GPUs to show. The caller frees it. */
static char *trouble_of(const struct host *host)
{
    const struct status_problem *problem = host->status.problems.items;
    if (host->is_stale)
        return host_staleness(host);
    if (host->status.gpus.count > 0)
        return NULL;
    return text_format("no GPU: %s",
                       problem && problem->message ? problem->message : "waiting for its driver");
}

static enum ink ink_of(const struct host *host, int column)
{
    if (column <= WHICH && host->vacancies.free > 0)
        return INK_FREE;
    if (column == FREE || column == WHICH)
        return INK_FAINT;
    return column == MEMORY ? INK_MEMORY : INK_PLAIN;
}

static void draw_row(struct screen *screen, const struct text_column *columns, int y,
                     const struct host *host, const struct cells *cells)
{
    char *trouble = trouble_of(host);
    for (int i = 0; i < COLUMNS; i++)
        column_draw(screen, &columns[i], y, ink_of(host, i), buffer_text(&cells->of[i]));
    if (trouble)
        screen_text(screen, columns[FREE].x, y, screen->width,
                    host->is_settled ? INK_WARNING : INK_FAINT, trouble);
    else
        column_draw_bar(screen, &columns[BUSY_BAR], y, INK_PLAIN, cells->utilization / 100);
    free(trouble);
}

static int by_free(const void *left, const void *right)
{
    const struct host *a = *(const struct host *const *)left,
                      *b = *(const struct host *const *)right;
    int order = ORDER_OF(b->vacancies.free, a->vacancies.free);
    order = order ? order : ORDER_OF(a->is_stale, b->is_stale);
    return order ? order : ORDER_OF(a, b);
}

static int place_of_chosen(const struct host_list *list)
{
    for (size_t i = 0; list->chosen && i < list->hosts->count; i++)
        if (list->order[i] == list->chosen)
            return (int)i;
    return -1;
}

static void draw_table(struct host_list *list, struct screen *screen, int y, bool has_bars)
{
    static struct cells cells[MAX_HOSTS];
    struct text_column columns[COLUMNS];
    size_t count = list->hosts->count;
    for (size_t i = 0; i < count; i++)
        list->order[i] = &list->hosts->items[i];
    if (list->is_by_free)
        qsort((void *)list->order, count, sizeof(const struct host *), by_free);
    for (size_t i = 0; i < count; i++)
        cells[i] = cells_of(list->order[i]);
    place(columns, cells, count, screen->width, has_bars);
    for (int i = 0; i < COLUMNS; i++)
        column_draw(screen, &columns[i], y, INK_PLAIN, columns[i].title);
    screen_tint_row(screen, y++, INK_HEADING);

    int chosen = place_of_chosen(list);
    list->scroll = scroll_to_show(list->scroll, chosen, chosen, list->rows, (int)count);
    for (int i = list->scroll; i < MIN(list->scroll + list->rows, (int)count); i++, y++) {
        draw_row(screen, columns, y, list->order[i], &cells[i]);
        if (i == chosen)
            screen_tint_row(screen, y, INK_SELECTED);
    }
    for (size_t n = 0; n < count; n++)
        for (int i = 0; i < COLUMNS; i++)
            buffer_free(&cells[n].of[i]);
}

static void draw_totals(const struct hosts *hosts, struct screen *screen)
{
    struct vacancies all = hosts->vacancies;
    struct quantity free_ones = units_format("%zu of %s free", all.free,
                                             units_counted((double)all.all, "GPU", "GPUs").text);
    char clock[32];
    int x = 0, end = screen->width;
    if (all.all > 0)
        x = screen_text(screen, x, 0, end, all.free > 0 ? INK_FREE : INK_STRONG, free_ones.text) +
            2;
    x = screen_text(screen, x, 0, end, INK_PLAIN,
                    units_counted((double)hosts->count, "host", "hosts").text);
    if (hosts->stale_count > 0)
        x = screen_text(screen, x, 0, end, INK_WARNING,
                        units_format(", %zu stale", hosts->stale_count).text);
    if (hosts->unsettled_count > 0)
        x = screen_text(screen, x, 0, end, INK_FAINT,
                        units_format(", %zu connecting", hosts->unsettled_count).text);
    os_format_time(clock, sizeof clock, "at %H:%M:%S", os_unix_time(), true);
    if (x + 2 + (int)strlen(clock) <= end)
        screen_text(screen, x + 2, 0, end, INK_FAINT, clock);
}

/* The reasons in full, since the table cuts their remedies off. */
static void add_troubles(struct buffer *out, const struct text_style *style,
                         const struct hosts *hosts, const struct host *only)
{
    for (const struct host *host = hosts->items; host < hosts->items + hosts->count; host++) {
        char *trouble = host->is_settled && (!only || host == only) ? trouble_of(host) : NULL;
        char *text = trouble ? text_format("%s: %s", host->plan.address.name, trouble) : NULL;
        if (text)
            text_paragraph(out, style, "! ", EMPHASIS_NONE, text);
        free(text);
        free(trouble);
    }
}

static void draw_keys(const struct host_list *list, struct screen *screen, int y)
{
    const char *const hints[][2] = {
        {"q ", "quit"},
        {"Enter ", "open a host"},
        {"s ", list->is_by_free ? "in your order" : "most free first"},
        {"r ", "retry stale hosts"},
    };
    int x = 0;
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (x + (int)(strlen(hints[i][0]) + strlen(hints[i][1])) > screen->width)
            break;
        x = screen_text(screen, x, y, screen->width, INK_STRONG, hints[i][0]);
        x = screen_text(screen, x, y, screen->width, INK_FAINT, hints[i][1]) + 2;
    }
}

void host_list_draw(struct host_list *list, struct screen *screen)
{
    const struct hosts *hosts = list->hosts;
    int count = (int)hosts->count, end = screen->height - 1;
    list->rows = CLAMP(end - FIRST_ROW, 1, count);
    screen_clear(screen);
    draw_totals(hosts, screen);
    draw_table(list, screen, FIRST_ROW - 1, true);
    if (list->rows < count)
        screen_text(screen, 0, 1, screen->width, INK_FAINT,
                    units_format("hosts %d to %d; Down has more", list->scroll + 1,
                                 list->scroll + list->rows)
                        .text);

    struct buffer notes = {0};
    const struct host *only = list->chosen && list->chosen->is_stale ? list->chosen : NULL;
    add_troubles(&notes, &(struct text_style){.width = (size_t)screen->width}, hosts, only);
    char *line = notes.data;
    for (int y = FIRST_ROW + list->rows + 1; line && *line && y < end; y++) {
        size_t size = strcspn(line, "\n");
        line[size] = '\0';
        screen_text(screen, 0, y, screen->width, INK_PLAIN, line);
        line += size + 1;
    }
    buffer_free(&notes);
    if (end > FIRST_ROW)
        draw_keys(list, screen, end);
}

void host_list_plain(struct buffer *out, const struct text_style *style, struct hosts *hosts)
{
    struct screen screen = {.style = *style};
    struct host_list list = {hosts, .rows = (int)hosts->count};
    screen_resize(&screen, (int)style->width, FIRST_ROW + list.rows);
    draw_totals(hosts, &screen);
    draw_table(&list, &screen, FIRST_ROW - 1, false);
    screen_lines(&screen, screen.height, out);
    free(screen.cells);
    free(screen.shown);

    struct buffer notes = {0};
    add_troubles(&notes, &(struct text_style){.width = style->width}, hosts, NULL);
    if (notes.size > 0)
        buffer_printf(out, "\n%s", notes.data);
    buffer_free(&notes);
}

static void move(struct host_list *list, int by)
{
    int at = place_of_chosen(list), count = (int)list->hosts->count;
    if (at < 0 && by < 0)
        at = count;
    size_t place = (size_t)CLAMP(at + by, 0, count - 1);
    if (place < COUNT_OF(list->order))
        list->chosen = list->order[place];
}

static void click(struct host_list *list, int y)
{
    if (y < FIRST_ROW || y >= FIRST_ROW + list->rows)
        return;
    const struct host *host = list->order[list->scroll + y - FIRST_ROW];
    list->is_entered = host && host == list->chosen;
    list->chosen = host;
}

static bool take_in_host(struct host_list *list, const struct controls *controls, int code)
{
    bool has_filter = false;
    for (size_t i = 0; i < FILTER_COUNT; i++)
        has_filter |= controls->filters[i].size > 0;
    list->is_entered = code != KEY_ESCAPE || controls->page != PAGE_MAIN ||
                       controls->prompt != PROMPT_NONE || has_filter;
    return !list->is_entered;
}

bool host_list_take(struct host_list *list, const struct controls *controls, struct key key)
{
    int code = key.code, page = MAX(list->rows - 1, 1);
    if (controls->is_pasting || code == KEY_PASTE_START)
        return false;
    if (list->is_entered)
        return take_in_host(list, controls, code);
    if (code == KEY_UP || code == KEY_DOWN)
        move(list, code == KEY_UP ? -1 : 1);
    else if (code == KEY_PAGE_UP || code == KEY_PAGE_DOWN)
        move(list, code == KEY_PAGE_UP ? -page : page);
    else if (code == KEY_HOME || code == KEY_END)
        move(list, code == KEY_HOME ? -FAR : FAR);
    else if (code == KEY_CLICK)
        click(list, key.y);
    else if (code == KEY_ESCAPE)
        list->chosen = NULL;
    else if (code == 's')
        list->is_by_free = !list->is_by_free;
    else if (code == 'r')
        hosts_retry(list->hosts);
    if (code == KEY_ENTER) {
        move(list, list->chosen ? 0 : 1);
        list->is_entered = list->chosen != NULL;
    }
    return code != 'q' && code != 'Q';
}
