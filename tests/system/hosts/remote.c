/* Remote devices. The first device is remote and the last is this machine's CPU. The server's id is in `server.pid`. */
#include "api.h"
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

static cl_device_id devices[4];
static cl_command_queue queues[4], local;
static _Atomic int losses_heard;
static char last_heard[1000];

static void CL_CALLBACK listen(const char *text, const void *details, size_t size, void *data)
{
    (void)details, (void)size, (void)data;
    losses_heard += strstr(text, "the device is lost") != NULL;
    snprintf(last_heard, sizeof last_heard, "%s", text);
}

/* One context with all devices. Returns how many there are. */
static cl_uint open_all(void)
{
    cl_platform_id platform;
    cl_uint count;
    signal(SIGPIPE, SIG_DFL);
    alarm(SECONDS_TO_HANG);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT(devices), devices, &count));
    session.context = MAKE(clCreateContext, NULL, count, devices, listen, NULL);
    EACH(i, count) queues[i] = MAKE(clCreateCommandQueue, session.context, devices[i], 0);
    session.device = devices[0], session.queue = queues[0], local = queues[count - 1];
    return count;
}

static void signal_server(int number)
{
    int id;
    FILE *file = fopen("server.pid", "r");
    REQUIRE(file && fscanf(file, "%d", &id) == 1 && id > 1 && kill(id, number) == 0);
    fclose(file);
}

static cl_int step(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event *event)
{
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, event);
}

static cl_kernel spinning_kernel(cl_mem flag)
{
    cl_kernel kernel = kernel_of("kernel void spin(volatile global uint *flag) { while (*flag == 0) {} }", "spin");
    OK(clSetKernelArg(kernel, 0, sizeof flag, &flag));
    return kernel;
}

static void check_local_device(void)
{
    Session own = {ASK(cl_device_id, clGetCommandQueueInfo, local, CL_QUEUE_DEVICE), session.context, local};
    const char *source = scramble_source;
    cl_program program = MAKE(clCreateProgramWithSource, session.context, 1, &source, NULL);
    OK(clBuildProgram(program, 1, &own.device, "-DSEED=5u", NULL, NULL));
    OK(run_scramble(own, program, 5));
}

/* A stopped server answers nothing, so a round trip would never end. */
static void only_a_blocking_call_waits(void)
{
    session = open_session();
    cl_kernel kernel = step_kernel();
    signal_server(SIGSTOP);
    cl_uint expected = 2, given = 7, early;
    cl_mem buffer = counting_buffer(), copy = MAKE(clCreateBuffer, session.context, 0, 1 << 30, NULL);
    session.queue = MAKE(clCreateCommandQueue, session.context, session.device, CL_QUEUE_PROFILING_ENABLE);
    OK(clEnqueueWriteBuffer(session.queue, buffer, CL_FALSE, 0, sizeof given, &given, NO_EVENTS));
    OK(clEnqueueReadBuffer(session.queue, buffer, CL_FALSE, 0, sizeof early, &early, NO_EVENTS));
    EACH(i, 500) {
        set_step(kernel, buffer, i), launch(kernel, 3);
        expected = expected * 3 + i;
    }
    OK(clEnqueueCopyBuffer(session.queue, buffer, copy, 0, 0, 12, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
    OK(clFlush(session.queue));
    signal_server(SIGCONT);
    REQUIRE(word_at(copy, 2) == expected && early == given);
}

static void a_write_sends_what_an_earlier_read_brings(void)
{
    session = open_session();
    cl_command_queue other = MAKE(clCreateCommandQueue, session.context, session.device, 0);
    cl_uint through[ITEMS] = {0};
    cl_mem source = counting_buffer(), targets[2];
    cl_event read;
    OK(clEnqueueReadBuffer(session.queue, source, CL_FALSE, 0, sizeof through, through, 0, NULL, &read));
    EACH(i, 2) {
        targets[i] = MAKE(clCreateBuffer, session.context, 0, sizeof through, NULL);
        OK(clEnqueueWriteBuffer(i ? other : session.queue, targets[i], CL_FALSE, 0, 8, through + 99, i,
                                i ? &read : NULL, NULL));
    }
    OK(clFinish(other));
    EACH(i, 2) REQUIRE(word_at(targets[i], 1) == 100);
}

/* Pieces end in the middle of rows, and there is more than the server holds ahead of its turn. */
static void large_transfers_arrive_whole(void)
{
    enum { WIDTH = 3001, ROWS = 700, SLICES = 11, PITCH = 3072, SIZE = PITCH * ROWS * SLICES, WRITES = 20 };
    session = open_session();
    unsigned char *sent = malloc(SIZE), *received = calloc(SIZE, 1);
    EACH(i, SIZE) sent[i] = i * i >> 7;
    cl_mem buffer = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, SIZE, sent);
    const size_t *zero = TRIPLE(0, 0, 0), *region = TRIPLE(WIDTH, ROWS, SLICES);
    OK(clEnqueueReadBufferRect(session.queue, buffer, CL_TRUE, zero, zero, region, PITCH, 0, PITCH, 0, received,
                               NO_EVENTS));
    EACH(i, SIZE) REQUIRE(received[i] == (i % PITCH < WIDTH ? sent[i] : 0));
    OK(clEnqueueWriteBufferRect(session.queue, buffer, CL_FALSE, TRIPLE(5, 0, 0), zero, region, PITCH, 0, PITCH, 0,
                                sent, NO_EVENTS));
    OK(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, SIZE, received, NO_EVENTS));
    EACH(i, SIZE) REQUIRE(received[i] == sent[i % PITCH >= 5 && i % PITCH < WIDTH + 5 ? i - 5 : i]);
    EACH(i, WRITES) OK(clEnqueueWriteBuffer(session.queue, buffer, CL_FALSE, i << 19, 5 << 20, sent + i, NO_EVENTS));
    OK(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, WRITES << 19, received, NO_EVENTS));
    EACH(i, WRITES) REQUIRE(!memcmp(received + (i << 19), sent + i, 1 << 19));
}

/* The link carries a megabyte in each delay, so either transfer would take many seconds. */
static void large_transfers_hold_up_no_other_queue(void)
{
    enum { SIZE = 1 << 30 };
    session = open_session();
    cl_kernel kernel = step_kernel();
    cl_mem counter = counting_buffer();
    cl_event transfers[2];
    set_step(kernel, counter, 1), launch(kernel, 1);
    OK(clFinish(session.queue));
    EACH(i, 2) {
        cl_command_queue queue = MAKE(clCreateCommandQueue, session.context, session.device, 0);
        cl_mem large = MAKE(clCreateBuffer, session.context, 0, SIZE, NULL);
        OK(i ? clEnqueueReadBuffer(queue, large, CL_FALSE, 0, SIZE, malloc(SIZE), 0, NULL, &transfers[i])
             : clEnqueueWriteBuffer(queue, large, CL_FALSE, 0, SIZE, calloc(SIZE, 1), 0, NULL, &transfers[i]));
        OK(clFlush(queue));
    }
    for (cl_uint expected = 4; expected < 100; expected = expected * 3 + 1) {
        launch(kernel, 1);
        REQUIRE(word_at(counter, 0) == expected);
    }
    EACH(i, 2) REQUIRE(status_of(transfers[i]) > CL_COMPLETE);
}

static void a_kernel_may_wait_for_another_queue(void)
{
    session = open_session();
    cl_mem flag = counting_buffer();
    cl_command_queue other = MAKE(clCreateCommandQueue, session.context, session.device, 0);
    cl_kernel kernel = step_kernel();
    launch(spinning_kernel(flag), 1);
    OK(clFlush(session.queue));
    set_step(kernel, flag, 1);
    OK(step(other, kernel, 1, NULL));
    OK(clFinish(session.queue));
}

static void a_buffer_moves_only_when_it_is_needed(void)
{
    cl_uint count = open_all(), expected = 9;
    REQUIRE(count == 3);
    cl_kernel kernel = step_kernel();
    cl_mem buffer = counting_buffer();
    EACH(turn, 7) {
        set_step(kernel, buffer, turn), expected = expected * 3 + turn;
        OK(step(queues[turn % count], kernel, ITEMS, NULL));
        OK(clFinish(queues[turn % count]));
    }
    session.queue = local;
    REQUIRE(word_at(buffer, 9) == expected);
    /* That word is now here too, and the rest only on the server. */
    signal_server(SIGKILL);
    REQUIRE(word_at(buffer, 9) == expected && losses_heard == 0);
    EXPECT(CL_OUT_OF_RESOURCES, clEnqueueReadBuffer(local, buffer, CL_TRUE, 0, sizeof expected, &expected, NO_EVENTS));
    REQUIRE(losses_heard == 1);
}

static void kernels_print_here(void)
{
    session = open_session();
    cl_kernel kernel =
        kernel_of("kernel void say(void) { for (int i = 0; i < 9000; i++) printf(\"line %06d\\n\", i); }", "say");
    printf("before\n");
    launch(kernel, 1);
    OK(clFinish(session.queue));
    printf("after\n");
}

static void a_trap_fails_only_its_own_command(void)
{
    session = open_session();
    cl_kernel kernel = kernel_of("kernel void stop(global int *x) { if (*x == 0) __builtin_trap(); }", "stop");
    cl_mem buffer = counting_buffer();
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    launch(kernel, 1);
    EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));
    OK(scramble(session, 3));
}

static void lose_the_server(int number)
{
    open_all();
    cl_mem flag = counting_buffer();
    cl_command_queue other = MAKE(clCreateCommandQueue, session.context, session.device, 0);
    cl_event events[3];
    cl_uint word = 77;
    OK(step(session.queue, spinning_kernel(flag), 1, &events[0]));
    OK(clEnqueueReadBuffer(session.queue, flag, CL_FALSE, 4, sizeof word, &word, 0, NULL, &events[1]));
    OK(clEnqueueMarkerWithWaitList(other, 1, events, &events[2]));
    OK(clFlush(session.queue));
    signal_server(number);
    EXPECT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(COUNT(events), events));
    EACH(i, COUNT(events)) REQUIRE(status_of(events[i]) < 0);
    REQUIRE(word == 77 && losses_heard > 0 && !ASK(cl_bool, clGetDeviceInfo, session.device, CL_DEVICE_AVAILABLE));
    /* The host's copy is older than what the kernel may have written. */
    REQUIRE(clEnqueueReadBuffer(local, flag, CL_TRUE, 4, sizeof word, &word, NO_EVENTS) < 0 && word == 77);
    check_local_device();
    OK(clReleaseMemObject(flag));
    OK(clReleaseCommandQueue(other));
}

static void a_killed_server_fails_its_events(void) { lose_the_server(SIGKILL); }
static void a_silent_server_fails_its_events(void) { lose_the_server(SIGSTOP); }

/* The test sets the time limit so that silence ends a link after two seconds. */
static void a_long_kernel_is_no_silence(void)
{
    session = open_session();
    cl_mem flag = counting_buffer();
    cl_event spin;
    cl_uint one = 1;
    OK(step(session.queue, spinning_kernel(flag), 1, &spin));
    OK(clFlush(session.queue));
    sleep(3);
    cl_command_queue other = MAKE(clCreateCommandQueue, session.context, session.device, 0);
    OK(clEnqueueWriteBuffer(other, flag, CL_TRUE, 0, sizeof one, &one, NO_EVENTS));
    OK(clWaitForEvents(1, &spin));
}

/* The host fills the room for its standard error between the files `go` and `full`. */
static void hear_the_last_words(void)
{
    open_all();
    cl_mem buffer = counting_buffer();
    fclose(fopen("go", "w"));
    while (access("full", F_OK))
        usleep(1000);
    EACH(i, 200) REQUIRE(word_at(buffer, i) == i);
    signal_server(SIGKILL);
    REQUIRE(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, 4, &(cl_uint){0}, NO_EVENTS) < 0);
    puts(last_heard);
}

static void leave_a_kernel_running(void)
{
    session = open_session();
    cl_mem flag = counting_buffer();
    launch(spinning_kernel(flag), 1);
    OK(clFlush(session.queue));
    session.queue = MAKE(clCreateCommandQueue, session.context, session.device, 0);
    REQUIRE(word_at(flag, 5) == 5);
}

static void a_child_leaves_the_link_alone(void)
{
    open_all();
    cl_mem buffer = counting_buffer();
    cl_uint word;
    REQUIRE(word_at(buffer, 3) == 3 && wait(NULL) == -1 && errno == ECHILD);
    if (fork() == 0) {
        REQUIRE(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, sizeof word, &word, NO_EVENTS) < 0);
        OK(clReleaseMemObject(buffer));
        check_local_device();
        _exit(0);
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0 && word_at(buffer, 4) == 4);
}

/* Prints how far it came before the link broke. Whatever succeeds must be right. */
static void work_until_the_link_breaks(void)
{
    enum { WORDS = 80000, ROUNDS = 4 };
    static cl_uint data[WORDS], seen[WORDS];
    const char *source = "kernel void step_on(global uint *x, uint by) { x += get_global_id(0); *x = *x * 3 + by; }";
    int round = -1;
    cl_int status = open_all() == 2 ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
    cl_program program = MAKE(clCreateProgramWithSource, session.context, 1, &source, NULL);
    if (status == CL_SUCCESS && clBuildProgram(program, 0, NULL, "", NULL, NULL) == CL_SUCCESS) {
        cl_kernel kernel = MAKE(clCreateKernel, program, "step_on");
        cl_mem buffer = MAKE(clCreateBuffer, session.context, 0, sizeof data, NULL);
        for (round = 0; round < ROUNDS && status == CL_SUCCESS; round++) {
            EACH(i, WORDS) data[i] = i + round;
            set_step(kernel, buffer, round);
            status = clEnqueueWriteBuffer(queues[round / 2], buffer, CL_TRUE, 0, sizeof data, data, NO_EVENTS);
            status = status ?: step(session.queue, kernel, WORDS, NULL) ?: round % 2 ? clFinish(session.queue) : 0;
            status = status ?: clEnqueueReadBuffer(queues[round % 2], buffer, CL_TRUE, 0, sizeof seen, seen, NO_EVENTS);
            EACH(i, WORDS) REQUIRE(status != CL_SUCCESS || seen[i] == data[i] * 3 + round);
        }
        REQUIRE((status == CL_SUCCESS) == (losses_heard == 0));
    }
    check_local_device();
    printf("%d\n", round + (round == ROUNDS && status == CL_SUCCESS));
}

static void list_devices(void)
{
    char name[256];
    cl_uint count = open_all();
    EACH(i, count) {
        OK(clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL));
        puts(strstr(name, "(on ") ?: "local");
    }
}

SCENES(SCENE(only_a_blocking_call_waits), SCENE(a_write_sends_what_an_earlier_read_brings),
       SCENE(large_transfers_arrive_whole), SCENE(large_transfers_hold_up_no_other_queue),
       SCENE(a_kernel_may_wait_for_another_queue), SCENE(a_buffer_moves_only_when_it_is_needed),
       SCENE(kernels_print_here), SCENE(a_trap_fails_only_its_own_command), SCENE(a_killed_server_fails_its_events),
       SCENE(a_silent_server_fails_its_events), SCENE(a_long_kernel_is_no_silence), SCENE(leave_a_kernel_running),
       SCENE(a_child_leaves_the_link_alone), SCENE(work_until_the_link_breaks), SCENE(list_devices),
       SCENE(hear_the_last_words))
