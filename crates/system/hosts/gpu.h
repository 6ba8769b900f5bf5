/* What the tests on the stand-in libcuda share. */
#include "../libcuda/stand_in.h"
#include "api.h"

static cl_device_id gpus[STAND_IN_GPUS];

/* A context of the first `count` GPUs, with a queue on the first. */
static inline Session open_gpu_session(cl_uint count)
{
    cl_platform_id platform;
    cl_uint found;
    alarm(SECONDS_TO_HANG);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, COUNT(gpus), gpus, &found));
    REQUIRE(found == COUNT(gpus));
    Session opened = {gpus[0], MAKE(clCreateContext, NULL, count, gpus, NULL, NULL), NULL};
    opened.queue = MAKE(clCreateCommandQueueWithProperties, opened.context, gpus[0], NULL);
    return opened;
}
