/* Work on files, done on a thread because a stalled file system may never let it return. */
#ifndef GPUTIME_RECORD_ERRAND_H
#define GPUTIME_RECORD_ERRAND_H

#include <stdatomic.h>

#include "base/common.h"

/* It and its context must stay in place for as long as the work goes on. */
struct errand {
    void (*run)(void *context);
    void *context;
    struct os_thread *thread;
    atomic_bool is_done;
};

/* False if there is no thread to be had; then nothing has run. */
bool errand_start(struct errand *errand, void (*run)(void *context), void *context);

/* Whether the work was done by the deadline, which may be NEVER. */
bool errand_await(struct errand *errand, int64_t deadline);

#endif
