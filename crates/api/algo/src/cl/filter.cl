// Copies the elements that each chunk keeps to the output between two of `bounds`.

#define ITEMS 8

GROUP_KERNEL gather_kept(SLICE(const item_t, input), SLICE(item_t, output), SLICE(const ulong, bounds),
                         CHUNKS PARAMETERS) {
    SEEK(input);
    SEEK(output);
    bounds += bounds_offset + get_group_id(0);
    ulong i = CHUNK_START, end = CHUNK_END, next = bounds[0], stop = bounds[1];
#if GROUP > 1
    local total_t shared[GROUP];
    for (; i < end; i += GROUP * ITEMS) {
        ulong first = i + get_local_id(0) * ITEMS;
        uint kept = 0;
        UNROLL for (uint k = 0; k < ITEMS; k++) kept |= (first + k < end && keep(input[first + k], first + k)) << k;
        ulong at = next + group_scan(shared, popcount(kept), 0 ARGUMENTS);
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            if (kept >> k & 1 && at < stop) output[at++] = input[first + k];
        }
        next += shared[GROUP - 1];
    }
#else
    // An element that is not kept is overwritten by the next, which spares a branch.
    for (; i < end && next < stop; i++) {
        item_t x = input[i];
        output[next] = x;
        next += keep(x, i);
    }
#endif
}
