//! Makes the version of a kernel that a debugger gets: unoptimized, one work-item at a time, with all variables in view.
//!
//! The vectorizer still makes the loop over work-items, so barriers, waits and sub-groups mean what they always do. It
//! knows nothing of variables, and needs to know nothing:
//!
//! 1. [`inline`] flattens the kernel, and leaves the program's own code as Clang wrote it.
//! 2. [`gather_variables`] moves all variables into one private block, the *frame*, which starts with the work-item's
//!    ids. Each basic block shows the frame's address in a call.
//! 3. The vectorizer gives each work-item its own frame, as for any private array.
//! 4. [`describe_group`] turns those calls into stores to one pointer on the stack, and describes each variable as an
//!    offset from that pointer.
//!
//! `native/debug.cpp` has the parts that need LLVM's C++ interface.

use std::collections::HashMap;

use ferrocl_llvm::{Builder, Machine, Module, Opcode, Value};
use ferrocl_spmd::debugging::{boundary, show_frame};
use ferrocl_spmd::primitive::Primitive;

use super::item::Item;
use super::{long_kernels, optimize, shared_calls};
use crate::middle::inline;
use crate::native;
use crate::portable::{KERNEL_BODY, LOCAL};

/// The file that stands for the loop over work-items, for those who step out of a kernel. `native/debug.cpp` names its
/// lines.
pub const LOOP_FILE: (&str, &str) = (
    "work-group",
    "// Ferrocl runs the work-items of a group one after another, from barrier to barrier.\n\
    for each work-item:\n    run the kernel up to its next barrier, or its end\n",
);

/// The primitives that fill the start of the frame, in the order of the fields of `work_item`.
const WORK_ITEM_FIELDS: [&str; 5] = ["global_id", "local_id", "group_id", "global_size", "local_size"];

/// Whether the program has written a function, and not the compiler or the library of built-in functions.
pub fn has_lines(function: Value) -> bool {
    function.instructions().into_iter().any(|at| at.line() != 0)
}

/// Calls stay only where their copies would make the kernel huge.
pub fn inline(item: &Item, machine: &Machine) {
    let module = item.function.module();
    // The kernel's body is to be the outermost function that has lines, and Clang's stub for it would be a second frame.
    item.function.remove_subprogram();
    let callees = |function: Value| function.instructions().into_iter().filter_map(Value::callee);
    for stub in callees(item.function).filter(|&it| callees(it).any(|body| body.name().contains(KERNEL_BODY))) {
        native::strip_debug_info(stub);
    }
    describe_local_variables(module);
    // A built-in function may name primitives that the target lacks, behind a constant condition.
    simplify_foreign_code(module, machine);
    long_kernels::keep_calls_of(item.function);
    inline::force_into(item.function, |function| shared_calls::is_marked(function) || long_kernels::is_kept(function));
    machine.optimize(module, "always-inline,globaldce");
}

fn describe_local_variables(module: Module) {
    for variable in module.variables().into_iter().filter(|variable| variable.ty().address_space() == LOCAL) {
        native::expand_constant_users(&[variable]);
        // Only the kernel that declares it can name it.
        if let Some(user) = variable.users().into_iter().find(|user| user.is_instruction()) {
            native::describe_as_local(variable, variable, user.block().function().entry().after_phis());
        }
    }
}

fn simplify_foreign_code(module: Module, machine: &Machine) {
    for function in module.defined_functions().filter(|&function| !has_lines(function)) {
        machine.optimize_function(function, optimize::QUICK_GROUP);
    }
}

/// The item function must still call its primitives.
pub fn gather_variables(item: Value) {
    let (module, context) = (item.module(), item.context());
    let frame = native::gather_variables(item);
    let show_before = |at: Value| {
        let builder = Builder::before(at);
        builder.locate_at(frame);
        builder.call(show_frame(module), &[frame]);
    };
    // Another work-item may have run before any block, since a loop's header may get a yield.
    item.blocks().into_iter().skip(1).for_each(|block| show_before(block.after_phis()));
    let meets_others = |at: &Value| Primitive::of(*at).is_some_and(|primitive| !primitive.is_pure());
    item.instructions().into_iter().filter(meets_others).filter_map(Value::next).for_each(show_before);

    let first = frame.next().expect("a block ends in a terminator");
    show_before(first);
    let builder = Builder::before(first);
    builder.locate_at(frame);
    let fields = WORK_ITEM_FIELDS.iter().flat_map(|name| (0..3).map(move |dimension| (name, dimension)));
    for (index, (name, dimension)) in (0..).zip(fields) {
        let primitive = module.declare(&format!("__ferrocl_{name}"), context.int(64).function(&[context.int(32)]));
        builder.store(builder.call(primitive, &[context.i32(dimension)]), builder.offset_by(frame, 8 * index));
    }
}

pub fn describe_group(module: Module, machine: &Machine) {
    let (boundary, show_frame) = (boundary(module), show_frame(module));
    let Some(call) = boundary.users().into_iter().find(|user| user.is(Opcode::LLVMCall)) else { return };
    let group = call.block().function();
    // What is left on the stack is the vectorizer's own, and has no lines that a debugger should stop at.
    group.optimize("mem2reg");
    keep_calls_contiguous(group, [boundary, show_frame]);
    native::describe_group(group, boundary, show_frame, LOOP_FILE.0);
    simplify_foreign_code(module, machine);
}

/// The vectorizer puts the blocks that it adds at the function's end. gdb would take a jump there for a new call of the
/// inlined function, and `next` would pass over the rest of it. So each goes after its last earlier predecessor.
fn keep_calls_contiguous(group: Value, markers: [Value; 2]) {
    let blocks = group.blocks();
    let places: HashMap<_, _> = blocks.iter().zip(0..).collect();
    let is_marker = |at: Value| at.callee().is_some_and(|callee| markers.contains(&callee));
    for block in blocks.iter().filter(|block| !block.instructions().into_iter().any(is_marker)) {
        let earlier = block.predecessors().into_iter().filter(|from| places[from] < places[block]);
        if let Some(last) = earlier.max_by_key(|from| places[from]) {
            block.move_after(last);
        }
    }
}
