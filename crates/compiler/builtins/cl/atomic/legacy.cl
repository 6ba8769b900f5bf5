// The atomic functions of OpenCL C 1.x, and their older `atom_` spellings, which also take 64-bit integers.
#include "atomic.h"

// Programs build locks from exchanges, with no fence. Ordering them is free on a CPU.
#define LOCK_ORDER (__ferrocl_is_gpu() ? memory_order_relaxed : memory_order_seq_cst)
#define SCOPE(SPACE) SCOPE_IN_##SPACE(memory_scope_device)

#define BINARY(NAME, PREFIX, SPACE, T)                                                           \
    BUILTIN T PREFIX##_##NAME(volatile SPACE T *object, T operand) {                             \
        return SCOPED(SCOPE(SPACE), fetch_##NAME, (SPACE T *)object, operand, __ATOMIC_RELAXED); \
    }

#define FAMILY(SPACE, PREFIX, T)                                                            \
    BINARY(add, PREFIX, SPACE, T)                                                           \
    BINARY(sub, PREFIX, SPACE, T)                                                           \
    BINARY(min, PREFIX, SPACE, T)                                                           \
    BINARY(max, PREFIX, SPACE, T)                                                           \
    BINARY(and, PREFIX, SPACE, T)                                                           \
    BINARY(or, PREFIX, SPACE, T)                                                            \
    BINARY(xor, PREFIX, SPACE, T)                                                           \
    BUILTIN T PREFIX##_inc(volatile SPACE T *object) { return PREFIX##_add(object, (T)1); } \
    BUILTIN T PREFIX##_dec(volatile SPACE T *object) { return PREFIX##_sub(object, (T)1); } \
    BUILTIN T PREFIX##_xchg(volatile SPACE T *object, T value) {                            \
        return MODIFY(exchange_n, (SPACE T *)object, value, LOCK_ORDER, SCOPE(SPACE));      \
    }                                                                                       \
    BUILTIN T PREFIX##_cmpxchg(volatile SPACE T *object, T expected, T value) {             \
        EXCHANGE_IF((SPACE T *)object, &expected, value, LOCK_ORDER, SCOPE(SPACE));         \
        return expected;                                                                    \
    }
EACH_ATOMIC_SPACE(FAMILY, atomic, int)
EACH_ATOMIC_SPACE(FAMILY, atomic, uint)
EACH_ATOMIC_SPACE(FAMILY, atom, int)
EACH_ATOMIC_SPACE(FAMILY, atom, uint)
EACH_ATOMIC_SPACE(FAMILY, atom, long)
EACH_ATOMIC_SPACE(FAMILY, atom, ulong)

#define EXCHANGE_FLOAT(SPACE, PREFIX)                                                  \
    BUILTIN float PREFIX##_xchg(volatile SPACE float *object, float value) {           \
        return as_float(PREFIX##_xchg((volatile SPACE uint *)object, as_uint(value))); \
    }
EACH_ATOMIC_SPACE(EXCHANGE_FLOAT, atomic)
EACH_ATOMIC_SPACE(EXCHANGE_FLOAT, atom)
