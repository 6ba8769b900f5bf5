//! What all targets share: from a program's portable IR to one kernel, with its built-in functions.
//!
//! [`run`] holds the passes that need to know nothing of the target. The others here, such as [`inline`],
//! [`specialize`] and most of [`prepare`], take what they need as data, and each back end has them in its own list.

mod blocks;
pub mod builtins;
mod check;
pub mod inline;
pub mod members;
pub mod prepare;
pub mod primitives;
mod printf;
pub mod ptx;
pub mod specializable;
pub mod specialize;

use ferrocl_abi::code::Version;
use ferrocl_abi::dialect::Features;
use ferrocl_abi::message::Generate;
use ferrocl_abi::program::{Kernel, Program};
use ferrocl_llvm::pipeline::{self, Pass};
use ferrocl_llvm::{Builder, Context, Linkage, Module, Opcode, Value};
use ferrocl_spmd::{Reach, provenance};

use crate::native;
use crate::portable::{C_CONVENTION, SAMPLER_CONSTANT};

fn passes<'a>() -> [Pass<Unit<'a>>; 8] {
    [
        Pass::new("number-blocks", |unit| blocks::number(unit.module, &unit.program.kernels, unit.kernel)),
        Pass::new("fold-samplers", |unit| fold_samplers(unit.module)),
        Pass::new("pack-printf", |unit| printf::pack_calls(unit.module)),
        // The built-in functions are written to need none of these three.
        Pass::new("replace-math-intrinsics", |unit| prepare::library::call_built_ins(unit.module)),
        Pass::new("settle-conversions", |unit| prepare::conversions::settle(unit.module)),
        Pass::new("allow-overflow", |unit| prepare::overflow::allow(unit.module)),
        Pass::fallible("link-built-ins", |unit| unit.link_built_ins()),
        Pass::fallible("instrument", |unit: &mut Unit| check::instrument(unit.function(), unit.kernel, unit.program))
            .when(|unit| unit.version.checked),
    ]
}

/// One version of one kernel on its way through the passes.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub module: Module,
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub version: &'a Version,
    /// Whether the built-in functions for other types may compute in `double`.
    has_double: bool,
}

pub fn run(context: Context, request: &Generate) -> Result<Unit<'_>, String> {
    let kernel = request.program.kernels.iter().find(|kernel| kernel.name == request.kernel);
    let kernel = kernel.ok_or_else(|| format!("the program has no kernel `{}`", request.kernel))?;
    pipeline::begin(&kernel.name);
    let module = load(context, &request.program.ir, kernel)?;
    if module.has_line_tables() && !request.version.shows_variables() {
        native::drop_variable_records(module);
    }
    let has_double = request.target.features().contains(Features::FP64);
    let mut unit = Unit { module, program: &request.program, kernel, version: &request.version, has_double };
    pipeline::run_all(&passes(), module, &mut unit)?;
    Ok(unit)
}

/// Reads only what the kernel reaches.
pub fn load(context: Context, ir: &[u8], kernel: &Kernel) -> Result<Module, String> {
    let program = context.parse_lazily(ir)?;
    let missing = || format!("the program's code lacks the kernel `{}`", kernel.name);
    let module = context.module(&kernel.name);
    module.add_function(&kernel.name, program.function(&kernel.name).ok_or_else(missing)?.content_type());
    native::link_needed(module, program)?;
    Ok(module)
}

impl Unit<'_> {
    /// The kernel's own function, until a back end has wrapped it.
    pub fn function(&self) -> Value {
        self.module.function(&self.kernel.name).expect("the kernel was loaded")
    }

    /// Links the built-in functions that are missing. Leaves the kernel as the only visible definition, and gives all
    /// functions the C calling convention.
    pub fn link_built_ins(&self) -> Result<(), String> {
        self.link_built_ins_into(self.function())
    }

    /// The same, once a back end has wrapped the kernel in a function of its own.
    pub fn link_built_ins_into(&self, kernel: Value) -> Result<(), String> {
        builtins::link(self.module)?;
        for call in primitives::calls(self.module, "has_double") {
            call.replace_and_erase(call.ty().constant(self.has_double.into()));
        }
        for function in self.module.functions() {
            function.set_calling_convention(C_CONVENTION);
            for call in function.users().into_iter().filter(|user| user.is(Opcode::LLVMCall)) {
                call.set_calling_convention(C_CONVENTION);
            }
        }
        for global in self.module.functions().into_iter().chain(self.module.variables()) {
            if global != kernel && !global.is_declaration() {
                global.set_linkage(Linkage::LLVMInternalLinkage);
            }
        }
        Ok(())
    }

    /// Whether no access of `function`, into which the kernel has been inlined, reaches the buffer of one argument
    /// through anything else.
    pub fn has_disjoint_buffers(&self, function: Value) -> bool {
        self.version.facts.disjoint && provenance::traces_pointers(function, Reach::Buffers)
    }
}

/// A sampler is its flags.
fn fold_samplers(module: Module) {
    for call in module.calls(SAMPLER_CONSTANT) {
        let builder = Builder::before(call);
        let flags = builder.resize(call.operand(0), module.context().int(64), false);
        call.replace_and_erase(builder.reinterpret(flags, call.ty()));
    }
}
