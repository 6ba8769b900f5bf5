// habits NAME: a small program with one of the habits that a profile should show.
#include "host.h"

enum { COUNT = 1024, BYTES = 4 * COUNT };

static const char *SOURCE = "kernel void add(global int *x, global const int *by, float unused) {\n"
                            "    x[get_global_id(0)] += by[get_global_id(0)];\n}\n";
static cl_command_queue queue;
static cl_kernel add;
static cl_mem data, steps, spare;
static int values[COUNT], ones[COUNT];

static void launch(cl_kernel kernel, size_t global, size_t local) {
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL, NULL));
}

static void get(cl_mem buffer, cl_bool blocks) {
    MUST(clEnqueueReadBuffer(queue, buffer, blocks, 0, BYTES, values, 0, NULL, NULL));
    if (!blocks)
        MUST(clFinish(queue));
}

static void put(cl_mem buffer, const int *from) {
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, from, 0, NULL, NULL));
}

static void wasteful(void) {
    for (int round = 0; round < 3; round++) {
        MUST(clReleaseProgram(build(SOURCE, "")));
        put(steps, ones);
        launch(add, COUNT, 0);
        get(data, round % 2);
        put(data, values);
    }
    launch(add, COUNT, 0);
    get(data, CL_TRUE);
    get(data, CL_TRUE);
    put(spare, values);
    for (int round = 0; round < 60; round++) {
        launch(add, 16, 0);
        MUST(clFinish(queue));
    }
}

// Each transfer and each build is needed, though some look like those above.
static void frugal(void) {
    MUST(clReleaseProgram(build(SOURCE, "-DOTHER")));
    static int checkpoint[COUNT];
    get(data, CL_TRUE);
    memcpy(checkpoint, values, BYTES);
    for (int round = 0; round < 3; round++) {
        launch(add, COUNT, 0);
        get(data, round % 2);
        values[round]++;
        put(data, values);
        launch(add, COUNT, 0);
        put(data, checkpoint);
    }
    cl_buffer_region half = {0, BYTES / 2};
    cl_mem part = clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
    MUST(clEnqueueFillBuffer(queue, part, ones, 4, 0, 4, 0, NULL, NULL));
    put(data, checkpoint);
}

static void allocating(void) {
    for (int round = 1; round <= 3; round++)
        MUST(clReleaseMemObject(clCreateBuffer(context, CL_MEM_READ_WRITE, round << 20, NULL, NULL)));
    clSVMFree(context, clSVMAlloc(context, 0, 1 << 16, 0));
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc sides = {CL_MEM_OBJECT_IMAGE2D, 64, 32};
    MUST(clReleaseMemObject(clCreateImage(context, CL_MEM_READ_ONLY, &format, &sides, NULL, NULL)));
    launch(add, 512, 64);
    launch(add, 512, 64);
    launch(add, 100, 0);
    size_t global = 100, local = 64;
    for (int round = 0; round < 2; round++)
        clEnqueueNDRangeKernel(queue, add, 1, NULL, &global, &local, 0, NULL, NULL);
    // The driver refuses this before it reads any of the bad pointers.
    clEnqueueNDRangeKernel(queue, NULL, 1, NULL, (size_t *)8, NULL, 0, NULL, NULL);
}

static void replaying(void) {
    cl_platform_id platform;
    MUST(clGetPlatformIDs(1, &platform, NULL));
    // The headers differ in the form of these provisional functions.
    void *(*create)() = clGetExtensionFunctionAddressForPlatform(platform, "clCreateCommandBufferKHR");
#define FIND(NAME) cl_int (*NAME)() = clGetExtensionFunctionAddressForPlatform(platform, #NAME)
    FIND(clCommandNDRangeKernelKHR);
    FIND(clCommandCopyBufferKHR);
    FIND(clFinalizeCommandBufferKHR);
    FIND(clEnqueueCommandBufferKHR);
    FIND(clReleaseCommandBufferKHR);
    void *commands = create(1, &queue, NULL, NULL);
    size_t global = COUNT, zero = 0, bytes = BYTES;
    for (int round = 0; round < 2; round++)
        MUST(clCommandNDRangeKernelKHR(commands, NULL, NULL, add, 1, NULL, &global, NULL, 0, NULL, NULL, NULL));
    MUST(clCommandCopyBufferKHR(commands, NULL, NULL, data, spare, zero, zero, bytes, 0, NULL, NULL, NULL));
    MUST(clFinalizeCommandBufferKHR(commands));
    for (int round = 0; round < 3; round++)
        MUST(clEnqueueCommandBufferKHR(0, NULL, commands, 0, NULL, NULL) | clFinish(queue));
    MUST(clReleaseCommandBufferKHR(commands));
    get(spare, CL_TRUE);
    printf("value %d\n", values[0]);
}

// Two parts and a header, none of which is a file.
static void linking(void) {
    const char *texts[] = {"#define AT(i) ((i) * step)\nint twice(int x);\n", "int twice(int x) { return 2 * x; }\n",
                           "#include \"own/at.h\"\nkernel void pick(global int *to, global int *from, int step, int round) {\n"
                           "    to[get_global_id(0)] = twice(from[AT(get_global_id(0))]) + round * SCALE;\n}\n"};
    const char *name = "own/at.h";
    cl_program parts[3];
    for (int index = 0; index < 3; index++)
        parts[index] = clCreateProgramWithSource(context, 1, texts + index, NULL, NULL);
    for (int index = 1; index < 3; index++)
        MUST(clCompileProgram(parts[index], 0, NULL, "-DSCALE=3", 1, parts, &name, NULL, NULL));
    cl_kernel pick = clCreateKernel(clLinkProgram(context, 0, NULL, NULL, 2, parts + 1, NULL, NULL, NULL), "pick", NULL);
    int step = 16;
    MUST(clSetKernelArg(pick, 0, sizeof data, &data) | clSetKernelArg(pick, 1, sizeof steps, &steps));
    MUST(clSetKernelArg(pick, 2, sizeof step, &step));
    for (int round = 0; round < 4; round++) {
        MUST(clSetKernelArg(pick, 3, sizeof round, &round));
        launch(pick, 64, 32);
    }
}

int main(int count, char **words) {
    open_device(CL_DEVICE_TYPE_CPU);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    add = clCreateKernel(build(SOURCE, ""), "add", NULL);
    for (int index = 0; index < COUNT; index++)
        ones[index] = 1, values[index] = index;
    data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, values, NULL);
    steps = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, BYTES, ones, NULL);
    spare = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    float half = 0.5f;
    MUST(clSetKernelArg(add, 0, sizeof data, &data) | clSetKernelArg(add, 1, sizeof steps, &steps));
    MUST(clSetKernelArg(add, 2, sizeof half, &half));
#define HABIT(NAME) if (!strcmp(words[1], #NAME)) NAME()
    HABIT(wasteful);
    HABIT(frugal);
    HABIT(allocating);
    HABIT(replaying);
    HABIT(linking);
    MUST(clFinish(queue));
}
