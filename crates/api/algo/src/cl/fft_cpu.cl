// A pass on a CPU. A work-item transforms LINES lines, one in each lane, so that no stage moves data between lanes.

INLINE void stage(const value_t *from, value_t *to, uint radix, uint span, global const complex_t *twiddles) {
    const uint butterflies = LEN / radix;
    NO_UNROLL for (uint j = 0; j < butterflies; j++) {
        value_t v[MAX_RADIX];
        uint k = j % span;
        UNROLL for (uint r = 0; r < radix; r++) v[r] = from[j + r * butterflies];
        butterfly(v, radix, span, k, twiddles);
        UNROLL for (uint r = 0; r < radix; r++) to[(j - k) * radix + k + r * span] = v[r];
    }
}

#define STAGE(radix, span)                                          \
    stage(copies[side], copies[!side], radix, span, pass.twiddles); \
    side = !side;

GROUP_KERNEL transform(PASS_PARAMETERS) {
    const pass_t pass = PASS;
    // Lanes past the last line repeat it.
    const line_t line = locate(&pass, min((uint)get_group_id(0) * LINES + EACH_LANE, lines - 1));
    value_t copies[2][LEN];
    uint side = 0;
    NO_UNROLL for (uint at = 0; at < LEN; at++) copies[0][at] = load(&pass, &line, at);
    STAGES
    NO_UNROLL for (uint at = 0; at < OUTPUT_LEN; at++) {
#if KIND == FromReal
        value_t root = root_of(pass.circle, pass.shift, (places_t)at);
        store(&pass, &line, at, untangled(copies[side][at % LEN], copies[side][(LEN - at) % LEN], root));
#else
        store(&pass, &line, at, copies[side][at]);
#endif
    }
}
