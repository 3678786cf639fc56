/* The tables of the Python package, each as a format of export/files. */
#ifndef GPUTIME_EXPORT_TABLES_TABLES_H
#define GPUTIME_EXPORT_TABLES_TABLES_H

#include "export/files/format.h"

/* Every reading; every single step and turn of a phase. */
extern const struct export_format table_of_metrics, table_of_spans;

/*
 * The marks with the memory in use around each, the host's samples, both, and the least
 * and the most of each kind of memory. Their file's state is to start as a text_list of the GPUs
 * whose memory is added up, each as "NODE:INDEX".
 */
extern const struct export_format table_of_marks, table_of_samples, table_of_memory,
    table_of_ranges;

#endif
