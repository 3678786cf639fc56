/* Where each type of record keeps its times. */
#ifndef GPUTIME_MODEL_RECORD_TIMES_H
#define GPUTIME_MODEL_RECORD_TIMES_H

#include "model/record.h"

/* A moment has no end, and a description neither time. What they point to may be UNKNOWN. */
struct record_times {
    int64_t *start, *end;
};

static inline struct record_times record_times_of(struct record *record)
{
    switch (record->type) {
    case RECORD_ROW:
        return (struct record_times){&record->row.start, &record->row.end};
    case RECORD_SPAN:
        return (struct record_times){&record->span.start, &record->span.end};
    case RECORD_STAGE:
        return (struct record_times){&record->stage.start, &record->stage.end};
    case RECORD_END:
        return (struct record_times){&record->end.duration};
    case RECORD_EVENT:
        return (struct record_times){&record->event.time};
    case RECORD_MARK:
        return (struct record_times){&record->mark.time};
    case RECORD_PEAK:
        return (struct record_times){&record->peak.time};
    case RECORD_OOM:
        return (struct record_times){&record->oom.time};
    case RECORD_STACK:
        return (struct record_times){&record->stack.time};
    case RECORD_OPEN_PHASE:
        return (struct record_times){&record->open_phase.start};
    case RECORD_RECOMPILE:
        return (struct record_times){&record->recompile.time};
    case RECORD_EXCEPTION:
        return (struct record_times){&record->exception.time};
    case RECORD_HOLDER:
        return (struct record_times){&record->holder.time};
    case RECORD_PROFILE:
        return (struct record_times){&record->profile.time};
    case RECORD_PROFILE_NEWS:
        return (struct record_times){&record->profile_news.time};
    default:
        return (struct record_times){0};
    }
}

#endif
