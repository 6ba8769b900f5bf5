/* Building programs, asking about kernels, and the oldest entry points. */
#include "api.h"

static cl_program program_of(const char *source)
{
    return MAKE(clCreateProgramWithSource, session.context, 1, &source, NULL);
}

static cl_uint binary_type(cl_program program)
{
    return ASK(cl_uint, clGetProgramBuildInfo, program, session.device, CL_PROGRAM_BINARY_TYPE);
}

static void compile_and_link(void)
{
    session = open_session();
    const char *name = "twice.h";
    cl_program header = program_of("uint twice(uint x);"), helper = program_of("uint twice(uint x) { return 2 * x; }");
    cl_program user = program_of("#include \"twice.h\"\nkernel void use(global uint *x) { x[5] = twice(x[5]); }");
    OK(clCompileProgram(helper, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    OK(clCompileProgram(user, 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, user, "use");
    REFUSED(CL_INVALID_OPERATION, clLinkProgram, session.context, 0, NULL, NULL, 1, &header, NULL, NULL);

    cl_int status;
    char log[1024];
    cl_program broken = clLinkProgram(session.context, 0, NULL, NULL, 1, &user, NULL, NULL, &status);
    EXPECT(CL_LINK_PROGRAM_FAILURE, status);
    OK(clGetProgramBuildInfo(broken, session.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    REQUIRE(strstr(log, "twice"));

    cl_program library = MAKE(clLinkProgram, session.context, 0, NULL, "-create-library", 1, &helper, NULL, NULL);
    cl_program parts[] = {user, library};
    cl_program whole = MAKE(clLinkProgram, session.context, 0, NULL, NULL, 2, parts, NULL, NULL);
    REQUIRE(binary_type(user) == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    REQUIRE(binary_type(library) == CL_PROGRAM_BINARY_TYPE_LIBRARY);
    REQUIRE(binary_type(whole) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    cl_kernel kernel;
    cl_mem buffer = counting_buffer();
    OK(clCreateKernelsInProgram(whole, 1, &kernel, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    launch(kernel, 1);
    REQUIRE(word_at(buffer, 5) == 10);
}

/* Only the calling thread sees its own copy change. */
static _Thread_local cl_int heard;

static void built(cl_program program, void *releases)
{
    heard = ASK(cl_int, clGetProgramBuildInfo, program, session.device, CL_PROGRAM_BUILD_STATUS);
    if (releases)
        OK(clReleaseProgram(program));
}

static cl_int take_heard(void)
{
    cl_int status = heard;
    heard = CL_BUILD_NONE;
    return status;
}

static void build_callbacks(void)
{
    session = open_session();
    cl_program good = program_of(scramble_source), bad = program_of("no OpenCL C"), part = program_of(scramble_source);
    heard = CL_BUILD_NONE;
    OK(clBuildProgram(good, 0, NULL, "-DSEED=4", built, NULL));
    REQUIRE(take_heard() == CL_BUILD_SUCCESS);
    OK(run_scramble(session, good, 4));
    EXPECT(CL_COMPILE_PROGRAM_FAILURE, clCompileProgram(bad, 0, NULL, NULL, 0, NULL, NULL, built, NULL));
    REQUIRE(take_heard() == CL_BUILD_ERROR);
    EXPECT(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(bad, 0, NULL, NULL, built, "release"));
    REQUIRE(take_heard() == CL_BUILD_ERROR);

    OK(clCompileProgram(part, 0, NULL, "-DSEED=5", 0, NULL, NULL, built, NULL));
    REQUIRE(take_heard() == CL_BUILD_SUCCESS);
    REFUSED(CL_INVALID_LINKER_OPTIONS, clLinkProgram, session.context, 0, NULL, "-no-such", 1, &part, built, NULL);
    REQUIRE(take_heard() == CL_BUILD_NONE);
    cl_program whole = MAKE(clLinkProgram, session.context, 0, NULL, NULL, 1, &part, built, NULL);
    REQUIRE(take_heard() == CL_BUILD_SUCCESS);
    OK(run_scramble(session, whole, 5));
}

static void kernel_queries(void)
{
    session = open_session();
    cl_kernel kernel = kernel_of("__attribute__((reqd_work_group_size(20, 1, 1), intel_reqd_sub_group_size(8)))"
                                 "kernel void k(global const float4 *restrict in, local int *room,"
                                 "              write_only image2d_t out) {}", "k");
    char text[32];
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    REQUIRE(!strcmp(text, "float4*"));
    REQUIRE(ASK(cl_ulong, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER) ==
            (CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT));
    REQUIRE(ASK(cl_uint, clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER) ==
            CL_KERNEL_ARG_ADDRESS_LOCAL);
    REQUIRE(ASK(cl_uint, clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_ACCESS_QUALIFIER) ==
            CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
    OK(clSetKernelArg(kernel, 1, 0, NULL));
    OK(clSetKernelArg(kernel, 1, 100, NULL));
    REQUIRE(ASK(cl_ulong, clGetKernelWorkGroupInfo, kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE) == 100);
    REQUIRE(ASK(size_t, clGetKernelSubGroupInfo, kernel, NULL, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 8, TRIPLE(20)) ==
            3);
    REQUIRE(ASK(size_t, clGetKernelSubGroupInfo, kernel, NULL, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 8,
                TRIPLE(3)) == 20);
    EXPECT(CL_INVALID_KERNEL_ARGS, clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, TRIPLE(20), NULL, NO_EVENTS));
}

static void clones_and_snapshots(void)
{
    session = open_session();
    cl_kernel kernel = step_kernel();
    cl_mem buffer = counting_buffer();
    set_step(kernel, buffer, 1);
    cl_kernel clone = MAKE(clCloneKernel, kernel);
    set_step(kernel, buffer, 2);
    launch(kernel, 2);
    set_step(kernel, NULL, 3);
    OK(clReleaseKernel(kernel));
    launch(clone, 2);
    REQUIRE(word_at(buffer, 1) == 16);
}

static void deprecated_calls(void)
{
    session = open_session();
    cl_kernel kernel = step_kernel();
    cl_mem buffer = counting_buffer();
    cl_event task, marker;
    cl_command_queue_properties before;
    OK(clSetCommandQueueProperty(session.queue, CL_QUEUE_PROFILING_ENABLE, CL_TRUE, &before));
    set_step(kernel, buffer, 9);
    OK(clEnqueueTask(session.queue, kernel, 0, NULL, &task));
    OK(clEnqueueWaitForEvents(session.queue, 1, &task));
    OK(clEnqueueBarrier(session.queue));
    OK(clEnqueueMarker(session.queue, &marker));
    OK(clWaitForEvents(1, &marker));
    REQUIRE(before == 0 && ASK(cl_ulong, clGetEventProfilingInfo, task, CL_PROFILING_COMMAND_END) > 0);
    REQUIRE(ASK(cl_uint, clGetEventInfo, task, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_TASK);
    REQUIRE(word_at(buffer, 0) == 9 && word_at(buffer, 1) == 1);
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_mem volume = MAKE(clCreateImage3D, session.context, 0, &format, 2, 3, 4, 0, 0, NULL);
    REQUIRE(ASK(size_t, clGetImageInfo, volume, CL_IMAGE_DEPTH) == 4);
    cl_sampler sampler = MAKE(clCreateSampler, session.context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR);
    REQUIRE(ASK(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE) == CL_ADDRESS_REPEAT);
}

static void every_slot_is_filled(void)
{
    enum { SLOTS_OF_VERSION_3_1 = 150 };
    session = open_session();
    void *const *table = *(void *const **)session.context;
    EACH(slot, SLOTS_OF_VERSION_3_1) REQUIRE(table[slot]);
}

SCENES(SCENE(compile_and_link), SCENE(build_callbacks), SCENE(kernel_queries), SCENE(clones_and_snapshots),
       SCENE(deprecated_calls), SCENE(every_slot_is_filled))
