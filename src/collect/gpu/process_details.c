#include "collect/gpu/process_details.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "collect/gpu/slurm_name.h"
#include "os/usage.h"
#include "redact/redact.h"

#define MOST_ANCESTORS 12
#define LONGEST_ANCESTOR 300
#define CONTAINER_ID_SIZE 64

/* The kernel counts CPU time in hundredths of a second. */
#define SHORTEST_CPU_SPAN (500 * MILLISECOND)

static const char *container_id(const char *text)
{
    while (*text) {
        size_t size = strspn(text, "0123456789abcdef");
        if (size == CONTAINER_ID_SIZE)
            return text;
        text += MAX(size, 1);
    }
    return NULL;
}

char *process_details_group_name(const char *control_groups)
{
    static const char *const engines[][2] = {
        {"kubepods", "k8s"}, {"libpod", "podman"}, {"docker", "docker"}, {"", "container"}};
    const char *lxc = strstr(control_groups, "/lxc.payload."), *id = container_id(control_groups);
    char *job = slurm_name_in_groups(control_groups);
    if (job)
        return job;
    for (size_t i = 0; id && i < COUNT_OF(engines); i++)
        if (strstr(control_groups, engines[i][0]))
            return text_format("%s %.12s", engines[i][1], id);
    if (!lxc)
        return NULL;
    lxc += strlen("/lxc.payload.");
    return text_format("lxc %.*s", (int)strcspn(lxc, "/\n"), lxc);
}

static char *group_of(int64_t pid)
{
    char *groups = os_process_control_groups(pid);
    char *name = slurm_prefer_number(groups ? process_details_group_name(groups) : NULL, pid);
    free(groups);
    return name;
}

/* An ancestor's arguments are masked before they are joined and cut, which hides their ends. */
static struct text_list masked_command(int64_t pid)
{
    struct text_list command = {0};
    os_process_command(pid, &command);
    struct text_list masked = redact_arguments(&command);
    text_list_free(&command);
    return masked;
}

/* The first process is everyone's ancestor, and is left out. */
static struct text_list ancestors_from(int64_t pid)
{
    struct text_list ancestors = {0};
    struct os_process process;
    for (; pid > 1 && ancestors.count < MOST_ANCESTORS && os_process_read(pid, &process);
         pid = process.parent) {
        struct text_list command = masked_command(pid);
        struct buffer line = {0};
        buffer_printf(&line, "%" PRId64, pid);
        for (size_t i = 0; i < command.count; i++)
            buffer_printf(&line, " %s", command.items[i]);
        text_list_add(&ancestors, line.data, MIN(line.size, LONGEST_ANCESTOR));
        buffer_free(&line);
        text_list_free(&command);
    }
    return ancestors;
}

static void send_usage(const struct timeline *timeline, struct gpu_process *listed,
                       const struct os_process *process, int64_t now)
{
    struct sample sample = {GROUP_PROCESS_HOST, .start = listed->seen_at ? listed->seen_at : now,
                            .end = now};
    if (listed->seen_at)
        sample_set(&sample, METRIC_PROCESS_CPU,
                   seconds_of(process->own_cpu_time - listed->seen.own_cpu_time +
                              listed->workers_cpu_time));
    sample_set(&sample, METRIC_PROCESS_RESIDENT,
               (double)(process->resident + listed->workers_memory));
    reducer_add(timeline, &listed->host, sample);
    listed->workers_cpu_time = 0;
    listed->seen = *process;
    listed->seen_at = now;
}

void process_details_send(const struct timeline *timeline, struct gpu_process *listed)
{
    char *account = os_process_user(listed->pid), *group = group_of(listed->pid);
    struct record record = gpu_process_record(listed);
    record.process.user = account;
    record.process.group = group;
    os_process_command(listed->pid, &record.process.command);
    record.process.ancestors = ancestors_from(listed->seen.parent);
    record.process.started = listed->seen.started;
    record.process.started_at = os_process_start_time(listed->seen.started);
    record_send(&timeline->sink, &record);
    text_list_free(&record.process.command);
    text_list_free(&record.process.ancestors);
    free(account);
    free(group);
    if (!listed->seen_at)
        send_usage(timeline, listed, &listed->seen, os_now());
}

void process_details_send_memory(const struct timeline *timeline, struct gpu_process *all,
                                 size_t count)
{
    for (struct gpu_process *listed = all; listed < all + count; listed++) {
        if (!listed->seen_at || listed->was_sent_with_workers)
            continue;
        listed->was_sent_with_workers = true;
        listed->seen_at = 0;
        send_usage(timeline, listed, &listed->seen, os_now());
    }
}

void process_details_sample(const struct timeline *timeline, struct gpu_process *all, size_t count)
{
    int64_t now = os_now();
    struct os_process process = {.pid = UNKNOWN};
    for (struct gpu_process *listed = all; listed < all + count; listed++) {
        if (!listed->seen_at || now - listed->seen_at < SHORTEST_CPU_SPAN)
            continue;
        if (process.pid != listed->pid &&
            !os_process_reread(&listed->kept_handle, listed->pid, &process)) {
            listed->has_ended = true;
            continue;
        }
        /* The PID may already be another's. */
        listed->has_ended |= process.started != listed->seen.started;
        if (listed->has_ended)
            continue;
        bool has_changed =
            process.parent != listed->seen.parent || strcmp(process.name, listed->seen.name) != 0;
        send_usage(timeline, listed, &process, now);
        if (has_changed)
            process_details_send(timeline, listed);
    }
}
