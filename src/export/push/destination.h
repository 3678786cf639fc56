/* A place that readings are pushed to. All but plan() runs in its sender, and may block. */
#ifndef GPUTIME_EXPORT_PUSH_DESTINATION_H
#define GPUTIME_EXPORT_PUSH_DESTINATION_H

#include "base/error.h"
#include "export/push/digest.h"

/* The user's options, and who pushes. Texts are NULL where absent. */
struct push_options {
    bool cloudwatch, otlp;
    const char *gpumon_log;
    int64_t interval; /* 0 for the default */
    const char *name_space, *region, *storage_resolution;
    struct text_list dimensions, metrics;
    const char *run_id;
};

enum delivery_kind { DELIVERY_DONE, DELIVERY_TRY_AGAIN, DELIVERY_REFUSED };

struct delivery {
    enum delivery_kind kind;
    int64_t least_wait; /* that the other side asks for */
    /* Never a secret, and so never the other side's own prose, which may quote the request. */
    struct error cause;
};

struct bodies {
    struct buffer *items;
    size_t count;
};

struct destination {
    const char *name, *process_name;
    /* Checks the options, and may change the plan's default interval. */
    bool (*plan)(const struct push_options *options, struct digest_plan *plan, struct error *err);
    /* Before each attempt. On success, words says where the readings go. */
    bool (*prepare)(const struct push_options *options, struct error *words);
    void (*encode)(const struct batch *batch, struct bodies *bodies);
    void (*send)(const struct buffer *body, struct delivery *delivery);
};

extern const struct destination destination_cloudwatch, destination_otlp, destination_gpumon_log;

#endif
