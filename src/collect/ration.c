#include "collect/ration.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct ration ration_start(const struct ration_rule *rule, void *context, int64_t now)
{
    return (struct ration){.rule = rule,
                           .context = context,
                           .left = rule->at_first,
                           .stretch_due = now + rule->stretch_period};
}

static char *waiting_item(const struct ration *ration, size_t age)
{
    const struct ration_rule *rule = ration->rule;
    return ration->waiting + (ration->oldest + age) % rule->most_waiting * rule->item_size;
}

static void drop_oldest(struct ration *ration, size_t count)
{
    ration->oldest += count;
    ration->waiting_count -= count;
    ration->dropped += (int64_t)count;
}

void ration_add(struct ration *ration, const void *item, int64_t now)
{
    const struct ration_rule *rule = ration->rule;
    if (now >= ration->stretch_due) {
        int64_t periods = (now - ration->stretch_due) / rule->stretch_period + 1;
        ration->left = MIN(ration->left + periods * rule->stretch, rule->at_first);
        ration->stretch_due += periods * rule->stretch_period;
    }
    if (ration->left > 0) {
        /* So that what is sent stays in order. */
        drop_oldest(ration, ration->waiting_count);
        ration->left--;
        rule->send(ration->context, item);
        return;
    }
    if (!ration->waiting)
        ration->waiting = alloc_zeroed(rule->most_waiting * rule->item_size);
    if (ration->waiting_count == rule->most_waiting)
        drop_oldest(ration, 1);
    memcpy(waiting_item(ration, ration->waiting_count++), item, rule->item_size);
}

static void send_waiting(struct ration *ration)
{
    for (size_t age = 0; age < ration->waiting_count; age++)
        ration->rule->send(ration->context, waiting_item(ration, age));
    ration->left -= (int64_t)ration->waiting_count;
    ration->waiting_count = 0;
}

void ration_catch_up(struct ration *ration)
{
    if (ration->left > -2 * (int64_t)ration->rule->most_waiting)
        send_waiting(ration);
}

void ration_finish(struct ration *ration)
{
    send_waiting(ration);
    free(ration->waiting);
    ration->waiting = NULL;
}
