/* CUDA is called only from other threads, so that Ctrl+C works even while the driver hangs. */
#include "load/load.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "os/os.h"
#include "os/progress.h"

#define CHECK_PERIOD (50 * MILLISECOND)
#define LONGEST_STOP (5 * SECOND)

struct load_run {
    const struct settings *settings;
    struct inventory inventory;
    struct load load;
    bool ok;
    struct error err;
    _Atomic int64_t playing_since; /* 0 until the announcement is out */
    atomic_bool is_over;
};

static void announce(const struct load *load, const struct wave *wave)
{
    struct buffer out = {0};
    for (const struct loaded_gpu *gpu = load->gpus; gpu < load->gpus + load->gpu_count; gpu++) {
        buffer_printf(&out, "GPU %" PRId64 " (", gpu->facts->index);
        utf8_add_printable(&out, gpu->facts->name, SIZE_MAX);
        if (gpu->instance) {
            buffer_add_text(&out, ", only ");
            utf8_add_printable(&out, gpu->instance->uuid, SIZE_MAX);
        }
        buffer_printf(&out, "): busy %g %%", 100 * wave->duty);
        if (wave->duty > 0 && wave->duty < 1)
            buffer_printf(&out, " of every %s", units_duration(seconds_of(wave->period)).text);
        if (gpu->held > 0)
            buffer_printf(&out, ", holding %s", units_bytes((double)gpu->held).text);
        buffer_printf(&out, ", for %s%s.\n", units_duration(seconds_of(wave->duration)).text,
                      gpu->is_shared ? ", beside others" : "");
    }
    command_print(&out, EXIT_OK);
}

static void run_load(void *context)
{
    struct load_run *run = context;
    const struct settings *settings = run->settings;
    struct load *load = &run->load;
    run->ok = load_choose(load, &run->inventory, settings->given[OPTION_GPUS],
                          settings->given[OPTION_FORCE] != NULL, &run->err) &&
              load_open(load, &run->err) && load_hold(load, settings->memory, &run->err);
    if (run->ok && !atomic_load(&load->stop)) {
        for (size_t i = 0; i < load->left_out.count; i++)
            notice_print("%s", load->left_out.items[i]);
        if (!settings->given[OPTION_JSON])
            announce(load, &settings->wave);
        run->playing_since = os_now();
        run->ok = load_play(load, &settings->wave, &run->err);
    }
    load_close(load);
    atomic_store(&run->is_over, true);
}

static void add_text(struct buffer *out, const struct load *load)
{
    for (const struct loaded_gpu *gpu = load->gpus; gpu < load->gpus + load->gpu_count; gpu++) {
        const struct wave_outcome *outcome = &gpu->outcome;
        if (outcome->end > outcome->start)
            buffer_printf(out, "GPU %" PRId64 ": kernels ran for %.1f %% of %s.\n",
                          gpu->facts->index, wave_busy_percent(outcome),
                          units_duration(seconds_of(outcome->end - outcome->start)).text);
    }
}

static void add_json(struct buffer *out, const struct load *load, const struct wave *wave)
{
    struct json json = {.out = out};
    int64_t to_unix_time = os_unix_time() - os_now();
    json_open(&json, NULL, '{');
    json_number(&json, "duty_percent", 100 * wave->duty, 3);
    json_number(&json, "period_s", seconds_of(wave->period), 6);
    json_bool(&json, "interrupted", atomic_load(&load->stop));
    json_open(&json, "gpus", '[');
    for (const struct loaded_gpu *gpu = load->gpus; gpu < load->gpus + load->gpu_count; gpu++) {
        const struct wave_outcome *outcome = &gpu->outcome;
        json_open(&json, NULL, '{');
        json_integer(&json, "index", gpu->facts->index);
        json_text(&json, "uuid", gpu->facts->uuid);
        json_text(&json, "mig_uuid", gpu->instance ? gpu->instance->uuid : NULL);
        json_text(&json, "name", gpu->facts->name);
        json_bool(&json, "shared", gpu->is_shared);
        json_integer(&json, "memory_bytes", gpu->held);
        json_number(&json, "started_at",
                    seconds_of(outcome->start ? outcome->start + to_unix_time : UNKNOWN), 3);
        json_number(&json, "duration_s", seconds_of(outcome->end - outcome->start), 3);
        json_number(&json, "busy_s", seconds_of(outcome->busy), 3);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

int command_load(const struct settings *settings)
{
    static struct load_run run;
    run.settings = settings;
    if (!inventory_take(&run.inventory, settings->given[OPTION_GPUS], &run.err))
        return command_fail(EXIT_FAILED, "%s", run.err.text);

    /* This comes before the thread starts, which inherits our handling of signals. */
    int interrupt = os_interrupt_handle();
    struct os_thread *thread = os_thread_start(run_load, &run);
    if (!thread)
        return command_fail(EXIT_FAILED, "cannot start a thread; check `ulimit -u`");
    for (int64_t deadline = NEVER; !atomic_load(&run.is_over);) {
        if (os_wait_readable(&interrupt, 1, os_now() + CHECK_PERIOD))
            atomic_store(&run.load.stop, true);
        if (run.playing_since)
            progress_tell("loading",
                          (double)(os_now() - run.playing_since) / (double)settings->wave.duration);
        if (deadline == NEVER && atomic_load(&run.load.stop)) {
            deadline = os_now() + LONGEST_STOP;
            interrupt = -1;
        }
        if (os_now() >= deadline) {
            notice_print("the NVIDIA driver does not let the load stop, so gputime "
                         "ends without waiting; check nvidia-smi");
            /* Returning would run the driver's exit handlers, which may hang as well. */
            os_job_exit_alike((struct os_exit){EXIT_FAILED, UNKNOWN});
        }
    }
    os_thread_join(thread);
    if (!run.ok)
        return command_fail(EXIT_FAILED, "%s", run.err.text);

    struct buffer out = {0};
    if (settings->given[OPTION_JSON])
        add_json(&out, &run.load, &settings->wave);
    else
        add_text(&out, &run.load);
    return command_print(&out, EXIT_OK);
}
