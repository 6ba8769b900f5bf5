// The block reads and writes of `cl_intel_subgroups`. A work-item's components lie a sub-group apart in memory, and in
// consecutive rows of an image.
#include "image/layout.h"
#include "opaque.h"

OPAQUE(image2d_ro, Image)
OPAQUE(image2d_wo, Image)
OPAQUE(image2d_rw, Image)

// A long, so that a row is as plain to the optimizer as an index by the global id.
#define PLACE(I) ((long)__ferrocl_lane() + (I) * (long)__ferrocl_sub_group_width())

HELPER int row_bytes(Image *image) { return image->width * layout_of(__ferrocl_image_format(image)).bytes; }

// Coordinates count bytes, and need not be aligned. Beyond an edge, the four bytes next to it repeat.
HELPER ulong read_bytes(Image *image, int2 at, int row, int size) {
    int width = row_bytes(image), last_word = (width - 1) & ~3, first = at.x + (int)__ferrocl_lane() * size;
    const global uchar *line = image->data + clamp(at.y + row, 0, image->height - 1) * image->row_pitch;
    ulong bytes = 0;
    _Pragma("unroll") for (int index = 0; index < size; index++) {
        int x = first + index;
        bytes |= (ulong)line[min(clamp(x & ~3, 0, last_word) + (x & 3), width - 1)] << 8 * index;
    }
    return bytes;
}

HELPER void write_bytes(Image *image, int2 at, int row, int size, ulong bytes) {
    int first = at.x + (int)__ferrocl_lane() * size, y = at.y + row;
    _Pragma("unroll") for (int index = 0; index < size; index++)
        if (((uint)y < (uint)image->height) & ((uint)(first + index) < (uint)row_bytes(image)))
            image->data[y * image->row_pitch + first + index] = bytes >> 8 * index;
}

// `M(index, component, ...)` for each component of a scalar or vector.
#define EACH_(M, ...) M(0, data, __VA_ARGS__)
#define EACH_2(M, ...) COMPONENTS_2(COMPONENT, M, __VA_ARGS__)
#define EACH_4(M, ...) COMPONENTS_4(COMPONENT, M, __VA_ARGS__)
#define EACH_8(M, ...) COMPONENTS_8(COMPONENT, M, __VA_ARGS__)
#define EACH_16(M, ...) COMPONENTS_16(COMPONENT, M, __VA_ARGS__)
#define COMPONENT(I, M, ...) M(0x##I, data.s##I, __VA_ARGS__)

#define LOAD(I, VALUE, T) pointer[PLACE(I)]
#define STORE(I, VALUE, T) pointer[PLACE(I)] = VALUE
#define READ(I, VALUE, T) (T)read_bytes(image.pointer, at, I, sizeof(T))
#define WRITE(I, VALUE, T) write_bytes(image.pointer, at, I, sizeof(T), VALUE)

#define IN_MEMORY(SPACE, T, SUFFIX, N)                                                                           \
    BUILTIN T##N intel_sub_group_block_read##SUFFIX##N(const SPACE T *pointer) { return (T##N)(EACH_##N(LOAD, T)); } \
    BUILTIN void intel_sub_group_block_write##SUFFIX##N(SPACE T *pointer, T##N data) { EACH_##N(STORE, T); }
#define FROM_IMAGE(ACCESS, T, SUFFIX, N)                                                       \
    BUILTIN T##N intel_sub_group_block_read##SUFFIX##N(ocl_image2d_##ACCESS image, int2 at) { \
        return (T##N)(EACH_##N(READ, T));                                                      \
    }
#define TO_IMAGE(ACCESS, T, SUFFIX, N)                                                                     \
    BUILTIN void intel_sub_group_block_write##SUFFIX##N(ocl_image2d_##ACCESS image, int2 at, T##N data) { \
        EACH_##N(WRITE, T);                                                                                \
    }
#define BLOCK(...)                                                                              \
    IN_MEMORY(global, __VA_ARGS__) IN_MEMORY(local, __VA_ARGS__) IN_MEMORY(generic, __VA_ARGS__) \
    FROM_IMAGE(ro, __VA_ARGS__) FROM_IMAGE(rw, __VA_ARGS__) TO_IMAGE(wo, __VA_ARGS__) TO_IMAGE(rw, __VA_ARGS__)
#define BLOCKS(T, SUFFIX) BLOCK(T, SUFFIX, ) BLOCK(T, SUFFIX, 2) BLOCK(T, SUFFIX, 4) BLOCK(T, SUFFIX, 8)

BLOCKS(uint, )
BLOCKS(uint, _ui)
BLOCKS(ulong, _ul)
BLOCKS(ushort, _us)
BLOCKS(uchar, _uc)
BLOCK(ushort, _us, 16)
BLOCK(uchar, _uc, 16)
