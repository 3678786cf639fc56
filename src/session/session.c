#include "session/session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "os/os.h"
#include "session/rank_names.h"
#include "store/origin.h"
#include "store/output.h"
#include "store/resolve.h"
#include "store/run_file.h"
#include "store/store.h"
#include "view/notice.h"
#include "view/report/report_file.h"

#define GMON_FILE "gmon_gpu_memory_usage.html"

/* The job that a launcher started this run for, if any. */
static struct launch find_launch(const struct recorder_plan *plan)
{
    struct launch launch = {NO_LAUNCH};
    if (run_starts_job(plan->mode))
        launch = launch_detect(&plan->command);
    launch.record.origin = origin_of_this_process();
    return launch;
}

static bool prepare_pusher(struct session *session, struct error *err)
{
    session->pusher = (struct pusher){.options = session->options.push, .is_discreet = true};
    session->pusher.options.run_id = session->plan.id;
    return pusher_prepare(&session->pusher, err);
}

struct result_file session_result_file(const struct session *session, enum result_kind kind)
{
    const char *path = kind == RESULT_REPORT ? session->options.html : session->options.summary;
    return (struct result_file){kind, path, &session->plan.launch, session->plan.started_at,
                                session->is_private[kind]};
}

static bool check_summary(struct session *session, struct error *err)
{
    const char *path = session->options.summary, *output = session->options.output;
    if (os_file_status(path).is_directory)
        return error_set(err, "--summary %s is a directory; name a file", path);
    if (output_names_stream(path)) {
        /* Opened now, since the wrapper later closes the handles that such a name may stand for. */
        session->summary_handle = output_open_stream(path);
        return session->summary_handle >= 0 ||
               error_set(err, "cannot open --summary %s: %s", path, strerror(errno));
    }
    /* The file may be the job's configuration, or its script if the option's value was left out. */
    struct result_file file = session_result_file(session, RESULT_SUMMARY);
    if ((output && strcmp(path, output) == 0) || !result_file_is_replaceable(&file))
        return error_set(
            err, "--summary %s would replace a file that is not a summary; choose another name",
            path);
    return true;
}

static bool check_html(const struct session_options *options, struct error *err)
{
    const char *path = options->html;
    if (output_is_same_file(path, options->output) || output_is_same_file(path, options->summary))
        return error_set(err, "--html %s is also named for other output; choose another name",
                         path);
    return report_accepts(path, err);
}

static bool begin_result(struct session *session, enum result_kind kind, struct error *err)
{
    struct result_file file = session_result_file(session, kind);
    /* With --exec the file is written after the job has ended, so scripts wait for it to exist. */
    bool ok = result_file_begin(&file, session->plan.mode == RUN_EXEC, err);
    session->is_private[kind] = file.is_private;
    return ok;
}

/*
 * GMON_TRACE=1 asks for a report under gmon's name. A variable must never stop a job, so any
 * trouble with this file is only reported at the end.
 */
static void begin_gmon_report(struct session *session)
{
    const char *trace = getenv("GMON_TRACE");
    struct error ignored;
    if (session->plan.mode == RUN_SELF || !trace || strcmp(trace, "1") != 0)
        return;
    session->options.html = GMON_FILE;
    /* A chart that gmon itself has left there would be mistaken for this run's. */
    if (!report_accepts(GMON_FILE, &ignored) && os_file_status(GMON_FILE).is_regular) {
        char *aside = store_move_aside(GMON_FILE, ".html");
        if (aside)
            notice_print("the earlier %s is now %s", GMON_FILE, aside);
        free(aside);
    }
    if (report_accepts(GMON_FILE, &ignored))
        begin_result(session, RESULT_REPORT, &ignored);
}

static void name_recording(struct session *session)
{
    struct session_options *options = &session->options;
    const struct recorder_plan *plan = &session->plan;
    const struct launch_record *launch = &plan->launch.record;
    if (launch_has_peers(launch)) {
        options->output = rank_names_claim(options->output, launch);
        /* Nodes that were started one by one have a terminal each. */
        session->is_silent = launch->rank > 0 && !launch->is_whole_node;
        options->is_quiet |= session->is_silent;
    } else if (!options->output && run_starts_job(plan->mode) &&
               !os_program_may_start(plan->command.items[0])) {
        /* A command that cannot start must not become the latest job. */
        options->output = "/dev/null";
    } else if (options->output && rank_file_is_link(options->output)) {
        /* By following an earlier job's link, this run would pass for one of its ranks. */
        remove(options->output);
    }
}

bool session_prepare(struct session *session, struct error *err)
{
    const struct session_options *options = &session->options;
    struct recorder_plan *plan = &session->plan;
    session->style = text_style_for(OS_STDERR);
    session->summary_handle = -1;
    if (!prepare_pusher(session, err) ||
        (options->output && !run_file_accepts(options->output, err)) ||
        (options->html && !check_html(options, err)) ||
        (options->summary && !check_summary(session, err)))
        return false;
    plan->started_at = os_unix_time();
    plan->launch = find_launch(plan);

    /* No file is touched until every option is accepted. */
    bool has_summary_file = options->summary && session->summary_handle < 0;
    if ((has_summary_file && !begin_result(session, RESULT_SUMMARY, err)) ||
        (options->html && !begin_result(session, RESULT_REPORT, err)))
        return false;
    if (!options->html)
        begin_gmon_report(session);
    name_recording(session);
    if (plan->mode == RUN_EXEC)
        session->has_file = os_shared_memory(sizeof *session->has_file);
    /* The time that a slow file system took for this is not the job's. */
    plan->start = os_now();
    plan->started_at = os_unix_time();
    return true;
}

static void carry_tree(struct helper_args *args, struct tree *tree)
{
    const struct member *members = tree->members;
    size_t count = tree->count;
    members = helper_args_block(args, members, count * sizeof *members);
    tree->variable = helper_args_text(args, tree->variable);
    if (!args->is_unpacking)
        return;
    /* Appended one by one, since a growing array's capacity is derived from its count. */
    tree->members = NULL;
    for (tree->count = 0; tree->count < count; members++)
        *ARRAY_APPEND(tree->members, tree->count) = *members;
}

void *session_carry(struct helper_args *args, void *context)
{
    struct session *session = helper_args_block(args, context, sizeof *session);
    struct session_options *options = &session->options;
    struct recorder_plan *plan = &session->plan;
    options->output = helper_args_text(args, options->output);
    options->summary = helper_args_text(args, options->summary);
    options->html = helper_args_text(args, options->html);
    options->profiled_ranks = helper_args_text(args, options->profiled_ranks);
    push_options_carry(args, &options->push);
    plan->command = helper_args_texts(args, plan->command);
    plan->tags = helper_args_texts(args, plan->tags);
    plan->gpus = helper_args_text(args, plan->gpus);
    plan->probes.channel = os_carry_memory(args, plan->probes.channel);
    plan->probes.trouble = helper_args_text(args, plan->probes.trouble);
    session->probes.hooks = helper_args_text(args, session->probes.hooks);
    carry_tree(args, &plan->tree);
    if (args->is_unpacking) {
        plan->launch = find_launch(plan);
        prepare_pusher(session, &(struct error){0});
    }
    return session;
}
