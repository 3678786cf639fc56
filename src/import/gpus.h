/* Which GPU a reading is of: by a label, or else by its turn in each round of rows. */
#ifndef GPUTIME_IMPORT_GPUS_H
#define GPUTIME_IMPORT_GPUS_H

#include "import/rounds.h"

struct log_gpus {
    struct record_sink sink;
    enum label key;     /* the label that tells them apart; LABEL_COUNT if they take turns */
    bool is_sum_of_all; /* the log lists processes, and not their GPUs */
    size_t count, last;
    struct log_gpu {
        struct buffer labels[LABEL_COUNT];
        uint8_t changes[LABEL_COUNT]; /* away from the first label and back to it */
    } all[MAX_GPUS];
    struct log_rounds rounds;
};

/* Looks ahead in the parser's head. The caller frees the GPUs either way. */
bool log_gpus_open(struct log_gpus *gpus, const struct log_parser *parser, size_t given_count,
                   struct text_list *notes, struct error *err);

/* The GPU's number, or NOBODY after a failure. A new GPU's record goes to the sink, if any. */
int64_t log_gpus_find(struct log_gpus *gpus, const struct log_reading *reading, char decimal_mark,
                      struct error *err);

void log_gpus_free(struct log_gpus *gpus);

#endif
