//! Widening: writes the vector form of scalar code for one gang, as a [`Plan`] says. The scalar code stays as it is.
//!
//! A value whose stride is exact is kept as the scalar of each row's first lane. Any other is a vector for each
//! [part](crate::gang). Inactive lanes compute along with the others, and may hold poison, but never trap, call, or
//! touch memory other than their own slots in the arena.

mod arithmetic;
mod atomics;
mod calls;
mod collectives;
mod control;
mod guard;
mod masks;
mod memory;
mod prefetch;
mod products;
mod serial;
mod shuffles;
mod strided;
mod whole;

use std::cell::{OnceCell, RefCell};

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Builder, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use crate::analysis::effect::{Effect, effect};
use crate::analysis::shape::Shape;
use crate::analysis::{Body, Plan};
use crate::edit::copy_with;
use crate::gang::Gang;
use crate::primitive::Primitive;
use crate::target::CpuTarget;
use crate::{applied, debugging};

/// What all the code of one kernel shares.
pub struct Library {
    target: CpuTarget,
    /// Whether a fence may give a relaxed atomic operation an order.
    has_fences: bool,
    /// The vector forms of pure functions, by function and lanes.
    widened: RefCell<FxHashMap<(Value, u32), Option<Value>>>,
}

impl Library {
    pub fn new(target: CpuTarget, has_fences: bool) -> Self {
        Self { target, has_fences, widened: RefCell::default() }
    }
}

/// Where a gang is. All but the last two fields are 32-bit integers.
#[derive(Clone, Copy)]
pub struct Site {
    /// The position of the first work-item in its group.
    pub position: [Value; 3],
    /// Its linear position, counted in the order of the gang's dimensions.
    pub linear: Value,
    pub slot: Value,
    pub slots_per_row: Value,
    pub pitch: Value,
    /// Memory that inactive lanes may write to.
    pub spare: Value,
    pub launch_items: Value,
}

/// The widened form of one scalar value. Where the rows do not differ, only the first is held.
#[derive(Clone, Default)]
struct Wide {
    /// For each row.
    firsts: Vec<Value>,
    /// For each scalar or [`whole`] vector in the value's type, for each part.
    leaves: Vec<Vec<Value>>,
}

/// Writes one version of a body for one gang.
pub struct Emitter<'a> {
    builder: &'a Builder,
    body: &'a Body,
    plan: &'a Plan,
    gang: Gang,
    library: &'a Library,
    /// Absent in a called function, which has no use for it.
    site: Option<Site>,
    values: FxHashMap<Value, Wide>,
    /// The active lanes of each part. Outside blocks that are safe to run without any, at least one is active.
    mask: Vec<Value>,
    is_full: bool,
    /// Whether instructions run that the program might not have reached.
    is_speculating: bool,
    /// Whether a loop that is mostly run by all lanes gets a copy for those iterations.
    versions_loops: bool,
    /// Room on the stack for one vector of addresses.
    lanes_slot: OnceCell<Value>,
}

impl<'a> Emitter<'a> {
    /// `arguments` are uniform. All lanes are active at first.
    pub fn new(
        builder: &'a Builder,
        body: &'a Body,
        plan: &'a Plan,
        library: &'a Library,
        site: Option<Site>,
        arguments: &[Value],
    ) -> Self {
        let uniform = |(parameter, &argument)| (parameter, Wide { firsts: vec![argument], leaves: Vec::new() });
        let values = body.function.parameters().into_iter().zip(arguments).map(uniform).collect();
        let gang = plan.gang;
        let mask = vec![builder.context().int(1).vector(gang.lanes).constant(1); gang.unroll_factor()];
        Self {
            builder,
            body,
            plan,
            gang,
            library,
            site,
            values,
            mask,
            is_full: true,
            is_speculating: false,
            versions_loops: false,
            lanes_slot: OnceCell::new(),
        }
    }

    pub fn with_mask(self, mask: Vec<Value>) -> Self {
        Self { mask, is_full: false, ..self }
    }

    pub fn versioning_loops(self, versions_loops: bool) -> Self {
        Self { versions_loops, ..self }
    }

    fn record(&self, optimization: Optimization) {
        applied::record(self.builder.module(), optimization);
    }

    fn shape(&self, value: Value) -> Shape {
        self.plan.shapes.of(value)
    }

    fn site(&self) -> Site {
        self.site.expect("only a kernel asks where it is")
    }

    fn vector_type(&self, leaf: Type) -> Type {
        leaf.scalar().vector(self.gang.lanes * if leaf.is_vector() { leaf.length() as u32 } else { 1 })
    }

    fn rows(&self, per_row: bool) -> std::ops::Range<usize> {
        0..if per_row { self.gang.rows as usize } else { 1 }
    }

    fn parts(&self, per_row: bool) -> std::ops::Range<usize> {
        0..self.rows(per_row).end * self.gang.interleave_count as usize
    }

    /// The value in the first lane of a row.
    fn first(&self, value: Value, row: usize) -> Value {
        match self.values.get(&value) {
            None => value,
            Some(wide) if wide.firsts.is_empty() => {
                self.builder.lane(self.vector(value, row * self.gang.interleave_count as usize), 0)
            }
            Some(wide) => wide.firsts[row % wide.firsts.len()],
        }
    }

    fn vector(&self, value: Value, part: usize) -> Value {
        self.leaf(value, 0, part)
    }

    fn leaf(&self, value: Value, leaf: usize, part: usize) -> Value {
        if let Some(vectors) = self.values.get(&value).and_then(|wide| wide.leaves.get(leaf)) {
            return vectors[part % vectors.len()];
        }
        if self.is_whole(value.ty()) {
            return self.repeated(self.first(value, self.gang.row_of(part)));
        }
        let first = serial::take_leaf(self.builder, self.first(value, self.gang.row_of(part)), leaf);
        self.ramp(first, self.shape(value).stride.amount().unwrap_or(0), part)
    }

    /// One part of a row whose lanes go up from `first` by `stride`.
    fn ramp(&self, first: Value, stride: i64, part: usize) -> Value {
        let builder = self.builder;
        if stride == 0 {
            return builder.splat(first, self.gang.lanes);
        }
        let ty = if first.ty().is_pointer() { builder.context().int(64) } else { first.ty() };
        let lanes = (0..i64::from(self.gang.lanes))
            .map(|lane| ty.constant((self.gang.start_of(part) + lane).wrapping_mul(stride)));
        let offsets = Value::vector(&lanes.collect::<Vec<_>>());
        let numbers = builder.add(builder.splat(builder.reinterpret(first, ty), self.gang.lanes), offsets);
        builder.reinterpret(numbers, self.vector_type(first.ty()))
    }

    fn set_firsts(&mut self, value: Value, firsts: Vec<Value>) {
        self.values.entry(value).or_default().firsts = firsts;
    }

    fn set_leaves(&mut self, value: Value, leaves: Vec<Vec<Value>>) {
        self.values.entry(value).or_default().leaves = leaves;
    }

    /// The instruction itself, on other operands.
    fn copy(&self, instruction: Value, operand: impl Fn(Value) -> Value) -> Value {
        let is_own = |old: Value| old.is_instruction() || old.is_argument();
        copy_with(self.builder, instruction, |old| if is_own(old) { operand(old) } else { old })
    }

    fn emit(&mut self, instruction: Value) {
        if instruction.line() != 0 {
            self.builder.locate_at(instruction);
        }
        if let Some(primitive) = Primitive::of(instruction).filter(|&primitive| primitive != Primitive::Elementwise) {
            return self.emit_primitive(primitive, instruction);
        }
        match effect(instruction) {
            Effect::Hint if self.is_single_prefetch(instruction) => self.emit_once(instruction),
            Effect::Hint | Effect::Control => {}
            _ if self.gang.keeps_vectors && self.computes_with_whole(instruction) => self.emit_whole(instruction),
            Effect::Arithmetic => self.emit_arithmetic(instruction),
            Effect::Load | Effect::Store => self.emit_access(instruction),
            Effect::PureCall if !self.plan.shapes.is_uniform(instruction) => self.emit_call(instruction),
            Effect::Other if instruction.is(Opcode::LLVMAtomicRMW) => self.emit_atomic_update(instruction),
            Effect::Other if debugging::shows_frame(instruction) => self.emit_for_first_item(instruction),
            _ if self.plan.shapes.is_uniform(instruction) || instruction.is(Opcode::LLVMFence) => {
                self.emit_once(instruction)
            }
            _ => self.emit_for_each_item(instruction),
        }
    }

    /// For a call without a result, in a gang of one vector. It takes on no line from the code before it.
    fn emit_for_first_item(&mut self, call: Value) {
        let builder = self.builder;
        builder.locate_at(call);
        if self.gang.items() == 1 {
            return self.emit_once(call);
        }
        let lane = builder.math("llvm.cttz", &[self.bits(self.mask[0]), builder.context().bool(true)]);
        self.copy(call, |operand| builder.extract(self.vector(operand, 0), lane));
    }

    fn emit_once(&mut self, instruction: Value) {
        let result = self.perform(instruction, &|operand| self.first(operand, 0));
        self.set_firsts(instruction, vec![result]);
    }
}
