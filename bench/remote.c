/* Times what a link adds, on the first device of the first platform. Each figure is a median. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call) ((call) == CL_SUCCESS ? (void)0 : (fprintf(stderr, "failed: %s\n", #call), exit(1)))

enum { LARGE = 64 << 20, MOST_SAMPLES = 5000 };

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem counter, large;
static cl_uint launches;
static char *sent, *received;

static void launch(int count, int with_events)
{
    for (size_t items = 1; count > 0; count--, launches++) {
        cl_event event;
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, with_events ? &event : NULL));
        if (with_events)
            OK(clReleaseEvent(event));
    }
}

static void read_counter(void)
{
    cl_uint count;
    OK(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL));
    OK(count != launches);
}

static void one_launch(void) { launch(1, 0), OK(clFinish(queue)); }
static void many_launches(void) { launch(10000, 0), OK(clFinish(queue)); }
static void many_events(void) { launch(10000, 1), OK(clFinish(queue)); }
static void launches_and_read(void) { launch(1000, 0), read_counter(); }
static void read_large(void) { OK(clEnqueueReadBuffer(queue, large, CL_TRUE, 0, LARGE, received, 0, NULL, NULL)); }

static void write_large(void)
{
    OK(clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, LARGE, sent, 0, NULL, NULL));
    OK(clFinish(queue));
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static int ascending(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static void measure(const char *name, void (*work)(void))
{
    static double samples[MOST_SAMPLES];
    int count = 0;
    work();
    for (double start = now(); count < 3 || (count < MOST_SAMPLES && now() - start < 0.2); count++) {
        double before = now();
        work();
        samples[count] = now() - before;
    }
    qsort(samples, count, sizeof *samples, ascending);
    printf("%-28s %10.3f ms\n", name, samples[count / 2] * 1e3);
}

int main(void)
{
    const char *source = "kernel void count(global uint *counter) { ++*counter; }";
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    queue = clCreateCommandQueue(context, device, 0, NULL);
    kernel = clCreateKernel(program, "count", NULL);
    counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof launches, &launches, NULL);
    large = clCreateBuffer(context, 0, LARGE, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof counter, &counter));
    sent = malloc(LARGE), received = malloc(LARGE);
    for (size_t at = 0; at < LARGE; at++)
        sent[at] = at * at >> 9;

    measure("a launch and its wait", one_launch);
    measure("10,000 launches", many_launches);
    measure("10,000 launches with events", many_events);
    measure("1,000 launches and a read", launches_and_read);
    measure("a write of 64 MiB", write_large);
    measure("a read of 64 MiB", read_large);
    OK(memcmp(sent, received, LARGE));
}
