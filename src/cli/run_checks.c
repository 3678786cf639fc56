#include "cli/run_checks.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "cli/command.h"
#include "format/reader.h"
#include "jobs/loaded_job.h"
#include "os/os.h"
#include "store/output.h"
#include "store/store.h"
#include "view/markdown.h"

/* A short job's first rank may end before the last has begun. */
#define PATIENCE_FOR_RANKS (3 * SECOND)
#define LOOK_PERIOD (100 * MILLISECOND)

/* The caller frees it. The store knows where a recording went if the job deleted its directory. */
static char *recording_of(const struct recorder_plan *plan, const char *told)
{
    char *listed = store_find(plan->id, plan->started_at);
    char *path = listed || told ? os_path_resolved(listed ? listed : told) : NULL;
    struct outline outline = {0};
    bool is_ours = path && os_file_status(path).is_regular && reader_outline(path, &outline) &&
                   strcmp(outline.id, plan->id) == 0;
    outline_free(&outline);
    free(listed);
    if (is_ours)
        return path;
    free(path);
    return NULL;
}

/* The ranks may share the store, or only the directory of -o. Returns a name for their job. */
static char *find_ranks(const char *id, const char *path, struct job_files *files)
{
    char *beside = os_path_beside(path, id);
    struct job_files in_store;
    resolve_job(beside, files, &(struct error){0});
    resolve_job(id, &in_store, &(struct error){0});
    bool store_has_more = in_store.paths.count > files->paths.count;
    text_list_free(store_has_more ? &files->paths : &in_store.paths);
    if (!store_has_more)
        return beside;
    *files = in_store;
    free(beside);
    return alloc_text(id);
}

static bool is_another_running(const struct job_files *files, const char *own_id)
{
    bool is_running = false;
    for (size_t i = 0; i < files->paths.count && !is_running; i++) {
        struct outline outline;
        reader_outline(files->paths.items[i], &outline);
        is_running = outline.is_being_written && strcmp(outline.id, own_id) != 0;
        outline_free(&outline);
    }
    return is_running;
}

/*
 * NULL if another rank is still running. Each ends its recording before it looks, so at least one
 * finds none. If ranks stay missing, the gates fail as they do for any incomplete job.
 */
static char *name_of_job(const struct recorder_plan *plan, const char *path)
{
    const struct launch_record *launch = &plan->launch.record;
    if (!launch_has_peers(launch))
        return alloc_text(path);
    for (int64_t deadline = os_now() + PATIENCE_FOR_RANKS;; os_sleep(LOOK_PERIOD)) {
        struct job_files files;
        char *name = find_ranks(plan->id, path, &files);
        bool is_left_to_another = is_another_running(&files, plan->id);
        bool are_all_there = (int64_t)files.paths.count >= launch->size;
        text_list_free(&files.paths);
        if (!is_left_to_another && (are_all_there || os_now() > deadline))
            return name;
        free(name);
        if (is_left_to_another)
            return NULL;
    }
}

/*
 * A slow disk keeps the recorder from the end of the file, but not from sending the summary.
 * Returns false if the recorder is gone and wrote no end.
 */
static bool await_end(const char *path)
{
    for (;; os_sleep(LOOK_PERIOD)) {
        struct outline outline;
        reader_outline(path, &outline);
        outline_free(&outline);
        if (!outline.is_being_written)
            return outline.has_end;
    }
}

static void explain_no_result(struct buffer *section, const struct run_checks *checks,
                              const char *reason)
{
    const char *lead = checks->gates.count > 0 ? "The gates count as failed" : "There is no result";
    notice_print("%s: %s",
                 checks->gates.count > 0 ? "the gates count as failed"
                                         : "the Markdown has no result",
                 reason);
    buffer_printf(section, "### gputime\n\n**%s:** ", lead);
    markdown_prose(section, reason);
    buffer_add_text(section, "\n");
}

static bool review(void *context, const struct session *session, const char *told_path)
{
    struct run_checks *checks = context;
    struct error err = {"the job left no recording"};
    char *path = recording_of(&session->plan, told_path), *name = NULL;
    if (path) {
        bool has_end = await_end(path);
        name = name_of_job(&session->plan, path);
        free(path);
        if (!name && has_end)
            return true;
        /* To a last rank on another machine this one would seem to go on, and nobody would judge.
         */
        if (!name)
            error_set(&err, "the recording of this rank has no end");
    }
    struct loaded_job *job = name ? loaded_job_open(name, UNKNOWN, false, &err) : NULL;
    struct buffer section = {0};
    if (job)
        gates_judge_alone(&checks->gates, job->summary, NULL, &section);
    else
        explain_no_result(&section, checks, err.text);

    /* Two ranks that end together both get here. */
    bool is_of_ranks = job && job->files.is_launched && checks->markdown.path;
    if (is_of_ranks)
        store_lock();
    if (checks->markdown.path &&
        !markdown_file_add(&checks->markdown, section.data,
                           is_of_ranks ? job->summary->tally->run.id : NULL, &err))
        notice_print("%s; `gputime show --markdown FILE` makes it from the recording", err.text);
    bool has_passed = job || checks->gates.count == 0;
    has_passed &= gates_close(&checks->gates, EXIT_OK) == EXIT_OK;
    loaded_job_close(job);
    buffer_free(&section);
    free(name);
    return has_passed;
}

static bool has_own_name(const char *const *given)
{
    static const enum option_id others[] = {OPTION_OUTPUT, OPTION_SUMMARY, OPTION_HTML};
    const char *path = given[OPTION_MARKDOWN];
    for (size_t i = 0; path && !output_names_stream(path) && i < COUNT_OF(others); i++)
        if (output_is_same_file(path, given[others[i]]))
            return notice_print("--markdown %s is also named for other output; choose another name",
                                path);
    return true;
}

bool run_checks_open(struct run_checks *checks, const struct settings *settings)
{
    const char *const *given = settings->given;
    struct error err;
    if (!gates_open(&checks->gates, settings, false) || !has_own_name(given))
        return false;
    bool has_gates = checks->gates.count > 0, is_wanted = has_gates || given[OPTION_MARKDOWN];
    if (has_gates && given[OPTION_EXEC])
        return notice_print(
            "with --exec the exit status is the job's alone, so a gate could not "
            "fail it; leave out --exec, or run `gputime show --fail-if` afterwards");
    if (is_wanted && given[OPTION_OUTPUT] && output_names_stream(given[OPTION_OUTPUT]))
        return notice_print("--fail-if and --markdown read the recording, so -o must name a file, "
                            "not %s",
                            given[OPTION_OUTPUT]);
    if (!markdown_file_open(&checks->markdown, given[OPTION_MARKDOWN], &err))
        return notice_print("%s", err.text);
    checks->review = (struct job_review){is_wanted ? review : NULL, checks,
                                         has_gates ? EXIT_GATE : EXIT_OK, checks->markdown.stream};
    return true;
}
