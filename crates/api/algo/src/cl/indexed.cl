// Copies through indices. One that is `limit` or more is skipped, and so is a negative one, which converts to such.

INLINE void copy_one(global const item_t *input, global const index_t *indices, global item_t *output, ulong limit,
                     ulong i) {
    ulong index = indices[i];
    if (index < limit) output[IS_GATHER ? i : index] = input[IS_GATHER ? index : i];
}

#define BUFFERS SLICE(const item_t, input), SLICE(const index_t, indices), SLICE(item_t, output), ulong limit
#define COPY(i) copy_one(input + input_offset, indices + indices_offset, output + output_offset, limit, i)

#if GROUP > 1
kernel void copy_indexed(BUFFERS, ulong len) {
    if (get_global_id(0) < len) COPY(get_global_id(0));
}
#else
GROUP_KERNEL copy_indexed(BUFFERS, CHUNKS) {
    UNROLL_FOUR for (ulong i = CHUNK_START, end = CHUNK_END; i < end; i++) COPY(i);
}
#endif
