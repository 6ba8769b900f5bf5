/* Programs: making, building, compiling and linking them, and making their kernels. */
#include "rules.h"

/* Runs a program's kernel `k`, which takes a buffer, and returns the buffer's first word. */
static cl_uint result_of(cl_program program)
{
    cl_mem buffer = new_buffer(0);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    OK(clSetKernelArg, kernel, 0, sizeof buffer, &buffer);
    OK(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, XYZ(1), NULL, NO_EVENTS);
    cl_uint result = word_at(buffer, 0);
    OK(clReleaseKernel, kernel);
    return result;
}

static const char *source = "kernel void k(global uint *x) { *x = VALUE; }";

static void from_source(void)
{
    EACH_INVALID(invalid) REFUSES(CL_INVALID_CONTEXT, clCreateProgramWithSource, invalid, 1, &source, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateProgramWithSource, context, 0, &source, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateProgramWithSource, context, 1, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateProgramWithSource, context, 2, LIST(const char *, source, NULL), NULL);
    cl_program program = MAKE(clCreateProgramWithSource, context, 2, LIST(const char *, "abc", "de"), XYZ(2, 0));
    ANSWERS_TEXT("abde", clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    ANSWERS(Handle, context, clGetProgramInfo, program, CL_PROGRAM_CONTEXT);
    ANSWERS(Handle, device, clGetProgramInfo, program, CL_PROGRAM_DEVICES);
    ANSWERS(cl_int, CL_BUILD_NONE, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
    ANSWERS(cl_uint, CL_PROGRAM_BINARY_TYPE_NONE, clGetProgramBuildInfo, program, device, CL_PROGRAM_BINARY_TYPE);
    EACH(cl_uint, name, CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT)
        NO_ANSWER(CL_INVALID_PROGRAM_EXECUTABLE, clGetProgramInfo, program, name);
    EACH_INVALID(invalid) {
        NO_ANSWER(CL_INVALID_PROGRAM, clGetProgramBuildInfo, invalid, device, CL_PROGRAM_BUILD_STATUS);
        NO_ANSWER(CL_INVALID_DEVICE, clGetProgramBuildInfo, program, invalid, CL_PROGRAM_BUILD_STATUS);
    }
    NO_ANSWER(CL_INVALID_DEVICE, clGetProgramBuildInfo, program, other_device, CL_PROGRAM_BUILD_STATUS);
    NO_ANSWER(CL_INVALID_VALUE, clGetProgramBuildInfo, program, device, UNKNOWN);
    IS_COUNTED(program, CL_INVALID_PROGRAM, clRetainProgram, clReleaseProgram, clGetProgramInfo,
               CL_PROGRAM_REFERENCE_COUNT);
}

static void count_call(cl_program program, void *calls) { (void)program, ++*(_Atomic int *)calls; }

/* One mistake in the devices or the callback, to all three functions that take them. */
static void reject_everywhere(cl_int code, cl_program object, cl_uint count, const cl_device_id *devices, void *data)
{
    RETURNS(code, clBuildProgram, object, count, devices, "-DVALUE=7", NULL, data);
    RETURNS(code, clCompileProgram, object, count, devices, "-DVALUE=7", 0, NULL, NULL, NULL, data);
    REFUSES(code, clLinkProgram, context, count, devices, "", 1, &object, NULL, data);
}

static void building(void)
{
    cl_program program = new_program(context, source);
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_PROGRAM, clBuildProgram, invalid, 0, NULL, "", NULL, NULL);
        RETURNS(CL_INVALID_PROGRAM, clSetProgramReleaseCallback, invalid, count_call, NULL);
    }
    /* No device of OpenCL 3.0 or later needs to have it. */
    RETURNS(CL_INVALID_OPERATION, clSetProgramReleaseCallback, program, count_call, NULL);
    RETURNS(CL_INVALID_BUILD_OPTIONS, clBuildProgram, program, 0, NULL, "-DVALUE=7 -no-such-option", NULL, NULL);
    RETURNS(CL_BUILD_PROGRAM_FAILURE, clBuildProgram, program, 0, NULL, NULL, NULL, NULL);
    ANSWERS(cl_int, CL_BUILD_ERROR, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
    HOLDS(strstr(ASK_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), "VALUE"));
    REFUSES(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");
    RETURNS(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernelsInProgram, program, 0, NULL, &(cl_uint){0});

    static _Atomic int calls;
    OK(clBuildProgram, program, 0, NULL, "-DVALUE=7", count_call, &calls);
    wait_for_call(&calls);
    ANSWERS(cl_int, CL_BUILD_SUCCESS, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
    ANSWERS_TEXT("-DVALUE=7", clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
    ANSWERS(size_t, 1, clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS);
    ANSWERS_TEXT("k", clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);

    cl_kernel kernel;
    cl_uint count = 0;
    EACH_INVALID(invalid) {
        REFUSES(CL_INVALID_PROGRAM, clCreateKernel, invalid, "k");
        RETURNS(CL_INVALID_PROGRAM, clCreateKernelsInProgram, invalid, 1, &kernel, NULL);
    }
    REFUSES(CL_INVALID_KERNEL_NAME, clCreateKernel, program, "missing");
    REFUSES(CL_INVALID_VALUE, clCreateKernel, program, NULL);
    RETURNS(CL_INVALID_VALUE, clCreateKernelsInProgram, program, 0, &kernel, NULL);
    OK(clCreateKernelsInProgram, program, 1, &kernel, &count);
    HOLDS(count == 1);
    ANSWERS(Handle, program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    RETURNS(CL_INVALID_OPERATION, clBuildProgram, program, 0, NULL, "-DVALUE=7", NULL, NULL);
    RETURNS(CL_INVALID_OPERATION, clCompileProgram, program, 0, NULL, "-DVALUE=7", 0, NULL, NULL, NULL, NULL);
    OK(clReleaseKernel, kernel);
    OK(clBuildProgram, program, 0, NULL, "-DVALUE=7", NULL, NULL);
    HOLDS(result_of(program) == 7);
}

static void compiling_and_linking(void)
{
    const char *name = "value.h";
    cl_program header = new_program(context, "uint value(void);"), foreign = new_program(foreign_context, source);
    cl_program caller = new_program(context, "#include \"value.h\"\nkernel void k(global uint *x) { *x = value(); }");
    cl_program callee = new_program(context, "uint value(void) { return 8; }");
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_PROGRAM, clCompileProgram, invalid, 0, NULL, "", 0, NULL, NULL, NULL, NULL);
        REFUSES(CL_INVALID_PROGRAM, clLinkProgram, context, 0, NULL, "", 1, (cl_program *)&invalid, NULL, NULL);
    }
    RETURNS(CL_INVALID_VALUE, clCompileProgram, caller, 0, NULL, "", 0, &header, &name, NULL, NULL);
    RETURNS(CL_INVALID_VALUE, clCompileProgram, caller, 0, NULL, "", 1, NULL, &name, NULL, NULL);
    RETURNS(CL_INVALID_VALUE, clCompileProgram, caller, 0, NULL, "", 1, &header, NULL, NULL, NULL);
    RETURNS(CL_INVALID_CONTEXT, clCompileProgram, caller, 0, NULL, "", 1, &foreign, &name, NULL, NULL);
    RETURNS(CL_INVALID_COMPILER_OPTIONS, clCompileProgram, callee, 0, NULL, "-no-such", 0, NULL, NULL, NULL, NULL);
    RETURNS(CL_COMPILE_PROGRAM_FAILURE, clCompileProgram, caller, 0, NULL, "", 0, NULL, NULL, NULL, NULL);
    OK(clCompileProgram, caller, 0, NULL, "", 1, &header, &name, NULL, NULL);
    OK(clCompileProgram, callee, 0, NULL, "", 0, NULL, NULL, NULL, NULL);
    OK(clCompileProgram, foreign, 0, NULL, "-DVALUE=7", 0, NULL, NULL, NULL, NULL);
    ANSWERS(cl_uint, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, clGetProgramBuildInfo, caller, device,
            CL_PROGRAM_BINARY_TYPE);
    REFUSES(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, caller, "k");

    reject_everywhere(CL_INVALID_VALUE, callee, 1, NULL, NULL);
    reject_everywhere(CL_INVALID_VALUE, callee, 0, &device, NULL);
    reject_everywhere(CL_INVALID_VALUE, callee, 0, NULL, numbers);
    EACH(Handle, invalid, NULL, platform, other_device)
        reject_everywhere(CL_INVALID_DEVICE, callee, 1, (cl_device_id *)&invalid, NULL);

    EACH_INVALID(invalid) REFUSES(CL_INVALID_CONTEXT, clLinkProgram, invalid, 0, NULL, "", 1, &callee, NULL, NULL);
    REFUSES(CL_INVALID_CONTEXT, clLinkProgram, context, 0, NULL, "", 1, &foreign, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clLinkProgram, context, 0, NULL, "", 0, NULL, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clLinkProgram, context, 0, NULL, "", 0, &callee, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clLinkProgram, context, 0, NULL, "", 1, NULL, NULL, NULL);
    REFUSES(CL_INVALID_LINKER_OPTIONS, clLinkProgram, context, 0, NULL, "-no-such", 1, &callee, NULL, NULL);
    REFUSES(CL_INVALID_OPERATION, clLinkProgram, context, 0, NULL, "", 2, LIST(cl_program, callee, header), NULL, NULL);
    CREATES(CL_LINK_PROGRAM_FAILURE, clLinkProgram, context, 0, NULL, "", 1, &caller, NULL, NULL);

    cl_program archive = MAKE(clLinkProgram, context, 0, NULL, "-create-library", 1, &callee, NULL, NULL);
    ANSWERS(cl_uint, CL_PROGRAM_BINARY_TYPE_LIBRARY, clGetProgramBuildInfo, archive, device, CL_PROGRAM_BINARY_TYPE);
    cl_program linked = MAKE(clLinkProgram, context, 0, NULL, "", 2, LIST(cl_program, caller, archive), NULL, NULL);
    RETURNS(CL_INVALID_OPERATION, clBuildProgram, linked, 0, NULL, "", NULL, NULL);
    RETURNS(CL_INVALID_OPERATION, clCompileProgram, linked, 0, NULL, "", 0, NULL, NULL, NULL, NULL);
    HOLDS(result_of(linked) == 8);
}

static void from_binaries(void)
{
    cl_program built = new_program(context, source);
    OK(clBuildProgram, built, 0, NULL, "-DVALUE=7", NULL, NULL);
    size_t size = ASK(size_t, clGetProgramInfo, built, CL_PROGRAM_BINARY_SIZES);
    const unsigned char *bytes = malloc(size), *rubbish = (unsigned char *)numbers;
    OK(clGetProgramInfo, built, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL);
    cl_int each = UNKNOWN;
    EACH_INVALID(invalid) {
        REFUSES(CL_INVALID_CONTEXT, clCreateProgramWithBinary, invalid, 1, &device, &size, &bytes, NULL);
        REFUSES(CL_INVALID_CONTEXT, clCreateProgramWithBuiltInKernels, invalid, 1, &device, "k");
    }
    const struct { cl_int code; cl_uint count; cl_device_id *devices; } unfit[] = {
        {CL_INVALID_VALUE, 0, &device}, {CL_INVALID_VALUE, 1, NULL}, {CL_INVALID_DEVICE, 1, &other_device}};
    for (size_t i = 0; i < COUNT(unfit); i++) {
        REFUSES(unfit[i].code, clCreateProgramWithBinary, context, unfit[i].count, unfit[i].devices, &size, &bytes,
                NULL);
        REFUSES(unfit[i].code, clCreateProgramWithBuiltInKernels, context, unfit[i].count, unfit[i].devices, "k");
    }
    REFUSES(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels, context, 1, &device, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels, context, 1, &device, "missing");
    REFUSES(CL_INVALID_VALUE, clCreateProgramWithBinary, context, 1, &device, NULL, &bytes, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateProgramWithBinary, context, 1, &device, &size, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateProgramWithBinary, context, 1, &device, XYZ(0), &bytes, &each);
    HOLDS(each == CL_INVALID_VALUE);
    REFUSES(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, XYZ(BYTES), &rubbish, &each);
    HOLDS(each == CL_INVALID_BINARY);
    cl_program loaded = MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &bytes, &each);
    HOLDS(each == CL_SUCCESS);
    RETURNS(CL_INVALID_OPERATION, clCompileProgram, loaded, 0, NULL, "", 0, NULL, NULL, NULL, NULL);
    OK(clBuildProgram, loaded, 0, NULL, NULL, NULL, NULL);
    HOLDS(result_of(loaded) == 7);
}

/* A kernel `k` that stores specialization constant 3, whose default is 5. Its argument has no name. */
#define OP(code, ...) (COUNT(LIST(cl_uint, 0, __VA_ARGS__)) << 16 | code), __VA_ARGS__
enum { VOID = 1, UINT, POINTER, SIGNATURE, CONSTANT, KERNEL, ARGUMENT, BLOCK, BOUND };
static const cl_uint module[] = {
    0x07230203, 0x10000, 0, BOUND, 0,
    OP(17, 4),                          /* OpCapability Addresses */
    OP(17, 6),                          /* OpCapability Kernel */
    OP(14, 2, 2),                       /* OpMemoryModel Physical64 OpenCL */
    OP(15, 6, KERNEL, 'k'),             /* OpEntryPoint Kernel */
    OP(71, CONSTANT, 1, 3),             /* OpDecorate SpecId */
    OP(19, VOID),                       /* OpTypeVoid */
    OP(21, UINT, 32, 0),                /* OpTypeInt */
    OP(32, POINTER, 5, UINT),           /* OpTypePointer CrossWorkgroup */
    OP(33, SIGNATURE, VOID, POINTER),   /* OpTypeFunction */
    OP(50, UINT, CONSTANT, 5),          /* OpSpecConstant */
    OP(54, VOID, KERNEL, 0, SIGNATURE), /* OpFunction */
    OP(55, POINTER, ARGUMENT),          /* OpFunctionParameter */
    OP(248, BLOCK),                     /* OpLabel */
    OP(62, ARGUMENT, CONSTANT),         /* OpStore */
    1 << 16 | 253,                      /* OpReturn */
    1 << 16 | 56,                       /* OpFunctionEnd */
};

#define REFUSES_MODULE(code, ...) \
    (REFUSES(code, clCreateProgramWithIL, __VA_ARGS__), REFUSES(code, clCreateProgramWithILKHR, __VA_ARGS__))

static void from_spirv(void)
{
    EACH_INVALID(invalid) REFUSES_MODULE(CL_INVALID_CONTEXT, invalid, module, sizeof module);
    REFUSES_MODULE(CL_INVALID_VALUE, context, NULL, sizeof module);
    REFUSES_MODULE(CL_INVALID_VALUE, context, module, 0);
    REFUSES_MODULE(CL_INVALID_VALUE, context, numbers, BYTES);
    cl_program plain = MAKE(clCreateProgramWithILKHR, context, module, sizeof module);
    cl_program special = MAKE(clCreateProgramWithIL, context, module, sizeof module);
    typedef struct { cl_uint words[COUNT(module)]; } Module;
    Module kept = ASK(Module, clGetProgramInfo, plain, CL_PROGRAM_IL);
    HOLDS(!memcmp(&kept, module, sizeof module));

    EACH(Handle, invalid, NULL, platform, new_program(context, source))
        RETURNS(CL_INVALID_PROGRAM, clSetProgramSpecializationConstant, invalid, 3, 4, &numbers[9]);
    RETURNS(CL_INVALID_SPEC_ID, clSetProgramSpecializationConstant, special, 4, 4, &numbers[9]);
    RETURNS(CL_INVALID_VALUE, clSetProgramSpecializationConstant, special, 3, 8, &numbers[9]);
    RETURNS(CL_INVALID_VALUE, clSetProgramSpecializationConstant, special, 3, 4, NULL);
    OK(clSetProgramSpecializationConstant, special, 3, 4, &numbers[9]);
    OK(clBuildProgram, plain, 0, NULL, NULL, NULL, NULL);
    OK(clBuildProgram, special, 0, NULL, NULL, NULL, NULL);
    HOLDS(result_of(plain) == 5 && result_of(special) == 9);
    cl_kernel kernel = MAKE(clCreateKernel, plain, "k");
    NO_ANSWER(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME);
}

static void two_devices(void)
{
    cl_context both = MAKE(clCreateContext, NULL, 2, LIST(cl_device_id, device, other_device), NULL, NULL);
    cl_command_queue other_queue = MAKE(clCreateCommandQueue, both, other_device, 0);
    cl_program program = new_program(both, "kernel void k(ARGUMENTS) {}");
    OK(clBuildProgram, program, 1, &device, "-DARGUMENTS=", NULL, NULL);
    ANSWERS(cl_int, CL_BUILD_NONE, clGetProgramBuildInfo, program, other_device, CL_PROGRAM_BUILD_STATUS);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    RETURNS(CL_INVALID_PROGRAM_EXECUTABLE, clEnqueueTask, other_queue, kernel, NO_EVENTS);
    RETURNS(CL_INVALID_PROGRAM_EXECUTABLE, clEnqueueNDRangeKernel, other_queue, kernel, 1, NULL, XYZ(1), NULL,
            NO_EVENTS);
    OK(clReleaseKernel, kernel);

    OK(clBuildProgram, program, 1, &other_device, "-DARGUMENTS=", NULL, NULL);
    kernel = MAKE(clCreateKernel, program, "k");
    NO_ANSWER(CL_INVALID_DEVICE, clGetKernelWorkGroupInfo, kernel, NULL, CL_KERNEL_WORK_GROUP_SIZE);
    OK(clReleaseKernel, kernel);

    OK(clBuildProgram, program, 1, &other_device, "-DARGUMENTS=\"int x\"", NULL, NULL);
    REFUSES(CL_INVALID_KERNEL_DEFINITION, clCreateKernel, program, "k");
}

#define CHECKS_ITS_VARIABLE(function, built, unbuilt, foreign, words)                                          \
    do {                                                                                                       \
        CHECKS_ITS_EVENTS(RETURNS, function, built, "pair", CL_TRUE, 4, 0, words);                             \
        EACH_INVALID(invalid)                                                                                  \
            RETURNS(CL_INVALID_PROGRAM, function, queue, invalid, "pair", CL_TRUE, 4, 0, words, NO_EVENTS);    \
        RETURNS(CL_INVALID_PROGRAM_EXECUTABLE, function, queue, unbuilt, "pair", CL_TRUE, 4, 0, words, NO_EVENTS); \
        RETURNS(CL_INVALID_CONTEXT, function, queue, foreign, "pair", CL_TRUE, 4, 0, words, NO_EVENTS);        \
        RETURNS(CL_INVALID_ARG_VALUE, function, queue, built, "other", CL_TRUE, 4, 0, words, NO_EVENTS);       \
        RETURNS(CL_INVALID_VALUE, function, queue, built, NULL, CL_TRUE, 4, 0, words, NO_EVENTS);              \
        RETURNS(CL_INVALID_VALUE, function, queue, built, "pair", CL_TRUE, 4, 0, NULL, NO_EVENTS);             \
        EACH(size_t, offset, 5, SIZE_MAX)                                                                      \
            RETURNS(CL_INVALID_VALUE, function, queue, built, "pair", CL_TRUE, 4, offset, words, NO_EVENTS);   \
    } while (0)

static void variables(void)
{
    enum { READ_GLOBAL_VARIABLE = 0x418E, WRITE_GLOBAL_VARIABLE };
    const char *text = "global uint first, pair[2]; kernel void k(global uint *x) { *x = pair[1]; }";
    cl_program program = new_program(context, text), unbuilt = new_program(context, text);
    cl_program foreign = new_program(foreign_context, text);
    OK(clBuildProgram, program, 1, &device, "-cl-std=CL3.0", NULL, NULL);
    OK(clBuildProgram, foreign, 1, &device, "-cl-std=CL3.0", NULL, NULL);
    cl_uint words[2] = {7, 7};
    cl_event event;
    OK(clEnqueueWriteGlobalVariableINTEL, queue, program, "pair", CL_FALSE, 4, 4, &numbers[9], 0, NULL, &event);
    COMPLETES(event, WRITE_GLOBAL_VARIABLE);
    OK(clEnqueueReadGlobalVariableINTEL, queue, program, "pair", CL_FALSE, 8, 0, words, 0, NULL, &event);
    COMPLETES(event, READ_GLOBAL_VARIABLE);
    HOLDS(words[0] == 0 && words[1] == 9);
    HOLDS(result_of(program) == 9);
    CHECKS_ITS_VARIABLE(clEnqueueReadGlobalVariableINTEL, program, unbuilt, foreign, words);
    CHECKS_ITS_VARIABLE(clEnqueueWriteGlobalVariableINTEL, program, unbuilt, foreign, words);
}

static void table(void)
{
    from_source();
    building();
    compiling_and_linking();
    from_binaries();
    from_spirv();
    two_devices();
    variables();
}
