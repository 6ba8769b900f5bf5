/* The Vulkan device when it is lost, and in a process that forks, exits or takes signals. */
#include "vulkan.h"

#include <dirent.h>
#include <signal.h>
#include <sys/wait.h>

static atomic_int has_heard_of_loss;

static void hear(const char *text, const void *data, size_t size, void *user)
{
    (void)data, (void)size, (void)user;
    has_heard_of_loss |= strstr(text, "the device is lost") != NULL;
}

static void release_all(void)
{
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    close_session(session);
}

static Session open_cpu_session(void)
{
    Session opened;
    OK(clGetDeviceIDs(own_platform(), CL_DEVICE_TYPE_CPU, 1, &opened.device, NULL));
    opened.context = MAKE(clCreateContext, NULL, 1, &opened.device, NULL, NULL);
    opened.queue = MAKE(clCreateCommandQueue, opened.context, opened.device, 0);
    return opened;
}

static void a_lost_device_fails_its_events(void)
{
    session = open_session();
    session.context = MAKE(clCreateContext, NULL, 1, &session.device, hear, NULL);
    session.queue = queue_with(0);
    kernel = step_kernel(), buffer = counting_buffer();
    steps(1);
    OK(clFinish(session.queue));
    spy.is_lost = 1;
    cl_event events[2] = {step_on(session.queue, 1, NULL)};
    EXPECT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, events));
    REQUIRE(status_of(events[0]) < 0 && has_heard_of_loss);
    REQUIRE(!ASK(cl_bool, clGetDeviceInfo, session.device, CL_DEVICE_AVAILABLE));

    const int submissions = spy.submissions;
    cl_uint word;
    cl_int status;
    events[1] = step_on(session.queue, 1, NULL);
    REQUIRE(clFinish(session.queue) != CL_SUCCESS && status_of(events[1]) < 0);
    REQUIRE(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS) != CL_SUCCESS);
    REQUIRE(!clCreateBuffer(session.context, 0, 4, NULL, &status) && spy.submissions == submissions);
    EACH(i, 2) OK(clReleaseEvent(events[i]));
    release_all();
    OK(scramble(open_cpu_session(), 1));
}

static void fork_with_work_on_the_gpu(void)
{
    int status;
    set_up();
    steps(300);
    cl_event event = step_on(session.queue, 1, NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_TO_HANG);
        clWaitForEvents(1, &event);
        REQUIRE(status_of(event) <= CL_COMPLETE);
        steps(1);
        EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));
        REFUSED(CL_OUT_OF_RESOURCES, clCreateCommandQueue, session.context, session.device, 0);
        REFUSED(CL_OUT_OF_RESOURCES, clCreateBuffer, session.context, 0, 4, NULL);
        OK(clReleaseEvent(event));
        release_all();
        OK(scramble(open_cpu_session(), 1));
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0 && word_at(buffer, 1) == expected);
}

static void exit_with_work_in_flight(void)
{
    set_up();
    EACH(by, 500) step_on(session.queue, by, NULL);
    cl_kernel other = kernel_of("kernel void k(global float *x) { x[5] = tgamma(x[6]); }", "k");
    SET(other, 0, buffer);
    launch(other, 1);
    OK(clFlush(session.queue));
}

static atomic_int is_compiling;

static void linger(void)
{
    is_compiling = 1;
    usleep(200000);
    is_compiling = 0;
}

static void require_no_compile(void) { REQUIRE(!is_compiling); }

/* One of the driver's threads gets to the launch, and so makes its pipeline. */
static void exit_during_a_compile(void)
{
    set_up();
    atexit(require_no_compile);
    spy.before_pipeline = linger;
    cl_event gate = MAKE(clCreateUserEvent, session.context);
    step_on(session.queue, 1, gate);
    OK(clFlush(session.queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (!is_compiling)
        usleep(200);
}

static void release_in_an_exit_handler(void)
{
    atexit(release_all);
    set_up();
    steps(3);
}

static void take_no_signals(void)
{
    /* The validation layer starts a thread of its own. */
    unsetenv("VK_INSTANCE_LAYERS");
    set_up();
    steps(100);
    REQUIRE(word_at(buffer, 1) == expected);
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(threads));) {
        char path[300], line[200];
        unsigned long long blocked;
        snprintf(path, sizeof path, "/proc/self/task/%s/status", entry->d_name);
        FILE *status = atoi(entry->d_name) && atoi(entry->d_name) != getpid() ? fopen(path, "r") : NULL;
        while (status && fgets(line, sizeof line, status))
            REQUIRE(sscanf(line, "SigBlk: %llx", &blocked) != 1 || blocked >> (SIGINT - 1) & 1);
    }
}

SCENES(SCENE(a_lost_device_fails_its_events), SCENE(fork_with_work_on_the_gpu), SCENE(exit_with_work_in_flight),
       SCENE(exit_during_a_compile), SCENE(release_in_an_exit_handler), SCENE(take_no_signals))
