// Correct kernels that come close to each fault.
#define ID get_global_id(0)
#define LID get_local_id(0)

// launch ragged_sum 10 4 p4 l16
kernel void ragged_sum(global int *total, local int *sums) {
    sums[LID] = ID;
    for (int half_size = 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LID < half_size && LID + half_size < get_local_size(0))
            sums[LID] += sums[LID + half_size];
    }
    if (LID == 0)
        atomic_add(total, sums[0]);
}

// launch neighbouring_bytes 8 2 p8
kernel void neighbouring_bytes(global char *bytes) { bytes[ID] = ID % 4 == 0; }

// launch one_based 2 2 p8
kernel void one_based(global int *out) {
    int values[2] = {3, 4}, next[2] = {5, 6};
    struct { int *start, *end, *next; } range = {values - 1, values + 2, next};
    (out - 1)[ID + 1] = range.start[ID + 1] + range.end[-1] + range.next[0];
}

typedef struct { char tag; int value; } Padded;

// launch parts 2 2 p8
kernel void parts(global int *out) {
    local Padded structs[2];
    local int3 vectors[2];
    structs[LID].tag = structs[LID].value = 1;
    vectors[LID].x = 2;
    vectors[LID].yz = 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    Padded other = structs[1 - LID];
    out[ID] = other.value + vectors[1 - LID].z;
}

// launch locked 8 4 b4 p4
kernel void locked(global int *lock, global int *count) {
    for (bool done = false; !done;)
        if ((done = atomic_cmpxchg(lock, 0, 1) == 0)) {
            *count += 1;
            atomic_xchg(lock, 0);
        }
}

// launch last_group 12 4 b12 b4 p4
kernel void last_group(global int *partial, global int *done, global int *total) {
    local int is_last;
    if (LID == 0) {
        partial[get_group_id(0)] = 5;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(done) == get_num_groups(0) - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last && LID < 3)
        atomic_add(total, partial[LID]);
}

// launch retried 8 4 p4
kernel void retried(volatile global int *total) {
    int seen;
    do
        seen = *total;
    while (atomic_cmpxchg(total, seen, seen + 2) != seen);
}

// launch collectives 8 4 b32 p32
kernel void collectives(global int *in, global int *out) {
    local int tile[4];
    event_t copy = async_work_group_copy(tile, in + 4 * get_group_id(0), 4, 0);
    wait_group_events(1, &copy);
    out[ID] = work_group_scan_inclusive_add(tile[3 - LID] + 1);
}

// launch sub_groups 4 4 p16
kernel void sub_groups(global int *out) {
    local int tile[4];
    tile[LID] = LID;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = tile[LID ^ 1];
}

global int launches = 4;

// launch variable 2 1 p4
kernel void variable(global int *out) {
    atomic_max(out, atomic_inc(&launches));
    printf("%s\n", ID ? "second" : "first");
}

typedef struct { char tag; float3 place; short spare; } Record;

// launch partly_set 2 2 u96 u96 u32 u32 p8
kernel void partly_set(global Record *first, global Record *second, global float3 *points, global float4 *wide,
                       global int *out) {
    Record own;
    own.tag = 1;
    own.place.x = own.place.y = own.place.z = 2;
    first[ID] = own;
    second[ID] = first[ID];
    points[ID].xy = 3;
    points[ID].z = 4;
    points[ID] = points[ID] * 2 + second[ID].place;
    float4 three;
    three.xyz = points[ID];
    wide[ID] = three;
    out[ID] = dot(wide[ID].xyz, 1) + second[ID].tag;
}

// launch thrown_away 4 4 u16 p16 i0
kernel void thrown_away(global float *scratch, global int *out, int zero) {
    local float tile[6];
    tile[LID + 1] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    float smooth = sin(tile[LID]) + tile[LID + 2] + scratch[ID];
    float2 sides = select((float2)0, (float2)(tile[LID], tile[LID + 2]), (int2)(-(LID > 0), -(LID < 3)));
    uint word;
    for (int byte = 0; byte < 4; byte++)
        word = word & ~(0xffu << 8 * byte) | 1u << 8 * byte;
    int unused;
    out[ID] = (zero ? smooth : sides.x + sides.y) + (word & 0x10001) + unused * zero;
}

// launch guarded_division 2 2 b8 p16
kernel void guarded_division(global const int *counts, global int2 *out) {
    int2 divisors = (int2)(counts[ID], 2);
    out[ID] = (divisors != 0 ? 8 / divisors : 0) + (counts[ID] ? 1 / counts[ID] : 1);
}

// launch from_one_lane 4 4 p16
kernel void from_one_lane(global int *out) {
    int value;
    if (LID == 0)
        value = 5;
    out[ID] = sub_group_broadcast(value, 0) + work_group_broadcast(value, 0);
}

// launch half_a_tile 4 4 u32
kernel void half_a_tile(global int *out) {
    local int tile[8];
    tile[LID] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copy = async_work_group_copy(out, tile, 8, 0);
    wait_group_events(1, &copy);
}

// launch same_value 8 4 p4 u16 u8
kernel void same_value(global int *changed, global float3 *point, global Padded *record) {
    local int size;
    size = 3;
    *changed = size;
    *point = (float3)(1, 2, 3);
    Padded own;
    own.tag = own.value = 1;
    *record = own;
}

// launch same_value_in_lanes 4 4 p4
kernel void same_value_in_lanes(global int *out) {
    local int count;
    count = sub_group_reduce_add(1);
    *out = count;
}

// launch only_writes 2 2 w32 w32
kernel void only_writes(global float4 *wide, global float *flat) {
    wide[ID].x = 1;
    wide[ID].zw = 2;
    vstore3((float3)1, ID, flat + 1);
}

typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef struct { int count; int items[1]; } List;

// launch layouts 1 1 b64 b64 p4
kernel void layouts(global Packed *packed, global List *list, global int *out) {
    local float tile[2][4];
    for (int i = 0; i < 8; i++)
        (&tile[0][0])[i] = i;
    local float *end = &tile[0][4];
    list->items[5] = packed[1].value = 2;
    *out = end[-1] + vload4(0, &tile[0][2]).w + (*(local float4 *)tile[1]).x + list->items[5];
}

constant sampler_t clamped = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t smooth = CLK_ADDRESS_NONE | CLK_FILTER_LINEAR | CLK_NORMALIZED_COORDS_TRUE;

// launch edges 4 4 m4 m4
kernel void edges(read_only image2d_t from, write_only image2d_t to) {
    float4 colour;
    colour.x = read_imagef(from, clamped, (int2)(ID + 1, -1)).x + read_imagef(from, smooth, (float2)(ID / 3.0f)).x;
    write_imagef(to, (int2)(ID, get_image_height(to) - 1), colour);
}

// launch enqueues 1 1 p4
kernel void enqueues(global int *out) {
    clk_event_t done;
    queue_t queue = get_default_queue();
    if (enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 0, NULL, &done, ^{ *out = 1; }) == CLK_SUCCESS)
        release_event(done);
}
