// The functions with a second result, for vectors and every address space. They call the scalar, private one.
#include "builtin.h"

#define ONE_ARGUMENT(TYPE, SUFFIX) TYPE x SUFFIX
#define TWO_ARGUMENTS(TYPE, SUFFIX) TYPE x SUFFIX, TYPE y SUFFIX
#define COMPONENT(K, NAME, ARGUMENTS) (first.s##K = NAME(ARGUMENTS(, .s##K), &part), second.s##K = part)

#define FOR_VECTOR(N, NAME, ARGUMENTS, T, SECOND)                     \
    BUILTIN T##N NAME(ARGUMENTS(T##N, ), private SECOND##N *out) {    \
        T##N first;                                                   \
        SECOND##N second;                                             \
        SECOND part;                                                  \
        COMPONENTS_##N(COMPONENT, NAME, ARGUMENTS);                   \
        *out = second;                                                \
        return first;                                                 \
    }
#define IN_SPACE(SPACE, NAME, ARGUMENTS, V, SECOND)                   \
    BUILTIN V NAME(ARGUMENTS(V, ), SPACE SECOND *out) {               \
        SECOND second;                                                \
        V first = NAME(ARGUMENTS(, ), &second);                       \
        *out = second;                                                \
        return first;                                                 \
    }
#define IN_OTHER_SPACES(N, NAME, ARGUMENTS, T, SECOND)                \
    IN_SPACE(global, NAME, ARGUMENTS, T##N, SECOND##N)                \
    IN_SPACE(local, NAME, ARGUMENTS, T##N, SECOND##N)                 \
    IN_SPACE(generic, NAME, ARGUMENTS, T##N, SECOND##N)
#define FORMS(NAME, ARGUMENTS, T, SECOND)                             \
    BUILTIN T NAME(ARGUMENTS(T, ), private SECOND *out);              \
    EACH_VECTOR_WIDTH(FOR_VECTOR, NAME, ARGUMENTS, T, SECOND)         \
    EACH_WIDTH(IN_OTHER_SPACES, NAME, ARGUMENTS, T, SECOND)

#define OF_TYPE(T, ...)                       \
    FORMS(fract, ONE_ARGUMENT, T, T)          \
    FORMS(modf, ONE_ARGUMENT, T, T)           \
    FORMS(sincos, ONE_ARGUMENT, T, T)         \
    FORMS(frexp, ONE_ARGUMENT, T, int)        \
    FORMS(lgamma_r, ONE_ARGUMENT, T, int)     \
    FORMS(remquo, TWO_ARGUMENTS, T, int)
EACH_FLOAT(OF_TYPE)
