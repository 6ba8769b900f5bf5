// Each gather names its array and its cause, and gets the hint that fits.
// passes: read-source
// version: full narrow disjoint width=8
// options: -cl-std=CL3.0 -gline-tables-only
// output: remarks
// check: 21:17 a load from `table` for each lane, since the address depends on what it read from `index` | sort the data
// check: 21:23 a vector load from `index`
// check: 22:12 a load from `table` for each lane, since neighbours are `width` apart | swap the indices of `table`
// check: 23:22 a load from `bodies` for each lane, since neighbours are 40 bytes apart | split `bodies` into an array
// check: 24:44 a load from `table` for each lane, since neighbours are 1000 elements apart | each work-item walks a row
// check: 25:{{}}from `table` for each lane, since each walks a range of its own, which it finds in `index` | interleave
// check: 26:12 a load from `WEIGHTS` for each lane, since each computes an index of its own
// count 1: swap
// count 1: 26:12{{}}of its own
// not: of its own |
typedef struct { float mass, rest[9]; } Body;
constant float WEIGHTS[4] = {1, 2, 4, 9};
kernel void k(global float *out, global const float *table, global const int *index, global const Body *bodies,
              int width) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = table[index[x]];
    sum += table[x * width + y];
    sum += bodies[x].mass;
    for (int k = 0; k < width; k++) sum += table[x * 1000 + k];
    for (int j = index[x + 64]; j < index[x + 128]; j++) sum += table[j];
    sum += WEIGHTS[(uint)x * 2654435761u >> 30];
    out[x] = sum;
}
