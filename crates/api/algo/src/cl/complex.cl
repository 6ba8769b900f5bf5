// Complex numbers of type REAL, LANES at a time, with the real parts in one vector and the imaginary ones in another.

#if LANES == 1
typedef REAL lanes_t;
typedef uint places_t;
#define EACH_LANE 0
#else
typedef JOIN(REAL, 8) lanes_t;
typedef uint8 places_t;
#define EACH_LANE (uint8)(0, 1, 2, 3, 4, 5, 6, 7)
// Eight numbers as they lie in memory.
typedef JOIN(REAL, 16) __attribute__((aligned(sizeof(complex_t)))) interleaved_t;
#endif

typedef struct {
    lanes_t re, im;
} value_t;

INLINE value_t from_parts(lanes_t re, lanes_t im) {
    value_t value = {re, im};
    return value;
}

INLINE value_t spread(complex_t z) {
    return from_parts((lanes_t)z.x, (lanes_t)z.y);
}

INLINE value_t plus(value_t a, value_t b) {
    return from_parts(a.re + b.re, a.im + b.im);
}

INLINE value_t minus(value_t a, value_t b) {
    return from_parts(a.re - b.re, a.im - b.im);
}

INLINE value_t times(value_t a, value_t b) {
    return from_parts(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

INLINE value_t times_minus_i(value_t a) {
    return from_parts(a.im, -a.re);
}

INLINE value_t conjugate(value_t a) {
    return from_parts(a.re, -a.im);
}

// Multiplies each part by that of `scale`.
INLINE value_t scaled(value_t a, complex_t scale) {
    return from_parts(a.re * scale.x, a.im * scale.y);
}

// The lanes come from `at`. If `are_adjacent`, those places follow each other.
INLINE value_t read_lanes(global const complex_t *from, places_t at, bool are_adjacent) {
#if LANES == 1
    return spread(from[at]);
#else
    interleaved_t all = are_adjacent ? *(global const interleaved_t *)(from + at.s0)
                                     : (interleaved_t)(from[at.s0], from[at.s1], from[at.s2], from[at.s3], from[at.s4],
                                                       from[at.s5], from[at.s6], from[at.s7]);
    return from_parts(all.even, all.odd);
#endif
}

INLINE void write_lanes(global complex_t *to, places_t at, bool are_adjacent, value_t value) {
#if LANES == 1
    to[at] = (complex_t)(value.re, value.im);
#else
    interleaved_t all = 0;
    all.even = value.re;
    all.odd = value.im;
    if (are_adjacent) {
        *(global interleaved_t *)(to + at.s0) = all;
        return;
    }
    to[at.s0] = all.s01;
    to[at.s1] = all.s23;
    to[at.s2] = all.s45;
    to[at.s3] = all.s67;
    to[at.s4] = all.s89;
    to[at.s5] = all.sab;
    to[at.s6] = all.scd;
    to[at.s7] = all.sef;
#endif
}

// A root of unity, as the product of one of the circle's 2^shift fine roots and one of the coarse ones after them.
INLINE value_t root_of(global const complex_t *circle, uint shift, places_t step) {
    value_t fine = read_lanes(circle, step & ((1u << shift) - 1), false);
    return times(fine, read_lanes(circle + (1u << shift), step >> shift, false));
}

// Number k of a real signal's spectrum, from numbers k and -k of that of its pairs. `root` is exp(-2 pi i k / n).
// Between conjugations, it also goes the other way.
INLINE value_t untangled(value_t number, value_t opposite, value_t root) {
    value_t even = plus(number, conjugate(opposite)), odd = times_minus_i(minus(number, conjugate(opposite)));
    return scaled(plus(even, times(odd, root)), (complex_t)0.5f);
}

// The conjugate of number k of the pairs' spectrum, from a real signal's spectrum that starts at `at`. Its first and
// its last number are real.
INLINE value_t tangled(global const complex_t *spectra, places_t at, uint k, uint pairs, value_t root) {
    value_t number = read_lanes(spectra + k, at, false), opposite = read_lanes(spectra + (pairs - k), at, false);
    if (k == 0) number.im = opposite.im = 0;
    return untangled(conjugate(number), conjugate(opposite), root);
}

