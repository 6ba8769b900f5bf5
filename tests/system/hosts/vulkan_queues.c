/* Launches, batches and barriers on the Vulkan device. */
#include "vulkan.h"

#include <time.h>

static void a_long_run_goes_out_in_batches(void)
{
    enum { STEPS = 3000 };
    set_up();
    /* The first launch counts as long, since lavapipe compiles during it. */
    EACH(round, 20) {
        steps(64);
        OK(clFinish(session.queue));
    }
    spy.submissions = spy.dispatches = 0;
    steps(STEPS);
    EACH(by, STEPS) OK(clReleaseEvent(step_on(session.queue, by, NULL)));
    REQUIRE(word_at(buffer, 1) == expected);
    REQUIRE(spy.dispatches == 2 * STEPS && spy.submissions < STEPS);
}

static void only_dependent_launches_get_barriers(void)
{
    enum { TARGETS = 12 };
    set_up();
    cl_kernel add = kernel_of("kernel void add(global uint *to, global uint *from) { to[1] += from[1]; }", "add");
    cl_mem targets[TARGETS];
    EACH(i, TARGETS) targets[i] = zeroed_buffer(8);
    SET(add, 1, buffer);
    /* The end of a batch is a barrier too, so only a round that took few batches tells anything. */
    cl_uint rounds = 0;
    do {
        OK(clFinish(session.queue));
        spy.barriers = spy.submissions = 0;
        EACH(i, TARGETS) {
            SET(add, 0, targets[i]);
            launch(add, 1);
        }
        OK(clFinish(session.queue));
        REQUIRE(++rounds < 1000);
    } while (spy.submissions > TARGETS / 2 || spy.barriers > 0);
    spy.submissions = 0;
    EACH(i, 100) launch(add, 1);
    REQUIRE(word_at(targets[0], 1) == rounds && word_at(targets[TARGETS - 1], 1) == rounds + 100);
    REQUIRE(spy.barriers + spy.submissions >= 100);
}

/* Each work-item adds its place, so a group that runs twice, never or in the wrong place shows. */
static void check_range(cl_uint dimensions, const size_t *global, const size_t *local)
{
    const size_t offset[3] = {5, 6, 7}, items = global[0] * global[1] * global[2];
    cl_mem out = zeroed_buffer(4 * items);
    SET(kernel, 0, out);
    OK(clEnqueueNDRangeKernel(session.queue, kernel, dimensions, offset, global, local, NO_EVENTS));
    const cl_uint *got = content_of(out, 4 * items);
    EACH(z, global[2]) EACH(y, global[1]) EACH(x, global[0])
        REQUIRE(*got++ == 1 + x / local[0] + 1000 * (y / local[1]) + 100000 * (z / local[2]) + 7 * (x % local[0]));
}

static void split_launches_cover_their_range_once(void)
{
    session = open_session();
    const char *source = "kernel void place(global uint *out) { out[get_global_linear_id()] += 1 + get_group_id(0) +"
                         " 1000 * get_group_id(1) + 100000 * get_group_id(2) + 7 * get_local_id(0); }";
    const size_t units = ASK(cl_uint, clGetDeviceInfo, session.device, CL_DEVICE_MAX_COMPUTE_UNITS);
    const size_t long_side = 1000 * units + 1;
    const size_t ranges[][2][3] = {{{101 * long_side, 1, 1}, {64, 1, 1}},
                                   {{101, long_side, 1}, {16, 4, 1}},
                                   {{21, 5, long_side}, {4, 2, 3}},
                                   {{2, 70001, 1}, {1, 1, 1}}};
    EACH(i, COUNT(ranges)) {
        /* Nothing is known of a new kernel, so its first launch is split. */
        kernel = kernel_of(source, "place");
        spy.most_groups = 0;
        check_range(3, ranges[i][0], ranges[i][1]);
        REQUIRE(i > 0 || spy.most_groups < (long)(ranges[0][0][0] / 64 / 4));
        check_range(3, ranges[i][0], ranges[i][1]);
    }
}

static void queues_wait_for_each_other(void)
{
    set_up();
    cl_command_queue queues[5];
    EACH(i, COUNT(queues)) queues[i] = queue_with(0);
    cl_event last = NULL;
    EACH(turn, 200) {
        last = step_on(queues[turn * turn / 3 % COUNT(queues)], turn, last);
        if (turn % 7 == 0) {
            const cl_event launched = last;
            OK(clEnqueueMarkerWithWaitList(queues[turn % COUNT(queues)], 1, &launched, &last));
        }
    }
    OK(clWaitForEvents(1, &last));
    REQUIRE(word_at(buffer, 1) == expected);
}

static void profiles_are_in_order_and_on_the_hosts_clock(void)
{
    set_up();
    cl_command_queue queue = queue_with(CL_QUEUE_PROFILING_ENABLE);
    cl_event events[1200];
    EACH(i, COUNT(events)) {
        if (i % 400 < 100)
            events[i] = step_on(queue, i, NULL);
        else
            OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &events[i]));
    }
    OK(clFinish(queue));
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    cl_ulong earlier = 0, busy = 0;
    EACH(i, COUNT(events)) {
        const cl_ulong start = ASK(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_START);
        const cl_ulong end = ASK(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_END);
        REQUIRE(earlier <= start && start <= end && end <= now.tv_sec * 1000000000ul + now.tv_nsec);
        earlier = end, busy += end - start;
    }
    REQUIRE(busy > 0 && word_at(buffer, 1) == expected);
}

static void a_settled_command_buffer_is_recorded(void)
{
    set_up();
    FIND(void *, clCreateCommandBufferKHR, cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
    FIND(cl_int, clCommandNDRangeKernelKHR, RECORDER, cl_kernel, cl_uint, const size_t *, const size_t *,
         const size_t *, POINTS);
    FIND(cl_int, clCommandCopyBufferKHR, RECORDER, cl_mem, cl_mem, size_t, size_t, size_t, POINTS);
    FIND(cl_int, clCommandFillBufferKHR, RECORDER, cl_mem, const void *, size_t, size_t, size_t, POINTS);
    FIND(cl_int, clFinalizeCommandBufferKHR, void *);
    FIND(cl_int, clEnqueueCommandBufferKHR, cl_uint, cl_command_queue *, void *, EVENTS);
    FIND(cl_int, clReleaseCommandBufferKHR, void *);
    void *commands = MAKE(clCreateCommandBufferKHR_, 1, &session.queue, NULL);
    set_step(kernel, buffer, 5);
    OK(clCommandNDRangeKernelKHR_(commands, NULL, NULL, kernel, 1, NULL, TRIPLE(2), NULL, NO_EVENTS, NULL));
    OK(clCommandFillBufferKHR_(commands, NULL, NULL, buffer, &(cl_uint[]){8, 9}, 8, 40, 16, NO_EVENTS, NULL));
    OK(clCommandCopyBufferKHR_(commands, NULL, NULL, buffer, buffer, 4, 40, 4, NO_EVENTS, NULL));
    OK(clFinalizeCommandBufferKHR_(commands));
    while (spy.executions < 10) {
        EACH(replay, 3) {
            steps(replay);
            OK(clEnqueueCommandBufferKHR_(0, NULL, commands, NO_EVENTS));
            expected = expected * 3 + 5;
        }
        REQUIRE(word_at(buffer, 10) == expected && word_at(buffer, 13) == 9);
    }
    OK(clReleaseCommandBufferKHR_(commands));
}

static void arguments_beyond_the_push_constants(void)
{
    struct { cl_uint words[900]; } table;
    set_up();
    cl_kernel look_up = kernel_of("typedef struct { uint words[900]; } Table;"
                                  "kernel void look_up(global uint *x, Table table, uint turn) {"
                                  "    x[turn] = table.words[x[turn] * 4];"
                                  "}", "look_up");
    SET(look_up, 0, buffer);
    for (cl_uint turn = 0; turn < 200; turn++) {
        EACH(i, COUNT(table.words)) table.words[i] = i + 1000 * turn;
        SET(look_up, 1, table);
        SET(look_up, 2, turn);
        launch(look_up, 1);
    }
    EACH(turn, 200) REQUIRE(word_at(buffer, turn) == 1004 * turn);
}

static void a_trap_fails_its_own_launch(void)
{
    set_up();
    cl_kernel trapping = kernel_of("kernel void k(global int *x, int i) { if (x[2] == i) __builtin_trap(); }", "k");
    SET(trapping, 0, buffer);
    cl_event events[4];
    for (cl_int i = 0; i < 4; i++) {
        SET(trapping, 1, i);
        OK(clEnqueueNDRangeKernel(session.queue, trapping, 1, NULL, TRIPLE(1), NULL, 0, NULL, &events[i]));
    }
    EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));
    REQUIRE(status_of(events[0]) == CL_COMPLETE && status_of(events[1]) == CL_COMPLETE && status_of(events[2]) < 0);
    steps(2);
    REQUIRE(word_at(buffer, 1) == expected);
}

/* An old lavapipe ends every loop after 65,535 rounds. */
static void a_long_loop_is_right_or_fails(void)
{
    set_up();
    cl_kernel count = kernel_of("kernel void k(global uint *x, uint n) { while (x[1] < n) atomic_inc(x + 1); }", "k");
    for (cl_uint rounds = 60000; rounds <= 120000; rounds *= 2) {
        cl_mem counter = zeroed_buffer(8);
        SET(count, 0, counter);
        SET(count, 1, rounds);
        launch(count, 1);
        const cl_int status = clFinish(session.queue);
        REQUIRE(status == CL_SUCCESS ? word_at(counter, 1) == rounds : status == CL_OUT_OF_RESOURCES && rounds > 65535);
    }
}

static void a_refused_submission_fails_its_commands(void)
{
    set_up();
    steps(1);
    OK(clFinish(session.queue));
    spy.failing_submissions = 1;
    launch(kernel, 2);
    REQUIRE(clFinish(session.queue) != CL_SUCCESS);
    steps(50);
    REQUIRE(word_at(buffer, 1) == expected);
}

static void kernels_print(void)
{
    char text[100] = "", words[] = "from a buffer";
    session = open_session();
    cl_kernel print = kernel_of("kernel void print(constant char *text, int n) {"
                                "    for (int i = 0; i < n; i++) printf(\"%d %s\\n\", i, i ? text : \"literal\");"
                                "}", "print");
    cl_mem string = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, sizeof words, words);
    SET(print, 0, string);
    FILE *output = tmpfile();
    dup2(fileno(output), STDOUT_FILENO);
    for (cl_int lines = 2; lines >= 0; lines--) {
        SET(print, 1, lines);
        launch(print, 1);
    }
    OK(clFinish(session.queue));
    REQUIRE(pread(fileno(output), text, sizeof text - 1, 0) > 0 && !strcmp(text, "0 literal\n1 from a buffer\n0 literal\n"));
}

static void a_pipeline_comes_from_the_cache(void)
{
    EACH(program, 2) {
        set_up();
        spy.pipelines = spy.warm_caches = 0;
        steps(1);
        REQUIRE(word_at(buffer, 1) == expected && spy.pipelines == 1 && spy.warm_caches == (int)program);
    }
}

/* Its groups do not matter to the kernel, so each range need not have a pipeline. */
static void odd_ranges_share_pipelines(void)
{
    set_up();
    spy.pipelines = 0;
    EACH(items, 40) launch((set_step(kernel, buffer, 0), kernel), 1000 + items);
    REQUIRE(word_at(buffer, 1038) == 1038 * 3 && word_at(buffer, 1039) == 1039 && spy.pipelines < 10);
}

SCENES(SCENE(a_long_run_goes_out_in_batches), SCENE(only_dependent_launches_get_barriers),
       SCENE(split_launches_cover_their_range_once), SCENE(queues_wait_for_each_other),
       SCENE(profiles_are_in_order_and_on_the_hosts_clock), SCENE(a_settled_command_buffer_is_recorded),
       SCENE(arguments_beyond_the_push_constants), SCENE(a_trap_fails_its_own_launch),
       SCENE(a_refused_submission_fails_its_commands), SCENE(kernels_print), SCENE(a_pipeline_comes_from_the_cache),
       SCENE(odd_ranges_share_pipelines), SCENE(a_long_loop_is_right_or_fails))
