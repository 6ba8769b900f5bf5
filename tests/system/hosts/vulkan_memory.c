/* Buffers and images of the Vulkan device. */
#include "vulkan.h"

#include <math.h>

static unsigned char *noise(size_t bytes, unsigned seed)
{
    unsigned char *data = malloc(bytes);
    EACH(i, bytes) data[i] = (seed = seed * 1664525 + 1013904223) >> 24;
    return data;
}

static void fills_of_any_pattern_and_place(void)
{
    enum { BYTES = 9 << 20 };
    session = open_session();
    unsigned char *model = noise(BYTES, 1), *pattern = noise(128, 2);
    cl_mem memory = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, BYTES, model);
    const size_t lengths[] = {BYTES - 4096, 70001, 4097, 3, 1};
    EACH(turn, COUNT(lengths)) {
        for (size_t size = 128; size > 0; size /= 2) {
            const size_t start = size * (2 * turn + 1), length = (lengths[turn] / (1 + 128 / size / 8) + size) / size * size;
            OK(clEnqueueFillBuffer(session.queue, memory, pattern, size, start, length, NO_EVENTS));
            EACH(i, length) model[start + i] = pattern[i % size];
        }
        REQUIRE(!memcmp(content_of(memory, BYTES), model, BYTES));
    }
}

/* The pieces of a staged transfer end in the middle of rows. */
static void large_rectangles(void)
{
    enum { WIDTH = 3001, HEIGHT = 701, DEPTH = 5, PITCH = 3100, SLICE = PITCH * 710, BYTES = SLICE * (DEPTH + 1) };
    enum { HOST_PITCH = 3003, HOST_SLICE = HOST_PITCH * HEIGHT };
    session = open_session();
    unsigned char *model = noise(BYTES, 1), *sent = noise(BYTES, 2), *received = noise(BYTES, 2);
    cl_mem memory = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, BYTES, model);
    const size_t *place = TRIPLE(7, 3, 1), *start = TRIPLE(0), *region = TRIPLE(WIDTH, HEIGHT, DEPTH);
    OK(clEnqueueWriteBufferRect(session.queue, memory, CL_FALSE, place, start, region, PITCH, SLICE, HOST_PITCH,
                                HOST_SLICE, sent, NO_EVENTS));
    EACH(z, DEPTH) EACH(y, HEIGHT) {
        memcpy(model + (z + 1) * SLICE + (y + 3) * PITCH + 7, sent + z * HOST_SLICE + y * HOST_PITCH, WIDTH);
        memset(received + z * HOST_SLICE + y * HOST_PITCH, 0, WIDTH);
    }
    REQUIRE(!memcmp(content_of(memory, BYTES), model, BYTES));
    OK(clEnqueueReadBufferRect(session.queue, memory, CL_TRUE, place, start, region, PITCH, SLICE, HOST_PITCH, HOST_SLICE,
                               received, NO_EVENTS));
    REQUIRE(!memcmp(received, sent, BYTES));
}

static void only_a_discrete_gpu_copies_for_a_map(void)
{
    set_up();
    cl_uint *words = MAKE(clEnqueueMapBuffer, session.queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 8, NO_EVENTS);
    words[1] = expected = 5;
    OK(clEnqueueUnmapMemObject(session.queue, buffer, words, NO_EVENTS));
    steps(3);
    words = MAKE(clEnqueueMapBuffer, session.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 8, NO_EVENTS);
    REQUIRE(words[1] == expected);
    REQUIRE(ASK(cl_bool, clGetDeviceInfo, session.device, CL_DEVICE_HOST_UNIFIED_MEMORY) == (spy.copies == 0));
}

static void buffers_move_between_the_gpu_and_the_cpu(void)
{
    cl_device_id devices[2] = {(session = open_session()).device};
    OK(clGetDeviceIDs(own_platform(), CL_DEVICE_TYPE_CPU, 1, &devices[1], NULL));
    session.context = MAKE(clCreateContext, NULL, 2, devices, NULL, NULL);
    cl_command_queue queues[2];
    EACH(i, 2) queues[i] = MAKE(clCreateCommandQueue, session.context, devices[i], 0);
    session.queue = queues[0];
    kernel = step_kernel(), buffer = counting_buffer(), expected = 1;
    cl_event last = NULL;
    EACH(turn, 8) last = step_on(queues[turn % 2], turn, last);
    OK(clWaitForEvents(1, &last));
    REQUIRE(word_at(buffer, 1) == expected);
}

static void small_buffers_share_allocations_but_no_bytes(void)
{
    enum { BUFFERS = 600, GUARD_WORDS = 256 };
    session = open_session();
    cl_kernel slip = kernel_of("kernel void slip(global uint *x, long words) {"
                               "    long i = get_global_id(0);"
                               "    x[-1 - i] = 0xbad, x[words + i] = 0xbad;"
                               "}", "slip");
    cl_mem buffers[BUFFERS];
    EACH(i, BUFFERS) {
        const cl_long words = 1 + i * 5;
        buffers[i] = MAKE(clCreateBuffer, session.context, 0, 4 * words, NULL);
        SET(slip, 0, buffers[i]);
        SET(slip, 1, words);
        launch(slip, GUARD_WORDS);
    }
    EACH(i, BUFFERS) REQUIRE(word_at(buffers[i], 0) == 0 && word_at(buffers[i], i * 5) == 0);
    REQUIRE(spy.allocations < 10);
}

static void no_context_sees_what_another_released(void)
{
    enum { SECRET = 0x5ec2e7 };
    const Session first = open_session(), second = open_session();
    for (size_t words = 1000; words < 20000000; words *= 25) {
        session = first;
        cl_mem secret = MAKE(clCreateBuffer, session.context, 0, 4 * words, NULL);
        OK(clEnqueueFillBuffer(session.queue, secret, &(cl_uint){SECRET}, 4, 0, 4 * words, NO_EVENTS));
        OK(clFinish(session.queue));
        OK(clReleaseMemObject(secret));
        session = second;
        const cl_uint *found = content_of(MAKE(clCreateBuffer, session.context, 0, 4 * words, NULL), 4 * words);
        EACH(i, words) REQUIRE(found[i] != SECRET);
    }
}

static void too_much_memory_is_an_error(void)
{
    set_up();
    const cl_ulong largest = ASK(cl_ulong, clGetDeviceInfo, session.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    const cl_ulong all = ASK(cl_ulong, clGetDeviceInfo, session.device, CL_DEVICE_GLOBAL_MEM_SIZE);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, session.context, 0, largest + 1, NULL);
    cl_mem held[256];
    cl_int status = CL_SUCCESS;
    size_t count = 0;
    while (status == CL_SUCCESS && count < COUNT(held))
        if ((held[count] = clCreateBuffer(session.context, 0, largest, NULL, &status)))
            count++;
    REQUIRE(status == CL_MEM_OBJECT_ALLOCATION_FAILURE && count > 0 && count * largest <= all);
    EACH(i, count) OK(clReleaseMemObject(held[i]));

    spy.failing_allocations = 100;
    REFUSED(CL_MEM_OBJECT_ALLOCATION_FAILURE, clCreateBuffer, session.context, 0, 50 << 20, NULL);
    spy.failing_allocations = 0;
    MAKE(clCreateBuffer, session.context, 0, largest, NULL);
    steps(2);
    REQUIRE(word_at(buffer, 1) == expected);
}

/* The texture lies over the pixels, so it sees each kind of write to them. */
static void the_texture_units_filter_the_latest_pixels(void)
{
    enum { WIDTH = 37, HEIGHT = 9 };
    /* A software driver gets no textures. */
    setenv("SPY_GPU", "discrete", 1);
    session = open_session();
    const char *source = "kernel void sample(global float *out, read_only image2d_t image) {"
                         "    const sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;"
                         "    int x = get_global_id(0);"
                         "    out[x] = read_imagef(image, linear, (float2)(x + 1, 4)).y;"
                         "}"
                         "kernel void paint(write_only image2d_t image) {"
                         "    int x = get_global_id(0);"
                         "    for (int y = 0; y < 9; y++) write_imagef(image, (int2)(x, y), (float4)(0, x * y, 0, 0));"
                         "}";
    cl_kernel sample = kernel_of(source, "sample"), paint = kernel_of(source, "paint");
    static float pixels[HEIGHT][WIDTH][2];
    EACH(y, HEIGHT) EACH(x, WIDTH) pixels[y][x][1] = x + 100 * y;
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    const cl_image_format format = {CL_RG, CL_FLOAT};
    cl_mem image = MAKE(clCreateImage, session.context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels);
    cl_mem out = zeroed_buffer(4 * WIDTH);
    SET(sample, 0, out);
    SET(sample, 1, image);
    SET(paint, 0, image);
    EACH(turn, 3) {
        if (turn == 1)
            launch(paint, WIDTH);
        if (turn == 2)
            OK(clEnqueueFillImage(session.queue, image, (float[4]){0, 7}, TRIPLE(0), TRIPLE(WIDTH, HEIGHT, 1), NO_EVENTS));
        launch(sample, WIDTH - 1);
        const float *got = content_of(out, 4 * WIDTH);
        EACH(x, WIDTH - 1) REQUIRE(fabsf(got[x] - (float[]){x + 350.5f, (x + 0.5f) * 3.5f, 7}[turn]) < 0.01f);
    }
    REQUIRE(spy.textures == 1);
}

SCENES(SCENE(fills_of_any_pattern_and_place), SCENE(large_rectangles), SCENE(only_a_discrete_gpu_copies_for_a_map),
       SCENE(buffers_move_between_the_gpu_and_the_cpu), SCENE(small_buffers_share_allocations_but_no_bytes),
       SCENE(no_context_sees_what_another_released), SCENE(too_much_memory_is_an_error),
       SCENE(the_texture_units_filter_the_latest_pixels))
