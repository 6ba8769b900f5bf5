// The primitives on NVIDIA GPUs: the back end calls `__nvidia_NAME` in place of `__ferrocl_NAME`.
#pragma once
#include "gpu/launch.h"

#define NVVM(NAME) __asm("llvm.nvvm." NAME)

PURE float4 __launch_filter(ulong texture, float x, float y);

PURE uint lane_id(void) NVVM("read.ptx.sreg.laneid");
