/* What the parts of the stand-in share. One lock guards all its state. */
#pragma once
#define _GNU_SOURCE
#include "stand_in.h"
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(hidden)

#define MEMORY_BYTES (64ull << 30)

/* A primary context. It keeps its address over a reset, as CUDA's does. */
struct Context {
    int device;
    /* Zero from a reset until it is retained again. */
    uint64_t id;
    /* A kernel's fault, which all later calls return. */
    CUresult fault;
    /* Operations in its streams that have not ended. */
    size_t pending;
};

/* The start of all that a handle names. It is never freed, so that a dead handle is always recognised. */
typedef struct {
    const char *kind;
    CUcontext context;
    uint64_t context_id;
    bool is_destroyed;
} Object;

_Noreturn void misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
void lock(void);
void unlock(void);
/* Waits, without the lock, for a call of `notify`. */
void await(void);
void notify(void);
CUcontext current(void);
CUstreamCaptureMode capture_mode(void);
void *new_object(const char *kind, size_t size);
bool is_alive(const Object *object);
/* Aborts unless the handle names a live object of this kind. */
void check_object(const void *handle, const char *kind);
void wait_until_idle(CUcontext context);

typedef enum {
    ANY_TIME,
    NEEDS_CONTEXT,
    /* As NEEDS_CONTEXT, and "potentially unsafe" during a stream capture. */
    UNSAFE_IN_CAPTURE,
} Rule;

CUresult begin_call(const char *function, Rule rule);
static inline void end_call(const CUresult *refusal) { (void)refusal, unlock(); }

/* Begins each entry point, and holds the lock until it returns. */
#define ENTER(rule)                                                                     \
    const CUresult refusal __attribute__((cleanup(end_call))) = begin_call(__func__, rule); \
    if (refusal)                                                                        \
    return refusal

/* memory.c */
CUdeviceptr allocate_variable(size_t bytes, void **content);
void free_variable(CUdeviceptr address);
void free_all_memory(CUcontext context);
/* Where the bytes lie that a kernel on this GPU finds at an address, or null if it would fault. */
void *reach(int device, CUdeviceptr address, size_t bytes);

typedef struct {
    size_t x, y, z, level;
    unsigned memory_type;
    CUdeviceptr host, device;
    void *array, *reserved;
    size_t pitch, height;
} CopyEnd;

typedef struct {
    CopyEnd from, to;
    size_t width, height, depth;
} CUDA_MEMCPY3D;

typedef struct {
    CUdeviceptr to;
    size_t pitch;
    unsigned value, element_bytes;
    size_t width, height;
} CUDA_MEMSET_NODE_PARAMS;

typedef struct {
    struct Module *function;
    unsigned blocks[3], threads[3], shared_bytes;
    void **parameters;
} CUDA_KERNEL_NODE_PARAMS;

/* An element of a stream, or a node of a graph. */
typedef struct Operation {
    enum { LAUNCH, COPY, SET, RECORD, WAIT } kind;
    CUDA_KERNEL_NODE_PARAMS launch;
    /* The values of the launch's parameters. */
    char arguments[4096];
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS set;
    struct Point *point;
    struct Operation *next;
} Operation;

CUresult check_copy(const CUDA_MEMCPY3D *copy);
CUresult check_set(const CUDA_MEMSET_NODE_PARAMS *set);
void run_copy(const CUDA_MEMCPY3D *copy);
void run_set(const CUDA_MEMSET_NODE_PARAMS *set);

/* stream.c */
CUresult submit(CUstream stream, const Operation *operation);
void wait_for_stream(CUstream stream);
/* Returns an error if a capture forbids the call, which invalidates the capture. */
CUresult disturb_captures(bool is_synchronization);

/* graph.c */
CUgraph new_graph(void);
Operation *append_node(CUgraph graph, const Operation *operation);

/* module.c */
CUresult describe_launch(Operation *operation, const CUDA_KERNEL_NODE_PARAMS *launch);
CUresult check_launch(const Operation *operation);
/* Gives up the lock while the kernel runs. */
CUresult run_launch(const Operation *operation);

#pragma GCC visibility pop
