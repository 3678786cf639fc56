/*
 * Runs `gputime top --json` on another machine through the user's ssh. That ends there at its next
 * line once the connection has closed. A helper has no terminal, so neither ssh nor a jump host's
 * ssh can prompt.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "hosts/ssh_output.h"
#include "hosts/status.h"

#define READ_SIZE (64 * KIB)
#define MOST_BYTES_A_SECOND (8 * LARGEST_STATUS)
#define PATH_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+/"

/*
 * A command's PATH under ssh seldom has what pip installs. So the user's own folder is added, and
 * ours if that is in the home, which machines often share. Elsewhere it could be another user's.
 */
static char *remote_command(int64_t pace)
{
    const char *home = os_home_directory();
    char *ours = os_program_directory(), *real_home = home ? os_path_resolved(home) : NULL;
    const char *rest =
        ours && real_home && text_starts_with(ours, real_home) ? ours + strlen(real_home) : "";
    bool is_in_home = *rest == '/' && !rest[strspn(rest, PATH_CHARACTERS)];
    /* The login shell may be csh or fish. */
    char *command = text_format(
        "exec sh -c 'PATH=\"$PATH:$HOME/.local/bin%s%s\"; exec gputime top --json --watch %g'",
        is_in_home ? ":$HOME" : "", is_in_home ? rest : "", seconds_of(pace));
    free(ours);
    free(real_home);
    return command;
}

static bool start_ssh(struct os_command *ssh, const struct link_plan *plan, bool overrides_command)
{
    /* The machine is lent no agent, display or port, and no master connection is left behind. */
    static const char *const always[] = {"ssh",
                                         "-T",
                                         "-a",
                                         "-x",
                                         "-oBatchMode=yes",
                                         "-oClearAllForwardings=yes",
                                         "-oControlMaster=no",
                                         "-oPermitLocalCommand=no"};
    const char *words[COUNT_OF(always) + 5];
    char *command = remote_command(plan->pace);
    size_t count = COUNT_OF(always);
    memcpy((void *)words, (const void *)always, sizeof always);
    if (overrides_command)
        words[count++] = "-oRemoteCommand=none";
    words[count++] = "--";
    words[count++] = plan->address.name;
    words[count++] = command;
    words[count] = NULL;
    bool is_started = os_command_start(ssh, (char *const *)words, true);
    free(command);
    return is_started;
}

/* Until ssh or our parent ends. Returns false if the machine sends too much. */
static bool pass_on(struct ssh_output *output, int from, int pipe)
{
    enum { PARENT = 1 };
    int handles[] = {pipe, from};
    int64_t second = 0, bytes = 0;
    while (!(os_wait_readable(handles, COUNT_OF(handles), NEVER) & PARENT)) {
        int64_t count = os_read_more(from, &output->unread, READ_SIZE), now = os_now();
        if (count <= 0)
            break;
        bytes = count + (now / SECOND == second ? bytes : 0);
        second = now / SECOND;
        if (bytes > MOST_BYTES_A_SECOND || !ssh_output_take(output))
            return false;
        if (output->status.size > 0)
            link_send(pipe, LINK_STATUS, output->status.data, output->status.size);
        buffer_resize(&output->status, 0);
    }
    return true;
}

static enum link_message run_ssh(const struct link_plan *plan, int pipe, bool overrides_command,
                                 struct error *err)
{
    struct os_command ssh;
    struct ssh_output output = {0};
    if (!start_ssh(&ssh, plan, overrides_command)) {
        error_set(err, "cannot start ssh (%s); check ulimit -u and -n", strerror(errno));
        return LINK_FAILED;
    }
    bool is_orderly = pass_on(&output, ssh.output, pipe);
    bool is_awaited = is_orderly && !os_wait_readable(&pipe, 1, 0);
    struct os_exit how = os_command_finish(&ssh, is_awaited ? os_now() + SECOND : 0);
    enum link_message kind = ssh_output_explain(&output, plan->address.name, how.code, err);
    if (!is_orderly)
        error_set(err, "it sends far more than a status; look at `ssh %s gputime top --json`",
                  plan->address.name);
    buffer_free(&output.unread);
    buffer_free(&output.status);
    return kind;
}

void link_over_ssh(void *context, int pipe)
{
    struct error err = {"ssh is not installed here; install OpenSSH's client, or name the URL of a "
                        "gputime serve instead"};
    enum link_message kind = LINK_FAILED;
    os_set_variable("SSH_ASKPASS_REQUIRE", "never");
    os_set_variable("DISPLAY", ""); /* which tells an older ssh the same */
    if (os_program_may_start("ssh"))
        kind = run_ssh(context, pipe, false, &err);
    /* The user's configuration has a command. OpenSSH before 7.6 would refuse the option. */
    if (text_starts_with(err.text, "Cannot execute command-line and remote command"))
        kind = run_ssh(context, pipe, true, &err);
    link_send(pipe, kind, err.text, strlen(err.text));
    /* A ProxyCommand may still be connecting. */
    os_helper_kill_with_commands(os_own_pid());
}
