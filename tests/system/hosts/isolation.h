/* What keeps allocations apart, on any device. Each scene takes a way to open a session. */
#include <CL/cl_ext.h>

enum { GUARD_WORDS = 256, SECRET = 0x5ec2e7 };
enum { BUFFER, COARSE_SVM, FINE_SVM, DEVICE_USM, HOST_USM, SHARED_USM, KINDS };

#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(own_platform(), #name))

typedef struct {
    cl_mem buffer;
    cl_uint *pointer;
    size_t words;
} Block;

static inline Block allocate(int kind, size_t words)
{
    const size_t size = 4 * words;
    cl_context context = session.context;
    Block block = {.words = words};
    if (kind == BUFFER)
        block.buffer = MAKE(clCreateBuffer, context, 0, size, NULL);
    else if (kind == COARSE_SVM || kind == FINE_SVM)
        REQUIRE(block.pointer = clSVMAlloc(context, kind == FINE_SVM ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0, size, 0));
    else if (kind == DEVICE_USM)
        block.pointer = MAKE(EXTENSION(clDeviceMemAllocINTEL), context, session.device, NULL, size, 4096);
    else if (kind == HOST_USM)
        block.pointer = MAKE(EXTENSION(clHostMemAllocINTEL), context, NULL, size, 0);
    else
        block.pointer = MAKE(EXTENSION(clSharedMemAllocINTEL), context, session.device, NULL, size, 0);
    return block;
}

static inline void release(Block block)
{
    OK(clFinish(session.queue));
    OK(block.buffer ? clReleaseMemObject(block.buffer) : EXTENSION(clMemFreeINTEL)(session.context, block.pointer));
}

static inline void fill(Block block, cl_uint value)
{
    OK(block.buffer ? clEnqueueFillBuffer(session.queue, block.buffer, &value, 4, 0, 4 * block.words, NO_EVENTS)
                    : clEnqueueSVMMemFill(session.queue, block.pointer, &value, 4, 4 * block.words, NO_EVENTS));
}

static inline size_t count_of(Block block, cl_uint value)
{
    size_t count = 0, size = 4 * block.words;
    cl_uint *words = malloc(size);
    OK(block.buffer ? clEnqueueReadBuffer(session.queue, block.buffer, CL_TRUE, 0, size, words, NO_EVENTS)
                    : clEnqueueSVMMemcpy(session.queue, CL_TRUE, words, block.pointer, size, NO_EVENTS));
    EACH(i, block.words) count += words[i] == value;
    free(words);
    return count;
}

static const size_t block_words[] = {1, 1024, 16384, 100000, 1 << 19};

static inline void check_slips(Session (*open)(void))
{
    session = open();
    cl_kernel kernel = kernel_of("kernel void slip(global uint *x, long words) {"
                                 "    long i = get_global_id(0);"
                                 "    x[-1 - i] = 0xbad, x[words + i] = 0xbad;"
                                 "}", "slip");
    EACH(kind, KINDS) EACH(size, COUNT(block_words)) {
        Block blocks[3];
        const cl_long words = block_words[size];
        EACH(i, 3) fill(blocks[i] = allocate(kind, words), i);
        OK(clSetKernelArg(kernel, 1, sizeof words, &words));
        EACH(i, 3) {
            OK(kind == BUFFER ? clSetKernelArg(kernel, 0, sizeof(cl_mem), &blocks[i].buffer)
                              : clSetKernelArgSVMPointer(kernel, 0, blocks[i].pointer));
            launch(kernel, GUARD_WORDS);
        }
        EACH(i, 3) REQUIRE(count_of(blocks[i], i) == blocks[i].words);
        EACH(i, 3) release(blocks[i]);
    }
}

static inline void check_released_data(Session (*open)(void))
{
    const Session first = open(), second = open();
    EACH(kind, KINDS) EACH(size, COUNT(block_words)) {
        const size_t words = block_words[size];
        session = first;
        Block secret = allocate(kind, words);
        fill(secret, SECRET);
        release(secret);
        volatile cl_uint *heap = malloc(8 * words + 8192);
        EACH(i, 2 * words + 2048) heap[i] = SECRET;
        free((void *)heap);

        session = second;
        Block fresh = allocate(kind, words);
        REQUIRE(count_of(fresh, SECRET) == 0 && (words > 16384 || count_of(fresh, 0) == words));
        fill(fresh, 1);
        release(fresh);
    }
}

/* It is launched often enough for a version that relies on the facts of its arguments. */
static inline void check_pointer_arguments(Session (*open)(void))
{
    session = open();
    cl_kernel kernel = kernel_of("kernel void mix_up(global uint *begin, global uint *other, long back) {"
                                 "    *begin = 1, other[-back] = 2, *begin += 10;"
                                 "}", "mix_up");
    const cl_long backs[] = {0, 1000, 1001, -1, 1 << 20, -(1L << 33)};
    for (int kind = COARSE_SVM; kind < KINDS; kind++) {
        Block block = allocate(kind, 1000), apart = allocate(kind, 1000);
        __auto_type set = kind < DEVICE_USM ? clSetKernelArgSVMPointer : EXTENSION(clSetKernelArgMemPointerINTEL);
        OK(set(kernel, 0, block.pointer));
        OK(set(kernel, 1, apart.pointer));
        OK(clSetKernelArg(kernel, 2, sizeof *backs, backs));
        EACH(round, 20) launch(kernel, 1);
        EACH(i, kind < DEVICE_USM ? 4 : COUNT(backs)) {
            /* A pointer that lands in an allocation is taken to belong there. */
            cl_unified_shared_memory_type_intel type = CL_MEM_TYPE_UNKNOWN_INTEL;
            cl_uint *other = (cl_uint *)((uintptr_t)block.pointer + 4 * backs[i]);
            OK(EXTENSION(clGetMemAllocInfoINTEL)(session.context, other, CL_MEM_ALLOC_TYPE_INTEL, 4, &type, NULL));
            if (i > 0 && type != CL_MEM_TYPE_UNKNOWN_INTEL)
                continue;
            fill(block, 0);
            OK(set(kernel, 1, other));
            OK(clSetKernelArg(kernel, 2, sizeof *backs, &backs[i]));
            launch(kernel, 1);
            REQUIRE(count_of(block, 12) == 1);
        }
        release(block), release(apart);
    }
}

/* Each build has variables of its own, which are constructed once and destroyed with its last kernel. */
static inline void check_program_variables(Session (*open)(void))
{
    const char *source = "struct Counter { uint count; global uint *last; Counter() { count = 10; } "
                         "~Counter() { *last = count; } }; global Counter counter; global uint large[40000]; "
                         "kernel void k(global uint *x) { counter.last = x + 1; "
                         "*x = ++counter.count + large[39999]++; }";
    session = open();
    cl_uint *words = allocate(FINE_SVM, 2).pointer;
    EACH(build, 2) {
        cl_program program = MAKE(clCreateProgramWithSource, session.context, 1, &source, NULL);
        OK(clBuildProgram(program, 0, NULL, "-cl-std=CLC++", NULL, NULL));
        cl_kernel counting = MAKE(clCreateKernel, program, "k");
        OK(clReleaseProgram(program));
        OK(clSetKernelArgSVMPointer(counting, 0, words));
        words[1] = 0;
        EACH(turn, 3) {
            launch(counting, 1);
            OK(clFinish(session.queue));
            REQUIRE(words[0] == 11 + 2 * turn && words[1] == 0);
        }
        OK(clReleaseKernel(counting));
        REQUIRE(words[1] == 13);
    }
}
