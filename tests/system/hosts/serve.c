/* A program that keeps running while a test does things to it. It answers each line with one line:
 *
 *     run SEED       builds and runs a kernel
 *     build PATH     builds a file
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

int main(void)
{
    Session session = open_session();
    char line[4200], path[4096];
    while (fgets(line, sizeof line, stdin)) {
        cl_uint seed = 0;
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
