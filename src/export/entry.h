/* A recording as entries that stand alone: its numbers for GPUs, processes and phases looked up. */
#ifndef GPUTIME_EXPORT_ENTRY_H
#define GPUTIME_EXPORT_ENTRY_H

#include "model/record.h"

enum entry_type { ENTRY_READING, ENTRY_STEP, ENTRY_PHASE, ENTRY_MARK, ENTRY_EVENT };

extern const char *const entry_type_names[ENTRY_EVENT + 1];

/* Integers are UNKNOWN and texts NULL where they are unknown or do not apply. */
struct entry {
    enum entry_type type;
    int64_t start, end;
    int64_t gpu_number, gpu; /* within the recording, and the driver's index */
    int64_t rank, pid, thread;
    const char *name;
    int64_t phase_kind;
    const struct point *point; /* of a reading */
    int64_t resident, allocated, reserved;
    const char *message;
    int64_t mig; /* the instance's index on its GPU */
};

struct entry_sink {
    void (*take)(void *context, const struct entry *entry);
    void *context;
};

/* What the records so far have defined, in bounded memory. */
struct entry_maker *entry_maker_new(void);

/* Returns false for a GPU or MIG instance that was described already. */
bool entry_maker_take(struct entry_maker *maker, const struct record *record,
                      struct entry_sink sink);

/* The driver's index for a GPU's number, or UNKNOWN. */
int64_t entry_maker_gpu_index(const struct entry_maker *maker, int64_t number);
void entry_maker_free(struct entry_maker *maker);

#endif
