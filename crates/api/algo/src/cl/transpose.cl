// Each group turns a square of SIDE elements, through local memory, so that it both reads and writes along rows.

GROUP_KERNEL transpose(SLICE(const item_t, input), SLICE(item_t, output), ulong rows, ulong columns) {
    local item_t tile[SIDE][SIDE + 1];
    uint across = (columns + SIDE - 1) / SIDE, down = (rows + SIDE - 1) / SIDE, band = (uint)get_group_id(0) / across;
    ulong top = band % down * SIDE, first = (uint)get_group_id(0) % across * SIDE, start = band / down * rows * columns;
    uint height = min(rows - top, (ulong)SIDE), width = min(columns - first, (ulong)SIDE);
    input += input_offset + start + top * columns + first;
    output += output_offset + start + first * rows + top;
#define ACROSS (GROUP < SIDE ? GROUP : SIDE)
    uint x = get_local_id(0) % ACROSS, y = get_local_id(0) / ACROSS;
    for (uint row = y; row < height; row += GROUP / ACROSS) {
        for (uint column = x; column < width; column += ACROSS) tile[row][column] = input[row * columns + column];
    }
    SYNCHRONIZE();
    for (uint column = y; column < width; column += GROUP / ACROSS) {
        for (uint row = x; row < height; row += ACROSS) output[column * rows + row] = tile[row][column];
    }
}
