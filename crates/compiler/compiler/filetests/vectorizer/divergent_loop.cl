// Lanes leave the loop one by one, so its header has a mask of its own.
// passes: choose-lanes
// version: narrow
// options: -cl-std=CL3.0 -gline-tables-only
// output: text plan
// check: header of loop 0, own mask
// check: divergent branch
// check: back edge of loop 0
// output: remarks
// check: work-items leave this loop at different times
kernel void k(global uint *out) {
    uint x = get_global_id(0) + 1, steps = 0;
    while (x != 1) {
        x = x & 1 ? 3 * x + 1 : x / 2;
        steps++;
    }
    out[get_global_id(0)] = steps;
}
