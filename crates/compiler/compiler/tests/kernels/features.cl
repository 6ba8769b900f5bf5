// One kernel for each family of features that a back end must lower.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef struct {
    char tag;
    double4 values;
    global int *next;
} Record;

constant int table[4] = {2, 3, 5, 7};
global int counter = 1;
global int *global pointer = &counter;

kernel void arguments(global double *out, Record record, char3 small, long16 large, half h, local int *l, constant int *c) {
    l[get_local_id(0)] = c[get_global_id(0)] + table[small.y & 3] + *pointer;
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = record.values[record.tag] + large.sa + h + l[3] + *record.next;
}

#define MATH(T)                                                                                             \
    kernel void math_##T(global T *x, global T##3 *v, global int *n) {                                      \
        x[0] = sin(x[1]) + exp(x[2]) / log(x[3]) + sqrt(x[4]) + rsqrt(x[5]) + pow(x[6], x[7]) + tgamma(x[8]); \
        x[9] = fmod(x[10], x[11]) + frexp(x[12], n) + ldexp(x[13], n[1]) + round(x[14]) + fmin(x[15], x[16]); \
        v[0] = normalize(cross(v[1], v[2])) + convert_##T##3_rtz(convert_long3_sat_rtp(v[3])) + rint(v[4]); \
    }
MATH(half)
MATH(float)
MATH(double)

kernel void rough(global float4 *x, global half *h) {
    x[0] = native_sin(x[1]) + native_powr(x[2], x[3]) + half_divide(x[4], x[5]) + native_recip(x[6]) + native_sqrt(2.0f);
    vstore_half4_rtn(x[7] + vload_half4(0, h), 1, h);
}

kernel void integers(global long *l, global uchar16 *c, global uint *u) {
    l[0] = mad_sat(l[1], l[2], l[3]) + mul_hi(l[4], l[5]) + l[6] / l[7] + rotate(l[8], l[9]) + bit_reverse(l[10]);
    c[0] = add_sat(c[1], c[2]) + clz(c[3]) + shuffle(c[4], c[5]) + abs_diff(c[6], c[7]) % c[8];
    u[0] = dot_acc_sat_4x8packed_uu_uint(u[1], u[2], u[3]) + mul24(u[4], u[5]) + clock_read_device();
}

kernel void atomics(global atomic_int *i, global atomic_ulong *l, global atomic_half *h, local atomic_double *d, global int *old) {
    int expected = atomic_load_explicit(i, memory_order_acquire, memory_scope_work_group);
    atomic_compare_exchange_strong(i, &expected, atomic_fetch_min(l, 3));
    atomic_store_explicit(l, atomic_exchange(i, 1), memory_order_release, memory_scope_all_devices);
    atomic_fetch_add(h, atomic_fetch_max(h, atomic_exchange(h, 1) + atomic_load(h)));
    atomic_fetch_sub_explicit(d, atomic_fetch_min(d, 2), memory_order_relaxed, memory_scope_sub_group);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
    atomic_inc(old + atomic_cmpxchg(old, 1, 2));
    mem_fence(CLK_LOCAL_MEM_FENCE);
}

kernel void groups(global float *x, global long *l, local float *tile) {
    size_t at = get_global_linear_id();
    event_t copied = async_work_group_strided_copy(tile, x, 64, 2, 0);
    wait_group_events(1, &copied);
    x[at] = work_group_scan_exclusive_add(tile[1]) + sub_group_reduce_max(x[at]) + work_group_broadcast(x[1], 3);
    if (l[at] > 0)
        l[at] = sub_group_non_uniform_scan_inclusive_mul(l[at]) + sub_group_clustered_reduce_xor(l[at], 4) +
                sub_group_shuffle_up(l[at], 1) + sub_group_ballot(x[at] > 0).x + sub_group_elect();
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
}

int space_of(int *p) { return !to_global(p) + 2 * !to_local(p) + 4 * !to_private(p) + get_fence(p) + *p; }

kernel void generic_pointers(global int *g, local int *l) {
    int own[8] = {*g}, *any[] = {own + g[1], g, l, 0};
    *g = space_of(any[g[2]]);
}

kernel void images(read_only image2d_t plane, read_only image3d_t volume, sampler_t sampler, read_write image1d_array_t rows) {
    float4 at = get_global_id(0);
    write_imagef(rows, 1, read_imagef(plane, sampler, at.xy) + read_imagef(volume, sampler, at) + read_imagef(rows, 0));
}

kernel void print(global float4 *x) { printf("%s %v4hlf %d\n", "text", *x, counter); }
