/* Numbers for names, from 1 in the order in which the names of each kind turn up. */
#ifndef GPUTIME_VIEW_REPORT_STAND_INS_H
#define GPUTIME_VIEW_REPORT_STAND_INS_H

#include "base/common.h"

/* A zeroed one is empty. It is a hash table, since every mark may have a name of its own. */
struct stand_ins {
    struct stand_in *slots;
    size_t count, room;
};

size_t stand_ins_number(struct stand_ins *all, const char *kind, const char *name);
void stand_ins_free(struct stand_ins *all);

#endif
