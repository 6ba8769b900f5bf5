// Combines each chunk, in any order. With `load`, the elements of its INPUTS go through that first.

#ifndef load
typedef total_t x_t;
#define INPUTS 1
#define load(x, i) (x)
#define load_wide(x) (x)
#endif

#if INPUTS == 1
#define TERM(i) load(x[i], i)
#define WIDE_TERM(k, i) load_wide(vload16(k, x + i))
#else
#define TERM(i) load(x[i], y[i], i)
#define WIDE_TERM(k, i) load_wide(vload16(k, x + i), vload16(k, y + i))
#endif

GROUP_KERNEL reduce_chunks(SLICE(const x_t, x),
#if INPUTS > 1
                           SLICE(const y_t, y),
#endif
                           total_t identity, SLICE(total_t, totals), CHUNKS PARAMETERS) {
    SEEK(x);
#if INPUTS > 1
    SEEK(y);
#endif
    ulong i = CHUNK_START, end = CHUNK_END;
    total_t total = identity;
#if GROUP > 1
    local total_t shared[GROUP];
    uint id = get_local_id(0);
    for (i += id; i + 7 * GROUP < end; i += 8 * GROUP) {
        UNROLL for (uint k = 0; k < 8; k++) total = combine(total, TERM(i + k * GROUP));
    }
    for (; i < end; i += GROUP) total = combine(total, TERM(i));
    shared[id] = total;
    for (uint reach = GROUP / 2; reach; reach /= 2) {
        SYNCHRONIZE();
        if (id < reach) shared[id] = total = combine(total, shared[id + reach]);
    }
    if (id) return;
#else
    // Totals that do not wait for each other hide the latency of `combine`.
#ifdef combine_wide
    wide_t a = identity, b = identity, c = identity, d = identity;
    for (; i + 64 <= end; i += 64) {
        a = combine_wide(a, WIDE_TERM(0, i));
        b = combine_wide(b, WIDE_TERM(1, i));
        c = combine_wide(c, WIDE_TERM(2, i));
        d = combine_wide(d, WIDE_TERM(3, i));
    }
    total_t lanes[16];
    vstore16(combine_wide(combine_wide(a, b), combine_wide(c, d)), 0, lanes);
    UNROLL for (uint k = 0; k < 16; k++) total = combine(total, lanes[k]);
#else
    // The loop over lanes vectorizes for any type. The four quarters keep more reads from memory under way.
#define LANES (sizeof(total_t) <= 16 ? 256 : 16)
    ulong quarter = (end - i) / (4 * LANES) * LANES;
    if (quarter) {
        total_t lanes[LANES];
        for (uint k = 0; k < LANES; k++) lanes[k] = identity;
        for (ulong stop = i + quarter; i < stop; i += LANES) {
            NO_UNROLL for (uint k = 0; k < LANES; k++) {
                total_t front = combine(TERM(i + k), TERM(i + k + quarter));
                total_t back = combine(TERM(i + k + 2 * quarter), TERM(i + k + 3 * quarter));
                lanes[k] = combine(lanes[k], combine(front, back));
            }
        }
        for (uint k = 0; k < LANES; k++) total = combine(total, lanes[k]);
        i += 3 * quarter;
    }
#endif
    for (; i < end; i++) total = combine(total, TERM(i));
#endif
    totals[totals_offset + get_group_id(0)] = total;
}
