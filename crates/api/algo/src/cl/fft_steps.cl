// The element-wise steps between transforms.

// Multiplies each signal by `factors`, and cuts it or pads it with zeros. Its elements lie `inner` apart.
kernel void modulate(SLICE(const complex_t, input), SLICE(complex_t, output), SLICE(const complex_t, factors),
                     uint input_len, uint output_len, uint inner, complex_t scale_in, complex_t scale_out,
                     ulong count) {
    uint id = get_global_id(0), signal = id / inner / output_len, k = id / inner % output_len;
    if (id >= count) return;
    value_t value = spread(0);
    if (k < input_len) {
        complex_t number = input[input_offset + (signal * input_len + k) * inner + id % inner];
        value = times(spread(number * scale_in), spread(factors[factors_offset + k]));
    }
    write_lanes(output + output_offset, id, false, scaled(value, scale_out));
}

// Makes the spectra of real signals from those of their pairs.
kernel void from_pairs(SLICE(const complex_t, input), SLICE(complex_t, output), SLICE(const complex_t, circle),
                       uint shift, uint pairs, ulong count) {
    uint id = get_global_id(0), k = id % (pairs + 1);
    if (id >= count) return;
    input += input_offset + id / (pairs + 1) * pairs;
    value_t number = spread(input[k == pairs ? 0 : k]), opposite = spread(input[k == 0 ? 0 : pairs - k]);
    value_t root = root_of(circle + circle_offset, shift, k);
    write_lanes(output + output_offset, id, false, untangled(number, opposite, root));
}

// Undoes `from_pairs`.
kernel void to_pairs(SLICE(const complex_t, input), SLICE(complex_t, output), SLICE(const complex_t, circle),
                     uint shift, uint pairs, ulong count) {
    uint id = get_global_id(0), k = id % pairs;
    if (id >= count) return;
    value_t root = root_of(circle + circle_offset, shift, k);
    value_t number = tangled(input + input_offset, id / pairs * (pairs + 1), k, pairs, root);
    write_lanes(output + output_offset, id, false, conjugate(number));
}

// Cuts the spectra of real signals to their first halves, or completes them from those.
kernel void mirror(SLICE(const complex_t, input), SLICE(complex_t, output), uint input_len, uint output_len,
                   ulong count) {
    uint id = get_global_id(0), k = id % output_len;
    if (id >= count) return;
    complex_t number = input[input_offset + id / output_len * input_len + (k < input_len ? k : output_len - k)];
    output[output_offset + id] = (complex_t)(number.x, k < input_len ? number.y : -number.y);
}
