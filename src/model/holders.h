/* The source lines whose tensors hold an allocator's memory. */
#ifndef GPUTIME_MODEL_HOLDERS_H
#define GPUTIME_MODEL_HOLDERS_H

#define MOST_HOLDERS 16

/* The numbers are part of the recording format. */
enum holding {
    HOLDING_AT_PEAK = 1, /* the highest moment that the hooks have looked into */
    HOLDING_AT_OOM = 2,  /* the process's latest */
    HOLDING_MORE = 3,    /* what one step left behind, and was still there some steps later */
};

#endif
