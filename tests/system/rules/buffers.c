/* Buffers, sub-buffers and pipes, and the commands on buffers. */
#include "rules.h"

#define REFUSES_BUFFER(code, owner, ...)                    \
    (REFUSES(code, clCreateBuffer, owner, __VA_ARGS__),     \
     REFUSES(code, clCreateBufferWithProperties, owner, NULL, __VA_ARGS__))

static void count_call(cl_mem dying, void *calls) { (void)dying, ++*(_Atomic int *)calls; }

static void creation(void)
{
    EACH_INVALID(invalid) REFUSES_BUFFER(CL_INVALID_CONTEXT, invalid, 0, 4, NULL);
    REFUSES_BUFFER(CL_INVALID_BUFFER_SIZE, context, 0, 0, NULL);
    REFUSES_BUFFER(CL_INVALID_BUFFER_SIZE, context, 0, DEVICE(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1, NULL);
    EACH(cl_mem_flags, flags, UNKNOWN_FLAG, CL_MEM_READ_WRITE | CL_MEM_READ_ONLY, CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY,
         CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY,
         CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)
        REFUSES_BUFFER(CL_INVALID_VALUE, context, flags, 4, NULL);
    EACH(cl_mem_flags, flags, CL_MEM_ALLOC_HOST_PTR, CL_MEM_COPY_HOST_PTR)
        REFUSES_BUFFER(CL_INVALID_VALUE, context, CL_MEM_USE_HOST_PTR | flags, 4, numbers);
    REFUSES_BUFFER(CL_INVALID_HOST_PTR, context, CL_MEM_USE_HOST_PTR, 4, NULL);
    REFUSES_BUFFER(CL_INVALID_HOST_PTR, context, CL_MEM_COPY_HOST_PTR, 4, NULL);
    REFUSES_BUFFER(CL_INVALID_HOST_PTR, context, 0, 4, numbers);
    REFUSES(CL_INVALID_PROPERTY, clCreateBufferWithProperties, context, PROPERTIES(UNKNOWN, 1), 0, 4, NULL);

    cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR;
    cl_mem buffer = MAKE(clCreateBufferWithProperties, context, LIST(cl_ulong, 0), flags, BYTES, numbers);
    ANSWERS(cl_uint, CL_MEM_OBJECT_BUFFER, clGetMemObjectInfo, buffer, CL_MEM_TYPE);
    ANSWERS(cl_mem_flags, flags, clGetMemObjectInfo, buffer, CL_MEM_FLAGS);
    ANSWERS(size_t, BYTES, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    ANSWERS(Handle, numbers, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR);
    ANSWERS(Handle, context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT);
    ANSWERS(Handle, NULL, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    ANSWERS(cl_bool, CL_FALSE, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER);
    ANSWERS(cl_ulong, 0, clGetMemObjectInfo, buffer, CL_MEM_PROPERTIES);

    static _Atomic int calls;
    EACH_INVALID(invalid) RETURNS(CL_INVALID_MEM_OBJECT, clSetMemObjectDestructorCallback, invalid, count_call, &calls);
    RETURNS(CL_INVALID_VALUE, clSetMemObjectDestructorCallback, buffer, NULL, NULL);
    OK(clSetMemObjectDestructorCallback, buffer, count_call, &calls);
    HOLDS(!calls);
    IS_COUNTED(buffer, CL_INVALID_MEM_OBJECT, clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo,
               CL_MEM_REFERENCE_COUNT);
    wait_for_call(&calls);
}

#define REGION(origin, size) CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){origin, size})

static void sub_buffers(void)
{
    size_t aligned = DEVICE(cl_uint, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    cl_mem buffer = new_buffer(0), part = MAKE(clCreateSubBuffer, buffer, 0, REGION(aligned, 64));
    EACH(Handle, invalid, NULL, platform, part)
        REFUSES(CL_INVALID_MEM_OBJECT, clCreateSubBuffer, invalid, 0, REGION(0, 4));
    REFUSES(CL_INVALID_VALUE, clCreateSubBuffer, buffer, 0, UNKNOWN, &(cl_buffer_region){0, 4});
    REFUSES(CL_INVALID_VALUE, clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateSubBuffer, buffer, 0, REGION(aligned, BYTES));
    REFUSES(CL_INVALID_BUFFER_SIZE, clCreateSubBuffer, buffer, 0, REGION(0, 0));
    REFUSES(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, buffer, 0, REGION(aligned / 2, 4));
    const struct { cl_mem_flags parent, child; } wider[] = {
        {0, CL_MEM_USE_HOST_PTR},
        {0, CL_MEM_ALLOC_HOST_PTR},
        {0, CL_MEM_COPY_HOST_PTR},
        {CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE},
        {CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY},
        {CL_MEM_READ_ONLY, CL_MEM_READ_WRITE},
        {CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY},
        {CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY},
        {CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY},
        {CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY},
        {CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_WRITE_ONLY},
    };
    for (size_t i = 0; i < COUNT(wider); i++) {
        cl_mem parent = new_buffer(wider[i].parent);
        REFUSES(CL_INVALID_VALUE, clCreateSubBuffer, parent, wider[i].child, REGION(0, 4));
    }
    ANSWERS(Handle, buffer, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT);
    ANSWERS(size_t, aligned, clGetMemObjectInfo, part, CL_MEM_OFFSET);
    HOLDS(word_at(part, 1) == aligned / 4 + 1);
    cl_mem overlapping = MAKE(clCreateSubBuffer, buffer, 0, REGION(0, aligned + 4));
    REJECTS(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer, part, overlapping, 0, aligned, 4);
}

/* What a read and a write have in common. `forbidding` is the flag, beside NO_ACCESS, that rules the command out. */
#define TRANSFERS(plain, rectangular, buffer, host, forbidding)                                                     \
    do {                                                                                                            \
        const size_t *zero = XYZ(0), *box = XYZ(8, 2, 2);                                                           \
        const struct { cl_int code; Handle buffer; } unfit[] = {                                                    \
            {CL_INVALID_MEM_OBJECT, NULL},                                                                          \
            {CL_INVALID_MEM_OBJECT, platform},                                                                      \
            {CL_INVALID_CONTEXT, foreign_buffer},                                                                   \
            {CL_INVALID_OPERATION, new_buffer(forbidding)},                                                         \
            {CL_INVALID_OPERATION, new_buffer(CL_MEM_HOST_NO_ACCESS)},                                              \
        };                                                                                                          \
        for (size_t i = 0; i < COUNT(unfit); i++) {                                                                 \
            REJECTS(unfit[i].code, plain, unfit[i].buffer, CL_TRUE, 0, 4, host);                                    \
            REJECTS(unfit[i].code, rectangular, unfit[i].buffer, CL_TRUE, zero, zero, box, 0, 0, 0, 0, host);       \
        }                                                                                                           \
        REJECTS(CL_INVALID_VALUE, plain, buffer, CL_TRUE, 1, BYTES, host);                                          \
        REJECTS(CL_INVALID_VALUE, plain, buffer, CL_TRUE, SIZE_MAX, 2, host);                                       \
        REJECTS(CL_INVALID_VALUE, plain, buffer, CL_TRUE, 0, 4, NULL);                                              \
        REJECTS(CL_INVALID_VALUE, rectangular, buffer, CL_TRUE, NULL, zero, box, 0, 0, 0, 0, host);                 \
        REJECTS(CL_INVALID_VALUE, rectangular, buffer, CL_TRUE, zero, NULL, box, 0, 0, 0, 0, host);                 \
        REJECTS(CL_INVALID_VALUE, rectangular, buffer, CL_TRUE, zero, zero, NULL, 0, 0, 0, 0, host);                \
        REJECTS(CL_INVALID_VALUE, rectangular, buffer, CL_TRUE, zero, zero, XYZ(8, 0, 1), 0, 0, 0, 0, host);        \
        REJECTS(CL_INVALID_VALUE, rectangular, buffer, CL_TRUE, XYZ(BYTES - 8), zero, box, 0, 0, 0, 0, host);       \
        REJECTS(CL_INVALID_VALUE, rectangular, buffer, CL_TRUE, zero, zero, box, 0, 0, 0, 0, NULL);                 \
        for (size_t i = 0; i < COUNT(bad_pitches); i++) {                                                           \
            size_t row = bad_pitches[i].row, slice = bad_pitches[i].slice;                                          \
            REJECTS(CL_INVALID_VALUE, rectangular, buffer, CL_TRUE, zero, zero, box, row, slice, 0, 0, host);       \
            REJECTS(CL_INVALID_VALUE, rectangular, buffer, CL_TRUE, zero, zero, box, 0, 0, row, slice, host);       \
        }                                                                                                           \
    } while (0)

/* For a region of 8 x 2 x 2: less than a row, less than a slice, and no multiple of the row pitch. */
static const struct { size_t row, slice; } bad_pitches[] = {{4, 0}, {8, 8}, {8, 20}};

static void reads_and_writes(void)
{
    cl_mem buffer = new_buffer(0);
    cl_uint got[WORDS] = {0};
    TRANSFERS(clEnqueueReadBuffer, clEnqueueReadBufferRect, buffer, got, CL_MEM_HOST_WRITE_ONLY);
    TRANSFERS(clEnqueueWriteBuffer, clEnqueueWriteBufferRect, buffer, got, CL_MEM_HOST_READ_ONLY);
    RUNS(CL_COMMAND_READ_BUFFER, clEnqueueReadBuffer, buffer, CL_FALSE, 0, BYTES, got);
    HOLDS(!memcmp(got, numbers, BYTES));
    RUNS(CL_COMMAND_READ_BUFFER_RECT, clEnqueueReadBufferRect, buffer, CL_FALSE, XYZ(4, 1), XYZ(0), XYZ(4, 2, 1), 40, 0,
         0, 0, got);
    HOLDS(got[0] == 11 && got[1] == 21 && got[2] == 2);
    RUNS(CL_COMMAND_WRITE_BUFFER, clEnqueueWriteBuffer, buffer, CL_FALSE, 8, 4, &numbers[70]);
    RUNS(CL_COMMAND_WRITE_BUFFER_RECT, clEnqueueWriteBufferRect, buffer, CL_FALSE, XYZ(4, 1), XYZ(0), XYZ(4, 2, 1),
         40, 0, 0, 0, &numbers[80]);
    HOLDS(word_at(buffer, 2) == 70 && word_at(buffer, 11) == 80 && word_at(buffer, 21) == 81);
}

#define REJECTS_PAIR(code, source, target)                              \
    (REJECTS(code, clEnqueueCopyBuffer, source, target, 0, 0, 4),       \
     REJECTS(code, clEnqueueCopyBufferRect, source, target, XYZ(0), XYZ(0), XYZ(4, 1, 1), 0, 0, 0, 0))

static void copies(void)
{
    cl_mem from = new_buffer(0), to = new_buffer(0);
    const size_t *zero = XYZ(0), *box = XYZ(8, 2, 2);
    EACH_INVALID(invalid) {
        REJECTS_PAIR(CL_INVALID_MEM_OBJECT, invalid, to);
        REJECTS_PAIR(CL_INVALID_MEM_OBJECT, from, invalid);
    }
    REJECTS_PAIR(CL_INVALID_CONTEXT, foreign_buffer, to);
    REJECTS_PAIR(CL_INVALID_CONTEXT, from, foreign_buffer);
    REJECTS_PAIR(CL_MEM_COPY_OVERLAP, from, from);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBuffer, from, to, 1, 0, BYTES);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBuffer, from, to, 0, 1, BYTES);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, to, NULL, zero, box, 0, 0, 0, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, to, zero, NULL, box, 0, 0, 0, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, to, zero, zero, NULL, 0, 0, 0, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, to, zero, zero, XYZ(8, 2, 0), 0, 0, 0, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, to, XYZ(BYTES - 8), zero, box, 0, 0, 0, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, to, zero, XYZ(BYTES - 8), box, 0, 0, 0, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, from, zero, XYZ(1024), box, 8, 16, 16, 32);
    for (size_t i = 0; i < COUNT(bad_pitches); i++) {
        size_t row = bad_pitches[i].row, slice = bad_pitches[i].slice;
        REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, to, zero, zero, box, row, slice, 0, 0);
        REJECTS(CL_INVALID_VALUE, clEnqueueCopyBufferRect, from, to, zero, zero, box, 0, 0, row, slice);
    }
    RUNS(CL_COMMAND_COPY_BUFFER, clEnqueueCopyBuffer, from, to, 400, 4, 4);
    /* The two rectangles interleave, and share no byte. */
    RUNS(CL_COMMAND_COPY_BUFFER_RECT, clEnqueueCopyBufferRect, to, to, XYZ(4), XYZ(8), XYZ(4, 2, 1), 40, 0, 40, 0);
    HOLDS(word_at(to, 2) == 100 && word_at(to, 12) == 11 && word_at(to, 3) == 3);
}

static void fills_and_migrations(void)
{
    cl_mem buffer = new_buffer(0);
    EACH_INVALID(invalid) {
        REJECTS(CL_INVALID_MEM_OBJECT, clEnqueueFillBuffer, invalid, numbers, 4, 0, 4);
        REJECTS(CL_INVALID_MEM_OBJECT, clEnqueueMigrateMemObjects, 1, (cl_mem *)&invalid, 0);
    }
    REJECTS(CL_INVALID_CONTEXT, clEnqueueFillBuffer, foreign_buffer, numbers, 4, 0, 4);
    REJECTS(CL_INVALID_VALUE, clEnqueueFillBuffer, buffer, NULL, 4, 0, 4);
    EACH(size_t, pattern_size, 0, 3, 256)
        REJECTS(CL_INVALID_VALUE, clEnqueueFillBuffer, buffer, numbers, pattern_size, 0, 768);
    REJECTS(CL_INVALID_VALUE, clEnqueueFillBuffer, buffer, numbers, 4, 2, 4);
    REJECTS(CL_INVALID_VALUE, clEnqueueFillBuffer, buffer, numbers, 4, 0, 6);
    REJECTS(CL_INVALID_VALUE, clEnqueueFillBuffer, buffer, numbers, 4, 4, BYTES);
    RUNS(CL_COMMAND_FILL_BUFFER, clEnqueueFillBuffer, buffer, &numbers[50], 8, 8, 16);

    REJECTS(CL_INVALID_CONTEXT, clEnqueueMigrateMemObjects, 1, &foreign_buffer, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueMigrateMemObjects, 0, &buffer, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueMigrateMemObjects, 1, NULL, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueMigrateMemObjects, 1, &buffer, UNKNOWN_FLAG);
    RUNS(CL_COMMAND_MIGRATE_MEM_OBJECTS, clEnqueueMigrateMemObjects, 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST);
    RUNS(CL_COMMAND_MIGRATE_MEM_OBJECTS, clEnqueueMigrateMemObjects, 1, &buffer, 0);
    HOLDS(word_at(buffer, 1) == 1 && word_at(buffer, 2) == 50 && word_at(buffer, 5) == 51 && word_at(buffer, 6) == 6);
}

#define REFUSES_MAP(code, buffer, ...) REFUSES(code, clEnqueueMapBuffer, queue, buffer, CL_TRUE, __VA_ARGS__, NO_EVENTS)

static void maps(void)
{
    cl_mem buffer = new_buffer(0), hidden = new_buffer(CL_MEM_HOST_NO_ACCESS);
    cl_mem read_only = new_buffer(CL_MEM_HOST_READ_ONLY), write_only = new_buffer(CL_MEM_HOST_WRITE_ONLY);
    EACH_INVALID(invalid) REFUSES_MAP(CL_INVALID_MEM_OBJECT, invalid, CL_MAP_READ, 0, 4);
    REFUSES_MAP(CL_INVALID_CONTEXT, foreign_buffer, CL_MAP_READ, 0, 4);
    REFUSES_MAP(CL_INVALID_VALUE, buffer, CL_MAP_READ, 1, BYTES);
    REFUSES_MAP(CL_INVALID_VALUE, buffer, CL_MAP_READ, 0, 0);
    REFUSES_MAP(CL_INVALID_VALUE, buffer, UNKNOWN_FLAG, 0, 4);
    REFUSES_MAP(CL_INVALID_VALUE, buffer, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 4);
    EACH(cl_mem, unreadable, hidden, write_only) REFUSES_MAP(CL_INVALID_OPERATION, unreadable, CL_MAP_READ, 0, 4);
    EACH(cl_mem, unwritable, hidden, read_only) EACH(cl_map_flags, flags, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION)
        REFUSES_MAP(CL_INVALID_OPERATION, unwritable, flags, 0, 4);
    CHECKS_ITS_EVENTS(REFUSES, clEnqueueMapBuffer, buffer, CL_TRUE, CL_MAP_WRITE, 0, 4);
    ANSWERS(cl_uint, 0, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT);

    cl_event event;
    cl_uint *mapped = MAKE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_WRITE, 40, 8, 0, NULL, &event);
    COMPLETES(event, CL_COMMAND_MAP_BUFFER);
    ANSWERS(cl_uint, 1, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT);
    REFUSES_MAP(CL_INVALID_OPERATION, buffer, CL_MAP_WRITE, 44, 8);
    mapped[1] += mapped[0];
    EACH_INVALID(invalid) REJECTS(CL_INVALID_MEM_OBJECT, clEnqueueUnmapMemObject, invalid, mapped);
    REJECTS(CL_INVALID_VALUE, clEnqueueUnmapMemObject, buffer, mapped + 1);
    RUNS(CL_COMMAND_UNMAP_MEM_OBJECT, clEnqueueUnmapMemObject, buffer, mapped);
    REJECTS(CL_INVALID_VALUE, clEnqueueUnmapMemObject, buffer, mapped);
    HOLDS(word_at(buffer, 11) == 21);
}

static void pipes(void)
{
    cl_mem buffer = new_buffer(0);
    EACH(Handle, invalid, NULL, platform, buffer)
        NO_ANSWER(CL_INVALID_MEM_OBJECT, clGetPipeInfo, invalid, CL_PIPE_PACKET_SIZE);
    if (!DEVICE(cl_bool, CL_DEVICE_PIPE_SUPPORT)) {
        REFUSES(CL_INVALID_OPERATION, clCreatePipe, context, 0, 4, 16, NULL);
        return;
    }
    cl_uint largest = DEVICE(cl_uint, CL_DEVICE_PIPE_MAX_PACKET_SIZE);
    EACH_INVALID(invalid) REFUSES(CL_INVALID_CONTEXT, clCreatePipe, invalid, 0, 4, 16, NULL);
    REFUSES(CL_INVALID_VALUE, clCreatePipe, context, CL_MEM_READ_ONLY, 4, 16, NULL);
    REFUSES(CL_INVALID_VALUE, clCreatePipe, context, 0, 4, 16, LIST(cl_pipe_properties, UNKNOWN, 1, 0));
    REFUSES(CL_INVALID_PIPE_SIZE, clCreatePipe, context, 0, 0, 16, NULL);
    REFUSES(CL_INVALID_PIPE_SIZE, clCreatePipe, context, 0, largest + 1, 16, NULL);
    REFUSES(CL_INVALID_PIPE_SIZE, clCreatePipe, context, 0, 4, 0, NULL);
    REFUSES(CL_MEM_OBJECT_ALLOCATION_FAILURE, clCreatePipe, context, 0, largest, UINT32_MAX, NULL);
    cl_mem pipe = MAKE(clCreatePipe, context, 0, 4, 16, NULL);
    ANSWERS(cl_uint, CL_MEM_OBJECT_PIPE, clGetMemObjectInfo, pipe, CL_MEM_TYPE);
    ANSWERS(cl_uint, 4, clGetPipeInfo, pipe, CL_PIPE_PACKET_SIZE);
    ANSWERS(cl_uint, 16, clGetPipeInfo, pipe, CL_PIPE_MAX_PACKETS);
    NO_ANSWER(CL_INVALID_VALUE, clGetPipeInfo, pipe, UNKNOWN);
    REJECTS_PAIR(CL_INVALID_MEM_OBJECT, pipe, buffer);
}

static void table(void)
{
    creation();
    sub_buffers();
    reads_and_writes();
    copies();
    fills_and_migrations();
    maps();
    pipes();
}
