/* Memory that has an address: SVM, cl_intel_unified_shared_memory and cl_ext_buffer_device_address. */
#include "rules.h"

static cl_uint got[WORDS];

static cl_uint *new_svm(cl_svm_mem_flags flags)
{
    cl_uint *svm = api.clSVMAlloc(context, flags, BYTES, 128);
    if (!check_code(__FILE__, __LINE__, "clSVMAlloc", CL_SUCCESS, svm ? CL_SUCCESS : UNKNOWN))
        exit(1);
    HOLDS((uintptr_t)svm % 128 == 0);
    return svm;
}

static void svm_allocations(cl_bitfield abilities)
{
    EACH_INVALID(invalid) GIVES_NULL(clSVMAlloc, invalid, 0, 4, 0);
    EACH(cl_bitfield, flags, UNKNOWN_FLAG, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, CL_MEM_SVM_ATOMICS)
        GIVES_NULL(clSVMAlloc, context, flags, 4, 0);
    GIVES_NULL(clSVMAlloc, context, 0, 0, 0);
    GIVES_NULL(clSVMAlloc, context, 0, DEVICE(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1, 0);
    GIVES_NULL(clSVMAlloc, context, 0, 4, 3);
    if (abilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) {
        cl_uint *fine = new_svm(CL_MEM_SVM_FINE_GRAIN_BUFFER);
        fine[0] = 5;
        OK(clEnqueueSVMMemcpy, queue, CL_TRUE, fine + 1, fine, 4, NO_EVENTS);
        HOLDS(fine[1] == 5);
    } else {
        GIVES_NULL(clSVMAlloc, context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0);
    }
    if (abilities & CL_DEVICE_SVM_ATOMICS)
        new_svm(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
    else
        GIVES_NULL(clSVMAlloc, context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 4, 0);

    cl_uint *svm = new_svm(0);
    REFUSES(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES + 4, svm);
    REFUSES(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES + 4, svm);
    cl_mem over = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, svm);
    ANSWERS(cl_bool, CL_TRUE, clGetMemObjectInfo, over, CL_MEM_USES_SVM_POINTER);
    OK(clReleaseMemObject, over);

    REJECTS(CL_INVALID_VALUE, clEnqueueSVMMigrateMem, 1, (const void **)&svm, XYZ(BYTES + 4), 0);
    api.clSVMFree(context, NULL);
}

/* clSVMFree returns nothing, so it is judged by its effect: an address comes back. */
static void svm_is_freed(void)
{
    enum { ROUNDS = 256 };
    void *seen[ROUNDS];
    int is_reused = 0;
    for (int round = 0; round < ROUNDS && !is_reused; round++) {
        seen[round] = new_svm(0);
        api.clSVMFree(context, seen[round]);
        for (int earlier = 0; earlier < round; earlier++)
            is_reused |= seen[earlier] == seen[round];
    }
    check_code(__FILE__, __LINE__, "clSVMFree", CL_SUCCESS, is_reused ? CL_SUCCESS : UNKNOWN);
}

/* The rules that SVM and USM have in common. Afterwards `memory` holds 0, 50, 50, 3 and so on. */
#define COPIES_AND_FILLS(memory, copy, copy_type, fill, fill_type)                          \
    do {                                                                                    \
        REJECTS(CL_INVALID_VALUE, copy, CL_TRUE, NULL, numbers, 4);                         \
        REJECTS(CL_INVALID_VALUE, copy, CL_TRUE, memory, NULL, 4);                          \
        REJECTS(CL_MEM_COPY_OVERLAP, copy, CL_TRUE, memory, memory + 1, 8);                 \
        REJECTS(CL_INVALID_VALUE, fill, NULL, numbers, 4, 4);                               \
        REJECTS(CL_INVALID_VALUE, fill, memory + 1, numbers, 8, 8);                         \
        REJECTS(CL_INVALID_VALUE, fill, memory, NULL, 4, 4);                                \
        REJECTS(CL_INVALID_VALUE, fill, memory, numbers, 4, 6);                             \
        EACH(size_t, pattern_size, 0, 3, 256)                                               \
            REJECTS(CL_INVALID_VALUE, fill, memory, numbers, pattern_size, 768);            \
        RUNS(copy_type, copy, CL_FALSE, memory, numbers, BYTES);                            \
        RUNS(fill_type, fill, memory + 1, &numbers[50], 4, 8);                              \
        OK(copy, queue, CL_TRUE, got, memory, 16, NO_EVENTS);                               \
        HOLDS(!memcmp(got, LIST(cl_uint, 0, 50, 50, 3), 16));                               \
    } while (0)

static void free_one(cl_command_queue from, cl_uint count, void **pointers, void *calls)
{
    HOLDS(from == queue && count == 1);
    api.clSVMFree(context, pointers[0]);
    ++*(_Atomic int *)calls;
}

static void svm_commands(cl_bitfield abilities)
{
    cl_uint *svm = new_svm(0);
    const void **list = (const void **)&svm;
    COPIES_AND_FILLS(svm, clEnqueueSVMMemcpy, CL_COMMAND_SVM_MEMCPY, clEnqueueSVMMemFill, CL_COMMAND_SVM_MEMFILL);
    REJECTS(CL_INVALID_VALUE, clEnqueueSVMMigrateMem, 0, list, NULL, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueSVMMigrateMem, 1, NULL, NULL, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueSVMMigrateMem, 1, list, NULL, UNKNOWN_FLAG);
    if (!(abilities & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM))
        REJECTS(CL_INVALID_VALUE, clEnqueueSVMMigrateMem, 1, LIST(const void *, numbers), XYZ(4), 0);
    RUNS(CL_COMMAND_SVM_MIGRATE_MEM, clEnqueueSVMMigrateMem, 1, list, NULL, 0);

    cl_kernel kernel = new_adder(context);
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_KERNEL, clSetKernelArgSVMPointer, invalid, 0, svm);
        RETURNS(CL_INVALID_KERNEL, clSetKernelExecInfo, invalid, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof svm, list);
    }
    RETURNS(CL_INVALID_ARG_INDEX, clSetKernelArgSVMPointer, kernel, 2, svm);
    RETURNS(CL_INVALID_VALUE, clSetKernelExecInfo, kernel, UNKNOWN, sizeof svm, list);
    RETURNS(CL_INVALID_VALUE, clSetKernelExecInfo, kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof svm, NULL);
    RETURNS(CL_INVALID_VALUE, clSetKernelExecInfo, kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 3, list);
    cl_int code = abilities & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM ? CL_SUCCESS : CL_INVALID_OPERATION;
    RETURNS(code, clSetKernelExecInfo, kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, 4, &(cl_bool){CL_TRUE});
    OK(clSetKernelArgSVMPointer, kernel, 0, got);
    RETURNS(code, clEnqueueTask, queue, kernel, NO_EVENTS);
    OK(clSetKernelExecInfo, kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof svm, list);
    OK(clSetKernelArgSVMPointer, kernel, 0, svm + 2);
    OK(clEnqueueTask, queue, kernel, NO_EVENTS);

    REJECTS(CL_INVALID_VALUE, clEnqueueSVMMap, CL_TRUE, CL_MAP_READ, NULL, 4);
    REJECTS(CL_INVALID_VALUE, clEnqueueSVMMap, CL_TRUE, CL_MAP_READ, svm, 0);
    REJECTS(CL_INVALID_VALUE, clEnqueueSVMMap, CL_TRUE, UNKNOWN_FLAG, svm, 4);
    RUNS(CL_COMMAND_SVM_MAP, clEnqueueSVMMap, CL_FALSE, CL_MAP_READ, svm, BYTES);
    HOLDS(svm[1] == 50 && svm[2] == 150);
    REJECTS(CL_INVALID_VALUE, clEnqueueSVMUnmap, NULL);
    RUNS(CL_COMMAND_SVM_UNMAP, clEnqueueSVMUnmap, svm);

    static _Atomic int calls;
    REJECTS(CL_INVALID_VALUE, clEnqueueSVMFree, 0, (void **)list, NULL, NULL);
    REJECTS(CL_INVALID_VALUE, clEnqueueSVMFree, 1, NULL, NULL, NULL);
    RUNS(CL_COMMAND_SVM_FREE, clEnqueueSVMFree, 1, (void **)list, free_one, &calls);
    HOLDS(calls == 1);
}

#define REFUSES_USM(code, owner, ...)                                       \
    (REFUSES(code, clHostMemAllocINTEL, owner, __VA_ARGS__),                \
     REFUSES(code, clDeviceMemAllocINTEL, owner, device, __VA_ARGS__),      \
     REFUSES(code, clSharedMemAllocINTEL, owner, device, __VA_ARGS__))
#define FLAGS(flags) PROPERTIES(CL_MEM_ALLOC_FLAGS_INTEL, flags)

static void refused_usm_allocations(void)
{
    /* CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL and _HOST_INTEL. */
    enum { ON_DEVICE = 1 << 1, ON_HOST = 1 << 2 };
    EACH_INVALID(invalid) REFUSES_USM(CL_INVALID_CONTEXT, invalid, NULL, 4, 0);
    REFUSES_USM(CL_INVALID_BUFFER_SIZE, context, NULL, 0, 0);
    REFUSES_USM(CL_INVALID_BUFFER_SIZE, context, NULL, DEVICE(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1, 0);
    REFUSES_USM(CL_INVALID_VALUE, context, NULL, 4, 3);
    REFUSES_USM(CL_INVALID_VALUE, context, NULL, 4, 1 << 30);
    REFUSES_USM(CL_INVALID_PROPERTY, context, PROPERTIES(UNKNOWN, 1), 4, 0);
    REFUSES_USM(CL_INVALID_PROPERTY, context, FLAGS(UNKNOWN_FLAG), 4, 0);
    REFUSES_USM(CL_INVALID_PROPERTY, context, FLAGS(ON_DEVICE | ON_HOST), 4, 0);
    REFUSES(CL_INVALID_PROPERTY, clHostMemAllocINTEL, context, FLAGS(ON_HOST), 4, 0);
    REFUSES(CL_INVALID_PROPERTY, clDeviceMemAllocINTEL, context, device, FLAGS(ON_DEVICE), 4, 0);
    REFUSES(CL_INVALID_DEVICE, clDeviceMemAllocINTEL, context, NULL, NULL, 4, 0);
    EACH(Handle, invalid, platform, other_device) {
        REFUSES(CL_INVALID_DEVICE, clDeviceMemAllocINTEL, context, invalid, NULL, 4, 0);
        REFUSES(CL_INVALID_DEVICE, clSharedMemAllocINTEL, context, invalid, NULL, 4, 0);
    }
}

static void use_usm(cl_uint *usm, cl_uint type, cl_device_id owner)
{
    ANSWERS(cl_uint, type, clGetMemAllocInfoINTEL, context, usm + 3, CL_MEM_ALLOC_TYPE_INTEL);
    ANSWERS(Handle, usm, clGetMemAllocInfoINTEL, context, usm + 3, CL_MEM_ALLOC_BASE_PTR_INTEL);
    ANSWERS(size_t, BYTES, clGetMemAllocInfoINTEL, context, usm + 3, CL_MEM_ALLOC_SIZE_INTEL);
    ANSWERS(Handle, owner, clGetMemAllocInfoINTEL, context, usm + 3, CL_MEM_ALLOC_DEVICE_INTEL);
    NO_ANSWER(CL_INVALID_VALUE, clGetMemAllocInfoINTEL, context, usm, UNKNOWN);

    COPIES_AND_FILLS(usm, clEnqueueMemcpyINTEL, CL_COMMAND_MEMCPY_INTEL, clEnqueueMemFillINTEL,
                     CL_COMMAND_MEMFILL_INTEL);
    REJECTS(CL_INVALID_VALUE, clEnqueueMemsetINTEL, NULL, 1, 4);
    REJECTS(CL_INVALID_VALUE, clEnqueueMigrateMemINTEL, usm, BYTES, UNKNOWN_FLAG);
    REJECTS(CL_INVALID_VALUE, clEnqueueMemAdviseINTEL, usm, BYTES, UNKNOWN);
    RUNS(CL_COMMAND_MEMFILL_INTEL, clEnqueueMemsetINTEL, usm, 0x101, 4);
    RUNS(CL_COMMAND_MIGRATEMEM_INTEL, clEnqueueMigrateMemINTEL, usm, BYTES, 0);
    RUNS(CL_COMMAND_MEMADVISE_INTEL, clEnqueueMemAdviseINTEL, usm, BYTES, 0);

    cl_kernel kernel = new_adder(context);
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_KERNEL, clSetKernelArgMemPointerINTEL, invalid, 0, usm);
        NO_ANSWER(CL_INVALID_CONTEXT, clGetMemAllocInfoINTEL, invalid, usm, CL_MEM_ALLOC_TYPE_INTEL);
        RETURNS(CL_INVALID_CONTEXT, clMemFreeINTEL, invalid, usm);
        RETURNS(CL_INVALID_CONTEXT, clMemBlockingFreeINTEL, invalid, usm);
    }
    RETURNS(CL_INVALID_ARG_INDEX, clSetKernelArgMemPointerINTEL, kernel, 2, usm);
    OK(clSetKernelArgMemPointerINTEL, kernel, 0, usm + 2);
    OK(clEnqueueTask, queue, kernel, NO_EVENTS);
    OK(clEnqueueMemcpyINTEL, queue, CL_TRUE, got, usm, 16, NO_EVENTS);
    HOLDS(!memcmp(got, LIST(cl_uint, 0x01010101, 50, 150, 3), 16));

    EACH(Handle, not_a_start, usm + 1, numbers) {
        RETURNS(CL_INVALID_VALUE, clMemFreeINTEL, context, not_a_start);
        RETURNS(CL_INVALID_VALUE, clMemBlockingFreeINTEL, context, not_a_start);
    }
    OK(clMemFreeINTEL, context, NULL);
    if (type == CL_MEM_TYPE_HOST_INTEL)
        OK(clMemBlockingFreeINTEL, context, usm);
    else
        OK(clMemFreeINTEL, context, usm);
    ANSWERS(cl_uint, CL_MEM_TYPE_UNKNOWN_INTEL, clGetMemAllocInfoINTEL, context, usm, CL_MEM_ALLOC_TYPE_INTEL);
}

static void buffer_addresses(void)
{
    const cl_ulong *addressed = PROPERTIES(CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE);
    cl_mem buffer = MAKE(clCreateBufferWithProperties, context, addressed, CL_MEM_COPY_HOST_PTR, BYTES, numbers);
    cl_ulong address = ASK(cl_ulong, clGetMemObjectInfo, buffer, CL_MEM_DEVICE_ADDRESS_EXT);
    cl_kernel kernel = new_adder(context);
    NO_ANSWER(CL_INVALID_OPERATION, clGetMemObjectInfo, foreign_buffer, CL_MEM_DEVICE_ADDRESS_EXT);
    EACH_INVALID(invalid) RETURNS(CL_INVALID_KERNEL, clSetKernelArgDevicePointerEXT, invalid, 0, address);
    RETURNS(CL_INVALID_ARG_INDEX, clSetKernelArgDevicePointerEXT, kernel, 2, address);
    OK(clSetKernelArgDevicePointerEXT, kernel, 0, address + 8);
    OK(clEnqueueTask, queue, kernel, NO_EVENTS);
    HOLDS(word_at(buffer, 1) == 1 && word_at(buffer, 2) == 102);
}

static void table(void)
{
    cl_bitfield abilities = DEVICE(cl_bitfield, CL_DEVICE_SVM_CAPABILITIES);
    if (abilities) {
        svm_commands(abilities);
        svm_allocations(abilities);
        svm_is_freed();
    } else {
        GIVES_NULL(clSVMAlloc, context, 0, 4, 0);
        REJECTS(CL_INVALID_OPERATION, clEnqueueSVMMemcpy, CL_TRUE, got, numbers, 4);
        RETURNS(CL_INVALID_OPERATION, clSetKernelExecInfo, new_adder(context), CL_KERNEL_EXEC_INFO_SVM_PTRS, 0, NULL);
    }
    if (has_extension("cl_intel_unified_shared_memory")) {
        refused_usm_allocations();
        use_usm(MAKE(clHostMemAllocINTEL, context, NULL, BYTES, 0), CL_MEM_TYPE_HOST_INTEL, NULL);
        use_usm(MAKE(clDeviceMemAllocINTEL, context, device, NULL, BYTES, 0), CL_MEM_TYPE_DEVICE_INTEL, device);
        use_usm(MAKE(clSharedMemAllocINTEL, context, device, NULL, BYTES, 0), CL_MEM_TYPE_SHARED_INTEL, device);
    }
    if (has_extension("cl_ext_buffer_device_address"))
        buffer_addresses();
}
