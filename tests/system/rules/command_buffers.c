/* cl_khr_command_buffer, in version 0.9.8. */
#include "rules.h"

static Handle recording, finalized;

#define NO_POINTS 0, NULL, NULL, NULL
#define REJECTS_RECORDING(code, function, ...) RETURNS(code, function, recording, NULL, NULL, __VA_ARGS__, NO_POINTS)
#define BAD_POINTS CL_INVALID_SYNC_POINT_WAIT_LIST_KHR

/* Takes a valid command. Checks the rules of every recording, and then records it after the one before. */
#define RECORDS(function, ...)                                                                                      \
    do {                                                                                                            \
        EACH_INVALID(invalid)                                                                                       \
            RETURNS(CL_INVALID_COMMAND_BUFFER_KHR, function, invalid, NULL, NULL, ##__VA_ARGS__, NO_POINTS);        \
        RETURNS(CL_INVALID_OPERATION, function, finalized, NULL, NULL, ##__VA_ARGS__, NO_POINTS);                   \
        RETURNS(CL_INVALID_COMMAND_QUEUE, function, recording, queue, NULL, ##__VA_ARGS__, NO_POINTS);              \
        RETURNS(CL_INVALID_VALUE, function, recording, NULL, PROPERTIES(UNKNOWN, 1), ##__VA_ARGS__, NO_POINTS);     \
        if (!strstr(#function, "NDRange") || !has_extension("cl_khr_command_buffer_mutable_dispatch"))              \
            RETURNS(CL_INVALID_VALUE, function, recording, NULL, NULL, ##__VA_ARGS__, 0, NULL, NULL, &(Handle){0}); \
        RETURNS(BAD_POINTS, function, recording, NULL, NULL, ##__VA_ARGS__, 1, NULL, NULL, NULL);                   \
        RETURNS(BAD_POINTS, function, recording, NULL, NULL, ##__VA_ARGS__, 0, &last, NULL, NULL);                  \
        RETURNS(BAD_POINTS, function, recording, NULL, NULL, ##__VA_ARGS__, 1, &(cl_uint){UNKNOWN}, NULL, NULL);    \
        OK(function, recording, NULL, NULL, ##__VA_ARGS__, 1, &(cl_uint){last}, &last, NULL);                       \
    } while (0)

static cl_uint last;

static void creation(void)
{
    EACH_INVALID(invalid) {
        REFUSES(CL_INVALID_COMMAND_QUEUE, clCreateCommandBufferKHR, 1, (cl_command_queue *)&invalid, NULL);
        RETURNS(CL_INVALID_COMMAND_BUFFER_KHR, clFinalizeCommandBufferKHR, invalid);
    }
    REFUSES(CL_INVALID_VALUE, clCreateCommandBufferKHR, 0, &queue, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateCommandBufferKHR, 1, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateCommandBufferKHR, 2, LIST(cl_command_queue, queue, queue), NULL);
    REFUSES(CL_INVALID_VALUE, clCreateCommandBufferKHR, 1, &queue, PROPERTIES(UNKNOWN, 1));
    REFUSES(CL_INVALID_VALUE, clCreateCommandBufferKHR, 1, &queue,
            PROPERTIES(CL_COMMAND_BUFFER_FLAGS_KHR, UNKNOWN_FLAG));
    Handle empty = MAKE(clCreateCommandBufferKHR, 1, &queue, NULL);
    ANSWERS(cl_uint, 1, clGetCommandBufferInfoKHR, empty, CL_COMMAND_BUFFER_NUM_QUEUES_KHR);
    ANSWERS(Handle, queue, clGetCommandBufferInfoKHR, empty, CL_COMMAND_BUFFER_QUEUES_KHR);
    ANSWERS(Handle, context, clGetCommandBufferInfoKHR, empty, CL_COMMAND_BUFFER_CONTEXT_KHR);
    ANSWERS(cl_uint, CL_COMMAND_BUFFER_STATE_RECORDING_KHR, clGetCommandBufferInfoKHR, empty,
            CL_COMMAND_BUFFER_STATE_KHR);
    RETURNS(CL_INVALID_OPERATION, clEnqueueCommandBufferKHR, 0, NULL, empty, NO_EVENTS);
    OK(clFinalizeCommandBufferKHR, empty);
    RETURNS(CL_INVALID_OPERATION, clFinalizeCommandBufferKHR, empty);
    ANSWERS(cl_uint, CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR, clGetCommandBufferInfoKHR, empty,
            CL_COMMAND_BUFFER_STATE_KHR);
    IS_COUNTED(empty, CL_INVALID_COMMAND_BUFFER_KHR, clRetainCommandBufferKHR, clReleaseCommandBufferKHR,
               clGetCommandBufferInfoKHR, CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR);
}

static void start_recording(void)
{
    recording = MAKE(clCreateCommandBufferKHR, 1, &queue, NULL);
    OK(clCommandBarrierWithWaitListKHR, recording, NULL, NULL, 0, NULL, &last, NULL);
}

static void replay(void)
{
    cl_event event;
    OK(clFinalizeCommandBufferKHR, recording);
    if (OK(clEnqueueCommandBufferKHR, 0, NULL, recording, 0, NULL, &event))
        COMPLETES(event, CL_COMMAND_COMMAND_BUFFER_KHR);
}

static void buffers_and_kernels(void)
{
    const size_t *zero = XYZ(0), *word = XYZ(4, 1, 1);
    cl_mem buffer = new_buffer(0);
    cl_kernel kernel = new_adder(context);
    start_recording();
    REJECTS_RECORDING(CL_INVALID_CONTEXT, clCommandFillBufferKHR, foreign_buffer, numbers, 4, 0, 4);
    REJECTS_RECORDING(CL_INVALID_VALUE, clCommandFillBufferKHR, buffer, numbers, 3, 0, 12);
    REJECTS_RECORDING(CL_INVALID_CONTEXT, clCommandCopyBufferKHR, buffer, foreign_buffer, 0, 0, 4);
    REJECTS_RECORDING(CL_MEM_COPY_OVERLAP, clCommandCopyBufferKHR, buffer, buffer, 0, 4, 8);
    REJECTS_RECORDING(CL_INVALID_MEM_OBJECT, clCommandCopyBufferRectKHR, NULL, buffer, zero, zero, word, 0, 0, 0, 0);
    REJECTS_RECORDING(CL_INVALID_KERNEL, clCommandNDRangeKernelKHR, NULL, 1, NULL, XYZ(1), NULL);
    REJECTS_RECORDING(CL_INVALID_KERNEL_ARGS, clCommandNDRangeKernelKHR, kernel, 1, NULL, XYZ(1), NULL);
    OK(clSetKernelArg, kernel, 0, sizeof buffer, &buffer);

    RECORDS(clCommandFillBufferKHR, buffer, &numbers[7], 4, 0, 4);
    RECORDS(clCommandNDRangeKernelKHR, kernel, 1, NULL, XYZ(2), NULL);
    RECORDS(clCommandBarrierWithWaitListKHR);
    RECORDS(clCommandCopyBufferKHR, buffer, buffer, 0, 8, 4);
    RECORDS(clCommandCopyBufferRectKHR, buffer, buffer, XYZ(4), XYZ(12), word, 0, 0, 0, 0);
    HOLDS(word_at(buffer, 0) == 0);
    /* A recorded launch keeps the arguments that it had. */
    OK(clSetKernelArg, kernel, 1, 4, &numbers[1]);
    replay();
    HOLDS(word_at(buffer, 2) == 107 && word_at(buffer, 3) == 101 && word_at(buffer, 4) == 4);
    OK(clEnqueueCommandBufferKHR, 1, &queue, recording, NO_EVENTS);
    HOLDS(word_at(buffer, 2) == 107 && word_at(buffer, 3) == 201);
}

static void images(void)
{
    const size_t *one = XYZ(1, 1, 1);
    cl_mem image = new_image(0), buffer = new_buffer(0);
    start_recording();
    REJECTS_RECORDING(CL_INVALID_VALUE, clCommandFillImageKHR, image, numbers, XYZ(8), one);
    REJECTS_RECORDING(CL_MEM_COPY_OVERLAP, clCommandCopyImageKHR, image, image, XYZ(0), XYZ(0), one);
    REJECTS_RECORDING(CL_INVALID_MEM_OBJECT, clCommandCopyBufferToImageKHR, image, image, 0, XYZ(0), one);
    REJECTS_RECORDING(CL_INVALID_CONTEXT, clCommandCopyImageToBufferKHR, image, foreign_buffer, XYZ(0), one, 0);
    RECORDS(clCommandFillImageKHR, image, &numbers[1], XYZ(0), one);
    RECORDS(clCommandCopyImageKHR, image, image, XYZ(3, 2), XYZ(1), one);
    RECORDS(clCommandCopyBufferToImageKHR, buffer, image, 400, XYZ(2), one);
    RECORDS(clCommandCopyImageToBufferKHR, image, buffer, XYZ(0), XYZ(3, 1, 1), 0);
    replay();
    HOLDS(word_at(buffer, 0) == 0x04030201 && word_at(buffer, 1) == 19 && word_at(buffer, 2) == 100);
}

static void shared_virtual_memory(void)
{
    cl_uint *svm = api.clSVMAlloc(context, 0, BYTES, 0), got[2] = {0};
    start_recording();
    REJECTS_RECORDING(CL_INVALID_VALUE, clCommandSVMMemFillKHR, NULL, numbers, 4, 4);
    REJECTS_RECORDING(CL_MEM_COPY_OVERLAP, clCommandSVMMemcpyKHR, svm, svm + 1, 8);
    RECORDS(clCommandSVMMemFillKHR, svm, &numbers[7], 4, 4);
    RECORDS(clCommandSVMMemcpyKHR, svm + 1, svm, 4);
    replay();
    OK(clEnqueueSVMMemcpy, queue, CL_TRUE, got, svm, 8, NO_EVENTS);
    HOLDS(got[0] == 7 && got[1] == 7);
}

static void refused_replays(void)
{
    cl_command_queue foreign_queue = MAKE(clCreateCommandQueue, foreign_context, device, 0);
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_COMMAND_BUFFER_KHR, clEnqueueCommandBufferKHR, 0, NULL, invalid, NO_EVENTS);
        RETURNS(CL_INVALID_COMMAND_QUEUE, clEnqueueCommandBufferKHR, 1, (Handle)&invalid, finalized, NO_EVENTS);
        RETURNS(CL_INVALID_EVENT_WAIT_LIST, clEnqueueCommandBufferKHR, 0, NULL, finalized, 1, (Handle)&invalid, NULL);
    }
    RETURNS(CL_INVALID_VALUE, clEnqueueCommandBufferKHR, 1, NULL, finalized, NO_EVENTS);
    RETURNS(CL_INVALID_VALUE, clEnqueueCommandBufferKHR, 0, &queue, finalized, NO_EVENTS);
    RETURNS(CL_INVALID_VALUE, clEnqueueCommandBufferKHR, 2, LIST(cl_command_queue, queue, queue), finalized, NO_EVENTS);
    RETURNS(CL_INVALID_CONTEXT, clEnqueueCommandBufferKHR, 1, &foreign_queue, finalized, NO_EVENTS);
    RETURNS(CL_INVALID_CONTEXT, clEnqueueCommandBufferKHR, 0, NULL, finalized, 1, &foreign_event, NULL);

    cl_context both = MAKE(clCreateContext, NULL, 2, LIST(cl_device_id, device, other_device), NULL, NULL);
    cl_command_queue own = MAKE(clCreateCommandQueue, both, device, 0);
    cl_command_queue other = MAKE(clCreateCommandQueue, both, other_device, 0);
    Handle commands = MAKE(clCreateCommandBufferKHR, 1, &own, NULL);
    OK(clFinalizeCommandBufferKHR, commands);
    RETURNS(CL_INVALID_DEVICE, clEnqueueCommandBufferKHR, 1, &other, commands, NO_EVENTS);
}

static void table(void)
{
    if (!has_extension("cl_khr_command_buffer"))
        return;
    finalized = MAKE(clCreateCommandBufferKHR, 1, &queue, NULL);
    OK(clFinalizeCommandBufferKHR, finalized);
    creation();
    buffers_and_kernels();
    if (DEVICE(cl_bool, CL_DEVICE_IMAGE_SUPPORT))
        images();
    if (DEVICE(cl_bitfield, CL_DEVICE_SVM_CAPABILITIES))
        shared_virtual_memory();
    refused_replays();
}
