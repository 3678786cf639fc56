/*
 * What the helpers of a session need where they cannot be forked; see base/parcel.h. Each pointer
 * in these structures has its line in parcels.c.
 */
#ifndef GPUTIME_CLI_PARCELS_H
#define GPUTIME_CLI_PARCELS_H

#include "base/parcel.h"
#include "cli/options.h"

struct settings *parcel_settings(struct parcel *parcel, const struct settings *given);

/* For a struct session whose recorder has yet to start. */
void *parcel_session(struct parcel *parcel, void *context);

#endif
