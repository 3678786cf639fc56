#include "summary/exceptions.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "format/fields.h"

#define MOST_KEPT 64

/* Scripts try `python -c "import x"` and go on, so such a Python must be the last thing they do. */
#define LONGEST_EXIT_OF_SCRIPT (5 * SECOND)

void exceptions_take(struct exceptions *exceptions, const struct record *record)
{
    if (!record->exception.type)
        return;
    if (exceptions->count < MOST_KEPT)
        ARRAY_APPEND(exceptions->items, exceptions->count);
    struct kept_exception *kept = &exceptions->items[exceptions->count - 1];
    text_list_free(&kept->texts);
    kept->facts = fields_copy(record, &kept->texts).exception;
}

void exceptions_free(struct exceptions *exceptions)
{
    for (size_t i = 0; i < exceptions->count; i++)
        text_list_free(&exceptions->items[i].texts);
    free(exceptions->items);
}

const char *exception_sign_of_peer(const struct exception_record *exception)
{
    static const char *const signs[] = {
        "Connection closed by peer",  "Connection reset by peer",   "ncclRemoteError",
        "remote process exited",      "communicator was aborted",   "Watchdog caught collective",
        "waiting for recv operation", "waiting for send operation",
    };
    const char *text = exception->message ? exception->message : "";
    bool is_distributed = strstr(text, "gloo") || strstr(text, "NCCL") || strstr(text, "nccl") ||
                          text_starts_with(exception->type, "Dist");
    for (size_t i = 0; i < COUNT_OF(signs) && is_distributed; i++)
        if (strstr(text, signs[i]))
            return signs[i];
    return NULL;
}

bool exception_follows_peer(const struct exception_record *exception)
{
    return exception_sign_of_peer(exception) != NULL;
}

bool exception_is_fatal(const struct exception_record *exception, const struct end_record *end)
{
    int64_t longest = exception->uses_gputime == 1 ? LONGEST_DYING : LONGEST_EXIT_OF_SCRIPT;
    return end_is_failure(end) &&
           !(seconds_of(end->duration) - seconds_of(exception->time) >= seconds_of(longest));
}

/* 0 if it is no cause at all. */
static unsigned weight_of(const struct exception_record *exception, const struct end_record *end)
{
    bool is_fatal = exception_is_fatal(exception, end), uses_gputime = exception->uses_gputime == 1;
    if (!is_fatal && !uses_gputime)
        return 0;
    return 1 + 4U * is_fatal + 2U * uses_gputime + !exception_follows_peer(exception);
}

const struct kept_exception *exceptions_cause(const struct exceptions *exceptions,
                                              const struct end_record *end)
{
    const struct kept_exception *cause = NULL;
    unsigned most = 0;
    for (size_t i = 0; i < exceptions->count; i++) {
        const struct kept_exception *at = &exceptions->items[i];
        unsigned weight = weight_of(&at->facts, end);
        /* Of ranks, the first to fail; of programs that a script ran in turn, the last. */
        bool is_peer = cause && at->facts.uses_gputime == 1 && at->facts.rank != cause->facts.rank;
        if (weight > most ||
            (cause && weight == most && (at->facts.time < cause->facts.time) == is_peer)) {
            cause = at;
            most = weight;
        }
    }
    return cause;
}
