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
