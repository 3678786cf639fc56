/*
 * The memory through which a job's probes (lib/) talk to the recorder. A job may be linked against
 * another release's library, so any change to this layout needs a new CHANNEL_VERSION.
 *
 * There are no locks. The job reads only the run's identity and the requests for a profile. The
 * recorder copies a value before it checks it. Pages take RAM only once they are written. Address
 * space may be limited too, so a process maps only the head, and the lanes and pages of logs that
 * it uses.
 *
 * - A *lane* is the part that belongs to one thread with phases or steps. It has running totals,
 *   which stay right however fast the thread goes, and a ring of the latest spans. A *span* is one
 *   run of a phase, or one step.
 * - Rarer messages go into *logs*, which all threads share. A log never overwrites its first
 *   messages, and keeps the later ones in a ring.
 */
#ifndef GPUTIME_MODEL_CHANNEL_H
#define GPUTIME_MODEL_CHANNEL_H

#include <stdatomic.h>
#include <string.h>

#include "model/hash.h"
#include "model/holders.h"
#include "model/profile.h"

/* Paths, separated by colons: one for each recorder around the job. */
#define CHANNEL_VARIABLE "GPUTIME_CHANNEL"
#define CHANNEL_NAME "gputime-channel"
#define STACK_FILE_NAME "gputime-stack"
#define CHANNEL_MAGIC UINT64_C(0x656D697475706789)
#define CHANNEL_VERSION 3

#define CHANNEL_PAGE ((size_t)65536) /* the largest page size in use */
#define NAME_SIZE 201                /* with its NUL */
#define LANE_COUNT 512
#define LANE_NAMES 1024
#define LANE_DEPTH 64
#define LANE_SPANS 4096

/* ---- Lanes ---- */

/* Times are monotonic. Throughout the channel, a negative number is unknown. */
struct lane_span {
    int32_t name; /* in the lane's totals */
    int32_t thread;
    int64_t start, end;
    int64_t allocated_before, reserved_before, allocated_after, reserved_after;
};

struct lane_total {
    _Atomic int64_t count, time;
    _Atomic int64_t peak, peak_at_most; /* of a phase's allocated bytes */
    int64_t kind;
    char name[NAME_SIZE];
};

/* What one kind of steps has beyond its total. */
struct lane_steps {
    _Atomic int64_t amounts[STEP_AMOUNTS];
    _Atomic int64_t unknown, batch_size;
    _Atomic int64_t left_out;    /* steps that a profile has slowed, which have no span */
    _Atomic int64_t startup_end; /* the first step's end, less the training and pauses so far */
    _Atomic int64_t first_amounts[STEP_AMOUNTS], first_end; /* the first step has no span */
    _Atomic int64_t last_end;
};

struct lane {
    _Atomic uint64_t magic; /* set last */
    _Atomic int64_t rank;
    _Atomic int64_t name_count, span_count, depth;
    _Atomic int64_t unnamed, unbalanced; /* phases beyond the names' limit; without an end */
    struct {
        _Atomic int64_t name, start;
    } open[LANE_DEPTH];
    struct lane_steps steps[STEPS_BATCH + 1]; /* by kind */
    struct lane_total totals[LANE_NAMES];
    struct lane_span spans[LANE_SPANS];
};

/* ---- Logs ---- */

struct message_head {
    _Atomic uint64_t stamp; /* its place in the log plus one; set last */
    uint32_t check, size;   /* of the message, without the unused end of its last text */
    int64_t time;
    int32_t pid, rank;
};

struct mark_message {
    int64_t resident, allocated, reserved;
    char name[NAME_SIZE];
};

/* ALLOCATOR_IS_BASELINE: the levels were there before the recording began. */
enum { ALLOCATOR_IS_LAST = 1, ALLOCATOR_SPLIT_IS_ESTIMATE = 2, ALLOCATOR_IS_BASELINE = 4 };

/* One device's allocator in one process, since the message before. Texts may be empty. */
struct allocator_message {
    int64_t device, flags;
    int64_t allocated_low, allocated_high; /* both were certainly reached */
    int64_t allocated_at_most;             /* the allocator's own peak counter */
    int64_t reserved_low, reserved_high, reserved_at_most;
    int64_t retries; /* new ones */
    /* These and phase describe the moment of allocated_high. */
    int64_t step, parameters, gradients, optimizer_state;
    char framework[48], backend[24], gpu_uuid[48];
    char phase[NAME_SIZE];
};

struct oom_message {
    int64_t request, allocated, reserved, free, limit, step;
    char gpu_uuid[48];
    char phase[NAME_SIZE];
    char stack[7800];
};

/* torch.compile is about to compile a function again. */
struct recompile_message {
    int64_t step, line;
    int64_t is_over_limit; /* so the function runs uncompiled from now on */
    char file[200], function[100];
    char reason[600];
};

/* The one that ends a Python. */
struct exception_message {
    int64_t rank;         /* unknown unless the exception is a child's, which was passed on */
    int64_t uses_gputime; /* the process has imported a framework, or called gputime */
    char type[100], message[2000];
    char stack[6000];
};

struct holders_message {
    int64_t moment; /* an enum holding */
    int64_t allocated, count;
    struct {
        int64_t bytes, line;
        char file[200], function[80], source[160]; /* empty for the memory that has no line */
    } holders[MOST_HOLDERS];
    char no_text[1];
};

/* As in struct profile_news_record. */
struct profile_message {
    int64_t recorder; /* the id of the channel that has the request */
    int64_t ticket, news, step_after, is_slower;
    char text[900];
};

/* As in struct device_time_record. */
struct device_time_message {
    int64_t kind, count, total, behind;
    char name[NAME_SIZE];
};

/* The process calls exit(). */
struct exit_message {
    int64_t code;
    char no_text[1];
};

/* Something that the user should know about the hooks. */
struct notice_message {
    char id[32];
    char text[440];
};

/* id, message, its last text, slot size, slots that are never overwritten, slots of the ring */
#define LOGS(X) \
    X(MARKS, mark_message, name, 256, 131072, 4096) \
    X(ALLOCATORS, allocator_message, phase, 512, 0, 1024) \
    X(OOMS, oom_message, stack, 8192, 256, 64) \
    X(NOTICES, notice_message, text, 512, 64, 64) \
    X(RECOMPILES, recompile_message, reason, 1024, 64, 64) \
    X(EXCEPTIONS, exception_message, stack, 8192, 32, 32) \
    X(EXITS, exit_message, no_text, 64, 0, 1024) \
    X(HOLDERS, holders_message, no_text, 8192, 0, 64) \
    X(PROFILES, profile_message, text, 1024, 0, 256) \
    X(DEVICE_TIMES, device_time_message, name, 512, 0, 1024)

/* The NUL of the last text is not sent. */
#define LONGEST(message, last) \
    (offsetof(struct message, last) + sizeof((struct message *)0)->last - 1)

enum log_id {
#define X(id, ...) LOG_##id,
    LOGS(X)
#undef X
        LOG_COUNT
};

/* ---- The whole ---- */

#define CHECK_IN_SLOTS 65536

/* Each process that takes a step before the time is up answers it, once. */
struct profile_request {
    _Atomic int64_t ticket; /* 0 without a request; set last */
    _Atomic int64_t until;
    char ranks[RANKS_SIZE]; /* "all", or such as "0,2-3" */
};

/* For gputime.current(). Empty until the recorder has a file, or knows that it gets none. */
struct run_identity {
    _Atomic char is_set;
    unsigned char has_peers; /* the job has a recording for each rank or node */
    char id[30], path[4064];
};

enum { REQUEST_EARLY, REQUEST_NOW, REQUEST_KINDS };

static inline void profile_request_post(struct profile_request *request, int64_t ticket,
                                        const char *ranks, int64_t until)
{
    memset(request->ranks, 0, sizeof request->ranks);
    memcpy(request->ranks, ranks, MIN(strlen(ranks), sizeof request->ranks - 1));
    request->until = until;
    request->ticket = ticket;
}

struct channel {
    union {
        struct {
            /* These three never move, so that another version's library can say that it came. */
            uint64_t magic, version;
            _Atomic uint64_t other_version;

            _Atomic int64_t is_closed;
            _Atomic int64_t laneless; /* phases and steps of threads that found no lane */
            _Atomic uint64_t log_length[LOG_COUNT];
            _Atomic int32_t lane_owner[LANE_COUNT]; /* a PID, or 0 */
            int64_t id;
            struct profile_request requests[REQUEST_KINDS];
        };
        struct {
            char first_page[CHANNEL_PAGE - sizeof(struct run_identity)];
            struct run_identity identity;
        };
    };

    /* Each Python *checks in*: it writes its hooks' state here, at its PID modulo the size. */
    _Atomic unsigned char checked_in[CHECK_IN_SLOTS];

#define X(id, message, last, size, kept, ring) unsigned char message##s[(kept) + (ring)][size];
    LOGS(X)
#undef X
    union {
        struct lane lane;
        char pages[8 * CHANNEL_PAGE];
    } lanes[LANE_COUNT];
};

/* The head: the only part that is sure to be mapped behind a pointer to a channel. */
#define CHANNEL_HEAD_SIZE offsetof(struct channel, mark_messages)
#define LANE_SIZE sizeof((struct channel *)0)->lanes[0]

static inline size_t lane_offset(size_t index)
{
    return offsetof(struct channel, lanes) + index * LANE_SIZE;
}

_Static_assert(offsetof(struct channel, checked_in) == 65536, "the Python hooks write there");
_Static_assert(offsetof(struct channel, identity) == 61440, "gputime.current() reads there");
_Static_assert(sizeof(struct lane) <= 8 * CHANNEL_PAGE &&
                   offsetof(struct channel, lanes) % CHANNEL_PAGE == 0,
               "a lane is emptied by discarding its pages");

#define X(id, message, last, size, kept, ring) \
    _Static_assert(sizeof(struct message_head) + LONGEST(message, last) <= (size) && \
                       CHANNEL_PAGE % (size) == 0, \
                   #message);
LOGS(X)
#undef X

struct log_shape {
    size_t offset, slot_size, message_size;
    uint64_t kept, ring;
};

static inline struct log_shape log_shape(enum log_id log)
{
    static const struct log_shape shapes[LOG_COUNT] = {
#define X(id, message, last, size, kept, ring) \
    {offsetof(struct channel, message##s), size, LONGEST(message, last), kept, ring},
        LOGS(X)
#undef X
    };
    return shapes[log];
}

/* A slot never crosses the end of a page. */
static inline size_t log_slot_offset(enum log_id log, uint64_t place)
{
    struct log_shape shape = log_shape(log);
    uint64_t slot = place < shape.kept ? place : shape.kept + place % shape.ring;
    return shape.offset + slot * shape.slot_size;
}

/* A checksum. It exposes a stray write, and two writers that met in one slot of a ring. */
static inline uint32_t message_check(const struct message_head *head, const void *message,
                                     uint64_t place)
{
    uint64_t sender = (uint64_t)head->pid << 32 ^ (uint32_t)head->rank;
    return (uint32_t)hash_bytes(place ^ (uint64_t)head->time ^ sender, message, head->size);
}

#endif
