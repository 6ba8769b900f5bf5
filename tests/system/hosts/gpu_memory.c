/* Memory on the stand-in libcuda: where it lies, and what moves it. */
#include "gpu.h"
#include "isolation.h"

#define MEBIBYTE ((size_t)1 << 20)

static Session on_one_gpu(void) { return open_gpu_session(1); }
static Session on_two_gpus(void) { return open_gpu_session(2); }

static void slips(void) { check_slips(on_one_gpu); }
static void released_data(void) { check_released_data(on_one_gpu), check_released_data(on_two_gpus); }
static void pointer_arguments(void) { check_pointer_arguments(on_one_gpu); }

static size_t resident_bytes(void)
{
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fscanf(file, "%*u %zu", &pages) == 1);
    fclose(file);
    return pages * getpagesize();
}

/* A block this large goes back to CUDA, which may hand its content out again. */
static void clearing_only_between_contexts(void)
{
    const Session first = on_one_gpu(), second = on_one_gpu();
    session = first;
    EACH(round, 2) {
        release(allocate(BUFFER, 512 * MEBIBYTE));
        release(allocate(BUFFER, MEBIBYTE));
    }
    REQUIRE(stand_in_calls("cuMemsetD8Async") == 0 && stand_in_calls("cuMemAlloc_v2") == 3);
    session = second;
    REQUIRE(count_of(allocate(BUFFER, 100000), 0) == 100000);
}

static void buffers_lie_where_they_are_used(void)
{
    const size_t size = 32 * MEBIBYTE;
    session = on_two_gpus();
    session.queue = MAKE(clCreateCommandQueue, session.context, gpus[1], 0);
    const size_t retains = stand_in_calls("cuDevicePrimaryCtxRetain");
    cl_uint *data = calloc(size, 1), seven = 7, pixel;
    count_up(data);
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 5, .image_height = 3};
    cl_mem image = MAKE(clCreateImage, session.context, CL_MEM_COPY_HOST_PTR,
                        &(cl_image_format){CL_R, CL_UNSIGNED_INT32}, &description, data);
    cl_mem given = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, size, data);
    cl_mem blank = MAKE(clCreateBuffer, session.context, 0, size, NULL);
    free(data);
    REQUIRE(stand_in_calls("cuDevicePrimaryCtxRetain") == retains && stand_in_pinned_usage().allocations == 0);

    OK(clEnqueueFillBuffer(session.queue, blank, &seven, 4, 0, 16, NO_EVENTS));
    OK(clEnqueueReadImage(session.queue, image, CL_TRUE, TRIPLE(4, 2), TRIPLE(1, 1, 1), 0, 0, &pixel, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(session.queue, 1, &given, 0, NO_EVENTS));
    REQUIRE(pixel == 14 && word_at(blank, 3) == 7);
    cl_kernel kernel = step_kernel();
    set_step(kernel, given, 1);
    const size_t resident = resident_bytes();
    launch(kernel, 8);
    REQUIRE(word_at(given, 5) == 16 && word_at(given, 8) == 8);
    REQUIRE(resident_bytes() < resident - size / 2);
    REQUIRE(stand_in_device_usage(0).allocations == 0 && stand_in_device_usage(1).bytes >= 2 * size);

    session.queue = MAKE(clCreateCommandQueue, session.context, gpus[0], 0);
    launch(kernel, 8);
    REQUIRE(word_at(given, 5) == 49 && word_at(given, 8) == 8 && stand_in_device_usage(0).bytes < 2 * size);
}

static cl_uint *map(cl_mem buffer, size_t offset, size_t size)
{
    const cl_map_flags flags = CL_MAP_READ | CL_MAP_WRITE;
    return MAKE(clEnqueueMapBuffer, session.queue, buffer, CL_TRUE, flags, offset, size, NO_EVENTS);
}

static void small_maps_pin_nothing(void)
{
    const size_t size = 4096 * MEBIBYTE, resident = (session = on_one_gpu(), resident_bytes());
    const cl_mem_flags flags[] = {0, CL_MEM_ALLOC_HOST_PTR};
    EACH(i, COUNT(flags)) {
        cl_mem large = MAKE(clCreateBuffer, session.context, flags[i], size, NULL);
        for (size_t offset = 0; offset < size; offset += size / 2 - 4) {
            OK(clEnqueueWriteBuffer(session.queue, large, CL_TRUE, offset, 4, &(cl_uint){5}, NO_EVENTS));
            cl_uint *word = map(large, offset, 4);
            REQUIRE((*word)++ == 5);
            OK(clEnqueueUnmapMemObject(session.queue, large, word, NO_EVENTS));
            REQUIRE(word_at(large, offset / 4) == 6);
        }
    }
    REQUIRE(stand_in_pinned_usage().bytes == 0 && resident_bytes() < resident + 64 * MEBIBYTE);
}

static void large_maps_are_pinned(void)
{
    const size_t size = 4 * MEBIBYTE;
    session = on_one_gpu();
    Block at_once = allocate(BUFFER, size / 4), later = allocate(BUFFER, size / 4);
    fill(at_once, 1), fill(later, 2);
    REQUIRE(map(at_once.buffer, 0, size)[9] == 1 && stand_in_pinned_usage().allocations == 1);
    cl_uint *header = map(later.buffer, 0, 4);
    REQUIRE(stand_in_pinned_usage().allocations == 1);
    *header = 3;
    cl_uint *rest = map(later.buffer, 4, size - 4);
    REQUIRE(rest == header + 1 && *header == 3 && *rest == 2 && stand_in_pinned_usage().allocations == 2);
    OK(clEnqueueUnmapMemObject(session.queue, later.buffer, header, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(session.queue, later.buffer, rest, NO_EVENTS));
    REQUIRE(count_of(later, 2) == size / 4 - 1);
    const size_t pinned = stand_in_pinned_usage().bytes;
    release(later);
    REQUIRE(stand_in_pinned_usage().bytes == pinned - size);
}

static void step_on_pointer(cl_kernel kernel, cl_uint *pointer)
{
    set_step(kernel, NULL, 1);
    OK(clSetKernelArgSVMPointer(kernel, 0, pointer));
    launch(kernel, 2);
    OK(clFinish(session.queue));
}

static void coarse_svm_is_managed(void)
{
    cl_device_id devices[3];
    session = on_two_gpus();
    OK(clGetDeviceIDs(own_platform(), CL_DEVICE_TYPE_ALL, COUNT(devices), devices, NULL));
    session.context = MAKE(clCreateContext, NULL, COUNT(devices), devices, NULL, NULL);
    Block shared = allocate(COARSE_SVM, ITEMS);
    REQUIRE(stand_in_managed_usage().allocations == 1 && stand_in_pinned_usage().allocations == 0);
    cl_mem alias = MAKE(clCreateBuffer, session.context, CL_MEM_USE_HOST_PTR, 4 * ITEMS, shared.pointer);
    cl_kernel kernel = step_kernel();
    EACH(i, COUNT(devices)) {
        session.queue = MAKE(clCreateCommandQueue, session.context, devices[i], 0);
        const size_t prefetches = stand_in_calls("cuMemPrefetchAsync");
        OK(clEnqueueSVMMap(session.queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, shared.pointer, 8, NO_EVENTS));
        REQUIRE(shared.pointer[1] == 3 * i);
        shared.pointer[1] = i;
        OK(clEnqueueSVMUnmap(session.queue, shared.pointer, NO_EVENTS));
        OK(clEnqueueSVMMigrateMem(session.queue, 1, (const void **)&shared.pointer, NULL, 0, NO_EVENTS));
        step_on_pointer(kernel, shared.pointer);
        REQUIRE(stand_in_calls("cuMemPrefetchAsync") == prefetches + 3 && word_at(alias, 1) == 3 * i + 1);
        fill(shared, 3 * i + 3);
        OK(clFinish(session.queue));
    }
}

/* The host reads and writes it with no map. */
static void fine_svm_is_pinned(void)
{
    session = on_two_gpus();
    cl_device_svm_capabilities offered = ASK(cl_bitfield, clGetDeviceInfo, gpus[0], CL_DEVICE_SVM_CAPABILITIES);
    REQUIRE(offered == (CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER));
    REQUIRE(!clSVMAlloc(session.context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 4, 0));
    cl_uint *fine = allocate(FINE_SVM, 2).pointer;
    REQUIRE(stand_in_managed_usage().allocations == 0 && stand_in_pinned_usage().allocations == 1);
    cl_kernel kernel = step_kernel();
    EACH(i, COUNT(gpus)) {
        session.queue = MAKE(clCreateCommandQueue, session.context, gpus[i], 0);
        fine[1] = 5 + i;
        step_on_pointer(kernel, fine);
        REQUIRE(fine[1] == 16 + 3 * i);
    }
    OK(clSetKernelArgSVMPointer(kernel, 0, gpus));
    EXPECT(CL_INVALID_OPERATION, clEnqueueTask(session.queue, kernel, NO_EVENTS));
}

static void program_variables(void) { check_program_variables(on_one_gpu); }

#define MOVED(count, size, gpu)                                                                 \
    REQUIRE(stand_in_calls("cuMemPrefetchAsync") == before + (count) && stand_in_last_prefetch().bytes == (size) && \
            stand_in_last_prefetch().device == (gpu))

static void shared_usm_follows_its_use(void)
{
    enum { WORDS = 1 << 19, HOST = -1 };
    session = on_one_gpu();
    cl_kernel kernel = step_kernel();
    cl_uint *small = allocate(SHARED_USM, ITEMS).pointer, *large = allocate(SHARED_USM, WORDS).pointer;
    cl_uint *placed = allocate(SHARED_USM, WORDS).pointer;
    const size_t before = stand_in_calls("cuMemPrefetchAsync");
    small[1] = large[1] = placed[1] = 1;
    /* The first launch takes a large allocation along, and no later one does. */
    EACH(i, 2) step_on_pointer(kernel, large), step_on_pointer(kernel, small);
    MOVED(1, 4 * WORDS, 0);
    REQUIRE(large[1] == 13 && small[1] == 13);

    /* A prefetch takes its place in the stream, so the host does not wait for the commands before it. */
    stand_in_hook("cuEventQuery", hold_call);
    OK(clSetKernelArgSVMPointer(kernel, 0, large));
    launch(kernel, 2);
    OK(EXTENSION(clEnqueueMigrateMemINTEL)(session.queue, large, 4096, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    MOVED(2, 4096, HOST);
    /* A program that has moved a part knows better. */
    OK(EXTENSION(clEnqueueMigrateMemINTEL)(session.queue, placed, 8192, 0, NO_EVENTS));
    is_released = 1;
    step_on_pointer(kernel, placed);
    MOVED(3, 8192, 0);
    REQUIRE(large[1] == 40 && placed[1] == 4);
}

SCENES(SCENE(slips), SCENE(released_data), SCENE(pointer_arguments), SCENE(clearing_only_between_contexts),
       SCENE(buffers_lie_where_they_are_used), SCENE(small_maps_pin_nothing), SCENE(large_maps_are_pinned),
       SCENE(coarse_svm_is_managed), SCENE(fine_svm_is_pinned), SCENE(program_variables),
       SCENE(shared_usm_follows_its_use))
