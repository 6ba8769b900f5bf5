/* Kernels: their arguments, their queries and their launches. */
#include "rules.h"

static void plain_arguments(void)
{
    const char *source = "kernel void k(global const uint *restrict x, local float *tile, ushort count) {}";
    cl_kernel kernel = new_kernel(context, source, "-cl-kernel-arg-info");
    cl_mem buffer = new_buffer(0);
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_KERNEL, clSetKernelArg, invalid, 0, sizeof buffer, &buffer);
        NO_ANSWER(CL_INVALID_KERNEL, clGetKernelArgInfo, invalid, 0, CL_KERNEL_ARG_NAME);
    }
    RETURNS(CL_INVALID_ARG_INDEX, clSetKernelArg, kernel, 3, 2, numbers);
    RETURNS(CL_INVALID_MEM_OBJECT, clSetKernelArg, kernel, 0, sizeof platform, &platform);
    RETURNS(CL_INVALID_CONTEXT, clSetKernelArg, kernel, 0, sizeof buffer, &foreign_buffer);
    RETURNS(CL_INVALID_ARG_SIZE, clSetKernelArg, kernel, 0, 4, &buffer);
    RETURNS(CL_INVALID_ARG_VALUE, clSetKernelArg, kernel, 1, 4, numbers);
    RETURNS(CL_INVALID_ARG_VALUE, clSetKernelArg, kernel, 2, 2, NULL);
    RETURNS(CL_INVALID_ARG_SIZE, clSetKernelArg, kernel, 2, 4, numbers);
    OK(clSetKernelArg, kernel, 0, sizeof buffer, NULL);
    OK(clSetKernelArg, kernel, 0, sizeof buffer, &(cl_mem){NULL});
    /* OpenCL 3.1 allows an empty local argument. */
    OK(clSetKernelArg, kernel, 1, 0, NULL);
    OK(clSetKernelArg, kernel, 1, 4096, NULL);
    OK(clSetKernelArg, kernel, 2, 2, numbers);
    HOLDS(ASK(cl_ulong, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE) >= 4096);
    OK(clSetKernelArg, kernel, 1, DEVICE(cl_ulong, CL_DEVICE_LOCAL_MEM_SIZE) + 1, NULL);
    REJECTS(CL_OUT_OF_RESOURCES, clEnqueueNDRangeKernel, kernel, 1, NULL, XYZ(1), NULL);

    NO_ANSWER(CL_INVALID_ARG_INDEX, clGetKernelArgInfo, kernel, 3, CL_KERNEL_ARG_NAME);
    NO_ANSWER(CL_INVALID_VALUE, clGetKernelArgInfo, kernel, 0, UNKNOWN);
    const struct { const char *name, *type; cl_uint space; cl_bitfield qualifiers; } arguments[] = {
        {"x", "uint*", CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT},
        {"tile", "float*", CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_NONE},
        {"count", "ushort", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_NONE},
    };
    for (cl_uint i = 0; i < COUNT(arguments); i++) {
        ANSWERS_TEXT(arguments[i].name, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_NAME);
        ANSWERS_TEXT(arguments[i].type, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_TYPE_NAME);
        ANSWERS(cl_uint, arguments[i].space, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        ANSWERS(cl_bitfield, arguments[i].qualifiers, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_TYPE_QUALIFIER);
        ANSWERS(cl_uint, CL_KERNEL_ARG_ACCESS_NONE, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_ACCESS_QUALIFIER);
    }
    ANSWERS_TEXT("k", clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    ANSWERS(cl_uint, 3, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
    ANSWERS(Handle, context, clGetKernelInfo, kernel, CL_KERNEL_CONTEXT);
    IS_COUNTED(kernel, CL_INVALID_KERNEL, clRetainKernel, clReleaseKernel, clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT);
}

#define SETS(code, index, handle) RETURNS(code, clSetKernelArg, kernel, index, sizeof(Handle), &(Handle){handle})

static void image_arguments(void)
{
    const char *source = "kernel void k(read_only image2d_t a, write_only image2d_t b, sampler_t s, global int *x) {}";
    cl_kernel kernel = new_kernel(context, source, NULL);
    cl_mem readable = new_image(CL_MEM_READ_ONLY), writable = new_image(CL_MEM_WRITE_ONLY);
    cl_mem solid = MAKE(clCreateImage3D, context, 0, &rgba8, 2, 2, 2, 0, 0, NULL), buffer = new_buffer(0);
    cl_sampler sampler = MAKE(clCreateSamplerWithProperties, context, NULL);
    cl_sampler foreign_sampler = MAKE(clCreateSamplerWithProperties, foreign_context, NULL);
    EACH(Handle, invalid, NULL, platform, buffer, solid) SETS(CL_INVALID_MEM_OBJECT, 0, invalid);
    RETURNS(CL_INVALID_MEM_OBJECT, clSetKernelArg, kernel, 0, sizeof(cl_mem), NULL);
    SETS(CL_INVALID_MEM_OBJECT, 3, readable);
    SETS(CL_INVALID_ARG_VALUE, 0, writable);
    SETS(CL_INVALID_ARG_VALUE, 1, readable);
    EACH_INVALID(invalid) SETS(CL_INVALID_SAMPLER, 2, invalid);
    SETS(CL_INVALID_CONTEXT, 2, foreign_sampler);
    RETURNS(CL_INVALID_ARG_SIZE, clSetKernelArg, kernel, 2, 4, &sampler);
    SETS(CL_SUCCESS, 0, readable);
    SETS(CL_SUCCESS, 1, writable);
    SETS(CL_SUCCESS, 2, sampler);
}

static void queue_arguments(void)
{
    cl_kernel kernel = new_kernel(context, "kernel void k(queue_t q) {}", "-cl-std=CL3.0");
    cl_bitfield on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    Handle inner = MAKE(clCreateCommandQueueWithProperties, context, device,
                        PROPERTIES(CL_QUEUE_PROPERTIES, on_device));
    EACH(Handle, invalid, NULL, platform, queue) SETS(CL_INVALID_DEVICE_QUEUE, 0, invalid);
    RETURNS(CL_INVALID_ARG_SIZE, clSetKernelArg, kernel, 0, 4, &inner);
    SETS(CL_SUCCESS, 0, inner);
}

#define REJECTS_SUGGESTION(code, ...)                                                   \
    (RETURNS(code, clGetKernelSuggestedLocalWorkSize, __VA_ARGS__),                     \
     RETURNS(code, clGetKernelSuggestedLocalWorkSizeKHR, __VA_ARGS__))

/* A mistake that a launch and a question about its local size have in common. */
static void reject_range(cl_int code, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global)
{
    size_t suggested[4];
    REJECTS(code, clEnqueueNDRangeKernel, kernel, dimensions, offset, global, NULL);
    REJECTS_SUGGESTION(code, queue, kernel, dimensions, offset, global, suggested);
}

static void launches(void)
{
    cl_mem buffer = new_buffer(0);
    cl_kernel kernel = new_adder(context), foreign = new_adder(foreign_context);
    OK(clSetKernelArg, foreign, 0, sizeof foreign_buffer, &foreign_buffer);
    const struct { cl_int code; Handle kernel; } unfit[] = {
        {CL_INVALID_KERNEL, NULL},
        {CL_INVALID_KERNEL, platform},
        {CL_INVALID_CONTEXT, foreign},
        {CL_INVALID_KERNEL_ARGS, kernel},
    };
    for (size_t i = 0; i < COUNT(unfit); i++) {
        reject_range(unfit[i].code, unfit[i].kernel, 1, NULL, XYZ(1));
        REJECTS(unfit[i].code, clEnqueueTask, unfit[i].kernel);
    }
    OK(clSetKernelArg, kernel, 0, sizeof buffer, &buffer);
    reject_range(CL_INVALID_WORK_DIMENSION, kernel, 0, NULL, XYZ(1));
    reject_range(CL_INVALID_WORK_DIMENSION, kernel, 4, NULL, LIST(size_t, 1, 1, 1, 1));
    reject_range(CL_INVALID_GLOBAL_OFFSET, kernel, 1, XYZ(SIZE_MAX), XYZ(2));

    size_t suggested = 0, most = ASK(size_t, clGetKernelWorkGroupInfo, kernel, NULL, CL_KERNEL_WORK_GROUP_SIZE);
    EACH_INVALID(invalid) REJECTS_SUGGESTION(CL_INVALID_COMMAND_QUEUE, invalid, kernel, 1, NULL, XYZ(6), &suggested);
    REJECTS_SUGGESTION(CL_INVALID_GLOBAL_WORK_SIZE, queue, kernel, 1, NULL, NULL, &suggested);
    REJECTS_SUGGESTION(CL_INVALID_GLOBAL_WORK_SIZE, queue, kernel, 1, NULL, XYZ(0), &suggested);
    REJECTS_SUGGESTION(CL_INVALID_VALUE, queue, kernel, 1, NULL, XYZ(6), NULL);
    OK(clGetKernelSuggestedLocalWorkSize, queue, kernel, 1, NULL, XYZ(6), &suggested);
    HOLDS(suggested && 6 % suggested == 0);
    OK(clGetKernelSuggestedLocalWorkSizeKHR, queue, kernel, 1, NULL, XYZ(35), &suggested);
    HOLDS(suggested && 35 % suggested == 0);

    /* The kernel is in OpenCL C 1.2, whose work-groups are uniform. */
    REJECTS(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel, kernel, 1, NULL, XYZ(6), XYZ(4));
    REJECTS(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel, kernel, 1, NULL, XYZ(6), XYZ(0));
    REJECTS(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel, kernel, 2, NULL, XYZ(most, 2), XYZ(most, 2));
    typedef struct { size_t sides[3]; } Sides;
    Sides longest = DEVICE(Sides, CL_DEVICE_MAX_WORK_ITEM_SIZES);
    for (int axis = 0; axis < 3; axis++) {
        size_t sides[3] = {1, 1, 1};
        sides[axis] = longest.sides[axis] + 1;
        if (sides[axis] <= most)
            REJECTS(CL_INVALID_WORK_ITEM_SIZE, clEnqueueNDRangeKernel, kernel, 3, NULL, sides, sides);
    }

    /* Since OpenCL 2.1, an empty range is a command that does nothing. */
    RUNS(CL_COMMAND_NDRANGE_KERNEL, clEnqueueNDRangeKernel, kernel, 1, NULL, XYZ(0), NULL);
    RUNS(CL_COMMAND_NDRANGE_KERNEL, clEnqueueNDRangeKernel, kernel, 1, NULL, NULL, NULL);
    RUNS(CL_COMMAND_NDRANGE_KERNEL, clEnqueueNDRangeKernel, kernel, 1, XYZ(2), XYZ(4), XYZ(2));
    HOLDS(word_at(buffer, 1) == 1 && word_at(buffer, 2) == 102 && word_at(buffer, 5) == 105 && word_at(buffer, 6) == 6);

    /* A clone has the arguments that were set before it was made. */
    EACH_INVALID(invalid) REFUSES(CL_INVALID_KERNEL, clCloneKernel, invalid);
    cl_kernel clone = MAKE(clCloneKernel, kernel);
    OK(clSetKernelArg, kernel, 1, 4, &numbers[1]);
    RUNS(CL_COMMAND_TASK, clEnqueueTask, clone);
    HOLDS(word_at(buffer, 0) == 100 && word_at(buffer, 1) == 1);
}

#define TELLS_OF_SUB_GROUPS(function)                                                                               \
    do {                                                                                                            \
        enum { SIZE = CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, NUMBER = CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE };   \
        EACH_INVALID(invalid) NO_ANSWER(CL_INVALID_KERNEL, function, invalid, device, SIZE, 24, required);          \
        NO_ANSWER(CL_INVALID_DEVICE, function, kernel, other_device, SIZE, 24, required);                           \
        NO_ANSWER(CL_INVALID_VALUE, function, kernel, device, UNKNOWN, 24, required);                               \
        NO_ANSWER(CL_INVALID_VALUE, function, kernel, device, SIZE, 3, required);                                   \
        NO_ANSWER(CL_INVALID_VALUE, function, kernel, device, NUMBER, 24, NULL);                                    \
        size_t size = ASK(size_t, function, kernel, device, SIZE, 24, required);                                    \
        ANSWERS(size_t, (24 + size - 1) / size, function, kernel, device, NUMBER, 24, required);                    \
    } while (0)

static void required_sizes(void)
{
    const size_t *required = XYZ(4, 3, 2);
    cl_kernel kernel = new_kernel(context, "__attribute__((reqd_work_group_size(4, 3, 2))) kernel void k() {}", NULL);
    REJECTS(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel, kernel, 3, NULL, required, XYZ(2, 3, 2));
    REJECTS(CL_INVALID_WORK_GROUP_SIZE, clEnqueueTask, kernel);
    HOLDS(strstr(ASK_TEXT(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES), "reqd_work_group_size(4,3,2)"));
    typedef struct { size_t sides[3]; } Sides;
    Sides told = ASK(Sides, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    HOLDS(!memcmp(&told, required, sizeof told));
    EACH_INVALID(invalid)
        NO_ANSWER(CL_INVALID_KERNEL, clGetKernelWorkGroupInfo, invalid, device, CL_KERNEL_WORK_GROUP_SIZE);
    NO_ANSWER(CL_INVALID_DEVICE, clGetKernelWorkGroupInfo, kernel, other_device, CL_KERNEL_WORK_GROUP_SIZE);
    NO_ANSWER(CL_INVALID_VALUE, clGetKernelWorkGroupInfo, kernel, device, UNKNOWN);
    NO_ANSWER(CL_INVALID_VALUE, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_GLOBAL_WORK_SIZE);
    TELLS_OF_SUB_GROUPS(clGetKernelSubGroupInfo);
    TELLS_OF_SUB_GROUPS(clGetKernelSubGroupInfoKHR);
    GIVES((Handle)api.clGetKernelSubGroupInfoKHR, clGetExtensionFunctionAddress, "clGetKernelSubGroupInfoKHR");
}

typedef struct {
    cl_uint value, *words;
} Block;

static void store(void *block) { ((Block *)block)->words[1] = ((Block *)block)->value; }

static void native_kernels(void)
{
    cl_mem buffer = new_buffer(0);
    Block block = {77, NULL};
    const void *place = &block.words;
    if (!(DEVICE(cl_bitfield, CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL)) {
        REJECTS(CL_INVALID_OPERATION, clEnqueueNativeKernel, store, &block, sizeof block, 1, &buffer, &place);
        return;
    }
    REJECTS(CL_INVALID_VALUE, clEnqueueNativeKernel, NULL, &block, sizeof block, 1, &buffer, &place);
    REJECTS(CL_INVALID_VALUE, clEnqueueNativeKernel, store, NULL, sizeof block, 0, NULL, NULL);
    REJECTS(CL_INVALID_VALUE, clEnqueueNativeKernel, store, NULL, 0, 1, &buffer, &place);
    REJECTS(CL_INVALID_VALUE, clEnqueueNativeKernel, store, &block, 0, 0, NULL, NULL);
    REJECTS(CL_INVALID_VALUE, clEnqueueNativeKernel, store, &block, sizeof block, 1, NULL, &place);
    REJECTS(CL_INVALID_VALUE, clEnqueueNativeKernel, store, &block, sizeof block, 1, &buffer, NULL);
    REJECTS(CL_INVALID_VALUE, clEnqueueNativeKernel, store, &block, sizeof block, 0, &buffer, &place);
    REJECTS(CL_INVALID_MEM_OBJECT, clEnqueueNativeKernel, store, &block, sizeof block, 1, (cl_mem *)&platform, &place);
    RUNS(CL_COMMAND_NATIVE_KERNEL, clEnqueueNativeKernel, store, &block, sizeof block, 1, &buffer, &place);
    HOLDS(word_at(buffer, 1) == 77);
}

static void table(void)
{
    plain_arguments();
    if (DEVICE(cl_bool, CL_DEVICE_IMAGE_SUPPORT))
        image_arguments();
    if (DEVICE(cl_bitfield, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES))
        queue_arguments();
    launches();
    required_sizes();
    native_kernels();
}
