// The relational functions. For vectors, true is all ones and a condition is its highest bit.
#include "elementary.h"

#define FINITE(T, x) (ABS(x) < (T)INFINITY)
#define LEAST_NORMAL(T) (T)(sizeof(T) == 2 ? HALF_MIN : sizeof(T) == 4 ? FLT_MIN : DBL_MIN)

#define TESTS(V, R, T, SIGNED)                                                     \
    BUILTIN R isequal(V x, V y) { return x == y; }                                 \
    BUILTIN R isnotequal(V x, V y) { return x != y; }                              \
    BUILTIN R isgreater(V x, V y) { return x > y; }                                \
    BUILTIN R isgreaterequal(V x, V y) { return x >= y; }                          \
    BUILTIN R isless(V x, V y) { return x < y; }                                   \
    BUILTIN R islessequal(V x, V y) { return x <= y; }                             \
    BUILTIN R islessgreater(V x, V y) { return (x < y) | (x > y); }                \
    BUILTIN R isordered(V x, V y) { return (x == x) & (y == y); }                  \
    BUILTIN R isunordered(V x, V y) { return (x != x) | (y != y); }                \
    BUILTIN R isfinite(V x) { return FINITE(T, x); }                               \
    BUILTIN R isinf(V x) { return ABS(x) == (T)INFINITY; }                         \
    BUILTIN R isnan(V x) { return x != x; }                                        \
    BUILTIN R isnormal(V x) { return FINITE(T, x) & (ABS(x) >= LEAST_NORMAL(T)); } \
    BUILTIN R signbit(V x) { return AS(SIGNED, x) < (SIGNED)0; }
#define VECTOR_TESTS(N, T, I) TESTS(T##N, I##N, T, I##N)
#define ALL_TESTS(T, I, ...) TESTS(T, int, T, I) EACH_VECTOR_WIDTH(VECTOR_TESTS, T, I)
EACH_FLOAT(ALL_TESTS)

#define FOLD_2(OP, x) (x.s0 OP x.s1)
#define FOLD_3(OP, x) (x.s0 OP x.s1 OP x.s2)
#define FOLD_4(OP, x) (FOLD_2(OP, x.lo) OP FOLD_2(OP, x.hi))
#define FOLD_8(OP, x) (FOLD_4(OP, x.lo) OP FOLD_4(OP, x.hi))
#define FOLD_16(OP, x) (FOLD_8(OP, x.lo) OP FOLD_8(OP, x.hi))
#define FOLD_(OP, x) x
#define VOTES(N, T)                                       \
    BUILTIN int any(T##N x) { return FOLD_##N(|, x) < 0; } \
    BUILTIN int all(T##N x) { return FOLD_##N(&, x) < 0; }
#define ALL_VOTES(T, ...) EACH_WIDTH(VOTES, T)
EACH_SIGNED(ALL_VOTES)

#define SELECTS(N, T, I, U)                                                 \
    BUILTIN T##N select(T##N a, T##N b, I##N c) { return c ? b : a; }       \
    BUILTIN T##N select(T##N a, T##N b, U##N c) { return c ? b : a; }
#define ALL_SELECTS(T, I, U, ...)                                           \
    EACH_WIDTH(SELECTS, T, I, U)                                            \
    BUILTIN T bitselect(T a, T b, T c) { return AS(T, (U)((AS(U, a) & ~AS(U, c)) | (AS(U, b) & AS(U, c)))); }
EACH_TYPE(ALL_SELECTS)
