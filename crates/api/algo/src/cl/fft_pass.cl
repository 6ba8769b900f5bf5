// What both forms of a pass share: the butterflies, and the way of a line from memory and back.
//
// A pass transforms `lines` lines of LEN numbers. Each STAGE(radix, span) of STAGES joins `radix` transforms of `span`
// numbers, by Stockham's indexing, so that none needs reordering. Every radix is a constant once all is inlined.

#define Complex 0
#define FromReal 1
#define ToReal 2
// A real signal's spectrum has one more number.
#define OUTPUT_LEN (LEN + (KIND == FromReal))
#define MAX_RADIX 16

constant complex_t roots[MAX_RADIX + 1][MAX_RADIX] = {ROOTS};

INLINE void butterfly2(value_t *v, uint step) {
    value_t sum = plus(v[0], v[step]);
    v[step] = minus(v[0], v[step]);
    v[0] = sum;
}

INLINE void butterfly4(value_t *v, uint step) {
    butterfly2(v, 2 * step);
    butterfly2(v + step, 2 * step);
    value_t even = v[2 * step], turned = times_minus_i(v[3 * step]);
    v[2 * step] = minus(v[0], v[step]);
    v[0] = plus(v[0], v[step]);
    v[step] = plus(even, turned);
    v[3 * step] = minus(even, turned);
}

// For a radix of 8 or 16: `parts` butterflies of four, and then four of `parts`.
INLINE void composite_butterfly(value_t *v, uint radix) {
    const uint parts = radix / 4;
    value_t turned[MAX_RADIX];
    UNROLL for (uint part = 0; part < parts; part++) {
        butterfly4(v + part, parts);
        UNROLL for (uint k = 0; k < 4; k++) {
            value_t value = v[part + parts * k];
            if (part * k == parts) {
                value = times_minus_i(value);
            } else if (part * k) {
                value = times(value, spread(roots[radix][part * k]));
            }
            turned[k + 4 * part] = value;
        }
    }
    UNROLL for (uint k = 0; k < 4; k++) {
        if (parts == 2) {
            butterfly2(turned + k, 4);
        } else {
            butterfly4(turned + k, 4);
        }
    }
    UNROLL for (uint k = 0; k < radix; k++) v[k] = turned[k];
}

// Opposite numbers have conjugate roots, so their sum meets only the cosine and their difference only the sine.
INLINE void odd_butterfly(value_t *v, uint radix) {
    value_t first = v[0], sums[MAX_RADIX / 2], differences[MAX_RADIX / 2];
    UNROLL for (uint r = 1; r <= radix / 2; r++) {
        sums[r] = plus(v[r], v[radix - r]);
        differences[r] = minus(v[r], v[radix - r]);
        v[0] = plus(v[0], sums[r]);
    }
    UNROLL for (uint k = 1; k <= radix / 2; k++) {
        value_t even = first, odd = scaled(differences[1], roots[radix][k].yy);
        UNROLL for (uint r = 1; r <= radix / 2; r++) {
            complex_t root = roots[radix][r * k % radix];
            even = from_parts(sums[r].re * root.x + even.re, sums[r].im * root.x + even.im);
            if (r > 1) odd = from_parts(differences[r].re * root.y + odd.re, differences[r].im * root.y + odd.im);
        }
        v[k] = minus(even, times_minus_i(odd));
        v[radix - k] = plus(even, times_minus_i(odd));
    }
}

// Joins number k of `radix` transforms. The twiddle factors of the stages before this one are `span - 1` in all.
INLINE void butterfly(value_t *v, uint radix, uint span, uint k, global const complex_t *twiddles) {
    UNROLL for (uint r = 1; r < radix; r++) {
        if (span > 1) v[r] = times(v[r], spread(twiddles[r * span - 1 + k]));
    }
    if (radix == 2) {
        butterfly2(v, 1);
    } else if (radix == 4) {
        butterfly4(v, 1);
    } else if (radix % 4 == 0) {
        composite_butterfly(v, radix);
    } else {
        odd_butterfly(v, radix);
    }
}

typedef struct {
    global const complex_t *input;
    global complex_t *output;
    global const complex_t *twiddles, *circle;
    uint shift, lines, stride_in, stride_out, inner;
    complex_t scale_in, scale_out;
} pass_t;

#define PASS_PARAMETERS                                                                                      \
    SLICE(const complex_t, input), SLICE(complex_t, output), SLICE(const complex_t, twiddles),               \
        SLICE(const complex_t, circle), uint shift, uint lines, uint stride_in, uint stride_out, uint inner, \
        complex_t scale_in, complex_t scale_out
#define PASS                                                                                                         \
    {input + input_offset, output + output_offset, twiddles + twiddles_offset, circle + circle_offset, shift, lines, \
     READS_ROWS ? 1 : stride_in, WRITES_ROWS ? 1 : stride_out, inner, scale_in, scale_out}

// Where a line starts in the input and in the output, and its place among the transforms that earlier passes made.
typedef struct {
    places_t from, to, k;
    bool reads_adjacent, writes_adjacent;
} line_t;

INLINE line_t locate(const pass_t *pass, places_t number) {
    line_t line;
    line.from = number / pass->stride_in * pass->stride_in * (LEN + (KIND == ToReal)) + number % pass->stride_in;
    line.to = number / pass->stride_out * pass->stride_out * OUTPUT_LEN + number % pass->stride_out;
    line.k = number % pass->stride_out / pass->inner;
#if LANES == 1
    line.reads_adjacent = line.writes_adjacent = false;
#else
    line.reads_adjacent = !READS_ROWS && all(line.from == line.from.s0 + EACH_LANE);
    line.writes_adjacent = !WRITES_ROWS && all(line.to == line.to.s0 + EACH_LANE);
#endif
    return line;
}

INLINE value_t load(const pass_t *pass, const line_t *line, uint at) {
    if (KIND == ToReal) {
        return tangled(pass->input, line->from, at, LEN, root_of(pass->circle, pass->shift, (places_t)at));
    }
    value_t value = read_lanes(pass->input + at * pass->stride_in, line->from, line->reads_adjacent);
    value = scaled(value, pass->scale_in);
    return IS_TWIDDLED ? times(value, root_of(pass->circle, pass->shift, at * line->k)) : value;
}

INLINE void store(const pass_t *pass, const line_t *line, uint at, value_t value) {
    write_lanes(pass->output + at * pass->stride_out, line->to, line->writes_adjacent, scaled(value, pass->scale_out));
}
