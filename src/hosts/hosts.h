/*
 * Several machines, each behind a helper process (hosts/link.h). Nothing here blocks, and there is
 * nothing to wait for but a time: the helpers note when each status came, and a view collects them
 * just before it shows them.
 */
#ifndef GPUTIME_HOSTS_HOSTS_H
#define GPUTIME_HOSTS_HOSTS_H

#include "hosts/link.h"
#include "hosts/vacancy.h"

struct host {
    struct link_plan plan;

    /* For the views, as of the last hosts_update(). */
    struct host_status status; /* the last; if the host is stale, so is each of its GPUs */
    struct vacancies vacancies;
    int64_t age; /* of the status; UNKNOWN if there has been none */
    bool is_stale;
    bool is_settled;     /* it has answered or failed, or has had time enough for that */
    struct error reason; /* why it is stale; printable */

    struct helper helper;
    struct buffer newest; /* a status that has yet to be read */
    int64_t connected_at, heard_at, read_at, read_at_unix;
    int64_t age_counted; /* how much of the age is in those of its GPUs */
    double least_delay;  /* from its clock to ours, on this connection */
    bool has_answered;   /* on this connection */
    struct error failure;
    unsigned failures; /* in a row */
};

struct hosts {
    struct host *items;
    size_t count;

    /* As of the last hosts_update(). */
    struct vacancies vacancies; /* of the hosts that are not stale */
    size_t stale_count, unsettled_count;
    int64_t update_due;   /* call hosts_update() by then, also without a refresh */
    int64_t clock_offset; /* from the monotonic clock to the time of day */
};

/* Reads the value of --hosts. The period is the view's. Connecting begins with the first update. */
bool hosts_open(struct hosts *hosts, const char *list, int64_t period, struct error *err);

/* Returns whether a host has settled, or has become stale or fresh. */
bool hosts_update(struct hosts *hosts);

/* Whether this machine has slept since the last update, which is then too old to be shown. */
bool hosts_have_slept(const struct hosts *hosts);

/* Tries the hosts that have failed again at the next update. */
void hosts_retry(struct hosts *hosts);
void hosts_close(struct hosts *hosts);

/* For a stale host: its age and the reason. The caller frees it. */
char *host_staleness(const struct host *host);

/* Its status, with the keys name, url, age_s, stale, error and free_gpus. */
void host_json(struct json *json, const struct host *host);

#endif
