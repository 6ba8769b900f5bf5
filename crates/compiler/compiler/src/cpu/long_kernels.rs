//! Finds the kernels that are better run one work-item at a time: those too large to flatten and widen, and long ones
//! whose own vectors already fill the registers. They keep their vectors, and as many of their calls as it takes.

use std::collections::{HashMap, HashSet};

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Machine, Module, Opcode, Place, Value};
use ferrocl_spmd::applied;
use ferrocl_spmd::primitive::Primitive;
use ferrocl_spmd::target::CpuTarget;

use super::{components, optimize, outline, shared_calls, traps};
use crate::middle::inline::is_rare_path;
use crate::portable::{self, LOCAL, PRIVATE};

const KEPT: &str = "ferrocl-kept";
/// In scalar operations: a kernel with more takes too long to widen.
const HUGE: f64 = 50_000.0;
const LONG: f64 = 3_000.0;
/// A vector of this many elements leaves little to gain from more lanes.
const WIDE: u64 = 8;
/// Calls are kept until the copies come to fewer instructions than this.
const BUDGET: f64 = 12_000.0;
/// A call would cost more than it saves.
const SHORTEST_KEPT: f64 = 150.0;

/// A function, with all that it calls inlined. Counts can grow exponentially, so they are floats.
#[derive(Clone, Copy, Default)]
struct Size {
    instructions: f64,
    scalars: f64,
    /// Those of the scalars that are in wide vectors.
    wide: f64,
}

struct Node {
    function: Value,
    own: Size,
    /// One entry for each call that would be inlined. Each comes earlier in the list of nodes.
    callees: Vec<usize>,
    /// Whether it, and all that it calls, means the same outside the item function.
    can_be_kept: bool,
}

/// Gives the reason why the kernel runs one work-item at a time, if it does, and has then prepared its module for that.
pub fn choose(item: Value, target: &CpuTarget, machine: &Machine) -> Option<&'static str> {
    let module = item.module();
    let measure = || sizes(&call_graph(item), &[]).pop().unwrap_or_default();
    if measure().scalars < LONG || needs_gangs(module) {
        return None;
    }
    outline::optimize(module, "function(sroa,early-cse,simplifycfg,adce)", machine);
    let size = measure();
    let reason = if size.wide >= LONG.max(0.6 * size.scalars) {
        "its own vectors fill the registers"
    } else if size.scalars >= HUGE {
        "it is too large to vectorize"
    } else {
        return None;
    };
    applied::record(module, Optimization::LongKernel);
    keep_calls(&call_graph(item));
    components::widen_all(module, target, machine);
    Some(reason)
}

/// For a kernel that runs one work-item at a time in any case, unless it has sub-groups.
pub fn keep_calls_of(item: Value) {
    if !needs_gangs(item.module()) {
        keep_calls(&call_graph(item));
    }
}

fn needs_gangs(module: Module) -> bool {
    let mut primitives = module.functions().into_iter().filter_map(|function| Primitive::named(&function.name()));
    primitives.any(Primitive::needs_sub_groups)
}

pub fn is_kept(function: Value) -> bool {
    function.property(KEPT).is_some()
}

/// Optimizes the functions that stay calls.
pub fn optimize_callees(module: Module, machine: &Machine) {
    machine.optimize(module, "ipsccp");
    for function in module.defined_functions().filter(|&function| is_kept(function)) {
        optimize::scalar(function, machine);
    }
}

/// Callees come before their callers, and the root is last. Linking has refused recursion.
fn call_graph(root: Value) -> Vec<Node> {
    let (mut nodes, mut places) = (Vec::new(), HashMap::new());
    visit(root, &mut nodes, &mut places, &mut HashSet::new());
    nodes
}

fn visit(function: Value, nodes: &mut Vec<Node>, places: &mut HashMap<Value, usize>, entered: &mut HashSet<Value>) {
    entered.insert(function);
    let is_local = |global: &Value| global.is_variable() && global.ty().address_space() == LOCAL;
    let can_be_kept = !portable::references(function).iter().any(is_local);
    let mut node = Node { function, own: Size::default(), callees: Vec::new(), can_be_kept };
    for at in function.instructions() {
        node.own.instructions += 1.0;
        let scalars = scalars_of(at);
        node.own.scalars += scalars as f64;
        node.own.wide += if scalars >= WIDE { scalars as f64 } else { 0.0 };
        node.can_be_kept &= !concerns_the_group(at);
        let is_inlined =
            |&callee: &Value| !callee.is_declaration() && !is_rare_path(callee) && !shared_calls::is_marked(callee);
        let Some(callee) = at.callee().filter(is_inlined) else { continue };
        if !entered.contains(&callee) {
            visit(callee, nodes, places, entered);
        }
        if let Some(&place) = places.get(&callee) {
            node.can_be_kept &= nodes[place].can_be_kept;
            node.callees.push(place);
        }
    }
    if components::scalar_of(function).is_some() {
        node.own = Size::default();
    }
    places.insert(function, nodes.len());
    nodes.push(node);
}

fn scalars_of(at: Value) -> u64 {
    let moves_one = at.is(Opcode::LLVMInsertElement) || at.callee().is_some_and(|callee| !callee.is_declaration());
    let ty = if at.is(Opcode::LLVMStore) { at.operand(0).ty() } else { at.ty() };
    if ty.is_vector() && !moves_one { ty.length() } else { 1 }
}

/// Primitives get their meaning in the item function, and only there are loops seen to wait for other work-items.
fn concerns_the_group(at: Value) -> bool {
    match at.opcode() {
        Some(Opcode::LLVMCall) if traps::is_trap(at) => true,
        Some(Opcode::LLVMCall) => at.callee().is_some_and(|callee| {
            callee.is_declaration() && !callee.is_intrinsic() && Primitive::of(at) != Some(Primitive::Elementwise)
        }),
        Some(Opcode::LLVMLoad) => at.is_atomic() || (at.is_volatile() && at.operand(0).ty().address_space() != PRIVATE),
        opcode => matches!(opcode, Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMFence)),
    }
}

fn sizes(nodes: &[Node], kept: &[usize]) -> Vec<Size> {
    let mut sizes: Vec<Size> = Vec::new();
    for node in nodes {
        let inlined = node.callees.iter().filter(|callee| !kept.contains(callee));
        let mut size = inlined.fold(node.own, |sum, &callee| Size {
            instructions: sum.instructions + sizes[callee].instructions,
            scalars: sum.scalars + sizes[callee].scalars,
            wide: sum.wide + sizes[callee].wide,
        });
        if components::scalar_of(node.function).is_some() {
            let length = node.function.content_type().result().length();
            size.instructions /= length as f64;
            size.wide = if length >= WIDE { size.scalars } else { 0.0 };
        }
        sizes.push(size);
    }
    sizes
}

/// How often each function's code would be in the module.
fn copies(nodes: &[Node], kept: &[usize]) -> Vec<f64> {
    let mut copies = vec![0.0; nodes.len()];
    for (place, node) in nodes.iter().enumerate().rev() {
        if kept.contains(&place) || place + 1 == nodes.len() {
            copies[place] = 1.0;
        }
        node.callees.iter().for_each(|&callee| copies[callee] += copies[place]);
    }
    copies
}

/// Keeps the function that saves most, until the rest fits the budget.
fn keep_calls(nodes: &[Node]) {
    let mut kept = Vec::new();
    loop {
        let (sizes, copies) = (sizes(nodes, &kept), copies(nodes, &kept));
        let size = |place: usize| sizes[place].instructions;
        let saving = |place: usize| (copies[place] - 1.0) * size(place);
        let total: f64 = kept.iter().copied().chain([nodes.len() - 1]).map(size).sum();
        let suits = |&place: &usize| nodes[place].can_be_kept && size(place) >= SHORTEST_KEPT && copies[place] > 1.0;
        match (0..nodes.len()).filter(suits).max_by(|&a, &b| saving(a).total_cmp(&saving(b))) {
            Some(best) if total > BUDGET => kept.push(best),
            _ => break,
        }
    }
    for function in kept.into_iter().map(|place| nodes[place].function) {
        function.remove_attribute(Place::Function, "alwaysinline");
        function.add_attribute(Place::Function, "noinline", 0);
        function.set_property(KEPT, "true");
    }
}
