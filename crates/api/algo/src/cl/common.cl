// A buffer that starts at any element. A kernel calls SEEK before it uses one.
#define SLICE(type, name) global type *name, ulong name##_offset
#define SEEK(name) name += name##_offset

// GROUP is 1 on a CPU, where a work-item walks a chunk alone.
#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define CHUNKS ulong len, ulong chunk
#define CHUNK_START min(len, (ulong)get_group_id(0) * chunk)
#define CHUNK_END min(len, ((ulong)get_group_id(0) + 1) * chunk)

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define UNROLL _Pragma("unroll")
#define UNROLL_FOUR _Pragma("unroll 4")
#define NO_UNROLL _Pragma("nounroll")
#define INLINE static inline __attribute__((always_inline))
#if GROUP > 1
#define SYNCHRONIZE() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define SYNCHRONIZE()
#endif

// Defines a function that combines the values of the work-items before this one, in order. It leaves that of all in
// shared[GROUP - 1].
#define DEFINE_GROUP_SCAN(name, type, operation)                           \
    type name(local type *shared, type value, type identity PARAMETERS) {  \
        uint id = get_local_id(0);                                         \
        SYNCHRONIZE();                                                     \
        shared[id] = value;                                                \
        SYNCHRONIZE();                                                     \
        for (uint reach = 1; reach < GROUP; reach *= 2) {                  \
            if (id >= reach) value = operation(shared[id - reach], value); \
            SYNCHRONIZE();                                                 \
            shared[id] = value;                                            \
            SYNCHRONIZE();                                                 \
        }                                                                  \
        return id ? shared[id - 1] : identity;                             \
    }

#if defined(combine) && GROUP > 1
DEFINE_GROUP_SCAN(group_scan, total_t, combine)
#endif
