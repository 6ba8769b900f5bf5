/* The driver's entry points, as one struct: the slots of its dispatch table, and the functions of its extensions.
 *
 * The tables call the driver directly. An ICD loader would answer some of their mistakes itself, and crash on others.
 * What older Khronos headers lack, or have in another version, is declared here. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#ifndef CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT
#define CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT 0x5000
#define CL_MEM_DEVICE_ADDRESS_EXT 0x5001
#endif
#ifndef CL_COMMAND_BUFFER_CONTEXT_KHR
#define CL_COMMAND_BUFFER_CONTEXT_KHR 0x1299
#endif

#define EVENTS cl_uint, const cl_event *, cl_event *
#define ANSWER size_t, void *, size_t *
#define RECORDER void *, cl_command_queue, const cl_ulong *
#define SYNC_POINTS cl_uint, const cl_uint *, cl_uint *, void **
#define VARIABLE cl_command_queue, cl_program, const char *, cl_bool, size_t, size_t
#define SIZES const size_t *

#define EXTENSION_FUNCTIONS(X)                                                                                      \
    X(cl_int, clIcdGetPlatformIDsKHR, cl_uint, cl_platform_id *, cl_uint *)                                         \
    X(cl_command_queue, clCreateCommandQueueWithPropertiesKHR, cl_context, cl_device_id, const cl_ulong *, cl_int *) \
    X(cl_program, clCreateProgramWithILKHR, cl_context, const void *, size_t, cl_int *)                             \
    X(cl_int, clGetKernelSuggestedLocalWorkSizeKHR, cl_command_queue, cl_kernel, cl_uint, SIZES, SIZES, size_t *)   \
    X(cl_int, clSetKernelArgDevicePointerEXT, cl_kernel, cl_uint, cl_ulong)                                         \
    X(void *, clCreateCommandBufferKHR, cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *)              \
    X(cl_int, clRetainCommandBufferKHR, void *)                                                                     \
    X(cl_int, clReleaseCommandBufferKHR, void *)                                                                    \
    X(cl_int, clFinalizeCommandBufferKHR, void *)                                                                   \
    X(cl_int, clEnqueueCommandBufferKHR, cl_uint, cl_command_queue *, void *, EVENTS)                               \
    X(cl_int, clGetCommandBufferInfoKHR, void *, cl_uint, ANSWER)                                                   \
    X(cl_int, clCommandBarrierWithWaitListKHR, RECORDER, SYNC_POINTS)                                               \
    X(cl_int, clCommandCopyBufferKHR, RECORDER, cl_mem, cl_mem, size_t, size_t, size_t, SYNC_POINTS)                \
    X(cl_int, clCommandCopyBufferRectKHR, RECORDER, cl_mem, cl_mem, SIZES, SIZES, SIZES, size_t, size_t, size_t,    \
      size_t, SYNC_POINTS)                                                                                          \
    X(cl_int, clCommandCopyBufferToImageKHR, RECORDER, cl_mem, cl_mem, size_t, SIZES, SIZES, SYNC_POINTS)           \
    X(cl_int, clCommandCopyImageKHR, RECORDER, cl_mem, cl_mem, SIZES, SIZES, SIZES, SYNC_POINTS)                    \
    X(cl_int, clCommandCopyImageToBufferKHR, RECORDER, cl_mem, cl_mem, SIZES, SIZES, size_t, SYNC_POINTS)           \
    X(cl_int, clCommandFillBufferKHR, RECORDER, cl_mem, const void *, size_t, size_t, size_t, SYNC_POINTS)          \
    X(cl_int, clCommandFillImageKHR, RECORDER, cl_mem, const void *, SIZES, SIZES, SYNC_POINTS)                     \
    X(cl_int, clCommandNDRangeKernelKHR, RECORDER, cl_kernel, cl_uint, SIZES, SIZES, SIZES, SYNC_POINTS)            \
    X(cl_int, clCommandSVMMemcpyKHR, RECORDER, void *, const void *, size_t, SYNC_POINTS)                           \
    X(cl_int, clCommandSVMMemFillKHR, RECORDER, void *, const void *, size_t, size_t, SYNC_POINTS)                  \
    X(cl_int, clUpdateMutableCommandsKHR, void *, cl_uint, const cl_uint *, const void **)                          \
    X(cl_int, clGetMutableCommandInfoKHR, void *, cl_uint, ANSWER)                                                  \
    X(void *, clCreateSemaphoreWithPropertiesKHR, cl_context, const cl_ulong *, cl_int *)                           \
    X(cl_int, clRetainSemaphoreKHR, void *)                                                                         \
    X(cl_int, clReleaseSemaphoreKHR, void *)                                                                        \
    X(cl_int, clEnqueueSignalSemaphoresKHR, cl_command_queue, cl_uint, void **, const cl_ulong *, EVENTS)           \
    X(cl_int, clEnqueueWaitSemaphoresKHR, cl_command_queue, cl_uint, void **, const cl_ulong *, EVENTS)             \
    X(cl_int, clGetSemaphoreInfoKHR, void *, cl_uint, ANSWER)                                                       \
    X(cl_int, clGetSemaphoreHandleForTypeKHR, void *, cl_device_id, cl_uint, ANSWER)                                \
    X(void *, clHostMemAllocINTEL, cl_context, const cl_ulong *, size_t, cl_uint, cl_int *)                         \
    X(void *, clDeviceMemAllocINTEL, cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *)         \
    X(void *, clSharedMemAllocINTEL, cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *)         \
    X(cl_int, clMemFreeINTEL, cl_context, void *)                                                                   \
    X(cl_int, clMemBlockingFreeINTEL, cl_context, void *)                                                           \
    X(cl_int, clGetMemAllocInfoINTEL, cl_context, const void *, cl_uint, ANSWER)                                    \
    X(cl_int, clSetKernelArgMemPointerINTEL, cl_kernel, cl_uint, const void *)                                      \
    X(cl_int, clEnqueueReadGlobalVariableINTEL, VARIABLE, void *, EVENTS)                                           \
    X(cl_int, clEnqueueWriteGlobalVariableINTEL, VARIABLE, const void *, EVENTS)                                    \
    X(cl_int, clEnqueueMemcpyINTEL, cl_command_queue, cl_bool, void *, const void *, size_t, EVENTS)                \
    X(cl_int, clEnqueueMemFillINTEL, cl_command_queue, void *, const void *, size_t, size_t, EVENTS)                \
    X(cl_int, clEnqueueMemsetINTEL, cl_command_queue, void *, cl_int, size_t, EVENTS)                               \
    X(cl_int, clEnqueueMigrateMemINTEL, cl_command_queue, const void *, size_t, cl_ulong, EVENTS)                   \
    X(cl_int, clEnqueueMemAdviseINTEL, cl_command_queue, const void *, size_t, cl_uint, EVENTS)

#define AS_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);

/* The first member has no name, which takes -fms-extensions. */
static struct {
    struct _cl_icd_dispatch;
#ifndef CL_VERSION_3_1
    AS_MEMBER(cl_int, clGetKernelSuggestedLocalWorkSize, cl_command_queue, cl_kernel, cl_uint, SIZES, SIZES, size_t *)
#endif
    EXTENSION_FUNCTIONS(AS_MEMBER)
} api;
