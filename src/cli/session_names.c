/*
 * The ranks of a job are all given the same names for their files. Each adds its label, and the
 * name as given becomes a link. So a name that was made for one rank still leads to that rank's.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report.h"
#include "cli/session.h"
#include "record/store.h"
#include "record/writer.h"

static bool names_one_file(const char *path)
{
    struct os_file_status status;
    return path && !os_path_names_handle(path) && !text_ends_with(path, "/") &&
           (!os_file_status(path, &status) || status.is_regular);
}

static bool leads_to_first_rank(const char *path, const struct launch_record *launch)
{
    /* A label ends with the host and the rank. */
    const char *host = strrchr(launch->label, '.') - 1;
    while (host > launch->label && *host != '.')
        host--;
    char *job = text_format(".%.*s.", (int)(host - launch->label), launch->label);
    char *target = os_path_resolved(path), *ours = strstr(target, job);
    const char *zero = ours ? strstr(ours, launch->is_whole_node ? ".node0" : ".rank0") : NULL;
    bool is_first = zero && (zero[6] == '.' || !zero[6]);
    free(job);
    free(target);
    return is_first;
}

static void link_name(const char *path, const char *own, const struct launch_record *launch,
                      bool holds_recording)
{
    struct os_file_status status;
    os_file_status(path, &status);
    if (status.is_link && launch->rank > 0 && leads_to_first_rank(path, launch))
        return;
    if (holds_recording && !status.is_link && status.size > 0)
        writer_move_aside(path);
    else
        remove(path);
    const char *slash = strrchr(own, '/'), *name = slash ? slash + 1 : own;
    if (!os_file_link(name, path) && launch->rank == 0 && remove(path) == 0)
        os_file_link(name, path);
}

static const char *own_name(const char *path, const struct launch_record *launch,
                            bool holds_recording)
{
    if (!names_one_file(path))
        return path;
    char *own = store_labelled(path, launch->label);
    link_name(path, own, launch, holds_recording);
    return own;
}

void session_name_for_rank(struct session *session, const struct launch_record *launch)
{
    static struct settings own;
    struct error ignored;
    own = *session->settings;
    session->settings = &own;
    own.given[OPTION_OUTPUT] = own_name(own.given[OPTION_OUTPUT], launch, true);
    own.given[OPTION_SUMMARY] = own_name(own.given[OPTION_SUMMARY], launch, false);
    if (session->html && report_accepts(session->html, &ignored))
        session->html = own_name(session->html, launch, false);
    /* Nodes that were started one by one have a terminal each. */
    session->is_silent = launch->rank > 0 && !launch->is_whole_node;
    if (session->is_silent)
        own.given[OPTION_QUIET] = "";
}
