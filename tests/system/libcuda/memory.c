/* Allocations, copies and fills.
 *
 * Device memory has an address that faults on the host, and its content lies elsewhere. No address is used twice. */
#include "internal.h"
#include <sys/mman.h>

enum { CU_MEMORYTYPE_HOST = 1, CU_MEMORYTYPE_DEVICE = 2, CU_MEMHOSTALLOC_PORTABLE = 1 };
/* New memory holds this, up to a size beyond which it is left untouched. */
enum { POISON = 0xA5, POISONED_BYTES = 1 << 20 };

typedef enum { DEVICE, VARIABLE, MANAGED, PINNED, REGISTERED } Kind;

typedef struct Allocation {
    Object object;
    Kind kind;
    bool is_portable;
    CUdeviceptr address;
    size_t bytes;
    char *content;
    struct Allocation *next;
} Allocation;

/* The latest comes first. */
static Allocation *allocations;

static Allocation *note(Kind kind, void *address, size_t bytes, void *content)
{
    Allocation *made = new_object("allocation", sizeof *made);
    *made = (Allocation){made->object, kind, true, (CUdeviceptr)address, bytes, content, allocations};
    return allocations = made;
}

static StandInUsage usage(Kind first, Kind last, int device)
{
    StandInUsage sum = {0};
    for (Allocation *at = allocations; at; at = at->next) {
        bool is_there = device < 0 || at->object.context->device == device;
        if (is_alive(&at->object) && at->kind >= first && at->kind <= last && is_there)
            sum.allocations++, sum.bytes += at->bytes;
    }
    return sum;
}

static StandInUsage locked_usage(Kind first, Kind last, int device)
{
    lock();
    StandInUsage sum = usage(first, last, device);
    unlock();
    return sum;
}

StandInUsage stand_in_device_usage(int device) { return locked_usage(DEVICE, DEVICE, device); }
StandInUsage stand_in_managed_usage(void) { return locked_usage(MANAGED, MANAGED, -1); }
StandInUsage stand_in_pinned_usage(void) { return locked_usage(PINNED, REGISTERED, -1); }

static void *map(size_t bytes, int protection)
{
    void *start = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        misuse("cannot map %zu bytes", bytes);
    return start;
}

static CUresult allocate(Kind kind, CUdeviceptr *address, size_t bytes)
{
    if (bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (bytes > MEMORY_BYTES - (kind == DEVICE ? usage(DEVICE, DEVICE, current()->device).bytes : 0))
        return CUDA_ERROR_OUT_OF_MEMORY;
    char *content = map(bytes, PROT_READ | PROT_WRITE);
    memset(content, POISON, bytes < POISONED_BYTES ? bytes : POISONED_BYTES);
    *address = note(kind, kind <= VARIABLE ? map(bytes, PROT_NONE) : content, bytes, content)->address;
    return CUDA_SUCCESS;
}

static void discard(Allocation *allocation)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    if (allocation->kind != REGISTERED)
        mmap(allocation->content, allocation->bytes, PROT_NONE, flags, -1, 0);
}

/* It may be dead, unless the memory is the program's own again. */
static Allocation *allocation_at(CUdeviceptr address)
{
    for (Allocation *at = allocations; at; at = at->next)
        if (address - at->address < at->bytes && (at->kind != REGISTERED || is_alive(&at->object)))
            return at;
    return NULL;
}

/* Freeing waits for the GPU, as CUDA's does. */
static CUresult release(CUdeviceptr address, Kind kind, Kind other_kind)
{
    Allocation *allocation = allocation_at(address);
    if (!allocation || allocation->address != address || (allocation->kind != kind && allocation->kind != other_kind))
        misuse("the address is not that of such an allocation");
    check_object(allocation, "allocation");
    wait_until_idle(allocation->object.context);
    allocation->object.is_destroyed = true;
    discard(allocation);
    return CUDA_SUCCESS;
}

void free_all_memory(CUcontext context)
{
    for (Allocation *at = allocations; at; at = at->next)
        if (at->object.context == context && is_alive(&at->object))
            discard(at);
}

CUdeviceptr allocate_variable(size_t bytes, void **content)
{
    CUdeviceptr address = 0;
    allocate(VARIABLE, &address, bytes);
    *content = memset(allocations->content, 0, bytes);
    return address;
}

void free_variable(CUdeviceptr address) { release(address, VARIABLE, VARIABLE); }

void *reach(int device, CUdeviceptr address, size_t bytes)
{
    const Allocation *at = allocation_at(address);
    if (!at || address + bytes > at->address + at->bytes)
        return NULL;
    check_object(at, "allocation");
    bool is_for_all = at->kind >= MANAGED && at->is_portable;
    return is_for_all || at->object.context->device == device ? at->content + (address - at->address) : NULL;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    ENTER(UNSAFE_IN_CAPTURE);
    return allocate(DEVICE, address, bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    ENTER(UNSAFE_IN_CAPTURE);
    return flags == 1 || flags == 2 ? allocate(MANAGED, address, bytes) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostAlloc(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    ENTER(UNSAFE_IN_CAPTURE);
    CUresult result = allocate(PINNED, address, bytes);
    if (!result)
        allocations->is_portable = flags & CU_MEMHOSTALLOC_PORTABLE;
    return result;
}

CUresult cuMemHostRegister_v2(void *address, size_t bytes, unsigned flags)
{
    ENTER(UNSAFE_IN_CAPTURE);
    for (Allocation *at = allocations; at; at = at->next)
        if (is_alive(&at->object) && at->address < (CUdeviceptr)address + bytes &&
            (CUdeviceptr)address < at->address + at->bytes)
            return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    note(REGISTERED, address, bytes, address)->is_portable = flags & CU_MEMHOSTALLOC_PORTABLE;
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    ENTER(UNSAFE_IN_CAPTURE);
    return release(address, DEVICE, MANAGED);
}

CUresult cuMemFreeHost(CUdeviceptr address)
{
    ENTER(UNSAFE_IN_CAPTURE);
    return release(address, PINNED, PINNED);
}

CUresult cuMemHostUnregister(CUdeviceptr address)
{
    ENTER(UNSAFE_IN_CAPTURE);
    return release(address, REGISTERED, REGISTERED);
}

static CUresult check_managed(CUdeviceptr address, size_t bytes)
{
    bool is_managed = reach(0, address, bytes) && allocation_at(address)->kind == MANAGED;
    return is_managed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static StandInPrefetch last_prefetch;

StandInPrefetch stand_in_last_prefetch(void)
{
    lock();
    const StandInPrefetch last = last_prefetch;
    unlock();
    return last;
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, int device, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    check_object(stream, "stream");
    last_prefetch = (StandInPrefetch){bytes, device};
    return device >= -1 && device < STAND_IN_GPUS ? check_managed(address, bytes) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, unsigned advice, int device)
{
    ENTER(NEEDS_CONTEXT);
    bool is_known = advice >= 1 && advice <= 6 && device < STAND_IN_GPUS;
    return is_known ? check_managed(address, bytes) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuPointerGetAttribute(unsigned *value, unsigned attribute, CUdeviceptr address)
{
    enum { CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2 };
    ENTER(NEEDS_CONTEXT);
    const Allocation *at = allocation_at(address);
    if (attribute != CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        misuse("attribute %u is not modelled", attribute);
    if (!at || !is_alive(&at->object))
        return CUDA_ERROR_INVALID_VALUE;
    *value = at->kind >= PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    return CUDA_SUCCESS;
}

static CUdeviceptr start_of(const CopyEnd *end)
{
    return end->memory_type == CU_MEMORYTYPE_HOST ? end->host : end->device;
}

static size_t offset_of(const CopyEnd *end, size_t row, size_t slice)
{
    return ((end->z + slice) * end->height + end->y + row) * end->pitch + end->x;
}

/* Where the bytes lie for a copy engine, which reaches all memory. Null if they leave their allocation. */
static char *content_at(CUdeviceptr address, size_t bytes)
{
    const Allocation *at = allocation_at(address);
    return at ? reach(at->object.context->device, address, bytes) : (char *)address;
}

static char *content_of(const CUDA_MEMCPY3D *copy, const CopyEnd *end)
{
    return content_at(start_of(end), offset_of(end, copy->height - 1, copy->depth - 1) + copy->width);
}

CUresult check_copy(const CUDA_MEMCPY3D *copy)
{
    for (const CopyEnd *end = &copy->from; end <= &copy->to; end++) {
        const Allocation *at = allocation_at(start_of(end));
        bool is_in_place = end->memory_type == CU_MEMORYTYPE_HOST ? !at || at->kind >= MANAGED : at != NULL;
        bool fits = copy->height * copy->depth == 1 || (end->pitch >= copy->width && end->height >= copy->height);
        if (!is_in_place || !fits || !content_of(copy, end))
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

void run_copy(const CUDA_MEMCPY3D *copy)
{
    char *from = content_of(copy, &copy->from), *to = content_of(copy, &copy->to);
    for (size_t slice = 0; slice < copy->depth; slice++)
        for (size_t row = 0; row < copy->height; row++)
            memmove(to + offset_of(&copy->to, row, slice), from + offset_of(&copy->from, row, slice), copy->width);
}

/* A copy from or to memory that is not pinned has been made when the call returns. */
static CUresult submit_copy(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    check_object(stream, "stream");
    if (copy->width == 0)
        return CUDA_SUCCESS;
    CUresult result = check_copy(copy) ?: submit(stream, &(Operation){.kind = COPY, .copy = *copy});
    if (!result && (!allocation_at(start_of(&copy->from)) || !allocation_at(start_of(&copy->to))))
        wait_for_stream(stream);
    return result ?: current()->fault;
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_copy(copy, stream);
}

static CopyEnd end_at(CUdeviceptr address)
{
    unsigned memory_type = allocation_at(address) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    return (CopyEnd){.memory_type = memory_type, .host = address, .device = address};
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_copy(&(CUDA_MEMCPY3D){end_at(from), end_at(to), bytes, 1, 1}, stream);
}

CUresult check_set(const CUDA_MEMSET_NODE_PARAMS *set)
{
    bool is_reached = reach(current()->device, set->to, set->width * set->element_bytes);
    bool is_aligned = set->to % set->element_bytes == 0;
    return is_reached && is_aligned && set->height == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

void run_set(const CUDA_MEMSET_NODE_PARAMS *set)
{
    char *to = content_at(set->to, set->width * set->element_bytes);
    for (size_t index = 0; index < set->width; index++)
        memcpy(to + index * set->element_bytes, &set->value, set->element_bytes);
}

static CUresult submit_set(CUdeviceptr to, unsigned value, unsigned element_bytes, size_t count, CUstream stream)
{
    const Operation operation = {.kind = SET, .set = {to, 0, value, element_bytes, count, 1}};
    return count == 0 ? CUDA_SUCCESS : check_set(&operation.set) ?: submit(stream, &operation);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_set(to, value, 1, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_set(to, value, 4, count, stream);
}

/* No kernel can read a texture here. */
CUresult cuTexObjectCreate(Object **texture, const void *resource, const void *sampling, const void *view)
{
    ENTER(UNSAFE_IN_CAPTURE);
    *texture = new_object("texture", sizeof **texture);
    return resource && sampling && !view ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuTexObjectDestroy(Object *texture)
{
    ENTER(UNSAFE_IN_CAPTURE);
    check_object(texture, "texture");
    texture->is_destroyed = true;
    return CUDA_SUCCESS;
}
