//! The intrinsics that a program may bring, through Clang's `__builtin_` functions.
//!
//! LLVM would fold `llvm.sin` with the compiler's C library, call the host's at run time, and find none on a GPU. So
//! each such intrinsic becomes the OpenCL function of the same meaning.

use ferrocl_llvm::{Builder, FloatPredicate, Module, Opcode, Type, Value};
use ferrocl_spmd::intrinsic_name;

use super::conversions::to_integer;

/// OpenCL has these under the same names.
const MATH: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow ldexp round";
/// These are written with others.
const COMPOSED: &str = "powi sincos modf lround llround lrint llrint";
/// Every back end has these. A name that ends in a dot stands for a family.
const NATIVE: &str = "sqrt fabs fma fmuladd copysign floor ceil trunc rint nearbyint roundeven frexp canonicalize \
    minnum maxnum minimum maximum minimumnum maximumnum is.fpclass arithmetic.fence fptosi.sat fptoui.sat \
    abs smin smax umin umax scmp ucmp ctlz cttz ctpop bswap bitreverse fshl fshr sadd. uadd. ssub. usub. smul. umul. \
    vector.reduce. memcpy memcpy.inline memmove memset memset.inline ptrmask prefetch objectsize is.constant \
    assume expect expect.with.probability lifetime. invariant. launder.invariant.group strip.invariant.group \
    annotation var.annotation ptr.annotation dbg. experimental.noalias.scope.decl sideeffect donothing \
    trap debugtrap";

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|entry| name == entry || (entry.ends_with('.') && name.starts_with(entry)))
}

/// Whether every target can make code for an intrinsic, which is named without `llvm.` and its types.
pub fn is_supported(name: &str) -> bool {
    [MATH, COMPOSED, NATIVE].into_iter().any(|list| is_listed(list, name))
}

pub fn call_built_ins(module: Module) {
    module.instructions().for_each(call_built_in);
}

fn call_built_in(at: Value) {
    let name = if at.is(Opcode::LLVMFRem) { Some("fmod".to_owned()) } else { intrinsic_name(at) };
    let Some(name) = name else { return };
    let builder = Builder::before(at);
    let pair = |first, second| builder.with_member(builder.with_member(at.ty().poison(), first, 0), second, 1);
    let result = match &*name {
        "fmod" => call(&builder, "fmod", &[at.operand(0), at.operand(1)]),
        "powi" => call(&builder, "pown", &at.arguments()),
        "sincos" => pair(call(&builder, "sin", &at.arguments()), call(&builder, "cos", &at.arguments())),
        "modf" => {
            let (number, whole) = (at.operand(0), builder.math("llvm.trunc", &[at.operand(0)]));
            // Infinity less itself would be NaN.
            let is_whole = builder.compare_floats(FloatPredicate::LLVMRealOEQ, number, whole);
            let rest = builder.select(is_whole, number.ty().zero(), builder.binary(Opcode::LLVMFSub, number, whole));
            pair(builder.math("llvm.copysign", &[rest, number]), whole)
        }
        "lround" | "llround" => to_integer(&builder, call(&builder, "round", &at.arguments()), at.ty(), true),
        "lrint" | "llrint" => to_integer(&builder, builder.math("llvm.roundeven", &at.arguments()), at.ty(), true),
        name if is_listed(MATH, name) => call(&builder, name, &at.arguments()),
        _ => return,
    };
    at.replace_and_erase(result);
}

/// Calls a built-in function that gives the type of its first argument, once for each component.
fn call(builder: &Builder, name: &str, arguments: &[Value]) -> Value {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty().scalar()).collect();
    let symbol = format!("_Z{}{name}{}", name.len(), types.iter().map(|&ty| mangled(ty)).collect::<String>());
    let (function, ty) = (builder.module().declare(&symbol, types[0].function(&types)), arguments[0].ty());
    if !ty.is_vector() {
        return builder.call(function, arguments);
    }
    let mut result = ty.poison();
    for index in 0..ty.length() as u32 {
        let component = |&value: &Value| if value.ty().is_vector() { builder.lane(value, index) } else { value };
        let components: Vec<_> = arguments.iter().map(component).collect();
        result = builder.with_lane(result, builder.call(function, &components), index);
    }
    result
}

fn mangled(ty: Type) -> &'static str {
    match (ty.is_float(), ty.bits()) {
        (true, 16) => "Dh",
        (true, 32) => "f",
        (true, _) => "d",
        (false, _) => "i",
    }
}
