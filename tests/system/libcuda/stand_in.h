/* A stand-in for NVIDIA's libcuda.so.1, with two GPUs, for testing the CUDA back end on a machine that has none.
 *
 * Streams run on threads of their own, and kernels run in a small PTX interpreter. The host cannot touch device
 * memory, and a GPU cannot touch the other's, or host memory that is not pinned. Errors that CUDA reports have CUDA's
 * codes. What CUDA leaves undefined, such as any use of a handle after its destruction or after a reset, aborts the
 * process with a message.
 *
 * This header has what a test needs: the controls, and the part of the driver API that a host program would call. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { STAND_IN_GPUS = 2, STAND_IN_FIRST_BUS = 0x40 };

typedef enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CUDA_ERROR_INVALID_DEVICE = 101,
    CUDA_ERROR_INVALID_CONTEXT = 201,
    CUDA_ERROR_INVALID_PTX = 218,
    CUDA_ERROR_INVALID_HANDLE = 400,
    CUDA_ERROR_NOT_FOUND = 500,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_ILLEGAL_ADDRESS = 700,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
    CUDA_ERROR_CONTEXT_IS_DESTROYED = 709,
    CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED = 712,
    CUDA_ERROR_LAUNCH_FAILED = 719,
    CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED = 900,
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED = 901,
} CUresult;

typedef enum {
    CU_STREAM_CAPTURE_MODE_GLOBAL,
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
    CU_STREAM_CAPTURE_MODE_RELAXED,
} CUstreamCaptureMode;

typedef struct Context *CUcontext;
typedef struct Stream *CUstream;
typedef struct Graph *CUgraph;
typedef uint64_t CUdeviceptr;

CUresult cuInit(unsigned flags);
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int device);
CUresult cuDevicePrimaryCtxReset_v2(int device);
CUresult cuCtxPushCurrent_v2(CUcontext context);
CUresult cuCtxPopCurrent_v2(CUcontext *context);
CUresult cuCtxSynchronize(void);
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode);
CUresult cuStreamCreate(CUstream *stream, unsigned flags);
CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode);
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph);

typedef struct {
    size_t allocations, bytes;
} StandInUsage;

/* What is allocated now: in one GPU's own memory, as managed memory, and as pinned or registered host memory. */
StandInUsage stand_in_device_usage(int device);
StandInUsage stand_in_managed_usage(void);
StandInUsage stand_in_pinned_usage(void);

typedef struct {
    size_t bytes;
    /* The host is -1. */
    int device;
} StandInPrefetch;

StandInPrefetch stand_in_last_prefetch(void);

/* The limit on registers that the assembler was last given, or zero. */
unsigned stand_in_register_limit(void);

/* How often an entry point has been called. */
size_t stand_in_calls(const char *function);

/* Lets the next `skipped` calls of an entry point pass, and makes the `count` after them fail with no effect. */
void stand_in_fail(const char *function, size_t skipped, size_t count, CUresult error);

/* Calls `hook` at the start of each call of an entry point, with no lock held, so that it can hold the call up. */
void stand_in_hook(const char *function, void (*hook)(void));
