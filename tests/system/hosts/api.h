/* What the tests of the API share: one session, and short ways to make things in it. */
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "host.h"

/* The answer to a query of the given type, whose size is checked too. */
#define ASK(type, function, ...)                                            \
    ({                                                                      \
        type answer;                                                        \
        size_t answer_size;                                                 \
        OK(function(__VA_ARGS__, sizeof answer, &answer, &answer_size));    \
        REQUIRE(answer_size == sizeof answer);                              \
        answer;                                                             \
    })
#define TRIPLE(...) ((const size_t[3]){__VA_ARGS__})
#define EACH(index, count) for (size_t index = 0; index < (count); index++)
/* Declares a function of an extension, and finds it. */
#define FIND(result, name, ...)                                                                      \
    result (*name##_)(__VA_ARGS__) = clGetExtensionFunctionAddressForPlatform(own_platform(), #name); \
    REQUIRE(name##_)
#define EVENTS cl_uint, const cl_event *, cl_event *
#define RECORDER void *, cl_command_queue, const cl_ulong *
#define POINTS cl_uint, const cl_uint *, cl_uint *, void **

static Session session;

static inline cl_kernel kernel_of(const char *source, const char *name)
{
    cl_program program = MAKE(clCreateProgramWithSource, session.context, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0 -cl-kernel-arg-info", NULL, NULL));
    cl_kernel kernel = MAKE(clCreateKernel, program, name);
    OK(clReleaseProgram(program));
    return kernel;
}

/* Its steps do not commute, so the result shows their order. */
static inline cl_kernel step_kernel(void)
{
    return kernel_of("kernel void step_on(global uint *x, uint by) { x += get_global_id(0); *x = *x * 3 + by; }",
                     "step_on");
}

static inline void set_step(cl_kernel kernel, cl_mem buffer, cl_uint by)
{
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, sizeof by, &by));
}

static inline void launch(cl_kernel kernel, size_t items)
{
    OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, &items, NULL, NO_EVENTS));
}

/* Holds the numbers from zero to ITEMS. */
static inline cl_mem counting_buffer(void)
{
    cl_uint data[ITEMS];
    count_up(data);
    return MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, sizeof data, data);
}

static inline cl_uint word_at(cl_mem buffer, size_t index)
{
    cl_uint word;
    OK(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, index * sizeof word, sizeof word, &word, NO_EVENTS));
    return word;
}

static inline cl_int status_of(cl_event event)
{
    return ASK(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

static inline cl_platform_id own_platform(void)
{
    return ASK(cl_platform_id, clGetDeviceInfo, session.device, CL_DEVICE_PLATFORM);
}
