kernel void scale_chunks(global float *out, global const float *in, int n)
{
    int share = (n + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * share;
    for (int i = first; i < min(first + share, n); i++)
        out[i] = 2.5f * in[i] + 1;
}

kernel void brighten(global uchar16 *out, global const uchar16 *in)
{
    size_t i = get_global_id(0);
    out[i] = add_sat(in[i], (uchar16)40);
}

kernel void polynomial(global float8 *out, global const float8 *in)
{
    float8 x = in[get_global_id(0)];
    out[get_global_id(0)] = ((0.3f * x + 0.2f) * x + 0.7f) * x + 1;
}

kernel void mark_bits(global uint *bits, global const int *keys)
{
    int key = keys[get_global_id(0)];
    atomic_or(&bits[key / 32], 1u << key % 32);
}

kernel void permute(global int *out, global const int *in, int n)
{
    uint i = get_global_id(0);
    out[i * 2654435761u % n] = in[i];
}

kernel void walk_tree(global int *counts, global const float *bounds, global const float *points, int nodes)
{
    float point = points[get_global_id(0)];
    int stack[32], depth = 0, count = 0;
    stack[depth++] = 1;
    while (depth > 0) {
        int node = stack[--depth];
        if (node > 3 && fabs(bounds[node] - point) > 0.35f)
            continue;
        if (2 * node + 1 < nodes) {
            stack[depth++] = 2 * node;
            stack[depth++] = 2 * node + 1;
        } else {
            count++;
        }
    }
    counts[get_global_id(0)] = count;
}

kernel void insertion_sort(global int *out, global const int *in, int length)
{
    int row[64], first = get_global_id(0) * length;
    for (int i = 0; i < length; i++) {
        int key = in[first + i], j = i;
        for (; j > 0 && row[j - 1] > key; j--)
            row[j] = row[j - 1];
        row[j] = key;
    }
    for (int i = 0; i < length; i++)
        out[first + i] = row[i];
}

kernel void table_cipher(global uint4 *out, global const uint4 *in, constant uint *table)
{
    uint4 s = in[get_global_id(0)];
#define MIX(a, b, c, d) \
    (table[a >> 24] ^ table[256 + (b >> 16 & 255)] ^ table[512 + (c >> 8 & 255)] ^ table[768 + (d & 255)])
    for (int round = 0; round < 10; round++)
        s = (uint4)(MIX(s.x, s.y, s.z, s.w), MIX(s.y, s.z, s.w, s.x), MIX(s.z, s.w, s.x, s.y), MIX(s.w, s.x, s.y, s.z));
    out[get_global_id(0)] = s;
}

kernel void power_modulo(global uint *out, global const uint *in, uint modulus)
{
    ulong base = in[get_global_id(0)], result = 1;
    for (uint exponent = 65537 + get_global_id(0); exponent > 0; exponent /= 2) {
        if (exponent & 1)
            result = result * base % modulus;
        base = base * base % modulus;
    }
    out[get_global_id(0)] = result;
}

kernel void sparse_by_teams(global float *y, global const int *starts, global const int *columns,
                            global const float *values, global const float *x, int rows)
{
    local float sums[128];
    int lid = get_local_id(0), lane = lid % 8, row = get_global_id(0) / 8;
    float sum = 0;
    if (row < rows)
        for (int at = starts[row] + lane; at < starts[row + 1]; at += 8)
            sum += values[at] * x[columns[at]];
    sums[lid] = sum;
    for (int step = 4; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < step)
            sums[lid] += sums[lid + step];
    }
    if (lane == 0 && row < rows)
        y[row] = sums[lid];
}

kernel void align_blocks(global int *out, global const int *scores)
{
    local int cell[17][17];
    int t = get_local_id(0), first = get_group_id(0) * 256;
    cell[0][0] = cell[0][t + 1] = cell[t + 1][0] = 0;
    for (int diagonal = 0; diagonal < 31; diagonal++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int x = t + 1, y = diagonal - t + 1;
        if (y >= 1 && y <= 16)
            cell[y][x] = max(cell[y - 1][x - 1] + scores[first + (y - 1) * 16 + t] - 4,
                             max(cell[y][x - 1], cell[y - 1][x]) - 2);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = 0; y < 16; y++)
        out[first + y * 16 + t] = cell[y + 1][t + 1];
}

kernel void interpret(global uint *out, global const uchar *programs, int length)
{
    uint a = get_global_id(0), b = 1;
    for (int at = 0; at < length; at++) {
        uchar code = programs[get_global_id(0) * length + at];
        switch (code % 6) {
        case 0: a += b; break;
        case 1: b ^= a >> 3; break;
        case 2: a *= code; break;
        case 3: at += a & 1; break;
        case 4: b = a / (code + 1); break;
        default: a = rotate(a, b);
        }
    }
    out[get_global_id(0)] = a + b;
}

kernel void merge_runs(global int *out, global const int *in, int run)
{
    int first = 2 * run * get_global_id(0), left = first, right = first + run;
    for (int at = first; at < first + 2 * run; at++)
        out[at] = right == first + 2 * run || (left < first + run && in[left] <= in[right]) ? in[left++] : in[right++];
}

kernel void bitonic_groups(global int *out, global const int *in)
{
    local int keys[512];
    int lid = get_local_id(0), first = get_group_id(0) * 512;
    keys[lid] = in[first + lid];
    keys[lid + 256] = in[first + lid + 256];
    for (int size = 2; size <= 512; size *= 2)
        for (int gap = size / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int at = 2 * lid - (lid & (gap - 1)), a = keys[at], b = keys[at + gap];
            if ((a > b) == ((at & size) == 0)) {
                keys[at] = b;
                keys[at + gap] = a;
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + lid] = keys[lid];
    out[first + lid + 256] = keys[lid + 256];
}

kernel void add_by_groups(global float *out, global const float *in)
{
    int i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    out[i] = in[i] + sqrt(in[i + 1]);
}
