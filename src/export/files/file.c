#include "export/files/file.h"

#include <stdlib.h>

#include "base/alloc.h"

#define WRITE_SIZE (64 * KIB)

struct export_file export_file_start(const struct export_format *format)
{
    return (struct export_file){
        format,
        export_selection_all(),
        .resampler = resampler_start(),
        .origin = {.node_count = 1, .rank = UNKNOWN},
        .started_at = UNKNOWN,
    };
}

static const struct run_record lost_run = {.started_at = UNKNOWN, .mode = UNKNOWN};

/* As opposed to what all the ranks on a node have in common. */
static bool is_runs_own(const struct flat_record *flat)
{
    if (flat->type != FLAT_READING)
        return flat->type != FLAT_EVENT || flat->gpu_number == UNKNOWN || flat->pid != UNKNOWN;
    const struct metric *metric = &metrics[flat->point->metric];
    return text_starts_with(metric->name, "job.") || metric->group == GROUP_PROBES;
}

void export_file_drain(struct export_file *file)
{
    if (file->out.size >= WRITE_SIZE && file->output)
        output_write(file->output, &file->out);
}

static void take_flat(void *context, const struct flat_record *flat)
{
    struct export_file *file = context;
    if (flat->type != FLAT_READING && !export_selection_has(&file->selection, flat))
        return;
    export_file_drain(file);
    if (file->origin.rank == UNKNOWN || flat->rank != UNKNOWN) {
        file->format->add_flat(file, flat);
        return;
    }
    struct flat_record ranked = *flat;
    ranked.rank = is_runs_own(flat) ? file->origin.rank : UNKNOWN;
    ranked.continues_row &= flat->point && metrics[flat->point->metric].group != GROUP_SHARE &&
                            metrics[flat->point->metric].group != GROUP_MIG_SHARE;
    file->format->add_flat(file, &ranked);
}

static void take_resampled(void *context, const struct record *record)
{
    struct export_file *file = context;
    flattener_take(file->flattener, record, (struct flat_sink){take_flat, file});
}

static void send_the_rest(struct export_file *file)
{
    resampler_flush(&file->resampler, &(struct record_sink){take_resampled, file});
    flattener_flush(file->flattener, (struct flat_sink){take_flat, file});
}

static void take_own(struct export_file *file, const struct record *record)
{
    if (record->type == RECORD_ROW) {
        file->newest_time = MAX(file->newest_time, record->row.end);
        resampler_take(&file->resampler, &file->selection, record,
                       &(struct record_sink){take_resampled, file});
        return;
    }
    if (record->type == RECORD_END) {
        file->newest_time = MAX(file->newest_time, record->end.duration);
        send_the_rest(file);
    }
    if (flattener_take(file->flattener, record, (struct flat_sink){take_flat, file}) &&
        file->format->add_record)
        file->format->add_record(file, record);
}

static void ignore(void *context, const struct flat_record *flat)
{
    (void)context, (void)flat;
}

static void take_parts(struct export_file *file, struct record record)
{
    if (record.type == RECORD_RUN || record.type == RECORD_END)
        return;
    if (part_record_for_job(file->origin.role, &record))
        take_own(file, &record);
    else if (record.type != RECORD_ROW)
        flattener_take(file->flattener, &record, (struct flat_sink){ignore});
}

static void begin(struct export_file *file, const struct run_record *run)
{
    file->has_begun = true;
    file->flattener = flattener_new();
    if (file->format->begin)
        file->format->begin(file, run);
}

void export_file_take(struct export_file *file, const struct record *record)
{
    if (file->origin.role) {
        take_parts(file, *record);
        return;
    }
    if (record->type == RECORD_RUN && !file->hostname) {
        file->hostname = alloc_text(record->run.hostname);
        file->started_at = record->run.started_at;
        file->has_job = run_has_job(record->run.mode);
    }
    if (!file->has_begun)
        begin(file, record->type == RECORD_RUN ? &record->run : &lost_run);
    take_own(file, record);
}

void export_file_turn_to(struct export_file *file, struct export_origin origin)
{
    send_the_rest(file);
    flattener_free(file->flattener);
    file->flattener = flattener_new();
    file->origin = origin;
    if (!origin.role)
        return;
    free(file->hostname);
    file->hostname = alloc_text(origin.role->part->node->tally.run.hostname);
    if (file->format->begin_part)
        file->format->begin_part(file);
}

void export_file_finish(struct export_file *file)
{
    if (!file->has_begun)
        begin(file, &lost_run);
    send_the_rest(file);
    if (file->format->end)
        file->format->end(file);
    flattener_free(file->flattener);
    free(file->hostname);
}

void export_file_free(struct export_file *file)
{
    buffer_free(&file->out);
    buffer_free(&file->remark);
    free(file->selection.step_ends);
}
