/* The extensions that add entry points. Older headers lack them, or have other versions. */
#include "api.h"

static void command_buffers(void)
{
    enum { INVALID_SYNC_POINT_WAIT_LIST = -1139 };
    session = open_session();
    FIND(void *, clCreateCommandBufferKHR, cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
    FIND(cl_int, clCommandNDRangeKernelKHR, RECORDER, cl_kernel, cl_uint, const size_t *, const size_t *,
         const size_t *, POINTS);
    FIND(cl_int, clCommandCopyBufferKHR, RECORDER, cl_mem, cl_mem, size_t, size_t, size_t, POINTS);
    FIND(cl_int, clFinalizeCommandBufferKHR, void *);
    FIND(cl_int, clEnqueueCommandBufferKHR, cl_uint, cl_command_queue *, void *, EVENTS);
    FIND(cl_int, clReleaseCommandBufferKHR, void *);
    cl_kernel kernel = step_kernel();
    cl_mem buffer = counting_buffer();
    cl_uint point, unknown = 77;
    void *commands = MAKE(clCreateCommandBufferKHR_, 1, &session.queue, NULL);
    set_step(kernel, buffer, 1);
    OK(clCommandNDRangeKernelKHR_(commands, NULL, NULL, kernel, 1, NULL, TRIPLE(2), NULL, 0, NULL, &point, NULL));
    set_step(kernel, NULL, 0);
    OK(clCommandCopyBufferKHR_(commands, NULL, NULL, buffer, buffer, 4, 40, 4, 1, &point, NULL, NULL));
    EXPECT(INVALID_SYNC_POINT_WAIT_LIST,
           clCommandCopyBufferKHR_(commands, NULL, NULL, buffer, buffer, 0, 40, 4, 1, &unknown, NULL, NULL));
    EXPECT(CL_INVALID_OPERATION, clEnqueueCommandBufferKHR_(0, NULL, commands, NO_EVENTS));
    OK(clFinalizeCommandBufferKHR_(commands));
    REQUIRE(word_at(buffer, 1) == 1);
    EACH(replay, 3) OK(clEnqueueCommandBufferKHR_(0, NULL, commands, NO_EVENTS));
    OK(clReleaseCommandBufferKHR_(commands));
    REQUIRE(word_at(buffer, 10) == 40);
}

static void unified_memory(void)
{
    enum { TYPE = 0x419A, BASE = 0x419B, UNKNOWN_MEMORY = 0x4196, DEVICE_MEMORY = 0x4198 };
    session = open_session();
    FIND(void *, clHostMemAllocINTEL, cl_context, const cl_ulong *, size_t, cl_uint, cl_int *);
    FIND(void *, clDeviceMemAllocINTEL, cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    FIND(cl_int, clGetMemAllocInfoINTEL, cl_context, const void *, cl_uint, size_t, void *, size_t *);
    FIND(cl_int, clSetKernelArgMemPointerINTEL, cl_kernel, cl_uint, const void *);
    FIND(cl_int, clEnqueueMemFillINTEL, cl_command_queue, void *, const void *, size_t, size_t, EVENTS);
    FIND(cl_int, clEnqueueMemcpyINTEL, cl_command_queue, cl_bool, void *, const void *, size_t, EVENTS);
    FIND(cl_int, clMemBlockingFreeINTEL, cl_context, void *);
    cl_uint *host = MAKE(clHostMemAllocINTEL_, session.context, NULL, 64, 0), five = 5;
    cl_uint *device = MAKE(clDeviceMemAllocINTEL_, session.context, session.device, NULL, 64, 0);
    REFUSED(CL_INVALID_BUFFER_SIZE, clHostMemAllocINTEL_, session.context, NULL, 0, 0);
    REQUIRE(ASK(cl_uint, clGetMemAllocInfoINTEL_, session.context, device + 3, TYPE) == DEVICE_MEMORY);
    REQUIRE(ASK(void *, clGetMemAllocInfoINTEL_, session.context, device + 3, BASE) == device);
    cl_kernel kernel = step_kernel();
    set_step(kernel, NULL, 1);
    OK(clSetKernelArgMemPointerINTEL_(kernel, 0, device + 1));
    OK(clEnqueueMemFillINTEL_(session.queue, device, &five, sizeof five, 64, NO_EVENTS));
    launch(kernel, 1);
    OK(clEnqueueMemcpyINTEL_(session.queue, CL_FALSE, host, device, 64, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE, clMemBlockingFreeINTEL_(session.context, device + 1));
    OK(clMemBlockingFreeINTEL_(session.context, device));
    REQUIRE(host[0] == 5 && host[1] == 16 && host[15] == 5);
    REQUIRE(ASK(cl_uint, clGetMemAllocInfoINTEL_, session.context, device, TYPE) == UNKNOWN_MEMORY);
}

static void buffer_addresses(void)
{
    enum { HAS_ADDRESS = 0x5000, ADDRESS = 0x5001 };
    session = open_session();
    FIND(cl_int, clSetKernelArgDevicePointerEXT, cl_kernel, cl_uint, cl_ulong);
    cl_uint data[] = {1, 2, 3};
    const cl_mem_properties properties[] = {HAS_ADDRESS, CL_TRUE, 0};
    cl_mem buffer = MAKE(clCreateBufferWithProperties, session.context, properties, CL_MEM_COPY_HOST_PTR, sizeof data,
                         data);
    cl_kernel kernel = step_kernel();
    set_step(kernel, NULL, 1);
    OK(clSetKernelArgDevicePointerEXT_(kernel, 0, ASK(cl_ulong, clGetMemObjectInfo, buffer, ADDRESS) + 8));
    EXPECT(CL_INVALID_ARG_INDEX, clSetKernelArgDevicePointerEXT_(kernel, 1, 0));
    launch(kernel, 1);
    REQUIRE(word_at(buffer, 1) == 2 && word_at(buffer, 2) == 10);
    EXPECT(CL_INVALID_OPERATION, clGetMemObjectInfo(counting_buffer(), ADDRESS, 8, data, NULL));
}

static void suggested_sizes(void)
{
    session = open_session();
    FIND(cl_int, clGetKernelSuggestedLocalWorkSizeKHR, cl_command_queue, cl_kernel, cl_uint, const size_t *,
         const size_t *, size_t *);
    cl_kernel kernel = kernel_of("kernel void tell(global uint *x) { if (!get_global_id(0)) *x = get_local_size(0); }",
                                 "tell");
    cl_mem buffer = counting_buffer();
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (size_t global = 1, local; global < 100000; global = global * 7 + 2) {
        OK(clGetKernelSuggestedLocalWorkSizeKHR_(session.queue, kernel, 1, NULL, &global, &local));
        launch(kernel, global);
        REQUIRE(word_at(buffer, 0) == local);
    }
}

SCENES(SCENE(command_buffers), SCENE(unified_memory), SCENE(buffer_addresses), SCENE(suggested_sizes))
