#include "collect/host/new_pids.h"

#include "os/os.h"
#include "os/traits.h"

/* Trying a PID that is gone takes a tenth of the time of listing one that is there. */
#define MOST_PIDS_TRIED_BLINDLY 8192
#define FULL_SCAN_PERIOD (30 * SECOND)
#define PAUSE_PER_SCAN_TIME 3000

struct new_pids new_pids_start(bool skips_present)
{
    int64_t own_pid = os_own_pid(), newest = os_newest_pid();
    /* Sandboxes report nothing here, or a PID of the host's. */
    bool is_trusted = newest >= own_pid && newest - own_pid < 10000;
    return (struct new_pids){is_trusted, newest, newest,
                             is_trusted && skips_present ? os_now() + FULL_SCAN_PERIOD : 0};
}

struct pid_search {
    void (*visit)(void *context, int64_t pid);
    void *context;
    int64_t after, last; /* the range may wrap */
};

static void visit_if_in_range(void *context, int64_t pid)
{
    const struct pid_search *search = context;
    bool is_after = pid > search->after, is_before = pid <= search->last;
    if (search->after < search->last ? is_after && is_before : is_after || is_before)
        search->visit(search->context, pid);
}

void new_pids_look(struct new_pids *pids, void (*visit)(void *context, int64_t pid), void *context)
{
    int64_t now = os_now(), newest = pids->trusts_newest ? os_newest_pid() : UNKNOWN;
    struct pid_search search = {visit, context, pids->examined, newest};
    if (now >= pids->full_scan_due) {
        int64_t began = os_cpu_time();
        os_process_list(visit, context);
        int64_t pause = (os_cpu_time() - began) * PAUSE_PER_SCAN_TIME;
        pause = MIN(pause, os_traits.longest_scan_pause);
        pids->full_scan_due = now + MAX(pause, newest == UNKNOWN ? 0 : FULL_SCAN_PERIOD);
    } else if (newest == UNKNOWN || newest == search.after) {
        return;
    } else if (newest > search.after && newest - search.after <= MOST_PIDS_TRIED_BLINDLY) {
        for (int64_t pid = search.after + 1; pid <= newest; pid++)
            if (os_process_exists(pid))
                visit(context, pid);
    } else {
        os_process_list(visit_if_in_range, &search);
    }
    /* Each PID is tried twice, because it is handed out before its process can be seen. */
    if (newest != UNKNOWN) {
        pids->examined = pids->newest;
        pids->newest = newest;
    }
}
