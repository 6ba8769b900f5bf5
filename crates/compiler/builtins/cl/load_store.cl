// `vload`, `vstore` and their forms for `half`.
#include "builtin.h"

// A vector of three has the size of four, so its last component is moved alone.
#define UNALIGNED(N, T) typedef T##N __attribute__((aligned(sizeof(T)))) unaligned_##T##N;
#define LOAD_WHOLE(SPACE, T, N, p) (*(const SPACE unaligned_##T##N *)(p))
#define STORE_WHOLE(SPACE, T, N, p, data) *(SPACE unaligned_##T##N *)(p) = data
#define LOAD_THREE(SPACE, T, N, p) (T##3)((p)[0], (p)[1], (p)[2])
#define STORE_THREE(SPACE, T, N, p, data) (p)[0] = data.x, (p)[1] = data.y, (p)[2] = data.z
#define EACH_SHAPE(M, ...)                                                       \
    M(2, WHOLE, 2, __VA_ARGS__) M(3, THREE, 4, __VA_ARGS__) M(4, WHOLE, 4, __VA_ARGS__) \
    M(8, WHOLE, 8, __VA_ARGS__) M(16, WHOLE, 16, __VA_ARGS__)

#define LOAD(N, HOW, PADDED, SPACE, T) \
    BUILTIN T##N vload##N(size_t offset, const SPACE T *p) { return LOAD_##HOW(SPACE, T, N, p + offset * N); }
#define STORE(N, HOW, PADDED, SPACE, T) \
    BUILTIN void vstore##N(T##N data, size_t offset, SPACE T *p) { STORE_##HOW(SPACE, T, N, p + offset * N, data); }
#define IN_SPACE(SPACE, M, ...) EACH_SHAPE(M, SPACE, __VA_ARGS__)
#define OF_TYPE(T, ...) \
    EACH_VECTOR_WIDTH(UNALIGNED, T) EACH_SPACE(IN_SPACE, LOAD, T) EACH_WRITABLE_SPACE(IN_SPACE, STORE, T)
EACH_TYPE(OF_TYPE)

#define LOAD_HALVES(N, HOW, PADDED, SPACE, ...)                           \
    BUILTIN float##N vload_half##N(size_t offset, const SPACE half *p) {  \
        return convert_float##N(vload##N(offset, p));                     \
    }                                                                     \
    BUILTIN float##N vloada_half##N(size_t offset, const SPACE half *p) { \
        return vload_half##N(0, p + offset * PADDED);                     \
    }
#define LOADS_OF_HALF(SPACE, ...)                                                       \
    BUILTIN float vload_half(size_t offset, const SPACE half *p) { return p[offset]; } \
    EACH_SHAPE(LOAD_HALVES, SPACE)
EACH_SPACE(LOADS_OF_HALF)

#define STORE_HALVES(N, HOW, PADDED, SPACE, T, MODE)                              \
    BUILTIN void vstore_half##N##MODE(T##N data, size_t offset, SPACE half *p) {  \
        vstore##N(convert_half##N##MODE(data), offset, p);                        \
    }                                                                             \
    BUILTIN void vstorea_half##N##MODE(T##N data, size_t offset, SPACE half *p) { \
        vstore_half##N##MODE(data, 0, p + offset * PADDED);                       \
    }
#define STORES_OF_HALF(SPACE, T, MODE)                                                                          \
    BUILTIN void vstore_half##MODE(T data, size_t offset, SPACE half *p) { p[offset] = convert_half##MODE(data); } \
    EACH_SHAPE(STORE_HALVES, SPACE, T, MODE)
#define IN_MODE(MODE) EACH_WRITABLE_SPACE(STORES_OF_HALF, float, MODE) EACH_WRITABLE_SPACE(STORES_OF_HALF, double, MODE)
IN_MODE()
IN_MODE(_rte)
IN_MODE(_rtz)
IN_MODE(_rtp)
IN_MODE(_rtn)
