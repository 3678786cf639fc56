/* Gathers the devices' rows, one for each of the driver's samples, into batches. */
#ifndef GPUTIME_EXPORT_PUSH_DIGEST_H
#define GPUTIME_EXPORT_PUSH_DIGEST_H

#include "export/push/batch.h"
#include "model/record.h"

struct digest_plan {
    bool wants[METRIC_COUNT], wants_xids;
    int64_t interval; /* between batches */
    /* If not 0, cells have bins, and none crosses a multiple of this in Unix time. */
    int64_t slot;
};

/* Zeroed but for its plan, it is ready. */
struct digest {
    struct digest_plan plan;
    struct digest_gpu *gpus[4 * MAX_GPUS], *by_number[MAX_GPUS]; /* the first has instances too */
    size_t gpu_count;
    bool has_new_xid;
    struct buffer cells;
};

/* time_zero is the Unix time from which the record's times count. */
void digest_take(struct digest *digest, const struct record *record, int64_t time_zero);

/* Appends a batch with the head's times, and starts the next. False if there was no news. */
bool digest_finish(struct digest *digest, const struct batch *head, struct buffer *out);
void digest_free(struct digest *digest);

#endif
