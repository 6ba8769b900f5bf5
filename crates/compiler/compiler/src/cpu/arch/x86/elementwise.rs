//! The primitives that are one x86 instruction. They give the same bits in a scalar and in every vector.

use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Builder, Module, Place, Value};
use ferrocl_spmd::primitive::{ELEMENTWISE, declare_pure};

/// Each with the name of its instruction.
const PRIMITIVES: [(&str, &str); 7] = [
    ("rsqrt_estimate", "rsqrt14"),
    ("scale_f32", "scalef.f32"),
    ("scale_f64", "scalef.f64"),
    ("exponent_f32", "getexp.f32"),
    ("exponent_f64", "getexp.f64"),
    ("significand_f32", "getmant.f32"),
    ("significand_f64", "getmant.f64"),
];
/// For `vgetmant`: from one up to two, and NaN for what is negative.
const POSITIVE_FROM_ONE: i64 = 0b1100;
const CURRENT_ROUNDING: i64 = 4;

/// Those of `vrsqrt14ps` and of `rsqrtps`.
pub fn estimate_bits(level: CpuLevel) -> u32 {
    if level == CpuLevel::V4 { 14 } else { 11 }
}

/// Gives the primitives the names by which the vectorizer widens them.
pub fn declare(module: Module) {
    for (name, instruction) in PRIMITIVES {
        if let Some(old) = module.function(&format!("__ferrocl_{name}")) {
            old.replace_and_erase(declare_pure(module, &format!("{ELEMENTWISE}{instruction}"), old.content_type()));
        }
    }
}

/// Cuts vectors of any length into registers.
pub fn lower(module: Module, level: CpuLevel) {
    for function in module.functions() {
        let name = function.name();
        let Some(instruction) = name.strip_prefix(ELEMENTWISE).and_then(|rest| rest.split('.').next()) else {
            continue;
        };
        for call in function.users() {
            let (builder, ty) = (Builder::before(call), call.ty());
            let as_vector = |value: Value| if ty.is_vector() { value } else { builder.splat(value, 1) };
            let inputs: Vec<_> = call.arguments().into_iter().map(as_vector).collect();
            let (length, bits) = (inputs[0].ty().length() as i32, ty.scalar().bits() as i32);
            let lanes = (length * bits).clamp(128, 32 * level.lanes() as i32) / bits;
            let mut result = inputs[0];
            for start in (0..length).step_by(lanes as usize) {
                let own = start..start + lanes;
                let cut = |&input: &Value| builder.permute(input, own.clone().map(|lane| lane % length));
                let piece = in_register(&builder, instruction, inputs.iter().map(cut).collect(), level);
                let spread = builder.permute(piece, (0..length).map(|lane| lane % lanes));
                let choice = (0..length).map(|lane| if own.contains(&lane) { length + lane } else { lane });
                result = builder.shuffle(result, spread, choice);
            }
            call.replace_and_erase(if ty.is_vector() { result } else { builder.lane(result, 0) });
        }
    }
}

fn in_register(builder: &Builder, instruction: &str, mut operands: Vec<Value>, level: CpuLevel) -> Value {
    let (context, ty) = (builder.context(), operands[0].ty());
    let (lanes, is_single) = (ty.length() as u32, ty.scalar().bits() == 32);
    let (kind, bits) = (if is_single { "ps" } else { "pd" }, lanes * ty.scalar().bits());
    let unmasked = [ty.zero(), context.int(lanes.max(8)).constant(-1)];
    let name = match instruction {
        _ if level < CpuLevel::V4 => if bits == 256 { "avx.rsqrt.ps.256" } else { "sse.rsqrt.ps" }.into(),
        "rsqrt14" => {
            operands.extend(unmasked);
            format!("avx512.rsqrt14.ps.{bits}")
        }
        _ => {
            operands.extend((instruction == "getmant").then(|| context.i32(POSITIVE_FROM_ONE)));
            operands.extend(unmasked);
            operands.extend((bits == 512).then(|| context.i32(CURRENT_ROUNDING)));
            format!("avx512.mask.{instruction}.{kind}.{bits}")
        }
    };
    let intrinsic = builder.module().intrinsic(&format!("llvm.x86.{name}"), &[]);
    intrinsic.add_attribute(Place::Function, "speculatable", 0);
    builder.call(intrinsic, &operands)
}
