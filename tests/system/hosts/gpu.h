/* What the tests on the stand-in libcuda share. */
#include "api.h"

#include "../libcuda/stand_in.h"
#include <pthread.h>
#include <stdatomic.h>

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

static cl_kernel kernel;
static cl_mem buffer;
/* What the steps so far have made of word 1 of the buffer. */
static cl_uint expected;

static inline void set_up_in(Session opened)
{
    session = opened;
    kernel = step_kernel();
    buffer = counting_buffer();
    expected = 1;
}

static inline void set_up(cl_uint gpu_count) { set_up_in(open_gpu_session(gpu_count)); }

static inline void steps(cl_uint count)
{
    EACH(by, count) {
        set_step(kernel, buffer, by);
        launch(kernel, 2);
        expected = expected * 3 + by;
    }
}

/* A kernel `k` whose only argument is the buffer. */
static inline cl_kernel kernel_on_buffer(const char *source)
{
    cl_kernel made = kernel_of(source, "k");
    OK(clSetKernelArg(made, 0, sizeof buffer, &buffer));
    return made;
}

/* It has more private memory than CUDA allows a thread. */
static const char refused_source[] =
    "kernel void k(global int *x) { volatile int a[150000]; a[x[2]] = 1; x[3] = a[x[4]]; }";

static inline pthread_t start_thread(void (*work)(void))
{
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, (void *(*)(void *))(void *)work, NULL));
    return thread;
}

static inline void on_another_thread(void (*work)(void)) { REQUIRE(!pthread_join(start_thread(work), NULL)); }

static atomic_int is_held, is_released;

/* A hook that holds up its call until `is_released` is set. */
static inline void hold_call(void)
{
    is_held = 1;
    while (!is_released)
        usleep(200);
}

static inline void wait_until_held(void)
{
    while (!is_held)
        usleep(200);
}

/* A step, a copy, fills and another step, as a command buffer. Returns the function that enqueues it. */
static inline cl_int (*record_commands(void **commands))(cl_uint, cl_command_queue *, void *, EVENTS)
{
    FIND(void *, clCreateCommandBufferKHR, cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
    FIND(cl_int, clCommandNDRangeKernelKHR, RECORDER, cl_kernel, cl_uint, const size_t *, const size_t *,
         const size_t *, POINTS);
    FIND(cl_int, clCommandCopyBufferKHR, RECORDER, cl_mem, cl_mem, size_t, size_t, size_t, POINTS);
    FIND(cl_int, clCommandFillBufferKHR, RECORDER, cl_mem, const void *, size_t, size_t, size_t, POINTS);
    FIND(cl_int, clFinalizeCommandBufferKHR, void *);
    FIND(cl_int, clEnqueueCommandBufferKHR, cl_uint, cl_command_queue *, void *, EVENTS);
    *commands = MAKE(clCreateCommandBufferKHR_, 1, &session.queue, NULL);
    set_step(kernel, buffer, 5);
    OK(clCommandNDRangeKernelKHR_(*commands, NULL, NULL, kernel, 1, NULL, TRIPLE(2), NULL, NO_EVENTS, NULL));
    OK(clCommandCopyBufferKHR_(*commands, NULL, NULL, buffer, buffer, 4, 40, 4, NO_EVENTS, NULL));
    OK(clCommandFillBufferKHR_(*commands, NULL, NULL, buffer, &(char){1}, 1, 44, 4, NO_EVENTS, NULL));
    OK(clCommandFillBufferKHR_(*commands, NULL, NULL, buffer, &(cl_uint){77}, 4, 48, 8, NO_EVENTS, NULL));
    OK(clCommandNDRangeKernelKHR_(*commands, NULL, NULL, kernel, 1, NULL, TRIPLE(2), NULL, NO_EVENTS, NULL));
    OK(clFinalizeCommandBufferKHR_(*commands));
    return clEnqueueCommandBufferKHR_;
}

static inline void replay_and_check(void)
{
    void *commands;
    __auto_type enqueue = record_commands(&commands);
    EACH(replay, 2) {
        OK(enqueue(0, NULL, commands, NO_EVENTS));
        REQUIRE(word_at(buffer, 10) == expected * 3 + 5);
        expected = (expected * 3 + 5) * 3 + 5;
    }
    REQUIRE(word_at(buffer, 1) == expected && word_at(buffer, 11) == 0x01010101);
    REQUIRE(word_at(buffer, 13) == 77 && word_at(buffer, 14) == 14);
    FIND(cl_int, clReleaseCommandBufferKHR, void *);
    OK(clReleaseCommandBufferKHR_(commands));
}
