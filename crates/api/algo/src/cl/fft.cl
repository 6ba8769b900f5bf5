// Stockham's transform, in which each pass joins RADIX transforms of `span` elements and none needs reordering.
// Results are multiplied lane by lane with a scale on the way in and out, which is how an inverse conjugates.

complex_t times(complex_t a, complex_t b) {
    return (complex_t)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

complex_t times_minus_i(complex_t a) {
    return (complex_t)(a.y, -a.x);
}

void transform4(complex_t *to, complex_t a, complex_t b, complex_t c, complex_t d) {
    complex_t turned = times_minus_i(b - d);
    to[0] = (a + c) + (b + d);
    to[1] = (a - c) + turned;
    to[2] = (a + c) - (b + d);
    to[3] = (a - c) - turned;
}

void transform(complex_t *to, const complex_t *from) {
    const complex_t roots[RADIX] = {ROOTS};
#if RADIX == 2
    to[0] = from[0] + from[1];
    to[1] = from[0] - from[1];
#elif RADIX == 4
    transform4(to, from[0], from[1], from[2], from[3]);
#elif RADIX == 8
    complex_t even[4], odd[4];
    transform4(even, from[0], from[2], from[4], from[6]);
    transform4(odd, from[1], from[3], from[5], from[7]);
    UNROLL for (uint k = 0; k < 4; k++) {
        complex_t turned = k == 0 ? odd[k] : k == 2 ? times_minus_i(odd[k]) : times(odd[k], roots[k]);
        to[k] = even[k] + turned;
        to[k + 4] = even[k] - turned;
    }
#else
    UNROLL for (uint k = 0; k < RADIX; k++) {
        to[k] = from[0];
        UNROLL for (uint r = 1; r < RADIX; r++) to[k] += k ? times(from[r], roots[r * k % RADIX]) : from[r];
    }
#endif
}

kernel void join(SLICE(const complex_t, input), SLICE(complex_t, output), SLICE(const complex_t, twiddles), uint span,
                 uint stride, complex_t scale_in, complex_t scale_out, ulong count) {
    uint id = get_global_id(0), j = id % stride, k = j % span, signal = (id - j) * RADIX;
    if (id >= count) return;
    complex_t from[RADIX], to[RADIX];
    UNROLL for (uint r = 0; r < RADIX; r++) {
        from[r] = input[input_offset + signal + j + r * stride] * scale_in;
        if (r) from[r] = times(from[r], twiddles[twiddles_offset + (r - 1) * span + k]);
    }
    transform(to, from);
    UNROLL for (uint r = 0; r < RADIX; r++) output[output_offset + signal + (j - k) * RADIX + k + r * span] = to[r] * scale_out;
}

// Multiplies each signal by `factors`, and cuts it or pads it with zeros.
kernel void modulate(SLICE(const complex_t, input), SLICE(complex_t, output), SLICE(const complex_t, factors),
                     uint input_len, uint output_len, complex_t scale_in, complex_t scale_out, ulong count) {
    uint id = get_global_id(0), signal = id / output_len, k = id % output_len;
    if (id >= count) return;
    complex_t value = 0;
    if (k < input_len) value = times(input[input_offset + signal * input_len + k] * scale_in, factors[factors_offset + k]);
    output[output_offset + id] = value * scale_out;
}
