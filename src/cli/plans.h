/* The settings in the form in which the parts below cli/ take them. */
#ifndef GPUTIME_CLI_PLANS_H
#define GPUTIME_CLI_PLANS_H

#include "cli/options.h"
#include "serve/service.h"
#include "session/session.h"

/* A new plan that starts now. */
struct recorder_plan plan_recorder(const struct settings *settings, enum run_mode mode);

/* Fills in a zeroed session, for session_prepare(). */
const char *plan_ranks(const struct settings *settings); /* those to trace */
void plan_session(struct session *session, const struct settings *settings, enum run_mode mode);

/* These two check the options, and start nothing yet. Each takes a zeroed structure. */
bool plan_pusher(struct pusher *pusher, const struct settings *settings, struct error *err);
bool plan_service(struct service *service, const struct settings *settings, struct error *err);

#endif
