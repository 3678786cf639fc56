/* The runs of a comparison are called A, B, ... Z, AA, AB, as a spreadsheet's columns are. */
#ifndef GPUTIME_COMPARE_RUN_NAMES_H
#define GPUTIME_COMPARE_RUN_NAMES_H

#include "base/buffer.h"
#include "base/units.h"

struct quantity run_name(size_t place);

/* "C", "C and D" or "A, C to F and H", for rising places. */
void run_names_add(struct buffer *out, const size_t *places, size_t count);

#endif
