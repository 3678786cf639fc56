/* The entries of --hosts: how to reach each machine, and what to call it. */
#ifndef GPUTIME_HOSTS_ADDRESS_H
#define GPUTIME_HOSTS_ADDRESS_H

#include "base/buffer.h"
#include "base/error.h"

#define MAX_HOSTS 256

/* It has no pointers, so that a helper process can be given it whole. */
struct host_address {
    char name[256]; /* for ssh, and for the views. That of a URL has neither scheme nor token. */
    char url[512];  /* of a dashboard, up to its last slash; empty for ssh */
    char token[256];
    bool token_is_in_list;
};

/* Entries are separated by commas or blanks, and repeats are dropped. The caller frees the array.
 */
bool host_addresses_parse(const char *list, struct host_address **addresses, size_t *count,
                          struct error *err);

#endif
