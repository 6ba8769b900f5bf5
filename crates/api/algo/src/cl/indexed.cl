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
// Indices often stay near each other for a while, so one of each block, from this far ahead, tells which lines the
// others will need.
#define BLOCK 4
#define LEAD 1024

GROUP_KERNEL copy_indexed(BUFFERS, CHUNKS) {
    global const item_t *indexed = IS_GATHER ? input + input_offset : output + output_offset;
    ulong i = CHUNK_START, end = CHUNK_END;
    for (; i + BLOCK <= end && i + LEAD < len; i += BLOCK) {
        ulong ahead = indices[indices_offset + i + LEAD];
        if (ahead < limit) prefetch((global const uchar *)(indexed + ahead), 1);
        UNROLL for (uint k = 0; k < BLOCK; k++) COPY(i + k);
    }
    for (; i < end; i++) COPY(i);
}
#endif
