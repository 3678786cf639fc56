/* The columns that CSV and JSON Lines share. */
#ifndef GPUTIME_EXPORT_FILES_COLUMNS_H
#define GPUTIME_EXPORT_FILES_COLUMNS_H

#include "export/files/format.h"

/* These keep what they can use again in the file's state, from the first call to the last. */
void columns_begin(struct export_file *file);
void columns_begin_part(struct export_file *file);
void columns_end(struct export_file *file);

void columns_add_csv_header(struct export_file *file);
void columns_add_csv(struct export_file *file, const struct flat_record *flat);

/* Leaves the object open. */
void columns_add_json(struct export_file *file, const struct flat_record *flat);

#endif
