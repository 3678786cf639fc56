/* system.h on Linux. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/posix/memory_part.h"
#include "system.h"

#define STATM_FIELDS 7

/* The most address space that finding a part of a channel takes from the job. */
#define STRIDE (16 * CHANNEL_PAGE)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_key;
static bool has_thread_key;
static _Atomic int32_t own_pid;

/* /proc/self/statm stays open, since opening it would make a mark take three times as long. */
static struct {
    _Atomic int handle;
    dev_t device;
    ino_t inode;
} statm = {.handle = -1};

static void after_fork(void)
{
    int reason = errno, handle = statm.handle;
    struct stat status;
    /* The parent's statm is no use here, but the job may have closed it and reused its number. */
    if (handle >= 0 && fstat(handle, &status) == 0 && status.st_dev == statm.device &&
        status.st_ino == statm.inode)
        close(handle);
    statm.handle = -1;
    own_pid = 0;
    pthread_mutex_init(&lock, NULL);
    errno = reason;
}

bool system_start(void (*on_thread_end)(void *thread), void (*on_fork)(void))
{
    has_thread_key = pthread_key_create(&thread_key, on_thread_end) == 0;
    return pthread_atfork(NULL, NULL, after_fork) == 0 && pthread_atfork(NULL, NULL, on_fork) == 0;
}

void system_watch_thread(void *thread)
{
    int reason = errno;
    if (has_thread_key)
        pthread_setspecific(thread_key, thread);
    errno = reason;
}

void system_watch_exit(void (*listener)(int status, void *unused))
{
    /* musl has no such function. */
    int (*add_handler)(void (*)(int, void *), void *);
    void *symbol = system_symbol("on_exit");
    memcpy((void *)&add_handler, (void *)&symbol, sizeof symbol);
    if (symbol)
        add_handler(listener, NULL);
}

void system_lock(void)
{
    pthread_mutex_lock(&lock);
}

void system_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void *system_allocate(size_t size)
{
    int reason = errno;
    void *memory = calloc(1, size);
    errno = reason;
    return memory;
}

const char *system_variable(const char *name)
{
    return secure_getenv(name);
}

void *system_symbol(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

int64_t system_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int32_t system_pid(void)
{
    if (own_pid == 0) {
        /* The channel is found through /proc, so its numbering is the recorder's. */
        int reason = errno;
        char number[16] = "";
        bool is_read = readlink("/proc/self", number, sizeof number - 1) > 0;
        own_pid = is_read ? (int32_t)strtol(number, NULL, 10) : getpid();
        errno = reason;
    }
    return own_pid;
}

int32_t system_thread(void)
{
    return (int32_t)syscall(SYS_gettid);
}

/* -1 unless the handle gives exactly what statm does. */
static int64_t read_resident_pages(int handle)
{
    char text[160];
    ssize_t size = handle < 0 ? -1 : pread(handle, text, sizeof text, 0);
    uint64_t fields[STATM_FIELDS] = {0};
    size_t field = 0;
    for (ssize_t at = 0; at < size - 1; at++) {
        if (text[at] >= '0' && text[at] <= '9')
            fields[field] = fields[field] * 10 + (uint64_t)(text[at] - '0');
        else if (text[at] != ' ' || ++field == STATM_FIELDS)
            return -1;
    }
    bool is_statm = field == STATM_FIELDS - 1 && text[size - 1] == '\n' && fields[1] >> 40 == 0;
    return is_statm ? (int64_t)fields[1] : -1;
}

static int64_t reopen_statm(void)
{
    struct stat status;
    int opened = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (opened < 0)
        return -1;
    int64_t pages = read_resident_pages(opened);
    /* A standard descriptor that the job has closed stays closed. */
    if (pages >= 0 && fstat(opened, &status) == 0) {
        statm.device = status.st_dev;
        statm.inode = status.st_ino;
        statm.handle = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    close(opened);
    return pages;
}

int64_t system_resident_bytes(void)
{
    int reason = errno;
    int64_t pages = read_resident_pages(statm.handle);
    if (pages < 0) {
        system_lock();
        pages = read_resident_pages(statm.handle);
        pages = pages < 0 ? reopen_statm() : pages;
        system_unlock();
    }
    errno = reason;
    return pages < 0 ? -1 : pages * getpagesize();
}

static bool is_of_our_version(int handle)
{
    uint64_t start[2];
    struct stat status;
    if (pread(handle, start, sizeof start, 0) != sizeof start || start[0] != CHANNEL_MAGIC)
        return false;
    if (start[1] == CHANNEL_VERSION)
        return fstat(handle, &status) == 0 && status.st_size == sizeof(struct channel);
    ssize_t told = pwrite(handle, &(uint64_t){CHANNEL_VERSION}, sizeof(uint64_t),
                          offsetof(struct channel, other_version));
    (void)told;
    return false;
}

/* Once its recorder has gone, the path may lead to any file of another process. */
static bool leads_to_channel(const char *path)
{
    static const char expected[] = "/memfd:" CHANNEL_NAME;
    char target[sizeof expected - 1];
    return readlink(path, target, sizeof target) == sizeof target &&
           memcmp(target, expected, sizeof target) == 0;
}

static void *map_by_path(const char *path, void *place, size_t offset, size_t size)
{
    void *bytes = MAP_FAILED;
    int handle = leads_to_channel(path) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (handle >= 0 && is_of_our_version(handle))
        bytes = mmap(place, size, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0),
                     handle, (off_t)offset);
    if (bytes != MAP_FAILED)
        madvise(bytes, size, MADV_DONTDUMP);
    if (handle >= 0)
        close(handle);
    return bytes == MAP_FAILED ? NULL : bytes;
}

struct channel *system_channel_open(const char *path, struct channel *retired)
{
    int reason = errno;
    struct channel *channel = map_by_path(path, retired, 0, CHANNEL_HEAD_SIZE);
    errno = reason;
    return channel;
}

void system_channel_retire(struct channel *channel)
{
    int reason = errno;
    if (mmap(channel, CHANNEL_HEAD_SIZE, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED)
        madvise(channel, CHANNEL_HEAD_SIZE, MADV_DONTDUMP);
    errno = reason;
}

void system_channel_map(const char *path, const struct channel_part *mapped,
                        struct channel_part *wanted)
{
    int reason = errno;
    wanted->bytes =
        posix_map_further(mapped->bytes, wanted->offset - mapped->offset, wanted->size, STRIDE);
    /* Emulators cannot copy a mapping, and a job at its limit has no room for a stride. */
    if (!wanted->bytes)
        wanted->bytes = map_by_path(path, NULL, wanted->offset, wanted->size);
    errno = reason;
}

void system_channel_unmap(const struct channel_part *part, bool is_retired)
{
    (void)is_retired;
    int reason = errno;
    munmap(part->bytes, part->size);
    errno = reason;
}
