#include "record/relay.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "os/os.h"
#include "record/fields.h"

#define BATCHES 8
#define BATCH_SIZE (128 * KIB)
#define ROW_HEAD_SIZE offsetof(struct record, row.points)

/*
 * A batch is a sequence of records. A row stops after its last point, and the sink reads it where
 * it lies. A record with texts, which do not outlast the source's call, travels in its encoding.
 */
struct encoded_head {
    enum record_type type;
    size_t size;
};

struct taker {
    const struct record_sink *sink;
    const struct buffer *batches;
    struct os_thread *thread; /* NULL if it takes its records straight from the source */
    struct os_counter *full, *empty;
};

struct relay {
    struct taker *takers;
    size_t count, threads;
    struct buffer batches[BATCHES], *filling;
    size_t sent;
};

static size_t plain_size(const struct record *record)
{
    if (record->type == RECORD_ROW)
        return ROW_HEAD_SIZE + record->row.count * sizeof(struct point);
    return record->type == RECORD_SPAN ? offsetof(struct record, span) + sizeof record->span : 0;
}

static size_t padded(size_t size)
{
    return size + -size % _Alignof(struct record);
}

static void begin_batch(struct relay *relay)
{
    for (size_t i = 0; i < relay->threads; i++)
        os_counter_take(relay->takers[i].empty);
    relay->filling = &relay->batches[relay->sent % BATCHES];
    relay->filling->size = 0;
    buffer_reserve(relay->filling, BATCH_SIZE + sizeof(struct record));
}

/* An empty batch is the end. */
static void send_batch(struct relay *relay)
{
    for (size_t i = 0; i < relay->threads; i++)
        os_counter_give(relay->takers[i].full);
    relay->sent++;
}

static void add_encoded(struct buffer *batch, const struct record *record)
{
    size_t head_at = batch->size;
    buffer_add_repeated(batch, 0, sizeof(struct encoded_head));
    fields_encode(batch, record);
    struct encoded_head head = {record->type, batch->size - head_at - sizeof head};
    memcpy(batch->data + head_at, &head, sizeof head);
    buffer_add_repeated(batch, 0, padded(head.size) - head.size);
}

static void take(void *context, const struct record *record)
{
    struct relay *relay = context;
    for (size_t i = relay->threads; i < relay->count; i++)
        record_send(relay->takers[i].sink, record);
    if (relay->threads == 0)
        return;

    struct buffer *batch = relay->filling;
    size_t size = plain_size(record);
    if (size > 0) {
        memcpy(batch->data + batch->size, record, size);
        batch->size += size;
    } else {
        add_encoded(batch, record);
    }
    if (batch->size >= BATCH_SIZE) {
        send_batch(relay);
        begin_batch(relay);
    }
}

static void deliver(const struct buffer *batch, const struct record_sink *sink)
{
    for (const char *at = batch->data, *end = at + batch->size; at < end;) {
        const struct record *record = (const void *)at;
        size_t size = plain_size(record);
        if (size > 0) {
            record_send(sink, record);
        } else {
            struct encoded_head head;
            memcpy(&head, at, sizeof head);
            const unsigned char *payload = (const unsigned char *)at + sizeof head;
            fields_decode(head.type, (struct cursor){payload, payload + head.size}, sink);
            size = sizeof head + padded(head.size);
        }
        at += size;
    }
}

static void take_batches(void *context)
{
    const struct taker *taker = context;
    for (size_t taken = 0;; taken++) {
        os_counter_take(taker->full);
        if (taker->batches[taken % BATCHES].size == 0)
            return;
        deliver(&taker->batches[taken % BATCHES], taker->sink);
        os_counter_give(taker->empty);
    }
}

void relay_run(relay_source *source, void *context, const struct record_sink *sinks, size_t count,
               bool wants_threads)
{
    struct relay relay = {alloc_zeroed(count * sizeof *relay.takers), count};
    for (size_t i = 0; i < count; i++) {
        struct taker *taker = &relay.takers[i];
        *taker = (struct taker){&sinks[i], relay.batches, NULL, os_counter_new(0),
                                os_counter_new(BATCHES)};
        if (wants_threads && relay.threads == i)
            taker->thread = os_thread_start(take_batches, taker);
        relay.threads += taker->thread != NULL;
    }
    begin_batch(&relay);
    source(context, &(struct record_sink){take, &relay});
    if (relay.filling->size > 0) {
        send_batch(&relay);
        begin_batch(&relay);
    }
    send_batch(&relay);

    for (size_t i = 0; i < count; i++) {
        os_thread_join(relay.takers[i].thread);
        os_counter_free(relay.takers[i].full);
        os_counter_free(relay.takers[i].empty);
    }
    for (size_t i = 0; i < BATCHES; i++)
        buffer_free(&relay.batches[i]);
    free(relay.takers);
}
