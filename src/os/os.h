/*
 * Everything that differs between operating systems. A function that returns false or -1
 * leaves the reason in errno. Handles are never inherited by the job. All text is UTF-8, and the
 * paths that are returned have forward slashes.
 */
#ifndef GPUTIME_OS_OS_H
#define GPUTIME_OS_OS_H

#include "os/helper_args.h"

/* ---- This process and its surroundings (system.c) ---- */

/* Call first. Returns a copy of argv, since helpers overwrite the original with their names. */
char **os_init(int argc, char **argv);

/* For arguments with a secret: other users see only this name from now on. */
void os_hide_arguments(const char *name);

int64_t os_now(void); /* monotonic */
int64_t os_unix_time(void);
int64_t os_cpu_time(void); /* of this thread; waiting for a core does not count */
void os_sleep(int64_t duration);
void os_format_time(char *out, size_t size, const char *format, int64_t unix_time, bool local);
int64_t os_utc_offset(int64_t unix_time); /* how far the local clock is ahead of UTC then */

/* Moves whole characters from in to out, as UTF-8. Fails at bytes that are not UTF-16. */
bool os_decode_utf16(struct buffer *in, bool is_big_endian, struct buffer *out);
uint64_t os_random(void);
int64_t os_own_pid(void);
const char *os_hostname(void);
struct text_list os_variables(void); /* each NAME=VALUE; the caller frees the list */
void os_set_variable(const char *name, const char *value);
char *os_program_directory(void);           /* the caller frees it; NULL if unknown */
const char *os_signal_name(int64_t number); /* NULL if it has none */

enum { OS_STDIN = 0, OS_STDOUT = 1, OS_STDERR = 2 };

/* 0 if the handle is no terminal. */
size_t os_terminal_width(int handle);

void *os_library_open(const char *name);
void *os_library_open_first(const char *const *names);
void os_library_close(void *library);
void (*os_library_function(void *library, const char *name))(void);
void (*os_library_first_function(void *library, const char *const *names))(void);
const char *os_library_error(void);
const char *os_library_path(void *library, const char *function);

/* What each library may be called, in order of preference; they end with NULL. */
extern const char *const os_nvml_paths[], *const os_cuda_paths[];
extern const char *const os_curl_names[], *const os_crypto_names[], *const os_zlib_names[];

/* ---- Files (file.c) ---- */

struct os_file_status {
    bool exists, is_directory, is_regular, is_link, is_our_users;
    bool is_planted;        /* put by another user in a shared directory such as /tmp */
    int64_t size, modified; /* Unix time */
};

/* Describes a link's target, and notes the link. If that does not exist, errno says why. */
struct os_file_status os_file_status(const char *path);
bool os_file_exists(const char *directory, const char *name);
int os_file_open(const char *path);

/* Reads as much of a file as fits, and adds a NUL. Returns the count, or -1. */
int64_t os_file_read_start(const char *path, char *text, size_t capacity);

/* For appending, readable by its owner only. An existing file is never opened. */
int os_file_create(const char *path);
int os_file_append_to(const char *path);
int os_file_open_log(const char *path); /* for appending; it is made if need be */
void os_file_make_private(int handle);

/* True for /dev/stdout and its like, which mean something else to a helper. */
bool os_path_names_handle(const char *path);

/* A copy of the descriptor that such a path names. Reopening it would lose its position. */
int os_handle_named(const char *path);

/* True once the file has no name left. */
bool os_file_is_deleted(int handle);

/* Reads, from its start, the file that a handle writes to. */
int os_file_reopen(int handle);

/* Atomic, so that nobody opens half a file. */
bool os_file_replace(const char *path, const char *bytes, size_t size);

/* Fails if the new name is taken. */
bool os_file_move(const char *from, const char *to);
bool os_file_link(const char *target, const char *link_path);
bool os_file_seek(int handle, int64_t offset);

/* From now on forces this file, and no earlier one, to disk without holding up the caller. */
void os_file_sync_every(int handle, int64_t period);

/* Returns the count, 0 at the end, or -1. */
int64_t os_read(int handle, void *bytes, size_t size);
int64_t os_read_handle(void *handle, void *bytes, size_t size);     /* an int, for a byte_source */
int64_t os_read_more(int handle, struct buffer *into, size_t most); /* appends */
bool os_read_exactly(int handle, void *bytes, size_t size);
bool os_write(int handle, const void *bytes, size_t size);
bool os_write_counted(int handle, const void *bytes, size_t size, size_t *written);

/* Writes as much as the handle takes without blocking. */
void os_write_if_ready(int handle, const void *bytes, size_t size);

/* Skips a negative handle. Unless it fails it keeps errno, so it may clean up after a failure. */
bool os_close(int handle);

/* Returns a mask of the handles (negative ones are skipped) that are readable by the deadline. */
unsigned os_wait_readable(const int *handles, size_t count, int64_t deadline);

bool os_directory_make(const char *path);   /* with its parents, for the owner only */
bool os_directory_remove(const char *path); /* an empty one */
bool os_directory_is_private(const char *path);
bool os_directory_is_writable(const char *path);

/* Stops early when visit returns false. */
bool os_directory_list(const char *path, bool (*visit)(void *context, const char *name),
                       void *context);

const char *os_home_directory(void); /* or NULL */

/* The caller frees these. The first is NULL if there is no home. */
char *os_state_directory(void);
char *os_temporary_directory(void);
char *os_path_absolute(const char *path);
char *os_path_beside(const char *path, const char *name); /* in the same directory */
char *os_path_resolved(const char *path);                 /* through links, if it exists */

/* ---- Waiting for a new file (directory_watch.c) ---- */

/*
 * A handle that becomes readable when this machine may have added to the directory, or made it.
 * -1 if that cannot be told, or if we could not write there.
 */
int os_directory_watch(const char *path);

/* ---- A lock for each user (lock.c) ---- */

/*
 * Locks a file whose path starts so, until this process ends in any way. Returns its handle, or
 * -1. holder is then the PID that has it, 0 if that is hidden, or UNKNOWN for any other failure.
 */
int os_lock_take(const char *path_start, int64_t *holder);

/* ---- Our own helper processes (helper.c) ---- */

struct os_helper {
    int64_t pid;
    int pipe; /* two-way; reads end when the other side has gone */
};

struct os_helper_plan {
    const char *name;
    void (*run)(void *context, int pipe);
    void *context;
    int shared_handle;     /* the one handle that it keeps, or -1 */
    bool dies_with_parent; /* otherwise it must notice its pipe closing */
    /*
     * Windows cannot fork, so there a helper starts afresh, and has only its handle and what this
     * lists for the context, which it returns. See os/helper_args.h.
     */
    void *(*carry)(struct helper_args *args, void *context);
    bool reads_our_stack; /* for one on the side, if we are about to become the job */
};

/* A helper has none of our descriptors, only KILL ends it, and it reaps its own helpers. */
bool os_helper_start(struct os_helper *helper, const struct os_helper_plan *plan);

/* Like os_write(), but a peer that has gone is only an error. */
bool os_pipe_send(int pipe, const void *bytes, size_t size);

struct os_exit {
    int64_t code, signal; /* at most one is known */
};

/* Waits up to patience for a helper to end. */
bool os_helper_reap(int64_t pid, int64_t patience, struct os_exit *how);
void os_process_kill(int64_t pid);

/* Kills a helper, which may be the caller, with the commands that it started and their children. */
void os_helper_kill_with_commands(int64_t pid);

/*
 * Runs a plan, without a pipe, in a process that is not our child and keeps only standard error
 * and the given handles. Returns its PID, or -1.
 */
int64_t os_side_start(const struct os_helper_plan *plan, const int *handles, size_t count);

/* ---- Other programs (command.c) ---- */

/* The file that would be started, as the system spells it, or NULL. The caller frees it. */
char *os_program_find(const char *name);

/* False only if starting it is sure to fail, because nothing executable has that name. */
bool os_program_may_start(const char *name);

struct os_command {
    int64_t pid;
    int output;       /* to read from */
    int process, job; /* for the os layer */
};

/*
 * For a helper. Starts it without input or a shell, and it ends with us. What it writes to standard
 * error is a part of the output, or lost.
 */
bool os_command_start(struct os_command *started, char *const *command, bool keeps_errors);

/* Closes the output, waits for its end, and kills it at the deadline. */
struct os_exit os_command_finish(const struct os_command *started, int64_t deadline);

#define OS_COMMAND_NOT_STARTED 127

/* Both in one, which reads about most bytes. */
struct os_exit os_command_output(char *const *command, struct buffer *output, size_t most,
                                 int64_t deadline);

/* ---- Shared memory (memory.c) ---- */

/* Zeroed memory that helpers started later share with us. */
void *os_shared_memory(size_t size);

/*
 * The same, but our user's other processes can map it too, by the path that os_handle_path()
 * gives while the handle is open. Nobody can resize it, it takes no room on any file system, and
 * nothing is left of it after a crash. Where address space is short, only its head is mapped.
 */
void *os_named_memory(const char *name, size_t size, size_t head_size, int *handle);
char *os_handle_path(int64_t holder_pid, int handle); /* the caller frees it */

/* Maps the head of another process's named memory of that size, for good; or returns NULL. */
void *os_named_memory_open(const char *path, size_t size, size_t head_size);

/* Passes either kind of memory, or NULL, to a helper; see helper_args.h. */
void *os_carry_memory(struct helper_args *args, void *memory);

/* Reaches whole pages of named memory beyond its head, until they are let go; or returns NULL. */
void *os_memory_part(void *memory, size_t offset, size_t size);
void os_memory_let_go(void *part, size_t size);

/* Gives whole pages of named memory back, which then read as zeros everywhere. */
void os_memory_discard(void *pages, size_t size);

/* ---- Threads (thread.c) ---- */

/* NULL if there is none to be had, which the others also take. */
struct os_thread *os_thread_start(void (*run)(void *context), void *context);
void os_thread_join(struct os_thread *thread);

/* For work on a file system that may stall. False if the thread still runs at the deadline. */
bool os_thread_join_by(struct os_thread *thread, int64_t deadline);

/* A semaphore: taking waits until the count is above 0. */
struct os_counter *os_counter_new(unsigned count);
void os_counter_give(struct os_counter *counter);
void os_counter_take(struct os_counter *counter);

/* ---- The job (job.c) ---- */

struct os_job_end {
    struct os_exit how;
    int64_t cpu_time;             /* of every process that was waited for */
    int64_t largest_process_size; /* the kernel's own high-water mark */
};

/* Holds back signals until os_job_wait(), and adopts the job's orphans. */
void os_job_prepare(void);

/* Returns the PID, or -1 if the command could not be started. */
int64_t os_job_start(char *const *command);

/* Returns only on failure. */
void os_job_exec(char *const *command);

/* Lets go of everything that we share with the job but standard error and the given handles. */
void os_job_release_handles(const int *handles, size_t count);
void os_release_standard_error(void);

/* on_wake is called after os_job_wake_wrapper(), and at other times. It must not block. */
struct os_job_end os_job_wait(int64_t pid, bool forward_signals, void (*on_wake)(void *context),
                              void *context);
void os_job_wake_wrapper(int64_t wrapper);

/* Visits the processes of a wrapper's job. False where the system keeps no list of them. */
bool os_job_list(int64_t wrapper, void (*visit)(void *context, int64_t pid), void *context);

/* From now on a crash of ours, or the deadline, ends this process the way the job ended. */
void os_job_guarantee_exit(struct os_exit how, int64_t deadline);
_Noreturn void os_job_exit_alike(struct os_exit how);

/* ---- Process groups (terminal.c) ---- */

bool os_leads_process_group(void);

/* Does nothing unless that process has made a group. */
void os_process_group_kill(int64_t leader);

/* ---- Waiting for a process that is not our child (watch.c) ---- */

struct os_watch {
    int64_t pid, started;
    int handle; /* readable once it has ended; -1 where the kernel has no such thing */
};

bool os_watch_open(struct os_watch *watch, int64_t pid);
bool os_watch_has_ended(const struct os_watch *watch);

/* Unknown where the kernel does not tell. */
struct os_exit os_watch_exit(const struct os_watch *watch);

/* Returns a handle that becomes readable at Ctrl+C, TERM or HUP, which no longer end us. */
int os_interrupt_handle(void);

/* ---- Other processes (process.c) ---- */

struct os_process {
    int64_t pid, parent;
    int64_t started; /* with the PID, its identity; comparable between processes */
    int64_t own_cpu_time, reaped_cpu_time;
    int64_t page_faults, resident;
    int64_t raw_exit; /* for the os layer */
    bool is_thread, has_ended, is_stopped;
    bool is_running;        /* its first thread, or waiting for a core */
    bool is_plain_fork;     /* has not run exec, so it shares pages with its parent */
    bool discards_children; /* their CPU time is not added to its own */
    char name[32];
};

enum os_answer { OS_NO, OS_YES, OS_CANNOT_TELL };

bool os_process_read(int64_t pid, struct os_process *process);

/* Opening a kernel file takes as long as reading it, so *kept, at first 0, keeps it open. */
bool os_process_reread(int *kept, int64_t pid, struct os_process *process);
void os_forget_kept(int *kept);

bool os_process_exists(int64_t pid);
bool os_process_memory(int64_t pid, int64_t *resident, int64_t *anonymous);

/* Slow: the kernel walks the page tables, about 10 ms a GiB. */
bool os_process_memory_share(int64_t pid, int64_t *proportional, int64_t *unshared);
bool os_process_disk_traffic(int64_t pid, int64_t *bytes_read, int64_t *bytes_written);
/* Gives only the name, and false, if it cannot be read, as in the midst of an exec or an exit. */
bool os_process_command(int64_t pid, struct text_list *command);
char *os_process_variable(int64_t pid, const char *name); /* or NULL; the caller frees it */

bool os_process_listens(int64_t pid); /* on a TCP port; false where that cannot be told */
bool os_process_is_other_users(int64_t pid);

/* Whether it has loaded a file with one of these texts in its path; they end with NULL. */
enum os_answer os_process_has_loaded(int64_t pid, const char *const *texts);

/* False where using a GPU leaves no trace among a process's open files, as under WSL. */
bool os_has_gpu_files(void);

/* In place of minor numbers: any vendor's render node, and /dev/kfd, which serves all AMD GPUs. */
enum { OS_RENDER_NODE = 62, OS_AMD_COMPUTE = 63 };

/* Bit N stands for the GPU with minor number N. OS_YES if any but a render node is open. */
enum os_answer os_process_open_gpus(int64_t pid, uint64_t *minors);
void os_process_list(void (*visit)(void *context, int64_t pid), void *context);

/* The PID handed out last, or UNKNOWN. */
int64_t os_newest_pid(void);
bool os_in_pid_namespace(void);

/* Equal for two processes exactly when PIDs mean the same to both. */
const char *os_pid_space(void);

/* ---- A Python's stack (stack.c) ---- */

bool os_process_offers_stack(int64_t pid, const char *file_name);

/* NULL unless the process offers it, and has written it by the deadline. The caller frees it. */
char *os_process_stack(int64_t pid, const char *file_name, int64_t deadline);

/* ---- The machine (machine.c) ---- */

struct os_network_interface {
    char name[32];
    int64_t received, sent;
};

struct os_memory_group {
    int64_t limit, used; /* of the tightest limit; both UNKNOWN if there is none */
    int64_t oom_kills;
    uint64_t counting_group; /* tells apart the groups that oom_kills may come from */
};

bool os_machine_memory(int64_t *total, int64_t *used);
int64_t os_machine_oom_kills(void); /* or UNKNOWN */
int64_t os_cpu_count(void);         /* those that we may run on */
size_t os_network_read(struct os_network_interface *interfaces, size_t capacity);
bool os_network_is_physical(const char *name);
struct os_memory_group os_memory_group_read(int64_t pid);

#endif
