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

// These are within a few units of the last place, but only for moderate operands.
PURE float __spirv_divide_f32(float x, float y);
PURE float __spirv_sqrt_f32(float x);
PURE float __spirv_rsqrt_f32(float x);
