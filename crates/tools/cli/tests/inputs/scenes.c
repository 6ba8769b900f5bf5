// scenes NAME...: plays scenes of commands, each with a mistake or close to one. `scenes` alone lists them, each with
// the kind of its fault or `sound`.
#include "host.h"
#include <stdatomic.h>

static const char *source =
    "kernel void put(global int *out, int step) { out[get_global_id(0) * step] = 1; }\n"
    "kernel void add(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0)] + 1; }\n"
    "kernel void copy(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0)]; }\n"
    "kernel void count(global int *total) { atomic_inc(total); }\n"
    "kernel void follow(global ulong *holder) { ((global int *)*holder)[get_global_id(0)] = 1; }\n"
    "kernel void paint(write_only image2d_t to) { write_imagei(to, (int2)(get_global_id(0), 0), 1); }\n"
    "kernel void look(global int *out, read_only image2d_t from) { *out = read_imagei(from, (int2)(3, 0)).x + 1; }\n"
    "kernel void roomy(local int *tile, constant int *table) { tile[get_local_id(0)] = *table; }\n";

enum { N = 64, BYTES = N * sizeof(int), HALF = BYTES / 2 };

static cl_program program;
static cl_command_queue one, two, unordered;
// Each scene gets new ones, which nothing has set.
static cl_mem a, b;
static int host[N];
static cl_event event;

static cl_mem make(cl_mem_flags flags, void *pointer) { return clCreateBuffer(context, flags, BYTES, pointer, NULL); }

static cl_kernel with(const char *name, cl_mem first) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    MUST(clSetKernelArg(kernel, 0, sizeof first, &first));
    return kernel;
}

// The launch waits for `after` if there is one, and sets `event`.
static void start(cl_command_queue queue, cl_kernel kernel, size_t first, size_t items, cl_event after) {
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, &first, &items, NULL, !!after, after ? &after : NULL, &event));
}

static cl_kernel putting(cl_mem out, int step) {
    cl_kernel kernel = with("put", out);
    MUST(clSetKernelArg(kernel, 1, sizeof step, &step));
    return kernel;
}

static cl_kernel from(const char *name, cl_mem in) {
    cl_kernel kernel = with(name, b);
    MUST(clSetKernelArg(kernel, 1, sizeof in, &in));
    return kernel;
}

static void put(cl_command_queue queue) { start(queue, putting(a, 1), 0, N, NULL); }
static void add(cl_command_queue queue, cl_event after) { start(queue, from("add", a), 0, N, after); }

static void write_to(cl_mem buffer, size_t offset, size_t bytes) {
    MUST(clEnqueueWriteBuffer(one, buffer, CL_TRUE, offset, bytes, host, 0, NULL, NULL));
}

static void read_from(cl_command_queue queue, cl_mem buffer, size_t bytes) {
    MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, host, 0, NULL, NULL));
}

static void *map(cl_mem buffer, cl_map_flags flags, size_t bytes) {
    return clEnqueueMapBuffer(one, buffer, CL_TRUE, flags, 0, bytes, 0, NULL, NULL, NULL);
}

static void unmap(cl_mem buffer, void *pointer) { MUST(clEnqueueUnmapMemObject(one, buffer, pointer, 0, NULL, NULL)); }

static cl_mem half_of(cl_mem whole, size_t origin) {
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, HALF}, NULL);
}

// Sets so many of the 32 bytes in each row of `a`.
static void write_rows(size_t offset, size_t bytes) {
    size_t origin[3] = {offset}, zero[3] = {0}, region[3] = {bytes, BYTES / 32, 1};
    MUST(clEnqueueWriteBufferRect(one, a, CL_TRUE, origin, zero, region, 32, 0, 0, 0, host, 0, NULL, NULL));
}

static void add_shared(void *in) {
    cl_kernel kernel = with("add", b);
    MUST(clSetKernelArgSVMPointer(kernel, 1, in));
    start(one, kernel, 0, N, NULL);
}

static void *map_shared(void) {
    void *shared = clSVMAlloc(context, 0, BYTES, 0);
    MUST(clEnqueueSVMMap(one, CL_TRUE, CL_MAP_WRITE, shared, BYTES, 0, NULL, NULL));
    return shared;
}

static void paint_and_look(size_t texels) {
    cl_image_desc sides = {CL_MEM_OBJECT_IMAGE2D, 4, 4};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_R, CL_SIGNED_INT32}, &sides, NULL, NULL);
    start(one, with("paint", image), 0, texels, NULL);
    start(one, from("look", image), 0, 1, NULL);
}

static void *function(const char *name) {
    cl_platform_id platform;
    MUST(clGetPlatformIDs(1, &platform, NULL));
    return clGetExtensionFunctionAddressForPlatform(platform, name);
}

// The headers of older systems lack these functions, or give them other parameters.
static void replay_put(cl_command_queue queue) {
    void *(*create)(cl_uint, cl_command_queue *, void *, cl_int *) = function("clCreateCommandBufferKHR");
    cl_int (*record)(void *, void *, void *, cl_kernel, cl_uint, void *, size_t *, void *, cl_uint, void *, void *,
                     void *) = function("clCommandNDRangeKernelKHR");
    cl_int (*finalize)(void *) = function("clFinalizeCommandBufferKHR");
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, void *) = function("clEnqueueCommandBufferKHR");
    void *recorded = create(1, &queue, NULL, NULL);
    MUST(record(recorded, NULL, NULL, putting(a, 1), 1, NULL, &(size_t){N}, NULL, 0, NULL, NULL, NULL));
    MUST(finalize(recorded));
    MUST(enqueue(0, NULL, recorded, 0, NULL, NULL));
}

static void through_semaphore(void) {
    void *(*create)(cl_context, cl_ulong *, cl_int *) = function("clCreateSemaphoreWithPropertiesKHR");
    typedef cl_int Enqueue(cl_command_queue, cl_uint, void **, void *, cl_uint, void *, void *);
    Enqueue *signal = function("clEnqueueSignalSemaphoresKHR"), *wait = function("clEnqueueWaitSemaphoresKHR");
    enum { TYPE = 0x203d, BINARY = 1 };
    void *semaphore = create(context, (cl_ulong[]){TYPE, BINARY, 0}, NULL);
    MUST(wait(two, 1, &semaphore, NULL, 0, NULL, NULL));
    add(two, NULL);
    put(one);
    MUST(signal(one, 1, &semaphore, NULL, 0, NULL, NULL));
}

static atomic_int was_called;
static void note_call(cl_event ended, cl_int status, void *data) { was_called = 1; }
static void clear_natively(void *arguments) { memset(*(void **)arguments, 0, BYTES); }

#define SCENE(NAME, FAULT)      \
    if (!wanted)                \
        puts(#NAME " " #FAULT); \
    else if (!strcmp(wanted, #NAME))

static void set_memory(const char *wanted) {
    SCENE(short_write, uninitialized_read) write_to(a, 0, BYTES - 4), add(one, NULL);
    SCENE(two_writes, sound) write_to(a, 0, 5), write_to(a, 5, BYTES - 5), add(one, NULL);
    SCENE(fill, sound) MUST(clEnqueueFillBuffer(one, a, host, 4, 0, BYTES, 0, NULL, NULL)), add(one, NULL);
    SCENE(gaps_between_rows, uninitialized_read) write_rows(0, 28), add(one, NULL);
    SCENE(whole_rows, sound) write_rows(0, 28), write_rows(28, 4), add(one, NULL);
    SCENE(through_map, sound) unmap(a, map(a, CL_MAP_WRITE_INVALIDATE_REGION, BYTES)), add(one, NULL);
    SCENE(short_map, uninitialized_read) unmap(a, map(a, CL_MAP_WRITE, HALF)), add(one, NULL);
    SCENE(host_pointer, sound) a = make(CL_MEM_USE_HOST_PTR, host), add(one, NULL);
    SCENE(sub_buffers, sound)
        write_to(half_of(a, 0), 0, HALF), start(one, putting(half_of(a, HALF), 1), 0, N / 2, NULL), add(one, NULL);
    SCENE(one_sub_buffer, uninitialized_read) write_to(half_of(a, HALF), 0, HALF), add(one, NULL);
    SCENE(recorded, sound) replay_put(one), add(one, NULL);
    SCENE(painted_texel, sound) paint_and_look(4);
    SCENE(unpainted_texel, uninitialized_read) paint_and_look(3);
    SCENE(native_kernel, sound) {
        void *arguments = a;
        const void *place = &arguments;
        MUST(clEnqueueNativeKernel(one, clear_natively, &arguments, sizeof arguments, 1, &a, &place, 0, NULL, NULL));
        add(one, NULL);
    }
}

static void copy_memory(const char *wanted) {
    SCENE(copied_gap, uninitialized_read) {
        write_to(b, 0, BYTES - 3), write_to(a, 0, BYTES);
        MUST(clEnqueueCopyBuffer(one, b, a, 70, 3, BYTES - 70, 0, NULL, NULL));
        add(one, NULL);
    }
    SCENE(copied_and_unused_gap, sound) {
        write_to(b, 0, HALF);
        MUST(clEnqueueCopyBuffer(one, b, a, 0, 0, BYTES, 0, NULL, NULL));
        start(one, from("add", a), 0, N / 2, NULL), read_from(one, a, BYTES);
    }
    SCENE(kernel_copies_gap, sound)
        write_to(a, 0, HALF), start(one, from("copy", a), 0, N, NULL), read_from(one, b, HALF);
    SCENE(host_reads_copied_gap, uninitialized_read)
        write_to(a, 0, HALF), start(one, from("copy", a), 0, N, NULL), read_from(one, b, BYTES);
}

static void share_memory(const char *wanted) {
    SCENE(unset_shared, uninitialized_read) add_shared(clSVMAlloc(context, 0, BYTES, 0));
    SCENE(fine_grained, sound)
        add_shared(memset(clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0), 0, BYTES));
    SCENE(mapped_shared, mapped_access) add_shared(map_shared());
    SCENE(unmapped_shared, sound) {
        void *shared = map_shared();
        MUST(clEnqueueWriteBuffer(one, a, CL_TRUE, 0, BYTES, shared, 0, NULL, NULL));
        MUST(clEnqueueSVMUnmap(one, shared, 0, NULL, NULL));
        add_shared(shared);
    }
    SCENE(stored_pointer, sound) {
        void *shared = clSVMAlloc(context, 0, BYTES, 0);
        MUST(clEnqueueWriteBuffer(one, a, CL_TRUE, 0, sizeof shared, &shared, 0, NULL, NULL));
        start(one, with("follow", a), 0, N, NULL), add_shared(shared);
    }
    SCENE(buffer_in_shared, sound) {
        void *shared = clSVMAlloc(context, 0, BYTES, 0);
        a = make(CL_MEM_USE_HOST_PTR, shared), put(one), add_shared(shared);
    }
}

static void map_memory(const char *wanted) {
    SCENE(launch_on_map, mapped_access) {
        void *pointer = map(a, CL_MAP_WRITE, BYTES);
        add(one, NULL), unmap(a, pointer);
    }
    SCENE(write_under_reader, mapped_access) map(half_of(a, HALF), CL_MAP_READ, 4), put(one);
    SCENE(transfer_to_map, mapped_access) map(a, CL_MAP_READ, BYTES), write_to(a, 8, 4);
    SCENE(read_beside_reader, sound) put(one), map(a, CL_MAP_READ, BYTES), add(one, NULL);
    SCENE(other_half, sound)
        map(half_of(a, 0), CL_MAP_WRITE, HALF), start(one, putting(half_of(a, HALF), 1), 0, N / 2, NULL);
    SCENE(staging, sound) {
        void *pinned = map(make(CL_MEM_ALLOC_HOST_PTR, NULL), CL_MAP_WRITE, BYTES);
        MUST(clEnqueueWriteBuffer(one, a, CL_FALSE, 0, BYTES, pinned, 0, NULL, NULL));
        add(one, NULL);
    }
}

static void order_commands(const char *wanted) {
    if (wanted)
        write_to(a, 0, BYTES);
    SCENE(two_queues, command_race) put(one), add(two, NULL);
    SCENE(only_flushed, command_race) put(one), MUST(clFlush(one)), read_from(two, a, BYTES);
    SCENE(out_of_order, command_race) put(unordered), add(unordered, NULL);
    SCENE(only_a_marker, command_race)
        put(unordered), MUST(clEnqueueMarkerWithWaitList(unordered, 0, NULL, NULL)), add(unordered, NULL);
    SCENE(wrong_finish, command_race) put(one), MUST(clFinish(two)), add(two, NULL);
    SCENE(two_transfers, command_race)
        MUST(clEnqueueFillBuffer(one, a, host, 4, 0, 8, 0, NULL, NULL)), read_from(two, a, BYTES);
    SCENE(replay_beside_queue, command_race) replay_put(one), add(two, NULL);
    SCENE(by_event, sound) put(one), add(two, event);
    SCENE(by_later_event, sound)
        put(one), MUST(clEnqueueMarkerWithWaitList(one, 0, NULL, &event)), add(unordered, event);
    SCENE(by_finish, sound) put(unordered), MUST(clFinish(unordered)), add(two, NULL);
    SCENE(by_wait, sound) put(one), MUST(clWaitForEvents(1, &event)), add(two, NULL);
    SCENE(by_blocking_read, sound) put(one), read_from(one, make(0, NULL), 4), add(two, NULL);
    SCENE(by_barrier, sound)
        put(unordered), MUST(clEnqueueBarrierWithWaitList(unordered, 0, NULL, NULL)), add(unordered, NULL);
    SCENE(by_semaphore, sound) through_semaphore();
    SCENE(two_readers, sound) add(one, NULL), read_from(two, a, BYTES);
    SCENE(two_counters, sound) start(one, with("count", a), 0, N, NULL), start(two, with("count", a), 0, N, NULL);
    SCENE(two_halves, sound) start(one, putting(a, 1), 0, N / 2, NULL), start(two, putting(a, 1), N / 2, N / 2, NULL);
    SCENE(interleaved, sound) start(one, putting(a, 2), 0, N / 2, NULL), start(two, putting(a, 3), 1, 1, NULL);
    SCENE(by_polling, sound) {
        put(one);
        for (cl_int status = CL_QUEUED; status != CL_COMPLETE;)
            MUST(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
        add(two, NULL);
    }
    SCENE(by_callback, sound) {
        put(one), MUST(clSetEventCallback(event, CL_COMPLETE, note_call, NULL)), MUST(clFlush(one));
        while (!was_called) {}
        add(two, NULL);
    }
    SCENE(by_user_event, sound) {
        cl_event gate = clCreateUserEvent(context, NULL);
        add(two, gate), put(one), MUST(clFinish(one)), MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    SCENE(early_user_event, command_race) {
        cl_event gate = clCreateUserEvent(context, NULL);
        add(two, gate), put(one), MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    }
}

static void strain_limits(const char *wanted) {
    SCENE(refused_calls, sound) {
        for (int round = 0; round < 3; round++)
            clCreateKernel(program, "absent", NULL);
        clEnqueueReadBuffer(one, a, CL_TRUE, 4, BYTES, host, 0, NULL, NULL);
    }
    SCENE(large_group, sound) {
        cl_kernel kernel = clCreateKernel(program, "roomy", NULL);
        size_t items = 512;
        write_to(a, 0, 4);
        MUST(clSetKernelArg(kernel, 0, 50000, NULL)), MUST(clSetKernelArg(kernel, 1, sizeof a, &a));
        MUST(clEnqueueNDRangeKernel(one, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    }
}

static void play(const char *wanted) {
    void (*groups[])(const char *) = {set_memory, copy_memory, share_memory, map_memory, strain_limits, order_commands};
    for (size_t index = 0; index < sizeof groups / sizeof *groups; index++) {
        a = make(0, NULL), b = make(0, NULL);
        groups[index](wanted);
        MUST(clFinish(one)), MUST(clFinish(two)), MUST(clFinish(unordered));
    }
}

int main(int count, char **words) {
    open_device(CL_DEVICE_TYPE_CPU);
    program = build(source, "-cl-std=CL3.0");
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    one = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    two = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    unordered = clCreateCommandQueueWithProperties(context, device, properties, NULL);
    if (count == 1)
        play(NULL);
    for (int index = 1; index < count; index++)
        play(words[index]);
}
