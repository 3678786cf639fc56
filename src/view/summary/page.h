/* The text summary while it is being written: a column of labelled lines, and tables. */
#ifndef GPUTIME_VIEW_SUMMARY_PAGE_H
#define GPUTIME_VIEW_SUMMARY_PAGE_H

#include "summary/summary.h"
#include "view/text.h"

struct page {
    struct buffer *out;
    const struct text_style *style;
    const struct summary *summary;
    struct buffer line; /* what page_end_line() will print */
    unsigned marks;     /* those shown so far, which the end of the page explains */
};

typedef struct quantity figure_format(double value);

/* The figure, with its mark if it is an estimate or a lower bound. */
static inline struct quantity page_figure(struct page *page, struct measure measure,
                                          figure_format *format)
{
    page->marks |= measure_mark(measure);
    return text_marked(page->style, measure, format(measure.value));
}

static inline void page_cell(struct page *page, struct table *table, struct measure measure,
                             figure_format *format)
{
    table_cell(table, page_figure(page, measure, format).text);
}

/* Returns the line, after adding a comma unless it is empty. */
static inline struct buffer *page_next_item(struct page *page)
{
    buffer_add_text(&page->line, page->line.size > 0 ? ", " : "");
    return &page->line;
}

/* Adds the figure between two texts as the line's next item, unless it is unknown. */
static inline void page_add(struct page *page, const char *before, struct measure measure,
                            figure_format *format, const char *after)
{
    if (!isnan(measure.value))
        buffer_printf(page_next_item(page), "%s%s%s", before,
                      page_figure(page, measure, format).text, after);
}

/* Prints the line behind its label, unless the line is empty. */
static inline void page_end_line(struct page *page, const char *label)
{
    if (page->line.size > 0)
        text_paragraph(page->out, page->style, units_format("  %-9s ", label).text, EMPHASIS_FAINT,
                       page->line.data);
    buffer_free(&page->line);
}

/* gpu_table.c: the job's GPUs; or, if it may have used one unseen, everyone's figures for all. */
void page_gpu_table(struct page *page);

/* training_text.c */
void page_allocator(struct page *page);
void page_steps(struct page *page);
void page_phases(struct page *page);
void page_marks(struct page *page);

/* stages_text.c */
void page_stages(struct page *page);

#endif
