#include "jobs/loaded_job.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "format/reader.h"
#include "os/os.h"
#include "os/side_by_side.h"
#include "view/report/host_charts.h"
#include "view/report/merge_charts.h"

struct shared_work {
    struct merge *merge;
    struct redactor *redactor;
    struct error *errors;  /* for each part */
    struct charts **hosts; /* likewise; NULL unless charts are wanted */
};

static void send_to_both(void *context, const struct record *record)
{
    const struct record_sink *sinks = context;
    record_send(&sinks[0], record);
    record_send(&sinks[1], record);
}

struct charting {
    const char *path;
    struct record_sink sink;
};

/* The tally's pass over the same file reports any failure. */
static void read_charts(void *context)
{
    const struct charting *charting = context;
    reader_read(charting->path, &charting->sink, &(bool){false}, &(struct error){0});
}

static bool read_run(const char *path, struct redactor *redactor, struct tally *tally,
                     struct charts *charts, struct error *err)
{
    /* The outline is read first, or a run that ends in between would seem to be cut short. */
    struct outline outline = {0};
    tally_start(tally);
    bool can_read_twice = os_file_status(path).is_regular;
    if (can_read_twice)
        reader_outline(path, &outline);
    bool is_being_written = outline.is_being_written;
    outline_free(&outline);

    struct record_sink sinks[] = {{tally_take, tally}, {charts_take, charts}};
    struct record_sink both = {send_to_both, sinks};
    /* Charts take as long as the tally, so they get their own pass over a file that is complete. */
    struct charting charting = {path, sinks[1]};
    bool is_apart =
        charts && !redactor && can_read_twice && !is_being_written && os_cpu_count() > 1;
    struct os_thread *thread = is_apart ? os_thread_start(read_charts, &charting) : NULL;
    bool ok =
        redactor_read(redactor, path, charts && !thread ? &both : sinks, &tally->is_damaged, err);
    os_thread_join(thread);
    if (!ok)
        return false;
    tally->is_running = is_being_written && !tally->has_end;
    if (!tally->has_run && !tally->has_end && tally->newest_time == 0)
        return error_set(err, "%s is cut off or damaged before its first whole record", path);
    return true;
}

bool recording_tally(const char *path, struct tally *tally, struct charts *charts,
                     struct error *err)
{
    return read_run(path, NULL, tally, charts, err);
}

struct part_reading {
    struct part *part;
    struct charts *host;
};

static void take_for_part_and_host(void *context, const struct record *record)
{
    const struct part_reading *reading = context;
    part_take(reading->part, record);
    host_charts_take(reading->host, record);
}

static void read_part(void *context, size_t position)
{
    const struct shared_work *work = context;
    struct part *part = &work->merge->parts[position];
    size_t part_count = work->merge->part_count;
    struct part_reading reading = {part, work->hosts ? work->hosts[position] : NULL};
    struct record_sink sink = reading.host ? (struct record_sink){take_for_part_and_host, &reading}
                                           : (struct record_sink){part_take, part};
    struct outline outline;
    tally_start(&part->tally);
    reader_outline(part->path, &outline);
    levels_start(&part->levels, part_count, outline.launch.size > outline.launch.node_count);
    redactor_read(work->redactor, part->path, &sink, &part->tally.is_damaged,
                  &work->errors[position]);
    part->tally.is_running = outline.is_being_written && !part->tally.has_end;
    outline_free(&outline);
}

static bool read_side_by_side(struct loaded_job *job, struct charts **hosts, struct error *err)
{
    struct merge *merge = &job->merge;
    struct shared_work work = {merge, job->redactor,
                               alloc_zeroed(merge->part_count * sizeof *work.errors), hosts};
    run_side_by_side(merge->part_count, job->redactor ? 1 : SIZE_MAX, read_part, &work);

    bool ok = true;
    for (size_t i = 0; i < merge->part_count && ok; i++)
        ok = !work.errors[i].text[0] || error_set(err, "%s", work.errors[i].text);
    free(work.errors);
    return ok;
}

static void set_price(struct merge *merge, int64_t price)
{
    for (size_t i = 0; i < merge->part_count && price != UNKNOWN; i++)
        merge->parts[i].tally.run.price = price;
}

static bool load_run(struct loaded_job *job, int64_t price, struct error *err)
{
    struct part *part = job->merge.parts;
    if (!read_run(part->path, job->redactor, &part->tally, job->charts, err))
        return false;
    set_price(&job->merge, price);
    summary_compute(&part->summary, &part->tally);
    job->summary = &part->summary;
    return true;
}

static bool load_launched(struct loaded_job *job, int64_t price, struct error *err)
{
    struct merge *merge = &job->merge;
    struct charts **hosts =
        job->charts ? (struct charts **)alloc_zeroed(merge->part_count * sizeof(void *)) : NULL;
    for (size_t i = 0; hosts && i < merge->part_count; i++)
        hosts[i] = host_charts_new(merge->part_count);
    bool ok = read_side_by_side(job, hosts, err);
    if (ok) {
        set_price(merge, price);
        merge_compute(merge);
        job->summary = &merge->summary;
    }
    if (ok && hosts) {
        ok = merge_charts(job->charts, merge, job->redactor, err);
        host_charts_sum(job->charts, merge, hosts);
    }
    for (size_t i = 0; hosts && i < merge->part_count; i++)
        charts_free(hosts[i]);
    free((void *)hosts);
    return ok;
}

static bool load(struct loaded_job *job, int64_t price, struct error *err)
{
    struct merge *merge = &job->merge;
    merge->part_count = job->files.paths.count;
    merge->parts = alloc_zeroed(merge->part_count * sizeof *merge->parts);
    for (size_t i = 0; i < merge->part_count; i++)
        merge->parts[i].path = job->files.paths.items[i];
    return job->files.is_launched ? load_launched(job, price, err) : load_run(job, price, err);
}

static struct loaded_job *open_job(const char *name, int64_t price, bool with_charts,
                                   struct redactor *redactor, struct error *err)
{
    struct loaded_job *job = alloc_zeroed(sizeof *job);
    job->redactor = redactor;
    job->charts = with_charts ? charts_new() : NULL;
    if (!resolve_job(name, &job->files, err) || !load(job, price, err)) {
        loaded_job_close(job);
        return NULL;
    }
    if (job->charts)
        charts_finish(job->charts);
    return job;
}

struct loaded_job *loaded_job_open(const char *name, int64_t price, bool with_charts,
                                   struct error *err)
{
    return open_job(name, price, with_charts, NULL, err);
}

struct loaded_job *loaded_job_open_redacted(const char *name, int64_t price, struct error *err)
{
    struct loaded_job *job = open_job(name, price, true, redactor_new(), err);
    if (!job)
        return NULL;
    /* The files' paths are all that a job knows from elsewhere than its records. */
    for (size_t i = 0; i < job->merge.part_count; i++)
        job->merge.parts[i].path = REDACTED;
    text_list_free(&job->files.paths);
    return job;
}

void loaded_job_close(struct loaded_job *job)
{
    if (!job)
        return;
    if (job->charts)
        charts_free(job->charts);
    redactor_free(job->redactor);
    merge_free(&job->merge);
    text_list_free(&job->files.paths);
    free(job);
}
