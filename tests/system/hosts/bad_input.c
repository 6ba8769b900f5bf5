/* Mistakes of a host program. Each gets the specification's error code, and changes nothing. */
#include "host.h"
#include <stdint.h>

enum { BYTES = ITEMS * sizeof(cl_uint) };

static Session session;
static cl_mem buffer;
static cl_program program;
static cl_kernel kernel;
static cl_uint data[ITEMS];
static size_t global = ITEMS, local = GROUP;

static void set_up(void)
{
    session = open_session();
    count_up(data);
    buffer = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, BYTES, data);
    OK(build(session, scramble_source, 7, &program));
    kernel = MAKE(clCreateKernel, program, "scramble");
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    memset(data, 0xee, BYTES);
}

/* The buffer has its first content, and the kernel its argument. */
static void check_unchanged(void)
{
    OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, &global, &local, NO_EVENTS));
    OK(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, BYTES, data, NO_EVENTS));
    REQUIRE(is_scrambled(data, 7));
}

/* Passes each of six handles where one of its place in this list belongs. */
static void refuse(void *context, void *queue, void *memory, void *some_program, void *some_kernel, void *event)
{
    cl_uint count;
    REFUSED(CL_INVALID_CONTEXT, clCreateBuffer, context, 0, 4, NULL);
    REFUSED(CL_INVALID_CONTEXT, clCreateUserEvent, context);
    EXPECT(CL_INVALID_CONTEXT, clReleaseContext(context));
    EXPECT(CL_INVALID_COMMAND_QUEUE, clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, data, NO_EVENTS));
    EXPECT(CL_INVALID_COMMAND_QUEUE, clFinish(queue));
    EXPECT(CL_INVALID_COMMAND_QUEUE, clReleaseCommandQueue(queue));
    EXPECT(CL_INVALID_MEM_OBJECT, clEnqueueCopyBuffer(session.queue, memory, buffer, 0, 0, 4, NO_EVENTS));
    EXPECT(CL_INVALID_MEM_OBJECT, clGetMemObjectInfo(memory, CL_MEM_MAP_COUNT, sizeof count, &count, NULL));
    EXPECT(CL_INVALID_MEM_OBJECT, clReleaseMemObject(memory));
    if (memory)
        EXPECT(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, sizeof memory, &memory));
    REFUSED(CL_INVALID_PROGRAM, clCreateKernel, some_program, "scramble");
    EXPECT(CL_INVALID_PROGRAM, clBuildProgram(some_program, 0, NULL, "", NULL, NULL));
    EXPECT(CL_INVALID_PROGRAM, clRetainProgram(some_program));
    EXPECT(CL_INVALID_KERNEL, clEnqueueNDRangeKernel(session.queue, some_kernel, 1, NULL, &global, &local, NO_EVENTS));
    EXPECT(CL_INVALID_KERNEL, clReleaseKernel(some_kernel));
    EXPECT(CL_INVALID_EVENT, clWaitForEvents(1, (cl_event *)&event));
    EXPECT(CL_INVALID_EVENT, clReleaseEvent(event));
    EXPECT(CL_INVALID_EVENT_WAIT_LIST,
           clEnqueueWriteBuffer(session.queue, buffer, CL_TRUE, 0, BYTES, data, 1, (cl_event *)&event, NULL));
    check_unchanged();
}

static void null_handles(void)
{
    set_up();
    refuse(NULL, NULL, NULL, NULL, NULL, NULL);
}

static void handles_of_another_kind(void)
{
    set_up();
    refuse(session.queue, buffer, program, kernel, session.device, session.context);
}

static void released_handles(void)
{
    set_up();
    Session other = open_session();
    cl_program other_program;
    OK(build(other, scramble_source, 7, &other_program));
    cl_kernel other_kernel = MAKE(clCreateKernel, other_program, "scramble");
    cl_mem memory = MAKE(clCreateBuffer, other.context, 0, BYTES, NULL);
    cl_event event = MAKE(clCreateUserEvent, other.context);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    OK(clReleaseEvent(event));
    OK(clReleaseMemObject(memory));
    OK(clReleaseKernel(other_kernel));
    OK(clReleaseProgram(other_program));
    close_session(other);
    refuse(other.context, other.queue, memory, other_program, other_kernel, event);
}

static void sizes_and_offsets(void)
{
    set_up();
    cl_command_queue queue = session.queue;
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, session.context, 0, 0, NULL);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, session.context, 0, SIZE_MAX, NULL);
    const cl_buffer_region outside[] = {{0, BYTES + 4}, {BYTES, 4}, {SIZE_MAX - 127, 256}, {128, SIZE_MAX - 127}};
    for (const cl_buffer_region *part = outside; part < outside + COUNT(outside); part++) {
        size_t at = part->origin, size = part->size;
        EXPECT(CL_INVALID_VALUE, clEnqueueWriteBuffer(queue, buffer, CL_TRUE, at, size, data, NO_EVENTS));
        EXPECT(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, buffer, CL_TRUE, at, size, data, NO_EVENTS));
        EXPECT(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, data, 4, at, size, NO_EVENTS));
        EXPECT(CL_INVALID_VALUE, clEnqueueCopyBuffer(queue, buffer, buffer, 0, at, size, NO_EVENTS));
        REFUSED(CL_INVALID_VALUE, clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, at, size, NO_EVENTS);
        REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, part);
    }
    size_t zero[3] = {0}, box[3] = {4, 5, 1};
    EXPECT(CL_INVALID_VALUE, clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, box, (size_t)1 << 62, 0, 0, 0,
                                                      data, NO_EVENTS));
    EXPECT(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 8, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, data, 3, 0, 12, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, data, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE, clGetDeviceInfo(session.device, CL_DEVICE_NAME, 1, data, NULL));
    EXPECT(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
    EXPECT(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 0, 3, &buffer));

    size_t uneven = GROUP - 1, far = SIZE_MAX;
    EXPECT(CL_INVALID_WORK_DIMENSION, clEnqueueNDRangeKernel(queue, kernel, 0, NULL, &global, NULL, NO_EVENTS));
    EXPECT(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &uneven, NO_EVENTS));
    EXPECT(CL_INVALID_GLOBAL_OFFSET, clEnqueueNDRangeKernel(queue, kernel, 1, &far, &global, &local, NO_EVENTS));
    check_unchanged();
}

static void flags(void)
{
    set_up();
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, session.context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, session.context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, data);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, session.context, (cl_mem_flags)1 << 50, 4, NULL);
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, 4, NULL);
    REFUSED(CL_INVALID_VALUE, clEnqueueMapBuffer, session.queue, buffer, CL_TRUE, 1 << 20, 0, 4, NO_EVENTS);
    const cl_queue_properties unknown[] = {0x7777, 1, 0};
    REFUSED(CL_INVALID_VALUE, clCreateCommandQueueWithProperties, session.context, session.device, unknown);
    cl_mem hidden = MAKE(clCreateBuffer, session.context, CL_MEM_HOST_NO_ACCESS, 4, NULL);
    EXPECT(CL_INVALID_OPERATION, clEnqueueReadBuffer(session.queue, hidden, CL_TRUE, 0, 4, data, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE, clGetDeviceInfo(session.device, 0x7777, BYTES, data, NULL));
    check_unchanged();
}

static void refuse_binary(const unsigned char *bytes, size_t size)
{
    cl_int status = CL_SUCCESS;
    REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, session.context, 1, &session.device, &size, &bytes, &status);
    EXPECT(CL_INVALID_BINARY, status);
}

static void damaged_binaries(void)
{
    set_up();
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *bytes = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    for (size_t at = 0; at < size; at++) {
        bytes[at] ^= 1 << at % 8;
        refuse_binary(bytes, size);
        bytes[at] ^= 1 << at % 8;
        if (at > 0)
            refuse_binary(bytes, at);
    }
    const unsigned char *whole = bytes;
    cl_program loaded = MAKE(clCreateProgramWithBinary, session.context, 1, &session.device, &size, &whole, NULL);
    OK(clBuildProgram(loaded, 0, NULL, "", NULL, NULL));
    OK(run_scramble(session, loaded, 7));
}

SCENES(SCENE(null_handles), SCENE(handles_of_another_kind), SCENE(released_handles), SCENE(sizes_and_offsets),
       SCENE(flags), SCENE(damaged_binaries))
