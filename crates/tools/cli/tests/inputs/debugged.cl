// launch smooth 8 4 p32 i3
// launch ranks 8 8 p32
typedef struct { float2 place; int tag; } Point;
constant int OFFSETS[2] = {100, 200};
global int launches = 7;

int weigh(Point point, int factor) {
    int product = point.tag * factor;
    return product + OFFSETS[factor & 1];
}

kernel void smooth(global int *out, int rounds) {
    local int tile[4];
    int own = get_local_id(0);
    int history[3] = {0, 0, 0};
    Point point = {(float2)(0.5f, own), get_global_id(0)};
    for (int round = 0; round < rounds; round++) {
        tile[own] = weigh(point, round);
        barrier(CLK_LOCAL_MEM_FENCE);
        history[round] = tile[own ^ 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = history[2] + launches;
}

kernel void ranks(global int *out) {
    int own = 10 * get_global_id(0);
    int before = work_group_scan_exclusive_add(own);
    if (own >= 30)
        out[get_global_id(0)] = before;
}
