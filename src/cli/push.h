/* What `run`, `serve` and `agent` share for --cloudwatch and --otlp. */
#ifndef GPUTIME_CLI_PUSH_H
#define GPUTIME_CLI_PUSH_H

#include "cli/options.h"
#include "export/push/pusher.h"

/* How long the end may wait for the last push, where no job's exit does. */
#define LAST_PUSH_TIME (5 * SECOND)

/* Checks the options. The pusher then speaks through push_say(), unless that is changed. */
bool push_prepare(struct pusher *pusher, const struct settings *settings, struct error *err);

void push_add_line(struct buffer *out, const char *sentence);

/* On standard error, unless that would mean waiting. */
void push_say(void *unused, const char *sentence);

#endif
