//! Drops the kernels that reach a function which the SPIR-V reader could not translate for the device.

use std::collections::HashMap;

use ferrocl_abi::program::{Program, Refusal};
use ferrocl_llvm::{Linkage, Module, Value};
use ferrocl_spirv::REFUSAL;

use crate::portable::{self, HIDDEN};

/// Fails if the program's constructors or destructors reach one.
pub fn remove_kernels(module: Module) -> Result<Vec<Refusal>, String> {
    let causes = causes(module);
    let mut refusals = Vec::new();
    for kernel in portable::kernels(module) {
        let Some(cause) = causes.get(&kernel).cloned() else { continue };
        if kernel.property(HIDDEN).is_none() {
            refusals.push(Refusal { kernel: kernel.name(), cause });
        } else if !kernel.is_used() {
            return Err(cause);
        }
        kernel.set_linkage(Linkage::LLVMInternalLinkage);
    }
    if !causes.is_empty() {
        module.optimize("globaldce");
    }
    Ok(refusals)
}

/// For each function and variable that reaches such a function.
fn causes(module: Module) -> HashMap<Value, String> {
    let refused = |function: Value| Some((function, function.property(REFUSAL)?));
    let mut pending: Vec<_> = module.defined_functions().filter_map(refused).collect();
    let mut causes = HashMap::new();
    while let Some((value, cause)) = pending.pop() {
        if causes.contains_key(&value) {
            continue;
        }
        let holder = |user: Value| if user.is_instruction() { user.block().function() } else { user };
        pending.extend(value.users().into_iter().map(|user| (holder(user), cause.clone())));
        causes.insert(value, cause);
    }
    causes
}

/// The lines for the build log.
pub fn warnings(program: &Program) -> String {
    let line =
        |Refusal { kernel, cause }: &Refusal| format!("warning: the kernel `{kernel}` cannot be created: {cause}\n");
    program.refusals.iter().map(line).collect()
}
