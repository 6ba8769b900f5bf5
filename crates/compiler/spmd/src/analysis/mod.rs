//! What is known about scalar code before it is widened.
//!
//! A [`Body`] is a function with its control-flow graph and loops. A [`Plan`] adds what holds for one gang: the shape
//! of each value, the linearized control flow, and the access groups. Both refer to instructions, so they are made anew
//! after any change to the function. Only [`Body::new`] changes the code, to put it in normal form.

pub mod access;
pub mod address;
pub mod alignment;
pub mod cfg;
pub mod cost;
mod dependence;
pub mod effect;
pub mod flow;
mod induction;
mod print;
pub mod progress;
pub mod provenance;
pub mod shape;
pub mod stride;
pub mod versioning;
pub mod whole;

use ferrocl_abi::code::NARROW_LIMIT;
use ferrocl_llvm::{Opcode, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::access::{Accesses, stands_apart};
use self::address::object_of;
use self::cfg::{Cfg, put_in_normal_form};
use self::effect::pointer_of;
use self::flow::Flow;
use self::shape::{Scope, Shapes};
use crate::gang::Gang;

/// A function in [normal form](put_in_normal_form), with its control-flow graph.
pub struct Body {
    pub function: Value,
    pub cfg: Cfg,
    positions: FxHashMap<Value, usize>,
    small: Vec<Value>,
    outputs: Vec<Value>,
}

impl Body {
    /// Puts the function in normal form. `small` lists the parameters that point into objects of less than
    /// [`NARROW_LIMIT`] bytes.
    pub fn new(function: Value, small: &[u32]) -> Self {
        put_in_normal_form(function);
        let cfg = Cfg::new(function);
        let positions = function.parameters().into_iter().chain(cfg.instructions()).zip(1..).collect();
        let small = small.iter().map(|&index| function.parameter(index)).collect();
        Self { function, cfg, positions, outputs: Vec::new(), small }
    }

    /// Takes the parameters that the whole kernel loads from. Its other buffers are outputs.
    pub fn note_inputs(&mut self, inputs: &[u32]) {
        let is_buffer = |ty: Type| ty.is_pointer() && ty.address_space() == crate::GLOBAL_SPACE;
        let others = (0..).zip(self.function.parameters()).filter(|(index, _)| !inputs.contains(index));
        self.outputs = others.map(|(_, output)| output).filter(|&it| is_buffer(it.ty()) && stands_apart(it)).collect();
    }

    /// Definitions come before their uses, except in phis.
    pub fn position(&self, value: Value) -> usize {
        self.positions.get(&value).copied().unwrap_or(0)
    }

    pub fn size(&self) -> usize {
        self.positions.len()
    }

    /// Whether a store runs once, and goes to a buffer that the kernel never reads.
    pub fn is_pure_output(&self, store: Value) -> bool {
        let object = object_of(pointer_of(store));
        self.cfg.loop_of(store).is_none() && object.is_some_and(|object| self.outputs.contains(&object))
    }

    fn is_small(&self, object: Value) -> bool {
        self.small.contains(&object)
            || (object.is_variable() && object.module().size_of(object.content_type()) < NARROW_LIMIT)
    }
}

/// All that widening needs to know about one version of a body.
pub struct Plan {
    pub gang: Gang,
    pub shapes: Shapes,
    pub flow: Flow,
    pub accesses: Accesses,
}

impl Plan {
    /// `given` holds the shapes of varying parameters, and those that a guard has checked.
    pub fn new(body: &Body, gang: Gang, given: &Shapes) -> Self {
        let (shapes, flow) = shape::analyse(&body.cfg, Scope::Gang(gang), given);
        let accesses = if gang.items() == 1 { Accesses::default() } else { Accesses::new(body, &shapes, gang) };
        Self { gang, shapes, flow, accesses }
    }
}

pub fn loaded_parameters(function: Value) -> Vec<u32> {
    let loads = function.instructions().into_iter().filter(|at| at.is(Opcode::LLVMLoad));
    let read: FxHashSet<_> = loads.filter_map(|load| object_of(pointer_of(load))).collect();
    (0..).zip(function.parameters()).filter(|(_, parameter)| read.contains(parameter)).map(|(index, _)| index).collect()
}

/// For each node, whether all the work-items that entered the function are active in it.
pub fn fully_active(cfg: &Cfg, flow: &Flow) -> Vec<bool> {
    let mut full = Vec::with_capacity(cfg.nodes.len());
    for (number, node) in cfg.nodes.iter().enumerate() {
        full.push(number == 0 || (!flow.has_own_mask[number] && full[node.dominator]));
    }
    full
}
