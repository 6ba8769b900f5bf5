//! NVIDIA's approximate instructions.

use ferrocl_llvm::{Builder, Module, Value};

use crate::gpu::approximate::{Approximation, call_by_components, single_built_in};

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

/// Calls the forms in `cl/nvidia/exp.cl`, which are half as long as the portable ones.
pub fn replace_exponentials(module: Module) {
    for at in module.instructions() {
        if let Some(name) = single_built_in(at).filter(|name| ["exp", "exp2", "exp10"].contains(&name.as_str())) {
            call_by_components(at, &format!("__nvidia_{name}"));
        }
    }
}

pub fn is_approximation(name: &str) -> bool {
    name.starts_with("llvm.nvvm.") && (name.contains(".approx") || name.contains(".div."))
}
