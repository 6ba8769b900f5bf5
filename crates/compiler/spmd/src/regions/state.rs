//! Decides how each live value gets across the stops, before the regions are extracted.
//!
//! A value that follows cheaply from the position and from uniform values is rematerialized. A uniform one is kept once
//! for the group, and stays uniform. Any other is kept for each work-item, in a row of the arena.

use std::collections::BTreeSet;

use ferrocl_llvm::{Block, Opcode, Type, Value, pipeline};
use rustc_hash::{FxHashMap, FxHashSet};

use super::FEW_YIELDS;
use super::stops::{Kind, Stop};
use crate::analysis::Body;
use crate::analysis::effect::{Effect, effect, inputs, may_trap};
use crate::analysis::shape::Shapes;
use crate::arena::Arena;
use crate::primitive::Primitive;

/// The most instructions that are run again to save keeping their result.
const MOST_RECOMPUTED: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// A field of the group's state.
    Group(usize),
    /// A row of the arena.
    Item(u64),
}

/// The values that one stop must keep, and those that follow from them. Both are in the order of their definitions.
#[derive(Default)]
pub struct Crossing {
    pub kept: Vec<Value>,
    pub recomputed: Vec<Value>,
}

#[derive(Default)]
pub struct State {
    /// For each stop.
    pub crossings: Vec<Crossing>,
    pub homes: FxHashMap<Value, Home>,
    /// The group's state. It starts with the number of the next region, or if work-items are tracked, with a flag for
    /// each region that tells whether any wait for it.
    pub fields: Vec<Type>,
    /// The row of the arena that tells at which stop each work-item waits, or zero if it has returned.
    pub waits_for: Option<u64>,
    /// Whether the region after the yields leaves their values in the arena, each in a row of its own. In registers,
    /// every value would need a phi at every entry.
    pub resumes_in_memory: bool,
}

/// How a value lies in the arena, where all must be whole bytes.
pub fn stored_type(ty: Type) -> Type {
    if ty.is_int() { ty.context().int(ty.bits().next_power_of_two().max(8)) } else { ty }
}

impl State {
    pub fn keeps_pointers(&self) -> bool {
        self.homes.keys().any(|value| !value.ty().is_int() && !value.ty().is_float())
    }

    /// Without `in_group`, the work-items may be in different iterations of a loop, and share nothing.
    pub fn new(body: &Body, stops: &[Stop], in_group: Option<&Shapes>, is_tracked: bool, arena: &mut Arena) -> Self {
        let resumes_in_memory = stops.iter().filter(|stop| stop.kind == Kind::Yield).count() > FEW_YIELDS;
        let is_shared = |value| in_group.is_some_and(|shapes| shapes.is_uniform(value));
        let recomputable =
            if pipeline::allows("rematerialize") { recomputable(body, &is_shared) } else { FxHashSet::default() };
        let crossings: Vec<_> =
            live_values(body, stops).into_iter().map(|live| crossing(body, live, &recomputable)).collect();
        let context = body.function.context();
        let mut fields = if is_tracked { vec![context.int(1); stops.len() + 1] } else { vec![context.int(32)] };

        let mut kept_at: FxHashMap<Value, BTreeSet<usize>> = FxHashMap::default();
        for (number, crossing) in crossings.iter().enumerate() {
            for &value in &crossing.kept {
                kept_at.entry(value).or_default().insert(number);
            }
        }
        let kept: Vec<_> = body.cfg.instructions().filter(|value| kept_at.contains_key(value)).collect();
        let mut homes = FxHashMap::default();
        let mut occupied: FxHashMap<u64, BTreeSet<usize>> = FxHashMap::default();
        for value in kept {
            if is_shared(value) {
                homes.insert(value, Home::Group(fields.len()));
                fields.push(value.ty());
                continue;
            }
            // A phi and its inputs share a row where they can, so that a value which is only passed on stays there.
            let is_free = |other: Value| match homes.get(&other) {
                Some(&Home::Item(row)) if !resumes_in_memory && occupied[&row].is_disjoint(&kept_at[&value]) => {
                    Some(row)
                }
                _ => None,
            };
            let row = relatives(value).into_iter().find_map(is_free).unwrap_or_else(|| {
                let (module, ty) = (body.function.module(), stored_type(value.ty()));
                arena.reserve(module.size_of(ty), module.alignment_of(ty).into())
            });
            occupied.entry(row).or_default().extend(&kept_at[&value]);
            homes.insert(value, Home::Item(row));
        }
        let waits_for = if is_tracked { Some(arena.reserve(4, 4)) } else { None };
        Self { crossings, homes, fields, waits_for, resumes_in_memory }
    }
}

/// The values that are joined to this one by a few phis, the nearest first.
fn relatives(value: Value) -> Vec<Value> {
    const MOST: usize = 16;
    let mut found = vec![value];
    let mut next = 0;
    while let Some(&at) = found.get(next).filter(|_| found.len() < MOST) {
        let sources = inputs(at).filter(|input| at.is(Opcode::LLVMPHI) && input.is_instruction());
        for other in sources.chain(at.users().into_iter().filter(|user| user.is(Opcode::LLVMPHI))) {
            if !found.contains(&other) {
                found.push(other);
            }
        }
        next += 1;
    }
    found
}

fn recomputable(body: &Body, is_shared: &impl Fn(Value) -> bool) -> FxHashSet<Value> {
    use Opcode::*;
    // The instructions that it takes to compute each value again, if that follows from shared ones and the position
    // alone.
    let mut costs: FxHashMap<Value, u32> = FxHashMap::default();
    let mut all = FxHashSet::default();
    for value in body.cfg.instructions().filter(|&value| effect(value) == Effect::Arithmetic) {
        let cost_of =
            |input: Value| if input.is_argument() || is_shared(input) { Some(0) } else { costs.get(&input).copied() };
        let cost = inputs(value).map(cost_of).sum::<Option<u32>>().map(|cost| cost + 1);
        let is_own = !is_shared(value) || Primitive::of(value).is_some();
        if let Some(cost) = cost.filter(|&cost| cost <= MOST_RECOMPUTED && is_own && !may_trap(value)) {
            costs.insert(value, cost);
        }
        // An address must still show what it points into.
        if costs.contains_key(&value)
            || matches!(value.opcode(), Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMSExt | LLVMZExt))
        {
            all.insert(value);
        }
    }
    all
}

fn crossing(body: &Body, mut pending: Vec<Value>, recomputable: &FxHashSet<Value>) -> Crossing {
    let mut all = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if value.is_instruction() && all.insert(value) && recomputable.contains(&value) {
            pending.extend(inputs(value));
        }
    }
    let mut all: Vec<_> = all.into_iter().collect();
    all.sort_by_key(|&value| body.position(value));
    let (recomputed, kept) = all.into_iter().partition(|value| recomputable.contains(value));
    Crossing { kept, recomputed }
}

/// For each stop, the values that are defined before it and used after it.
fn live_values(body: &Body, stops: &[Stop]) -> Vec<Vec<Value>> {
    let cfg = &body.cfg;
    let numbered =
        |blocks: Vec<Block>| blocks.iter().filter_map(|block| cfg.index.get(block).copied()).collect::<Vec<_>>();
    let predecessors: Vec<_> =
        cfg.nodes.iter().map(|node| numbered(node.block.map(Block::predecessors).unwrap_or_default())).collect();
    let stop_at: FxHashMap<_, _> =
        stops.iter().enumerate().map(|(number, stop)| (cfg.index[&stop.block], number)).collect();
    let mut live = vec![Vec::new(); stops.len()];
    let mut visited_by = vec![None; cfg.nodes.len()];
    for (home, block) in cfg.blocks() {
        for value in block.instructions() {
            let mut pending = numbered(value.users().into_iter().flat_map(|user| places_of_use(user, value)).collect());
            while let Some(node) = pending.pop() {
                if node != home && visited_by[node].replace(value) != Some(value) {
                    if let Some(&stop) = stop_at.get(&node) {
                        live[stop].push(value);
                    }
                    pending.extend(&predecessors[node]);
                }
            }
        }
    }
    live
}

fn places_of_use(user: Value, value: Value) -> Vec<Block> {
    if !user.is(Opcode::LLVMPHI) {
        return vec![user.block()];
    }
    user.incoming().into_iter().filter(|&(incoming, _)| incoming == value).map(|(_, block)| block).collect()
}
