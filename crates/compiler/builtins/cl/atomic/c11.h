// What the definitions of the C11 atomic functions share.
#pragma once
#include "atomic.h"

#define LIST(...) __VA_ARGS__

// The three forms of a function. The body follows, and may use `order` and `scope`.
#define FORMS(R, NAME, PARAMETERS, ARGUMENTS)                                                         \
    BUILTIN R NAME##_explicit(LIST PARAMETERS, memory_order order, memory_scope scope);               \
    BUILTIN R NAME##_explicit(LIST PARAMETERS, memory_order order) {                                  \
        return NAME##_explicit(LIST ARGUMENTS, order, memory_scope_device);                           \
    }                                                                                                 \
    BUILTIN R NAME(LIST PARAMETERS) { return NAME##_explicit(LIST ARGUMENTS, memory_order_seq_cst); } \
    BUILTIN R NAME##_explicit(LIST PARAMETERS, memory_order order, memory_scope scope)

#define STORE(SPACE, ATOMIC, VALUE, U)                                                           \
    FORMS(void, atomic_store, (volatile SPACE ATOMIC *object, VALUE value), (object, value)) {   \
        U bits = *(private U *)&value;                                                           \
        if (order == memory_order_release)                                                       \
            SCOPED(SCOPE_IN_##SPACE(scope), store_n, (SPACE U *)object, bits, __ATOMIC_RELEASE); \
        else                                                                                     \
            MODIFY(store_n, (SPACE U *)object, bits, order, SCOPE_IN_##SPACE(scope));            \
    }
