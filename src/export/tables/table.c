#include "export/tables/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define MOST_COLUMNS 16
#define BLOCK_ROWS 4000
#define REMEMBERED_TEXTS 4093

struct table {
    struct export_file *file;
    size_t column_count;
    char kinds[MOST_COLUMNS];
    uint32_t row_count; /* in the block */
    union {
        double numbers[BLOCK_ROWS];
        float labels[BLOCK_ROWS];
        int32_t places[BLOCK_ROWS];
    } block[MOST_COLUMNS];
    struct buffer new_texts;
    int32_t text_count;
    struct {
        char *text;
        int32_t place;
    } remembered[REMEMBERED_TEXTS]; /* a text that is forgotten is only sent again */
};

struct table *table_new(struct export_file *file, const char *columns)
{
    struct table *table = alloc_zeroed(sizeof *table);
    table->file = file;
    for (const char *at = strchr(columns, ':'); at; at = strchr(at + 1, ':'))
        table->kinds[table->column_count++] = at[1];
    buffer_printf(&file->out, "%s\n", columns);
    return table;
}

double table_text(struct table *table, const char *text)
{
    if (!text)
        return -1;
    size_t size = 0, hash = 0;
    for (; text[size]; size++)
        hash = hash * 31 + (unsigned char)text[size];
    size_t slot = hash % REMEMBERED_TEXTS;
    if (!text_is_same(table->remembered[slot].text, text)) {
        free(table->remembered[slot].text);
        table->remembered[slot].text = alloc_text(text);
        table->remembered[slot].place = table->text_count++;
        buffer_add(&table->new_texts, text, size + 1);
    }
    return table->remembered[slot].place;
}

static void send_block(struct table *table)
{
    struct buffer *out = &table->file->out;
    uint32_t counts[] = {table->row_count, (uint32_t)table->new_texts.size};
    buffer_add(out, counts, sizeof counts);
    buffer_add(out, buffer_text(&table->new_texts), table->new_texts.size);
    for (size_t i = 0; i < table->column_count; i++)
        buffer_add(out, &table->block[i],
                   table->row_count * (table->kinds[i] == 'd' ? sizeof(double) : sizeof(int32_t)));
    table->row_count = 0;
    buffer_free(&table->new_texts);
    export_file_drain(table->file);
}

void table_add(struct table *table, const double *cells)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->kinds[i] == 'i')
            table->block[i].places[table->row_count] = (int32_t)cells[i];
        else if (table->kinds[i] == 'f')
            table->block[i].labels[table->row_count] = (float)cells[i];
        else
            table->block[i].numbers[table->row_count] = cells[i];
    }
    if (++table->row_count == BLOCK_ROWS)
        send_block(table);
}

void table_end(struct table *table)
{
    if (table->row_count > 0)
        send_block(table);
    send_block(table);
    for (size_t i = 0; i < REMEMBERED_TEXTS; i++)
        free(table->remembered[i].text);
    free(table);
}
