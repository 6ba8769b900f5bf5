// The C11 atomic functions, with those of cl_ext_float_atomics.
#include "c11.h"

// `U` is the unsigned integer with the size of `T`.
#define ACCESS(SPACE, T, U)                                                                                     \
    BUILTIN void atomic_init(volatile SPACE atomic_##T *object, T value) { *(SPACE T *)object = value; }        \
    FORMS(T, atomic_load, (volatile SPACE atomic_##T *object), (object)) {                                      \
        if (order == memory_order_relaxed)                                                                      \
            return as_##T((U)SCOPED(SCOPE_IN_##SPACE(scope), load_n, (SPACE U *)object, __ATOMIC_RELAXED));     \
        if (order == memory_order_acquire)                                                                      \
            return as_##T((U)SCOPED(SCOPE_IN_##SPACE(scope), load_n, (SPACE U *)object, __ATOMIC_ACQUIRE));     \
        return as_##T((U)SCOPED(SCOPE_IN_##SPACE(scope), load_n, (SPACE U *)object, __ATOMIC_SEQ_CST));         \
    }                                                                                                           \
    STORE(SPACE, atomic_##T, T, U)                                                                              \
    FORMS(T, atomic_exchange, (volatile SPACE atomic_##T *object, T value), (object, value)) {                  \
        return as_##T((U)MODIFY(exchange_n, (SPACE U *)object, as_##U(value), order, SCOPE_IN_##SPACE(scope))); \
    }

#define FETCH(SPACE, NAME, T, OPERAND)                                                                       \
    FORMS(T, atomic_fetch_##NAME, (volatile SPACE atomic_##T *object, OPERAND operand), (object, operand)) { \
        return MODIFY(fetch_##NAME, (SPACE T *)object, (T)operand, order, SCOPE_IN_##SPACE(scope));          \
    }

#define COMPARE(NAME, SPACE, FROM, T, U)                                                                      \
    BUILTIN bool NAME##_explicit(volatile SPACE atomic_##T *object, FROM T *expected, T value,                \
                                 memory_order success, memory_order failure, memory_scope scope) {            \
        U seen = as_##U(*expected);                                                                           \
        if (EXCHANGE_IF((SPACE U *)object, &seen, as_##U(value), success | failure, SCOPE_IN_##SPACE(scope))) \
            return true;                                                                                      \
        *expected = as_##T(seen);                                                                             \
        return false;                                                                                         \
    }                                                                                                         \
    BUILTIN bool NAME##_explicit(volatile SPACE atomic_##T *object, FROM T *expected, T value,                \
                                 memory_order success, memory_order failure) {                                \
        return NAME##_explicit(object, expected, value, success, failure, memory_scope_device);               \
    }                                                                                                         \
    BUILTIN bool NAME(volatile SPACE atomic_##T *object, FROM T *expected, T value) {                         \
        return NAME##_explicit(object, expected, value, memory_order_seq_cst, memory_order_seq_cst);          \
    }
#define COMPARE_FROM_NAMED(NAME, SPACE, T, U) \
    COMPARE(NAME, SPACE, global, T, U) COMPARE(NAME, SPACE, local, T, U) COMPARE(NAME, SPACE, private, T, U)
#define COMPARE_IN_ALL_SPACES(NAME, T, U) \
    COMPARE_FROM_NAMED(NAME, global, T, U) COMPARE_FROM_NAMED(NAME, local, T, U) COMPARE(NAME, generic, generic, T, U)

#define ARITHMETIC(T, OPERAND)                \
    EACH_ATOMIC_SPACE(FETCH, add, T, OPERAND) \
    EACH_ATOMIC_SPACE(FETCH, sub, T, OPERAND) \
    EACH_ATOMIC_SPACE(FETCH, min, T, OPERAND) \
    EACH_ATOMIC_SPACE(FETCH, max, T, OPERAND)
#define BITWISE(T, OPERAND)                   \
    EACH_ATOMIC_SPACE(FETCH, and, T, OPERAND) \
    EACH_ATOMIC_SPACE(FETCH, or, T, OPERAND)  \
    EACH_ATOMIC_SPACE(FETCH, xor, T, OPERAND)
#define NUMBER(T, U)                                            \
    EACH_ATOMIC_SPACE(ACCESS, T, U)                             \
    COMPARE_IN_ALL_SPACES(atomic_compare_exchange_strong, T, U) \
    COMPARE_IN_ALL_SPACES(atomic_compare_exchange_weak, T, U)   \
    ARITHMETIC(T, T)
#define INTEGER(T, U) NUMBER(T, U) BITWISE(T, T)

INTEGER(int, uint)
INTEGER(uint, uint)
INTEGER(long, ulong)
INTEGER(ulong, ulong)
NUMBER(half, ushort)
NUMBER(float, uint)
NUMBER(double, ulong)

// `atomic_uintptr_t` takes `ptrdiff_t` and `intptr_t` operands, and `atomic_intptr_t` takes `uintptr_t` ones.
ARITHMETIC(ulong, long)
BITWISE(ulong, long)
ARITHMETIC(long, ulong)
BITWISE(long, ulong)

#define FLAG(SPACE, ...)                                                                \
    FORMS(bool, atomic_flag_test_and_set, (volatile SPACE atomic_flag *flag), (flag)) { \
        return atomic_exchange_explicit(flag, 1, order, scope);                         \
    }                                                                                   \
    FORMS(void, atomic_flag_clear, (volatile SPACE atomic_flag *flag), (flag)) {        \
        atomic_store_explicit(flag, 0, order, scope);                                   \
    }
EACH_ATOMIC_SPACE(FLAG)

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    if (order == memory_order_seq_cst)
        SCOPED(scope, thread_fence, __ATOMIC_SEQ_CST);
    else if (order != memory_order_relaxed)
        SCOPED(scope, thread_fence, __ATOMIC_ACQ_REL);
}
