/*
 * Which GPUs and MIG instances a stream of records speaks of. The catalog takes the records that
 * describe them, owns their texts, and finds the device that a row or a UUID belongs to.
 *
 * An instance is presented as a device like a GPU, and its rows as a GPU's rows, so code that keeps
 * something for each device need not know about MIG. It hangs what it keeps on the device's data.
 */
#ifndef GPUTIME_MODEL_GPU_CATALOG_H
#define GPUTIME_MODEL_GPU_CATALOG_H

#include "model/mig.h"

#define MAX_KEPT_INSTANCES 64 /* on one GPU, with those that were destroyed */
#define MAX_KEPT_DEVICES 256  /* in CATALOG_BY_UUID */

/* It stays at its address for as long as it is in the catalog. */
struct device {
    /* An instance has its GPU's, but its own UUID and size, and a name like "H100 MIG 1g.10gb". */
    struct gpu_record facts;
    struct device *parent; /* an instance's GPU; NULL for a GPU */
    struct mig_record mig; /* of an instance */
    const char *node; /* of a GPU, only among those of several nodes; its user sets and owns it */
    struct device **instances;
    size_t instance_count;
    void *data; /* NULL until the catalog's user allocates it; it is freed with the device */
    struct text_list texts;
};

/*
 * A device by the driver's indices, which outlast a new stream. A GPU's instance is UNKNOWN. Among
 * several nodes the indices repeat, so there a GPU's number takes the place of its index.
 */
struct device_id {
    int64_t gpu, instance;
};

enum catalog_scope {
    /* What exists now. Instances are in the order of their indices, and leave when destroyed. */
    CATALOG_PRESENT,
    /* All that one recording had, as first described and in that order. */
    CATALOG_WHOLE_RUN,
    /* All that several streams had. Each numbers the devices anew, so the UUID identifies them. */
    CATALOG_BY_UUID,
};

/* A zeroed one is ready, with the first scope. */
struct gpu_catalog {
    enum catalog_scope scope;
    struct device *gpus[MAX_GPUS]; /* by number; NULL where there is none */
    struct device **all;           /* GPUs and instances, in the order of their arrival */
    size_t count;
};

/* Takes any record. Returns the device that it adds or completes; NULL for a mere repeat. */
struct device *gpu_catalog_take(struct gpu_catalog *catalog, const struct record *record);

/* Leaves it empty and ready, with the same scope. */
void gpu_catalog_free(struct gpu_catalog *catalog);

/* These return NULL if there is no such device. */
static inline struct device *gpu_catalog_gpu(const struct gpu_catalog *catalog, int64_t number)
{
    return number >= 0 && number < MAX_GPUS ? catalog->gpus[number] : NULL;
}

struct device *gpu_catalog_instance(const struct gpu_catalog *catalog, int64_t gpu, int64_t number);
struct device *gpu_catalog_find(const struct gpu_catalog *catalog, const char *uuid);

/* The instance that the process is on, or else its GPU. */
struct device *gpu_catalog_of_process(const struct gpu_catalog *catalog,
                                      const struct process_record *process);

/*
 * The device whose own readings a row has; NULL for a row of the host, a process or a probe. For an
 * instance, *row is then pointed at a copy in `room` that has a GPU's metrics.
 */
static inline struct device *gpu_catalog_resolve(const struct gpu_catalog *catalog,
                                                 const struct row_record **row,
                                                 struct row_record *room)
{
    if (!row_is_of_mig(*row))
        return (*row)->process == NOBODY ? gpu_catalog_gpu(catalog, (*row)->gpu) : NULL;
    struct device *instance = gpu_catalog_instance(catalog, (*row)->gpu, (*row)->process);
    if (instance) {
        *room = mig_row_as_gpus(*row);
        *row = room;
    }
    return instance;
}

/* The driver's index for a GPU's number, or UNKNOWN. */
static inline int64_t gpu_catalog_index(const struct gpu_catalog *catalog, int64_t number)
{
    const struct device *gpu = gpu_catalog_gpu(catalog, number);
    return gpu ? gpu->facts.index : UNKNOWN;
}

/* The GPUs in the order of their ids. Returns how many there are. */
size_t gpu_catalog_by_index(const struct gpu_catalog *catalog, struct device *sorted[MAX_GPUS]);

/* Both indices are UNKNOWN for NULL. */
struct device_id device_id_of(const struct device *device);

/* "0", or "0:2" for an instance. */
struct quantity device_label(struct device_id id);

/* By the driver's indices, after its node if it has one: "0:2", or "node1/0:2". */
struct quantity device_full_label(const struct device *device);

#endif
