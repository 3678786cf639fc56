/* Sorts what ssh prints into the statuses of the gputime behind it, and the reason for its end. */
#ifndef GPUTIME_HOSTS_SSH_OUTPUT_H
#define GPUTIME_HOSTS_SSH_OUTPUT_H

#include "hosts/link.h"

/* A zeroed one is ready. */
struct ssh_output {
    struct buffer unread; /* the caller appends to it */
    struct buffer status; /* the newest, until the caller empties it */
    char remark[300];     /* the last other line since a status */
    bool has_had_status;
};

/* Takes the whole lines of unread. Returns false if what is left is too long for a line. */
bool ssh_output_take(struct ssh_output *output);

/* Why ssh has ended with that exit code, and what to do about it. */
enum link_message ssh_output_explain(const struct ssh_output *output, const char *name,
                                     int64_t code, struct error *err);

#endif
