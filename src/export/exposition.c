#include "export/exposition.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"

#define DECIMALS 6
#define PARTS 1000000
#define LARGEST_IN_PARTS 9e12

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* One byte that is not UTF-8 would fail the whole scrape. */
static void add_label_value(struct buffer *out, const char *text)
{
    /* A character takes up to four bytes, or two with its escape. */
    size_t limit = out->size + LONGEST_LABEL_VALUE - 4, plain = 0;
    while (plain < LONGEST_LABEL_VALUE && is_plain(text[plain]))
        plain++;
    buffer_add(out, text, plain);
    for (text += plain; *text && out->size <= limit;) {
        uint32_t character = utf8_printable(utf8_next(&text));
        if (character == '"' || character == '\\')
            buffer_add_text(out, "\\");
        utf8_add(out, character);
    }
}

void exposition_label(struct exposition *page, const char *name, const char *value)
{
    struct buffer *labels = &page->labels;
    if (!value || !*value)
        return;
    buffer_add_text(labels, labels->size ? "," : "{");
    buffer_add_text(labels, name);
    buffer_add_text(labels, "=\"");
    add_label_value(labels, value);
    buffer_add_text(labels, "\"");
}

void exposition_label_number(struct exposition *page, const char *name, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    exposition_label(page, name, value == UNKNOWN ? NULL : text);
}

/* The value and the newline. printf's %f is slow. */
static void add_line_end(struct buffer *out, double value)
{
    char text[24], *end = text + sizeof text, *at = end;
    if (value < 0 || value > LARGEST_IN_PARTS) {
        buffer_printf(out, "%.17g\n", value);
        return;
    }
    *--at = '\n';
    /* The fraction is taken apart first, or a large whole number would gain one. */
    int64_t whole = (int64_t)value;
    int64_t digits = whole * PARTS + nearest_integer((value - (double)whole) * PARTS);
    int decimals = DECIMALS;
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    for (int written = 0; digits > 0 || written <= decimals; written++, digits /= 10) {
        if (written == decimals && written > 0)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    buffer_add(out, at, (size_t)(end - at));
}

/* Families come in the same order for each GPU, so the search starts at the latest. */
static struct family_text *text_of(struct exposition *page, const struct family *family)
{
    for (size_t i = 0; i < page->count; i++) {
        if (page->families[page->latest].family == family)
            return &page->families[page->latest];
        page->latest = page->latest + 1 < page->count ? page->latest + 1 : 0;
    }
    struct family_text *text = ARRAY_APPEND(page->families, page->count);
    buffer_printf(&text->lines, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
                  family->name, family->type == FAMILY_COUNTER ? "counter" : "gauge");
    text->family = family;
    text->name_size = strlen(family->name);
    text->heading_size = text->lines.size;
    return text;
}

void exposition_add(struct exposition *page, const struct family *family, double value)
{
    if (!isfinite(value))
        return;
    struct family_text *text = text_of(page, family);
    buffer_add(&text->lines, family->name, text->name_size);
    buffer_add(&text->lines, page->labels.data, page->labels.size);
    buffer_add_text(&text->lines, page->labels.size ? "} " : " ");
    add_line_end(&text->lines, value);
}

void exposition_add_with(struct exposition *page, const struct family *family, const char *label,
                         const char *label_value, double value)
{
    size_t mark = exposition_mark(page);
    exposition_label(page, label, label_value);
    exposition_add(page, family, value);
    exposition_unlabel(page, mark);
}

void exposition_finish(struct exposition *page, struct buffer *out)
{
    size_t size = 0;
    for (size_t i = 0; i < page->count; i++)
        size += page->families[i].lines.size;
    buffer_reserve(out, size);
    for (size_t i = 0; i < page->count; i++) {
        struct family_text *text = &page->families[i];
        if (text->lines.size > text->heading_size)
            buffer_add(out, text->lines.data, text->lines.size);
        buffer_resize(&text->lines, text->heading_size);
    }
}

void exposition_free(struct exposition *page)
{
    for (size_t i = 0; i < page->count; i++)
        buffer_free(&page->families[i].lines);
    free(page->families);
    buffer_free(&page->labels);
}
