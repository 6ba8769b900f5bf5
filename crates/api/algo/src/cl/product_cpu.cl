// The product on a CPU. The right matrix is copied into panels of WIDTH columns; a work-item then keeps ROWS rows of one
// panel's result in registers while it runs down DEPTH rows of the panel, which stay in its cache.
// Unless IS_PACKED, the right matrix is small and made of whole panels, and is read where it lies.

#define WIDTH (VECTORS * LANES)
#define ROWS 6
#define DEPTH 512
#define LOAD JOIN(vload, LANES)
#define STORE JOIN(vstore, LANES)

GROUP_KERNEL pack_panels(SLICE(const item_t, b), SLICE(item_t, panels), ulong inner, ulong columns) {
    uint across = (columns + WIDTH - 1) / WIDTH, panel = get_group_id(0);
    ulong first = panel % across * WIDTH, width = min(columns - first, (ulong)WIDTH);
    b += b_offset + panel / across * inner * columns + first;
    panels += panels_offset + panel * inner * WIDTH;
    for (ulong k = 0; k < inner; k++, b += columns, panels += WIDTH) {
        if (width == WIDTH) {
            UNROLL for (uint v = 0; v < VECTORS; v++) STORE(LOAD(v, b), v, panels);
        } else {
            for (uint column = 0; column < WIDTH; column++) panels[column] = column < width ? b[column] : 0;
        }
    }
}

// The matrices of a batch lie `a_step` and `panels_step` apart.
GROUP_KERNEL multiply(SLICE(const item_t, a), SLICE(const item_t, panels), SLICE(item_t, c), ulong a_step,
                      ulong panels_step, ulong rows, ulong inner, ulong columns) {
    uint across = (columns + WIDTH - 1) / WIDTH, down = (rows + BAND - 1) / BAND, band = (uint)get_group_id(0) / across;
    ulong matrix = band / down, top = band % down * BAND, bottom = min(top + BAND, rows);
    ulong first = (uint)get_group_id(0) % across * WIDTH, width = min(columns - first, (ulong)WIDTH);
    a += a_offset + matrix * a_step;
    panels += panels_offset + matrix * panels_step + (IS_PACKED ? first * inner : first);
    c += c_offset + matrix * rows * columns + first;
    for (ulong start = 0; start < inner; start += DEPTH) {
        ulong stop = min(start + DEPTH, inner);
        for (ulong row = top; row < bottom; row += ROWS) {
            wide_t sums[ROWS][VECTORS];
            global const item_t *left[ROWS];
            UNROLL for (uint r = 0; r < ROWS; r++) {
                left[r] = a + min(row + r, bottom - 1) * inner;
                UNROLL for (uint v = 0; v < VECTORS; v++) sums[r][v] = 0;
            }
            for (ulong k = start; k < stop; k++) {
                wide_t right[VECTORS];
                UNROLL for (uint v = 0; v < VECTORS; v++) right[v] = LOAD(v, panels + k * (IS_PACKED ? WIDTH : columns));
                UNROLL for (uint r = 0; r < ROWS; r++) {
                    wide_t factor = left[r][k];
                    UNROLL for (uint v = 0; v < VECTORS; v++) sums[r][v] += factor * right[v];
                }
            }
            UNROLL for (uint r = 0; r < ROWS; r++) {
                if (row + r >= bottom) continue;
                global item_t *to = c + (row + r) * columns;
                if (width == WIDTH) {
                    UNROLL for (uint v = 0; v < VECTORS; v++) STORE(start ? LOAD(v, to) + sums[r][v] : sums[r][v], v, to);
                } else {
                    item_t edge[WIDTH];
                    UNROLL for (uint v = 0; v < VECTORS; v++) STORE(sums[r][v], v, edge);
                    for (uint column = 0; column < width; column++) to[column] = (start ? to[column] : 0) + edge[column];
                }
            }
        }
    }
}
