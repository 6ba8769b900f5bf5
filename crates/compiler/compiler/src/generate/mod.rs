//! Makes code for one kernel: the steps that all targets share, and then the target's own.

mod blocks;
mod builtins;
mod printf;

use ferrocl_abi::code::Code;
use ferrocl_abi::message::Generate;
use ferrocl_abi::program::Kernel;
use ferrocl_abi::target::Target;
use ferrocl_llvm::{Builder, Context, Linkage, Module, Opcode, Value, pipeline};

pub use self::builtins::BY_COMPONENTS;
use crate::portable::{C_CONVENTION, VARIABLES};
use crate::{native, prepare};

const SAMPLER_CONSTANT: &str = "__translate_sampler_initializer";

/// Whether a function that the program only declares gets a meaning here.
pub fn is_provided(function: Value) -> bool {
    let name = function.name();
    if function.is_intrinsic() {
        return prepare::is_supported(&ferrocl_spmd::base_name(function));
    }
    ["printf", SAMPLER_CONSTANT, VARIABLES].contains(&&*name) || builtins::has(function)
}

pub fn generate(context: Context, request: &Generate) -> Result<Code, String> {
    let kernel = request.program.kernels.iter().find(|kernel| kernel.name == request.kernel);
    let kernel = kernel.ok_or_else(|| format!("the program has no kernel `{}`", request.kernel))?;
    pipeline::begin(&kernel.name);
    let module = load(context, &request.program.ir, kernel)?;
    blocks::number(module, &request.program.kernels, kernel);
    fold_samplers(module);
    printf::pack_calls(module);
    prepare::program(module);
    let function = complete(module, kernel)?;
    if request.version.checked {
        crate::check::instrument(function, kernel, &request.program)?;
    }
    match request.target {
        Target::Nvidia { compute_capability } => crate::nvidia::generate(module, kernel, request, compute_capability),
        Target::Cpu(processor) => crate::cpu::generate(function, kernel, request, processor),
    }
}

/// Links the built-in functions that are missing, and gives the kernel.
pub fn complete(module: Module, kernel: &Kernel) -> Result<Value, String> {
    builtins::link(module)?;
    isolate(module, kernel)
}

/// Reads only what the kernel reaches.
fn load(context: Context, ir: &[u8], kernel: &Kernel) -> Result<Module, String> {
    let program = context.parse_lazily(ir)?;
    let module = context.module(&kernel.name);
    module.add_function(&kernel.name, find(program, kernel)?.content_type());
    native::link_needed(module, program)?;
    Ok(module)
}

fn find(module: Module, kernel: &Kernel) -> Result<Value, String> {
    module.function(&kernel.name).ok_or_else(|| format!("the program's code lacks the kernel `{}`", kernel.name))
}

/// A sampler is its flags.
fn fold_samplers(module: Module) {
    for call in module.calls(SAMPLER_CONSTANT) {
        let builder = Builder::before(call);
        let flags = builder.resize(call.operand(0), module.context().int(64), false);
        call.replace_and_erase(builder.reinterpret(flags, call.ty()));
    }
}

/// Leaves the kernel as the only visible definition, and gives all functions the C calling convention.
fn isolate(module: Module, kernel: &Kernel) -> Result<Value, String> {
    let kernel = find(module, kernel)?;
    for function in module.functions() {
        function.set_calling_convention(C_CONVENTION);
        for call in function.users().into_iter().filter(|user| user.is(Opcode::LLVMCall)) {
            call.set_calling_convention(C_CONVENTION);
        }
    }
    for global in module.functions().into_iter().chain(module.variables()) {
        if global != kernel && !global.is_declaration() {
            global.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
    Ok(kernel)
}
