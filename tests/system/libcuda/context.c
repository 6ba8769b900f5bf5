/* Devices, contexts, and what every call goes through. */
#include "internal.h"
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_ENTRY_POINTS = 128, DEEPEST_STACK = 16 };

typedef struct {
    const char *function;
    size_t calls, skipped, failing;
    CUresult error;
    void (*hook)(void);
} EntryPoint;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static EntryPoint entry_points[MOST_ENTRY_POINTS];
static struct Context contexts[STAND_IN_GPUS];
static uint64_t contexts_made;
static bool is_initialized, is_forked;

static __thread CUcontext stack[DEEPEST_STACK];
static __thread int depth;
static __thread CUstreamCaptureMode thread_mode;
static __thread const char *latest_call = "a stream";

void misuse(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fprintf(stderr, "stand-in libcuda, in %s: ", latest_call);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    abort();
}

void lock(void) { pthread_mutex_lock(&mutex); }
void unlock(void) { pthread_mutex_unlock(&mutex); }
void await(void) { pthread_cond_wait(&changed, &mutex); }
void notify(void) { pthread_cond_broadcast(&changed); }
CUcontext current(void) { return depth > 0 ? stack[depth - 1] : NULL; }
CUstreamCaptureMode capture_mode(void) { return thread_mode; }

void *new_object(const char *kind, size_t size)
{
    Object *object = calloc(1, size);
    *object = (Object){kind, current(), current()->id, false};
    return object;
}

bool is_alive(const Object *object) { return !object->is_destroyed && object->context_id == object->context->id; }

void check_object(const void *handle, const char *kind)
{
    const Object *object = handle;
    if (!object || strcmp(object->kind, kind))
        misuse("the handle is no %s", kind);
    if (!is_alive(object))
        misuse("the %s %s", kind, object->is_destroyed ? "has been destroyed" : "is from before a reset");
}

void wait_until_idle(CUcontext context)
{
    while (context->pending > 0)
        await();
}

static EntryPoint *entry_point(const char *function)
{
    EntryPoint *entry = entry_points;
    while (entry->function && strcmp(entry->function, function))
        entry++;
    entry->function = function;
    return entry;
}

CUresult begin_call(const char *function, Rule rule)
{
    latest_call = function;
    if (is_forked)
        misuse("CUDA does not survive fork");
    lock();
    EntryPoint *entry = entry_point(function);
    void (*hook)(void) = entry->hook;
    entry->calls++;
    if (hook)
        unlock(), hook(), lock();
    if (entry->skipped > 0) {
        entry->skipped--;
    } else if (entry->failing > 0) {
        entry->failing--;
        return entry->error;
    }
    if (rule == ANY_TIME)
        return CUDA_SUCCESS;
    if (!current())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!current()->id)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    if (current()->fault)
        return current()->fault;
    return rule == UNSAFE_IN_CAPTURE ? disturb_captures(false) : CUDA_SUCCESS;
}

size_t stand_in_calls(const char *function)
{
    lock();
    size_t calls = entry_point(function)->calls;
    unlock();
    return calls;
}

void stand_in_fail(const char *function, size_t skipped, size_t count, CUresult error)
{
    lock();
    EntryPoint *entry = entry_point(function);
    entry->skipped = skipped, entry->failing = count, entry->error = error;
    unlock();
}

void stand_in_hook(const char *function, void (*hook)(void))
{
    lock();
    entry_point(function)->hook = hook;
    unlock();
}

static void note_fork(void) { is_forked = true; }

CUresult cuInit(unsigned flags)
{
    ENTER(ANY_TIME);
    if (!is_initialized)
        pthread_atfork(NULL, NULL, note_fork);
    is_initialized = true;
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return *version = 12000, CUDA_SUCCESS; }

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "an error of the stand-in";
    return CUDA_SUCCESS;
}

static CUresult check_device(int device)
{
    if (!is_initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && device < STAND_IN_GPUS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count) { return *count = STAND_IN_GPUS, check_device(0); }
CUresult cuDeviceGet(int *device, int ordinal) { return *device = ordinal, check_device(ordinal); }
CUresult cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = MEMORY_BYTES, check_device(device); }

CUresult cuDeviceGetName(char *name, int length, int device)
{
    snprintf(name, length, "Stand-in GPU %d", device);
    return check_device(device);
}

CUresult cuDeviceGetUuid_v2(char uuid[16], int device)
{
    memset(uuid, device + 1, 16);
    return check_device(device);
}

CUresult cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    /* By the number of CU_DEVICE_ATTRIBUTE_ and the name in the comment. */
    static const int values[] = {
        [12] = 65536,   /* MAX_REGISTERS_PER_BLOCK */
        [13] = 1000000, /* CLOCK_RATE */
        [14] = 512,     /* TEXTURE_ALIGNMENT */
        [16] = 4,       /* MULTIPROCESSOR_COUNT */
        [34] = 2,       /* PCI_DEVICE_ID */
        [38] = 1 << 20, /* L2_CACHE_SIZE */
        [40] = 3,       /* ASYNC_ENGINE_COUNT */
        [41] = 1,       /* UNIFIED_ADDRESSING */
        [50] = 1,       /* PCI_DOMAIN_ID */
        [51] = 32,      /* TEXTURE_PITCH_ALIGNMENT */
        [75] = 9,       /* COMPUTE_CAPABILITY_MAJOR */
        [83] = 1,       /* MANAGED_MEMORY */
        [89] = 1,       /* CONCURRENT_MANAGED_ACCESS */
    };
    *value = attribute < sizeof values / sizeof *values ? values[attribute] : 0;
    enum { CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33 };
    if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        *value = STAND_IN_FIRST_BUS + device;
    return check_device(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int device)
{
    ENTER(ANY_TIME);
    if (check_device(device))
        return check_device(device);
    *context = &contexts[device];
    if (!contexts[device].id)
        contexts[device] = (struct Context){.device = device, .id = ++contexts_made};
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(int device)
{
    ENTER(ANY_TIME);
    if (check_device(device))
        return check_device(device);
    wait_until_idle(&contexts[device]);
    free_all_memory(&contexts[device]);
    contexts[device].id = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    ENTER(ANY_TIME);
    if (context < contexts || context >= contexts + STAND_IN_GPUS || depth == DEEPEST_STACK)
        misuse("the handle is no context, or contexts are pushed and not popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    ENTER(ANY_TIME);
    if (depth == 0)
        misuse("the thread has no context");
    *context = stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, uint64_t *id)
{
    ENTER(ANY_TIME);
    context = context ? context : current();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    *id = context->id;
    return *id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(NEEDS_CONTEXT);
    CUresult conflict = disturb_captures(true);
    if (conflict)
        return conflict;
    wait_until_idle(current());
    return current()->fault;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(ANY_TIME);
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
