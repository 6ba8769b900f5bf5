//! The conventions of portable IR. Program binaries store it, so they never change.

use std::collections::HashSet;

use ferrocl_llvm::sys::LLVMCallConv;
use ferrocl_llvm::{Module, Value};

pub const PRIVATE: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const CONSTANT: u32 = 2;
pub const LOCAL: u32 = 3;

pub const C_CONVENTION: u32 = LLVMCallConv::LLVMCCallConv as u32;
pub const KERNEL_CONVENTION: u32 = LLVMCallConv::LLVMSPIRKERNELCallConv as u32;

/// Properties of a kernel.
pub const HIDDEN: &str = "ferrocl-hidden";
pub const UNIFORM_GROUPS: &str = "ferrocl-uniform-groups";
pub const FLUSHES_DENORMALS: &str = "ferrocl-flushes-denormals";
/// The most registers for a thread of an NVIDIA GPU.
pub const REGISTER_LIMIT: &str = "ferrocl-register-limit";

/// A property of each call of inline assembly that is PTX: its file and line.
pub const PTX: &str = "ferrocl-ptx";

/// A flag of a module that was built with `-g`.
pub const DESCRIBES_VARIABLES: &str = "ferrocl.describes-variables";

/// Clang moves the body of a kernel into a function whose name has this.
pub const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

/// Returns the address of the block of program-scope variables.
pub const VARIABLES: &str = "__ferrocl_variables";

/// Makes a sampler of its flags.
pub const SAMPLER_CONSTANT: &str = "__translate_sampler_initializer";

pub fn kernels(module: Module) -> Vec<Value> {
    let is_kernel = |function: &Value| function.calling_convention() == KERNEL_CONVENTION && !function.is_declaration();
    module.functions().into_iter().filter(is_kernel).collect()
}

/// The functions and variables that a function's instructions or a variable's initializer name, each once.
pub fn references(global: Value) -> Vec<Value> {
    let mut pending: Vec<_> = if global.is_function() {
        global.instructions().into_iter().flat_map(Value::operands).filter(|operand| operand.is_constant()).collect()
    } else {
        global.initializer().into_iter().collect()
    };
    pending.reverse();
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    while let Some(constant) = pending.pop() {
        if constant.is_function() || constant.is_variable() {
            found.extend(seen.insert(constant).then_some(constant));
        } else if constant.operand_count() > 0 && seen.insert(constant) {
            pending.extend(constant.operands().filter(|operand| operand.is_constant()));
        }
    }
    found
}
