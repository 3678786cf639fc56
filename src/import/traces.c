#include "import/traces.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "import/trace_file.h"
#include "profile/analysis.h"

static void note_and_send(void *context, const struct record *record)
{
    struct trace_import *import = context;
    if (record->type == RECORD_PROFILE) {
        import->duration = MAX(import->duration, record->profile.span);
        import->earlier[import->file_count - 1].first_step = record->profile.first_step;
        import->profile_count++;
    }
    record_send(&import->sink, record);
}

/* A profiler's schedule may write several files for each rank, with different steps. */
static bool check_rank(const struct trace_import *import, struct error *err)
{
    const struct profile_record *latest = &import->earlier[import->file_count - 1];
    for (const struct profile_record *other = import->earlier; other < latest; other++)
        if (other->rank == latest->rank &&
            (other->first_step == latest->first_step || other->first_step == UNKNOWN ||
             latest->first_step == UNKNOWN))
            return error_set(err,
                             "it is of rank %" PRId64 ", like %s; give the ranks of one job, or "
                             "import the two apart and compare them",
                             latest->rank, other->trace);
    return true;
}

bool trace_import_add(struct trace_import *import, const struct input *input, const char *path,
                      struct error *err)
{
    if (!input->is_trace)
        return error_set(err, "it is no trace of torch.profiler, and only those can be imported "
                              "together; import each log by itself");
    if (import->file_count == 0) {
        struct record run = import_run_record(import->plan, UNKNOWN, UNKNOWN);
        record_send(&import->sink, &run);
    }
    struct trace trace;
    bool ok = trace_file_read(&trace, input->source, err);
    if (ok && trace.rank_count > 0 && import->rank_count > 0 &&
        trace.rank_count != import->rank_count)
        ok = error_set(err,
                       "its job has %" PRId64 " ranks, and that of the traces before it %" PRId64
                       "; import the two jobs apart and compare them",
                       trace.rank_count, import->rank_count);
    import->rank_count = MAX(import->rank_count, trace.rank_count);
    struct profile_record given = {
        .number = import->profile_count,
        .time = UNKNOWN,
        .ticket = UNKNOWN,
        .pid = UNKNOWN,
        .rank = trace.rank == UNKNOWN ? (int64_t)import->file_count : trace.rank,
        .trace = path,
    };
    *ARRAY_APPEND(import->earlier, import->file_count) = given;
    if (ok && trace_analyse(&trace, given, (struct record_sink){note_and_send, import}) == 0)
        ok = error_set(err, "it has neither kernels nor PyTorch operators; record one with "
                            "torch.profiler while the model runs, or use `gputime --profile`");
    trace_free(&trace);
    return ok && check_rank(import, err);
}

void trace_import_finish(struct trace_import *import)
{
    struct record end = import_end_record(import->duration);
    record_send(&import->sink, &end);
    free(import->earlier);
}
