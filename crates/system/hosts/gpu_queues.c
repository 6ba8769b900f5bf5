/* Queues on the stand-in libcuda: streams, events and graphs. */
#include "gpu.h"

static cl_kernel kernel;
static cl_mem buffer;
/* What the steps so far have made of word 1 of the buffer. */
static cl_uint expected;

static void set_up(cl_uint gpu_count)
{
    session = open_gpu_session(gpu_count);
    kernel = step_kernel();
    buffer = counting_buffer();
    expected = 1;
}

static void steps(cl_uint count)
{
    EACH(by, count) {
        set_step(kernel, buffer, by);
        launch(kernel, 2);
        expected = expected * 3 + by;
    }
}

static void two_gpus_take_turns(void)
{
    set_up(2);
    cl_command_queue queues[] = {session.queue, MAKE(clCreateCommandQueue, session.context, gpus[1], 0)};
    cl_event last = NULL;
    EACH(by, 12) {
        set_step(kernel, buffer, by);
        cl_event before = last;
        OK(clEnqueueNDRangeKernel(queues[by / 2 % 2], kernel, 1, NULL, TRIPLE(GROUP), NULL, !!before,
                                  before ? &before : NULL, &last));
        expected = expected * 3 + by;
    }
    OK(clWaitForEvents(1, &last));
    REQUIRE(word_at(buffer, 1) == expected);
    EACH(gpu, STAND_IN_GPUS) REQUIRE(stand_in_device_usage(gpu).bytes >= ITEMS * sizeof(cl_uint));
}

static void a_long_run_goes_out_in_graphs(void)
{
    set_up(1);
    steps(1000);
    REQUIRE(word_at(buffer, 1) == expected);
    REQUIRE(stand_in_calls("cuGraphLaunch") > 0);
}

static void fills_and_large_copies(void)
{
    enum { WORDS = 3 << 20 };
    set_up(1);
    cl_uint *words = malloc(WORDS * sizeof *words), *back = calloc(WORDS, sizeof *back);
    cl_mem large = MAKE(clCreateBuffer, session.context, 0, WORDS * sizeof *words, NULL);
    EACH(i, WORDS) words[i] = i * 7;
    OK(clEnqueueWriteBuffer(session.queue, large, CL_FALSE, 0, WORDS * sizeof *words, words, NO_EVENTS));
    OK(clEnqueueFillBuffer(session.queue, large, (cl_uint[]){5, 6}, 8, 64, 64, NO_EVENTS));
    OK(clEnqueueReadBuffer(session.queue, large, CL_TRUE, 0, WORDS * sizeof *back, back, NO_EVENTS));
    EACH(i, WORDS) REQUIRE(back[i] == (i / 16 == 1 ? 5 + i % 2 : i * 7));
}

SCENES(SCENE(two_gpus_take_turns), SCENE(a_long_run_goes_out_in_graphs), SCENE(fills_and_large_copies))
