#include "import/gpus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A GPU's label may change with a new driver, and back again with the old one. */
#define MOST_LABEL_CHANGES 2

static bool is_known(struct slice label)
{
    return label.size > 0 && !cell_is_placeholder(label);
}

bool log_gpus_open(struct log_gpus *gpus, const struct log_parser *parser, size_t given_count,
                   struct text_list *notes, struct error *err)
{
    struct log_parser *ahead = log_parser_ahead(parser);
    struct log_reading first;
    *gpus = (struct log_gpus){.key = LABEL_COUNT, .rounds.size = MAX(given_count, 1)};
    bool has_reading = log_parser_next(ahead, &first, err), has_failed = ahead->has_failed;
    for (enum label label = LABEL_BUS_ID; has_reading && label >= LABEL_INDEX; label--)
        if (is_known(first.labels[label]))
            gpus->key = label;
    free(ahead);
    if (!has_reading)
        return !has_failed;
    if (gpus->key == LABEL_COUNT && parser->sums_processes) {
        gpus->is_sum_of_all = true;
        gpus->rounds.size = 1;
        return true;
    }
    if (gpus->key == LABEL_COUNT)
        return log_rounds_open(&gpus->rounds, parser, given_count, notes, err);
    if (given_count)
        text_list_printf(notes, "A column tells the GPUs apart, so --gpu-count was not used.");
    if (gpus->key != LABEL_INDEX)
        text_list_printf(notes, "The log has no index, so the GPUs are numbered in their order.");
    return true;
}

static bool has_label(const struct log_gpu *gpu, enum label label, struct slice cell)
{
    const struct buffer *own = &gpu->labels[label];
    /* Most keys are an index of one digit, for which memcmp() is slow. */
    return own->size == cell.size &&
           (cell.size == 1 ? *own->data == *cell.at : memcmp(own->data, cell.at, cell.size) == 0);
}

static const char *text_of(const struct buffer *label)
{
    return is_known((struct slice){label->data, label->size}) ? label->data : NULL;
}

static bool add_gpu(struct log_gpus *gpus, const struct log_reading *reading, char decimal_mark,
                    struct error *err)
{
    static const struct number_form index_form = {"", 9999}, total_form = {"mib", 1e8};
    if (gpus->count == MAX_GPUS)
        return error_set(err,
                         "line %" PRId64 ": there are more than %d GPUs; give the columns' true "
                         "order with --columns, or split the log",
                         reading->line, MAX_GPUS);
    double index = (double)gpus->count, total;
    struct slice index_cell = reading->labels[LABEL_INDEX];
    if (gpus->key == LABEL_INDEX &&
        (cell_number(index_cell, &index_form, &decimal_mark, &index) != NUMBER_READ ||
         index != (double)nearest_integer(index)))
        return error_set(err,
                         "line %" PRId64 ": \"%.*s\" is no GPU's index; give the columns' true "
                         "order with --columns",
                         reading->line, CELL_ARGUMENTS(index_cell));
    bool has_total = cell_number(reading->labels[LABEL_MEMORY_TOTAL], &total_form, &decimal_mark,
                                 &total) == NUMBER_READ;

    struct buffer *labels = gpus->all[gpus->count].labels;
    for (enum label label = LABEL_INDEX; label <= LABEL_DRIVER; label++)
        buffer_add(&labels[label], reading->labels[label].at, reading->labels[label].size);
    struct record record = {
        .type = RECORD_GPU,
        .gpu = {(int64_t)gpus->count++, gpus->is_sum_of_all ? UNKNOWN : nearest_integer(index),
                text_of(&labels[LABEL_UUID]), text_of(&labels[LABEL_NAME]),
                text_of(&labels[LABEL_BUS_ID]), text_of(&labels[LABEL_DRIVER]),
                has_total ? nearest_integer(total * MIB) : UNKNOWN, UNKNOWN, UNKNOWN},
    };
    if (gpus->sink.take)
        record_send(&gpus->sink, &record);
    return true;
}

static size_t number_by_key(const struct log_gpus *gpus, struct slice key)
{
    for (size_t left = gpus->count, number = gpus->last; left > 0; left--) {
        number = number + 1 < gpus->count ? number + 1 : 0;
        if (has_label(&gpus->all[number], gpus->key, key))
            return number;
    }
    return gpus->count;
}

/* When a GPU drops off the bus, the driver may give its index to the next one. */
static size_t number_after_renumbering(const struct log_gpus *gpus, size_t number,
                                       const struct log_reading *reading)
{
    enum label label = is_known(reading->labels[LABEL_UUID]) ? LABEL_UUID : LABEL_BUS_ID;
    struct slice cell = reading->labels[label];
    if (!is_known(cell) || number == gpus->count || has_label(&gpus->all[number], label, cell))
        return number;
    for (size_t other = 0; other < gpus->count; other++)
        if (has_label(&gpus->all[other], label, cell))
            return other;
    return number;
}

static bool is_same_gpu(const struct log_gpus *gpus, struct log_gpu *gpu,
                        const struct log_reading *reading, struct error *err)
{
    bool takes_turns = gpus->key == LABEL_COUNT;
    /* A new driver may change the total, but only several machines make it alternate. */
    enum label last = takes_turns ? LABEL_MEMORY_TOTAL : LABEL_HOSTNAME;
    for (enum label label = LABEL_UUID; label <= LABEL_DRIVER; label++) {
        struct slice cell = reading->labels[label];
        if (!is_known(cell) || !text_of(&gpu->labels[label]))
            continue;
        bool differs = !has_label(gpu, label, cell);
        if (differs != gpu->changes[label] % 2)
            gpu->changes[label]++;
        if (differs && (label <= last || gpu->changes[label] > MOST_LABEL_CHANGES))
            return error_set(err, "line %" PRId64 ": one GPU is both \"%.60s\" and \"%.*s\"; %s",
                             reading->line, gpu->labels[label].data, CELL_ARGUMENTS(cell),
                             takes_turns ? ASK_FOR_COUNT ", or import each machine's rows apart"
                                         : "import each machine's rows apart");
    }
    return true;
}

int64_t log_gpus_find(struct log_gpus *gpus, const struct log_reading *reading, char decimal_mark,
                      struct error *err)
{
    size_t number;
    if (gpus->key == LABEL_COUNT) {
        int64_t turn = log_rounds_take(&gpus->rounds, reading, err);
        if (turn == NOBODY)
            return NOBODY;
        number = (size_t)turn;
    } else if (reading->labels[gpus->key].size > 0) {
        number = gpus->last = number_by_key(gpus, reading->labels[gpus->key]);
    } else {
        error_set(err, "line %" PRId64 " no longer tells its GPU; split the log there",
                  reading->line);
        return NOBODY;
    }
    size_t description = 0;
    for (enum label label = LABEL_UUID; label <= LABEL_DRIVER; label++)
        description |= reading->labels[label].size;
    if (description && gpus->key == LABEL_INDEX)
        number = number_after_renumbering(gpus, number, reading);
    bool ok = number == gpus->count
                  ? add_gpu(gpus, reading, decimal_mark, err)
                  : !description || is_same_gpu(gpus, &gpus->all[number], reading, err);
    return ok ? (int64_t)number : NOBODY;
}

void log_gpus_free(struct log_gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++)
        for (size_t label = 0; label < LABEL_COUNT; label++)
            buffer_free(&gpus->all[i].labels[label]);
}
