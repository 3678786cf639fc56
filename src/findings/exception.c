/* The exception that ended the job, and what the common ones of CUDA and NCCL mean. */
#include "findings/exception.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "findings/rules.h"
#include "findings/signals.h"
#include "summary/training.h"

#define WIDEST_MESSAGE 240
#define LATE_REPORT \
    " CUDA reports this late, so rerun with CUDA_LAUNCH_BLOCKING=1 for the true line."

#define NO_MEMORY \
    "The GPU had no memory left, which others may hold. Try a smaller batch or a free GPU."
#define OLD_DRIVER \
    "The driver is older than this build's CUDA. Update it, or install a PyTorch for an older " \
    "CUDA."
#define PORT_TAKEN \
    "The port is taken, often by an earlier run that still lives. End that, or choose another " \
    "port, as with torchrun's --master-port."

/* The first whose sign is in the message applies. */
static const struct explanation {
    const char *sign, *advice;
} explanations[] = {
    {"device-side assert",
     "A kernel found a value out of range, most often a token or a label that is too large for an "
     "embedding or a loss." LATE_REPORT},
    {"illegal memory access",
     "A kernel read or wrote outside its tensors, usually through a bad "
     "index or an extension that was built for other versions." LATE_REPORT},
    {"misaligned address", "A kernel got a pointer that it cannot use, usually from a custom "
                           "kernel or a view with an odd offset." LATE_REPORT},
    {"unspecified launch failure",
     "A kernel crashed. If it happens at random, suspect the GPU and look for an Xid." LATE_REPORT},
    {"uncorrectable ECC",
     "The GPU's memory is faulty. Restart on another GPU, and report this one."},
    {"no kernel image is available",
     "This build of PyTorch or of an extension has no code for this "
     "GPU's architecture. Install one that does."},
    {"invalid device ordinal",
     "The script named a GPU that it cannot see. GPUs count from 0 within CUDA_VISIBLE_DEVICES, "
     "and each node needs as many as it has ranks."},
    {"driver on your system is too old", OLD_DRIVER},
    {"driver version is insufficient", OLD_DRIVER},
    {"Found no NVIDIA driver", "The job sees no GPU driver. In a container, start it with --gpus "
                               "all; on a cluster, ask for a GPU."},
    {"No CUDA GPUs are available", "The job sees no GPU. Check CUDA_VISIBLE_DEVICES, and that the "
                                   "job or container was given one."},
    {"not compiled with CUDA", "This PyTorch is a build for the CPU. Install one with CUDA."},
    {"busy or unavailable", "Another process has the GPU in exclusive mode, or it is being reset. "
                            "Choose another with CUDA_VISIBLE_DEVICES."},
    {"re-initialize CUDA in forked",
     "A forked process cannot use CUDA. Keep the GPU out of datasets "
     "and workers, or start them with \"spawn\"."},
    {"to be on the same device",
     "One tensor is on another device than the rest, often a batch or a "
     "new tensor on the CPU. Move it with .to(device)."},
    {"CUBLAS_STATUS_ALLOC_FAILED", "cuBLAS found no GPU memory for its workspace. Leave it some "
                                   "room with a smaller batch, or free the GPU of other jobs."},
    {"CUBLAS_STATUS_", "cuBLAS failed. Usually the GPU was out of memory, or an earlier kernel had "
                       "a bad index." LATE_REPORT},
    {"CUDNN_STATUS_", "cuDNN failed. Usually the GPU was out of memory, or LD_LIBRARY_PATH holds "
                      "another cuDNN than PyTorch's own."},
    {"Duplicate GPU detected", "Two ranks chose the same GPU. Call torch.cuda.set_device() with "
                               "LOCAL_RANK, and start no more ranks than a node has GPUs."},
    {"CUDA error: out of memory", NO_MEMORY},
    {"CUDA out of memory", NO_MEMORY},
    {"ncclUnhandledCudaError", "A CUDA call within NCCL failed, often for lack of GPU memory. "
                               "NCCL_DEBUG=INFO names the call."},
    {"ncclSystemError",
     "NCCL could not use the network or shared memory. Check the size of /dev/shm "
     "and NCCL_SOCKET_IFNAME; NCCL_DEBUG=INFO names the call."},
    {"ncclInternalError",
     "NCCL found no way to connect the GPUs. Check NCCL_SOCKET_IFNAME, and that "
     "all nodes have the same NCCL; NCCL_DEBUG=INFO says more."},
    {"ncclInvalidUsage", "The ranks used NCCL in ways that do not match, such as two on one GPU. "
                         "NCCL_DEBUG=WARN says which."},
    {"Address already in use", PORT_TAKEN},
    {"address already in use", PORT_TAKEN},
    {"to have finished reduction", "Under DDP every parameter must get a gradient in every step. "
                                   "Freeze the unused ones, or set find_unused_parameters=True."},
    {"Bus error", "A loader's worker ran out of shared memory. Enlarge /dev/shm (docker's "
                  "--shm-size), or use fewer workers."},
};

static const struct explanation *explanation_of(const char *message)
{
    for (size_t i = 0; i < COUNT_OF(explanations) && message; i++)
        if (strstr(message, explanations[i].sign))
            return &explanations[i];
    return NULL;
}

const char *exception_explained_sign(const char *message)
{
    const struct explanation *explanation = explanation_of(message);
    return explanation ? explanation->sign : NULL;
}

static const char *advice_for(const struct exception_record *exception)
{
    if (exception_follows_peer(exception))
        return "Another rank ended or stopped answering first, so this is a consequence. Look for "
               "a rank that was killed, or that skipped a collective call.";
    const struct explanation *explanation = explanation_of(exception->message);
    return explanation ? explanation->advice
                       : "The job's output has the traceback, and so has `gputime show --json`.";
}

const char *lack_of_exceptions(const struct summary *summary)
{
    if (!run_starts_job(summary->tally->run.mode))
        return "only `gputime run` watches for exceptions";
    return training_hooks_status(summary->tally) == HOOKS_UNUSED ? NULL
                                                                 : lack_of_hooks_or(summary, NULL);
}

/* The finding about that event says more than the error's text. */
static bool is_recorded_oom(const struct summary *summary, const struct exception_record *exception)
{
    const struct probe_tally *probes = &summary->tally->probes;
    for (size_t i = 0; i < probes->kept_oom_count; i++)
        if (probes->ooms[i].facts.pid == exception->pid ||
            probes->ooms[i].facts.rank == exception->rank)
            return strcmp(exception->type, "OutOfMemoryError") == 0;
    return false;
}

void find_exception(struct findings *findings, const struct summary *summary)
{
    const struct tally *tally = summary->tally;
    const struct kept_exception *cause = exceptions_cause(&tally->exceptions, &tally->end);
    if (!cause || is_recorded_oom(summary, &cause->facts))
        return;
    const struct exception_record *exception = &cause->facts;
    bool is_fatal = exception_is_fatal(exception, &tally->end);
    struct finding *finding = findings_add(
        findings, FINDING_EXCEPTION, is_fatal ? SEVERITY_ERROR : SEVERITY_WARNING, exception->time);
    struct buffer *out = &finding->message, line = {0};
    finding->hostname = cause->hostname;
    buffer_printf(out, "%s of an uncaught %s",
                  is_fatal ? "The job died" : "A Python in the job died", exception->type);
    finding_name_rank(finding, tally, exception->rank);
    buffer_printf(out, " after %s", units_duration(seconds_of(exception->time)).text);
    stack_add_own_line(&line, exception->stack, false);
    if (line.size > 0)
        buffer_printf(out, ", at %s", line.data);
    buffer_free(&line);
    if (exception->message) {
        char *first =
            text_format("%.*s", (int)strcspn(exception->message, "\n"), exception->message);
        buffer_add_text(out, ": ");
        utf8_add_printable(out, first, WIDEST_MESSAGE);
        free(first);
    }
    buffer_add_text(out, text_ends_with(out->data, ".") ? "" : ".");
    buffer_add_text(&finding->advice, advice_for(exception));
}
