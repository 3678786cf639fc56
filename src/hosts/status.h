/*
 * What another machine says of its present: the object of `top --json` and of /api/status.
 *
 * It is untrusted. Reading keeps only the known keys with values of the right kind, cuts texts and
 * makes them printable, and refuses lists that are too long.
 */
#ifndef GPUTIME_HOSTS_STATUS_H
#define GPUTIME_HOSTS_STATUS_H

#include "base/error.h"
#include "base/json.h"
#include "base/slice.h"
#include "model/gpu_catalog.h"

#define LARGEST_STATUS (1 * MIB)
#define MOST_STATUS_PROCESSES 4096

/* Throughout, a double is NAN and a text NULL where unknown. */
struct status_list {
    void *items;
    size_t count;
    bool is_known;
};

#define FOR_EACH_LISTED(type, item, list) \
    for (struct type * (item) = (list).items; \
         (item) && (item) < (struct type *)(list).items + (list).count; (item)++)

/* Whether a new job could have a GPU or a MIG instance to itself. See hosts/vacancy.h. */
enum vacancy { VACANCY_UNKNOWN, VACANCY_TAKEN, VACANCY_FREE };

struct status_process {
    double pid, memory, utilization;
    char *mig_uuid, *user, *command;
};

struct status_instance {
    double index, gpu_instance, compute_instance, memory, memory_total, utilization;
    char *uuid, *profile;
    enum vacancy vacancy;
};

struct status_gpu {
    double index, age, memory, memory_total, utilization, power, power_limit, temperature;
    char *uuid, *name, *vendor;
    bool is_stale, has_unified_memory, utilization_is_estimate;
    struct status_list processes, instances;
    enum vacancy vacancy;
};

struct status_problem {
    double gpu, time;
    char *id, *message;
};

struct status_machine {
    double cpu, memory, memory_total;
};

struct host_status {
    double schema, time;
    char *hostname;
    struct status_list gpus, problems;
    struct status_machine machine;
};

/* Both have an index, or the status was refused. The instance may be NULL. */
static inline struct device_id status_device(const struct status_gpu *gpu,
                                             const struct status_instance *instance)
{
    return (struct device_id){nearest_integer(gpu->index),
                              instance ? nearest_integer(instance->index) : UNKNOWN};
}

/* A status in which all is unknown. */
struct host_status host_status_empty(void);

/* Leaves the status as it was on failure, and otherwise frees what it held. */
bool host_status_read(struct host_status *status, struct slice text, struct error *err);
void host_status_free(struct host_status *status);

/* Adds the keys to an open object, with "free" for each GPU and instance. */
void host_status_write(struct json *json, const struct host_status *status);

#endif
