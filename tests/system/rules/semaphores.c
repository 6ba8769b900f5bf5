/* cl_khr_semaphore, in version 1.0.1. */
#include "rules.h"

/* Older headers have the name of a draft. */
enum { DEVICE_LIST = 0x2053 };

#define BINARY CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR
#define ON(...) DEVICE_LIST, __VA_ARGS__, 0
#define REFUSES_SEMAPHORE(code, ...) REFUSES(code, clCreateSemaphoreWithPropertiesKHR, __VA_ARGS__)
#define PAYLOAD_IS(value) ANSWERS(cl_ulong, value, clGetSemaphoreInfoKHR, semaphore, CL_SEMAPHORE_PAYLOAD_KHR)

static cl_context both;

static void creation(void)
{
    const cl_ulong own = (cl_ulong)device, other = (cl_ulong)other_device, *listed = PROPERTIES(ON(own), BINARY);
    ANSWERS(cl_uint, CL_SEMAPHORE_TYPE_BINARY_KHR, clGetPlatformInfo, platform, CL_PLATFORM_SEMAPHORE_TYPES_KHR);
    HOLDS(DEVICE(cl_uint, CL_DEVICE_SEMAPHORE_TYPES_KHR) == CL_SEMAPHORE_TYPE_BINARY_KHR);
    EACH_INVALID(invalid) {
        REFUSES_SEMAPHORE(CL_INVALID_CONTEXT, invalid, PROPERTIES(BINARY));
        REFUSES_SEMAPHORE(CL_INVALID_DEVICE, context, PROPERTIES(BINARY, ON((cl_ulong)invalid)));
        NO_ANSWER(CL_INVALID_SEMAPHORE_KHR, clGetSemaphoreHandleForTypeKHR, invalid, device, UNKNOWN);
    }
    REFUSES_SEMAPHORE(CL_INVALID_VALUE, context, NULL);
    REFUSES_SEMAPHORE(CL_INVALID_VALUE, context, PROPERTIES(ON(own)));
    REFUSES_SEMAPHORE(CL_INVALID_PROPERTY, context, PROPERTIES(BINARY, UNKNOWN, 1));
    REFUSES_SEMAPHORE(CL_INVALID_PROPERTY, context, PROPERTIES(CL_SEMAPHORE_TYPE_KHR, UNKNOWN));
    REFUSES_SEMAPHORE(CL_INVALID_PROPERTY, context, PROPERTIES(BINARY, BINARY));
    REFUSES_SEMAPHORE(CL_INVALID_PROPERTY, context, PROPERTIES(BINARY, ON(own), ON(own)));
    REFUSES_SEMAPHORE(CL_INVALID_PROPERTY, both, PROPERTIES(BINARY));
    REFUSES_SEMAPHORE(CL_INVALID_DEVICE, both, PROPERTIES(BINARY, ON(own, other)));
    REFUSES_SEMAPHORE(CL_INVALID_DEVICE, context, PROPERTIES(BINARY, ON(other)));

    Handle semaphore = MAKE(clCreateSemaphoreWithPropertiesKHR, both, listed);
    typedef struct { cl_ulong words[6]; } Listed;
    Listed answered = ASK(Listed, clGetSemaphoreInfoKHR, semaphore, CL_SEMAPHORE_PROPERTIES_KHR);
    HOLDS(!memcmp(&answered, listed, sizeof answered));
    ANSWERS(Handle, both, clGetSemaphoreInfoKHR, semaphore, CL_SEMAPHORE_CONTEXT_KHR);
    ANSWERS(Handle, device, clGetSemaphoreInfoKHR, semaphore, DEVICE_LIST);
    ANSWERS(cl_uint, CL_SEMAPHORE_TYPE_BINARY_KHR, clGetSemaphoreInfoKHR, semaphore, CL_SEMAPHORE_TYPE_KHR);
    NO_ANSWER(CL_INVALID_VALUE, clGetSemaphoreHandleForTypeKHR, semaphore, device, UNKNOWN);
    IS_COUNTED(semaphore, CL_INVALID_SEMAPHORE_KHR, clRetainSemaphoreKHR, clReleaseSemaphoreKHR, clGetSemaphoreInfoKHR,
               CL_SEMAPHORE_REFERENCE_COUNT_KHR);
}

#define USES_SEMAPHORES(command_type, function)                                                                   \
    do {                                                                                                          \
        REJECTS(CL_INVALID_VALUE, function, 0, &semaphore, NULL);                                                 \
        REJECTS(CL_INVALID_VALUE, function, 1, NULL, NULL);                                                       \
        EACH_INVALID(invalid)                                                                                     \
            REJECTS(CL_INVALID_SEMAPHORE_KHR, function, 2, LIST(Handle, semaphore, invalid), NULL);               \
        REJECTS(CL_INVALID_CONTEXT, function, 2, LIST(Handle, semaphore, foreign), NULL);                         \
        RETURNS(CL_INVALID_COMMAND_QUEUE, function, other_queue, 1, &foreign, NULL, NO_EVENTS);                   \
        RETURNS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, function, queue, 1, &semaphore, NULL, 1, &failed, NULL); \
        RUNS(command_type, function, 1, &semaphore, NULL);                                                        \
    } while (0)

static void commands(void)
{
    Handle semaphore = MAKE(clCreateSemaphoreWithPropertiesKHR, context, PROPERTIES(BINARY));
    Handle foreign = MAKE(clCreateSemaphoreWithPropertiesKHR, both, PROPERTIES(BINARY, ON((cl_ulong)device)));
    cl_command_queue other_queue = MAKE(clCreateCommandQueue, both, other_device, 0);
    cl_event failed = MAKE(clCreateUserEvent, context);
    OK(clSetUserEventStatus, failed, -1);
    PAYLOAD_IS(0);
    USES_SEMAPHORES(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, clEnqueueSignalSemaphoresKHR);
    PAYLOAD_IS(1);
    USES_SEMAPHORES(CL_COMMAND_SEMAPHORE_WAIT_KHR, clEnqueueWaitSemaphoresKHR);
    PAYLOAD_IS(0);
}

/* One queue fills a word when a gate opens, and the other then copies it. */
static void hand_over(int is_wait_first, cl_int gate_status)
{
    Handle semaphore = MAKE(clCreateSemaphoreWithPropertiesKHR, context, PROPERTIES(BINARY));
    cl_command_queue producer = MAKE(clCreateCommandQueue, context, device, 0);
    cl_event gate = MAKE(clCreateUserEvent, context), copied;
    cl_mem buffer = new_buffer(0);
    EACH(int, is_consumer, is_wait_first, !is_wait_first) {
        if (is_consumer) {
            OK(clEnqueueWaitSemaphoresKHR, queue, 1, &semaphore, NULL, NO_EVENTS);
            OK(clEnqueueCopyBuffer, queue, buffer, buffer, 0, 4, 4, 0, NULL, &copied);
            OK(clFlush, queue);
        } else {
            OK(clEnqueueFillBuffer, producer, buffer, &numbers[77], 4, 0, 4, 1, &gate, NULL);
            OK(clEnqueueSignalSemaphoresKHR, producer, 1, &semaphore, NULL, NO_EVENTS);
        }
    }
    OK(clReleaseSemaphoreKHR, semaphore);
    HOLDS(ASK(cl_int, clGetEventInfo, copied, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_RUNNING);
    OK(clSetUserEventStatus, gate, gate_status);
    RETURNS(gate_status ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS, clWaitForEvents, 1, &copied);
    HOLDS(word_at(buffer, 1) == (gate_status ? 1 : 77));
}

/* Two queues take turns with a kernel whose steps do not commute. All of one queue's part is enqueued first. */
static void turns(void)
{
    enum { ROUNDS = 20 };
    cl_kernel kernel = new_kernel(context, "kernel void k(global uint *x, uint by) { *x = *x * 3 + by; }", NULL);
    cl_command_queue queues[] = {MAKE(clCreateCommandQueue, context, device, 0), queue};
    cl_mem buffer = new_buffer(0);
    Handle may_go[2];
    EACH(cl_uint, side, 0, 1)
        may_go[side] = MAKE(clCreateSemaphoreWithPropertiesKHR, context, PROPERTIES(BINARY));
    OK(clSetKernelArg, kernel, 0, sizeof buffer, &buffer);
    OK(clEnqueueSignalSemaphoresKHR, queues[0], 1, &may_go[0], NULL, NO_EVENTS);
    cl_uint expected = 0;
    for (cl_uint step = 0; step < 2 * ROUNDS; step++) {
        const cl_uint side = step / ROUNDS;
        OK(clSetKernelArg, kernel, 1, 4, &numbers[side + 1]);
        OK(clEnqueueWaitSemaphoresKHR, queues[side], 1, &may_go[side], NULL, NO_EVENTS);
        OK(clEnqueueNDRangeKernel, queues[side], kernel, 1, NULL, XYZ(1), NULL, NO_EVENTS);
        OK(clEnqueueSignalSemaphoresKHR, queues[side], 1, &may_go[!side], NULL, NO_EVENTS);
        expected = expected * 3 + step % 2 + 1;
    }
    HOLDS(word_at(buffer, 0) == expected);
}

/* The specification leaves this open. Ferrocl does not let the wait hang. */
static void release_before_the_signal(void)
{
    Handle semaphore = MAKE(clCreateSemaphoreWithPropertiesKHR, context, PROPERTIES(BINARY));
    cl_event waited;
    OK(clEnqueueWaitSemaphoresKHR, queue, 1, &semaphore, NULL, 0, NULL, &waited);
    OK(clReleaseSemaphoreKHR, semaphore);
    RETURNS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents, 1, &waited);
}

static void table(void)
{
    if (!has_extension("cl_khr_semaphore"))
        return;
    both = MAKE(clCreateContext, NULL, 2, LIST(cl_device_id, device, other_device), NULL, NULL);
    creation();
    commands();
    EACH(int, is_wait_first, 0, 1)
        EACH(cl_int, gate_status, CL_COMPLETE, -1)
            hand_over(is_wait_first, gate_status);
    turns();
    release_before_the_signal();
}
