// Each line that ends in `!` and a kind has that fault, and no other line has any. A race is marked at both accesses.
#define ID get_global_id(0)
#define LID get_local_id(0)

// launch past_end 8 4 b28 r32
kernel void past_end(global int *out, global const int *in) {
    int next = in[ID + 1]; // ! out_of_bounds
    out[ID] = next;        // ! out_of_bounds
}

// launch before_start 4 4 b16 i1
kernel void before_start(global int *out, int back) {
    out[(int)ID - back] = 1; // ! out_of_bounds
}

// launch into_neighbour 1 1 b16 p16
kernel void into_neighbour(global int *first, global int *second) {
    first[second - first] = 7;         // ! out_of_bounds
    second[1] = first[1L << 40] + 3;   // ! out_of_bounds
}

constant int table[3] = {1, 2, 3};

// launch constants 4 4 b16 r8
kernel void constants(global int *out, constant int *given) {
    out[ID] = table[ID];  // ! out_of_bounds
    out[ID] += given[ID]; // ! out_of_bounds
}

// launch locals 4 4 l12
kernel void locals(local int *given) {
    local int own[3], after[4];
    after[LID] = 0;
    own[LID] = 1;   // ! out_of_bounds
    given[LID] = 1; // ! out_of_bounds
}

void clear(int *values, int count) {
    for (int i = 0; i <= count; i++)
        values[i] = 0; // ! out_of_bounds
}

// launch privates 1 1 p4 i4
kernel void privates(global int *out, int count) {
    int before[4] = {5}, values[4], after[4] = {6};
    clear(values, count);
    *out = before[count - 4] + after[count - 4] + values[4]; // ! out_of_bounds
}

typedef struct { global float *data; int width; } Matrix;
typedef struct { float position[3]; char tag; } Body;

// launch through_struct 5 5 b16 b64
kernel void through_struct(global float *small, global float *large) {
    Matrix matrices[2] = {{large, 4}, {small, 4}}, copy = matrices[ID > 0];
    copy.data[ID] = 1; // ! out_of_bounds
}

// launch swapped 4 4 b12 b16 i3
kernel void swapped(global int *from, global int *to, int rounds) {
    for (int round = 0; round < rounds; round++) {
        to[ID] = round; // ! out_of_bounds
        global int *spare = from;
        from = to, to = spare;
    }
}

// launch built_in 2 2 b28 b4 b16
kernel void built_in(global float *data, global int *count, global Body *bodies) {
    float4 four = vload4(ID, data); // ! out_of_bounds
    atomic_inc(count + ID);         // ! out_of_bounds
    Body body = bodies[ID];         // ! out_of_bounds
}

// launch null 1 1 n
kernel void null(global int *out) {
    *out = 1; // ! out_of_bounds
}

// launch shared 1 1 v32
kernel void shared(global int *middle) {
    middle[-8] = middle[7] = 0;
    middle[8] = 0; // ! out_of_bounds
}

// launch read_only_buffer 4 4 r16 p4
kernel void read_only_buffer(global int *in, global int *out) {
    in[ID] = 9; // ! read_only_write
    atomic_add(out, in[ID]);
}

// launch unset 8 4 b32
kernel void unset(global int *out) {
    local int tile[4], count;
    if (get_group_id(0) == 0)
        tile[LID] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = tile[LID]; // ! uninitialized_read
    atomic_inc(&count);  // ! uninitialized_read
}

// launch no_barrier 4x2 4x2 b32
kernel void no_barrier(global int *out) {
    local int tile[8];
    int own = get_local_id(1) * 4 + LID;
    tile[own] = own;          // ! data_race
    out[own] = tile[7 - own]; // ! data_race
}

// launch one_barrier_short 4 4 b16
kernel void one_barrier_short(global int *out) {
    local int tile[4];
    for (int round = 0; round < 2; round++) {
        tile[LID] = round; // ! data_race
        barrier(CLK_LOCAL_MEM_FENCE);
        out[ID] += tile[(LID + 1) % 4]; // ! data_race
    }
}

// launch wrong_fence 2 2 b8 b8
kernel void wrong_fence(global int *data, global int *out) {
    data[ID] = 1; // ! data_race
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = data[1 - ID]; // ! data_race
}

// launch between_groups 8 4 b4
kernel void between_groups(global int *total) {
    if (LID == 0)
        *total += 1; // ! data_race
}

// launch late_reset 8 4 b4
kernel void late_reset(global int *count) {
    if (ID == 0)
        *count = 0; // ! data_race
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(count); // ! data_race
}

// launch aliased 4 1 b20 s0
kernel void aliased(global int *out, global const int *in) {
    int next = in[ID + 1]; // ! data_race
    out[ID] = next;        // ! data_race
}

// launch bytes_and_words 2 2 b8
kernel void bytes_and_words(global int *words) {
    if (ID == 0)
        words[0] = 1; // ! data_race
    else
        ((global char *)words)[3] = 1; // ! data_race
}

// launch after_unlock 2 1 b4 b4
kernel void after_unlock(global int *lock, global int *data) {
    while (atomic_cmpxchg(lock, 0, 1)) {}
    atomic_xchg(lock, 0);
    *data += 1; // ! data_race
}

// launch in_lockstep 4 4 l32
kernel void in_lockstep(volatile local int *sums) {
    sums[LID] = sums[LID + 4] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[LID] += sums[LID + 2]; // ! data_race
}

// launch early_return 8 4 i6
kernel void early_return(int count) {
    if (ID >= count)
        return;
    barrier(CLK_LOCAL_MEM_FENCE); // ! barrier_divergence
}

// launch two_barriers 4 4
kernel void two_barriers(void) {
    if (LID % 2)
        barrier(CLK_LOCAL_MEM_FENCE); // ! barrier_divergence
    else
        barrier(CLK_LOCAL_MEM_FENCE); // ! barrier_divergence
}

// launch uneven_loop 4 4
kernel void uneven_loop(void) {
    for (int round = 0; round <= LID; round++)
        barrier(CLK_LOCAL_MEM_FENCE); // ! barrier_divergence
}

// launch never_cleared 4 4 u16 b16
kernel void never_cleared(global float *sums, global const float *in) {
    sums[ID] += in[ID]; // ! uninitialized_read
}

// launch never_written 4 4 b16 u16 u4 u16
kernel void never_written(global int *out, global const int *in, global int *count, global const int *index) {
    local int tile[4];
    tile[LID] = in[ID]; // ! uninitialized_read
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = tile[3 - LID];
    atomic_inc(count); // ! uninitialized_read
    atomic_dec(count + index[ID]); // ! uninitialized_read
}

void find(int *found, int key) {
    if (key > 1)
        *found = key;
}

// launch unset_variables 2 2 b8 b32 i1
kernel void unset_variables(global float *out, global float4 *wide, int one) {
    float sum;
    for (int i = 0; i < one; i++)
        sum += i; // ! uninitialized_read
    out[ID] = sqrt(sum);
    int found;
    find(&found, one);
    if (found) // ! uninitialized_read
        out[ID] = 0;
    float4 colour;
    colour.xy = 1;
    wide[ID] = colour * 2; // ! uninitialized_read
    float3 point;
    point.x = point.y = 1;
    out[ID] = length(point); // ! uninitialized_read
    int shown;
    if (one > 1)
        shown = 1;
    printf("%.0d", shown); // ! uninitialized_read
}

// launch unset_arrays 2 2 b8 i2
kernel void unset_arrays(global float *out, int two) {
    for (int round = 0; round < two; round++) {
        float values[4];
        if (round == 0)
            values[two] = 1;
        out[ID] = values[two]; // ! uninitialized_read
    }
    Body body;
    body.tag = 1;
    Body copy = body; // ! uninitialized_read
    out[ID] = copy.position[two];
}

// launch write_only_buffer 2 2 w8 w8
kernel void write_only_buffer(global int *out, global int *count) {
    out[ID] += 1;      // ! write_only_read
    atomic_inc(count); // ! write_only_read
}

// launch misaligned 1 1 b64 l64 i1
kernel void misaligned(global float *data, local char *bytes, int one) {
    float4 four = *(global float4 *)(data + one); // ! misaligned_access
    *(global float2 *)(data + 9) = four.xy;       // ! misaligned_access
    *(local int *)(bytes + one) = 1;              // ! misaligned_access
}

// launch past_row 1 1 b32 i3
kernel void past_row(global Body *bodies, int three) {
    local int tile[2][3];
    int grid[2][3] = {0};
    tile[0][three] = 1;                       // ! index_out_of_range
    tile[1][-1] = 1;                          // ! index_out_of_range
    bodies[0].position[three] = 1;            // ! index_out_of_range
    bodies[1].tag = grid[0][3];               // ! index_out_of_range
    tile[three - 1][0] = 1;                   // ! out_of_bounds
}

constant sampler_t bare = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

// launch images 4 4 m4 m4
kernel void images(read_only image2d_t from, write_only image2d_t to) {
    int x = ID;
    float4 colour = read_imagef(from, (int2)(x + 1, 0));     // ! image_out_of_bounds
    colour += read_imagef(from, bare, (float2)(0, x - 0.5f)); // ! image_out_of_bounds
    write_imagef(to, (int2)(x, 4), colour);                  // ! image_out_of_bounds
}

int share(int total, int parts) {
    return total / parts; // ! division_by_zero
}

// launch by_zero 2 2 b8 b16
kernel void by_zero(global int *out, global int2 *pairs) {
    if (7 % ID) // ! division_by_zero
        out[ID] = 1;
    out[ID] = share(out[ID], 0);
    pairs[ID] = 6 / pairs[ID]; // ! division_by_zero
}

// launch other_values 4 2 b4
kernel void other_values(global int *last) {
    *last = ID / 2; // ! data_race
}

// launch flag_without_barrier 4 4 b16
kernel void flag_without_barrier(global int *out) {
    local int found;
    if (LID < 2)
        found = 1;   // ! data_race
    out[ID] = found; // ! data_race
}

// launch misaligned_element 1 1 b64 i1
kernel void misaligned_element(global float *data, int one) {
    local float tile[8];
    float own[8] = {0};
    *(local float2 *)&tile[one] = 1;                   // ! misaligned_access
    data[0] = (*(float4 *)&own[one]).x;                // ! misaligned_access
    data[1] = vload4(0, &own[one]).x + (*(float4 *)&own[4 * one]).x;
}
