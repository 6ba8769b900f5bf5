kernel void apply_to_each(
#if INPUTS > 0
    SLICE(const x_t, x),
#endif
#if INPUTS > 1
    SLICE(const y_t, y),
#endif
    SLICE(result_t, output), ulong len PARAMETERS) {
    ulong i = get_global_id(0);
    if (i >= len) return;
#if INPUTS == 0
    output[output_offset + i] = apply(i);
#elif INPUTS == 1
    output[output_offset + i] = apply(x[x_offset + i], i);
#else
    output[output_offset + i] = apply(x[x_offset + i], y[y_offset + i], i);
#endif
}
