/*
 * A table as the Python package reads it (python/gputime/_columns.py): columns of numbers in this
 * machine's own form, which NumPy uses as they are.
 *
 * It starts with a line of "NAME:d" for each column of doubles, in which NAN is unknown, "NAME:f"
 * for each of floats, which suit small integers, and "NAME:i" for each of texts, as 32-bit places
 * in a list, where -1 is none. Blocks follow. Each has two 32-bit counts, of its rows and of the
 * bytes of its new texts; then those texts, each ended by a NUL; then its part of each column. A
 * block without rows ends the table.
 */
#ifndef GPUTIME_EXPORT_TABLES_TABLE_H
#define GPUTIME_EXPORT_TABLES_TABLE_H

#include "export/files/file.h"

struct table *table_new(struct export_file *file, const char *columns);

/* The number that stands for a text in a row. The text may be NULL. */
double table_text(struct table *table, const char *text);

/* With a cell for each column. */
void table_add(struct table *table, const double *cells);

/* Also frees it. */
void table_end(struct table *table);

#endif
