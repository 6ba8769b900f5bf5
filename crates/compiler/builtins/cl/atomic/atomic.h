// Atomic operations on plain pointers, with an order and a scope that are nearly always constants.
#pragma once
#include "builtin.h"

// Calls `__scoped_atomic_OPERATION` with the arguments and a scope at least as wide as the one asked for.
#define SCOPED(SCOPE, OPERATION, ...)                                                                            \
    ((SCOPE) == memory_scope_device            ? __scoped_atomic_##OPERATION(__VA_ARGS__, __MEMORY_SCOPE_DEVICE) \
     : (SCOPE) == memory_scope_all_svm_devices ? __scoped_atomic_##OPERATION(__VA_ARGS__, __MEMORY_SCOPE_SYSTEM) \
                                               : __scoped_atomic_##OPERATION(__VA_ARGS__, __MEMORY_SCOPE_WRKGRP))

// A read-modify-write with any order but the relaxed one is made sequentially consistent.
#define MODIFY(OPERATION, POINTER, VALUE, ORDER, SCOPE)                                           \
    ((ORDER) == memory_order_relaxed ? SCOPED(SCOPE, OPERATION, POINTER, VALUE, __ATOMIC_RELAXED) \
                                     : SCOPED(SCOPE, OPERATION, POINTER, VALUE, __ATOMIC_SEQ_CST))

#define EXCHANGE_IF(POINTER, EXPECTED, VALUE, ORDER, SCOPE)                                                       \
    ((ORDER) == memory_order_relaxed                                                                              \
         ? SCOPED(SCOPE, compare_exchange_n, POINTER, EXPECTED, VALUE, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) \
         : SCOPED(SCOPE, compare_exchange_n, POINTER, EXPECTED, VALUE, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))

// No one beyond the work-group can see local memory.
#define SCOPE_IN_global(SCOPE) (SCOPE)
#define SCOPE_IN_generic(SCOPE) (SCOPE)
#define SCOPE_IN_local(SCOPE) memory_scope_work_group

#define EACH_ATOMIC_SPACE(M, ...) M(global, __VA_ARGS__) M(local, __VA_ARGS__) M(generic, __VA_ARGS__)
