/* What the tests of wrapped devices share. The default device is the wrapped one, and the last is Ferrocl's CPU. */
#include "api.h"

#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

enum { MOST_DEVICES = 8 };
static cl_device_id devices[MOST_DEVICES];
static cl_command_queue queues[MOST_DEVICES];
static cl_uint device_count;
/* What the context's callback has heard. */
static char heard[4096];

static void CL_CALLBACK listen_to(const char *text, const void *detail, size_t size, void *data)
{
    (void)detail, (void)size, (void)data;
    strncat(heard, text, sizeof heard - strlen(heard) - 1);
}

/* One context of all devices, with a queue for each. The session's is the first. */
static inline void open_all(void)
{
    cl_platform_id platform;
    alarm(SECONDS_TO_HANG);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &device_count));
    REQUIRE(device_count >= 2 && device_count <= MOST_DEVICES);
    cl_context context = MAKE(clCreateContext, NULL, device_count, devices, listen_to, NULL);
    EACH(i, device_count) queues[i] = MAKE(clCreateCommandQueue, context, devices[i], 0);
    session = (Session){devices[0], context, queues[0]};
}

static inline cl_program program_of(const char *source)
{
    return MAKE(clCreateProgramWithSource, session.context, 1, &source, NULL);
}

static inline cl_mem part_of(cl_mem buffer, size_t origin, size_t size)
{
    return MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size});
}

static inline size_t part_alignment(void)
{
    return ASK(cl_uint, clGetDeviceInfo, session.device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
}

/* Each pixel is one word. */
static const cl_image_format words = {CL_RGBA, CL_UNSIGNED_INT8};

/* Mirrors an image from left to right, and adds to the first byte of each pixel. */
static inline cl_kernel mirror_kernel(void)
{
    return kernel_of("kernel void mirror(read_only image2d_t in, write_only image2d_t out, sampler_t how, uint by) {"
                     "    int x = get_global_id(0), y = get_global_id(1);"
                     "    uint4 pixel = read_imageui(in, how, (int2)(get_image_width(in) - 1 - x, y));"
                     "    write_imageui(out, (int2)(x, y), (uint4)((pixel.x + by) & 255, pixel.yzw));"
                     "}", "mirror");
}

static inline cl_uint mirrored(cl_uint pixel, cl_uint by)
{
    return (pixel & ~255u) | ((pixel + by) & 255);
}

static inline void mirror_on(cl_command_queue queue, cl_kernel kernel, cl_mem in, cl_mem out, cl_uint by,
                             const size_t *sides, cl_event after, cl_event *event)
{
    cl_sampler how = MAKE(clCreateSampler, session.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
    SET(kernel, 0, in);
    SET(kernel, 1, out);
    SET(kernel, 2, how);
    SET(kernel, 3, by);
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, sides, NULL, !!after, after ? &after : NULL, event));
    OK(clReleaseSampler(how));
}
