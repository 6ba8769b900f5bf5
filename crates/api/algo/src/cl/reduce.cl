// Combines each chunk, in any order. With `load`, the elements of type item_t go through it first.

#ifndef load
typedef total_t item_t;
#define load(x, i) (x)
#endif

GROUP_KERNEL reduce_chunks(SLICE(const item_t, input), total_t identity, SLICE(total_t, totals), CHUNKS PARAMETERS) {
    SEEK(input);
    ulong i = CHUNK_START, end = CHUNK_END;
    total_t total = identity;
#if GROUP > 1
    local total_t shared[GROUP];
    uint id = get_local_id(0);
    for (i += id; i + 7 * GROUP < end; i += 8 * GROUP) {
        UNROLL for (uint k = 0; k < 8; k++) total = combine(total, load(input[i + k * GROUP], i + k * GROUP));
    }
    for (; i < end; i += GROUP) total = combine(total, load(input[i], i));
    shared[id] = total;
    for (uint reach = GROUP / 2; reach; reach /= 2) {
        SYNCHRONIZE();
        if (id < reach) shared[id] = total = combine(total, shared[id + reach]);
    }
    if (id) return;
#else
    // Totals that do not wait for each other hide the latency of `combine`.
    total_t lanes[16];
#ifdef combine_wide
    wide_t a = identity, b = identity, c = identity, d = identity;
    for (; i + 64 <= end; i += 64) {
        a = combine_wide(a, vload16(0, input + i));
        b = combine_wide(b, vload16(1, input + i));
        c = combine_wide(c, vload16(2, input + i));
        d = combine_wide(d, vload16(3, input + i));
    }
    vstore16(combine_wide(combine_wide(a, b), combine_wide(c, d)), 0, lanes);
#else
    UNROLL for (uint k = 0; k < 16; k++) lanes[k] = identity;
    for (; i + 16 <= end; i += 16) {
        UNROLL for (uint k = 0; k < 16; k++) lanes[k] = combine(lanes[k], load(input[i + k], i + k));
    }
#endif
    UNROLL for (uint k = 0; k < 16; k++) total = combine(total, lanes[k]);
    for (; i < end; i++) total = combine(total, load(input[i], i));
#endif
    totals[totals_offset + get_group_id(0)] = total;
}
