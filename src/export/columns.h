/* An entry's values by name, which CSV and JSON Lines share. Add at the end; never rename. */
#ifndef GPUTIME_EXPORT_COLUMNS_H
#define GPUTIME_EXPORT_COLUMNS_H

#include "export/file.h"

#define EXPORT_COLUMN_COUNT 20

struct export_column {
    const char *name;
    unsigned types; /* bit N: entries of type N have it */
};

extern const struct export_column export_columns[EXPORT_COLUMN_COUNT];

/* Unknown if the text is NULL and the number NAN. */
struct export_value {
    const char *text;
    bool is_ours; /* from gputime's tables, so that it needs no quoting */
    double number;
    int decimals;
};

void export_values(const struct export_file *file, const struct entry *entry,
                   struct export_value values[EXPORT_COLUMN_COUNT]);

#endif
