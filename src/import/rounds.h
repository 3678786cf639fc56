/*
 * For a log in which no column tells the GPUs apart. Its rows come in rounds, with one row for each
 * GPU. The size of a round is deduced from the log's head: from repeated headers or dates, or from
 * the pauses between the timestamps. One lost row would give all later ones to the wrong GPUs, so
 * every round is then checked against the same signs, and a log that falls out of step is refused.
 */
#ifndef GPUTIME_IMPORT_ROUNDS_H
#define GPUTIME_IMPORT_ROUNDS_H

#include "import/parser.h"

#define ASK_FOR_COUNT "say how many there are with --gpu-count"

struct log_rounds {
    size_t size;
    size_t turn;                /* the place of the next row in its round */
    bool show_in_time;          /* a round's rows are close together */
    bool follow_headers;        /* each round has its own */
    bool current_follows_break; /* a header or another line came before this round */
    int64_t pause;              /* the usual time between rounds if it is unmistakable, else 0 */
    int64_t row_count, last_time;
    int64_t spacing_before, longest_inner_spacing; /* of the current round */
    int64_t out_of_step; /* rounds in a row with a longer spacing inside than before them */
};

/* Looks ahead in the parser's head. given_size is --gpu-count, or 0. */
bool log_rounds_open(struct log_rounds *rounds, const struct log_parser *parser, size_t given_size,
                     struct text_list *notes, struct error *err);

/* The reading's place in its round, or NOBODY if a row seems to be missing. */
int64_t log_rounds_take(struct log_rounds *rounds, const struct log_reading *reading,
                        struct error *err);

/* Fails if a missing row may have shifted the turns. Otherwise drop the last `turn` rows. */
bool log_rounds_finish(const struct log_rounds *rounds, struct log_oddity strays,
                       struct text_list *notes, struct error *err);

#endif
