/* What the test programs share. Each ends with status 1 and a message at the first thing that is wrong. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FAIL(...) (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__), _exit(1))
#define REQUIRE(condition) ((condition) ? (void)0 : FAIL("not true: %s\n", #condition))
#define EXPECT(code, call)                                          \
    do {                                                            \
        cl_int returned = (call);                                   \
        if (returned != (code))                                     \
            FAIL("%s gave %d, not %s\n", #call, returned, #code);   \
    } while (0)
#define OK(call) EXPECT(CL_SUCCESS, call)
/* Calls a function whose last parameter takes the error code. */
#define MAKE(function, ...)                                         \
    ({                                                              \
        cl_int made;                                                \
        __auto_type object = function(__VA_ARGS__, &made);          \
        if (made != CL_SUCCESS)                                     \
            FAIL("%s gave %d\n", #function, made);                  \
        object;                                                     \
    })
#define REFUSED(code, function, ...)                    \
    do {                                                \
        cl_int refusal = CL_SUCCESS;                    \
        REQUIRE(!function(__VA_ARGS__, &refusal));      \
        EXPECT(code, refusal);                          \
    } while (0)
#define NO_EVENTS 0, NULL, NULL

enum { ITEMS = 4096, GROUP = 64, SECONDS_TO_HANG = 300 };

/* Reverses each group through local memory, and scrambles the values with SEED. */
static const char scramble_source[] =
    "kernel void scramble(global uint *data) {\n"
    "    local uint tile[64];\n"
    "    tile[get_local_id(0)] = data[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    data[get_global_id(0)] = tile[63 - get_local_id(0)] * 2654435761u + SEED;\n"
    "}\n";

static inline int is_scrambled(const cl_uint *data, cl_uint seed)
{
    for (cl_uint i = 0; i < ITEMS; i++)
        if (data[i] != (i ^ (GROUP - 1)) * 2654435761u + seed)
            return 0;
    return 1;
}

static inline void count_up(cl_uint *data)
{
    for (cl_uint i = 0; i < ITEMS; i++)
        data[i] = i;
}

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} Session;

static inline Session open_session(void)
{
    Session session;
    cl_platform_id platform;
    alarm(SECONDS_TO_HANG);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &session.device, NULL));
    session.context = MAKE(clCreateContext, NULL, 1, &session.device, NULL, NULL);
    session.queue = MAKE(clCreateCommandQueueWithProperties, session.context, session.device, NULL);
    return session;
}

static inline void close_session(Session session)
{
    OK(clReleaseCommandQueue(session.queue));
    OK(clReleaseContext(session.context));
}

/* The program is made even if the build fails. */
static inline cl_int build(Session session, const char *source, cl_uint seed, cl_program *program)
{
    char options[32];
    snprintf(options, sizeof options, "-DSEED=%uu", seed);
    *program = MAKE(clCreateProgramWithSource, session.context, 1, &source, NULL);
    return clBuildProgram(*program, 0, NULL, options, NULL, NULL);
}

/* Gives the right result or an error code: anything else ends the process. */
static inline cl_int run_scramble(Session session, cl_program program, cl_uint seed)
{
    cl_uint data[ITEMS];
    size_t global = ITEMS, local = GROUP;
    cl_event launch;
    count_up(data);
    cl_mem buffer = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, sizeof data, data);
    cl_kernel kernel = MAKE(clCreateKernel, program, "scramble");
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    cl_int status = clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, &global, &local, 0, NULL, &launch);
    if (status == CL_SUCCESS) {
        status = clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, sizeof data, data, 1, &launch, NULL);
        OK(clReleaseEvent(launch));
    }
    REQUIRE(status != CL_SUCCESS || is_scrambled(data, seed));
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    return status;
}

static inline cl_int scramble(Session session, cl_uint seed)
{
    cl_program program;
    cl_int status = build(session, scramble_source, seed, &program);
    if (status == CL_SUCCESS)
        status = run_scramble(session, program, seed);
    OK(clReleaseProgram(program));
    return status;
}

typedef struct {
    const char *name;
    void (*play)(void);
} Scene;

#define SCENE(function) {#function, function}

/* Plays the scene that the first argument names. */
#define SCENES(...)                                                 \
    int main(int count, char **arguments)                           \
    {                                                               \
        static const Scene scenes[] = {__VA_ARGS__};                \
        for (size_t i = 0; count == 2 && i < COUNT(scenes); i++)    \
            if (!strcmp(scenes[i].name, arguments[1]))              \
                return scenes[i].play(), 0;                         \
        FAIL("no such scene\n");                                    \
    }
