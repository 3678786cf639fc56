#include "hosts/ssh_output.h"

#include <stdio.h>

#include "hosts/status.h"

#define STATUS_START "{\"schema\":"
#define SSH_FAILED 255
#define COMMAND_NOT_FOUND 127

/* These follow the line that names the cause. */
static bool is_consequence(const char *line)
{
    return text_starts_with(line, "Connection closed by UNKNOWN") ||
           text_starts_with(line, "kex_exchange_identification") ||
           text_starts_with(line, "stdio forwarding failed");
}

static void take_line(struct ssh_output *output, const char *line)
{
    /* A shell's start-up files may print something without a line break. */
    const char *status = strstr(line, STATUS_START);
    struct slice words = slice_trimmed(slice_of(line), " \t\r.");
    if (status) {
        buffer_resize(&output->status, 0);
        buffer_add_text(&output->status, status);
        output->has_had_status = true;
        output->remark[0] = '\0';
    } else if (words.size > 0 && !(output->remark[0] && is_consequence(line))) {
        snprintf(output->remark, sizeof output->remark, "%.*s", (int)words.size, words.at);
    }
}

bool ssh_output_take(struct ssh_output *output)
{
    struct buffer *unread = &output->unread;
    size_t used = 0;
    for (char *end;
         used < unread->size && (end = memchr(unread->data + used, '\n', unread->size - used));) {
        *end = '\0';
        take_line(output, unread->data + used);
        used = (size_t)(end + 1 - unread->data);
    }
    if (used > 0)
        buffer_drop_front(unread, used);
    return unread->size <= LARGEST_STATUS;
}

static enum link_message explain_ssh(const struct ssh_output *output, const char *name,
                                     struct error *err)
{
    const char *remark = output->remark;
    if (strstr(remark, "Permission denied") || strstr(remark, "authentication failures")) {
        error_set(err,
                  "%s; `ssh %s` must work without a prompt, so load your key with ssh-add, or "
                  "install it with ssh-copy-id",
                  remark, name);
        return LINK_REFUSED;
    }
    if (strstr(remark, "Host key verification failed")) {
        error_set(err, "%s; run `ssh %s` once, and check its key", remark, name);
        return LINK_REFUSED;
    }
    error_set(err, "%s; check that `ssh %s` works", *remark ? remark : "ssh lost the connection",
              name);
    bool is_dropped = is_consequence(remark) || text_starts_with(remark, "Connection closed by") ||
                      text_starts_with(remark, "Connection reset by");
    return is_dropped && !output->has_had_status ? LINK_DROPPED : LINK_FAILED;
}

enum link_message ssh_output_explain(const struct ssh_output *output, const char *name,
                                     int64_t code, struct error *err)
{
    if (code == SSH_FAILED)
        return explain_ssh(output, name, err);
    if (code == COMMAND_NOT_FOUND && strstr(output->remark, "not found"))
        error_set(err,
                  "gputime is not on the PATH that ssh gives a command there; install it there, "
                  "or link it: mkdir -p ~/.local/bin && ln -s \"$(command -v gputime)\" "
                  "~/.local/bin/");
    else
        error_set(err, "gputime ended there%s%s; check that `ssh %s gputime top --once` works",
                  output->remark[0] ? ": " : "", output->remark, name);
    return LINK_FAILED;
}
