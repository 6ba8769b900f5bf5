// A pass on a GPU. A work-group transforms LINES lines. Its work-items hold a stage's butterflies in registers, and
// exchange them through local memory. The first stage reads the input, and the last writes the output.

#define TILE(line, at) tile[(line) * PITCH + (at) + (at) / 16]
// The most numbers that a work-item holds.
#define HELD (LINES * LEN / GROUP + MAX_RADIX)

// The line and the butterfly of a work-item's turn. Neighbours take whatever lies side by side in memory. Gives whether
// there is one.
INLINE bool assign(const pass_t *pass, uint turn, uint butterflies, bool along_rows, uint *line, uint *j) {
    uint task = get_local_id(0) + turn * GROUP;
    *line = along_rows ? task / butterflies : task % LINES;
    *j = along_rows ? task % butterflies : task / LINES;
    return task < LINES * butterflies && (uint)get_group_id(0) * LINES + *line < pass->lines;
}

INLINE void stage(const pass_t *pass, local complex_t *tile, uint radix, uint span) {
    const uint butterflies = LEN / radix, turns = (LINES * butterflies + GROUP - 1) / GROUP;
    const bool is_first = span == 1, is_last = span * radix == LEN && KIND != FromReal;
    const bool along_rows = is_first ? READS_ROWS : WRITES_ROWS;
    value_t held[HELD];
    uint line, j;
    UNROLL for (uint turn = 0; turn < turns; turn++) {
        if (!assign(pass, turn, butterflies, along_rows, &line, &j)) continue;
        line_t place = locate(pass, (uint)get_group_id(0) * LINES + line);
        UNROLL for (uint r = 0; r < radix; r++) {
            uint at = j + r * butterflies;
            held[turn * radix + r] = is_first ? load(pass, &place, at) : spread(TILE(line, at));
        }
    }
    if (!is_first && !is_last) SYNCHRONIZE();
    UNROLL for (uint turn = 0; turn < turns; turn++) {
        if (!assign(pass, turn, butterflies, along_rows, &line, &j)) continue;
        line_t place = locate(pass, (uint)get_group_id(0) * LINES + line);
        uint k = j % span;
        butterfly(held + turn * radix, radix, span, k, pass->twiddles);
        UNROLL for (uint r = 0; r < radix; r++) {
            uint at = (j - k) * radix + k + r * span;
            value_t value = held[turn * radix + r];
            if (is_last) {
                store(pass, &place, at, value);
            } else {
                TILE(line, at) = (complex_t)(value.re, value.im);
            }
        }
    }
    // The output may be the input, so all of that must have been read.
    if (!is_last) barrier(CLK_LOCAL_MEM_FENCE | (is_first ? CLK_GLOBAL_MEM_FENCE : 0));
}

#define STAGE(radix, span) stage(&pass, tile, radix, span);

GROUP_KERNEL transform(PASS_PARAMETERS) {
    const pass_t pass = PASS;
    local complex_t tile[LINES * PITCH];
    STAGES
#if KIND == FromReal
    uint line, at;
    // Numbers k and -k are made of the same two, with mirrored roots. The middle number has no partner.
    const uint pairs = (LEN + 1) / 2;
    UNROLL for (uint turn = 0; turn < (LINES * pairs + GROUP - 1) / GROUP; turn++) {
        if (!assign(&pass, turn, pairs, true, &line, &at)) continue;
        line_t place = locate(&pass, (uint)get_group_id(0) * LINES + line);
        value_t number = spread(TILE(line, at)), opposite = spread(TILE(line, at ? LEN - at : 0));
        value_t root = root_of(pass.circle, pass.shift, at);
        store(&pass, &place, at, untangled(number, opposite, root));
        store(&pass, &place, LEN - at, untangled(opposite, number, from_parts(-root.re, root.im)));
        if (LEN % 2 == 0 && at == 0) store(&pass, &place, LEN / 2, conjugate(spread(TILE(line, LEN / 2))));
    }
#endif
}
