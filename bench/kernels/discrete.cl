kernel void binary_search(global int *places, global const int *sorted, global const int *keys, int n)
{
    int key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    places[get_global_id(0)] = low;
}

kernel void checksum(global uint *sums, global const uchar *data, constant uint *table, int length)
{
    uint sum = ~0u;
    for (int i = 0; i < length; i++)
        sum = table[(sum ^ data[get_global_id(0) * length + i]) & 255] ^ sum >> 8;
    sums[get_global_id(0)] = ~sum;
}

#define QUARTER(a, b, c, d)                                                          \
    x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 16u), x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 12u), \
    x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 8u), x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 7u)

kernel void chacha(global uint *out, constant uint *key)
{
    uint x[16], id = get_global_id(0);
    for (int i = 0; i < 16; i++)
        x[i] = i == 12 ? id : key[i];
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 4; i++)
            QUARTER(i, 4 + i, 8 + i, 12 + i);
        for (int i = 0; i < 4; i++)
            QUARTER(i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
    }
    for (int i = 0; i < 16; i++)
        out[id * 16 + i] = x[i] + key[i];
}

kernel void find_text(global int *found, global const uchar *text, constant uchar *pattern, int n, int length)
{
    int start = get_global_id(0), matched = 0;
    if (start > n - length)
        return;
    while (matched < length && (text[start + matched] & 3) == (pattern[matched] & 3))
        matched++;
    if (matched == length)
        atomic_max(found, start);
}

kernel void edit_distance(global int *distances, global const uchar *words, constant uchar *query, int length)
{
    global const uchar *word = words + get_global_id(0) * length;
    int row[33];
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 1; i <= length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int changed = diagonal + ((word[i - 1] & 3) != (query[j - 1] & 3));
            diagonal = row[j];
            row[j] = min(changed, min(row[j], row[j - 1]) + 1);
        }
    }
    distances[get_global_id(0)] = row[length];
}

kernel void tree_scan(global int *out, global const int *in, local int *tree)
{
    int lid = get_local_id(0), n = 2 * get_local_size(0), first = get_group_id(0) * n, offset = 1;
    tree[2 * lid] = in[first + 2 * lid];
    tree[2 * lid + 1] = in[first + 2 * lid + 1];
    for (int active = n / 2; active > 0; active /= 2, offset *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < active)
            tree[offset * (2 * lid + 2) - 1] += tree[offset * (2 * lid + 1) - 1];
    }
    if (lid == 0)
        tree[n - 1] = 0;
    for (int active = 1; active < n; active *= 2) {
        offset /= 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < active) {
            int left = offset * (2 * lid + 1) - 1, right = offset * (2 * lid + 2) - 1, moved = tree[left];
            tree[left] = tree[right];
            tree[right] += moved;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + 2 * lid] = tree[2 * lid];
    out[first + 2 * lid + 1] = tree[2 * lid + 1];
}

kernel void collatz(global int *lengths)
{
    ulong n = get_global_id(0) + 1;
    int length = 0;
    for (; n != 1; length++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    lengths[get_global_id(0)] = length;
}

kernel void sum_chunks(global int *sums, global const int *in, int chunk)
{
    int first = get_global_id(0) * chunk, sum = 0;
    for (int i = first; i < first + chunk; i++)
        sum += in[i] & 1023;
    sums[get_global_id(0)] = sum;
}
