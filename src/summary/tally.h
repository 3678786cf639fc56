/*
 * One pass over a run's records, in bounded memory. The tally only adds up, so it can take the
 * records of a run that is still going on; summary.h computes the conclusions at any moment.
 */
#ifndef GPUTIME_SUMMARY_TALLY_H
#define GPUTIME_SUMMARY_TALLY_H

#include "summary/evidence.h"
#include "summary/exceptions.h"
#include "summary/probe_tally.h"
#include "summary/profiles.h"
#include "summary/recompiles.h"
#include "summary/stages.h"

#define MAX_TALLIED_PROCESSES 256
#define MAX_TALLIED_EVENTS 256

struct process_tally {
    struct process_record facts;
    struct statistic memory, utilization;
};

struct event_tally {
    struct event_record first;
    int64_t count; /* of the same Xid on the same GPU */
};

struct tally {
    bool has_run, has_end;
    struct run_record run;
    struct end_record end;
    int64_t newest_time;

    struct gpu_catalog catalog; /* each device's data is its gpu_tally; empty in a merged tally */
    struct gpu_tally *gpus[MAX_GPUS]; /* by number; NULL where there is none */
    struct statistic host[METRIC_COUNT];
    double unlisted_peak;

    struct process_tally *processes;
    size_t process_count;
    struct event_tally *events;
    size_t event_count;
    struct probe_tally probes;
    struct recompiles recompiles; /* empty in a merged tally, like the next */
    struct stages stages;
    struct exceptions exceptions;
    struct profiles profiles;
    int64_t oom_gpu; /* the number of the GPU of the latest OOM, or NOBODY */
    struct loop loop;
    struct stretches stretches;
    struct evidence evidence;
    struct text_list texts; /* owns what the records above point to */

    /* What only the reader of the file can know. */
    bool is_damaged, is_running;
};

void tally_start(struct tally *tally);

/* A record sink, whose context is the tally. */
void tally_take(void *context, const struct record *record);
void tally_free(struct tally *tally);

/* An id of NULL stands for any. */
bool tally_has_event(const struct tally *tally, enum event_kind kind, const char *id);

/* NULL if there is no GPU of that number. */
static inline struct gpu_tally *tally_gpu(const struct tally *tally, int64_t number)
{
    return (uint64_t)number < MAX_GPUS ? tally->gpus[number] : NULL;
}

/*
 * What a process on that GPU had to fit into: the instance that it was listed on, or else the job's
 * only one there, or else the GPU itself. NULL if there is no such GPU.
 */
const struct gpu_tally *tally_device_of(const struct tally *tally, int64_t gpu_number, int64_t pid);

/* Why a recording covers only part of its run, to follow its name; NULL if it is whole. */
const char *recording_flaw(const struct tally *tally);

#endif
