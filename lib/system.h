/*
 * All that the library needs of the operating system. It runs inside the job, so unlike src/os it
 * never aborts, and keeps errno as it was.
 */
#ifndef GPUTIME_LIB_SYSTEM_H
#define GPUTIME_LIB_SYSTEM_H

#include "model/channel.h"

#ifdef _WIN32
#define SYSTEM_EXPORT __declspec(dllexport)
#else
#define SYSTEM_EXPORT __attribute__((visibility("default")))
#endif

/*
 * Call this once, before the others. The system runs on_thread_end with what a thread has given to
 * system_watch_thread(), and on_fork in a forked child. False if it cannot, and nothing may record.
 */
bool system_start(void (*on_thread_end)(void *thread), void (*on_fork)(void));
void system_watch_thread(void *thread);

/* Has the function called with the status of exit(), where the C library can do that. */
void system_watch_exit(void (*listener)(int status, void *unused));

void system_lock(void);
void system_unlock(void);
void *system_allocate(size_t size); /* zeroed, or NULL; free() takes it back */
const char *system_variable(const char *name);
void *system_symbol(const char *name); /* of the program, or NULL */

int64_t system_now(void);
int32_t system_pid(void); /* as the recorder sees it */
int32_t system_thread(void);
int64_t system_resident_bytes(void); /* or -1 */

/* Maps the head of the channel at path, if it can in place of a retired one; or returns NULL. */
struct channel *system_channel_open(const char *path, struct channel *retired);

/* Lets go of a channel but keeps its addresses, to which another thread may still be writing. */
void system_channel_retire(struct channel *channel);

/* Whole pages of a channel. */
struct channel_part {
    char *bytes; /* NULL while it is not mapped */
    size_t offset, size;
};

/* Sets wanted->bytes. mapped is the head, or another mapped part that does not come later. */
void system_channel_map(const char *path, const struct channel_part *mapped,
                        struct channel_part *wanted);

/* The channel keeps the content. is_retired is for a part whose channel may have gone. */
void system_channel_unmap(const struct channel_part *part, bool is_retired);

#endif
