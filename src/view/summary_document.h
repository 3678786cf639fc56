/* Shared between the files that write the summary's JSON. */
#ifndef GPUTIME_VIEW_SUMMARY_DOCUMENT_H
#define GPUTIME_VIEW_SUMMARY_DOCUMENT_H

#include "view/summary_json.h"

struct document {
    struct json *json;
    const struct summary *summary;
    char path[96]; /* of the object being written, for the list of estimates */
    struct text_list estimated;
};

void document_put(struct document *document, const char *key, struct measure measure, int decimals);
void document_put_maybe(struct json *json, const char *key, bool is_known, bool value);

/* A time of the run, as Unix seconds. */
void document_put_time(const struct document *document, const char *key, int64_t time);

/* training_json.c: the keys for what the probes saw. */
void document_put_training(struct document *document);

/* instances_json.c */
void document_put_instances(struct document *document, const struct gpu_summary *gpu);

#endif
