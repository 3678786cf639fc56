/* The remarks on one run, or on one node of a job. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "findings/health.h"
#include "summary/training.h"
#include "view/summary/labels.h"
#include "view/summary/remarks.h"

#define MOST_SURVIVORS_NAMED 8
#define MOST_GPU_NOTES 32

static void warn_of_survivors(struct text_list *remarks, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    struct buffer sentence = {0};
    size_t count = 0;
    for (size_t i = 0; i < tally->event_count; i++) {
        const struct event_record *event = &tally->events[i].first;
        if (event->kind != EVENT_SURVIVOR || ++count > MOST_SURVIVORS_NAMED)
            continue;
        buffer_add_text(&sentence, count == 1 ? "Still holding GPU memory after the job: " : "; ");
        buffer_add_text(&sentence, event->name ? event->name : "a process");
        if (event->number != UNKNOWN)
            buffer_printf(&sentence, " (PID %" PRId64 ")", event->number);
        if (event->bytes != UNKNOWN)
            buffer_printf(&sentence, " with %s", units_bytes((double)event->bytes).text);
        int64_t index = summary_gpu_facts(summary, event->gpu)->index;
        buffer_printf(&sentence, index == UNKNOWN ? " on a GPU" : " on GPU %" PRId64, index);
    }
    if (count > MOST_SURVIVORS_NAMED)
        buffer_printf(&sentence, "; and %zu more", count - MOST_SURVIVORS_NAMED);
    if (count > 0)
        text_list_printf(remarks, AS_WARNING "%s.", sentence.data);
    buffer_free(&sentence);
}

static void note_losses(struct text_list *remarks, const struct summary *summary)
{
    static const struct {
        enum metric_id metric;
        const char *text;
    } losses[] = {
        {METRIC_MARKS_DROPPED, "Marks that were only counted, being too many to keep"},
        {METRIC_SPANS_AGGREGATED, "Phases and steps that are in the totals but not kept singly"},
        {METRIC_SPANS_DROPPED, "Phases and steps that are missing, for too many threads or ranks"},
        {METRIC_PHASES_UNNAMED, "Phases that count as \"(other)\", for too many names"},
        {METRIC_PHASES_UNBALANCED, "Phases that never began, never ended or were nested too deep"},
    };
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        double count = training_losses(summary->tally, losses[i].metric);
        /* A signal cuts the open phases short, which is no mistake of the script's. */
        bool is_expected =
            losses[i].metric == METRIC_PHASES_UNBALANCED && summary->tally->end.signal != UNKNOWN;
        if (count > 0 && !is_expected)
            text_list_printf(remarks, AS_NOTE "%s: %s.", losses[i].text, units_count(count).text);
    }
}

static bool is_shared(const struct gpu_summary *gpu)
{
    bool is_shared = gpu->is_shared && gpu->tally->instance_count == 0;
    for (size_t i = 0; i < gpu->tally->instance_count; i++) {
        const struct gpu_tally *instance = gpu->tally->instances[i];
        is_shared |= instance->attribution_at_peak != ATTRIBUTION_NONE &&
                     instance->of[METRIC_OTHERS_COUNT].bin.max > 0;
    }
    return gpu->use == GPU_USED && is_shared;
}

/* A note, and the GPUs that it is about: bit N stands for summary->gpus[N]. */
struct gpu_note {
    uint64_t places;
    const char *text;
};

static void gather_gpu_notes(struct gpu_note notes[MOST_GPU_NOTES], const struct summary *summary,
                             size_t place)
{
    const struct gpu_summary *gpu = &summary->gpus[place];
    const struct gpu_record *facts = &gpu->tally->facts;
    bool is_used = gpu->use == GPU_USED, is_by_device = gpu->attribution == ATTRIBUTION_DEVICE;
    bool has_instances = gpu->tally->instance_count > 0;
    const struct {
        bool applies;
        const char *text;
    } all[] = {
        {is_shared(gpu) && is_by_device,
         "shared with other processes, so the figures are the whole device's."},
        {is_shared(gpu) && !is_by_device && !gpu->may_be_visitors,
         "shared with other processes. The memory is the job's own; the other figures are the "
         "whole device's."},
        {is_shared(gpu) && gpu->may_be_visitors,
         "shared with other processes, so all figures but the memory are the whole device's."},
        {gpu->attribution == ATTRIBUTION_INFERRED,
         "the driver lists the host's PIDs, so the job's were inferred."},
        {is_by_device && !isnan(gpu->peak_memory.value),
         "no per-process memory, so this is the device's rise since the start."},
        {is_used && isnan(gpu->peak_memory.value),
         "the driver does not tell the job's memory, and the device's level does not show it."},
        {is_used && !isnan(gpu->memory_period) && !gpu->is_peak_from_allocator,
         "memory is slow to read, so it was read less often and short spikes may be missing."},
        {is_used && gpu->is_peak_from_allocator,
         "the driver's readings missed the peak, so it comes from the allocator's own counter."},
        {is_used && gpu->memory_doubt > DOUBT_WORTH_SAYING,
         "no process list accounts for some of the memory. If it is the job's (managed memory, or "
         "a short spike), the peak is higher."},
        {is_used && gpu->may_be_visitors, "the peak is a spike that was gone before the process "
                                          "list was read, so it may have been another process's."},
        {is_used && has_instances,
         "MIG. The job must fit its instance; power, energy and heat are the whole card's."},
        /* An earlier release counted instances without listing them. */
        {is_used && !has_instances && facts->mig_instances > 0,
         "MIG. Memory is summed over the instances, and there is no utilization."},
        {is_used && facts->vendor,
         "AMD's driver keeps no history, so busy time and energy come from point readings."},
        {summary->absence == ABSENCE_NONE && gpu->use == GPU_USE_UNKNOWN && facts->uuid,
         "readings are missing, so the job may have been there too."},
    };
    _Static_assert(COUNT_OF(all) <= MOST_GPU_NOTES, "raise MOST_GPU_NOTES");
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        notes[i].places |= (uint64_t)all[i].applies << place;
        notes[i].text = all[i].text;
    }
}

static void note_gpus(struct text_list *remarks, const struct summary *summary)
{
    struct gpu_note notes[MOST_GPU_NOTES] = {{0}};
    for (size_t i = 0; i < summary->gpu_count; i++)
        gather_gpu_notes(notes, summary, i);
    for (size_t i = 0; i < MOST_GPU_NOTES; i++) {
        struct buffer gpus = {0};
        if (summary_list_gpus(&gpus, summary, notes[i].places) > 0)
            text_list_printf(remarks, AS_NOTE "%s: %s", gpus.data, notes[i].text);
        buffer_free(&gpus);
    }
}

static const char *absence_text(const struct summary *summary)
{
    switch (summary->absence) {
    case ABSENCE_OUTSIDE:
        if (summary->job_went_on)
            return "The job had not used a GPU by then; these are the devices' figures.";
        return "No process of the job used a GPU; these are the devices' figures. If the work runs "
               "elsewhere (docker run, sbatch), put gputime inside, right before the program.";
    case ABSENCE_UNWATCHED:
        return "The job used none of the GPUs that --gpus chose; these are the devices' figures.";
    case ABSENCE_UNMEASURED:
        if (summary->gpu_count == 0)
            return NULL;
        return summary->extent.seconds < 1
                   ? "The job was too short to tell whether it used a GPU."
                   : "The job was not seen on a GPU, but the readings do not cover the whole run; "
                     "these are the devices' figures.";
    default:
        return NULL;
    }
}

static void note_no_job(struct text_list *remarks, const struct summary *summary)
{
    const struct run_record *run = &summary->tally->run;
    struct quantity pace =
        units_format(" with a reading every %s", units_duration(seconds_of(run->interval)).text);
    if (run->mode != RUN_MACHINE)
        text_list_printf(remarks,
                         AS_NOTE "These are the devices' figures, from a log%s. Spikes "
                                 "between readings are not in it.",
                         run->interval > 0 ? pace.text : "");
    else if (run->gpu_selection)
        text_list_printf(remarks, AS_NOTE
                         "These figures count all processes on the GPUs that --gpus chose.");
    else
        text_list_printf(remarks, AS_NOTE "These are the whole machine's figures, not one job's.");
}

void remark_on_profiles(struct text_list *remarks, const struct profiles *profiles)
{
    for (size_t i = 0; i < profiles->ending_count; i++) {
        const struct profile_news_record *news = &profiles->endings[i].facts;
        char *remark = text_format(AS_WARNING "No profile: %s.", news->text ? news->text : "");
        if (news->news == PROFILE_FAILED && !text_list_has(remarks, remark))
            text_list_add(remarks, remark, strlen(remark));
        free(remark);
    }
    const struct profile *lead = profiles_lead(profiles);
    const struct profile_news_record *ending = lead ? profile_ending(profiles, lead) : NULL;
    if (ending && ending->is_slower == 1)
        text_list_printf(remarks,
                         AS_WARNING "A step took %s before the profile, and %s just after it. "
                                    "PyTorch's profiler can leave a job slower until it ends.",
                         units_short_duration(seconds_of(lead->facts.untraced_step)).text,
                         units_short_duration(seconds_of(ending->step_after)).text);
}

static void note_peers(struct text_list *remarks, const struct summary *summary)
{
    const struct run_record *run = &summary->tally->run;
    if (!launch_has_peers(&run->launch) || !run->id)
        return;
    text_list_printf(
        remarks, AS_NOTE "`gputime show %.8s` merges the whole job. These figures are one %s's%s.",
        run->id, launch_unit(&run->launch),
        run->launch.is_whole_node == 1 ? "" : ", to which the others are neighbours");
}

static void warn_of_recording(struct text_list *remarks, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    if (tally->is_damaged)
        text_list_printf(remarks,
                         AS_WARNING "The recording is damaged. This is what could be read of it.");
    if (!tally->has_end && !tally->is_running && tally->end.duration == UNKNOWN)
        text_list_printf(remarks, AS_WARNING
                         "The recording has no end: gputime was killed, the disk was full or the "
                         "machine went down. This is the run up to then.");
}

struct text_list run_remarks(const struct summary *summary, const struct text_list *warnings)
{
    struct text_list remarks = {0};
    for (size_t i = 0; i < summary->tally->event_count; i++) {
        const struct event_record *event = &summary->tally->events[i].first;
        bool is_problem = event->kind == EVENT_PROBLEM && event->text && !event_is_a_finding(event);
        bool is_told = text_is_same(event->name, NOTICE_UNCAUGHT_EXCEPTION) &&
                       exceptions_cause(&summary->tally->exceptions, &summary->tally->end);
        if (is_problem || (training_is_notice(summary->tally, event) && !is_told))
            text_list_printf(&remarks, AS_WARNING "%s", event->text);
    }
    warn_of_survivors(&remarks, summary);
    warn_of_recording(&remarks, summary);
    for (size_t i = 0; warnings && i < warnings->count; i++)
        text_list_printf(&remarks, AS_WARNING "%s", warnings->items[i]);
    note_gpus(&remarks, summary);
    if (summary->absence == ABSENCE_NONE && summary->tally->run.gpu_selection)
        text_list_printf(&remarks, AS_NOTE "Only the GPUs that --gpus chose are counted.");
    if (absence_text(summary))
        text_list_printf(&remarks, AS_NOTE "%s", absence_text(summary));
    if (summary->absence == ABSENCE_NO_JOB && summary->tally->profiles.count == 0)
        note_no_job(&remarks, summary);
    remark_on_profiles(&remarks, &summary->tally->profiles);
    note_losses(&remarks, summary);
    note_peers(&remarks, summary);
    return remarks;
}
