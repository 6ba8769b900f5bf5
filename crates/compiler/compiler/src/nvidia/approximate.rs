//! Uses the GPU's approximate instructions where OpenCL allows their error.

use std::mem::offset_of;

use ferrocl_abi::launch::Grid;
use ferrocl_abi::program::Kernel;
use ferrocl_llvm::sys::{LLVMFastMathAllowReassoc, LLVMFastMathApproxFunc};
use ferrocl_llvm::{Builder, Module, Opcode, Value};

use super::entry::Entry;
use crate::middle::builtins::is_provided;
use crate::native::demangle;

/// With `-cl-fast-relaxed-math`, the `native_` forms of these are accurate enough.
const RELAXED: [&str; 7] = ["sin", "cos", "exp", "exp2", "exp10", "log", "log2"];

fn is_single(value: Value) -> bool {
    value.ty().scalar() == value.context().float()
}

/// Such code may also take denormals for zero.
fn is_relaxed(instruction: Value) -> bool {
    let unsafe_math = LLVMFastMathApproxFunc | LLVMFastMathAllowReassoc;
    instruction.fast_math() & unsafe_math == unsafe_math
}

/// Replaces an operation on scalars or vectors, one component at a time.
pub fn by_components(at: Value, operands: &[Value], scalar: impl Fn(&Builder, &[Value]) -> Value) {
    let builder = Builder::before(at);
    let lane = |index| scalar(&builder, &operands.iter().map(|&of| builder.lane(of, index)).collect::<Vec<_>>());
    let result = if at.ty().is_vector() {
        (0..at.ty().length() as u32).fold(at.ty().poison(), |all, index| builder.with_lane(all, lane(index), index))
    } else {
        scalar(&builder, operands)
    };
    at.replace_and_erase(result);
}

fn approximation(builder: &Builder, operation: &str, flushes: bool, operands: &[Value]) -> Value {
    let name = format!("llvm.nvvm.{operation}.approx{}", if flushes { ".ftz" } else { "" });
    match operation {
        "ex2" => builder.math(&name, operands),
        _ => builder.intrinsic(&format!("{name}.f"), &[], operands),
    }
}

/// `div.full` is within 2 ulp for all operands, and `div.approx` for divisors up to 2^126.
fn divide(builder: &Builder, [dividend, divisor]: [Value; 2], roughly: bool, flushes: bool) -> Value {
    match divisor.as_float().map(|divisor| (1.0 / divisor) as f32).filter(|inverse| inverse.is_normal()) {
        Some(inverse) => builder.fmul(dividend, divisor.ty().float_constant(inverse.into())),
        None if roughly => approximation(builder, "div", flushes, &[dividend, divisor]),
        None if flushes => builder.intrinsic("llvm.nvvm.div.full.ftz", &[], &[dividend, divisor]),
        None => builder.intrinsic("llvm.nvvm.div.full", &[], &[dividend, divisor]),
    }
}

/// Clang marks a division or a square root with `!fpmath` unless it must be rounded correctly.
pub fn replace_calls(module: Module, kernel: &Kernel) {
    for at in module.instructions().filter(|&at| is_single(at)) {
        let (relaxed, inexact) = (is_relaxed(at), at.metadata("fpmath").is_some());
        let flushes = relaxed || kernel.flushes_denormals;
        if at.is(Opcode::LLVMFDiv) && inexact {
            let operands = [at.operand(0), at.operand(1)];
            by_components(at, &operands, |builder, x| divide(builder, [x[0], x[1]], relaxed, flushes));
        } else if let Some(callee) = at.callee().filter(|callee| is_provided(*callee)) {
            let (name, arguments) = (demangle(&callee.name()), at.arguments());
            let name = name.split('(').next().unwrap_or_default();
            let single = |name| by_components(at, &arguments, |builder, x| approximation(builder, name, flushes, x));
            let one = module.context().float().float_constant(1.0);
            match name {
                "sqrt" if inexact => single("sqrt"),
                "native_sqrt" | "half_sqrt" => single("sqrt"),
                "rsqrt" | "native_rsqrt" | "half_rsqrt" => single("rsqrt"),
                "native_divide" | "half_divide" => {
                    let roughly = name == "native_divide";
                    by_components(at, &arguments, |builder, x| divide(builder, [x[0], x[1]], roughly, flushes));
                }
                "native_recip" | "half_recip" => {
                    by_components(at, &arguments, |builder, x| divide(builder, [one, x[0]], false, flushes));
                }
                _ if relaxed && RELAXED.contains(&name) => {
                    let native = format!("_Z{}native_{name}f", "native_".len() + name.len());
                    let native = module.declare(&native, one.ty().function(&[one.ty()]));
                    by_components(at, &arguments, |builder, x| builder.call(native, x));
                }
                _ => {}
            }
        }
    }
}

/// The built-in functions mean the hardware's approximation by these.
pub fn replace_intrinsics(module: Module, kernel: &Kernel) {
    let meanings = [
        ("llvm.exp2.f32", "ex2"),
        ("llvm.log2.f32", "lg2"),
        ("llvm.sin.f32", "sin"),
        ("llvm.cos.f32", "cos"),
        ("__ferrocl_rsqrt_estimate", "rsqrt"),
    ];
    for (name, operation) in meanings {
        for call in module.calls(name) {
            let (builder, operands) = (Builder::before(call), call.arguments());
            call.replace_and_erase(approximation(&builder, operation, kernel.flushes_denormals, &operands));
        }
    }
}

/// The assembler evaluates an approximation of a constant exactly, so a version with more constants would give other
/// results. Adding a zero that only the launch knows prevents that.
pub fn hide_constants(entry: &Entry<'_>) {
    let is_approximation =
        |name: String| name.starts_with("llvm.nvvm.") && (name.contains(".approx") || name.contains(".div."));
    for call in entry.function.instructions() {
        if call.callee().is_some_and(|callee| is_approximation(callee.name())) {
            let last = call.arguments().len() as u32 - 1;
            if call.operand(last).is_constant() {
                let (builder, word) = (Builder::before(call), call.context().int(32));
                let zero = builder.load(word, builder.offset_by(entry.grid(), offset_of!(Grid, dimensions) as i64 + 4));
                let bits = builder.xor(builder.bitcast(call.operand(last), word), zero);
                call.set_operand(last, builder.bitcast(bits, call.ty()));
            }
        }
    }
}
