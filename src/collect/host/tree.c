#include "collect/host/tree.h"

#include <stdlib.h>

#include "base/alloc.h"

#define DEEPEST_ANCESTRY 256

struct member *tree_find(struct tree *tree, int64_t pid)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].process.pid == pid)
            return &tree->members[i];
    return NULL;
}

bool tree_is_live(const struct tree *tree, const struct member *member)
{
    return member->process.pid != tree->wrapper && !member->process.has_ended;
}

bool tree_is_loader_worker(const struct member *member)
{
    return text_starts_with(member->process.name, "pt_data_worker");
}

void tree_add(struct tree *tree, const struct os_process *process)
{
    ARRAY_APPEND(tree->members, tree->count)->process = *process;
    tree->changes++;
}

/* Makes the process a member if it descends from one, along with the generations between. */
static bool adopt(struct tree *tree, int64_t pid)
{
    static struct os_process line[DEEPEST_ANCESTRY];
    size_t depth = 0;
    bool is_ours;
    while (!(is_ours = tree_find(tree, pid)) && depth < COUNT_OF(line)) {
        struct os_process *process = &line[depth];
        if (pid == os_own_pid() || pid == tree->server || pid == tree->witness ||
            !os_process_read(pid, process) || process->is_thread ||
            process->started < tree->earliest_start)
            break;
        pid = line[depth++].parent;
    }
    if (!is_ours && depth > 0 && tree->variable) {
        char *value = os_process_variable(line[depth - 1].pid, tree->variable);
        is_ours = value;
        free(value);
    }
    while (is_ours && depth > 0)
        tree_add(tree, &line[--depth]);
    return is_ours;
}

static void adopt_if_ours(void *context, int64_t pid)
{
    adopt(context, pid);
}

static void add_listed(void *context, int64_t pid)
{
    struct os_process process;
    if (!tree_find(context, pid) && os_process_read(pid, &process) && !process.has_ended)
        tree_add(context, &process);
}

static void discover(struct tree *tree)
{
    if (tree->wrapper == UNKNOWN || !os_job_list(tree->wrapper, add_listed, tree))
        new_pids_look(&tree->pids, adopt_if_ours, tree);
}

static void add_usage(struct usage *total, const struct tree *tree, const struct member *member)
{
    const struct os_process *process = &member->process;
    total->cpu_time += process->reaped_cpu_time;
    total->cpu_time += process->pid == tree->wrapper ? 0 : process->own_cpu_time;
    total->disk_read += member->disk_read;
    total->disk_written += member->disk_written;
}

struct usage tree_usage(const struct tree *tree)
{
    struct usage total = {
        tree->departed.cpu_time - tree->before.cpu_time,
        tree->departed.disk_read - tree->before.disk_read,
        tree->departed.disk_written - tree->before.disk_written,
    };
    for (size_t i = 0; i < tree->count; i++)
        add_usage(&total, tree, &tree->members[i]);
    return total;
}

static void read_disk(struct tree *tree, struct member *member)
{
    tree->knows_disk |=
        os_process_disk_traffic(member->process.pid, &member->disk_read, &member->disk_written);
}

static void reread(struct tree *tree, struct member *member, bool with_disk)
{
    struct os_process process;
    member->is_gone = !os_process_read(member->process.pid, &process) ||
                      process.started != member->process.started;
    if (member->is_gone)
        return;
    tree->changes += process.is_plain_fork != member->process.is_plain_fork ||
                     process.has_ended != member->process.has_ended;
    member->has_changed |= process.own_cpu_time != member->process.own_cpu_time ||
                           process.page_faults != member->process.page_faults ||
                           process.resident != member->process.resident;
    member->process = process;
    if (with_disk)
        read_disk(tree, member);
}

/* The kernel adds a child's totals to the parent that waits for it; the others we must keep. */
static void account_for_departure(struct tree *tree, struct member *member)
{
    const struct member *parent = tree_find(tree, member->process.parent);
    member->is_folded =
        parent && !parent->process.discards_children && (!parent->is_gone || parent->is_folded);
    if (!member->is_folded)
        add_usage(&tree->departed, tree, member);
    tree->departed_pids[tree->departed_count++ % COUNT_OF(tree->departed_pids)] =
        member->process.pid;
    tree->changes++;
}

void tree_reread(struct tree *tree, bool with_disk)
{
    /* Parents first: a child that is reaped in between is then missed once, not counted twice. */
    for (size_t i = 0; i < tree->count; i++) {
        reread(tree, &tree->members[i], with_disk);
        if (tree->members[i].is_gone)
            account_for_departure(tree, &tree->members[i]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (!tree->members[i].is_gone)
            tree->members[kept++] = tree->members[i];
    tree->count = kept;
}

void tree_refresh(struct tree *tree, bool with_disk)
{
    discover(tree);
    tree_reread(tree, with_disk);
}

bool tree_open(struct tree *tree, int64_t pid, bool is_wrapper)
{
    struct os_process process;
    int64_t own_pid = os_own_pid();
    *tree = (struct tree){
        .root = pid,
        .wrapper = is_wrapper ? pid : UNKNOWN,
        .pids = new_pids_start(pid == own_pid),
    };
    if (!os_process_read(pid, &process))
        return false;
    tree->earliest_start = process.started;
    tree_add(tree, &process);
    if (pid == own_pid)
        read_disk(tree, &tree->members[0]);
    else
        tree_refresh(tree, true);
    tree->before = tree_usage(tree);
    return true;
}

bool tree_contains(struct tree *tree, int64_t pid)
{
    if (pid == tree->wrapper)
        return false;
    if (adopt(tree, pid))
        return true;
    bool was_member = pid == tree->root;
    for (size_t i = 0; i < MIN(tree->departed_count, COUNT_OF(tree->departed_pids)); i++)
        was_member |= tree->departed_pids[i] == pid;
    return was_member && !os_process_exists(pid);
}

struct gpu_holders tree_gpu_holders(struct tree *tree)
{
    struct gpu_holders holders = {.can_tell = os_has_gpu_files()};
    if (!holders.can_tell)
        return holders;
    tree_refresh(tree, false);
    for (const struct member *at = tree->members; at < tree->members + tree->count; at++) {
        uint64_t minors, inherited;
        if (!tree_is_live(tree, at) || os_process_open_gpus(at->process.pid, &minors) != OS_YES)
            continue;
        /* A forked loader worker inherits the files, but cannot use CUDA. */
        if (at->process.is_plain_fork &&
            os_process_open_gpus(at->process.parent, &inherited) == OS_YES)
            continue;
        holders.count++;
        holders.minors |= minors;
    }
    return holders;
}
