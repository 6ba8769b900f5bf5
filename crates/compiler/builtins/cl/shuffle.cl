// `shuffle` and `shuffle2`.
#include "builtin.h"

#define FROM_ONE(K, M) x[mask.s##K & (M - 1)]
#define FROM_TWO(K, M) (mask.s##K & M ? y : x)[mask.s##K & (M - 1)]

#define SHUFFLES(T, U, M, N)                                                                       \
    BUILTIN T##N shuffle(T##M x, U##N mask) { return (T##N)(COMPONENTS_##N(FROM_ONE, M)); }        \
    BUILTIN T##N shuffle2(T##M x, T##M y, U##N mask) { return (T##N)(COMPONENTS_##N(FROM_TWO, M)); }
#define FROM_WIDTH(T, U, M) SHUFFLES(T, U, M, 2) SHUFFLES(T, U, M, 4) SHUFFLES(T, U, M, 8) SHUFFLES(T, U, M, 16)
#define OF_TYPE(T, I, U, ...) FROM_WIDTH(T, U, 2) FROM_WIDTH(T, U, 4) FROM_WIDTH(T, U, 8) FROM_WIDTH(T, U, 16)
EACH_TYPE(OF_TYPE)
