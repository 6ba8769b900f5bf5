/* Streams, events and stream capture. A stream has a thread for as long as it has work. */
#include "internal.h"
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

/* Submitting waits while a stream holds this many operations, as it does on a GPU. */
enum { STREAM_CAPACITY = 1024 };
enum { CU_EVENT_DISABLE_TIMING = 2 };

struct Stream {
    Object object;
    Operation *first, *last;
    size_t length;
    /* Present during a capture. */
    CUgraph captured;
    CUstreamCaptureMode mode;
    pthread_t capturer;
    bool is_invalidated;
    struct Stream *next;
};

/* One recording of an event. */
struct Point {
    bool is_reached;
    double milliseconds;
};

typedef struct {
    Object object;
    bool is_timed;
    struct Point *point;
} *CUevent;

static CUstream streams;

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void run(CUcontext context, const Operation *operation)
{
    if (operation->kind == RECORD)
        *operation->point = (struct Point){true, milliseconds()};
    if (context->fault)
        return;
    if (operation->kind == LAUNCH) {
        CUresult fault = run_launch(operation);
        context->fault = context->fault ?: fault;
    }
    if (operation->kind == COPY)
        run_copy(&operation->copy);
    if (operation->kind == SET)
        run_set(&operation->set);
    while (operation->kind == WAIT && !operation->point->is_reached)
        await();
}

static void *serve(void *argument)
{
    CUstream stream = argument;
    lock();
    for (Operation *operation; (operation = stream->first); free(operation)) {
        run(stream->object.context, operation);
        stream->first = operation->next;
        stream->length--, stream->object.context->pending--;
        notify();
    }
    unlock();
    return NULL;
}

static void start_thread(CUstream stream)
{
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, serve, stream))
        misuse("cannot start a thread");
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

CUresult submit(CUstream stream, const Operation *operation)
{
    check_object(stream, "stream");
    if (stream->object.context != current())
        return CUDA_ERROR_INVALID_HANDLE;
    if (stream->captured) {
        append_node(stream->captured, operation);
        return stream->is_invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
    }
    while (stream->length >= STREAM_CAPACITY)
        await();
    Operation *added = malloc(sizeof *added);
    *added = *operation;
    added->next = NULL;
    if (stream->first)
        stream->last->next = added;
    else
        stream->first = added, start_thread(stream);
    stream->last = added;
    stream->length++, current()->pending++;
    return CUDA_SUCCESS;
}

void wait_for_stream(CUstream stream)
{
    while (stream->first)
        await();
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    enum { CU_STREAM_NON_BLOCKING = 1 };
    ENTER(NEEDS_CONTEXT);
    if (flags != CU_STREAM_NON_BLOCKING)
        misuse("a stream that waits for the default stream is not modelled");
    *stream = new_object("stream", sizeof **stream);
    (*stream)->next = streams;
    streams = *stream;
    return CUDA_SUCCESS;
}

enum { GREATEST_PRIORITY = -5 };

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    ENTER(NEEDS_CONTEXT);
    *least = 0, *greatest = GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}

/* All streams run at once here, so a priority changes nothing. */
CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    {
        ENTER(NEEDS_CONTEXT);
        if (priority != GREATEST_PRIORITY)
            misuse("priority %d is not modelled", priority);
    }
    return cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    check_object(stream, "stream");
    stream->object.is_destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    *event = new_object("event", sizeof **event);
    (*event)->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    check_object(event, "event");
    if (event->object.context != current())
        return CUDA_ERROR_INVALID_HANDLE;
    event->point = calloc(1, sizeof *event->point);
    return submit(stream, &(Operation){.kind = RECORD, .point = event->point});
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    check_object(event, "event");
    if (flags || !event->point)
        misuse("the event has not been recorded, or a flag is not modelled");
    return submit(stream, &(Operation){.kind = WAIT, .point = event->point});
}

CUresult cuEventQuery(CUevent event)
{
    ENTER(UNSAFE_IN_CAPTURE);
    check_object(event, "event");
    /* A caller that polls must leave the streams a processor. */
    if (event->point && !event->point->is_reached)
        unlock(), usleep(10), lock();
    if (current()->fault)
        return current()->fault;
    return !event->point || event->point->is_reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime(float *elapsed, CUevent start, CUevent end)
{
    ENTER(UNSAFE_IN_CAPTURE);
    check_object(start, "event");
    check_object(end, "event");
    if (!start->is_timed || !end->is_timed || !start->point || !end->point)
        return CUDA_ERROR_INVALID_HANDLE;
    *elapsed = end->point->milliseconds - start->point->milliseconds;
    return start->point->is_reached && end->point->is_reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

/* The rules are those that the manual gives for cuThreadExchangeStreamCaptureMode. */
static bool forbids_unsafe_calls(CUstream stream)
{
    if (capture_mode() == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(stream->capturer, pthread_self()))
        return stream->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return stream->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture_mode() == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult disturb_captures(bool is_synchronization)
{
    CUresult result = CUDA_SUCCESS;
    for (CUstream stream = streams; stream; stream = stream->next) {
        if (!stream->captured)
            continue;
        /* No mode allows waiting for a context in which a stream is being captured. */
        if (forbids_unsafe_calls(stream) || (is_synchronization && stream->object.context == current())) {
            stream->is_invalidated = true;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return result;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER(NEEDS_CONTEXT);
    check_object(stream, "stream");
    stream->captured = new_graph();
    stream->mode = mode, stream->capturer = pthread_self(), stream->is_invalidated = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER(NEEDS_CONTEXT);
    check_object(stream, "stream");
    *graph = stream->is_invalidated ? NULL : stream->captured;
    stream->captured = NULL;
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}
