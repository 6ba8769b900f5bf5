// Times the math functions in a kernel on the first OpenCL device, and SLEEF's in a loop, in ns per element.
// Each figure is the best of many runs over arrays that fit the level 2 cache. docs/builtins.md has the command.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <immintrin.h>
#include <math.h>
#include <sleef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COUNT = 1 << 15, RUNS = 1000 };

#ifdef __AVX512F__
#define FOR_float(NAME, ULP) Sleef_##NAME##f16_##ULP##avx512f
#define FOR_double(NAME, ULP) Sleef_##NAME##d8_##ULP##avx512f
#define VECTOR_BYTES 64
#else
#define FOR_float(NAME, ULP) Sleef_##NAME##f8_##ULP##avx2
#define FOR_double(NAME, ULP) Sleef_##NAME##d4_##ULP##avx2
#define VECTOR_BYTES 32
#endif

static _Alignas(128) char inputs[2][COUNT * sizeof(double)], output[COUNT * sizeof(double)];
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;

static void check(cl_int code) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", code);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static cl_kernel build(const char *type, const char *call) {
    char text[400];
    const char *source = text;
    snprintf(text, sizeof text,
             "typedef %s T; kernel void f(global const T *xs, global const T *ys, global T *out) {"
             "size_t i = get_global_id(0); T x = xs[i], y = ys[i]; out[i] = %s; }", type, call);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "f", &status);
    check(status);
    clReleaseProgram(program);
    return kernel;
}

static double time_kernel(const char *type, const char *call) {
    cl_kernel kernel = build(type, call);
    void *arrays[] = {inputs[0], inputs[1], output};
    cl_mem buffers[3];
    for (int k = 0; k < 3; k++) {
        buffers[k] = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof output, arrays[k], NULL);
        check(clSetKernelArg(kernel, k, sizeof(cl_mem), &buffers[k]));
    }
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        cl_event event;
        cl_ulong start, end;
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, &event));
        check(clFinish(queue));
        check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        clReleaseEvent(event);
        best = fmin(best, end - start);
    }
    for (int k = 0; k < 3; k++)
        clReleaseMemObject(buffers[k]);
    clReleaseKernel(kernel);
    return best / COUNT;
}

// `ULP` names the fastest variant of SLEEF's function that is within OpenCL's limit.
#define COMPARE(T, PREFIX, NAME, ULP, LOW, HIGH, ...)                                          \
    if (argc < 2 || strstr(#PREFIX #NAME, argv[1])) {                                          \
        typedef T __attribute__((vector_size(VECTOR_BYTES), may_alias)) Vector;                \
        for (int i = 0; i < 2 * COUNT; i++)                                                    \
            memcpy(inputs[i % 2] + i / 2 * sizeof(T), &(T){LOW + (HIGH - LOW) * drand48()}, sizeof(T)); \
        double best = INFINITY;                                                                \
        for (int run = 0; run < RUNS; run++) {                                                 \
            double start = now();                                                              \
            for (size_t i = 0; i < COUNT * sizeof(T) / VECTOR_BYTES; i++) {                    \
                Vector x = ((Vector *)inputs[0])[i], y __attribute__((unused)) = ((Vector *)inputs[1])[i]; \
                ((volatile Vector *)output)[i] = FOR_##T(NAME, ULP)(__VA_ARGS__);              \
            }                                                                                  \
            best = fmin(best, now() - start);                                                  \
        }                                                                                      \
        double ours = time_kernel(#T, #PREFIX #NAME "(" #__VA_ARGS__ ")");                     \
        printf("%-7s %-12s %8.3f %8.3f\n", #T, #PREFIX #NAME, ours, best / COUNT);             \
    }
#define BOTH(...) COMPARE(float, , __VA_ARGS__) COMPARE(double, , __VA_ARGS__)
#define ALSO_NATIVE(...) BOTH(__VA_ARGS__) COMPARE(float, native_, __VA_ARGS__)

// An argument keeps the functions whose name contains it.
int main(int argc, char **argv) {
    cl_platform_id platform;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    queue = clCreateCommandQueueWithProperties(context, device, profiling, &status);
    check(status);

    printf("%-20s %8s %8s\n", "", "kernel", "SLEEF");
    ALSO_NATIVE(exp, u10, -20, 20, x)
    ALSO_NATIVE(log, u10, 0, 100, x)
    ALSO_NATIVE(sin, u35, -10, 10, x)
    ALSO_NATIVE(cos, u35, -10, 10, x)
    ALSO_NATIVE(tan, u35, -10, 10, x)
    BOTH(pow, u10, 0, 10, x, y)
    BOTH(log1p, u10, 0, 10, x)
    BOTH(tanh, u35, -5, 5, x)
    BOTH(asin, u35, -1, 1, x)
    BOTH(atan, u35, -10, 10, x)
    BOTH(atan2, u35, -10, 10, x, y)
    BOTH(cbrt, u10, -100, 100, x)
    BOTH(hypot, u35, -10, 10, x, y)
    BOTH(erf, u10, -3, 3, x)
    BOTH(tgamma, u10, 0, 20, x)
    BOTH(lgamma, u10, 0, 20, x)
}
