/* What the tables of the API's rules share. Each table is a program that takes a driver's library and the index of a
 * device. A row is a call, and what the OpenCL specification says that it returns:
 *
 *     RETURNS(CL_INVALID_VALUE, clEnqueueMarker, queue, NULL);
 *     REFUSES(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
 *
 * A row has one mistake only, since the specification does not say which of two errors is returned. Where a rule
 * depends on a feature, the table asks the device. It never asks what kind of device it is.
 *
 * A row that holds prints its function and code, from which scripts/untested-api learns what has been tested. One that
 * fails goes to standard error, and the table goes on. */
#include "api.h"
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 1024, BYTES = 4 * WORDS, UNKNOWN = 0x7777, SECONDS_TO_HANG = 300 };

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define LIST(type, ...) ((type[]){__VA_ARGS__})
#define XYZ(...) ((const size_t[3]){__VA_ARGS__})
#define PROPERTIES(...) LIST(cl_ulong, __VA_ARGS__, 0)
#define UNKNOWN_FLAG ((cl_bitfield)1 << 50)
#define NO_EVENTS 0, NULL, NULL
#define EACH(type, item, ...)                                                               \
    for (size_t item##_at = 0; item##_at < COUNT(LIST(type, __VA_ARGS__)); item##_at++)     \
        for (type item = LIST(type, __VA_ARGS__)[item##_at], *item##_once = &item; item##_once; item##_once = NULL)
typedef void *Handle;
/* What is not an object of the kind that a parameter takes: a null handle, and an object of another kind. */
#define EACH_INVALID(handle) EACH(Handle, handle, NULL, platform)

static void *library;
static cl_platform_id platform;
/* The device under test, with a context and a queue. `other_device` is not in that context. */
static cl_device_id device, other_device;
static cl_context context;
static cl_command_queue queue;
/* Objects of a second context on the same device. */
static cl_context foreign_context;
static cl_event foreign_event;
static cl_mem foreign_buffer;
/* The numbers from zero. */
static cl_uint numbers[WORDS];
static int has_failed;

static inline int check_code(const char *file, int line, const char *function, cl_int expected, cl_int returned)
{
    if (returned == expected)
        printf("%s %d\n", function, returned);
    else
        has_failed = fprintf(stderr, "%s:%d: %s returned %d, not %d\n", file, line, function, returned, expected);
    return returned == expected;
}

static inline int check_truth(const char *file, int line, const char *condition, int is_true)
{
    if (!is_true)
        has_failed = fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    return is_true;
}

#define HOLDS(...) check_truth(__FILE__, __LINE__, #__VA_ARGS__, !!(__VA_ARGS__))
#define RETURNS(code, function, ...) check_code(__FILE__, __LINE__, #function, code, api.function(__VA_ARGS__))
#define OK(function, ...) RETURNS(CL_SUCCESS, function, __VA_ARGS__)

/* The next three are for functions whose last parameter takes the error code. */
#define CREATES(code, function, ...)                            \
    ({                                                          \
        cl_int status = UNKNOWN;                                \
        __auto_type made = api.function(__VA_ARGS__, &status);  \
        check_code(__FILE__, __LINE__, #function, code, status); \
        made;                                                   \
    })
#define MAKE(function, ...)                                                 \
    ({                                                                      \
        __auto_type object = CREATES(CL_SUCCESS, function, __VA_ARGS__);    \
        if (!HOLDS(object))                                                 \
            exit(1);                                                        \
        object;                                                             \
    })
#define REFUSES(code, function, ...) \
    check_truth(__FILE__, __LINE__, #function " returns null", !CREATES(code, function, __VA_ARGS__))

/* The next two are for functions that return an address and no code. A null result counts as CL_INVALID_VALUE. */
#define GIVES(address, function, ...) \
    check_code(__FILE__, __LINE__, #function, CL_SUCCESS, api.function(__VA_ARGS__) == (address) ? CL_SUCCESS : UNKNOWN)
#define GIVES_NULL(function, ...) \
    check_code(__FILE__, __LINE__, #function, CL_INVALID_VALUE, api.function(__VA_ARGS__) ? UNKNOWN : CL_INVALID_VALUE)

/* The answer to a query. Its size can be asked for alone, and a place that is one byte too small is refused. */
#define ASK(type, function, ...)                                                                \
    ({                                                                                          \
        type answer;                                                                            \
        size_t answer_size = 0;                                                                 \
        memset(&answer, 0x55, sizeof answer);                                                   \
        OK(function, __VA_ARGS__, 0, NULL, &answer_size);                                       \
        HOLDS(answer_size == sizeof answer);                                                    \
        RETURNS(CL_INVALID_VALUE, function, __VA_ARGS__, sizeof answer - 1, &answer, NULL);     \
        OK(function, __VA_ARGS__, sizeof answer, &answer, NULL);                                \
        answer;                                                                                 \
    })
#define ANSWERS(type, expected, ...) \
    check_truth(__FILE__, __LINE__, "the answer is " #expected, ASK(type, __VA_ARGS__) == (type)(expected))
#define ASK_TEXT(function, ...)                                             \
    ({                                                                      \
        static char text[1 << 14];                                          \
        size_t text_size = 0;                                               \
        OK(function, __VA_ARGS__, sizeof text, text, &text_size);           \
        HOLDS(text_size == strlen(text) + 1);                               \
        text;                                                               \
    })
#define ANSWERS_TEXT(expected, ...) \
    check_truth(__FILE__, __LINE__, "the answer is " #expected, !strcmp(ASK_TEXT(__VA_ARGS__), expected))
#define NO_ANSWER(code, function, ...) RETURNS(code, function, __VA_ARGS__, 256, (cl_ulong[32]){0}, NULL)
#define DEVICE(type, name) ASK(type, clGetDeviceInfo, device, name)

/* The rules of every counted object, which has one reference before and none after. */
#define IS_COUNTED(object, invalid_code, retain, release, query, count_name)    \
    do {                                                                        \
        EACH_INVALID(invalid) {                                                 \
            RETURNS(invalid_code, retain, invalid);                             \
            RETURNS(invalid_code, release, invalid);                            \
            NO_ANSWER(invalid_code, query, invalid, count_name);                \
        }                                                                       \
        NO_ANSWER(CL_INVALID_VALUE, query, object, UNKNOWN);                    \
        ANSWERS(cl_uint, 1, query, object, count_name);                         \
        OK(retain, object);                                                     \
        ANSWERS(cl_uint, 2, query, object, count_name);                         \
        OK(release, object);                                                    \
        ANSWERS(cl_uint, 1, query, object, count_name);                         \
        OK(release, object);                                                    \
    } while (0)

/* Waits for an event of the queue, checks what it says of itself, and releases it. */
#define COMPLETES(event, command_type)                                                      \
    do {                                                                                    \
        OK(clWaitForEvents, 1, &event);                                                     \
        ANSWERS(cl_uint, command_type, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);       \
        ANSWERS(cl_int, CL_COMPLETE, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS); \
        ANSWERS(Handle, queue, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);              \
        OK(clReleaseEvent, event);                                                          \
    } while (0)

/* The rules of every command's queue and wait list. `row` is RETURNS or REFUSES. A refused command has no event. */
#define CHECKS_ITS_EVENTS(row, function, ...)                                                               \
    do {                                                                                                    \
        cl_event none = NULL;                                                                               \
        EACH_INVALID(invalid) {                                                                             \
            row(CL_INVALID_COMMAND_QUEUE, function, invalid, ##__VA_ARGS__, 0, NULL, &none);                \
            row(CL_INVALID_EVENT_WAIT_LIST, function, queue, ##__VA_ARGS__, 1, (cl_event *)&invalid, &none); \
        }                                                                                                   \
        row(CL_INVALID_EVENT_WAIT_LIST, function, queue, ##__VA_ARGS__, 1, NULL, &none);                    \
        row(CL_INVALID_EVENT_WAIT_LIST, function, queue, ##__VA_ARGS__, 0, &foreign_event, &none);          \
        row(CL_INVALID_CONTEXT, function, queue, ##__VA_ARGS__, 1, &foreign_event, &none);                  \
        HOLDS(!none);                                                                                       \
    } while (0)

/* Takes a valid command without its queue and events. Checks the rules above, and then runs it once. */
#define RUNS(command_type, function, ...)                           \
    do {                                                            \
        cl_event done;                                              \
        CHECKS_ITS_EVENTS(RETURNS, function, ##__VA_ARGS__);        \
        if (OK(function, queue, ##__VA_ARGS__, 0, NULL, &done))     \
            COMPLETES(done, command_type);                          \
    } while (0)
/* Takes a command without its queue and events. */
#define REJECTS(code, function, ...) RETURNS(code, function, queue, __VA_ARGS__, NO_EVENTS)

static inline int has_extension(const char *name)
{
    return strstr(ASK_TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), name) != NULL;
}

static inline cl_mem new_buffer(cl_mem_flags flags)
{
    return MAKE(clCreateBuffer, context, flags | CL_MEM_COPY_HOST_PTR, BYTES, numbers);
}

static inline cl_uint word_at(cl_mem buffer, size_t index)
{
    cl_uint word = UNKNOWN;
    OK(clEnqueueReadBuffer, queue, buffer, CL_TRUE, 4 * index, 4, &word, NO_EVENTS);
    return word;
}

/* Each pixel is one word. */
static const cl_image_format rgba8 = {CL_RGBA, CL_UNSIGNED_INT8};
#define IMAGE(type, ...) (&(cl_image_desc){.image_type = CL_MEM_OBJECT_##type, __VA_ARGS__})
#define SQUARE IMAGE(IMAGE2D, .image_width = 8, .image_height = 8)

static inline cl_mem new_image(cl_mem_flags flags)
{
    return MAKE(clCreateImage, context, flags | CL_MEM_COPY_HOST_PTR, &rgba8, SQUARE, numbers);
}

static inline cl_program new_program(cl_context owner, const char *source)
{
    return MAKE(clCreateProgramWithSource, owner, 1, &source, NULL);
}

static inline cl_kernel new_kernel(cl_context owner, const char *source, const char *options)
{
    cl_program program = new_program(owner, source);
    OK(clBuildProgram, program, 1, &device, options, NULL, NULL);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    OK(clReleaseProgram, program);
    return kernel;
}

static const char add_source[] = "kernel void k(global uint *x, uint by) { x[get_global_id(0)] += by; }";

/* A kernel that adds 100 to the words of its first argument, which is not set yet. */
static inline cl_kernel new_adder(cl_context owner)
{
    cl_kernel kernel = new_kernel(owner, add_source, NULL);
    OK(clSetKernelArg, kernel, 1, 4, &(cl_uint){100});
    return kernel;
}

/* Callbacks may come from another thread. The alarm ends a wait for one that never comes. */
static inline void wait_for_call(_Atomic int *calls)
{
    while (!*calls)
        usleep(200);
}

static void table(void);

#define LOOK_UP(result, name, ...) HOLDS(api.name = api.clGetExtensionFunctionAddressForPlatform(platform, #name));

int main(int count, char **arguments)
{
    enum { SLOTS_OF_VERSION_3_1 = 150 };
    alarm(SECONDS_TO_HANG);
    if (!HOLDS(count == 3) || !HOLDS(library = dlopen(arguments[1], RTLD_NOW)))
        return 1;
    api.clIcdGetPlatformIDsKHR = dlsym(library, "clIcdGetPlatformIDsKHR");
    OK(clIcdGetPlatformIDsKHR, 1, &platform, NULL);
    memcpy(&api, *(void **)platform, SLOTS_OF_VERSION_3_1 * sizeof(void *));
    EXTENSION_FUNCTIONS(LOOK_UP)

    cl_device_id devices[64];
    cl_uint found = 0, index = atoi(arguments[2]);
    OK(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, COUNT(devices), devices, &found);
    if (!HOLDS(index < found && found >= 2))
        return 1;
    device = devices[index];
    other_device = devices[(index + 1) % found];
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = MAKE(clCreateCommandQueueWithProperties, context, device, NULL);
    foreign_context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    foreign_buffer = MAKE(clCreateBuffer, foreign_context, 0, BYTES, NULL);
    foreign_event = MAKE(clCreateUserEvent, foreign_context);
    OK(clSetUserEventStatus, foreign_event, CL_COMPLETE);
    for (cl_uint i = 0; i < WORDS; i++)
        numbers[i] = i;

    table();
    OK(clFinish, queue);
    return has_failed != 0;
}
