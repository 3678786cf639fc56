/* Readings as rows: each lasts until its GPU's next, unless the log has a gap there. */
#ifndef GPUTIME_IMPORT_ROWS_H
#define GPUTIME_IMPORT_ROWS_H

#include "import/listed.h"
#include "import/rhythm.h"

/* Ready once the first six are set and the rest is zero. The caller frees the lists. */
struct log_rows {
    const struct log_parser *parser;
    struct record_sink sink;
    int64_t first_time;
    int64_t first_pace; /* that of the very first readings, if they come more slowly */
    int64_t pace;       /* the usual spacing of one GPU's readings at the start; 0 if unknown */
    bool counts_rows;   /* at that pace, whatever their timestamps */
    /* Each GPU's last reading, which is sent once the next one shows how long it lasted. */
    struct held_reading {
        int64_t count, start, pace;
        int64_t last_spacing; /* how long it lasts if a gap or the end follows */
        struct log_values values;
        struct rhythm rhythm; /* empty if the log names its machine */
    } held[MAX_GPUS];
    struct log_lists lists;
    int64_t end, count;
    int64_t early; /* readings that came much sooner than their GPU's last one did */
    struct log_oddity repeats, gaps;
};

bool log_rows_add(struct log_rows *rows, int64_t gpu, const struct log_reading *reading,
                  struct error *err);

/* Sends each GPU's last reading, except those of the first `dropped` GPUs. */
bool log_rows_finish(struct log_rows *rows, size_t dropped, struct text_list *notes,
                     struct error *err);

#endif
