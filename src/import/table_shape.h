/* What most of the lines with numbers in a log's head look like. */
#ifndef GPUTIME_IMPORT_TABLE_SHAPE_H
#define GPUTIME_IMPORT_TABLE_SHAPE_H

#include "import/lines.h"

struct table_shape {
    char delimiter;
    size_t cells, lines; /* lines is 0 if none has a number */
    struct slice example;
};

struct table_shape table_shape_find(const struct log_lines *lines);

/* Whether they are rows of nvidia-smi's CSV, by their timestamps or units. */
bool table_shape_is_of_query(const struct table_shape *shape);

#endif
