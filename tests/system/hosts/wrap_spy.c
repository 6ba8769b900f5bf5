/* What the wrapped driver is asked, and what its faults do. These scenes replace functions in its dispatch table. */
#include "wrap.h"

#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

static struct _cl_icd_dispatch *table, real;

#define REPLACE(name, function) (table->name = (void *)function)
#define REAL(name) ((__typeof__(&name))real.name)

static void spy_on_driver(void)
{
    enum { SLOTS_OF_VERSION_3 = 149 };
    void *library = dlopen(getenv("FERROCL_WRAP"), RTLD_NOW);
    REQUIRE(library);
    void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    __typeof__(&clGetPlatformIDs) list = find("clIcdGetPlatformIDsKHR");
    cl_platform_id platform;
    OK(list(1, &platform, NULL));
    table = *(void **)platform;
    memcpy(&real, table, SLOTS_OF_VERSION_3 * sizeof(void *));
    uintptr_t start = (uintptr_t)table & -(uintptr_t)getpagesize();
    REQUIRE(!mprotect((void *)start, (uintptr_t)table - start + SLOTS_OF_VERSION_3 * sizeof(void *),
                      PROT_READ | PROT_WRITE));
}

static int to_images, from_images, binaries, chosen_sizes;
static cl_int launch_code, fill_code;
/* How many more times an event is to tell of a failure. */
static int failed_statuses;

static cl_int count_to_image(cl_command_queue queue, cl_mem from, cl_mem to, size_t offset, const size_t *origin,
                             const size_t *region, cl_uint count, const cl_event *waits, cl_event *event)
{
    to_images++;
    return REAL(clEnqueueCopyBufferToImage)(queue, from, to, offset, origin, region, count, waits, event);
}

static cl_int count_from_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *origin,
                               const size_t *region, size_t offset, cl_uint count, const cl_event *waits,
                               cl_event *event)
{
    from_images++;
    return REAL(clEnqueueCopyImageToBuffer)(queue, from, to, origin, region, offset, count, waits, event);
}

static cl_int count_binaries(cl_program program, cl_uint name, size_t room, void *value, size_t *size)
{
    binaries += name == CL_PROGRAM_BINARY_SIZES;
    return REAL(clGetProgramInfo)(program, name, room, value, size);
}

static cl_int watch_launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                           const size_t *global, const size_t *local, cl_uint count, const cl_event *waits,
                           cl_event *event)
{
    chosen_sizes += local != NULL;
    return launch_code ?: REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, count, waits,
                                                       event);
}

static cl_int watch_fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset,
                         size_t size, cl_uint count, const cl_event *waits, cl_event *event)
{
    return fill_code ?: REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, count, waits,
                                                  event);
}

static cl_int watch_status(cl_event event, cl_uint name, size_t room, void *value, size_t *size)
{
    cl_int code = REAL(clGetEventInfo)(event, name, room, value, size);
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && failed_statuses > 0)
        failed_statuses--, *(cl_int *)value = -9999;
    return code;
}

static cl_kernel kernel;
static cl_mem buffer;

static void watch(void)
{
    spy_on_driver();
    REPLACE(clEnqueueCopyBufferToImage, count_to_image);
    REPLACE(clEnqueueCopyImageToBuffer, count_from_image);
    REPLACE(clGetProgramInfo, count_binaries);
    REPLACE(clEnqueueNDRangeKernel, watch_launch);
    REPLACE(clEnqueueFillBuffer, watch_fill);
    REPLACE(clGetEventInfo, watch_status);
    open_all();
    kernel = step_kernel();
    buffer = counting_buffer();
    set_step(kernel, buffer, 1);
}

static void the_driver_does_no_needless_work(void)
{
    watch();
    launch(kernel, ITEMS);
    REQUIRE(word_at(buffer, 1) == 4 && chosen_sizes == 0 && binaries == 0);

    cl_uint pixels[ITEMS];
    count_up(pixels);
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    cl_kernel mirror = mirror_kernel();
    cl_mem images[2];
    EACH(i, 2) images[i] = MAKE(clCreateImage, session.context, CL_MEM_COPY_HOST_PTR, &words, &shape, pixels);
    EACH(i, 10) mirror_on(session.queue, mirror, images[i % 2], images[1 - i % 2], 1, TRIPLE(8, 8), NULL, NULL);
    OK(clEnqueueReadImage(session.queue, images[0], CL_TRUE, TRIPLE(0), TRIPLE(8, 8, 1), 0, 0, pixels, NO_EVENTS));
    REQUIRE(pixels[9] == 19 && to_images == 2 && from_images == 1);
}

/* Refuses what NVIDIA's driver would pass to CUDA in vain. */
static cl_int read_strictly(cl_command_queue queue, cl_mem from, cl_bool blocks, const size_t *origin,
                            const size_t *host_origin, const size_t *region, size_t row, size_t slice, size_t host_row,
                            size_t host_slice, void *to, cl_uint count, const cl_event *waits, cl_event *event)
{
    if (origin[0] + region[0] > row || (slice && origin[1] + region[1] > slice / row))
        return CL_INVALID_VALUE;
    return REAL(clEnqueueReadBufferRect)(queue, from, blocks, origin, host_origin, region, row, slice, host_row,
                                         host_slice, to, count, waits, event);
}

static void rectangles_stay_within_their_pitches(void)
{
    enum { ROW = 7, SLICE = 4 * ROW };
    watch();
    REPLACE(clEnqueueReadBufferRect, read_strictly);
    const size_t *region = TRIPLE(4 * 5, 3, 2);
    cl_uint found[2][3][5];
    EACH(start, SLICE + 1) {
        OK(clEnqueueReadBufferRect(session.queue, buffer, CL_TRUE, TRIPLE(4 * start), TRIPLE(0), region, 4 * ROW,
                                   4 * SLICE, 0, 0, found, NO_EVENTS));
        EACH(z, 2) EACH(y, 3) EACH(x, 5) REQUIRE(found[z][y][x] == start + z * SLICE + y * ROW + x);
    }
}

static cl_int tell_of_a_small_cpu(cl_device_id device, cl_uint name, size_t room, void *value, size_t *size)
{
    cl_int code = REAL(clGetDeviceInfo)(device, name, room, value, size);
    if (value && name == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_CPU;
    if (value && (name == CL_DEVICE_GLOBAL_MEM_SIZE || name == CL_DEVICE_MAX_MEM_ALLOC_SIZE))
        *(cl_ulong *)value = 1 << 30;
    return code;
}

static void a_cpu_offers_no_more_memory_than_images_can_fill(void)
{
    spy_on_driver();
    REPLACE(clGetDeviceInfo, tell_of_a_small_cpu);
    session = open_session();
    REQUIRE(ASK(cl_ulong, clGetDeviceInfo, session.device, CL_DEVICE_GLOBAL_MEM_SIZE) == 1 << 29);
    REQUIRE(ASK(cl_ulong, clGetDeviceInfo, session.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE) == 1 << 29);
}

static int is_available(void)
{
    return ASK(cl_bool, clGetDeviceInfo, session.device, CL_DEVICE_AVAILABLE);
}

/* A launch fails, and so does the read behind it. */
static void expect_failure(const char *cause)
{
    cl_event event;
    cl_uint word;
    heard[0] = 0;
    OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, TRIPLE(1), NULL, 0, NULL, &event));
    EXPECT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
           clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS));
    REQUIRE(status_of(event) < 0 && strstr(heard, cause));
}

static void a_failure_is_reported_and_the_queue_goes_on(void)
{
    watch();
    launch(kernel, 2);
    OK(clFinish(session.queue));
    launch_code = CL_INVALID_WORK_GROUP_SIZE;
    expect_failure("clEnqueueNDRangeKernel gave error -54");
    launch_code = CL_SUCCESS;
    failed_statuses = 1;
    expect_failure("ended with error -9999");
    launch(kernel, 2);
    REQUIRE(is_available() && word_at(buffer, 1) == 13);
}

static void the_cpu_goes_on(void)
{
    session.queue = queues[device_count - 1];
    cl_mem fresh = counting_buffer();
    set_step(kernel, fresh, 1);
    launch(kernel, 2);
    REQUIRE(word_at(fresh, 1) == 4);
}

static void a_ruined_context_loses_the_device(void)
{
    cl_uint word;
    watch();
    launch(kernel, 2);
    OK(clFinish(session.queue));
    failed_statuses = 1;
    fill_code = CL_OUT_OF_RESOURCES;
    expect_failure("the device is lost");
    REQUIRE(!is_available());
    /* The host has an older copy, which must not pass for the result. */
    REQUIRE(clEnqueueReadBuffer(queues[device_count - 1], buffer, CL_TRUE, 4, 4, &word, NO_EVENTS) != CL_SUCCESS);
    the_cpu_goes_on();
}

static void a_child_does_not_call_the_driver(void)
{
    int status;
    watch();
    launch(kernel, 2);
    OK(clFinish(session.queue));
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_TO_HANG);
        memset(table, 0xff, 100 * sizeof(void *));
        launch(kernel, 2);
        REQUIRE(clFinish(session.queue) != CL_SUCCESS && strstr(heard, "fork") && !is_available());
        OK(clReleaseMemObject(buffer));
        the_cpu_goes_on();
        OK(clReleaseKernel(kernel));
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    REQUIRE(word_at(buffer, 1) == 4);
}

static void exit_with_work_in_flight(void)
{
    watch();
    launch(kernel, ITEMS);
    OK(clFinish(session.queue));
    EACH(i, 200) OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, TRIPLE(ITEMS), NULL, 0, NULL,
                                           &(cl_event){0}));
    OK(clFlush(session.queue));
}

static const char *version;
static cl_uint alignment_bits;

static cl_int disguise(cl_device_id device, cl_uint name, size_t room, void *value, size_t *size)
{
    cl_int code = REAL(clGetDeviceInfo)(device, name, room, value, size);
    if (value && name == CL_DEVICE_VERSION && version)
        strcpy(value, version);
    if (value && name == CL_DEVICE_MEM_BASE_ADDR_ALIGN && alignment_bits)
        *(cl_uint *)value = alignment_bits;
    return code;
}

static void a_driver_of_version_2_is_shown_as_1_2(void)
{
    char text[64];
    spy_on_driver();
    version = "OpenCL 2.0 x";
    REPLACE(clGetDeviceInfo, disguise);
    session = open_session();
    OK(clGetDeviceInfo(session.device, CL_DEVICE_VERSION, sizeof text, text, NULL));
    REQUIRE(!strcmp(text, "OpenCL 1.2 x"));
    /* Its table would end before the functions that these need. */
    OK(clGetDeviceInfo(session.device, CL_DEVICE_IL_VERSION, sizeof text, text, NULL));
    REQUIRE(!text[0] && !ASK(cl_uint, clGetDeviceInfo, session.device, CL_DEVICE_MAX_NUM_SUB_GROUPS));
}

static void a_driver_of_version_1_1_is_left_out(void)
{
    spy_on_driver();
    version = "OpenCL 1.1 x";
    REPLACE(clGetDeviceInfo, disguise);
    session = open_session();
    OK(clGetDeviceIDs(own_platform(), CL_DEVICE_TYPE_ALL, 0, NULL, &device_count));
    REQUIRE(device_count == 1);
}

static void sub_buffers_keep_the_drivers_alignment(void)
{
    cl_buffer_region region = {256, 64};
    spy_on_driver();
    alignment_bits = 4096;
    REPLACE(clGetDeviceInfo, disguise);
    session = open_session();
    REQUIRE(part_alignment() == 512);
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, counting_buffer(), 0, CL_BUFFER_CREATE_TYPE_REGION,
            &region);
    /* The CPU takes it. */
    open_all();
    kernel = step_kernel();
    set_step(kernel, part_of(counting_buffer(), region.origin, region.size), 1);
    EXPECT(CL_MISALIGNED_SUB_BUFFER_OFFSET, clEnqueueTask(queues[0], kernel, NO_EVENTS));
    OK(clEnqueueTask(queues[device_count - 1], kernel, NO_EVENTS));
    OK(clFinish(queues[device_count - 1]));
}

static cl_int tell_nothing(void)
{
    return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
}

static void a_kernel_that_is_not_described_is_refused(void)
{
    watch();
    REPLACE(clGetKernelArgInfo, tell_nothing);
    cl_program program = program_of("kernel void k(global uint *x) {} kernel void plain(void) {}");
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    REFUSED(CL_INVALID_KERNEL_DEFINITION, clCreateKernel, program, "k");
    REQUIRE(strstr(heard, "does not describe argument 0"));
    MAKE(clCreateKernel, program, "plain");
}

SCENES(SCENE(the_driver_does_no_needless_work), SCENE(a_failure_is_reported_and_the_queue_goes_on),
       SCENE(a_ruined_context_loses_the_device), SCENE(a_child_does_not_call_the_driver),
       SCENE(exit_with_work_in_flight),
       SCENE(a_driver_of_version_2_is_shown_as_1_2), SCENE(a_driver_of_version_1_1_is_left_out),
       SCENE(sub_buffers_keep_the_drivers_alignment), SCENE(a_kernel_that_is_not_described_is_refused),
       SCENE(rectangles_stay_within_their_pitches), SCENE(a_cpu_offers_no_more_memory_than_images_can_fill))
