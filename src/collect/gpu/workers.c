#include "collect/gpu/workers.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "collect/host/tree_memory.h"
#include "os/usage.h"

/* A process on a GPU, which is the first member of the tree, and its workers. */
struct family {
    struct tree tree;
    struct tree_memory memory;
    int64_t cpu_time, added_memory; /* of the workers; the first since the last sample */
    bool is_listed;
};

#define FOR_EACH_FAMILY(family, workers) \
    for (struct family * (family) = (workers)->families; \
         (family) && (family) < (workers)->families + (workers)->count; (family)++)

static struct family *family_headed_by(const struct workers *workers, int64_t pid)
{
    FOR_EACH_FAMILY(family, workers)
    if (family->tree.root == pid)
        return family;
    return NULL;
}

static bool is_of_multiprocessing(int64_t pid)
{
    struct text_list command = {0};
    os_process_command(pid, &command);
    bool is_found = false;
    for (size_t i = 0; i < command.count; i++)
        is_found |= text_starts_with(command.items[i], "from multiprocessing.");
    text_list_free(&command);
    return is_found;
}

/* A fork of a process on a GPU cannot use one. Another Python may be a rank on a GPU unseen. */
static bool is_worker(const struct workers *workers, const struct member *member,
                      const struct member *parent)
{
    const struct os_process *process = &member->process;
    if (process->is_plain_fork || tree_is_loader_worker(member))
        return true;
    bool is_alike = text_starts_with(process->name, "python") ||
                    strcmp(process->name, parent->process.name) == 0;
    return is_alike && (!workers->sees_some_gpus || is_of_multiprocessing(process->pid));
}

static void follow_list(struct workers *workers, const struct gpu_process *all, size_t count)
{
    FOR_EACH_FAMILY(family, workers)
    family->is_listed = false;
    for (const struct gpu_process *listed = all; listed < all + count; listed++) {
        struct family *family = family_headed_by(workers, listed->pid);
        if (!listed->seen_at || listed->has_ended)
            continue;
        if (!family) {
            family = ARRAY_APPEND(workers->families, workers->count);
            family->tree = (struct tree){.root = listed->pid, .wrapper = UNKNOWN};
            tree_add(&family->tree, &listed->seen);
            workers->pids.full_scan_due = 0;
        }
        family->is_listed = true;
    }
    size_t kept = 0;
    FOR_EACH_FAMILY(family, workers)
    {
        if (family->is_listed)
            workers->families[kept++] = *family;
        else
            free(family->tree.members);
    }
    workers->count = kept;
}

static void adopt_if_worker(void *context, int64_t pid)
{
    const struct workers *workers = context;
    struct member member = {0};
    if (family_headed_by(workers, pid) || !os_process_read(pid, &member.process) ||
        member.process.is_thread)
        return;
    FOR_EACH_FAMILY(family, workers)
    {
        const struct member *parent = tree_find(&family->tree, member.process.parent);
        if (!parent || tree_find(&family->tree, pid) || !is_worker(workers, &member, parent))
            continue;
        tree_add(&family->tree, &member.process);
        /* What an older one has used so far is not of this period. */
        if (os_process_start_time(member.process.started) < workers->looked_at ||
            !workers->looked_at)
            family->tree.members[family->tree.count - 1].counted_cpu_time =
                member.process.own_cpu_time;
    }
}

/* A fork may since have run another program, or opened a GPU. Its own workers then go with it. */
static void drop_former_workers(const struct workers *workers, struct tree *tree)
{
    size_t count = tree->count;
    tree->count = MIN(count, 1);
    for (size_t i = 1; i < count; i++) {
        const struct member *member = &tree->members[i];
        const struct member *parent = tree_find(tree, member->process.parent);
        if (parent && is_worker(workers, member, parent) &&
            !family_headed_by(workers, member->process.pid))
            tree->members[tree->count++] = *member;
    }
    tree->changes += tree->count != count;
}

static void measure(const struct workers *workers, struct family *family)
{
    struct tree *tree = &family->tree;
    family->cpu_time = family->added_memory = 0;
    if (tree->count <= 1)
        return;
    tree_reread(tree, false);
    if (tree->count > 0 && tree->members[0].process.pid != tree->root)
        tree->count = 0;
    drop_former_workers(workers, tree);
    if (tree->count <= 1)
        return;
    for (struct member *at = tree->members + 1; at < tree->members + tree->count; at++) {
        family->cpu_time += at->process.own_cpu_time - at->counted_cpu_time;
        at->counted_cpu_time = at->process.own_cpu_time;
    }
    /* All families together get the time for scans that one job has. */
    int64_t spent = family->memory.time_spent, total = tree_memory_read(&family->memory, tree);
    family->memory.time_spent +=
        (family->memory.time_spent - spent) * (int64_t)(workers->count - 1);
    family->added_memory = total == UNKNOWN ? 0 : total - tree->members[0].memory.resident;
}

void workers_sample(struct workers *workers, struct gpu_process *all, size_t count)
{
    if (!workers->looked_at)
        workers->pids = new_pids_start(false);
    int64_t now = os_unix_time();
    follow_list(workers, all, count);
    if (workers->count > 0)
        new_pids_look(&workers->pids, adopt_if_worker, workers);
    workers->looked_at = now;
    FOR_EACH_FAMILY(family, workers)
    measure(workers, family);
    for (struct gpu_process *listed = all; listed < all + count; listed++) {
        const struct family *family = family_headed_by(workers, listed->pid);
        listed->workers_cpu_time += family ? family->cpu_time : 0;
        listed->workers_memory = family ? family->added_memory : 0;
    }
}
