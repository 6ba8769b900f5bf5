/* Programs that were written for NVIDIA's driver, on the stand-in libcuda. */
#include "gpu.h"

static cl_program program;

/* Builds for one device, and returns the log. */
static const char *build_for(cl_device_id device, cl_int code, const char *options)
{
    static char log[4096];
    EXPECT(code, clBuildProgram(program, 1, &device, options, NULL, NULL));
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    return log;
}

static const char *log_of(cl_int code, const char *source, const char *options)
{
    program = MAKE(clCreateProgramWithSource, session.context, 1, &source, NULL);
    return build_for(session.device, code, options);
}

static const char reversing_source[] = "kernel void k(global uint *x) {"
                                       "    asm(\"brev.b32 %0, %1;\" : \"=r\"(x[1]) : \"r\"(x[3])); }";

static void inline_ptx_runs(void)
{
    set_up(1);
    launch(kernel_on_buffer(reversing_source), 1);
    REQUIRE(word_at(buffer, 1) == 0xc0000000);
    /* It has neither `volatile` nor a clobber, and still runs twice, between the accesses around it. */
    launch(kernel_on_buffer("uint bump(global uint *p) { uint old;"
                            "    asm(\"atom.global.add.u32 %0, [%1], 5;\" : \"=r\"(old) : \"l\"(p)); return old; }"
                            "kernel void k(global uint *x) { x[4] = 100; bump(x + 4); bump(x + 4); x[5] = x[4]; }"), 1);
    REQUIRE(word_at(buffer, 5) == 110);
    /* The immediate is a constant only after inlining, and the other input is wider than its register. */
    launch(kernel_on_buffer("uint add(size_t a, uint by) { uint sum;"
                            "    asm(\"add.u32 %0, %1, %2;\" : \"=r\"(sum) : \"r\"(a), \"n\"(by)); return sum; }"
                            "kernel void k(global uint *x) { x[get_global_id(0)] = add(get_global_id(0), 40); }"), 3);
    REQUIRE(word_at(buffer, 2) == 42);
}

static void a_fault_in_inline_ptx_fails_the_build(void)
{
    session = open_gpu_session(1);
    const char *source = "kernel void fine(global int *x) { *x = 1; }\n"
                         "kernel void k(global int *x) {\n"
                         "    asm(\"mov.u32 %0, 1;\" : \"=r\"(x[0]));\n"
                         "    if (WRONG) asm(\"move.u32 %0, 1;\" : \"=r\"(x[1]));\n"
                         "}";
    EACH(attempt, 2)
        REQUIRE(!strcmp(log_of(CL_BUILD_PROGRAM_FAILURE, source, "-DWRONG=x[2]"),
                        "error: program.cl:4: in the inline PTX: Not a name of any known instruction: 'move'\n"));
    /* What no kernel reaches is no fault. */
    REQUIRE(!*log_of(CL_SUCCESS, source, "-DWRONG=get_work_dim()*0"));
    source = "kernel void k(global int *x) {\n asm(\"mov.u32 %0, %1;\" : \"=r\"(x[0]) : \"n\"(x[1])); }";
    REQUIRE(!strcmp(log_of(CL_BUILD_PROGRAM_FAILURE, source, ""),
                    "error: program.cl:2: operand 1 of the inline PTX is not a constant\n"));
}

static void a_build_assembles_inline_ptx_once(void)
{
    session = open_gpu_session(1);
    char source[1024];
    snprintf(source, sizeof source, "%s kernel void a() {} kernel void b() {}", reversing_source);
    EACH(attempt, 2) {
        log_of(CL_SUCCESS, source, "");
        REQUIRE(stand_in_calls("cuLinkCreate_v2") == 1);
        REQUIRE(ASK(size_t, clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS) == 3);
    }
}

static void the_cpu_refuses_inline_ptx(void)
{
    session = open_gpu_session(1);
    log_of(CL_SUCCESS, reversing_source, "");
    size_t size = ASK(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    program = MAKE(clCreateProgramWithBinary, session.context, 1, &session.device, &size, &binary, NULL);
    build_for(session.device, CL_SUCCESS, "");

    session = open_session();
    REQUIRE(strstr(log_of(CL_BUILD_PROGRAM_FAILURE, reversing_source, ""), "inline assembly"));
    program = MAKE(clCreateProgramWithBinary, session.context, 1, &session.device, &size, &binary, NULL);
    REQUIRE(strstr(build_for(session.device, CL_BUILD_PROGRAM_FAILURE, ""), "inline PTX"));
}

static void nvidias_options_reach_the_assembler(void)
{
    set_up(1);
    const char *source = "kernel void k(global int *x) { x[1] = cl_nv_pragma_unroll + cl_nv_compiler_options; }";
    REQUIRE(!*log_of(CL_SUCCESS, source, "-cl-nv-opt-level 3 -cl-nv-maxrregcount 40"));
    kernel = MAKE(clCreateKernel, program, "k");
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    launch(kernel, 1);
    REQUIRE(word_at(buffer, 1) == 2 && stand_in_register_limit() == 40);
    REQUIRE(!strcmp(log_of(CL_SUCCESS, source, "-cl-nv-verbose"), "ptxas info    : Used 8 registers\n"));
    REQUIRE(stand_in_register_limit() == 0);
    REQUIRE(strstr(log_of(CL_INVALID_BUILD_OPTIONS, source, "-cl-nv-maxrregcount=many"), "needs a number"));
}

static void the_attributes_are_those_of_cuda(void)
{
    enum { COMPUTE_CAPABILITY_MAJOR = 0x4000, PCI_BUS_INFO = 0x410F };
    typedef struct { cl_uint domain, bus, device, function; } PciAddress;
    open_gpu_session(1);
    EACH(gpu, STAND_IN_GPUS) {
        const cl_uint answers[] = {9, 0, 65536, 32, CL_TRUE, CL_FALSE, CL_FALSE, 3, STAND_IN_FIRST_BUS + gpu, 2, 1};
        EACH(at, COUNT(answers))
            REQUIRE(ASK(cl_uint, clGetDeviceInfo, gpus[gpu], COMPUTE_CAPABILITY_MAJOR + at) == answers[at]);
        PciAddress pci = ASK(PciAddress, clGetDeviceInfo, gpus[gpu], PCI_BUS_INFO);
        REQUIRE(pci.domain == 1 && pci.bus == STAND_IN_FIRST_BUS + gpu && pci.device == 2 && pci.function == 0);
    }
}

SCENES(SCENE(inline_ptx_runs), SCENE(a_fault_in_inline_ptx_fails_the_build), SCENE(a_build_assembles_inline_ptx_once),
       SCENE(the_cpu_refuses_inline_ptx), SCENE(nvidias_options_reach_the_assembler),
       SCENE(the_attributes_are_those_of_cuda))
