#include "export/push/trouble.h"

#include <string.h>

#include "base/buffer.h"
#include "base/units.h"

/* Fewer are the ordinary retries of any client. */
#define FAILURES_WORTH_TELLING 3

/* Who mends one cause must hear of the next, but one outage must not fill a log. */
#define MOST_CAUSES_TOLD 3

/* An endpoint that keeps coming and going is told of only this often. */
#define QUIET_TIME (3600 * SECOND)

void trouble_note_failure(struct trouble *trouble, const struct error *cause, int64_t now)
{
    bool is_same = strcmp(trouble->cause.text, cause->text) == 0;
    trouble->repeats = is_same && trouble->failures > 0 ? trouble->repeats + 1 : 1;
    if (trouble->failures++ == 0)
        trouble->failing_since = now;
    trouble->cause_was_told &= is_same;
    trouble->cause = *cause;
}

void trouble_settle(struct trouble *trouble, int64_t span, bool was_delivered)
{
    trouble->waiting -= span;
    if (was_delivered)
        trouble->failures = 0;
    else
        trouble->dropped += span;
}

char *trouble_account(const struct trouble *trouble)
{
    if (trouble->dropped == 0)
        return NULL;
    return text_format("Dropped %s of readings for %s%s%s.",
                       units_duration(seconds_of(trouble->dropped)).text, trouble->destination,
                       trouble->cause_was_told ? "" : ": ",
                       trouble->cause_was_told ? "" : trouble->cause.text);
}

static bool is_worth_telling(const struct trouble *trouble, int64_t now)
{
    if (trouble->causes_told > 0)
        return !trouble->cause_was_told && trouble->repeats >= FAILURES_WORTH_TELLING &&
               trouble->causes_told < MOST_CAUSES_TOLD;
    return now >= MAX(trouble->quiet_until, trouble->failing_since + trouble->patience) &&
           (trouble->failures >= FAILURES_WORTH_TELLING || trouble->dropped > 0);
}

static char *tell_failure(struct trouble *trouble, int64_t now)
{
    if (!is_worth_telling(trouble, now))
        return NULL;
    trouble->causes_told++;
    trouble->cause_was_told = true;
    trouble->quiet_until = now + QUIET_TIME;
    return text_format("Cannot push to %s: %s.", trouble->destination, trouble->cause.text);
}

char *trouble_news(struct trouble *trouble, int64_t now)
{
    if (trouble->failures > 0)
        return tell_failure(trouble, now);
    if (trouble->causes_told > 0 && trouble->waiting > 0)
        return NULL;
    char *sentence = NULL;
    if (trouble->causes_told > 0) {
        sentence = text_format("Pushing to %s works again; %s%s dropped.", trouble->destination,
                               trouble->dropped ? units_duration(seconds_of(trouble->dropped)).text
                                                : "nothing",
                               trouble->dropped ? " of readings were" : " was");
    } else if (trouble->dropped > 0 && now >= trouble->quiet_until) {
        sentence = trouble_account(trouble);
        trouble->quiet_until = now + QUIET_TIME;
    }
    if (sentence) {
        trouble->dropped = 0;
        trouble->causes_told = 0;
        trouble->cause_was_told = false;
    }
    return sentence;
}
