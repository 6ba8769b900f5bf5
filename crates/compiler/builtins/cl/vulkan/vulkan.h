// The primitives on Vulkan GPUs: the back end calls `__vulkan_NAME` in place of `__ferrocl_NAME`.
//
// Each `__spirv_` function is one instruction of SPIR-V, and each `__profile_` function a constant of the GPU.
#pragma once
#include "gpu/launch.h"

// The invocations of a subgroup, which may hold several of OpenCL's sub-groups.
PURE uint __profile_sub_group_size(void);
PURE int __profile_has_sub_group_arithmetic(void);
PURE int __profile_keeps_denormals(void);
PURE int __profile_fuses_f32(void);
PURE int __profile_fuses_f64(void);

// These are within a few units of the last place of a `float`, for `double` too, and only for moderate operands.
#define DECLARE_ESTIMATES(T, SUFFIX)          \
    PURE T __spirv_divide_##SUFFIX(T x, T y); \
    PURE T __spirv_sqrt_##SUFFIX(T x);        \
    PURE T __spirv_rsqrt_##SUFFIX(T x);
DECLARE_ESTIMATES(float, f32)
DECLARE_ESTIMATES(double, f64)
