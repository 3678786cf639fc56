/* The messages of the channel's logs that become records as they are, and how many of them may. */
#ifndef GPUTIME_COLLECT_PROBE_MESSAGES_H
#define GPUTIME_COLLECT_PROBE_MESSAGES_H

#include "collect/probe/log.h"
#include "collect/probe/rate_limit.h"
#include "model/channel.h"
#include "series/timeline.h"

/* Each takes a struct probe_message, with the timeline as its context. Other logs have no send. */
extern const struct rate_limit_rule message_rules[LOG_COUNT];

void messages_send_profile_news(const struct timeline *timeline,
                                const struct probe_message *message);

#endif
