kernel void gemv(global float *y, global const float *a, global const float *x, int rows, int columns)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int j = 0; j < columns; j++)
        sum += a[row * columns + j] * x[j];
    y[row] = sum;
}

kernel void gemv_transposed(global float *y, global const float *a, global const float *x, int rows, int columns)
{
    int column = get_global_id(0);
    if (column >= columns)
        return;
    y[column] = 0;
    for (int i = 0; i < rows; i++)
        y[column] += a[i * columns + column] * x[i];
}

kernel void gram(global double *c, global const double *a, int n, int depth)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i >= n || j >= n)
        return;
    double sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[i * depth + k] * a[j * depth + k];
    c[i * n + j] = sum;
}

kernel void dot_product(global float *partial, global const float *a, global const float *b, int n)
{
    local float sums[256];
    int lid = get_local_id(0);
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += a[i] * b[i];
    sums[lid] = sum;
    for (int offset = get_local_size(0) / 2; offset > 0; offset /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < offset)
            sums[lid] += sums[lid + offset];
    }
    if (lid == 0)
        partial[get_group_id(0)] = sums[0];
}

kernel void transpose_directly(global float *out, global const float *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        out[x * height + y] = in[y * width + x];
}

kernel void sparse_product(global float *y, global const int *starts, global const int *columns,
                           global const float *values, global const float *x, int rows)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int at = starts[row], end = starts[row + 1]; at < end; at++)
        sum += values[at] * x[columns[at]];
    y[row] = sum;
}

kernel void shortest_paths(global int *out, global const int *distance, int n, int via)
{
    int x = get_global_id(0), y = get_global_id(1);
    int detour = distance[y * n + via] + distance[via * n + x];
    if (detour < distance[y * n + x])
        out[y * n + x] = detour;
}
