/* A forked child that uses its parent's queues and events. */
#include "api.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

enum { SECONDS_FOR_A_CHILD = 60 };

static cl_kernel kernel;
static cl_mem buffer;
static cl_event event;

static void set_up(void)
{
    session = open_session();
    kernel = step_kernel();
    buffer = counting_buffer();
    set_step(kernel, buffer, 1);
    launch(kernel, 2);
    REQUIRE(word_at(buffer, 1) == 4);
}

static void in_child(void (*work)(void))
{
    int status;
    pid_t child = fork();
    if (child == 0)
        alarm(SECONDS_FOR_A_CHILD), work(), _exit(0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void step_and_check(void)
{
    cl_uint before = word_at(buffer, 1);
    launch(kernel, 2);
    REQUIRE(word_at(buffer, 1) == before * 3 + 1);
    OK(clFinish(session.queue));
}

static void use_the_idle_queue(void)
{
    OK(clWaitForEvents(1, &event));
    OK(clReleaseEvent(event));
    step_and_check();
}

/* The thread that ran the launch is still tidying up then. */
static void just_after_an_event_has_ended(void)
{
    set_up();
    EACH(round, 300) {
        OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, TRIPLE(2), NULL, 0, NULL, &event));
        while (status_of(event) != CL_COMPLETE) {}
        in_child(use_the_idle_queue);
        OK(clReleaseEvent(event));
    }
}

static atomic_int is_running, may_end;

static void keep_running(void *unused)
{
    (void)unused;
    for (is_running = 1; !may_end;)
        usleep(200);
}

static void finish(void)
{
    EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));
    step_and_check();
    in_child(step_and_check);
}

static void wait_for_the_event(void)
{
    EXPECT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &event));
    step_and_check();
}

static void poll_the_event(void)
{
    REQUIRE(status_of(event) == CL_OUT_OF_RESOURCES);
    step_and_check();
}

static void read_behind_it(void)
{
    cl_uint word;
    EXPECT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
           clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS));
    step_and_check();
}

static void depend_on_the_event(void)
{
    cl_command_queue own = MAKE(clCreateCommandQueue, session.context, session.device, 0);
    OK(clEnqueueMarkerWithWaitList(own, 1, &event, NULL));
    EXPECT(CL_OUT_OF_RESOURCES, clFinish(own));
}

static void with_work_in_flight(void)
{
    void (*const uses[])(void) = {finish, wait_for_the_event, poll_the_event, read_behind_it, depend_on_the_event};
    set_up();
    OK(clEnqueueNativeKernel(session.queue, keep_running, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, TRIPLE(2), NULL, 0, NULL, &event));
    while (!is_running)
        usleep(200);
    EACH(use, COUNT(uses)) in_child(uses[use]);
    may_end = 1;
    REQUIRE(word_at(buffer, 1) == 13);
}

/* Any call may fail, but each returns. */
static void use_all_objects(void)
{
    cl_uint word;
    cl_event own = NULL;
    clRetainEvent(event), clWaitForEvents(1, &event), clReleaseEvent(event);
    clSetKernelArg(kernel, 1, sizeof word, &(cl_uint){1});
    clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, TRIPLE(2), NULL, 1, &event, &own);
    clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS);
    clEnqueueUnmapMemObject(session.queue, buffer,
                            clEnqueueMapBuffer(session.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, NULL),
                            NO_EVENTS);
    clSVMFree(session.context, clSVMAlloc(session.context, 0, 64, 0));
    clReleaseCommandQueue(clCreateCommandQueue(session.context, session.device, 0, NULL));
    clFinish(session.queue);
    clReleaseEvent(own);
}

static void *keep_using(void *unused)
{
    while (!may_end)
        use_all_objects();
    return unused;
}

static void beside_threads_that_use_the_same_objects(void)
{
    pthread_t threads[2];
    set_up();
    OK(clEnqueueMarkerWithWaitList(session.queue, 0, NULL, &event));
    EACH(i, COUNT(threads)) REQUIRE(!pthread_create(&threads[i], NULL, keep_using, NULL));
    EACH(round, 300) in_child(use_all_objects);
    may_end = 1;
    EACH(i, COUNT(threads)) REQUIRE(!pthread_join(threads[i], NULL));
    step_and_check();
}

static cl_program program;

static void *build_the_program(void *unused)
{
    OK(clBuildProgram(program, 0, NULL, "-DSEED=1", NULL, NULL));
    return unused;
}

static void use_the_program(void)
{
    cl_int status;
    clCreateKernel(program, "scramble", &status);
    REQUIRE(status == CL_SUCCESS || status == CL_INVALID_PROGRAM_EXECUTABLE || status == CL_OUT_OF_RESOURCES);
    OK(scramble(session, 2));
}

static void during_a_build(void)
{
    pthread_t thread;
    session = open_session();
    program = MAKE(clCreateProgramWithSource, session.context, 1, (const char *[]){scramble_source}, NULL);
    REQUIRE(!pthread_create(&thread, NULL, build_the_program, NULL));
    while (ASK(cl_int, clGetProgramBuildInfo, program, session.device, CL_PROGRAM_BUILD_STATUS) == CL_BUILD_NONE) {}
    in_child(use_the_program);
    REQUIRE(!pthread_join(thread, NULL));
    OK(run_scramble(session, program, 1));
}

SCENES(SCENE(just_after_an_event_has_ended), SCENE(with_work_in_flight),
       SCENE(beside_threads_that_use_the_same_objects), SCENE(during_a_build))
