// What the host programs of the tests share.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(CALL) must(CALL, #CALL)

static cl_device_id device;
static cl_context context;

static void must(cl_int code, const char *call) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "%s gave %d\n", call, code);
        exit(99);
    }
}

static void open_device(cl_device_type type) {
    cl_platform_id platform;
    MUST(clGetPlatformIDs(1, &platform, NULL));
    MUST(clGetDeviceIDs(platform, type, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
}

static cl_program build(const char *source, const char *options) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        must(CL_BUILD_PROGRAM_FAILURE, log);
    }
    return program;
}
