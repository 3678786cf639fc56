/* When a process loads the library, it takes its rank and its recorders from the environment. */
#ifdef _WIN32
#include <windows.h>
#endif

#include <errno.h>
#include <stdlib.h>

#include "lanes.h"
#include "probe.h"

static void read_environment(void)
{
    /* The innermost launcher first: srun may start torchrun or mpirun. */
    static const char *const launchers[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(launchers) && links.rank < 0; i++) {
        const char *number = system_variable(launchers[i]);
        if (number && *number && !number[strspn(number, "0123456789")])
            gputime_probe_set_rank(strtoll(number, NULL, 10));
    }

    for (const char *paths = system_variable(CHANNEL_VARIABLE); paths && *paths;) {
        char path[sizeof links.all[0].path] = "";
        size_t size = strcspn(paths, ":");
        memcpy(path, paths, MIN(size, sizeof path - 1));
        gputime_probe_attach(path);
        paths += size + (paths[size] == ':');
    }
}

/* For the stages of a script. Before Linux 6.15 only a process's parent learns its status. */
static void tell_exit(int status, void *unused)
{
    (void)unused;
    struct exit_message message = {status & 0xFF};
    links_post(NULL, LOG_EXITS, system_now(), &message, offsetof(struct exit_message, no_text));
}

#ifndef _WIN32
__attribute__((constructor))
#endif
static void start(void)
{
    int reason = errno;
    if (system_start(lanes_end_thread, lanes_leave_to_parent))
        read_environment();
    if (links.count > 0)
        system_watch_exit(tell_exit);
    errno = reason;
}

#ifdef _WIN32
BOOL WINAPI DllMain(HINSTANCE module, DWORD event, void *reserved);

BOOL WINAPI DllMain(HINSTANCE module, DWORD event, void *reserved)
{
    (void)module, (void)reserved;
    if (event == DLL_PROCESS_ATTACH)
        start();
    return TRUE;
}
#endif
