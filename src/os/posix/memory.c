#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/posix/memory_part.h"
#include "os/posix/posix.h"

/* Declared here because older headers lack them (Linux 3.17). */
enum { MEMORY_CLOSES_ON_EXEC = 1, MEMORY_ALLOWS_SEALS = 2 };
enum { ADD_SEALS = 1033, SEAL_SEALS = 1, SEAL_SHRINKING = 2, SEAL_GROWING = 4 };

/* Under ulimit -v, named memory takes at most this part of our address space. */
#define SHARE_OF_LIMIT 16

/* 0 while named memory is mapped whole. */
static size_t stride;

void *os_shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void *os_named_memory(const char *name, size_t size, size_t head_size, int *handle)
{
    /* ulimit -f applies, and going past it would raise SIGXFSZ. */
    struct rlimit limit;
    *handle = -1;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
        errno = EFBIG;
        return NULL;
    }
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / SHARE_OF_LIMIT < size)
        stride = MAX(limit.rlim_cur / SHARE_OF_LIMIT / head_size, 1) * head_size;
    void *memory = MAP_FAILED;
    int file = (int)syscall(SYS_memfd_create, name, MEMORY_CLOSES_ON_EXEC | MEMORY_ALLOWS_SEALS);
    if (file >= 0 && ftruncate(file, (off_t)size) == 0 &&
        fcntl(file, ADD_SEALS, SEAL_SEALS | SEAL_SHRINKING | SEAL_GROWING) == 0)
        memory = mmap(NULL, stride ? head_size : size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory != MAP_FAILED) {
        *handle = file;
        return memory;
    }
    os_close(file);
    return NULL;
}

char *os_handle_path(int64_t holder_pid, int handle)
{
    return text_format("/proc/%" PRId64 "/fd/%d", holder_pid, handle);
}

void *os_named_memory_open(const char *path, size_t size, size_t head_size)
{
    struct os_file_status status = os_file_status(path);
    bool is_it = status.is_regular && status.size == (int64_t)size;
    errno = status.exists && !is_it ? EINVAL : errno;
    int file = is_it ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *memory =
        file < 0 ? MAP_FAILED : mmap(NULL, head_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    os_close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

void *os_carry_memory(struct helper_args *args, void *memory)
{
    (void)args;
    return memory;
}

void *os_memory_part(void *memory, size_t offset, size_t size)
{
    if (stride == 0)
        return (char *)memory + offset;
    void *part = posix_map_further(memory, offset, size, stride);
    return part ? part : posix_map_further(memory, offset, size, size);
}

void os_memory_let_go(void *part, size_t size)
{
    if (part && stride != 0)
        munmap(part, size);
}

void os_memory_discard(void *pages, size_t size)
{
    /* Some sandboxes cannot punch holes. */
    if (madvise(pages, size, MADV_REMOVE) < 0)
        memset(pages, 0, size);
}
