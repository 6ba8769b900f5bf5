//! Joins compiled programs, and finishes an executable: checks it, lays out its variables and describes its kernels.

mod arguments;
mod graph;
mod kernels;
mod lifetime;
mod ptx_probe;
pub mod refusals;
mod variables;

use ferrocl_abi::message::{Built, Cause, Failure, Link};
use ferrocl_abi::program::{DEBUG_MARK, Program, ProgramKind, Variables};
use ferrocl_llvm::{Context, Linkage, Module};

use self::graph::Graph;
use crate::front::compile;
use crate::front::options::Options;
use crate::{failure, portable};

pub fn link(context: Context, request: &Link) -> Result<Built, Failure> {
    let options = Options::for_linking(&request.options).map_err(|cause| failure(Cause::Options, &cause))?;
    let program = join(context, request, &options).map_err(|cause| failure(Cause::Program, &cause))?;
    Ok(Built { log: refusals::warnings(&program), program, files: Vec::new(), repeatable: true })
}

fn join(context: Context, request: &Link, options: &Options) -> Result<Program, String> {
    let joined = context.module("program");
    for input in &request.inputs {
        let module = context.parse(&input.ir)?;
        let input_options = || Options::for_linking(input.options.as_bytes()).unwrap_or_default();
        if input.kind == ProgramKind::Object || input_options().enable_link_options {
            compile::apply(module, options);
        }
        // LLVM drops the inline functions that no earlier input uses, though a later one may.
        for function in module.functions() {
            if function.linkage() == Linkage::LLVMLinkOnceODRLinkage {
                function.set_linkage(Linkage::LLVMWeakODRLinkage);
            }
        }
        joined.link(module)?;
    }
    if options.create_library {
        Ok(unfinished(joined, ProgramKind::Library, &request.options))
    } else {
        executable(joined, &request.options)
    }
}

/// An object or a library.
pub fn unfinished(module: Module, kind: ProgramKind, options: &[u8]) -> Program {
    let options = String::from_utf8_lossy(options).into_owned();
    let (kernels, refusals) = (Vec::new(), Vec::new());
    Program { kind, options, ir: module.bitcode(), kernels, variables: Variables::default(), refusals }
}

pub fn executable(module: Module, options: &[u8]) -> Result<Program, String> {
    let lifetime = lifetime::Kernels::gather(module);
    keep_only_kernels(module);
    let refusals = refusals::remove_kernels(module)?;
    let variables = variables::lay_out(module, lifetime)?;
    ptx_probe::add(module)?;
    let graph = Graph::checked(module)?;
    let kernels = kernels::describe(module, &graph)?;
    let mut program = Program { kernels, variables, refusals, ..unfinished(module, ProgramKind::Executable, options) };
    if module.has_flag(portable::DESCRIBES_VARIABLES) {
        program.options += &format!(" {DEBUG_MARK}");
    }
    Ok(program)
}

/// Variables stay even if they are unused, since a program may ask for their size.
fn keep_only_kernels(module: Module) {
    for function in module.defined_functions() {
        let is_kernel = function.calling_convention() == portable::KERNEL_CONVENTION;
        function.set_linkage(if is_kernel { Linkage::LLVMExternalLinkage } else { Linkage::LLVMInternalLinkage });
        function.leave_comdat();
    }
    for variable in module.variables().into_iter().filter(|variable| !variable.is_declaration()) {
        if variable.name().starts_with("llvm.") {
            variable.erase();
        } else if variable.description(ferrocl_spirv::HOST_ACCESS).is_some() {
            // Kernels need not use what the host does.
            if variable.linkage() == Linkage::LLVMInternalLinkage {
                variable.set_linkage(Linkage::LLVMWeakODRLinkage);
            }
        } else if variable.is_read_only() || variable.ty().address_space() != portable::GLOBAL {
            variable.set_linkage(Linkage::LLVMInternalLinkage);
            variable.leave_comdat();
        }
    }
    module.optimize("globaldce");
}
