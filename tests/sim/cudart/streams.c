/* Events and captures. Only the default stream has work: what cudartsim_launch() has queued. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cudart/cudart.h"

enum { NOT_READY = 600 };

EXPORTED int cudartsim_is_capturing, cudartsim_event_calls, cudartsim_calls_in_capture;
static double busy_until;
static pid_t owner;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double when_free(void)
{
    double time = now();
    return busy_until > time ? busy_until : time;
}

/* Returns how long the stream will be busy. */
EXPORTED double cudartsim_launch(double seconds)
{
    busy_until = when_free() + seconds;
    return busy_until - now();
}

static void count_call(void)
{
    cudartsim_event_calls++;
    cudartsim_calls_in_capture += cudartsim_is_capturing;
}

EXPORTED int cudaStreamCreateWithPriority(void **stream)
{
    *stream = malloc(1);
    return SUCCESS;
}

/* An event is the time at which its stream passes it. */
EXPORTED int cudaEventCreateWithFlags(double **event)
{
    *event = calloc(1, sizeof **event);
    owner = getpid();
    return SUCCESS;
}

EXPORTED int cudaEventDestroy(double *event)
{
    if (getpid() != owner) /* CUDA fails in a forked child, and PyTorch's destructor then throws */
        abort();
    free(event);
    return SUCCESS;
}

EXPORTED int cudaEventRecord(double *event, const void *stream)
{
    count_call();
    *event = stream ? now() : when_free();
    return SUCCESS;
}

EXPORTED int cudaEventRecordWithFlags(double *event, const void *stream)
{
    return cudaEventRecord(event, stream);
}

EXPORTED int cudaEventQuery(const double *event)
{
    count_call();
    return *event <= now() ? SUCCESS : NOT_READY;
}

EXPORTED int cudaEventElapsedTime(float *milliseconds, const double *start, const double *end)
{
    *milliseconds = (float)((*end - *start) * 1e3);
    return cudaEventQuery(start) == SUCCESS ? cudaEventQuery(end) : NOT_READY;
}

EXPORTED int cudaStreamIsCapturing(void *stream, int *status)
{
    (void)stream;
    *status = cudartsim_is_capturing;
    return SUCCESS;
}

EXPORTED int cudaStreamGetCaptureInfo(void *stream, int *status)
{
    return cudaStreamIsCapturing(stream, status);
}
