//! Parallel code generation: shares a large module's functions among threads, each of which makes an object file.
//!
//! Code generation is two thirds of a full compile, and a launch that waits for it leaves the cores idle. A kernel has
//! a function for each form, and a long one for each of its [pieces](super::outline). LLVM's contexts are not for
//! several threads, so each reads its own copy of the module, and drops the bodies that are not its own.

use std::cmp::Reverse;
use std::panic::resume_unwind;
use std::thread;

use ferrocl_llvm::{Linkage, Machine, Module, Output, OwnedContext, Value};

const MOST_THREADS: usize = 4;
/// In instructions. A thread would not gain the time that it takes to start and to read the module.
const SMALLEST_PART: usize = 200;
/// The longest function stays on the first thread, whose stack is far larger.
const STACK_BYTES: usize = 64 << 20;

/// Functions by name.
#[derive(Clone, Default)]
struct Part {
    functions: Vec<String>,
    instructions: usize,
}

/// Gives one object file or several. `new_machine` makes one like `machine`.
pub fn emit(
    module: Module,
    machine: &Machine,
    new_machine: &(dyn Fn() -> Machine + Sync),
) -> Result<Vec<Vec<u8>>, String> {
    let sizes: Vec<_> = module.defined_functions().map(|function| (function, function.instructions().len())).collect();
    let longest = sizes.iter().map(|&(_, size)| size).max().unwrap_or_default();
    let rest = sizes.iter().map(|&(_, size)| size).sum::<usize>() - longest;
    let threads = match rest / SMALLEST_PART {
        0 => 1,
        others => thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(1 + others),
    };
    if threads == 1 {
        return Ok(vec![machine.emit(module, Output::LLVMObjectFile)?]);
    }
    share_symbols(module);
    let (parts, bitcode) = (divide(sizes, threads), module.bitcode());
    let emit_copy = |part: &Part| {
        let context = OwnedContext::default();
        let copy = context.parse(&bitcode)?;
        // The first part defines them.
        for variable in copy.variables().into_iter().filter(|variable| !variable.is_declaration()) {
            variable.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
        }
        emit_part(copy, part, &new_machine())
    };
    thread::scope(|scope| {
        let start =
            |part| (part, thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || emit_copy(part)));
        let others: Vec<_> = parts[1..].iter().map(start).collect();
        let mut objects = vec![emit_part(module, &parts[0], machine)?];
        for (part, started) in others {
            objects.push(match started {
                Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic))?,
                Err(_) => emit_copy(part)?,
            });
        }
        Ok(objects)
    })
}

fn share_symbols(module: Module) {
    let is_own =
        |global: &Value| matches!(global.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage);
    for global in module.functions().into_iter().chain(module.variables()).filter(is_own) {
        // No name may then be taken for one of the C library's, or for a label.
        global.set_name(&format!("ferrocl.{}", global.name()));
        global.share_within_library();
    }
}

/// Each function, from the longest down, goes to the part that has least so far.
fn divide(mut sizes: Vec<(Value, usize)>, count: usize) -> Vec<Part> {
    let mut parts = vec![Part::default(); count];
    sizes.sort_by_key(|&(_, size)| Reverse(size));
    for (function, size) in sizes {
        let part = parts.iter_mut().min_by_key(|part| part.instructions).expect("there is a part");
        part.functions.push(function.name());
        part.instructions += size;
    }
    parts.retain(|part| part.instructions > 0);
    parts
}

fn emit_part(module: Module, part: &Part, machine: &Machine) -> Result<Vec<u8>, String> {
    for function in module.defined_functions().filter(|function| !part.functions.contains(&function.name())) {
        function.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
    }
    module.optimize("elim-avail-extern");
    machine.emit(module, Output::LLVMObjectFile)
}
