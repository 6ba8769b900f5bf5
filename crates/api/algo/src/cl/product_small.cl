// The product of small matrices on a GPU, whose squares would leave most of a group idle. A work-item makes ROWS by
// COLUMNS elements, and the cache serves what neighbours share. Its columns lie apart, so that neighbours read a row.

// Each `steps` has the distances between the matrices of a batch, between rows and between columns.
kernel void multiply(SLICE(const item_t, a), SLICE(const item_t, b), SLICE(item_t, c), uint4 a_steps, uint4 b_steps,
                     uint rows, uint inner, uint columns, ulong len) {
    uint id = get_global_id(0), down = (rows + ROWS - 1) / ROWS, across = (columns + COLUMNS - 1) / COLUMNS;
    if (id >= len) return;
    uint matrix = id / across / down, top = id / across % down * ROWS, first = id % across;
    // Rows and columns past the edge repeat the last one, and their results are dropped.
    global const item_t *a_rows[ROWS], *b_columns[COLUMNS];
    UNROLL for (uint r = 0; r < ROWS; r++) {
        a_rows[r] = a + a_offset + (matrix * a_steps.x + min(top + r, rows - 1) * a_steps.y);
    }
    UNROLL for (uint j = 0; j < COLUMNS; j++) {
        b_columns[j] = b + b_offset + (matrix * b_steps.x + min(first + j * across, columns - 1) * b_steps.z);
    }
    // A step that is known to be one spares each load its own address.
    const uint a_step = IS_A_TRANSPOSED ? a_steps.z : 1, b_step = IS_B_TRANSPOSED ? 1 : b_steps.y;
    item_t sums[ROWS][COLUMNS] = {{0}};
    UNROLL_FOUR for (uint k = 0; k < inner; k++) {
        UNROLL for (uint j = 0; j < COLUMNS; j++) {
            item_t term = b_columns[j][k * b_step];
            // C would widen short integers to `int`, whose overflow is undefined.
            UNROLL for (uint r = 0; r < ROWS; r++) sums[r][j] += 1u * term * a_rows[r][k * a_step];
        }
    }
    UNROLL for (uint r = 0; r < ROWS; r++) {
        UNROLL for (uint j = 0; j < COLUMNS; j++) {
            uint row = top + r, column = first + j * across;
            if (row < rows && column < columns) c[c_offset + (matrix * rows + row) * columns + column] = sums[r][j];
        }
    }
}
