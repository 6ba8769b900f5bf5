//! Makes up for what a GPU lacks of OpenCL's arithmetic.
//!
//! Vulkan allows a division to be a product with a reciprocal, `Fma` to round twice, and `half` to be missing. The
//! optimizer first sees the operations as OpenCL means them. Those that the [profile](Arithmetic) does not vouch for
//! then become calls of the routines in `cl/vulkan/exact.h`.

use ferrocl_abi::vulkan::{Arithmetic, Profile};
use ferrocl_llvm::{Builder, Machine, Module, Opcode, Type, Value};
use ferrocl_spmd::{by_components, intrinsic_name};

use super::legalize::intrinsics;
use super::primitives::{call_pure, fold_profile};
use crate::gpu::approximate::Approximation;
use crate::gpu::entry::Entry;
use crate::gpu::primitives::replace;
use crate::middle::inline;
use crate::middle::prepare::Floats;

const ESTIMATE: &str = "__vulkan_estimate_";

/// The built-in functions have one flag for both types.
pub fn has_fma(profile: &Profile) -> bool {
    let is_fused = |arithmetic: Arithmetic| arithmetic.contains(Arithmetic::FUSED_FMA);
    is_fused(profile.single) && (is_fused(profile.double) || !profile.double.is_complete())
}

/// Without this, a `half` is its bits in an integer.
pub fn has_native_half(profile: &Profile) -> bool {
    profile.half.is_complete() && profile.half.contains(Arithmetic::ROUND_TO_EVEN_MODE)
}

/// A GPU that keeps denormals does so under `-cl-denorms-are-zero` too, which only allows flushing.
pub fn of(profile: &Profile) -> Floats {
    let fuses_halves = has_native_half(profile) && profile.half.contains(Arithmetic::FUSED_FMA);
    Floats {
        narrowest_fused_bits: has_fma(profile).then_some(if fuses_halves { 16 } else { 32 }),
        flushed_bits: if profile.single.contains(Arithmetic::KEEPS_DENORMALS) { &[] } else { &[32] },
    }
}

pub fn approximate(builder: &Builder, operation: Approximation, flushes: bool, operands: &[Value]) -> Value {
    let name = match operation {
        Approximation::Divide => "__vulkan_estimate_divide",
        Approximation::Sqrt if !flushes => "__vulkan_estimate_sqrt",
        Approximation::Rsqrt if !flushes => "__vulkan_estimate_rsqrt",
        Approximation::RoughDivide => "__spirv_divide_f32",
        Approximation::Sqrt => "__spirv_sqrt_f32",
        Approximation::Rsqrt => "__spirv_rsqrt_f32",
        Approximation::Exp2 => "__spirv_exp2_f32",
        Approximation::Log2 => "__spirv_log2_f32",
        Approximation::Sin => "__spirv_sin_f32",
        Approximation::Cos => "__spirv_cos_f32",
    };
    call_pure(builder, name, operands[0].ty(), operands)
}

pub fn is_approximation(name: &str) -> bool {
    name.starts_with(ESTIMATE) || name.starts_with("__spirv_") && name.ends_with("_f32") && !name.contains("subgroup")
}

fn is_half(ty: Type) -> bool {
    ty.scalar().is_float() && ty.scalar().bits() == 16
}

/// Of two zeros, lavapipe's minimum and maximum give whichever it has put second. These forms order them.
pub fn order_zeros(module: Module) {
    for at in module.instructions() {
        let ordered = match intrinsic_name(at).as_deref() {
            Some("minnum") => "llvm.minimumnum",
            Some("maxnum") => "llvm.maximumnum",
            _ => continue,
        };
        at.replace_and_erase(Builder::before(at).math(ordered, &at.arguments()));
    }
}

/// Computes in `float` what the GPU cannot in `half`. That has more than twice the digits, so rounding again is
/// harmless.
pub fn widen_halves(module: Module, profile: &Profile) {
    let has_half = |at: &Value| is_half(at.ty()) || at.operands().any(|operand| is_half(operand.ty()));
    for at in module.instructions().filter(has_half) {
        if let Some(result) = widened(at, profile) {
            at.replace_and_erase(result);
        }
    }
    if has_native_half(profile) {
        return;
    }
    let [short, word] = [16, 32].map(|bits| module.context().int(bits));
    for at in module.instructions().filter(has_half) {
        let (source, to) = (|| [at.operand(0)], at.ty().scalar());
        if at.is(Opcode::LLVMFPExt) {
            by_components(at, &source(), |builder, x| {
                call_pure(
                    builder,
                    "__vulkan_from_half",
                    to,
                    &[builder.resize(builder.bitcast(x[0], short), word, false)],
                )
            });
        } else if at.is(Opcode::LLVMFPTrunc) {
            by_components(at, &source(), |builder, x| {
                builder.bitcast(builder.resize(call_pure(builder, "__vulkan_to_half", word, x), short, false), to)
            });
        }
    }
}

fn widened(at: Value, profile: &Profile) -> Option<Value> {
    use Opcode::*;
    let (builder, is_native) = (Builder::before(at), has_native_half(profile));
    let single = |ty: Type| ty.with_scalar(at.context().float());
    let wide = |index| builder.cast(LLVMFPExt, at.operand(index), single(at.operand(index).ty()));
    let narrow = |value| builder.cast(LLVMFPTrunc, value, at.ty());
    Some(match at.opcode()? {
        LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFCmp if is_native => return None,
        opcode @ (LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv) => narrow(builder.binary(opcode, wide(0), wide(1))),
        LLVMFCmp => builder.compare_floats(at.float_predicate(), wide(0), wide(1)),
        opcode @ (LLVMFPToSI | LLVMFPToUI) => builder.cast(opcode, wide(0), at.ty()),
        // What `float` does not hold exactly is far beyond the range of `half`.
        opcode @ (LLVMSIToFP | LLVMUIToFP) => narrow(builder.cast(opcode, at.operand(0), single(at.ty()))),
        LLVMFPExt if at.ty().scalar().bits() == 64 => builder.cast(LLVMFPExt, wide(0), at.ty()),
        LLVMFPTrunc if at.operand(0).ty().scalar().bits() == 64 => {
            let odd = builder.cast(LLVMFPTrunc, builder.freeze(at.operand(0)), single(at.ty()));
            let result = narrow(odd);
            by_components(odd, &[at.operand(0)], |builder, x| {
                call_pure(builder, "__vulkan_to_odd_float", at.context().float(), x)
            });
            result
        }
        LLVMCall => match &*intrinsic_name(at)? {
            "fabs" | "arithmetic.fence" => return None,
            "fma" if is_native && profile.half.contains(Arithmetic::FUSED_FMA) => return None,
            "fma" => call_pure(&builder, "_Z3fmaDhDhDh", at.ty(), &at.arguments()),
            name => {
                let operands: Vec<_> = (0..at.arguments().len() as u32).map(wide).collect();
                narrow(builder.math(&format!("llvm.{name}"), &operands))
            }
        },
        _ => return None,
    })
}

/// Links the routines that stand in for the GPU's arithmetic, and inlines all that is still a call.
pub fn supply(entry: &Entry<'_>, profile: &Profile, machine: &Machine) -> Result<(), String> {
    let module = entry.unit.module;
    module.instructions().for_each(|at| call_exact(at, profile));
    for (name, ability) in [("divide", Arithmetic::EXACT_DIVISION), ("sqrt", Arithmetic::EXACT_SQRT)] {
        if profile.single.contains(ability) {
            replace(module, &format!("{ESTIMATE}{name}"), |call| {
                call_pure(&Builder::before(call), &format!("__spirv_{name}_f32"), call.ty(), &call.arguments())
            });
        }
    }
    let own = module.defined_functions().count();
    entry.unit.link_built_ins_into(entry.function)?;
    if module.defined_functions().count() == 1 {
        return Ok(());
    }
    // The `fma` of `half` converts, which may take further routines.
    if module.defined_functions().count() > own {
        intrinsics::expand(module);
        widen_halves(module, profile);
        entry.unit.link_built_ins_into(entry.function)?;
    }
    fold_profile(module, profile);
    module.defined_functions().filter(|&function| function != entry.function).for_each(inline::force);
    machine.optimize(module, "always-inline,globaldce,function(instsimplify,simplifycfg,early-cse)");
    intrinsics::expand(module);
    Ok(())
}

fn call_exact(at: Value, profile: &Profile) {
    let ty = at.ty().scalar();
    if !ty.is_float() || ty.bits() == 16 {
        return;
    }
    let lacks = |ability| !if ty.bits() == 32 { profile.single } else { profile.double }.contains(ability);
    let intrinsic = intrinsic_name(at);
    let (name, operands) = match intrinsic.as_deref() {
        Some("sqrt") if lacks(Arithmetic::EXACT_SQRT) => ("sqrt", at.arguments()),
        Some("fma") if lacks(Arithmetic::FUSED_FMA) => ("fma", at.arguments()),
        Some(name @ ("roundeven" | "floor" | "ceil" | "trunc"))
            if profile.driver.is_old_lavapipe() && ty.bits() == 64 =>
        {
            (name, at.arguments())
        }
        None if at.is(Opcode::LLVMFDiv) && lacks(Arithmetic::EXACT_DIVISION) => ("divide", at.operands().collect()),
        _ => return,
    };
    let name = format!("__vulkan_exact_{name}_f{}", ty.bits());
    by_components(at, &operands, |builder, x| call_pure(builder, &name, ty, x));
}
