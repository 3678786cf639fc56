/* What the names of kernels, operators, annotations and calls say about them. */
#ifndef GPUTIME_PROFILE_MEANINGS_H
#define GPUTIME_PROFILE_MEANINGS_H

#include "base/buffer.h"
#include "model/profile.h"
#include "profile/trace.h"

struct meaning {
    bool is_known;
    uint8_t category;
    bool passes_category_on; /* to the operators and kernels within */
    uint8_t phase;           /* an enum automatic */
    bool is_collective;
    bool is_off_tensor_cores;
    bool is_with_host, is_pageable; /* of a copy */
    bool waits;                     /* the host waits for this call or copy to finish */
};

struct meaning meaning_of(const char *name, enum trace_kind kind);

/* Adds "reduce_kernel<sum_functor>" for a C++ signature of a thousand letters. */
void kernel_add_short_name(struct buffer *out, const char *name);

#endif
