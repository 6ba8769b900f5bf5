/* Command queues, events, markers and barriers. */
#include "rules.h"

#define PROFILING CL_QUEUE_PROFILING_ENABLE
#define ON_DEVICE (CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)

/* `profiling` and `unknown` are properties in the form that the function takes. */
#define CREATES_QUEUES(function, profiling, unknown)                                                        \
    do {                                                                                                    \
        EACH_INVALID(invalid) {                                                                             \
            REFUSES(CL_INVALID_CONTEXT, function, invalid, device, profiling);                              \
            REFUSES(CL_INVALID_DEVICE, function, context, invalid, profiling);                              \
        }                                                                                                   \
        REFUSES(CL_INVALID_DEVICE, function, context, other_device, profiling);                             \
        REFUSES(CL_INVALID_VALUE, function, context, device, unknown);                                      \
        cl_command_queue timed = MAKE(function, context, device, profiling);                                \
        ANSWERS(Handle, context, clGetCommandQueueInfo, timed, CL_QUEUE_CONTEXT);                           \
        ANSWERS(Handle, device, clGetCommandQueueInfo, timed, CL_QUEUE_DEVICE);                             \
        ANSWERS(cl_bitfield, PROFILING, clGetCommandQueueInfo, timed, CL_QUEUE_PROPERTIES);                 \
        IS_COUNTED(timed, CL_INVALID_COMMAND_QUEUE, clRetainCommandQueue, clReleaseCommandQueue,            \
                   clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT);                                        \
    } while (0)
#define WITH(flags) PROPERTIES(CL_QUEUE_PROPERTIES, flags)
#define REFUSES_QUEUE(code, properties) REFUSES(code, clCreateCommandQueueWithProperties, context, device, properties)

static void host_queues(void)
{
    CREATES_QUEUES(clCreateCommandQueue, PROFILING, UNKNOWN_FLAG);
    CREATES_QUEUES(clCreateCommandQueueWithProperties, WITH(PROFILING), WITH(UNKNOWN_FLAG));
    CREATES_QUEUES(clCreateCommandQueueWithPropertiesKHR, WITH(PROFILING), PROPERTIES(UNKNOWN, 1));
    REFUSES_QUEUE(CL_INVALID_VALUE, WITH(CL_QUEUE_ON_DEVICE));
    REFUSES_QUEUE(CL_INVALID_VALUE, WITH(CL_QUEUE_ON_DEVICE_DEFAULT));
    REFUSES_QUEUE(CL_INVALID_VALUE, PROPERTIES(CL_QUEUE_SIZE, 1024));
    NO_ANSWER(CL_INVALID_COMMAND_QUEUE, clGetCommandQueueInfo, queue, CL_QUEUE_SIZE);
    EACH(cl_ulong, priority, 0, CL_QUEUE_PRIORITY_HIGH_KHR | CL_QUEUE_PRIORITY_LOW_KHR, UNKNOWN_FLAG | 1)
        REFUSES_QUEUE(CL_INVALID_VALUE, PROPERTIES(CL_QUEUE_PRIORITY_KHR, priority));
    if (has_extension("cl_khr_priority_hints"))
        EACH(cl_ulong, priority, CL_QUEUE_PRIORITY_HIGH_KHR, CL_QUEUE_PRIORITY_MED_KHR, CL_QUEUE_PRIORITY_LOW_KHR)
            OK(clFinish, MAKE(clCreateCommandQueueWithProperties, context, device,
                              PROPERTIES(CL_QUEUE_PRIORITY_KHR, priority)));

    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_COMMAND_QUEUE, clFlush, invalid);
        RETURNS(CL_INVALID_COMMAND_QUEUE, clFinish, invalid);
        RETURNS(CL_INVALID_COMMAND_QUEUE, clSetCommandQueueProperty, invalid, PROFILING, CL_TRUE, NULL);
    }
    OK(clFlush, queue);

    cl_bitfield before = UNKNOWN;
    cl_command_queue changed = MAKE(clCreateCommandQueue, context, device, 0);
    RETURNS(CL_INVALID_VALUE, clSetCommandQueueProperty, changed, UNKNOWN_FLAG, CL_TRUE, NULL);
    OK(clSetCommandQueueProperty, changed, PROFILING, CL_TRUE, &before);
    HOLDS(before == 0);
    ANSWERS(cl_bitfield, PROFILING, clGetCommandQueueInfo, changed, CL_QUEUE_PROPERTIES);
}

static void device_queues(void)
{
    cl_bitfield abilities = DEVICE(cl_bitfield, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES);
    if (!(abilities & CL_DEVICE_QUEUE_SUPPORTED)) {
        REFUSES_QUEUE(CL_INVALID_QUEUE_PROPERTIES, WITH(ON_DEVICE));
        RETURNS(CL_INVALID_OPERATION, clSetDefaultDeviceCommandQueue, context, device, queue);
        return;
    }
    cl_ulong most = DEVICE(cl_uint, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE);
    REFUSES_QUEUE(CL_INVALID_VALUE, PROPERTIES(CL_QUEUE_PROPERTIES, ON_DEVICE, CL_QUEUE_SIZE, most + 1));
    REFUSES_QUEUE(CL_INVALID_QUEUE_PROPERTIES,
                  PROPERTIES(CL_QUEUE_PROPERTIES, ON_DEVICE, CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_LOW_KHR));
    ANSWERS(Handle, NULL, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE_DEFAULT);
    cl_command_queue inner = MAKE(clCreateCommandQueueWithProperties, context, device, WITH(ON_DEVICE));
    cl_uint preferred = DEVICE(cl_uint, CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE);
    ANSWERS(cl_uint, preferred, clGetCommandQueueInfo, inner, CL_QUEUE_SIZE);
    RETURNS(CL_INVALID_COMMAND_QUEUE, clFinish, inner);
    RETURNS(CL_INVALID_COMMAND_QUEUE, clFlush, inner);
    RETURNS(CL_INVALID_COMMAND_QUEUE, clEnqueueMarkerWithWaitList, inner, NO_EVENTS);
    if (!(abilities & CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)) {
        RETURNS(CL_INVALID_OPERATION, clSetDefaultDeviceCommandQueue, context, device, inner);
        return;
    }
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_CONTEXT, clSetDefaultDeviceCommandQueue, invalid, device, inner);
        RETURNS(CL_INVALID_DEVICE, clSetDefaultDeviceCommandQueue, context, invalid, inner);
        RETURNS(CL_INVALID_COMMAND_QUEUE, clSetDefaultDeviceCommandQueue, context, device, invalid);
    }
    RETURNS(CL_INVALID_COMMAND_QUEUE, clSetDefaultDeviceCommandQueue, context, device, queue);
    OK(clSetDefaultDeviceCommandQueue, context, device, inner);
    ANSWERS(Handle, inner, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE_DEFAULT);
}

static void markers_and_barriers(void)
{
    cl_event marker;
    RUNS(CL_COMMAND_MARKER, clEnqueueMarkerWithWaitList);
    RUNS(CL_COMMAND_BARRIER, clEnqueueBarrierWithWaitList);
    RETURNS(CL_INVALID_VALUE, clEnqueueMarker, queue, NULL);
    OK(clEnqueueMarker, queue, &marker);
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_COMMAND_QUEUE, clEnqueueMarker, invalid, &marker);
        RETURNS(CL_INVALID_COMMAND_QUEUE, clEnqueueBarrier, invalid);
        RETURNS(CL_INVALID_COMMAND_QUEUE, clEnqueueWaitForEvents, invalid, 1, &marker);
        RETURNS(CL_INVALID_EVENT, clEnqueueWaitForEvents, queue, 1, (cl_event *)&invalid);
    }
    RETURNS(CL_INVALID_VALUE, clEnqueueWaitForEvents, queue, 0, &marker);
    RETURNS(CL_INVALID_VALUE, clEnqueueWaitForEvents, queue, 1, NULL);
    RETURNS(CL_INVALID_CONTEXT, clEnqueueWaitForEvents, queue, 1, &foreign_event);
    OK(clEnqueueWaitForEvents, queue, 1, &marker);
    OK(clEnqueueBarrier, queue);
    COMPLETES(marker, CL_COMMAND_MARKER);
}

static void count_completion(cl_event event, cl_int status, void *calls)
{
    HOLDS(event && status == CL_COMPLETE);
    ++*(_Atomic int *)calls;
}

static void user_events(void)
{
    static _Atomic int calls;
    cl_event user = MAKE(clCreateUserEvent, context), held;
    EACH_INVALID(invalid) {
        REFUSES(CL_INVALID_CONTEXT, clCreateUserEvent, invalid);
        RETURNS(CL_INVALID_EVENT, clSetUserEventStatus, invalid, CL_COMPLETE);
        RETURNS(CL_INVALID_EVENT, clWaitForEvents, 1, (cl_event *)&invalid);
        RETURNS(CL_INVALID_EVENT, clSetEventCallback, invalid, CL_COMPLETE, count_completion, &calls);
    }
    ANSWERS(Handle, NULL, clGetEventInfo, user, CL_EVENT_COMMAND_QUEUE);
    ANSWERS(Handle, context, clGetEventInfo, user, CL_EVENT_CONTEXT);
    ANSWERS(cl_uint, CL_COMMAND_USER, clGetEventInfo, user, CL_EVENT_COMMAND_TYPE);
    ANSWERS(cl_int, CL_SUBMITTED, clGetEventInfo, user, CL_EVENT_COMMAND_EXECUTION_STATUS);
    RETURNS(CL_INVALID_VALUE, clWaitForEvents, 0, &user);
    RETURNS(CL_INVALID_VALUE, clWaitForEvents, 1, NULL);
    RETURNS(CL_INVALID_CONTEXT, clWaitForEvents, 2, LIST(cl_event, user, foreign_event));
    RETURNS(CL_INVALID_VALUE, clSetEventCallback, user, CL_COMPLETE, NULL, NULL);
    RETURNS(CL_INVALID_VALUE, clSetEventCallback, user, CL_QUEUED, count_completion, &calls);
    RETURNS(CL_INVALID_VALUE, clSetUserEventStatus, user, CL_RUNNING);

    OK(clEnqueueMarkerWithWaitList, queue, 1, &user, &held);
    OK(clSetEventCallback, held, CL_COMPLETE, count_completion, &calls);
    RETURNS(CL_INVALID_EVENT, clSetUserEventStatus, held, CL_COMPLETE);
    HOLDS(ASK(cl_int, clGetEventInfo, held, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE && !calls);
    OK(clSetUserEventStatus, user, CL_COMPLETE);
    RETURNS(CL_INVALID_OPERATION, clSetUserEventStatus, user, CL_COMPLETE);
    COMPLETES(held, CL_COMMAND_MARKER);
    wait_for_call(&calls);

    user = MAKE(clCreateUserEvent, context);
    OK(clSetUserEventStatus, user, CL_COMPLETE);
    IS_COUNTED(user, CL_INVALID_EVENT, clRetainEvent, clReleaseEvent, clGetEventInfo, CL_EVENT_REFERENCE_COUNT);
}

/* The state of a queue after a failure is the implementation's, so each call has a queue of its own. */
static void blocking_calls_after_a_failed_event(void)
{
    enum { FAILED = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST };
    cl_uint word;
    cl_mem buffer = new_buffer(0);
    cl_event failed = MAKE(clCreateUserEvent, context);
    OK(clSetUserEventStatus, failed, -1000);
    ANSWERS(cl_int, -1000, clGetEventInfo, failed, CL_EVENT_COMMAND_EXECUTION_STATUS);
    RETURNS(FAILED, clWaitForEvents, 1, &failed);
    cl_command_queue own = MAKE(clCreateCommandQueue, context, device, 0);
    RETURNS(FAILED, clEnqueueReadBuffer, own, buffer, CL_TRUE, 0, 4, &word, 1, &failed, NULL);
    own = MAKE(clCreateCommandQueue, context, device, 0);
    RETURNS(FAILED, clEnqueueWriteBuffer, own, buffer, CL_TRUE, 0, 4, &numbers[9], 1, &failed, NULL);
    own = MAKE(clCreateCommandQueue, context, device, 0);
    REFUSES(FAILED, clEnqueueMapBuffer, own, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 1, &failed, NULL);
    HOLDS(word_at(buffer, 0) == 0);
}

static void profiling(void)
{
    cl_command_queue timed = MAKE(clCreateCommandQueue, context, device, PROFILING);
    cl_event user = MAKE(clCreateUserEvent, context), event, untimed;
    OK(clEnqueueFillBuffer, timed, new_buffer(0), numbers, 4, 0, BYTES, 1, &user, &event);
    OK(clEnqueueMarker, queue, &untimed);
    OK(clFinish, queue);
    EACH(cl_event, without, user, event, untimed)
        NO_ANSWER(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo, without, CL_PROFILING_COMMAND_END);
    OK(clSetUserEventStatus, user, CL_COMPLETE);
    OK(clFinish, timed);
    NO_ANSWER(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo, user, CL_PROFILING_COMMAND_END);
    EACH_INVALID(invalid) NO_ANSWER(CL_INVALID_EVENT, clGetEventProfilingInfo, invalid, CL_PROFILING_COMMAND_END);
    NO_ANSWER(CL_INVALID_VALUE, clGetEventProfilingInfo, event, UNKNOWN);
    cl_ulong earlier = 1;
    for (cl_uint stage = CL_PROFILING_COMMAND_QUEUED; stage <= CL_PROFILING_COMMAND_COMPLETE; stage++) {
        cl_ulong time = ASK(cl_ulong, clGetEventProfilingInfo, event, stage);
        HOLDS(time >= earlier);
        earlier = time;
    }
}

static void table(void)
{
    host_queues();
    device_queues();
    markers_and_barriers();
    user_events();
    blocking_calls_after_a_failed_event();
    profiling();
}
