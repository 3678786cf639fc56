/*
 * Records refer to GPUs, processes, phases and allocators by numbers that earlier records define.
 * A flat record has those looked up, so that it can stand alone as a line of a file. A row becomes
 * one flat record for each of its metrics. docs/reference/files.md calls them entries.
 */
#ifndef GPUTIME_EXPORT_FILES_FLATTEN_H
#define GPUTIME_EXPORT_FILES_FLATTEN_H

#include "model/gpu_catalog.h"

enum flat_type {
    FLAT_READING,
    FLAT_STEP,
    FLAT_PHASE,
    FLAT_MARK,
    FLAT_EVENT,
    FLAT_STAGE,
    FLAT_PEAK,
    FLAT_HOLDER,
    FLAT_PROFILE,
    FLAT_TYPE_COUNT
};

extern const char *const flat_type_names[FLAT_TYPE_COUNT];

/* Integers are UNKNOWN and texts NULL where they are unknown or do not apply. */
struct flat_record {
    enum flat_type type;
    int64_t start, end;
    int64_t gpu_number, gpu; /* within the recording, and the driver's index */
    int64_t rank, pid, thread;
    const char *name;
    int64_t phase_kind;
    const struct point *point; /* of a reading */
    int64_t resident, allocated, reserved;
    const char *message;
    int64_t mig;        /* the instance's index on its GPU */
    int64_t subject;    /* of a reading: the number of its process, phase, allocator or instance */
    bool continues_row; /* it differs from the one before it only in its point */
    const struct record *record; /* that it is made of; NULL for a reading or a profile */
    const struct profile *profile;
};

struct flat_sink {
    void (*take)(void *context, const struct flat_record *flat);
    void *context;
};

/* What the records so far have defined, in bounded memory. */
struct flattener *flattener_new(void);

/* Returns false for a GPU or MIG instance that was described already. */
bool flattener_take(struct flattener *flattener, const struct record *record,
                    struct flat_sink sink);

/* Sends what has waited for an end that will not come. */
void flattener_flush(struct flattener *flattener, struct flat_sink sink);

const struct gpu_catalog *flattener_gpus(const struct flattener *flattener);
void flattener_free(struct flattener *flattener);

#endif
