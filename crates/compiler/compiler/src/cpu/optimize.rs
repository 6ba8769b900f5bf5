//! LLVM's own passes, before and after vectorizing.
//!
//! Those before leave out what would hide the structure of the code from the vectorizer: they widen no induction
//! variable, thread no jump and sink nothing into a common successor but two stores to one address.

use ferrocl_abi::code::Tier;
use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Block, Machine, Module, Opcode, Place, Value, pipeline, set_options};
use ferrocl_spmd::primitive::Primitive;

use super::item::Item;
use super::{arch, long_kernels, masked_loads, outline, shared_calls};
use crate::middle::inline;
use crate::native;

const FLATTEN: &str = "cgscc(inline<only-mandatory>,function(sroa,early-cse,simplifycfg)),globaldce";

const ITEM: &str = "instcombine<no-verify-fixpoint>,sroa,simplifycfg,\
    loop-mssa(loop-rotate,licm<allowspeculation>),instcombine<no-verify-fixpoint>,\
    loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound;no-profile-peeling>,sroa,simplifycfg,\
    mldst-motion<split-footer-bb>,gvn<no-pre;no-load-pre>,sccp,instcombine<no-verify-fixpoint>,sroa,\
    loop-mssa(licm<allowspeculation>),dse,adce,simplifycfg";

pub const QUICK_GROUP: &str = "function(lower-expect,sroa,early-cse,simplifycfg,adce)";
const GROUP: &str = "function(lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,\
    jump-threading,simplifycfg,loop-mssa(licm<allowspeculation>),early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,adce,simplifycfg),deadargelim,function(adce)";

/// The property of a function whose work-items run one at a time.
pub const SCALAR: &str = "ferrocl-scalar";
const SCALAR_LOOPS: &str = "loop-mssa(loop-rotate,licm<allowspeculation>),loop(indvars),gvn";
const SCALAR_VECTORS: &str =
    "instcombine<no-verify-fixpoint>,slp-vectorizer,instcombine<no-verify-fixpoint>,simplifycfg";

/// Leaves as calls only the long built-in functions, which are pure, and those that [`long_kernels`] has kept.
pub fn inline(item: &Item, machine: &Machine) {
    let module = item.function.module();
    inline::force_into(item.function, |function| shared_calls::is_marked(function) || long_kernels::is_kept(function));
    outline::optimize(module, FLATTEN, machine);
}

/// Removes what new constants have made dead.
pub fn fold(function: Value, machine: &Machine) {
    machine.optimize_function(function, "instsimplify,simplifycfg,adce");
}

pub fn item(item: &Item, unaliased: &[u32], machine: &Machine) {
    // To LLVM, `noalias` also means that no other work-item writes the memory meanwhile.
    let meets_others = |at: Value| Primitive::of(at).is_some_and(|primitive| !primitive.is_pure()) || at.is_atomic();
    if !item.function.instructions().into_iter().any(meets_others) {
        for &index in unaliased {
            item.function.add_attribute(Place::Parameter(index), "noalias", 0);
        }
    }
    scalar(item.function, machine);
}

pub fn scalar(function: Value, machine: &Machine) {
    outline::optimize_function(function, ITEM, machine);
}

/// Long functions stay in pieces from here on.
pub fn groups(module: Module, machine: &Machine, tier: Tier) {
    for function in module.defined_functions() {
        outline::split(function);
    }
    masked_loads::pin(module);
    machine.optimize(module, if tier == Tier::Full { GROUP } else { QUICK_GROUP });
    masked_loads::release(module);
}

/// Where work-items run one at a time, LLVM vectorizes the kernel's own loops.
pub fn scalar_loops(module: Module, machine: &Machine, level: CpuLevel) {
    let is_scalar = |&function: &Value| function.property(SCALAR).is_some() && !outline::is_piece(function);
    for function in module.defined_functions().filter(is_scalar) {
        machine.optimize_function(function, SCALAR_LOOPS);
        if pipeline::allows("keep-wrapping-loops-scalar") {
            native::keep_wrapping_loops_scalar(function);
        }
        // Where gathers pay, the kernel has a form with gangs.
        if let Some(features) = arch::features_without_gathers(level) {
            function.set_property("target-features", features);
        }
        machine.optimize_function(function, "loop-vectorize");
        masked_loads::pin(module);
        machine.optimize_function(function, SCALAR_VECTORS);
        masked_loads::release(module);
        function.remove_property("target-features");
    }
}

/// Reins in the code generator's passes whose time grows with the square of a function's size, or of the stores in a block.
pub fn with_limits<T>(module: Module, emit: impl FnOnce() -> T) -> T {
    const MOST_BLOCKS: usize = 600;
    const MOST_STORES: usize = 96;
    let stores_in = |block: Block| block.instructions().iter().filter(|at| at.is(Opcode::LLVMStore)).count();
    set_usual_options();
    if module.defined_functions().any(|function| function.blocks().len() > MOST_BLOCKS) {
        set_options(&[c"-disable-lsr=true"]);
    }
    if module.defined_functions().flat_map(Value::blocks).any(|block| stores_in(block) > MOST_STORES) {
        set_options(&[c"-combiner-store-merging=false", c"-combiner-tokenfactor-inline-limit=16"]);
    }
    let emitted = emit();
    set_options(&[c"-disable-lsr=false", c"-combiner-store-merging=true", c"-combiner-tokenfactor-inline-limit=2048"]);
    emitted
}

pub fn set_usual_options() {
    // Quick code would otherwise keep no value in a register from one block to the next.
    set_options(&[c"-dag-maps-huge-region=100", c"-optimize-regalloc=true"]);
}
