/* The exceptions that ended the job's Pythons, and which of them is the job's own failure. */
#ifndef GPUTIME_SUMMARY_EXCEPTIONS_H
#define GPUTIME_SUMMARY_EXCEPTIONS_H

#include "model/record.h"

/* A launcher takes this long, at worst, to bring the other ranks down. */
#define LONGEST_DYING (120 * SECOND)

struct kept_exception {
    struct exception_record facts;
    const char *hostname; /* only in a merged tally */
    struct text_list texts;
};

/* The first ones and the latest. A zeroed one is empty. */
struct exceptions {
    struct kept_exception *items;
    size_t count;
};

void exceptions_take(struct exceptions *exceptions, const struct record *record);
void exceptions_free(struct exceptions *exceptions);

/* Whether it only says that another rank has gone, or does not answer. */
bool exception_follows_peer(const struct exception_record *exception);

/* The fixed phrase in its message that says so, or NULL. */
const char *exception_sign_of_peer(const struct exception_record *exception);

/* Whether the job ended with a failure soon after it. */
bool exception_is_fatal(const struct exception_record *exception, const struct end_record *end);

/* The likeliest cause among them, or NULL. */
const struct kept_exception *exceptions_cause(const struct exceptions *exceptions,
                                              const struct end_record *end);

#endif
