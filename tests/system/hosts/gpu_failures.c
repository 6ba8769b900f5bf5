/* How a failed command is reported. Each scene is played for each way in which a launch can fail. */
#include "gpu.h"

#define WAIT_FAILED CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST

static const char trapping_source[] = "kernel void k(global int *x) { if (x[2] == 2) __builtin_trap(); x[3] = 0; }";

static const struct Way {
    cl_device_type device;
    const char *source;
    /* A GPU may have run later commands by the time that the host hears of the failure. */
    int is_late;
} ways[] = {
    {CL_DEVICE_TYPE_CPU, trapping_source, 0},
    {CL_DEVICE_TYPE_GPU, refused_source, 0},
    {CL_DEVICE_TYPE_GPU, trapping_source, 1},
};

static const struct Way *way;
static cl_kernel failing;

static void set_up_way(void)
{
    set_up_in(way->device == CL_DEVICE_TYPE_GPU ? open_gpu_session(1) : open_session());
    failing = kernel_on_buffer(way->source);
}

#define EACH_WAY for (way = ways; way < ways + COUNT(ways) && (set_up_way(), 1); way++)

static cl_event launch_on(cl_command_queue queue, cl_kernel launched, cl_event after)
{
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, launched, 1, NULL, TRIPLE(2), NULL, !!after, after ? &after : NULL, &event));
    return event;
}

static cl_uint arrived;

static cl_event start_read(cl_command_queue queue)
{
    cl_event event;
    arrived = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 4, 4, &arrived, 0, NULL, &event));
    return event;
}

static cl_int blocking_read(cl_command_queue queue)
{
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4, 4, &arrived, NO_EVENTS);
}

static cl_int poll(cl_event event)
{
    cl_int status;
    while ((status = status_of(event)) > CL_COMPLETE)
        usleep(100);
    return status;
}

static void require_queue_goes_on(void)
{
    expected = word_at(buffer, 1);
    steps(2);
    REQUIRE(word_at(buffer, 1) == expected);
    OK(clFinish(session.queue));
}

static void each_kind_of_wait_reports_once(void)
{
    EACH_WAY EACH(kind, 5) {
        launch(failing, 1);
        cl_event read = start_read(session.queue);
        switch (kind) {
        case 0: EXPECT(WAIT_FAILED, clWaitForEvents(1, &read)); break;
        case 1: EXPECT(CL_OUT_OF_RESOURCES, poll(read)); break;
        case 2: EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue)); break;
        case 3: EXPECT(WAIT_FAILED, blocking_read(session.queue)); break;
        case 4: REFUSED(WAIT_FAILED, clEnqueueMapBuffer, session.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4,
                        NO_EVENTS);
        }
        require_queue_goes_on();
        REQUIRE(status_of(read) == CL_OUT_OF_RESOURCES && arrived == 0);
    }
}

static void what_was_enqueued_before_the_report_fails(void)
{
    EACH_WAY {
        cl_event gate = MAKE(clCreateUserEvent, session.context), failed = launch_on(session.queue, failing, NULL);
        OK(clEnqueueMarkerWithWaitList(session.queue, 1, &gate, NULL));
        cl_event read = start_read(session.queue);
        EXPECT(WAIT_FAILED, clWaitForEvents(1, &failed));
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        require_queue_goes_on();
        REQUIRE(status_of(read) < 0 && arrived == 0);
    }
}

static void finish_and_fail(void) { EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue)); }

static void another_thread_swallows_nothing(void)
{
    EACH_WAY EACH(kind, 3) {
        launch(failing, 1);
        on_another_thread(finish_and_fail);
        on_another_thread(require_queue_goes_on);
        cl_event read = start_read(session.queue);
        switch (kind) {
        case 0: EXPECT(WAIT_FAILED, clWaitForEvents(1, &read)); break;
        case 1: finish_and_fail(); break;
        case 2: EXPECT(WAIT_FAILED, blocking_read(session.queue)); break;
        }
        require_queue_goes_on();
    }
}

static atomic_int is_done;

static void keep_finishing(void)
{
    while (!is_done)
        clFinish(session.queue);
}

static void a_blocking_call_has_its_own_outcome(void)
{
    EACH_WAY {
        is_done = 0;
        pthread_t thread = start_thread(keep_finishing);
        EACH(round, 200) {
            launch(failing, 1);
            EXPECT(WAIT_FAILED, blocking_read(session.queue));
            OK(blocking_read(session.queue));
        }
        is_done = 1;
        pthread_join(thread, NULL);
    }
}

static void a_failure_crosses_queues(void)
{
    EACH_WAY {
        cl_command_queue other = MAKE(clCreateCommandQueue, session.context, session.device, 0);
        cl_event failed = launch_on(session.queue, failing, NULL);
        /* The second time, the program already knows of the failure that it waits for. */
        EACH(time, 2) {
            OK(clEnqueueBarrierWithWaitList(other, 1, &failed, NULL));
            EXPECT(CL_OUT_OF_RESOURCES, poll(start_read(other)));
            OK(blocking_read(other));
        }
        finish_and_fail();
        require_queue_goes_on();
    }
}

static void out_of_order_only_dependants_fail(void)
{
    EACH_WAY {
        cl_command_queue queue =
            MAKE(clCreateCommandQueue, session.context, session.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        cl_event marker;
        launch_on(queue, failing, NULL);
        OK(blocking_read(queue));
        OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
        OK(blocking_read(queue));
        EXPECT(WAIT_FAILED, clWaitForEvents(1, &marker));
        OK(clFinish(queue));

        launch_on(queue, failing, NULL);
        OK(blocking_read(queue));
        OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
        EXPECT(WAIT_FAILED, blocking_read(queue));
        OK(blocking_read(queue));

        launch_on(queue, failing, NULL);
        EXPECT(CL_OUT_OF_RESOURCES, clFinish(queue));
        OK(clFinish(queue));
    }
}

static void a_command_buffer_fails_as_a_whole(void)
{
    EACH_WAY {
        FIND(void *, clCreateCommandBufferKHR, cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
        FIND(cl_int, clCommandNDRangeKernelKHR, RECORDER, cl_kernel, cl_uint, const size_t *, const size_t *,
             const size_t *, POINTS);
        FIND(cl_int, clFinalizeCommandBufferKHR, void *);
        FIND(cl_int, clEnqueueCommandBufferKHR, cl_uint, cl_command_queue *, void *, EVENTS);
        void *commands = MAKE(clCreateCommandBufferKHR_, 1, &session.queue, NULL);
        set_step(kernel, buffer, 1);
        EACH(i, 3) {
            cl_kernel added = i == 1 ? failing : kernel;
            OK(clCommandNDRangeKernelKHR_(commands, NULL, NULL, added, 1, NULL, TRIPLE(2), NULL, NO_EVENTS, NULL));
        }
        OK(clFinalizeCommandBufferKHR_(commands));
        EACH(replay, 2) {
            OK(clEnqueueCommandBufferKHR_(0, NULL, commands, NO_EVENTS));
            EXPECT(CL_OUT_OF_RESOURCES, poll(start_read(session.queue)));
            require_queue_goes_on();
        }
    }
}

static atomic_int heard;

static void hear(cl_event event, cl_int status, void *unused) { (void)event, (void)unused, heard = status; }

static void a_callback_lets_the_queue_go_on(void)
{
    EACH_WAY {
        heard = 0;
        OK(clSetEventCallback(launch_on(session.queue, failing, NULL), CL_COMPLETE, hear, NULL));
        while (heard != CL_OUT_OF_RESOURCES)
            usleep(100);
        OK(poll(start_read(session.queue)));
        finish_and_fail();
        require_queue_goes_on();
    }
}

static void a_failed_user_event_fails_what_follows(void)
{
    EACH_WAY EACH(is_followed, 2) {
        cl_event gate = MAKE(clCreateUserEvent, session.context);
        set_step(kernel, buffer, 1);
        launch_on(session.queue, kernel, gate);
        OK(clSetUserEventStatus(gate, -7));
        if (is_followed)
            start_read(session.queue);
        EXPECT(is_followed ? WAIT_FAILED : CL_SUCCESS, clFinish(session.queue));
        REQUIRE(word_at(buffer, 1) == expected);
        require_queue_goes_on();
    }
}

/* Predicts what each call of a random sequence returns, and what the buffer then holds. */
static void random_calls_agree_with_a_model(void)
{
    unsigned seed = 1;
    EACH_WAY {
        int is_failing = 0, is_known = 1;
        EACH(call, 1500) {
            cl_uint before = expected;
            cl_int code = is_failing ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
            cl_event event;
            switch (rand_r(&seed) % 16) {
            case 0:
                launch(failing, 1);
                is_failing = 1;
                continue;
            case 1: OK(clFlush(session.queue)); continue;
            case 2: EXPECT(code, clFinish(session.queue)); break;
            case 3:
                OK(clEnqueueMarkerWithWaitList(session.queue, 0, NULL, &event));
                EXPECT(code ? WAIT_FAILED : code, clWaitForEvents(1, &event));
                break;
            case 4: EXPECT(code, poll(start_read(session.queue))); break;
            case 5:
                EXPECT(is_failing ? WAIT_FAILED : CL_SUCCESS, blocking_read(session.queue));
                REQUIRE(code || !is_known || arrived == expected);
                if (!code)
                    expected = arrived, is_known = 1;
                break;
            default:
                steps(rand_r(&seed) % 100 ? 1 : 300);
                if (is_failing)
                    expected = before, is_known &= !way->is_late;
                continue;
            }
            is_failing = 0;
        }
    }
}

static void a_kernel_that_does_not_trap_succeeds(void)
{
    set_up(1);
    cl_kernel guarded = kernel_on_buffer(trapping_source);
    cl_event failed = launch_on(session.queue, guarded, NULL);
    EXPECT(CL_OUT_OF_RESOURCES, poll(failed));
    OK(clEnqueueWriteBuffer(session.queue, buffer, CL_TRUE, 8, 4, &(cl_uint){0}, NO_EVENTS));
    EACH(i, 400) launch(guarded, 1);
    REQUIRE(word_at(buffer, 3) == 0);
}

SCENES(SCENE(each_kind_of_wait_reports_once), SCENE(what_was_enqueued_before_the_report_fails),
       SCENE(another_thread_swallows_nothing), SCENE(a_blocking_call_has_its_own_outcome),
       SCENE(a_failure_crosses_queues), SCENE(out_of_order_only_dependants_fail),
       SCENE(a_command_buffer_fails_as_a_whole), SCENE(a_callback_lets_the_queue_go_on),
       SCENE(a_failed_user_event_fails_what_follows), SCENE(random_calls_agree_with_a_model),
       SCENE(a_kernel_that_does_not_trap_succeeds))
