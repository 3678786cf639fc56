/* A line's cells, and the numbers in them, as nvidia-smi or a spreadsheet wrote them. */
#ifndef GPUTIME_IMPORT_CELLS_H
#define GPUTIME_IMPORT_CELLS_H

#include "base/slice.h"

/* nvidia-smi has about 220 fields. */
#define MAX_CELLS 512

/* For "%.*s" in a message. */
#define CELL_ARGUMENTS(cell) (int)MIN((cell).size, 60), (cell).at

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool cell_starts_with_digit(struct slice cell)
{
    return cell.size > 0 && is_digit(cell.at[0]);
}

/* Ignores the cell's case. The words are in lower case, with blanks between them. */
bool cell_is_among(struct slice cell, const char *words);

/* The size of a blank at that place, or 0. */
size_t cell_blank_size(const char *at, const char *end);

/* As much as fits, with a NUL after it. */
static inline void cell_copy(char *out, size_t size, struct slice cell)
{
    size_t copied = MIN(cell.size, size - 1);
    if (copied > 0)
        memcpy(out, cell.at, copied);
    out[copied] = '\0';
}

bool cell_holds(struct slice cell, const char *text);
struct slice cell_trimmed(struct slice cell);

/* How nvidia-smi and gpumon.py say that there is no reading. */
bool cell_is_placeholder(struct slice cell);

/* Returns how many there are. A blank as the delimiter stands for any number of blanks. */
size_t cells_split(struct slice line, char delimiter, struct slice cells[MAX_CELLS]);

/* What a column's numbers are like. */
struct number_form {
    const char *unit; /* in lower case; "0x" for hexadecimal bits */
    double most;
    bool has_decimals;
    bool is_stated; /* the heading gives the unit, so 0.5 is not a fraction of 1 */
};

enum number_result {
    NUMBER_READ,
    NUMBER_ABSENT, /* [N/A], a dash, nothing */
    NUMBER_WORDS,  /* such as an error's text */
    NUMBER_IMPOSSIBLE,
    NUMBER_MALFORMED,
    NUMBER_OTHER_UNIT,
    NUMBER_AMBIGUOUS,
    NUMBER_FRACTION, /* of 1, where there should be percent */
};

/* *decimal_mark is 0 until a number has shown it. */
enum number_result cell_number(struct slice cell, const struct number_form *form,
                               char *decimal_mark, double *value);

#endif
