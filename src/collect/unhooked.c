#include "collect/unhooked.h"

#include "os/traits.h"

#define SHORTEST_PERIOD (400 * MILLISECOND)
#define LONGEST_PERIOD (30 * SECOND)
#define COST_STRETCH 2000

static bool has_checked_in(const struct channel *channel, int64_t pid)
{
    return channel->checked_in[pid % CHECK_IN_SLOTS] != 0;
}

bool unhooked_trainer_runs(struct unhooked_search *search, const struct tree *tree,
                           const struct channel *channel, int64_t run_start)
{
    static const char *const frameworks[] = {"/libtorch_python.", "/jaxlib/", "/libtensorflow_",
                                             NULL};
    int64_t now = os_now();
    if (now < MAX(search->due, run_start + SHORTEST_PERIOD))
        return false;
    int64_t began = os_cpu_time();
    for (const struct member *at = tree->members; at < tree->members + tree->count; at++) {
        int64_t pid = at->process.pid;
        /* A forked child has its parent's hooks. Asked last, or one that is starting could fail. */
        if (tree_is_live(tree, at) && !at->process.is_plain_fork && !has_checked_in(channel, pid) &&
            os_process_runs(pid, "python") && os_process_has_loaded(pid, frameworks) &&
            !has_checked_in(channel, pid))
            return true;
    }
    int64_t rest = MAX((now - run_start) / 8, (os_cpu_time() - began) * COST_STRETCH);
    search->due = now + CLAMP(rest, SHORTEST_PERIOD, LONGEST_PERIOD);
    return false;
}

bool unhooked_python_ran(const struct text_list *command, int64_t pid,
                         const struct channel *channel)
{
    const char *program = command->count > 0 ? command->items[0] : "";
    if (pid <= 0 || !text_starts_with(os_path_last_part(program), "python") ||
        has_checked_in(channel, pid))
        return false;
    /* The program may be a script of that name, which starts the real one. */
    for (int64_t other = 0; other < CHECK_IN_SLOTS; other++)
        if (has_checked_in(channel, other))
            return false;
    return true;
}
