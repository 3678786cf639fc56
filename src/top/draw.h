/* Paints a scene on the screen's cells, as the user's controls ask. */
#ifndef GPUTIME_TOP_DRAW_H
#define GPUTIME_TOP_DRAW_H

#include "top/controls.h"
#include "top/screen.h"

struct drawing {
    struct screen *screen;
    const struct scene *scene;
    const struct history *history; /* NULL for a plain table, which has no graphs or bars */
    struct controls *controls;
    struct visible_rows visible;
};

/* The curves that a history must keep for the graphs, and for a job's step rate. */
extern const struct history_limits draw_history_limits;

void draw_screen(struct screen *screen, const struct scene *scene, const struct history *history,
                 struct controls *controls);

/* The same tables as lines of text, with every row. */
void draw_plain(struct buffer *out, const struct text_style *style, const struct scene *scene);

/* ---- The sections of the screen. Each draws from row y, in at most so many rows. ---- */

/* draw_gpus.c. With the second line, a GPU also shows what did not fit on its first. */
bool gpus_need_second_line(const struct drawing *drawing);
void draw_gpus(struct drawing *drawing, int y, int rows, bool has_second_line);

/* draw_processes.c */
int processes_rows(const struct drawing *drawing);
void draw_processes(struct drawing *drawing, int y, int rows);

/* draw_graphs.c. Returns the rows that it took. */
#define FEWEST_GRAPH_ROWS 4
int graphs_most_rows(const struct drawing *drawing);
int draw_graphs(struct drawing *drawing, int y, int rows);

/* draw_pages.c */
void draw_details(struct drawing *drawing, int y, int rows);
void draw_help(struct drawing *drawing, int y, int rows);

/* draw_bars.c */
void draw_host(struct drawing *drawing, int y);
void draw_timeline(struct drawing *drawing, int y);
void draw_footer(struct drawing *drawing, int y);

/* ---- columns.c ---- */

struct text_column {
    const char *title;
    int width, widest; /* it may grow to widest; a width of 0 leaves it out */
    int priority;      /* the lowest goes first where there is no room */
    bool is_right;
    int x;
};

/* Sets each x, and the width to 0 for those that do not fit. */
void columns_place(struct text_column *columns, size_t count, int room);
void column_draw(struct screen *screen, const struct text_column *column, int y, enum ink ink,
                 const char *text);
void column_draw_bar(struct screen *screen, const struct text_column *column, int y, enum ink ink,
                     double share);
void click_area_add(struct controls *controls, struct click_area area);

/* Returns the scroll position, moved no more than is needed to show the rows first to last. */
int scroll_to_show(int scroll, int first, int last, int rows, int count);

/* short_numbers.c: such as 61.2G, 43% and 2h05. NAN is n/a. */
struct quantity short_bytes(double bytes);
struct quantity short_number(double value, const char *unit);
struct quantity short_rate(double rate);
struct quantity short_age(double seconds);

#endif
