/* The processes and MIG instances that a log lists with a GPU's readings, as records. */
#ifndef GPUTIME_IMPORT_LISTED_H
#define GPUTIME_IMPORT_LISTED_H

#include "import/parser.h"

/* Ready when zeroed. */
struct log_lists {
    struct gpu_list {
        struct list_entry {
            struct log_listed facts;
            int64_t number;
            int64_t last_reading; /* the last of its GPU's that had it */
        } *entries;
        size_t count;
        int64_t readings;
    } gpus[MAX_GPUS];
    int64_t process_count, instance_count;
    struct log_oddity returns; /* of a process that the list before lacked */
};

/* Takes the list of the GPU's next reading, and describes to the sink what is new in it. */
void log_lists_take(struct log_lists *lists, int64_t gpu, const struct log_reading *reading,
                    const struct record_sink *sink);

/* Sends the memory of what the GPU's last reading listed. */
void log_lists_send(const struct log_lists *lists, int64_t gpu, int64_t start, int64_t end,
                    const struct record_sink *sink);

void log_lists_free(struct log_lists *lists);

#endif
