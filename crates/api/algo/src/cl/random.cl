// Philox4x32-10 (Salmon and others, "Parallel Random Numbers: As Easy as 1, 2, 3", SC 2011). A work-item turns one
// counter into LANES elements.

uint4 philox(uint4 counter, uint2 key) {
    UNROLL for (uint step = 0; step < 10; step++) {
        ulong first = (ulong)0xD2511F53u * counter.x, second = (ulong)0xCD9E8D57u * counter.z;
        counter = (uint4)((uint)(second >> 32) ^ counter.y ^ key.x, (uint)second,
                          (uint)(first >> 32) ^ counter.w ^ key.y, (uint)first);
        key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
    }
    return counter;
}

#define HALVES(value) (uint)(value), (uint)((value) >> 32)

kernel void draw(SLICE(item_t, output), ulong len, ulong seed, ulong stream, ulong position, ulong blocks) {
    ulong block = get_global_id(0);
    if (block >= blocks) return;
    uint4 words = philox((uint4)(HALVES(position + block), HALVES(stream)), (uint2)(HALVES(seed)));
#if LANES == 4
    uint bits[4] = {words.x, words.y, words.z, words.w};
#else
    ulong bits[2] = {upsample(words.y, words.x), upsample(words.w, words.z)};
#endif
    item_t values[LANES];
    UNROLL for (uint k = 0; k < LANES; k++) {
#if DIGITS
        values[k] = (item_t)(bits[k] >> (128 / LANES - DIGITS)) * ((item_t)1 / (item_t)(1ul << DIGITS));
#else
        values[k] = bits[k];
#endif
    }
#if IS_NORMAL
    // Box and Muller's transform.
    UNROLL for (uint k = 0; k < LANES; k += 2) {
        item_t radius = sqrt(-2 * log(1 - values[k])), turn = 2 * values[k + 1];
        values[k] = radius * cospi(turn);
        values[k + 1] = radius * sinpi(turn);
    }
#endif
    UNROLL for (uint k = 0; k < LANES; k++) {
        if (block * LANES + k < len) output[output_offset + block * LANES + k] = values[k];
    }
}
