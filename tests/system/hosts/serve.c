/* A program that keeps running while a test does things to it. It answers each line with one line:
 *
 *     run SEED            builds and runs a kernel
 *     build PATH          builds a file
 *     spin STEPS [NAME]   launches one group of a kernel that loops, built when first asked for. The kernels `spin` and
 *                         `twin` read the steps from memory, and `counted` from an argument
 *
 * The answer is "ok", or an error code and the build log. */
#include "host.h"

static char *read_text(const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    REQUIRE(file && getdelim(&text, &size, '\0', file) > 0);
    fclose(file);
    return text;
}

static void print_failure(Session session, cl_program program, cl_int status)
{
    size_t size;
    OK(clGetProgramBuildInfo(program, session.device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
    char *log = malloc(size);
    OK(clGetProgramBuildInfo(program, session.device, CL_PROGRAM_BUILD_LOG, size, log, NULL));
    for (char *end = log; (end = strchr(end, '\n'));)
        *end = ' ';
    printf("%d %s\n", status, log);
    free(log);
}

static void spin(Session session, const char *name, cl_uint steps)
{
    static const char source[] =
        "#define LOOP(name, steps) kernel void name(global uint *data, uint count) { \\\n"
        "    uint value = 1; \\\n"
        "    for (uint step = 0, end = steps; step < end; step++) \\\n"
        "        value = value * value + step; \\\n"
        "    data[1 + get_local_id(0)] = value; }\n"
        "LOOP(spin, data[0]) LOOP(twin, data[0]) LOOP(counted, count)\n";
    static cl_program program;
    if (!program)
        OK(build(session, source, 0, &program));
    cl_kernel kernel = MAKE(clCreateKernel, program, name);
    cl_uint count = strcmp(name, "counted") ? 0 : steps;
    OK(clSetKernelArg(kernel, 1, sizeof count, &count));
    cl_uint data[3] = {steps}, value = 1;
    size_t items = 2;
    for (cl_uint step = 0; step < steps; step++)
        value = value * value + step;
    cl_mem buffer = MAKE(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, sizeof data, data);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, &items, &items, NO_EVENTS));
    OK(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, sizeof data, data, NO_EVENTS));
    REQUIRE(data[1] == value && data[2] == value);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

int main(void)
{
    Session session = open_session();
    char line[4200], path[4096];
    while (fgets(line, sizeof line, stdin)) {
        cl_uint seed = 0, steps;
        char name[16] = "spin";
        if (sscanf(line, "spin %u %15s", &steps, name) >= 1) {
            spin(session, name, steps);
            puts("ok");
            fflush(stdout);
            continue;
        }
        cl_program program;
        char *text = sscanf(line, "build %4095[^\n]", path) == 1 ? read_text(path) : NULL;
        REQUIRE(text || sscanf(line, "run %u", &seed) == 1);
        cl_int status = build(session, text ? text : scramble_source, seed, &program);
        if (status == CL_SUCCESS && !text)
            status = run_scramble(session, program, seed);
        if (status == CL_SUCCESS)
            puts("ok");
        else
            print_failure(session, program, status);
        fflush(stdout);
        OK(clReleaseProgram(program));
        free(text);
    }
    close_session(session);
}
