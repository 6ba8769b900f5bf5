/* Things that a host program may do with CUDA and with its own process, beside the driver on the stand-in libcuda. */
#include "gpu.h"
#include <signal.h>
#include <sys/wait.h>

enum { LARGE_BYTES = 8 << 20 };

static void enter_primary_context(void)
{
    CUcontext context;
    REQUIRE(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxPushCurrent_v2(context));
}

/* Uses all that the driver keeps for a GPU: streams, events, spare memory, the clock, its own kernels and graphs. */
static void use_everything(void)
{
    static char bytes[LARGE_BYTES];
    cl_event timed;
    cl_command_queue queue = MAKE(clCreateCommandQueue, session.context, session.device, CL_QUEUE_PROFILING_ENABLE);
    cl_mem large = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, sizeof bytes, bytes);
    OK(clEnqueueFillBuffer(queue, large, (cl_uint[]){5, 6}, 8, 0, 64, 0, NULL, &timed));
    OK(clFinish(queue));
    REQUIRE(ASK(cl_ulong, clGetEventProfilingInfo, timed, CL_PROFILING_COMMAND_END) > 0 && word_at(large, 3) == 6);
    cl_kernel own = kernel_on_buffer("global int n = 40; kernel void k(global int *x) {"
                                     "    if (x[0] == -1) { printf(\"never\"); __builtin_trap(); } x[20] = n += 2; }");
    launch(own, 1);
    REQUIRE(word_at(buffer, 20) == 42);
    steps(600);
    replay_and_check();
    OK(clReleaseKernel(own));
    OK(clReleaseEvent(timed));
    OK(clReleaseMemObject(large));
    OK(clReleaseCommandQueue(queue));
}

static void release_all(void)
{
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    close_session(session);
}

static void capture_a_graph(void)
{
    CUstream stream;
    CUgraph graph;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    enter_primary_context();
    REQUIRE(!cuStreamCreate(&stream, 1) && !cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    set_up(1);
    use_everything();
    on_another_thread(use_everything);
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(session.queue, 0, NULL, &event));
    while (status_of(event) != CL_COMPLETE)
        usleep(100);
    OK(clReleaseEvent(event));
    release_all();
    REQUIRE(!cuStreamEndCapture(stream, &graph));
    REQUIRE(!cuThreadExchangeStreamCaptureMode(&mode) && mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static void synchronize(void)
{
    enter_primary_context();
    REQUIRE(!cuCtxSynchronize());
}

static void synchronize_on_another_thread(void) { on_another_thread(synchronize); }

static void synchronize_beside_a_command_buffer(void)
{
    set_up(1);
    stand_in_hook("cuModuleLoadData", synchronize_on_another_thread);
    replay_and_check();
    REQUIRE(stand_in_calls("cuCtxSynchronize") > 0);
}

static void reset_with_all_released(void)
{
    EACH(round, 3) {
        set_up(1);
        use_everything();
        release_all();
        REQUIRE(!cuDevicePrimaryCtxReset_v2(0));
        /* The handle is then live again, though nothing that was made in it is. */
        if (round == 1)
            enter_primary_context();
    }
}

static void reset_before_the_release(void)
{
    set_up(1);
    use_everything();
    REQUIRE(!cuDevicePrimaryCtxReset_v2(0));
    steps(1);
    EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));
    release_all();
    set_up(1);
    use_everything();
}

static void release_soon(void)
{
    usleep(100000);
    is_released = 1;
}

static void hold_background_call(void)
{
    if (gettid() != getpid())
        hold_call();
}

static void reset_after_a_compile_in_the_background(void)
{
    set_up(1);
    stand_in_hook("cuLinkComplete", hold_background_call);
    steps(100);
    OK(clFinish(session.queue));
    wait_until_held();
    start_thread(release_soon);
    release_all();
    REQUIRE(is_released && !cuDevicePrimaryCtxReset_v2(0));
    set_up(1);
    use_everything();
}

/* One of the driver's threads gets to the launch, and so makes its code. */
static void launch_behind_a_gate(void)
{
    cl_event gate = MAKE(clCreateUserEvent, session.context);
    OK(clEnqueueMarkerWithWaitList(session.queue, 1, &gate, NULL));
    steps(1);
    OK(clFlush(session.queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void exit_during_the_first_compile(void)
{
    set_up(1);
    stand_in_hook("cuLinkComplete", hold_call);
    launch_behind_a_gate();
    wait_until_held();
    start_thread(release_soon);
    exit(0);
}

static void exit_on_another_thread(void) { on_another_thread(exit_during_the_first_compile); }

static void exit_just_before_a_compile(void)
{
    set_up(1);
    launch(kernel_on_buffer("kernel void k(global int *x) { x[2] = 42; }"), 1);
    launch_behind_a_gate();
}

static void finish_the_steps(void)
{
    launch_behind_a_gate();
    usleep(10000);
    REQUIRE(word_at(buffer, 1) == expected);
}

static void compile_in_an_exit_handler(void)
{
    set_up(1);
    atexit(finish_the_steps);
}

static void require_blocked_signals(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    REQUIRE(gettid() == getpid() || sigismember(&blocked, SIGINT));
}

static void take_no_signals(void)
{
    set_up(1);
    stand_in_hook("cuCtxPushCurrent_v2", require_blocked_signals);
    use_everything();
}

static void fork_with_work_on_the_gpu(void)
{
    int status;
    cl_event event;
    set_up(1);
    steps(300);
    OK(clEnqueueMarkerWithWaitList(session.queue, 0, NULL, &event));
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_TO_HANG);
        clWaitForEvents(1, &event);
        REQUIRE(status_of(event) <= CL_COMPLETE);
        steps(1);
        EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));
        REFUSED(CL_OUT_OF_RESOURCES, clCreateCommandQueue, session.context, session.device, 0);
        release_all();
        OK(scramble(open_session(), 1));
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0 && word_at(buffer, 1) == expected);
}

SCENES(SCENE(capture_a_graph), SCENE(synchronize_beside_a_command_buffer), SCENE(reset_with_all_released),
       SCENE(reset_before_the_release), SCENE(reset_after_a_compile_in_the_background),
       SCENE(exit_during_the_first_compile), SCENE(exit_on_another_thread), SCENE(exit_just_before_a_compile),
       SCENE(compile_in_an_exit_handler), SCENE(take_no_signals), SCENE(fork_with_work_on_the_gpu))
