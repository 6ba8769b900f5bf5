/* Threads build, launch, map and release at random on shared queues, programs and buffers.
 *
 *     stress THREADS STEPS SECONDS
 *
 * Each thread takes STEPS in a round, and there are rounds until SECONDS have passed, three at least. Each buffer holds
 * a line, `slope * index + base`, which the host follows without waiting for the device. */
#include "host.h"
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { QUEUES = 4, PROGRAMS = 3, BUFFERS = 12, MOST_THREADS = 64, SEEDS = 6, ALLOWED_GROWTH = 2 << 20 };

static const size_t lengths[] = {1, 1000, 20011, 600000};
static const char source[] =
    "kernel void advance(global uint *data, uint addend) {\n"
    "    data[get_global_id(0)] = data[get_global_id(0)] * (2 * SEED + 1) + addend;\n"
    "}\n";

typedef struct {
    pthread_mutex_t lock;
    cl_mem memory;
    /* The last command on it. */
    cl_event event;
    size_t length;
    cl_uint slope, base;
} Buffer;

typedef struct {
    pthread_mutex_t lock;
    cl_program program;
    cl_kernel kernel;
    cl_uint seed;
} Program;

static Session session;
static cl_command_queue queues[QUEUES];
static Buffer buffers[BUFFERS];
static Program programs[PROGRAMS];
static atomic_long awaited_callbacks;
static int steps;
static _Thread_local unsigned state;

static cl_uint below(cl_uint bound)
{
    return rand_r(&state) % bound;
}

static void CL_CALLBACK count_callback(cl_event event, cl_int status, void *unused)
{
    (void)unused;
    OK(status);
    OK(clReleaseEvent(event));
    awaited_callbacks--;
}

static void follow(Buffer *buffer, cl_event event)
{
    OK(clReleaseEvent(buffer->event));
    buffer->event = event;
    if (below(4) == 0) {
        awaited_callbacks++;
        OK(clRetainEvent(event));
        OK(clSetEventCallback(event, CL_COMPLETE, count_callback, NULL));
    }
}

static void make_program(Program *program)
{
    program->seed = below(SEEDS);
    OK(build(session, source, program->seed, &program->program));
    program->kernel = MAKE(clCreateKernel, program->program, "advance");
}

static void release_program(Program *program)
{
    OK(clReleaseProgram(program->program));
    OK(clReleaseKernel(program->kernel));
}

static void launch(Buffer *buffer, cl_command_queue queue)
{
    Program *program = &programs[below(PROGRAMS)];
    pthread_mutex_lock(&program->lock);
    if (below(40) == 0) {
        release_program(program);
        make_program(program);
    }
    cl_kernel kernel =
        below(2) ? MAKE(clCloneKernel, program->kernel) : MAKE(clCreateKernel, program->program, "advance");
    cl_uint factor = 2 * program->seed + 1, addend = below(1000);
    pthread_mutex_unlock(&program->lock);

    cl_event event;
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer->memory));
    OK(clSetKernelArg(kernel, 1, sizeof addend, &addend));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &buffer->length, NULL, 1, &buffer->event, &event));
    OK(clReleaseKernel(kernel));
    follow(buffer, event);
    buffer->slope *= factor;
    buffer->base = buffer->base * factor + addend;
}

static void fill(Buffer *buffer, cl_command_queue queue)
{
    cl_event event, gate = MAKE(clCreateUserEvent, session.context), awaited[] = {buffer->event, gate};
    buffer->slope = 0;
    buffer->base = below(1 << 30);
    OK(clEnqueueFillBuffer(queue, buffer->memory, &buffer->base, 4, 0, 4 * buffer->length, 2, awaited, &event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    follow(buffer, event);
}

/* The old buffer is released while the copy may still be waiting. */
static void move(Buffer *buffer, cl_command_queue queue)
{
    cl_event event;
    cl_mem fresh = MAKE(clCreateBuffer, session.context, 0, 4 * buffer->length, NULL);
    OK(clEnqueueCopyBuffer(queue, buffer->memory, fresh, 0, 0, 4 * buffer->length, 1, &buffer->event, &event));
    OK(clReleaseMemObject(buffer->memory));
    buffer->memory = fresh;
    follow(buffer, event);
}

static void check_and_rewrite(Buffer *buffer, cl_command_queue queue)
{
    cl_event event;
    cl_uint *data = MAKE(clEnqueueMapBuffer, queue, buffer->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                         4 * buffer->length, 1, &buffer->event, NULL);
    cl_uint slope = below(1 << 30), base = below(1 << 30);
    for (cl_uint i = 0; i < buffer->length; i++) {
        REQUIRE(data[i] == buffer->slope * i + buffer->base);
        data[i] = slope * i + base;
    }
    buffer->slope = slope;
    buffer->base = base;
    OK(clEnqueueUnmapMemObject(queue, buffer->memory, data, 0, NULL, &event));
    follow(buffer, event);
}

static void launch_on_own_queue(Buffer *buffer, cl_command_queue unused)
{
    (void)unused;
    cl_command_queue queue = MAKE(clCreateCommandQueueWithProperties, session.context, session.device, NULL);
    launch(buffer, queue);
    OK(clReleaseCommandQueue(queue));
}

static void *take_steps(void *seed)
{
    static void (*const actions[])(Buffer *, cl_command_queue) = {
        launch, launch, launch, launch_on_own_queue, fill, move, check_and_rewrite, check_and_rewrite,
    };
    state = (size_t)seed;
    for (int step = 0; step < steps; step++) {
        /* The longest buffers come last, and are taken seldom. */
        Buffer *buffer = &buffers[below(below(10) ? BUFFERS - BUFFERS / COUNT(lengths) : BUFFERS)];
        cl_command_queue queue = queues[below(QUEUES)];
        pthread_mutex_lock(&buffer->lock);
        actions[below(COUNT(actions))](buffer, queue);
        OK(clFlush(queue));
        pthread_mutex_unlock(&buffer->lock);
        if (below(30) == 0)
            OK(clFinish(queue));
    }
    return NULL;
}

static void set_up(void)
{
    session = open_session();
    for (int i = 0; i < QUEUES; i++) {
        cl_queue_properties modes[] = {CL_QUEUE_PROPERTIES, i, 0};
        queues[i] = MAKE(clCreateCommandQueueWithProperties, session.context, session.device, modes);
    }
    for (int i = 0; i < PROGRAMS; i++) {
        pthread_mutex_init(&programs[i].lock, NULL);
        make_program(&programs[i]);
    }
    for (size_t i = 0; i < BUFFERS; i++) {
        Buffer *buffer = &buffers[i];
        pthread_mutex_init(&buffer->lock, NULL);
        buffer->length = lengths[i * COUNT(lengths) / BUFFERS];
        buffer->memory = MAKE(clCreateBuffer, session.context, 0, 4 * buffer->length, NULL);
        OK(clEnqueueMarkerWithWaitList(queues[0], 0, NULL, &buffer->event));
        fill(buffer, queues[0]);
    }
}

static void settle(void)
{
    for (int i = 0; i < BUFFERS; i++) {
        check_and_rewrite(&buffers[i], session.queue);
        OK(clWaitForEvents(1, &buffers[i].event));
    }
    while (awaited_callbacks > 0)
        usleep(1000);
}

static void tear_down(void)
{
    for (int i = 0; i < BUFFERS; i++) {
        OK(clReleaseEvent(buffers[i].event));
        OK(clReleaseMemObject(buffers[i].memory));
    }
    for (int i = 0; i < PROGRAMS; i++)
        release_program(&programs[i]);
    for (int i = 0; i < QUEUES; i++)
        OK(clReleaseCommandQueue(queues[i]));
    close_session(session);
}

int main(int count, char **arguments)
{
    REQUIRE(count == 4);
    size_t thread_count = atoi(arguments[1]), round = 0, first_heap = 0, halfway_heap = 0, heap = 0;
    REQUIRE(thread_count <= MOST_THREADS);
    steps = atoi(arguments[2]);
    set_up();
    for (time_t end = time(NULL) + atoi(arguments[3]); round < 3 || time(NULL) < end; round++) {
        pthread_t threads[MOST_THREADS];
        alarm(SECONDS_TO_HANG);
        for (size_t i = 0; i < thread_count; i++)
            REQUIRE(!pthread_create(&threads[i], NULL, take_steps, (void *)(round * MOST_THREADS + i)));
        for (size_t i = 0; i < thread_count; i++)
            pthread_join(threads[i], NULL);
        settle();
        struct mallinfo2 usage = mallinfo2();
        heap = usage.uordblks + usage.hblkhd;
        first_heap = round == 0 ? heap : first_heap;
        halfway_heap = round == 0 || time(NULL) < end - atoi(arguments[3]) / 2 ? heap : halfway_heap;
    }
    printf("%zu steps; heap after the first round %zu KiB, halfway %zu KiB, after the last %zu KiB\n",
           round * thread_count * steps, first_heap >> 10, halfway_heap >> 10, heap >> 10);
    fflush(stdout);
    REQUIRE(heap < first_heap + ALLOWED_GROWTH);
    tear_down();
}
