/* cl_khr_command_buffer_mutable_dispatch, in version 0.9.5. */
#include "rules.h"

/* Older headers lack these, or have another version. */
enum { PROPERTIES_ARRAY = 0x12A2, BUFFER_ASSERTS = 0x12B7, COMMAND_ASSERTS = 0x12B8, NO_MORE_GROUPS = 1 };
enum { STATE_FINALIZED = 2, DISPATCH_CONFIG = 0 };

typedef struct {
    cl_uint key;
    size_t size;
    const void *value;
} Setting;

typedef struct {
    Handle command;
    cl_uint argument_count, svm_count, info_count, dimensions;
    const Setting *arguments, *svm_arguments, *infos;
    const size_t *offset, *global, *local;
} Config;

static Handle commands, command;
static cl_kernel kernel;
static cl_mem buffer;

#define MUTABLE CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR
#define FIELDS(fields) PROPERTIES(CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, fields)
#define RECORDS(code, properties, local) \
    RETURNS(code, clCommandNDRangeKernelKHR, commands, NULL, properties, kernel, 1, NULL, XYZ(4), local, 0, NULL, NULL, &command)
#define CHANGE(...) (&(Config){.command = command, __VA_ARGS__})
#define UPDATES(code, ...)                                                                          \
    RETURNS(code, clUpdateMutableCommandsKHR, commands, COUNT(LIST(const void *, __VA_ARGS__)),     \
            (cl_uint[4]){DISPATCH_CONFIG}, LIST(const void *, __VA_ARGS__))
#define ARGUMENT(index, size, value) .argument_count = 1, .arguments = &(Setting){index, size, value}
#define ADDEND(number) ARGUMENT(1, 4, &numbers[number])
#define STATE_IS(state) ANSWERS(cl_uint, state, clGetCommandBufferInfoKHR, commands, CL_COMMAND_BUFFER_STATE_KHR)
#define TELLS(type, expected, name) ANSWERS(type, expected, clGetMutableCommandInfoKHR, command, name)
#define REPLAY OK(clEnqueueCommandBufferKHR, 0, NULL, commands, NO_EVENTS)

/* Records a launch that adds 100 to the first four words of a new buffer. */
static void record(const cl_ulong *buffer_properties, const cl_ulong *properties, const size_t *local)
{
    buffer = new_buffer(0);
    OK(clSetKernelArg, kernel, 0, sizeof buffer, &buffer);
    commands = MAKE(clCreateCommandBufferKHR, 1, &queue, buffer_properties);
    RECORDS(CL_SUCCESS, properties, local);
}

static void recording_and_queries(void)
{
    REFUSES(CL_INVALID_VALUE, clCreateCommandBufferKHR, 1, &queue, PROPERTIES(BUFFER_ASSERTS, UNKNOWN_FLAG));
    record(PROPERTIES(MUTABLE, BUFFER_ASSERTS, NO_MORE_GROUPS), NULL, XYZ(2));
    RECORDS(CL_INVALID_VALUE, NULL, NULL);
    record(PROPERTIES(MUTABLE), PROPERTIES(COMMAND_ASSERTS, NO_MORE_GROUPS), XYZ(2));
    RECORDS(CL_INVALID_VALUE, PROPERTIES(COMMAND_ASSERTS, NO_MORE_GROUPS), NULL);
    RECORDS(CL_INVALID_VALUE, PROPERTIES(COMMAND_ASSERTS, UNKNOWN_FLAG), XYZ(2));
    RECORDS(CL_INVALID_VALUE, FIELDS(UNKNOWN_FLAG), NULL);

    typedef struct { cl_ulong name, value, end; } Listed;
    HOLDS(ASK(Listed, clGetMutableCommandInfoKHR, command, PROPERTIES_ARRAY).name == COMMAND_ASSERTS);
    TELLS(Handle, queue, CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR);
    TELLS(Handle, commands, CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR);
    TELLS(Handle, kernel, CL_MUTABLE_DISPATCH_KERNEL_KHR);
    TELLS(cl_uint, CL_COMMAND_NDRANGE_KERNEL, CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR);
    TELLS(cl_uint, 1, CL_MUTABLE_DISPATCH_DIMENSIONS_KHR);
    TELLS(size_t, 0, CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR);
    TELLS(size_t, 4, CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR);
    TELLS(size_t, 2, CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR);
    NO_ANSWER(CL_INVALID_VALUE, clGetMutableCommandInfoKHR, command, UNKNOWN);
    OK(clReleaseCommandBufferKHR, commands);
    EACH(Handle, invalid, NULL, platform, command)
        NO_ANSWER(CL_INVALID_MUTABLE_COMMAND_KHR, clGetMutableCommandInfoKHR, invalid, PROPERTIES_ARRAY);
}

static void refused_updates(void)
{
    const Setting *no_pointers = &(Setting){CL_KERNEL_EXEC_INFO_SVM_PTRS, 0, NULL};
    record(NULL, NULL, NULL);
    OK(clFinalizeCommandBufferKHR, commands);
    UPDATES(CL_INVALID_OPERATION, CHANGE(ADDEND(1)));
    Handle foreign = command;

    record(PROPERTIES(MUTABLE), FIELDS(0), NULL);
    UPDATES(CL_INVALID_OPERATION, CHANGE());
    OK(clFinalizeCommandBufferKHR, commands);
    EACH(Handle, change, CHANGE(ADDEND(1)), CHANGE(.offset = XYZ(1)), CHANGE(.global = XYZ(2)),
         CHANGE(.local = XYZ(2)), CHANGE(.info_count = 1, .infos = no_pointers), CHANGE(.dimensions = 2),
         CHANGE(.svm_count = 1, .svm_arguments = &(Setting){0}))
        UPDATES(CL_INVALID_OPERATION, change);

    record(PROPERTIES(MUTABLE), NULL, XYZ(2));
    OK(clFinalizeCommandBufferKHR, commands);
    const void *valid = CHANGE(ADDEND(1), .offset = XYZ(1));
    EACH_INVALID(invalid)
        RETURNS(CL_INVALID_COMMAND_BUFFER_KHR, clUpdateMutableCommandsKHR, invalid, 1, numbers, &valid);
    EACH(Handle, invalid, NULL, platform, foreign)
        UPDATES(CL_INVALID_MUTABLE_COMMAND_KHR, valid, &(Config){.command = invalid});
    RETURNS(CL_INVALID_VALUE, clUpdateMutableCommandsKHR, commands, 1, NULL, &valid);
    RETURNS(CL_INVALID_VALUE, clUpdateMutableCommandsKHR, commands, 1, numbers, NULL);
    RETURNS(CL_INVALID_VALUE, clUpdateMutableCommandsKHR, commands, 0, numbers, &valid);
    RETURNS(CL_INVALID_VALUE, clUpdateMutableCommandsKHR, commands, 1, &(cl_uint){UNKNOWN}, &valid);
    EACH(Handle, change, NULL, CHANGE(.argument_count = 1), CHANGE(.svm_count = 1), CHANGE(.info_count = 1),
         CHANGE(.infos = no_pointers), CHANGE(.info_count = 1, .infos = &(Setting){.key = UNKNOWN}))
        UPDATES(CL_INVALID_VALUE, valid, change);
    UPDATES(CL_INVALID_ARG_INDEX, valid, CHANGE(ARGUMENT(2, 4, numbers)));
    UPDATES(CL_INVALID_ARG_SIZE, valid, CHANGE(ARGUMENT(1, 8, numbers)));
    UPDATES(CL_INVALID_WORK_GROUP_SIZE, valid, CHANGE(.local = XYZ(0)));
    UPDATES(CL_INVALID_GLOBAL_OFFSET, valid, CHANGE(.offset = XYZ(SIZE_MAX)));
    if (DEVICE(cl_bool, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT))
        UPDATES(CL_INVALID_OPERATION, valid, CHANGE(.global = XYZ(5)));
    /* No part of a refused update has stayed. */
    OK(clUpdateMutableCommandsKHR, commands, 0, NULL, NULL);
    REPLAY;
    HOLDS(word_at(buffer, 0) == 100 && word_at(buffer, 3) == 103 && word_at(buffer, 4) == 4);
}

static void updates(void)
{
    record(PROPERTIES(MUTABLE), NULL, NULL);
    OK(clFinalizeCommandBufferKHR, commands);
    /* A replay that is waiting keeps the state in which it was enqueued. */
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueCommandBufferKHR, 0, NULL, commands, 1, &gate, NULL);
    UPDATES(CL_SUCCESS, CHANGE(ADDEND(5), .offset = XYZ(2)), CHANGE(ADDEND(7), .global = XYZ(6), .local = XYZ(3)));
    REPLAY;
    REPLAY;
    OK(clSetUserEventStatus, gate, CL_COMPLETE);
    HOLDS(word_at(buffer, 1) == 101 && word_at(buffer, 2) == 116 && word_at(buffer, 7) == 21 && word_at(buffer, 8) == 8);
    TELLS(size_t, 2, CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR);
    TELLS(size_t, 3, CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR);
    /* The kernel and the command do not change each other. */
    OK(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, XYZ(1), NULL, NO_EVENTS);
    HOLDS(word_at(buffer, 0) == 200);

    cl_mem other = new_buffer(0);
    UPDATES(CL_SUCCESS, CHANGE(ARGUMENT(0, sizeof other, &other), .dimensions = 1));
    OK(clReleaseMemObject, buffer);
    REPLAY;
    HOLDS(word_at(other, 2) == 9);
    if (!DEVICE(cl_bitfield, CL_DEVICE_SVM_CAPABILITIES))
        return;
    cl_uint *svm = api.clSVMAlloc(context, 0, BYTES, 0), got = 0;
    OK(clEnqueueSVMMemcpy, queue, CL_TRUE, svm, numbers, BYTES, NO_EVENTS);
    UPDATES(CL_SUCCESS, CHANGE(.svm_count = 1, .svm_arguments = &(Setting){0, 0, svm + 10}, .info_count = 1,
                               .infos = &(Setting){CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof svm, &svm}));
    REPLAY;
    OK(clEnqueueSVMMemcpy, queue, CL_TRUE, &got, svm + 12, 4, NO_EVENTS);
    HOLDS(got == 19);
}

static void deferred_arguments(void)
{
    buffer = new_buffer(0);
    kernel = new_kernel(context, add_source, NULL);
    commands = MAKE(clCreateCommandBufferKHR, 1, &queue, PROPERTIES(MUTABLE));
    RECORDS(CL_INVALID_KERNEL_ARGS, FIELDS(CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR), NULL);
    RECORDS(CL_INVALID_WORK_GROUP_SIZE, FIELDS(CL_MUTABLE_DISPATCH_ARGUMENTS_KHR), XYZ(3));
    RECORDS(CL_SUCCESS, FIELDS(CL_MUTABLE_DISPATCH_ARGUMENTS_KHR), NULL);
    OK(clFinalizeCommandBufferKHR, commands);
    UPDATES(CL_SUCCESS, CHANGE(ADDEND(9)));
    STATE_IS(STATE_FINALIZED);
    RETURNS(CL_INVALID_OPERATION, clEnqueueCommandBufferKHR, 0, NULL, commands, NO_EVENTS);
    UPDATES(CL_SUCCESS, CHANGE(ARGUMENT(0, sizeof buffer, &buffer)));
    STATE_IS(CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR);
    REPLAY;
    HOLDS(word_at(buffer, 3) == 12);
}

static void table(void)
{
    if (!has_extension("cl_khr_command_buffer_mutable_dispatch"))
        return;
    HOLDS(DEVICE(cl_bitfield, CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR) == 2 * CL_MUTABLE_DISPATCH_EXEC_INFO_KHR - 1);
    kernel = new_kernel(context, add_source, "-cl-std=CL3.0");
    OK(clSetKernelArg, kernel, 1, 4, &numbers[100]);
    recording_and_queries();
    refused_updates();
    updates();
    deferred_arguments();
}
