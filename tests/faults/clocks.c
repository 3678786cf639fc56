/*
 * Preloaded, this shifts the clocks of a trial's processes and of no others. They share the file
 * that SHIFTED_CLOCKS names with the test: see clocks.py.
 *
 * Time can also race. The driver process that has SETS_THE_PACE then moves the clocks on instead
 * of sleeping, so every sample in the rings is still read, and the others wait for those clocks.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)
#define LOOK_PERIOD (SECOND / 200)

/* Skips polls of device memory, which would be most of the cost and send nothing. */
#define SHORTEST_STRIDE (SECOND / 2)

static struct {
    _Atomic int64_t step;       /* of the time of day alone */
    _Atomic int64_t leap;       /* of all clocks, by the test */
    _Atomic int64_t raced;      /* of all clocks, by the driver process */
    _Atomic int64_t race_until; /* the most that raced may become */
} *shift;

static int (*real_clock)(clockid_t, struct timespec *);
static int (*real_poll)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *);

__attribute__((constructor)) static void attach(void)
{
    *(void **)&real_clock = dlsym(RTLD_NEXT, "clock_gettime");
    *(void **)&real_poll = dlsym(RTLD_NEXT, "ppoll");
    const char *path = getenv("SHIFTED_CLOCKS");
    int file = path ? open(path, O_RDWR) : -1;
    if (file < 0)
        abort();
    shift = mmap(NULL, sizeof *shift, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static int64_t nanoseconds_of(const struct timespec *time)
{
    return time->tv_sec * SECOND + time->tv_nsec;
}

static struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!real_clock)
        attach();
    int result = real_clock(clock, time);
    if (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME)
        *time = timespec_of(nanoseconds_of(time) + shift->leap + shift->raced +
                            (clock == CLOCK_REALTIME ? shift->step : 0));
    return result;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return nanoseconds_of(&time);
}

/* With the smallest buffer for its channel, it cannot run far ahead of its reader. */
static bool sets_the_pace(int channel)
{
    static bool is_driver;
    char name[16] = "";
    if (!is_driver && prctl(PR_GET_NAME, name) == 0 && strcmp(name, "gputime-driver") == 0 &&
        getenv("SETS_THE_PACE"))
        is_driver = setsockopt(channel, SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)) == 0;
    return is_driver;
}

int ppoll(struct pollfd *handles, nfds_t count, const struct timespec *timeout,
          const sigset_t *mask)
{
    if (!timeout || !shift->race_until || count == 0)
        return real_poll(handles, count, timeout, mask);
    int64_t left = nanoseconds_of(timeout), deadline = now() + left;
    if (shift->raced < shift->race_until && sets_the_pace(handles[0].fd)) {
        shift->raced += left > SHORTEST_STRIDE ? left : SHORTEST_STRIDE;
        left = 0;
    }
    int ready;
    do {
        struct timespec look = timespec_of(left < LOOK_PERIOD ? left : LOOK_PERIOD);
        ready = real_poll(handles, count, &look, mask);
    } while (ready == 0 && (left = deadline - now()) > 0);
    return ready;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
