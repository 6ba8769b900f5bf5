//! NVIDIA's approximate instructions.

use ferrocl_llvm::{Builder, Value};

use crate::gpu::approximate::Approximation;

pub fn write(builder: &Builder, operation: Approximation, flushes: bool, operands: &[Value]) -> Value {
    let mode = if flushes { ".ftz" } else { "" };
    let name = match operation {
        Approximation::Divide => return builder.intrinsic(&format!("llvm.nvvm.div.full{mode}"), &[], operands),
        Approximation::Exp2 => return builder.math(&format!("llvm.nvvm.ex2.approx{mode}"), operands),
        Approximation::RoughDivide => "div",
        Approximation::Sqrt => "sqrt",
        Approximation::Rsqrt => "rsqrt",
        Approximation::Log2 => "lg2",
        Approximation::Sin => "sin",
        Approximation::Cos => "cos",
    };
    builder.intrinsic(&format!("llvm.nvvm.{name}.approx{mode}.f"), &[], operands)
}

pub fn is_approximation(name: &str) -> bool {
    name.starts_with("llvm.nvvm.") && (name.contains(".approx") || name.contains(".div."))
}
