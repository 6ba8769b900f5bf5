// Scans each chunk in order. What came before a chunk is in `carries`, except for the first.

#define INCLUSIVE 0
#define EXCLUSIVE 1
// Writes nothing but the chunk's total, to `carries`.
#define TOTAL 2

#if GROUP == 1 && defined(combine_wide)
// Some drivers do `vload16` and `vstore16` element by element.
typedef wide_t __attribute__((aligned(sizeof(total_t)))) loose_t;

#define SHIFT_IN(fill, v) (wide_t)(fill, v.s0, v.s12, v.s3456, v.s789abcde)

wide_t scan_wide(wide_t v, wide_t none) {
    v = combine_wide(SHIFT_IN(none.s0, v), v);
    v = combine_wide((wide_t)(none.s01, v.s01, v.s2345, v.s6789abcd), v);
    v = combine_wide((wide_t)(none.s0123, v.s0123, v.s456789ab), v);
    return combine_wide((wide_t)(none.lo, v.lo), v);
}
#endif

GROUP_KERNEL scan_chunks(SLICE(const total_t, input), SLICE(total_t, output), SLICE(total_t, carries), total_t identity,
                         CHUNKS PARAMETERS) {
    SEEK(input);
    SEEK(output);
    carries += carries_offset + get_group_id(0);
    ulong i = CHUNK_START, end = CHUNK_END;
    total_t carry = MODE != TOTAL && get_group_id(0) ? *carries : identity;
#if GROUP > 1
    // The group loads a tile together, and then each work-item takes ITEMS neighbours.
    local total_t tile[GROUP * ITEMS], shared[GROUP];
    uint id = get_local_id(0);
    local total_t *own = tile + id * ITEMS;
    for (; i < end; i += GROUP * ITEMS) {
        uint count = min(end - i, (ulong)(GROUP * ITEMS));
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            uint at = id + k * GROUP;
            tile[at] = at < count ? input[i + at] : identity;
        }
        SYNCHRONIZE();
        total_t total = own[0];
        UNROLL for (uint k = 1; k < ITEMS; k++) total = combine(total, own[k]);
        total = combine(carry, group_scan(shared, total, identity ARGUMENTS));
        carry = combine(carry, shared[GROUP - 1]);
#if MODE != TOTAL
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            total_t next = combine(total, own[k]);
            own[k] = MODE == EXCLUSIVE ? total : next;
            total = next;
        }
        SYNCHRONIZE();
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            uint at = id + k * GROUP;
            if (at < count) output[i + at] = tile[at];
        }
#endif
    }
#else
#ifdef combine_wide
    wide_t before = carry;
    for (; i + 16 <= end; i += 16) {
        wide_t within = scan_wide(*(global const loose_t *)(input + i), identity), v = combine_wide(before, within);
        *(global loose_t *)(output + i) = MODE == EXCLUSIVE ? SHIFT_IN(before.s0, v) : v;
        before = combine_wide(before, (wide_t)within.sf);
    }
    carry = before.s0;
#endif
    for (; i < end; i++) {
        total_t next = combine(carry, input[i]);
        if (MODE != TOTAL) output[i] = MODE == EXCLUSIVE ? carry : next;
        carry = next;
    }
#endif
    if (MODE == TOTAL && get_local_id(0) == 0) *carries = carry;
}
