//! Uses the GPU's approximate instructions where OpenCL allows their error.

use std::mem::offset_of;

use ferrocl_abi::launch::Grid;
use ferrocl_llvm::sys::{LLVMFastMathAllowReassoc, LLVMFastMathApproxFunc};
use ferrocl_llvm::{Builder, Module, Opcode, Value};
use ferrocl_spmd::by_components;

use super::entry::Entry;
use crate::middle::builtins::is_provided;
use crate::native::demangle;

/// With `-cl-fast-relaxed-math`, the `native_` forms of these are accurate enough.
pub const RELAXED: [&str; 7] = ["sin", "cos", "exp", "exp2", "exp10", "log", "log2"];

/// An operation on `float` that need not be correctly rounded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approximation {
    /// Within OpenCL's limit for all operands.
    Divide,
    /// The same for divisors up to 2^126.
    RoughDivide,
    Sqrt,
    Rsqrt,
    Exp2,
    Log2,
    Sin,
    Cos,
}

/// Writes a back end's form of one. The flag allows denormals to be taken for zero.
pub type Writer = fn(&Builder, Approximation, bool, &[Value]) -> Value;

pub fn is_single(value: Value) -> bool {
    value.ty().scalar() == value.context().float()
}

/// Such code may also take denormals for zero.
fn is_relaxed(instruction: Value) -> bool {
    let unsafe_math = LLVMFastMathApproxFunc | LLVMFastMathAllowReassoc;
    instruction.fast_math() & unsafe_math == unsafe_math
}

/// Replaces a call by calls of a function that takes one `float`.
pub fn call_by_components(at: Value, name: &str) {
    let float = at.context().float();
    let function = at.block().function().module().declare(name, float.function(&[float]));
    by_components(at, &at.arguments(), |builder, x| builder.call(function, x));
}

/// The name of the built-in function that an instruction calls, if that gives `float`s.
pub fn single_built_in(at: Value) -> Option<String> {
    let callee = at.callee().filter(|callee| is_single(at) && is_provided(*callee))?;
    Some(demangle(&callee.name()).split('(').next()?.into())
}

fn divide(builder: &Builder, write: Writer, operation: Approximation, flushes: bool, operands: &[Value]) -> Value {
    match operands[1].as_float().map(|divisor| (1.0 / divisor) as f32).filter(|inverse| inverse.is_normal()) {
        Some(inverse) => builder.fmul(operands[0], operands[1].ty().float_constant(inverse.into())),
        None => write(builder, operation, flushes, operands),
    }
}

/// Clang marks a division or a square root with `!fpmath` unless it must be rounded correctly.
pub fn replace_calls(module: Module, flushes_denormals: bool, native_if_relaxed: &[&str], write: Writer) {
    use Approximation::*;
    for at in module.instructions().filter(|&at| is_single(at)) {
        let (relaxed, inexact) = (is_relaxed(at), at.metadata("fpmath").is_some());
        let flushes = relaxed || flushes_denormals;
        if at.is(Opcode::LLVMFDiv) && inexact {
            let (operands, operation) = ([at.operand(0), at.operand(1)], if relaxed { RoughDivide } else { Divide });
            by_components(at, &operands, |builder, x| divide(builder, write, operation, flushes, x));
        } else if let Some(name) = single_built_in(at) {
            // OpenCL leaves it open whether the `native_` functions have denormals, and each then is one instruction.
            let (flushes, arguments) = (flushes || name.starts_with("native_"), at.arguments());
            let single = |operation| by_components(at, &arguments, |builder, x| write(builder, operation, flushes, x));
            let one = module.context().float().float_constant(1.0);
            let division = if name.starts_with("native_") { RoughDivide } else { Divide };
            match name.as_str() {
                "sqrt" if inexact => single(Sqrt),
                "native_sqrt" | "half_sqrt" => single(Sqrt),
                "rsqrt" | "native_rsqrt" | "half_rsqrt" => single(Rsqrt),
                "native_divide" | "half_divide" => {
                    by_components(at, &arguments, |builder, x| divide(builder, write, division, flushes, x));
                }
                "native_recip" | "half_recip" => {
                    by_components(at, &arguments, |builder, x| divide(builder, write, division, flushes, &[one, x[0]]));
                }
                name if relaxed && native_if_relaxed.contains(&name) => {
                    call_by_components(at, &format!("_Z{}native_{name}f", "native_".len() + name.len()));
                }
                _ => {}
            }
        }
    }
}

/// The built-in functions mean the hardware's approximation by these.
pub fn replace_intrinsics(module: Module, flushes_denormals: bool, write: Writer) {
    let meanings = [
        ("llvm.exp2.f32", Approximation::Exp2),
        ("llvm.log2.f32", Approximation::Log2),
        ("llvm.sin.f32", Approximation::Sin),
        ("llvm.cos.f32", Approximation::Cos),
        ("__ferrocl_rsqrt_estimate", Approximation::Rsqrt),
    ];
    for (name, operation) in meanings {
        // Only the estimate of a root is used on denormals.
        let flushes = flushes_denormals || operation != Approximation::Rsqrt;
        for call in module.calls(name) {
            let (builder, operands) = (Builder::before(call), call.arguments());
            call.replace_and_erase(write(&builder, operation, flushes, &operands));
        }
    }
}

/// The GPU's compiler evaluates an approximation of a constant exactly, so a version with more constants would give
/// other results. Adding a zero that only the launch knows prevents that.
pub fn hide_constants(entry: &Entry<'_>, is_approximation: fn(&str) -> bool) {
    for call in entry.function.instructions() {
        if call.callee().is_some_and(|callee| is_approximation(&callee.name())) {
            let last = call.arguments().len() as u32 - 1;
            if call.operand(last).is_constant() {
                hide_operand(entry, call, last);
            }
        }
    }
}

/// Keeps the GPU's compiler from knowing the value of an operand that is made of floats.
pub fn hide_operand(entry: &Entry<'_>, user: Value, index: u32) {
    user.set_operand(index, hidden(entry, &Builder::before(user), user.operand(index)));
}

/// The same number, as far as only the launch can tell.
pub fn hidden(entry: &Entry<'_>, builder: &Builder, value: Value) -> Value {
    let (context, ty) = (builder.context(), value.ty());
    let zero = builder.load(context.int(32), builder.offset_by(entry.grid(), offset_of!(Grid, dimensions) as i64 + 4));
    let zero = builder.resize(zero, context.int(ty.scalar().bits()), false);
    let zeros = if ty.is_vector() { builder.splat(zero, ty.length() as u32) } else { zero };
    builder.bitcast(builder.xor(builder.bitcast(value, zeros.ty()), zeros), ty)
}
