#include "collect/probe/messages.h"

#include "collect/probe/log.h"
#include "collect/probe/rows.h"

static void send_mark(void *context, const void *item)
{
    const struct timeline *timeline = context;
    struct probe_message message;
    memcpy(&message, item, MESSAGE_SIZE(mark));
    struct record record;
    record.type = RECORD_MARK;
    record.mark = (struct mark_record){
        .time = timeline_time(timeline, message.time),
        .rank = message.rank,
        .pid = message.pid,
        .name = message.mark.name,
        .resident = known_or_not(message.mark.resident),
        .allocated = known_or_not(message.mark.allocated),
        .reserved = known_or_not(message.mark.reserved),
    };
    record_send(&timeline->sink, &record);
}

static void send_oom(void *context, const void *item)
{
    const struct timeline *timeline = context;
    const struct probe_message *message = item;
    const struct oom_message *oom = &message->oom;
    struct record record = {
        .type = RECORD_OOM,
        .oom = {.time = timeline_time(timeline, message->time),
                .rank = message->rank,
                .pid = message->pid,
                .step = known_or_not(oom->step),
                .gpu_uuid = text_or_null(oom->gpu_uuid),
                .phase = text_or_null(oom->phase),
                .stack = text_or_null(oom->stack),
                .request = known_or_not(oom->request),
                .allocated = known_or_not(oom->allocated),
                .reserved = known_or_not(oom->reserved),
                .free = known_or_not(oom->free),
                .limit = known_or_not(oom->limit)},
    };
    record_send(&timeline->sink, &record);
}

static void send_recompile(void *context, const void *item)
{
    const struct timeline *timeline = context;
    struct probe_message message;
    memcpy(&message, item, MESSAGE_SIZE(recompile));
    const struct recompile_message *recompile = &message.recompile;
    struct record record = {
        .type = RECORD_RECOMPILE,
        .recompile = {.time = timeline_time(timeline, message.time),
                      .rank = message.rank,
                      .step = known_or_not(recompile->step),
                      .file = text_or_null(recompile->file),
                      .function = text_or_null(recompile->function),
                      .reason = text_or_null(recompile->reason),
                      .line = known_or_not(recompile->line),
                      .is_over_limit = recompile->is_over_limit != 0},
    };
    record_send(&timeline->sink, &record);
}

static void send_exception(void *context, const void *item)
{
    const struct timeline *timeline = context;
    const struct probe_message *message = item;
    const struct exception_message *exception = &message->exception;
    struct record record = {
        .type = RECORD_EXCEPTION,
        .exception = {.time = timeline_time(timeline, message->time),
                      .rank = exception->rank < 0 ? message->rank : exception->rank,
                      .pid = message->pid,
                      .type = text_or_null(exception->type),
                      .message = text_or_null(exception->message),
                      .stack = text_or_null(exception->stack),
                      .uses_gputime = exception->uses_gputime != 0},
    };
    record_send(&timeline->sink, &record);
}

static void send_holders(void *context, const void *item)
{
    const struct timeline *timeline = context;
    struct probe_message message;
    memcpy(&message, item, MESSAGE_SIZE(holders));
    const struct holders_message *list = &message.holders;
    for (int64_t i = 0; i < MIN(list->count, MOST_HOLDERS); i++) {
        struct record record = {
            .type = RECORD_HOLDER,
            .holder = {.time = timeline_time(timeline, message.time),
                       .rank = message.rank,
                       .pid = message.pid,
                       .moment = known_or_not(list->moment),
                       .allocated = known_or_not(list->allocated),
                       .place = i,
                       .bytes = known_or_not(list->holders[i].bytes),
                       .line = known_or_not(list->holders[i].line),
                       .file = text_or_null(list->holders[i].file),
                       .function = text_or_null(list->holders[i].function),
                       .source = text_or_null(list->holders[i].source)},
        };
        record_send(&timeline->sink, &record);
    }
}

static void send_device_time(void *context, const void *item)
{
    const struct timeline *timeline = context;
    struct probe_message message;
    memcpy(&message, item, MESSAGE_SIZE(device_time));
    const struct device_time_message *time = &message.device_time;
    record_send(
        &timeline->sink,
        &(struct record){RECORD_DEVICE_TIME,
                         .device_time = {message.rank, known_or_not(time->kind), time->name,
                                         known_or_not(time->count), known_or_not(time->total),
                                         known_or_not(time->behind)}});
}

void messages_send_profile_news(const struct timeline *timeline,
                                const struct probe_message *message)
{
    const struct profile_message *news = &message->profile;
    record_send(
        &timeline->sink,
        &(struct record){RECORD_PROFILE_NEWS,
                         .profile_news = {timeline_time(timeline, message->time),
                                          known_or_not(news->ticket), message->rank, message->pid,
                                          known_or_not(news->news), text_or_null(news->text),
                                          known_or_not(news->step_after),
                                          known_or_not(news->is_slower)}});
}

const struct rate_limit_rule message_rules[LOG_COUNT] = {
    /* A mark takes about 60 bytes: 8 MB at first, and then 26 MB a day. */
    [LOG_MARKS] = {131072, 300, 60 * SECOND, MESSAGE_SIZE(mark), 1024, send_mark},
    [LOG_OOMS] = {256, 1, 60 * SECOND, MESSAGE_SIZE(oom), 16, send_oom},
    [LOG_RECOMPILES] = {1024, 1, 60 * SECOND, MESSAGE_SIZE(recompile), 16, send_recompile},
    [LOG_EXCEPTIONS] = {64, 1, 60 * SECOND, MESSAGE_SIZE(exception), 8, send_exception},
    [LOG_HOLDERS] = {512, 1, 60 * SECOND, MESSAGE_SIZE(holders), 16, send_holders},
    [LOG_DEVICE_TIMES] = {4096, 300, 60 * SECOND, MESSAGE_SIZE(device_time), 64, send_device_time},
};
