/* The first page of `top --hosts`: a line for each machine, with the GPUs that are free. */
#ifndef GPUTIME_TOP_HOST_LIST_H
#define GPUTIME_TOP_HOST_LIST_H

#include "hosts/hosts.h"
#include "top/controls.h"
#include "top/screen.h"

/* Zero it and set the hosts. */
struct host_list {
    struct hosts *hosts;
    const struct host *chosen; /* or NULL */
    bool is_by_free, is_entered;

    /* As last drawn. */
    const struct host *order[MAX_HOSTS];
    int scroll, rows;
};

/* Returns false for a key that is left to the controls, as all are but Esc within a host. */
bool host_list_take(struct host_list *list, const struct controls *controls, struct key key);
void host_list_draw(struct host_list *list, struct screen *screen);

/* The same table as lines of text, with every host and reason. */
void host_list_plain(struct buffer *out, const struct text_style *style, struct hosts *hosts);

#endif
