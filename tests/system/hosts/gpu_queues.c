/* Queues on the stand-in libcuda: streams, events and graphs. */
#include "gpu.h"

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

/* A runner may end a run early, if this thread is held up. */
static void step_until_called(const char *function, size_t calls)
{
    for (int runs = 0; runs == 0 || stand_in_calls(function) < calls; runs++) {
        steps(400);
        REQUIRE(word_at(buffer, 1) == expected && runs < 100);
    }
}

static void a_long_run_goes_out_in_graphs(void)
{
    set_up(1);
    step_until_called("cuGraphExecKernelNodeSetParams_v2", 100);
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

static void a_command_buffer_is_a_graph(void)
{
    set_up(1);
    replay_and_check();
    REQUIRE(stand_in_calls("cuGraphLaunch") == 2);
}

/* The kernel runs nowhere else, so only the replays can earn it a better version. */
static void a_command_buffer_picks_up_better_code(void)
{
    void *commands;
    set_up(1);
    __auto_type enqueue = record_commands(&commands);
    size_t replays = 0;
    for (int after = 0; after < 200; after += stand_in_calls("cuGraphInstantiateWithFlags") > 1) {
        OK(enqueue(0, NULL, commands, NO_EVENTS));
        expected = (expected * 3 + 5) * 3 + 5;
        REQUIRE(word_at(buffer, 1) == expected);
        replays++;
        usleep(after ? 0 : 1000);
    }
    REQUIRE(stand_in_calls("cuModuleLoadData") == 2 && stand_in_calls("cuGraphInstantiateWithFlags") == 2);
    REQUIRE(stand_in_calls("cuGraphLaunch") == replays && stand_in_calls("cuLaunchKernelEx") == 0);
}

static void a_lost_graph_loses_no_launch(void)
{
    static const char *const calls[] = {"cuGraphCreate", "cuGraphAddKernelNode_v2", "cuGraphInstantiateWithFlags",
                                        "cuGraphExecKernelNodeSetParams_v2", "cuGraphLaunch"};
    set_up(1);
    EACH(call, COUNT(calls)) EACH(skipped, 2) {
        size_t before = stand_in_calls(calls[call]);
        stand_in_fail(calls[call], skipped, SIZE_MAX, CUDA_ERROR_OUT_OF_MEMORY);
        step_until_called(calls[call], before + skipped + 1);
        replay_and_check();
        stand_in_fail(calls[call], 0, 0, CUDA_SUCCESS);
    }
}

static void a_refused_launch_loses_no_other(void)
{
    static const cl_uint counts[] = {1, 256, 270, 287, 288, 330};
    set_up(1);
    cl_kernel refused = kernel_on_buffer(refused_source);
    EACH(i, COUNT(counts)) {
        steps(counts[i]);
        launch(refused, 1);
        EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));
        steps(1);
        REQUIRE(word_at(buffer, 1) == expected);
    }
}

static void a_held_launch_that_is_refused_is_reported(void)
{
    set_up(1);
    EACH(flushes, 2) {
        stand_in_fail("cuLaunchKernelEx", 260, 1, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
        steps(260);
        cl_uint before = expected;
        steps(1);
        if (flushes)
            OK(clFlush(session.queue));
        EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));
        REQUIRE(word_at(buffer, 1) == (expected = before));
    }
}

static __thread int is_flushing;
static atomic_int launches_in_flush, launches_elsewhere;

static void note_launch(void) { ++*(is_flushing ? &launches_in_flush : &launches_elsewhere); }

static void a_flush_sends_the_held_launches(void)
{
    set_up(1);
    stand_in_hook("cuLaunchKernelEx", note_launch);
    /* A runner may come first, and send them itself. */
    for (int total = 270; launches_in_flush == 0; total += 270) {
        steps(270);
        is_flushing = 1;
        OK(clFlush(session.queue));
        is_flushing = 0;
        REQUIRE(word_at(buffer, 1) == expected && launches_in_flush + launches_elsewhere == total);
        REQUIRE(total < 100 * 270);
    }
}

static cl_kernel other;

static void launch_the_other(void) { launch(other, 1); }

static void a_compile_holds_up_no_other_thread(void)
{
    set_up(1);
    other = kernel_on_buffer("kernel void k(global int *x) { x[2] = 42; }");
    steps(1);
    cl_event earlier, later;
    OK(clEnqueueMarkerWithWaitList(session.queue, 0, NULL, &earlier));
    stand_in_hook("cuLinkComplete", hold_call);
    pthread_t thread = start_thread(launch_the_other);
    wait_until_held();
    OK(clEnqueueCopyBuffer(session.queue, buffer, buffer, 8, 12, 4, 0, NULL, &later));
    OK(clFlush(session.queue));
    OK(clWaitForEvents(1, &earlier));
    REQUIRE(status_of(later) > CL_COMPLETE);
    is_released = 1;
    OK(clWaitForEvents(1, &later));
    pthread_join(thread, NULL);
    REQUIRE(word_at(buffer, 3) == 42);
}

static void a_kernel_that_prints_holds_up_no_caller(void)
{
    set_up(1);
    char text[16] = "";
    FILE *output = tmpfile();
    REQUIRE(dup2(fileno(output), STDOUT_FILENO) >= 0);
    volatile int *flag = clSVMAlloc(session.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *flag, 0);
    cl_kernel printing = kernel_of("kernel void k(global volatile int *x) { while (!*x); printf(\"%d\", *x); }", "k");
    *flag = 0;
    OK(clSetKernelArgSVMPointer(printing, 0, (void *)flag));
    launch(printing, 1);
    OK(clFlush(session.queue));
    steps(1);
    *flag = 42;
    REQUIRE(word_at(buffer, 1) == expected);
    REQUIRE(pread(STDOUT_FILENO, text, sizeof text - 1, 0) == 2 && !strcmp(text, "42"));
}

static void keep_stepping(void)
{
    static atomic_uint seeds;
    cl_kernel own = step_kernel();
    cl_mem words = counting_buffer();
    unsigned seed = ++seeds, value = 1;
    EACH(by, 3000) {
        cl_event event;
        int choice = rand_r(&seed) % 400;
        set_step(own, words, by);
        OK(clEnqueueNDRangeKernel(session.queue, own, 1, NULL, TRIPLE(2), NULL, 0, NULL, choice < 2 ? &event : NULL));
        value = value * 3 + by;
        switch (choice) {
        case 0: OK(clWaitForEvents(1, &event)); break;
        case 1: while (status_of(event) != CL_COMPLETE) usleep(50); break;
        case 2: OK(clFinish(session.queue)); break;
        case 3: REQUIRE(word_at(words, 1) == value); break;
        case 4 ... 9: OK(clFlush(session.queue)); break;
        }
    }
    REQUIRE(word_at(words, 1) == value);
}

static void threads_share_a_stream(void)
{
    pthread_t threads[4];
    set_up(1);
    EACH(i, COUNT(threads)) threads[i] = start_thread(keep_stepping);
    EACH(i, COUNT(threads)) REQUIRE(!pthread_join(threads[i], NULL));
}

static void a_high_priority_is_that_of_the_stream(void)
{
    enum { PRIORITY = 0x1096, HIGH = 1, MEDIUM = 2, LOW = 4 };
    set_up(1);
    for (cl_queue_properties priority = LOW; priority >= HIGH; priority /= 2) {
        const cl_queue_properties list[] = {PRIORITY, priority, 0};
        session.queue = MAKE(clCreateCommandQueueWithProperties, session.context, gpus[0], list);
        steps(3);
        REQUIRE(word_at(buffer, 1) == expected && stand_in_calls("cuStreamCreateWithPriority") == (priority == HIGH));
    }
}

static void an_updated_command_buffer_earns_its_graph(void)
{
    enum { FLAGS = 0x1293, MUTABLE = 2 };
    set_up(1);
    FIND(void *, clCreateCommandBufferKHR, cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
    FIND(cl_int, clCommandNDRangeKernelKHR, RECORDER, cl_kernel, cl_uint, const size_t *, const size_t *,
         const size_t *, POINTS);
    FIND(cl_int, clFinalizeCommandBufferKHR, void *);
    FIND(cl_int, clUpdateMutableCommandsKHR, void *, cl_uint, const cl_uint *, const void **);
    FIND(cl_int, clEnqueueCommandBufferKHR, cl_uint, cl_command_queue *, void *, EVENTS);
    cl_uint by;
    struct { cl_uint index; size_t size; const void *value; } argument = {1, sizeof by, &by};
    struct { void *command; cl_uint counts[4]; const void *lists[6]; } config = {NULL, {1}, {&argument}};
    void *commands = MAKE(clCreateCommandBufferKHR_, 1, &session.queue, (cl_ulong[]){FLAGS, MUTABLE, 0});
    set_step(kernel, buffer, 5);
    EACH(step, 2)
        OK(clCommandNDRangeKernelKHR_(commands, NULL, NULL, kernel, 1, NULL, TRIPLE(2), NULL, NO_EVENTS, &config.command));
    OK(clFinalizeCommandBufferKHR_(commands));
    EACH(replay, 8) {
        /* The last two replays follow no update. */
        if (replay < 6) {
            by = replay;
            OK(clUpdateMutableCommandsKHR_(commands, 1, &(cl_uint){0}, &(const void *){&config}));
        }
        OK(clEnqueueCommandBufferKHR_(0, NULL, commands, NO_EVENTS));
        expected = (expected * 3 + 5) * 3 + by;
    }
    REQUIRE(word_at(buffer, 1) == expected && stand_in_calls("cuGraphLaunch") == 2);
}

static void a_semaphore_is_a_wait_between_streams(void)
{
    enum { TYPE = 0x203D, BINARY = 1 };
    set_up(1);
    FIND(void *, clCreateSemaphoreWithPropertiesKHR, cl_context, const cl_ulong *, cl_int *);
    FIND(cl_int, clEnqueueSignalSemaphoresKHR, cl_command_queue, cl_uint, void **, const cl_ulong *, EVENTS);
    FIND(cl_int, clEnqueueWaitSemaphoresKHR, cl_command_queue, cl_uint, void **, const cl_ulong *, EVENTS);
    void *semaphore = MAKE(clCreateSemaphoreWithPropertiesKHR_, session.context, (cl_ulong[]){TYPE, BINARY, 0});
    cl_command_queue second = MAKE(clCreateCommandQueue, session.context, gpus[0], 0);
    steps(1);
    OK(clFinish(session.queue));
    steps(3);
    /* The runner cannot learn that the signal has ended. */
    stand_in_hook("cuEventQuery", hold_call);
    OK(clEnqueueSignalSemaphoresKHR_(session.queue, 1, &semaphore, NULL, NO_EVENTS));
    session.queue = second;
    OK(clEnqueueWaitSemaphoresKHR_(second, 1, &semaphore, NULL, NO_EVENTS));
    REQUIRE(stand_in_calls("cuStreamWaitEvent") == 1);
    is_released = 1;
    steps(3);
    REQUIRE(word_at(buffer, 1) == expected);
}

SCENES(SCENE(two_gpus_take_turns), SCENE(a_long_run_goes_out_in_graphs), SCENE(fills_and_large_copies),
       SCENE(a_command_buffer_is_a_graph), SCENE(a_lost_graph_loses_no_launch), SCENE(a_refused_launch_loses_no_other),
       SCENE(a_held_launch_that_is_refused_is_reported), SCENE(a_flush_sends_the_held_launches),
       SCENE(a_compile_holds_up_no_other_thread), SCENE(a_kernel_that_prints_holds_up_no_caller),
       SCENE(threads_share_a_stream), SCENE(a_command_buffer_picks_up_better_code),
       SCENE(a_high_priority_is_that_of_the_stream), SCENE(an_updated_command_buffer_earns_its_graph),
       SCENE(a_semaphore_is_a_wait_between_streams))
