/*
 * A Python with the hooks checks in as HOOKED before it loads a framework's libraries. So any other
 * process with those libraries in its memory map lacks the hooks. A map is slow to read, so it is
 * read only after the size of the process has changed.
 */
#include "collect/probe/unhooked.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "collect/probe/python_command.h"
#include "collect/probe/rows.h"
#include "os/traits.h"
#include "redact/redact.h"

#define PERIOD (100 * MILLISECOND)
#define LONGEST_REST (30 * SECOND)
#define PAUSE_PER_LOOK_TIME 2000
#define LOOKS_WITHOUT_REST 10
#define LEAST_MOVE (4 * MIB)
#define LEAST_FRAMEWORK_SIZE (64 * MIB)
#define MOST_NAMED 16

/* A Python checks out just before it replaces itself, and meanwhile still has its libraries. */
#define TIME_TO_CONFIRM (500 * MILLISECOND)

/* As in python/gputime/_probe/checkin.py. The six bits below the state are the PID's high ones. */
enum check_in { CHECK_IN_NONE, CHECK_IN_WAITING, CHECK_IN_HOOKED, CHECK_IN_FAILED };
#define PID_BITS 6

/* A test holds the import names equal to the hooks' FRAMEWORKS. */
static const char *const framework_libraries[] = {
    "/libtorch_python.",   /* "torch" */
    "/jaxlib/",            /* "jax" */
    "/_pywrap_tensorflow", /* "tensorflow" */
    NULL,
};

static const char usual_remedy[] =
    "Install gputime in that Python's environment, or put gputime directly before its command, "
    "inside any container or launcher that drops variables.";
static const char user_remedy[] = "It runs as another user: put gputime after the change of user.";
static const char failure_remedy[] =
    "They need CPython 3.9 or later with ctypes, and one release of gputime throughout the job.";
static const char options_remedy[] =
    "They need Python 3.9 or later without -S, and with -I or -E, gputime installed in its "
    "environment.";

struct examined_process {
    int64_t pid, started;
    int64_t size, due; /* at the last look, and of the next */
    unsigned looks;
    bool is_present, follows_parent;
    bool is_settled;    /* it has been reported, or needs no report */
    const char *remedy; /* set while it seems to lack the hooks */
    char name[160];
};

static enum check_in check_in_of(const struct channel *channel, int64_t pid)
{
    unsigned value = channel->checked_in[pid % CHECK_IN_SLOTS];
    bool is_its_own = value % (1 << PID_BITS) == pid / CHECK_IN_SLOTS % (1 << PID_BITS);
    return is_its_own ? value >> PID_BITS : CHECK_IN_NONE;
}

bool unhooked_has_framework(const struct channel *channel, int64_t pid)
{
    return check_in_of(channel, pid) == CHECK_IN_HOOKED;
}

static bool is_python(const struct text_list *command)
{
    return command->count > 0 && text_starts_with(os_path_last_part(command->items[0]), "python");
}

/* The program and its script or module, such as "python -u train.py". */
static void name_process(struct examined_process *process, const struct text_list *command)
{
    struct text_list words = redact_arguments(command);
    struct buffer name = {0};
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *shown = os_path_last_part(word);
        if (name.size + strlen(shown) + 1 >= sizeof process->name)
            break;
        buffer_printf(&name, "%s%s", i > 0 ? " " : "", shown);
        if (i > 0 && (word[0] != '-' || text_ends_with(word, "c")))
            break;
    }
    text_copy(process->name, sizeof process->name, name.size > 0 ? name.data : "Python");
    buffer_free(&name);
    text_list_free(&words);
}

static void report(struct unhooked_search *search, struct examined_process *process)
{
    char *sentence = NULL;
    if (search->reported_count == MOST_NAMED)
        sentence = alloc_text("The hooks could not attach to still more processes.");
    else if (search->reported_count < MOST_NAMED && process->remedy == search->last_remedy)
        sentence = text_format("The hooks could not attach to %s (PID %" PRId64 ") either.",
                               process->name, process->pid);
    else if (search->reported_count < MOST_NAMED)
        sentence = text_format("The hooks could not attach to %s (PID %" PRId64
                               "), so its steps, phases and allocator memory are missing. %s",
                               process->name, process->pid, process->remedy);
    if (sentence)
        send_hooks_event(search->timeline, os_now(), NOTICE_NOT_ATTACHED, sentence);
    free(sentence);
    search->reported_count++;
    search->last_remedy = process->remedy;
    process->is_settled = true;
}

static void note_hooks(struct unhooked_search *search)
{
    if (!search->has_seen_hooks)
        send_hooks_event(search->timeline, os_now(), HOOKS_EVENT_ATTACHED, NULL);
    search->has_seen_hooks = true;
}

static struct examined_process *find(const struct unhooked_search *search, int64_t pid)
{
    for (size_t i = 0; i < search->examined_count; i++)
        if (search->examined[i].pid == pid)
            return &search->examined[i];
    return NULL;
}

static struct examined_process *remember(struct unhooked_search *search,
                                         const struct os_process *process)
{
    struct examined_process *known = find(search, process->pid);
    if (!known || known->started != process->started) {
        known = known ? known : ARRAY_APPEND(search->examined, search->examined_count);
        *known = (struct examined_process){.pid = process->pid, .started = process->started};
    }
    known->is_present = true;
    return known;
}

void unhooked_excuse_present(struct unhooked_search *search)
{
    for (size_t i = 0; i < search->tree->count; i++)
        remember(search, &search->tree->members[i].process)->is_settled = true;
}

/* A forked child has its parent's libraries, and its hooks or its notice. */
static bool follows_parent(const struct unhooked_search *search, const struct channel *channel,
                           const struct os_process *process)
{
    const struct examined_process *parent = find(search, process->parent);
    return process->is_plain_fork &&
           (check_in_of(channel, process->parent) == CHECK_IN_HOOKED ||
            (parent && (parent->is_settled || parent->remedy || parent->follows_parent)));
}

/* Returns the remedy if the process lacks the hooks for a framework, and names it; or NULL. */
static const char *examine(const struct unhooked_search *search, struct examined_process *process,
                           enum check_in state)
{
    enum os_answer answer = state == CHECK_IN_FAILED
                                ? OS_YES
                                : os_process_has_loaded(process->pid, framework_libraries);
    if (answer == OS_NO)
        return NULL;
    struct text_list command = {0};
    os_process_command(process->pid, &command);
    name_process(process, &command);
    /* Another user's map is closed to us, and the size is all that there is to go by. */
    bool is_likely =
        state == CHECK_IN_NONE && is_python(&command) && process->size >= LEAST_FRAMEWORK_SIZE;
    bool is_isolated =
        is_python(&command) && !python_reads_path(command.items + 1, command.count - 1);
    text_list_free(&command);
    if (answer == OS_CANNOT_TELL && !is_likely)
        return NULL;
    if (state == CHECK_IN_FAILED)
        return failure_remedy;
    if (os_process_is_other_users(process->pid))
        return user_remedy;
    if (search->remedy)
        return search->remedy;
    return is_isolated ? options_remedy : usual_remedy;
}

static void look_at(struct unhooked_search *search, const struct channel *channel,
                    const struct os_process *member, int64_t now)
{
    struct examined_process *process = remember(search, member);
    enum check_in state = check_in_of(channel, member->pid);
    if (state == CHECK_IN_HOOKED) {
        note_hooks(search);
        process->remedy = NULL;
        return;
    }
    process->follows_parent = follows_parent(search, channel, member) && state != CHECK_IN_FAILED;
    bool has_moved = llabs(member->resident - process->size) >= LEAST_MOVE;
    if (process->is_settled || process->follows_parent || now < process->due ||
        !(has_moved || process->remedy || state == CHECK_IN_FAILED))
        return;

    int64_t began = os_cpu_time();
    bool was_unhooked = process->remedy;
    process->size = member->resident;
    const char *remedy = examine(search, process, state);
    /* A process that is ending has no map any more, which does not clear it. */
    int64_t resident = 0, anonymous;
    os_process_memory(member->pid, &resident, &anonymous);
    process->remedy = remedy || resident > 0 ? remedy : process->remedy;
    if (process->remedy && was_unhooked && check_in_of(channel, member->pid) != CHECK_IN_HOOKED)
        report(search, process);
    else if (process->remedy)
        process->due = now + TIME_TO_CONFIRM;
    else if (++process->looks > LOOKS_WITHOUT_REST)
        process->due = now + MIN((os_cpu_time() - began) * PAUSE_PER_LOOK_TIME, LONGEST_REST);
}

static void report_if_unhooked(struct unhooked_search *search, const struct channel *channel,
                               struct examined_process *process)
{
    if (process->remedy && !process->is_settled &&
        check_in_of(channel, process->pid) != CHECK_IN_HOOKED)
        report(search, process);
}

void unhooked_look(struct unhooked_search *search, const struct channel *channel)
{
    const struct tree *tree = search->tree;
    int64_t now = os_now();
    if (now < search->due)
        return;
    search->due = now + PERIOD;
    for (size_t i = 0; i < search->examined_count; i++)
        search->examined[i].is_present = false;
    for (const struct member *at = tree->members; at < tree->members + tree->count; at++)
        if (tree_is_live(tree, at))
            look_at(search, channel, &at->process, now);

    size_t kept = 0;
    for (size_t i = 0; i < search->examined_count; i++) {
        struct examined_process *process = &search->examined[i];
        if (!process->is_present)
            report_if_unhooked(search, channel, process);
        /* The last scan must know which failures have been reported. */
        if (process->is_present ||
            (process->is_settled && check_in_of(channel, process->pid) == CHECK_IN_FAILED))
            search->examined[kept++] = *process;
    }
    search->examined_count = kept;
}

static void report_unseen(struct unhooked_search *search, int64_t pid,
                          const struct text_list *command, const char *remedy)
{
    const struct examined_process *known = find(search, pid);
    struct examined_process process = {.pid = pid, .remedy = remedy};
    if (known && known->is_settled)
        return;
    name_process(&process, command && pid == search->tree->root ? command : &(struct text_list){0});
    report(search, &process);
}

/* For the processes that came and went between two looks. */
static void scan_check_ins(struct unhooked_search *search, const struct channel *channel,
                           const struct text_list *command)
{
    bool has_any = false;
    for (int64_t slot = 0; slot < CHECK_IN_SLOTS; slot++) {
        unsigned value = channel->checked_in[slot];
        has_any |= value != 0;
        if (value >> PID_BITS == CHECK_IN_HOOKED)
            note_hooks(search);
        if (value >> PID_BITS == CHECK_IN_FAILED)
            report_unseen(search, slot + (int64_t)(value % (1 << PID_BITS)) * CHECK_IN_SLOTS,
                          command, failure_remedy);
    }
    /* Any slot will do, since the program may be a script that starts the real Python. */
    if (!has_any && search->reported_count == 0 && command && is_python(command) &&
        search->tree->root > 0)
        report_unseen(search, search->tree->root, command,
                      search->remedy ? search->remedy : options_remedy);
}

void unhooked_finish(struct unhooked_search *search, const struct channel *channel,
                     const struct text_list *command)
{
    for (size_t i = 0; channel && i < search->examined_count; i++)
        report_if_unhooked(search, channel, &search->examined[i]);
    if (channel)
        scan_check_ins(search, channel, command);
    free(search->examined);
}
