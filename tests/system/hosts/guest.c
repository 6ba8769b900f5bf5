/* Things that a host program may do to its own process, none of which the driver may mind. */
#include "host.h"
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

enum { MEBIBYTE = 1 << 20, DESCRIPTORS = 256 };

static void in_child(void (*work)(void))
{
    int status;
    pid_t child = fork();
    if (child == 0)
        work(), _exit(0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void scramble_anew(void)
{
    Session session = open_session();
    OK(scramble(session, getpid() % 4));
    close_session(session);
}

static atomic_int stopping;

static void *keep_busy(void *first_seed)
{
    Session session = open_session();
    for (cl_uint round = 0; !stopping; round++)
        OK(scramble(session, (size_t)first_seed + round % 8));
    close_session(session);
    return NULL;
}

static void fork_beside_busy_threads(void)
{
    pthread_t threads[2];
    scramble_anew();
    for (size_t i = 0; i < COUNT(threads); i++)
        REQUIRE(!pthread_create(&threads[i], NULL, keep_busy, (void *)(100 * i)));
    for (int round = 0; round < 60; round++)
        in_child(scramble_anew);
    stopping = 1;
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

static void reap(int signal)
{
    (void)signal;
    while (waitpid(-1, NULL, WNOHANG) > 0) {}
}

static void reap_or_ignore_children(void)
{
    Session session = open_session();
    const sighandler_t handlers[] = {SIG_IGN, reap};
    for (cl_uint i = 0; i < COUNT(handlers); i++) {
        cl_program crashing;
        signal(SIGCHLD, handlers[i]);
        EXPECT(CL_BUILD_PROGRAM_FAILURE, build(session, "#pragma clang __debug crash\n", 0, &crashing));
        OK(scramble(session, i));
    }
}

/* As a daemon does. The numbers then belong to the host's own files. */
static void close_all_descriptors(void)
{
    Session session = open_session();
    OK(scramble(session, 1));
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
    FILE *files[8];
    for (size_t i = 0; i < COUNT(files); i++)
        REQUIRE(files[i] = tmpfile());
    OK(scramble(session, 2));
    for (size_t i = 0; i < COUNT(files); i++)
        REQUIRE(lseek(fileno(files[i]), 0, SEEK_END) == 0);
}

static int inheritable_descriptors(void)
{
    int count = 0;
    for (int number = 0; number < DESCRIPTORS; number++)
        count += fcntl(number, F_GETFD) == 0;
    return count;
}

static void share_no_descriptors(void)
{
    int ends[2];
    char byte;
    REQUIRE(!pipe2(ends, O_NONBLOCK));
    int before = inheritable_descriptors();
    OK(scramble(open_session(), 1));
    REQUIRE(inheritable_descriptors() == before);
    close(ends[1]);
    REQUIRE(read(ends[0], &byte, 1) == 0);
}

static void limit(int resource, rlim_t value)
{
    struct rlimit limits;
    REQUIRE(!getrlimit(resource, &limits));
    limits.rlim_cur = value < limits.rlim_max ? value : limits.rlim_max;
    REQUIRE(!setrlimit(resource, &limits));
}

static void run_out_of_descriptors(void)
{
    Session session = open_session();
    limit(RLIMIT_NOFILE, 3);
    EXPECT(CL_BUILD_PROGRAM_FAILURE, scramble(session, 0));
    for (cl_uint most = 4; most < 12; most++) {
        limit(RLIMIT_NOFILE, most);
        scramble(session, most);
    }
    limit(RLIMIT_NOFILE, DESCRIPTORS);
    OK(scramble(session, 0));
}

/* Going past the limit raises a signal that ends the process. */
static void limit_file_sizes(void)
{
    Session session = open_session();
    for (cl_uint bytes = 0; bytes < 10000; bytes += 2500) {
        limit(RLIMIT_FSIZE, bytes);
        scramble(session, bytes);
    }
    limit(RLIMIT_FSIZE, RLIM_INFINITY);
    OK(scramble(session, 0));
}

static size_t mapped_bytes(void)
{
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fscanf(file, "%zu", &pages) == 1);
    fclose(file);
    return pages * getpagesize();
}

static void run_out_of_memory(void)
{
    Session session = open_session();
    OK(scramble(session, 1));
    limit(RLIMIT_AS, mapped_bytes() + 256 * MEBIBYTE);
    cl_mem buffers[32];
    size_t count = 0;
    cl_int status = CL_SUCCESS;
    while (status == CL_SUCCESS && count < COUNT(buffers)) {
        buffers[count] = clCreateBuffer(session.context, 0, 32 * MEBIBYTE, NULL, &status);
        if (status == CL_SUCCESS)
            status = clEnqueueWriteBuffer(session.queue, buffers[count++], CL_TRUE, 0, 4, "abc", 0, NULL, NULL);
    }
    REQUIRE(status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY);
    REQUIRE(!clSVMAlloc(session.context, 0, 64 * MEBIBYTE, 0));
    scramble(session, 2);
    while (count > 0)
        OK(clReleaseMemObject(buffers[--count]));
    OK(scramble(session, 1));
}

/* The system's loader never unloads a driver, so this goes through the dispatch table. */
static void unload_and_load_again(void)
{
    alarm(SECONDS_TO_HANG);
    for (cl_uint seed = 0; seed < 3; seed++) {
        void *library = dlopen(getenv("OCL_ICD_VENDORS"), RTLD_NOW);
        REQUIRE(library);
        void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
        cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) = find("clIcdGetPlatformIDsKHR");
        cl_platform_id platform;
        OK(list(1, &platform, NULL));
        const cl_icd_dispatch *table = *(const cl_icd_dispatch **)platform;
        Session session;
        OK(table->clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &session.device, NULL));
        session.context = MAKE(table->clCreateContext, NULL, 1, &session.device, NULL, NULL);
        session.queue = MAKE(table->clCreateCommandQueueWithProperties, session.context, session.device, NULL);
        OK(scramble(session, seed));
        close_session(session);
        REQUIRE(!dlclose(library));
    }
}

static long others_nanoseconds(void)
{
    struct timespec own, all;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    return (all.tv_sec - own.tv_sec) * 1000000000 + all.tv_nsec - own.tv_nsec;
}

/* Ends when the driver's threads have all but stopped running, however long that takes. */
static void fall_idle(void)
{
    Session session = open_session();
    cl_mem buffer = MAKE(clCreateBuffer, session.context, 0, 8 * MEBIBYTE, NULL);
    OK(clEnqueueFillBuffer(session.queue, buffer, "x", 1, 0, 8 * MEBIBYTE, 0, NULL, NULL));
    OK(scramble(session, 1));
    for (long before = -1000000, now; (now = others_nanoseconds()) > before + 20000; before = now)
        usleep(300000);
}

static void *scramble_on_this_thread(void *unused)
{
    scramble_anew();
    return unused;
}

static void call_from_a_small_stack(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    REQUIRE(!pthread_attr_setstacksize(&attributes, 128 << 10));
    REQUIRE(!pthread_create(&thread, &attributes, scramble_on_this_thread, NULL));
    pthread_join(thread, NULL);
}

SCENES(SCENE(scramble_anew), SCENE(fork_beside_busy_threads), SCENE(reap_or_ignore_children),
       SCENE(close_all_descriptors), SCENE(share_no_descriptors), SCENE(run_out_of_descriptors),
       SCENE(limit_file_sizes), SCENE(run_out_of_memory), SCENE(unload_and_load_again), SCENE(fall_idle),
       SCENE(call_from_a_small_stack))
