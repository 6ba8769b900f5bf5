//! Fills a tile of local memory by rows, where the work-items would gather and scatter its elements.
//!
//! A tile with a border is larger than its group, so kernels fill it by divisions and clamps, which widen badly. But if
//! positions alone decide where a region stores, it can be [run for the whole group at compile time](trace),
//! speculating that the tile lies inside its image. That gives a list of stores, whose neighbours are then [packed into
//! vectors](pack).
//!
//! ```text
//! before, for each work-item of 16 × 16:
//!     for (i = id; i < 18 * 18; i += 256)
//!         tile[i / 18][i % 18] = in[clamp(y + i / 18, 0, h - 1) * w + clamp(x + i % 18, 0, w - 1)];
//!
//! after, once for the group:
//!     if (no clamp changes its index) tile[0][0..18] = in[y * w + x ..]; and so on for 18 rows
//!     else run the gangs;
//! ```
//!
//! It is tried at the full tier, in a kernel with barriers and a known local size, for each region that scatters to
//! local memory.

mod pack;
mod trace;

use ferrocl_llvm::{Builder, Linkage, Machine, Opcode, Place, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::pack::Packer;
use crate::Options;
use crate::analysis::access::{AccessGroup, Pattern, is_element, may_overlap};
use crate::analysis::address::{Address, object_of};
use crate::analysis::effect::{Effect, effect, inputs, is_local, pointer_of};
use crate::analysis::shape::Shapes;
use crate::analysis::{Body, Plan};
use crate::arena::Slots;

const FOLD: &str = "early-cse,instcombine<no-verify-fixpoint>,early-cse";
const LONGEST_ROW: usize = 64;

/// A function with the region's parameters. It tells whether it has done the whole group's work, or else does nothing.
pub fn write(body: &Body, plan: &Plan, slots: Slots, options: &Options, machine: &Machine) -> Option<Value> {
    let may_scatter =
        |access_group: &AccessGroup| access_group.pattern == Pattern::Scattered || access_group.needs_test();
    let fills_tile = |access_group: &AccessGroup| {
        may_scatter(access_group) && access_group.is_store() && is_local(access_group.members[0].0)
    };
    let [Some(x), Some(y), Some(z)] = options.sizes else { return None };
    if !plan.accesses.groups.values().any(fills_tile) || !writes_only_what_it_does_not_read(body) {
        return None;
    }
    let types: Vec<_> = body.function.parameters().iter().map(|parameter| parameter.ty()).collect();
    let function = body.function.add_derived_function("tile", body.function.context().int(1).function(&types));
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.add_attribute(Place::Function, "nounwind", 0);
    let written = trace::run(function, body, [x, y, z], plan.gang.dimensions, slots).and_then(|()| {
        machine.optimize_function(function, FOLD);
        pack_rows(function, options)
    });
    if written.is_none() {
        function.erase();
    }
    written
}

/// Packs neighbouring stores into vectors. Fails unless that leaves less than an instruction for each element.
fn pack_rows(function: Value, options: &Options) -> Option<Value> {
    let traced = Body::new(function, &options.small);
    let (stores, guards) = (last_stores(&traced)?, trace::take_guards(function));
    let elements = stores.iter().filter(|store| is_local(store.instruction)).count();
    let scalar_stores: Vec<_> = function.instructions().into_iter().filter(|at| at.is(Opcode::LLVMStore)).collect();

    let packer = Packer { body: &traced, builder: Builder::before(function.entry().terminator()) };
    let holds = packer.all(guards);
    let adjoin = |a: &Store, b: &Store| {
        let [first, second] = [a, b].map(|store| store.instruction.operand(0));
        a.root == b.root && a.end == b.start && is_element(first.ty()) && packer.follows(first, second)
    };
    for row in stores.chunk_by(adjoin).flat_map(|row| row.chunks(LONGEST_ROW)) {
        let data: Vec<_> = row.iter().map(|store| store.instruction.operand(0)).collect();
        packer.builder.store(packer.pack(&data), pointer_of(row[0].instruction)).aligned(1);
    }
    for store in scalar_stores {
        store.erase();
    }
    if !branch_on_guards(function, holds) {
        return None;
    }
    function.optimize("early-cse,adce");
    (function.instructions().len() <= elements).then_some(function)
}

/// If so, all loads may come first, and stores to different objects in any order.
fn writes_only_what_it_does_not_read(body: &Body) -> bool {
    let objects = |kind: Effect| -> FxHashSet<_> {
        body.cfg.instructions().filter(|&at| effect(at) == kind).map(|at| object_of(pointer_of(at))).collect()
    };
    let (read, written) = (objects(Effect::Load), objects(Effect::Store));
    let is_apart = |&object: &Option<Value>| {
        let mut others = read.iter().chain(written.iter().filter(|&&other| other != object));
        others.all(|&other| !may_overlap(object, other))
    };
    written.iter().all(is_apart)
}

struct Store {
    instruction: Value,
    /// The position of the object among the parameters.
    root: usize,
    start: i64,
    end: i64,
}

/// The stores that no later one replaces, in the order of their addresses. They must not overlap in part.
fn last_stores(body: &Body) -> Option<Vec<Store>> {
    let mut by_place = FxHashMap::default();
    for instruction in body.cfg.instructions().filter(|at| at.is(Opcode::LLVMStore)) {
        let (address, start) = Address::of(pointer_of(instruction), body, &Shapes::default());
        let root = body.position(address.root.filter(|root| root.is_argument() && address.terms.is_empty())?);
        let end = start.checked_add(body.function.module().size_of(instruction.operand(0).ty()) as i64)?;
        by_place.insert((root, start, end), Store { instruction, root, start, end });
    }
    let mut stores: Vec<_> = by_place.into_values().collect();
    stores.sort_by_key(|store| (store.root, store.start));
    stores.is_sorted_by(|a, b| a.root != b.root || a.end <= b.start).then_some(stores)
}

/// Makes all that depends on memory wait for `holds`. Tells whether that could be done, which it cannot if `holds`
/// itself depends on memory.
fn branch_on_guards(function: Value, holds: Value) -> bool {
    let (context, entry, builder) = (function.context(), function.entry(), function.context().builder());
    let [inside, outside] = ["inside", "outside"].map(|name| context.append_block(function, name));
    let mut guarded = FxHashSet::default();
    builder.move_to_end(inside);
    for at in entry.instructions() {
        if effect(at) != Effect::Arithmetic || inputs(at).any(|input| guarded.contains(&input)) {
            guarded.insert(builder.insert(at.detach()));
        }
    }
    builder.move_to_end(entry);
    builder.branch(holds, inside, outside);
    builder.move_to_end(outside);
    builder.ret(Some(context.bool(false)));
    !guarded.contains(&holds)
}
