//! Serialization, the last resort: a loop over the active lanes that runs the scalar instruction for each, in their
//! order.
//!
//! It serves calls with side effects, such as `printf`, most atomics, and all else that has no vector form.

use ferrocl_llvm::{Builder, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::memory::SMALL_BODY;
use crate::analysis::effect::inputs;
use crate::analysis::stride::Stride;
use crate::edit::{either, for_set_bits, repeat, variable};

/// The scalars that a type is made of.
pub fn leaf_types(ty: Type) -> Vec<Type> {
    match ty {
        _ if ty.is_scalar() => vec![ty],
        _ if ty.is_void() => Vec::new(),
        _ => (0..ty.length() as u32).flat_map(|index| leaf_types(ty.member(index))).collect(),
    }
}

/// One of the scalars that a value is made of, numbered as in [`leaf_types`].
pub fn take_leaf(builder: &Builder, value: Value, mut leaf: usize) -> Value {
    let ty = value.ty();
    if ty.is_scalar() {
        return value;
    }
    if ty.is_vector() {
        return builder.lane(value, leaf as u32);
    }
    let mut index = 0;
    loop {
        let count = leaf_types(ty.member(index)).len();
        if leaf < count {
            break;
        }
        leaf -= count;
        index += 1;
    }
    take_leaf(builder, builder.member(value, index), leaf)
}

fn assemble(builder: &Builder, ty: Type, leaves: &mut dyn Iterator<Item = Value>) -> Value {
    if ty.is_scalar() {
        return leaves.next().expect("there is a leaf for each scalar");
    }
    (0..ty.length() as u32).fold(ty.poison(), |whole, index| {
        let member = assemble(builder, ty.member(index), leaves);
        if ty.is_vector() { builder.with_lane(whole, member, index) } else { builder.with_member(whole, member, index) }
    })
}

/// One scalar for each lane, on the stack.
struct Spill {
    array: Value,
    ty: Type,
    /// Vectors of odd integers are packed, so those are padded.
    stored: Type,
}

impl Spill {
    fn new(builder: &Builder, ty: Type, lanes: u32) -> Self {
        let stored = if ty.is_int() { builder.context().int(ty.bits().next_power_of_two().max(8)) } else { ty };
        Self { array: variable(builder, stored.vector(lanes)), ty, stored }
    }

    fn address(&self, builder: &Builder, lane: Option<Value>) -> Value {
        lane.map_or(self.array, |lane| builder.gep(self.stored, self.array, &[lane]))
    }

    /// Writes one lane, or all.
    fn write(&self, builder: &Builder, value: Value, lane: Option<Value>) {
        let padded = if self.ty == self.stored {
            value
        } else {
            builder.resize(value, value.ty().with_scalar(self.stored), false)
        };
        builder.store(padded, self.address(builder, lane));
    }

    fn read(&self, builder: &Builder, lane: Option<Value>) -> Value {
        let value = builder
            .load(if lane.is_some() { self.stored } else { self.array.allocated_type() }, self.address(builder, lane));
        // A load costs half of the extraction that it would otherwise become.
        value.set_volatile(lane.is_some_and(Value::is_constant));
        if self.ty == self.stored { value } else { builder.resize(value, value.ty().with_scalar(self.ty), false) }
    }
}

impl Emitter<'_> {
    pub(super) fn emit_for_each_item(&mut self, instruction: Value) {
        let (builder, lanes) = (self.builder, self.gang.lanes);
        let spills =
            |ty: Type| leaf_types(ty).into_iter().map(|leaf| Spill::new(builder, leaf, lanes)).collect::<Vec<_>>();
        let varying = inputs(instruction).filter(|&input| self.shape(input).stride != Stride::UNIFORM);
        let operands: Vec<_> = varying.map(|input| (input, spills(input.ty()))).collect();
        let results = if instruction.is_used() { spills(instruction.ty()) } else { Vec::new() };
        let per_row = self.shape(instruction).per_row || instruction.ty().is_void();
        let is_unrolled = instruction.is(Opcode::LLVMAtomicRMW) && self.body.size() <= SMALL_BODY;
        let mut leaves = vec![Vec::new(); results.len()];
        for part in self.parts(per_row) {
            for (operand, spills) in &operands {
                for (leaf, spill) in spills.iter().enumerate() {
                    spill.write(builder, self.component(*operand, leaf, part), None);
                }
            }
            self.for_active_lanes(self.demand(part, per_row), is_unrolled, |lane| {
                let own = |(operand, spills): &(Value, Vec<Spill>)| {
                    (
                        *operand,
                        assemble(
                            builder,
                            operand.ty(),
                            &mut spills.iter().map(|spill| spill.read(builder, Some(lane))),
                        ),
                    )
                };
                let own: FxHashMap<_, _> = operands.iter().map(own).collect();
                let operand =
                    |operand| own.get(&operand).copied().unwrap_or_else(|| self.first(operand, self.gang.row_of(part)));
                let result = self.perform(instruction, &operand);
                for (leaf, spill) in results.iter().enumerate() {
                    spill.write(builder, take_leaf(builder, result, leaf), Some(lane));
                }
            });
            for (vectors, spill) in leaves.iter_mut().zip(&results) {
                vectors.push(spill.read(builder, None));
            }
        }
        self.set_components(instruction, leaves);
    }

    fn for_active_lanes(&self, mask: Value, is_unrolled: bool, body: impl Fn(Value)) {
        let (builder, context, lanes) = (self.builder, self.builder.context(), i64::from(self.gang.lanes));
        let run = |is_full: bool| {
            match (is_full, is_unrolled) {
                (true, true) => {
                    for lane in 0..lanes {
                        body(context.i64(lane));
                    }
                }
                (true, false) => repeat(builder, context.i64(lanes), 1, &body),
                (false, _) => for_set_bits(builder, builder.resize(self.bits(mask), context.int(64), false), &body),
            }
            Vec::new()
        };
        if self.is_full || !is_unrolled {
            run(self.is_full);
        } else {
            either(builder, self.all(&[mask]), run);
        }
    }
}
