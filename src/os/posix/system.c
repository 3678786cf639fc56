#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "os/posix/posix.h"

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-suspicious-missing-comma): they are joined */
#define DRIVER_PATHS(name) \
    name, "/usr/lib/x86_64-linux-gnu/" name, "/usr/lib/aarch64-linux-gnu/" name, \
        "/usr/lib64/" name, "/usr/local/nvidia/lib64/" name, "/usr/lib/wsl/lib/" name, \
        "/.singularity.d/libs/" name, "/run/opengl-driver/lib/" name

const char *const os_nvml_paths[] = {DRIVER_PATHS("libnvidia-ml.so.1"), NULL};
const char *const os_cuda_paths[] = {DRIVER_PATHS("libcuda.so.1"), NULL};
/* NOLINTEND(bugprone-macro-parentheses,bugprone-suspicious-missing-comma) */

const char *const os_curl_names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl-nss.so.4",
                                     NULL};
const char *const os_crypto_names[] = {"libcrypto.so.3",
                                       "libcrypto.so.4",
                                       "libcrypto.so.1.1",
                                       "libcrypto.so.10",
                                       "libcrypto.so.1.0.0",
                                       "libcrypto.so",
                                       NULL};
const char *const os_zlib_names[] = {"libz.so.1", NULL};

static char *title;
static size_t title_size;

char **os_init(int argc, char **argv)
{
    /* Keeps our files out of a closed standard descriptor, which the job still finds closed. */
    for (int handle = 0; handle <= STDERR_FILENO; handle++)
        if (fcntl(handle, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);

    static char **copy;
    copy = (char **)alloc_zeroed(((size_t)argc + 1) * sizeof *copy);
    title = argv[0];
    for (int i = 0; i < argc; i++) {
        copy[i] = alloc_text(argv[i]);
        if (argv[i] == title + title_size)
            title_size += strlen(argv[i]) + 1;
    }
    return copy;
}

void posix_set_title(const char *name)
{
    prctl(PR_SET_NAME, name);
    if (title_size > 0) {
        memset(title, 0, title_size);
        snprintf(title, title_size, "%s", name);
    }
}

void os_hide_arguments(const char *name)
{
    posix_set_title(name);
}

void posix_mask_signal(int how, int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigprocmask(how, &one, NULL);
}

struct timespec posix_timespec(int64_t duration)
{
    duration = MAX(duration, 0);
    return (struct timespec){.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t os_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t os_unix_time(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t os_cpu_time(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void os_sleep(int64_t duration)
{
    struct timespec left = posix_timespec(duration);
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

void os_format_time(char *out, size_t size, const char *format, int64_t unix_time, bool local)
{
    time_t seconds = unix_time / SECOND;
    struct tm parts;
    if (!(local ? localtime_r : gmtime_r)(&seconds, &parts) || !strftime(out, size, format, &parts))
        out[0] = '\0';
}

bool os_decode_utf16(struct buffer *in, bool is_big_endian, struct buffer *out)
{
    iconv_t converter = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
    if ((intptr_t)converter == -1)
        return false;
    size_t left = in->size, room = 2 * in->size;
    char *from = in->data, *to = buffer_reserve(out, room);
    /* EINVAL is for a character whose rest has yet to be read. */
    bool ok = iconv(converter, &from, &left, &to, &room) != (size_t)-1 || errno == EINVAL;
    int reason = errno;
    iconv_close(converter);
    buffer_resize(out, (size_t)(to - out->data));
    buffer_drop_front(in, in->size - left);
    errno = reason;
    return ok;
}

int64_t os_utc_offset(int64_t unix_time)
{
    time_t seconds = unix_time / SECOND;
    struct tm parts;
    return localtime_r(&seconds, &parts) ? parts.tm_gmtoff * SECOND : 0;
}

uint64_t os_random(void)
{
    /* The kernel hands every program 16 random bytes; the first 8 are the stack guard. */
    uint64_t seed[2] = {0};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds it as a number */
    const void *given = (const void *)getauxval(AT_RANDOM);
    if (given)
        memcpy(seed, given, sizeof seed);
    return (seed[0] * UINT64_C(0x9E3779B97F4A7C15)) ^ seed[1] ^ (uint64_t)os_unix_time();
}

int64_t os_own_pid(void)
{
    return getpid();
}

const char *os_hostname(void)
{
    static _Thread_local char name[256];
    return gethostname(name, sizeof name - 1) == 0 ? name : NULL;
}

struct text_list os_variables(void)
{
    struct text_list variables = {0};
    for (char **at = environ; at && *at; at++)
        text_list_add(&variables, *at, strlen(*at));
    return variables;
}

void os_set_variable(const char *name, const char *value)
{
    setenv(name, value, 1);
}

char *os_program_directory(void)
{
    char path[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", path, sizeof path);
    const char *slash = size > 0 ? memrchr(path, '/', (size_t)size) : NULL;
    return slash ? text_format("%.*s", (int)(slash - path), path) : NULL;
}

void *os_library_open(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

void os_library_close(void *library)
{
    dlclose(library);
}

void (*os_library_function(void *library, const char *name))(void)
{
    void *address = dlsym(library, name);
    void (*function)(void);
    memcpy((void *)&function, (const void *)&address, sizeof function);
    return function;
}

const char *os_library_error(void)
{
    const char *text = dlerror();
    return text ? text : "";
}

const char *os_library_path(void *library, const char *function)
{
    Dl_info info;
    return dladdr(dlsym(library, function), &info) && info.dli_fname ? info.dli_fname : "";
}
