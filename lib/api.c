/* The exported calls that record something. */
#include "lanes.h"
#include "probe.h"

_Static_assert(NAME_SIZE == GPUTIME_NAME_LIMIT + 1, "the limit is public");

/* In C an end has no name, so all phases share one key. In Python the key is the name's hash. */
#define C_PHASE_KEY 0

static const char *or_unnamed(const char *name)
{
    return name ? name : "(unnamed)";
}

void gputime_mark_memory(const char *name, int64_t allocated, int64_t reserved)
{
    if (!gputime_is_recording())
        return;
    int64_t now = system_now();
    struct mark_message mark;
    mark.resident = system_resident_bytes();
    mark.allocated = allocated;
    mark.reserved = reserved;
    size_t size = text_copy(mark.name, sizeof mark.name, or_unnamed(name));
    lanes_post(LOG_MARKS, now, &mark, offsetof(struct mark_message, name) + size);
}

void gputime_mark(const char *name)
{
    gputime_mark_memory(name, -1, -1);
}

void gputime_phase_begin(const char *name)
{
    if (links.count == 0)
        return;
    struct phase_name phase = lanes_name(PHASE_MANUAL, or_unnamed(name));
    lanes_begin(&phase, C_PHASE_KEY, system_now(), NULL);
}

void gputime_phase_end(void)
{
    lanes_end(C_PHASE_KEY, NULL);
}

void gputime_step(int64_t samples)
{
    gputime_probe_step(STEPS_MANUAL, samples);
}

void gputime_probe_step(int kind, int64_t samples)
{
    if (links.count == 0 || !phase_counts_steps(kind))
        return;
    struct step_report report = {.amounts[STEP_TRAINING_TIME] = -1};
    report.amounts[STEP_SAMPLES] = samples > 0 && samples <= MOST_IN_A_STEP ? samples : 0;
    lanes_step((enum phase_kind)kind, &report);
}

static struct phase_name python_name(int kind, const char *name)
{
    return lanes_name(kind == PHASE_AUTOMATIC ? PHASE_AUTOMATIC : PHASE_MANUAL, or_unnamed(name));
}

void gputime_probe_begin(int kind, const char *name, int64_t allocated, int64_t reserved,
                         int64_t peak)
{
    struct phase_name phase = python_name(kind, name);
    lanes_begin(&phase, phase.hash, system_now(),
                &(struct allocator_levels){allocated, reserved, peak});
}

void gputime_probe_end(int kind, const char *name, int64_t allocated, int64_t reserved,
                       int64_t peak)
{
    lanes_end(python_name(kind, name).hash, &(struct allocator_levels){allocated, reserved, peak});
}

void gputime_probe_reset(int64_t allocated, int64_t peak)
{
    lanes_reset_peak(&(struct allocator_levels){allocated, -1, peak});
}

#define SIZE_UP_TO(type, message, text) \
    (offsetof(struct type, text) + text_fitting((message)->text, sizeof(message)->text))

void gputime_probe_allocator(const struct allocator_message *message)
{
    lanes_post(LOG_ALLOCATORS, system_now(), message,
               SIZE_UP_TO(allocator_message, message, phase));
}

void gputime_probe_oom(const struct oom_message *message)
{
    lanes_post(LOG_OOMS, system_now(), message, SIZE_UP_TO(oom_message, message, stack));
}

void gputime_probe_recompile(const struct recompile_message *message)
{
    lanes_post(LOG_RECOMPILES, system_now(), message,
               SIZE_UP_TO(recompile_message, message, reason));
}

void gputime_probe_exception(const struct exception_message *message)
{
    lanes_post(LOG_EXCEPTIONS, system_now(), message,
               SIZE_UP_TO(exception_message, message, stack));
}

void gputime_probe_holders(const struct holders_message *message)
{
    lanes_post(LOG_HOLDERS, system_now(), message, offsetof(struct holders_message, no_text));
}

void gputime_probe_profile(const struct profile_message *message)
{
    lanes_post(LOG_PROFILES, system_now(), message, SIZE_UP_TO(profile_message, message, text));
}

void gputime_probe_device_time(const struct device_time_message *message)
{
    lanes_post(LOG_DEVICE_TIMES, system_now(), message,
               SIZE_UP_TO(device_time_message, message, name));
}

void gputime_probe_notice(const char *id, const char *text)
{
    struct notice_message notice = {0};
    text_copy(notice.id, sizeof notice.id, id);
    text_copy(notice.text, sizeof notice.text, text);
    lanes_post(LOG_NOTICES, system_now(), &notice, SIZE_UP_TO(notice_message, &notice, text));
}
