/* What to tell the user about one destination's failures, so that a log has each of them once. */
#ifndef GPUTIME_EXPORT_PUSH_TROUBLE_H
#define GPUTIME_EXPORT_PUSH_TROUBLE_H

#include "base/error.h"

/* Readings are counted by the time that they cover. */
struct trouble {
    const char *destination;
    int64_t patience; /* before a failure is worth telling */
    int64_t waiting;  /* the owner adds what it hands over */

    int64_t dropped;   /* and not told yet */
    unsigned failures; /* since the last delivery */
    unsigned repeats;  /* of the cause, among them */
    unsigned causes_told;
    int64_t failing_since, quiet_until;
    struct error cause;
    bool cause_was_told;
};

void trouble_note_failure(struct trouble *trouble, const struct error *cause, int64_t now);
void trouble_settle(struct trouble *trouble, int64_t span, bool was_delivered);

/* Each gives a sentence that the caller frees, or NULL. The second is for the end. */
char *trouble_news(struct trouble *trouble, int64_t now);
char *trouble_account(const struct trouble *trouble);

#endif
