// What each back end provides. All other built-in functions are written on top of these.
#pragma once

#define PURE __attribute__((const))
#define COLLECTIVE __attribute__((convergent))

// The dimension is a literal 0, 1 or 2.
PURE size_t __ferrocl_global_id(uint dimension);
PURE size_t __ferrocl_local_id(uint dimension);
PURE size_t __ferrocl_group_id(uint dimension);
PURE size_t __ferrocl_global_size(uint dimension);
PURE size_t __ferrocl_local_size(uint dimension);
PURE size_t __ferrocl_enqueued_local_size(uint dimension);
PURE size_t __ferrocl_num_groups(uint dimension);
PURE size_t __ferrocl_global_offset(uint dimension);
PURE uint __ferrocl_work_dim(void);

// Constants of the target, folded before anything is vectorized.
PURE int __ferrocl_has_fma(void);
PURE int __ferrocl_has_double(void);
PURE int __ferrocl_is_gpu(void);

COLLECTIVE void __ferrocl_barrier(void);
// Eight bytes of local memory for each sub-group of the work-group.
PURE local void *__ferrocl_group_scratch(void);

// A sub-group is a run of `__ferrocl_sub_group_width()` linear local ids: a constant power of two, at most 64.
// The operations below take in the active work-items only.
PURE uint __ferrocl_sub_group_width(void);
PURE uint __ferrocl_lane(void);
PURE uint __ferrocl_sub_group_id(void);
COLLECTIVE void __ferrocl_sub_group_barrier(void);
COLLECTIVE ulong __ferrocl_ballot(int vote);
// The lane is taken modulo the width. An inactive lane gives an arbitrary value.
COLLECTIVE uint __ferrocl_shuffle_i32(uint value, uint lane);
COLLECTIVE ulong __ferrocl_shuffle_i64(ulong value, uint lane);

// The operation is a literal. Floating-point types take the first four.
enum { OP_ADD, OP_MUL, OP_MIN, OP_MAX, OP_UMIN, OP_UMAX, OP_AND, OP_OR, OP_XOR };

// A reduction is over runs of `cluster` lanes, a power of two. Inactive lanes count as `identity`.
#define DECLARE_COLLECTIVES(T, SUFFIX)                                                 \
    COLLECTIVE T __ferrocl_reduce_##SUFFIX(T value, T identity, int op, uint cluster); \
    COLLECTIVE T __ferrocl_scan_inclusive_##SUFFIX(T value, T identity, int op);       \
    COLLECTIVE T __ferrocl_scan_exclusive_##SUFFIX(T value, T identity, int op);
DECLARE_COLLECTIVES(uint, i32)
DECLARE_COLLECTIVES(ulong, i64)
DECLARE_COLLECTIVES(float, f32)
DECLARE_COLLECTIVES(double, f64)

PURE int __ferrocl_is_local(const generic void *pointer);
PURE int __ferrocl_is_private(const generic void *pointer);

// The `format` of an image's record, which is a constant in most versions of a kernel.
PURE uint __ferrocl_image_format(const global void *image);

// 1 / sqrt(x) to `__ferrocl_estimate_bits()` bits, the same at every width. With fewer than 14, it may take
// denormals for zero.
PURE float __ferrocl_rsqrt_estimate(float x);
PURE int __ferrocl_estimate_bits(void);

// These exist only where `__ferrocl_has_exponents()`. They give x 2^n for a whole n, `logb`, and what `logb` leaves:
// from 1 up to 2, which is 1 for zero and infinity and NaN below zero.
PURE int __ferrocl_has_exponents(void);
#define DECLARE_EXPONENTS(T, SUFFIX)            \
    PURE T __ferrocl_scale_##SUFFIX(T x, T n);  \
    PURE T __ferrocl_exponent_##SUFFIX(T x);    \
    PURE T __ferrocl_significand_##SUFFIX(T x);
DECLARE_EXPONENTS(float, f32)
DECLARE_EXPONENTS(double, f64)

ulong __ferrocl_clock(void);
// Calls the driver, once for each work-item.
long __ferrocl_service(uint service, private void *request);
