// The product of small matrices on a GPU, whose squares would leave most of a group idle. A work-item makes ROWS
// elements of one column, and the cache serves what neighbours share.

// Each `steps` has the distances between the matrices of a batch, between rows and between columns.
kernel void multiply(SLICE(const item_t, a), SLICE(const item_t, b), SLICE(item_t, c), uint4 a_steps, uint4 b_steps,
                     uint rows, uint inner, uint columns, ulong len) {
    uint id = get_global_id(0), down = (rows + ROWS - 1) / ROWS, band = id / columns;
    if (id >= len) return;
    uint matrix = band / down, top = band % down * ROWS, column = id % columns;
    a += a_offset + matrix * a_steps.x;
    b += b_offset + matrix * b_steps.x + column * b_steps.z;
    item_t sums[ROWS];
    // Rows past the edge repeat the last one, and their results are dropped.
    uint starts[ROWS];
    UNROLL for (uint r = 0; r < ROWS; r++) {
        sums[r] = 0;
        starts[r] = min(top + r, rows - 1) * a_steps.y;
    }
    UNROLL_FOUR for (uint k = 0; k < inner; k++) {
        item_t term = b[k * b_steps.y];
        // C would widen short integers to `int`, whose overflow is undefined.
        UNROLL for (uint r = 0; r < ROWS; r++) sums[r] += 1u * term * a[starts[r] + k * a_steps.z];
    }
    UNROLL for (uint r = 0; r < ROWS; r++) {
        if (top + r < rows) c[c_offset + (matrix * rows + top + r) * columns + column] = sums[r];
    }
}
