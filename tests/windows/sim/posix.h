/* The little of POSIX that tests/sim uses, so that its sources build for Windows as they are. */
#ifndef WINDOWS_SIM_POSIX_H
#define WINDOWS_SIM_POSIX_H

#include <fcntl.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

/* The owner's PID, under the name by which the stand-in reads glibc's. */
typedef struct {
    struct {
        unsigned __lock; /* NOLINT(bugprone-reserved-identifier) */
    } __data;            /* NOLINT(bugprone-reserved-identifier) */
} pthread_mutex_t;
typedef int pthread_mutexattr_t;
typedef void *pthread_once_t;

#define PTHREAD_ONCE_INIT 0
#define FUTEX_OWNER_DIED 0x40000000u

int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int pthread_once(pthread_once_t *once, void (*run)(void));

#define pthread_mutex_init(mutex, attributes) (*(mutex) = (pthread_mutex_t){{0}})
#define pthread_mutex_consistent(mutex) (void)(mutex)
#define pthread_mutexattr_init(attributes) (void)(attributes)
#define pthread_mutexattr_setpshared(attributes, value) (void)(attributes)
#define pthread_mutexattr_setrobust(attributes, value) (void)(attributes)
#define pthread_mutexattr_destroy(attributes) (void)(attributes)
#define pthread_atfork(before, in_parent, in_child) (void)(in_child)

enum { PROT_NONE, PROT_READ, PROT_WRITE, MAP_SHARED, MAP_PRIVATE, MAP_ANONYMOUS };
#define MAP_FAILED NULL
#define O_CLOEXEC (O_NOINHERIT | O_BINARY)

void *mmap(void *place, size_t size, int access, int flags, int file, int64_t offset);
int munmap(void *view, size_t size);

#define madvise(pages, size, advice) (void)(pages)
#define fchmod(file, mode) 0

#undef CLOCK_REALTIME
#undef CLOCK_MONOTONIC
enum { CLOCK_REALTIME, CLOCK_MONOTONIC };

int posix_clock(int clock, struct timespec *time);
int posix_sleep(const struct timespec *duration);

#define clockid_t int
#define clock_gettime posix_clock
#define nanosleep(duration, left) posix_sleep(duration)
#define pause() posix_sleep(&(struct timespec){1, 0})

/* Whoever waits with these two looks again on waking. The second is only for futexes. */
#define clock_nanosleep(clock, flags, until, left) \
    ((void)(until), posix_sleep(&(struct timespec){0, 1000000}))
#define syscall(call, word, operation, value, timeout, ...) \
    ((void)(value), (void)(timeout), posix_sleep(&(struct timespec){0, 1000000}))

#endif
