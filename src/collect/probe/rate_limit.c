#include "collect/probe/rate_limit.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct rate_limit rate_limit_start(const struct rate_limit_rule *rule, void *context, int64_t now)
{
    return (struct rate_limit){.rule = rule,
                               .context = context,
                               .left = rule->at_first,
                               .refill_due = now + rule->refill_period};
}

static char *waiting_item(const struct rate_limit *limit, size_t age)
{
    const struct rate_limit_rule *rule = limit->rule;
    return limit->waiting + (limit->oldest + age) % rule->most_waiting * rule->item_size;
}

static void drop_oldest(struct rate_limit *limit, size_t count)
{
    limit->oldest += count;
    limit->waiting_count -= count;
    limit->dropped += (int64_t)count;
}

void rate_limit_add(struct rate_limit *limit, const void *item, int64_t now)
{
    const struct rate_limit_rule *rule = limit->rule;
    if (now >= limit->refill_due) {
        int64_t periods = (now - limit->refill_due) / rule->refill_period + 1;
        limit->left = MIN(limit->left + periods * rule->refill, rule->at_first);
        limit->refill_due += periods * rule->refill_period;
    }
    if (limit->left > 0 || limit->after_moment > 0) {
        limit->after_moment -= limit->after_moment > 0;
        /* So that what is sent stays in order. */
        drop_oldest(limit, limit->waiting_count);
        limit->left--;
        rule->send(limit->context, item);
        return;
    }
    if (!limit->waiting)
        limit->waiting = alloc_zeroed(rule->most_waiting * rule->item_size);
    if (limit->waiting_count == rule->most_waiting)
        drop_oldest(limit, 1);
    memcpy(waiting_item(limit, limit->waiting_count++), item, rule->item_size);
}

static void send_waiting(struct rate_limit *limit)
{
    for (size_t age = 0; age < limit->waiting_count; age++)
        limit->rule->send(limit->context, waiting_item(limit, age));
    limit->left -= (int64_t)limit->waiting_count;
    limit->waiting_count = 0;
}

void rate_limit_catch_up(struct rate_limit *limit)
{
    if (limit->left <= -2 * (int64_t)limit->rule->most_waiting)
        return;
    send_waiting(limit);
    limit->after_moment = limit->rule->most_waiting / 8;
}

void rate_limit_finish(struct rate_limit *limit)
{
    send_waiting(limit);
    free(limit->waiting);
    limit->waiting = NULL;
}
