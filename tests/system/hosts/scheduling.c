/* Queues, events and the order of commands. */
#include "api.h"
#include <pthread.h>
#include <stdatomic.h>

static cl_kernel kernel;
static cl_mem buffer;

static void set_up(void)
{
    session = open_session();
    kernel = step_kernel();
    buffer = counting_buffer();
}

static cl_command_queue queue_with(cl_command_queue_properties properties)
{
    return MAKE(clCreateCommandQueue, session.context, session.device, properties);
}

static cl_event step(cl_command_queue queue, cl_uint by, cl_event after)
{
    cl_event event;
    set_step(kernel, buffer, by);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, TRIPLE(GROUP), NULL, !!after, after ? &after : NULL, &event));
    return event;
}

static void user_events_hold_commands_back(void)
{
    set_up();
    cl_command_queue other = queue_with(0);
    cl_event gate = MAKE(clCreateUserEvent, session.context), first = step(other, 1, gate), second =
        step(other, 2, NULL);
    OK(clFlush(other));
    REQUIRE(word_at(buffer, 1) == 1 && status_of(first) > CL_RUNNING && status_of(second) > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &second));
    REQUIRE(word_at(buffer, 1) == 14);
}

static void failures_spread(void)
{
    set_up();
    cl_event gate = MAKE(clCreateUserEvent, session.context);
    cl_event last = step(queue_with(0), 2, step(session.queue, 1, gate));
    OK(clSetUserEventStatus(gate, -5));
    EXPECT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &last));
    REQUIRE(status_of(gate) == -5 && status_of(last) < 0 && word_at(buffer, 1) == 1);
    REFUSED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clEnqueueMapBuffer, session.queue, buffer, CL_TRUE,
            CL_MAP_WRITE,
            0, 4, 1, &gate, NULL);
    REQUIRE(ASK(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT) == 0);
}

static void barriers_order_an_unordered_queue(void)
{
    set_up();
    cl_command_queue queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = MAKE(clCreateUserEvent, session.context), marker;
    step(queue, 2, gate);
    cl_event overtaking = step(queue, 1, NULL);
    OK(clWaitForEvents(1, &overtaking));
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
    step(queue, 0, NULL);
    OK(clFlush(queue));
    REQUIRE(word_at(buffer, 1) == 4 && status_of(marker) > CL_COMPLETE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    REQUIRE(word_at(buffer, 1) == 42 && status_of(marker) == CL_COMPLETE);
}

static atomic_int statuses_heard;

static void hear(cl_event event, cl_int status, void *next)
{
    REQUIRE(status_of(event) <= status);
    statuses_heard |= 1 << status;
    if (next)
        OK(clSetUserEventStatus(next, CL_COMPLETE));
}

static void callbacks(void)
{
    set_up();
    cl_event gate = MAKE(clCreateUserEvent, session.context), done = MAKE(clCreateUserEvent, session.context);
    cl_event event = step(session.queue, 1, gate);
    OK(clSetEventCallback(event, CL_SUBMITTED, hear, NULL));
    OK(clSetEventCallback(event, CL_RUNNING, hear, NULL));
    OK(clSetEventCallback(event, CL_COMPLETE, hear, done));
    EXPECT(CL_INVALID_VALUE, clSetEventCallback(event, CL_QUEUED, hear, NULL));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &done));
    REQUIRE(statuses_heard == 7);
}

static void profiling(void)
{
    set_up();
    cl_ulong before, after;
    OK(clGetHostTimer(session.device, &before));
    cl_event timed = step(queue_with(CL_QUEUE_PROFILING_ENABLE), 1, NULL), untimed = step(session.queue, 1, timed);
    OK(clWaitForEvents(1, &untimed));
    OK(clGetHostTimer(session.device, &after));
    for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE; name++) {
        cl_ulong time = ASK(cl_ulong, clGetEventProfilingInfo, timed, name);
        REQUIRE(before <= time && time <= after);
        before = time;
    }
    EXPECT(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(untimed, CL_PROFILING_COMMAND_END, 8, &after,
                                                                    NULL));
}

static void progress_without_a_flush(void)
{
    set_up();
    static atomic_uint flag;
    set_step(kernel, NULL, 7);
    OK(clSetKernelArgSVMPointer(kernel, 0, &flag));
    launch(kernel, 1);
    while (flag != 7)
        usleep(1000);
}

static void long_chains_across_queues(void)
{
    set_up();
    cl_command_queue queues[] = {session.queue, queue_with(0), queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    enum { LENGTH = 30000 };
    for (int fails = 0; fails < 2; fails++) {
        cl_uint expected = word_at(buffer, 1);
        cl_event gate = MAKE(clCreateUserEvent, session.context), last = step(queues[0], 0, gate);
        expected *= fails ? 1 : 3;
        for (cl_uint by = 1; by < LENGTH; by++) {
            cl_event next = step(queues[by / 100 % COUNT(queues)], by, last);
            OK(clReleaseEvent(last));
            last = next;
            expected = fails ? expected : expected * 3 + by;
        }
        OK(clSetUserEventStatus(gate, -fails));
        EXPECT(fails ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS, clWaitForEvents(1, &last));
        REQUIRE(word_at(buffer, 1) == expected);
    }
}

static cl_command_queue shared_queues[3];

/* Keeps one chain of commands going over queues that all threads share, and waits for it in every way. */
static void *wander(void *seed_value)
{
    unsigned seed = (size_t)seed_value, expected = 1;
    cl_kernel own = step_kernel();
    cl_mem words = counting_buffer();
    cl_event last = NULL, next;
    for (cl_uint by = 0; by < 5000; by++) {
        cl_command_queue queue = shared_queues[rand_r(&seed) % COUNT(shared_queues)];
        cl_event waits[] = {MAKE(clCreateUserEvent, session.context), last};
        int is_gated = rand_r(&seed) % 8 == 0;
        cl_uint wait_count = is_gated + !!last, got;
        set_step(own, words, by);
        OK(clEnqueueNDRangeKernel(queue, own, 1, NULL, TRIPLE(2), NULL, wait_count,
                                  wait_count ? waits + !is_gated : NULL, &next));
        OK(clSetUserEventStatus(waits[0], CL_COMPLETE));
        EACH(i, 1u + !!last) OK(clReleaseEvent(waits[i]));
        last = next;
        expected = expected * 3 + by;
        switch (rand_r(&seed) % 40) {
        case 0: OK(clFlush(queue)); continue;
        case 1: OK(clFinish(queue)); break;
        case 2: OK(clWaitForEvents(1, &last)); break;
        case 3: while (status_of(last) != CL_COMPLETE) usleep(50); break;
        case 4:
            OK(clEnqueueReadBuffer(queue, words, CL_TRUE, 4, 4, &got, 1, &last, NULL));
            REQUIRE(got == expected);
            break;
        default: continue;
        }
        REQUIRE(status_of(last) == CL_COMPLETE);
    }
    OK(clWaitForEvents(1, &last));
    REQUIRE(word_at(words, 1) == expected);
    return NULL;
}

static void threads_share_queues(void)
{
    pthread_t threads[6];
    set_up();
    EACH(i, COUNT(shared_queues)) shared_queues[i] = queue_with(i ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    EACH(i, COUNT(threads)) REQUIRE(!pthread_create(&threads[i], NULL, wander, (void *)i));
    EACH(i, COUNT(threads)) REQUIRE(!pthread_join(threads[i], NULL));
}

typedef struct {
    cl_uint by;
    cl_uint *words;
} Addition;

static void add(void *arguments) { ((Addition *)arguments)->words[2] += ((Addition *)arguments)->by; }

static void native_kernels(void)
{
    set_up();
    Addition addition = {.by = 40};
    const void *place = &addition.words;
    cl_event gate = MAKE(clCreateUserEvent, session.context);
    OK(clEnqueueNativeKernel(session.queue, add, &addition, sizeof addition, 1, &buffer, &place, 1, &gate, NULL));
    addition.by = 0;
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    REQUIRE(word_at(buffer, 2) == 42);
}

static void sub_devices(void)
{
    session = open_session();
    const cl_device_partition_property singly[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_uint units = ASK(cl_uint, clGetDeviceInfo, session.device, CL_DEVICE_MAX_COMPUTE_UNITS), count = 0;
    cl_device_id parts[units], root = session.device;
    EXPECT(units > 1 ? CL_SUCCESS : CL_INVALID_VALUE, clCreateSubDevices(root, singly, units, parts, &count));
    REQUIRE(count == (units > 1 ? units : 0));
    if (count > 0) {
        cl_device_id family[] = {root, parts[0]};
        const char *source = scramble_source;
        cl_context both = MAKE(clCreateContext, NULL, 2, family, NULL, NULL);
        cl_program program = MAKE(clCreateProgramWithSource, both, 1, &source, NULL);
        OK(clBuildProgram(program, 1, &root, "-DSEED=3", NULL, NULL));
        REQUIRE(ASK(cl_int, clGetProgramBuildInfo, program, parts[0], CL_PROGRAM_BUILD_STATUS) == CL_BUILD_SUCCESS);
    }
    EACH(i, count) {
        REQUIRE(ASK(cl_device_id, clGetDeviceInfo, parts[i], CL_DEVICE_PARENT_DEVICE) == root);
        REQUIRE(ASK(cl_uint, clGetDeviceInfo, parts[i], CL_DEVICE_MAX_COMPUTE_UNITS) == 1);
        session.device = parts[i];
        session.context = MAKE(clCreateContext, NULL, 1, &parts[i], NULL, NULL);
        session.queue = queue_with(0);
        OK(clReleaseDevice(parts[i]));
        OK(scramble(session, 3));
    }
}

/* The driver's log tells of the code while the launch is still held back. */
static void code_is_made_ahead_of_a_launch(void)
{
    int log[2];
    REQUIRE(pipe(log) == 0 && dup2(log[1], STDERR_FILENO) >= 0);
    setenv("FERROCL_LOG", "1", 1);
    set_up();
    if (ASK(cl_uint, clGetDeviceInfo, session.device, CL_DEVICE_MAX_COMPUTE_UNITS) == 1)
        return;
    cl_event gate = MAKE(clCreateUserEvent, session.context), held = step(session.queue, 1, gate);
    FILE *lines = fdopen(log[0], "r");
    for (char line[1024] = ""; !strstr(line, "loaded a");)
        REQUIRE(fgets(line, sizeof line, lines));
    REQUIRE(ASK(cl_int, clGetEventInfo, held, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &held));
}

SCENES(SCENE(user_events_hold_commands_back), SCENE(failures_spread), SCENE(barriers_order_an_unordered_queue),
       SCENE(callbacks), SCENE(profiling), SCENE(progress_without_a_flush), SCENE(long_chains_across_queues),
       SCENE(threads_share_queues), SCENE(native_kernels), SCENE(sub_devices),
       SCENE(code_is_made_ahead_of_a_launch))
