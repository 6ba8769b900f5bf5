/* Draws the Mandelbrot set with OpenCL and with a plain loop, and compares the pictures and the times.
 * Nothing here is particular to Ferrocl. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WIDTH = 1600, HEIGHT = 1200, LIMIT = 500, PIXELS = WIDTH * HEIGHT, LAUNCHES = 5 };

/* The same text is compiled as C and as OpenCL C. */
#define SHARED(...) __VA_ARGS__ static const char shared_source[] = #__VA_ARGS__;
SHARED(
    static int steps_to_escape(int column, int row, int limit)
    {
        float left = column / 512.0f - 2.25f, up = row / 512.0f - 1.171875f, x = 0, y = 0;
        int steps = 0;
        for (; steps < limit && x * x + y * y <= 4; steps++) {
            float next = x * x - y * y + left;
            y = 2 * x * y + up;
            x = next;
        }
        return steps;
    }
)

static const char kernel_source[] =
    "kernel void mandelbrot(global int *steps, int width, int limit) {\n"
    "    int column = get_global_id(0), row = get_global_id(1);\n"
    "    steps[row * width + column] = steps_to_escape(column, row, limit);\n"
    "}\n";

static int from_opencl[PIXELS], from_c[PIXELS];

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: OpenCL error %d\n", what, status);
        exit(1);
    }
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static cl_device_id find_device(void)
{
    cl_platform_id platform;
    cl_device_id device;
    char platform_name[256], device_name[256];
    cl_uint units;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), "find a CPU device");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL), "name it");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL), "name it");
    check(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL), "count its units");
    printf("%s on %s, %u compute units\n", platform_name, device_name, units);
    return device;
}

/* Returns the time of the fastest launch. The first one also waits for the compiler. */
static double draw_with_opencl(cl_device_id device)
{
    cl_int status, width = WIDTH, limit = LIMIT;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "create a queue");
    cl_mem steps = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof from_opencl, NULL, &status);
    check(status, "create a buffer");

    /* Without fused multiply-adds, both pictures are the same to the last pixel. */
    const char *sources[] = {"#pragma OPENCL FP_CONTRACT OFF\n", shared_source, kernel_source};
    cl_program program = clCreateProgramWithSource(context, 3, sources, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "mandelbrot", &status);
    check(status, "create the kernel");
    check(clSetKernelArg(kernel, 0, sizeof steps, &steps), "set the buffer");
    check(clSetKernelArg(kernel, 1, sizeof width, &width), "set the width");
    check(clSetKernelArg(kernel, 2, sizeof limit, &limit), "set the limit");

    double best = 0;
    for (int launch = 0; launch < LAUNCHES; launch++) {
        size_t size[] = {WIDTH, HEIGHT};
        double start = milliseconds();
        check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL), "launch");
        check(clEnqueueReadBuffer(queue, steps, CL_TRUE, 0, sizeof from_opencl, from_opencl, 0, NULL, NULL), "read");
        double time = milliseconds() - start;
        best = launch == 0 || time < best ? time : best;
    }
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseMemObject(steps);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return best;
}

static double draw_with_c(void)
{
    double start = milliseconds();
    for (int pixel = 0; pixel < PIXELS; pixel++)
        from_c[pixel] = steps_to_escape(pixel % WIDTH, pixel / WIDTH, LIMIT);
    return milliseconds() - start;
}

static uint32_t colour(int steps)
{
    uint32_t level = steps == LIMIT ? 0 : 255 * steps / (steps + 12);
    return level << 16 | level * level / 255 << 8 | level * (255 - level) / 96;
}

static int write_bitmap(const char *path)
{
    enum { HEADER = 54, INFO = 40, ONE_PLANE_OF_32_BITS = 32 << 16 | 1 };
    const uint32_t header[13] = {HEADER + 4 * PIXELS, 0, HEADER, INFO, WIDTH, HEIGHT, ONE_PLANE_OF_32_BITS};
    FILE *file = fopen(path, "wb");
    if (!file)
        return 0;
    fputs("BM", file);
    fwrite(header, sizeof header, 1, file);
    for (int pixel = 0; pixel < PIXELS; pixel++)
        fwrite(&(uint32_t){colour(from_opencl[pixel])}, 4, 1, file);
    int failed = ferror(file);
    return fclose(file) == 0 && !failed;
}

int main(int count, char **arguments)
{
    const char *path = count > 1 ? arguments[1] : "demo.bmp";
    double opencl = draw_with_opencl(find_device()), c = draw_with_c();
    int different = 0;
    for (int pixel = 0; pixel < PIXELS; pixel++)
        different += from_opencl[pixel] != from_c[pixel];
    if (different) {
        fprintf(stderr, "%d of %d pixels differ from those of the C loop\n", different, PIXELS);
        return 1;
    }
    if (!write_bitmap(path)) {
        perror(path);
        return 1;
    }
    printf("scalar C %8.1f ms\nOpenCL   %8.1f ms, %.1f times as fast\n", c, opencl, c / opencl);
    printf("All %d pixels agree. The picture is in %s\n", PIXELS, path);
    return 0;
}
