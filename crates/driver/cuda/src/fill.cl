// Fills a box with a pattern, in units of T. The range is the units of a row, the rows and the slices.
#define FILL(T)                                                                                             \
    typedef struct { T units[128 / sizeof(T)]; } T##_pattern;                                               \
    kernel void fill_##T(T##_pattern pattern, ulong length, global T *to, ulong row_pitch, ulong slice_pitch) { \
        size_t x = get_global_id(0);                                                                        \
        to[get_global_id(2) * slice_pitch + get_global_id(1) * row_pitch + x] = pattern.units[x % length];  \
    }
FILL(uchar)
FILL(ulong)
