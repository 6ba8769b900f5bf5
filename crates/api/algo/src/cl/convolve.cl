// Convolves with ROWS by COLUMNS weights. Past its edges the input repeats its nearest element.

#ifdef READ
#define PICTURES read_only image2d_t input, write_only image2d_t output
#define FETCH(x, y) convert_float4(READ(input, (int2)(x, y)))
#define PUT(x, y, sum) WRITE(output, (int2)(x, y), CONVERT(sum))
typedef float4 sum_t;
#else
#define PICTURES SLICE(const weight_t, input), SLICE(weight_t, output)
#define FETCH(x, y) input[input_offset + (ulong)(y) * width + (x)]
#define PUT(x, y, sum) output[output_offset + (ulong)(y) * width + (x)] = sum
typedef weight_t sum_t;
#endif

kernel void convolve(PICTURES, SLICE(const weight_t, weights), int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    sum_t sum = 0;
    for (int row = 0; row < ROWS; row++) {
        int from_y = clamp(y + ROWS / 2 - row, 0, height - 1);
        for (int column = 0; column < COLUMNS; column++) {
            int from_x = clamp(x + COLUMNS / 2 - column, 0, width - 1);
            sum += weights[weights_offset + (ulong)row * COLUMNS + column] * FETCH(from_x, from_y);
        }
    }
    PUT(x, y, sum);
}
