kernel void sobel(global uchar *out, global const uchar *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    global const uchar *p = in + y * width + x;
    int gx = p[1 - width] + 2 * p[1] + p[1 + width] - p[-1 - width] - 2 * p[-1] - p[width - 1];
    int gy = p[width - 1] + 2 * p[width] + p[width + 1] - p[-1 - width] - 2 * p[-width] - p[1 - width];
    out[y * width + x] = min(abs(gx) + abs(gy), 255u);
}

kernel void median(global float *out, global const float *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float window[9];
    int count = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            window[count++] = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++)
            if (window[j] < window[i]) {
                float lower = window[j];
                window[j] = window[i];
                window[i] = lower;
            }
    out[y * width + x] = window[4];
}

kernel void grey(global uchar *out, global const uchar *rgb, int n)
{
    int i = get_global_id(0);
    if (i < n)
        out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

kernel void bilateral(global float *out, global const float *in, int width, int height, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float centre = in[y * width + x], sum = 0, total = 0;
    for (int j = y - radius; j <= y + radius; j++)
        for (int i = x - radius; i <= x + radius; i++) {
            if (i < 0 || j < 0 || i >= width || j >= height)
                continue;
            float value = in[j * width + i];
            float weight = exp(-0.1f * ((i - x) * (i - x) + (j - y) * (j - y)) - (value - centre) * (value - centre));
            sum += weight * value;
            total += weight;
        }
    out[y * width + x] = sum / total;
}

kernel void dct(global float *out, global const float *in, constant float *basis, int width)
{
    local float block[8][8], half_done[8][8];
    int x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * width + get_global_id(0);
    block[y][x] = in[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k < 8; k++)
        sum += block[y][k] * basis[x * 8 + k];
    half_done[y][x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int k = 0; k < 8; k++)
        sum += half_done[k][x] * basis[y * 8 + k];
    out[at] = sum;
}

kernel void blur_tiled(global float *out, global const float *in, int width, int height)
{
    local float tile[20][20];
    int lx = get_local_id(0), ly = get_local_id(1);
    int left = get_group_id(0) * 16 - 2, top = get_group_id(1) * 16 - 2;
    for (int i = ly * 16 + lx; i < 20 * 20; i += 256) {
        int x = left + i % 20, y = top + i / 20;
        tile[i / 20][i % 20] = x >= 0 && y >= 0 && x < width && y < height ? in[y * width + x] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int dy = 0; dy < 5; dy++)
        for (int dx = 0; dx < 5; dx++)
            sum += tile[ly + dy][lx + dx];
    out[get_global_id(1) * width + get_global_id(0)] = sum / 25;
}
