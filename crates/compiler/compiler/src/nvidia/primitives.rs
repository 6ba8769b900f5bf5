//! Gives the primitives of the built-in functions their meaning. Most are written in OpenCL C, in `cl/nvidia`.

use ferrocl_abi::target::WARP;
use ferrocl_llvm::{Builder, Place, Value};

use crate::gpu;
use crate::gpu::entry::Entry;
use crate::gpu::primitives::{SCRATCH, replace};
use crate::middle::Unit;
use crate::middle::primitives::{self, Constants, Reveals};
use crate::native::demangle;

pub const FILTER: &str = "llvm.nvvm.tex.unified.2d.v4f32.f32";

/// The built-in functions that all work-items of a sub-group must reach.
const UNIFORM: [&str; 7] = [
    "work_group_",
    "sub_group_barrier",
    "sub_group_any",
    "sub_group_all",
    "sub_group_broadcast(",
    "sub_group_reduce_",
    "sub_group_scan_",
];

/// Makes calls name the functions of `cl/nvidia`, and links those.
pub fn link(unit: &Unit) -> Result<(), String> {
    let module = unit.module;
    for (name, function) in primitives::used(module) {
        if primitives::reveals(&name) == Reveals::Neighbours {
            function.users().into_iter().for_each(|call| pass_lanes(call, &format!("__nvidia_{name}")));
        }
    }
    gpu::primitives::link(unit, "__nvidia_")?;
    for (name, register) in [("thread", "tid"), ("threads", "ntid"), ("block", "ctaid")] {
        for axis in ["x", "y", "z"] {
            let read = format!("llvm.nvvm.read.ptx.sreg.{register}.{axis}");
            replace(module, &format!("__launch_{name}_{axis}"), |call| {
                Builder::before(call).intrinsic(&read, &[], &[])
            });
        }
    }
    Ok(())
}

fn pass_lanes(call: Value, name: &str) {
    let builder = Builder::before(call);
    let (module, caller) = (builder.module(), demangle(&call.block().function().name()));
    let is_uniform = UNIFORM.iter().any(|start| caller.starts_with(start));
    let lanes = if is_uniform { "__nvidia_living_lanes" } else { "__nvidia_active_lanes" };
    let mut arguments = call.arguments();
    arguments.push(builder.call(module.declare(lanes, module.context().int(32).function(&[])), &[]));
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    call.replace_and_erase(builder.call(module.declare(name, call.ty().function(&types)), &arguments));
}

/// What is known before anything is inlined.
pub fn fold_constants(entry: &Entry<'_>) {
    let module = entry.unit.module;
    let sub_group_width = entry.unit.kernel.required_sub_group_size.unwrap_or(WARP);
    let target = Constants { has_fma: true, has_exponents: false, is_gpu: true, estimate_bits: 22, sub_group_width };
    primitives::fold_constants(module, &target);
    gpu::primitives::fold_launch(entry);
    replace(module, "__launch_filter", |call| {
        let builder = Builder::before(call);
        let texel = builder.intrinsic(FILTER, &[], &call.arguments());
        texel.add_attribute(Place::Function, "memory", 0);
        (0..4).fold(call.ty().poison(), |all, index| builder.with_lane(all, builder.member(texel, index), index))
    });
    replace(module, SCRATCH, |_| entry.dynamic_memory);
}
