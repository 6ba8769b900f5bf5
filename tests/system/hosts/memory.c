/* Buffers, images and shared virtual memory, from the host. */
#include "api.h"
#include "isolation.h"

static void rectangles(void)
{
    session = open_session();
    cl_mem from = counting_buffer(), to = counting_buffer();
    const size_t *box = TRIPLE(3 * 4, 2, 2);
    cl_uint got[2][2][3];
    OK(clEnqueueCopyBufferRect(session.queue, from, to, TRIPLE(4, 2, 3), TRIPLE(8, 1, 1), box, 40, 400, 32, 128,
                               NO_EVENTS));
    OK(clEnqueueReadBufferRect(session.queue, to, CL_TRUE, TRIPLE(8, 1, 1), TRIPLE(0), box, 32, 128, 0, 0, got,
                               NO_EVENTS));
    EACH(z, 2) EACH(y, 2) EACH(x, 3) REQUIRE(got[z][y][x] == (z + 3) * 100 + (y + 2) * 10 + x + 1);
    REQUIRE(word_at(to, 41) == 41 && word_at(to, 45) == 45);

    OK(clEnqueueWriteBufferRect(session.queue, to, CL_TRUE, TRIPLE(0), TRIPLE(4, 1, 1), TRIPLE(8, 1, 1), 0, 0, 12, 24,
                                got, NO_EVENTS));
    REQUIRE(word_at(to, 0) == 432 && word_at(to, 1) == 433 && word_at(to, 2) == 2);

    /* Rows that interleave do not overlap. */
    OK(clEnqueueCopyBufferRect(session.queue, from, from, TRIPLE(0), TRIPLE(12), box, 24, 48, 24, 48, NO_EVENTS));
    REQUIRE(word_at(from, 9) == 6);
    EXPECT(CL_MEM_COPY_OVERLAP,
           clEnqueueCopyBufferRect(session.queue, from, from, TRIPLE(0), TRIPLE(16), box, 24, 48, 24, 48, NO_EVENTS));
}

static void sub_buffers_and_maps(void)
{
    session = open_session();
    cl_mem whole = counting_buffer();
    cl_buffer_region region = {128, 256}, crooked = {4, 4};
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &crooked);
    cl_mem part = MAKE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
    REQUIRE(ASK(size_t, clGetMemObjectInfo, part, CL_MEM_OFFSET) == 128);
    REQUIRE(ASK(cl_mem, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT) == whole);

    cl_uint *mapped = MAKE(clEnqueueMapBuffer, session.queue, part, CL_TRUE, CL_MAP_WRITE, 8, 8, NO_EVENTS);
    REQUIRE(mapped[0] == 34 && ASK(cl_uint, clGetMemObjectInfo, part, CL_MEM_MAP_COUNT) == 1);
    mapped[1] = 7;
    OK(clEnqueueUnmapMemObject(session.queue, part, mapped, NO_EVENTS));
    cl_kernel kernel = step_kernel();
    set_step(kernel, part, 1);
    launch(kernel, 64);
    REQUIRE(word_at(whole, 31) == 31 && word_at(whole, 35) == 22 && word_at(whole, 96) == 96);
    OK(clReleaseMemObject(whole));
    REQUIRE(word_at(part, 0) == 97);
}

static void host_pointers(void)
{
    session = open_session();
    static cl_uint data[ITEMS + 1];
    count_up(data + 1);
    cl_mem buffer = MAKE(clCreateBuffer, session.context, CL_MEM_USE_HOST_PTR, ITEMS * 4, data + 1);
    cl_kernel kernel = step_kernel();
    set_step(kernel, buffer, 2);
    launch(kernel, ITEMS);
    OK(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, ITEMS * 4, data + 1, NO_EVENTS));
    EACH(i, ITEMS) REQUIRE(data[i + 1] == i * 3 + 2);
    REQUIRE(MAKE(clEnqueueMapBuffer, session.queue, buffer, CL_TRUE, CL_MAP_READ, 8, 4, NO_EVENTS) == data + 3);

    /* The pointer is aligned to four bytes, and the kernel's type to 64. */
    kernel = kernel_of("kernel void wide(global uint16 *x) { x[get_global_id(0)] += 1; }", "wide");
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    launch(kernel, ITEMS / 16);
    REQUIRE(word_at(buffer, 20) == 63);
}

static const cl_image_format words = {CL_R, CL_UNSIGNED_INT32};

static void image_transfers(void)
{
    static const struct {
        cl_mem_object_type type;
        size_t size[3];
    } shapes[] = {
        {CL_MEM_OBJECT_IMAGE1D, {7, 1, 1}},
        {CL_MEM_OBJECT_IMAGE1D_ARRAY, {7, 5, 1}},
        {CL_MEM_OBJECT_IMAGE2D, {7, 5, 1}},
        {CL_MEM_OBJECT_IMAGE2D_ARRAY, {7, 5, 3}},
        {CL_MEM_OBJECT_IMAGE3D, {7, 5, 3}},
    };
    session = open_session();
    cl_mem source = counting_buffer();
    EACH(shape, COUNT(shapes)) {
        const size_t *size = shapes[shape].size, *last = TRIPLE(size[0] - 1, size[1] - 1, size[2] - 1);
        size_t count = size[0] * size[1] * size[2], row, slice;
        int is_row_array = shapes[shape].type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
        cl_image_desc description = {.image_type = shapes[shape].type, .image_width = size[0], .image_height = size[1],
                                     .image_depth = size[2], .image_array_size = size[is_row_array ? 1 : 2]};
        cl_mem first = MAKE(clCreateImage, session.context, 0, &words, &description, NULL);
        cl_mem second = MAKE(clCreateImage, session.context, 0, &words, &description, NULL);
        cl_mem target = counting_buffer();
        cl_uint got[ITEMS], mark = 9999;
        OK(clEnqueueCopyBufferToImage(session.queue, source, first, 40, TRIPLE(0), size, NO_EVENTS));
        OK(clEnqueueWriteImage(session.queue, first, CL_TRUE, last, TRIPLE(1, 1, 1), 0, 0, &mark, NO_EVENTS));
        OK(clEnqueueCopyImage(session.queue, first, second, TRIPLE(0), TRIPLE(0), size, NO_EVENTS));
        OK(clEnqueueReadImage(session.queue, second, CL_TRUE, TRIPLE(0), size, 0, 0, got, NO_EVENTS));
        EACH(i, count) REQUIRE(got[i] == (i == count - 1 ? mark : i + 10));
        OK(clEnqueueCopyImageToBuffer(session.queue, second, target, last, TRIPLE(1, 1, 1), 4, NO_EVENTS));
        REQUIRE(word_at(target, 1) == mark && word_at(target, 2) == 2);

        char *mapped = MAKE(clEnqueueMapImage, session.queue, second, CL_TRUE, CL_MAP_READ, TRIPLE(0), size, &row,
                            &slice, NO_EVENTS);
        REQUIRE(*(cl_uint *)(mapped + last[0] * 4 + last[1] * (is_row_array ? slice : row) + last[2] * slice) == mark);
        EXPECT(CL_INVALID_VALUE, clEnqueueReadImage(session.queue, first, CL_TRUE, last, size, 0, 0, got, NO_EVENTS));
    }
}

static void image_fills(void)
{
    static const struct {
        cl_image_format format;
        cl_uint pixel;
    } cases[] = {
        {{CL_RGBA, CL_UNORM_INT8}, 0xff004080},
        {{CL_BGRA, CL_UNORM_INT8}, 0xff804000},
        {{CL_sRGBA, CL_UNORM_INT8}, 0xff0089bc},
        {{CL_RG, CL_HALF_FLOAT}, 0x34003800},
        {{CL_RGBA, CL_SNORM_INT8}, 0x7f812040},
        {{CL_A, CL_FLOAT}, 0x40000000},
    };
    const float colour[] = {0.5f, 0.25f, -1, 2};
    session = open_session();
    EACH(i, COUNT(cases)) {
        cl_uint pixels[4] = {0};
        cl_mem image = MAKE(clCreateImage2D, session.context, CL_MEM_COPY_HOST_PTR, &cases[i].format, 2, 2, 0, pixels);
        OK(clEnqueueFillImage(session.queue, image, colour, TRIPLE(1), TRIPLE(1, 2, 1), NO_EVENTS));
        OK(clEnqueueReadImage(session.queue, image, CL_TRUE, TRIPLE(0), TRIPLE(2, 2, 1), 0, 0, pixels, NO_EVENTS));
        EACH(at, 4) REQUIRE(pixels[at] == (at % 2 ? cases[i].pixel : 0));
    }
}

static void images_from_buffers(void)
{
    session = open_session();
    cl_mem buffer = counting_buffer();
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 5, .image_height = 4,
                                 .image_row_pitch = 40, .buffer = buffer};
    cl_mem image = MAKE(clCreateImage, session.context, 0, &words, &description, NULL);
    cl_kernel kernel = kernel_of("kernel void pick(read_write image2d_t image) {"
                                 "    write_imageui(image, (int2)(1, 1), read_imageui(image, (int2)(4, 3)));"
                                 "}", "pick");
    OK(clSetKernelArg(kernel, 0, sizeof image, &image));
    launch(kernel, 1);
    REQUIRE(word_at(buffer, 11) == 34);
    description.image_height = ITEMS;
    REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage, session.context, 0, &words, &description, NULL);
}

static char story[8];

static void memory_ended(cl_mem memory, void *letter) { (void)memory, strcat(story, letter); }
static void context_ended(cl_context context, void *letter) { (void)context, strcat(story, letter); }

static void destructors(void)
{
    session = open_session();
    cl_mem buffer = counting_buffer();
    cl_event gate = MAKE(clCreateUserEvent, session.context);
    OK(clSetMemObjectDestructorCallback(buffer, memory_ended, "a"));
    OK(clSetMemObjectDestructorCallback(buffer, memory_ended, "b"));
    OK(clSetContextDestructorCallback(session.context, context_ended, "c"));
    OK(clEnqueueFillBuffer(session.queue, buffer, "", 1, 0, 4, 1, &gate, NULL));
    OK(clReleaseMemObject(buffer));
    REQUIRE(!strcmp(story, ""));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(session.queue));
    REQUIRE(!strcmp(story, "ba"));
    OK(clReleaseEvent(gate));
    close_session(session);
    REQUIRE(!strcmp(story, "bac"));
}

static void shared_virtual_memory(void)
{
    session = open_session();
    cl_uint *shared = clSVMAlloc(session.context, CL_MEM_READ_WRITE, ITEMS * 4, 4096), own[GROUP], five = 5;
    REQUIRE(shared && (size_t)shared % 4096 == 0 && !clSVMAlloc(session.context, 0, 4, 3));
    cl_kernel kernel = step_kernel();
    set_step(kernel, NULL, 1);
    OK(clEnqueueSVMMemFill(session.queue, shared, &five, sizeof five, ITEMS * 4, NO_EVENTS));
    OK(clSetKernelArgSVMPointer(kernel, 0, shared + 1));
    launch(kernel, 2);
    OK(clEnqueueSVMMemcpy(session.queue, CL_FALSE, own, shared, sizeof own, NO_EVENTS));
    OK(clSetKernelArgSVMPointer(kernel, 0, own));
    launch(kernel, 2);
    OK(clEnqueueSVMMap(session.queue, CL_TRUE, CL_MAP_READ, shared, 16, NO_EVENTS));
    REQUIRE(shared[0] == 5 && shared[2] == 16 && own[0] == 16 && own[1] == 49 && own[2] == 16);
    OK(clEnqueueSVMUnmap(session.queue, shared, NO_EVENTS));
    EXPECT(CL_MEM_COPY_OVERLAP, clEnqueueSVMMemcpy(session.queue, CL_TRUE, shared, shared + 1, 8, NO_EVENTS));
    OK(clEnqueueSVMFree(session.queue, 1, (void **)&shared, NULL, NULL, NO_EVENTS));
    OK(clFinish(session.queue));
}

static void slips(void) { check_slips(open_session); }
static void released_data(void) { check_released_data(open_session); }

static void pointer_arguments(void)
{
    setenv("FERROCL_TIER", "full", 1);
    check_pointer_arguments(open_session);
}

static void program_variables(void) { check_program_variables(open_session); }

static void enqueued_blocks_share_the_variables(void)
{
    session = open_session();
    const cl_queue_properties on_device[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 0};
    MAKE(clCreateCommandQueueWithProperties, session.context, session.device, on_device);
    cl_kernel kernel = kernel_of("global uint total = 5; kernel void k(global uint *x) { total *= 2; "
                                 "enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), "
                                 "^{ *x = ++total; }); }", "k");
    cl_mem buffer = counting_buffer();
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    launch(kernel, 1);
    launch(kernel, 1);
    REQUIRE(word_at(buffer, 0) == 23);
}

SCENES(SCENE(rectangles), SCENE(sub_buffers_and_maps), SCENE(host_pointers), SCENE(image_transfers), SCENE(image_fills),
       SCENE(images_from_buffers), SCENE(destructors), SCENE(shared_virtual_memory), SCENE(slips),
       SCENE(released_data), SCENE(pointer_arguments), SCENE(program_variables),
       SCENE(enqueued_blocks_share_the_variables))
