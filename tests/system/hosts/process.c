/* The driver among its host's threads, cores and children. */
#include "api.h"
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

static volatile sig_atomic_t children_ended;

static void count_child(int signal) { (void)signal, children_ended++; }

/* One compiler has crashed and another is idle. */
static void wait_for_all_children(void)
{
    cl_program crashing;
    signal(SIGCHLD, count_child);
    session = open_session();
    EXPECT(CL_BUILD_PROGRAM_FAILURE, build(session, "#pragma clang __debug crash\n", 0, &crashing));
    OK(scramble(session, 1));
    REQUIRE(children_ended == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    REQUIRE(wait(NULL) == child && waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD && children_ended == 1);
    OK(scramble(session, 2));
}

/* Orphans come back to such a process, as they do to the first one of a container. */
static void wait_as_a_reaper(void)
{
    int ends[2];
    char byte;
    REQUIRE(!prctl(PR_SET_CHILD_SUBREAPER, 1) && !pipe(ends));
    wait_for_all_children();
    close(ends[1]);
    REQUIRE(read(ends[0], &byte, 1) == 0);
}

static cpu_set_t mask_of(pid_t thread)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    sched_getaffinity(thread, sizeof mask, &mask);
    return mask;
}

static cpu_set_t pin_here(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(!sched_setaffinity(0, sizeof one, &one));
    return one;
}

static int file_has(const char *folder, const char *id, const char *file, const char *part)
{
    static char path[512], text[1 << 16];
    snprintf(path, sizeof path, "%s/%s/%s", folder, id, file);
    FILE *stream = fopen(path, "r");
    size_t size = stream ? fread(text, 1, sizeof text, stream) : 0;
    if (stream)
        fclose(stream);
    return memmem(text, size, part, strlen(part)) != NULL;
}

/* Checks the driver's threads or compilers in a folder of /proc. A worker that moves lacks a core for a moment. */
static int count_on_cores(const char *folder, cpu_set_t expected)
{
    int count = 0;
    DIR *list = opendir(folder);
    for (struct dirent *entry; (entry = readdir(list));) {
        const char *id = entry->d_name;
        if (!file_has(folder, id, "comm", "ferrocl-") || !file_has(folder, id, "environ", getenv("FERROCL_CACHE_DIR")))
            continue;
        cpu_set_t mask = mask_of(atoi(id));
        for (int tries = 0; CPU_COUNT(&mask) > 0 && !CPU_EQUAL(&mask, &expected); mask = mask_of(atoi(id)))
            REQUIRE(tries++ < 1000 && !usleep(1000));
        count++;
    }
    closedir(list);
    return count;
}

static cl_uint units(void) { return ASK(cl_uint, clGetDeviceInfo, session.device, CL_DEVICE_MAX_COMPUTE_UNITS); }

static cl_kernel meeting_kernel(void)
{
    return kernel_of("kernel void meet(global atomic_uint *arrived, uint all) {"
                     "    atomic_fetch_add(arrived, 1);"
                     "    while (atomic_load(arrived) < all) {}"
                     "}", "meet");
}

/* Launches one group for each compute unit, on each of several queues. All of them must run at once. */
static void meet(cl_uint launches)
{
    cl_kernel kernel = meeting_kernel();
    cl_mem arrived = counting_buffer();
    cl_command_queue queues[launches];
    set_step(kernel, arrived, launches * units());
    EACH(i, launches) {
        queues[i] = MAKE(clCreateCommandQueue, session.context, session.device, 0);
        OK(clEnqueueNDRangeKernel(queues[i], kernel, 1, NULL, TRIPLE(units()), TRIPLE(1), NO_EVENTS));
        OK(clFlush(queues[i]));
    }
    EACH(i, launches) OK(clFinish(queues[i]));
    REQUIRE(word_at(arrived, 0) == launches * units());
}

static void barriers_over_all_groups(void)
{
    setenv("FERROCL_THREADS", "3", 1);
    session = open_session();
    for (cl_uint launches = 1; launches <= 3; launches++)
        meet(launches);
}

static void work_on_cores(cpu_set_t expected)
{
    cpu_set_t before = mask_of(0);
    meet(1);
    REQUIRE(count_on_cores("/proc/self/task", expected) >= (int)units() - 1 && count_on_cores("/proc", expected) > 0);
    cpu_set_t after = mask_of(0);
    REQUIRE(CPU_EQUAL(&before, &after));
}

static void *rest(void *unused) { return pause(), unused; }

static void pinned_threads(void)
{
    cpu_set_t all = mask_of(0);
    for (int core = 0; core < CPU_SETSIZE; core++) {
        pthread_t thread;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(core, &one);
        if (CPU_ISSET(core, &all))
            REQUIRE(!pthread_create(&thread, NULL, rest, NULL) && !pthread_setaffinity_np(thread, sizeof one, &one));
    }
    pin_here();
    session = open_session();
    work_on_cores(all);
}

static void pin_after_opening(void)
{
    cpu_set_t all = mask_of(0);
    session = open_session();
    pin_here();
    work_on_cores(all);
}

static void keep_to_given_cores(void)
{
    cpu_set_t one = pin_here();
    session = open_session();
    REQUIRE(units() == 1);
    work_on_cores(one);
}

static void print_units(void)
{
    session = open_session();
    printf("%u\n", units());
}

static void event_ended(cl_event event, cl_int status, void *unused) { (void)event, (void)status, (void)unused; }

static void *outlive(void *main_thread)
{
    cl_event marker;
    REQUIRE(!pthread_join(*(pthread_t *)main_thread, NULL));
    while (!file_has("/proc", "self", "status", "zombie"))
        usleep(1000);
    session = open_session();
    OK(scramble(session, 1));
    meet(2);
    OK(clEnqueueMarker(session.queue, &marker));
    OK(clSetEventCallback(marker, CL_COMPLETE, event_ended, NULL));
    OK(clFinish(session.queue));
    /* The driver's threads take no alarm, but cannot block this. */
    timer_t timer;
    REQUIRE(!timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer));
    REQUIRE(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = SECONDS_TO_HANG}, NULL));
    return NULL;
}

/* The process ends with its last thread, so the driver's must not stay. */
static void main_thread_leaves(void)
{
    static pthread_t threads[2];
    threads[0] = pthread_self();
    REQUIRE(!pthread_create(&threads[1], NULL, outlive, &threads[0]));
    pthread_exit(NULL);
}

SCENES(SCENE(wait_for_all_children), SCENE(wait_as_a_reaper), SCENE(pinned_threads), SCENE(pin_after_opening),
       SCENE(keep_to_given_cores), SCENE(print_units), SCENE(main_thread_leaves), SCENE(barriers_over_all_groups))
