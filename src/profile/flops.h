/* The floating-point operations of PyTorch's matrix products and convolutions, by their shapes. */
#ifndef GPUTIME_PROFILE_FLOPS_H
#define GPUTIME_PROFILE_FLOPS_H

#include "base/common.h"

#define MOST_INPUTS 11
#define MOST_DIMENSIONS 5

/* Of a tensor its sizes, and of another argument its numbers. True is 1. */
struct inputs {
    struct numbers {
        double items[MOST_DIMENSIONS];
        size_t count; /* 0 also if there are too many */
    } shapes[MOST_INPUTS], values[MOST_INPUTS];
};

/* Whether flops_of() knows the operator. */
bool flops_are_counted(const char *op);

/* 0 if the inputs do not tell. */
double flops_of(const char *op, const struct inputs *inputs);

#endif
