/* What a wrapped device carries through. These scenes suit any driver, also on another machine. */
#include "wrap.h"

#include <time.h>

static void a_buffer_passes_through_every_device(void)
{
    open_all();
    cl_kernel kernel = step_kernel();
    cl_mem buffer = counting_buffer();
    cl_uint expected[ITEMS], found[ITEMS];
    cl_event last = NULL;
    count_up(expected);
    /* Every ordered pair of devices hands the buffer over, with only an event between them. */
    EACH(turn, 2 * device_count * device_count) {
        cl_uint pair = turn / 2, device = turn % 2 ? pair % device_count : pair / device_count;
        cl_event before = last;
        set_step(kernel, buffer, turn);
        OK(clEnqueueNDRangeKernel(queues[device], kernel, 1, NULL, TRIPLE(ITEMS), NULL, !!before,
                                  before ? &before : NULL, &last));
        OK(clFlush(queues[device]));
        EACH(i, ITEMS) expected[i] = expected[i] * 3 + turn;
    }
    OK(clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, sizeof found, found, 1, &last, NULL));
    REQUIRE(!memcmp(found, expected, sizeof found));
    printf("%u devices\n", device_count);
}

typedef struct {
    cl_char tag;
    cl_long wide;
    cl_short three[3];
} Record;

static const char arguments_source[] =
    "typedef struct { char tag; long wide; short three[3]; } Record;"
    "typedef ushort Count;"
    "kernel void k(char small, Record record, global long *out, local char *odd, float3 point, local long *even,"
    "              global int *absent, constant uint *table, Count count) {"
    "    odd[2] = small;"
    "    even[0] = record.wide;"
    "    barrier(CLK_LOCAL_MEM_FENCE);"
    "    out[0] = odd[2] + record.tag, out[1] = even[0], out[2] = record.three[2], out[3] = point.z;"
    "    out[4] = absent == 0, out[5] = table[1], out[6] = count;"
    "}";

static void take_all_kinds(cl_command_queue *on, size_t count)
{
    const size_t origin = 2 * part_alignment();
    cl_kernel kernel = kernel_of(arguments_source, "k");
    cl_mem whole = counting_buffer(), out = part_of(whole, origin, 56);
    /* The table is the start of a buffer that may be too large to be constant. */
    cl_mem large = MAKE(clCreateBuffer, session.context, 0, 4 << 20, NULL), table = part_of(large, 0, 8);
    OK(clEnqueueWriteBuffer(session.queue, table, CL_TRUE, 4, 4, &(cl_uint){77}, NO_EVENTS));
    EXPECT(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 0, 4, &(cl_int){0}));
    EXPECT(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 1, 1 << 20, calloc(1, 1 << 20)));
    EACH(turn, count) {
        Record record = {5, (cl_long)1 << 40, {1, 2, (cl_short)turn}};
        cl_float3 point = {{1, 2, 3}};
        SET(kernel, 0, (cl_char){-2});
        SET(kernel, 1, record);
        SET(kernel, 2, out);
        SET(kernel, 4, point);
        SET(kernel, 6, (cl_mem){NULL});
        SET(kernel, 7, table);
        SET(kernel, 8, (cl_ushort){60000});
        OK(clSetKernelArg(kernel, 3, 3, NULL));
        OK(clSetKernelArg(kernel, 5, 8, NULL));
        cl_long found[7], expected[] = {3, record.wide, turn, 3, 1, 77, 60000};
        OK(clEnqueueTask(on[turn], kernel, NO_EVENTS));
        OK(clEnqueueReadBuffer(on[turn], whole, CL_TRUE, origin, sizeof found, found, NO_EVENTS));
        REQUIRE(!memcmp(found, expected, sizeof found));
    }
    REQUIRE(word_at(whole, origin / 4 - 1) == origin / 4 - 1 && word_at(whole, origin / 4 + 14) == origin / 4 + 14);
    char text[16];
    OK(clGetKernelArgInfo(kernel, 7, CL_KERNEL_ARG_NAME, sizeof text, text, NULL));
    REQUIRE(!strcmp(text, "table"));
    OK(clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    REQUIRE(!strcmp(text, "Record"));
}

static void arguments_of_every_kind(void)
{
    session = open_session();
    take_all_kinds(&session.queue, 1);
    /* One kernel object now serves compilers that lay its arguments out differently. */
    open_all();
    take_all_kinds(queues, device_count);
}

static cl_int load(cl_device_id device, size_t size, const unsigned char *binary, cl_program *program)
{
    cl_int status;
    *program = clCreateProgramWithBinary(session.context, 1, &device, &size, &binary, NULL, &status);
    return status;
}

static void add_seven_with(cl_program program)
{
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    cl_mem buffer = counting_buffer();
    SET(kernel, 0, buffer);
    launch(kernel, 4);
    REQUIRE(word_at(buffer, 3) == 10 && word_at(buffer, 4) == 4);
}

static void binaries_load_on_their_own_device_only(void)
{
    open_all();
    cl_program program = program_of("kernel void k(global uint *x) { x[get_global_id(0)] += BY; }");
    OK(clBuildProgram(program, 0, NULL, "-DBY=7", NULL, NULL));
    size_t sizes[MOST_DEVICES], cpu = device_count - 1;
    unsigned char *binaries[MOST_DEVICES];
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    EACH(i, device_count) binaries[i] = malloc(sizes[i]);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
    OK(clReleaseProgram(program));
    EXPECT(CL_INVALID_BINARY, load(devices[cpu], sizes[0], binaries[0], &program));
    EXPECT(CL_INVALID_BINARY, load(devices[0], sizes[cpu], binaries[cpu], &program));
    REQUIRE(strstr(heard, "another device's compiler"));
    EACH(again, 2) {
        OK(load(devices[0], sizes[0], binaries[0], &program));
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        add_seven_with(program);
    }
}

static void objects_and_libraries_link(void)
{
    session = open_session();
    const char *name = "by.h";
    cl_program header = program_of("#define BY 7\nuint by(void);");
    cl_program parts[] = {
        program_of("#include \"by.h\"\nkernel void k(global uint *x) { x[get_global_id(0)] += by(); }"),
        program_of("#include \"by.h\"\nuint by(void) { return BY; }"),
    };
    EACH(i, 2) OK(clCompileProgram(parts[i], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    add_seven_with(MAKE(clLinkProgram, session.context, 0, NULL, NULL, 2, parts, NULL, NULL));
    parts[1] = MAKE(clLinkProgram, session.context, 0, NULL, "-create-library", 1, &parts[1], NULL, NULL);
    REQUIRE(ASK(cl_uint, clGetProgramBuildInfo, parts[1], session.device, CL_PROGRAM_BINARY_TYPE) ==
            CL_PROGRAM_BINARY_TYPE_LIBRARY);
    add_seven_with(MAKE(clLinkProgram, session.context, 0, NULL, " ", 2, parts, NULL, NULL));
}

static void the_drivers_log_is_passed_on(void)
{
    session = open_session();
    char log[4096];
    cl_program program = program_of("kernel void k(global int *x) { *x = no_such_name; }");
    EXPECT(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    OK(clGetProgramBuildInfo(program, session.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    REQUIRE(strstr(log, "no_such_name"));
}

static void kernels_print(void)
{
    session = open_session();
    cl_kernel kernel = kernel_of("kernel void k(int x) { printf(\"%d from a kernel\\n\", x); }", "k");
    SET(kernel, 0, (cl_int){42});
    launch(kernel, 1);
    OK(clFinish(session.queue));
    fflush(stdout);
    puts("after it");
}

static cl_ulong host_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ul + time.tv_nsec;
}

static void profiles_are_on_the_hosts_clock(void)
{
    enum { SLACK = 1000000 };
    session = open_session();
    session.queue = MAKE(clCreateCommandQueue, session.context, session.device, CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = step_kernel();
    cl_mem buffer = counting_buffer();
    cl_event events[6];
    set_step(kernel, buffer, 1);
    cl_ulong earliest = host_time();
    /* Commands that are not timed come before and between those that are. */
    EACH(i, COUNT(events)) {
        launch(kernel, ITEMS);
        if (i == 2)
            OK(clEnqueueMarker(session.queue, &events[i]));
        else
            OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, TRIPLE(ITEMS), NULL, 0, NULL, &events[i]));
    }
    /* Eleven steps of x * 3 + 1, from zero. */
    REQUIRE(word_at(buffer, 0) == 88573);
    EACH(i, COUNT(events)) {
        cl_ulong start = ASK(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_START);
        cl_ulong end = ASK(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_END);
        REQUIRE(earliest <= start + SLACK && start + (i != 2) <= end && end <= host_time() + SLACK);
        earliest = end;
    }
}

/* Images with padded rows lie in parts of one buffer, and a third overlaps both. Random commands on any device use them
 * and the buffer, and must agree with a model. */
static void images_agree_with_their_buffer(void)
{
    enum { WIDTH = 6, HEIGHT = 4, PITCH = 8, STEPS = 400 };
    open_all();
    const size_t *sides = TRIPLE(WIDTH, HEIGHT, 1), gap = part_alignment() / 4;
    const size_t starts[] = {0, gap, 0}, pitches[] = {PITCH, WIDTH, gap / 2}, span = 2 * gap;
    cl_command_queue all[] = {queues[0], MAKE(clCreateCommandQueue, session.context, devices[0], 0), queues[0],
                              queues[device_count - 1]};
    cl_kernel mirror = mirror_kernel(), step = step_kernel();
    cl_mem buffer = counting_buffer(), images[3];
    cl_uint model[ITEMS], found[ITEMS];
    cl_event last;
    count_up(model);
    OK(clEnqueueMarker(queues[0], &last));
    srand(1);
    EACH(turn, STEPS) {
        /* An image may go while it alone has the newest pixels. */
        EACH(i, 3) {
            if (turn > 0 && rand() % 16)
                continue;
            if (turn > 0)
                OK(clReleaseMemObject(images[i]));
            cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT,
                                   .image_row_pitch = 4 * pitches[i], .buffer = part_of(buffer, 4 * starts[i],
                                                                                        4 * span)};
            images[i] = MAKE(clCreateImage, session.context, 0, &words, &shape, NULL);
            OK(clReleaseMemObject(shape.buffer));
        }
        cl_command_queue queue = all[rand() % COUNT(all)];
        cl_event before = last;
        size_t from = rand() % 2, to = 1 - from, any = rand() % 3;
#define PIXEL(image, x, y) model[starts[image] + (y) * pitches[image] + (x)]
        switch (rand() % 6) {
        case 0:
            set_step(step, buffer, turn);
            OK(clEnqueueNDRangeKernel(queue, step, 1, NULL, TRIPLE(span), NULL, 1, &before, &last));
            EACH(i, span) model[i] = model[i] * 3 + turn;
            break;
        case 1:
            OK(clEnqueueFillImage(queue, images[any], (cl_uint[4]){turn & 255}, TRIPLE(1, 1), TRIPLE(2, 3, 1), 1,
                                  &before,
                                  &last));
            EACH(y, 3) EACH(x, 2) PIXEL(any, x + 1, y + 1) = turn & 255;
            break;
        case 2:
            OK(clEnqueueReadImage(queue, images[any], CL_TRUE, TRIPLE(0), sides, 0, 0, found, 1, &before, &last));
            EACH(y, HEIGHT) EACH(x, WIDTH) REQUIRE(found[y * WIDTH + x] == PIXEL(any, x, y));
            break;
        default:
            mirror_on(queue, mirror, images[from], images[to], turn, sides, before, &last);
            EACH(y, HEIGHT) EACH(x, WIDTH) PIXEL(to, x, y) = mirrored(PIXEL(from, WIDTH - 1 - x, y), turn);
        }
        OK(clFlush(queue));
    }
    OK(clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, sizeof found, found, 1, &last, NULL));
    REQUIRE(!memcmp(found, model, sizeof found));
}

/* The pitches are the program's, and the slice pitch is no multiple of the row pitch. */
static void images_of_every_shape(void)
{
    session = open_session();
    cl_kernel kernel = kernel_of(
        "kernel void k(global uint *out, image1d_t a, image1d_buffer_t b, image1d_array_t c, image2d_array_t d,"
        "              image3d_t e) {"
        "    out[0] = read_imageui(a, 2).x, out[1] = read_imageui(b, 2).x, out[2] = read_imageui(c, (int2)(2, 1)).x;"
        "    out[3] = read_imageui(d, (int4)(2, 1, 1, 0)).x, out[4] = read_imageui(e, (int4)(2, 1, 1, 0)).x;"
        "}", "k");
    static cl_uint pixels[ITEMS];
    count_up(pixels);
    cl_mem out = counting_buffer();
    const cl_mem_object_type types[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_BUFFER,
                                        CL_MEM_OBJECT_IMAGE1D_ARRAY,
                                        CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D};
    SET(kernel, 0, out);
    EACH(i, COUNT(types)) {
        int has_buffer = types[i] == CL_MEM_OBJECT_IMAGE1D_BUFFER;
        cl_image_desc shape = {.image_type = types[i], .image_width = 3, .image_height = 2, .image_depth = 2,
                               .image_array_size = 2, .image_row_pitch = has_buffer ? 0 : 16,
                               .image_slice_pitch = i < 2 ? 0 : 44, .buffer = has_buffer ? counting_buffer() : NULL};
        cl_mem image = MAKE(clCreateImage, session.context, has_buffer ? 0 : CL_MEM_USE_HOST_PTR, &words, &shape,
                            has_buffer ? NULL : pixels);
        SET(kernel, i + 1, image);
    }
    launch(kernel, 1);
    const cl_uint expected[] = {2, 2, 13, 17, 17};
    EACH(i, COUNT(expected)) REQUIRE(word_at(out, i) == expected[i]);
}

static void a_kernel_writes_the_layers_of_a_1d_array(void)
{
    session = open_session();
    cl_kernel kernel = kernel_of("kernel void k(write_only image1d_array_t image) {"
                                 "    for (int i = 0; i < 6; i++) write_imageui(image, (int2)(i % 3, i / 3), 10 + i);"
                                 "}", "k");
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D_ARRAY, .image_width = 3, .image_array_size = 2};
    cl_mem image = MAKE(clCreateImage, session.context, 0, &words, &shape, NULL);
    SET(kernel, 0, image);
    launch(kernel, 1);
    cl_uint pixels[6];
    OK(clEnqueueReadImage(session.queue, image, CL_TRUE, TRIPLE(0), TRIPLE(3, 2, 1), 0, 0, pixels, NO_EVENTS));
    EACH(i, COUNT(pixels)) REQUIRE(pixels[i] == (10 + i) * 0x01010101);
}

static void it_advertises_only_what_it_carries(void)
{
    session = open_session();
    static char text[1 << 14];
    OK(clGetDeviceInfo(session.device, CL_DEVICE_EXTENSIONS, sizeof text, text, NULL));
    REQUIRE(strstr(text, "cl_khr_global_int32_base_atomics") && strstr(text, "cl_khr_command_buffer"));
    const char *absent[] = {"cl_pocl", "cl_khr_spir ", "unified_shared", "device_address", "global_variable_access",
                            "suggested_local", "cl_nv_create_buffer", "external_memory"};
    EACH(i, COUNT(absent)) REQUIRE(!strstr(text, absent[i]));
    OK(clGetDeviceInfo(session.device, CL_DEVICE_VERSION, sizeof text, text, NULL));
    REQUIRE(!strncmp(text, "OpenCL 3.0 ", 11));
    REQUIRE(!ASK(cl_bitfield, clGetDeviceInfo, session.device, CL_DEVICE_SVM_CAPABILITIES));
    REQUIRE(!ASK(cl_bool, clGetDeviceInfo, session.device, CL_DEVICE_PIPE_SUPPORT));
    REQUIRE(ASK(cl_bitfield, clGetDeviceInfo, session.device, CL_DEVICE_EXECUTION_CAPABILITIES) == CL_EXEC_KERNEL);
    REQUIRE(!clSVMAlloc(session.context, 0, 64, 0));
}

/* What the host is told of sub-groups is what the kernel finds, or else the device has none. */
static void sub_groups_are_the_drivers(void)
{
    session = open_session();
    int has_them = ASK(cl_uint, clGetDeviceInfo, session.device, CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0;
    cl_kernel kernel = has_them ? kernel_of("kernel void k(global uint *x, uint unused) {"
                                            "    x[0] = get_max_sub_group_size(), x[1] = get_num_sub_groups();"
                                            "}", "k")
                                : step_kernel();
    const size_t *sides = TRIPLE(16, 4);
    const cl_uint queries[] = {CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE};
    if (!has_them) {
        EXPECT(CL_INVALID_OPERATION,
               clGetKernelSubGroupInfo(kernel, session.device, queries[0], 16, sides, 8, &(size_t){0},
                                                             NULL));
        return;
    }
    cl_mem buffer = counting_buffer();
    set_step(kernel, buffer, 0);
    OK(clEnqueueNDRangeKernel(session.queue, kernel, 2, NULL, sides, sides, NO_EVENTS));
    EACH(i, 2) {
        size_t told = ASK(size_t, clGetKernelSubGroupInfo, kernel, session.device, queries[i], 16, sides);
        REQUIRE(word_at(buffer, i) == told);
    }
}

SCENES(SCENE(a_buffer_passes_through_every_device), SCENE(arguments_of_every_kind),
       SCENE(binaries_load_on_their_own_device_only), SCENE(objects_and_libraries_link),
       SCENE(the_drivers_log_is_passed_on), SCENE(kernels_print), SCENE(profiles_are_on_the_hosts_clock),
       SCENE(images_agree_with_their_buffer), SCENE(images_of_every_shape), SCENE(it_advertises_only_what_it_carries),
       SCENE(a_kernel_writes_the_layers_of_a_1d_array), SCENE(sub_groups_are_the_drivers))
