// One pass of a radix sort. `counts` has a row for each digit and a column for each chunk.

#define DIGITS (1 << DIGIT_BITS)
#define CELL(digit) counts[counts_offset + (ulong)(digit) * get_num_groups(0) + get_group_id(0)]

uint digit_of(bits_t key, uint shift) {
    return ordered(key) >> shift & (DIGITS - 1);
}

GROUP_KERNEL count_digits(SLICE(const bits_t, keys), SLICE(ulong, counts), uint shift, CHUNKS) {
    SEEK(keys);
    ulong i = CHUNK_START, end = CHUNK_END;
    // Neighbours count in copies of their own, so that equal digits do not wait for each other.
#if GROUP > 1
#define COPIES (GROUP / DIGITS)
    local uint seen[GROUP];
    uint id = get_local_id(0);
    seen[id] = 0;
    SYNCHRONIZE();
    for (i += id; i < end; i += GROUP) atomic_inc(&seen[digit_of(keys[i], shift) * COPIES + id % COPIES]);
    SYNCHRONIZE();
    if (id >= DIGITS) return;
    ulong total = 0;
    for (uint copy = 0; copy < COPIES; copy++) total += seen[id * COPIES + copy];
    CELL(id) = total;
#else
    ulong seen[4][DIGITS] = {{0}};
    for (; i + 4 <= end; i += 4) {
        UNROLL for (uint k = 0; k < 4; k++) seen[k][digit_of(keys[i + k], shift)]++;
    }
    for (; i < end; i++) seen[0][digit_of(keys[i], shift)]++;
    for (uint digit = 0; digit < DIGITS; digit++) {
        CELL(digit) = seen[0][digit] + seen[1][digit] + seen[2][digit] + seen[3][digit];
    }
#endif
}

// `counts` has been scanned, so it tells where each chunk puts each digit.
GROUP_KERNEL place_by_digit(SLICE(const bits_t, keys), SLICE(bits_t, placed_keys), SLICE(const value_t, values),
                            SLICE(value_t, placed_values), SLICE(const ulong, counts), uint shift, CHUNKS) {
    SEEK(keys);
    SEEK(placed_keys);
    SEEK(values);
    SEEK(placed_values);
    ulong i = CHUNK_START, end = CHUNK_END;
#if GROUP > 1
    // The group sorts a tile in local memory first, so that neighbours write to neighbouring places.
    local bits_t tile[GROUP * ITEMS];
    local ushort origins[HAS_VALUES ? GROUP * ITEMS : 1], ranks[DIGITS * GROUP];
    local total_t shared[GROUP];
    local ulong next[DIGITS];
    uint id = get_local_id(0);
    if (id < DIGITS) next[id] = CELL(id);
    for (; i < end; i += GROUP * ITEMS) {
        uint count = min(end - i, (ulong)(GROUP * ITEMS));
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            if (id + k * GROUP < count) tile[id + k * GROUP] = keys[i + id + k * GROUP];
        }
        UNROLL for (uint digit = 0; digit < DIGITS; digit++) ranks[digit * GROUP + id] = 0;
        SYNCHRONIZE();

        bits_t own[ITEMS];
        uint earlier[ITEMS], total = 0;
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            own[k] = id * ITEMS + k < count ? tile[id * ITEMS + k] : 0;
            earlier[k] = id * ITEMS + k < count ? ranks[digit_of(own[k], shift) * GROUP + id]++ : 0;
        }
        SYNCHRONIZE();
        UNROLL for (uint k = 0; k < DIGITS; k++) total += ranks[id * DIGITS + k];
        total = group_scan(shared, total, 0);
        UNROLL for (uint k = 0; k < DIGITS; k++) {
            uint here = ranks[id * DIGITS + k];
            ranks[id * DIGITS + k] = total;
            total += here;
        }
        SYNCHRONIZE();

        UNROLL for (uint k = 0; k < ITEMS; k++) {
            if (id * ITEMS + k >= count) continue;
            uint rank = ranks[digit_of(own[k], shift) * GROUP + id] + earlier[k];
            tile[rank] = own[k];
            if (HAS_VALUES) origins[rank] = id * ITEMS + k;
        }
        SYNCHRONIZE();
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            uint rank = id + k * GROUP;
            if (rank >= count) continue;
            uint digit = digit_of(tile[rank], shift);
            ulong at = min(next[digit] + rank - ranks[digit * GROUP], len - 1);
            placed_keys[at] = tile[rank];
            if (HAS_VALUES) placed_values[at] = values[i + origins[rank]];
        }
        SYNCHRONIZE();
        if (id < DIGITS) next[id] += (id + 1 < DIGITS ? ranks[(id + 1) * GROUP] : count) - ranks[id * GROUP];
        SYNCHRONIZE();
    }
#else
    ulong next[DIGITS];
    for (uint digit = 0; digit < DIGITS; digit++) next[digit] = CELL(digit);
    for (; i < end; i++) {
        bits_t key = keys[i];
        ulong at = next[digit_of(key, shift)]++;
        if (at >= len) break;
        placed_keys[at] = key;
        if (HAS_VALUES) placed_values[at] = values[i];
    }
#endif
}
