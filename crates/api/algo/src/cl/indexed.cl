// Copies through indices. One that is `limit` or more is skipped, and so is a negative one, which converts to such.

#define BUFFERS SLICE(const item_t, input), SLICE(const index_t, indices), SLICE(item_t, output), ulong limit

#if GROUP > 1
// A work-item's WAYS loads of each kind wait for memory together.
GROUP_KERNEL copy_indexed(BUFFERS, CHUNKS) {
    const ulong first = CHUNK_START + get_local_id(0);
    ulong places[WAYS];
    item_t items[WAYS];
#define EACH_WAY UNROLL for (ulong w = 0, i = first; w < WAYS; w++, i += GROUP)
    EACH_WAY places[w] = i < len ? (ulong)indices[indices_offset + i] : limit;
    EACH_WAY if (places[w] < limit) items[w] = input[input_offset + (IS_GATHER ? places[w] : i)];
    EACH_WAY if (places[w] < limit) output[output_offset + (IS_GATHER ? i : places[w])] = items[w];
}
#else
INLINE void copy_one(global const item_t *input, global const index_t *indices, global item_t *output, ulong limit,
                     ulong i) {
    ulong index = indices[i];
    if (index < limit) output[IS_GATHER ? i : index] = input[IS_GATHER ? index : i];
}

#define COPY(i) copy_one(input + input_offset, indices + indices_offset, output + output_offset, limit, i)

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
