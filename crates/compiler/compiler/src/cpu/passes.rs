//! LLVM's passes, before and after vectorizing.
//!
//! Those before leave out what would hide the structure of the code from the vectorizer: they widen no induction
//! variable, thread no jump and sink nothing into a common successor but two stores to one address.

use ferrocl_abi::program::Kernel;
use ferrocl_llvm::{Block, Machine, Module, Opcode, Output, Place, Value, set_options};
use ferrocl_spmd::primitive::Primitive;

use super::item::Item;
use super::{add_attributes, alone, defined_functions, masked_loads, pieces, sharing};
use crate::native;

pub const FLATTEN: &str = "cgscc(inline<only-mandatory>,function(sroa,early-cse,simplifycfg)),globaldce";
pub const FOLD: &str = "instsimplify,simplifycfg,adce";

const ITEM: &str = "instcombine<no-verify-fixpoint>,sroa,simplifycfg,\
    loop-mssa(loop-rotate,licm<allowspeculation>),instcombine<no-verify-fixpoint>,\
    loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound;no-profile-peeling>,sroa,simplifycfg,\
    mldst-motion<split-footer-bb>,gvn<no-pre;no-load-pre>,sccp,instcombine<no-verify-fixpoint>,sroa,loop-mssa(licm<allowspeculation>),dse,adce,simplifycfg";

const QUICK_GROUP: &str = "function(lower-expect,sroa,early-cse,simplifycfg,adce)";
const GROUP: &str = "function(lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,\
    jump-threading,simplifycfg,loop-mssa(licm<allowspeculation>),early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,adce,simplifycfg),deadargelim,function(adce)";

/// The property of a function whose work-items run one at a time.
pub const SCALAR: &str = "ferrocl-scalar";
const SCALAR_LOOPS: &str = "loop-mssa(loop-rotate,licm<allowspeculation>),loop(indvars),gvn";
const SCALAR_VECTORS: &str =
    "instcombine<no-verify-fixpoint>,slp-vectorizer,instcombine<no-verify-fixpoint>,simplifycfg";

/// Leaves as calls only the long built-in functions, which are pure, and those that [`alone`] has kept.
pub fn inline_all(module: Module, item: Value, kernel: &Kernel) {
    for function in defined_functions(module) {
        describe_target(function, kernel);
        if function != item && !is_rare_path(function) && !sharing::is_marked(function) && !alone::is_kept(function) {
            force_inlining(function);
        }
    }
}

pub fn is_rare_path(function: Value) -> bool {
    function.has_attribute(Place::Function, "noinline")
        && function.attribute_value(Place::Function, "memory") == Some(0)
        && function.name().starts_with("__clc_")
}

pub fn force_inlining(function: Value) {
    for holder in function.users().into_iter().filter(|user| user.callee().is_some()).chain([function]) {
        holder.remove_attribute(Place::Function, "noinline");
        // Inlining would promise that barriers leave such memory alone.
        (0..function.parameters().len() as u32)
            .for_each(|index| holder.remove_attribute(Place::Parameter(index), "noalias"));
    }
    function.remove_attribute(Place::Function, "optnone");
    function.add_attribute(Place::Function, "alwaysinline", 0);
}

fn describe_target(function: Value, kernel: &Kernel) {
    for property in ["target-cpu", "target-features", "min-legal-vector-width", "frame-pointer", "denormal-fp-math-f32"]
    {
        function.remove_property(property);
    }
    function.set_property("prefer-vector-width", "512");
    if kernel.flushes_denormals {
        function.set_property("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        // The processor flushes doubles and not halves, but LLVM has one mode for both. In this one it folds neither.
        function.set_property("denormal-fp-math", "dynamic,dynamic");
    }
}

pub fn improve_item(item: &Item, unaliased: &[u32], machine: &Machine) {
    let meets_others = |at: Value| Primitive::of(at).is_some_and(|primitive| !primitive.is_pure()) || at.is_atomic();
    if !item.function.instructions().into_iter().any(meets_others) {
        unaliased.iter().for_each(|&index| add_attributes(item.function, index, &[("noalias", 0)]));
    }
    optimize_scalar(item.function, machine);
}

pub fn optimize_scalar(function: Value, machine: &Machine) {
    pieces::optimize_function(function, ITEM, machine);
}

pub fn finish(module: Module, entry: Value, kernel: &Kernel, machine: &Machine, is_thorough: bool) {
    machine.optimize(module, "globaldce");
    for function in defined_functions(module) {
        describe_target(function, kernel);
        function.add_attribute(Place::Function, "uwtable", 2);
        // A large frame must not jump over the page that guards the stack.
        function.set_property("probe-stack", "inline-asm");
        pieces::split(function);
    }
    entry.add_attribute(Place::Function, "nounwind", 0);
    masked_loads::pin(module);
    machine.optimize(module, if is_thorough { GROUP } else { QUICK_GROUP });
    let is_scalar = |&function: &Value| function.property(SCALAR).is_some() && !pieces::is_piece(function);
    for function in defined_functions(module).filter(|function| is_thorough && is_scalar(function)) {
        machine.optimize_function(function, SCALAR_LOOPS);
        native::keep_wrapping_loops_scalar(function);
        // Where gathers pay, the kernel has a form with gangs.
        function.set_property("target-features", "+prefer-no-gather,+prefer-no-scatter");
        machine.optimize_function(function, "loop-vectorize");
        masked_loads::pin(module);
        machine.optimize_function(function, SCALAR_VECTORS);
        function.remove_property("target-features");
    }
    masked_loads::release(module);
}

/// Reins in the passes whose time grows with the square of a function's size, or of the stores in a block.
pub fn emit(module: Module, machine: &Machine, output: Output) -> Result<Vec<u8>, String> {
    const MOST_BLOCKS: usize = 600;
    const MOST_STORES: usize = 96;
    let is_long = defined_functions(module).any(|function| function.blocks().len() > MOST_BLOCKS);
    let stores_in = |block: Block| block.instructions().iter().filter(|at| at.is(Opcode::LLVMStore)).count();
    let has_many_stores = defined_functions(module).flat_map(Value::blocks).any(|block| stores_in(block) > MOST_STORES);
    set_options(&[c"-dag-maps-huge-region=100"]);
    if is_long {
        set_options(&[c"-disable-lsr=true"]);
    }
    if has_many_stores {
        set_options(&[c"-combiner-store-merging=false", c"-combiner-tokenfactor-inline-limit=16"]);
    }
    let bytes = machine.emit(module, output);
    set_options(&[c"-disable-lsr=false", c"-combiner-store-merging=true", c"-combiner-tokenfactor-inline-limit=2048"]);
    bytes
}
