/* The present, for programs. Keys are added, never renamed: see docs/reference/views.md. */
#ifndef GPUTIME_VIEW_DASHBOARD_STATUS_JSON_H
#define GPUTIME_VIEW_DASHBOARD_STATUS_JSON_H

#include "base/json.h"
#include "live/state.h"

/* now is in the state's own time. */
void status_json(struct json *json, const char *key, const struct state *state, int64_t now);

/* A command as one would type it, cut where no view has room; null if it is empty. */
void status_json_command(struct json *json, const struct text_list *command);

#endif
