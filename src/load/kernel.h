/* A kernel that keeps every SM working for a given time. It lives as long as the context. */
#ifndef GPUTIME_LOAD_KERNEL_H
#define GPUTIME_LOAD_KERNEL_H

#include "base/error.h"

struct kernel {
    struct cuda_function *function;
    int blocks;
};

/* Both act on the thread's current context. A launch only joins the queue. */
bool kernel_compile(struct kernel *kernel, int device, struct error *err);
bool kernel_launch(const struct kernel *kernel, int64_t length, struct error *err);

#endif
