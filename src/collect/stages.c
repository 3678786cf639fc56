#include "collect/stages.h"

#include "os/usage.h"

static bool is_shell(const struct text_list *command)
{
    static const char *const shells[] = {"sh",   "bash", "dash", "zsh",  "ksh",     "ash",
                                         "tcsh", "csh",  "fish", "make", "cmd.exe", NULL};
    return text_is_among(text_file_name(command->items[0]), shells);
}

/* These run beside the real programs, or only wait. */
static bool is_bystander(const struct text_list *command)
{
    static const char *const programs[] = {
        "tee", "cat",   "grep",  "sed",        "awk",         "tail",        "head",
        "ts",  "sleep", "watch", "nvidia-smi", "tensorboard", "conhost.exe", NULL};
    for (size_t i = 1; i < command->count; i++)
        if (text_starts_with(command->items[i], "from multiprocessing"))
            return true;
    /* The job reads its own run. */
    if (command->count > 1 && text_starts_with(text_file_name(command->items[0]), "gputime") &&
        text_is_among(command->items[1], (const char *[]){"show", "--for-python", NULL}))
        return true;
    /* A program that is a script comes after its interpreter. */
    return text_is_among(text_file_name(command->items[0]), programs) ||
           (command->count > 1 && text_ends_with(command->items[1], "/bin/tensorboard"));
}

static struct record record_of(const struct stage_watch *stages, const struct running_stage *stage)
{
    return (struct record){RECORD_STAGE,
                           .stage = {.number = stage->number,
                                     .pid = stage->watch.pid,
                                     .start = timeline_time(stages->probes->timeline, stage->start),
                                     .end = UNKNOWN,
                                     .exit_code = UNKNOWN,
                                     .signal = UNKNOWN,
                                     .is_helper = stage->has_company && !stage->may_use_gpu}};
}

static void begin_stage(struct stage_watch *stages, const struct member *member,
                        const struct text_list *command)
{
    if (stages->count == MAX_STAGES || stages->running_count == MOST_RUNNING_STAGES)
        return;
    struct running_stage *stage = &stages->running[stages->running_count];
    if (!os_watch_open(&stage->watch, member->process.pid))
        return;
    stages->running_count++;
    stage->number = stages->count++;
    stage->end = 0;
    stage->has_company = stage->may_use_gpu = false;
    stage->seen_running = os_now();
    stage->start = os_now() - (os_unix_time() - os_process_start_time(member->process.started));
    /* A shell that replaces itself is older than the program that it becomes. */
    if (member->stage.role == ROLE_SHELL)
        stage->start = MAX(stage->start, MAX(stages->looked_at, stages->last_end));
    struct record record = record_of(stages, stage);
    record.stage.command = *command;
    record_send(&stages->probes->timeline->sink, &record);
}

static bool runs_stages(const struct stage_watch *stages, const struct member *member)
{
    return member->stage.role == ROLE_SHELL ||
           (member->stage.role == ROLE_COMMAND &&
            !probes_has_framework(stages->probes, member->process.pid));
}

static void take_program(struct stage_watch *stages, struct member *member)
{
    struct text_list command = {0};
    /* It is just starting or ending. The next look tries again. */
    if (!os_process_command(member->process.pid, &command)) {
        text_list_free(&command);
        return;
    }
    if (is_shell(&command)) {
        member->stage.role = ROLE_SHELL;
    } else if (member->process.pid == stages->tree->root && member->stage.role != ROLE_SHELL) {
        member->stage.role = ROLE_COMMAND;
    } else {
        if (!is_bystander(&command))
            begin_stage(stages, member, &command);
        member->stage.role = ROLE_OTHER;
    }
    text_copy(member->stage.program, sizeof member->stage.program, member->process.name);
    text_list_free(&command);
}

static bool may_use_gpu(const struct stage_watch *stages, int64_t pid)
{
    return probes_has_framework(stages->probes, pid) ||
           probes_rank_of(stages->probes, pid) != UNKNOWN ||
           os_process_open_gpus(pid, &(uint64_t){0}) == OS_YES;
}

/* The search of open files is spared a program that runs alone. */
static void tell_helpers_apart(struct stage_watch *stages)
{
    struct tree *tree = stages->tree;
    for (struct running_stage *stage = stages->running;
         stage < stages->running + stages->running_count; stage++) {
        stage->has_company |= stages->running_count > 1;
        for (size_t i = 0; i < tree->count && stage->has_company && !stage->may_use_gpu; i++) {
            const struct member *member = &tree->members[i], *above = member;
            for (size_t depth = 0; above && above->process.pid != stage->watch.pid; depth++)
                above = depth < tree->count ? tree_find(tree, above->process.parent) : NULL;
            stage->may_use_gpu =
                above && tree_is_live(tree, member) && may_use_gpu(stages, member->process.pid);
        }
    }
}

void stages_find(struct stage_watch *stages)
{
    struct tree *tree = stages->tree;
    for (struct member *at = tree->members; at < tree->members + tree->count; at++) {
        if (!tree_is_live(tree, at) || at->stage.role == ROLE_OTHER ||
            text_is_same(at->stage.program, at->process.name))
            continue;
        const struct member *parent = tree_find(tree, at->process.parent);
        if (at->process.pid != tree->root && !(parent && runs_stages(stages, parent)))
            at->stage.role = ROLE_OTHER;
        else if (!at->process.is_plain_fork)
            take_program(stages, at);
        else if (parent && parent->stage.role == ROLE_SHELL) /* a subshell, until it runs exec */
            at->stage.role = ROLE_SHELL;
    }
    tell_helpers_apart(stages);
    stages->looked_at = os_now();
}

size_t stages_handles(const struct stage_watch *stages, int *handles)
{
    for (size_t i = 0; i < stages->running_count; i++) {
        const struct os_watch *watch = &stages->running[i].watch;
        handles[i] = watch->pid == stages->tree->root ? -1 : watch->handle;
    }
    return stages->running_count;
}

bool stages_have_ended(struct stage_watch *stages)
{
    int64_t now = os_now();
    bool has_any = false;
    for (struct running_stage *at = stages->running; at < stages->running + stages->running_count;
         at++) {
        if (at->watch.pid == stages->tree->root || !os_watch_has_ended(&at->watch))
            at->seen_running = now;
        else /* without a handle, the end lies somewhere between two looks */
            at->end = at->watch.handle >= 0 ? now : (at->seen_running + now) / 2;
        has_any |= at->end != 0;
    }
    return has_any;
}

static void end_stage(struct stage_watch *stages, size_t place, int64_t end, struct os_exit how)
{
    struct running_stage *stage = &stages->running[place];
    struct record record = record_of(stages, stage);
    /* Before Linux 6.15 only its parent learns that, but a process with our library tells. */
    if (how.code == UNKNOWN && how.signal == UNKNOWN)
        how.code = probes_exit_code_of(stages->probes, stage->watch.pid, stage->start);
    record.stage.end = end == UNKNOWN ? UNKNOWN : timeline_time(stages->probes->timeline, end);
    record.stage.exit_code = how.code;
    record.stage.signal = how.signal;
    record_send(&stages->probes->timeline->sink, &record);
    stages->last_end = end;
    os_close(stage->watch.handle);
    *stage = stages->running[--stages->running_count];
}

void stages_note_ends(struct stage_watch *stages)
{
    for (size_t i = stages->running_count; i-- > 0;)
        if (stages->running[i].end != 0)
            end_stage(stages, i, stages->running[i].end, os_watch_exit(&stages->running[i].watch));
}

void stages_finish(struct stage_watch *stages, struct os_exit of_job)
{
    int64_t end = stages->probes->timeline->end;
    for (size_t i = stages->running_count; i-- > 0;) {
        const struct os_watch *watch = &stages->running[i].watch;
        if (watch->pid == stages->tree->root)
            end_stage(stages, i, end, of_job);
        else if (os_watch_has_ended(watch))
            end_stage(stages, i, end, os_watch_exit(watch));
        else
            end_stage(stages, i, UNKNOWN, (struct os_exit){UNKNOWN, UNKNOWN});
    }
}
