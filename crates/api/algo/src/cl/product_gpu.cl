// The product on a GPU. A group of 16 by 16 work-items makes a square of SIDE elements, each work-item QUADS by QUADS
// blocks of 4 by 4. It fetches the next DEPTH terms into registers while it multiplies those in local memory.

#define SIDE (64 * QUADS)
#define LOADS (SIDE * DEPTH / GROUP)

// The matrices of a batch lie `a_step` and `b_step` apart.
GROUP_KERNEL multiply(SLICE(const item_t, a), SLICE(const item_t, b), SLICE(item_t, c), ulong a_step, ulong b_step,
                      uint rows, uint inner, uint columns) {
    local quad_t left[DEPTH][SIDE / 4 + 1], right[DEPTH][SIDE / 4];
    uint id = get_local_id(0), x = id % 16, y = id / 16, across = (columns + SIDE - 1) / SIDE;
    uint down = (rows + SIDE - 1) / SIDE, band = (uint)get_group_id(0) / across, matrix = band / down;
    uint top = band % down * SIDE, first = (uint)get_group_id(0) % across * SIDE;
    a_offset += matrix * a_step;
    b_offset += matrix * b_step;
    c_offset += (ulong)matrix * rows * columns;
    // Rows and columns past the edge repeat the last one, and their results are dropped.
    global const item_t *a_rows[LOADS];
    UNROLL for (uint j = 0; j < LOADS; j++) {
        a_rows[j] = a + a_offset + (ulong)min(top + id / DEPTH + j * (GROUP / DEPTH), rows - 1) * inner;
    }
    b += b_offset + min(first + id % SIDE, columns - 1);

    quad_t sums[4 * QUADS][QUADS];
    UNROLL for (uint r = 0; r < 4 * QUADS; r++) {
        UNROLL for (uint q = 0; q < QUADS; q++) sums[r][q] = 0;
    }
    item_t next_left[LOADS], next_right[LOADS];
#define FETCH(start)                                                                          \
    UNROLL for (uint j = 0; j < LOADS; j++) {                                                 \
        uint left_k = (start) + id % DEPTH, right_k = (start) + id / SIDE + j * (GROUP / SIDE); \
        next_left[j] = left_k < inner ? a_rows[j][left_k] : 0;                                \
        next_right[j] = right_k < inner ? b[(ulong)right_k * columns] : 0;                    \
    }
    FETCH(0)
    for (uint start = 0; start < inner; start += DEPTH) {
        UNROLL for (uint j = 0; j < LOADS; j++) {
            ((local item_t *)left[id % DEPTH])[id / DEPTH + j * (GROUP / DEPTH)] = next_left[j];
            ((local item_t *)right)[id + j * GROUP] = next_right[j];
        }
        SYNCHRONIZE();
        FETCH(start + DEPTH)
        UNROLL for (uint k = 0; k < DEPTH; k++) {
            UNROLL for (uint p = 0; p < QUADS; p++) {
                quad_t factors = left[k][y + 16 * p];
                UNROLL for (uint q = 0; q < QUADS; q++) {
                    quad_t terms = right[k][x + 16 * q];
                    sums[4 * p][q] += factors.xxxx * terms;
                    sums[4 * p + 1][q] += factors.yyyy * terms;
                    sums[4 * p + 2][q] += factors.zzzz * terms;
                    sums[4 * p + 3][q] += factors.wwww * terms;
                }
            }
        }
        SYNCHRONIZE();
    }
    UNROLL for (uint r = 0; r < 4 * QUADS; r++) {
        uint row = top + 4 * y + r / 4 * 64 + r % 4;
        UNROLL for (uint q = 0; q < QUADS; q++) {
            uint column = first + 4 * x + 64 * q;
            item_t results[4] = {sums[r][q].x, sums[r][q].y, sums[r][q].z, sums[r][q].w};
            UNROLL for (uint j = 0; j < 4; j++) {
                if (row < rows && column + j < columns) c[c_offset + (ulong)row * columns + column + j] = results[j];
            }
        }
    }
}
